/* Compare the address spaces with a plain replay of random histories.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Usage: space-properties SEED.  The output is the number of questions, of
   those that found a file, and of wrong answers.  */

#include "capture/core/address_space.h"

#define N_HISTORIES 60
#define N_STEPS 400
#define N_TASKS 6
#define N_PAGES 48
#define PAGE 4096

enum step_kind
{
  STEP_MAP,
  STEP_FORK,
  STEP_EXEC
};

/* What happens at the time that is its index.  */

struct step
{
  enum step_kind kind;
  uint32_t pid;
  uint32_t parent;
  struct mapping mapping;
};

/* The place of each page of each task after each step, or 0.  */
static uint64_t truth[N_STEPS][N_TASKS][N_PAGES];

static unsigned long n_questions, n_found, n_wrong;

static unsigned
below (unsigned limit)
{
  return lrand48 () % limit;
}

/* Return a step for TIME.  One in RARITY is a fork or an exec, but now and
   then there is nothing but forks for a while.  */

static struct step
random_step (unsigned time, unsigned rarity)
{
  unsigned page = below (N_PAGES), n_pages = 1 + below (4);

  return (struct step){ .kind = time / 64 % 4 == 3    ? STEP_FORK
				: below (rarity) != 0 ? STEP_MAP
				: below (2)	      ? STEP_FORK
						      : STEP_EXEC,
			.pid = below (2) ? 0 : below (N_TASKS),
			.parent = below (N_TASKS),
			.mapping
			= { .start = page * PAGE,
			    .size = MIN (n_pages, N_PAGES - page) * PAGE,
			    .place = PLACE (1 + below (5), below (8) * PAGE),
			    .first_time = time } };
}

/* Fill in the truth for TIME, at which STEP happens.  */

static void
replay (const struct step *step, unsigned time)
{
  uint64_t *pages = truth[time][step->pid];

  if (time == 0)
    memset (truth[0], 0, sizeof truth[0]);
  else
    memcpy (truth[time], truth[time - 1], sizeof truth[0]);
  if (step->kind == STEP_FORK)
    memmove (pages, truth[time][step->parent], sizeof truth[0][0]);
  else if (step->kind == STEP_EXEC)
    memset (pages, 0, sizeof truth[0][0]);
  else
    for (uint64_t offset = 0; offset < step->mapping.size; offset += PAGE)
      pages[(step->mapping.start + offset) / PAGE]
	= step->mapping.place + offset;
}

static void
add_step (struct address_spaces *spaces, const struct step *step)
{
  if (step->kind == STEP_FORK)
    address_spaces_fork (spaces, step->pid, step->parent,
			 step->mapping.first_time);
  else if (step->kind == STEP_EXEC)
    address_spaces_exec (spaces, step->pid, step->mapping.first_time);
  else
    address_spaces_map (spaces, step->pid, &step->mapping);
}

/* Ask SPACES a question.  If it is COMPLETE, check that the answer is true for
   all the addresses and times that it claims.  */

static void
ask (struct address_spaces *spaces, bool complete)
{
  uint32_t pid = below (N_TASKS);
  uint64_t time = below (N_STEPS), address = below (N_PAGES * PAGE);
  struct mapping answer;

  address_spaces_find (spaces, pid, time, UINT64_MAX, address, &answer);
  if (!complete)
    return;

  bool right = mapping_holds (&answer, address) && answer.first_time <= time
	       && time <= answer.last_time;
  for (time = answer.first_time; time <= answer.last_time && time < N_STEPS;
       time++)
    for (uint64_t page = answer.start / PAGE;
	 page < N_PAGES && mapping_holds (&answer, page * PAGE); page++)
      right
	&= truth[time][pid][page]
	   == (answer.file == NO_FILE ? 0
				      : mapping_place (&answer, page * PAGE));
  n_questions++;
  n_found += answer.file != NO_FILE;
  n_wrong += !right;
}

/* Try a history in which one step in RARITY is no mapping.  */

static void
try_history (unsigned rarity)
{
  struct address_spaces *spaces = address_spaces_new ();
  static struct step steps[N_STEPS];

  for (unsigned time = 0; time < N_STEPS; time++)
    {
      steps[time] = random_step (time, rarity);
      replay (&steps[time], time);
    }

  /* Add the steps out of order, with questions in between.  */
  for (unsigned i = 0; i < N_STEPS; i++)
    {
      unsigned next = i + below (MIN (N_STEPS - i, 40));
      add_step (spaces, &steps[next]);
      steps[next] = steps[i];
      if (below (8) == 0)
	ask (spaces, false);
    }
  for (unsigned i = 0; i < 500; i++)
    ask (spaces, true);
  address_spaces_free (spaces);
}

int
main (int argc, char **argv)
{
  srand48 (argc > 1 ? strtol (argv[1], NULL, 10) : 0);
  for (unsigned i = 0; i < N_HISTORIES; i++)
    try_history (2 + i * i / 4);
  printf ("%lu %lu %lu\n", n_questions, n_found, n_wrong);
  return 0;
}
