#include "hit.h"

#include <stdio.h>

int rounds = 24000;

static long hits[100];

void
hit (int number)
{
  hits[number]++;
}

static void __attribute__ ((destructor)) print_hits (void)
{
  for (int i = 0; i < 100; i++)
    printf ("%d %ld\n", i, hits[i]);
}
