/* The calls that a thread has yet to return from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_FRAMES_H
#define PMU_FRAMES_H

/* QEMU shows its plugins neither registers nor the stack, so call chains come
   from following calls and returns.  */

#include "block.h"

/* The most addresses in a chain, as the kernel has it by default.  */
#define MAX_CHAIN_LENGTH 127

/* The most frames that are remembered.  Deeper ones push out the oldest.  */
#define MAX_FRAMES 4096

/* All zeros is a thread that has made no call.  */

struct frames
{
  /* A ring of return addresses, of which DEPTH end just before TOP.  */
  unsigned top;
  unsigned depth;
  uint64_t returns[MAX_FRAMES];

  /* True if the running function has made no call yet.  */
  bool leaf;
};

/* Return where the frame of FRAMES that is INDEX below the top returns to.  */

static inline uint64_t
frames_return (const struct frames *frames, unsigned index)
{
  return frames->returns[(frames->top - 1 - index) % MAX_FRAMES];
}

/* Tell FRAMES that BLOCK ended in a branch to NEXT.  A return also ends the
   frames that a longjmp or an exception left above its own.  That of a signal
   handler matches no call.  */

static inline void
frames_follow (struct frames *frames, const struct block *block, uint64_t next)
{
  if (block->exit == OP_CALL || block->exit == OP_INDIRECT_CALL)
    {
      frames->returns[frames->top++ % MAX_FRAMES] = block->end;
      frames->depth = MIN (frames->depth + 1, MAX_FRAMES);
      frames->leaf = true;
    }
  else if (block->exit == OP_RETURN)
    for (unsigned i = 0; i < frames->depth; i++)
      if (frames_return (frames, i) == next)
	{
	  frames->top -= i + 1;
	  frames->depth -= i + 1;
	  frames->leaf = false;
	  break;
	}
}

#endif /* PMU_FRAMES_H */
