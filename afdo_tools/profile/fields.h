/* The members of a structure that a profile stores.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FIELDS_H
#define AFDO_FIELDS_H

/* A table of fields drives reading, writing and summing, so a new member needs
   only a row.  Stored files must open in every later release: no key may
   change or be used again.  */

#include "support/count_math.h"

enum afdo_field_kind
{
  /* Numbers, by their rule for sums.  The earliest is the lowest but 0.  */
  FIELD_ADDED,
  FIELD_LARGEST,
  FIELD_EARLIEST,
  FIELD_UNION,

  /* A struct afdo_counts, afdo_targets or afdo_callsites.  */
  FIELD_COUNTS,
  FIELD_TARGETS,
  FIELD_CALLSITES,

  /* A struct afdo_cursor.  */
  FIELD_BYTES
};

/* A row of a table.  Keys rise, and a key of 0 ends the table.  */

struct afdo_field
{
  uint8_t key, kind;
  uint16_t offset, size;

  /* True for a field of an instance that the binary determines, whatever was
     sampled, but for its counts.  See schemas.h.  */
  bool is_schema;
};

#define AFDO_FIELD_ROW(key, kind, type, member, is_schema) \
  {                                                        \
    key, kind, offsetof (struct type, member),             \
      sizeof ((struct type *) 0)->member, is_schema        \
  }
#define AFDO_FIELD(key, kind, type, member) \
  AFDO_FIELD_ROW (key, kind, type, member, false)
#define AFDO_SCHEMA_FIELD(key, kind, member) \
  AFDO_FIELD_ROW (key, kind, afdo_instance, member, true)

/* Return the address of FIELD in RECORD.  */

static inline void *
field_address (const void *record, const struct afdo_field *field)
{
  return (char *) record + field->offset;
}

/* Return the number that FIELD has in RECORD.  */

static inline uint64_t
field_number (const void *record, const struct afdo_field *field)
{
  if (field->size == sizeof (uint32_t))
    return *(const uint32_t *) field_address (record, field);
  return *(const uint64_t *) field_address (record, field);
}

/* Return the sum of A and B by the rule of FIELD.  In an array they are
 * counts.
 */

static inline uint64_t
field_sum (const struct afdo_field *field, uint64_t a, uint64_t b)
{
  if (field->kind == FIELD_ADDED || field->kind >= FIELD_COUNTS)
    return afdo_saturating_add (a, b);
  if (field->kind == FIELD_UNION)
    return a | b;
  return (field->kind == FIELD_EARLIEST && a != 0 && b != 0 ? MIN (a, b)
							    : MAX (a, b));
}

/* Return NUMBER of FIELD, scaled by NUMERATOR / DENOMINATOR if it is a count.
 */

static inline uint64_t
field_scale (const struct afdo_field *field, uint64_t number,
	     uint64_t numerator, uint64_t denominator)
{
  return (field->kind == FIELD_ADDED
	    ? afdo_count_scale (number, numerator, denominator)
	    : number);
}

/* Add NUMBER, scaled in that way, to FIELD of RECORD.  */

static inline void
field_add (void *record, const struct afdo_field *field, uint64_t number,
	   uint64_t numerator, uint64_t denominator)
{
  uint64_t sum
    = field_sum (field, field_number (record, field),
		 field_scale (field, number, numerator, denominator));

  if (field->size == sizeof (uint32_t))
    *(uint32_t *) field_address (record, field) = sum;
  else
    *(uint64_t *) field_address (record, field) = sum;
}

#endif /* AFDO_FIELDS_H */
