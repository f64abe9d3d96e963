/* The memory that the recorder shares with every guest process.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The work is divided as on a real machine.  The plugin, inside QEMU, plays
   the hardware and the kernel: it watches blocks of instructions retire and
   produces the kernel's records.  The recorder, a process of its own, plays
   "perf record": it starts QEMU, and puts a header and the features around
   those records.

   Everything worth keeping lives in one shared mapping, the session.  So
   forked guests add to the same counts and the same file, and nothing is
   lost when a guest dies of a signal or calls exec, which QEMU does not tell
   its plugins.  The guest shares QEMU's file descriptors and may close them,
   so the plugin holds none open.  */

#ifndef PMU_SESSION_H
#define PMU_SESSION_H

#include "block.h"

#include <limits.h>
#include <pthread.h>
#include <sys/types.h>

/* Pages of the session that are never touched cost nothing.  */
#define MAX_LIVE_TASKS 1024
#define MAX_MAPPED_FILES 4096
#define MAX_AUX_PAYLOADS (1 << 22)
#define MAX_BLOCK_BYTES (1 << 29)

#define AUX_BUFFER_SIZE (128 << 10)
#define OUTPUT_BUFFER_SIZE (1 << 20)

/* Each live task has this many CPUs to itself, and moves between them.  */
#define CPUS_PER_TASK 2

enum source
{
  SOURCE_NONE,
  SOURCE_SPE,
  SOURCE_BRANCH_STACK,
  SOURCE_SAMPLES
};

/* What the sampling period counts.  */

enum event
{
  EVENT_INSTRUCTIONS,
  EVENT_CYCLES,
  EVENT_TAKEN_BRANCHES
};

/* How a reader can tell which task an SPE record belongs to.  */

enum attribution
{
  ATTRIBUTION_SWITCH,
  ATTRIBUTION_CPU_WIDE,
  ATTRIBUTION_CONTEXT,
  ATTRIBUTION_THREAD
};

/* Which of the sampled operations SPE keeps.  */

enum filter
{
  FILTER_BRANCHES,
  FILTER_TAKEN,
  FILTER_MEMORY,
  FILTER_NONE
};

/* Which callers a sample lists.  */

enum chains
{
  CHAINS_NONE,
  CHAINS_EXACT,

  /* A function has no frame until it makes a call, so until then the chain
     passes over its caller.  */
  CHAINS_LATE_FRAMES
};

#define MAX_STACK_DEPTH 64

/* The caches that instructions come through.  A TLB is a cache whose lines are
   pages.  */

enum cache_level
{
  CACHE_ICACHE,
  CACHE_L2,
  CACHE_ITLB,
  CACHE_L2_TLB,
  N_CACHES
};

#define CACHE_NAMES "icache", "l2", "itlb", "l2_tlb"

/* LINE_BYTES and the number of sets are powers of two.  */

struct cache_geometry
{
  unsigned lines;
  unsigned ways;
  unsigned line_bytes;
};

/* What to record; the options of the same names say more.  */

struct settings
{
  enum source source;
  enum event event;
  enum attribution attribution;
  enum filter filter;
  enum chains chains;
  uint64_t period;
  uint64_t seed;
  unsigned depth;
  unsigned skid;
  unsigned wrong_path;
  unsigned collisions;
  unsigned bias;
  bool jitter;
  bool timestamps;
  bool previous_target;
  bool front_end;
  struct cache_geometry caches[N_CACHES];
};

/* SPE data that has not yet been written.  */

struct aux_buffer
{
  /* The number of the stream, and how much of it came before DATA.  */
  uint32_t index;
  uint64_t offset;

  /* The bytes in DATA, and how many of them AUX records have described.  */
  uint32_t size;
  uint32_t announced;

  /* Whether a sample collided since the last AUX record.  */
  bool collided;

  uint8_t data[AUX_BUFFER_SIZE];
};

/* A guest thread.  Its ids are made up, so that runs can be repeated.  */

struct task
{
  /* The QEMU process that runs it, or 0 if this slot is free.  */
  pid_t host_pid;

  uint32_t pid;
  uint32_t tid;
  uint32_t parent;

  /* Where it runs; the slot's place in the session decides the choice.  */
  uint32_t cpu;
};

/* Why a session could not record everything.  */

enum failure
{
  FAILURE_NONE,
  FAILURE_WRITE,
  FAILURE_MAPS,
  FAILURE_TASKS,
  FAILURE_FILES,
  FAILURE_PAYLOADS,
  FAILURE_BLOCKS
};

struct session
{
  /* These three do not change once the guest has started.  */
  struct settings settings;
  char program[PATH_MAX];
  char output[PATH_MAX];

  /* The front ends of all threads add to these, atomically.  */
  uint64_t misses[N_CACHES];
  uint64_t mispredictions;

  /* Guards all that follows, apart from the counts within blocks.  */
  pthread_mutex_t lock;

  /* The first failure, and errno at that time.  */
  enum failure failure;
  int failure_errno;

  /* Set when the capture has ended, for guests that outlive it.  */
  bool closed;

  /* The cycles, of a nanosecond each, that all tasks have run.  */
  uint64_t clock;

  /* What was recorded, and what was not.  */
  uint64_t n_records;
  uint64_t n_wrong_path;
  uint64_t n_collisions;
  uint32_t n_execs;

  /* The tasks ever started, and the slots of TASKS ever used.  */
  uint32_t n_started;
  uint32_t n_slots;

  /* The bytes written to OUTPUT, and those that wait in BUFFER.  */
  uint64_t written;
  uint32_t buffered;

  /* The used parts of the arrays below.  */
  uint32_t n_files;
  uint32_t n_payloads;
  uint32_t block_bytes;

  uint8_t buffer[OUTPUT_BUFFER_SIZE];
  struct task tasks[MAX_LIVE_TASKS];

  /* One for each CPU.  A thread with a stream of its own stays on one.  */
  struct aux_buffer aux[MAX_LIVE_TASKS * CPUS_PER_TASK];

  /* The files that code was run from.  */
  char files[MAX_MAPPED_FILES][PATH_MAX];

  /* Where in the output each AUXTRACE record is.  */
  uint64_t payloads[MAX_AUX_PAYLOADS];

  /* One block after another.  */
  _Alignas(BLOCK_ALIGNMENT) uint8_t blocks[MAX_BLOCK_BYTES];
};

/* Map the session that FD holds.  Return NULL on failure.  */
extern struct session *session_map (int fd);

extern void session_lock (struct session *session);
extern void session_unlock (struct session *session);

/* The callers of the rest hold the lock.  */

/* Note FAILURE and errno, unless something has failed already.  */
extern void session_fail (struct session *session, enum failure failure);

/* Return room for the next SIZE bytes of output.  They count only after
   session_commit, so a guest that is killed leaves no half record.  */
extern uint8_t *session_reserve (struct session *session, size_t size);
extern void session_commit (struct session *session, size_t size);

/* Write what has been committed to the output file.  */
extern void session_flush (struct session *session);

#endif /* PMU_SESSION_H */
