/* From the bytes of one trace source to events, by way of OpenCSD.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* OpenCSD has two layers.  The first makes packets of bytes, and is used here.
   The second follows the code, by fetching and decoding every instruction
   each time that it runs; etm_path.c does that a block at a time.

   Packets can be told apart only from a point of synchronization on: eleven
   zeros and 0x80.  We look for those ourselves, to know what was skipped and
   to start afresh after a bad packet, which OpenCSD would decode on from.

   Some units trace instructions as they are fetched, and say later which of
   them retired.  Their events wait in a queue.  Arm's own cores need none.  */

#include "capture/etm/etm_packets.h"

#ifdef HAVE_OPENCSD

#include <opencsd/c_api/opencsd_c_api.h>

static const uint8_t sync_bytes[] = { [11] = 0x80 };
#define SYNC_ZEROS (sizeof sync_bytes - 1)

/* The packet with which a TRBE's driver fills unused room.  */
#define IGNORE_BYTE 0x70

/* What an exception packet says if its address is also a branch's target.  */
#define ADDRESS_IS_TARGET 2

/* OpenCSD keeps a list of all decoders.  */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static bool
is_element (struct etm_event event)
{
  return event.kind <= ETM_NOTHING;
}

/* Pass on the oldest N elements of PACKETS, and the events up to the next.  */

static void
commit (struct etm_packets *packets, uint32_t n)
{
  for (; packets->first < packets->events.length; packets->first++)
    {
      struct etm_event event = packets->events.items[packets->first];
      if (is_element (event) && n-- == 0)
	break;
      packets->depth -= is_element (event);
      etm_path_take (&packets->path, event);
    }
  if (packets->first >= packets->events.length - packets->first)
    {
      AFDO_VEC_DROP_FIRST (packets->events, packets->first);
      packets->first = 0;
    }
}

/* Add EVENT to the queue of PACKETS, one atom at a time.  A unit with more in
   flight than its TRCIDR8 allows has committed the oldest.  */

static void
enqueue (struct etm_packets *packets, struct etm_event event)
{
  for (uint32_t i = 0; i < (event.kind == ETM_ATOMS ? event.count : 1); i++)
    {
      struct etm_event atom = { ETM_ATOMS, 1, event.value >> i & 1 };

      AFDO_VEC_PUSH (packets->events, event.kind == ETM_ATOMS ? atom : event);
      packets->depth += is_element (event);
      commit (packets, packets->depth > packets->path.unit->trcidr8
			 || packets->events.length - packets->first
			      > MAX_WAITING_EVENTS);
    }
}

/* Return the index in the queue of PACKETS of the Nth element from its end. */

static size_t
find_newest (const struct etm_packets *packets, uint32_t n)
{
  size_t index = packets->events.length;

  for (n = MIN (n, packets->depth); n > 0;)
    n -= is_element (packets->events.items[--index]);
  return index;
}

/* Remove the events of PACKETS from index START on, but for those that hold
   whichever way the code went.  */

static void
cancel_from (struct etm_packets *packets, size_t start)
{
  struct etm_event *events = packets->events.items;

  for (size_t i = start; i < packets->events.length; i++)
    if (events[i].kind == ETM_SYNC || events[i].kind == ETM_TIME)
      events[start++] = events[i];
    else
      packets->depth -= is_element (events[i]);
  packets->events.length = start;
  commit (packets, 0);
}

/* Let PACKETS give an event of KIND, with COUNT and VALUE.  */

static inline void
emit (struct etm_packets *packets, enum etm_event_kind kind, uint32_t count,
      uint64_t value)
{
  struct etm_event event = { kind, count, value };

  if (packets->path.unit->trcidr8 != 0)
    enqueue (packets, event);
  else if (kind == ETM_ATOMS)
    etm_path_take_atoms (&packets->path, value, count);
  else
    etm_path_take (&packets->path, event);
}

/* Drop what PACKETS has in flight, and emit an event of KIND.  */

static void
emit_loss (struct etm_packets *packets, enum etm_event_kind kind)
{
  cancel_from (packets, find_newest (packets, UINT32_MAX));
  packets->next_address.kind = ETM_ADDRESS;
  emit (packets, kind, 0, 0);
}

static void
emit_context (struct etm_packets *packets, const etmv4_context_t *context)
{
  bool by_vmid = packets->path.unit->trcconfigr & TRCCONFIGR_VMID;

  if (by_vmid ? context->updated_v : context->updated_c)
    packets->thread = by_vmid ? context->VMID : context->ctxtID;
  if (context->updated)
    emit (packets, ETM_CONTEXT, context->SF, packets->thread);
}

static void
emit_address (struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet)
{
  emit (packets, packets->next_address.kind, packets->next_address.count,
	packet->v_addr.val);
  packets->next_address.kind = ETM_ADDRESS;
}

/* Take a PACKET that may say what became of speculation.  */

static void
take_resolution (struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet)
{
  if (packet->pkt_valid.bits.commit_elem_valid)
    commit (packets, packet->commit_elements);
  if (packet->type < ETM4_PKT_I_CANCEL_F1
      || packet->type > ETM4_PKT_I_CANCEL_F3)
    return;
  if (packet->atom.num != 0)
    emit (packets, ETM_ATOMS, packet->atom.num, packet->atom.En_bits);
  if (packet->type != ETM4_PKT_I_MISPREDICT)
    cancel_from (packets, find_newest (packets, packet->cancel_elements));

  /* The newest atom that is left went the other way.  */
  if (packet->type != ETM4_PKT_I_CANCEL_F1 && packets->depth > 0)
    {
      size_t index = find_newest (packets, 1);
      struct etm_event *event = &packets->events.items[index];
      event->value ^= event->kind == ETM_ATOMS;
      cancel_from (packets, index + 1);
    }
}

/* Take a PACKET at POSITION that is no atom.  Return false if it is bad.  */

static bool
take_other (struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet,
	    uint64_t position)
{
  const struct etm_unit *unit = packets->path.unit;

  switch (packet->type)
    {
    case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
      emit_context (packets, &packet->context);
      /* Fall through.  */
    case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
      emit_address (packets, packet);
      break;
    case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
      emit (packets, ETM_SOURCE, 0, packet->v_addr.val);
      break;
    case ETM4_PKT_I_CTXT:
      emit_context (packets, &packet->context);
      break;
    case ETM4_PKT_I_EXCEPT:
      packets->next_address.kind = ETM_EXCEPTION;
      packets->next_address.count
	= packet->exception_info.addr_interp == ADDRESS_IS_TARGET;
      break;
    case ETM4_PKT_I_TIMESTAMP:
      emit (packets, ETM_TIME, 0, packet->ts.timestamp);
      break;
    case ETM4_PKT_I_ASYNC:
      emit (packets, ETM_SYNC, 0, position);
      break;

      /* So many elements are in flight, though we may not have seen them.  */
    case ETM4_PKT_I_TRACE_INFO:
      if (packet->pkt_valid.bits.spec_depth_valid)
	{
	  uint32_t depth = MIN (packet->curr_spec_depth, unit->trcidr8);
	  for (uint32_t i = packets->depth;
	       i < MIN (depth, MAX_WAITING_EVENTS / 2); i++)
	    emit (packets, ETM_NOTHING, 0, 0);
	}
      break;
    case ETM4_PKT_I_TRACE_ON:
      emit (packets, ETM_TRACE_ON, 0, 0);
      break;
    case ETM4_PKT_I_DISCARD:
      emit_loss (packets, ETM_TRACE_ON);
      break;
    case ETM4_PKT_I_OVERFLOW:
      emit_loss (packets, ETM_OVERFLOW);
      break;

      /* These tell that code ran, but not which.  */
    case ETM4_PKT_I_Q:
    case ETE_PKT_I_PE_RESET:
    case ETE_PKT_I_TRANS_FAIL:
      emit (packets, ETM_NOTHING, 0, 0);
      emit (packets, ETM_TRACE_ON, 0, 0);
      if (packet->type == ETM4_PKT_I_Q && packet->Q_pkt.addr_present)
	emit_address (packets, packet);
      break;
    case ETE_PKT_I_TRANS_ST:
      if (!(unit->trcidr0 & TRCIDR0_COMMTRANS))
	emit (packets, ETM_NOTHING, 0, 0);
      break;
    case ETM4_PKT_I_BAD_SEQUENCE ... ETM4_PKT_I_RESERVED_CFG:
      return false;
    default:
      take_resolution (packets, packet);
    }
  return true;
}

/* Print PACKET, which is at POSITION, to the listing of PACKETS.  */

static void __attribute__ ((noinline))
list_packet (const struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet,
	     uint64_t position)
{
  char text[256];

  if (ocsd_pkt_str (OCSD_PROTOCOL_ETMV4I, packet, text, sizeof text)
      == OCSD_OK)
    fprintf (packets->listing, "Idx:%" PRIu64 "; ID:%x;\t%s\n", position,
	     packets->path.unit->id, text);
}

/* What OpenCSD calls with each packet, DATA.  INDEX has the low bits of its
   position.  */

static ocsd_datapath_resp_t
take_packet (const void *context, const ocsd_datapath_op_t operation,
	     const ocsd_trc_index_t index, const void *data)
{
  struct etm_packets *packets = (struct etm_packets *) context;
  const ocsd_etmv4_i_pkt *packet = data;
  uint64_t position
    = packets->position + (int32_t) (index - packets->position);

  if (operation != OCSD_OP_DATA)
    return OCSD_RESP_CONT;
  if (packets->listing)
    list_packet (packets, packet, position);
  if (packet->type >= ETM4_PKT_I_ATOM_F6 && packet->type < ETM4_PKT_I_ASYNC)
    emit (packets, ETM_ATOMS, packet->atom.num, packet->atom.En_bits);
  else if (!take_other (packets, packet, position))
    return OCSD_RESP_FATAL_INVALID_DATA;
  return OCSD_RESP_CONT;
}

bool
etm_packets_open (struct etm_packets *packets)
{
  const struct etm_unit *unit = packets->path.unit;
  const ocsd_etmv4_cfg config = { .reg_idr0 = unit->trcidr0,
				  .reg_idr1 = unit->trcidr1,
				  .reg_idr2 = unit->trcidr2,
				  .reg_idr8 = unit->trcidr8,
				  .reg_configr = unit->trcconfigr,
				  .arch_ver = ARCH_AA64,
				  .core_prof = profile_CortexA };
  static bool silenced;
  unsigned char id;

  /* Or else all threads would leave their errors in one place, unlocked.  */
  pthread_mutex_lock (&library_lock);
  if (!silenced)
    silenced = ocsd_def_errlog_init (OCSD_ERR_SEV_NONE, 0) == OCSD_OK;

  void *tree = packets->tree = ocsd_create_dcd_tree (OCSD_TRC_SRC_SINGLE, 0);
  bool ok
    = (tree
       && ocsd_dt_create_decoder (tree, OCSD_BUILTIN_DCD_ETMV4I,
				  OCSD_CREATE_FLG_PACKET_PROC, &config, &id)
	    == OCSD_OK
       && ocsd_dt_attach_packet_callback (tree, id, OCSD_C_API_CB_PKT_SINK,
					  take_packet, packets)
	    == OCSD_OK);
  pthread_mutex_unlock (&library_lock);
  return ok;
}

void
etm_packets_close (struct etm_packets *packets)
{
  pthread_mutex_lock (&library_lock);
  ocsd_destroy_dcd_tree (packets->tree);
  pthread_mutex_unlock (&library_lock);
  AFDO_VEC_FREE (packets->events);
}

void
etm_packets_restart (struct etm_packets *packets)
{
  packets->events.length = packets->first = packets->depth = 0;
  packets->n_zeros = packets->thread = 0;
  packets->synchronized = false;
  packets->next_address.kind = ETM_ADDRESS;
}

/* Skip the SIZE bytes at DATA, or as many as lead past a point of
   synchronization.  Return how many that is.  */

static size_t
synchronize (struct etm_packets *packets, const uint8_t *data, size_t size)
{
  size_t done = 0, n_lost = 0;

  while (done < size && !packets->synchronized)
    {
      uint8_t byte = data[done++];
      if (byte == sync_bytes[SYNC_ZEROS] && packets->n_zeros == SYNC_ZEROS)
	packets->synchronized = true;
      else
	n_lost += byte != 0 && byte != IGNORE_BYTE;
      packets->n_zeros = byte ? 0 : MIN (packets->n_zeros + 1, SYNC_ZEROS);
    }
  if (n_lost != 0)
    emit (packets, ETM_SKIP, 0, n_lost);
  if (packets->synchronized)
    {
      ocsd_trc_index_t index = packets->position + done - sizeof sync_bytes;
      uint32_t used;
      ocsd_dt_process_data (packets->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
      ocsd_dt_process_data (packets->tree, OCSD_OP_DATA, index,
			    sizeof sync_bytes, sync_bytes, &used);
    }
  return done;
}

/* Decode the SIZE bytes at DATA, or those before a bad packet.  Return how
   many are done with.  */

static size_t
decode (struct etm_packets *packets, const uint8_t *data, size_t size)
{
  uint32_t used = 0;
  ocsd_datapath_resp_t response = ocsd_dt_process_data (
    packets->tree, OCSD_OP_DATA, packets->position, size, data, &used);

  if (OCSD_DATA_RESP_IS_CONT (response))
    return size;
  emit_loss (packets, ETM_BAD_PACKET);
  packets->synchronized = false;

  /* The packet may have been cut short by a point of synchronization.  */
  if (used > 0 && data[used - 1] == sync_bytes[SYNC_ZEROS])
    used--;
  for (size_t i = 0; i < SYNC_ZEROS && used > 0 && data[used - 1] == 0; i++)
    used--;
  return used;
}

void
etm_packets_feed (struct etm_packets *packets, const uint8_t *data,
		  size_t size)
{
  for (size_t done; size > 0; data += done, size -= done)
    {
      done = packets->synchronized ? decode (packets, data, size)
				   : synchronize (packets, data, size);
      packets->position += done;
    }
}

#endif /* HAVE_OPENCSD */
