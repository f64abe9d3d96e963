/* The second unit of rules.c.  */

#include "hit.h"

/* This has the name of a function there, and the opposite bias.  */

static __attribute__ ((noipa)) void
namesake (int i)
{
  hit (50);
  if (i % 8 != 0)
    hit (51);
  hit (52);
}

__attribute__ ((noipa)) void
call_other_namesake (int i)
{
  namesake (i);
}

/* With LTO this is inlined into the other unit.  */

void
across (int i)
{
  hit (53);
  if (i % 8 == 0)
    hit (54);
  hit (55);
}
