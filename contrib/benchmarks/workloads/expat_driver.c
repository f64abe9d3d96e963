/* Parse each XML file named on the command line, and sum up its events.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include <string.h>

#include "driver.h"
#include "expat.h"

/* How many bytes the parser gets at a time.  */
#define CHUNK_SIZE 8192

/* Add the element NAME and its ATTRIBUTES to the checksum at DATA.  */

static void
start_element (void *data, const char *name, const char **attributes)
{
  unsigned long *sum = data;
  *sum = checksum (*sum, name, strlen (name));
  for (; *attributes; attributes++)
    *sum = *sum * 31 + strlen (*attributes);
}

/* Add the end of the element NAME to the checksum at DATA.  */

static void
end_element (void *data, const char *name)
{
  unsigned long *sum = data;
  *sum = *sum * 31 + name[0];
}

/* Add the SIZE bytes of TEXT to the checksum at DATA.  */

static void
character_data (void *data, const char *text, int size)
{
  unsigned long *sum = data;
  *sum = checksum (*sum, text, size);
}

int
main (int argc, char **argv)
{
  for (int i = 1; i < argc; i++)
    {
      size_t size;
      char *text = read_file (argv[i], &size);
      unsigned long sum = 0;

      XML_Parser parser = XML_ParserCreateNS (NULL, '|');
      XML_SetHashSalt (parser, 1);
      XML_SetUserData (parser, &sum);
      XML_SetElementHandler (parser, start_element, end_element);
      XML_SetCharacterDataHandler (parser, character_data);
      for (size_t done = 0; done < size; done += CHUNK_SIZE)
	{
	  int last = size - done <= CHUNK_SIZE;
	  if (!XML_Parse (parser, text + done, last ? size - done : CHUNK_SIZE,
			  last))
	    fail (argv[i], XML_ErrorString (XML_GetErrorCode (parser)));
	}
      XML_ParserFree (parser);

      printf ("%s %lx\n", argv[i], sum);
      free (text);
    }
  return 0;
}
