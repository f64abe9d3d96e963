/* Printing a profile as text, as JSON, beside its source or as a page.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DUMP_PROFILE_H
#define AFDO_DUMP_PROFILE_H

#include "profile/profile_file.h"

struct dump_profile_options
{
  bool json;

  /* Show what GCC reads, even if the file has the source profile.  */
  bool lowered;

  /* Show C++ names as the source has them.  JSON never does.  */
  bool demangle;

  /* The only name whose functions are shown, or NULL.  */
  const char *function;

  /* Show the counts beside the source.  */
  bool annotate;

  /* The file to write a web page to, or NULL.  */
  const char *html;

  /* For those two: the binary that says where the functions are defined, and
     the directory that the sources have moved to.  Either may be NULL.  */
  const char *binary;
  const char *source_dir;
};

/* A profile that is ready to print.  */

struct profile_view
{
  /* The name of its file, for messages.  */
  const char *name;

  /* A large program's whole profile takes several times the memory of its
     outline, so that is read where it will do.  FILE then has the rest.  */
  struct afdo_profile *profile;
  bool is_outline;
  struct afdo_profile_file file;

  /* The version of the file's stock part, and whether PROFILE is that.  */
  unsigned version;
  bool lowered;

  /* The functions to show, with their totals, hottest first.  */
  AFDO_VEC (struct afdo_ranked_instance) functions;
  uint64_t total;
};

/* Fill *VIEW with what OPTIONS ask for of the profile in the file PATH.  */
extern bool profile_view_read (struct profile_view *view, const char *path,
			       const struct dump_profile_options *options,
			       struct afdo_diagnostics *diag);

/* Return the whole of function number RANK of VIEW.  The one before it may be
   emptied.  */
extern const struct afdo_instance *
profile_view_function (const struct profile_view *view, size_t rank);

/* Make the graph of VIEW at GRAPH whole.  */
extern void profile_view_fill_in_graph (const struct profile_view *view,
					struct afdo_graph **graph);

/* Release VIEW, which may be all zeros or the result of a failure.  */
extern void profile_view_free (struct profile_view *view);

/* Print the profile in the file PATH to standard output.  */
extern bool dump_profile (const char *path,
			  const struct dump_profile_options *options,
			  struct afdo_diagnostics *diag);

/* The forms of output.  */
extern void dump_profile_text (const struct profile_view *view, bool demangle);
extern void dump_profile_json (const struct profile_view *view);
extern bool dump_profile_source (const struct profile_view *view,
				 const struct dump_profile_options *options,
				 struct afdo_diagnostics *diag);
extern bool dump_profile_html (const struct profile_view *view,
			       const struct dump_profile_options *options,
			       struct afdo_diagnostics *diag);

/* Return, in new memory, the symbol NAME as the source has it.  */
extern char *readable_name (const char *name);

/* Print SYMBOL to standard output, with its file if it has one.  */
extern void dump_symbol (const struct afdo_symbol *symbol, bool demangle);

/* Print to standard output those of EVENTS that are of LINE, each after a
   space, and end the line.  */
extern void dump_events (const struct afdo_counts *events, int32_t line);

/* A word for each enum afdo_code_event.  */
extern const char *const event_names[AFDO_N_CODE_EVENTS];

/* A word for each bit of enum afdo_evidence and of enum afdo_count_unit, and
   then NULL.  */
extern const char *const evidence_names[], *const count_unit_names[];

#endif /* AFDO_DUMP_PROFILE_H */
