/* A function for each rule of lowering.  The layout of the lines matters.  */

/* clang-format off */

#include "hit.h"

#define APART __attribute__ ((noipa))

void across (int i);
void call_other_namesake (int i);

APART void
unit_of_count (void)
{
  hit (0);
}

APART void
biased (int i)
{
  if (i % 8 == 0)
    hit (1);
  else
    unit_of_count ();
}

APART void
dead_arm (int i)
{
  hit (2);
  if (i < 0)
    hit (3);
  hit (4);
}

APART void
never_run (int i)
{
  if (i & 1)
    hit (5);
  hit (6);
}

APART void
one_line_if (int i)
{
  hit (7);
  if (i % 4 == 0) hit (8);
  hit (9);
}

APART void
one_line_for (int i)
{
  hit (10);
  if (i % 4 == 0)
    for (hit (11); i % 8 != 7; i++)
      hit (12);
  hit (13);
}

#define CHOOSE(i) \
  do { if ((i) % 4 == 0) hit (14); else { hit (15); hit (16); } } while (0)

APART void
macro (int i)
{
  hit (17);
  CHOOSE (i);
  hit (18);
}

/* Training makes a clone of this for each STEP.  */

static __attribute__ ((noinline)) void
cloned (int i, int step)
{
  hit (19);
  if (i % step == 0)
    hit (20);
  hit (21);
}

APART void
call_clones (int i)
{
  for (int n = 0; n < rounds / 12000; n++)
    {
      cloned (i, 4);
      cloned (i, 3);
    }
}

/* Training inlines the test, and calls the rest as split.part.0.  */

void
split (int i)
{
  if (__builtin_expect (i % 4 != 0, 1))
    return;
  hit (22);
  if (i % 16 == 0)
    hit (23);
  hit (24); hit (24); hit (24); hit (24); hit (24); hit (24); hit (24);
  hit (24); hit (24); hit (24); hit (24); hit (24); hit (24); hit (24);
}

APART void
call_split (int i)
{
  split (i);
  hit (25);
}

static inline void
inner (int rare)
{
  hit (26);
  if (rare)
    hit (27);
  hit (26); hit (26); hit (26); hit (26); hit (26);
}

static inline void
middle (int rare)
{
  hit (28); hit (28); hit (28); hit (28); hit (28);
  inner (rare);
}

static inline void
outer (int rare)
{
  hit (29); hit (29); hit (29); hit (29);
  hit (29); middle (rare);
}

APART void
seldom (int i)
{
  outer (i % 8 == 0);
}

APART void
often (int i)
{
  outer (i % 8 != 0);
}

static APART void
namesake (int i)
{
  hit (30);
  if (i % 8 == 0)
    hit (31);
  hit (32);
}

APART void
call_namesake (int i)
{
  namesake (i);
}

void
likely_target (void)
{
  hit (33);
}

void
unlikely_target (void)
{
  hit (34);
}

APART void
indirect (void (*target) (void))
{
  target ();
  hit (35);
}

/* Too large for -O2 to inline.  */

void
hinted (int i)
{
  hit (36); hit (36); hit (36); hit (36); hit (36); hit (36); hit (36);
  hit (36); hit (36); hit (36); hit (36); hit (36); hit (36); hit (36);
  hit (36); hit (36); hit (36); hit (36); hit (36); hit (36); hit (36);
  if (i % 4 == 0)
    hit (37);
}

APART void
hot_caller (int i)
{
  hinted (i);
  hit (38);
}

APART void
cold_caller (int i)
{
  hinted (i);
  hit (39);
}

APART void
call_across (int i)
{
  across (i);
}

APART void
late (int i)
{
  if (i % 2 == 0)
    hit (40);
}

void (*volatile call_late) (int) = late;

/* What this saves by being made small pays for the advice.  */

#define TIMES_8(x) x x x x x x x x

void
ballast (void)
{
  TIMES_8 (TIMES_8 (TIMES_8 (hit (42); hit (43); hit (44); hit (45);)))
}

int
main (void)
{
  for (int i = 0; i < rounds; i++)
    {
      biased (i);
      dead_arm (i);
      if (i < -rounds)
	never_run (i);
      one_line_if (i);
      one_line_for (i);
      macro (i);
      call_clones (i);
      call_split (i);
      seldom (i);
      often (i);
      call_namesake (i);
      call_other_namesake (i);
      indirect (i % 8 == 0 ? unlikely_target : likely_target);
      hot_caller (i);
      if (i == 0)
	cold_caller (i);
      call_across (i);
      if (i > rounds / 2)
	call_late (i);
      hit (41);
    }
  return 0;
}
