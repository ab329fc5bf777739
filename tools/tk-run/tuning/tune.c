// Tries the cost model's candidates, and then climbs from the best so far. A candidate is checked,
// then raced against the leader, and takes its place only by a clear win. The best few meet again
// in a final.
#include "tools/tk-run/tuning/tune.h"

#include "tools/tk-run/running/bench.h"
#include "tools/tk-run/running/check.h"
#include "tools/tk-run/running/rescue.h"
#include "tools/tk-run/tuning/candidates.h"
#include "tools/tk-run/tuning/race.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FINALISTS = 6, FIRST_LAPS = 3, SURE_LAPS = 7, MOST_LAPS = 21, MAX_MISSES = 16 };
// As ratios of speeds.
static const double clear_win = 1.02, near_miss = 0.9, hopeless = 0.6;
static const double duel_seconds = 0.2, final_seconds = 2, final_share = 0.15, grace_seconds = 5;
// Of the search's time, the most that the cost model's candidates take.
static const double model_share = 0.5;

typedef struct {
  candidate candidate;
  runner runner;
  double speed;  // over the start's
} finalist;

typedef struct {
  const run_options *options;
  const program *program;
  call *answer, trial;
  const int64_t *extents[TK_MAX_PARAMETERS];
  tk_compile_options compiling;
  candidate_maker maker;
  finalist finalists[MAX_FINALISTS];  // the first is the start, and stays
  int finalist_count, leader;
  int measured, refused, wrong, misses;
  double began, last_report;
} search;

static double elapsed(const search *s) { return bench_clock() - s->began; }

static const char *schedule_of(const search *s, int index) {
  return index ? s->finalists[index].candidate.schedule : tk_tuning_current(s->maker.tuning);
}

// --- Reporting -----------------------------------------------------------------------------------

static void report(search *s, const char *lead_in) {
  const finalist *leader = &s->finalists[s->leader];
  s->last_report = elapsed(s);
  fprintf(stderr, "tune: %.1f s: %d measured, %d refused, %d wrong; %s ", s->last_report,
          s->measured, s->refused, s->wrong, lead_in);
  bench_print_seconds(stderr, runner_seconds(&leader->runner));
  fprintf(stderr, s->leader ? ", %.2f times as fast as the start\n" : ", the start\n",
          leader->speed);
}

static tk_status keep_leader(const search *s) {
  const size_table *sizes = &s->answer->arguments->sizes;
  char *text = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  if (!stream) return out_of_memory(BUFSIZ);
  fprintf(stream, "// Tuned on %s", tk_device_description(s->program->device));
  for (size_t i = 0, shown = 0; i < sizes->count; i++)
    if (sizes->origins[i] != SIZE_UNKNOWN)
      fprintf(stream, "%s%s=%" PRId64, shown++ ? "," : " for ", sizes->names[i], sizes->values[i]);
  fprintf(stream, ".\n%s\n", schedule_of(s, s->leader));
  if (fclose(stream) != 0) return out_of_memory(size);
  rescue_keep(text);
  return TK_OK;
}

// --- Judging a candidate -------------------------------------------------------------------------

// A device may refuse what the compiler took, as when it has less shared memory than most.
static tk_status check_answer(search *s, const candidate *c, bool *is_right) {
  const char *name = tk_function_signature(s->program->function)->name;
  tk_module_set_device(c->module, s->program->device);
  TRY(tk_module_find(c->module, name, &s->trial.function));
  TRY(call_restart(&s->trial));
  tk_status status = call_run(&s->trial, s->options->repeat);
  *is_right = false;
  if (status) {
    s->refused++;
    tk_status_free(status);
    return TK_OK;
  }
  TRY(check_agreement(&s->trial, s->answer, s->options, is_right));
  if (!*is_right && s->wrong++ == 0)
    fputs("tune: passing over a candidate whose answer differs; see --rtol and --atol\n", stderr);
  return TK_OK;
}

static double speed_over(const runner *r, const runner *other) {
  return runner_seconds(other) / runner_seconds(r);
}

// Most candidates lose, so only one that is ahead gets more laps.
static tk_status duel(search *s, runner *challenger, runner *leader) {
  runner *const pair[] = {challenger, leader};
  double start = bench_clock();
  leader->lap_count = 0;
  for (int laps = 1; laps <= MOST_LAPS; laps++) {
    TRY(race_run(&s->trial, pair, 2, 1));
    double speed = speed_over(challenger, leader);
    if (speed < (laps < FIRST_LAPS ? hopeless : 1)) break;
    if (laps >= SURE_LAPS && bench_clock() - start > duel_seconds) break;
  }
  return TK_OK;
}

// A free place, or that of the slowest but for the start and the leader.
static int weakest(const search *s) {
  if (s->finalist_count < MAX_FINALISTS) return s->finalist_count;
  int found = s->leader == 1 ? 2 : 1;
  for (int i = found + 1; i < MAX_FINALISTS; i++)
    if (i != s->leader && s->finalists[i].speed < s->finalists[found].speed) found = i;
  return found;
}

// Takes the candidate over if it is among the best.
static tk_status judge(search *s, candidate *c) {
  s->misses = c->outcome == NOTHING_NEW ? s->misses + 1 : 0;
  s->refused += c->outcome == REFUSED;
  bool is_right = false;
  if (c->outcome == COMPILED) TRY(check_answer(s, c, &is_right));
  if (!is_right) return TK_OK;

  finalist *leader = &s->finalists[s->leader], entrant = {*c, {s->trial.function}, 0};
  TRY(duel(s, &entrant.runner, &leader->runner));
  s->measured++;
  double speed = speed_over(&entrant.runner, &leader->runner);
  entrant.speed = speed * leader->speed;
  int place = weakest(s);
  if (speed < near_miss || (speed < clear_win && entrant.speed <= s->finalists[place].speed))
    return TK_OK;
  candidate_free(&s->finalists[place].candidate);
  s->finalists[place] = entrant;
  s->finalist_count += place == s->finalist_count;
  *c = (candidate){0};
  if (speed < clear_win) return TK_OK;
  s->leader = place;
  TRY(keep_leader(s));
  report(s, "new best");
  return TK_OK;
}

// --- Searching -----------------------------------------------------------------------------------

// Mostly the leader. The others that are near it lead out of a local best.
static int choose_parent(const search *s, int number) {
  int other = (number / 4) % s->finalist_count;
  bool is_near = s->finalists[other].speed >= near_miss * s->finalists[s->leader].speed;
  return number % 4 == 3 && is_near ? other : s->leader;
}

// A GPU's driver finishes the code in this process, where nothing can cut it short, and may take
// minutes over a large kernel.
static size_t size_limit(const search *s, int parent) {
  enum { SMALL_MODULE = 64 << 10 };
  size_t size = parent ? s->finalists[parent].candidate.size : s->program->module_size;
  if (target_is(s->program->target, "cpu")) return SIZE_MAX;
  return 2 * size > SMALL_MODULE ? 2 * size : SMALL_MODULE;
}

static tk_status try_batch(search *s, candidate *batch, int count, double end) {
  double patience = fmax(grace_seconds, s->options->tune / 10);
  tk_status status =
      candidates_make(&s->maker, batch, count, fmin(patience, fmax(end - elapsed(s), 0) + 1));
  for (int i = 0; i < count; i++) {
    if (!status && (i == 0 || elapsed(s) < end)) status = judge(s, &batch[i]);
    candidate_free(&batch[i]);
  }
  if (elapsed(s) - s->last_report > fmin(s->options->tune / 5, 10)) report(s, "best");
  return status;
}

static tk_status try_ranked(search *s, double end) {
  int rank = 0, ranks = tk_tuning_ranks(s->maker.tuning);
  while (rank < ranks && (rank == 0 || elapsed(s) < model_share * end)) {
    candidate batch[MAX_BATCH];
    int count = 0;
    while (count < candidates_at_once() && rank < ranks)
      batch[count++] = (candidate){.rank = rank++, .size_limit = size_limit(s, 0)};
    TRY(try_batch(s, batch, count, end));
  }
  if (ranks > 1) fprintf(stderr, "tune: tried %d of the cost model's %d candidates\n", rank, ranks);
  s->misses = 0;
  return TK_OK;
}

static tk_status try_changes(search *s, int number, double end) {
  candidate batch[MAX_BATCH] = {0};
  int count = candidates_at_once();
  for (int i = 0; i < count; i++) {
    int parent = choose_parent(s, (number * count) + i);
    batch[i].parent = parent ? schedule_of(s, parent) : tk_tuning_start(s->maker.tuning);
    batch[i].size_limit = size_limit(s, parent);
  }
  return try_batch(s, batch, count, end);
}

// The start is chosen again unless another clearly beats it.
static tk_status run_final(search *s) {
  runner *runners[MAX_FINALISTS];
  for (int i = 0; i < s->finalist_count; i++) {
    runners[i] = &s->finalists[i].runner;
    runners[i]->lap_count = 0;
  }
  TRY(race_run(&s->trial, runners, s->finalist_count, FIRST_LAPS));
  while (elapsed(s) < s->options->tune && runners[0]->lap_count < MAX_LAPS)
    TRY(race_run(&s->trial, runners, s->finalist_count, 1));
  s->leader = 0;
  for (int i = 1; i < s->finalist_count; i++) {
    double speed = s->finalists[i].speed = speed_over(runners[i], runners[0]);
    if (speed >= fmax(clear_win, s->finalists[s->leader].speed)) s->leader = i;
  }
  return keep_leader(s);
}

static tk_status climb(search *s) {
  double budget = s->options->tune;
  runner *start = &s->finalists[0].runner;
  TRY(race_run(&s->trial, &start, 1, FIRST_LAPS));
  report(s, "best");
  double final_laps = runner_seconds(start) * FIRST_LAPS * MAX_FINALISTS;
  double end = budget - fmin(final_share * budget, fmax(final_seconds, 4 * final_laps));
  rescue_after(fmax(budget - elapsed(s), 0) + grace_seconds + (2 * final_laps));

  TRY(try_ranked(s, end));
  for (int number = 0; elapsed(s) < end && s->misses < MAX_MISSES; number++)
    TRY(try_changes(s, number, end));
  if (s->misses >= MAX_MISSES) fputs("tune: there is nothing more to try\n", stderr);
  TRY(run_final(s));
  report(s, "after the final, best");
  const tk_tuning *tuning = s->maker.tuning;
  if (!s->leader && tk_tuning_current(tuning) != tk_tuning_start(tuning))
    fputs("tune: the start rearranges stages, which naming them would stop, so this adds no "
          "directive\n",
          stderr);
  return TK_OK;
}

static tk_status open_search(search *s) {
  const program *p = s->program;
  const argument_list *arguments = s->answer->arguments;
  for (size_t i = 0; i < arguments->count; i++) {
    const argument *a = &arguments->items[i];
    if (a->is_tensor) s->extents[i] = a->tensor.shape;
    if (!a->is_tensor && a->scalar.kind == TK_ARG_INT) s->extents[i] = &a->scalar.as.integer;
  }
  s->compiling = program_compile_options(s->options);
  s->compiling.targets = &p->target;
  s->compiling.target_count = 1;
  s->compiling.cache = false;  // or the candidates would push out what is of use
  tk_source source = input_source(&p->file);
  s->maker.tuning =
      tk_tuning_open(&source, &s->compiling, tk_function_signature(p->function)->name, s->extents);
  if (!s->maker.tuning) return REFUSE("could not tune %s", p->file.name);
  s->finalists[s->finalist_count++] = (finalist){.runner = {p->function}, .speed = 1};
  TRY(call_create(p->function, arguments, p->device, &s->trial));
  return keep_leader(s);
}

static tk_status bench_leader(search *s) {
  timing t = {0};
  rescue_after(0);
  s->trial.function = s->finalists[s->leader].runner.function;
  TRY(bench_measure(&s->trial, &t));
  bench_print(stderr, s->program, &t);
  return TK_OK;
}

tk_status tune(const run_options *options, const program *p, call *first) {
  search s = {.options = options, .program = p, .answer = first, .began = bench_clock()};
  if (is_simulator(p->device_name))
    fputs("tune: these are the simulator's own times on the CPU; they say nothing of a GPU's\n",
          stderr);
  tk_status status = open_search(&s);
  if (!status) status = climb(&s);
  if (!status && options->bench) status = bench_leader(&s);
  if (!status && tk_tuning_replaces(s.maker.tuning))
    fprintf(stderr, "tune: paste this in place of the schedule that %s has for the same target\n",
            p->file.name);
  rescue_finish();
  call_free(&s.trial);
  for (int i = 0; i < s.finalist_count; i++) candidate_free(&s.finalists[i].candidate);
  candidate_maker_free(&s.maker);
  return status;
}
