/* Addresses as the frames of llvm-profgen's contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "export/context_frames.h"

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"
#include "export/llvm_profile.h"
#include "support/sorted_search.h"
#include "support/symbol_name.h"

/* The longest text that the frames of one address may have.  */
#define MAX_FRAMES_TEXT (1 << 16)

/* The code of one row of the line table.  */

struct span
{
  uint64_t address;
  uint32_t size;
  uint32_t scope;
  struct afdo_position position;
};

struct function_frames
{
  /* The text of each scope, or NULL if it has no name.  */
  AFDO_VEC (char *) scopes;
  AFDO_VEC (struct span) spans;
};

struct frame_map
{
  const struct elf_function *functions;
  size_t n_functions;
  struct function_frames *frames;

  /* While it is made: the functions to visit, and how they number blocks.  */
  AFDO_VEC (const struct elf_function *) visited;
  bool by_pass;
};

/* Return a new string with the frames BODY, the last of them at POSITION.  */

static char *
call_text (const char *body, struct afdo_position position)
{
  return position.discriminator ? afdo_format ("%s:%d.%u", body, position.line,
					       position.discriminator)
				: afdo_format ("%s:%d", body, position.line);
}

/* Return a new string with the frames of scope number INDEX of FUNCTION, or
   NULL.  FRAMES has those of the scopes before it.  */

static char *
scope_text (const struct frame_map *map, const struct function_frames *frames,
	    const struct debug_function *function, uint32_t index)
{
  const struct debug_scope *scope = &function->scopes[index];
  const char *name
    = scope->definition->linkage_name ?: scope->definition->name;

  if (!name || !*name)
    return NULL;
  if (index == 0)
    return xstrndup (name, afdo_llvm_name_length (name));

  const char *outer = frames->scopes.items[scope->parent];
  if (!outer || strlen (outer) > MAX_FRAMES_TEXT)
    return NULL;

  char *call = call_text (
    outer, llvm_position (&function->scopes[scope->parent], scope->call_line,
			  scope->call_discriminator, map->by_pass));
  char *text = afdo_format ("%s" FRAME_SEPARATOR "%.*s", call,
			    (int) afdo_llvm_name_length (name), name);
  free (call);
  return text;
}

/* A debug_visitor for the struct frame_map CONTEXT.  */

static bool
visit_function (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index,
		const struct debug_function *function)
{
  const struct frame_map *map = context;
  struct function_frames *frames
    = &map->frames[map->visited.items[index] - map->functions];

  for (uint32_t i = 0; i < function->n_scopes; i++)
    {
      char *text = scope_text (map, frames, function, i);
      AFDO_VEC_PUSH (frames->scopes, text);
    }
  for (size_t i = 0; i < function->n_rows; i++)
    {
      const struct debug_row *row = &function->rows[i];

      if (row->size != 0)
	AFDO_VEC_PUSH (
	  frames->spans,
	  (struct span){ row->address, row->size, row->scope,
			 llvm_position (&function->scopes[row->scope],
					row->line, row->discriminator,
					map->by_pass) });
    }
  return true;
}

struct frame_map *
frame_map_new (const struct elf_image *image, struct debug_info *info,
	       const bool *wanted, unsigned jobs,
	       struct afdo_diagnostics *diag)
{
  struct frame_map *map = XCNEW (struct frame_map);

  map->functions = elf_image_functions (image, &map->n_functions);
  map->frames = XCNEWVEC (struct function_frames, map->n_functions + 1);
  map->by_pass = llvm_numbers_by_pass (image);
  for (size_t i = 0; i < map->n_functions; i++)
    if (wanted[i])
      AFDO_VEC_PUSH (map->visited, &map->functions[i]);

  bool ok = debug_info_visit (info, map->visited.items, map->visited.length,
			      jobs, visit_function, map, NULL, diag);
  AFDO_VEC_FREE (map->visited);
  if (ok)
    return map;
  frame_map_free (map);
  return NULL;
}

void
frame_map_free (struct frame_map *map)
{
  if (!map)
    return;
  for (size_t i = 0; i < map->n_functions; i++)
    {
      AFDO_VEC_FOR_EACH (text, map->frames[i].scopes)
	free (*text);
      AFDO_VEC_FREE (map->frames[i].scopes);
      AFDO_VEC_FREE (map->frames[i].spans);
    }
  free (map->frames);
  free (map);
}

/* Return the span of FRAMES that holds ADDRESS, or NULL.  */

static const struct span *
find_span (const struct function_frames *frames, uint64_t address)
{
  size_t n = COUNT_UP_TO (frames->spans, address, address);
  const struct span *span = n ? &frames->spans.items[n - 1] : NULL;

  return span && address - span->address < span->size ? span : NULL;
}

const char *
frame_map_body (const struct frame_map *map,
		const struct elf_function *function, uint64_t address)
{
  const struct function_frames *frames
    = &map->frames[function - map->functions];
  const struct span *span = find_span (frames, address);

  return span ? frames->scopes.items[span->scope] : NULL;
}

char *
frame_map_call (const struct frame_map *map,
		const struct elf_function *function, uint64_t address)
{
  const struct function_frames *frames
    = &map->frames[function - map->functions];
  const struct span *span = find_span (frames, address);
  const char *body = span ? frames->scopes.items[span->scope] : NULL;

  return body ? call_text (body, span->position) : NULL;
}
