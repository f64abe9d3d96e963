/* A program with switches, computed gotos, indirect calls and longjmp.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.  */

#include <setjmp.h>

#define NOINLINE __attribute__ ((noinline))

static unsigned state = 1;
static volatile unsigned sink;
static jmp_buf escape;

static NOINLINE unsigned
next_random (void)
{
  state = state * 1103515245 + 12345;
  return state >> 16;
}

/* Each case runs on into the next, so only the table shows where it is.  */

static NOINLINE void
cascade (unsigned n)
{
#define STEP(k)    \
  case k:          \
    sink += k;     \
    sink ^= k + 1; \
    __attribute__ ((fallthrough))
  switch (n % 12)
    {
      STEP (0);
      STEP (1);
      STEP (2);
      STEP (3);
      STEP (4);
      STEP (5);
      STEP (6);
      STEP (7);
      STEP (8);
      STEP (9);
      STEP (10);
    default:
      break;
    }
}

static NOINLINE void
interpret (unsigned code)
{
  static const void *const handlers[] = { &&stop, &&twice, &&once, &&flip };

flip:
  sink = ~sink;
twice:
  sink += 2;
  sink *= 3;
once:
  sink++;
  code >>= 2;
  goto *handlers[code & 3];
stop:
  return;
}

static NOINLINE void
give_up_often (unsigned n)
{
  if (n % 3 == 0)
    longjmp (escape, 1);
  sink += n;
}

static NOINLINE void
attempt (unsigned n)
{
  if (setjmp (escape))
    return;
  give_up_often (n);
  for (int i = 0; i < 4; i++)
    sink += i;
}

int
main (void)
{
  static void (*const volatile actions[]) (unsigned)
    = { cascade, cascade, interpret, attempt };

  for (int i = 0; i < 100000; i++)
    {
      void (*action) (unsigned) = actions[next_random () % 4];
      action (next_random ());
    }
  return 0;
}
