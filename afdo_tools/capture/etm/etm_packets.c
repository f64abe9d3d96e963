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
   to start afresh after a bad packet, which OpenCSD would decode on from.  */

#include "capture/etm/etm_packets.h"

#ifdef HAVE_OPENCSD

#include "capture/etm/etm_path.h"
#include "capture/etm/etm_speculation.h"

#include <opencsd/c_api/opencsd_c_api.h>
#include <pthread.h>

static const uint8_t sync_bytes[] = { [11] = 0x80 };
#define SYNC_ZEROS (sizeof sync_bytes - 1)

/* The packet with which a TRBE's driver fills unused room.  */
#define IGNORE_BYTE 0x70

/* Set in TRCIDR0 if the start of a transaction is not committed.  */
#define TRCIDR0_COMMTRANS (1u << 30)

/* What an exception packet says if its address is also a branch's target.  */
#define ADDRESS_IS_TARGET 2

/* OpenCSD keeps a list of all decoders.  */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct etm_packets
{
  const struct etm_unit *unit;
  dcd_tree_handle_t tree;
  FILE *listing;
  struct etm_speculation queue;

  /* The position of the next byte.  */
  uint64_t position;

  /* If not SYNCHRONIZED, how many zeros have just gone by.  */
  bool synchronized;
  unsigned n_zeros;

  /* The last context ID, or 0.  OpenCSD's is not set until one comes.  */
  uint32_t thread;

  /* What the next address packet gives.  */
  enum etm_event_kind address_kind;
};

static inline void
emit (struct etm_packets *packets, enum etm_event_kind kind, uint32_t count,
      uint64_t value)
{
  struct etm_event event = { kind, count, value };

  if (packets->queue.max_depth != 0)
    etm_speculation_add (&packets->queue, event);
  else
    etm_path_take (packets->queue.path, event);
}

/* Drop what PACKETS has in flight, and emit an event of KIND.  */

static void
emit_loss (struct etm_packets *packets, enum etm_event_kind kind)
{
  etm_speculation_cancel (&packets->queue, UINT32_MAX);
  packets->address_kind = ETM_ADDRESS;
  emit (packets, kind, 0, 0);
}

static void
emit_context (struct etm_packets *packets, const etmv4_context_t *context)
{
  if (etm_unit_uses_vmid (packets->unit) ? context->updated_v
					 : context->updated_c)
    packets->thread
      = etm_unit_uses_vmid (packets->unit) ? context->VMID : context->ctxtID;
  if (context->updated)
    emit (packets, ETM_CONTEXT, context->SF, packets->thread);
}

static void
emit_address (struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet)
{
  emit (packets, packets->address_kind, 0, packet->v_addr.val);
  packets->address_kind = ETM_ADDRESS;
}

/* Take a PACKET that may say what became of speculation.  */

static void
take_resolution (struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet)
{
  struct etm_speculation *queue = &packets->queue;

  if (packet->pkt_valid.bits.commit_elem_valid)
    etm_speculation_commit (queue, packet->commit_elements);
  if (packet->type < ETM4_PKT_I_CANCEL_F1
      || packet->type > ETM4_PKT_I_CANCEL_F3)
    return;
  if (packet->atom.num != 0)
    emit (packets, ETM_ATOMS, packet->atom.num, packet->atom.En_bits);
  if (packet->type != ETM4_PKT_I_MISPREDICT)
    etm_speculation_cancel (queue, packet->cancel_elements);
  if (packet->type != ETM4_PKT_I_CANCEL_F1)
    etm_speculation_mispredict (queue);
}

/* Return the position that INDEX, which is cut short, stands for.  */

static uint64_t
position_of (const struct etm_packets *packets, ocsd_trc_index_t index)
{
  return packets->position + (int32_t) (index - packets->position);
}

/* Take a PACKET at INDEX that is no atom.  Return false if it is bad.  */

static bool
take_other (struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet,
	    ocsd_trc_index_t index)
{
  switch (packet->type)
    {
    case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
      emit_context (packets, &packet->context);
      emit_address (packets, packet);
      break;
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
      packets->address_kind
	= (packet->exception_info.addr_interp == ADDRESS_IS_TARGET
	     ? ETM_EXCEPTION_AT_TARGET
	     : ETM_EXCEPTION);
      break;
    case ETM4_PKT_I_TIMESTAMP:
      emit (packets, ETM_TIME, 0, packet->ts.timestamp);
      break;
    case ETM4_PKT_I_ASYNC:
      emit (packets, ETM_SYNC, 0, position_of (packets, index));
      break;
    case ETM4_PKT_I_TRACE_INFO:
      if (packet->pkt_valid.bits.spec_depth_valid)
	etm_speculation_set_depth (&packets->queue, packet->curr_spec_depth);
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
      if (!(packets->unit->trcidr0 & TRCIDR0_COMMTRANS))
	emit (packets, ETM_NOTHING, 0, 0);
      break;
    case ETM4_PKT_I_BAD_SEQUENCE ... ETM4_PKT_I_RESERVED_CFG:
      return false;
    default:
      take_resolution (packets, packet);
    }
  return true;
}

static void
list_packet (const struct etm_packets *packets, const ocsd_etmv4_i_pkt *packet,
	     ocsd_trc_index_t index)
{
  char text[256];

  if (ocsd_pkt_str (OCSD_PROTOCOL_ETMV4I, packet, text, sizeof text)
      == OCSD_OK)
    fprintf (packets->listing, "Idx:%" PRIu64 "; ID:%x;\t%s\n",
	     position_of (packets, index), packets->unit->id, text);
}

/* What OpenCSD calls with each packet, DATA.  */

static ocsd_datapath_resp_t
take_packet (const void *context, const ocsd_datapath_op_t operation,
	     const ocsd_trc_index_t index, const void *data)
{
  struct etm_packets *packets = (struct etm_packets *) context;
  const ocsd_etmv4_i_pkt *packet = data;

  if (operation != OCSD_OP_DATA)
    return OCSD_RESP_CONT;
  if (packets->listing)
    list_packet (packets, packet, index);
  if (packet->type >= ETM4_PKT_I_ATOM_F6 && packet->type < ETM4_PKT_I_ASYNC)
    emit (packets, ETM_ATOMS, packet->atom.num, packet->atom.En_bits);
  else if (!take_other (packets, packet, index))
    return OCSD_RESP_FATAL_INVALID_DATA;
  return OCSD_RESP_CONT;
}

/* Give PACKETS a tree with a packet processor for its unit.  */

static bool
make_tree (struct etm_packets *packets)
{
  const struct etm_unit *unit = packets->unit;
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
  if (!silenced)
    silenced = ocsd_def_errlog_init (OCSD_ERR_SEV_NONE, 0) == OCSD_OK;

  packets->tree = ocsd_create_dcd_tree (OCSD_TRC_SRC_SINGLE, 0);
  return (packets->tree
	  && ocsd_dt_create_decoder (packets->tree, OCSD_BUILTIN_DCD_ETMV4I,
				     OCSD_CREATE_FLG_PACKET_PROC, &config, &id)
	       == OCSD_OK
	  && ocsd_dt_attach_packet_callback (
	       packets->tree, id, OCSD_C_API_CB_PKT_SINK, take_packet, packets)
	       == OCSD_OK);
}

struct etm_packets *
etm_packets_new (const struct etm_unit *unit, struct etm_path *path,
		 FILE *listing)
{
  struct etm_packets *packets = XNEW (struct etm_packets);

  *packets = (struct etm_packets){
    .unit = unit,
    .listing = listing,
    .queue = { .path = path, .max_depth = unit->trcidr8 },
    .address_kind = ETM_ADDRESS,
  };
  pthread_mutex_lock (&library_lock);
  bool made = make_tree (packets);
  pthread_mutex_unlock (&library_lock);
  if (made)
    return packets;
  etm_packets_free (packets);
  return NULL;
}

void
etm_packets_free (struct etm_packets *packets)
{
  pthread_mutex_lock (&library_lock);
  ocsd_destroy_dcd_tree (packets->tree);
  pthread_mutex_unlock (&library_lock);
  AFDO_VEC_FREE (packets->queue.events);
  free (packets);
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
  etm_path_skip (packets->queue.path, n_lost);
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
  while (size > 0)
    {
      size_t done = packets->synchronized ? decode (packets, data, size)
					  : synchronize (packets, data, size);
      packets->position += done;
      data += done;
      size -= done;
    }
}

uint64_t
etm_packets_position (const struct etm_packets *packets)
{
  return packets->position;
}

bool
etm_packets_unsynced (const struct etm_packets *packets, uint64_t position)
{
  return !packets->synchronized
	 && packets->position - packets->n_zeros >= position;
}

void
etm_packets_restart (struct etm_packets *packets)
{
  packets->queue.events.length = 0;
  packets->queue.first = packets->queue.depth = 0;
  packets->synchronized = false;
  packets->n_zeros = 0;
  packets->thread = 0;
  packets->address_kind = ETM_ADDRESS;
}

#endif /* HAVE_OPENCSD */
