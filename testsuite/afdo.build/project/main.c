/* A program that shares its time with its library.  */

extern void count (unsigned n);

static volatile unsigned own;

int
main (void)
{
  count (15000000);
  for (unsigned i = 0; i < 15000000; i++)
    own += i;
  return 0;
}
