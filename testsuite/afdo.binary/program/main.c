/* The program that the tests of binaries build in many ways.  */

#include "shared.h"

volatile int sink;

void
complain (int n)
{
  sink = -n;
}

int
main (int argc, char **argv)
{
  sink = run_a (argc) + scale (argv[0][0]);
  sink = run_b (argc);
  return 0;
}
