/* Constructors, templates, lambdas, virtual calls and exceptions.  */
/* clang-format off */
/* { dg-do run } */
/* { dg-options "-fno-devirtualize-speculatively -fdump-ipa-profile_estimate" } */

volatile int sink;

struct shape
{
  virtual int area (int n) const = 0;
};

struct square : shape
{
  int area (int n) const override { return n % 100 * (n % 100); }
};

struct line : shape
{
  int area (int) const override { return sink; }
};

struct guard
{
  explicit guard (int n)
  {
    if (n % 4 == 0)
      sink = n;			/* count(100000) */
  }
  ~guard () { sink = 1; }
};

namespace
{
template <typename Action> __attribute__ ((noinline)) void
repeat (int times, Action action)
{
  for (int n = 0; n < times; n++)
    action (n);
}
}

__attribute__ ((noipa)) void
check (int n)
{
  if (n == 399999)
    throw n;
}

square a_square;
line a_line;
const shape *volatile shapes[] = { &a_square, &a_line };

int
main ()
{
  try
    {
      repeat (400000, [] (int n) {
	guard held (n);
	sink = shapes[n % 8 == 0]->area (n);
	if (n % 2 == 0)
	  sink = 5;		/* count(200000) */
	check (n);
      });
    }
  catch (int)
    {
      return 0;
    }
  return 1;
}

/* { dg-final { check-counts } } */
/* { dg-final { check-match _Z5checki % } } */
/* { dg-final { scan-ipa-dump {call \d: 3\d{5} to _ZNK6square4areaEi} afdo } } */
/* { dg-final { scan-ipa-dump {speculative call .* => .*area} profile_estimate } } */
