/* Paths that only a run with an argument takes, in functions of the kinds that
   are hard to split.  */
/* clang-format off */

#include <execinfo.h>
#include <stdio.h>

#define KEEP __attribute__ ((noipa))
#define WORK(N) sink += N; sink ^= N; sink *= 3; sink -= N; sink |= 1

volatile unsigned sink;
static int rare;

struct guard
{
  ~guard () { WORK (7); }
};

KEEP void
may_throw (int n)
{
  if (rare && n % 5 == 0)
    throw n;
}

/* A hot call and a cold one have one landing pad.  */
extern "C" KEEP inline void
in_comdat (int n)
{
  guard g;

  may_throw (n);
  if (rare && n % 3 == 0)
    {
      void *frames[16];

      WORK (n); WORK (n + 1);
      sink += backtrace (frames, 16);
      may_throw (n + 1);
    }
}

extern "C" KEEP void
with_table (int n)
{
  switch (rare ? n % 9 : n % 4)
    {
    case 0: WORK (n); break;
    case 1: WORK (11); break;
    case 2: WORK (n + 12); break;
    case 3: WORK (13); break;
    case 4: WORK (n * 14); WORK (n); break;
    case 5: WORK (15); WORK (n); break;
    case 6: WORK (n ^ 16); WORK (n); break;
    case 7: WORK (17); WORK (n); break;
    }
}

/* The assembler can only subtract labels of one section.  */
extern "C" KEEP void
with_labels (int n)
{
  static const int offsets[] = { 0, (int) ((char *) &&b - (char *) &&a),
				 (int) ((char *) &&c - (char *) &&a) };

  goto *((char *) &&a + offsets[rare ? n % 3 : n % 2]);
 a: WORK (n); return;
 b: WORK (21); return;
 c: WORK (22);
  if (n & 1)
    { WORK (n); WORK (23); }
}

extern "C" KEEP __attribute__ ((section (".text.chosen"))) void
in_section (int n)
{
  if (rare)
    { WORK (n); WORK (31); }
  WORK (n);
}

int
main (int argc, char **)
{
  rare = argc > 1;
  for (int n = 0; n < (rare ? 100 : 20000); n++)
    {
      try { in_comdat (n); }
      catch (int thrown) { WORK (thrown); }
      with_table (n);
      with_labels (n);
      in_section (n);
    }
  printf ("%u\n", sink);
  return 0;
}
