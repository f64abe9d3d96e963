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
#include "capture/core/branch_run.h"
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

/* Judge what SESSION has for CHECK, which end_check must then release.  */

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

  if (check->mismatch > check->weight / 2)
    return FIT_NOT;
  if (check->mismatch <= MOST_MISMATCHES * check->weight
      && check->n_proofs >= ENOUGH_PROOFS)
    return FIT_PROVEN;
  if (check->weight <= LEAST_SHARE * check->file_weight)
    return FIT_NEGLIGIBLE;
  return check->mismatch > MOST_MISMATCHES * check->weight ? FIT_PARTLY
							   : FIT_POSSIBLE;
}

/* Release what CHECK holds.  */

static void
end_check (struct fit_check *check)
{
  if (check->disassembler)
    disassembler_free (check->disassembler);
  afdo_count_table_free (&check->branches);
  afdo_count_table_free (&check->addresses);
}

enum sample_fit
sample_fit (const struct capture_session *session,
	    const struct mapped_file *file, uint64_t marks,
	    const struct elf_image *image)
{
  struct fit_check check
    = { .image = image, .file = file->index, .marks = marks };
  enum sample_fit fit = run_check (&check, session);

  end_check (&check);
  return fit;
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
  end_check (&check);
  return check.weight <= LEAST_SHARE * check.file_weight
	 || (check.mismatch <= MOST_KERNEL_MISMATCHES * check.weight
	     && !session->host.cortex_a53);
}

/* A function or a loop.  */

struct region
{
  uint64_t start;
  uint64_t end;
};

/* The sampled instructions of a binary, as FROM and in order.  TO is
   ADDRESS_OUTSIDE unless a branch was recorded there.  */
typedef AFDO_VEC (struct afdo_count_entry) place_vec;

/* Return the part of PLACES that is in REGION.  It shares their memory.  */

static place_vec
places_in (const place_vec *places, struct region region)
{
  size_t first = COUNT_BELOW (*places, from, region.start);

  return (place_vec){ .items = places->items + first,
		      .length
		      = COUNT_BELOW (*places, from, region.end) - first };
}

/* Return the sum of the weights of PLACES.  */

static double
weight_of (const place_vec *places)
{
  double weight = 0;

  AFDO_VEC_FOR_EACH (place, *places)
    weight += place->weight;
  return weight;
}

/* Return true if PLACES, which are in code of CHECK that begins at START,
   would also fit if OTHER had been there.  */

static bool
fits_region (const struct fit_check *check, const place_vec *places,
	     uint64_t start, struct region other)
{
  struct instruction insn = { .address = other.start };

  AFDO_VEC_FOR_EACH (place, *places)
    {
      uint64_t address = place->from - start + other.start;
      if (address >= other.end)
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

/* Return the region of FUNCTION.  */

static struct region
region_of (const struct elf_function *function)
{
  return (struct region){ function->start, function->end };
}

/* Return true if the PLACES of function INDEX of CHECK fit one that may have
   changed places with it and left the others fitting.  That is one of its
   size, or one with no well-sampled function between the two.  */

static bool
has_like_function (const struct fit_check *check, const place_vec *places,
		   size_t index)
{
  size_t n;
  const struct elf_function *functions
    = elf_image_functions (check->image, &n);
  struct region own = region_of (&functions[index]);
  place_vec inside = places_in (places, own);

  for (int step = -1; step <= 1; step += 2)
    {
      bool near = true;
      for (size_t i = index + step; i < n; i += step)
	{
	  struct region other = region_of (&functions[i]);
	  int64_t excess = (other.end - other.start) - (own.end - own.start);

	  if ((near || llabs (excess) < USUAL_ALIGNMENT)
	      && fits_region (check, &inside, own.start, other))
	    return true;
	  near = near && places_in (places, other).length < ENOUGH_PROOFS;
	}
    }
  return false;
}

/* Return the weight of the PLACES in the hottest loop of FUNCTION, in CHECK,
   that fit another of its loops.  Those may be two inlined functions.  */

static double
weigh_like_loops (const struct fit_check *check, const place_vec *places,
		  struct region function)
{
  AFDO_VEC (struct region) loops = { 0 };
  struct instruction insn;
  double most = 0;

  for (uint64_t at = function.start;
       at < function.end
       && disassembler_decode (check->disassembler, at, &insn);
       at += insn.length)
    if (instruction_is_direct (&insn) && !instruction_is_call (&insn)
	&& insn.target >= function.start && insn.target <= at)
      AFDO_VEC_PUSH (loops, (struct region){ insn.target, at + insn.length });

  AFDO_VEC_FOR_EACH (loop, loops)
    {
      place_vec inside = places_in (places, *loop);
      double weight = weight_of (&inside);

      AFDO_VEC_FOR_EACH (other, loops)
	if (weight > most
	    && (other->end <= loop->start || other->start >= loop->end)
	    && fits_region (check, &inside, loop->start, *other))
	  most = weight;
    }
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
  for (size_t i = 0; i < n && ambiguous <= limit; i++)
    {
      place_vec inside = places_in (&places, region_of (&functions[i]));
      if (inside.length != 0)
	ambiguous
	  += has_like_function (check, &places, i)
	       ? weight_of (&inside)
	       : weigh_like_loops (check, &places, region_of (&functions[i]));
    }
  free (places.items);
  return ambiguous > limit;
}

enum sample_fit
sample_fit_of_rebuild (const struct capture_session *session,
		       const struct mapped_file *file,
		       const struct elf_image *image)
{
  struct fit_check check = { .image = image, .file = file->index };
  enum sample_fit fit = run_check (&check, session);

  if (fit == FIT_PROVEN && is_ambiguous (&check))
    fit = FIT_POSSIBLE;
  end_check (&check);
  return fit;
}
