/* From machine block counts to a profile as Clang reads it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The source profile is no way there.  It follows GCC's statement markers and
   discriminators, and has forgotten how many bytes each line took.  Clang
   gives each instruction the count of its position, and each block that of its
   hottest instruction, and its thresholds are tuned to llvm-profgen.  So these
   are llvm-profgen's rules:

   - A position has the largest count of any of its instructions.
   - Where a loop was unrolled or vectorized, one execution of an instruction
     stands for several of the source.  Its discriminator says how many.
   - The total of an instance is the bytes that it executed.
   - Code that never ran has an explicit 0 if its function did run.  */

#include "export/llvm_profile.h"

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"
#include "support/symbol_name.h"

/* Line offsets are kept modulo this.  */
#define LINE_OFFSET_MASK 0xffff

/* The low bits of a discriminator that holds a pseudo probe.  If it has the
   flag, the field is the discriminator that it would have had.  */
#define PROBE_MARK 7
#define PROBE_HAS_BASE (1u << 28)
#define PROBE_BASE(discriminator) ((discriminator) >> 16 & 7)

/* How a compiler fills in discriminators.  */

enum numbering
{
  /* A base, a duplication factor and a copy number, each in 1, 7 or 14 bits.
     Profiles have only the base.  */
  NUMBERING_PACKED,

  /* With -enable-fs-discriminator, each pass adds bits, and profiles keep them
     all.  */
  NUMBERING_BY_PASS,

  /* GCC's, which agree with Clang's only on which block of a line is the
     first.  Profiles have that one alone.  */
  NUMBERING_FOREIGN
};

struct maker
{
  const struct block_counts *counts;
  enum numbering llvm_numbering;

  /* One for each worker.  */
  struct afdo_profile **profiles;

  /* By index in COUNTS.  */
  bool *visited;
};

/* The work on one function.  */

struct body
{
  struct afdo_profile *profile;
  const struct counted_function *counted;
  const struct debug_function *debug;
  enum numbering numbering;

  /* For each scope, or NULL until it is needed.  */
  struct afdo_instance **instances;
};

/* Remove the lowest component of a packed *DISCRIMINATOR, and return it.  */

static uint32_t
take_component (uint32_t *discriminator)
{
  uint32_t bits = *discriminator;

  if (bits & 1)
    {
      *discriminator >>= 1;
      return 0;
    }
  bool wide = bits & 0x40;
  *discriminator >>= wide ? 14 : 7;
  return (bits >> 1 & 0x1f) | (wide ? bits >> 2 & 0xfe0 : 0);
}

/* Return what a profile has for DISCRIMINATOR under NUMBERING, and set *COPIES
   to the executions of the source that one of its instructions stands for.  */

static uint32_t
decode_discriminator (enum numbering numbering, uint32_t discriminator,
		      uint32_t *copies)
{
  *copies = 1;
  if (numbering != NUMBERING_PACKED)
    return numbering == NUMBERING_BY_PASS ? discriminator : 0;
  if ((discriminator & PROBE_MARK) == PROBE_MARK)
    return (discriminator & PROBE_HAS_BASE) ? PROBE_BASE (discriminator) : 0;

  uint32_t base = take_component (&discriminator);
  *copies = take_component (&discriminator) ?: 1;
  return base;
}

/* Return the position of LINE and DISCRIMINATOR in scope number SCOPE of BODY,
   and set *COPIES as above.  */

static struct afdo_position
position_of (const struct body *body, uint32_t scope, uint32_t line,
	     uint32_t discriminator, uint32_t *copies)
{
  uint32_t first_line = body->debug->scopes[scope].definition->line;

  return (struct afdo_position){ (line - first_line) & LINE_OFFSET_MASK,
				 decode_discriminator (
				   body->numbering, discriminator, copies) };
}

struct afdo_position
llvm_position (const struct debug_scope *scope, uint32_t line,
	       uint32_t discriminator, bool by_pass)
{
  uint32_t copies;

  return (struct afdo_position){
    (line - scope->definition->line) & LINE_OFFSET_MASK,
    decode_discriminator (by_pass ? NUMBERING_BY_PASS : NUMBERING_PACKED,
			  discriminator, &copies)
  };
}

bool
llvm_numbers_by_pass (const struct elf_image *image)
{
  uint64_t address;

  return elf_image_symbol_address (image, "__llvm_fs_discriminator__",
				   &address);
}

/* Return the symbol of PROFILE for NAME without what optimization appended. */

static const struct afdo_symbol *
symbol_of (struct afdo_profile *profile, const char *name)
{
  char *stem = xstrndup (name, afdo_llvm_name_length (name));
  const struct afdo_symbol *symbol = afdo_profile_symbol (profile, stem, NULL);
  free (stem);
  return symbol;
}

/* Return the instance of scope number INDEX of BODY.  */

static struct afdo_instance *
instance_of (struct body *body, uint32_t index)
{
  if (body->instances[index])
    return body->instances[index];

  const struct debug_scope *scope = &body->debug->scopes[index];
  const char *name
    = scope->definition->linkage_name ?: scope->definition->name;
  struct afdo_instance *caller = instance_of (body, scope->parent);
  uint32_t copies;

  return body->instances[index] = afdo_instance_inline (
	   caller,
	   position_of (body, scope->parent, scope->call_line,
			scope->call_discriminator, &copies),
	   symbol_of (body->profile, name && *name ? name : "<unnamed>"));
}

/* Note in BODY that SIZE bytes of ROW ran COUNT times.  */

static void
add_code (struct body *body, const struct debug_row *row, uint64_t size,
	  uint64_t count)
{
  struct afdo_instance *instance = instance_of (body, row->scope);
  uint32_t copies;
  struct afdo_position position
    = position_of (body, row->scope, row->line, row->discriminator, &copies);

  afdo_count_add (afdo_counts_slot (&instance->lines, LLVM_EXECUTED_BYTES),
		  afdo_count_scale (count, size, 1));
  if (body->numbering == NUMBERING_FOREIGN)
    position.discriminator = row->discriminator;

  uint64_t *slot = afdo_counts_slot (&instance->counts, position);
  *slot = MAX (*slot, afdo_count_scale (count, copies, 1));
}

/* Note in BODY that ROW holds CALL.  Copies of a call add up.  */

static void
add_call (struct body *body, const struct debug_row *row,
	  const struct counted_call *call)
{
  if (call->count == 0 || !*call->callee->name
      || afdo_is_outlined (call->callee->name))
    return;

  struct afdo_instance *instance = instance_of (body, row->scope);
  uint32_t copies;
  struct afdo_position position
    = position_of (body, row->scope, row->line, row->discriminator, &copies);

  afdo_count_add (
    afdo_targets_slot (&instance->calls, position,
		       symbol_of (body->profile, call->callee->name)),
    call->count);
}

/* Go through the rows, blocks and calls of BODY, which are all by address.  */

static void
add_rows (struct body *body)
{
  const struct counted_function *counted = body->counted;
  const struct counted_block *blocks = counted->blocks.items;
  const struct counted_call *calls = counted->calls.items;
  size_t block = 0, call = 0;

  for (size_t i = 0; i < body->debug->n_rows; i++)
    {
      const struct debug_row *row = &body->debug->rows[i];
      uint64_t end = row->address + row->size;

      while (block < counted->blocks.length
	     && blocks[block].end <= row->address)
	block++;
      if (row->size == 0)
	{
	  /* This may be all that is left of the start of a loop.  */
	  if (body->numbering == NUMBERING_FOREIGN && row->is_stmt
	      && block < counted->blocks.length)
	    add_code (body, row, 0, blocks[block].count);
	  continue;
	}

      for (size_t j = block;
	   j < counted->blocks.length && blocks[j].start < end; j++)
	add_code (body, row,
		  MIN (end, blocks[j].end)
		    - MAX (row->address, blocks[j].start),
		  blocks[j].count);

      for (; call < counted->calls.length && calls[call].address < end; call++)
	if (calls[call].address >= row->address)
	  add_call (body, row, &calls[call]);
    }
}

/* Cut each line of INSTANCE's tree down to its first block that ran.  No later
   one can run without the first, so a 0 there is that of a copy.  */

static void
keep_first_blocks (struct afdo_instance *instance)
{
  struct afdo_count *counts = instance->counts.items;
  uint32_t n = 0;

  AFDO_VEC_FOR_EACH (count, instance->counts)
    if (n == 0 || counts[n - 1].position.line != count->position.line)
      counts[n++]
	= (struct afdo_count){ { count->position.line, 0 }, count->count };
    else if (counts[n - 1].count == 0)
      counts[n - 1].count = count->count;
  instance->counts.length = n;
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    keep_first_blocks (site->callee);
}

/* Raise each position of INSTANCE's tree to the sum of its calls.  */

static void
cover_calls (struct afdo_instance *instance)
{
  uint64_t sum = 0;

  AFDO_VEC_FOR_EACH (call, instance->calls)
    {
      uint64_t *count = afdo_counts_slot (&instance->counts, call->position);

      if (call != instance->calls.items
	  && !afdo_position_equal (call[-1].position, call->position))
	sum = 0;
      afdo_count_add (&sum, call->count);
      *count = MAX (*count, sum);
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    cover_calls (site->callee);
}

/* Add a function to the profile of WORKER.  It has a tree of its own at first,
   since its clones and namesakes are to be summed with it.  */

static bool
visit_function (void *context, unsigned worker, size_t index,
		const struct debug_function *debug)
{
  struct maker *maker = context;
  bool foreign = debug->producer->compiler == DEBUG_COMPILER_GCC;
  struct body body = {
    .profile = maker->profiles[worker],
    .counted = &maker->counts->functions.items[index],
    .debug = debug,
    .numbering = foreign ? NUMBERING_FOREIGN : maker->llvm_numbering,
  };
  const struct debug_definition *definition = debug->scopes[0].definition;

  /* GCC describes all the variants of a constructor under one name.  */
  const char *name = !foreign && definition->linkage_name
		       ? definition->linkage_name
		     : *debug->name ? debug->name
				    : definition->name;
  if (!name || !*name)
    return true;

  struct afdo_instance *root
    = afdo_instance_new (symbol_of (body.profile, name));
  body.instances = XCNEWVEC (struct afdo_instance *, debug->n_scopes);
  body.instances[0] = root;
  root->head = afdo_is_outlined (debug->name) ? 0 : body.counted->head;
  add_rows (&body);
  if (foreign)
    keep_first_blocks (root);
  else
    cover_calls (root);

  afdo_instance_add (body.profile,
		     afdo_profile_function (body.profile, root->symbol), root,
		     1, 1);
  afdo_instance_free (root);
  free (body.instances);
  maker->visited[index] = true;
  return true;
}

bool
llvm_profile_make (struct afdo_profile *profile,
		   const struct block_counts *counts,
		   const struct elf_image *image, struct debug_info *info,
		   unsigned jobs, const struct afdo_progress *progress,
		   double *undescribed_share, struct afdo_diagnostics *diag)
{
  size_t n = counts->functions.length;
  const struct elf_function **wanted
    = XNEWVEC (const struct elf_function *, n);
  struct maker maker = {
    .counts = counts,
    .llvm_numbering
    = llvm_numbers_by_pass (image) ? NUMBERING_BY_PASS : NUMBERING_PACKED,
    .profiles = XNEWVEC (struct afdo_profile *, jobs),
    .visited = XCNEWVEC (bool, n),
  };

  for (size_t i = 0; i < n; i++)
    wanted[i] = counts->functions.items[i].symbol;
  for (unsigned i = 0; i < jobs; i++)
    maker.profiles[i] = i == 0 ? profile : afdo_profile_new ();

  bool ok = debug_info_visit (info, wanted, n, jobs, visit_function, &maker,
			      progress, diag);
  for (unsigned i = 1; i < jobs; i++)
    {
      afdo_profile_add (profile, maker.profiles[i], 1, 1);
      afdo_profile_free (maker.profiles[i]);
    }

  double total = 0, unvisited = 0;
  for (size_t i = 0; i < n; i++)
    {
      double bytes = executed_bytes (&counts->functions.items[i]);

      total += bytes;
      if (!maker.visited[i] && !elf_function_is_thunk (wanted[i]))
	unvisited += bytes;
    }
  *undescribed_share = total > 0 ? unvisited / total : 0;

  free (wanted);
  free (maker.profiles);
  free (maker.visited);
  return ok;
}
