/* The source lines and inline scopes of machine code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DEBUG_INFO_H
#define AFDO_DEBUG_INFO_H

#include "support/cursor.h"
#include "support/diagnostic.h"
#include "support/progress.h"

struct elf_function;
struct elf_image;

/* The DWARF of a binary, wherever it is kept.  The strings and producers
   that it hands out last until it is closed.  */
struct debug_info;

enum debug_compiler
{
  DEBUG_COMPILER_OTHER,
  DEBUG_COMPILER_GCC,
  DEBUG_COMPILER_CLANG,
  DEBUG_COMPILER_ASSEMBLER
};

/* What made a unit.  */

struct debug_producer
{
  /* DW_AT_producer, or an empty string.  */
  const char *text;

  enum debug_compiler compiler;

  /* The compiler's release, such as 12, or 0 if that is unknown.  */
  unsigned release;

  /* True if GCC made the code at link time.  */
  bool lto;
};

/* A function as the source defines it.  */

struct debug_definition
{
  /* The Dwarf_Die.addr that it was read from.  */
  const void *key;

  /* Numbers the definitions that one worker is given, from 0.  */
  size_t number;

  /* The mangled or asm name, or NULL: GCC gives none for C, nor for C++
     functions without external linkage.  */
  const char *linkage_name;

  /* The unqualified name, or NULL.  */
  const char *name;

  /* Where the definition has the name.  Where DWARF does not say, as for code
     that the compiler made up, the lowest line of its code, or NULL and 0.  */
  const char *file;
  uint32_t line;

  /* The column of the name, or 0.  */
  uint32_t column;

  bool external;
  bool artificial;

  /* True if it is written in C or C++ and has no mangled LINKAGE_NAME, so that
     its symbol is NAME unless it is mangled or has an asm label.  */
  bool c_name;

  /* True if DWARF has no line for it; and, while one is being found, if its
     code is on more than one.  */
  bool lineless, several_lines;
};

#define DEBUG_NO_SCOPE UINT32_MAX

/* A function's own body, or a body that was inlined into it.  */

struct debug_scope
{
  /* The scopes of one visit share this if they share an abstract DIE.  */
  const struct debug_definition *definition;

  /* The index of the scope that made the call, which is below this scope's
     own, and the place of the call.  DEBUG_NO_SCOPE and zeros for scope 0.  */
  uint32_t parent;
  uint32_t call_line;
  uint32_t call_column;
  uint32_t call_discriminator;

  /* How many scopes are above it, and how many DIEs.  */
  uint32_t depth, die_depth;

  /* Where the body is entered: DW_AT_entry_pc, or else the start of its first
     range.  ENTRY_VIEW tells which of the rows at that address is the first
     one inside.  */
  uint64_t entry;
  uint32_t entry_view;

  /* True if ENTRY comes from DW_AT_entry_pc.  */
  bool has_entry;

  /* True if the line of DEFINITION is a guess that may be one off, as for a
     lambda under -g1.  */
  bool start_uncertain;
};

/* A row of the line table, with the scope that it belongs to.  */

struct debug_row
{
  /* The code is from ADDRESS up to ADDRESS + SIZE.  Of the rows at one address
     only the last has a size; the others mark statements that begin there and
     have no instruction of their own.  A row that runs through several scopes
     is cut into one for each, and only the first piece keeps IS_STMT.  */
  uint64_t address;
  uint32_t size;

  /* An index into the function's scopes.  For a row with code, that is the
     innermost scope that holds the code.  For an empty row DWARF does not
     say: it is the scope, of those that touch ADDRESS, that best fits the
     row's file, line and view.  */
  uint32_t scope;

  /* NULL if unknown.  Within a visit, equal names are equal pointers, here
     and in the definitions.  */
  const char *file;

  /* Line 0 is code that belongs to no line.  */
  uint32_t line;
  uint32_t column;
  uint32_t discriminator;

  /* The row's location view: its rank among the rows at ADDRESS.  */
  uint16_t view;

  bool is_stmt;
};

/* What DWARF says about a function and its cold part.  */

struct debug_function
{
  /* The function's symbol or, if DWARF describes one of its aliases, that.  */
  const char *name;

  /* The name of its unit, or NULL, and what made that.  */
  const char *unit_name;
  const struct debug_producer *producer;

  /* Scope 0 is the function itself, and the rest follow in preorder.  */
  const struct debug_scope *scopes;
  size_t n_scopes;

  /* Sorted by address, then in the order of the line program.  */
  const struct debug_row *rows;
  size_t n_rows;
};

/* Open the debug information of IMAGE, which must outlast it.  If there is
   none, say how to get some and return NULL.  */
extern struct debug_info *debug_info_open (const struct elf_image *image,
					   struct afdo_diagnostics *diag);

/* Release INFO, which may be NULL.  */
extern void debug_info_close (struct debug_info *info);

/* Return the contents, relocated, of the section NAME in the file that holds
   INFO.  They are empty if it has none.  */
extern struct afdo_cursor debug_info_section (const struct debug_info *info,
					      const char *name);

/* Take the file that holds INFO out of our memory until it is read again.  */
extern void debug_info_release (const struct debug_info *info);

/* Return a producer of the compiler and release that made most of INFO's
   code, sampled or not.  */
extern const struct debug_producer *
debug_info_main_producer (struct debug_info *info);

/* Return the number of units in INFO.  */
extern size_t debug_info_n_units (const struct debug_info *info);

/* Return a new string with the path of the main file of unit number INDEX, as
   a definition would have it, or NULL if that is not at hand.  */
extern char *debug_info_unit_path (const struct debug_info *info,
				   size_t index);

/* Take FUNCTION, the description of wanted function number INDEX.  Its
   arrays and definitions last until the return.  WORKER is below the number
   of jobs, and no two calls with the same WORKER run at once.  Return false
   to stop the visit.  */
typedef bool debug_visitor (void *context, unsigned worker, size_t index,
			    const struct debug_function *function);

/* Call VISITOR, at most once each, for those of the N_FUNCTIONS FUNCTIONS
   that INFO describes.  FUNCTIONS are sorted by address.  The calls come in
   any order from up to JOBS threads, and each unit is read once.  Return
   false if the DWARF is damaged, lacks a file or describes neither FUNCTIONS
   nor main, or if VISITOR did.  */
extern bool debug_info_visit (struct debug_info *info,
			      const struct elf_function *const *functions,
			      size_t n_functions, unsigned jobs,
			      debug_visitor *visitor, void *context,
			      const struct afdo_progress *progress,
			      struct afdo_diagnostics *diag);

#endif /* AFDO_DEBUG_INFO_H */
