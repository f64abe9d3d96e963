/* Values survive a rare call without callee-saved registers.  A frequent call
   and an asm keep theirs.  */
/* { dg-do run } */

volatile long sink;

__attribute__ ((noipa)) long
slow (long n)
{
  return sink = n * 3;
}

__attribute__ ((noipa)) long
rare_call (long a, long b, long c, long d)
{
  long sum = a + b;

  sink = sum;
  if (a % 64 == 0)
    sum += slow (c);
  sink = sum;
  return sum * d + (b ^ c) + a;
}

__attribute__ ((noipa)) long
frequent_calls (long a, long b)
{
  return slow (slow (a) + b) + a * b;
}

__attribute__ ((noipa)) long
crowded (long n)
{
  long a = n, b = 1, c = 2, d = 3, e = 4, f = 5, g = 6, h = 7, i = 8, j = 9,
       k = 10, l = 11;

  asm(""
      : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h),
	"+r"(i), "+r"(j), "+r"(k), "+r"(l));
  return a + b + c + d + e + f + g + h + i + j + k + l;
}

int
main (void)
{
  for (long n = 0; n < 100000; n++)
    if (rare_call (n, 1, 2, 3) != (n + 1 + (n % 64 ? 0 : 6)) * 3 + 3 + n
	|| frequent_calls (n, 2) != 11 * n + 6 || crowded (n) != n + 66)
      return 1;
  return 0;
}
