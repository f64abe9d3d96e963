/* Counting the branch stacks of LBR, AMD and BRBE hardware.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A stack lists the last taken branches, newest first.  Code ran straight
   from the target of each to the source of the next newer one.  So every entry
   but the oldest stands for a range and for the edge that ends it.

   This is the inner loop of a conversion.  Nearly always the range and the
   edge lie in the mapping of the entry before, and then the three addresses
   go into one key of one table, to be taken apart when the capture ends.  All
   else takes the careful path: other files, the kernel, hidden ends,
   exceptions, and ranges that cannot be.  */

#include "capture/core/branch_stack.h"

#include "capture/core/file_code.h"
#include "capture/core/tuning.h"
#include "capture/core/unwinder.h"
#include "machine/machine_roles.h"
#include "support/count_math.h"

/* Taken branches with none of these flags are ordinary.  */
#define UNUSUAL_FLAGS (FLAG_ABORT | UINT64_C (8) << TYPE_SHIFT)

#define UNLIKELY(condition) __builtin_expect ((condition) != 0, false)

/* An entry of a stack.  */

struct branch
{
  uint64_t from;
  uint64_t to;
  uint64_t flags;
};

/* Entries in little-endian form, newest first.  */

struct stack
{
  const uint8_t *entries;
  size_t length;
};

/* The state of counting one stack.  */

struct walk
{
  const struct stack_sample *sample;
  struct source_counts *counts;
  uint64_t weight;
};

/* Return the ENTRY that is in little-endian form.  */

static inline struct branch
entry_at (const uint8_t *entry)
{
  return (struct branch){ afdo_load_le64 (entry), afdo_load_le64 (entry + 8),
			  afdo_load_le64 (entry + 16) };
}

/* Return entry INDEX of STACK.  */

static inline struct branch
stack_entry (struct stack stack, size_t index)
{
  return entry_at (stack.entries + index * BRANCH_ENTRY_SIZE);
}

/* Return entry INDEX of the stack of SAMPLE, with the flags that we use.  */

static struct branch
sample_entry (const struct stack_sample *sample, size_t index)
{
  struct branch entry
    = entry_at (sample->fields.branches + index * BRANCH_ENTRY_SIZE);

  if (!sample->big_endian)
    return entry;

  /* The bit-fields start from the top of the word.  */
  uint64_t flags = __builtin_bswap64 (entry.flags);
  return (struct branch){ __builtin_bswap64 (entry.from),
			  __builtin_bswap64 (entry.to),
			  (flags >> 63) * FLAG_MISPREDICTED
			    | (flags >> 60 & 1) * FLAG_ABORT
			    | (flags >> 44 & UINT16_MAX) << CYCLES_SHIFT
			    | (flags >> 40 & 15) << TYPE_SHIFT
			    | (flags >> 38 & 3) << SPECULATION_SHIFT
			    | (flags >> 30 & 1) * FLAG_NOT_TAKEN };
}

/* Return true if ENTRY ran only speculatively.  */

static bool
is_wrong_path (struct branch entry)
{
  return (entry.flags >> SPECULATION_SHIFT & 3) == SPECULATION_WRONG_PATH;
}

/* Return true if STACK has a branch that was not really taken.  */

static bool
has_untaken (struct stack stack)
{
  uint64_t flags = 0;

#pragma GCC unroll 8
  for (size_t i = 0; i < stack.length; i++)
    flags |= stack_entry (stack, i).flags;
  if (flags >> SPECULATION_SHIFT & SPECULATION_WRONG_PATH)
    for (size_t i = 0; i < stack.length; i++)
      if (is_wrong_path (stack_entry (stack, i)))
	return true;
  return flags & FLAG_NOT_TAKEN;
}

/* Return the stack of SAMPLE as a copy in ROOM, with only the branches that
   were really taken.  Count those that ran speculatively in COUNTS.  */

static struct stack
copy_taken (const struct stack_sample *sample, uint64_t *room,
	    struct source_counts *counts)
{
  struct stack stack = { (const uint8_t *) room, 0 };

  for (size_t i = 0; i < sample->fields.n_branches; i++)
    {
      struct branch entry = sample_entry (sample, i);
      counts->drops[DROP_WRONG_PATH] += is_wrong_path (entry);
      if (is_wrong_path (entry) || (entry.flags & FLAG_NOT_TAKEN))
	continue;
      *room++ = htole64 (entry.from);
      *room++ = htole64 (entry.to);
      *room++ = htole64 (entry.flags);
      stack.length++;
    }
  return stack;
}

/* Return true if A and B have the same ends.  */

static bool
same_branch (struct branch a, struct branch b)
{
  return a.from == b.from && a.to == b.to;
}

/* Drop the entries at the ends of STACK that are none, and count them in
   COUNTS.  On Intel processors the newest can repeat the one before, but a
   tight loop repeats its branch honestly.  */

static void
trim (struct stack *stack, struct source_counts *counts)
{
  while (stack->length > 0
	 && same_branch (stack_entry (*stack, stack->length - 1),
			 (struct branch){ 0 }))
    {
      stack->length--;
      counts->drops[DROP_EMPTY_ENTRY]++;
    }
  if (stack->length < 2)
    return;

  struct branch top = stack_entry (*stack, 0);
  if (same_branch (top, stack_entry (*stack, 1))
      && (top.from < top.to
	  || (top.from - top.to > LONGEST_LIKELY_LOOP
	      && (stack->length == 2
		  || !same_branch (top, stack_entry (*stack, 2))))))
    {
      stack->entries += BRANCH_ENTRY_SIZE;
      stack->length--;
      counts->drops[DROP_DOUBLED_ENTRY]++;
    }
}

/* Set *MAPPING to what holds ADDRESS for SAMPLE.  Zero stands for a hidden
   address, and the kernel's have no place in a stack of user branches, so
   both are in holes of no size.  */

static inline void
locate (const struct stack_sample *sample, uint64_t address,
	struct mapping *mapping)
{
  sample_find_mapping (sample, address, mapping);
  if (address == 0 || (mapping->kernel && sample->user_only))
    *mapping = (struct mapping){ .kernel = address != 0 };
}

/* Credit N_ITEMS entries of the stack to FILE, and the sample too if it has
   not been yet.  Return the file's share.  */

static inline struct file_share *
credit (const struct walk *walk, uint32_t file, size_t n_items)
{
  struct file_share *share = source_counts_share (walk->counts, file);

  share->items += n_items;
  if (share->last_record != walk->counts->records)
    {
      share->last_record = walk->counts->records;
      share->records++;
      afdo_count_add (&share->period, walk->sample->fields.period);
    }
  return share;
}

/* Credit or drop ENTRY, whose ends are in SOURCE and TARGET.  */

static void
account (const struct walk *walk, struct branch entry,
	 const struct mapping *source, const struct mapping *target)
{
  uint64_t *drops = walk->counts->drops;

  if (source->file != NO_FILE)
    credit (walk, source->file, 1);
  if (target->file != NO_FILE && target->file != source->file)
    credit (walk, target->file, 0);

  if (entry.from == 0 || entry.to == 0)
    drops[DROP_EMPTY_ENTRY]++;
  else if ((source->kernel && source->file == NO_FILE)
	   || (target->kernel && target->file == NO_FILE))
    drops[DROP_KERNEL]++;
  else if (source->file == NO_FILE)
    drops[DROP_UNMAPPED]++;
}

/* Count the range from START in FIRST to END in LAST.  */

static void
count_range (const struct walk *walk, const struct mapping *first,
	     uint64_t start, const struct mapping *last, uint64_t end)
{
  if (first->file == NO_FILE || last->file == NO_FILE)
    return;

  /* A range may run from a file on into a copy of its next page.  */
  uint64_t from = mapping_place (first, start), to = mapping_place (last, end);
  to = (to & ~PLACE_COPY) | (from & PLACE_COPY);
  if (first->file != last->file || to - from != end - start)
    walk->counts->drops[DROP_LEAVING_RANGE]++;
  else if (start > end)
    walk->counts->drops[DROP_REVERSED_RANGE]++;
  else if (first->counted)
    {
      afdo_count_table_add (&walk->counts->places.ranges, from, to,
			    walk->weight, walk->sample->fields.time);
      source_counts_share (walk->counts, first->file)->ranges++;
    }
}

/* Return true if ENTRY, whose ends are in SOURCE and TARGET, is no branch of
   the program: the processor went there of its own accord.  */

static bool
is_exceptional (struct branch entry, const struct mapping *source,
		const struct mapping *target)
{
  const unsigned types = 1 << TYPE_SYSCALL | 1 << TYPE_SYSRET
			 | 1 << TYPE_EXCEPTION_RETURN | 1 << TYPE_INTERRUPT
			 | 1 << TYPE_SYSTEM_ERROR | 1 << TYPE_FAULT;

  return (entry.from == 0 || entry.to == 0 || source->kernel != target->kernel
	  || (entry.flags & FLAG_ABORT)
	  || (types >> (entry.flags >> TYPE_SHIFT & 15) & 1));
}

/* Count ENTRY, whose ends are in SOURCE and TARGET, if it is a branch.  */

static void
count_taken (const struct walk *walk, struct branch entry,
	     const struct mapping *source, const struct mapping *target)
{
  struct observations *places = &walk->counts->places;
  uint64_t time = walk->sample->fields.time;

  if (is_exceptional (entry, source, target))
    return;
  count_edge (&places->taken, source, entry.from, target, entry.to,
	      walk->weight, time);
  if (entry.flags & FLAG_MISPREDICTED)
    count_edge (&places->mispredicted, source, entry.from, target, entry.to,
		walk->weight, time);
}

/* Count ENTRY, whose range begins at START in *CURRENT, with no assumptions.
   Set *CURRENT to the mapping of its target.  */

static void
count_carefully (const struct walk *walk, struct branch entry, uint64_t start,
		 struct mapping *current)
{
  struct mapping source = *current, target;
  unsigned type = entry.flags >> TYPE_SHIFT & 15;

  if (!mapping_holds (&source, entry.from))
    locate (walk->sample, entry.from, &source);
  locate (walk->sample, entry.to, &target);
  account (walk, entry, &source, &target);

  /* An instruction that was interrupted did not run.  Only where instructions
     are 4 bytes long can we step back one.  */
  if (type != TYPE_INTERRUPT && type != TYPE_SYSTEM_ERROR
      && type != TYPE_FAULT)
    count_range (walk, current, start, &source, entry.from);
  else if (start != entry.from && (start | entry.from) % 4 == 0)
    count_range (walk, current, start, &source, entry.from - 4);
  count_taken (walk, entry, &source, &target);
  *current = target;
}

/* Count a run of WALK with the key FROM and TO, for which its first slot,
   HOME, would not do.  The hotter of the two runs gets that slot.  The other
   can still be found, since the slots between them are full.  */

static void __attribute__ ((noinline))
count_displaced (const struct walk *walk, struct afdo_count_entry *home,
		 uint64_t from, uint64_t to)
{
  struct afdo_count_table *runs = &walk->counts->runs;

  afdo_count_table_add (runs, from, to, walk->weight,
			walk->sample->fields.time);

  struct afdo_count_entry *slot = afdo_count_table_slot (runs, from, to);
  if (slot->weight > home->weight)
    {
      struct afdo_count_entry moved = *slot;
      *slot = *home;
      *home = moved;
    }
}

/* Go through the entries of STACK from number N - 1 towards the newest, for as
   long as they are ordinary and stay in MAPPING, and count them if COUNTED.
   MAPPING holds the target of entry N.  Return how many entries are left.  */

static inline __attribute__ ((always_inline)) size_t
pass_quickly (const struct walk *walk, struct stack stack, size_t n,
	      const struct mapping *mapping, bool counted)
{
  struct afdo_count_entry *const slots = walk->counts->runs.slots;
  const size_t mask = walk->counts->runs.n_slots - 1;
  const uint64_t base = mapping->start, place = mapping->place;
  const uint64_t size = MIN (mapping->size, RUN_WINDOW);
  const uint64_t weight = walk->weight, time = walk->sample->fields.time;
  const uint8_t *older = stack.entries + n * BRANCH_ENTRY_SIZE;
  uint64_t start = entry_at (older).to - base;

  for (; older != stack.entries; older -= BRANCH_ENTRY_SIZE)
    {
      struct branch entry = entry_at (older - BRANCH_ENTRY_SIZE);
      uint64_t from = entry.from - base, to = entry.to - base;
      if (UNLIKELY (from >= size) || UNLIKELY (to >= size)
	  || UNLIKELY (start > from) || UNLIKELY (entry.flags & UNUSUAL_FLAGS))
	break;

      uint64_t packed = ((to - from) << RUN_DISTANCE_SHIFT)
			+ 2 * (from - start)
			+ (entry.flags & FLAG_MISPREDICTED);
      start = to;
      if (!counted)
	continue;

      uint64_t sum;
      struct afdo_count_entry *slot
	= &slots[afdo_count_hash (place + from, packed) & mask];
      if (UNLIKELY (slot->from != place + from)
	  || UNLIKELY (slot->to != packed)
	  || UNLIKELY (time < slot->first_time)
	  || UNLIKELY (__builtin_add_overflow (slot->weight, weight, &sum)))
	count_displaced (walk, slot, place + from, packed);
      else
	slot->weight = sum;
    }
  return (older - stack.entries) / BRANCH_ENTRY_SIZE;
}

/* Like pass_quickly for a counted MAPPING.  It needs all the registers.  */

static size_t __attribute__ ((noinline))
count_quickly (const struct walk *walk, struct stack stack, size_t n,
	       const struct mapping *mapping)
{
  struct afdo_count_table *runs = &walk->counts->runs;

  /* The slots must not move meanwhile.  */
  while (runs->n_entries + n >= runs->n_slots / 2)
    afdo_count_table_reserve (runs, runs->n_slots == FEW_RUN_SLOTS
				      ? USUAL_RUN_SLOTS / 2
				      : MAX (runs->n_slots, 1));
  return pass_quickly (walk, stack, n, mapping, true);
}

/* Return the bytes of code in the ranges of STACK.  */

static uint64_t
stack_bytes (struct stack stack)
{
  uint64_t bytes = 0;

  for (size_t i = 1; i < stack.length; i++)
    {
      uint64_t length
	= stack_entry (stack, i - 1).from - stack_entry (stack, i).to;
      bytes += (length < LONGEST_RANGE ? length + BRANCH_BYTES
				       : USUAL_RANGE_BYTES);
    }
  return bytes;
}

/* Return the weight of each range of STACK, which belongs to SAMPLE.  The
   ranges share its period.  If that is in instructions, long ranges are
   sampled more often than they run.  If it is in cycles, slow ones are, and
   the entries may say how slow they were; then note that in COUNTS.

   What draws a sample is the time that comes after its stack, of which the
   stack's own time is only a sign.  Among fast code, where the two can be
   opposed, it misleads.  So only stacks slower than usual are corrected.  */

static uint64_t
range_weight (const struct stack_sample *sample, struct stack stack,
	      struct source_counts *counts)
{
  uint64_t period = sample->fields.period, n = stack.length - 1, cycles = 0;

  if (sample->period_unit == PERIOD_INSTRUCTIONS)
    return MAX (
      afdo_count_scale (period, USUAL_RANGE_BYTES, stack_bytes (stack)), 1);

  for (size_t i = 0; sample->period_unit == PERIOD_CYCLES && i < n; i++)
    {
      uint16_t taken = stack_entry (stack, i).flags >> CYCLES_SHIFT;
      cycles += MIN (taken, MOST_RANGE_CYCLES);
    }
  counts->timed |= cycles != 0;

  if (cycles <= n * USUAL_RANGE_CYCLES
      || period > UINT64_MAX / USUAL_RANGE_CYCLES)
    return MAX (period / n + (period % n > n / 2), 1);
  return MAX (period * USUAL_RANGE_CYCLES / cycles, 1);
}

/* Return the place of ADDRESS for SAMPLE, or ADDRESS_OUTSIDE if that is not
   counted.  Leave its mapping in *MAPPING, which may be the one already.  */

static inline uint64_t
place_of (const struct stack_sample *sample, uint64_t address,
	  struct mapping *mapping)
{
  if (!mapping_holds (mapping, address))
    locate (sample, address, mapping);
  return mapping->counted ? mapping_place (mapping, address) : ADDRESS_OUTSIDE;
}

/* Count the runs of STACK for WALK by context, from its call chain.  */

static void __attribute__ ((noinline))
count_contexts (const struct walk *walk, struct stack stack)
{
  const struct stack_sample *sample = walk->sample;
  struct afdo_cursor words = { .data = sample->fields.chain,
			       .size = 8 * sample->fields.chain_length,
			       .big_endian = sample->big_endian };
  uint64_t chain[MAX_CHAIN_FRAMES];
  struct placed_branch branches[MAX_STACK_ENTRIES];
  struct mapping source = { 0 }, target = { 0 };
  size_t depth = 0;

  for (size_t i = stack.length; i-- > 0;)
    {
      struct branch entry = stack_entry (stack, i);

      branches[i].from = place_of (sample, entry.from, &source);
      branches[i].to = place_of (sample, entry.to, &target);
      branches[i].exceptional = is_exceptional (entry, &source, &target);
    }

  /* Take the frames on the side of the kernel's boundary where the stack ends.
     The highest words only mark a change of privilege.  */
  while (afdo_cursor_left (&words) > 0 && depth < MAX_CHAIN_FRAMES)
    {
      uint64_t address = afdo_cursor_u64 (&words);
      if (address >= PERF_CONTEXT_MAX)
	continue;
      chain[depth] = place_of (sample, address, &source);
      depth += source.kernel == target.kernel;
    }
  unwind_stack (&(struct chained_stack){ chain, depth, branches, stack.length,
					 walk->weight },
		walk->counts);
}

/* Entry N of STACK is from SOURCE, a file with thunks.  If it enters one, and
   the stack shows where that went, count the two ends for WALK.  The kernel's
   thunks may be in another file, or in none.  */

static void
follow_thunk (const struct walk *walk, struct stack stack, size_t n,
	      const struct mapping *source)
{
  struct branch site = stack_entry (stack, n), entry = site;
  struct mapping target = *source;

  for (size_t hops = 0; hops <= MAX_THUNK_BRANCHES; hops++)
    {
      uint64_t place = place_of (walk->sample, entry.to, &target);
      bool foreign = target.file != source->file;
      enum thunk_kind kind = (!foreign ? file_code_thunk (walk->counts, place)
			      : source->kernel ? THUNK_INDIRECT
					       : THUNK_NONE);

      if (hops == 0 ? kind != THUNK_INDIRECT
		    : is_exceptional (entry, source, source))
	return;

      bool goes_on = kind == THUNK_INDIRECT || kind == THUNK_RETURN;
      if (goes_on && hops == n)
	return;

      struct branch next = goes_on ? stack_entry (stack, n - hops - 1) : entry;
      if (goes_on
	  && next.from - entry.to
	       <= (foreign ? LONGEST_UNSEEN_THUNK_RANGE : LONGEST_THUNK_RANGE))
	{
	  entry = next;
	  continue;
	}
      if (hops != 0 && (foreign || !goes_on))
	afdo_count_table_add (
	  &walk->counts->places.thunked, mapping_place (source, site.from),
	  foreign ? ADDRESS_OUTSIDE : place, walk->weight, 0);
      return;
    }
}

/* Count the branches of STACK that go through thunks.  */

static void __attribute__ ((noinline))
count_thunked (const struct walk *walk, struct stack stack)
{
  struct mapping source = { 0 };

  for (size_t i = 1; i < stack.length; i++)
    {
      struct branch entry = stack_entry (stack, i);

      if (stack_entry (stack, i - 1).from - entry.to <= LONGEST_THUNK_RANGE
	  && place_of (walk->sample, entry.from, &source) != ADDRESS_OUTSIDE
	  && file_code_for (walk->counts, source.file)->has_thunks)
	follow_thunk (walk, stack, i, &source);
    }
}

bool
branch_stack_count (const struct stack_sample *sample,
		    struct source_counts *counts)
{
  const struct capture_options *options = counts->session->options;
  struct stack stack = { sample->fields.branches, sample->fields.n_branches };

  /* STACK may come to point here.  */
  /* cppcheck-suppress variableScope */
  uint64_t room[MAX_STACK_ENTRIES * BRANCH_ENTRY_SIZE / sizeof (uint64_t)];

  counts->records++;
  counts->items += stack.length;
  if (UNLIKELY (sample->big_endian || has_untaken (stack)))
    stack = copy_taken (sample, room, counts);
  trim (&stack, counts);
  if (stack.length < 2)
    return false;

  size_t n = stack.length - 1;
  struct walk walk = { sample, counts, range_weight (sample, stack, counts) };
  struct branch oldest = stack_entry (stack, n);
  struct mapping current, source;

  locate (sample, oldest.to, &current);
  bool local = mapping_holds (&current, oldest.from);
  if (!local)
    locate (sample, oldest.from, &source);
  account (&walk, oldest, local ? &current : &source, &current);

  /* Files are worth finding early only if some binary may have thunks.  */
  bool expects_thunks = options->find_binary || options->n_binaries > 1
			|| (options->n_binaries != 0
			    && has_shared_thunks (options->binaries[0]));
  bool has_thunks = false;
  for (; n > 0; n--)
    {
      if (current.file != NO_FILE)
	{
	  size_t left = current.counted
			  ? count_quickly (&walk, stack, n, &current)
			  : pass_quickly (&walk, stack, n, &current, false);
	  credit (&walk, current.file, n - left)->ranges += n - left;
	  has_thunks |= expects_thunks && current.counted
			&& file_code_for (counts, current.file)->has_thunks;
	  if ((n = left) == 0)
	    break;
	}
      count_carefully (&walk, stack_entry (stack, n - 1),
		       stack_entry (stack, n).to, &current);
    }
  if (UNLIKELY (has_thunks))
    count_thunked (&walk, stack);
  counts->counters[COUNTER_CALL_CHAINS] += sample->fields.chain_length != 0;
  if (UNLIKELY (sample->fields.chain_length != 0
		&& options->context_depth != 0))
    count_contexts (&walk, stack);
  return true;
}

bool
branch_stack_count_operation (const struct stack_sample *sample,
			      struct source_counts *counts)
{
  /* A second entry with no source gives the previous branch's target.  */
  size_t length = sample->fields.n_branches;
  if (length != 1 && (length != 2 || sample_entry (sample, 1).from != 0))
    return false;

  struct walk walk = { sample, counts, sample->fields.period };
  struct branch entry = sample_entry (sample, 0);
  struct mapping source, other;

  counts->records++;
  counts->items++;
  locate (sample, entry.from, &source);
  bool counted = source_counts_credit (counts, &source, walk.weight);
  if (entry.flags & FLAG_NOT_TAKEN)
    {
      counts->places.recorded |= RECORDED_NOT_TAKEN;
      if (counted)
	afdo_count_table_add (&counts->places.not_taken,
			      mapping_place (&source, entry.from), 0,
			      walk.weight, sample->fields.time);
      return true;
    }

  locate (sample, entry.to, &other);
  count_taken (&walk, entry, &source, &other);
  if (length == 2)
    {
      uint64_t start = sample_entry (sample, 1).to;
      locate (sample, start, &other);
      count_range (&walk, &other, start, &source, entry.from);
    }
  return true;
}
