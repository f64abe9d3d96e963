/* The memory that the recorder shares with every guest process.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "session.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct session *
session_map (int fd)
{
  void *memory = mmap (NULL, sizeof (struct session), PROT_READ | PROT_WRITE,
		       MAP_SHARED, fd, 0);
  if (memory == MAP_FAILED)
    return NULL;

  /* A guest that crashes should not dump all of this.  */
  madvise (memory, sizeof (struct session), MADV_DONTDUMP);
  return memory;
}

void
session_lock (struct session *session)
{
  if (pthread_mutex_lock (&session->lock) == EOWNERDEAD)
    pthread_mutex_consistent (&session->lock);
}

void
session_unlock (struct session *session)
{
  pthread_mutex_unlock (&session->lock);
}

void
session_fail (struct session *session, enum failure failure)
{
  if (session->failure == FAILURE_NONE)
    {
      session->failure = failure;
      session->failure_errno = errno;
    }
}

uint8_t *
session_reserve (struct session *session, size_t size)
{
  if (size > sizeof session->buffer - session->buffered)
    session_flush (session);
  return session->buffer + session->buffered;
}

void
session_commit (struct session *session, size_t size)
{
  __atomic_store_n (&session->buffered, session->buffered + size,
		    __ATOMIC_RELEASE);
}

/* Write the buffer of SESSION to FD.  Return false on failure.  */

static bool
write_buffer (const struct session *session, int fd)
{
  /* This fails on a pipe, where it is not needed.  */
  lseek (fd, session->written, SEEK_SET);

  for (size_t done = 0; done < session->buffered;)
    {
      ssize_t size = TEMP_FAILURE_RETRY (
	write (fd, session->buffer + done, session->buffered - done));
      if (size < 0)
	return false;
      done += size;
    }
  return true;
}

void
session_flush (struct session *session)
{
  if (!session->closed && session->failure == FAILURE_NONE)
    {
      int fd = open (session->output, O_WRONLY | O_CLOEXEC);
      if (fd < 0 || !write_buffer (session, fd))
	session_fail (session, FAILURE_WRITE);
      if (fd >= 0)
	close (fd);
      session->written += session->buffered;
    }
  session->buffered = 0;
}
