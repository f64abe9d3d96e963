/* The outputs of a command, which appear together or not at all.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/output_file.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most symbolic links that Linux follows for one name.  */
#define MAX_LINKS 40

/* A file that the command will write.  */

struct claim
{
  struct claim *next;
  char *name;
  bool opened;

  /* What is there now.  The mode is 0 if nothing is.  */
  struct stat old;

  /* Standard output or error if it is that, or else -1.  */
  int fd;

  /* The file to replace or create, or NULL for those, a device or a pipe.  */
  char *target;

  /* The file with the new contents, or NULL.  */
  char *_Atomic temporary;
};

static pthread_mutex_t inputs_lock = PTHREAD_MUTEX_INITIALIZER;
static AFDO_VEC (struct stat) inputs;

/* Newest first.  None is ever freed, since a signal handler walks them.  */
static struct claim *_Atomic claims;

/* Like stat, but the NAME "-" is the descriptor STANDARD.  */

static bool
look_up (const char *name, int standard, struct stat *status)
{
  return (strcmp (name, "-") == 0 ? fstat (standard, status)
				  : stat (name, status))
	 == 0;
}

void
afdo_note_input (const char *name)
{
  struct stat status;

  if (!name || !look_up (name, STDIN_FILENO, &status)
      || !S_ISREG (status.st_mode))
    return;
  pthread_mutex_lock (&inputs_lock);
  AFDO_VEC_PUSH (inputs, status);
  pthread_mutex_unlock (&inputs_lock);
}

static bool
cannot_write (const char *name, struct afdo_diagnostics *diag)
{
  return afdo_fail (
    diag,
    _ ("%s: cannot write: %s; check its folder and the free space there"),
    name, xstrerror (errno));
}

/* Return a new string with the directory of PATH and its final slash.  */

static char *
directory_of (const char *path)
{
  size_t length = lbasename (path) - path;

  return length != 0 ? xstrndup (path, length) : xstrdup ("./");
}

/* Return the canonical name of the file that opening NAME would write.  Unlike
   realpath, this needs no file to be there yet.  */

static char *
resolve (const char *name)
{
  char *path = xstrdup (name), link[PATH_MAX];
  ssize_t length;

  for (int i = 0;
       i < MAX_LINKS && (length = readlink (path, link, sizeof link)) > 0; i++)
    {
      char *from = path;
      path = afdo_format ("%.*s%.*s",
			  *link == '/' ? 0 : (int) (lbasename (from) - from),
			  from, (int) length, link);
      free (from);
    }

  char *directory = directory_of (path), *real = lrealpath (directory);
  path = reconcat (path, real, real[strlen (real) - 1] == '/' ? "" : "/",
		   lbasename (path), NULL);
  free (real);
  free (directory);
  return path;
}

/* Return true if the file PATH begins with the MAGIC, of at most 8 bytes.  */

static bool
begins_with (const char *path, const char *magic)
{
  char head[8] = "";
  int fd = open (path, O_RDONLY | O_CLOEXEC);
  bool found = fd >= 0 && read (fd, head, sizeof head) > 0
	       && memcmp (head, magic, strlen (magic)) == 0;

  if (fd >= 0)
    close (fd);
  return found;
}

/* Return true if the file with STATUS is what CLAIM would write over.  */

static bool
writes_over (const struct claim *claim, const struct stat *status)
{
  return claim->old.st_mode != 0 && afdo_same_file (&claim->old, status);
}

static bool
spares_inputs (const struct claim *claim, struct afdo_diagnostics *diag)
{
  AFDO_VEC_FOR_EACH (input, inputs)
    if (writes_over (claim, input))
      return afdo_fail (diag,
			_ ("%s: this output is also an input, and would be "
			   "lost; name another output"),
			claim->name);
  return true;
}

/* Return true if A and B would write one file.  Several may be /dev/null.  */

static bool
collide (const struct claim *a, const struct claim *b)
{
  return (a->target && b->target && strcmp (a->target, b->target) == 0)
	 || (!S_ISCHR (a->old.st_mode) && writes_over (a, &b->old));
}

/* Fail if CLAIM, the newest, cannot or must not be written.  It may
   replace a capture if it IS_CAPTURE.  */

static bool
check_claim (const struct claim *claim, bool is_capture,
	     struct afdo_diagnostics *diag)
{
  if (!spares_inputs (claim, diag))
    return false;
  for (const struct claim *other = claim->next; other; other = other->next)
    if (collide (claim, other))
      return afdo_fail (diag,
			_ ("%s: this is the same file as the output %s; give "
			   "each its own"),
			claim->name, other->name);
  if (!claim->target)
    return true;
  if (begins_with (claim->target, ELFMAG))
    return afdo_fail (diag,
		      _ ("%s: this output is a binary or a debug file, and "
			 "would be lost; name another output"),
		      claim->name);

  /* A shell makes the first of *.data the output if its name is left out.  */
  if (!is_capture && begins_with (claim->target, "PERFILE2"))
    return afdo_fail (
      diag,
      _ ("%s: this output is a capture, and would be lost; name "
	 "another output"),
      claim->name);

  char *directory = directory_of (claim->target);
  bool ok
    = access (directory, W_OK | X_OK) == 0
      || afdo_fail (diag,
		    _ ("%s: cannot write in the directory %s: %s; create "
		       "it, or name another output"),
		    claim->name, directory, xstrerror (errno));
  free (directory);
  return ok;
}

/* Return the standard descriptor that writes to the file with STATUS, or -1.
   Replacing that file would lose what others write there.  */

static int
standard_descriptor (const struct stat *status)
{
  struct stat open;

  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
    if (S_ISREG (status->st_mode) && fstat (fd, &open) == 0
	&& afdo_same_file (&open, status))
      return fd;
  return -1;
}

static bool
add_claim (const char *name, bool is_capture, struct afdo_diagnostics *diag)
{
  struct stat old = { 0 };

  if (!name)
    return true;
  if (!look_up (name, STDOUT_FILENO, &old) && (errno != ENOENT || !*name))
    return cannot_write (name, diag);
  if (S_ISDIR (old.st_mode))
    {
      errno = EISDIR;
      return cannot_write (name, diag);
    }

  struct claim *claim = XCNEW (struct claim);
  claim->next = claims;
  claim->name = xstrdup (name);
  claim->old = old;
  claim->fd
    = strcmp (name, "-") == 0 ? STDOUT_FILENO : standard_descriptor (&old);
  if (claim->fd < 0 && (old.st_mode == 0 || S_ISREG (old.st_mode)))
    claim->target = resolve (name);
  claims = claim;
  return check_claim (claim, is_capture, diag);
}

bool
afdo_output_claim (const char *name, struct afdo_diagnostics *diag)
{
  return add_claim (name, false, diag);
}

bool
afdo_output_claim_capture (const char *name, struct afdo_diagnostics *diag)
{
  return add_claim (name, true, diag);
}

/* Return the permissions that a newly created file would get.  */

static mode_t
default_mode (void)
{
  mode_t mask = umask (0);

  umask (mask);
  return 0666 & ~mask;
}

/* Open a file beside the one that CLAIM replaces.  */

static FILE *
open_temporary (struct claim *claim)
{
  claim->temporary = concat (claim->target, ".XXXXXX", NULL);

  int fd = mkostemp (claim->temporary, O_CLOEXEC);
  if (fd < 0)
    return NULL;
  fchmod (fd,
	  claim->old.st_mode ? claim->old.st_mode & 0777 : default_mode ());
  return fdopen (fd, "wb");
}

bool
afdo_output_open (struct afdo_output *output, const char *name,
		  struct afdo_diagnostics *diag)
{
  struct claim *claim = claims;

  while (claim && (claim->opened || strcmp (claim->name, name) != 0))
    claim = claim->next;
  if (!claim && !afdo_output_claim (name, diag))
    return false;
  claim = claim ?: claims;
  claim->opened = true;

  output->name = name;
  if (claim->target)
    output->stream = open_temporary (claim);
  else if (claim->fd >= 0)
    output->stream = fdopen (dup (claim->fd), "wb");
  else
    output->stream = fopen (name, "wb");
  return output->stream || cannot_write (name, diag);
}

bool
afdo_output_close (struct afdo_output *output, struct afdo_diagnostics *diag)
{
  bool ok = !ferror (output->stream);

  ok &= fclose (output->stream) == 0;
  return ok || cannot_write (output->name, diag);
}

/* Put the outputs from CLAIM on in their places.  If one cannot be, put back
   what the others have replaced.  */

static bool
move_into_place (struct claim *claim, struct afdo_diagnostics *diag)
{
  while (claim && !claim->temporary)
    claim = claim->next;
  if (!claim)
    return true;

  char *backup = concat (claim->temporary, "~", NULL);
  bool saved = claim->next && link (claim->target, backup) == 0;
  bool ok = rename (claim->temporary, claim->target) == 0;

  if (!ok)
    cannot_write (claim->name, diag);
  else if (!(ok = move_into_place (claim->next, diag)))
    {
      if (saved)
	rename (backup, claim->target);
      else if (claim->old.st_mode == 0)
	unlink (claim->target);
    }
  if (saved)
    unlink (backup);
  free (backup);
  return ok;
}

bool
afdo_outputs_commit (struct afdo_diagnostics *diag)
{
  /* Some inputs are found only as the work goes on.  */
  for (const struct claim *claim = claims; claim; claim = claim->next)
    if (claim->temporary)
      spares_inputs (claim, diag);

  bool ok = !diag->error && move_into_place (claims, diag);
  afdo_outputs_discard ();
  for (struct claim *claim = claims; claim; claim = claim->next)
    free (atomic_exchange (&claim->temporary, NULL));
  return ok;
}

void
afdo_outputs_discard (void)
{
  for (const struct claim *claim = claims; claim; claim = claim->next)
    if (claim->temporary)
      unlink (claim->temporary);
}
