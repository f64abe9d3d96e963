/* Adding up what several captures say about each binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* When a capture ends, its files are matched with the binaries, and its counts
   are moved from places in files to addresses in binaries.  They stay apart by
   source, since the weights of two sources are not alike.  When all captures
   have ended, each binary takes the source that serves it best.  The captures
   that did not record that one give another, and so on.  */

#include "capture/collect/collector.h"

#include "binary/elf_image.h"
#include "capture/collect/binary_match.h"
#include "capture/collect/inventory.h"
#include "capture/collect/text_evidence.h"
#include "capture/core/translation.h"
#include "capture/core/unwinder.h"

#include <pthread.h>

/* A source is passed over, whatever its kind, if another has this many times
   as many items in the binary.  */
#define OVERWHELMING 100

/* The sources that one capture has records of, from the inventory.  */
typedef AFDO_VEC (const struct capture_source *) source_set;

struct source_evidence
{
  /* One of the inventory's.  */
  const struct capture_source *source;
  struct binary_evidence evidence;
  bool chosen;
};

struct collected_binary
{
  struct binary_identity identity;
  enum binary_match match;
  bool unproven;
  const char *recorded_path;
  AFDO_VEC (struct source_evidence *) sources;

  /* Those of the captures that have items for it.  */
  AFDO_VEC (const source_set *) captures;

  /* One of the inventory's files with its name and another ID, or NULL.  */
  const struct capture_file *other_build;
};

/* The answer of the options' FIND_BINARY for one file.  */

struct found_binary
{
  const struct capture_file *file;
  struct collected_binary *binary;
};

struct collector
{
  const struct capture_options *options;

  /* The lock guards all below.  */
  pthread_mutex_t lock;
  struct inventory inventory;

  /* Those of the options come first.  */
  AFDO_VEC (struct collected_binary *) binaries;
  htab_t found;

  /* The distinct ones of all the captures.  */
  AFDO_VEC (source_set *) source_sets;
};

/* A capture on its way in.  The arrays go by file index.  */

struct intake
{
  struct collector *collector;
  struct capture_session *session;
  uint64_t *records;
  struct collected_binary **binaries;
  struct file_target *targets;
  const source_set *sources;

  /* The indices of the files that are binaries.  */
  AFDO_VEC (uint32_t) assigned;
};

static hashval_t
hash_found (const void *entry)
{
  const struct found_binary *found = entry;

  return htab_hash_pointer (found->file);
}

static int
equal_found (const void *left, const void *right)
{
  const struct found_binary *a = left, *b = right;

  return a->file == b->file;
}

static struct collected_binary *
add_binary (struct collector *collector, const struct elf_image *image)
{
  struct collected_binary *binary = XCNEW (struct collected_binary);

  binary_identity_start (&binary->identity, image);
  AFDO_VEC_PUSH (collector->binaries, binary);
  return binary;
}

struct collector *
collector_new (const struct capture_options *options)
{
  struct collector *collector = XCNEW (struct collector);

  collector->options = options;
  collector->found = htab_create (16, hash_found, equal_found, free);
  pthread_mutex_init (&collector->lock, NULL);
  inventory_start (&collector->inventory);
  for (size_t i = 0; i < options->n_binaries; i++)
    add_binary (collector, options->binaries[i]);
  return collector;
}

/* Return the binary of COLLECTOR that has IMAGE, adding it if it is new.  */

static struct collected_binary *
binary_of_image (struct collector *collector, const struct elf_image *image)
{
  AFDO_VEC_FOR_EACH (binary, collector->binaries)
    if ((*binary)->identity.image == image)
      return *binary;
  return add_binary (collector, image);
}

/* Return true if FILE is among those of SESSION that are BINARY.  */

static bool
is_match (const struct capture_session *session,
	  const struct mapped_file *file,
	  const struct collected_binary *binary)
{
  struct file_match match;
  bool found = false;

  match_binary (session, &binary->identity, &match);
  AFDO_VEC_FOR_EACH (other, match.files)
    found |= *other == file;
  file_match_free (&match);
  return found;
}

/* Return the binary that the options find for the file IDENTITY, or NULL.  */

static struct collected_binary *
search (struct collector *collector, const struct file_identity *identity)
{
  const struct capture_options *options = collector->options;

  if (!options->find_binary && (!options->find_rewritten || identity->given))
    return NULL;

  struct found_binary wanted
    = { inventory_file (&collector->inventory, identity), NULL };
  void **slot = htab_find_slot (collector->found, &wanted, INSERT);

  if (!*slot)
    {
      const struct elf_image *image
	= (options->find_binary ?: options->find_rewritten) (
	  options->find_context, identity->path, &identity->build_id);
      if (image)
	wanted.binary = binary_of_image (collector, image);
      *slot = XDUP (struct found_binary, &wanted);
    }
  return ((struct found_binary *) *slot)->binary;
}

/* The same for FILE of SESSION.  A binary that is found by its name must pass
   the tests of one that was given.  */

static struct collected_binary *
find_binary (struct collector *collector,
	     const struct capture_session *session,
	     const struct mapped_file *file)
{
  struct collected_binary *binary
    = file->counted ? search (collector, &file->identity) : NULL;

  return binary
	     && (file->identity.build_id.size != 0
		 || is_match (session, file, binary))
	   ? binary
	   : NULL;
}

const struct elf_image *
collector_find_image (struct collector *collector,
		      const struct file_identity *identity)
{
  pthread_mutex_lock (&collector->lock);
  const struct collected_binary *binary = search (collector, identity);
  pthread_mutex_unlock (&collector->lock);
  return binary ? binary->identity.image : NULL;
}

/* Make FILE of INTAKE stand for BINARY, which it matches as HOW says.  */

static void
assign_file (struct intake *intake, const struct mapped_file *file,
	     struct collected_binary *binary, enum binary_match how)
{
  struct file_target *target = &intake->targets[file->index];
  bool sampled = intake->records[file->index] != 0;

  if (target->image
      || (sampled && !admit_file (intake->session, file, &binary->identity)))
    return;
  binary->match = MAX (binary->match, how);
  file_target_set (target, file, binary->identity.image,
		   intake->session->diag);
  if (!target->image)
    return;
  binary->unproven |= sampled && !file_is_proven (file);

  const char *path
    = inventory_file (&intake->collector->inventory, &file->identity)->path;
  if (!binary->recorded_path || strcmp (path, binary->recorded_path) < 0)
    binary->recorded_path = path;
  intake->binaries[file->index] = binary;
  AFDO_VEC_PUSH (intake->assigned, file->index);
}

/* Find the files of INTAKE that are BINARY, one of the options'.  */

static void
assign_named_binary (struct intake *intake, struct collected_binary *binary)
{
  struct file_match match;

  match_binary (intake->session, &binary->identity, &match);
  AFDO_VEC_FOR_EACH (file, match.files)
    assign_file (intake, *file, binary, match.how);
  AFDO_VEC_FOR_EACH (file, match.other_builds)
    {
      if (intake->records[(*file)->index] == 0
	  || intake->binaries[(*file)->index])
	continue;

      const struct capture_file *other
	= inventory_file (&intake->collector->inventory, &(*file)->identity);
      if (!binary->other_build
	  || capture_file_compare (other, binary->other_build) < 0)
	binary->other_build = other;
    }
  file_match_free (&match);
}

/* Find the files of INTAKE that are binaries that the options find.  */

static void
assign_found_binaries (struct intake *intake)
{
  struct collector *collector = intake->collector;
  const struct mapped_files *files = &intake->session->files;

  for (size_t i = 1; i < files->list.length; i++)
    {
      const struct mapped_file *file = files->list.items[i];
      if (intake->binaries[i] || intake->records[i] == 0)
	continue;

      struct collected_binary *binary
	= find_binary (collector, intake->session, file);
      if (binary)
	assign_file (intake, file, binary,
		     file->identity.build_id.size ? MATCH_BUILD_ID
						  : MATCH_NAME);
    }
}

/* Find the files of INTAKE that are binaries.  What BOLT has rewritten comes
   first, as it may go by the name of the original.  */

static void
assign_files (struct intake *intake)
{
  struct collector *collector = intake->collector;

  if (!collector->options->find_binary)
    assign_found_binaries (intake);
  for (size_t i = 0; i < collector->options->n_binaries; i++)
    assign_named_binary (intake, collector->binaries.items[i]);
  if (collector->options->find_binary)
    assign_found_binaries (intake);
}

void
collector_find_code (struct collector *collector,
		     const struct capture_session *session,
		     const struct mapped_file *file,
		     struct file_target *target)
{
  const struct collected_binary *binary = NULL;

  pthread_mutex_lock (&collector->lock);
  for (size_t i = 0; !binary && i < collector->options->n_binaries; i++)
    if (is_match (session, file, collector->binaries.items[i]))
      binary = collector->binaries.items[i];
  if (!binary)
    binary = find_binary (collector, session, file);
  pthread_mutex_unlock (&collector->lock);

  *target = (struct file_target){ 0 };
  if (binary)
    file_target_set (target, file, binary->identity.image, session->diag);
}

/* Return what SOURCE has said about BINARY so far.  */

static struct source_evidence *
evidence_of (struct collected_binary *binary,
	     const struct capture_source *source)
{
  for (size_t i = binary->sources.length; i-- > 0;)
    if (binary->sources.items[i]->source == source)
      return binary->sources.items[i];

  struct source_evidence *added = XCNEW (struct source_evidence);
  added->source = source;
  added->evidence.observations.evidence = source->evidence;
  added->evidence.observations.recorded = source->recorded;
  AFDO_VEC_PUSH (binary->sources, added);
  return added;
}

/* Note that the capture of INTAKE has items for BINARY.  */

static void
contribute (const struct intake *intake, struct collected_binary *binary)
{
  AFDO_VEC_FOR_EACH (sources, binary->captures)
    if (*sources == intake->sources)
      return;
  AFDO_VEC_PUSH (binary->captures, intake->sources);
}

/* Add COUNTS, which one worker of INTAKE has from SOURCE, to the binaries.  */

static void
add_counts (struct intake *intake, const struct capture_source *source,
	    const struct source_counts *counts)
{
  /* An edge can enter a file in which the source has no record.  */
  AFDO_VEC_FOR_EACH (file, intake->assigned)
    intake->targets[*file].evidence
      = &evidence_of (intake->binaries[*file], source)->evidence;
  for (size_t i = 0; i < counts->n_share_slots; i++)
    {
      const struct file_share *share = &counts->shares[i];
      struct binary_evidence *evidence = intake->targets[share->file].evidence;
      if (!evidence)
	continue;

      if (share->items != 0)
	contribute (intake, intake->binaries[share->file]);

      struct observations *observations = &evidence->observations;
      evidence->items += share->items;
      evidence->weight_outside += share->mismatches;
      observations->n_samples += share->records;
      observations->n_gaps += share->gaps;
      if (source->evidence == EVIDENCE_STACKS)
	observations->n_ranges += share->ranges;
      observations->total_period
	= afdo_saturating_add (observations->total_period, share->period);
    }
  if (intake->assigned.length != 0)
    translate_counts (counts, intake->targets);
}

/* Return what worker number WORKER of SESSION has from source number SOURCE,
   or NULL.  */

static struct source_counts *
counts_at (const struct capture_session *session, unsigned worker,
	   size_t source)
{
  const struct capture_worker *owner = session->workers[worker];

  return owner && source < owner->counts.length ? owner->counts.items[source]
						: NULL;
}

/* Add the contexts that INTAKE has from source number SOURCE to the binaries.
   They are joined first, so that how far they are cut does not depend on how
   the work was shared.  */

static void
add_contexts (struct intake *intake, size_t source)
{
  struct context_table *all = NULL;

  for (unsigned worker = 0; worker < intake->session->jobs; worker++)
    {
      struct source_counts *counts
	= counts_at (intake->session, worker, source);
      if (!counts || counts->places.contexts.n_runs == 0)
	continue;

      AFDO_VEC_FOR_EACH (file, intake->assigned)
	{
	  struct file_target *target = &intake->targets[*file];
	  const struct elf_image *taken_for
	    = unwinder_image (counts->unwinder, *file);
	  target->mistaken |= taken_for && taken_for != target->image;
	}
      if (all)
	context_table_merge (all, &counts->places.contexts);
      else
	all = &counts->places.contexts;
    }
  if (!all)
    return;

  translate_contexts (all, intake->targets);
  AFDO_VEC_FOR_EACH (file, intake->assigned)
    context_table_trim (
      &intake->targets[*file].evidence->observations.contexts, 0);
}

/* Add up the workers' numbers in the sources and counters of INTAKE's session,
   and in its records by file.  */

static void
sum_workers (struct intake *intake)
{
  struct capture_session *session = intake->session;

  for (unsigned worker = 0; worker < session->jobs; worker++)
    {
      for (size_t i = 0; session->workers[worker] && i < N_COUNTERS; i++)
	session->counters[i] += session->workers[worker]->counters[i];
      for (size_t i = 0; i < session->sources.length; i++)
	{
	  const struct source_counts *counts = counts_at (session, worker, i);
	  struct capture_source *source = &session->sources.items[i];
	  if (!counts)
	    continue;
	  source->recorded |= counts->places.recorded;
	  source->records += counts->records;
	  source->items += counts->items;
	  source->gaps += counts->gaps;
	  for (size_t reason = 0; reason < N_DROP_REASONS; reason++)
	    source->drops[reason] += counts->drops[reason];
	  for (size_t slot = 0; slot < counts->n_share_slots; slot++)
	    intake->records[counts->shares[slot].file]
	      += counts->shares[slot].records;
	}
    }
}

/* Fail if SESSION has a source that a binary of OPTIONS cannot have given.  */

static bool
check_machines (const struct capture_session *session,
		const struct capture_options *options)
{
  AFDO_VEC_FOR_EACH (source, session->sources)
    for (size_t i = 0; i < options->n_binaries; i++)
      if (source->records != 0 && source->machine == EM_AARCH64
	  && elf_image_machine (options->binaries[i]) != EM_AARCH64)
	return afdo_fail (session->diag,
			  _ ("%s: %s records AArch64 code, but %s is not for "
			     "AArch64; give the binary that was recorded"),
			  session->name, source->name,
			  elf_image_path (options->binaries[i]));
  return true;
}

/* Add the sources of SESSION that have records to COLLECTOR, and return them
   in their order.  */

static const source_set *
add_sources (struct collector *collector,
	     const struct capture_session *session)
{
  source_set set = { 0 };

  AFDO_VEC_FOR_EACH (source, session->sources)
    if (source->records != 0)
      AFDO_VEC_PUSH (set,
		     inventory_add_source (&collector->inventory, source));
  AFDO_VEC_FOR_EACH (known, collector->source_sets)
    if ((*known)->length == set.length
	&& (set.length == 0
	    || memcmp ((*known)->items, set.items,
		       set.length * sizeof *set.items)
		 == 0))
      {
	AFDO_VEC_FREE (set);
	return *known;
      }
  AFDO_VEC_PUSH (collector->source_sets, XDUP (source_set, &set));
  return AFDO_VEC_LAST (collector->source_sets);
}

/* Add INTAKE to its collector, which is locked.  */

static void
take_in (struct intake *intake)
{
  struct capture_session *session = intake->session;

  inventory_add_capture (&intake->collector->inventory, session,
			 intake->records);
  assign_files (intake);
  intake->sources = add_sources (intake->collector, session);
  for (size_t i = 0, n = 0; i < session->sources.length; i++)
    {
      if (session->sources.items[i].records == 0)
	continue;

      const struct capture_source *source = intake->sources->items[n++];
      for (unsigned worker = 0; worker < session->jobs; worker++)
	if (counts_at (session, worker, i))
	  add_counts (intake, source, counts_at (session, worker, i));
      add_contexts (intake, i);
    }
}

bool
collector_add (struct collector *collector, struct capture_session *session)
{
  size_t n_files = session->files.list.length;
  struct intake intake
    = { .collector = collector,
	.session = session,
	.records = XCNEWVEC (uint64_t, n_files),
	.binaries = XCNEWVEC (struct collected_binary *, n_files),
	.targets = XCNEWVEC (struct file_target, n_files) };

  sum_workers (&intake);
  mapped_files_apply_build_ids (&session->files);
  probe_build_ids (session, intake.records);

  bool ok = check_machines (session, collector->options);
  if (ok)
    {
      pthread_mutex_lock (&collector->lock);
      take_in (&intake);
      pthread_mutex_unlock (&collector->lock);
    }
  free (intake.records);
  free (intake.binaries);
  free (intake.targets);
  AFDO_VEC_FREE (intake.assigned);
  return ok && !session->refused;
}

/* Return how many items CANDIDATE has that can be used.  */

static uint64_t
usable_items (const struct source_evidence *candidate)
{
  return candidate->evidence.weight_inside != 0 ? candidate->evidence.items
						: 0;
}

/* Order sources of one binary by their worth to it, best first.  */

static int
compare_candidates (const void *left, const void *right)
{
  const struct source_evidence *a = *(struct source_evidence *const *) left;
  const struct source_evidence *b = *(struct source_evidence *const *) right;
  int order = capture_source_compare_worth (a->source, b->source);

  if (order == 0)
    order = AFDO_COMPARE (usable_items (b), usable_items (a));
  return order != 0 ? order : capture_source_compare (a->source, b->source);
}

static bool
set_has (const source_set *set, const struct capture_source *source)
{
  AFDO_VEC_FOR_EACH (member, *set)
    if (*member == source)
      return true;
  return false;
}

/* Return true if BINARY has chosen one of the sources in SET.  */

static bool
has_chosen (const struct collected_binary *binary, const source_set *set)
{
  AFDO_VEC_FOR_EACH (candidate, binary->sources)
    if ((*candidate)->chosen && set_has (set, (*candidate)->source))
      return true;
  return false;
}

/* Return true if CANDIDATE, a source of BINARY, would count no run that a
   chosen one does.  */

static bool
is_eligible (const struct collected_binary *binary,
	     const struct source_evidence *candidate)
{
  AFDO_VEC_FOR_EACH (set, binary->captures)
    if (set_has (*set, candidate->source) && has_chosen (binary, *set))
      return false;
  return !candidate->chosen;
}

/* Return the next source of BINARY that its profile is to come from, or NULL.
   The sources are in order.  */

static struct source_evidence *
choose_source (const struct collected_binary *binary)
{
  uint64_t most = 0;

  AFDO_VEC_FOR_EACH (candidate, binary->sources)
    if ((*candidate)->source->rank != RANK_BIASED
	&& is_eligible (binary, *candidate))
      most = MAX (most, usable_items (*candidate));
  AFDO_VEC_FOR_EACH (candidate, binary->sources)
    if (usable_items (*candidate) > most / OVERWHELMING
	&& is_eligible (binary, *candidate))
      return *candidate;
  return NULL;
}

/* Return a source of BINARY that has something for it from a capture with no
   chosen source, or NULL.  Its other captures kept it from being chosen.  */

static const struct source_evidence *
stranded_source (const struct collected_binary *binary)
{
  AFDO_VEC_FOR_EACH (candidate, binary->sources)
    AFDO_VEC_FOR_EACH (set, binary->captures)
      if (usable_items (*candidate) != 0 && !(*candidate)->source->leftover
	  && set_has (*set, (*candidate)->source)
	  && !has_chosen (binary, *set))
	return *candidate;
  return NULL;
}

/* Add what CHOSEN, which may be NULL, says about BINARY to RESULT.  */

static void
add_part (struct capture_result *result, const struct collected_binary *binary,
	  struct source_evidence *chosen)
{
  struct capture_binary part = { .image = binary->identity.image,
				 .match = binary->match,
				 .recorded_path = binary->recorded_path,
				 .unproven = binary->unproven,
				 .other_build = binary->other_build };

  if (chosen)
    {
      struct binary_evidence *evidence = &chosen->evidence;
      double outside = evidence->weight_outside;
      binary_evidence_finish (evidence);
      if (chosen->source->incomplete)
	text_evidence_complete (&evidence->observations, part.image);
      chosen->chosen = true;
      part.source = chosen->source;
      part.items = evidence->items;
      part.observations = evidence->observations;
      part.observations.n_gaps += chosen->source->gaps;
      if (outside != 0)
	part.outside_code_share
	  = outside / (outside + evidence->weight_inside);
    }
  AFDO_VEC_PUSH (result->binaries, part);
}

/* Add BINARY to RESULT, once for each source that it takes.  */

static void
add_parts (struct capture_result *result, struct collected_binary *binary)
{
  AFDO_VEC_SORT (binary->sources, compare_candidates);

  /* Even with nothing to use, a source can tell why.  */
  struct source_evidence *chosen = choose_source (binary);
  AFDO_VEC_FOR_EACH (candidate, binary->sources)
    if (!chosen && (*candidate)->evidence.items != 0)
      chosen = *candidate;

  add_part (result, binary, chosen);
  while ((chosen = choose_source (binary)))
    {
      AFDO_VEC_LAST (result->binaries).continued = true;
      add_part (result, binary, chosen);
    }

  struct capture_binary *last = &AFDO_VEC_LAST (result->binaries);
  const struct source_evidence *stranded = stranded_source (binary);
  last->stranded = stranded ? stranded->source : NULL;
  AFDO_VEC_FOR_EACH (candidate, binary->sources)
    if (!(*candidate)->chosen && usable_items (*candidate) != 0
	&& !(*candidate)->source->leftover)
      AFDO_VEC_PUSH (last->unused, (*candidate)->source);
}

static void
free_binary (struct collected_binary *binary)
{
  AFDO_VEC_FOR_EACH (candidate, binary->sources)
    {
      if (!(*candidate)->chosen)
	observations_free (&(*candidate)->evidence.observations);
      afdo_count_table_free (&(*candidate)->evidence.runs);
      free (*candidate);
    }
  AFDO_VEC_FREE (binary->sources);
  AFDO_VEC_FREE (binary->captures);
  binary_identity_free (&binary->identity);
  free (binary);
}

static int
compare_paths (const void *left, const void *right)
{
  const struct collected_binary *a = *(struct collected_binary *const *) left;
  const struct collected_binary *b = *(struct collected_binary *const *) right;

  return strcmp (elf_image_path (a->identity.image),
		 elf_image_path (b->identity.image));
}

void
collector_finish (struct collector *collector, struct capture_result *result)
{
  size_t n_named = collector->options->n_binaries;

  if (collector->binaries.length > n_named)
    qsort (collector->binaries.items + n_named,
	   collector->binaries.length - n_named,
	   sizeof *collector->binaries.items, compare_paths);
  for (size_t i = 0; i < collector->binaries.length; i++)
    {
      struct collected_binary *binary = collector->binaries.items[i];
      if (i < n_named || binary->match != MATCH_NONE)
	add_parts (result, binary);
      free_binary (binary);
    }
  AFDO_VEC_FOR_EACH (set, collector->source_sets)
    {
      AFDO_VEC_FREE (**set);
      free (*set);
    }
  AFDO_VEC_FREE (collector->source_sets);
  inventory_finish (&collector->inventory, result);
  AFDO_VEC_FREE (collector->binaries);
  htab_delete (collector->found);
  pthread_mutex_destroy (&collector->lock);
  free (collector);
}
