/* The hash tables of libiberty.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Fedora and RHEL install libiberty.a without its hashtab.h, so the functions
   that we call are declared here.  RHEL 8's library has them all.  */

#ifndef AFDO_HASHTAB_H
#define AFDO_HASHTAB_H

#include "support/system.h"

typedef struct htab *htab_t;
typedef unsigned hashval_t;

enum insert_option
{
  NO_INSERT,
  INSERT
};

/* EQUAL is given an entry and then a key.  RELEASE may be NULL.  */
extern htab_t htab_create (size_t size, hashval_t (*hash) (const void *),
			   int (*equal) (const void *, const void *),
			   void (*release) (void *));
extern void htab_empty (htab_t table);
extern void htab_delete (htab_t table);
extern size_t htab_elements (htab_t table);

extern void *htab_find (htab_t table, const void *key);
extern void *htab_find_with_hash (htab_t table, const void *key,
				  hashval_t hash);
extern void **htab_find_slot (htab_t table, const void *key,
			      enum insert_option insert);
extern void **htab_find_slot_with_hash (htab_t table, const void *key,
					hashval_t hash,
					enum insert_option insert);

/* Call VISIT for each slot in use, until it returns 0.  */
extern void htab_traverse_noresize (htab_t table,
				    int (*visit) (void **slot, void *context),
				    void *context);

extern hashval_t iterative_hash (const void *bytes, size_t size,
				 hashval_t seed);
extern hashval_t htab_hash_string (const void *text);
extern hashval_t (*htab_hash_pointer) (const void *);
extern int (*htab_eq_pointer) (const void *, const void *);

/* libiberty's own, htab_eq_string, came with binutils 2.37.  */

static inline int
afdo_equal_strings (const void *a, const void *b)
{
  return strcmp (a, b) == 0;
}

#endif /* AFDO_HASHTAB_H */
