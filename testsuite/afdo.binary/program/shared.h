/* Inline functions that both units use, so that dwz has something to share.
   Tests name the lines of this program.  */

struct pair
{
  int low;
  int high;
};

extern volatile int sink;
extern void complain (int) __attribute__ ((cold));
extern int run_a (int);
extern int run_b (int);

static inline int scale (int);

static inline int
mix (struct pair pair)
{
  sink = pair.low;
  return scale (pair.high) + sink;
}

static inline int
scale (int value)
{
  sink = value;
  return value * sink;
}
