// Replaces each vectorize loop by one pass over its body with a lane for each iteration.
//   tk.for %l in 8 vectorize { if %o + %l < %n { B[%o + %l] = A[%o + %l] + 1 } }
//     =>  %mask = vector.create_mask %n - %o;  maskedload, addf, maskedstore
// Branches become masks, and loops with the same bounds in all lanes stay loops. Any other op is
// repeated for each live lane, so every loop can be vectorized.
#include "passes/analysis/linear.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/gpu/align_accesses.h"
#include "passes/loops/guards.h"
#include "passes/loops/lanes/dead_lanes.h"
#include "passes/loops/lanes/short_rows.h"
#include "passes/loops/storage.h"
#include "passes/loops/strip_mine.h"
#include "passes/passes.h"

// What one of the body's values is across the lanes.
typedef struct {
  enum {
    UNIFORM,   // `value` in every lane
    STRIDED,   // the index `value` + lane * `stride`
    PREFIX,    // true in the first `value` lanes
    VECTOR,    // `value`
    SEPARATE,  // `each`, for what fits in no vector
  } form;
  MlirValue value;
  int64_t stride;
  tk_values each;
} lanes;

// Which lanes are live: all if UNIFORM. Code that needs a live lane only runs where there is one.
typedef lanes mask;

typedef struct {
  tk_builder *b;
  int64_t count;
  tk_map known;      // from a value of the body to its lanes
  tk_ops *branches;  // on whether any lane is live, to be moved out of their loops
  bool is_for_cpu;   // whose passes in lanes/ come next
} vectorizer;

static lanes lanes_of(vectorizer *v, MlirValue value) {
  lanes *found = tk_map_get(&v->known, value.ptr);
  return found ? *found : (lanes){UNIFORM, value};
}

static void define(vectorizer *v, MlirValue value, lanes as) {
  lanes *kept = TK_NEW(v->b->arena, lanes, 1);
  *kept = as;
  tk_map_put(v->b->arena, &v->known, value.ptr, kept);
}

static void define_vectors(vectorizer *v, tk_values values, tk_values vectors) {
  TK_EACH (value, values) define(v, value, (lanes){VECTOR, TK_AT(vectors, value_at)});
}

static MlirValue as_vector(vectorizer *v, lanes l) {
  tk_builder *b = v->b;
  if (l.form == VECTOR) return l.value;
  if (l.form == SEPARATE) return vector_from_elements(b, l.each);
  if (l.form == PREFIX) return vector_create_mask(b, v->count, l.value);
  MlirValue base = vector_broadcast(b, v->count, l.value);
  if (l.form == UNIFORM) return base;
  MlirValue steps = TK_VALUE(b, tk_type(base), "vector.step");
  return tk_binary(b, "arith.addi", base, tk_binary_int(b, "arith.muli", steps, l.stride));
}

static tk_values as_vectors(vectorizer *v, tk_values values) {
  tk_values vectors = {0};
  TK_EACH (value, values) TK_PUSH(v->b->arena, vectors, as_vector(v, lanes_of(v, value)));
  return vectors;
}

static MlirValue in_lane(vectorizer *v, lanes l, int64_t lane) {
  switch (l.form) {
  case UNIFORM: return l.value;
  case STRIDED: return index_add(v->b, l.value, arith_index(v->b, lane * l.stride));
  case PREFIX: return arith_cmpi_int(v->b, TK_SGT, l.value, lane);
  case VECTOR: return vector_extract(v->b, l.value, lane);
  default: return TK_AT(l.each, lane);
  }
}

static mask narrowed(vectorizer *v, mask live, lanes condition) {
  if (live.form == UNIFORM && condition.form == PREFIX) return condition;
  if (live.form == PREFIX && condition.form == PREFIX)
    return (mask){PREFIX, index_min(v->b, live.value, condition.value)};
  MlirValue both = as_vector(v, condition);
  return (mask){VECTOR, live.form == UNIFORM ? both : tk_and(v->b, both, as_vector(v, live))};
}

static MlirValue any_lane(vectorizer *v, mask live) {
  if (live.form == PREFIX) return in_lane(v, live, 0);
  return vector_reduction(v->b, "or", live.value);
}

static bool are_uniform(vectorizer *v, tk_values values) {
  TK_EACH (value, values)
    if (lanes_of(v, value).form != UNIFORM) return false;
  return true;
}

static bool are_scalars(tk_values values) {
  TK_EACH (value, values)
    if (mlirTypeIsAShaped(tk_type(value))) return false;
  return true;
}

static tk_types vector_types(vectorizer *v, tk_values scalars) {
  tk_types types = {0};
  TK_EACH (scalar, scalars) TK_PUSH(v->b->arena, types, tk_vector_type(v->count, tk_type(scalar)));
  return types;
}

static tk_values clone_for_lane(vectorizer *v, MlirOperation op, tk_values inputs, int64_t lane) {
  tk_map map = {0};
  TK_EACH (input, inputs) tk_map_value(v->b, &map, input, in_lane(v, lanes_of(v, input), lane));
  return tk_results(v->b->arena, tk_clone(v->b, op, &map));
}

static void repeat_for_each_lane(vectorizer *v, MlirOperation op, tk_values inputs, mask live) {
  tk_builder *b = v->b;
  tk_values results = tk_results(b->arena, op);
  lanes *made = TK_NEW(b->arena, lanes, results.count);
  bool guarded = live.form != UNIFORM && (tk_region_count(op) || !tk_has_no_effects(op));
  for (int64_t lane = 0; lane < v->count; lane++) {
    MlirOperation branch = {0};
    if (guarded) branch = scf_if(b, in_lane(v, live, lane), tk_types_of(b, results));
    tk_values values = clone_for_lane(v, op, inputs, lane);
    if (guarded) values = scf_close_if(b, branch, values);
    TK_EACH (value, values) TK_PUSH(b->arena, made[value_at].each, value);
  }
  TK_EACH (result, results) define(v, result, (lanes){SEPARATE, .each = made[result_at].each});
}

static bool is_affine(lanes l) { return l.form == UNIFORM || l.form == STRIDED; }

static bool keep_strided(vectorizer *v, MlirOperation op) {
  if (tk_operand_count(op) != 2 || !tk_is_index(tk_operand(op, 0))) return false;
  lanes x = lanes_of(v, tk_operand(op, 0)), y = lanes_of(v, tk_operand(op, 1));
  if (!is_affine(x) || !is_affine(y)) return false;
  int64_t stride, factor;
  bool wraps;
  if (tk_is(op, "arith.addi"))
    wraps = __builtin_add_overflow(x.stride, y.stride, &stride);
  else if (tk_is(op, "arith.subi"))
    wraps = __builtin_sub_overflow(x.stride, y.stride, &stride);
  else if (tk_is(op, "arith.muli") && y.form == UNIFORM && tk_is_constant(y.value, &factor))
    wraps = __builtin_mul_overflow(x.stride, factor, &stride);
  else
    return false;
  if (wraps || stride > INT32_MAX || stride < INT32_MIN) return false;
  MlirValue base = tk_binary(v->b, tk_name(op), x.value, y.value);
  define(v, tk_result(op, 0), (lanes){stride ? STRIDED : UNIFORM, base, stride});
  return true;
}

// %base + lane < %limit holds in the first %limit - %base lanes.
static bool keep_prefix(vectorizer *v, MlirOperation op) {
  tk_builder *b = v->b;
  if (tk_is(op, "arith.andi") && lanes_of(v, tk_operand(op, 0)).form == PREFIX &&
      lanes_of(v, tk_operand(op, 1)).form == PREFIX) {
    define(v, tk_result(op, 0),
           narrowed(v, lanes_of(v, tk_operand(op, 0)), lanes_of(v, tk_operand(op, 1))));
    return true;
  }
  if (!tk_is(op, "arith.cmpi") || tk_integer_of(op, "predicate") != TK_SLT) return false;
  lanes index = lanes_of(v, tk_operand(op, 0)), limit = lanes_of(v, tk_operand(op, 1));
  if (index.form != STRIDED || index.stride != 1 || limit.form != UNIFORM) return false;
  // A CPU's later passes gain from a count whose range is plain, but a far limit must not wrap.
  MlirValue room = v->is_for_cpu && tk_range_of(limit.value).low > -TK_FAR
                       ? index_max(b, index_sub(b, limit.value, index.value), arith_index(b, 0))
                       : index_sub(b, index_max(b, limit.value, index.value), index.value);
  define(v, tk_result(op, 0), (lanes){PREFIX, index_min(b, room, arith_index(b, v->count))});
  return true;
}

static bool widen_arithmetic(vectorizer *v, MlirOperation op) {
  tk_values operands = tk_operands(v->b->arena, op, 0), results = tk_results(v->b->arena, op);
  bool is_lane_wise = tk_starts_with(tk_name(op), "arith.") ||
                      tk_starts_with(tk_name(op), "math.") || tk_is(op, "tk.pack") ||
                      tk_is(op, "tk.dot");
  if (!is_lane_wise || !are_scalars(operands)) return false;
  if (keep_strided(v, op) || keep_prefix(v, op)) return true;
  tk_values vectors = as_vectors(v, operands);
  if (tk_clamping_test(TK_AT(results, 0)).ptr)  // one branch serves all its lanes
    TK_AT(vectors, 0) = lanes_of(v, TK_AT(operands, 0)).value;
  MlirOperation wide = tk_emit_like(v->b, op, vectors, vector_types(v, results));
  define_vectors(v, results, tk_results(v->b->arena, wide));
  return true;
}

// A thread's own storage can be read whole and written back, which leaves it free to live in
// registers. A masked access would pin it in memory.
static bool can_ignore_mask(MlirOperation op, tk_access access) {
  if (!tk_is_alloc_in(tk_definer(access.memref), "local") || tk_rank(access.memref) != 1)
    return false;
  tk_range index = tk_range_of(tk_operand(op, access.first_index));
  return index.low >= 0 && index.high < tk_static_extent(access.memref, 0);
}

static void access_adjacent(vectorizer *v, MlirOperation op, tk_values place, mask live) {
  tk_builder *b = v->b;
  tk_access access = tk_access_of(op);
  MlirType type = tk_vector_type(v->count, tk_element_type(access.memref));
  bool masked = live.form != UNIFORM && !can_ignore_mask(op, access);
  MlirValue which = live.form == UNIFORM ? live.value : as_vector(v, live);
  tk_attributes aligned = TK_ATTRIBUTES({"alignment", tk_attribute(op, TK_VECTOR_ALIGNMENT)});
  if (access.reads) {
    if (masked) place = tk_join(b, place, TK_VALUES(which, arith_zero(b, type)));
    MlirValue loaded = TK_VALUE(b, type, masked ? "vector.maskedload" : "vector.load", place,
                                .attributes = aligned);
    define(v, tk_result(op, 0), (lanes){VECTOR, loaded});
    return;
  }
  MlirValue data = as_vector(v, lanes_of(v, tk_operand(op, 0)));
  if (masked) {
    TK_OP(b, "vector.maskedstore", tk_join(b, place, TK_VALUES(which, data)),
          .attributes = aligned);
    return;
  }
  if (which.ptr) data = arith_select(b, which, data, TK_VALUE(b, type, "vector.load", place));
  TK_OP(b, "vector.store", tk_join(b, TK_VALUES(data), place), .attributes = aligned);
}

static void access_scattered(vectorizer *v, MlirOperation op, lanes index, mask live) {
  tk_builder *b = v->b;
  tk_access access = tk_access_of(op);
  MlirType type = tk_vector_type(v->count, tk_element_type(access.memref));
  MlirValue base = index.form == STRIDED ? index.value : arith_index(b, 0);
  if (index.form == STRIDED) index.value = arith_index(b, 0);
  MlirValue offsets = as_vector(v, index);
  MlirValue which =
      live.form == UNIFORM ? arith_int(b, tk_type_like(type, b->bool_type), 1) : as_vector(v, live);
  MlirValue data =
      access.reads ? arith_zero(b, type) : as_vector(v, lanes_of(v, tk_operand(op, 0)));
  tk_values operands = TK_VALUES(access.memref, base, offsets, which, data);
  if (access.writes) {
    TK_OP(b, "vector.scatter", operands,
          .attributes = TK_ATTRIBUTES({TK_DISTINCT, tk_attribute(op, TK_DISTINCT)}));
    return;
  }
  MlirValue loaded = TK_VALUE(b, type, "vector.gather", operands);
  if (v->is_for_cpu) tk_set(tk_definer(loaded), TK_ANY_FILLER, mlirUnitAttrGet(b->context));
  define(v, tk_result(op, 0), (lanes){VECTOR, loaded});
}

static bool widen_access(vectorizer *v, MlirOperation op, mask live) {
  if (!tk_is(op, "memref.load") && !tk_is(op, "memref.store")) return false;
  tk_access access = tk_access_of(op);
  MlirType element = tk_element_type(access.memref);
  if (lanes_of(v, access.memref).form != UNIFORM || tk_rank(access.memref) == 0 ||
      !tk_is_packed(tk_type(access.memref)) || tk_lanes(element) || tk_bit_width(element) == 1)
    return false;
  tk_values place = tk_operands(v->b->arena, op, access.first_index - 1);
  lanes last = lanes_of(v, TK_AT(place, place.count - 1));
  place.count--;
  if (!are_uniform(v, place)) return false;
  for (int i = 0; i < place.count; i++) TK_AT(place, i) = lanes_of(v, TK_AT(place, i)).value;
  if (last.form == STRIDED && last.stride == 1)
    access_adjacent(v, op, tk_join(v->b, place, TK_VALUES(last.value)), live);
  else if (place.count == 1 && tk_same(TK_AT(place, 0), access.memref))
    access_scattered(v, op, last, live);
  else
    return false;
  return true;
}

static MlirValue holds_in_all_lanes(vectorizer *v, MlirValue condition, mask live) {
  tk_builder *b = v->b;
  MlirOperation test = tk_definer(condition);
  if (tk_is(test, "arith.cmpi") && tk_integer_of(test, "predicate") == TK_ULT &&
      live.form != VECTOR) {
    lanes index = lanes_of(v, tk_operand(test, 0)), limit = lanes_of(v, tk_operand(test, 1));
    if (index.form == STRIDED && limit.form == UNIFORM) {  // the first lane and the last tell
      MlirValue count = live.form == PREFIX ? live.value : arith_index(b, v->count);
      MlirValue steps = index_sub(b, count, arith_index(b, 1));
      MlirValue last = index_add(b, index.value, index_mul(b, steps, arith_index(b, index.stride)));
      return arith_cmpi(b, TK_ULT, tk_binary(b, "arith.maxui", index.value, last), limit.value);
    }
  }
  MlirValue holds = as_vector(v, lanes_of(v, condition));
  if (live.form != UNIFORM) {
    MlirValue idle = tk_binary_int(b, "arith.xori", as_vector(v, live), 1);
    holds = tk_binary(b, "arith.ori", holds, idle);
  }
  return vector_reduction(b, "and", holds);
}

// The call fails if one lane does, so all lanes then fail, and what the test guards needs no mask.
static void widen_expectation(vectorizer *v, MlirOperation op, mask live) {
  MlirValue holds = holds_in_all_lanes(v, tk_operand(op, 0), live);
  holds = tk_expectation(v->b, holds, tk_operand(op, 1), tk_integer_of(op, "site"));
  define(v, tk_result(op, 0), (lanes){UNIFORM, holds});
}

static tk_values widen_block(vectorizer *v, MlirBlock block, mask live);

static tk_values widen_under(vectorizer *v, MlirBlock block, mask live, tk_types types) {
  MlirOperation branch = scf_if(v->b, any_lane(v, live), types);
  tk_values values = widen_block(v, block, live);
  if (v->is_for_cpu && values.count && tk_can_run_without_lanes(v->b->arena, branch)) {
    tk_move_before(v->b, branch);
    tk_take_block(v->b, tk_body(branch));
    tk_erase(v->b, branch);
    return values;
  }
  if (v->is_for_cpu && !values.count) TK_PUSH(v->b->arena, *v->branches, branch);
  return scf_close_if(v->b, branch, values);
}

// Whether the first block of a branch gives what it has just loaded.
static bool gives_own_load(MlirOperation branch) {
  MlirOperation load = tk_definer(tk_operand(mlirBlockGetTerminator(tk_body(branch)), 0));
  return tk_is(load, "memref.load") && tk_parent(load).ptr == branch.ptr;
}

static void widen_if(vectorizer *v, MlirOperation op, mask live) {
  tk_builder *b = v->b;
  tk_values results = tk_results(b->arena, op);
  tk_types types = vector_types(v, results);
  lanes condition = lanes_of(v, tk_operand(op, 0));
  if (condition.form == UNIFORM) {
    MlirOperation branch = scf_if(b, condition.value, types);
    for (int side = 0; side < 2 && tk_block(op, side).ptr; side++) {
      if (side) scf_else(b, branch);
      tk_values yielded = widen_block(v, tk_block(op, side), live);
      if (types.count) scf_yield(b, yielded);
    }
    tk_move_after(b, branch);
    define_vectors(v, results, tk_results(b->arena, branch));
    return;
  }
  tk_values taken = widen_under(v, tk_body(op), narrowed(v, live, condition), types);
  if (!tk_block(op, 1).ptr) return;
  MlirValue which = as_vector(v, condition);
  lanes opposite = {VECTOR, tk_binary_int(b, "arith.xori", which, 1)};
  tk_values other = widen_under(v, tk_block(op, 1), narrowed(v, live, opposite), types);
  TK_EACH (value, other) {
    MlirValue own = TK_AT(taken, value_at);
    bool is_filled = v->is_for_cpu && other.count == 1 && gives_own_load(op) &&
                     tk_fill_dead_lanes(b, own, value);
    TK_AT(taken, value_at) = is_filled ? own : arith_select(b, which, own, value);
  }
  define_vectors(v, results, taken);
}

static bool widen_loop(vectorizer *v, MlirOperation op, mask live) {
  tk_builder *b = v->b;
  bool carries = tk_is(op, "scf.for");
  if (!carries && !tk_is(op, "tk.for")) return false;
  tk_values bounds = tk_operands(b->arena, op, 0);
  if (carries) bounds.count = 3;
  if (!are_uniform(v, bounds) || tk_has(op, "unsignedCmp")) return false;
  for (int i = 0; i < bounds.count; i++) TK_AT(bounds, i) = lanes_of(v, TK_AT(bounds, i)).value;

  MlirOperation loop =
      carries ? scf_for(b, TK_AT(bounds, 0), TK_AT(bounds, 1), TK_AT(bounds, 2),
                        as_vectors(v, tk_operands(b->arena, op, 3)))
              : tk_for(b, bounds.count ? TK_AT(bounds, 0) : tk_loop_extent(b, op), tk_kind(op));
  define(v, tk_loop_index(op), (lanes){UNIFORM, tk_loop_index(loop)});
  define_vectors(v, tk_arguments(b->arena, tk_body(op), 1),
                 tk_arguments(b->arena, tk_body(loop), 1));
  tk_values yielded = widen_block(v, tk_body(op), live);
  if (yielded.count) scf_yield(b, yielded);
  tk_move_after(b, loop);
  define_vectors(v, tk_results(b->arena, op), tk_results(b->arena, loop));
  return true;
}

static bool loads_from(MlirValue value, MlirValue buffer) {
  return tk_is(tk_definer(value), "memref.load") &&
         tk_same(tk_operand(tk_definer(value), 0), buffer);
}

// A store of `combine(load, term)`, in either order, to an accumulator that the lanes share.
static bool accumulate_in_turn(vectorizer *v, MlirOperation store, mask live) {
  tk_builder *b = v->b;
  if (!tk_is(store, "memref.store") || !tk_has(store, TK_LANES_IN_TURN)) return false;
  MlirOperation combine = tk_definer(tk_operand(store, 0));
  if (!combine.ptr || tk_operand_count(combine) != 2) return false;
  int side = loads_from(tk_operand(combine, 1), tk_operand(store, 1));
  if (!loads_from(tk_operand(combine, side), tk_operand(store, 1))) return false;
  MlirValue total = lanes_of(v, tk_operand(combine, side)).value, operands[2];
  for (int64_t lane = 0; lane < v->count; lane++) {
    operands[side] = total;
    operands[!side] = in_lane(v, lanes_of(v, tk_operand(combine, !side)), lane);
    MlirValue next = tk_result(
        tk_emit_like(b, combine, TK_VALUES(operands[0], operands[1]), TK_TYPES(tk_type(total))), 0);
    total = live.form == UNIFORM ? next : arith_select(b, in_lane(v, live, lane), next, total);
  }
  tk_values indices = tk_operands(b->arena, store, 2);
  TK_EACH (index, indices) TK_AT(indices, index_at) = lanes_of(v, index).value;
  memref_store(b, total, tk_operand(store, 1), indices);
  return true;
}

static void widen(vectorizer *v, MlirOperation op, mask live) {
  tk_values inputs = tk_inputs(v->b->arena, op), results = tk_results(v->b->arena, op);
  if (accumulate_in_turn(v, op, live)) return;
  if (are_uniform(v, inputs) && !tk_find(op, tk_is_atomic).ptr) {
    tk_values copies = clone_for_lane(v, op, inputs, 0);
    TK_EACH (result, results) define(v, result, (lanes){UNIFORM, TK_AT(copies, result_at)});
  } else if (tk_is_expectation(op)) {
    widen_expectation(v, op, live);
  } else if (are_scalars(results) && tk_is(op, "scf.if")) {
    widen_if(v, op, live);
  } else if (!are_scalars(results) ||
             !(widen_arithmetic(v, op) || widen_access(v, op, live) || widen_loop(v, op, live))) {
    repeat_for_each_lane(v, op, inputs, live);
  }
}

// Returns what the block yields, as vectors.
static tk_values widen_block(vectorizer *v, MlirBlock block, mask live) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  TK_EACH_OP (op, block) {
    v->b->loc = tk_loc(op);
    if (op.ptr == terminator.ptr) return as_vectors(v, tk_operands(v->b->arena, op, 0));
    widen(v, op, live);
  }
  return TK_NO_VALUES;
}

// Each lane gets its own part of storage that the body allocates, with the lanes side by side.
static bool expand_allocation(tk_builder *b, MlirOperation loop, MlirOperation alloc) {
  tk_expansion expansion = {loop, TK_LITERAL(tk_ops, MlirOperation, loop),
                            tk_string_of(alloc, "space"), true};
  bool flat = tk_rank(tk_result(alloc, 0)) == 1;
  tk_ops users = tk_users(b->arena, tk_result(alloc, 0));
  TK_EACH (user, users) {
    flat &= tk_access_of(user).memref.ptr != NULL;
    expansion.interleaved &= tk_starts_with(tk_name(user), "memref.");
  }
  if (!flat) return tk_error(alloc, "storage in a vectorized loop must be flat; run --tk-flatten");
  if (!tk_expanded_size(b, alloc, &expansion).ptr)
    return tk_error(alloc, "the size of this temporary must follow from extents and scalars");
  tk_expand_storage(b, alloc, &expansion);
  return true;
}

static bool vectorize_loop(tk_builder *b, MlirOperation loop, tk_ops *branches, bool is_for_cpu) {
  tk_ops allocs = tk_collect(b->arena, loop, "tk.alloc");
  TK_EACH (alloc, allocs)
    if (!expand_allocation(b, loop, alloc)) return false;
  vectorizer v = {b, tk_static_trips(loop), {0}, branches, is_for_cpu};
  tk_move_before(b, loop);
  define(&v, tk_loop_index(loop),
         (lanes){v.count > 1 ? STRIDED : UNIFORM, arith_index(b, 0), v.count > 1});
  if (v.count > 0) widen_block(&v, tk_body(loop), (mask){UNIFORM});
  tk_erase(b, loop);
  return true;
}

static bool vectorize(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_strip_mine(run, function, TK_VECTORIZE);
  bool is_cpu = run->target.backend == TK_CPU;
  if (is_cpu) tk_split_uneven_vectors(run, function);
  tk_ops branches = {0};
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops)
    if (tk_kind(loop) == TK_VECTORIZE) {
      bool is_nested = tk_find_around(tk_parent(loop), tk_is_vectorized_loop).ptr;
      if (!vectorize_loop(b, loop, &branches, is_cpu && !is_nested)) return false;
    }
  if (branches.count) tk_hoist_invariants(b, function);
  TK_EACH (branch, branches) tk_hoist_guard(b, branch);
  if (is_cpu) tk_unguard_rows(run, function);
  tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_vectorize_pass = {.name = "tk-vectorize",
                                   .summary = "Turn vectorize loops into vector ops",
                                   .on_function = vectorize};
