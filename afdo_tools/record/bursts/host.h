/* What bursts need to know of the processor that we run on.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_HOST_H
#define AFDO_HOST_H

#include "machine/instruction.h"
#include "record/bursts/tuning.h"

#if (defined __x86_64__ && defined __LP64__ && defined HAVE_ZYDIS) \
  || defined __AARCH64EL__
#define HAVE_BURSTS 1
#endif

#define MAX_PAGE_SIZE (1 << 16)
#define MAX_INSTRUCTION_SIZE 15

/* A branch that was taken.  Only an indirect one has a TARGET.  */

struct log_entry
{
  uint64_t site;
  uint64_t target;
};

/* All that the sandbox has of its own.  We share it, at the same address.  */

struct home
{
  uint8_t code[CODE_SIZE];

  /* By the low bits of its target, where an indirect branch goes on.  */
  const uint8_t *landings[UINT16_MAX + 1];

  union
  {
    struct
    {
      /* Room for the registers that translated code borrows.  */
      uint64_t saved[3];

      /* The next entry of LOG.  */
      struct log_entry *cursor;
    };
    uint8_t page[MAX_PAGE_SIZE];
  };

  /* This comes last, so that a full log is a fault.  */
  struct log_entry log[BURST_LENGTH];
};

/* The place in the code of HOME at which to write NEXT.  */

struct emitter
{
  struct home *home;
  uint8_t *next;
};

static inline void
emit_bytes (struct emitter *out, const void *bytes, size_t size)
{
  out->next = mempcpy (out->next, bytes, size);
}

static inline void
emit_u32 (struct emitter *out, uint32_t value)
{
  emit_bytes (out, &value, sizeof value);
}

/* The code that the next functions put in OUT leaves the program's registers
   and flags as the program would.  A link is the last LINK_SIZE bytes of a
   jump, and says where that goes.  */
#define LINK_SIZE 4

/* Fill in INSN, which is all zeros but for its address, from the SIZE BYTES
   there, and put what stands for it:

   - for a plain instruction, the same;
   - for a conditional branch, a jump on that condition, which ends in a link;
   - for a direct call, what keeps the return address;
   - for an indirect branch, all of it, which logs SITE and goes to a landing;
   - for a direct jump or a trap, nothing.

   Whatever must end a burst, such as a system call, is called a trap.  */
extern void host_translate (struct emitter *out, struct instruction *insn,
			    const uint8_t *bytes, size_t size, uint32_t site);

/* Put what logs SITE.  */
extern void host_put_log (struct emitter *out, uint32_t site);

/* Put a jump to DESTINATION, which ends in a link.  */
extern void host_put_jump (struct emitter *out, const uint8_t *destination);

/* Put a landing, which runs on if the indirect branch is to TARGET, and else
   goes to the landing OTHER.  */
extern void host_put_landing (struct emitter *out, uint64_t target,
			      const uint8_t *other);

/* Make LINK lead to DESTINATION.  */
extern void host_link (uint8_t *link, const uint8_t *destination);

/* One of ptrace's sets of registers, or none if TYPE is 0.  */

struct register_set
{
  unsigned type;

  /* True if only some processors have it, and true if a system call may
     change it.  */
  bool optional, clobbered;
};

#define N_REGISTER_SETS 4

struct host
{
  /* The name that uname has for it.  */
  const char *architecture;

  /* Instructions that raise SIGTRAP and SIGILL, and a system call followed by
     the first of those.  */
  uint32_t trap, illegal;
  uint64_t system_call;

  /* The length that perf wants for a breakpoint on an instruction, and true if
     the kernel gets past one by a single step.  */
  uint8_t breakpoint_size;
  bool steps_past_breakpoints;

  /* All the state of a thread.  The general registers come first.  */
  struct register_set sets[N_REGISTER_SETS];

  /* Among those, the places of these, in words.  */
  uint8_t pc, sp, call_number, arguments[6], result;
};

extern const struct host host;

#endif /* AFDO_HOST_H */
