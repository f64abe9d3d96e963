/* Solve each file of clauses named: numbers, with a 0 after each clause.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "driver.h"
#include "minisat/simp/SimpSolver.h"

/* Add the clauses in TEXT to SOLVER.  */

static void
add_clauses (Minisat::SimpSolver &solver, const char *text)
{
  Minisat::vec<Minisat::Lit> clause;
  for (char *end;; text = end)
    {
      int literal = strtol (text, &end, 10);
      if (end == text)
	return;
      if (literal == 0)
	{
	  solver.addClause (clause);
	  clause.clear ();
	  continue;
	}
      while (solver.nVars () < abs (literal))
	solver.newVar ();
      clause.push (Minisat::mkLit (abs (literal) - 1, literal < 0));
    }
}

int
main (int argc, char **argv)
{
  for (int i = 1; i < argc; i++)
    {
      size_t size;
      char *text = read_file (argv[i], &size);
      Minisat::SimpSolver solver;
      add_clauses (solver, text);
      free (text);

      solver.eliminate (true);
      bool satisfiable = solver.solve ();
      unsigned long sum = 0;
      for (int j = 0; j < solver.model.size (); j++)
	sum = sum * 3 + Minisat::toInt (solver.model[j]);
      printf ("%s %s %lu %lx\n", argv[i], satisfiable ? "yes" : "no",
	      (unsigned long) solver.conflicts, sum);
    }
  return 0;
}
