/* The second unit of driven.c.  */

extern void spin (int);
extern volatile int sink;

__attribute__ ((noinline)) void
inner (int limit)
{
  spin (limit);
  sink = 0;
}

__attribute__ ((noinline)) void
outer (int limit)
{
  inner (limit);
  sink = 1;
}
