/* Finding the functions of which a profile has several versions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Two builds need not give a function the same symbol.  Its clones are
   numbered afresh, and a local one has the path of its file, which differs if
   the sources were in another folder.  So fingerprints are compared if their
   symbols name one function and their files have one base name.  */

#include "profile/fingerprint.h"

#include "support/hashtab.h"
#include "support/symbol_name.h"

/* How many functions a message names.  */
#define NAMED_EDITS 5

/* A fingerprint of SYMBOL, whose function has HASH.  */

struct entry
{
  uint32_t hash;
  const struct afdo_symbol *symbol;
  struct afdo_fingerprint *fingerprint;
};

typedef AFDO_VEC (struct entry) entries;

/* Order entries so that those to be compared are together, and within a symbol
   the one that says most is first.  */

static int
compare_entries (const void *left, const void *right)
{
  const struct entry *a = left, *b = right;
  const struct afdo_fingerprint *x = a->fingerprint, *y = b->fingerprint;
  int order = (AFDO_COMPARE (a->hash, b->hash)
		 ?: AFDO_COMPARE (x->file, y->file)
		 ?: afdo_symbol_compare (a->symbol, b->symbol)
		 ?: AFDO_COMPARE (y->locations.length, x->locations.length)
		 ?: AFDO_COMPARE (y->flags, x->flags)
		 ?: AFDO_COMPARE (x->folder, y->folder)
		 ?: AFDO_COMPARE (x->producers, y->producers));

  for (size_t i = 0; order == 0 && i < x->locations.length; i++)
    order = AFDO_COMPARE (x->locations.items[i], y->locations.items[i]);
  return order;
}

/* Return the fingerprints of PROFILE, in that order.  */

static entries
list_entries (const struct afdo_profile *profile)
{
  entries list = { 0 };

  AFDO_VEC_FOR_EACH (symbol, profile->symbols)
    AFDO_FOR_EACH_FINGERPRINT (fingerprint, *symbol)
      AFDO_VEC_PUSH (list,
		     (struct entry){ afdo_hash_function ((*symbol)->name),
				     *symbol, fingerprint });
  AFDO_VEC_SORT (list, compare_entries);
  return list;
}

/* Return true if the entries A and B may be of one function.  */

static bool
in_one_group (const struct entry *a, const struct entry *b)
{
  return a->hash == b->hash && a->fingerprint->file == b->fingerprint->file;
}

/* Return true if A and B, of any profiles, differ at most as clones do.  */

static bool
are_clones (const struct afdo_symbol *a, const struct afdo_symbol *b)
{
  return (strcmp (a->file, b->file) == 0
	  && afdo_same_function (a->name, b->name));
}

void
afdo_gather_fingerprints (struct afdo_profile *profile)
{
  entries list = list_entries (profile);

  for (size_t i = 1, first = 0; i < list.length; i++)
    {
      struct entry *later = &list.items[i], *host = &list.items[first];

      if (!in_one_group (host, later))
	{
	  first = i;
	  continue;
	}
      while (!are_clones (host->symbol, later->symbol))
	host++;
      if (host != &list.items[first])
	{
	  list.items[first].fingerprint->flags |= AFDO_FINGERPRINT_NAMESAKE;
	  host->fingerprint->flags |= AFDO_FINGERPRINT_NAMESAKE;
	}
      if (host != later)
	{
	  afdo_fingerprint_add (host->fingerprint, later->fingerprint);
	  later->fingerprint->locations.length = 0;
	}
    }
  AFDO_VEC_FREE (list);
}

/* Return the line with which the file of SYMBOL tells it from the overloads
   and lambdas of its name, or 0.  */

static uint64_t
deciding_line (const struct afdo_symbol *symbol)
{
  const char *colon = strrchr (lbasename (symbol->file), ':');

  return (colon && !afdo_is_mangled (symbol->name)
	    ? strtoull (colon + 1, NULL, 10)
	    : 0);
}

/* Return true if the function of LATER begins among the statements of that of
   EARLIER, which two functions of one source do not unless one is a lambda. */

static bool
begins_within (const struct entry *later, const struct entry *earlier)
{
  uint64_t first = deciding_line (earlier->symbol);
  uint64_t line = deciding_line (later->symbol);

  if (line > first && !strstr (later->symbol->name, "operator()"))
    AFDO_VEC_FOR_EACH (location, earlier->fingerprint->locations)
      if (AFDO_LOCATION_IS_STATEMENT (*location)
	  && first + AFDO_LOCATION_LINE (*location) >= line)
	return true;
  return false;
}

/* Return true if the symbols A and B have one source file.  */

static bool
share_path (const struct afdo_symbol *a, const struct afdo_symbol *b)
{
  const char *base = lbasename (a->file);
  size_t length = base - a->file + strcspn (base, ":");

  return strncmp (a->file, b->file, length) == 0 && !*a->file == !*b->file;
}

/* Return true if ENTRY has a symbol in its binary, and no other function there
   has that name.  */

static bool
is_unique (const struct entry *entry)
{
  return ((entry->fingerprint->flags
	   & (AFDO_FINGERPRINT_WHOLE | AFDO_FINGERPRINT_NAMESAKE))
	  == AFDO_FINGERPRINT_WHOLE);
}

/* Return true if the entries A and B show their folders to be copies of one:
   both have a unique function, in one version or in two that are much alike.
   The main functions of any two programs may be that.  */

static bool
shows_copy (const struct entry *a, const struct entry *b)
{
  const struct afdo_fingerprint *x = a->fingerprint, *y = b->fingerprint;

  return (is_unique (a) && is_unique (b)
	  && (!afdo_fingerprints_conflict (x, y, false)
	      || (strcmp (a->symbol->name, "main") != 0
		  && afdo_fingerprints_conflict (x, y, true))));
}

/* Return a new array that says, by the hash of a folder, whether the entries
   of LIST show it to be a copy of another.  */

static bool *
find_copied_folders (const entries *list)
{
  bool *copied = XCNEWVEC (bool, UINT16_MAX + 1);

  for (size_t i = 1; i < list->length; i++)
    {
      const struct entry *a = &list->items[i - 1], *b = &list->items[i];
      uint16_t left = a->fingerprint->folder, right = b->fingerprint->folder;

      if (in_one_group (a, b) && left != right
	  && !(copied[left] && copied[right]) && shows_copy (a, b))
	copied[left] = copied[right] = true;
    }
  return copied;
}

/* Return true if ENTRY is unique, or in one of the COPIED folders.  A namesake
   that is only ever inlined goes unnoticed unless it ran.  */

static bool
is_known_by_name (const struct entry *entry, const bool *copied)
{
  return is_unique (entry) || copied[entry->fingerprint->folder];
}

/* Return true if A and B, which are in one group, are different versions.
   COPIED is as find_copied_folders returns it.  */

static bool
entries_conflict (const struct entry *a, const struct entry *b,
		  const bool *copied)
{
  const struct afdo_symbol *x = a->symbol, *y = b->symbol;

  if (strcmp (x->file, y->file) != 0
      && ((a->fingerprint->flags | b->fingerprint->flags)
	  & AFDO_FINGERPRINT_NAMESAKE))
    return false;
  if (deciding_line (x) != deciding_line (y) && !begins_within (a, b)
      && !begins_within (b, a))
    return false;

  bool unrelated
    = (!share_path (x, y)
       && !(is_known_by_name (a, copied) && is_known_by_name (b, copied)));
  return (
    afdo_same_function (x->name, y->name)
    && afdo_fingerprints_conflict (a->fingerprint, b->fingerprint, unrelated));
}

/* The work of afdo_find_edits.  */

struct search
{
  afdo_edits *edits;

  /* As find_copied_folders returns it.  */
  bool *copied;

  /* The entries from FIRST up to END are the group at hand.  */
  const struct entry *first, *end;
};

/* Return true if ENTRY is of the function of EDIT.  */

static bool
is_of_edit (const struct entry *entry, const struct afdo_edit *edit)
{
  return (are_clones (entry->symbol, edit->symbols[0])
	  || are_clones (entry->symbol, edit->symbols[1]));
}

/* Note in SEARCH that the entries A and B are different versions.  */

static void
note_edit (struct search *search, const struct entry *a, const struct entry *b)
{
  const struct afdo_fingerprint *x = a->fingerprint, *y = b->fingerprint;
  struct afdo_edit edit
    = { .symbols = { a->symbol, b->symbol },
	.origins = { x->origin, y->origin },
	.other_producers
	= (x->producers && y->producers && !(x->producers & y->producers)),
	.is_system = x->flags & y->flags & AFDO_FINGERPRINT_SYSTEM,
	.unrelated
	= (x->folder != y->folder
	   && !(search->copied[x->folder] && search->copied[y->folder])) };
  unsigned flags = 0;

  for (const struct entry *each = search->first; each < search->end; each++)
    if (is_of_edit (each, &edit))
      {
	edit.producers |= each->fingerprint->producers;
	flags |= each->fingerprint->flags;
      }

  if (flags & AFDO_FINGERPRINT_COUNTED)
    AFDO_VEC_PUSH (*search->edits, edit);
  else
    /* Their union would be of no version.  */
    for (const struct entry *each = search->first; each < search->end; each++)
      if (is_of_edit (each, &edit))
	each->fingerprint->locations.length = 0;
}

/* Find the edits in the group of SEARCH.  A fleet may give a symbol a
   fingerprint from each machine, so each is compared only with the sum of
   those before it.  */

static void
search_group (struct search *search)
{
  const struct entry *first = search->first, *end = search->end;
  struct afdo_fingerprint *sums
    = XCNEWVEC (struct afdo_fingerprint, end - first);
  entries symbols = { 0 };

  for (const struct entry *entry = first; entry < end; entry++)
    {
      if (entry == first || entry->symbol != entry[-1].symbol)
	{
	  struct entry sum
	    = { entry->hash, entry->symbol, &sums[symbols.length] };
	  sum.fingerprint->origin = entry->fingerprint->origin;
	  AFDO_VEC_PUSH (symbols, sum);
	}

      struct entry *sum = &AFDO_VEC_LAST (symbols);
      if (entries_conflict (sum, entry, search->copied))
	note_edit (search, sum, entry);
      else
	afdo_fingerprint_add (sum->fingerprint, entry->fingerprint);
    }

  AFDO_VEC_FOR_EACH (a, symbols)
    {
      for (const struct entry *b = a + 1; b < symbols.items + symbols.length;
	   b++)
	if (entries_conflict (a, b, search->copied))
	  note_edit (search, a, b);
      AFDO_VEC_FREE (a->fingerprint->locations);
    }
  AFDO_VEC_FREE (symbols);
  free (sums);
}

void
afdo_find_edits (afdo_edits *edits, struct afdo_profile *profile)
{
  entries list = list_entries (profile);
  struct search search
    = { .edits = edits, .copied = find_copied_folders (&list) };

  for (size_t first = 0, end; first < list.length; first = end)
    {
      end = first + 1;
      while (end < list.length
	     && in_one_group (&list.items[first], &list.items[end]))
	end++;
      search.first = list.items + first;
      search.end = list.items + end;
      if (end - first > 1)
	search_group (&search);
    }
  free (search.copied);
  AFDO_VEC_FREE (list);
}

/* The functions for a set of symbols.  A KEY with no file stands for any: it
   may be an alias, or come from another tool's profile.  */

static hashval_t
hash_function (const void *symbol)
{
  return afdo_hash_function (((const struct afdo_symbol *) symbol)->name);
}

static int
equal_functions (const void *entry, const void *key)
{
  const struct afdo_symbol *a = entry, *b = key;
  return *b->file ? are_clones (a, b) : afdo_same_function (a->name, b->name);
}

/* Add SYMBOL to SET, unless that has its like.  */

static void
add_to_set (htab_t set, const struct afdo_symbol *symbol)
{
  void **slot = htab_find_slot (set, symbol, INSERT);
  *slot = *slot ?: (void *) symbol;
}

/* Return the size in PROFILE of the symbol of FUNCTION, which is of another
   profile, or 0.  A function that did not run has no file.  */

static uint32_t
symbol_size_in (struct afdo_profile *profile,
		const struct afdo_instance *function)
{
  const struct afdo_symbol *symbol = function->symbol;
  const struct afdo_instance *same
    = (afdo_profile_symbol (profile, symbol->name, symbol->file)->function
	 ?: afdo_profile_symbol (profile, symbol->name, NULL)->function);

  return !same ? 0 : same->flags ? same->symbol_size : same->size;
}

void
afdo_find_resized (afdo_edits *edits, const struct afdo_profile *older,
		   struct afdo_profile *newest)
{
  htab_t fingerprinted = htab_create (0, hash_function, equal_functions, NULL);
  size_t n_before = edits->length, n_same = 0, n_resized = 0;

  AFDO_VEC_FOR_EACH (symbol, newest->symbols)
    if ((*symbol)->fingerprints)
      add_to_set (fingerprinted, *symbol);
  AFDO_VEC_FOR_EACH (function, older->functions)
    {
      const struct afdo_symbol *symbol = (*function)->symbol;
      struct afdo_symbol in_any_file = { .name = symbol->name, .file = "" };
      uint32_t old_size = (*function)->symbol_size;
      uint32_t new_size = old_size ? symbol_size_in (newest, *function) : 0;

      if (new_size == 0)
	continue;
      n_same += new_size == old_size;
      n_resized += new_size != old_size;
      if (new_size != old_size && !htab_find (fingerprinted, &in_any_file))
	AFDO_VEC_PUSH (*edits,
		       (struct afdo_edit){ .symbols = { symbol, symbol } });
    }
  if (n_resized > n_same)
    edits->length = n_before;
  htab_delete (fingerprinted);
}

bool *
afdo_edited_symbols (const struct afdo_profile *profile,
		     const afdo_edits *edits)
{
  htab_t set = htab_create (0, hash_function, equal_functions, NULL);
  bool *edited = XCNEWVEC (bool, profile->symbols.length);

  AFDO_VEC_FOR_EACH (edit, *edits)
    for (int i = 0; i < 2; i++)
      add_to_set (set, edit->symbols[i]);
  AFDO_VEC_FOR_EACH (symbol, profile->symbols)
    edited[(*symbol)->id] = htab_find (set, *symbol) != NULL;
  htab_delete (set);
  return edited;
}

/* Remove from the tree INSTANCE the calls of the symbols that are EDITED.  */

static void
remove_calls (struct afdo_instance *instance, const bool *edited)
{
  uint32_t kept = 0;

  AFDO_VEC_FOR_EACH (site, instance->callsites)
    if (edited[site->callee->symbol->id])
      afdo_instance_free (site->callee);
    else
      {
	remove_calls (site->callee, edited);
	instance->callsites.items[kept++] = *site;
      }
  instance->callsites.length = kept;
}

void
afdo_remove_edited (struct afdo_profile *profile, const afdo_edits *edits,
		    unsigned release)
{
  bool *edited = afdo_edited_symbols (profile, edits);
  size_t kept = 0;

  if (release != 0)
    {
      afdo_edits others = { 0 };

      AFDO_VEC_FOR_EACH (symbol, profile->symbols)
	AFDO_FOR_EACH_FINGERPRINT (each, *symbol)
	  if (edited[(*symbol)->id] && !(each->producers >> release & 1))
	    AFDO_VEC_PUSH (
	      others, (struct afdo_edit){ .symbols = { *symbol, *symbol } });
      free (edited);
      edited = afdo_edited_symbols (profile, &others);
      AFDO_VEC_FREE (others);
    }

  AFDO_VEC_FOR_EACH (function, profile->functions)
    if (edited[(*function)->symbol->id])
      {
	profile->symbols.items[(*function)->symbol->id]->function = NULL;
	afdo_instance_free (*function);
      }
    else
      {
	remove_calls (*function, edited);
	profile->functions.items[kept++] = *function;
      }
  profile->functions.length = kept;

  AFDO_VEC_FOR_EACH (symbol, profile->symbols)
    if (edited[(*symbol)->id])
      afdo_profile_drop_fingerprints (profile, *symbol);
  free (edited);
}

char *
afdo_name_edits (const afdo_edits *edits)
{
  struct afdo_profile *names = afdo_profile_new ();
  char *text = xstrdup ("");

  AFDO_VEC_FOR_EACH (edit, *edits)
    afdo_profile_function (
      names, afdo_profile_stem (names, edit->symbols[0]->name, NULL));
  afdo_profile_sort (names);

  size_t n = names->functions.length;
  for (size_t i = 0; i < MIN (n, NAMED_EDITS); i++)
    text = reconcat (text, text, i > 0 ? ", " : "",
		     names->functions.items[i]->symbol->name, NULL);
  afdo_profile_free (names);
  if (n <= NAMED_EDITS)
    return text;

  char *longer = afdo_format (_ ("%s and %zu more"), text, n - NAMED_EDITS);
  free (text);
  return longer;
}
