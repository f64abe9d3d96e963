/* The numbers that are choices, for storing, comparing and merging profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PROFILE_TUNING_H
#define AFDO_PROFILE_TUNING_H

/* The bytes of a column that are compressed together, and zstd's level.  For
   cc1, pages of a quarter the size make the columns 7% larger.  Four times the
   size saves 5%, but the plugin expands a page for each function.  Level 6
   saves 5%, and takes three times as long.  */
#define COLUMN_PAGE_SIZE 32768
#define COMPRESSION_LEVEL 3

/* Each new attempt at a sum that is too large divides the counts by this much
   more.  Not tuned: it costs at most 8 of 62 bits, in at most 8 attempts.  */
#define DIVISOR_STEP 256

/* The most of the counts, in percent, that a merge may leave out with
   functions that differ although nobody edited them, and if it is lenient with
   any.  Not tuned: past them, a sum does not stand for its inputs.  */
#define MAX_UNEDITED_PERCENT 50
#define MAX_EDITED_PERCENT 10

/* A function is steady if its shares differ by less than this part of the
   larger.  Not tuned; docs/inspecting.md promises it.  */
#define STEADY_TOLERANCE 0.1

/* The rest are for fingerprint.c.  They were chosen on pairs of fingerprints
   from Lua, bzip2, Expat, MiniSat, pugixml, JsonCpp, libstdc++ and libasan.
   Of 117,545 pairs of one source, built in 69 ways, one is refused.  Of 38,084
   against a copy with some edited functions, 3,234 are found to differ.  The
   figures say how many more are refused, and how the number found changes.

   Without the rule that                                   Refused   Found
   a missing statement tells, if the other copy is whole         0    -13%
   a closing brace is as firm as a statement                     0    -10%
   a missing outermost statement tells                           0     -3%
   a missing column tells, if the other has statements there     0     -3%
   a shifted pair counts only if one of its locations tells     23     +5%
   a line that is like another of its function tells nothing     2     +2%
   a shift that ends before the last shared line is charged      7      0%  */

/* What a pair of locations is worth: more if it is of statements or of closing
   braces, which the optimizer seldom removes.  With 1 for both, 14% fewer are
   found.  */
#define PAIR_SCORE 1
#define FIRM_PAIR_SCORE 2

/* The charge for a new shift, with statement markers and without.  With 0 for
   the first, 0.4% more are found, and with 2, 13% fewer.  With 1 for the
   second, 8 more are refused; with 3, one less is, but 2% fewer are found.  */
#define SHIFT_CHARGE 1
#define UNMARKED_SHIFT_CHARGE 2

/* The charge for getting back in step.  Few edits add as many lines as they
   remove, but the arms of an #if or the cases of a switch look like that. With
   1, 16 more are refused; 4 to 8 are within 0.5% of each other.  */
#define RETURN_CHARGE 6

/* No line is taken to have moved further, which bounds the time.  Not tuned.
 */
#define MAX_SHIFT 500

/* Functions that may be unrelated are versions of one only if they score this
   much, and as much as half the locations of one would.  Not measured.  */
#define MIN_RELATED_SCORE 5

#endif /* AFDO_PROFILE_TUNING_H */
