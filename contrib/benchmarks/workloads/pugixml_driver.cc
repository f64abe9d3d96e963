/* Load XML files, run a file of XPath queries on each, and write it out.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include <fstream>
#include <string>

#include "driver.h"
#include "pugixml.hpp"

namespace
{

/* An output that keeps only a checksum.  */

struct checksum_writer : pugi::xml_writer
{
  unsigned long sum = 0;

  void
  write (const void *data, size_t size) override
  {
    sum = checksum (sum, static_cast<const char *> (data), size);
  }
};

/* Print the result of the query TEXT on DOCUMENT.  */

void
run_query (const pugi::xml_document &document, const std::string &text)
{
  pugi::xpath_query query (text.c_str ());
  if (query.return_type () != pugi::xpath_type_node_set)
    {
      printf ("%s\n", query.evaluate_string (document).c_str ());
      return;
    }

  pugi::xpath_node_set found = query.evaluate_node_set (document);
  found.sort ();
  checksum_writer writer;
  for (const pugi::xpath_node &item : found)
    item.node ().print (writer, "", pugi::format_raw);
  printf ("%zu %lx\n", found.size (), writer.sum);
}

}

int
main (int argc, char **argv)
{
  for (int i = 2; i < argc; i++)
    {
      pugi::xml_document document;
      pugi::xml_parse_result result = document.load_file (argv[i]);
      if (!result)
	fail (argv[i], result.description ());

      std::ifstream queries (argv[1]);
      for (std::string line; std::getline (queries, line);)
	run_query (document, line);

      pugi::xml_document copy;
      copy.append_copy (document.document_element ());
      checksum_writer writer;
      copy.save (writer);
      printf ("%s %lx\n", argv[i], writer.sum);
    }
  return 0;
}
