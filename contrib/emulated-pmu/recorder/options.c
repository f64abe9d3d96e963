/* The command line of the emulated PMU.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "options.h"

#include "commands/command.h"

#define DEFAULT_SPE_PERIOD 1024
#define DEFAULT_PERIOD 10007
#define DEFAULT_DEPTH 32
#define MAX_PERIOD (UINT64_C (1) << 40)

/* The most cycles or operations that a hardware effect can last.  */
#define MAX_EFFECT 1000000

#define MAX_CACHE_LINES (1 << 20)

/* About those of an x86-64 server core of 2020.  */
#define DEFAULT_CACHES                                             \
  {                                                                \
    [CACHE_ICACHE] = { 512, 8, 64 }, [CACHE_L2] = { 8192, 8, 64 }, \
    [CACHE_ITLB] = { 128, 8, 4096 }, [CACHE_L2_TLB] = {            \
      1024,                                                        \
      8,                                                           \
      4096                                                         \
    }                                                              \
  }

static const char help[] = N_ ("\
Usage: emulated-pmu [OPTION]... PROGRAM [ARGUMENT]...\n\
Run an AArch64 or x86-64 PROGRAM under QEMU, count what it executes, and\n\
write the perf.data that hardware would have.\n\
\n\
What to write:\n\
      --record=SOURCE    spe (AArch64 only), branch-stack or samples; without\n\
                           this, only count\n\
  -o, --output=FILE      the capture (perf.data); - writes perf's pipe form\n\
      --counts=FILE      for each instruction of PROGRAM itself that ran: its\n\
                           address, its executions, and how many branched\n\
      --totals=FILE      the totals of instructions and taken branches; on\n\
                           standard error if nothing else is written\n\
\n\
When only counting:\n\
      --front-end        add the misses of instruction caches and TLBs, and\n\
                           the mispredictions, to the totals\n\
      --cache=NAME,LINES,WAYS,BYTES  likewise, with another icache, l2, itlb\n\
                           or l2_tlb; BYTES is the size of a line or a page\n\
\n\
Sampling:\n\
  -c, --period=N         events between samples (1024 for spe, else 10007)\n\
      --no-jitter        make every interval exactly the period\n\
      --seed=N           choose other random intervals (1)\n\
\n\
For branch stacks and plain samples:\n\
      --event=EVENT      instructions (for samples), taken-branches (for\n\
                           stacks) or cycles\n\
      --depth=N          entries in a stack, up to 64 (32)\n\
      --skid=N           interrupt N cycles after the counter overflows (0)\n\
      --call-chains[=HOW]  add the callers: all (exact, the default), or\n\
                           as if a function had no frame until it makes a\n\
                           call (late-frames)\n\
\n\
For SPE, whose period counts all operations and loses its low 8 bits:\n\
      --filter=KIND      keep branches (the default), taken branches only,\n\
                           memory operations, or with none everything\n\
      --attribution=HOW  a buffer for each CPU with switch records (switch,\n\
                           the default), system-wide ones (cpu-wide) or\n\
                           context packets (context); or a buffer for each\n\
                           thread (thread)\n\
      --no-timestamps    close records with an End packet\n\
      --previous-target  add where the last taken branch went\n\
      --wrong-path=N     run N operations down each mispredicted path (0)\n\
      --collisions=N     lose the samples due within N operations of a\n\
                           sampled cache miss (0)\n\
      --bias=PERCENT     lose up to this share of the records of each\n\
                           instruction and direction (0)\n\
\n\
      --help             show this help and exit\n\
      --version          show the version and exit\n\
\n\
The exit status is that of PROGRAM.  QEMU_CPU and QEMU_LD_PREFIX choose the\n\
processor and the folder of its libraries.\n\
\n\
Examples:\n\
  emulated-pmu --record=spe --counts=exact.txt ./program input\n\
  emulated-pmu --record=branch-stack --period=20011 -o stacks.data ./program\n\
  emulated-pmu --totals=- ./program\n");

enum
{
  OPTION_RECORD = FIRST_OPTION,
  OPTION_COUNTS,
  OPTION_TOTALS,
  OPTION_FRONT_END,
  OPTION_CACHE,
  OPTION_NO_JITTER,
  OPTION_SEED,
  OPTION_EVENT,
  OPTION_DEPTH,
  OPTION_SKID,
  OPTION_CALL_CHAINS,
  OPTION_FILTER,
  OPTION_ATTRIBUTION,
  OPTION_NO_TIMESTAMPS,
  OPTION_PREVIOUS_TARGET,
  OPTION_WRONG_PATH,
  OPTION_COLLISIONS,
  OPTION_BIAS
};

static const struct option long_options[]
  = { { "record", required_argument, NULL, OPTION_RECORD },
      { "output", required_argument, NULL, 'o' },
      { "counts", required_argument, NULL, OPTION_COUNTS },
      { "totals", required_argument, NULL, OPTION_TOTALS },
      { "front-end", no_argument, NULL, OPTION_FRONT_END },
      { "cache", required_argument, NULL, OPTION_CACHE },
      { "period", required_argument, NULL, 'c' },
      { "no-jitter", no_argument, NULL, OPTION_NO_JITTER },
      { "seed", required_argument, NULL, OPTION_SEED },
      { "event", required_argument, NULL, OPTION_EVENT },
      { "depth", required_argument, NULL, OPTION_DEPTH },
      { "skid", required_argument, NULL, OPTION_SKID },
      { "call-chains", optional_argument, NULL, OPTION_CALL_CHAINS },
      { "filter", required_argument, NULL, OPTION_FILTER },
      { "attribution", required_argument, NULL, OPTION_ATTRIBUTION },
      { "no-timestamps", no_argument, NULL, OPTION_NO_TIMESTAMPS },
      { "previous-target", no_argument, NULL, OPTION_PREVIOUS_TARGET },
      { "wrong-path", required_argument, NULL, OPTION_WRONG_PATH },
      { "collisions", required_argument, NULL, OPTION_COLLISIONS },
      { "bias", required_argument, NULL, OPTION_BIAS },
      COMMON_OPTIONS };

/* The words that options take, in the order of their enumerations.  */
static const char *const sources[]
  = { "none", "spe", "branch-stack", "samples", NULL };
static const char *const events[]
  = { "instructions", "cycles", "taken-branches", NULL };
static const char *const chains[] = { "none", "exact", "late-frames", NULL };
static const char *const attributions[]
  = { "switch", "cpu-wide", "context", "thread", NULL };
static const char *const filters[]
  = { "branches", "taken", "memory", "none", NULL };

/* Return the place among WORDS of the argument of OPTION.  */

static int
parse_word (const char *option, const char *const *words)
{
  for (int i = 0; words[i]; i++)
    if (strcmp (words[i], optarg) == 0)
      return i;
  command_usage_error (_ ("%s does not take '%s'"), option, optarg);
}

static bool
is_power_of_two (unsigned value)
{
  return __builtin_popcount (value) == 1;
}

/* Apply the argument of --cache to SETTINGS.  */

static void
parse_cache (struct settings *settings)
{
  static const char *const names[] = { CACHE_NAMES, NULL };
  struct cache_geometry cache;
  const char *numbers = optarg + strcspn (optarg, ",");
  char more;

  if (sscanf (numbers, ",%u,%u,%u%c", &cache.lines, &cache.ways,
	      &cache.line_bytes, &more)
	!= 3
      || cache.lines > MAX_CACHE_LINES || cache.ways == 0
      || cache.lines % cache.ways != 0
      || !is_power_of_two (cache.lines / cache.ways)
      || !is_power_of_two (cache.line_bytes))
    command_usage_error (_ ("--cache takes NAME,LINES,WAYS,BYTES, where "
			    "LINES / WAYS and BYTES are powers of two"));
  optarg[numbers - optarg] = '\0';
  settings->caches[parse_word ("--cache", names)] = cache;
  settings->front_end = true;
}

/* Apply OPTION, if it is one that only SPE takes, to SETTINGS.  */

static bool
parse_spe_option (struct settings *settings, int option)
{
  if (option == OPTION_FILTER)
    settings->filter = parse_word ("--filter", filters);
  else if (option == OPTION_ATTRIBUTION)
    settings->attribution = parse_word ("--attribution", attributions);
  else if (option == OPTION_NO_TIMESTAMPS)
    settings->timestamps = false;
  else if (option == OPTION_PREVIOUS_TARGET)
    settings->previous_target = true;
  else if (option == OPTION_WRONG_PATH)
    settings->wrong_path
      = command_parse_number ("--wrong-path", optarg, 0, MAX_EFFECT);
  else if (option == OPTION_COLLISIONS)
    settings->collisions
      = command_parse_number ("--collisions", optarg, 0, MAX_EFFECT);
  else if (option == OPTION_BIAS)
    settings->bias = command_parse_number ("--bias", optarg, 0, 100);
  else
    return false;
  return true;
}

/* Apply OPTION, if it is one that only stacks and plain samples take, to
   SETTINGS.  */

static bool
parse_counter_option (struct settings *settings, int option)
{
  if (option == OPTION_EVENT)
    settings->event = parse_word ("--event", events);
  else if (option == OPTION_DEPTH)
    settings->depth
      = command_parse_number ("--depth", optarg, 1, MAX_STACK_DEPTH);
  else if (option == OPTION_SKID)
    settings->skid = command_parse_number ("--skid", optarg, 0, MAX_EFFECT);
  else if (option == OPTION_CALL_CHAINS)
    settings->chains
      = optarg ? parse_word ("--call-chains", chains) : CHAINS_EXACT;
  else
    return false;
  return true;
}

/* Apply OPTION, which is none of those, to OPTIONS.  */

static void
parse_common_option (struct options *options, int option)
{
  struct settings *settings = &options->settings;

  if (option == OPTION_RECORD)
    settings->source = parse_word ("--record", sources);
  else if (option == 'o')
    options->output = optarg;
  else if (option == OPTION_COUNTS)
    options->counts = optarg;
  else if (option == OPTION_TOTALS)
    options->totals = optarg;
  else if (option == OPTION_FRONT_END)
    settings->front_end = true;
  else if (option == OPTION_CACHE)
    parse_cache (settings);
  else if (option == 'c')
    settings->period
      = command_parse_number ("--period", optarg, 1, MAX_PERIOD);
  else if (option == OPTION_NO_JITTER)
    settings->jitter = false;
  else if (option == OPTION_SEED)
    settings->seed = command_parse_number ("--seed", optarg, 0, UINT64_MAX);
  else
    command_common_option (option, help);
}

void
options_parse (struct options *options, int argc, char **argv)
{
  struct settings *settings = &options->settings;
  bool for_spe = false, for_counter = false, has_event = false;
  int option;

  *options = (struct options){ .settings = { .seed = 1,
					     .depth = DEFAULT_DEPTH,
					     .jitter = true,
					     .timestamps = true,
					     .caches = DEFAULT_CACHES } };
  while ((option = getopt_long (argc, argv, "+o:c:", long_options, NULL))
	 != -1)
    {
      has_event |= option == OPTION_EVENT;
      if (parse_spe_option (settings, option))
	for_spe = true;
      else if (parse_counter_option (settings, option))
	for_counter = true;
      else
	parse_common_option (options, option);
    }

  bool spe = settings->source == SOURCE_SPE;
  if (optind == argc)
    command_usage_error (_ ("name a program to run"));
  if (settings->source == SOURCE_NONE
      && (for_spe || for_counter || options->output || settings->period))
    command_usage_error (_ ("say what to record with --record"));
  if ((spe ? for_counter : for_spe)
      || (settings->front_end && settings->source != SOURCE_NONE))
    command_usage_error (
      _ ("an option was given that --record=%s does not take"),
      sources[settings->source]);

  options->command = argv + optind;
  if (!options->output)
    options->output = "perf.data";
  if (settings->period == 0)
    settings->period = spe ? DEFAULT_SPE_PERIOD : DEFAULT_PERIOD;
  if (!has_event && settings->source == SOURCE_BRANCH_STACK)
    settings->event = EVENT_TAKEN_BRANCHES;
}
