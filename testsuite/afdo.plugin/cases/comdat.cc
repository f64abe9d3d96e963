/* An LTO link counts a function once, however many units define it.  */
/* { dg-do run } */
/* { dg-options "-flto -fdump-tree-optimized" } */
/* { dg-additional-sources other/counter.cc } */

volatile int sink;
void elsewhere (int);

__attribute__ ((noinline)) inline void
counter (int n)
{
  sink = n;
}

int
main ()
{
  for (int n = 0; n < 100000; n++)
    counter (n);
  elsewhere (100000);
}

/* { dg-final { scan-tree-dump {^void counter.*\n\{\n  <bb 2> \[count:
 * (1[5-9]|2[0-4])\d{4}\]} optimized } } */
