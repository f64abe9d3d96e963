/* The caller of unmarked.c.  LTO inlines that here.  */

extern int keys[64];
extern double values[64];
extern int search (int, int), both_arms (int);
extern double rare_arm (int, int), smooth (int);
extern unsigned shrink (int);

volatile int length = 64;
volatile double result;

int
main (void)
{
  for (int i = 0; i < 64; i++)
    values[i] = keys[i] = i;
  for (int round = 0; round < 600; round++)
    {
      result = search (length / 8, length); /* check */
      for (int i = 0; i < length; i++)
	result = rare_arm (i % 8, i % 8 + length / 64);
      result = both_arms (length);
      result = smooth (length);
      result = shrink (length);
    }
  return 0;
}
