/* Bringing each function's counts by line together.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A profile has a function's counts wherever the sampled build put its code:
   under its own name, under those of its clones and parts, and within each
   caller that inlined it, which after link-time optimization may be in any
   unit.  Where this build has inlined the same call, they stay there.  All
   the rest are added up in the function's merged instance.  */

#include "match/lines.h"

#include "match/names.h"
#include "support/path.h"

/* How well the file of a symbol agrees with that of a function.  Each
   component of the path that they share adds one to SAME_FILE.  */

enum agreement
{
  OTHER_FILE,
  NO_FILE,
  SAME_UNIT,
  SAME_FILE,
  BOTH_EXTERNAL = 1000
};

/* Return that of SYMBOL, for FUNCTION of UNIT.  */

static unsigned
file_agreement (const struct afdo_unit *unit,
		const struct afdo_function *function,
		const struct afdo_symbol *symbol)
{
  if (!*symbol->file)
    return function->local ? NO_FILE : BOTH_EXTERNAL;

  unsigned likeness = afdo_path_likeness (symbol->file, function->file);
  if (likeness > 0)
    return SAME_FILE + likeness;
  return afdo_path_likeness (symbol->file, unit->file) ? SAME_UNIT
						       : OTHER_FILE;
}

/* Append to FOUND the instances that UNIT's profile has for SYMBOL or, failing
   that, for another variant of the same constructor or destructor.  */

static void
find_namesakes (struct afdo_unit *unit, const char *symbol,
		struct afdo_instances *found)
{
  size_t length = afdo_gcc_name_length (symbol), n_before = found->length;

  afdo_store_find_instances (&unit->store, symbol, length, true, found);

  size_t digit = found->length == n_before ? afdo_structor_digit (symbol) : 0;
  if (digit == 0 || symbol[digit] != '2')
    return;

  char *variant = xstrdup (symbol);
  for (const char *kind = "14"; *kind && found->length == n_before; kind++)
    {
      variant[digit] = *kind;
      afdo_store_find_instances (&unit->store, variant, length, true, found);
    }
  free (variant);
}

/* Return the instances of UNIT's profile that may be of FUNCTION.  */

static struct afdo_instances
find_candidates (struct afdo_unit *unit, const struct afdo_function *function)
{
  const char *symbol = function->name.symbol;
  struct afdo_instances found = { 0 }, numbered = { 0 };

  /* A nested function may have had any number.  */
  if (afdo_is_nested (symbol)
      && afdo_unit_find_relabelled (unit, function->name.plain) == function)
    afdo_store_find_instances (&unit->store, symbol,
			       afdo_length_without_number (symbol), false,
			       &numbered);
  else
    find_namesakes (unit, symbol, &found);
  AFDO_VEC_FOR_EACH (instance, numbered)
    if (afdo_is_nested ((*instance)->symbol->name))
      AFDO_VEC_PUSH (found, *instance);
  AFDO_VEC_FREE (numbered);

  const struct afdo_function *clone
    = afdo_next_target_clone (unit, function, NULL);
  AFDO_VEC_FOR_EACH (instance, found)
    if (clone && afdo_instance_max_count (*instance) != 0)
      return found;
  for (; clone; clone = afdo_next_target_clone (unit, function, clone))
    find_namesakes (unit, clone->name.symbol, &found);
  return found;
}

/* Return true if the names A and B spell out different template arguments.  */

static bool
arguments_differ (const char *a, const char *b)
{
  return strchr (a, '<') && strchr (b, '<') && strcmp (a, b) != 0;
}

/* Return the function of UNIT that SYMBOL names, or NULL.  */

static struct afdo_function *
find_owner (const struct afdo_unit *unit, const struct afdo_symbol *symbol)
{
  struct afdo_function *owner
    = (afdo_unit_find (unit, symbol->name)
	 ?: afdo_unit_find_relabelled (unit, symbol->name));
  uint32_t line = afdo_path_line (symbol->file);

  if (!owner && line != 0)
    AFDO_VEC_FOR_EACH (function, unit->functions)
      if ((*function)->line == line
	  && afdo_name_matches (&(*function)->name, symbol->name)
	  && !arguments_differ ((*function)->debug_name, symbol->name))
	owner = *function;
  return owner && file_agreement (unit, owner, symbol) != OTHER_FILE ? owner
								     : NULL;
}

/* Return the function of UNIT that is to have INSTANCE, which was inlined into
   a function that the unit lacks, or NULL.  What another unit defines too, it
   will have inlined by itself.  */

static struct afdo_function *
find_only_owner (const struct afdo_unit *unit,
		 const struct afdo_instance *instance)
{
  struct afdo_function *owner = find_owner (unit, instance->symbol);

  if (!owner || owner->shared
      || (owner->local && instance->unit != unit->number))
    return NULL;
  return owner;
}

/* Add the tree INSTANCE, which is not inlined in this build, to the merged
   instance of OWNER in UNIT, or if that is NULL, its calls to theirs.  */

static void
release (struct afdo_unit *unit, struct afdo_function *owner,
	 const struct afdo_instance *instance)
{
  if (owner)
    {
      afdo_merge_instance (unit, owner, instance);
      return;
    }

  if (instance->unit == unit->number)
    AFDO_VEC_PUSH (unit->orphans, instance);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    release (unit, find_only_owner (unit, site->callee), site->callee);
}

/* Release the calls in INSTANCE, which was merged into a function of UNIT,
   that its BODY has not inlined.  */

static void
pass_on (struct afdo_unit *unit, const struct afdo_body *body,
	 const struct afdo_instance *instance)
{
  if (instance->callsites.length == 0)
    return;

  struct afdo_pairing pairing = afdo_pair_lines (body, instance);
  for (uint32_t i = 0; i < body->n_statements; i++)
    if (pairing.inlined[i])
      release (unit,
	       (afdo_unit_find (unit, body->statements[i].callee.symbol)
		  ?: find_only_owner (unit, pairing.inlined[i])),
	       pairing.inlined[i]);
  AFDO_VEC_FOR_EACH (callee, pairing.unpaired)
    release (unit, find_owner (unit, (*callee)->symbol), *callee);
  afdo_pairing_free (&pairing);
}

void
afdo_merge_instance (struct afdo_unit *unit, struct afdo_function *function,
		     const struct afdo_instance *instance)
{
  if (!function->merged)
    function->merged = afdo_instance_new (instance->symbol);

  /* Only entries into the function itself are calls of it.  */
  uint64_t head = function->merged->head;
  afdo_instance_add (unit->store.profile, function->merged, instance, 1, 1);
  if (afdo_is_outlined (instance->symbol->name))
    function->merged->head = head;

  if (!instance->context)
    AFDO_VEC_PUSH (function->trees, instance);
  if (function->settled)
    pass_on (unit, &function->body, instance);
  else
    AFDO_VEC_PUSH (function->pending, instance);
}

/* Return the agreement of SYMBOL with FUNCTION of UNIT, for a choice among
   namesakes.  A relative path has just the folders that tell it from theirs,
   so it is no better than its base name unless all of them agree.  */

static unsigned
rank_namesake (const struct afdo_unit *unit,
	       const struct afdo_function *function,
	       const struct afdo_symbol *symbol)
{
  unsigned agreement = file_agreement (unit, function, symbol), length = 1;

  if (agreement <= SAME_FILE || !*symbol->file || *symbol->file == '/')
    return agreement;
  for (const char *next = symbol->file; *next; next++)
    length += *next == '/';

  char *path = afdo_path_from (getpwd (), function->file);
  bool whole = afdo_path_likeness (symbol->file, path) == length;

  free (path);
  return SAME_FILE + 1 + (whole ? length : 0);
}

/* Merge the out-of-line instances of FUNCTION in UNIT, and add them to the
   set CLAIMED.  */

static void
claim_instances (struct afdo_unit *unit, struct afdo_function *function,
		 htab_t claimed)
{
  struct afdo_instances instances = find_candidates (unit, function);
  unsigned *ranks = XNEWVEC (unsigned, instances.length);

  /* A sum may have a file under both its absolute path and a short one.  So
     there is a best of each kind.  */
  unsigned best[2] = { NO_FILE, NO_FILE };

  for (size_t i = 0; i < instances.length; i++)
    {
      const struct afdo_symbol *symbol = instances.items[i]->symbol;
      bool absolute = *symbol->file == '/';

      ranks[i] = rank_namesake (unit, function, symbol);
      best[absolute] = MAX (best[absolute], ranks[i]);
      best[!absolute] = MAX (best[!absolute], ranks[i] == BOTH_EXTERNAL
						? ranks[i]
						: MIN (ranks[i], SAME_FILE));
    }
  for (size_t i = 0; i < instances.length; i++)
    {
      const struct afdo_instance *instance = instances.items[i];

      if (ranks[i] != best[*instance->symbol->file == '/'])
	continue;
      *htab_find_slot (claimed, instance, INSERT)
	= (void *) (uintptr_t) instance;
      afdo_merge_instance (unit, function, instance);
    }
  free (ranks);
  AFDO_VEC_FREE (instances);
}

/* Return true if the afdo_unit UNIT, and no other, defines the function SYMBOL
   for all.  */

static bool
is_exported (const char *symbol, const void *unit)
{
  const struct afdo_function *function = afdo_unit_find (unit, symbol);
  return function && !function->local && !function->shared;
}

void
afdo_unit_gather_lines (struct afdo_unit *unit)
{
  htab_t claimed = htab_create (64, htab_hash_pointer, htab_eq_pointer, NULL);
  struct afdo_instances hosts = { 0 };

  AFDO_VEC_FOR_EACH (function, unit->functions)
    {
      struct afdo_function *whole
	= afdo_unit_find (unit, (*function)->name.symbol);
      if (!(*function)->split)
	claim_instances (unit, *function, claimed);
      else if (whole)
	whole->split = true;
    }

  afdo_store_find_unit (&unit->store, unit->number, is_exported, unit, &hosts);
  AFDO_VEC_FOR_EACH (host, hosts)
    if (!htab_find (claimed, *host))
      release (unit, NULL, *host);
  AFDO_VEC_FREE (hosts);
  htab_delete (claimed);
}

/* Return true if the tree INSTANCE calls a part that was split off it, so that
   it has only some of its counts.  */

static bool
lacks_part (const struct afdo_instance *instance)
{
  AFDO_VEC_FOR_EACH (call, instance->calls)
    if (afdo_is_split_part (call->callee->name))
      return true;
  return false;
}

void
afdo_find_inlining (const struct afdo_function *function, uint64_t *counts)
{
  const struct afdo_body *body = &function->body;

  if (!function->merged)
    return;

  struct afdo_pairing pairing = afdo_pair_lines (body, function->merged);
  for (uint32_t i = 0; i < body->n_statements; i++)
    if (pairing.inlined[i] && !pairing.inlined[i]->context
	&& !lacks_part (pairing.inlined[i]))
      counts[body->statements[i].index]
	= afdo_instance_max_count (pairing.inlined[i]);
  afdo_pairing_free (&pairing);
}

void
afdo_unit_settle (struct afdo_unit *unit, struct afdo_function *function)
{
  afdo_verify_body (&function->body);
  function->settled = true;
  AFDO_VEC_FOR_EACH (instance, function->pending)
    pass_on (unit, &function->body, *instance);
  AFDO_VEC_FREE (function->pending);
}

bool
afdo_unit_activity (struct afdo_unit *unit, const char *symbol,
		    uint64_t *entries, uint64_t *largest)
{
  struct afdo_instances found = { 0 };

  *entries = *largest = 0;
  afdo_store_find_instances (&unit->store, symbol,
			     afdo_gcc_name_length (symbol), true, &found);
  AFDO_VEC_FOR_EACH (instance, found)
    {
      *entries = MIN (*entries + afdo_unit_scale (unit, (*instance)->head),
		      AFDO_MAX_COUNT);
      *largest = MAX (
	*largest, afdo_unit_scale (unit, afdo_instance_max_count (*instance)));
    }
  free (found.items);
  return found.length > 0;
}
