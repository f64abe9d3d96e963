/* The processes that are watched, with their descendants.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/process_tree.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

/* What the kernel puts after the name of a file that has lost it.  */
#define DELETED " (deleted)"

/* Open the file NAME that /proc has for PID.  */

static FILE *
open_entry (pid_t pid, const char *name)
{
  char *path = afdo_format ("/proc/%d/%s", pid, name);
  FILE *stream = fopen (path, "re");

  free (path);
  return stream;
}

/* Return the parent of PID, or 0.  */

static pid_t
parent_of (pid_t pid)
{
  FILE *stream = open_entry (pid, "status");
  char line[256];
  pid_t parent = 0;

  while (stream && fgets (line, sizeof line, stream)
	 && sscanf (line, "PPid: %d", &parent) != 1)
    continue;
  if (stream)
    fclose (stream);
  return parent;
}

bool
process_is_visible (pid_t pid)
{
  FILE *stream = open_entry (pid, "maps");
  bool visible = stream && getc (stream) != EOF;

  if (stream)
    fclose (stream);
  return visible;
}

static bool
has_pid (const pid_vec *pids, pid_t pid)
{
  AFDO_VEC_FOR_EACH (each, *pids)
    if (*each == pid)
      return true;
  return false;
}

pid_vec
process_tree (const pid_vec *roots)
{
  glob_t all = { 0 };
  pid_vec tree = { 0 };

  AFDO_VEC_FOR_EACH (root, *roots)
    AFDO_VEC_PUSH (tree, *root);
  if (roots->length != 0)
    glob ("/proc/[0-9]*", GLOB_NOSORT, NULL, &all);
  for (size_t i = 0; i < all.gl_pathc; i++)
    {
      pid_t pid = atoi (lbasename (all.gl_pathv[i])), ancestor = pid;

      while (ancestor > 0 && ancestor != getpid ()
	     && !has_pid (roots, ancestor))
	ancestor = parent_of (ancestor);
      if (ancestor != pid && has_pid (roots, ancestor)
	  && process_is_visible (pid))
	AFDO_VEC_PUSH (tree, pid);
    }
  globfree (&all);
  return tree;
}

/* Open the file that PID has at the addresses RANGE, and that the kernel calls
   NAME.  Return -1 on failure.  Only root may open a library so.  */

static int
open_mapped (pid_t pid, const char *range, const char *name)
{
  const char *program = keep_format ("/proc/%d/exe", pid);
  char target[PATH_MAX] = "";
  uint64_t start = 0, end = 0;

  if (readlink (program, target, sizeof target - 1) > 0
      && strcmp (target, name) == 0)
    return open (program, O_RDONLY | O_CLOEXEC);
  sscanf (range, "%" SCNx64 "-%" SCNx64, &start, &end);
  return open (
    keep_format ("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end),
    O_RDONLY | O_CLOEXEC);
}

/* Add to FILES the one that LINE of the maps of PID is about, if that is code
   from PLACE.  */

static void
add_mapped (running_files *files, pid_t pid, char *line, const char *place)
{
  char *name = strchr (line, '/'), executable = '-';
  size_t length = strlen (place);

  sscanf (line, "%*s %*c%*c%c", &executable);
  if (!name || executable != 'x')
    return;
  name[strcspn (name, "\n")] = '\0';

  char *path = keep_format ("%s", name);
  char *mark = path + MAX (strlen (path), strlen (DELETED)) - strlen (DELETED);
  bool deleted = strcmp (mark, DELETED) == 0;
  if (deleted)
    *mark = '\0';
  if (strncmp (path, place, length) != 0
      || (path[length] && path[length] != '/' && place[length - 1] != '/'))
    return;

  struct running_file *known = NULL;
  AFDO_VEC_FOR_EACH (file, *files)
    if (strcmp (file->path, path) == 0)
      known = file;
  if (known && deleted)
    return;

  int fd = (deleted ? open_mapped (pid, line, name)
		    : open (path, O_RDONLY | O_CLOEXEC));
  if (fd >= 0 && known)
    {
      close (known->fd);
      known->fd = fd;
    }
  else if (fd >= 0)
    AFDO_VEC_PUSH (*files, (struct running_file){ path, fd });
}

void
process_tree_open_files (const pid_vec *roots, const char *place,
			 running_files *files)
{
  pid_vec tree = process_tree (roots);
  char *line = NULL;
  size_t size = 0;

  AFDO_VEC_FOR_EACH (pid, tree)
    {
      FILE *stream = open_entry (*pid, "maps");

      while (stream && getline (&line, &size, stream) >= 0)
	add_mapped (files, *pid, line, place);
      if (stream)
	fclose (stream);
    }
  free (line);
  AFDO_VEC_FREE (tree);
}

const char *
running_file_if_replaced (const struct running_file *file)
{
  struct stat running, present;

  return (fstat (file->fd, &running) == 0 && stat (file->path, &present) == 0
	      && afdo_same_file (&running, &present)
	    ? NULL
	    : keep_format ("/proc/self/fd/%d", file->fd));
}
