/* What GCC knows of these inlined calls depends on -g.  */

volatile int sink;

/* Without -g, the middle block is pruned and leaves its markers in none.  */

static inline void
nested (int n)
{
  if (n % 8 == 0)
    {
      int first = 3;
      int second = 5;
      int third = 7;
      {
	int product = n * first * second * third;
	sink = product;
      }
    }
}

/* This leaves no code, and markers only with -g.  */

static inline void
check (int one, int other)
{
  if (one == other)
    __builtin_abort ();
}

static inline void
advance (int *n)
{
  ++*n;
}

/* With -flto, only -g keeps the symbol of this constructor.  */

struct counter
{
  int value;

  counter (int n) : value (n)
  {
    if (n % 16 != 0)
      sink = n;
  }
};

__attribute__ ((noipa)) void
use_nested (int n)
{
  nested (n);
}

__attribute__ ((noipa)) void
use_check (int n)
{
  int before = n;

  advance (&n);
  check (before, n);
  sink = n;
}

__attribute__ ((noipa)) int
use_counter (int n)
{
  return counter (n).value;
}

int
main ()
{
  for (int n = 0; n < 50000; n++)
    {
      use_nested (n);
      use_check (n);
      use_counter (n);
    }
}
