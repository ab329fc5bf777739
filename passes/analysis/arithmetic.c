#include "passes/analysis/arithmetic.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/signature.h"

#include <math.h>

enum { SAMPLES = 4 };

// One walk through the function, which visits each loop's body at one of its iterations.
typedef struct {
  tk_arena *arena;
  tk_map known;  // from an integer value to its number
  uint64_t random;
  bool is_probing;  // it visits first iterations
} walk;

static void define(walk *w, MlirValue value, int64_t number) {
  int64_t *kept = tk_map_get(&w->known, value.ptr);
  if (!kept) kept = TK_NEW(w->arena, int64_t, 1);
  *kept = number;
  tk_map_put(w->arena, &w->known, value.ptr, kept);
}

static bool number_of(const walk *w, MlirValue value, int64_t *number) {
  const int64_t *found = tk_map_get(&w->known, value.ptr);
  if (found) *number = *found;
  return found || tk_is_constant(value, number);
}

static int64_t evaluate_extent(const walk *w, tk_extent extent) {
  int64_t number = extent.constant;
  if (extent.dimension >= 0 && extent.value.ptr) {
    const int64_t *shape = tk_map_get(&w->known, extent.value.ptr);
    return shape ? shape[extent.dimension] : TK_SAMPLE_EXTENT;
  }
  return !extent.value.ptr || number_of(w, extent.value, &number) ? number : TK_SAMPLE_EXTENT;
}

static bool compare(int64_t predicate, int64_t x, int64_t y) {
  if (predicate >= TK_ULT) predicate -= TK_ULT - TK_SLT;
  const bool outcomes[] = {x == y, x != y, (x < y), x <= y, (x > y), x >= y};
  return outcomes[predicate];
}

static bool evaluate_binary(MlirOperation op, int64_t x, int64_t y, int64_t *result) {
  const char *name = tk_name(op) + strlen("arith.");
  bool divides = y > 0;
  const struct {
    const char *beginning;
    int64_t result;
  } rows[] = {{"addi", tk_saturating_add(x, y)},
              {"subi", (int64_t)((uint64_t)x - (uint64_t)y)},
              {"muli", tk_saturating_mul(x, y)},
              {"div", divides ? x / y : 0},
              {"floordiv", divides ? tk_floor_div(x, y) : 0},
              {"rem", divides ? x % y : 0},
              {"min", tk_min(x, y)},
              {"max", tk_max(x, y)},
              {"andi", x & y},
              {"cmpi", tk_is(op, "arith.cmpi") && compare(tk_integer_of(op, "predicate"), x, y)}};
  for (int i = 0; i < TK_COUNT(rows); i++) {
    *result = rows[i].result;
    if (tk_starts_with(name, rows[i].beginning)) return true;
  }
  return false;
}

static void evaluate(walk *w, MlirOperation op) {
  int64_t x[3], result = 1;
  int count = tk_operand_count(op);
  if (tk_is(op, "tk.dim")) {
    result = evaluate_extent(w, tk_extent_of_index(w->arena, tk_result(op, 0)));
  } else if (!tk_is(op, "tk.workers")) {
    if (count < 1 || count > TK_COUNT(x) || !tk_starts_with(tk_name(op), "arith.")) return;
    for (int i = 0; i < count; i++)
      if (!number_of(w, tk_operand(op, i), &x[i])) return;
    if (count == 1 && !tk_starts_with(tk_name(op), "arith.index_cast")) return;
    if (count == 2 && !evaluate_binary(op, x[0], x[1], &result)) return;
    if (count != 2) result = count == 1 ? x[0] : x[x[0] ? 1 : 2];
  }
  define(w, tk_result(op, 0), result);
}

static double count_block(walk *w, MlirBlock block);

// Returns the number of iterations.
static double pick_iteration(walk *w, MlirValue index, int64_t first, int64_t step, int64_t trips) {
  w->random = w->random * 6364136223846793005U + 1442695040888963407U;
  int64_t picked = trips > 0 && !w->is_probing ? (int64_t)((w->random >> 16) % (uint64_t)trips) : 0;
  define(w, index, tk_saturating_add(first, tk_saturating_mul(picked, step)));
  return (double)tk_max(trips, 0);
}

static double count_stage(walk *w, MlirOperation op) {
  tk_stage stage = tk_stage_of(w->arena, op);
  double elements = 1, each = 0;
  for (int axis = 0; axis < stage.axis_count; axis++)
    elements *= pick_iteration(w, tk_axis_index(&stage, axis), 0, 1,
                               evaluate_extent(w, tk_extent_of_axis(w->arena, &stage, axis)));
  if (stage.reduction != TK_ELEMENTWISE && !stage.combiner.ptr)
    TK_EACH (output, stage.outputs) each += mlirTypeIsAFloat(tk_scalar_type(tk_type(output)));
  return elements * (each + count_block(w, tk_body(op)) + count_block(w, stage.combiner));
}

static bool has_work(walk *w, MlirOperation loop, int64_t index) {
  define(w, tk_loop_index(loop), index);
  w->is_probing = true;
  bool found = count_block(w, tk_body(loop)) > 0;
  w->is_probing = false;
  return found;
}

// A split may leave most of a loop to a guard, and a sample would then miss the few that count.
static int64_t without_idle_tail(walk *w, MlirOperation loop, int64_t trips) {
  if (w->is_probing || trips < 2 || has_work(w, loop, trips - 1) || !has_work(w, loop, 0))
    return trips;
  int64_t busy = 0, idle = trips - 1;
  while (idle - busy > 1) {
    int64_t middle = busy + (idle - busy) / 2;
    *(has_work(w, loop, middle) ? &busy : &idle) = middle;
  }
  return idle;
}

static double count_loop(walk *w, MlirOperation op) {
  int64_t bounds[] = {0, 1, 1};
  if (tk_is(op, "scf.for"))
    for (int i = 0; i < TK_COUNT(bounds); i++) number_of(w, tk_operand(op, i), &bounds[i]);
  else if (tk_operand_count(op))
    number_of(w, tk_operand(op, 0), &bounds[1]);
  else
    bounds[1] = tk_static_trips(op);
  int64_t length = (int64_t)((uint64_t)bounds[1] - (uint64_t)bounds[0]);
  int64_t trips = length > 0 ? tk_ceil_div(length, tk_max(bounds[2], 1)) : 0;
  if (tk_is(op, "tk.for")) trips = without_idle_tail(w, op, trips);
  double count = pick_iteration(w, tk_loop_index(op), bounds[0], bounds[2], trips);
  return count * count_block(w, tk_body(op));
}

static void define_shape(walk *w, MlirOperation function, int parameter, MlirOperation invoke) {
  MlirValue memref = tk_argument(tk_body(function), parameter);
  tk_shape names = tk_parameter_shape(w->arena, function, parameter);
  int64_t *shape = TK_NEW(w->arena, int64_t, names.count);
  TK_EACH (name, names)
    for (int i = 0; i < tk_operand_count(invoke); i++)
      if (tk_equal(tk_text(tk_argument_attribute(function, i, "tk.name")), name.text))
        number_of(w, tk_operand(invoke, i), &shape[name_at]);
  tk_map_put(w->arena, &w->known, memref.ptr, shape);
}

// `invoke` is null for the function that is called.
static double count_function(walk *w, MlirOperation function, MlirOperation invoke) {
  tk_values parameters = tk_arguments(w->arena, tk_body(function), 0);
  TK_EACH (parameter, parameters) {
    int64_t number = TK_SAMPLE_EXTENT;
    if (invoke.ptr) number_of(w, tk_operand(invoke, parameter_at), &number);
    if (invoke.ptr && tk_is_memref(parameter)) define_shape(w, function, parameter_at, invoke);
    if (tk_is_index(parameter) || mlirTypeIsAInteger(tk_type(parameter)))
      define(w, parameter, number);
  }
  return count_block(w, tk_body(function));
}

static double count_op(walk *w, MlirOperation op) {
  int64_t holds;
  if (tk_is(op, "tk.compute")) return count_stage(w, op);
  if (tk_is(op, "tk.for") || tk_is(op, "scf.for")) return count_loop(w, op);
  if (tk_is(op, "tk.invoke"))
    return count_function(
        w, tk_lookup(tk_enclosing(op, "builtin.module"), tk_string_of(op, "group")), op);
  if (tk_is(op, "scf.if") && number_of(w, tk_operand(op, 0), &holds))
    return count_block(w, tk_block(op, !holds));
  double count = (double)tk_flops_of(op);
  for (int region = 0; region < tk_region_count(op); region++)
    count = fmax(count, count_block(w, tk_block(op, region)));
  if (tk_result_count(op) == 1) evaluate(w, op);
  return count;
}

static double count_block(walk *w, MlirBlock block) {
  double count = 0;
  TK_EACH_OP (op, block) count += count_op(w, op);
  return count;
}

double tk_count_arithmetic(MlirOperation function) {
  double sum = 0;
  for (int sample = 0; sample < SAMPLES; sample++) {
    tk_arena arena = {0};
    sum += count_function(&(walk){&arena, .random = (uint64_t)sample * 0x9e3779b97f4a7c15U},
                          function, (MlirOperation){0});
    tk_arena_free(&arena);
  }
  return sum / SAMPLES;
}
