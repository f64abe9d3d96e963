// The rules for C++ names.  The layout of the lines matters.

// clang-format off

#include "hit.h"

#define APART __attribute__ ((noipa))

APART void
unit_of_count ()
{
  hit (0);
}

// Inlined before any profile is read.
struct small
{
  int n;
  small (int i) : n (i)
  {
    if (i % 8 == 0)
      hit (1);
  }
  ~small ()
  {
    if (n % 8 != 0)
      hit (2);
  }
};

// Inlined in training, but only late.
struct large
{
  int n;
  large (int i) : n (i)
  {
    hit (3); hit (3); hit (3); hit (3); hit (3); hit (3);
    if (i % 8 == 0)
      hit (4);
    hit (3);
  }
  ~large ()
  {
    hit (5); hit (5); hit (5); hit (5); hit (5); hit (5);
    if (n % 8 != 0)
      hit (6);
    hit (5);
  }
};

struct apart
{
  APART apart (int i);
};

apart::apart (int i)
{
  hit (7);
  if (i % 8 == 0)
    hit (8);
  hit (9);
}

APART void
make_small (int i)
{
  small object (i);
  hit (10);
}

APART void
make_large (int i)
{
  large object (i);
  hit (11);
}

// DWARF has no mangled name for this.
static void
local (int i)
{
  hit (12); hit (12); hit (12); hit (12); hit (12); hit (12);
  if (i % 8 == 0)
    hit (13);
  hit (12);
}

APART void
call_local (int i)
{
  local (i);
  hit (14);
}

template <int step>
APART void
instance (int i)
{
  hit (15);
  if (i % step == 0)
    hit (16 + step);
  hit (15);
}

APART void
call_lambdas (int i)
{
  auto seldom = [&] () __attribute__ ((always_inline))
  {
    if (i % 8 == 0)
      hit (30);
  };
  auto often = [&] () __attribute__ ((always_inline))
  {
    if (i % 8 != 0)
      hit (31);
  };
  seldom ();
  hit (32);
  often ();
}

struct guard
{
  APART ~guard () { hit (33); }
};

// The last block of this is one that only an exception reaches.
APART void
with_cleanup (int i)
{
  guard object;
  hit (34);
  if (i % 8 == 0)
    hit (35);
}

int
main ()
{
  for (int i = 0; i < rounds; i++)
    {
      unit_of_count ();
      make_small (i);
      make_large (i);
      apart object (i);
      call_local (i);
      instance<2> (i);
      instance<8> (i);
      call_lambdas (i);
      with_cleanup (i);
    }
}
