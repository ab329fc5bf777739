#include "compiler/tuning.h"

#include "compiler/pipeline.h"
#include "compiler/session.h"
#include "passes/auto/rules.h"
#include "passes/auto/tune/mutate.h"
#include "passes/schedule/record.h"

#include <stdlib.h>

struct tk_tuning {
  tk_session session;
  tk_compile_options options;
  tk_run run;
  tk_call_extents extents;
  // Neither has a schedule for the function. The second is ready to have one applied.
  MlirModule source, prepared;
  MlirOperation function;               // in `prepared`
  const char *stand_in;                 // the text of an empty function of that name
  const char *empty, *start, *current;  // schedules
  int ranks;
  bool replaces;
};

static const char *text_of(tk_tuning *t, MlirOperation op) {
  tk_printout p = {&t->session.arena, {0}};
  mlirOperationPrint(op, tk_add_piece, &p);
  return p.bytes.items;
}

static void ignore(void *user, const char *message) { (void)user, (void)message; }

static void erase_schedules(tk_tuning *t, MlirOperation function) {
  tk_ops schedules = tk_schedules_of(&t->session.arena, function);
  TK_EACH (schedule, schedules) mlirOperationDestroy(schedule);
}

// Each would be compiled again with every candidate.
static void erase_other_functions(tk_tuning *t, MlirOperation module, MlirOperation kept) {
  tk_arena *arena = &t->session.arena;
  tk_ops calls = tk_collect(arena, module, "func.call");
  tk_ops functions = tk_collect(arena, module, "func.func");
  tk_map called = {0};
  TK_EACH (call, calls) tk_map_put(arena, &called, tk_string_of(call, "callee"), module.ptr);
  TK_EACH (function, functions) {
    if (function.ptr == kept.ptr || tk_map_get(&called, tk_string_of(function, "sym_name")))
      continue;
    erase_schedules(t, function);
    mlirOperationDestroy(function);
  }
}

// Gives the schedule, at the module's end; or null.
static MlirOperation paste(tk_tuning *t, const char *text, MlirModule module) {
  const char *whole = tk_format(&t->session.arena, "%s%s", t->stand_in, text);
  MlirModule parsed = tk_bridge_parse(t->session.context, tk_ref(whole), "<schedule>");
  if (!parsed.ptr) return (MlirOperation){0};
  MlirOperation schedule = tk_next(tk_first(mlirModuleGetBody(parsed)));
  mlirOperationRemoveFromParent(schedule);
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(module), schedule);
  mlirModuleDestroy(parsed);
  return schedule;
}

static MlirModule clone(MlirModule module) {
  return mlirModuleFromOperation(mlirOperationClone(mlirModuleGetOperation(module)));
}

// Runs the pipeline up to where it would apply the schedule. The graph leaves alone the stages that
// a schedule names, so it is skipped for one that is to name them all.
static bool prepare(tk_tuning *t, MlirModule module, bool with_graph) {
  tk_arena *arena = &t->session.arena;
  const char *passes = tk_pipeline_text(arena, TK_BIND_THREADS, t->options.targets[0], &t->options);
  const char *graph = strstr(passes, ",tk-fold-views"),
             *rules = strstr(passes, ",tk-auto-schedule");
  const char *end = strstr(passes, ",tk-apply-schedule");
  assert(graph && rules && end);
  const char *rest = with_graph ? graph : rules;
  return tk_run_pipeline(
      &t->session, mlirModuleGetOperation(module),
      tk_format(arena, "%.*s%.*s", (int)(graph - passes), passes, (int)(end - rest), rest));
}

static bool is_for_several_targets(MlirOperation schedule) {
  const char *audience = tk_string_of(schedule, "for");
  return !audience[0] || tk_equal(audience, "gpu");
}

// What is measured on one target says little of others, so the schedule is for that one alone.
// Gives "" if the function has none.
static const char *schedule_in(tk_tuning *t, MlirModule module, const char *name) {
  MlirOperation schedule, function = tk_lookup(mlirModuleGetOperation(module), name);
  if (!tk_choose_schedule(&t->run, function, &schedule) || !schedule.ptr) return "";
  if (is_for_several_targets(schedule))
    tk_set(schedule, "for",
           tk_string_attr(t->session.context, tk_audience_of(&t->session.arena, &t->run.target)));
  return text_of(t, schedule);
}

static void name_function(tk_tuning *t, const char *name) {
  tk_arena *arena = &t->session.arena;
  tk_printout symbol = {arena, {0}};
  mlirAttributePrint(mlirFlatSymbolRefAttrGet(t->session.context, tk_ref(name)), tk_add_piece,
                     &symbol);
  t->stand_in = tk_format(arena, "func.func %s() { return }\n", symbol.bytes.items);
  t->empty = tk_format(arena, "tk.schedule %s for \"%s\" {\n}", symbol.bytes.items,
                       tk_audience_of(arena, &t->run.target));
}

// Where the graph reshapes or regroups stages, the start is not what the function runs now.
static bool find_current(tk_tuning *t, const char *name) {
  MlirModule usual = clone(t->source);
  const char *own = schedule_in(t, t->source, name);
  bool ok = prepare(t, usual, true);
  t->current = own[0] ? own : t->empty;
  if (ok && tk_equal(schedule_in(t, usual, name), t->start)) t->current = t->start;
  mlirModuleDestroy(usual);
  return ok;
}

static const char *write_ranked(tk_tuning *t, tk_wish *wish) {
  MlirOperation schedule = paste(t, t->empty, t->prepared);
  tk_write_missing_directives(&t->run, t->function, schedule, wish);
  const char *text = text_of(t, schedule);
  mlirOperationDestroy(schedule);
  return text;
}

static bool find_start(tk_tuning *t, const char *name) {
  tk_session *s = &t->session;
  MlirOperation module = mlirModuleGetOperation(t->source), function = tk_lookup(module, name);
  const char *problem = tk_target_parse(&s->arena, t->options.targets[0], &t->run.target);
  if (problem) return tk_fail(s, "%s", problem);
  if (!tk_is_exported(function)) return tk_fail(s, "%s has no function @%s", s->name, name);
  erase_other_functions(t, module, function);
  name_function(t, name);
  t->run.builder = tk_builder_open(&s->arena, module);
  MlirOperation written;
  if (!tk_choose_schedule(&t->run, function, &written)) return false;
  t->replaces = written.ptr && !is_for_several_targets(written);

  t->prepared = clone(t->source);
  if (!written.ptr) paste(t, t->empty, t->prepared);  // some passes spare a function that has one
  if (!prepare(t, t->prepared, false)) return false;
  t->function = tk_lookup(mlirModuleGetOperation(t->prepared), name);
  if (!written.ptr && tk_collect(&s->arena, t->function, "tk.compute").count == 0)
    return tk_error(function, "@%s has no tk.compute, so it has no schedule to tune", name);
  t->start = schedule_in(t, t->prepared, name);
  if (!find_current(t, name)) return false;
  erase_schedules(t, function);
  erase_schedules(t, t->function);

  tk_wish best = {t->extents, .ranks = 1};
  write_ranked(t, &best);
  t->ranks = best.ranks;
  return true;
}

tk_tuning *tk_tuning_open(const tk_source *source, const tk_compile_options *options,
                          const char *function, const int64_t *const *extents) {
  assert(options->target_count == 1);
  tk_tuning *t = calloc(1, sizeof *t);
  if (!t) abort();  // as the arena would
  t->options = *options;
  t->extents = extents;
  tk_open_session(&t->session, source, &t->options);
  t->source = tk_read_source(&t->session, source);
  if (!t->source.ptr || !tk_import_module(&t->session, mlirModuleGetOperation(t->source)) ||
      !find_start(t, function)) {
    tk_tuning_close(t);
    return NULL;
  }
  t->options.report = ignore;
  return t;
}

void tk_tuning_close(tk_tuning *t) {
  if (!t) return;
  if (t->source.ptr) mlirModuleDestroy(t->source);
  if (t->prepared.ptr) mlirModuleDestroy(t->prepared);
  tk_close_session(&t->session);
  free(t);
}

const char *tk_tuning_start(const tk_tuning *t) { return t->start; }
const char *tk_tuning_current(const tk_tuning *t) { return t->current; }
int tk_tuning_ranks(const tk_tuning *t) { return t->ranks; }
bool tk_tuning_replaces(const tk_tuning *t) { return t->replaces; }

const char *tk_tuning_ranked(tk_tuning *t, int rank) {
  return write_ranked(t, &(tk_wish){t->extents, rank});
}

const char *tk_tuning_mutate(tk_tuning *t, const char *text, uint64_t seed) {
  MlirOperation schedule = paste(t, text, t->prepared);
  if (!schedule.ptr) return NULL;
  const char *completion =
      tk_format(&t->session.arena, "tk-complete-schedule{target=%s}", t->options.targets[0]);
  bool ok = tk_mutate_schedule(&t->run, t->function, schedule, t->extents, seed) &&
            tk_run_pipeline(&t->session, mlirModuleGetOperation(t->prepared), completion);
  const char *changed = ok ? text_of(t, schedule) : NULL;
  mlirOperationDestroy(schedule);
  return changed;
}

bool tk_tuning_compile(tk_tuning *t, const char *text, tk_output *output) {
  MlirOperation schedule = paste(t, text, t->source);
  if (!schedule.ptr) return false;
  MlirOperation whole = mlirOperationClone(mlirModuleGetOperation(t->source));
  mlirOperationDestroy(schedule);
  bool ok = tk_compile_in_memory(&t->session, whole, output);
  mlirOperationDestroy(whole);
  return ok;
}
