/* A process in which a copy of a thread can do no harm.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The sandbox is a child that we trace.  It has no memory but
   its home, so the program's can lie at its true addresses.  That is copied a
   chunk at a time, when the sandbox faults.  It makes only the system calls
   that we set up in its registers.  */

#include "record/bursts/sandbox.h"

#ifdef HAVE_BURSTS

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Where the home should be: within 39 bits, and away from the places that the
   kernel and the runtimes of languages choose.  */
#define HOME_ADDRESS 0x2d5a000000

#define TRACE_OPTIONS ((long) (PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD))

#define CALL_FAILED(result) ((result) > (uint64_t) -4096)

/* End the process of SANDBOX.  */

static void
end_process (struct sandbox *sandbox)
{
  if (sandbox->pid > 0 && kill (sandbox->pid, SIGKILL) == 0)
    waitpid (sandbox->pid, NULL, 0);
  sandbox->pid = 0;
}

/* Wait until SANDBOX stops.  Return the signal, or 0 if it has ended.  */

static int
await (struct sandbox *sandbox)
{
  int status = 0;

  TEMP_FAILURE_RETRY (waitpid (sandbox->pid, &status, 0));
  if (WIFSTOPPED (status))
    return WSTOPSIG (status);

  /* A child that could not start exits with the reason.  */
  sandbox->pid = 0;
  errno = WEXITSTATUS (status) ?: ESRCH;
  return 0;
}

/* Let SANDBOX go on, by the ptrace REQUEST, and return what await does.  */

static int
resume (struct sandbox *sandbox, int request)
{
  return (sandbox->pid != 0 && ptrace (request, sandbox->pid, NULL, NULL) == 0
	    ? await (sandbox)
	    : 0);
}

/* Have SANDBOX make the system call NUMBER with ARGUMENTS.  This loses its
   registers.  On failure set errno.  */

static bool
call (struct sandbox *sandbox, long number, const uint64_t arguments[6])
{
  struct registers *registers = &sandbox->blank;
  int stop;

  registers->words[host.pc] = sandbox->gate;
  registers->words[host.call_number] = number;
  for (size_t i = 0; i < ARRAY_SIZE (host.arguments); i++)
    registers->words[host.arguments[i]] = arguments[i];
  if (!tracee_set_registers (sandbox->pid, 0, registers))
    return false;
  do
    stop = resume (sandbox, PTRACE_CONT);
  while (stop != SIGTRAP && stop != SIGSEGV && stop != SIGILL && stop != 0);
  if (stop != SIGTRAP || !tracee_get_registers (sandbox->pid, 0, registers))
    return false;
  errno = -registers->words[host.result];
  return !CALL_FAILED (registers->words[host.result]);
}

/* Give SANDBOX the SIZE bytes that we see at VIEW, at ADDRESS and with
   PROTECTION.  */

static bool
map (struct sandbox *sandbox, const void *view, size_t size, uint64_t address,
     int protection)
{
  return call (sandbox, SYS_mmap,
	       (uint64_t[]){ address, size, protection, MAP_SHARED | MAP_FIXED,
			     sandbox->memory,
			     (const uint8_t *) view - sandbox->home->code });
}

/* Take all memory from SANDBOX but its home.  */

static bool
clear (struct sandbox *sandbox)
{
  uint64_t start = (uintptr_t) sandbox->home,
	   end = start + sizeof (struct home);

  sandbox->n_chunks = 0;
  return (call (sandbox, SYS_munmap, (uint64_t[6]){ end, sandbox->top - end })
	  && call (sandbox, SYS_munmap, (uint64_t[6]){ 0, start }));
}

/* Be the child that becomes SANDBOX.  After a fork the kernel would go on
   using parts of our memory, for restartable sequences, so it starts afresh,
   and is stopped before its first instruction.  */

static void ATTRIBUTE_NORETURN
become (const struct sandbox *sandbox)
{
  /* The terminal's signals are not for it.  */
  setpgid (0, 0);
  prctl (PR_SET_PDEATHSIG, SIGKILL);
  fcntl (sandbox->memory, F_SETFD, 0);
  if (ptrace (PTRACE_TRACEME, 0, NULL, NULL) == 0)
    execl ("/proc/self/exe", program_invocation_name, "--version", NULL);
  _exit (errno);
}

/* Give SANDBOX, which has just begun, its home and nothing else.  */

static bool
furnish (struct sandbox *sandbox)
{
  struct home *home = sandbox->home;
  const uint64_t *words = sandbox->blank.words;

  if (ptrace (PTRACE_SETOPTIONS, sandbox->pid, NULL, TRACE_OPTIONS) != 0
      || !tracee_get_registers (sandbox->pid, 0, &sandbox->blank))
    return false;

  /* The stack is at the top.  */
  sandbox->top = UINT64_C (2) << (63 - __builtin_clzll (words[host.sp]));
  sandbox->gate = words[host.pc];
  if (ptrace (PTRACE_POKETEXT, sandbox->pid, sandbox->gate, host.system_call)
	!= 0
      || !map (sandbox, home, sizeof *home, (uintptr_t) home,
	       PROT_READ | PROT_WRITE)
      || !map (sandbox, home, sizeof home->code, (uintptr_t) home,
	       PROT_READ | PROT_EXEC))
    return false;

  memcpy (home->code, &host.system_call, sizeof host.system_call);
  __builtin___clear_cache (home->code, home->code + sizeof host.system_call);
  sandbox->gate = (uintptr_t) home->code;
  if (clear (sandbox))
    return true;

  /* On x86 the last page is no part of the address space.  */
  sandbox->top -= getpagesize ();
  return clear (sandbox);
}

/* Return the size of the file of SANDBOX.  */

static size_t
memory_size (const struct sandbox *sandbox)
{
  return sizeof (struct home) + MAX_CHUNKS * sandbox->chunk_size;
}

bool
sandbox_start (struct sandbox *sandbox)
{
  sandbox->chunk_size = MAX (CHUNK_SIZE, getpagesize ());
  sandbox->memory = memfd_create ("afdo_record", MFD_CLOEXEC);
  if (sandbox->memory < 0
      || ftruncate (sandbox->memory, memory_size (sandbox)) != 0)
    return false;

  struct home *home
    = mmap ((void *) HOME_ADDRESS, memory_size (sandbox),
	    PROT_READ | PROT_WRITE, MAP_SHARED, sandbox->memory, 0);
  if (home == MAP_FAILED)
    return false;
  sandbox->home = home;
  sandbox->chunks = (uint8_t *) (home + 1);

  sandbox->pid = fork ();
  if (sandbox->pid == 0)
    become (sandbox);
  return (sandbox->pid > 0 && await (sandbox) == SIGTRAP && furnish (sandbox)
	  && clock_getcpuclockid (sandbox->pid, &sandbox->clock) == 0
	  && tracee_read (sandbox->pid, sandbox->gate, &(char){ 0 }, 1) == 1);
}

void
sandbox_leave (struct sandbox *sandbox)
{
  if (ptrace (PTRACE_DETACH, sandbox->pid, NULL, (long) SIGSTOP) != 0)
    end_process (sandbox);
}

void
sandbox_adopt (struct sandbox *sandbox)
{
  if (ptrace (PTRACE_SEIZE, sandbox->pid, NULL, TRACE_OPTIONS) == 0)
    await (sandbox);
  else
    end_process (sandbox);
}

void
sandbox_free (struct sandbox *sandbox)
{
  end_process (sandbox);
  if (sandbox->home)
    munmap (sandbox->home, memory_size (sandbox));
  close (sandbox->memory);
}

/* Fill chunk number INDEX of SANDBOX from its thread, with zeros for pages
   that cannot be read.  Return false if one of those holds NEEDED.  */

static bool
fill (struct sandbox *sandbox, size_t index, uint64_t needed)
{
  size_t size = sandbox->chunk_size, page_size = getpagesize ();
  uint8_t *chunk = sandbox->chunks + index * size;
  uint64_t address = sandbox->addresses[index];

  for (size_t done = 0; done < size; done += page_size)
    {
      done += tracee_read (sandbox->thread, address + done, chunk + done,
			   size - done);
      if (done == size)
	break;
      if (needed - (address + done) < page_size)
	return false;
      memset (chunk + done, 0, page_size);
    }
  return true;
}

bool
sandbox_copy (struct sandbox *sandbox, pid_t process, pid_t thread,
	      uint64_t *pc)
{
  struct registers registers;

  /* To refill a chunk is far cheaper than a fault, if it is needed again.  */
  if ((process != sandbox->process || sandbox->n_chunks > KEPT_CHUNKS)
      && !clear (sandbox))
    return false;
  sandbox->process = process;
  sandbox->thread = thread;

  for (size_t set = 0; set < N_REGISTER_SETS; set++)
    {
      /* A 32-bit program has fewer general registers.  */
      if (!tracee_get_registers (thread, set, &registers)
	  || (set == 0 && registers.size != sandbox->blank.size)
	  || !tracee_set_registers (sandbox->pid, set, &registers))
	return false;
      if (set == 0)
	*pc = registers.words[host.pc];
    }
  for (size_t i = 0; i < sandbox->n_chunks; i++)
    fill (sandbox, i, 0);
  return true;
}

/* Give SANDBOX the chunk for which it has faulted, if it has not got it.  */

static bool
serve_fault (struct sandbox *sandbox)
{
  struct registers kept[N_REGISTER_SETS];
  size_t size = sandbox->chunk_size, index = sandbox->n_chunks;
  siginfo_t info;

  if (index == MAX_CHUNKS
      || ptrace (PTRACE_GETSIGINFO, sandbox->pid, NULL, &info) != 0
      || info.si_code != SEGV_MAPERR)
    return false;

  uint64_t address = (uintptr_t) info.si_addr, start = address & -size;
  sandbox->addresses[index] = start;
  if (start + size - (uintptr_t) sandbox->home
	< sizeof (struct home) + 2 * size
      || !fill (sandbox, index, address))
    return false;

  for (size_t set = 0; set < N_REGISTER_SETS; set++)
    {
      kept[set].size = 0;
      if ((set == 0 || host.sets[set].clobbered)
	  && !tracee_get_registers (sandbox->pid, set, &kept[set]))
	return false;
    }
  if (!map (sandbox, sandbox->chunks + index * size,
	    MIN (size, sandbox->top - start), start, PROT_READ | PROT_WRITE))
    return false;
  sandbox->n_chunks++;
  for (size_t set = 0; set < N_REGISTER_SETS; set++)
    if (!tracee_set_registers (sandbox->pid, set, &kept[set]))
      return false;
  return true;
}

bool
sandbox_run (struct sandbox *sandbox, const uint8_t *code)
{
  struct registers registers;
  int stop;

  if (!tracee_get_registers (sandbox->pid, 0, &registers))
    return false;
  registers.words[host.pc] = (uintptr_t) code;
  if (!tracee_set_registers (sandbox->pid, 0, &registers))
    return false;
  do
    stop = resume (sandbox, PTRACE_SYSCALL);
  while (stop == SIGSEGV && serve_fault (sandbox));

  /* No system call is translated.  Should there be one, it is not made.  */
  if (stop == (SIGTRAP | 0x80))
    end_process (sandbox);
  return stop == SIGTRAP;
}

#endif /* HAVE_BURSTS */
