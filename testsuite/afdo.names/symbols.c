/* A function for each kind of symbol that GCC makes of C.  */

/* clang-format off */

#include "../afdo.lower/hit.h"

#define APART __attribute__ ((noipa))

APART void
unit_of_count (void)
{
  for (int i = 0; i < rounds; i++)
    hit (0);
}

void labelled (int n) asm ("label_v2");

APART void
labelled (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 4 == 0)
      hit (1);
}

static inline void inlined (int i) asm ("inlined_v2");

static inline void
inlined (int i)
{
  if (i % 3 == 0)
    hit (2);
}

void pointed_to (int i) asm ("pointed.to");

void
pointed_to (int i)
{
  if (i % 5 == 0)
    hit (3);
}

void (*pointer) (int) = pointed_to;

APART void
calls_labels (int n)
{
  for (int i = 0; i < n; i++)
    {
      inlined (i);
      pointer (i);
    }
}

APART void
aliased (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 6 == 0)
      hit (4);
}

void alias (int n) __attribute__ ((weak, alias ("aliased")));

__attribute__ ((symver ("versioned@V1"))) APART void
old_version (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 7 == 0)
      hit (5);
}

__attribute__ ((symver ("versioned@@V2"))) APART void
with_new_version (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 2 == 0)
      hit (6);
}

static void
chosen (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 3 == 0)
      hit (7);
}

static void (*resolver (void)) (int) { return chosen; }

void indirect (int n) __attribute__ ((ifunc ("resolver")));

APART void
nests (int n)
{
  APART void nested (void)
  {
    for (int i = 0; i < n; i++)
      if (i % 8 == 0)
	hit (8);
  }
  nested ();
}

APART void
nests_too (int n)
{
  APART void nested (void)
  {
    for (int i = 0; i < n; i++)
      if (i % 2 == 0)
	hit (9);
  }
  nested ();
}

APART void
nests_alone (int n)
{
  APART void only (void)
  {
    for (int i = 0; i < n; i++)
      if (i % 3 == 0)
	hit (10);
  }
  void small (int i)
  {
    if (i % 4 == 0)
      hit (11);
  }
  only ();
  for (int i = 0; i < n; i++)
    small (i);
}

APART void
regions (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 8 == 0)
      hit (12);
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    if (i % 4 == 0)
      hit (13);
#pragma omp task
  for (int i = 0; i < 2 * n; i++)
    if (i % 2 == 0)
      hit (14);
}

APART void
one_region (int n)
{
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++)
      if (i % 4 == 0)
	hit (15);
  }
}

#pragma omp declare simd notinbranch
__attribute__ ((noinline)) int
lanes (int i)
{
  if (i % 4 == 0)
    hit (16);
  return i;
}

int results[1000];

APART void
calls_lanes (void)
{
#pragma omp simd
  for (int i = 0; i < 1000; i++)
    results[i] = lanes (i);
}

#ifdef __x86_64__
__attribute__ ((target_clones ("sse4.2", "default")))
#endif
void
cloned (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 4 == 0)
      hit (17);
}

static void __attribute__ ((constructor))
constructs (void)
{
  for (int i = 0; i < rounds; i++)
    if (i % 4 == 0)
      hit (18);
}

int
main (void)
{
#ifdef EDITED
  /* This takes the number of another nested function.  */
  APART void added (void) { rounds++; }
  APART void added_too (void) { rounds--; }
  added ();
  added_too ();
#endif
  unit_of_count ();
  labelled (rounds);
  calls_labels (rounds);
  alias (rounds);
  old_version (rounds);
  with_new_version (rounds);
  indirect (rounds);
  nests (rounds);
  nests_too (rounds);
  nests_alone (rounds);
  regions (rounds);
  one_region (rounds);
  for (int i = 0; i < rounds / 1000; i++)
    calls_lanes ();
  cloned (rounds);
  return 0;
}
