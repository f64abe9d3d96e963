/* A copy of what has just been stored is made in pieces, and still has every
   byte.  */
/* { dg-do run } */

#include <string.h>

struct record
{
  long words[3];
  char flag;
  unsigned bits : 9;
  short length;
  char name[7];
} __attribute__ ((packed));

__attribute__ ((noipa)) void
stamp (struct record *to, struct record *from, int n)
{
  from->flag = n;
  from->bits = n;
  from->length = n + 1;
  to[n & 1] = *from;
}

__attribute__ ((noipa)) void
clear (long (*table)[62])
{
  memset (table, 0, sizeof *table);
}

int
main (void)
{
  struct record copies[2], record;
  long table[62];

  for (int n = 0; n < 30000; n++)
    {
      memset (&record, n * 7, sizeof record);
      record.name[n % 7] = n;
      stamp (copies, &record, n);
      table[n % 62] = 1;
      clear (&table);
      if (memcmp (&copies[n & 1], &record, sizeof record) != 0
	  || table[n % 62] != 0)
	return 1;
    }
  return 0;
}
