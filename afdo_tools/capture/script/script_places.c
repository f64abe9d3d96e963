/* What the addresses in perf script's output stand for.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* They are not all of a kind.  Most are run-time addresses, and mean what the
   MMAP records say, or with none of those what can be found out about where
   the binary was loaded.  But some are offsets in files: those of brstackoff,
   for some files, and those of call chains, in some releases of perf.

   Here each becomes a place.  A task is made up that has every file mapped at
   the file's own places, so that the code for perf.data can go on from there.
   The kernel's addresses stay as they are.  */

#include "binary/elf_image.h"
#include "capture/core/branch_stack.h"
#include "capture/core/mapping_record.h"
#include "capture/core/moved_text.h"
#include "capture/script/script_reader.h"
#include "capture/text/text_counts.h"

#include <fnmatch.h>
#include <limits.h>

/* Code is loaded above this, unless it has a fixed address.  */
#define LOWEST_LOAD_ADDRESS (UINT64_C (1) << 30)

/* Addresses from here to KERNEL_HALF are in no file.  */
#define NOWHERE (KERNEL_HALF / 2)

/* Offsets from here up are in the code of no binary.  */
#define BEYOND_CODE (PLACE (1, 0) / 2)

/* A call chain starts within this of where its newest branch went.  */
#define NEAR_TARGET (UINT64_C (1) << 20)

/* After so many votes one way, call chains are no longer looked at.  */
#define DECISIVE_VOTES 1000

/* The symbols in a chunk that may fail to show where the binary is.  */
#define SYMBOL_ATTEMPTS 16

/* One sample in so many is looked at to see whether it has a mapping.  */
#define SAMPLES_PER_PROBE 8

/* The state of placing one sample.  */

struct placing
{
  struct script_worker *worker;
  uint32_t task;
  uint64_t when;

  /* The SIZE addresses from START on, if they have OWNER, are their places
     less SHIFT.  */
  uint64_t start;
  uint64_t size;
  uint64_t shift;
  uint32_t owner;

  /* True if an address was in the binary's code by its bias.  */
  bool placed;
};

static hashval_t
hash_path (const void *entry)
{
  return htab_hash_string (((const struct file_identity *) entry)->path);
}

static int
equal_paths (const void *left, const void *right)
{
  const struct file_identity *a = left, *b = right;

  return strcmp (a->path, b->path) == 0;
}

htab_t
script_paths_new (void)
{
  return htab_create (16, hash_path, equal_paths, NULL);
}

bool
script_note_file (struct script_reader *reader, struct mapped_file *file)
{
  const char *name = lbasename (file->identity.path);

  *htab_find_slot (reader->paths, &file->identity, INSERT) = file;
  if (!reader->image)
    return false;

  struct build_id id = build_id_of_image (reader->image);
  bool is_binary
    = file->identity.build_id.size != 0
	? build_id_equal (&file->identity.build_id, &id)
	: strcmp (name, lbasename (elf_image_path (reader->image))) == 0
	    || strcmp (name, lbasename (reader->real_path)) == 0;
  if (is_binary)
    reader->layout.binary_file = file->index;

  /* The file that was made up for samples with no mappings must not displace
     it.  */
  file->identity.given |= is_binary && reader->layout.given_file != NO_FILE;
  return is_binary;
}

/* Set *OWNER to what NAME stands for to READER.  */

static bool
find_owner (struct script_reader *reader, const struct script_name *name,
	    struct script_owner *owner)
{
  char *path = xstrndup (name->text, MIN (name->length, PATH_MAX));
  struct file_identity identity = { .path = path };
  struct mapped_file *file = NULL;

  bool deleted = mapped_file_trim_path (path);
  *owner = (struct script_owner){ OWNER_NO_FILE, NO_FILE };
  bool is_file = *path != '[';
  if (is_file)
    file = htab_find (reader->paths, &identity)
	     ?: mapping_record_file (reader->session, &identity);
  if (file)
    *owner = (struct script_owner){
      script_note_file (reader, file) ? OWNER_BINARY : OWNER_FILE, file->index
    };

  /* Its addresses would differ in each process, and fill the tables.  */
  if (file && owner->kind == OWNER_FILE && !reader->layout.has_mappings
      && file->counted)
    file->counted = false;

  /* perf names anonymous code after the list of symbols that a JIT compiler
     would write.  */
  if (owner->kind == OWNER_FILE
      && (deleted || file_is_anonymous (&identity)
	  || fnmatch ("/tmp/perf-*.map", path, 0) == 0))
    owner->kind = OWNER_MEMORY;
  free (path);
  return file || !is_file;
}

static inline const struct script_owner *
owner_of (const struct script_worker *worker, uint32_t owner)
{
  return &worker->owners.items[owner & ~OWNER_OF_OFFSET];
}

/* Return true if ADDRESS, with OWNER, may be a run-time address in the binary
   of WORKER.  perf has its own name for a kernel.  */

static inline bool
may_be_binary (const struct script_worker *worker, uint64_t address,
	       uint32_t owner)
{
  if (address >= KERNEL_HALF)
    return worker->reader->is_kernel;
  return owner == 0
	 || (!(owner & OWNER_OF_OFFSET)
	     && owner_of (worker, owner)->kind == OWNER_BINARY);
}

/* Return true if MAPPING stands for user addresses at which nothing is.  */

static inline bool
is_hole (const struct mapping *mapping)
{
  return mapping->file == NO_FILE && !mapping->kernel;
}

/* Return true if no process has mapped ADDRESS by the time of SAMPLE of
   WORKER.  */

static bool
is_unmapped (struct script_worker *worker, const struct script_sample *sample,
	     uint64_t address)
{
  if (!worker->reader->layout.has_mappings)
    return true;

  const struct mapping *mapping = mapping_cache_find (
    &worker->mappings, TASK_ANYONE,
    script_chunk_position (&worker->chunk, sample->start), address);
  return is_hole (mapping);
}

/* Return true if ADDRESS of SAMPLE, with OWNER, may show a new bias to
   WORKER.  */

static bool
is_unexplained (struct script_worker *worker,
		const struct script_sample *sample, uint64_t address,
		uint32_t owner)
{
  const struct bias_finder *finder = &worker->reader->finder;
  uint64_t bias;

  return may_be_binary (worker, address, owner)
	 && !biased_segment (finder->image, &finder->biases, address, &bias)
	 && is_unmapped (worker, sample, address);
}

/* Return the source of the newest branch of SAMPLE of CHUNK, or else its own
   address.  */

static struct script_address
telling_address (const struct script_chunk *chunk,
		 const struct script_sample *sample)
{
  size_t index = sample->first_word + sample->n_frames;

  if (sample->n_branches == 0)
    return script_sample_address (chunk, sample);
  return (struct script_address){ chunk->words.items[index],
				  script_chunk_owner (chunk, index), true };
}

/* Let the symbols in WORKER's chunk show where the binary was loaded.  */

static void
find_biases_by_symbols (struct script_worker *worker)
{
  unsigned n_failures = 0;

  AFDO_VEC_FOR_EACH (sample, worker->chunk.samples)
    {
      struct script_address address
	= script_sample_address (&worker->chunk, sample);
      const char *text = sample->after_ip.text;
      size_t length = sample->after_ip.length;
      if (length < 2 || address.value < LOWEST_LOAD_ADDRESS
	  || !is_unexplained (worker, sample, address.value, address.owner))
	continue;

      /* Without the file, a namesake in a library may be meant.  */
      const char *end
	= address.owner == 0 ? NULL : memmem (text + 1, length - 1, " (", 2);
      if (end
	  && !bias_finder_try_symbol (&worker->reader->finder, address.value,
				      text + 1, end - text - 1)
	  && ++n_failures == SYMBOL_ATTEMPTS)
	break;
    }
}

/* The same for the branches in it.  */

static void
find_biases_by_branches (struct script_worker *worker)
{
  const struct script_chunk *chunk = &worker->chunk;
  struct afdo_count_table branches = { 0 }, sources = { 0 };
  uint64_t explained_page = UINT64_MAX;

  AFDO_VEC_FOR_EACH (sample, chunk->samples)
    {
      size_t index = sample->first_word + sample->n_frames;
      for (size_t i = 0; i < sample->n_branches; i++, index += ENTRY_WORDS)
	{
	  const uint64_t *entry = chunk->words.items + index;
	  if (entry[0] / SMALLEST_PAGE == explained_page
	      || (entry[2] & FLAG_NOT_TAKEN))
	    continue;
	  if (is_unexplained (worker, sample, entry[0],
			      script_chunk_owner (chunk, index)))
	    afdo_count_table_add (&branches, entry[0], entry[1], 1, 0);
	  else
	    explained_page = entry[0] / SMALLEST_PAGE;
	}

      /* An SPE record may be of a branch that was not taken.  */
      if (sample->addr.present && sample->addr.value != sample->ip.value + 4
	  && is_unexplained (worker, sample, sample->ip.value,
			     sample->ip.owner))
	afdo_count_table_add (sample->addr.value != 0 ? &branches : &sources,
			      sample->ip.value, sample->addr.value, 1, 0);
    }
  bias_finder_try_branches (&worker->reader->finder, &branches);
  bias_finder_try_sources (&worker->reader->finder, &sources);
  afdo_count_table_free (&branches);
  afdo_count_table_free (&sources);
}

/* Return true if WORKER's chunk has an address that only the binary that the
   user gave can claim.  */

static bool
needs_given_file (const struct script_worker *worker)
{
  const struct script_chunk *chunk = &worker->chunk;

  AFDO_VEC_FOR_EACH (sample, chunk->samples)
    {
      struct script_address address = telling_address (chunk, sample);
      if (address.present && address.owner == 0)
	return true;
    }
  return worker->reader->is_kernel;
}

/* Give WORKER the biases that the binary is known to have had, with those that
   its chunk shows.  */

static void
find_biases (struct script_worker *worker)
{
  struct bias_finder *finder = &worker->reader->finder;

  if (!worker->reader->is_movable)
    return;
  bias_finder_age (finder);
  find_biases_by_symbols (worker);
  find_biases_by_branches (worker);
  AFDO_VEC_FOR_EACH (bias, finder->biases)
    AFDO_VEC_PUSH (worker->biases, *bias);
}

/* Make do without mappings for WORKER's chunk.  */

static bool
do_without_mappings (struct script_worker *worker)
{
  struct script_reader *reader = worker->reader;
  struct script_layout *layout = &reader->layout;
  const struct elf_image *image;

  if (worker->chunk.samples.length != 0
      && reader->session->options->find_binary)
    return afdo_fail (
      reader->session->diag,
      _ ("%s: this perf script output has no mappings, so only "
	 "one binary can be placed; add --show-mmap-events to "
	 "perf script, or give --binary without --output-dir"),
      reader->session->name);
  if (layout->given_file == NO_FILE && needs_given_file (worker))
    {
      if (!text_given_file (reader->session, "perf script output",
			    &layout->given_file, &image))
	return false;
      if (layout->binary_file != NO_FILE)
	script_note_file (
	  reader, reader->session->files.list.items[layout->binary_file]);
      layout->binary_file = layout->given_file;
    }
  find_biases (worker);
  return true;
}

/* Return true if WORKER's chunk, of a text with mappings, has samples that
   those leave out.  A text without any may have been joined to it.  */

static bool
lacks_mappings (struct script_worker *worker)
{
  const struct script_chunk *chunk = &worker->chunk;

  for (size_t i = 0; i < chunk->samples.length; i += SAMPLES_PER_PROBE)
    {
      const struct script_sample *sample = &chunk->samples.items[i];
      struct script_address address = telling_address (chunk, sample);
      if (address.value != 0
	  && (sample->task == TASK_ANYONE
	      || !worker->reader->layout.has_task_records)
	  && (address.value >= LOWEST_LOAD_ADDRESS)
	       == worker->reader->is_movable
	  && may_be_binary (worker, address.value, address.owner)
	  && is_unmapped (worker, sample, address.value))
	return true;
    }
  return false;
}

/* Return the place of ADDRESS, with OWNER, given that it lies in the SIZE
   bytes from START on, which begin at PLACE.  Let PLACING remember them.  */

static uint64_t
remember (struct placing *placing, uint64_t address, uint32_t owner,
	  uint64_t start, uint64_t size, uint64_t place)
{
  placing->start = start;
  placing->size = size;
  placing->shift = place - start;
  placing->owner = owner;
  return address + placing->shift;
}

/* Return the place of ADDRESS, with OWNER, for PLACING by where the binary was
   found to be, or 0 if it is not in that.  */

static uint64_t
place_by_bias (struct placing *placing, uint64_t address, uint32_t owner)
{
  static uint64_t zero;
  static const bias_vec unmoved = { &zero, 1, 1 };
  const struct script_worker *worker = placing->worker;
  const struct script_reader *reader = worker->reader;
  uint32_t file = owner_of (worker, owner)->file
		    ?: worker->layout.given_file ?: worker->layout.binary_file;
  uint64_t bias, mark = 0;

  if (owner_of (worker, owner)->kind == OWNER_MEMORY && reader->image)
    {
      file = worker->layout.binary_file;
      mark = elf_image_is_program (reader->image) ? PLACE_PRESUMED_COPY
						  : PLACE_SUSPECTED_COPY;
    }
  if (file == NO_FILE
      || (mark == 0 && !may_be_binary (worker, address, owner)))
    return 0;
  if (!reader->image)
    return PLACE (file, address % BEYOND_CODE);

  /* Until a bias is found, the addresses may be the binary's own.  */
  const bias_vec *biases
    = worker->biases.length == 0 && (owner == 0 || !reader->is_movable)
	? &unmoved
	: &worker->biases;
  const struct elf_code_segment *code
    = biased_segment (reader->image, biases, address, &bias);
  if (!code)
    return 0;
  if (mark != 0)
    moved_text_note (reader->session, file, owner_of (worker, owner)->file);
  placing->placed = true;
  return remember (placing, address, owner, code->address + bias, code->size,
		   PLACE (file, code->offset) | mark);
}

/* Return true if, by LAYOUT, ADDRESS at WHEN may be in the binary or in
   another program, depending on the process.  */

static inline bool
is_in_clash (const struct script_layout *layout, uint64_t when,
	     uint64_t address)
{
  return address < layout->clash_end && address >= layout->clash_start
	 && when > layout->clash_since;
}

/* Return the place that the mappings of PLACING give ADDRESS, with OWNER, or 0
   if they give none.  */

static uint64_t
place_by_mapping (struct placing *placing, uint64_t address, uint32_t owner)
{
  struct script_worker *worker = placing->worker;
  const struct mapping *mapping = mapping_cache_find (
    &worker->mappings, placing->task, placing->when, address);
  uint32_t named = owner_of (worker, owner)->file;

  /* With no forks in the text, an ID may have gone to a new task unseen.  */
  if (is_hole (mapping) && !worker->layout.has_task_records
      && placing->task < TASK_OF_BINARY
      && !is_in_clash (&worker->layout, placing->when, address))
    mapping = mapping_cache_find (&worker->mappings, TASK_ANYONE,
				  placing->when, address);
  if (is_hole (mapping) && worker->layout.lacks_mappings
      && !is_in_clash (&worker->layout, placing->when, address))
    return place_by_bias (placing, address, owner);

  if (owner_of (worker, owner)->kind == OWNER_MEMORY
      && (mapping->place & PLACE_COPY))
    named = NO_FILE;

  /* An offset in a library may look like an address in the program.  */
  if (!mapping->kernel
      && (mapping->file == NO_FILE
	  || (named != NO_FILE && named != mapping->file
	      && address < LOWEST_LOAD_ADDRESS)))
    return 0;
  return remember (placing, address, owner, mapping->start, mapping->size,
		   mapping->kernel ? mapping->start : mapping->place);
}

/* Return the place of ADDRESS, with OWNER, if that is a run-time address that
   PLACING can explain, and otherwise 0.  */

static uint64_t
place_run_time (struct placing *placing, uint64_t address, uint32_t owner)
{
  if (address == 0 || (owner & OWNER_OF_OFFSET))
    return 0;
  return (placing->worker->layout.has_mappings
	    ? place_by_mapping
	    : place_by_bias) (placing, address, owner);
}

/* Return the place of ADDRESS, taken for an offset in FILE if it can be one.
 */

static uint64_t
place_offset (struct placing *placing, uint64_t address, uint32_t file)
{
  const struct script_layout *layout = &placing->worker->layout;

  /* A kernel that was placed without mappings is a file like any other.  Its
     branches to modules and trampolines must not pass for exceptions.  */
  if (address == 0
      || (address >= KERNEL_HALF
	  && (layout->has_mappings || !placing->worker->reader->is_kernel)))
    return address;
  if (file != NO_FILE && address < LOWEST_LOAD_ADDRESS)
    {
      placing->placed |= file == layout->binary_file;
      return PLACE (file, address);
    }

  /* Its file still gets the credit.  */
  if (file != NO_FILE && file != layout->binary_file && !layout->has_mappings)
    return PLACE (file, BEYOND_CODE + address % BEYOND_CODE);
  return NOWHERE + address % NOWHERE;
}

static uint64_t __attribute__ ((noinline))
place_afresh (struct placing *placing, uint64_t address, uint32_t owner)
{
  const struct script_owner *named = owner_of (placing->worker, owner);
  uint64_t found = place_run_time (placing, address, owner);

  if (found == 0 && named->kind == OWNER_MEMORY
      && address - 1 < LOWEST_LOAD_ADDRESS
      && placing->worker->layout.has_mappings)
    placing->worker->reader->session->has_memory_offsets = true;
  return found ?: place_offset (placing, address, named->file);
}

/* Return the place of ADDRESS, with OWNER, for PLACING.  */

static inline uint64_t
place (struct placing *placing, uint64_t address, uint32_t owner)
{
  if (address - placing->start < placing->size && owner == placing->owner)
    return address + placing->shift;
  return place_afresh (placing, address, owner);
}

static struct placing
start_placing (struct script_worker *worker,
	       const struct script_sample *sample)
{
  return (struct placing){ .worker = worker,
			   .task = sample->task,
			   .when = script_chunk_position (&worker->chunk,
							  sample->start) };
}

/* Return 1 if the call chain of SAMPLE, of WORKER, shows that it holds
   offsets, -1 if it shows that it holds addresses, and otherwise 0.  */

static int
chain_vote (struct script_worker *worker, const struct script_sample *sample)
{
  const struct script_chunk *chunk = &worker->chunk;
  const uint64_t *frames = &chunk->words.items[sample->first_word];
  struct script_address leaf = script_sample_address (chunk, sample);
  struct placing placing = start_placing (worker, sample);

  if (leaf.value >= KERNEL_HALF
      || owner_of (worker, leaf.owner)->kind == OWNER_NO_FILE)
    return 0;
  if (leaf.value >= LOWEST_LOAD_ADDRESS)
    return -1;
  if (sample->n_branches != 0 && frames[sample->n_frames + 1] < KERNEL_HALF)
    return leaf.value - frames[sample->n_frames + 1] + NEAR_TARGET
	       < 2 * NEAR_TARGET
	     ? -1
	     : 1;

  for (size_t i = 0; i < sample->n_frames; i++)
    {
      uint32_t owner = script_chunk_owner (chunk, sample->first_word + i);
      uint32_t file = owner_of (worker, owner)->file;
      if (frames[i] < LOWEST_LOAD_ADDRESS && file != NO_FILE
	  && file != owner_of (worker, leaf.owner)->file)
	return 1;
    }
  if (!worker->layout.has_mappings && !may_be_binary (worker, 0, leaf.owner))
    return 0;
  return (!worker->layout.has_mappings && worker->reader->is_movable)
	 || !place_run_time (&placing, leaf.value, leaf.owner);
}

/* Give TASK_OF_PLACES the new files of READER.  */

static void
map_new_files (struct script_reader *reader)
{
  const struct capture_session *session = reader->session;

  while (reader->n_files_mapped + 1 < session->files.list.length)
    {
      const struct mapped_file *file
	= session->files.list.items[++reader->n_files_mapped];
      struct mapping mapping = { .start = PLACE (file->index, 0),
				 .size = PLACE (1, 0),
				 .place = PLACE (file->index, 0),
				 .counted = file->counted };
      address_spaces_map (session->spaces, TASK_OF_PLACES, &mapping);
    }
}

bool
script_settle_layout (struct script_worker *worker)
{
  struct script_reader *reader = worker->reader;
  struct script_owner owner = { OWNER_NONE, NO_FILE };

  worker->biases.length = worker->owners.length = 0;
  AFDO_VEC_PUSH (worker->owners, owner);
  AFDO_VEC_FOR_EACH (name, worker->chunk.files.list)
    {
      if (!find_owner (reader, name, &owner))
	return false;
      AFDO_VEC_PUSH (worker->owners, owner);
    }
  mapping_cache_refresh (&worker->mappings, reader->session->spaces);
  if (!reader->layout.has_mappings && !do_without_mappings (worker))
    return false;
  reader->layout.lacks_mappings = reader->layout.has_mappings && reader->image
				  && !reader->is_kernel
				  && lacks_mappings (worker);
  if (reader->layout.lacks_mappings)
    find_biases (worker);
  map_new_files (reader);
  mapping_cache_refresh (&worker->mappings, reader->session->spaces);
  mapping_cache_refresh (&worker->shared->mappings, reader->session->spaces);

  worker->layout = reader->layout;
  AFDO_VEC_FOR_EACH (sample, worker->chunk.samples)
    if (sample->n_frames != 0 && sample->task != TASK_UNWANTED
	&& llabs (reader->offset_votes) < DECISIVE_VOTES)
      reader->offset_votes += chain_vote (worker, sample);
  worker->layout.frames_are_offsets = reader->offset_votes > 0;
  return true;
}

/* Place the N entries of a stack at word number INDEX of PLACING's chunk.  */

static void
place_stack (struct placing *placing, size_t index, size_t n)
{
  const struct script_chunk *chunk = &placing->worker->chunk;
  uint64_t *words = chunk->words.items;
  size_t end = index + n * ENTRY_WORDS;

  while (index < end)
    {
      /* Most entries have no owners, and stay where the one before went.  */
      const uint64_t start = placing->start, shift = placing->shift;
      const uint64_t size
	= index >= chunk->owners.length && placing->owner == 0 ? placing->size
							       : 0;
      for (; index < end && words[index] - start < size
	     && words[index + 1] - start < size;
	   index += ENTRY_WORDS)
	{
	  words[index] = htole64 (words[index] + shift);
	  words[index + 1] = htole64 (words[index + 1] + shift);
	  words[index + 2] = htole64 (words[index + 2]);
	}
      if (index == end)
	break;

      for (size_t i = index; i < index + 2; i++)
	words[i]
	  = htole64 (place (placing, words[i], script_chunk_owner (chunk, i)));
      words[index + 2] = htole64 (words[index + 2]);
      index += ENTRY_WORDS;
    }
}

/* Place the call chain of SAMPLE, whose stack has been placed.  */

static void
place_chain (struct placing *placing, const struct script_sample *sample)
{
  const struct script_worker *worker = placing->worker;
  uint64_t *frames = worker->chunk.words.items + sample->first_word;
  uint32_t leaf_file = NO_FILE, other_file = NO_FILE;

  /* With a stack, frames that have no owner can be guessed at.  The unwinder
     sees whether one follows a call of the binary.  */
  if (sample->n_branches != 0)
    {
      uint64_t target = le64toh (frames[sample->n_frames + 1]);
      leaf_file = target < NOWHERE ? PLACE_FILE (target) : NO_FILE;
      other_file = worker->layout.binary_file;
    }
  for (size_t i = 0; i < sample->n_frames; i++)
    {
      uint32_t owner
	= script_chunk_owner (&worker->chunk, sample->first_word + i);
      uint32_t file = owner != 0 ? owner_of (worker, owner)->file
		      : i == 0	 ? leaf_file
				 : other_file;
      frames[i] = htole64 (worker->layout.frames_are_offsets
			       && frames[i] < LOWEST_LOAD_ADDRESS
			     ? place_offset (placing, frames[i], file)
			     : place (placing, frames[i], owner));
    }
}

/* Let PLACING go by the right mappings for SAMPLE, whose task is not known, if
   programs share its address.  If nothing shows which, let it go by none.  */

static void
settle_clash (struct placing *placing, const struct script_sample *sample)
{
  struct script_worker *worker = placing->worker;
  struct script_address address = telling_address (&worker->chunk, sample);

  if (!is_in_clash (&worker->layout, placing->when, address.value))
    return;
  if (owner_of (worker, address.owner)->kind == OWNER_BINARY)
    placing->task = TASK_OF_BINARY;
  else if (owner_of (worker, address.owner)->kind != OWNER_FILE)
    {
      placing->task = TASK_UNKNOWN;
      worker->n_doubtful++;
    }
}

void
script_place_sample (struct script_worker *worker,
		     struct script_sample *sample)
{
  struct placing placing = start_placing (worker, sample);
  struct script_address address
    = script_sample_address (&worker->chunk, sample);

  if (sample->task == TASK_ANYONE && worker->layout.clash_since != 0)
    settle_clash (&placing, sample);
  worker->n_nameless += worker->layout.frames_are_offsets
			&& sample->n_frames != 0 && sample->n_branches == 0
			&& address.owner == 0
			&& address.value < LOWEST_LOAD_ADDRESS;
  place_stack (&placing, sample->first_word + sample->n_frames,
	       sample->n_branches);
  if (sample->n_frames != 0)
    {
      place_chain (&placing, sample);
      sample->ip.value
	= le64toh (worker->chunk.words.items[sample->first_word]);
      sample->ip.present = true;
    }
  else
    sample->ip.value = place (&placing, address.value, address.owner);

  /* perf names the file of a branch's target only if it knows it for one.  */
  if (sample->addr.value != 0)
    sample->addr.value = place (&placing, sample->addr.value,
				sample->addr.owner
				  ?: sample->has_arrow ? 0
						       : address.owner);
  worker->n_wanted++;
  worker->n_stacks += sample->n_branches != 0;
  worker->n_placed += placing.placed;
}
