// A program with the shapes of code that LLVM's tools are particular about.
// Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

// It is compiled twice, the second time with -DSECOND, for two static
// functions of one name.  The layout of the lines matters.

// clang-format off

#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__ ((noinline))
#define ROUNDS 4000

extern unsigned state;
extern unsigned second_twin (unsigned);

static APART unsigned
twin (unsigned n)
{
#ifdef SECOND
  while (n > 1000)
    n /= 3;
#else
  if (n % 8 == 0)
    state += n / 7;
#endif
  return n;
}

#ifdef SECOND

unsigned state = 1;

unsigned
second_twin (unsigned n)
{
  return twin (n) + 1;
}

#else

inline __attribute__ ((always_inline)) unsigned
draw ()
{
  state = state * 1103515245 + 12345;
  return state >> 16;
}

struct shape
{
  virtual unsigned area (unsigned side) const = 0;
};

struct square : shape
{
  APART unsigned area (unsigned side) const { return side * side; }
};

struct strip : shape
{
  APART unsigned area (unsigned side) const { return side + 3; }
};

APART unsigned
measure (const shape *figure, unsigned side)
{
  return figure->area (side) + 1;
}

// One pass of the machine's loop does many of the source's.
APART unsigned
weigh (const unsigned *items, int n)
{
  unsigned sum = 0;
  for (int i = 0; i < n; i++)
    sum += items[i] ^ i;
  return sum;
}

#define CASES(x)				\
  case 0: x += twin (x);			\
  case 1: x ^= state; break;			\
  case 2: x *= 7; break;			\
  case 3: x -= second_twin (x); break;		\
  case 4: x >>= 2;				\
  case 5: x += state / 5; break;		\
  case 6: x |= 64; break;			\
  case 7: x = ~x; break;			\
  case 8: x += twin (x + 1); break;		\
  case 9: x /= 3; break;			\
  case 10: x <<= 1; break;			\
  case 11: x %= 1001; break;

// Neither jump can reach the other's cases.
APART unsigned
two_switches (unsigned a, unsigned b)
{
  switch (draw () % 13) { CASES (a) }
  switch (draw () % 13) { CASES (b) }
  return a + b;
}

APART unsigned
interpret (const unsigned char *code, unsigned n)
{
  static void *const steps[] = { &&add, &&mix, &&stop };
  goto *steps[*code++];
add:
  n += state;
mix:
  n ^= n >> 3;
  goto *steps[*code++];
stop:
  return n;
}

APART unsigned
check (unsigned n)
{
  if (n % 512 == 0)
    throw n;
  return n / 2;
}

// Only the C library calls this.
static int
compare (const void *a, const void *b)
{
  unsigned x = *(const unsigned *) a, y = *(const unsigned *) b;
  return x < y ? -1 : x > y;
}

int
main (int argc, char **)
{
  static const unsigned char code[] = { 0, 1, 1, 0, 2 };
  static unsigned items[256];
  square often;
  strip seldom;
  unsigned sum = 0;

  for (unsigned round = 0; round < ROUNDS; round++)
    {
      items[round % 256] = draw ();
      sum += measure (round % 4 ? (shape *) &often : &seldom, round);
      sum += weigh (items, 255 + argc);
      sum += two_switches (round, sum) + interpret (code, sum);
      sum += twin (draw ()) + second_twin (draw ());
      try { sum += check (round); } catch (unsigned n) { sum -= n; }
    }
  qsort (items, 256, sizeof *items, compare);
  printf ("%u %u\n", sum, items[128]);
}

#endif
