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

#include "match/align_lines.h"
#include "match/names.h"
#include "match/verify.h"
#include "match/merged_instances.h"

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

void
afdo_find_instances (struct afdo_unit *unit, const char *name, size_t length,
		     bool whole, afdo_instances *instances)
{
  char *prefix = xstrndup (name, length);

  for (uint32_t i = afdo_store_find (&unit->store, prefix);
       i < unit->store.length; i++)
    {
      const char *found = afdo_store_name (&unit->store, i);
      if (strncmp (found, prefix, length) != 0
	  || (whole && (unsigned char) found[length] > '.'))
	break;

      const struct afdo_instance *instance
	= (!whole || afdo_gcc_name_length (found) == length
	     ? afdo_store_load (&unit->store, i)
	     : NULL);
      if (instance)
	AFDO_VEC_PUSH (*instances, instance);
    }
  free (prefix);
}

/* Append to INSTANCES those that UNIT's profile has for SYMBOL or, failing
   that, for another variant of the same constructor or destructor.  */

static void
find_namesakes (struct afdo_unit *unit, const char *symbol,
		afdo_instances *instances)
{
  size_t length = afdo_gcc_name_length (symbol), n_before = instances->length;

  afdo_find_instances (unit, symbol, length, true, instances);

  size_t digit
    = instances->length == n_before ? afdo_structor_digit (symbol) : 0;
  if (digit == 0 || symbol[digit] != '2')
    return;

  char *variant = xstrdup (symbol);
  for (const char *kind = "14"; *kind && instances->length == n_before; kind++)
    {
      variant[digit] = *kind;
      afdo_find_instances (unit, variant, length, true, instances);
    }
  free (variant);
}

/* Append to INSTANCES those that UNIT's profile has for the nested function
   SYMBOL, under any number.  */

static void
find_renumbered (struct afdo_unit *unit, const char *symbol,
		 afdo_instances *instances)
{
  afdo_instances found = { 0 };

  afdo_find_instances (unit, symbol, afdo_length_without_number (symbol),
		       false, &found);
  AFDO_VEC_FOR_EACH (instance, found)
    if (afdo_is_nested ((*instance)->symbol->name))
      AFDO_VEC_PUSH (*instances, *instance);
  AFDO_VEC_FREE (found);
}

/* Set INSTANCES to those of UNIT's profile that may be of ENTRY.  */

static void
find_candidates (struct afdo_unit *unit, const struct afdo_entry *entry,
		 afdo_instances *instances)
{
  const struct afdo_function *function = entry->function;
  const char *symbol = function->name.symbol;

  if (afdo_is_nested (symbol)
      && afdo_unit_find_renamed (unit, function->name.plain) == entry)
    find_renumbered (unit, symbol, instances);
  else
    find_namesakes (unit, symbol, instances);

  if (!afdo_unit_is_target_clone (unit, function))
    return;
  AFDO_VEC_FOR_EACH (instance, *instances)
    if (afdo_instance_max_count (*instance) != 0)
      return;
  AFDO_VEC_FOR_EACH (other, unit->entries)
    if (afdo_unit_are_target_clones (unit, function, (*other)->function))
      find_namesakes (unit, (*other)->function->name.symbol, instances);
}

static void pass_on (struct afdo_unit *, struct afdo_entry *,
		     const struct afdo_instance *);

void
afdo_entry_merge (struct afdo_unit *unit, struct afdo_entry *entry,
		  const struct afdo_instance *instance)
{
  if (!entry->merged)
    entry->merged = afdo_instance_new (instance->symbol);

  /* Only entries into the function itself are calls of it.  */
  uint64_t head = entry->merged->head;
  afdo_instance_add (unit->store.profile, entry->merged, instance, 1, 1);
  if (afdo_is_outlined (instance->symbol->name))
    entry->merged->head = head;

  if (!instance->context)
    AFDO_VEC_PUSH (entry->trees, instance);
  if (entry->settled)
    pass_on (unit, entry, instance);
  else
    AFDO_VEC_PUSH (entry->pending, instance);
}

/* Return true if the names A and B spell out different template arguments.  */

static bool
arguments_differ (const char *a, const char *b)
{
  return strchr (a, '<') && strchr (b, '<') && strcmp (a, b) != 0;
}

/* Return the entry of UNIT for the function of INSTANCE, or NULL.  */

static struct afdo_entry *
find_owner (const struct afdo_unit *unit, const struct afdo_instance *instance)
{
  const struct afdo_symbol *symbol = instance->symbol;
  struct afdo_entry *owner
    = (afdo_unit_find (unit, symbol->name)
	 ?: afdo_unit_find_renamed (unit, symbol->name));
  uint32_t line = afdo_path_line (symbol->file);

  if (!owner && line != 0)
    AFDO_VEC_FOR_EACH (entry, unit->entries)
      if ((*entry)->function->line == line
	  && afdo_name_matches (&(*entry)->function->name, symbol->name)
	  && !arguments_differ ((*entry)->function->debug_name, symbol->name))
	owner = *entry;
  return (owner && file_agreement (unit, owner->function, symbol) != OTHER_FILE
	    ? owner
	    : NULL);
}

/* Add the tree INSTANCE, which is not inlined in this build, to the merged
   instances that it belongs in.  If it is FROM_OUTSIDE the unit, so that its
   caller is unknown, leave out what that unit will have inlined by itself.  */

static void
release (struct afdo_unit *unit, const struct afdo_instance *instance,
	 bool from_outside)
{
  struct afdo_entry *owner = find_owner (unit, instance);

  if (owner && from_outside
      && (owner->function->shared
	  || (owner->function->local && instance->unit != unit->number)))
    owner = NULL;
  if (owner)
    {
      afdo_entry_merge (unit, owner, instance);
      return;
    }

  if (instance->unit == unit->number)
    AFDO_VEC_PUSH (unit->orphans, instance);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    release (unit, site->callee, true);
}

/* Release the calls in INSTANCE, which was merged into ENTRY, that its body
   has not inlined.  */

static void
pass_on (struct afdo_unit *unit, struct afdo_entry *entry,
	 const struct afdo_instance *instance)
{
  const struct afdo_body *body = &entry->function->body;
  struct afdo_pairing pairing;

  if (instance->callsites.length == 0)
    return;

  afdo_pair_lines (&pairing, body, instance);
  for (uint32_t i = 0; i < body->n_statements; i++)
    if (pairing.inlined[i])
      {
	struct afdo_entry *callee
	  = afdo_unit_find (unit, body->statements[i].callee.symbol);
	if (callee)
	  afdo_entry_merge (unit, callee, pairing.inlined[i]);
	else
	  release (unit, pairing.inlined[i], true);
      }
  AFDO_VEC_FOR_EACH (callee, pairing.unpaired)
    release (unit, *callee, false);
  afdo_pairing_free (&pairing);
}

/* Merge the out-of-line instances of ENTRY's function, and add them to the
   set CLAIMED.  */

static void
claim_instances (struct afdo_unit *unit, struct afdo_entry *entry,
		 htab_t claimed)
{
  afdo_instances instances = { 0 };
  unsigned best = NO_FILE;

  find_candidates (unit, entry, &instances);
  AFDO_VEC_FOR_EACH (instance, instances)
    best = MAX (best,
		file_agreement (unit, entry->function, (*instance)->symbol));
  AFDO_VEC_FOR_EACH (instance, instances)
    if (file_agreement (unit, entry->function, (*instance)->symbol) == best)
      {
	void *item = (void *) (uintptr_t) *instance;
	*htab_find_slot (claimed, item, INSERT) = item;
	afdo_entry_merge (unit, entry, *instance);
      }
  AFDO_VEC_FREE (instances);
}

/* Return true if the afdo_unit UNIT, and no other, defines the function SYMBOL
   for all.  */

static bool
is_exported (const char *symbol, const void *unit)
{
  const struct afdo_entry *entry = afdo_unit_find (unit, symbol);
  return entry && !entry->function->local && !entry->function->shared;
}

void
afdo_unit_gather_lines (struct afdo_unit *unit)
{
  htab_t claimed = htab_create (64, htab_hash_pointer, htab_eq_pointer, NULL);
  afdo_numbers hosts = { 0 };

  afdo_store_prepare (&unit->store);
  AFDO_VEC_FOR_EACH (entry, unit->entries)
    {
      struct afdo_entry *whole
	= afdo_unit_find (unit, (*entry)->function->name.symbol);
      if (!(*entry)->split)
	claim_instances (unit, *entry, claimed);
      else if (whole)
	whole->split = true;
    }

  afdo_store_find_unit (&unit->store, unit->number, is_exported, unit, &hosts);
  AFDO_VEC_FOR_EACH (number, hosts)
    {
      const struct afdo_instance *host
	= afdo_store_load (&unit->store, *number);
      if (!host || htab_find (claimed, host))
	continue;
      if (host->unit == unit->number)
	AFDO_VEC_PUSH (unit->orphans, host);
      AFDO_VEC_FOR_EACH (site, host->callsites)
	release (unit, site->callee, true);
    }
  AFDO_VEC_FREE (hosts);
  htab_delete (claimed);
}

/* Return the entry of UNIT for FUNCTION.  */

static struct afdo_entry *
entry_of (const struct afdo_unit *unit, const struct afdo_function *function)
{
  return unit->entries.items[function->number];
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
afdo_unit_find_inlining (struct afdo_unit *unit,
			 struct afdo_function *function, uint64_t *counts)
{
  const struct afdo_instance *merged = entry_of (unit, function)->merged;
  const struct afdo_body *body = &function->body;
  struct afdo_pairing pairing;

  if (!merged)
    return;

  afdo_pair_lines (&pairing, body, merged);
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
  struct afdo_entry *entry = entry_of (unit, function);

  afdo_verify_cfg (&function->body.cfg);
  afdo_verify_statements (&function->body);
  entry->settled = true;
  AFDO_VEC_FOR_EACH (instance, entry->pending)
    pass_on (unit, entry, *instance);
  AFDO_VEC_FREE (entry->pending);
}

struct afdo_activity
afdo_line_activity (struct afdo_unit *unit, const char *symbol)
{
  struct afdo_activity activity = { 0 };
  afdo_instances instances = { 0 };

  afdo_find_instances (unit, symbol, strlen (symbol), true, &instances);
  AFDO_VEC_FOR_EACH (instance, instances)
    {
      uint64_t largest = afdo_instance_max_count (*instance);
      afdo_count_add (&activity.entries, (*instance)->head);
      activity.largest = MAX (activity.largest, largest);
    }
  AFDO_VEC_FREE (instances);
  return activity;
}
