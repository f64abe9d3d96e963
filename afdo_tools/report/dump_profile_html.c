/* Writing a profile as one web page.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The page has no scripts and loads nothing, and its policy says so.  Every
   name and line of source goes through afdo_print_html, and none is ever part
   of an identifier or a link.  */

#include "report/source_listing.h"
#include "support/escape.h"
#include "support/output_file.h"

/* What keeps the page of a large program small enough for a browser.  All the
   numbers here are matters of taste; afdo_dump(1) lists most.  */
#define SHOWN_FUNCTIONS 200
#define SHOWN_LINES 5000
#define SHOWN_DEPTH 24
#define SHOWN_ROWS 6

/* If no function has this part of the counts, as in a compiler, one row for
   them all would be only slivers.  */
#define FLAT_SHARE 0.1

/* The smallest box of the picture as a part of its row, and the smallest
   branch of a tree as a part of its function.  */
#define SMALLEST_BOX 0.002
#define SMALLEST_BRANCH 0.01

/* A narrower box has no room for a name.  */
#define SMALLEST_LABEL 0.02

/* A count is one level of heat cooler for each step that it is smaller.  */
#define HEAT_LEVELS 6
#define HEAT_STEP 3

static const char head[] = "\
<!DOCTYPE html>\n\
<html lang=en>\n\
<meta charset=utf-8>\n\
<meta name=viewport content='width=device-width'>\n\
<meta http-equiv=Content-Security-Policy\n\
 content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
<style>\n\
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }\n\
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem }\n\
h1, h3, summary, li { overflow-wrap: anywhere }\n\
h1 { font-size: 1.5rem; margin-bottom: 0 }\n\
h2 { font-size: 1.2rem; margin: 2rem 0 0 }\n\
h3 { font-size: 1rem; margin: 1.5rem 0 .3rem }\n\
p { margin: .2rem 0 .7rem }\n\
a { color: inherit; text-decoration-color: #8888 }\n\
small { opacity: .7; font-weight: normal }\n\
code, table { font: 13px/1.45 ui-monospace, monospace }\n\
.row { display: flex; align-items: flex-start }\n\
body > .row { margin-bottom: 8px }\n\
.row div { min-width: 0 }\n\
.row a { display: block; height: 26px; font: 12px/26px ui-monospace, monospace;\n\
 text-indent: 4px; white-space: nowrap; overflow: hidden;\n\
 text-overflow: ellipsis; text-decoration: none;\n\
 box-shadow: inset -1px -1px Canvas }\n\
.row a:hover { outline: 1px solid; outline-offset: -1px }\n\
details, .leaf { border-top: 1px solid #8883; padding: .15rem 0 }\n\
.leaf { padding-left: 1em }\n\
summary { cursor: pointer }\n\
ul { list-style: none; margin: 0; padding-left: 1.6rem }\n\
.share { display: inline-block; width: 4.2em; padding-right: .3em;\n\
 margin-right: .4em; text-align: right; font-variant-numeric: tabular-nums }\n\
.source { overflow-x: auto; border: 1px solid #8884 }\n\
table { border-collapse: collapse; width: 100% }\n\
td { padding: 0 .6em; white-space: pre; text-align: right }\n\
td:first-child { min-width: 7em }\n\
td:nth-child(2) { opacity: .6; min-width: 3em }\n\
td:last-child { text-align: left; width: 100% }\n\
tr { scroll-margin-top: 40vh }\n\
.gap td { border-top: 1px dashed #8888 }\n\
:target { outline: 2px solid #38f; outline-offset: -2px }\n\
.h1 { background: #fc33 } .h2 { background: #fb35 }\n\
.h3 { background: #f936 } .h4 { background: #f727 }\n\
.h5 { background: #f528 } .h6 { background: #f329 }\n\
.h0 { background: #8882 }\n\
</style>\n";

struct page
{
  FILE *stream;
  const struct profile_view *view;

  /* The count that fills a row of the picture.  */
  uint64_t row_total;

  /* All zeros without a binary.  */
  struct source_listing listing;
};

/* Return the level of heat of COUNT, where the hottest is MAXIMUM.  */

static unsigned
heat (uint64_t count, uint64_t maximum)
{
  unsigned level = HEAT_LEVELS;

  for (; level > 1 && count <= maximum / HEAT_STEP; level--)
    maximum /= HEAT_STEP;
  return count == 0 ? 0 : level;
}

/* Return the level of heat of a function or an inlined call with TOTAL.  */

static unsigned
tree_heat (struct page *page, uint64_t total)
{
  return heat (total, page->view->functions.items[0].total);
}

static double
percent (struct page *page, uint64_t total)
{
  return 100.0 * total / page->view->total;
}

static void
print_name (struct page *page, const struct afdo_instance *instance)
{
  char *name = readable_name (instance->symbol->name);

  afdo_print_html (page->stream, name);
  free (name);
}

/* Print the name of INSTANCE without its type, scope and arguments.  */

static void
print_short_name (struct page *page, const struct afdo_instance *instance)
{
  const char *symbol = instance->symbol->name;
  char *name = cplus_demangle_v3 (symbol, DMGL_NO_OPTS) ?: xstrdup (symbol);
  char *start = name;
  int depth = 0;

  for (char *c = name; *c; c++)
    {
      depth += (*c == '<' || *c == '(') - (*c == '>' || *c == ')');
      if (depth == 0 && c[0] == ':' && c[1] == ':')
	start = c + 2;
    }
  if (*start && strncmp (start, "operator", strlen ("operator")) != 0)
    start[1 + strcspn (start + 1, "<")] = '\0';
  afdo_print_html (page->stream, start);
  free (name);
}

/* Print the link to the hottest line of INSTANCE, as an attribute, if the page
   has that line.  */

static void
print_source_link (struct page *page, const struct afdo_instance *instance)
{
  const struct source_place *place
    = page->listing.built
	? source_listing_place (&page->listing, instance->symbol)
	: NULL;
  const struct afdo_count *hottest = instance->counts.items;

  if (!place || instance->counts.length == 0)
    return;
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    if (entry->count > hottest->count)
      hottest = entry;

  int64_t number = (int64_t) place->line + hottest->position.line;
  size_t index = 0;
  while (page->listing.files.items[index] != place->file)
    index++;
  AFDO_VEC_FOR_EACH (line, place->file->lines)
    if (line->number == number)
      fprintf (page->stream, " href=#s%zu-%" PRIu32, index, line->number);
}

typedef AFDO_VEC (struct afdo_ranked_instance) ranked_calls;

/* Return the calls inlined into INSTANCE, which is DEPTH calls deep, that have
   a total above LEAST, hottest first.  */

static ranked_calls
hot_calls (const struct afdo_instance *instance, unsigned depth, double least)
{
  ranked_calls calls = { 0 };

  if (depth < SHOWN_DEPTH)
    AFDO_VEC_FOR_EACH (site, instance->callsites)
      {
	struct afdo_ranked_instance call
	  = { site->callee, afdo_instance_total (site->callee) };
	if (call.total > least)
	  AFDO_VEC_PUSH (calls, call);
      }
  AFDO_VEC_SORT (calls, afdo_compare_ranks);
  return calls;
}

/* Draw NODE as its part of WHOLE, over the calls that are inlined into it.  It
   is DEPTH calls deep in function number RANK.  */

static void
print_box (struct page *page, const struct afdo_ranked_instance *node,
	   uint64_t whole, size_t rank, unsigned depth)
{
  ranked_calls calls
    = hot_calls (node->instance, depth, SMALLEST_BOX * page->row_total);

  fprintf (page->stream, "<div style=width:%.3f%%><a class=h%u",
	   100.0 * node->total / whole, tree_heat (page, node->total));
  if (depth == 0)
    fprintf (page->stream, " href=#f%zu", rank);
  else
    print_source_link (page, node->instance);
  fprintf (page->stream, " title=\"%.2f%% ", percent (page, node->total));
  print_name (page, node->instance);
  fputs ("\">", page->stream);
  if (node->total > SMALLEST_LABEL * page->row_total)
    print_short_name (page, node->instance);
  fputs ("</a><div class=row>", page->stream);
  AFDO_VEC_FOR_EACH (call, calls)
    print_box (page, call, node->total, rank, depth + 1);
  fputs ("</div></div>\n", page->stream);
  AFDO_VEC_FREE (calls);
}

/* Print the line of a tree for NODE.  INLINED functions are often templates,
   whose whole names would hide the tree.  */

static void
print_label (struct page *page, const struct afdo_ranked_instance *node,
	     bool inlined)
{
  const struct afdo_instance *instance = node->instance;

  fprintf (page->stream, "<span class='share h%u'>%.2f%%</span> <a",
	   tree_heat (page, node->total), percent (page, node->total));
  print_source_link (page, instance);
  if (inlined)
    {
      fputs (" title=\"", page->stream);
      print_name (page, instance);
      putc ('"', page->stream);
    }
  fputs ("><code>", page->stream);
  if (inlined)
    print_short_name (page, instance);
  else
    print_name (page, instance);
  fputs ("</code></a> <small>", page->stream);
  afdo_print_html (page->stream, lbasename (instance->symbol->file));
  if (*instance->symbol->file && instance->head != 0)
    fputs (", ", page->stream);
  if (instance->head != 0)
    fprintf (page->stream, _ ("entries: %llu"),
	     (unsigned long long) instance->head);
  fputs ("</small>", page->stream);
}

/* List CALLS, which are DEPTH deep, with those inside them that have a total
   above LEAST, and release them.  */

static void
print_tree (struct page *page, ranked_calls calls, unsigned depth,
	    double least)
{
  if (calls.length == 0)
    return;
  fputs ("<ul>\n", page->stream);
  AFDO_VEC_FOR_EACH (call, calls)
    {
      fputs ("<li>", page->stream);
      print_label (page, call, true);
      print_tree (page, hot_calls (call->instance, depth, least), depth + 1,
		  least);
      fputs ("</li>\n", page->stream);
    }
  fputs ("</ul>", page->stream);
  AFDO_VEC_FREE (calls);
}

static void
print_function (struct page *page, size_t rank)
{
  const struct afdo_ranked_instance *function
    = &page->view->functions.items[rank];
  double least = SMALLEST_BRANCH * function->total;
  ranked_calls calls = hot_calls (function->instance, 0, least);
  bool leaf = calls.length == 0;

  if (leaf)
    fprintf (page->stream, "<div class=leaf id=f%zu>", rank);
  else
    fprintf (page->stream, "<details id=f%zu%s><summary>", rank,
	     rank == 0 ? " open" : "");
  print_label (page, function, false);
  fputs (leaf ? "" : "</summary>", page->stream);
  print_tree (page, calls, 1, least);
  fputs (leaf ? "</div>\n" : "</details>\n", page->stream);
}

static void
print_heading (struct page *page, const char *title, const char *text)
{
  fprintf (page->stream, "<h2>%s</h2>\n<p><small>%s</small></p>\n", title,
	   text);
}

/* Return the count that fills a row of the picture of VIEW.  */

static uint64_t
choose_row_total (const struct profile_view *view)
{
  uint64_t hottest
    = view->functions.length ? view->functions.items[0].total : 0;

  return hottest < FLAT_SHARE * view->total ? 2 * hottest : view->total;
}

/* Draw as many of the N hottest functions as fit in the picture.  */

static void
print_picture (struct page *page, size_t n)
{
  const struct afdo_ranked_instance *functions = page->view->functions.items;
  size_t i = 0;

  while (functions[n - 1].total < SMALLEST_BOX * page->row_total)
    n--;
  for (unsigned row = 0; row < SHOWN_ROWS && i < n; row++)
    {
      uint64_t room = page->row_total;

      fputs ("<div class=row>\n", page->stream);
      for (; i < n && functions[i].total <= room; i++)
	{
	  room -= functions[i].total;
	  print_box (page, &functions[i], page->row_total, i, 0);
	}
      fputs ("</div>\n", page->stream);
    }
}

/* Print the picture and the trees of the N hottest functions.  */

static void
print_functions (struct page *page, size_t n)
{
  char *text = afdo_format (
    _ ("A full row is %.3g%% of all counts. Under each function are the calls "
       "that were inlined into it."),
    percent (page, page->row_total));

  print_heading (page, _ ("Where the counts are"), text);
  free (text);
  print_picture (page, n);

  print_heading (page, _ ("Hottest functions"),
		 _ ("Open a function to see its inline tree."));
  for (size_t i = 0; i < n; i++)
    print_function (page, i);
}

/* Print file number INDEX of the listing.  */

static void
print_file (struct page *page, size_t index)
{
  const struct listed_file *file = page->listing.files.items[index];
  FILE *stream = page->stream;

  if (file->lines.length == 0)
    return;
  fputs ("<h3>", stream);
  afdo_print_html (stream, file->path);
  fprintf (stream, " <small>%.2f%%</small></h3>\n<div class=source><table>\n",
	   100.0 * file->total / page->listing.total);
  AFDO_VEC_FOR_EACH (line, file->lines)
    {
      bool gap
	= line != file->lines.items && line[-1].number + 1 != line->number;

      fprintf (stream, "<tr id=s%zu-%" PRIu32 " class='%s", index,
	       line->number, gap ? "gap " : "");
      if (line->has_count)
	fprintf (stream, "h%u'><td>%" PRIu64,
		 heat (line->count, page->listing.max_count), line->count);
      else
	fputs ("'><td>", stream);
      fprintf (stream, "<td>%" PRIu32 "<td>", line->number);
      afdo_print_html (stream, line->text);
      putc ('\n', stream);
    }
  fputs ("</table></div>\n", stream);
}

static void
print_page (struct page *page)
{
  const struct profile_view *view = page->view;
  FILE *stream = page->stream;
  size_t n_ran = 0;

  AFDO_VEC_FOR_EACH (function, view->functions)
    n_ran += function->total != 0;

  fprintf (stream, "%s<title>", head);
  afdo_print_html (stream, lbasename (view->name));
  fputs ("</title>\n<h1>", stream);
  afdo_print_html (stream, lbasename (view->name));
  fputs ("</h1>\n<p>", stream);
  fprintf (stream, _ ("Functions that ran: %zu. Total count: %llu."), n_ran,
	   (unsigned long long) view->total);
  fprintf (stream, " %s</p>\n",
	   view->lowered ? _ ("These are the counts that GCC reads.")
			 : _ ("Counts are estimated from samples."));
  if (n_ran == 0)
    return;

  print_functions (page, MIN (n_ran, SHOWN_FUNCTIONS));
  print_heading (
    page, _ ("Source"),
    page->listing.built
      ? _ ("How often the hottest lines ran, over all their copies.")
      : _ ("Give afdo_dump --binary to see the source here."));
  for (size_t i = 0; i < page->listing.files.length; i++)
    print_file (page, i);
}

bool
dump_profile_html (const struct profile_view *view,
		   const struct dump_profile_options *options,
		   struct afdo_diagnostics *diag)
{
  struct page page = { .view = view, .row_total = choose_row_total (view) };
  struct afdo_output output;
  bool ok = (!options->binary
	     || source_listing_init (&page.listing, view, options, SHOWN_LINES,
				     diag))
	    && afdo_output_open (&output, options->html, diag);

  if (ok)
    {
      page.stream = output.stream;
      print_page (&page);
      ok = afdo_output_close (&output, diag);
    }
  source_listing_free (&page.listing);
  return ok;
}
