/* From machine block counts to a profile as Clang reads it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The source profile cannot serve.  It follows GCC's statement markers and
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

struct maker
{
  const struct block_counts *counts;
  enum llvm_numbering numbering;

  /* One for each worker.  */
  struct afdo_profile **profiles;

  /* By index in COUNTS.  */
  bool *visited;
};

/* The work on one function.  */

struct body
{
  struct afdo_profile *profile;
  const struct debug_scope *scopes;
  enum llvm_numbering numbering;

  /* For each scope, or NULL until it is needed.  */
  struct afdo_instance **instances;
};

/* Return the component with INDEX of the packed DISCRIMINATOR.  */

static uint32_t
component (uint32_t discriminator, int index)
{
  bool is_zero = discriminator & 1, is_wide = discriminator & 0x40;

  if ((discriminator & PROBE_MARK) == PROBE_MARK)
    return index == 0 && (discriminator & PROBE_HAS_BASE)
	     ? PROBE_BASE (discriminator)
	     : 0;
  if (index > 0)
    return component (discriminator >> (is_zero	  ? 1
					: is_wide ? 14
						  : 7),
		      index - 1);
  return is_zero ? 0
		 : (discriminator >> 1 & 0x1f)
		     | (is_wide ? discriminator >> 2 & 0xfe0 : 0);
}

struct afdo_position
llvm_position (const struct debug_scope *scope, uint32_t line,
	       uint32_t discriminator, enum llvm_numbering numbering)
{
  if (numbering != NUMBERING_BY_PASS)
    discriminator
      = numbering == NUMBERING_PACKED ? component (discriminator, 0) : 0;
  return (struct afdo_position){
    (line - scope->definition->line) & LINE_OFFSET_MASK, discriminator
  };
}

enum llvm_numbering
llvm_numbering_of (const struct elf_image *image)
{
  uint64_t address;

  return elf_image_symbol_address (image, "__llvm_fs_discriminator__",
				   &address)
	   ? NUMBERING_BY_PASS
	   : NUMBERING_PACKED;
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
  const struct debug_scope *scope = &body->scopes[index];
  const char *name
    = scope->definition->linkage_name ?: scope->definition->name;

  if (!body->instances[index])
    body->instances[index] = afdo_instance_inline (
      instance_of (body, scope->parent),
      llvm_position (&body->scopes[scope->parent], scope->call_line,
		     scope->call_discriminator, body->numbering),
      symbol_of (body->profile, name && *name ? name : "<unnamed>"));
  return body->instances[index];
}

/* Note in BODY that SIZE bytes of ROW, at POSITION, ran COUNT times.  */

static void
add_code (struct body *body, const struct debug_row *row,
	  struct afdo_position position, uint64_t size, uint64_t count)
{
  struct afdo_instance *instance = instance_of (body, row->scope);

  afdo_count_add (llvm_total (instance), afdo_count_scale (count, size, 1));
  if (body->numbering == NUMBERING_FOREIGN)
    position.discriminator = row->discriminator;
  else if (body->numbering == NUMBERING_PACKED)
    count
      = afdo_count_scale (count, component (row->discriminator, 1) ?: 1, 1);

  uint64_t *slot = afdo_counts_slot (&instance->counts, position);
  *slot = MAX (*slot, count);
}

/* Give BODY the blocks and calls of COUNTED, by the rows of DEBUG.  All three
   are by address.  Copies of a call add up.  */

static void
add_rows (struct body *body, const struct counted_function *counted,
	  const struct debug_function *debug)
{
  const struct counted_block *blocks = counted->blocks.items;
  const struct counted_call *calls = counted->calls.items;
  size_t n_blocks = counted->blocks.length, block = 0, call = 0;

  for (const struct debug_row *row = debug->rows;
       row < debug->rows + debug->n_rows; row++)
    {
      uint64_t start = row->address, end = start + row->size;
      struct afdo_position position
	= llvm_position (&body->scopes[row->scope], row->line,
			 row->discriminator, body->numbering);

      while (block < n_blocks && blocks[block].end <= start)
	block++;

      /* An empty row may be all that GCC left of the start of a loop.  */
      if (start == end && body->numbering == NUMBERING_FOREIGN && row->is_stmt
	  && block < n_blocks)
	add_code (body, row, position, 0, blocks[block].count);
      for (size_t i = block;
	   start != end && i < n_blocks && blocks[i].start < end; i++)
	add_code (body, row, position,
		  MIN (end, blocks[i].end) - MAX (start, blocks[i].start),
		  blocks[i].count);

      for (; call < counted->calls.length && calls[call].address < end; call++)
	{
	  const char *callee = calls[call].callee->name;
	  if (calls[call].address >= start && calls[call].count != 0 && *callee
	      && !afdo_is_outlined (callee))
	    afdo_count_add (
	      afdo_targets_slot (&instance_of (body, row->scope)->calls,
				 position, symbol_of (body->profile, callee)),
	      calls[call].count);
	}
    }
}

/* Cut each line of INSTANCE down to its first block that ran.  No later one
   can run without the first, so a 0 there is that of a copy.  */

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
}

/* Raise each position of INSTANCE to the sum of its calls.  */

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
}

/* Apply ADJUST to each instance of the tree INSTANCE, and add up its totals.
 */

static void
finish_tree (struct afdo_instance *instance,
	     void (*adjust) (struct afdo_instance *))
{
  adjust (instance);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      finish_tree (site->callee, adjust);
      afdo_count_add (llvm_total (instance), *llvm_total (site->callee));
    }
}

/* Add a function to the profile of WORKER.  It has a tree of its own at first,
   since its clones and namesakes are to be summed with it.  */

static bool
visit_function (void *context, unsigned worker, size_t index,
		const struct debug_function *debug)
{
  struct maker *maker = context;
  const struct counted_function *counted
    = &maker->counts->functions.items[index];
  const struct debug_definition *definition = debug->scopes[0].definition;
  bool foreign = debug->producer->compiler == DEBUG_COMPILER_GCC;

  /* GCC describes all the variants of a constructor under one name.  */
  const char *name = !foreign && definition->linkage_name
		       ? definition->linkage_name
		     : *debug->name ? debug->name
				    : definition->name;
  if (!name || !*name)
    return true;

  struct afdo_profile *profile = maker->profiles[worker];
  struct afdo_instance *root = afdo_instance_new (symbol_of (profile, name));
  struct body body
    = { profile, debug->scopes, foreign ? NUMBERING_FOREIGN : maker->numbering,
	XCNEWVEC (struct afdo_instance *, debug->n_scopes) };
  body.instances[0] = root;
  root->head = afdo_is_outlined (debug->name) ? 0 : counted->head;
  add_rows (&body, counted, debug);
  finish_tree (root, foreign ? keep_first_blocks : cover_calls);

  afdo_instance_add (profile, afdo_profile_function (profile, root->symbol),
		     root, 1, 1);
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
  struct maker maker
    = { counts, llvm_numbering_of (image),
	XNEWVEC (struct afdo_profile *, jobs), XCNEWVEC (bool, n) };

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
  *undescribed_share = unvisited / MAX (total, 1);

  free (wanted);
  free (maker.profiles);
  free (maker.visited);
  return ok;
}
