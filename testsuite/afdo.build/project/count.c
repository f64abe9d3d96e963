/* A library with a hot loop.  */

volatile unsigned sink;

void
count (unsigned n)
{
  for (unsigned i = 0; i < n; i++)
    if (i % 64)
      sink += i;
    else
      sink ^= 5;
}
