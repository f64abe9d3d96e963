/* What it costs one guest thread to fetch its code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "front_end.h"

#include "predictor.h"

/* A set-associative cache that evicts what was least recently used.  */

struct cache
{
  unsigned line_bits;
  unsigned ways;
  uint64_t set_mask;

  /* The numbers of the lines in each set, the most recent first.  No code is
     in line 0, so that stands for none.  */
  uint64_t *lines;
};

struct front_end
{
  struct session *session;
  struct predictor predictor;
  struct cache caches[N_CACHES];
  uint64_t lines[];
};

struct front_end *
front_end_new (struct session *session)
{
  const struct cache_geometry *geometry = session->settings.caches;
  size_t n_lines = 0;

  for (int i = 0; i < N_CACHES; i++)
    n_lines += geometry[i].lines;

  struct front_end *front_end
    = calloc (1, sizeof *front_end + n_lines * sizeof (uint64_t));
  if (!front_end)
    return NULL;

  uint64_t *lines = front_end->lines;
  front_end->session = session;
  for (int i = 0; i < N_CACHES; i++)
    {
      front_end->caches[i] = (struct cache){
	.line_bits = __builtin_ctz (geometry[i].line_bytes),
	.ways = geometry[i].ways,
	.set_mask = geometry[i].lines / geometry[i].ways - 1,
	.lines = lines,
      };
      lines += geometry[i].lines;
    }
  return front_end;
}

/* Bring ADDRESS into cache LEVEL of FRONT_END.  Return true, and count a miss,
   if it was not there.  */

static inline bool
misses (struct front_end *front_end, enum cache_level level, uint64_t address)
{
  const struct cache *cache = &front_end->caches[level];
  uint64_t line = address >> cache->line_bits, moved = line;
  uint64_t *set = cache->lines + (line & cache->set_mask) * cache->ways;

  for (unsigned way = 0; way < cache->ways; way++)
    {
      uint64_t found = set[way];
      set[way] = moved;
      if (found == line)
	return false;
      moved = found;
    }
  __atomic_fetch_add (&front_end->session->misses[level], 1, __ATOMIC_RELAXED);
  return true;
}

/* Bring BLOCK into cache FIRST of FRONT_END, and what misses into SECOND.  */

static inline void
fetch_through (struct front_end *front_end, enum cache_level first,
	       enum cache_level second, const struct block *block)
{
  uint64_t step = UINT64_C (1) << front_end->caches[first].line_bits;

  for (uint64_t address = block->start & -step; address < block->end;
       address += step)
    if (misses (front_end, first, address))
      misses (front_end, second, MAX (address, block->start));
}

void
front_end_fetch (struct front_end *front_end, const struct block *last,
		 const struct block *block)
{
  struct predictor *predictor = &front_end->predictor;

  if (is_branch (last->exit))
    {
      if (predictor_guess (predictor, last->exit, last->end, last->target)
	  != block->start)
	__atomic_fetch_add (&front_end->session->mispredictions, 1,
			    __ATOMIC_RELAXED);
      predictor_learn (predictor, last->exit, last->end, block->start);
    }
  fetch_through (front_end, CACHE_ICACHE, CACHE_L2, block);
  fetch_through (front_end, CACHE_ITLB, CACHE_L2_TLB, block);
}
