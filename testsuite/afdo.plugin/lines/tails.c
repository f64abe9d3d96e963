/* The sampled build merges the ends of the cases, so most lines of one have
   the counts of all.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink, a, b, c;

__attribute__ ((noipa)) void
run (const unsigned char *code)
{
  /* cppcheck-suppress syntaxError */
  static void *const cases[] = { &&add, &&flip, &&scale, &&end };

  goto *cases[*code++];
add:
  sink += 1;			/* count(150000) */
  a = 1;
  b = 2;
  c = 3;
  goto *cases[*code++];
flip:
  sink ^= 2;			/* count(300000) */
  a = 1;
  b = 2;
  c = 3;
  goto *cases[*code++];
scale:
  sink *= 5;			/* count(450000) */
  a = 1;
  b = 2;
  c = 3;
  goto *cases[*code++];
end:;
}

int
main (void)
{
  static const unsigned char code[] = { 2, 0, 2, 1, 1, 2, 3 };

  for (int n = 0; n < 150000; n++)
    run (code);
  return 0;
}

/* { dg-final { check-counts } } */
