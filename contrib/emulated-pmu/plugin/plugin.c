/* The hooks that QEMU calls.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* QEMU tells us when a block starts to run, and nothing of how it ends.  So
   each thread remembers its last block, and retires it when the next one
   shows where it went.  */

#include "core.h"
#include "front_end.h"
#include "guest.h"
#include "mappings.h"
#include "qemu_api.h"
#include "tasks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int qemu_plugin_version = 1;

static struct session *session;
static const struct guest *guest;

/* What sees blocks retire, or NULL if they are only counted.  */
static retire_fn *retire;

/* What QEMU calls as each block starts.  */
static qemu_run_hook *block_hook;

/* The made-up ids of this process and its parent; 0 while unknown.  */
static uint32_t process_id;
static uint32_t parent_id;

/* Whether other threads or processes may be adding to the same counts.  */
static bool contended;

/* Stands for the block before a thread's first.  */
static struct block no_block;

/* The guest thread that this thread of QEMU runs.  */

static __thread struct
{
  struct block *last_block;
  struct core *core;
  struct front_end *front_end;
} self __attribute__ ((tls_model ("initial-exec")))
= { .last_block = &no_block };

/* Give up on the guest, whose session has noted why.  */

static void ATTRIBUTE_NORETURN
abandon (void)
{
  _exit (EXIT_FAILURE);
}

/* Give this thread a core.  The caller holds the session's lock.  */

static void
start_core (void)
{
  self.core = core_start (session, process_id, parent_id);
  if (!self.core)
    abandon ();
  process_id = self.core->task->pid;
}

/* Count an entry to BLOCK, and return the block before it.  */

static inline const struct block *
count_entry (struct block *block)
{
  struct block *last = self.last_block;
  bool jumped = block->start != last->end;

  self.last_block = block;
  if (__builtin_expect (__atomic_load_n (&contended, __ATOMIC_RELAXED), false))
    {
      __atomic_fetch_add (&block->executions, 1, __ATOMIC_RELAXED);
      if (jumped)
	__atomic_fetch_add (&last->jumps, 1, __ATOMIC_RELAXED);
    }
  else
    {
      block->executions++;
      last->jumps += jumped;
    }
  return last;
}

static void
on_block_counted (unsigned vcpu ATTRIBUTE_UNUSED, void *block)
{
  count_entry (block);
}

static void
on_block_recorded (unsigned vcpu ATTRIBUTE_UNUSED, void *data)
{
  struct block *block = data;
  const struct block *last = count_entry (block);

  if (last != &no_block)
    retire (self.core, last, block->start);
  else if (!self.core)
    {
      session_lock (session);
      start_core ();
      session_unlock (session);
    }
}

static void
on_block_fetched (unsigned vcpu ATTRIBUTE_UNUSED, void *block)
{
  if (!self.front_end && !(self.front_end = front_end_new (session)))
    {
      session_lock (session);
      session_fail (session, FAILURE_TASKS);
      abandon ();
    }
  front_end_fetch (self.front_end, count_entry (block), block);
}

/* QEMU starts a string instruction again for each element, where hardware
   retires it once.  DATA is a block that holds just such an instruction.  */

static void
on_repeat (unsigned vcpu, void *data)
{
  if (self.last_block->end != ((struct block *) data)->end)
    block_hook (vcpu, data);
}

/* Return the cycles that OPERATION takes at OFFSET in its file.  */

static unsigned
cycles_of (enum operation operation, uint64_t offset)
{
  if (operation == OP_LOAD)
    {
      uint64_t hash = offset * 0x9e3779b97f4a7c15;
      return hash < UINT64_MAX / SLOW_LOAD_SHARE ? SLOW_LOAD_CYCLES
						 : LOAD_CYCLES;
    }
  return operation == OP_DIVIDE ? DIVIDE_CYCLES : 1;
}

/* Return the mapping that holds INSTRUCTION.  The caller holds the session's
   lock.  */

static const struct mapping *
mapping_of (const struct qemu_instruction *instruction)
{
  uint64_t address = qemu_plugin_insn_vaddr (instruction);
  const struct mapping *mapping = mapping_find (address);

  if (retire && !self.core)
    start_core ();
  if (!mapping)
    mapping = mapping_add (session, retire ? self.core->task : NULL, address,
			   qemu_plugin_insn_haddr (instruction));
  if (!mapping)
    abandon ();
  return mapping;
}

/* Return a new block for LENGTH instructions of CODE, from number FIRST.  The
   caller holds the session's lock.  */

static struct block *
make_block (const struct qemu_block *code, size_t first, size_t length)
{
  const struct qemu_instruction *head = qemu_plugin_tb_get_insn (code, first);
  const struct mapping *mapping = mapping_of (head);

  if (block_bytes (length) > MAX_BLOCK_BYTES - session->block_bytes)
    {
      session_fail (session, FAILURE_BLOCKS);
      abandon ();
    }

  struct block *block = (void *) (session->blocks + session->block_bytes);
  uint64_t start = qemu_plugin_insn_vaddr (head);
  *block = (struct block){
    .start = start,
    .end = start,
    .elf_address = mapping->elf_address + (start - mapping->start),
    .in_program = mapping->is_program,
    .length = length,
  };

  for (size_t i = 0; i < length; i++)
    {
      size_t size
	= qemu_plugin_insn_size (qemu_plugin_tb_get_insn (code, first + i));
      uint64_t place = block->end - mapping->start;
      block->exit = guest->decode (mapping->code + place, size, block->end,
				   &block->target);
      unsigned cycles = cycles_of (block->exit, mapping->offset + place);
      block->instructions[i]
	= (struct instruction){ size, block->exit, cycles };
      block->cycles += cycles;
      block->end += size;
    }
  session->block_bytes += block_bytes (length);
  return block;
}

/* Return the hook that BLOCK needs.  */

static qemu_run_hook *
hook_for (const struct block *block)
{
  return block->instructions->operation == OP_REPEAT ? on_repeat : block_hook;
}

static void
on_translate (uint64_t id ATTRIBUTE_UNUSED, struct qemu_block *code)
{
  size_t length = qemu_plugin_tb_n_insns (code);
  struct qemu_instruction *last = qemu_plugin_tb_get_insn (code, length - 1);

  session_lock (session);

  /* When the last instruction turns out to cross a page, QEMU leaves it to
     the next block but still lists it in this one.  One that might is made a
     block of its own, whose hook runs only if the instruction does.  */
  if (length > 1
      && qemu_plugin_insn_vaddr (last) % GUEST_PAGE_SIZE
	   >= GUEST_PAGE_SIZE - guest->max_overhang)
    {
      struct block *tail = make_block (code, --length, 1);
      qemu_plugin_register_vcpu_insn_exec_cb (last, hook_for (tail),
					      QEMU_NO_REGISTERS, tail);
    }

  struct block *block = make_block (code, 0, length);
  qemu_plugin_register_vcpu_tb_exec_cb (code, hook_for (block),
					QEMU_NO_REGISTERS, block);
  session_unlock (session);
}

/* Add CHANGE to the number of programs that have left the emulator.  */

static void
count_execs (int change)
{
  session_lock (session);
  session->n_execs += change;
  session_unlock (session);
}

static void
on_syscall (uint64_t id ATTRIBUTE_UNUSED, unsigned vcpu ATTRIBUTE_UNUSED,
	    int64_t number, uint64_t start, uint64_t size,
	    uint64_t third ATTRIBUTE_UNUSED, uint64_t flags,
	    uint64_t fifth ATTRIBUTE_UNUSED, uint64_t sixth ATTRIBUTE_UNUSED,
	    uint64_t seventh ATTRIBUTE_UNUSED,
	    uint64_t eighth ATTRIBUTE_UNUSED)
{
  if (number == guest->munmap || number == guest->mremap
      || (number == guest->mmap && (flags & MAP_FIXED)))
    mapping_forget (start, size);
  else if (number == guest->execve)
    count_execs (1);
}

static void
on_syscall_result (uint64_t id ATTRIBUTE_UNUSED,
		   unsigned vcpu ATTRIBUTE_UNUSED, int64_t number,
		   int64_t result ATTRIBUTE_UNUSED)
{
  if (number == guest->execve)
    count_execs (-1);
}

static void
note_contention (void)
{
  __atomic_store_n (&contended, true, __ATOMIC_RELAXED);
}

/* QEMU calls this in the creator, before thread number VCPU starts.  */

static void
on_thread_start (uint64_t id ATTRIBUTE_UNUSED, unsigned vcpu)
{
  if (vcpu != 0)
    note_contention ();
}

static void
on_thread_exit (uint64_t id ATTRIBUTE_UNUSED, unsigned vcpu ATTRIBUTE_UNUSED)
{
  free (self.front_end);
  self.front_end = NULL;
  if (!self.core)
    return;
  session_lock (session);
  task_finish (session, self.core->task);
  session_unlock (session);
  free (self.core);
  self.core = NULL;
}

static void
on_fork_in_child (void)
{
  parent_id = process_id;
  process_id = 0;
  free (self.core);
  self.core = NULL;
  self.last_block = &no_block;
}

/* Start the plugin ID in the QEMU that INFO describes.  Its one argument, of
   the ARGC in ARGV, is session=FILE.  Return zero on success.  */

int
qemu_plugin_install (uint64_t id, const struct qemu_info *info, int argc,
		     char **argv)
{
  static const struct guest *const guests[]
    = { &aarch64_guest, &x86_64_guest };
  const char *file = argc == 1 ? strchr (argv[0], '=') : NULL;
  int fd = file ? open (file + 1, O_RDWR) : -1;

  if (fd < 0)
    return -1;
  session = session_map (fd);
  close (fd);

  for (size_t i = 0; i < ARRAY_SIZE (guests); i++)
    if (strcmp (guests[i]->name, info->target_name) == 0)
      guest = guests[i];
  if (!session || !guest)
    return -1;

  if (session->settings.source == SOURCE_SPE)
    retire = spe_retire;
  else if (session->settings.source != SOURCE_NONE)
    retire = counter_retire;

  if (retire)
    block_hook = on_block_recorded;
  else if (session->settings.front_end)
    block_hook = on_block_fetched;
  else
    block_hook = on_block_counted;

  qemu_plugin_register_vcpu_tb_trans_cb (id, on_translate);
  qemu_plugin_register_vcpu_init_cb (id, on_thread_start);
  qemu_plugin_register_vcpu_exit_cb (id, on_thread_exit);
  qemu_plugin_register_vcpu_syscall_cb (id, on_syscall);
  qemu_plugin_register_vcpu_syscall_ret_cb (id, on_syscall_result);
  return pthread_atfork (note_contention, NULL, on_fork_in_child);
}
