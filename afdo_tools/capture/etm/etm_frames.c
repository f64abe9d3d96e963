/* Taking apart the frames in which trace sources share a buffer.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* In a frame, each odd byte is data.  An even byte with its low bit set names
   the source of what follows.  Any other is data, whose low bit is kept in the
   frame's last byte.  For an ID, the bit there says instead that the change of
   source comes one byte late.

   OpenCSD can do this too, but only from the start of a buffer, and an error
   in one source would stop them all.  */

#include "capture/etm/etm_frames.h"

#include "support/cursor.h"

#define LAST_BYTE (ETM_FRAME_SIZE - 1)

/* The low bit of each even byte in half a frame.  */
#define ID_BITS UINT64_C (0x0001000100010001)

/* Each half of a barrier.  */
#define BARRIER UINT64_C (0x7fffffff7fffffff)

static bool
is_barrier (const uint8_t *frame)
{
  return afdo_load_le64 (frame) == BARRIER
	 && afdo_load_le64 (frame + 8) == BARRIER;
}

static void
put_byte (struct etm_frames *frames, uint8_t byte)
{
  frames->bytes[frames->id][frames->lengths[frames->id]++] = byte;
}

static void
unpack_mixed (struct etm_frames *frames, const uint8_t *frame)
{
  for (unsigned i = 0; i < LAST_BYTE; i += 2)
    {
      bool bit = frame[LAST_BYTE] >> i / 2 & 1;
      bool names = frame[i] & 1;

      if (!names)
	put_byte (frames, frame[i] | bit);
      else if (!bit)
	frames->id = frame[i] >> 1;
      if (i + 1 < LAST_BYTE)
	put_byte (frames, frame[i + 1]);
      if (names)
	frames->id = frame[i] >> 1;
    }
}

/* Most frames are all data.  */

static void
unpack_plain (struct etm_frames *frames, const uint8_t *frame)
{
  uint8_t *out = &frames->bytes[frames->id][frames->lengths[frames->id]];
  unsigned bits = frame[LAST_BYTE];

  memcpy (out, frame, ETM_FRAME_SIZE);
  for (unsigned i = 0; i < LAST_BYTE; i += 2, bits >>= 1)
    out[i] |= bits & 1;
  frames->lengths[frames->id] += LAST_BYTE;
}

size_t
etm_frames_unpack (struct etm_frames *frames, const uint8_t *data, size_t size)
{
  for (size_t done = 0; done + ETM_FRAME_SIZE <= size; done += ETM_FRAME_SIZE)
    {
      const uint8_t *frame = data + done;

      if (((afdo_load_le64 (frame) | afdo_load_le64 (frame + 8)) & ID_BITS)
	  == 0)
	unpack_plain (frames, frame);
      else if (is_barrier (frame))
	return done;
      else
	unpack_mixed (frames, frame);
    }
  return size;
}

int
etm_frame_last_id (const uint8_t *frame)
{
  if (is_barrier (frame))
    return 0;
  for (int i = LAST_BYTE - 1; i >= 0; i -= 2)
    if (frame[i] & 1)
      return frame[i] >> 1;
  return -1;
}
