/* Ways of calling that make a call chain hard to read.  Each ends in a leaf of
   its own, which runs for longer than a branch stack reaches.  */

#include <setjmp.h>
#include <stdlib.h>

#define NOINLINE __attribute__ ((noipa))

#define LEAF(name)               \
  NOINLINE int name (int n)      \
  {                              \
    for (int i = 0; i < 60; i++) \
      sink = i;                  \
    return n;                    \
  }

volatile int sink;

LEAF (plain_leaf)
LEAF (tail_leaf)
LEAF (deep_leaf)
LEAF (callback_leaf)
LEAF (inlined_leaf)
LEAF (pointer_leaf)
LEAF (landed_leaf)

NOINLINE int
plain (int n)
{
  return plain_leaf (n) + 1;
}

NOINLINE int
second_tail (int n)
{
  sink = n;
  return tail_leaf (n);
}

NOINLINE int
first_tail (int n)
{
  sink = n;
  return second_tail (n);
}

NOINLINE int pong (int n);

NOINLINE int
ping (int n)
{
  sink = n == 0 ? deep_leaf (n) : pong (n - 1);
  return 0;
}

NOINLINE int
pong (int n)
{
  return ping (n) + 1;
}

NOINLINE int
compare (const void *a, const void *b)
{
  return callback_leaf (*(const int *) a) - *(const int *) b;
}

static inline __attribute__ ((always_inline)) int
inlined (int n)
{
  return inlined_leaf (n) + 2;
}

int (*volatile pointer) (int) = pointer_leaf;

static jmp_buf landing;

NOINLINE void
leave (void)
{
  _longjmp (landing, 1);
}

NOINLINE void
land (void)
{
  if (_setjmp (landing) == 0)
    leave ();
}

NOINLINE int
after_landing (int n)
{
  return landed_leaf (n) + 1;
}

NOINLINE void
work (int n)
{
  int pair[] = { 2, 1 };

  sink = plain (n);
  sink = first_tail (n);
  sink = ping (20 + n % 9);
  qsort (pair, 2, sizeof *pair, compare);
  sink = inlined (n);
  sink = pointer (n);
  land ();
  sink = after_landing (n);
}

int
main (void)
{
  for (int n = 0; n < 300; n++)
    work (n);
  return 0;
}
