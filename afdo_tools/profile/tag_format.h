/* The table of block tags that the GCC plugin leaves in a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TAG_FORMAT_H
#define AFDO_TAG_FORMAT_H

/* docs/internals/tags.md describes the layout.  No number here may change or
   be used again.  */

/* GNU tools take a section for debug information by the start of its name.
   ".debug" would do that too, but dwz rejects those that it does not know.  */
#define AFDO_TAG_SECTION ".line.afdo"

/* The first byte of a record.  */

enum afdo_tag_record
{
  AFDO_RECORD_PADDING = 0,

  /* The description of a function.  */
  AFDO_RECORD_GRAPH = 1,

  /* An address, and the tags of the code from there on.  */
  AFDO_RECORD_TAGS = 2
};

/* An entry among the tags begins with a number.  Its low bits are one of
   these, and the others the slot or call that it is about.  */

enum afdo_tag_kind
{
  AFDO_TAG_END = 0,

  /* The key of the graph that the next tags belong to.  */
  AFDO_TAG_KEY = 1,

  /* The slot runs whenever the instruction at the address does.  */
  AFDO_TAG_AT = 2,

  /* It runs when the instruction that ends there runs on into the next.  */
  AFDO_TAG_AFTER = 3,

  /* It runs when the branch that ends there is taken.  */
  AFDO_TAG_TAKEN = 4,

  /* The instruction at the address makes the call.  */
  AFDO_TAG_CALL = 5,

  /* The next tag is in code that was merged from so many pieces, and has the
     count of them all.  */
  AFDO_TAG_SHARED = 6,

  /* It is in a vectorized loop, where one execution stands for so many.  */
  AFDO_TAG_TIMES = 7
};

#define AFDO_TAG_KIND_BITS 3

#endif /* AFDO_TAG_FORMAT_H */
