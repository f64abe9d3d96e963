/* Print what the library sees in a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Usage: show-binary [-j JOBS] [-d SYMDIR] QUESTION BINARY [ARGUMENT...]

   functions   each function: name, size, and what it is linked to
   rows        each row of each function, with its stack of scopes
   count       only the numbers of functions, scopes and rows
   producer    the compiler that made most of the code
   offset      the function and place at each file offset in ARGUMENTS
   pointer     the same for the pointer at each symbol in ARGUMENTS
   import      the function that a call to each address in ARGUMENTS reaches

   Addresses are shown from the start of their function, so that the output
   does not depend on the linker.  */

#include "binary/elf_image.h"
#include "binary/symbol_dirs.h"
#include "commands/command.h"
#include "dwarf/debug_info.h"

/* What is printed of one function, kept so that the order is fixed.  */

struct listing
{
  char *text;
  size_t n_scopes;
  size_t n_rows;
};

struct listings
{
  const struct elf_function **functions;
  struct listing *items;
  bool only_count;
};

static void
show_functions (const struct elf_image *image)
{
  size_t n;
  const struct elf_function *all = elf_image_functions (image, &n);

  for (size_t i = 0; i < n; i++)
    {
      printf ("%s %" PRIu64, *all[i].name ? all[i].name : "?",
	      all[i].end - all[i].start);
      if (all[i].parent)
	printf (" parent=%s/%" PRIu64, all[i].parent->name,
		all[i].parent->end - all[i].parent->start);
      for (size_t j = 0; j < all[i].n_aliases; j++)
	printf (" alias=%s", all[i].aliases[j]);
      putchar ('\n');
    }
}

/* Print ROW of FUNCTION, whose symbol is SYMBOL, to STREAM.  After the place
   come the scopes, innermost first, as NAME@DECLARATION:LINE.DISCRIMINATOR. */

static void
show_row (FILE *stream, const struct elf_function *symbol,
	  const struct debug_function *function, const struct debug_row *row)
{
  bool cold = row->address < symbol->start || row->address >= symbol->end;
  uint32_t line = row->line;
  uint32_t discriminator = row->discriminator;

  fprintf (stream, "%s%s+%" PRIu64 " %" PRIu32 " %c %s:%" PRIu32,
	   function->name, cold ? ".cold" : "",
	   row->address - (cold ? symbol->cold : symbol)->start, row->size,
	   row->is_stmt ? 's' : '-', row->file ? lbasename (row->file) : "?",
	   row->column);
  for (uint32_t i = row->scope; i != DEBUG_NO_SCOPE;
       i = function->scopes[i].parent)
    {
      const struct debug_definition *own = function->scopes[i].definition;

      fprintf (stream, " %s@%" PRIu32 ":%" PRIu32 ".%" PRIu32,
	       own->linkage_name ?: own->name ?: "?", own->line, line,
	       discriminator);
      line = function->scopes[i].call_line;
      discriminator = function->scopes[i].call_discriminator;
    }
  fputc ('\n', stream);
}

static bool
list_function (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index,
	       const struct debug_function *function)
{
  const struct listings *listings = context;
  struct listing *listing = &listings->items[index];
  size_t size;

  listing->n_scopes = function->n_scopes;
  listing->n_rows = function->n_rows;
  if (listings->only_count)
    return true;

  FILE *stream = open_memstream (&listing->text, &size);
  for (size_t i = 0; i < function->n_rows; i++)
    show_row (stream, listings->functions[index], function,
	      &function->rows[i]);
  return fclose (stream) == 0;
}

/* Print the rows of all of IMAGE's functions, or if ONLY_COUNT the totals. */

static void
show_rows (const struct elf_image *image, struct debug_info *info,
	   bool only_count, unsigned jobs, struct afdo_diagnostics *diag)
{
  size_t n, n_wanted = 0, n_described = 0, n_scopes = 0, n_rows = 0;
  const struct elf_function *all = elf_image_functions (image, &n);
  struct listings listings = { XNEWVEC (const struct elf_function *, n),
			       XCNEWVEC (struct listing, n), only_count };

  for (size_t i = 0; i < n; i++)
    if (!all[i].parent)
      listings.functions[n_wanted++] = &all[i];
  debug_info_visit (info, listings.functions, n_wanted, jobs, list_function,
		    &listings, NULL, diag);

  for (size_t i = 0; i < n_wanted; i++)
    {
      n_described += listings.items[i].n_scopes != 0;
      n_scopes += listings.items[i].n_scopes;
      n_rows += listings.items[i].n_rows;
      fputs (listings.items[i].text ?: "", stdout);
      free (listings.items[i].text);
    }
  if (only_count)
    printf ("%zu of %zu functions, %zu scopes, %zu rows\n", n_described,
	    n_wanted, n_scopes, n_rows);
  free (listings.functions);
  free (listings.items);
}

static void
show_producer (struct debug_info *info)
{
  static const char *const names[] = { "other", "gcc", "clang", "assembler" };
  const struct debug_producer *producer = debug_info_main_producer (info);

  printf ("%s %u%s\n", names[producer->compiler], producer->release,
	  producer->lto ? " lto" : "");
}

/* Answer QUESTION about ARGUMENT in IMAGE.  */

static void
show_place (const struct elf_image *image, const char *question,
	    const char *argument)
{
  uint64_t address = strtoull (argument, NULL, 0);
  bool found;

  if (strcmp (question, "import") == 0)
    {
      printf ("%s%s\n", elf_image_import_name (image, address) ?: "-",
	      elf_image_import_definition (image, address) ? " defined" : "");
      return;
    }
  if (strcmp (question, "offset") == 0)
    found = elf_image_offset_to_address (image, address, &address);
  else
    found = (elf_image_symbol_address (image, argument, &address)
	     && elf_image_read_pointer (image, address, &address));

  const struct elf_function *function
    = found ? elf_image_function_at (image, address) : NULL;
  if (function)
    printf ("%s+%" PRIu64 "\n", function->name, address - function->start);
  else
    puts ("-");
}

/* Answer QUESTION about IMAGE and ARGUMENTS, which end in NULL.  */

static void
answer (const struct elf_image *image, const char *question, char **arguments,
	unsigned jobs, struct afdo_diagnostics *diag)
{
  struct debug_info *info = NULL;

  if (strcmp (question, "functions") == 0)
    show_functions (image);
  else if (*arguments)
    while (*arguments)
      show_place (image, question, *arguments++);
  else if (!(info = debug_info_open (image, diag)))
    return;
  else if (strcmp (question, "producer") == 0)
    show_producer (info);
  else
    show_rows (image, info, strcmp (question, "count") == 0, jobs, diag);
  debug_info_close (info);
}

int
main (int argc, char **argv)
{
  struct afdo_diagnostics diag = { 0 };
  struct symbol_dirs *dirs = NULL;
  const char *directory = NULL;
  unsigned jobs = 1;

  command_start ("show-binary");
  for (int option; (option = getopt (argc, argv, "d:j:")) != -1;)
    if (option == 'd')
      directory = optarg;
    else if (option == 'j')
      jobs = command_parse_number ("-j", optarg, 1, 64);
    else
      command_usage_error ("the options are -d and -j");
  if (argc - optind < 2)
    command_usage_error ("give a question and a binary");

  if (!directory || (dirs = symbol_dirs_scan (&directory, 1, &diag)))
    {
      struct elf_image *image = elf_image_open (argv[optind + 1], dirs, &diag);

      if (image)
	answer (image, argv[optind], argv + optind + 2, jobs, &diag);
      elf_image_close (image);
    }
  symbol_dirs_free (dirs);
  return command_finish (&diag);
}
