/* The names under which the consumer looks for functions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "lower/lower_plan.h"

#include "support/symbol_name.h"

/* A symbol of the source, before its name is unified with others.  */

struct alias
{
  const struct afdo_symbol *symbol;
  char *name;

  /* Its file, with a line if the source has one.  The folder is left out
     unless only that tells it from another.  */
  char *file;
};

const char *
lower_line_suffix (const char *file)
{
  const char *colon = strrchr (file, ':');
  return (colon && colon[1] && !colon[1 + strspn (colon + 1, "0123456789")]
	    ? colon
	    : NULL);
}

static int
compare_places (const void *left, const void *right)
{
  const struct alias *a = left, *b = right;
  int order = strcmp (a->file, b->file);
  return order ? order : strcmp (a->name, b->name);
}

static int
compare_aliases (const void *left, const void *right)
{
  const struct alias *a = left, *b = right;
  int order = strcmp (a->name, b->name);
  return order ? order : strcmp (a->file, b->file);
}

/* Return true if the mangled NAME may be one of several that its source line
   gives rise to.  */

static bool
is_template (const char *name)
{
  char *text = cplus_demangle_v3 (name, 0);
  bool found = !text || strchr (text, '<');

  free (text);
  return found;
}

/* Return true if NAME says which function it is of, as the symbols of C++ and
   Fortran do.  What DWARF calls a local function does not.  */

static bool
is_qualified (const char *name)
{
  return afdo_is_mangled (name) || afdo_is_nested (name)
	 || strstr (name, "_MOD_");
}

/* The N ALIASES are local functions of one source line.  DWARF has no
   mangled name for those that were inlined.  If they are all one function, and
   it also has a symbol, give them the name of that.  */

static void
share_mangled_name (struct alias *aliases, size_t n)
{
  const char *names[2] = { NULL, NULL };

  for (size_t i = 0; i < n; i++)
    {
      const char **name = &names[is_qualified (aliases[i].name)];
      if (*name && strcmp (*name, aliases[i].name) != 0)
	return;
      *name = aliases[i].name;
    }
  if (!names[0] || !names[1]
      || (afdo_is_mangled (names[1]) && is_template (names[1])))
    return;

  for (size_t i = 0; i < n; i++)
    if (!is_qualified (aliases[i].name))
      {
	free (aliases[i].name);
	aliases[i].name = xstrdup (names[1]);
      }
}

/* Return the alias for SYMBOL.  An inlined constructor or destructor takes the
   name of the one for a base object, which is the one that GCC defines. Target
   clones take that of their function.  */

static struct alias
make_alias (const struct afdo_symbol *symbol)
{
  const struct afdo_instance *function = symbol->function;
  size_t length = (function && function->naming & AFDO_TARGET_CLONE
		     ? afdo_stem_length (symbol->name)
		     : afdo_gcc_name_length (symbol->name));
  bool apart = (function && function->naming & AFDO_SAME_BASE_NAME);
  struct alias alias
    = { symbol, xstrndup (symbol->name, length),
	xstrdup (apart ? symbol->file : lbasename (symbol->file)) };
  size_t digit = function ? 0 : afdo_structor_digit (alias.name);

  if (digit)
    alias.name[digit] = '2';
  return alias;
}

bool
lower_same_stem (const char *a, const char *b)
{
  size_t length = afdo_stem_length (a);
  return length == afdo_stem_length (b) && memcmp (a, b, length) == 0;
}

/* The first of the N sorted ALIASES may be a nested function that was inlined,
   and so lacks its number.  If its file has just one of that name with a
   number, give it that, and return true.  */

static bool
number_nested (struct alias *aliases, size_t n)
{
  const char *name = NULL;

  if (aliases->symbol->function || !*aliases->file
      || aliases->name[afdo_stem_length (aliases->name)])
    return false;
  for (size_t i = 1; i < n && lower_same_stem (aliases->name, aliases[i].name);
       i++)
    if (afdo_is_nested (aliases[i].name)
	&& strcmp (aliases[i].file, aliases->file) == 0)
      {
	if (name && strcmp (name, aliases[i].name) != 0)
	  return false;
	name = aliases[i].name;
      }
  if (!name)
    return false;
  free (aliases->name);
  aliases->name = xstrdup (name);
  return true;
}

const struct afdo_symbol **
lower_unify_names (struct lowering *lowering)
{
  size_t n = lowering->source->symbols.length;
  struct alias *aliases = XNEWVEC (struct alias, n + 1);
  const struct afdo_symbol **symbols
    = XNEWVEC (const struct afdo_symbol *, n + 1);
  size_t n_placed = 0, n_others = 0;

  /* The others keep their order, which is then nearly right.  */
  AFDO_VEC_FOR_EACH (symbol, lowering->source->symbols)
    if (lower_line_suffix ((*symbol)->file))
      aliases[n_placed++] = make_alias (*symbol);
  AFDO_VEC_FOR_EACH (symbol, lowering->source->symbols)
    if (!lower_line_suffix ((*symbol)->file))
      aliases[n_placed + n_others++] = make_alias (*symbol);

  afdo_sort (aliases, n_placed, sizeof *aliases, compare_places);
  for (size_t first = 0, end; first < n_placed; first = end)
    {
      end = first + 1;
      while (end < n_placed
	     && !strcmp (aliases[end].file, aliases[first].file))
	end++;
      share_mangled_name (&aliases[first], end - first);
      for (size_t i = first; i < end; i++)
	if (is_qualified (aliases[i].name)
	    && lower_line_suffix (aliases[i].file))
	  *strrchr (aliases[i].file, ':') = '\0';
    }

  /* Symbols are made in order, so that no choice depends on the source's.  */
  afdo_sort (aliases, n, sizeof *aliases, compare_aliases);
  bool renamed = false;
  for (size_t i = 0; i < n; i++)
    renamed |= number_nested (aliases + i, n - i);
  if (renamed)
    afdo_sort (aliases, n, sizeof *aliases, compare_aliases);

  for (size_t i = 0; i < n; i++)
    {
      /* Only DWARF tells the file of a local function.  */
      const struct afdo_instance *function = aliases[i].symbol->function;
      size_t named = i;
      if (function && function->counts.length == 0)
	while (!*aliases[named].file && named + 1 < n
	       && strcmp (aliases[named + 1].name, aliases[i].name) == 0)
	  named++;

      symbols[aliases[i].symbol->id] = afdo_profile_symbol (
	lowering->gathered, aliases[i].name, aliases[named].file);
      free (aliases[i].name);
      free (aliases[i].file);
    }
  free (aliases);
  return symbols;
}

/* Return a new string with what the consumer calls NODE.  */

static char *
consumer_name (const struct lowering *lowering,
	       const struct source_function *node)
{
  const char *name = node->symbol->name;

  if (!lowering->rules->bare_names)
    return xstrdup (name);
  return afdo_format ("%s%.*s", node->naming & AFDO_ASM_LABEL ? "*" : "",
		      (int) afdo_stem_length (name), name);
}

/* What is made of a function with an asm label, such as an OpenMP region, has
   that in its own name.  Mark those among the N NODES too.  */

static void
spread_labels (struct source_function *nodes, size_t n)
{
  for (size_t i = 1; i < n; i++)
    if (nodes[i - 1].naming & AFDO_ASM_LABEL
	&& nodes[i].symbol->name[afdo_stem_length (nodes[i].symbol->name)]
	&& lower_same_stem (nodes[i - 1].symbol->name, nodes[i].symbol->name))
      nodes[i].naming |= AFDO_ASM_LABEL;
}

/* Give NODE the names that do not depend on other functions.  */

static void
name_node (struct lowering *lowering, struct source_function *node)
{
  const struct afdo_symbol *symbol = node->symbol;
  char *name = consumer_name (lowering, node);
  size_t digit = (lowering->rules->unified_structors && node->first_inlined
		    ? afdo_structor_digit (name)
		    : 0);

  node->unmangled = lower_line_suffix (symbol->file) != NULL;
  node->own_name = afdo_profile_symbol (lowering->lowered, name, NULL);
  node->plain_name = node->inline_name = node->own_name;
  if (digit)
    {
      name[digit] = '4';
      node->inline_name = afdo_profile_symbol (lowering->lowered, name, NULL);
      name[digit] = '1';
      node->replay_name = afdo_profile_symbol (lowering->lowered, name, NULL);
    }
  free (name);
}

/* The N NODES have one name.  If all that ran have files, give each the
   base name of its file, and a suffix for that: the consumer strips the
   suffix, but keeps one file for each text.  */

static void
name_by_file (struct lowering *lowering, struct source_function *nodes,
	      size_t n)
{
  for (size_t i = 0; i < n; i++)
    if (nodes[i].unmangled || (nodes[i].total != 0 && !*nodes[i].symbol->file))
      return;

  for (size_t i = 0; i < n; i++)
    {
      const char *file = lbasename (nodes[i].symbol->file);
      size_t first = 0;

      while (strcmp (lbasename (nodes[first].symbol->file), file) != 0)
	first++;

      char *name
	= afdo_format ("%s.lto_priv.%zu", nodes[i].symbol->name, first);
      nodes[i].own_name
	= (nodes[i].total == 0
	     ? NULL
	     : afdo_profile_symbol (lowering->lowered, name, file));
      free (name);
    }
}

void
lower_choose_names (struct lowering *lowering)
{
  struct source_function *nodes = lowering->nodes;

  spread_labels (nodes, lowering->n_nodes);
  for (size_t i = 0; i < lowering->n_nodes; i++)
    name_node (lowering, &nodes[i]);

  for (size_t first = 0, end; first < lowering->n_nodes; first = end)
    {
      end = first + 1;
      while (end < lowering->n_nodes
	     && nodes[end].own_name == nodes[first].own_name)
	end++;
      if (end - first > 1 && !lowering->rules->bare_names)
	name_by_file (lowering, &nodes[first], end - first);
    }
  lower_find_namesakes (lowering);
}
