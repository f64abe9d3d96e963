/* The empty statement after each jump leaves its marker in the next case, so
   the line of that jump has the counts of both.  */
/* { dg-do run } */
/* { dg-options "-fno-crossjumping" } */
/* clang-format off */

#define JUMP(N) goto *cases[N];
#define NEXT steps++; last = *code; JUMP (*code++);

volatile int sink, steps, last;

__attribute__ ((noipa)) void
run (const unsigned char *code)
{
  static void *const cases[] = { &&add, &&flip, &&scale, &&end };

  NEXT;
add:
  sink += 1;			/* count(300000) */
  NEXT;
flip:
  sink ^= 2;			/* count(0) */
  NEXT;
scale:
  sink *= 5;			/* count(600000) */
  NEXT;
end:;
}

int
main (void)
{
  static const unsigned char code[] = { 2, 0, 2, 2, 0, 2, 3 };

  for (int n = 0; n < 150000; n++)
    run (code);
  return 0;
}

/* { dg-final { check-counts } } */
