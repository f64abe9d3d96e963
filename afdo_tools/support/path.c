/* The names of source files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/path.h"

#include "support/system.h"

/* Remove the empty and "." components from PATH, and each ".." together with
   the component before it.  Units spell the path of one header in many
   ways.  */

static void
simplify_path (char *path)
{
  char *root = path + (*path == '/');
  char *out = root;
  size_t n_removable = 0;

  for (const char *in = root; *in;)
    {
      size_t length = strcspn (in, "/");
      bool up = length == 2 && in[0] == '.' && in[1] == '.';

      if (up && n_removable > 0)
	{
	  out = memrchr (root, '/', out - root) ?: root;
	  n_removable--;
	}
      else if (length > 1 || (length == 1 && *in != '.'))
	{
	  if (out != root)
	    *out++ = '/';
	  out = (char *) memmove (out, in, length) + length;
	  n_removable += !up;
	}
      in += length + (in[length] == '/');
    }
  *out = '\0';
}

char *
afdo_path_from (const char *folder, const char *path)
{
  char *joined
    = (folder && *folder && *path != '/' ? afdo_format ("%s/%s", folder, path)
					 : xstrdup (path));

  simplify_path (joined);
  return joined;
}
