/* Finding the calls that a context given by name stands for.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A name does not say which of its frames were inlined.  The last ones are
   those of the run's own address.  Before them, each real call has a frame for
   the function that holds it and one for each inlined body that it is in, so
   the calls of the binary are looked up by that text, from right to left.  */

#include "export/context_names.h"

#include "binary/elf_image.h"
#include "export/context_frames.h"
#include "export/llvm_profile.h"
#include "support/symbol_name.h"

/* A call, with its frames.  */

struct named_call
{
  char *text;
  const struct call_site *site;
};

struct resolver
{
  const struct elf_image *image;
  struct frame_map *frames;

  /* By text.  */
  AFDO_VEC (struct named_call) calls;

  /* The length of the longest text.  */
  size_t longest;

  /* Under the addresses of a named context and of the text of a body, that of
     their context by chain.  */
  struct afdo_count_table known;
};

/* A part of a longer string.  */

struct piece
{
  const char *start;
  size_t length;
};

bool
contexts_have_names (const struct context_table *table)
{
  for (size_t i = 0; i < table->n_slots; i++)
    if (table->slots[i].context && table->slots[i].context->name)
      return true;
  return false;
}

/* Return where the frame of NAME that ends at END begins.  */

static size_t
frame_start (const char *name, size_t end)
{
  const size_t length = strlen (FRAME_SEPARATOR);

  while (end >= length
	 && memcmp (name + end - length, FRAME_SEPARATOR, length) != 0)
    end--;
  return end >= length ? end : 0;
}

/* Return where the frame before the one that begins at START ends.  */

static size_t
previous_end (size_t start)
{
  return start ? start - strlen (FRAME_SEPARATOR) : 0;
}

/* A callback that adds the functions that the context at SLOT names to the
   table of strings NAMES.  */

static int
note_names (void **slot, void *names)
{
  const char *name = ((const struct calling_context *) *slot)->name;

  for (size_t end = name ? strlen (name) : 0, start; end > 0;
       end = previous_end (start))
    {
      start = frame_start (name, end);

      const char *colon = memrchr (name + start, ':', end - start);
      char *function = xstrndup (
	name + start, colon ? (size_t) (colon - name) - start : end - start);
      void **entry = htab_find_slot (names, function, INSERT);
      free (*entry);
      *entry = function;
    }
  return 1;
}

/* Return a new array that says for each function of IMAGE whether it has a run
   of NAMED or is named there.  */

static bool *
find_wanted (const struct context_table *named, const struct elf_image *image)
{
  htab_t names = htab_create (64, htab_hash_string, afdo_equal_strings, free);
  size_t n;
  const struct elf_function *functions = elf_image_functions (image, &n);
  bool *wanted = XCNEWVEC (bool, n + 1);

  htab_traverse_noresize (named->contexts, note_names, names);
  for (size_t i = 0; i < n; i++)
    {
      char *name = xstrndup (functions[i].name,
			     afdo_llvm_name_length (functions[i].name));
      wanted[i] = !functions[i].parent && htab_find (names, name);
      free (name);
    }
  for (size_t i = 0; i < named->n_slots; i++)
    {
      const struct elf_function *function
	= named->slots[i].context
	    ? function_holding (image, named->slots[i].from)
	    : NULL;
      if (function)
	wanted[function - functions] = true;
    }
  htab_delete (names);
  return wanted;
}

/* Order named calls by text, and then the busiest first.  */

static int
compare_calls (const void *left, const void *right)
{
  const struct named_call *a = left, *b = right;
  int order = strcmp (a->text, b->text);

  if (order == 0)
    order = AFDO_COMPARE (b->site->count, a->site->count);
  return order ? order : AFDO_COMPARE (a->site->address, b->site->address);
}

/* Give RESOLVER the calls, among SITES, of the WANTED functions.  */

static void
name_calls (struct resolver *resolver, struct call_sites *sites,
	    const bool *wanted)
{
  size_t n_functions;
  const struct elf_function *functions
    = elf_image_functions (resolver->image, &n_functions);

  for (size_t i = 0; i < n_functions; i++)
    {
      size_t n = 0;
      const struct call_site *calls
	= wanted[i] ? call_sites_of (sites, &functions[i], &n) : NULL;

      for (size_t j = 0; j < n; j++)
	{
	  char *text = frame_map_call (resolver->frames, &functions[i],
				       calls[j].address);
	  if (text)
	    AFDO_VEC_PUSH (resolver->calls,
			   (struct named_call){ text, &calls[j] });
	}
    }
  AFDO_VEC_SORT (resolver->calls, compare_calls);
  AFDO_VEC_FOR_EACH (call, resolver->calls)
    resolver->longest = MAX (resolver->longest, strlen (call->text));
}

static int
compare_text (const char *text, struct piece piece)
{
  return strncmp (text, piece.start, piece.length)
	   ?: text[piece.length] != '\0';
}

/* Return the call of RESOLVER that has the frames PIECE, or NULL.  Of several,
   prefer one of CALLEE.  */

static const struct call_site *
find_call (const struct resolver *resolver, struct piece piece,
	   const struct elf_function *callee)
{
  const struct named_call *calls = resolver->calls.items;
  size_t low = 0, high = resolver->calls.length;
  const struct call_site *first = NULL;

  while (low < high)
    {
      size_t middle = low + (high - low) / 2;
      if (compare_text (calls[middle].text, piece) < 0)
	low = middle + 1;
      else
	high = middle;
    }
  for (; low < resolver->calls.length
	 && compare_text (calls[low].text, piece) == 0;
       low++)
    {
      if (calls[low].site->callee == callee)
	return calls[low].site;
      first = first ?: calls[low].site;
    }
  return first;
}

/* Return the call of CALLEE whose frames end at *END of NAME, and move *END to
   the frame before them.  Return NULL if there is none.  Where a function is
   both inlined and not, the longer text is the better match.  */

static const struct call_site *
take_call (const struct resolver *resolver, const char *name, size_t *end,
	   const struct elf_function *callee)
{
  const struct call_site *best = NULL;
  size_t last = *end;

  for (size_t next = last, start; next > 0 && last - next < resolver->longest;
       next = previous_end (start))
    {
      start = frame_start (name, next);

      const struct call_site *site = find_call (
	resolver, (struct piece){ name + start, last - start }, callee);
      if (site)
	{
	  best = site;
	  *end = previous_end (start);
	}
    }
  return best;
}

/* Return the context in CHAINS for the frames BODY of FUNCTION under NAME.  A
   name does not show whether it was cut short, so each is taken to be whole.
 */

static const struct calling_context *
resolve_name (const struct resolver *resolver, struct context_table *chains,
	      const char *name, const struct elf_function *function,
	      const char *body)
{
  uint64_t returns[MAX_CONTEXT_DEPTH];
  size_t n = 0, end = body ? strlen (name) : 0;

  for (const char *at = body; at; at = strstr (at + 1, FRAME_SEPARATOR))
    end = previous_end (frame_start (name, end));
  while (n < MAX_CONTEXT_DEPTH)
    {
      const struct call_site *site
	= take_call (resolver, name, &end, function);

      returns[n++] = site ? site->next : ADDRESS_OUTSIDE;
      if (!site)
	break;
      function = site->caller;
    }
  return context_table_chain (chains, returns, n);
}

/* Add RUN, which has a named context, to CHAINS.  */

static void
resolve_run (struct resolver *resolver, struct context_table *chains,
	     struct context_run run)
{
  const struct elf_function *function
    = function_holding (resolver->image, run.from);
  const char *body
    = function ? frame_map_body (resolver->frames, function, run.from) : NULL;
  uintptr_t named = (uintptr_t) run.context;
  uintptr_t known
    = afdo_count_table_get (&resolver->known, named, (uintptr_t) body);

  if (known == 0)
    {
      known = (uintptr_t) resolve_name (resolver, chains, run.context->name,
					function, body);
      afdo_count_table_add (&resolver->known, named, (uintptr_t) body, known,
			    0);
    }
  run.context = (const struct calling_context *) known;
  context_table_add (chains, &run);
}

bool
contexts_resolve_names (struct context_table *chains,
			const struct context_table *named,
			const struct elf_image *image,
			struct call_sites *sites, struct debug_info *info,
			unsigned jobs, struct afdo_diagnostics *diag)
{
  bool *wanted = find_wanted (named, image);
  struct resolver resolver
    = { .image = image,
	.frames = frame_map_new (image, info, wanted, jobs, diag) };

  if (resolver.frames)
    name_calls (&resolver, sites, wanted);
  free (wanted);
  if (!resolver.frames)
    return false;

  for (size_t i = 0; i < named->n_slots; i++)
    {
      const struct context_run *run = context_table_slot (named, i);
      if (run->context && run->context->name)
	resolve_run (&resolver, chains, *run);
    }

  AFDO_VEC_FOR_EACH (call, resolver.calls)
    free (call->text);
  AFDO_VEC_FREE (resolver.calls);
  afdo_count_table_free (&resolver.known);
  frame_map_free (resolver.frames);
  return true;
}
