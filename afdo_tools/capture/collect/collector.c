/* Adding up what several captures say about each binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* When a capture ends, its files are matched with the binaries, and its counts
   are moved from places in files to addresses in binaries.  They stay apart by
   source until all captures have ended, since the weights of two sources are
   not alike.  */

#include "capture/collect/collector.h"

#include "capture/collect/binary_match.h"
#include "capture/collect/inventory.h"
#include "capture/collect/source_choice.h"

struct collected_binary
{
  struct binary_identity identity;
  struct source_choice choice;

  /* What the result says of it whatever the source.  A copy of its
     OTHER_BUILD, or zeros, waits until the files are in order.  */
  struct capture_binary summary;
  struct capture_file other_build;
};

/* What the options find for one file of the inventory.  */

struct search
{
  bool done;
  struct collected_binary *binary;
};

struct collector
{
  const struct capture_options *options;

  /* The binaries that the user gave.  */
  AFDO_VEC (struct collected_binary *) given;

  /* The lock guards all below, and the binaries but for their identities.  */
  pthread_mutex_t lock;
  struct inventory inventory;
  AFDO_VEC (struct search) searches;

  /* The given ones come first.  */
  AFDO_VEC (struct collected_binary *) binaries;
};

/* A file of one capture that is a binary.  */

struct assignment
{
  uint32_t file;
  struct collected_binary *binary;
};

/* A capture on its way in.  */

struct arrival
{
  struct collector *collector;
  struct capture_session *session;
  AFDO_VEC (struct assignment) assignments;

  /* By file index.  */
  struct destination *destinations;

  /* True if a file cannot be told from a binary that the user gave.  */
  bool refused;
};

/* Return the binary of COLLECTOR that has IMAGE, adding it if it is new.  */

static struct collected_binary *
binary_of_image (struct collector *collector, const struct elf_image *image)
{
  AFDO_VEC_FOR_EACH (binary, collector->binaries)
    if ((*binary)->identity.image == image)
      return *binary;

  struct collected_binary *added = XCNEW (struct collected_binary);
  binary_identity_start (&added->identity, image);
  added->summary.image = image;
  AFDO_VEC_PUSH (collector->binaries, added);
  return added;
}

struct collector *
collector_new (const struct capture_options *options,
	       struct capture_result *result)
{
  struct collector *collector = XCNEW (struct collector);

  collector->options = options;
  pthread_mutex_init (&collector->lock, NULL);
  inventory_start (&collector->inventory, result);
  for (size_t i = 0; i < options->n_binaries; i++)
    AFDO_VEC_PUSH (collector->given,
		   binary_of_image (collector, options->binaries[i]));
  return collector;
}

/* Return the binary that the options of COLLECTOR find for the file IDENTITY,
   or NULL.  */

static struct collected_binary *
search (struct collector *collector, const struct file_identity *identity)
{
  const struct capture_options *options = collector->options;

  if (!options->find_binary && (!options->find_rewritten || identity->given))
    return NULL;

  size_t index = inventory_file (&collector->inventory, identity);
  while (collector->searches.length <= index)
    AFDO_VEC_PUSH (collector->searches, (struct search){ 0 });

  struct search *known = &collector->searches.items[index];
  if (!known->done)
    {
      const struct elf_image *image
	= (options->find_binary ?: options->find_rewritten) (
	  options->find_context, identity->path, &identity->build_id);
      known->binary = image ? binary_of_image (collector, image) : NULL;
      known->done = true;
    }
  return known->binary;
}

/* The same for FILE of SESSION.  A binary that is found by its name must pass
   the tests of one that was given.  */

static struct collected_binary *
find_binary (const struct capture_session *session,
	     const struct mapped_file *file)
{
  struct collected_binary *binary
    = file->counted ? search (session->collector, &file->identity) : NULL;

  return binary
	     && (file->identity.build_id.size != 0
		 || file_matches (session, file, &binary->identity))
	   ? binary
	   : NULL;
}

const struct elf_image *
collector_likely_binary (const struct capture_session *session,
			 const struct mapped_file *file)
{
  struct collector *collector = session->collector;
  struct collected_binary *given = NULL, *found = NULL;
  struct file_identity identity = file->key;

  identity.given = file->identity.given;
  identity.build_id = file->early_id.size
			? file->early_id
			: local_build_id (session, &identity);
  AFDO_VEC_FOR_EACH (binary, collector->given)
    if (!given
	&& (identity.given
	    || (identity.build_id.size != 0
		  ? build_id_equal (&identity.build_id,
				    &(*binary)->identity.build_id)
		  : file_has_name_of (&identity, &(*binary)->identity))))
      given = *binary;

  /* What BOLT has rewritten may go by the name of the original.  */
  pthread_mutex_lock (&collector->lock);
  if (!given || !collector->options->find_binary)
    found = search (collector, &identity);
  pthread_mutex_unlock (&collector->lock);
  found = found ?: given;
  return found ? found->identity.image : NULL;
}

void
collector_find_code (struct collector *collector,
		     const struct capture_session *session,
		     const struct mapped_file *file,
		     struct file_target *target)
{
  const struct collected_binary *binary = NULL;

  pthread_mutex_lock (&collector->lock);
  AFDO_VEC_FOR_EACH (given, collector->given)
    if (!binary && file_matches (session, file, &(*given)->identity))
      binary = *given;
  if (!binary)
    binary = find_binary (session, file);
  pthread_mutex_unlock (&collector->lock);

  *target = (struct file_target){ 0 };
  if (binary)
    file_target_set (target, file, binary->identity.image, session->diag);
}

/* Return the file of COLLECTOR's inventory that stands for FILE.  */

static struct capture_file
listed_file (struct collector *collector, const struct mapped_file *file)
{
  size_t index = inventory_file (&collector->inventory, &file->identity);

  return collector->inventory.result->files.items[index];
}

/* Make FILE of ARRIVAL stand for BINARY, which it matches as HOW says, unless
   it has one or turns out to be something else.  */

static void
assign_file (struct arrival *arrival, struct mapped_file *file,
	     struct collected_binary *binary, enum binary_match how)
{
  struct destination *destination = &arrival->destinations[file->index];
  struct capture_binary *summary = &binary->summary;

  if (destination->target.image
      || (file->records != 0
	  && !admit_file (arrival->session, file, &binary->identity,
			  &arrival->refused)))
    return;
  summary->match = MAX (summary->match, how);
  file_target_set (&destination->target, file, summary->image,
		   arrival->session->diag);
  if (!destination->target.image)
    return;
  destination_start (destination, file);
  AFDO_VEC_PUSH (arrival->assignments,
		 (struct assignment){ file->index, binary });

  const char *path = listed_file (arrival->collector, file).path;
  if (!summary->recorded_path || strcmp (path, summary->recorded_path) < 0)
    summary->recorded_path = path;
  summary->unproven |= file->records != 0
		       && (file->identity.build_id.size == 0 || file->probed);
}

/* Note that FILE of ARRIVAL is another build of BINARY, unless it is one of
   the other binaries.  */

static void
note_other_build (struct arrival *arrival, const struct mapped_file *file,
		  struct collected_binary *binary)
{
  if (file->records == 0 || arrival->destinations[file->index].target.image)
    return;

  struct capture_file other = listed_file (arrival->collector, file);
  if (!binary->other_build.path
      || capture_file_compare (&other, &binary->other_build) < 0)
    binary->other_build = other;
}

/* Find the files of ARRIVAL that are the given binaries.  Those may share a
   name, so the surest matches come first.  */

static void
assign_given_binaries (struct arrival *arrival)
{
  static const enum binary_match order[]
    = { MATCH_GIVEN, MATCH_BUILD_ID, MATCH_NAME, MATCH_NONE };
  struct collected_binary **given = arrival->collector->given.items;
  size_t n = arrival->collector->given.length;
  struct file_match *matches = XNEWVEC (struct file_match, n);

  for (size_t i = 0; i < n; i++)
    matches[i] = match_binary (arrival->session, &given[i]->identity);
  for (size_t pass = 0; pass < ARRAY_SIZE (order); pass++)
    for (size_t i = 0; i < n; i++)
      if (matches[i].how == order[pass])
	{
	  AFDO_VEC_FOR_EACH (file, matches[i].files)
	    if (order[pass] != MATCH_NONE)
	      assign_file (arrival, *file, given[i], order[pass]);
	    else
	      note_other_build (arrival, *file, given[i]);
	  AFDO_VEC_FREE (matches[i].files);
	}
  free (matches);
}

/* Find the files of ARRIVAL that are binaries that the options find.  */

static void
assign_found_binaries (struct arrival *arrival)
{
  const struct mapped_files *files = &arrival->session->files;

  for (size_t i = 1; i < files->list.length; i++)
    {
      struct mapped_file *file = files->list.items[i];
      struct collected_binary *binary;

      if (!arrival->destinations[i].target.image && file->records != 0
	  && (binary = find_binary (arrival->session, file)))
	assign_file (arrival, file, binary,
		     file->identity.build_id.size ? MATCH_BUILD_ID
						  : MATCH_NAME);
    }
}

/* Add what ARRIVAL has from source number INDEX to its binaries.  UNIT stands
   for that source in the inventory.  */

static void
add_source (struct arrival *arrival, size_t index, const char *unit)
{
  const struct capture_session *session = arrival->session;
  struct destination *destinations = arrival->destinations;
  struct context_table *contexts = NULL;

  /* An edge can enter a file in which the source has no record.  */
  AFDO_VEC_FOR_EACH (to, arrival->assignments)
    destinations[to->file].evidence = source_choice_evidence (
      &to->binary->choice, unit, &session->sources.items[index]);

  /* The contexts are joined first, so that how far they are cut does not
     depend on how the work was shared.  */
  AFDO_VEC_FOR_EACH (counts, session->counts)
    if ((*counts)->source == index)
      {
	struct context_table *own = &(*counts)->places.contexts;
	evidence_add_counts (*counts, destinations);
	if (own->n_runs != 0 && contexts)
	  context_table_merge (contexts, own);
	else if (own->n_runs != 0)
	  contexts = own;
      }
  if (!contexts)
    return;
  evidence_add_contexts (contexts, destinations);
  AFDO_VEC_FOR_EACH (to, arrival->assignments)
    context_table_trim (
      &destinations[to->file].evidence->observations.contexts, 0);
}

/* Add ARRIVAL to its collector, which is locked.  */

static void
take_in (struct arrival *arrival)
{
  struct collector *collector = arrival->collector;
  const struct capture_session *session = arrival->session;
  source_set set = { 0 };

  /* What BOLT has rewritten comes first, as it may go by the name of the
     original.  */
  inventory_add_capture (&collector->inventory, session);
  if (!collector->options->find_binary)
    assign_found_binaries (arrival);
  assign_given_binaries (arrival);
  if (collector->options->find_binary)
    assign_found_binaries (arrival);

  AFDO_VEC_FOR_EACH (source, session->sources)
    if (source->records != 0)
      {
	const char *unit
	  = inventory_add_source (&collector->inventory, source);
	AFDO_VEC_PUSH (set, unit);
	if (arrival->assignments.length != 0)
	  add_source (arrival, source - session->sources.items, unit);
      }
  AFDO_VEC_FOR_EACH (to, arrival->assignments)
    if (session->files.list.items[to->file]->items != 0 && set.length != 0)
      source_choice_add_capture (&to->binary->choice, &set);
  AFDO_VEC_FREE (set);
}

bool
collector_add (struct collector *collector, struct capture_session *session)
{
  const struct capture_options *options = collector->options;

  capture_session_sum (session);
  AFDO_VEC_FOR_EACH (source, session->sources)
    for (size_t i = 0; i < options->n_binaries; i++)
      if (source->records != 0 && source->machine == EM_AARCH64
	  && elf_image_machine (options->binaries[i]) != EM_AARCH64)
	return afdo_fail (session->diag,
			  _ ("%s: %s records AArch64 code, but %s is not for "
			     "AArch64; give the binary that was recorded"),
			  session->name, source->name,
			  elf_image_path (options->binaries[i]));
  complete_build_ids (session, false);

  struct arrival arrival
    = { .collector = collector,
	.session = session,
	.destinations
	= XCNEWVEC (struct destination, session->files.list.length) };
  pthread_mutex_lock (&collector->lock);
  take_in (&arrival);
  pthread_mutex_unlock (&collector->lock);
  free (arrival.destinations);
  AFDO_VEC_FREE (arrival.assignments);
  return !arrival.refused;
}

/* Order binaries by their paths.  */

static int
compare_paths (const void *left, const void *right)
{
  const struct collected_binary *a = *(struct collected_binary *const *) left;
  const struct collected_binary *b = *(struct collected_binary *const *) right;

  return strcmp (elf_image_path (a->identity.image),
		 elf_image_path (b->identity.image));
}

void
collector_finish (struct collector *collector)
{
  struct capture_result *result = collector->inventory.result;
  size_t n_given = collector->given.length;

  inventory_finish (&collector->inventory);
  if (collector->binaries.length > n_given)
    qsort (collector->binaries.items + n_given,
	   collector->binaries.length - n_given,
	   sizeof *collector->binaries.items, compare_paths);

  struct source_choice sum = { 0 };
  if (collector->options->one_profile)
    AFDO_VEC_FOR_EACH (each, collector->binaries)
      source_choice_add (&sum, &(*each)->choice);

  const char *common = source_choice_best (&sum, result);
  AFDO_VEC_FOR_EACH (each, collector->binaries)
    {
      struct collected_binary *binary = *each;

      if (binary->other_build.path)
	AFDO_VEC_FOR_EACH (file, result->files)
	  if (file->path == binary->other_build.path)
	    binary->summary.other_build = file;
      if (capture_is_given (collector->options, binary->identity.image)
	  || binary->summary.match != MATCH_NONE)
	source_choice_finish (&binary->choice, common, &binary->summary,
			      result);
      free (binary->identity.real_path);
      free (binary);
    }
  AFDO_VEC_FREE (collector->given);
  AFDO_VEC_FREE (collector->binaries);
  AFDO_VEC_FREE (collector->searches);
  free (collector);
}
