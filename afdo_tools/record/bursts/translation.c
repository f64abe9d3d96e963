/* Running a copy of a thread, with a log of its branches.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The sandbox runs the program's own instructions, so we need not know what
   they do.  They are copied to its home as it comes to them, and each branch
   is made to log itself when it is taken.

   What has been translated is kept, for any process that has the same code at
   the same address.  Whether it had is checked afterwards, for the pages that
   the log shows to have run.  */

#include "record/bursts/translation.h"

#ifdef HAVE_BURSTS

/* No machine has smaller pages.  */
#define CODE_PAGE_SIZE 4096

/* No translation of an instruction is longer, nor an exit or a landing.  */
#define MAX_PIECE_SIZE 128

/* Forget all of TRANSLATION.  */

static void
flush (struct translation *translation)
{
  struct home *home = translation->sandbox.home;

  AFDO_VEC_FOR_EACH (page, translation->pages)
    free (page->bytes);
  translation->pages.length = translation->sites.length = 0;
  afdo_count_table_free (&translation->places);
  afdo_count_table_free (&translation->page_numbers);

  translation->out
    = (struct emitter){ home, home->code + sizeof host.system_call };
  translation->miss = translation->out.next;
  emit_u32 (&translation->out, host.trap);
  translation->stop = translation->out.next;
  emit_u32 (&translation->out, host.illegal);
  __builtin___clear_cache (home->code, translation->out.next);
  for (size_t i = 0; i < ARRAY_SIZE (home->landings); i++)
    home->landings[i] = translation->miss;
}

/* Return the page with NUMBER, or NULL if it cannot be read.  */

static struct code_page *
find_page (struct translation *translation, uint64_t number)
{
  size_t known = afdo_count_table_get (&translation->page_numbers, number, 0);
  uint8_t bytes[CODE_PAGE_SIZE];

  if (known != 0)
    return &translation->pages.items[known - 1];
  if (tracee_read (translation->sandbox.thread, number * sizeof bytes, bytes,
		   sizeof bytes)
      != sizeof bytes)
    return NULL;
  AFDO_VEC_PUSH (
    translation->pages,
    (struct code_page){ xmemdup (bytes, sizeof bytes, sizeof bytes), 0 });
  afdo_count_table_bump (&translation->page_numbers, number, 0,
			 translation->pages.length);
  return &AFDO_VEC_LAST (translation->pages);
}

/* Copy the code at ADDRESS to BYTES, and return how much there is.  */

static size_t
fetch (struct translation *translation, uint64_t address,
       uint8_t bytes[MAX_INSTRUCTION_SIZE])
{
  const struct code_page *page;
  size_t done = 0;

  while (
    done < MAX_INSTRUCTION_SIZE
    && (page = find_page (translation, (address + done) / CODE_PAGE_SIZE)))
    {
      size_t offset = (address + done) % CODE_PAGE_SIZE;
      size_t size = MIN (MAX_INSTRUCTION_SIZE - done, CODE_PAGE_SIZE - offset);

      memcpy (bytes + done, page->bytes + offset, size);
      done += size;
    }
  return done;
}

/* Return the translation of ADDRESS, or NULL if it has none yet.  */

static const uint8_t *
find_place (const struct translation *translation, uint64_t address)
{
  uint64_t offset = afdo_count_table_get (&translation->places, address, 0);

  return offset != 0 ? translation->out.home->code + offset : NULL;
}

/* Put what happens when the direct branch with the number INDEX is taken.  */

static void
put_exit (struct translation *translation, size_t index)
{
  struct site *site = &translation->sites.items[index];

  host_put_log (&translation->out, index);
  host_put_jump (&translation->out,
		 find_place (translation, site->to) ?: translation->miss);
  site->link = translation->out.next - LINK_SIZE;
}

/* Translate INSN, which is all zeros but for its address.  */

static void
put_instruction (struct translation *translation, struct instruction *insn)
{
  struct emitter *out = &translation->out;
  uint8_t bytes[MAX_INSTRUCTION_SIZE];
  size_t size = fetch (translation, insn->address, bytes);

  afdo_count_table_bump (&translation->places, insn->address, 0,
			 out->next - out->home->code);
  host_translate (out, insn, bytes, size, translation->sites.length);
  if (insn->kind == INSTRUCTION_TRAP)
    emit_u32 (out, host.illegal);
  else if (instruction_is_branch (insn))
    AFDO_VEC_PUSH (translation->sites,
		   (struct site){ insn->address, insn->target,
				  insn->kind == INSTRUCTION_CONDITIONAL
				    ? out->next - LINK_SIZE
				    : NULL });
}

/* Return true if TRANSLATION has room for N pieces and a few more.  */

static bool
has_room (const struct translation *translation, size_t n)
{
  return ((size_t) (translation->out.next - translation->out.home->code)
	    + (n + 4) * MAX_PIECE_SIZE
	  <= CODE_SIZE);
}

/* Translate the code at ADDRESS, as far as it runs straight on.  Return the
   instruction that ends it, if that is new; its site is then the last.  */

static struct instruction
put_run (struct translation *translation, uint64_t address)
{
  struct emitter *out = &translation->out;
  size_t first = translation->sites.length, n_conditional = 0;
  struct instruction insn;

  for (;; address += insn.length)
    {
      const uint8_t *known = find_place (translation, address);

      insn = (struct instruction){ .address = address };
      if (known || !has_room (translation, n_conditional))
	{
	  host_put_jump (out, known ?: translation->stop);
	  break;
	}
      put_instruction (translation, &insn);
      if (insn.kind == INSTRUCTION_CONDITIONAL)
	n_conditional++;
      else if (insn.kind > INSTRUCTION_NOP)
	break;
    }
  if (instruction_is_direct (&insn))
    put_exit (translation, first + n_conditional);

  /* The exits of conditional branches lie out of the way.  */
  for (size_t i = first; i < first + n_conditional; i++)
    {
      host_link (translation->sites.items[i].link, out->next);
      put_exit (translation, i);
    }
  return insn;
}

/* Return the translation of ADDRESS, or NULL if there can be none.  Make LINK
   lead there, unless that is NULL.  If ADDRESS is the target of an INDIRECT
   branch, return a new landing for it.  Take the runs that this translates
   from *BUDGET.  */

static const uint8_t *
translate (struct translation *translation, uint64_t address, uint8_t *link,
	   bool indirect, int *budget)
{
  struct emitter *out = &translation->out;
  const uint8_t *code = find_place (translation, address);
  struct instruction last = { 0 };

  if (!code || indirect)
    {
      uint8_t *start = out->next;

      if (--*budget < 0 || !has_room (translation, 0)
	  || !find_page (translation, address / CODE_PAGE_SIZE))
	return NULL;
      if (indirect)
	{
	  const uint8_t **landing = &out->home->landings[(uint16_t) address];

	  host_put_landing (out, address, *landing);
	  *landing = start;
	}
      last = put_run (translation, address);
      __builtin___clear_cache (start, out->next);
      code = start;
    }
  if (link)
    {
      host_link (link, code);
      __builtin___clear_cache (link, link + LINK_SIZE);
    }

  /* A trap costs more than a run, so go on to what is likely to be needed.  */
  if (instruction_is_direct (&last))
    translate (translation, last.target,
	       AFDO_VEC_LAST (translation->sites).link, false, budget);
  if (instruction_is_call (&last))
    translate (translation, last.address + last.length, NULL, true, budget);
  return code;
}

/* Return the branch that ENTRY of the log stands for.  */

static struct burst_branch
logged_branch (const struct translation *translation,
	       const struct log_entry *entry)
{
  const struct site *site = &translation->sites.items[entry->site];

  return (struct burst_branch){ site->from,
				site->link ? site->to : entry->target };
}

/* Return the number of entries in the log of TRANSLATION.  */

static size_t
log_length (const struct translation *translation)
{
  const struct home *home = translation->out.home;

  return MIN ((size_t) (home->cursor - home->log), BURST_LENGTH);
}

/* The sandbox of TRANSLATION has come to a trap.  Return where it goes on, or
   NULL.  */

static const uint8_t *
serve_miss (struct translation *translation)
{
  size_t length = log_length (translation);
  const struct log_entry *entry = &translation->out.home->log[length];

  if (length == 0 || (--entry)->site >= translation->sites.length)
    return NULL;

  uint8_t *link = translation->sites.items[entry->site].link;
  return translate (translation, logged_branch (translation, entry).to, link,
		    !link, &(int){ RUNS_PER_TRAP });
}

/* Return true if BYTES are the page with NUMBER of the program in SANDBOX.
   One that the copy has touched, it may have written new code to.  */

static bool
has_page (const struct sandbox *sandbox, uint64_t number, const uint8_t *bytes)
{
  uint8_t actual[CODE_PAGE_SIZE];
  uint64_t address = number * sizeof actual;

  return ((tracee_read (sandbox->pid, address, actual, sizeof actual)
	   || tracee_read (sandbox->thread, address, actual, sizeof actual))
	  && memcmp (actual, bytes, sizeof actual) == 0);
}

/* Return true if the program has the code that was translated, from the
   address FIRST to the instruction at LAST.  */

static bool
is_current (struct translation *translation, uint64_t first, uint64_t last)
{
  for (uint64_t number = first / CODE_PAGE_SIZE;
       number <= (last + MAX_INSTRUCTION_SIZE - 1) / CODE_PAGE_SIZE; number++)
    {
      size_t known
	= afdo_count_table_get (&translation->page_numbers, number, 0);
      if (known == 0)
	break;

      struct code_page *page = &translation->pages.items[known - 1];
      if (page->compared != translation->n_bursts
	  && !has_page (&translation->sandbox, number, page->bytes))
	return false;
      page->compared = translation->n_bursts;
    }
  return true;
}

/* Run the sandbox of TRANSLATION from PC, and set *BURST.  Return false if the
   code was not the thread's.  */

static bool
run (struct translation *translation, uint64_t pc, struct burst *burst)
{
  struct home *home = translation->out.home;
  const uint8_t *code
    = translate (translation, pc, NULL, false, &(int){ RUNS_PER_TRAP });

  home->cursor = home->log;
  while (code && sandbox_run (&translation->sandbox, code))
    code = serve_miss (translation);

  size_t length = log_length (translation);
  burst->start = pc;
  burst->length = 0;
  for (size_t i = 0;
       i < length && home->log[i].site < translation->sites.length; i++)
    {
      struct burst_branch branch = logged_branch (translation, &home->log[i]);

      if (!is_current (translation, pc, branch.from))
	return false;
      burst->branches[burst->length++] = branch;
      pc = branch.to;
    }
  return is_current (translation, pc, pc);
}

bool
translation_follow (struct translation *translation, pid_t process,
		    pid_t thread, uint64_t pc, struct burst *burst)
{
  uint64_t stopped_at;

  translation->n_bursts++;

  /* Leave room for all that one burst may need.  */
  if (!translation->miss
      || translation->out.next
	   > translation->out.home->code + CODE_SIZE / 8 * 7)
    flush (translation);
  for (int tries = 0; tries < 2; tries++)
    {
      if (!sandbox_copy (&translation->sandbox, process, thread, &stopped_at)
	  || stopped_at != pc)
	break;
      if (run (translation, pc, burst))
	return true;
      flush (translation);
    }
  return false;
}

#endif /* HAVE_BURSTS */
