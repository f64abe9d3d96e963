/* A thunk holds a copy of its function, which has neither lines nor tags.  */
/* { dg-do run } */
/* { dg-options "-ffunction-sections -fno-devirtualize" } */
/* clang-format off */

volatile int sink;

struct first { virtual void one () {} };

struct second
{
  virtual void hidden (int) {}
  virtual void mixed (int) {}
  virtual void jumped_to (int) {}
  virtual void unused (int) {}
};

struct both : first, second
{
  void hidden (int n) override
  {
    sink = n;			/* count(300000) */
  }

  void mixed (int n) override
  {
    if (n % 8 != 0)		/* count(400000) */
      sink = n;			/* count(350000) */
  }

  __attribute__ ((noinline)) void jumped_to (int n) override
  {
    sink = -n;			/* count(300000) */
  }

  void unused (int n) override { sink = n + 7; }
};

both object;
second *volatile base = &object;
both *volatile derived = &object;

int
main ()
{
  for (int n = 0; n < 300000; n++)
    {
      base->hidden (n);
      base->mixed (n);
      base->jumped_to (n);
    }
  for (int n = 0; n < 100000; n++)
    derived->mixed (n);
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { check-match _ZN4both6hiddenEi thunks } } */
/* { dg-final { check-placement _ZN4both6hiddenEi normal } } */
/* { dg-final { check-placement _ZN4both6unusedEi cold } } */
