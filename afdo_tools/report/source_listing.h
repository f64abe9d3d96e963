/* A profile's counts on the lines of its source files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SOURCE_LISTING_H
#define AFDO_SOURCE_LISTING_H

#include "report/dump_profile.h"
#include "support/name_table.h"

/* A line of a source file, to be shown.  */

struct listed_line
{
  uint32_t number;

  /* How often it ran, over all its copies, if it has code that the profile
     knows.  */
  bool has_count;
  uint64_t count;

  /* With spaces for tabs.  Empty if the file could not be read.  */
  char *text;
};

/* Something that the binary says is in a source file.  */

struct landmark
{
  uint32_t line;

  /* Where a token begins, or 0 if that is unknown.  */
  uint32_t column;

  /* The name of the function that is defined there, or NULL.  */
  const char *name;
};

/* How a text fits the landmarks of a file.  */

struct source_fit
{
  /* The first line that cannot be the one that was compiled, and the first
     that can only if it was preprocessed apart.  Either may be 0.  */
  uint32_t wrong_line, mismatched_line;

  /* How many lines have landmarks, and how many of those are mismatched.  */
  uint32_t n_lines, n_mismatched;
};

struct listed_file
{
  /* The name that the debug information gives.  */
  const char *path;

  /* The counts by line number, their sum and the largest.  */
  struct afdo_counts counts;
  uint64_t total, max_count;

  /* The events by line number.  */
  struct afdo_counts events;

  /* What its text must have, in order.  */
  AFDO_VEC (struct landmark) landmarks;

  /* True if it has code of C or C++ without being named so, as the input of a
     generator has.  */
  bool is_foreign;

  /* Once its text has been read: the name that it was found under, how it
     fits, and whether it has counts past its end.  */
  char *found;
  struct source_fit fit;
  bool is_short;

  /* The lines that are hot enough to show and those around them, in order.  */
  AFDO_VEC (struct listed_line) lines;
};

/* Where a function is defined.  */

struct source_place
{
  struct listed_file *file;
  uint32_t line;

  /* The symbol that has its fingerprint in the binary.  */
  const struct afdo_symbol *built;

  /* True if it has been given counts.  */
  bool is_used;
};

typedef AFDO_VEC (struct source_place) source_places;

/* A line that the function BUILT takes from another FILE, by #line or
   #include.  Its position counts from the function's line all the same.  */

struct borrowed_line
{
  const struct afdo_symbol *built;
  int32_t offset;
  struct listed_file *file;
  uint32_t line;
};

struct source_listing
{
  /* Hottest first.  */
  AFDO_VEC (struct listed_file *) files;

  /* The sum of the counts of all lines, and the largest of them.  */
  uint64_t total;
  uint64_t max_count;

  /* By the number of a name less one, the functions that have it.  */
  AFDO_VEC (source_places) places;

  /* Sorted by function and offset.  */
  AFDO_VEC (struct borrowed_line) borrowed;

  /* The names of the functions, without suffixes, and those of the files.  */
  struct afdo_name_table names, paths;

  /* Its symbols have the binary's fingerprints.  NULL if there is no binary.
   */
  struct afdo_profile *built;
};

/* Fill *LISTING with the counts of VIEW, for the binary and the source
   directories of OPTIONS.  List about the MAX_LINES hottest lines.  */
extern bool source_listing_init (struct source_listing *listing,
				 const struct profile_view *view,
				 const struct dump_profile_options *options,
				 size_t max_lines,
				 struct afdo_diagnostics *diag);

/* Release LISTING, which may be all zeros or the result of a failure.  */
extern void source_listing_free (struct source_listing *listing);

/* Return where the function SYMBOL of a profile is defined, or NULL.  */
extern struct source_place *
source_listing_place (struct source_listing *listing,
		      const struct afdo_symbol *symbol);

/* Fill in the lines of FILE: those with a count of at least MIN_COUNT, which
   is not 0, and their neighbors.  Look for it as OPTIONS say.  */
extern void listed_file_read (struct listed_file *file, uint64_t min_count,
			      const struct dump_profile_options *options,
			      struct afdo_diagnostics *diag);

/* The lines of a source file, as they are.  */
typedef AFDO_VEC (char *) source_lines;

/* Return how TEXT fits the landmarks of FILE.  */
extern struct source_fit listed_file_fit (const struct listed_file *file,
					  const source_lines *text);

/* Return true if PATH is named as C or C++ is.  */
extern bool is_named_as_c (const char *path);

#endif /* AFDO_SOURCE_LISTING_H */
