/* Whether the samples in a mapped file are of the code of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A recorded branch must be one in the code, and a sample must be at the start
   of an instruction.  Other code fails these tests, the more surely the more
   distinct places were seen.  */

#include "capture/core/sample_fit.h"

#include "binary/elf_image.h"
#include "capture/core/branch_run.h"
#include "machine/disassembler.h"

/* Of the right code, real branch stacks have far less than this share that
   does not fit.  */
#define MOST_MISMATCHES 0.02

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

      trial->file_weight
	= afdo_saturating_add (trial->file_weight, entry->weight);
      if ((entry->from & PLACE_COPY) != trial->marks)
	continue;

      uint64_t to = packed ? branch_run_unpack (entry).to : entry->to;
      trial->weight = afdo_saturating_add (trial->weight, entry->weight);
      if (kept)
	afdo_count_table_add (kept, address_of (trial, entry->from),
			      address_of (trial, to), entry->weight, 0);
    }
}

/* Hold the branches of TRIAL against the code of DISASSEMBLER.  */

static void
try_branches (struct trial *trial, const struct disassembler *disassembler)
{
  for (size_t i = 0; i < trial->branches.n_slots; i++)
    {
      const struct afdo_count_entry *entry = &trial->branches.slots[i];
      struct instruction insn;
      if (entry->weight == 0)
	continue;

      /* A program may have turned a NOP into any branch.  */
      bool decoded = disassembler_decode (disassembler, entry->from, &insn);
      if (decoded && insn.kind == INSTRUCTION_NOP)
	continue;

      bool aimed
	= instruction_is_direct (&insn) && entry->to != ADDRESS_OUTSIDE;
      if (!instruction_is_branch (&insn)
	  || (aimed && insn.target != entry->to))
	trial->mismatch = afdo_saturating_add (trial->mismatch, entry->weight);
      else
	trial->n_proofs += aimed ? ENOUGH_PROOFS : 1;
    }
}

/* The same for its lone addresses.  */

static void
try_addresses (struct trial *trial, struct disassembler *disassembler)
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
	  decoded = machine_code_decode (&code, disassembler, function)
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
	trial->mismatch
	  = afdo_saturating_add (trial->mismatch, entries[i].weight);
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

  /* The branches of a trace were read from the code that is on trial.  */
  gather (trial, &places->taken, false,
	  source->evidence == EVIDENCE_TRACE ? NULL : &trial->branches);
  gather (trial, &counts->runs, true, &trial->branches);
  gather (trial, &places->not_taken, false, &trial->branches);
  gather (trial, &places->addresses, false, &trial->addresses);
}

enum sample_fit
sample_fit (const struct capture_session *session,
	    const struct mapped_file *file, uint64_t marks,
	    const struct elf_image *image)
{
  struct trial trial = { .image = image, .file = file->index, .marks = marks };
  struct afdo_diagnostics ignored = { 0 };
  struct disassembler *disassembler = disassembler_new (image, &ignored);

  for (unsigned i = 0; i < session->jobs; i++)
    for (size_t j = 0;
	 session->workers[i] && j < session->workers[i]->counts.length; j++)
      if (session->workers[i]->counts.items[j])
	gather_source (&trial, &session->sources.items[j],
		       session->workers[i]->counts.items[j]);
  if (disassembler)
    {
      try_branches (&trial, disassembler);
      try_addresses (&trial, disassembler);
      disassembler_free (disassembler);
    }
  afdo_count_table_free (&trial.branches);
  afdo_count_table_free (&trial.addresses);
  afdo_diagnostics_clear (&ignored);

  if (trial.mismatch > trial.weight / 2)
    return FIT_NOT;
  if (trial.mismatch <= MOST_MISMATCHES * trial.weight
      && trial.n_proofs >= ENOUGH_PROOFS)
    return FIT_PROVEN;
  if (trial.weight <= LEAST_SHARE * trial.file_weight)
    return FIT_NEGLIGIBLE;
  return trial.mismatch > MOST_MISMATCHES * trial.weight ? FIT_PARTLY
							 : FIT_POSSIBLE;
}
