// Each index gets a bound on its absolute value, which the host computes. Every sum and product of
// bounds is tested against the limit, so the first that exceeds it is exact, and none that wraps
// around in 64 bits can make the test pass.
#include "passes/targets/magnitude.h"

#include "passes/analysis/bounds.h"
#include "passes/gpu/block.h"

typedef struct {
  MlirValue most;  // null if the index may not fit
  bool is_natural;
} magnitude;

enum { MAX_DEPTH = 1000 };  // spares the stack

static const magnitude unknown = {0};

static magnitude magnitude_of(tk_magnitudes *m, MlirValue index);

// The test is unsigned, so it also shows that an argument is not negative.
static magnitude tested(tk_magnitudes *m, MlirValue most, bool is_natural) {
  int64_t constant;
  if (tk_is_constant(most, &constant)) {
    if ((uint64_t)constant > TK_NARROW_LIMIT) return unknown;
  } else if (tk_position(m->untested, most) < 0) {
    TK_PUSH(m->host->arena, m->untested, most);
  }
  return (magnitude){most, is_natural};
}

static magnitude of_constant(tk_magnitudes *m, int64_t value) {
  if (value < INT32_MIN || value > INT32_MAX) return unknown;
  return (magnitude){arith_index(m->host, value < 0 ? -value : value), value >= 0};
}

static magnitude either(tk_magnitudes *m, magnitude x, magnitude y) {
  if (!x.most.ptr || !y.most.ptr) return unknown;
  return (magnitude){index_max(m->host, x.most, y.most), x.is_natural && y.is_natural};
}

static MlirValue passed_as(const tk_magnitudes *m, MlirValue value) {
  if (tk_argument_owner(value).ptr != m->kernel.ptr) return (MlirValue){0};
  return TK_AT(m->arguments, (int)mlirBlockArgumentGetArgNumber(value));
}

static magnitude of_cast(tk_magnitudes *m, MlirOperation op) {
  MlirValue source = tk_operand(op, 0), passed = passed_as(m, source);
  if (passed.ptr)
    return tested(m, tk_convert(m->host, tk_name(op), passed, m->host->index_type), true);
  int bits = tk_bit_width(tk_type(source));
  if (bits > 32) return unknown;
  return of_constant(m, tk_is(op, "arith.index_cast") ? -(INT64_C(1) << (bits - 1))
                                                      : (INT64_C(1) << bits) - 1);
}

static magnitude of_loop_index(tk_magnitudes *m, MlirOperation loop) {
  magnitude first = magnitude_of(m, tk_operand(loop, 0));
  magnitude limit = magnitude_of(m, tk_operand(loop, 1));
  magnitude step = magnitude_of(m, tk_operand(loop, 2)), index = either(m, first, limit);
  if (!index.most.ptr || !step.most.ptr || (tk_has(loop, "unsignedCmp") && !index.is_natural))
    return unknown;
  if (!tk_is_constant_equal(tk_operand(loop, 2), 1) &&
      !tested(m, index_add(m->host, limit.most, step.most), false).most.ptr)
    return unknown;
  return first.is_natural ? (magnitude){limit.most, true} : index;
}

// A difference, such as what is left of an extent, often has a least value that the host can test.
static bool is_never_negative(tk_magnitudes *m, MlirValue index) {
  if (magnitude_of(m, index).is_natural) return true;
  tk_scope scope = {m->host, m->kernel, {0}};
  TK_EACH (argument, m->arguments)
    tk_map_value(m->host, &scope.fixed, tk_argument(tk_body(m->kernel), argument_at), argument);
  tk_bounds bounds = tk_bounds_of(&scope, index);
  return bounds.known && tested(m, tk_emit_linear(m->host, bounds.low), true).most.ptr;
}

// -1 unless it is sure to be within a word.
static int largest_shift(magnitude amount) {
  int64_t most;
  return amount.is_natural && tk_is_constant(amount.most, &most) && most < 32 ? (int)most : -1;
}

static magnitude of_division(tk_magnitudes *m, MlirOperation op, magnitude x, magnitude y) {
  const char *name = tk_name(op);
  int64_t constant = -1;
  tk_is_constant(tk_operand(op, 1), &constant);
  if (strstr(name, "ui")) {
    x.is_natural = is_never_negative(m, tk_operand(op, 0));
    y.is_natural = is_never_negative(m, tk_operand(op, 1));
    if (!x.is_natural || !y.is_natural) return unknown;
  }
  if (strstr(name, "shr")) return largest_shift(y) >= 0 ? x : unknown;
  if (strstr(name, "rem")) return (magnitude){y.most, x.is_natural};
  if (constant > 0) return (magnitude){index_ceildiv(m->host, x.most, y.most), x.is_natural};
  if (passed_as(m, tk_operand(op, 1)).ptr && x.is_natural) {  // so `y.most` is the divisor itself
    MlirValue divisor = tk_binary_int(m->host, "arith.maxsi", y.most, 1);
    return (magnitude){index_ceildiv(m->host, x.most, divisor), true};
  }
  return tested(m, x.most, x.is_natural && y.is_natural);  // the lowest i32 over -1 would not fit
}

static magnitude of_binary(tk_magnitudes *m, MlirOperation op) {
  tk_builder *host = m->host;
  magnitude x = magnitude_of(m, tk_operand(op, 0)), y = magnitude_of(m, tk_operand(op, 1));
  bool is_natural = x.is_natural && y.is_natural;
  int64_t constant = -1;
  tk_is_constant(tk_operand(op, 1), &constant);
  bool masks = tk_is(op, "arith.remui") && constant > 0 && (constant & (constant - 1)) == 0;
  if ((masks || tk_is(op, "arith.andi")) && y.is_natural) return y;
  if (!x.most.ptr || !y.most.ptr) return unknown;
  if (tk_is(op, "arith.addi") ||
      (is_natural && (tk_is(op, "arith.ori") || tk_is(op, "arith.xori"))))
    return tested(m, index_add(host, x.most, y.most), is_natural);
  if (tk_is(op, "arith.subi"))
    return tested(m, (is_natural ? index_max : index_add)(host, x.most, y.most), false);
  if (tk_is(op, "arith.muli")) return tested(m, index_mul(host, x.most, y.most), is_natural);
  int shift = largest_shift(y);
  if (tk_is(op, "arith.shli") && shift >= 0)
    return tested(m, index_mul(host, x.most, arith_index(host, INT64_C(1) << shift)), is_natural);
  if (tk_is(op, "arith.maxsi"))
    return (magnitude){index_max(host, x.most, y.most), x.is_natural || y.is_natural};
  if (tk_starts_with(tk_name(op), "arith.min") && is_natural)
    return (magnitude){index_min(host, x.most, y.most), true};
  if (tk_starts_with(tk_name(op), "arith.min") || tk_is(op, "arith.maxui")) return either(m, x, y);
  const char *name = tk_name(op);
  bool divides = strstr(name, "div") || strstr(name, "rem") || strstr(name, "shr");
  return divides ? of_division(m, op, x, y) : unknown;
}

static MlirValue yielded(MlirOperation op, int region, int position) {
  return tk_operand(mlirBlockGetTerminator(tk_block(op, region)), position);
}

// Whether `index` is one of two others, as what a select, a branch or a loop passes on is.
static bool is_choice(MlirValue index, MlirValue among[2]) {
  MlirOperation op = tk_definer(index).ptr ? tk_definer(index) : tk_argument_owner(index);
  int at = (int)(tk_definer(index).ptr ? mlirOpResultGetResultNumber(index)
                                       : mlirBlockArgumentGetArgNumber(index) - 1);
  bool is_carried = tk_is(op, "scf.for") && at >= 0;
  if (!is_carried && !tk_is(op, "scf.if") && !tk_is(op, "arith.select")) return false;
  for (int i = 0; i < 2; i++)
    among[i] = tk_is(op, "arith.select") ? tk_operand(op, 1 + i)
               : !is_carried             ? yielded(op, i, at)
               : i                       ? yielded(op, 0, at)
                                         : tk_operand(op, 3 + at);
  return true;
}

// A running minimum or maximum is a choice too.
static bool is_running_extremum(MlirValue index, MlirValue among[2]) {
  MlirOperation op = tk_definer(index);
  if (!tk_is(op, "arith.minsi") && !tk_is(op, "arith.maxsi")) return false;
  bool is_running = false;
  for (int i = 0; i < 2; i++) {
    among[i] = tk_operand(op, i);
    is_running |= tk_is(tk_argument_owner(among[i]), "scf.for") &&
                  mlirBlockArgumentGetArgNumber(among[i]) > 0;
  }
  return is_running;
}

// Choices may form a cycle, as an argmax's do.
static magnitude of_choice(tk_magnitudes *m, MlirValue index) {
  magnitude all = of_constant(m, 0);
  tk_values seen = {0};
  TK_PUSH(m->host->arena, seen, index);
  TK_EACH (value, seen) {
    MlirValue among[2];
    if (!is_choice(value, among) && !is_running_extremum(value, among)) {
      all = either(m, all, magnitude_of(m, value));
      continue;
    }
    for (int i = 0; i < 2; i++)
      if (tk_position(seen, among[i]) < 0) TK_PUSH(m->host->arena, seen, among[i]);
  }
  return all;
}

static magnitude work_out(tk_magnitudes *m, MlirValue index) {
  MlirOperation op = tk_definer(index), owner = tk_argument_owner(index);
  MlirValue among[2];
  int64_t constant;
  if (tk_is_constant(index, &constant)) return of_constant(m, constant);
  if (passed_as(m, index).ptr) return tested(m, passed_as(m, index), true);
  if (is_choice(index, among)) return of_choice(m, index);
  if (tk_is(owner, "scf.for")) return of_loop_index(m, owner);
  if (tk_is(op, "gpu.thread_id"))
    return of_constant(m, tk_block_of(m->kernel).size[tk_gpu_axis(m->host, op)] - 1);
  if (tk_is(op, "gpu.block_id") || tk_is(op, "gpu.grid_dim"))
    return tested(m, TK_AT(m->grid, tk_gpu_axis(m->host, op)), true);
  if (tk_starts_with(tk_name(op), "arith.index_cast")) return of_cast(m, op);
  bool is_binary = tk_starts_with(tk_name(op), "arith.") && tk_operand_count(op) == 2 &&
                   tk_result_count(op) == 1;
  return is_binary ? of_binary(m, op) : unknown;
}

// An index that is computed from itself meets its own entry while that is still unknown.
static magnitude magnitude_of(tk_magnitudes *m, MlirValue index) {
  const magnitude *known = tk_map_get(&m->known, index.ptr);
  if (known) return *known;
  magnitude *entry = TK_NEW(m->host->arena, magnitude, 1);
  tk_map_put(m->host->arena, &m->known, index.ptr, entry);
  if (++m->depth <= MAX_DEPTH) *entry = work_out(m, index);
  m->depth--;
  return *entry;
}

bool tk_fits(tk_magnitudes *m, MlirValue index) { return magnitude_of(m, index).most.ptr; }

bool tk_has_fitted(const tk_magnitudes *m, MlirValue index) {
  const magnitude *known = tk_map_get(&m->known, index.ptr);
  return known && known->most.ptr;
}

// Unrolled code has many bounds that differ by a constant, and the two outermost decide for all.
static void drop_inner_bounds(tk_magnitudes *m) {
  tk_arena *arena = m->host->arena;
  TK_LIST(tk_linear) forms = {0};
  TK_EACH (most, m->untested) TK_PUSH(arena, forms, tk_linear_of(arena, most));
  tk_values kept = {0};
  TK_EACH (form, forms) {
    bool has_lower = false, has_higher = false;
    TK_EACH (other, forms) {
      bool is_alike = other.terms.count == form.terms.count;
      TK_EACH (term, form.terms) is_alike &= tk_coefficient(other, term.value) == term.coefficient;
      uint64_t above = (uint64_t)other.constant - (uint64_t)form.constant;
      has_higher |= is_alike && above <= INT32_MAX && (above || other_at > form_at);
      has_lower |= is_alike && -above <= INT32_MAX && (above || other_at < form_at);
    }
    if (!has_lower || !has_higher) TK_PUSH(arena, kept, TK_AT(m->untested, form_at));
  }
  m->untested = kept;
}

MlirValue tk_all_fit(tk_magnitudes *m) {
  if (m->untested.count == 0) return arith_int(m->host, m->host->bool_type, 1);
  drop_inner_bounds(m);
  MlirValue largest = TK_AT(m->untested, 0);
  TK_EACH (most, m->untested)
    if (most_at) largest = tk_binary(m->host, "arith.maxui", largest, most);
  return arith_cmpi_int(m->host, TK_ULE, largest, TK_NARROW_LIMIT);
}
