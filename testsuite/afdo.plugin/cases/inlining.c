/* Calls are inlined for their counts, and each copy of a call for its own.
   The option keeps the calls that noise leaves to outer from being hot.  */
/* { dg-do run } */
/* { dg-options "--param=hot-bb-count-fraction=10" } */
/* clang-format off */

volatile int sink;

#define FIVE(N) sink += N; sink ^= N; sink *= 3; sink -= N; sink |= 1
#define WORK(N) FIVE (N); FIVE (N + 1); FIVE (N + 2)

void inner (int n) { WORK (n); }

void
outer (int n)
{
  WORK (n);
  inner (n);
}

/* Inlining goes round this cycle only once.  */
void ping (int);

void
pong (int n)
{
  WORK (n);
  ping (n - 1);
  sink = n;
}

void
ping (int n)
{
  WORK (-n);
  if (n > 0)
    pong (n);
  sink = n;
}

__attribute__ ((noipa)) void
start (int n)
{
  ping (n);
}

int
main (void)
{
  for (int n = 0; n < 20000; n++)
    {
      outer (n);
      start (3);
    }
  return 0;
}

/* { dg-final { scan-ipa-dump {inlining outer into main for its count} inline } } */
/* { dg-final { scan-ipa-dump {inlining inner into main for its count} inline } } */
/* { dg-final { check-match outer % } } */
/* { dg-final { scan-ipa-dump-not {inlining inner into outer} inline } } */
/* { dg-final { scan-ipa-dump {inlining pong into start for its count} inline } } */
/* { dg-final { scan-ipa-dump {inlining ping into start} inline } } */
/* { dg-final { scan-ipa-dump-not {inlining ping into start(.|\n)*inlining ping into start} inline } } */
