/* A profile's counts on the lines of its source files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A profile counts lines from the start of each function, and does not say
   where that is.  The binary's debug information does, for the functions that
   ran and for all that were inlined into them.  It also gives their
   fingerprints, which the profile must agree with, and landmarks for the
   source.  */

#include "report/source_listing.h"

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"
#include "profile/fingerprint.h"
#include "profile/sorted_array.h"
#include "support/symbol_name.h"
#include "symbolize/fingerprint_rows.h"

#include <unistd.h>

/* It is worth a warning if more than this part of the counts has no place.
   Not tuned.  */
#define UNPLACED_TOLERANCE 0.01

/* If at least this many lines, and one in this many, are mismatched, the
   sources were preprocessed apart.  That moves tokens in a fifth of the lines
   of Lua or MiniSat, whereas an edit that moves no line touches few.  Within
   that gap they are not tuned.  */
#define PREPROCESSED_LINES 8
#define PREPROCESSED_FRACTION 20

/* Return the file of LISTING for PATH, creating it if need be.  */

static struct listed_file *
file_at (struct source_listing *listing, const char *path)
{
  uint32_t number
    = afdo_name_number (&listing->paths, path, strlen (path), true);

  if (number > listing->files.length)
    {
      AFDO_VEC_PUSH (listing->files, XCNEW (struct listed_file));
      AFDO_VEC_LAST (listing->files)->path
	= AFDO_VEC_LAST (listing->paths.list);
    }
  return listing->files.items[number - 1];
}

/* Return the places of LISTING for NAME, without the suffixes of a clone.  If
   it is new, return NULL unless told to ADD it.  */

static source_places *
places_of (struct source_listing *listing, const char *name, bool add)
{
  uint32_t number = afdo_name_number (&listing->names, name,
				      afdo_gcc_name_length (name), add);

  if (number > listing->places.length)
    AFDO_VEC_PUSH (listing->places, (source_places){ 0 });
  return number ? &listing->places.items[number - 1] : NULL;
}

/* Note in LISTING that NAME, which may be NULL, has DEFINITION, whose
   fingerprint is that of BUILT.  */

static void
add_place (struct source_listing *listing, const char *name,
	   const struct debug_definition *definition,
	   const struct afdo_symbol *built)
{
  if (!name || !definition->file)
    return;

  struct listed_file *file = file_at (listing, definition->file);
  source_places *places = places_of (listing, name, true);

  if (!definition->artificial && definition->line != 0)
    AFDO_VEC_PUSH (
      file->landmarks,
      (struct landmark){ definition->line, definition->column, built->name });
  AFDO_VEC_FOR_EACH (place, *places)
    if (place->file == file && place->line == definition->line)
      return;
  AFDO_VEC_PUSH (
    *places, (struct source_place){ file, definition->line, built, false });
}

/* Note in LISTING the rows of FUNCTION.  BUILT has a symbol for each of its
   scopes.  */

static void
add_rows (struct source_listing *listing,
	  const struct debug_function *function,
	  const struct afdo_symbol *const *built)
{
  struct listed_file *file = NULL;
  const char *path = NULL;

  for (size_t i = 0; i < function->n_rows; i++)
    {
      const struct debug_row *row = &function->rows[i];
      const struct debug_definition *own
	= function->scopes[row->scope].definition;

      if (!row->file || row->line == 0)
	continue;
      if (row->file != path)
	{
	  file = file_at (listing, path = row->file);
	  file->is_foreign
	    |= ((own->c_name || afdo_is_mangled (function->name))
		&& !is_named_as_c (path));
	}
      AFDO_VEC_PUSH (file->landmarks,
		     (struct landmark){ row->line, row->column, NULL });
      if (row->file != own->file)
	AFDO_VEC_PUSH (listing->borrowed,
		       (struct borrowed_line){
			 built[row->scope], (int16_t) (row->line - own->line),
			 file, row->line });
    }
}

/* A debug_visitor for the struct source_listing CONTEXT.  */

static bool
visit_function (void *context, unsigned worker ATTRIBUTE_UNUSED,
		size_t index ATTRIBUTE_UNUSED,
		const struct debug_function *function)
{
  struct source_listing *listing = context;
  const struct afdo_symbol **built
    = XNEWVEC (const struct afdo_symbol *, function->n_scopes);

  for (size_t i = 0; i < function->n_scopes; i++)
    {
      const struct debug_definition *definition
	= function->scopes[i].definition;
      char *where = afdo_format ("%s:%" PRIu32, definition->file ?: "",
				 definition->line);

      built[i]
	= afdo_profile_symbol (listing->built, definition->name ?: "", where);
      free (where);
      if (i == 0)
	add_place (listing, function->name, definition, built[i]);
      add_place (listing, definition->linkage_name ?: definition->name,
		 definition, built[i]);
    }
  add_rows (listing, function, built);
  afdo_take_fingerprints (listing->built, function, built, 0);
  free (built);
  return true;
}

/* Order landmarks by line and column, with a function's name first.  */

static int
compare_landmarks (const void *left, const void *right)
{
  const struct landmark *a = left, *b = right;
  return (AFDO_COMPARE (a->line, b->line)
	    ?: AFDO_COMPARE (a->column, b->column)
	    ?: AFDO_COMPARE (!a->name, !b->name));
}

static int
compare_borrowed (const void *left, const void *right)
{
  const struct borrowed_line *a = left, *b = right;
  return (AFDO_COMPARE (a->built->id, b->built->id)
	    ?: AFDO_COMPARE (a->offset, b->offset));
}

/* Find the places of LISTING in IMAGE, for the functions of PROFILE.  */

static bool
find_places (struct source_listing *listing, const struct elf_image *image,
	     const struct afdo_profile *profile, struct afdo_diagnostics *diag)
{
  struct debug_info *info = debug_info_open (image, diag);
  AFDO_VEC (const struct elf_function *) wanted = { 0 };
  size_t n_functions;

  if (!info)
    return false;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    if (afdo_instance_total (*function) != 0)
      places_of (listing, (*function)->symbol->name, true);

  const struct elf_function *functions
    = elf_image_functions (image, &n_functions);
  for (size_t i = 0; i < n_functions; i++)
    if (!functions[i].parent && places_of (listing, functions[i].name, false))
      AFDO_VEC_PUSH (wanted, &functions[i]);

  bool ok = wanted.length == 0
	    || debug_info_visit (info, wanted.items, wanted.length, 1,
				 visit_function, listing, NULL, diag);
  AFDO_VEC_SORT (listing->borrowed, compare_borrowed);
  AFDO_VEC_FOR_EACH (file, listing->files)
    AFDO_VEC_SORT ((*file)->landmarks, compare_landmarks);
  AFDO_VEC_FREE (wanted);
  debug_info_close (info);
  return ok;
}

/* Return how well PLACE fits FILE, which a symbol has as PATH or PATH:LINE.
   The more of the end of the path they share, the better.  */

static size_t
fit (const struct source_place *place, const char *file)
{
  const char *colon = strrchr (file, ':');
  char *full = colon && colon[1 + strspn (colon + 1, "0123456789")] == '\0'
		 ? afdo_format ("%s:%" PRIu32, place->file->path, place->line)
		 : xstrdup (place->file->path);
  size_t a = strlen (full), b = strlen (file), common = 0;

  while (a > 0 && b > 0 && full[--a] == file[--b])
    common++;
  free (full);
  return common;
}

struct source_place *
source_listing_place (struct source_listing *listing,
		      const struct afdo_symbol *symbol)
{
  const source_places *places = places_of (listing, symbol->name, false);
  struct source_place *best = NULL;
  size_t best_fit = 0;

  if (!places)
    return NULL;

  /* Between namesakes that fit equally well, it is better not to guess.  */
  AFDO_VEC_FOR_EACH (place, *places)
    {
      size_t here = 1 + fit (place, symbol->file);
      if (here >= best_fit)
	best = here > best_fit ? place : NULL;
      best_fit = MAX (best_fit, here);
    }
  return best;
}

/* Return the line of another file that is at OFFSET in the function of PLACE,
   or NULL if there is none, or if its own file has code there too.  */

static const struct borrowed_line *
find_borrowed (const struct source_listing *listing,
	       const struct source_place *place, int32_t offset)
{
  struct borrowed_line key = { .built = place->built, .offset = offset };
  size_t i;

  if (offset == 0
      || !sorted_find (listing->borrowed.items, listing->borrowed.length,
		       sizeof key, &key, compare_borrowed, &i))
    return NULL;
  if (place->built->fingerprints)
    AFDO_VEC_FOR_EACH (location, place->built->fingerprints->locations)
      if ((int32_t) AFDO_LOCATION_LINE (*location) == offset)
	return NULL;
  return &listing->borrowed.items[i];
}

/* Return the file of LISTING that has *POSITION of the function at PLACE, and
   make that a position in the file.  */

static struct listed_file *
locate (const struct source_listing *listing, const struct source_place *place,
	struct afdo_position *position)
{
  const struct borrowed_line *borrowed
    = find_borrowed (listing, place, position->line);

  position->line = borrowed ? borrowed->line : place->line + position->line;
  return borrowed ? borrowed->file : place->file;
}

/* Add the counts and events of INSTANCE, a copy of the function at PLACE, to
   the files of LISTING.  */

static void
place_lines (struct source_listing *listing, struct source_place *place,
	     const struct afdo_instance *instance)
{
  struct afdo_counts lines = afdo_counts_by_line (&instance->counts, 0);

  place->is_used = true;
  AFDO_VEC_FOR_EACH (entry, lines)
    {
      struct listed_file *file = locate (listing, place, &entry->position);
      afdo_count_add (afdo_counts_slot (&file->counts, entry->position),
		      entry->count);
    }
  AFDO_VEC_FOR_EACH (entry, instance->events)
    {
      struct afdo_position at = entry->position;
      struct listed_file *file = locate (listing, place, &at);
      afdo_count_add (afdo_counts_slot (&file->events, at), entry->count);
    }
  free (lines.items);
}

/* Add the counts of the tree INSTANCE to the files of LISTING.  Those that
   have no place go to *UNPLACED.  */

static void
place_counts (struct source_listing *listing,
	      const struct afdo_instance *instance, uint64_t *unplaced)
{
  struct source_place *place
    = source_listing_place (listing, instance->symbol);

  if (place && (instance->counts.length > 0 || instance->events.length > 0))
    place_lines (listing, place, instance);
  else
    AFDO_VEC_FOR_EACH (entry, instance->counts)
      afdo_count_add (unplaced, entry->count);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    place_counts (listing, site->callee, unplaced);
}

/* Fail if the profile of VIEW has another version than the binary of OPTIONS
   of a function that LISTING shows.  */

static bool
check_versions (struct source_listing *listing,
		const struct profile_view *view,
		const struct dump_profile_options *options,
		struct afdo_diagnostics *diag)
{
  afdo_edits edits = { 0 };

  AFDO_VEC_FOR_EACH (symbol, view->profile->symbols)
    AFDO_FOR_EACH_FINGERPRINT (recorded, *symbol)
      {
	const struct source_place *place
	  = source_listing_place (listing, *symbol);

	if (place && place->is_used && place->built->fingerprints
	    && (recorded->flags & AFDO_FINGERPRINT_COUNTED)
	    && afdo_fingerprints_conflict (recorded,
					   place->built->fingerprints, false))
	  AFDO_VEC_PUSH (edits, (struct afdo_edit){ .symbols = { *symbol } });
      }
  if (edits.length == 0)
    return true;

  char *names = afdo_name_edits (&edits);
  afdo_error (diag,
	      _ ("%s: it has another version of %s than %s; give the binary "
		 "that was recorded"),
	      options->binary, names, view->name);
  free (names);
  AFDO_VEC_FREE (edits);
  return false;
}

static int
compare_files (const void *left, const void *right)
{
  const struct listed_file *const *a = left, *const *b = right;

  return AFDO_COMPARE ((*b)->total, (*a)->total)
	   ?: strcmp ((*a)->path, (*b)->path);
}

static int
compare_falling (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const uint64_t *) right, *(const uint64_t *) left);
}

/* Add up and sort the files of LISTING.  Return the lowest count, never 0,
   among its MAX_LINES hottest lines.  */

static uint64_t
rank_files (struct source_listing *listing, size_t max_lines)
{
  AFDO_VEC (uint64_t) counts = { 0 };

  AFDO_VEC_FOR_EACH (file, listing->files)
    AFDO_VEC_FOR_EACH (entry, (*file)->counts)
      {
	afdo_count_add (&(*file)->total, entry->count);
	afdo_count_add (&listing->total, entry->count);
	(*file)->max_count = MAX ((*file)->max_count, entry->count);
	listing->max_count = MAX (listing->max_count, entry->count);
	AFDO_VEC_PUSH (counts, entry->count);
      }
  AFDO_VEC_SORT (listing->files, compare_files);
  AFDO_VEC_SORT (counts, compare_falling);

  uint64_t lowest
    = counts.length > max_lines ? counts.items[max_lines - 1] : 0;
  AFDO_VEC_FREE (counts);
  return MAX (lowest, 1);
}

/* Fail if a text of LISTING is not what the binary of OPTIONS was built from,
   or has no room for its counts.  */

static bool
check_texts (const struct source_listing *listing,
	     const struct dump_profile_options *options,
	     struct afdo_diagnostics *diag)
{
  uint64_t n_lines = 0, n_mismatched = 0;

  AFDO_VEC_FOR_EACH (file, listing->files)
    {
      n_lines += (*file)->fit.n_lines;
      n_mismatched += (*file)->fit.n_mismatched;
    }

  bool preprocessed = (n_mismatched >= PREPROCESSED_LINES
		       && n_mismatched >= n_lines / PREPROCESSED_FRACTION);
  AFDO_VEC_FOR_EACH (each, listing->files)
    {
      const struct listed_file *file = *each;
      uint32_t line = file->fit.wrong_line;

      if (line == 0 && !preprocessed)
	line = file->fit.mismatched_line;

      /* A generator may leave a #line in force for code of its own.  */
      if (file->is_foreign && (line != 0 || file->is_short))
	afdo_warn (
	  diag,
	  _ ("%s: some counts fall on lines that have no code; it has "
	     "been edited, or its generator numbers lines loosely"),
	  file->found);
      else if (line != 0)
	return afdo_fail (diag,
			  _ ("%s:%u: this is not the text that %s was built "
			     "from; name the sources of that time with "
			     "--source-dir"),
			  file->found, line, options->binary);
      else if (file->is_short)
	return afdo_fail (diag,
			  _ ("%s: some counts lie past its end; give the "
			     "binary that was recorded"),
			  file->found);
    }
  return true;
}

bool
source_listing_init (struct source_listing *listing,
		     const struct profile_view *view,
		     const struct dump_profile_options *options,
		     size_t max_lines, struct afdo_diagnostics *diag)
{
  *listing = (struct source_listing){ .built = afdo_profile_new () };

  if (options->source_dir && access (options->source_dir, X_OK) != 0)
    return afdo_fail (
      diag, _ ("%s: cannot look for sources there: %s; check --source-dir"),
      options->source_dir, xstrerror (errno));

  struct elf_image *image = elf_image_open (options->binary, NULL, diag);
  bool ok = image && find_places (listing, image, view->profile, diag);
  elf_image_close (image);
  if (!ok)
    return false;

  uint64_t unplaced = 0;
  AFDO_VEC_FOR_EACH (function, view->functions)
    place_counts (listing, function->instance, &unplaced);
  if (unplaced != 0 && unplaced == view->total)
    return afdo_fail (
      diag,
      _ ("%s: it defines none of the profile's functions; give "
	 "the binary that was recorded"),
      options->binary);
  if (!check_versions (listing, view, options, diag))
    return false;
  if (unplaced > UNPLACED_TOLERANCE * view->total)
    afdo_warn (
      diag,
      _ ("%s: %.0f%% of the counts have no certain place in its source; "
	 "give the binary that was recorded"),
      options->binary, 100.0 * unplaced / view->total);

  uint64_t min_count = rank_files (listing, max_lines);
  AFDO_VEC_FOR_EACH (file, listing->files)
    if ((*file)->max_count >= min_count)
      listed_file_read (*file, min_count, options, diag);
  return check_texts (listing, options, diag);
}

void
source_listing_free (struct source_listing *listing)
{
  AFDO_VEC_FOR_EACH (file, listing->files)
    {
      AFDO_VEC_FOR_EACH (line, (*file)->lines)
	free (line->text);
      AFDO_VEC_FREE ((*file)->lines);
      AFDO_VEC_FREE ((*file)->landmarks);
      free ((*file)->found);
      free ((*file)->counts.items);
      free ((*file)->events.items);
      free (*file);
    }
  AFDO_VEC_FREE (listing->files);
  AFDO_VEC_FOR_EACH (places, listing->places)
    AFDO_VEC_FREE (*places);
  AFDO_VEC_FREE (listing->places);
  AFDO_VEC_FREE (listing->borrowed);
  afdo_profile_free (listing->built);
  afdo_name_table_free (&listing->names);
  afdo_name_table_free (&listing->paths);
}
