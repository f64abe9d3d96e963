/* A small program for contrib/quickstart to optimise.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Usage: calculator [SEED [ROUNDS]]

   It makes up a script of assignments from SEED, runs the script ROUNDS times
   over, and prints a checksum.  Like most programs it has common and rare
   cases, and the compiler cannot tell which is which.  */

#include <stdio.h>
#include <stdlib.h>

#define LINES 2000
#define ROUNDS 40
#define VARIABLES 26
#define MAX_LINE 256

static char script[LINES * MAX_LINE];
static unsigned long variables[VARIABLES];
static unsigned long random_state;

/* The next character of the script.  */
static const char *next;

/* Return a random number below LIMIT.  */

static int
pick (int limit)
{
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return (random_state >> 33) % limit;
}

/* Write a random operand at END, and return the new end.  */

static char *
make_operand (char *end)
{
  int kind = pick (40);

  if (kind == 0)
    return end + sprintf (end, "0x%x", pick (4096));
  if (kind == 1)
    return end + sprintf (end, "-%d", pick (100));
  if (kind == 2)
    return end + sprintf (end, "(%c+1)", 'a' + pick (VARIABLES));
  if (kind < 10)
    return end + sprintf (end, "%d", pick (1000));
  return end + sprintf (end, "%c", 'a' + pick (VARIABLES));
}

static void
make_script (void)
{
  char *end = script;

  for (int line = 0; line < LINES; line++)
    {
      end += sprintf (end, "%c =", 'a' + pick (VARIABLES));
      end = make_operand (end);
      for (int terms = pick (12); terms > 0; terms--)
	{
	  *end++ = "+++++++++++--*/%"[pick (16)];
	  end = make_operand (end);
	}
      end += sprintf (end, pick (30) ? "\n" : " # note\n");
    }
}

/* Return the next character that is no blank or part of a comment.  */

static char
peek (void)
{
  while (*next == ' ' || *next == '\t')
    next++;
  if (*next == '#')
    while (*next != '\n')
      next++;
  return *next;
}

static unsigned long
read_number (void)
{
  unsigned long value = 0;
  int base = 10;

  if (next[0] == '0' && next[1] == 'x')
    {
      base = 16;
      next += 2;
    }
  for (;; next++)
    if (base == 16 && *next >= 'a' && *next <= 'f')
      value = value * base + *next - 'a' + 10;
    else if (*next >= '0' && *next <= '9')
      value = value * base + *next - '0';
    else
      return value;
}

static unsigned long read_sum (void);

static unsigned long
read_operand (void)
{
  char first = peek ();

  if (first >= '0' && first <= '9')
    return read_number ();
  next++;
  if (first == '-')
    return -read_operand ();
  if (first >= 'a' && first <= 'z')
    return variables[first - 'a'];

  /* That was a parenthesis.  */
  unsigned long value = read_sum ();
  next++;
  return value;
}

static unsigned long
read_product (void)
{
  unsigned long value = read_operand ();

  for (char sign; (sign = peek ()) == '*' || sign == '/' || sign == '%';)
    {
      next++;
      unsigned long operand = read_operand ();
      if (sign == '*')
	value *= operand;
      else if (operand != 0)
	value = sign == '/' ? value / operand : value % operand;
    }
  return value;
}

static unsigned long
read_sum (void)
{
  unsigned long value = read_product ();

  for (char sign; (sign = peek ()) == '+' || sign == '-';)
    {
      next++;
      value += sign == '-' ? -read_product () : read_product ();
    }
  return value;
}

int
main (int argc, char **argv)
{
  unsigned long checksum = 0;
  int rounds = argc > 2 ? atoi (argv[2]) : ROUNDS;

  random_state = argc > 1 ? strtoul (argv[1], NULL, 10) : 1;
  make_script ();

  for (int round = 0; round < rounds; round++)
    for (next = script; *next; next++)
      {
	unsigned long *variable = &variables[*next++ - 'a'];
	if (peek () == '=')
	  next++;
	*variable = read_sum ();
	checksum = checksum * 31 + *variable;
      }
  printf ("%016lx\n", checksum);
  return 0;
}
