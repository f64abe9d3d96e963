/* The tuning numbers of the flow solver.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FLOW_TUNING_H
#define AFDO_FLOW_TUNING_H

/* None is critical.  Over the range given, the overlap of the benchmarks with
   their exact counts changes by less than 0.0001.  */

/* The barrier starts at one sample.  Each step shrinks it by up to the first
   factor (not tuned), until it is the second (1e-10 to 1e-4).  */
#define BARRIER_SHRINK 0.03
#define FINAL_BARRIER 1e-8

/* A step leaves each flow and slack this share of itself (0.005 to 0.1).  */
#define STEP_MARGIN 0.02

/* The search ends when no sampled arc's flow changes by more than this share
   (1e-6 to 0.01), or after so many steps (15 up).  */
#define NEWTON_TOLERANCE 1e-4
#define MAX_NEWTON_STEPS 80

/* For precision, flows and exposures are at least this (1e-5 to 0.01).  */
#define PRECISION_FLOOR 1e-3

/* A node is eliminated exactly if it has no more neighbours than this, or if
   all the nodes left would at that rate link no more pairs than this.  Not
   tuned, and no benchmark gets there.  With no bound, a random interpreter of
   900 handlers takes 3.5 s in place of 0.03 s.  */
#define CHEAP_DEGREE 6
#define PAIR_BUDGET (1 << 21)

/* Conjugate gradients stop after this many steps, or when the squared residual
   has shrunk by this factor.  Not tuned: the next Newton step mends the rest.
 */
#define MAX_CG_STEPS 60
#define CG_TOLERANCE 1e-6

#endif /* AFDO_FLOW_TUNING_H */
