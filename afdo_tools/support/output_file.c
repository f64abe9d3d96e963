/* Output that appears whole or not at all.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/output_file.h"

#include <sys/stat.h>
#include <unistd.h>

/* The temporary file of the open output.  */
static char *_Atomic pending;

bool
afdo_output_spares (const char *name, const char *input,
		    struct afdo_diagnostics *diag)
{
  struct stat written, source;

  if (!name || !input || stat (name, &written) != 0
      || stat (input, &source) != 0 || !S_ISREG (written.st_mode)
      || written.st_dev != source.st_dev || written.st_ino != source.st_ino)
    return true;
  return afdo_fail (diag,
		    _ ("%s: this output is also an input, and would be lost; "
		       "name another output"),
		    name);
}

static bool
fail_to_write (const struct afdo_output *output, struct afdo_diagnostics *diag)
{
  return afdo_fail (
    diag,
    _ ("%s: cannot write: %s; check its folder and the free space there"),
    output->name, xstrerror (errno));
}

static void
release_names (struct afdo_output *output)
{
  pending = NULL;
  free (output->temporary);
  free (output->target);
}

/* Return the permissions that a newly created file would get.  */

static mode_t
default_mode (void)
{
  mode_t mask = umask (0);

  umask (mask);
  return 0666 & ~mask;
}

/* Open a file with permissions MODE beside the one that OUTPUT replaces.  */

static FILE *
open_temporary (struct afdo_output *output, mode_t mode)
{
  /* Write through a symbolic link, as opening it would.  */
  output->target = lrealpath (output->name);
  output->temporary = concat (output->target, ".XXXXXX", NULL);
  pending = output->temporary;

  int fd = mkstemp (output->temporary);
  if (fd < 0)
    return NULL;
  fchmod (fd, mode);
  return fdopen (fd, "wb");
}

bool
afdo_output_open (struct afdo_output *output, const char *name,
		  struct afdo_diagnostics *diag)
{
  struct stat old;

  *output = (struct afdo_output){ .name = name };
  if (strcmp (name, "-") == 0)
    output->stream = fdopen (dup (STDOUT_FILENO), "wb");
  else if (stat (name, &old) != 0)
    output->stream = open_temporary (output, default_mode ());
  else if (S_ISREG (old.st_mode))
    output->stream = open_temporary (output, old.st_mode & 0777);
  else
    output->stream = fopen (name, "wb");

  if (output->stream)
    return true;
  fail_to_write (output, diag);
  release_names (output);
  return false;
}

bool
afdo_output_commit (struct afdo_output *output, struct afdo_diagnostics *diag)
{
  bool ok = !ferror (output->stream);

  ok &= fclose (output->stream) == 0;
  if (ok && output->temporary)
    ok = rename (output->temporary, output->target) == 0;
  if (!ok)
    {
      fail_to_write (output, diag);
      afdo_output_remove_pending ();
    }
  release_names (output);
  return ok;
}

void
afdo_output_abandon (struct afdo_output *output)
{
  fclose (output->stream);
  afdo_output_remove_pending ();
  release_names (output);
}

void
afdo_output_remove_pending (void)
{
  const char *name = pending;

  if (name)
    unlink (name);
}
