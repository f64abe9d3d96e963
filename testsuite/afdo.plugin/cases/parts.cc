/* A destructor that was split before it had counts is not split again.  Its
   second part would call the first, which is local to their COMDAT group.  */
/* { dg-do run } */

volatile int sink;

__attribute__ ((noipa)) bool
finish (int n)
{
  sink = n;
  return n < 0;
}

struct guard
{
  int n;
  bool set;

  ~guard ()
  {
    if (set)
      {
	bool failed = finish (n);
	finish (n + 1), finish (n + 2), finish (n + 3);
	if (failed)
	  finish (4), finish (5), finish (6), finish (7), finish (8),
	    finish (9);
      }
  }
};

template <int K>
__attribute__ ((noipa)) void
use (int n)
{
  guard first{ n, n % 1024 == 0 }, second{ n + K, n % 2048 == 0 };
  sink = n;
}

int
main ()
{
  for (int n = 0; n < 100000; n++)
    use<1> (n), use<2> (n);
}
