/* A hot loop is not cold for being reached only through functions that ran too
   briefly for a sample, even when LTO shows that there is no other way.  */
/* { dg-do run } */
/* { dg-options "-flto" } */
/* { dg-additional-sources other/driver.c } */

extern void outer (int);
volatile int sink;

__attribute__ ((noinline)) void
spin (int limit)
{
  for (int n = 0; n < limit; n++)
    sink = n;
}

int
main (int argc, char **argv)
{
  outer (2000000 * argc);
  return 0;
}

/* { dg-final { check-placement spin normal } } */
