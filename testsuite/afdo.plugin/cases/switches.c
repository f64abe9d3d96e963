/* The usual case of a switch is tested first, and every value still goes its
   own way.  An unused case stays with the others.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink;

__attribute__ ((noipa)) int
one_range (signed char c)
{
  int way = 0;
  switch (c)
    {
    case -3 ... 2:
      sink = way = 1;
      break;
    case 3:
      sink += way = 2;
      break;
    case 4:
      sink -= way = 3;
      break;
    case 5:
      sink ^= way = 4;
      break;
    case 7:
      sink |= way = 5;
      break;
    }
  return way;
}

__attribute__ ((noipa)) int
scattered (long n)
{
  int way = 0;
  switch (n)
    {
    case -1: case 1: case 62:
      sink = way = 1;
      break;
    case 3:
      sink += way = 2;
      break;
    case 4:
      sink -= way = 3;
      break;
    case 5:
      sink ^= way = 4;
      break;
    case 7:
      sink |= way = 5;
      break;
    }
  return way;
}

__attribute__ ((noipa)) int
by_default (unsigned n)
{
  int way;
  switch (n)
    {
    case 2:
      sink = way = 1;
      break;
    case 3:
      sink += way = 2;
      break;
    case 4:
      sink -= way = 3;
      break;
    case 5:
      sink ^= way = 4;
      break;
    case 7:
      sink |= way = 5;
      break;
    default:
      sink &= way = 0;
    }
  return way;
}

__attribute__ ((noipa)) void
even (int n)
{
  switch (n)
    {
    case 0:
      sink = 1;
      break;
    case 1:
      sink += 2;
      break;
    case 2:
      sink -= 3;
      break;
    case 3:
      sink ^= 4;
      break;
    case 4:
      sink |= 5;
      break;
    }
}

int
main (void)
{
  for (int n = 0; n < 200000; n++)
    {
      one_range (n % 8 ? 1 : 4);
      scattered (n % 8 ? 62 : 4);
      by_default (n % 8 ? 100 : 4);
      even (n % 4);
    }

  for (int n = -128; n < 128; n++)
    {
      int other = n >= 3 && n <= 5 ? n - 1 : n == 7 ? 5 : 0;
      if (one_range (n) != (n >= -3 && n <= 2 ? 1 : other)
	  || scattered (n) != (n == -1 || n == 1 || n == 62 ? 1 : other)
	  || scattered (n + (1L << 32)) != 0
	  || by_default (n) != (n == 2 ? 1 : other))
	return 1;
    }
  return 0;
}

/* { dg-final { scan-ipa-dump {usual case of a switch in one_range} afdo } } */
/* { dg-final { scan-ipa-dump {usual case of a switch in scattered} afdo } } */
/* { dg-final { scan-ipa-dump {usual case of a switch in by_default} afdo } } */
/* { dg-final { check-match even % } } */
/* { dg-final { scan-ipa-dump-not {usual case of a switch in even} afdo } } */
/* { dg-final { scan-ipa-dump {^Function even: .*(\n  .*)*\n  bb \d+: 0,} afdo } } */
/* { dg-final { scan-ipa-dump-not {^Function even: .*(\n  .*)*\(cold\)} afdo } } */
