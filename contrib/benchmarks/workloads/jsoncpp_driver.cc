/* Parse each JSON file named, index its strings, and write it out again.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include <memory>
#include <string>

#include "driver.h"
#include "json/json.h"

/* Count in INDEX how often each short string occurs in VALUE.  */

static void
index_strings (const Json::Value &value, Json::Value &index)
{
  if (value.isString () && value.asString ().size () < 12)
    {
      Json::Value &count = index[value.asString ()];
      count = count.asInt () + 1;
    }
  for (const Json::Value &member : value)
    index_strings (member, index);
}

/* Return the value that the SIZE bytes of TEXT, read from PATH, stand for.  */

static Json::Value
parse (const char *path, const char *text, size_t size)
{
  std::unique_ptr<Json::CharReader> reader (
    Json::CharReaderBuilder ().newCharReader ());
  Json::Value value;
  std::string errors;
  if (!reader->parse (text, text + size, &value, &errors))
    fail (path, errors.c_str ());
  return value;
}

int
main (int argc, char **argv)
{
  for (int i = 1; i < argc; i++)
    {
      size_t size;
      char *text = read_file (argv[i], &size);
      Json::Value document = parse (argv[i], text, size);
      free (text);

      Json::Value index (Json::objectValue);
      index_strings (document, index);

      std::string written
	= Json::writeString (Json::StreamWriterBuilder (), document);
      if (parse (argv[i], written.data (), written.size ()) != document)
	fail (argv[i], "did not survive the round trip");
      printf ("%s %u %lx\n", argv[i], index.size (),
	      checksum (0, written.data (), written.size ()));
    }
  return 0;
}
