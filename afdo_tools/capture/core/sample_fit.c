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

#include "capture/core/sample_fit.h"

#include "binary/elf_image.h"
#include "capture/core/branch_run.h"
#include "machine/disassembler.h"
#include "support/sorted_search.h"
#include "support/count_math.h"

/* Of the right code, real branch stacks have far less than this share that
   does not fit.  */
#define MOST_MISMATCHES 0.02

/* Linux patches its own code, which thus fits less.  */
#define MOST_KERNEL_MISMATCHES 0.1

/* Below this share of their file's weight, samples change no profile.  */
#define LEAST_SHARE 0.001

/* At most one byte in three starts an instruction of x86, or one instruction
   in three is a branch.  So this many places fit by chance once in 243 times.
   One branch with its very target is rarer than that.  */
#define ENOUGH_PROOFS 5

struct trial
{
  const struct elf_image *image;
  uint32_t file;
  uint64_t marks;

  /* The lowest address that is on trial.  */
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

/* Return the address of PLACE in TRIAL's binary, or ADDRESS_OUTSIDE.  */

static uint64_t
address_of (const struct trial *trial, uint64_t place)
{
  uint64_t address;

  return PLACE_FILE (place) == trial->file
	     && elf_image_offset_to_address (
	       trial->image, PLACE_OFFSET (place) & ~PLACE_COPY, &address)
	   ? address
	   : ADDRESS_OUTSIDE;
}

/* Weigh the entries of TABLE that concern TRIAL.  Add them to KEPT unless that
   is NULL.  If PACKED, they are the runs of stacks.  */

static void
gather (struct trial *trial, const struct afdo_count_table *table, bool packed,
	struct afdo_count_table *kept)
{
  for (size_t i = 0; i < table->n_slots; i++)
    {
      const struct afdo_count_entry *entry = &table->slots[i];
      if (entry->weight == 0 || PLACE_FILE (entry->from) != trial->file)
	continue;

      afdo_count_add (&trial->file_weight, entry->weight);
      if ((entry->from & PLACE_COPY) != trial->marks
	  || address_of (trial, entry->from) < trial->start)
	continue;

      uint64_t to = packed ? branch_run_unpack (entry).to : entry->to;
      afdo_count_add (&trial->weight, entry->weight);
      if (kept)
	afdo_count_table_add (kept, address_of (trial, entry->from),
			      address_of (trial, to), entry->weight, 0);
    }
}

/* Hold the branches of TRIAL against its code.  */

static void
try_branches (struct trial *trial)
{
  for (size_t i = 0; i < trial->branches.n_slots; i++)
    {
      const struct afdo_count_entry *entry = &trial->branches.slots[i];
      struct instruction insn;
      if (entry->weight == 0)
	continue;

      /* A program may have turned a NOP into any branch.  */
      bool decoded
	= disassembler_decode (trial->disassembler, entry->from, &insn);
      if (decoded && insn.kind == INSTRUCTION_NOP)
	continue;

      /* The kernel sends a module's far calls through a PLT of its making.  */
      bool aimed = instruction_is_direct (&insn)
		   && entry->to != ADDRESS_OUTSIDE
		   && (elf_image_type (trial->image) != ET_REL
		       || elf_image_function_at (trial->image, entry->to));
      if (!instruction_is_branch (&insn)
	  || (aimed && insn.target != entry->to))
	afdo_count_add (&trial->mismatch, entry->weight);
      else
	trial->n_proofs += aimed ? ENOUGH_PROOFS : 1;
    }
}

/* The same for its lone addresses.  */

static void
try_addresses (struct trial *trial)
{
  struct afdo_count_entry *entries
    = afdo_count_table_sorted (&trial->addresses);
  bool one_size = elf_image_machine (trial->image) == EM_AARCH64;
  const struct elf_function *decoded = NULL;
  struct machine_code code;

  for (size_t i = 0; i < trial->addresses.n_entries; i++)
    {
      uint64_t address = entries[i].from;
      const struct elf_function *function
	= function_holding (trial->image, address);
      bool fits = address != ADDRESS_OUTSIDE;

      if (function && !one_size && function != decoded)
	{
	  if (decoded)
	    machine_code_free (&code);
	  decoded = machine_code_decode (&code, trial->disassembler, function)
		      ? function
		      : NULL;
	}
      if (function && function == decoded)
	{
	  uint32_t index = machine_code_find (&code, address);
	  fits = index != NO_INSTRUCTION
		 && code.instructions.items[index].address == address;
	  trial->n_proofs += fits;
	}
      if (!fits)
	afdo_count_add (&trial->mismatch, entries[i].weight);
    }
  if (decoded)
    machine_code_free (&code);
  free (entries);
}

/* Add to TRIAL what COUNTS have from SOURCE.  */

static void
gather_source (struct trial *trial, const struct capture_source *source,
	       const struct source_counts *counts)
{
  const struct observations *places = &counts->places;

  /* The branches of a trace were read from the code that is on trial, unless
     the kernel's memory was recorded too.  */
  gather (trial, &places->taken, false,
	  source->evidence == EVIDENCE_TRACE && trial->start == 0
	    ? NULL
	    : &trial->branches);
  gather (trial, &counts->runs, true, &trial->branches);
  gather (trial, &places->not_taken, false, &trial->branches);
  gather (trial, &places->addresses, false, &trial->addresses);
}

/* Judge what SESSION has for TRIAL, which end_trial must then release.  */

static enum sample_fit
run_trial (struct trial *trial, const struct capture_session *session)
{
  struct afdo_diagnostics ignored = { 0 };

  trial->disassembler = disassembler_new (trial->image, &ignored);
  afdo_diagnostics_clear (&ignored);
  for (unsigned i = 0; i < session->jobs; i++)
    for (size_t j = 0;
	 session->workers[i] && j < session->workers[i]->counts.length; j++)
      if (session->workers[i]->counts.items[j])
	gather_source (trial, &session->sources.items[j],
		       session->workers[i]->counts.items[j]);
  if (trial->disassembler)
    {
      try_branches (trial);
      try_addresses (trial);
    }

  if (trial->mismatch > trial->weight / 2)
    return FIT_NOT;
  if (trial->mismatch <= MOST_MISMATCHES * trial->weight
      && trial->n_proofs >= ENOUGH_PROOFS)
    return FIT_PROVEN;
  if (trial->weight <= LEAST_SHARE * trial->file_weight)
    return FIT_NEGLIGIBLE;
  return trial->mismatch > MOST_MISMATCHES * trial->weight ? FIT_PARTLY
							   : FIT_POSSIBLE;
}

/* Release what TRIAL holds.  */

static void
end_trial (struct trial *trial)
{
  if (trial->disassembler)
    disassembler_free (trial->disassembler);
  afdo_count_table_free (&trial->branches);
  afdo_count_table_free (&trial->addresses);
}

enum sample_fit
sample_fit (const struct capture_session *session,
	    const struct mapped_file *file, uint64_t marks,
	    const struct elf_image *image)
{
  struct trial trial = { .image = image, .file = file->index, .marks = marks };
  enum sample_fit fit = run_trial (&trial, session);

  end_trial (&trial);
  return fit;
}

bool
samples_fit_layout (const struct capture_session *session,
		    const struct mapped_file *file,
		    const struct elf_image *image)
{
  struct trial trial = { .image = image,
			 .file = file->index,
			 .start = elf_image_erratum_start (image) };

  if (trial.start == 0)
    return true;
  run_trial (&trial, session);
  end_trial (&trial);
  return trial.weight <= LEAST_SHARE * trial.file_weight
	 || (trial.mismatch <= MOST_KERNEL_MISMATCHES * trial.weight
	     && !session->cortex_a53);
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

/* Return true if PLACES, which are in code of TRIAL that begins at START,
   would also fit if OTHER had been there.  */

static bool
fits_region (const struct trial *trial, const place_vec *places,
	     uint64_t start, struct region other)
{
  struct instruction insn = { .address = other.start };

  AFDO_VEC_FOR_EACH (place, *places)
    {
      uint64_t address = place->from - start + other.start;
      if (address >= other.end)
	return false;
      while (insn.address + insn.length <= address)
	if (!disassembler_decode (trial->disassembler,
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

/* Functions are aligned to this, so sizes that differ by less may take the
   same room.  */
#define USUAL_ALIGNMENT 16

/* Return true if the PLACES of function INDEX of TRIAL fit one that may have
   changed places with it and left the others fitting.  That is one of its
   size, or one with no well-sampled function between the two.  */

static bool
has_like_function (const struct trial *trial, const place_vec *places,
		   size_t index)
{
  size_t n;
  const struct elf_function *functions
    = elf_image_functions (trial->image, &n);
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
	      && fits_region (trial, &inside, own.start, other))
	    return true;
	  near = near && places_in (places, other).length < ENOUGH_PROOFS;
	}
    }
  return false;
}

/* Return the weight of the PLACES in the hottest loop of FUNCTION, in TRIAL,
   that fit another of its loops.  Those may be two inlined functions.  */

static double
weigh_like_loops (const struct trial *trial, const place_vec *places,
		  struct region function)
{
  AFDO_VEC (struct region) loops = { 0 };
  struct instruction insn;
  double most = 0;

  for (uint64_t at = function.start;
       at < function.end
       && disassembler_decode (trial->disassembler, at, &insn);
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
	    && fits_region (trial, &inside, loop->start, *other))
	  most = weight;
    }
  AFDO_VEC_FREE (loops);
  return most;
}

/* Return true if a notable share of the samples of TRIAL may be of other code
   than they are in.  */

static bool
is_ambiguous (struct trial *trial)
{
  size_t n;
  const struct elf_function *functions
    = elf_image_functions (trial->image, &n);
  double ambiguous = 0, limit = MOST_MISMATCHES * trial->weight;

  /* A stray branch would fit nowhere else either.  */
  for (size_t i = 0; i < trial->branches.n_slots; i++)
    {
      const struct afdo_count_entry *entry = &trial->branches.slots[i];
      struct instruction insn;
      if (entry->weight != 0
	  && disassembler_decode (trial->disassembler, entry->from, &insn)
	  && instruction_is_branch (&insn))
	afdo_count_table_add (&trial->addresses, entry->from, 0, entry->weight,
			      0);
    }

  place_vec places = { .items = afdo_count_table_sorted (&trial->addresses),
		       .length = trial->addresses.n_entries };
  for (size_t i = 0; i < n && ambiguous <= limit; i++)
    {
      place_vec inside = places_in (&places, region_of (&functions[i]));
      if (inside.length != 0)
	ambiguous
	  += has_like_function (trial, &places, i)
	       ? weight_of (&inside)
	       : weigh_like_loops (trial, &places, region_of (&functions[i]));
    }
  free (places.items);
  return ambiguous > limit;
}

enum sample_fit
sample_fit_of_rebuild (const struct capture_session *session,
		       const struct mapped_file *file,
		       const struct elf_image *image)
{
  struct trial trial = { .image = image, .file = file->index };
  enum sample_fit fit = run_trial (&trial, session);

  if (fit == FIT_PROVEN && is_ambiguous (&trial))
    fit = FIT_POSSIBLE;
  end_trial (&trial);
  return fit;
}
