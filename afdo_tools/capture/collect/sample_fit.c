/* Whether the samples in a mapped file are of the code of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A recorded branch must be one in the code, and a sample must be at the start
   of an instruction.  Other code fails these tests, the more surely the more
   distinct places were seen.

   A rebuild is harder to tell, since it may put like code where other code
   was.  So the samples must also fit no other piece of the binary that could
   have been in their place.  */

#include "capture/collect/sample_fit.h"

#include "binary/elf_image.h"
#include "capture/core/branch_stack.h"
#include "capture/core/tuning.h"
#include "machine/disassembler.h"
#include "support/sorted_search.h"
#include "support/count_math.h"

/* The samples of one file that have the MARKS of PLACE_COPY, held against one
   binary.  */

struct fit_check
{
  const struct elf_image *image;
  uint32_t file;
  uint64_t marks;

  /* The lowest address that is checked.  */
  uint64_t start;

  /* True if the binary may be a later build than the one that ran.  */
  bool rebuilt;

  /* NULL if this build cannot read the code.  */
  struct disassembler *disassembler;

  /* What is to be judged, by address.  */
  struct afdo_count_table branches;
  struct afdo_count_table addresses;

  /* The weight in all of the file, that with the marks, and the part of that
     which does not fit.  */
  uint64_t file_weight;
  uint64_t weight;
  uint64_t mismatch;

  uint64_t n_proofs;
};

/* Return the address of PLACE in CHECK's binary, or ADDRESS_OUTSIDE.  */

static uint64_t
address_of (const struct fit_check *check, uint64_t place)
{
  uint64_t address;

  return PLACE_FILE (place) == check->file
	     && elf_image_offset_to_address (
	       check->image, PLACE_OFFSET (place) & ~PLACE_COPY, &address)
	   ? address
	   : ADDRESS_OUTSIDE;
}

/* Weigh the entries of TABLE that concern CHECK.  Add them to KEPT unless that
   is NULL.  If PACKED, they are the runs of stacks.  */

static void
gather (struct fit_check *check, const struct afdo_count_table *table,
	bool packed, struct afdo_count_table *kept)
{
  AFDO_FOR_EACH_COUNT (entry, *table)
    {
      if (PLACE_FILE (entry->from) != check->file)
	continue;

      afdo_count_add (&check->file_weight, entry->weight);
      if ((entry->from & PLACE_COPY) != check->marks
	  || address_of (check, entry->from) < check->start)
	continue;

      uint64_t to = packed ? branch_run_unpack (entry).to : entry->to;
      afdo_count_add (&check->weight, entry->weight);
      if (kept)
	afdo_count_table_add (kept, address_of (check, entry->from),
			      address_of (check, to), entry->weight, 0);
    }
}

/* Hold the branches of CHECK against its code.  */

static void
check_branches (struct fit_check *check)
{
  AFDO_FOR_EACH_COUNT (entry, check->branches)
    {
      struct instruction insn;

      /* A program may have turned a NOP into any branch.  */
      bool decoded
	= disassembler_decode (check->disassembler, entry->from, &insn);
      if (decoded && insn.kind == INSTRUCTION_NOP)
	continue;

      /* The kernel sends a module's far calls through a PLT of its making.  */
      bool aimed = instruction_is_direct (&insn)
		   && entry->to != ADDRESS_OUTSIDE
		   && (elf_image_type (check->image) != ET_REL
		       || elf_image_function_at (check->image, entry->to));
      if (!instruction_is_branch (&insn)
	  || (aimed && insn.target != entry->to))
	afdo_count_add (&check->mismatch, entry->weight);
      else
	check->n_proofs += aimed ? ENOUGH_PROOFS : 1;
    }
}

/* The same for its lone addresses.  */

static void
check_addresses (struct fit_check *check)
{
  struct afdo_count_entry *entries
    = afdo_count_table_sorted (&check->addresses);
  bool one_size = elf_image_machine (check->image) == EM_AARCH64;
  const struct elf_function *decoded = NULL;
  struct machine_code code;

  for (size_t i = 0; i < check->addresses.n_entries; i++)
    {
      uint64_t address = entries[i].from;
      const struct elf_function *function
	= function_holding (check->image, address);
      bool fits = address != ADDRESS_OUTSIDE;

      if (function && !one_size && function != decoded)
	{
	  if (decoded)
	    machine_code_free (&code);
	  decoded = machine_code_decode (&code, check->disassembler, function)
		      ? function
		      : NULL;
	}
      if (function && function == decoded)
	{
	  uint32_t index = machine_code_find (&code, address);
	  fits = index != NO_INSTRUCTION
		 && code.instructions.items[index].address == address;
	  check->n_proofs += fits;
	}
      if (!fits)
	afdo_count_add (&check->mismatch, entries[i].weight);
    }
  if (decoded)
    machine_code_free (&code);
  free (entries);
}

/* The sampled instructions of a binary, as FROM and in order.  TO is
   ADDRESS_OUTSIDE unless a branch was recorded there.  */
typedef AFDO_VEC (struct afdo_count_entry) place_vec;

/* A function or a loop, with its part of those, and their weight.  */

struct region
{
  uint64_t start;
  uint64_t end;
  place_vec places;
  double weight;
};

/* Return the region from START to END.  It shares the memory of PLACES.  */

static struct region
make_region (const place_vec *places, uint64_t start, uint64_t end)
{
  size_t first = COUNT_BELOW (*places, from, start);
  struct region region
    = { start,
	end,
	{ places->items + first, COUNT_BELOW (*places, from, end) - first, 0 },
	0 };

  AFDO_VEC_FOR_EACH (place, region.places)
    region.weight += place->weight;
  return region;
}

/* Return true if the places of OWN, in the code of CHECK, would also fit if
   OTHER had been there.  */

static bool
fits_region (const struct fit_check *check, const struct region *own,
	     const struct region *other)
{
  struct instruction insn = { .address = other->start };

  AFDO_VEC_FOR_EACH (place, own->places)
    {
      uint64_t address = place->from - own->start + other->start;
      if (address >= other->end)
	return false;
      while (insn.address + insn.length <= address)
	if (!disassembler_decode (check->disassembler,
				  insn.address + insn.length, &insn))
	  return false;
      if (insn.address != address
	  || (place->to != ADDRESS_OUTSIDE && !instruction_is_branch (&insn)))
	return false;
    }
  return true;
}

/* Return true if the places of number INDEX of the N FUNCTIONS of CHECK fit
   one that may have changed places with it and left the others fitting.  That
   is one of its size, or one with no well-sampled function between the two. */

static bool
has_like_function (const struct fit_check *check,
		   const struct region *functions, size_t n, size_t index)
{
  const struct region *own = &functions[index];

  for (int step = -1; step <= 1; step += 2)
    {
      bool near = true;
      for (size_t i = index + step; i < n; i += step)
	{
	  const struct region *other = &functions[i];
	  int64_t excess
	    = (other->end - other->start) - (own->end - own->start);

	  if ((near || llabs (excess) < USUAL_ALIGNMENT)
	      && fits_region (check, own, other))
	    return true;
	  near = near && other->places.length < ENOUGH_PROOFS;
	}
    }
  return false;
}

/* Return the weight of the hottest loop of FUNCTION, in CHECK, whose places
   fit another of its loops.  Those may be two inlined functions.  */

static double
weigh_like_loops (const struct fit_check *check, const struct region *function)
{
  AFDO_VEC (struct region) loops = { 0 };
  struct instruction insn;
  double most = 0;

  for (uint64_t at = function->start;
       at < function->end
       && disassembler_decode (check->disassembler, at, &insn);
       at += insn.length)
    if (instruction_is_direct (&insn) && !instruction_is_call (&insn)
	&& insn.target >= function->start && insn.target <= at)
      AFDO_VEC_PUSH (
	loops, make_region (&function->places, insn.target, at + insn.length));

  AFDO_VEC_FOR_EACH (loop, loops)
    AFDO_VEC_FOR_EACH (other, loops)
      if (loop->weight > most
	  && (other->end <= loop->start || other->start >= loop->end)
	  && fits_region (check, loop, other))
	most = loop->weight;
  AFDO_VEC_FREE (loops);
  return most;
}

/* Return true if a notable share of the samples of CHECK may be of other code
   than they are in.  */

static bool
is_ambiguous (struct fit_check *check)
{
  size_t n;
  const struct elf_function *functions
    = elf_image_functions (check->image, &n);
  double ambiguous = 0, limit = MOST_MISMATCHES * check->weight;
  struct instruction insn;

  /* A stray branch would fit nowhere else either.  */
  AFDO_FOR_EACH_COUNT (entry, check->branches)
    if (disassembler_decode (check->disassembler, entry->from, &insn)
	&& instruction_is_branch (&insn))
      afdo_count_table_add (&check->addresses, entry->from, 0, entry->weight,
			    0);

  place_vec places = { .items = afdo_count_table_sorted (&check->addresses),
		       .length = check->addresses.n_entries };
  struct region *regions = XNEWVEC (struct region, n);
  for (size_t i = 0; i < n; i++)
    regions[i] = make_region (&places, functions[i].start, functions[i].end);
  for (size_t i = 0; i < n && ambiguous <= limit; i++)
    if (regions[i].weight != 0)
      ambiguous += has_like_function (check, regions, n, i)
		     ? regions[i].weight
		     : weigh_like_loops (check, &regions[i]);
  free (regions);
  free (places.items);
  return ambiguous > limit;
}

/* Judge what SESSION has for CHECK.  */

static enum sample_fit
run_check (struct fit_check *check, const struct capture_session *session)
{
  struct afdo_diagnostics ignored = { 0 };

  check->disassembler = disassembler_new (check->image, &ignored);
  afdo_diagnostics_clear (&ignored);
  AFDO_VEC_FOR_EACH (counts, session->counts)
    {
      const struct observations *places = &(*counts)->places;

      /* The branches of a trace were read from the code that is checked,
	 unless the kernel's memory was recorded too.  */
      bool circular
	= session->sources.items[(*counts)->source].evidence == EVIDENCE_TRACE
	  && check->start == 0;
      gather (check, &places->taken, false,
	      circular ? NULL : &check->branches);
      gather (check, &(*counts)->runs, true, &check->branches);
      gather (check, &places->not_taken, false, &check->branches);
      gather (check, &places->addresses, false, &check->addresses);
    }
  if (check->disassembler)
    {
      check_branches (check);
      check_addresses (check);
    }

  enum sample_fit fit = FIT_POSSIBLE;
  bool fits = check->mismatch <= MOST_MISMATCHES * check->weight;
  if (check->mismatch > check->weight / 2)
    fit = FIT_NOT;
  else if (fits && check->n_proofs >= ENOUGH_PROOFS)
    fit = check->rebuilt && is_ambiguous (check) ? FIT_POSSIBLE : FIT_PROVEN;
  else if (check->weight <= LEAST_SHARE * check->file_weight)
    fit = FIT_NEGLIGIBLE;
  else if (!fits)
    fit = FIT_PARTLY;

  if (check->disassembler)
    disassembler_free (check->disassembler);
  afdo_count_table_free (&check->branches);
  afdo_count_table_free (&check->addresses);
  return fit;
}

enum sample_fit
sample_fit (const struct capture_session *session,
	    const struct mapped_file *file, uint64_t marks, bool rebuilt,
	    const struct elf_image *image)
{
  struct fit_check check = {
    .image = image, .file = file->index, .marks = marks, .rebuilt = rebuilt
  };

  return run_check (&check, session);
}

bool
samples_fit_layout (const struct capture_session *session,
		    const struct mapped_file *file,
		    const struct elf_image *image)
{
  struct fit_check check = { .image = image,
			     .file = file->index,
			     .start = elf_image_erratum_start (image) };

  if (check.start == 0)
    return true;
  run_check (&check, session);
  return check.weight <= LEAST_SHARE * check.file_weight
	 || (check.mismatch <= MOST_KERNEL_MISMATCHES * check.weight
	     && !session->host.cortex_a53);
}
