/* GCC lowers this switch to tests whose counts contradict their odds.  The
   cases must keep their own counts all the same.  */
/* { dg-do run } */
/* { dg-options "-fno-jump-tables -fno-bit-tests -fdump-tree-optimized" } */
/* clang-format off */

volatile int sink;

#define UNUSED(N) case N: sink += N; sink ^= n * N; break

__attribute__ ((noipa)) void
dispatch (int n)
{
  switch (n)
    {
      UNUSED (1); UNUSED (2); UNUSED (3); UNUSED (4); UNUSED (5); UNUSED (6);
      UNUSED (7); UNUSED (9); UNUSED (11); UNUSED (13); UNUSED (15);
      UNUSED (16); UNUSED (29);
    case 17:
      sink = 1717;
      break;
    case 22: case 24:
      sink -= 2222;
      break;
    default:
      sink = 0;
    }
}

int
main (void)
{
  for (int n = 0; n < 200000; n++)
    dispatch (n % 2 ? 17 : 22);
  return 0;
}

/* { dg-final { scan-tree-dump {\[count: \d{4,}\]:(\n.+)* 1717;} optimized } } */
/* { dg-final { scan-tree-dump {\[count: \d{4,}\]:(\n.+)*-2222;} optimized } } */
