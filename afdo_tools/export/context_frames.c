/* Addresses as the frames of llvm-profgen's contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "export/context_frames.h"

#include "binary/elf_image.h"
#include "contexts/call_sites.h"
#include "dwarf/debug_info.h"
#include "support/sorted_search.h"
#include "support/symbol_name.h"

/* The longest text that the frames of one address may have.  */
#define MAX_FRAMES_TEXT (1 << 16)

/* The code of one row of the line table, and the text of its scope.  */

struct span
{
  uint64_t address;
  uint32_t size;
  struct afdo_position position;
  const char *body;
};

struct function_frames
{
  /* The text of each scope, or NULL if it has no name.  */
  AFDO_VEC (char *) scopes;
  AFDO_VEC (struct span) spans;
};

void
frames_split (frame_vec *frames, const char *context)
{
  frames->length = 0;
  for (const char *end; (end = strstr (context, FRAME_SEPARATOR));
       context = end + strlen (FRAME_SEPARATOR))
    AFDO_VEC_PUSH (*frames, (struct frame){ context, end - context });
  AFDO_VEC_PUSH (*frames, (struct frame){ context, strlen (context) });
}

void
frame_map_want (struct frame_map *map, uint64_t address)
{
  const struct elf_function *function = function_holding (map->image, address);

  if (function)
    afdo_count_table_bump (&map->wanted, function->start, 0, 1);
}

/* Return a new string with the frames BODY, the last of them at POSITION, and
   with the frame of CALLEE after them unless that is empty.  */

static char *
call_text (const char *body, struct afdo_position position, const char *callee)
{
  return afdo_format ("%s:%d%s%.0u%s%.*s", body, position.line,
		      position.discriminator ? "." : "",
		      position.discriminator, *callee ? FRAME_SEPARATOR : "",
		      (int) afdo_llvm_name_length (callee), callee);
}

/* Return a new string with the frames of SCOPE of FUNCTION, or NULL.  FRAMES,
   of MAP, has those of the scopes before it.  */

static char *
scope_text (const struct frame_map *map, const struct function_frames *frames,
	    const struct debug_function *function,
	    const struct debug_scope *scope)
{
  const char *name
    = scope->definition->linkage_name ?: scope->definition->name;

  if (!name || !*name)
    return NULL;
  if (scope == function->scopes)
    return xstrndup (name, afdo_llvm_name_length (name));

  const char *outer = frames->scopes.items[scope->parent];
  struct afdo_position call
    = llvm_position (&function->scopes[scope->parent], scope->call_line,
		     scope->call_discriminator, map->numbering);
  return outer && strlen (outer) <= MAX_FRAMES_TEXT
	   ? call_text (outer, call, name)
	   : NULL;
}

/* A debug_visitor for the struct frame_map CONTEXT.  */

static bool
visit_function (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index,
		const struct debug_function *function)
{
  const struct frame_map *map = context;
  struct function_frames *frames = &map->frames[index];

  for (uint32_t i = 0; i < function->n_scopes; i++)
    {
      char *text = scope_text (map, frames, function, &function->scopes[i]);
      AFDO_VEC_PUSH (frames->scopes, text);
    }
  for (const struct debug_row *row = function->rows;
       row < function->rows + function->n_rows; row++)
    if (row->size != 0)
      {
	struct span span
	  = { row->address, row->size,
	      llvm_position (&function->scopes[row->scope], row->line,
			     row->discriminator, map->numbering),
	      frames->scopes.items[row->scope] };
	AFDO_VEC_PUSH (frames->spans, span);
      }
  return true;
}

bool
frame_map_read (struct frame_map *map, struct debug_info *info, unsigned jobs,
		struct afdo_diagnostics *diag)
{
  size_t n;
  const struct elf_function *all = elf_image_functions (map->image, &n);

  for (size_t i = 0; i < n; i++)
    if (afdo_count_table_get (&map->wanted, all[i].start, 0))
      {
	AFDO_VEC_PUSH (map->functions, &all[i]);
	afdo_count_table_slot (&map->wanted, all[i].start, 0)->weight
	  = map->functions.length;
      }
  map->numbering = llvm_numbering_of (map->image);
  map->frames = XCNEWVEC (struct function_frames, map->functions.length);
  return debug_info_visit (info, map->functions.items, map->functions.length,
			   jobs, visit_function, map, NULL, diag);
}

void
frame_map_free (struct frame_map *map)
{
  for (size_t i = 0; i < map->functions.length; i++)
    {
      AFDO_VEC_FOR_EACH (text, map->frames[i].scopes)
	free (*text);
      AFDO_VEC_FREE (map->frames[i].scopes);
      AFDO_VEC_FREE (map->frames[i].spans);
    }
  free (map->frames);
  AFDO_VEC_FREE (map->functions);
  afdo_count_table_free (&map->wanted);
}

/* Return the span of MAP that holds ADDRESS of FUNCTION, or one with no body.
 */

static struct span
find_span (const struct frame_map *map, const struct elf_function *function,
	   uint64_t address)
{
  size_t number
    = function ? afdo_count_table_get (&map->wanted, function->start, 0) : 0;
  size_t n = number
	       ? COUNT_UP_TO (map->frames[number - 1].spans, address, address)
	       : 0;
  const struct span *span
    = n ? &map->frames[number - 1].spans.items[n - 1] : NULL;

  return span && address - span->address < span->size ? *span
						      : (struct span){ 0 };
}

const char *
frame_map_body (const struct frame_map *map,
		const struct elf_function *function, uint64_t address)
{
  return find_span (map, function, address).body;
}

char *
frame_map_call (const struct frame_map *map, const struct call_site *site)
{
  struct span span = find_span (map, site->caller, site->address);

  return span.body ? call_text (span.body, span.position, "") : NULL;
}
