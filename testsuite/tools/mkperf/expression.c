/* Expressions in a script.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "script.h"

#include <ctype.h>

#define MAX_VARIABLES 64

static struct flag_name variables[MAX_VARIABLES + 1];

void
set_variable (const char *name, uint64_t value)
{
  size_t i = 0;
  while (variables[i].name && strcmp (variables[i].name, name) != 0)
    i++;
  if (i == MAX_VARIABLES)
    script_fail ("too many variables");
  variables[i] = (struct flag_name){ name, value };
}

/* If *TEXT starts with one of NAMES, step over it and return its entry.  */

static const struct flag_name *
take_name (const char **text, const struct flag_name *names)
{
  size_t length = 0;
  while (isalnum ((unsigned char) (*text)[length]) || (*text)[length] == '_')
    length++;

  for (; names && names->name; names++)
    if (strncmp (names->name, *text, length) == 0 && !names->name[length])
      {
	*text += length;
	return names;
      }
  return NULL;
}

/* How tightly the operator at TEXT binds, or 0 if there is none.  */

static int
precedence (const char *text)
{
  switch (*text)
    {
    case '|':
      return 1;
    case '&':
      return 2;
    case '<':
    case '>':
      return text[1] == text[0] ? 3 : 0;
    case '-':
      /* An arrow parts the two ends of a branch.  */
      return text[1] == '>' ? 0 : 4;
    case '+':
      return 4;
    case '*':
    case '/':
    case '%':
      return 5;
    default:
      return 0;
    }
}

static uint64_t
apply (char operation, uint64_t left, uint64_t right)
{
  switch (operation)
    {
    case '|':
      return left | right;
    case '&':
      return left & right;
    case '<':
      return left << (right & 63);
    case '>':
      return left >> (right & 63);
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    default:
      if (right == 0)
	script_fail ("division by zero");
      return operation == '/' ? left / right : left % right;
    }
}

static uint64_t parse_expression (const char **text, int floor);

static uint64_t
parse_operand (const char **text)
{
  if (isdigit ((unsigned char) **text))
    {
      char *end;
      uint64_t value = strtoull (*text, &end, 0);
      *text = end;
      return value;
    }
  if (**text == '-')
    {
      ++*text;
      return -parse_operand (text);
    }
  if (**text == '(')
    {
      ++*text;
      uint64_t value = parse_expression (text, 0);
      if (*(*text)++ != ')')
	script_fail ("a parenthesis is not closed");
      return value;
    }

  const struct flag_name *variable = take_name (text, variables);
  if (!variable)
    script_fail ("'%s' is neither a number nor a known name", *text);
  return variable->bits;
}

/* Evaluate *TEXT as far as its operators bind more tightly than FLOOR.  */

static uint64_t
parse_expression (const char **text, int floor)
{
  uint64_t value = parse_operand (text);
  int level;
  while ((level = precedence (*text)) > floor)
    {
      char operation = **text;
      *text += operation == '<' || operation == '>' ? 2 : 1;
      value = apply (operation, value, parse_expression (text, level));
    }
  return value;
}

uint64_t
evaluate (const char *text)
{
  uint64_t value = parse_expression (&text, 0);
  if (*text)
    script_fail ("'%s' follows a number", text);
  return value;
}

uint64_t
evaluate_item (const char **text, const struct flag_name *names)
{
  const struct flag_name *name = take_name (text, names);
  uint64_t value = name ? name->bits : parse_expression (text, 0);
  if (**text == ',')
    ++*text;
  return value;
}

uint64_t
evaluate_flags (const char *text, const struct flag_name *names)
{
  uint64_t bits = 0;
  while (*text)
    bits |= evaluate_item (&text, names);
  return bits;
}
