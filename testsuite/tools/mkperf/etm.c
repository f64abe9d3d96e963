/* ETMv4 and ETE packets, and the frames that carry them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "etm.h"

#define MAX_UNITS 8
#define FRAME_SIZE 16

/* A formatter names the source again after this many frames.  */
#define FRAMES_PER_ID 10

/* Units that write at once take turns of this many bytes.  */
#define TURN_SIZE 37

struct etm_settings etm_settings;

static struct encoder encoders[MAX_UNITS];

void
read_etm_settings (struct statement *s, struct event *event)
{
  etm_settings = (struct etm_settings){
    .cpus = arg_number (s, "cpus", 4),
    .version = arg_number (s, "version", 1),
    .ete = arg_flag (s, "ete"),
    .unframed = arg_flag (s, "unframed"),
    .return_stack = arg_flag (s, "retstack"),
    .speculative = arg_flag (s, "speculative"),
    .vmid = arg_flag (s, "vmid"),
    .no_context = arg_flag (s, "no_context"),
    .snapshot = arg_flag (s, "snapshot"),
    .virtual_time = arg_flag (s, "virtual_time"),
  };
  if (etm_settings.cpus > MAX_UNITS)
    script_fail ("too many CPUs");
  event->config[0] = (etm_settings.no_context ? 0
		      : etm_settings.vmid     ? BIT (15)
					      : BIT (14));
  event->aux_flags = etm_settings.unframed ? BIT (8) : 0;
}

/* The ID that the metadata gives to the unit of CPU.  */

static unsigned int
listed_id (uint64_t cpu)
{
  return 0x10 + 2 * cpu;
}

/* The ID that it has in frames, which from version 2 on is another.  */

static unsigned int
true_id (uint64_t cpu)
{
  return etm_settings.version < 2 ? listed_id (cpu) : 1 + cpu;
}

void
put_etm_info (struct bytes *out, uint64_t type)
{
  const struct etm_settings *settings = &etm_settings;
  uint64_t config = (settings->no_context ? 0
		     : settings->vmid	  ? BIT (7) | BIT (15)
					  : BIT (6));

  put_u64 (out, settings->version);
  put_u64 (out, type << 32 | settings->cpus);
  put_u64 (out, settings->snapshot);
  for (uint64_t cpu = 0; cpu < settings->cpus; cpu++)
    {
      /* TRCCONFIGR, TRCTRACEIDR, TRCIDR0, 1, 2 and 8, and TRCAUTHSTATUS.  */
      const uint64_t words[]
	= { config | (settings->return_stack ? BIT (12) : 0),
	    listed_id (cpu),
	    0x28000ea1,
	    settings->ete ? 0x4100fff0 : 0x4100f422,
	    0x20001088,
	    settings->speculative ? 32 : 0,
	    0xcc };
      put_u64 (out, UINT64_C (0x1010101010101010) * (settings->ete ? 5 : 4));
      put_u64 (out, cpu);
      if (settings->version > 0)
	put_u64 (out,
		 ARRAY_SIZE (words) + settings->ete + settings->virtual_time);
      for (size_t i = 0; i < ARRAY_SIZE (words); i++)
	put_u64 (out, words[i]);
      if (settings->ete)
	put_u64 (out, 0x47705a13);
      if (settings->virtual_time)
	put_u64 (out, 1);
    }
}

void
write_etm_ids (const struct event *event)
{
  struct context saved = context;

  for (context.cpu = 0;
       etm_settings.version >= 2 && context.cpu < etm_settings.cpus;
       context.cpu++)
    {
      put_u64 (begin_record (), true_id (context.cpu));
      end_kernel_record (event, RECORD_AUX_OUTPUT_HW_ID, 0);
    }
  context = saved;
}

/* Write one packet of the atoms that wait in ENCODER.  */

static void
put_atom_packet (struct encoder *encoder)
{
  static const unsigned int short_headers[] = { 0, 0xf6, 0xd8, 0xf8 };
  unsigned int count = MIN (encoder->atom_count, 3);
  unsigned int run = MIN (__builtin_ctzll (~encoder->atoms), 23);

  /* The long form is 3 to 23 branches taken, and one more atom.  */
  run = MIN (run, encoder->atom_count - 1);
  if (run >= 3)
    {
      put_little (&encoder->out,
		  0xc0 | (~encoder->atoms >> run & 1) << 5 | (run - 3), 1);
      count = run + 1;
    }
  else
    put_little (&encoder->out,
		short_headers[count] | (encoder->atoms & (BIT (count) - 1)),
		1);
  encoder->atoms >>= count;
  encoder->atom_count -= count;
}

static void
flush_atoms (struct encoder *encoder)
{
  while (encoder->atom_count > 0)
    put_atom_packet (encoder);
}

void
put_atom (struct encoder *encoder, bool taken)
{
  encoder->atoms |= (uint64_t) taken << encoder->atom_count++;
  if (encoder->atom_count > 24)
    put_atom_packet (encoder);
}

void
put_header (struct encoder *encoder, unsigned int header)
{
  flush_atoms (encoder);
  put_little (&encoder->out, header, 1);
}

void
put_numbered (struct encoder *encoder, unsigned int header, uint64_t number)
{
  put_header (encoder, header);
  for (; number >= 0x80; number >>= 7)
    put_little (&encoder->out, number | 0x80, 1);
  put_little (&encoder->out, number, 1);
}

/* Append ADDRESS in the shortest form, by the HEADERS for an exact match and
   for 17, 32 and 64 bits.  */

static void
put_any_address (struct encoder *encoder, uint64_t address,
		 const unsigned int headers[4])
{
  uint64_t *history = encoder->history;
  uint64_t change = address ^ history[0];
  size_t match = 0;

  while (match < 3 && history[match] != address)
    match++;
  if (match < 3)
    put_header (encoder, headers[0] + match);
  else if (change < BIT (17))
    {
      bool both = change >= BIT (9);
      put_header (encoder, headers[1]);
      put_little (&encoder->out,
		  (address >> 2 & 0x7f) | both << 7 | address >> 9 << 8,
		  1 + both);
    }
  else
    {
      bool whole = change >= BIT (32);
      put_header (encoder, headers[2 + whole]);
      put_little (&encoder->out,
		  (address >> 2 & 0x7f) | (address >> 9 & 0x7f) << 8
		    | address >> 16 << 16,
		  whole ? 8 : 4);
    }
  memmove (history + 1, history, 2 * sizeof *history);
  history[0] = address;
}

void
put_address (struct encoder *encoder, uint64_t address)
{
  put_any_address (encoder, address,
		   (const unsigned int[]){ 0x90, 0x95, 0x9a, 0x9d });
}

void
put_context (struct encoder *encoder, uint64_t tid, bool aarch32)
{
  unsigned int id_flag = etm_settings.no_context ? 0
			 : etm_settings.vmid	 ? 0x40
						 : 0x80;

  put_header (encoder, 0x81);
  put_little (&encoder->out, id_flag | (aarch32 ? 0x20 : 0x30), 1);
  if (id_flag)
    put_little (&encoder->out, tid, 4);
}

void
put_exception (struct encoder *encoder, enum exception_type type,
	       uint64_t address)
{
  put_numbered (encoder, 0x06, type << 1 | 1);
  put_address (encoder, address);
}

void
put_sync (struct encoder *encoder, uint64_t depth)
{
  flush_atoms (encoder);
  put_hex (&encoder->out, "000000000000000000000080");
  put_hex (&encoder->out, depth ? "010500" : "010100");
  if (depth)
    put_little (&encoder->out, depth, 1);
  memset (encoder->history, 0, sizeof encoder->history);
}

/* Bytes on their way into frames, each with the ID of its source.  */

struct mixture
{
  struct bytes data;
  struct bytes ids;
};

/* Append a frame with the bytes of MIXTURE from *NEXT on, or padding, to OUT.
 *ID is the source that the frames so far have left current.  */

static void
put_frame (struct bytes *out, const struct mixture *mixture, size_t *next,
	   int *id)
{
  const unsigned char *data = mixture->data.data, *ids = mixture->ids.data;
  unsigned char frame[FRAME_SIZE] = { 0 };

  for (size_t i = 0; i < FRAME_SIZE; i += 2)
    {
      bool has_second = i + 2 < FRAME_SIZE;
      if (ids[*next] != *id)
	frame[i] = (*id = ids[*next]) << 1 | 1;
      else if (has_second && ids[*next + 1] != *id)
	{
	  frame[i] = (*id = ids[*next + 1]) << 1 | 1;
	  frame[FRAME_SIZE - 1] |= 1 << i / 2;
	}
      else
	{
	  frame[i] = data[*next] & ~1;
	  frame[FRAME_SIZE - 1] |= (data[(*next)++] & 1) << i / 2;
	}
      if (has_second)
	frame[i + 1] = data[(*next)++];
    }
  put_data (out, frame, sizeof frame);
}

/* Append to OUT frames in which each of UNITS has the bytes of TRACE.  */

static void
put_frames (struct bytes *out, const struct bytes *trace, const char *units)
{
  struct mixture mixture = { 0 };

  for (size_t done = 0; done < trace->size; done += TURN_SIZE)
    for (const char *list = units; *list;)
      {
	size_t size = MIN (trace->size - done, TURN_SIZE);
	unsigned int id = true_id (evaluate_item (&list, NULL));
	put_data (&mixture.data, trace->data + done, size);
	while (mixture.ids.size < mixture.data.size)
	  put_little (&mixture.ids, id, 1);
      }

  size_t size = mixture.data.size;
  int id = -1;
  put_zeros (&mixture.data, FRAME_SIZE);
  put_zeros (&mixture.ids, FRAME_SIZE);
  for (size_t next = 0, count = 0; next < size; count++)
    {
      if (count % FRAMES_PER_ID == 0)
	id = -1;
      put_frame (out, &mixture, &next, &id);
    }
  free (mixture.data.data);
  free (mixture.ids.data);
}

void
deliver (struct encoder *encoder, struct statement *s)
{
  struct bytes *out = aux_bytes (s);
  char own[24];

  sprintf (own, "%" PRIu64, context.cpu);
  flush_atoms (encoder);
  if (etm_settings.unframed)
    put_data (out, encoder->out.data, encoder->out.size);
  else
    put_frames (out, &encoder->out, arg_string (s, "units", own));
  encoder->out.size = 0;
}

/* Append the packet that KEY, with VALUE, names.  Return false if it is none.
 */

static bool
put_named (struct encoder *encoder, const char *key, const char *value)
{
  static const struct
  {
    const char *key;
    unsigned int header;
  } plain[] = { { "on", HEADER_TRACE_ON },
		{ "mispredict", HEADER_MISPREDICT },
		{ "commit", HEADER_COMMIT },
		{ "cancel", HEADER_CANCEL },
		{ "ticks", 0x02 } };

  for (size_t i = 0; i < ARRAY_SIZE (plain); i++)
    if (strcmp (key, plain[i].key) == 0)
      {
	if (value)
	  put_numbered (encoder, plain[i].header, evaluate (value));
	else
	  put_header (encoder, plain[i].header);
	return true;
      }

  if (strcmp (key, "sync") == 0)
    put_sync (encoder, value ? evaluate (value) : 0);
  else if (strcmp (key, "overflow") == 0)
    put_numbered (encoder, 0, 5);
  else if (strcmp (key, "context") == 0 || strcmp (key, "aarch32") == 0)
    put_context (encoder, value ? evaluate (value) : context.tid, *key == 'a');
  else if (!value)
    return false;
  else if (strcmp (key, "atoms") == 0)
    for (; *value; value++)
      put_atom (encoder, *value == 'E');
  else if (strcmp (key, "address") == 0)
    put_address (encoder, evaluate (value));
  else if (strcmp (key, "source") == 0)
    put_any_address (encoder, evaluate (value),
		     (const unsigned int[]){ 0xb0, 0xb4, 0xb6, 0xb8 });
  else if (strcmp (key, "exception") == 0)
    put_exception (encoder, EXCEPTION_IRQ, evaluate (value));
  else if (strcmp (key, "hex") == 0)
    {
      flush_atoms (encoder);
      put_hex (&encoder->out, value);
    }
  else
    return false;
  return true;
}

void
run_etm (struct statement *s)
{
  struct bytes *out = aux_bytes (s);
  const char *units = arg_string (s, "units", NULL);
  struct encoder *encoder
    = &encoders[(units ? evaluate_item (&units, NULL) : context.cpu)
		% MAX_UNITS];

  if (arg_flag (s, "barrier"))
    put_hex (out, "ffffff7fffffff7fffffff7fffffff7f");
  for (size_t i = 0; i < s->count; i++)
    if (!s->arguments[i].used)
      s->arguments[i].used
	= put_named (encoder, s->arguments[i].key, s->arguments[i].value);
  deliver (encoder, s);
}
