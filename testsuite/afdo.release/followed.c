/* A program that would notice if bursts went wrong, or touched it.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

   Its arguments are a job, and maybe its seconds.  It prints how often that
   went wrong.  */

#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__ ((noipa))

static volatile unsigned sink;
static __thread volatile unsigned own;
static _Atomic unsigned faults;

/* A job goes on for so much CPU time.  */
static clock_t duration = CLOCKS_PER_SEC / 4;

APART void
once (void)
{
  sink += 1;
}

APART void
thrice (void)
{
  sink += 3;
}

APART void
never (void)
{
  faults++;
}

/* Call once and thrice in that ratio.  A copy calls never too, if it lacks the
   thread's floating-point registers, its own storage or its latest memory.  */

APART void
work (unsigned turns)
{
  /* cppcheck-suppress unassignedVariable */
  static void (*const volatile steps[]) (void)
    = { once, thrice, thrice, thrice };

  for (unsigned i = 0; i < turns; i++)
    {
      double sum = 0;

      own = i;
      for (int k = 0; k < 16; k++)
	sum += own;
      (sum == 16.0 * i ? steps[i % 4] : never) ();
    }
}

static void *
compute (void *unused)
{
  do
    work (100000);
  while (clock () < duration);
  return unused;
}

static void
run_alone (void)
{
  compute (NULL);
}

/* Only the other threads work, and they block all signals.  */

static void
run_threads (void)
{
  pthread_t threads[3];
  sigset_t all;

  sigfillset (&all);
  pthread_sigmask (SIG_BLOCK, &all, NULL);
  for (int i = 0; i < 3; i++)
    pthread_create (&threads[i], NULL, compute, NULL);
  for (int i = 0; i < 3; i++)
    pthread_join (threads[i], NULL);
}

/* Wait for CHILD, and return its status.  */

static int
await (pid_t child)
{
  int status = -1;

  waitpid (child, &status, WUNTRACED | WCONTINUED);
  return status;
}

/* Only children work.  Each asks to be traced, and none is seen to stop.  */

static void
run_children (void)
{
  for (int i = 0; i < 40; i++)
    {
      pid_t child = fork ();
      if (child == 0)
	{
	  duration /= 40;
	  compute (NULL);
	  faults += ptrace (PTRACE_TRACEME, 0, NULL, NULL) != 0;
	  _exit (faults ? EXIT_FAILURE : EXIT_SUCCESS);
	}
      faults += await (child) != 0;
    }
}

static volatile sig_atomic_t n_signals;

static void
count_signal (int number)
{
  n_signals += number == SIGRTMIN || number == SIGALRM;
}

/* Each signal of a child arrives once.  */

static void
run_signals (void)
{
  const int n = 1000;
  const struct timespec gap = { 0, 200000 };
  int status;

  signal (SIGRTMIN, count_signal);
  pid_t parent = getpid (), child = fork ();
  if (child == 0)
    {
      for (int i = 0; i < n; nanosleep (&gap, NULL))
	i += sigqueue (parent, SIGRTMIN, (union sigval){ 0 }) == 0;
      _exit (0);
    }
  while (waitpid (child, &status, WNOHANG) == 0 || clock () < duration)
    work (10000);
  faults += n_signals != n;
}

/* A stop would cut these calls short.  */

static void
run_calls (void)
{
  static char block[1 << 18];
  int ends[2], poller = epoll_create1 (0);

  if (pipe (ends) != 0 || fork () == 0)
    {
      close (ends[1]);
      while (read (ends[0], block, sizeof block) > 0)
	continue;
      _exit (0);
    }
  for (unsigned i = 0; clock () < duration; i++)
    {
      work (4000);
      faults += write (ends[1], block, sizeof block) != sizeof block;
      if (i % 16 == 0)
	faults += epoll_wait (poller, &(struct epoll_event){ 0 }, 1, 1) != 0;
    }
}

/* Neither the stores of a copy nor its system calls reach a file.  */

static void
run_files (void)
{
  int fd = fileno (tmpfile ());
  unsigned n = 0;

  faults += write (fd, &n, sizeof n) != sizeof n;
  volatile unsigned *shared
    = mmap (NULL, sizeof n, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  for (; clock () < duration; n++)
    {
      work (2000);
      ++*shared;
      faults += write (fd, "", 1) != 1;
    }
  faults += *shared != n || lseek (fd, 0, SEEK_END) != (off_t) sizeof n + n;
}

/* The code at one address changes.  */

static void
run_generated (void)
{
  const int all = PROT_READ | PROT_WRITE | PROT_EXEC;

  /* cppcheck-suppress invalidFunctionArg */
  char *code = mmap (NULL, 8, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  for (unsigned n = 1; clock () < duration; n++)
    {
      /* This returns N.  */
#ifdef __aarch64__
      unsigned long words = 0xd65f03c052800000 | n << 5;
#else
      unsigned long words = 0xc300000000b8 | n << 8;
#endif
      memcpy (code, &words, sizeof words);
      __builtin___clear_cache (code, code + sizeof words);
      for (int i = 0; i < 100000; i++)
	if (((unsigned (*) (void)) code) () == n)
	  work (4);
	else
	  never ();
    }
}

/* Return a page at a fixed address, with the mapping FLAGS, that has the
   instructions WORD and a return.  */

static void *
make_page (int flags, uint32_t word)
{
  const int all = PROT_READ | PROT_WRITE | PROT_EXEC;

  flags |= MAP_ANONYMOUS | MAP_FIXED;
  /* cppcheck-suppress invalidFunctionArg */
  uint32_t *code = mmap ((void *) 0x10000000, 4096, all, flags, -1, 0);

  for (int i = 0; i < 1023; i++)
    code[i] = word;
#ifdef __aarch64__
  code[1023] = 0xd65f03c0;
#else
  code[1023] = 0xc3;
#endif
  __builtin___clear_cache (code, code + 1024);
  return code;
}

/* Run a page of jumps with FLAGS until a signal, which a copy does not get. */

static void
jump (int flags)
{
  const struct itimerval soon = { .it_value.tv_usec = 3000 };
#ifdef __aarch64__
  void (*jumps) (void) = make_page (flags, 0x14000001);
#else
  void (*jumps) (void) = make_page (flags, 0xeb00eb);
#endif

  signal (SIGALRM, count_signal);
  n_signals = 0;
  setitimer (ITIMER_REAL, &soon, NULL);
  while (n_signals == 0)
    jumps ();
}

/* Make system calls where the jumps were.  On AArch64 a breakpoint that is
   still there is fatal.  */

static void
call_system (void)
{
#ifdef __aarch64__
  __asm__ volatile("mov x8, %1; blr %0"
		   :
		   : "r"(make_page (MAP_PRIVATE, 0xd4000001)), "i"(SYS_getpid)
		   : "x0", "x8", "x30", "memory");
#endif
}

static void
run_rewritten (void)
{
  while (clock () < duration)
    {
      jump (MAP_PRIVATE);
      call_system ();
    }
}

/* Likewise, with an exec between.  Shared memory passes for a file.  */

static void
run_execs (void)
{
  char seconds[32];

  call_system ();
  jump (MAP_SHARED);
  sprintf (seconds, "%f", (double) duration / CLOCKS_PER_SEC);
  if (clock () < duration)
    faults
      += execl ("/proc/self/exe", "followed", "execs", seconds, NULL) != 0;
}

/* Return the number after KEY in the status of the process PID, or 0.  */

static pid_t
read_status (pid_t pid, const char *key)
{
  char text[4096] = "";

  sprintf (text, "/proc/%d/status", pid);
  int fd = open (text, O_RDONLY);
  const char *line
    = read (fd, text, sizeof text - 1) > 0 ? strstr (text, key) : NULL;
  close (fd);
  return line ? atoi (line + strlen (key)) : 0;
}

/* Kill the recorder, which is our grandparent, while it holds a child.  */

static void
run_killer (void)
{
  pid_t recorder = read_status (getppid (), "PPid:"), child = fork ();
  int status = -1;

  if (child == 0)
    {
      duration *= 40;
      while (clock () < duration && access ("killed", F_OK) != 0)
	work (100000);
      faults += access ("killed", F_OK) != 0;
      _exit (faults ? EXIT_FAILURE : EXIT_SUCCESS);
    }
  while (waitpid (child, &status, WNOHANG) == 0)
    if (read_status (read_status (child, "TracerPid:"), "Tgid:") == recorder)
      {
	kill (recorder, SIGKILL);
	close (creat ("killed", 0600));
      }
  faults += status != 0;
}

static const struct
{
  const char *name;
  void (*run) (void);
} jobs[] = { { "alone", run_alone },	     { "threads", run_threads },
	     { "children", run_children },   { "signals", run_signals },
	     { "calls", run_calls },	     { "files", run_files },
	     { "generated", run_generated }, { "rewritten", run_rewritten },
	     { "execs", run_execs },	     { "killer", run_killer } };

int
main (int argc, char **argv)
{
  if (argc > 2)
    duration = atof (argv[2]) * CLOCKS_PER_SEC;
  for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
    if (strcmp (argv[1], jobs[i].name) == 0)
      {
	jobs[i].run ();
	printf ("%u faults%s\n", faults,
		getuid () != geteuid () ? ", setuid" : "");
      }
  return 0;
}
