/* Indirect branches that a compiler may send through one thunk.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

   The tests know the lines within each function.  */

#define APART __attribute__ ((noinline))

#ifndef ROUNDS
#define ROUNDS 80000
#endif

typedef unsigned step (unsigned);

/* Each register has its own thunk, so keep all pointers in one.  */
#ifdef __aarch64__
#define PICK(table, i)                              \
  ({                                                \
    register step *picked asm("x9") = table[i % 4]; \
    asm("" : "+r"(picked));                         \
    picked;                                         \
  })
#else
#define PICK(table, i) table[i % 4]
#endif

volatile unsigned sink;

APART unsigned
red (unsigned x)
{
  return x * 5 + 1;
}

APART unsigned
green (unsigned x)
{
  return x ^ x >> 7;
}

APART unsigned
blue (unsigned x)
{
  return x + sink;
}

APART unsigned
helper (unsigned x)
{
  return x * x + 3;
}

/* This one leaves the return to another.  */

APART unsigned
black (unsigned x)
{
  return helper (x + 9);
}

#ifdef TANGLED
#define blue helper
#endif

step *volatile firsts[4] = { red, red, red, green };
step *volatile seconds[4] = { blue, black, blue, black };
step *volatile lasts[4] = { green, blue, blue, blue };

APART unsigned
twice (unsigned i, unsigned x)
{
  x = PICK (firsts, i) (x);
  x = PICK (seconds, i) (x);
  return x + 1;
}

APART unsigned
pass_on (unsigned i, unsigned x)
{
  return lasts[i % 4](x);
}

APART unsigned
dispatch (unsigned i)
{
  static void *const volatile labels[4]
    = { &&rare, &&usual, &&usual, &&usual };
  goto *labels[i % 4];
rare:
  sink = i / (sink | 1);
usual:
  sink += 2;
  return i;
}

int
main (void)
{
  for (unsigned i = 0; i < ROUNDS; i++)
    sink = dispatch (i) + pass_on (i, twice (i, i));
  return 0;
}
