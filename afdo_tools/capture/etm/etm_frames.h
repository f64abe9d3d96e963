/* Taking apart the frames in which trace sources share a buffer.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_FRAMES_H
#define AFDO_ETM_FRAMES_H

#include "support/system.h"

#define ETM_FRAME_SIZE 16

/* The most bytes to take apart at a time.  */
#define ETM_CHUNK_SIZE (16 * 1024)

/* Frames can name this many sources, though not all the IDs are valid.  */
#define ETM_N_FRAME_IDS 128

struct etm_frames
{
  /* Whose the next byte is.  0 is padding, or nobody that is known.  */
  unsigned id;

  /* The bytes of each source that the caller has not taken yet.  */
  uint32_t lengths[ETM_N_FRAME_IDS];
  uint8_t bytes[ETM_N_FRAME_IDS][ETM_CHUNK_SIZE];
};

/* Deal out the frames in the SIZE bytes at DATA, a chunk at most, among the
   sources of FRAMES.  Stop at a barrier, which the kernel puts where trace was
   lost, and return how many bytes came before it or the end.  */
extern size_t etm_frames_unpack (struct etm_frames *frames,
				 const uint8_t *data, size_t size);

/* Return the ID that holds after FRAME if that tells it, and otherwise -1.  */
extern int etm_frame_last_id (const uint8_t *frame);

#endif /* AFDO_ETM_FRAMES_H */
