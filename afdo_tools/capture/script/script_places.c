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
#include "capture/text/text_reader.h"

#include <fnmatch.h>
#include <limits.h>

/* Addresses from here to KERNEL_HALF are in no file.  */
#define NOWHERE (KERNEL_HALF / 2)

/* Offsets from here up are in the code of no binary.  */
#define BEYOND_CODE (PLACE (1, 0) / 2)

/* Return where READER keeps the latest file with PATH.  It starts as NULL.  */

static struct mapped_file **
file_slot (struct script_reader *reader, const char *path)
{
  size_t number = afdo_name_number (&reader->paths, path, strlen (path), true);

  if (number > reader->files.length)
    AFDO_VEC_PUSH (reader->files, NULL);
  return &reader->files.items[number - 1];
}

bool
script_note_file (struct script_reader *reader, struct mapped_file *file)
{
  const char *name = lbasename (file->identity.path);

  *file_slot (reader, file->identity.path) = file;
  if (!reader->image)
    return false;

  struct build_id id = build_id_of_image (reader->image);
  if (file->identity.build_id.size != 0
	? !build_id_equal (&file->identity.build_id, &id)
	: strcmp (name, lbasename (elf_image_path (reader->image))) != 0
	    && strcmp (name, lbasename (reader->real_path)) != 0)
    return false;

  /* The file that was made up for samples with no mappings must not displace
     it.  */
  reader->layout.binary_file = file->index;
  file->identity.given |= reader->layout.given_file != NO_FILE;
  return true;
}

/* Add what PATH, which may get trimmed, stands for to the DSOs of WORKER.  */

static bool
add_dso (struct script_worker *worker, char *path)
{
  struct script_reader *reader = worker->reader;
  struct file_identity identity = { .path = path };
  struct script_dso dso = { DSO_NO_FILE, NO_FILE };

  path[strnlen (path, PATH_MAX)] = '\0';
  bool deleted = mapped_file_trim_path (path);
  if (*path != '[')
    {
      struct mapped_file *file
	= *file_slot (reader, path)
	    ?: mapping_record_file (reader->session, &identity);
      if (!file)
	return false;

      /* perf names anonymous code after the list of symbols that a JIT
	 compiler would write.  */
      bool is_memory = deleted || file_is_anonymous (&identity)
		       || fnmatch ("/tmp/perf-*.map", path, 0) == 0;
      dso.kind = script_note_file (reader, file) ? DSO_BINARY
		 : is_memory			 ? DSO_MEMORY
						 : DSO_FILE;
      dso.file = file->index;

      /* Its addresses would differ in each process, and fill the tables.  */
      if (dso.kind != DSO_BINARY && !reader->layout.has_mappings
	  && file->counted)
	file->counted = false;
    }
  AFDO_VEC_PUSH (worker->dsos, dso);
  return true;
}

/* Return what the DSO of ADDRESS is to WORKER.  */

static inline struct script_dso
dso_of (const struct script_worker *worker, struct script_address address)
{
  return worker->dsos.items[address.dso & ~DSO_OF_OFFSET];
}

/* Return true if ADDRESS may be a run-time address in the binary of WORKER.
   perf has its own name for a kernel.  */

static inline bool
may_be_binary (const struct script_worker *worker,
	       struct script_address address)
{
  if (address.value >= KERNEL_HALF)
    return worker->reader->is_kernel;
  return address.dso == 0
	 || (!(address.dso & DSO_OF_OFFSET)
	     && dso_of (worker, address).kind == DSO_BINARY);
}

/* Return true if MAPPING stands for user addresses at which nothing is.  */

static inline bool
is_hole (const struct mapping *mapping)
{
  return mapping->file == NO_FILE && !mapping->kernel;
}

/* Return true if ADDRESS of SAMPLE may be in the binary of WORKER, and no
   process has mapped it by then.  */

static bool
lacks_mapping (struct script_worker *worker,
	       const struct script_sample *sample,
	       struct script_address address)
{
  return may_be_binary (worker, address)
	 && (!worker->reader->layout.has_mappings
	     || is_hole (mapping_cache_find (&worker->mappings, TASK_ANYONE,
					     sample->position,
					     address.value)));
}

/* The same if no bias that has been found explains it either.  */

static bool
lacks_bias (struct script_worker *worker, const struct script_sample *sample,
	    struct script_address address)
{
  return !bias_finder_explains (&worker->reader->finder, address.value)
	 && lacks_mapping (worker, sample, address);
}

/* Return the source of the newest branch of SAMPLE of CHUNK, or else its own
   address.  */

static struct script_address
newest_address (const struct script_chunk *chunk,
		const struct script_sample *sample)
{
  return sample->n_branches
	   ? script_word (chunk, sample->first_word + sample->n_frames)
	   : sample->ip;
}

/* Let the symbols in WORKER's chunk show where the binary was loaded.  Without
   the DSO, a namesake in a library may be meant.  */

static void
find_biases_by_symbols (struct script_worker *worker)
{
  struct bias_finder *finder = &worker->reader->finder;
  unsigned n_failures = 0;

  AFDO_VEC_FOR_EACH (sample, worker->chunk.samples)
    if (sample->ip.dso != 0 && sample->ip.value >= LOWEST_LOAD_ADDRESS
	&& n_failures < SYMBOL_ATTEMPTS
	&& lacks_bias (worker, sample, sample->ip))
      {
	const char *name = sample->symbol + 1;
	const char *end = memmem (name, sample->symbol_length - 1, " (", 2);
	if (end
	    && !bias_finder_try_symbol (finder, sample->ip.value, name,
					end - name))
	  n_failures++;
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
	  if (lacks_bias (worker, sample, script_word (chunk, index)))
	    afdo_count_table_bump (&branches, entry[0], entry[1], 1);
	  else
	    explained_page = entry[0] / SMALLEST_PAGE;
	}

      /* An SPE record may be of a branch that was not taken.  */
      uint64_t from = sample->ip.value, to = sample->addr.value;
      if (sample->has_addr && to != from + 4
	  && lacks_bias (worker, sample, sample->ip))
	afdo_count_table_bump (to != 0 ? &branches : &sources, from, to, 1);
    }
  bias_finder_try_branches (&worker->reader->finder, &branches);
  bias_finder_try_sources (&worker->reader->finder, &sources);
  afdo_count_table_free (&branches);
  afdo_count_table_free (&sources);
}

/* For a text with no mappings, make up a file for the binary that the user
   gave if WORKER's chunk has an address that no other can claim.  */

static bool
do_without_mappings (struct script_worker *worker)
{
  struct script_reader *reader = worker->reader;
  struct capture_session *session = reader->session;
  struct script_layout *layout = &reader->layout;
  const struct elf_image *image;
  bool needed = reader->is_kernel;

  if (worker->chunk.samples.length != 0 && session->options->find_binary)
    return afdo_fail (
      session->diag,
      _ ("%s: this perf script output has no mappings, so only "
	 "one binary can be placed; add --show-mmap-events to "
	 "perf script, or give --binary without --output-dir"),
      session->name);
  if (layout->given_file != NO_FILE)
    return true;
  AFDO_VEC_FOR_EACH (sample, worker->chunk.samples)
    needed
      |= (sample->has & TRAIT_IP || sample->n_frames || sample->n_branches)
	 && newest_address (&worker->chunk, sample).dso == 0;
  if (!needed)
    return true;

  if (!text_given_file (session, script_text_reader.name, &layout->given_file,
			&image))
    return false;
  if (layout->binary_file != NO_FILE)
    session->files.list.items[layout->binary_file]->identity.given = true;
  layout->binary_file = layout->given_file;
  return true;
}

/* Return true if WORKER's chunk, of a text with mappings, has samples that
   those leave out.  A text without any may have been joined to it.  */

static bool
has_unmapped_samples (struct script_worker *worker)
{
  const struct script_reader *reader = worker->reader;
  const struct script_chunk *chunk = &worker->chunk;

  for (size_t i = 0;
       reader->image && !reader->is_kernel && i < chunk->samples.length;
       i += SAMPLES_PER_PROBE)
    {
      const struct script_sample *sample = &chunk->samples.items[i];
      struct script_address address = newest_address (chunk, sample);
      if (address.value != 0
	  && (sample->task == TASK_ANYONE || !reader->layout.has_task_records)
	  && (address.value >= LOWEST_LOAD_ADDRESS) == reader->is_movable
	  && lacks_mapping (worker, sample, address))
	return true;
    }
  return false;
}

/* Return the place of ADDRESS for WORKER by where the binary was found to be,
   or 0 if it is not in that.  */

static uint64_t
place_by_bias (struct script_worker *worker, struct script_address address)
{
  static uint64_t zero;
  static const bias_vec unmoved = { &zero, 1, 1 };
  const struct script_reader *reader = worker->reader;
  struct script_dso dso = dso_of (worker, address);
  const struct script_layout *layout = &worker->layout;
  uint32_t file = dso.file ?: (layout->given_file ?: layout->binary_file);
  uint64_t bias, mark = 0;

  if (dso.kind == DSO_MEMORY && reader->image)
    {
      file = layout->binary_file;
      mark = elf_image_is_program (reader->image) ? PLACE_PRESUMED_COPY
						  : PLACE_SUSPECTED_COPY;
    }
  if (file == NO_FILE || (mark == 0 && !may_be_binary (worker, address)))
    return 0;
  if (!reader->image)
    return PLACE (file, address.value % BEYOND_CODE);

  /* Until a bias is found, the addresses may be the binary's own.  */
  bool own
    = worker->biases.length == 0 && (address.dso == 0 || !reader->is_movable);
  const struct elf_code_segment *code = biased_segment (
    reader->image, own ? &unmoved : &worker->biases, address.value, &bias);
  if (!code)
    return 0;
  if (mark != 0)
    moved_text_note (reader->session, file, dso.file);

  uint64_t start = code->address + bias;
  worker->placing.placed = true;
  worker->placing.last = (struct window){
    start, code->size, (PLACE (file, code->offset) | mark) - start, address.dso
  };
  return address.value + worker->placing.last.shift;
}

/* Return true if, for WORKER, ADDRESS may be in the binary or in another
   program, depending on the process.  */

static inline bool
is_in_clash (const struct script_worker *worker, uint64_t address)
{
  const struct mapping *clash = &worker->layout.clash;

  return mapping_holds (clash, address)
	 && worker->placing.when > clash->first_time;
}

/* Return the place of ADDRESS if that is a run-time address that WORKER can
   explain, and otherwise 0.  */

static uint64_t
place_run_time (struct script_worker *worker, struct script_address address)
{
  struct script_dso dso = dso_of (worker, address);

  if (address.value == 0 || (address.dso & DSO_OF_OFFSET))
    return 0;
  if (!worker->layout.has_mappings)
    return place_by_bias (worker, address);

  const struct mapping *mapping
    = mapping_cache_find (&worker->mappings, worker->placing.task,
			  worker->placing.when, address.value);
  if (is_hole (mapping) && !is_in_clash (worker, address.value))
    {
      /* With no forks in the text, an ID may have been reused unseen.  */
      if (!worker->layout.has_task_records
	  && worker->placing.task < TASK_OF_BINARY)
	mapping = mapping_cache_find (&worker->mappings, TASK_ANYONE,
				      worker->placing.when, address.value);
      if (is_hole (mapping) && worker->layout.uses_biases)
	return place_by_bias (worker, address);
    }

  /* An offset in a library may look like an address in the program.  */
  bool is_offset
    = !mapping->kernel && address.value < LOWEST_LOAD_ADDRESS
      && dso.file != NO_FILE && dso.file != mapping->file
      && !(dso.kind == DSO_MEMORY && (mapping->place & PLACE_COPY));
  if (is_hole (mapping) || is_offset)
    return 0;
  worker->placing.last
    = (struct window){ mapping->start, mapping->size,
		       mapping->kernel ? 0 : mapping->place - mapping->start,
		       address.dso };
  return address.value + worker->placing.last.shift;
}

/* Return the place of ADDRESS, as an offset in FILE if it can be one.  */

static uint64_t
place_offset (struct script_worker *worker, uint64_t address, uint32_t file)
{
  const struct script_layout *layout = &worker->layout;

  /* A kernel that was placed without mappings is a file like any other.  Its
     branches to modules and trampolines must not pass for exceptions.  */
  if (address == 0
      || (address >= KERNEL_HALF
	  && (layout->has_mappings || !worker->reader->is_kernel)))
    return address;
  if (file != NO_FILE && address < LOWEST_LOAD_ADDRESS)
    {
      worker->placing.placed |= file == layout->binary_file;
      return PLACE (file, address);
    }

  /* Its file still gets the credit.  */
  if (file != NO_FILE && file != layout->binary_file && !layout->has_mappings)
    return PLACE (file, BEYOND_CODE + address % BEYOND_CODE);
  return NOWHERE + address % NOWHERE;
}

/* Return the place of ADDRESS for WORKER, whatever it is.  */

static uint64_t __attribute__ ((noinline))
place_afresh (struct script_worker *worker, struct script_address address)
{
  struct script_dso dso = dso_of (worker, address);
  uint64_t found = place_run_time (worker, address);

  if (found == 0 && dso.kind == DSO_MEMORY
      && address.value - 1 < LOWEST_LOAD_ADDRESS
      && worker->layout.has_mappings)
    worker->reader->session->has_memory_offsets = true;
  return found ?: place_offset (worker, address.value, dso.file);
}

/* The same, but quickly if it is like the last.  */

static inline uint64_t
place (struct script_worker *worker, struct script_address address)
{
  if (address.value - worker->placing.last.start < worker->placing.last.size
      && address.dso == worker->placing.last.dso)
    return address.value + worker->placing.last.shift;
  return place_afresh (worker, address);
}

/* Return 1 if the call chain of SAMPLE, of WORKER, shows that it holds
   offsets, -1 if it shows that it holds addresses, and otherwise 0.  */

static int
chain_vote (struct script_worker *worker, const struct script_sample *sample)
{
  const struct script_chunk *chunk = &worker->chunk;
  struct script_address leaf = sample->ip;
  size_t end = sample->first_word + sample->n_frames;

  if (leaf.value >= KERNEL_HALF || dso_of (worker, leaf).kind == DSO_NO_FILE)
    return 0;
  if (leaf.value >= LOWEST_LOAD_ADDRESS)
    return -1;
  uint64_t target
    = sample->n_branches ? chunk->words.items[end + 1] : KERNEL_HALF;
  if (target < KERNEL_HALF)
    return leaf.value - target + NEAR_TARGET < 2 * NEAR_TARGET ? -1 : 1;

  /* Only one file can be loaded so low.  */
  for (size_t i = sample->first_word; i < end; i++)
    {
      uint32_t file = dso_of (worker, script_word (chunk, i)).file;
      if (chunk->words.items[i] < LOWEST_LOAD_ADDRESS && file != NO_FILE
	  && file != dso_of (worker, leaf).file)
	return 1;
    }

  worker->placing = (struct placing){ sample->task, .when = sample->position };
  if (worker->layout.has_mappings)
    return !place_run_time (worker, leaf);
  return may_be_binary (worker, leaf)
	 && (worker->reader->is_movable || !place_run_time (worker, leaf));
}

bool
script_settle_layout (struct script_worker *worker)
{
  struct script_reader *reader = worker->reader;
  struct capture_session *session = reader->session;
  struct script_layout *layout = &reader->layout;
  bias_vec *biases = &reader->finder.biases;

  worker->biases.length = worker->dsos.length = 0;
  AFDO_VEC_PUSH (worker->dsos, (struct script_dso){ DSO_UNNAMED, NO_FILE });
  AFDO_VEC_FOR_EACH (path, worker->chunk.files.table.list)
    if (!add_dso (worker, *path))
      return false;
  if (!layout->has_mappings && !do_without_mappings (worker))
    return false;

  while (reader->n_files_mapped + 1 < session->files.list.length)
    {
      const struct mapped_file *file
	= session->files.list.items[++reader->n_files_mapped];
      struct mapping all = { .start = PLACE (file->index, 0),
			     .size = PLACE (1, 0),
			     .place = PLACE (file->index, 0),
			     .counted = file->counted };
      address_spaces_map (session->spaces, TASK_OF_PLACES, &all);
    }
  mapping_cache_refresh (&worker->mappings, session->spaces);
  mapping_cache_refresh (&worker->shared->mappings, session->spaces);

  layout->uses_biases = !layout->has_mappings || has_unmapped_samples (worker);
  if (layout->uses_biases && reader->is_movable)
    {
      size_t n_old = afdo_saturating_sub (biases->length, KEPT_BIASES);
      AFDO_VEC_DROP_FIRST (*biases, n_old);
      find_biases_by_symbols (worker);
      find_biases_by_branches (worker);
      AFDO_VEC_FOR_EACH (bias, *biases)
	AFDO_VEC_PUSH (worker->biases, *bias);
    }

  worker->layout = *layout;
  AFDO_VEC_FOR_EACH (sample, worker->chunk.samples)
    if (sample->n_frames != 0 && sample->task != TASK_UNWANTED
	&& llabs (layout->offset_votes) < DECISIVE_VOTES)
      layout->offset_votes += chain_vote (worker, sample);
  worker->layout.offset_votes = layout->offset_votes;
  return true;
}

/* Place the entries of a stack from word number INDEX of WORKER's chunk up to
   END.  */

static void
place_stack (struct script_worker *worker, size_t index, size_t end)
{
  const struct script_chunk *chunk = &worker->chunk;
  uint64_t *words = chunk->words.items;

  for (struct window last = { 0 }; index < end; index += ENTRY_WORDS)
    {
      /* Most entries have no DSOs, and stay where the one before went.  */
      uint64_t from = words[index], to = words[index + 1];
      if (from - last.start < last.size && to - last.start < last.size)
	{
	  from += last.shift;
	  to += last.shift;
	}
      else
	{
	  from = place (worker, script_word (chunk, index));
	  to = place (worker, script_word (chunk, index + 1));
	  if (index >= chunk->dsos.length && worker->placing.last.dso == 0)
	    last = worker->placing.last;
	}
      words[index] = htole64 (from);
      words[index + 1] = htole64 (to);
      words[index + 2] = htole64 (words[index + 2]);
    }
}

/* Place the call chain of SAMPLE, whose stack has been placed.  With a stack,
   the files of frames that have no DSO can be guessed at.  The unwinder sees
   whether one follows a call of the binary.  */

static void
place_chain (struct script_worker *worker, const struct script_sample *sample)
{
  uint64_t *frames = worker->chunk.words.items + sample->first_word;
  uint64_t target
    = sample->n_branches ? le64toh (frames[sample->n_frames + 1]) : NOWHERE;
  uint32_t guess = target < NOWHERE ? PLACE_FILE (target) : NO_FILE;

  for (size_t i = 0; i < sample->n_frames; i++)
    {
      struct script_address frame
	= script_word (&worker->chunk, sample->first_word + i);
      frames[i] = htole64 (
	worker->layout.offset_votes > 0 && frame.value < LOWEST_LOAD_ADDRESS
	  ? place_offset (worker, frame.value,
			  frame.dso ? dso_of (worker, frame).file : guess)
	  : place (worker, frame));
      guess = sample->n_branches ? worker->layout.binary_file : NO_FILE;
    }
}

void
script_place_sample (struct script_worker *worker,
		     struct script_sample *sample)
{
  const struct script_chunk *chunk = &worker->chunk;
  struct script_address newest = newest_address (chunk, sample);
  struct script_dso dso = dso_of (worker, newest);
  size_t stack = sample->first_word + sample->n_frames;

  /* Where programs share an address, the DSO must stand in for the task.  */
  worker->placing = (struct placing){ sample->task, .when = sample->position };
  if (sample->task == TASK_ANYONE && is_in_clash (worker, newest.value)
      && dso.kind != DSO_FILE)
    {
      worker->placing.task
	= dso.kind == DSO_BINARY ? TASK_OF_BINARY : TASK_UNKNOWN;
      worker->counters.ambiguous += dso.kind != DSO_BINARY;
    }
  worker->counters.nameless
    += worker->layout.offset_votes > 0 && sample->n_frames != 0
       && sample->n_branches == 0 && sample->ip.dso == 0
       && sample->ip.value < LOWEST_LOAD_ADDRESS;

  place_stack (worker, stack, stack + sample->n_branches * ENTRY_WORDS);
  if (sample->n_frames != 0)
    place_chain (worker, sample);
  sample->ip.value = sample->n_frames != 0
		       ? le64toh (chunk->words.items[sample->first_word])
		       : place (worker, sample->ip);

  /* perf names the file of a branch's target only if it knows it for one.  */
  if (sample->addr.dso == 0 && !sample->has_arrow)
    sample->addr.dso = sample->ip.dso;
  if (sample->addr.value != 0)
    sample->addr.value = place (worker, sample->addr);
  worker->counters.wanted++;
  worker->counters.stacks += sample->n_branches != 0;
  worker->counters.placed += worker->placing.placed;
}
