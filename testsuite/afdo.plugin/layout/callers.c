/* The sampled build calls a function whose branches go one way for each
   caller. Its counts say half and half for both of the copies that are then
   inlined. */
/* clang-format off */

#define WORK(N) sink += N; sink ^= N; sink *= 3; sink -= N; sink |= 1

volatile unsigned sink;
volatile int yes = 1, no = 0;

void
choose (volatile int *which, int n)
{
  if (*which) { WORK (n); } else { WORK (1); sink++; }
  sink = n;
  if (*which) { WORK (2); sink--; } else { WORK (n + 2); }
  sink = n;
  if (*which) { WORK (n + 3); } else { WORK (3); sink++; }
  sink = n;
}

__attribute__ ((noipa)) void first (int n) { choose (&yes, n); }
__attribute__ ((noipa)) void second (int n) { choose (&no, n); /* edit */ }

int
main (void)
{
#pragma GCC unroll 1
  for (int n = 0; n < 20000; n++)
    first (n), second (n);
  return 0;
}
