/* Call one function a known number of times from threads and children.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS 200000
#define THREADS 3

__attribute__ ((noipa)) void
counted (void)
{
}

static void *
work (void *unused)
{
  for (int i = 0; i < CALLS; i++)
    counted ();
  return unused;
}

/* Work in a child that then ends in the way numbered HOW.  */

static void
start_child (int how)
{
  if (fork () != 0)
    return;
  for (int fd = 0; fd < 256; fd++)
    close (fd);
  work (NULL);
  if (how == 1)
    raise (SIGKILL);
  if (how == 2)
    execl ("/bin/true", "true", NULL);
  _exit (0);
}

/* Work THREADS + 1 times here, and in three children.  */

static void
work_everywhere (void)
{
  pthread_t threads[THREADS];

  for (int how = 0; how < 3; how++)
    start_child (how);
  for (int i = 0; i < THREADS; i++)
    pthread_create (&threads[i], NULL, work, NULL);
  work (NULL);
  for (int i = 0; i < THREADS; i++)
    pthread_join (threads[i], NULL);
  while (wait (NULL) > 0)
    continue;
}

/* Open the library NAME, run its "counted", and close it.  */

static void
visit_library (const char *name)
{
  void *library = dlopen (name, RTLD_NOW);
  void (*function) (void) = dlsym (library, "counted");

  for (int i = 0; i < CALLS; i++)
    function ();
  dlclose (library);
}

int
main (int argc, char **argv)
{
  if (strcmp (argv[1], "everywhere") == 0)
    work_everywhere ();
  else if (strcmp (argv[1], "libraries") == 0)
    for (int i = 2; i < argc; i++)
      visit_library (argv[i]);
  else
    work (NULL);

  if (strcmp (argv[1], "killed") == 0)
    raise (SIGKILL);
  return strcmp (argv[1], "fail") == 0 ? 42 : 0;
}
