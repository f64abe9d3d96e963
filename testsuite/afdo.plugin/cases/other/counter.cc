/* The second unit of comdat.cc.  */

extern volatile int sink;

__attribute__ ((noinline)) inline void
counter (int n)
{
  sink = n;
}

void
elsewhere (int limit)
{
  for (int n = 0; n < limit; n++)
    counter (n);
}
