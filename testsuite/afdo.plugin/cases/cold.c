/* Code is cold only where the samples show that.  */
/* { dg-do run } */
/* { dg-options "-freorder-blocks-and-partition -ffunction-sections" } */
/* clang-format off */

volatile int sink, never;

__attribute__ ((noipa)) void
idle (int n)
{
  sink = n;
}

__attribute__ ((noipa)) void
busy (int n)
{
  if (never)
    {
      idle (n);			/* count(0) */
      idle (sink);
    }
  sink = n;			/* count(400000) */
}

/* Its loop has a sample or two, which says little about the branch.  */
__attribute__ ((noipa)) void
brief (void)
{
  for (int i = 0; i < 600; i++)
    if (never)
      {
	idle (i);
	idle (sink);
      }
}

int
main (void)
{
  for (int n = 0; n < 400000; n++)
    busy (n);
  brief ();
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { check-match idle idle } } */
/* { dg-final { scan-assembler {\.text\.unlikely\.idle} } } */
/* { dg-final { scan-assembler {\.text\.sorted\.[^\n]*\n(\t\.[^s][^\n]*\n|\.L[^\n]*\n)*busy:} } } */
/* { dg-final { scan-assembler {busy\.cold:} } } */
