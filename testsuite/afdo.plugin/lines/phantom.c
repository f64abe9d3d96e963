/* A count that is too high does not outvote the zeros of the loop before it,
   so that must not get the rounds that GCC would guess.  The count of the
   switch is left open, as is that of a computed goto.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink;

__attribute__ ((noipa)) void
run (const unsigned char *code)
{
				/* was: for (;;) switch (*code++) */
  for (;;) switch (*code++)	/* was:  */
    {
    case 0:
      do
	{
	  sink -= 3;		/* count(0..99999) */
	  sink ^= 1;
	}
      while (sink > 0);		/* was:       while (sink > 0); break; case 1: */
      if (sink == 9) sink = 8;
      break;			/* was:  */
    case 1:			/* was:  */
      sink += 2;		/* count(100000) */
      break;
    case 2:			/* was:  */
      sink = 4;			/* was:  */
      break;			/* was:  */
    case 3:
      sink ^= 4;		/* count(100000) */
      break;
    case 4:
      return;
    }
}

int
main (void)
{
  static const unsigned char code[] = { 1, 3, 4 };

  for (int n = 0; n < 100000; n++)
    run (code);
  return 0;
}

/* { dg-final { check-counts } } */
