/* Code whose counts are hard to find without statement markers.  Each line
   that is checked says so in a comment, as does each function whose entries
   are.  unmarked-main.c calls these.  */

/* clang-format off */

int keys[64], found[64];
double values[64], scale = 3;
volatile int sink;

/* The inner loop has the position of the code just before it.  */

int
search (int rounds, int key)
{
  int sum = 0;
  for (int j = 0; j < rounds; j++)
    {
      int i = 0;
      while (keys[i] != key - 1)		/* check */
	i++;
      sum += i + j;
      found[j] = sum;				/* check */
    }
  return sum;
}

/* The constants of the rare arm are loaded before a loop of one turn.  */

double
rare_arm (int first, int end)
{
  double sum = 0;
  for (int i = first; i < end; i++)
    if (keys[i] == 7)				/* check */
      sum = (sum + 1.25) / (values[i] + 2.5);	/* check */
  return sum;
}

/* The last statement is copied into both arms.  */

int
both_arms (int n)
{
  int sum = 1;
  for (int i = 0; i < n; i++)
    {
      int step = keys[i] * 3 + found[i];
      if (i % 3 != 0)				/* check */
	sink = step / (keys[i] + 1);		/* check */
      else
	sum /= (found[i] & 3) + 1;		/* check */
      sum += step;				/* check */
    }
  return sum;
}

/* The lowest address of this body is that of its rare arm.  */

static inline double
clip (double x)					/* entries */
{
  if (x > 56)					/* check */
    return scale / x;				/* check */
  return x * 0.5;
}

/* That of this one is before the caller's loop.  */

static inline double
stretch (double x)				/* entries */
{
  return x * 1.75 + 0.375;			/* check */
}

double
smooth (int n)
{
  double t = 0;
  for (int i = 0; i < n; i++)
    {
      t = stretch (t * 0.25);
      t += clip (values[i]);
    }
  return t;
}

/* This one begins with a loop of its own.  */

static inline unsigned
halve (unsigned x)				/* entries */
{
  do
    x = x / 2 + (x & 1) * sink;			/* check */
  while (x > 3);
  return x;
}

unsigned
shrink (int n)
{
  unsigned sum = 0;
  sink = 0;
  for (int i = 0; i < n; i++)
    sum += halve (keys[i] * 4);
  return sum;
}
