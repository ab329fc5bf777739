// Gives each nest of a GPU a copy for the calls in which its vectors are whole: the buffers start
// at multiples of the widest access, and the rows' lengths are multiples of the lanes.
//   nest  =>  if alignment(%X) >= 16 && %n % 4 == 0 { nest } else { nest }
// In the first copy, with %f a multiple of 4 and %l a lane:
//   memref.load %X[%f + %l]  =>  the same, marked for --tk-vectorize as aligned to 16 bytes
//   (%f + %l) % %n           =>  %f % %n + %l, and likewise a quotient
//   %f + %l < %n             =>  %f < %n
//   tk.pack of the bytes %X[4 * %w] to %X[4 * %w + 3]  =>  a load of word %w
// In the second, which accesses scalars, the lanes trade places with the threads where they can.
// The first is left out where a shortcut ahead of the nest takes all its calls.
// Expects flat buffers and bound nests.
#include "passes/gpu/align_accesses.h"

#include "base/integers.h"
#include "dialect/host.h"
#include "passes/analysis/multiples.h"
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/gpu/shadows.h"
#include "passes/gpu/words.h"
#include "passes/loops/guards.h"
#include "passes/passes.h"
#include "passes/tiles/narrow_copies.h"

#define SEEN "aligned"  // on a nest that this pass has left

typedef struct {
  tk_builder *b;
  const tk_target *target;
  tk_multiples multiples;
  bool is_only_copy;  // a call that does not suit it goes to another variant
  tk_alignments buffers;
} aligner;

// Some Vulkan drivers run both sides of every branch, so a second copy of a tile doubles its time.
static bool avoids_copies(const tk_target *target) { return target->backend == TK_VULKAN; }

// The vectorized loop around an op, if it has a power of two of lanes.
typedef struct {
  MlirValue index;
  int64_t count;
} lanes;

static lanes lanes_around(MlirOperation op) {
  MlirOperation loop = tk_find_around(op, tk_is_vectorized_loop);
  int64_t count = loop.ptr ? tk_static_trips(loop) : 0;
  return count > 1 && !(count & (count - 1)) ? (lanes){tk_loop_index(loop), count} : (lanes){0};
}

// The lane's coefficient in the form, which loses it; 0 if other terms vary with the lane too.
static int64_t take_lane(tk_arena *arena, tk_linear *form, MlirValue lane) {
  int64_t step = tk_coefficient(*form, lane);
  *form = tk_linear_without(arena, *form, lane);
  TK_EACH (term, form->terms)
    if (step && tk_depends_on(arena, term.value, lane)) return 0;
  return step;
}

static MlirValue in_first_lane(tk_builder *b, MlirValue index, MlirValue lane) {
  return tk_emit_linear(b, tk_linear_without(b->arena, tk_linear_of(b->arena, index), lane));
}

static void simplify_division(aligner *a, MlirOperation op, lanes l) {
  tk_builder *b = a->b;
  tk_linear first = tk_linear_of(b->arena, tk_operand(op, 0));
  int before = a->multiples.assumed.count;
  if (take_lane(b->arena, &first, l.index) != 1 ||
      tk_depends_on(b->arena, tk_operand(op, 1), l.index) ||
      !tk_make_multiple(&a->multiples, first, l.count) ||
      !tk_make_multiple(&a->multiples, tk_linear_of(b->arena, tk_operand(op, 1)), l.count)) {
    a->multiples.assumed.count = before;
    return;
  }
  tk_move_before(b, op);
  MlirValue value = tk_binary(b, tk_name(op), tk_emit_linear(b, first), tk_operand(op, 1));
  tk_replace(b, op, TK_VALUES(tk_is(op, "arith.remui") ? index_add(b, value, l.index) : value));
}

static void simplify_comparison(aligner *a, MlirOperation op, lanes l) {
  tk_linear margin;
  if (!tk_inequality_of(a->b->arena, tk_result(op, 0), &margin)) return;
  int64_t step = take_lane(a->b->arena, &margin, l.index);
  margin.constant += step == -1;
  if (step != 1 && step != -1) return;
  if (!(avoids_copies(a->target) || a->is_only_copy
            ? tk_make_multiple(&a->multiples, margin, l.count)
            : tk_is_multiple(&a->multiples, margin, l.count)))
    return;
  tk_move_before(a->b, op);
  for (int i = 0; i < 2; i++)
    mlirOperationSetOperand(op, i, in_first_lane(a->b, tk_operand(op, i), l.index));
}

static void assume_aligned(aligner *a, MlirValue memref, int64_t bytes) {
  TK_EACH (buffer, a->buffers)
    if (tk_same(buffer.value, memref) && buffer.coefficient >= bytes) return;
  TK_PUSH(a->b->arena, a->buffers, (tk_assumption){memref, bytes});
}

// Temporaries and shared storage start where the widest access can.
static void mark_access(aligner *a, MlirOperation op, lanes l) {
  tk_access access = tk_access_of(op);
  tk_linear index = tk_linear_of(a->b->arena, tk_operand(op, access.first_index));
  bool is_vector = tk_is(op, "vector.load") || tk_is(op, "vector.store");
  if (is_vector)
    l.count = tk_lanes(tk_type(access.reads ? tk_result(op, 0) : tk_operand(op, 0)));
  else if (!l.count || !tk_starts_with(tk_name(op), "memref.") || access.reads == access.writes ||
           take_lane(a->b->arena, &index, l.index) != 1)
    return;
  int64_t element = tk_byte_size(tk_element_type(access.memref));
  int64_t count = tk_min(l.count & -l.count, a->target->vector_bytes / element);
  bool is_tested = !tk_is(tk_definer(access.memref), "tk.alloc");
  if (count < 2 || tk_is_local(access.memref) || tk_has(op, "alignment") ||
      (is_tested && !a->multiples.nest.ptr) || !tk_make_multiple(&a->multiples, index, count))
    return;
  tk_set(op, is_vector ? "alignment" : TK_VECTOR_ALIGNMENT,
         tk_i64_attr(a->b->context, count * element));
  if (is_tested) assume_aligned(a, access.memref, count * element);
}

static void load_word(aligner *a, MlirOperation pack, lanes l) {
  tk_word_source source;
  int before = a->multiples.assumed.count;
  if (!tk_find_word_source(&a->multiples, pack, &source)) return;
  tk_linear first = source.index;
  bool is_vector = l.count && take_lane(a->b->arena, &first, l.index) == TK_WORD_BYTES;
  int64_t bytes = tk_min(TK_WORD_BYTES * (is_vector ? l.count : 1), a->target->vector_bytes);
  if (!tk_make_multiple(&a->multiples, is_vector ? first : source.index, bytes)) {
    a->multiples.assumed.count = before;
    return;
  }
  assume_aligned(a, source.buffer, bytes);
  MlirOperation load = tk_load_word(a->b, pack, source);
  if (is_vector) tk_set(load, TK_VECTOR_ALIGNMENT, tk_i64_attr(a->b->context, bytes));
}

static bool ends_straight_code(MlirOperation op) {
  return tk_kind(op) == TK_SERIAL || tk_is(op, "scf.for") || tk_is_concurrent_loop(op);
}

static bool is_fetch(MlirOperation op) { return tk_is(op, "tk.fetch"); }

// A guard that is tested once costs a thread one predicate. So --tk-peel-tails need copy the code
// only for a guard in a loop, or for one that would mask adjacent lanes. Those do no harm either in
// the epilogue of a pipeline, if it accesses scalars anyway.
static void settle_guards(tk_builder *b, const tk_target *target, MlirOperation nest,
                          bool has_scalars) {
  bool masks_are_free = has_scalars && tk_find(nest, is_fetch).ptr;
  tk_ops tests = tk_collect(b->arena, nest, "arith.cmpi");
  TK_EACH (test, tests) {
    tk_linear margin;
    if (avoids_copies(target)) tk_set(test, TK_SETTLED, mlirUnitAttrGet(b->context));
    if (!tk_is_thread_loop(tk_find_around(test, ends_straight_code)) ||
        !tk_inequality_of(b->arena, tk_result(test, 0), &margin))
      continue;
    int64_t step = tk_coefficient(margin, lanes_around(test).index);
    if ((step != 1 && step != -1) || (masks_are_free && !tk_enclosing(test, "tk.fetch").ptr))
      tk_set(test, TK_SETTLED, mlirUnitAttrGet(b->context));
  }
}

// Comparisons come last, as they gain from what the accesses assume.
static void make_vectors_whole(aligner *a, MlirOperation nest) {
  tk_ops ops = tk_collect(a->b->arena, nest, NULL);
  TK_EACH (op, ops)
    if ((tk_is(op, "arith.divui") || tk_is(op, "arith.remui")) && tk_is_index(tk_result(op, 0)) &&
        lanes_around(op).count)
      simplify_division(a, op, lanes_around(op));
  ops = tk_collect(a->b->arena, nest, "tk.pack");
  TK_EACH (pack, ops)
    if (a->target->backend == TK_CUDA && a->multiples.nest.ptr)
      load_word(a, pack, lanes_around(pack));
  ops = tk_collect(a->b->arena, nest, NULL);
  TK_EACH (op, ops)
    if (a->target->aligns_vectors && tk_access_of(op).memref.ptr &&
        !tk_has(op, TK_VECTOR_ALIGNMENT))
      mark_access(a, op, lanes_around(op));
  TK_EACH (op, ops)
    if (tk_is(op, "arith.cmpi") && lanes_around(op).count)
      simplify_comparison(a, op, lanes_around(op));
  settle_guards(a->b, a->target, nest, a->target->aligns_vectors && !a->multiples.nest.ptr);
  tk_set(nest, SEEN, mlirUnitAttrGet(a->b->context));
}

static MlirValue emit_condition(aligner *a) {
  tk_builder *b = a->b;
  MlirValue all = {0};
  TK_EACH (buffer, a->buffers) {
    MlirOperation call = tk_host_call(b, TK_HOST_ALIGNMENT, (MlirAttribute){0},
                                      TK_VALUES(buffer.value), b->index_type);
    all = tk_and(b, all, arith_cmpi_int(b, TK_SGE, tk_result(call, 0), buffer.coefficient));
  }
  TK_EACH (assumption, a->multiples.assumed) {
    MlirValue rest = tk_binary_int(b, "arith.andi", assumption.value, assumption.coefficient - 1);
    all = tk_and(b, all, arith_cmpi_int(b, TK_EQ, rest, 0));
  }
  return all;
}

// Whether the nest is all that a `tk.variant ... aligned` runs.
static bool is_shortcut(MlirOperation nest) {
  MlirOperation branch = tk_parent(nest);
  return tk_has(branch, TK_SHORTCUT) && tk_sole_effect(tk_body(branch)).ptr == nest.ptr;
}

static void align_shortcut(tk_run *run, MlirOperation nest) {
  tk_builder *b = &run->builder;
  MlirOperation branch = tk_parent(nest);
  tk_move_before(b, branch);
  while (tk_first(tk_body(branch)).ptr != nest.ptr) tk_take(b, tk_first(tk_body(branch)));
  aligner only = {b, &run->target, {b->arena, nest}, .is_only_copy = true};
  make_vectors_whole(&only, nest);
  tk_move_before(b, branch);
  MlirValue condition = emit_condition(&only);
  mlirOperationSetOperand(branch, 0, tk_and(b, tk_operand(branch, 0), condition));
}

static void align_nest(tk_run *run, MlirOperation nest) {
  tk_builder *b = &run->builder;
  tk_move_before(b, nest);
  MlirOperation whole = tk_clone(b, nest, &(tk_map){0});
  aligner first = {b, &run->target, {b->arena, whole}};
  make_vectors_whole(&first, whole);
  tk_move_before(b, nest);
  if (first.buffers.count == 0 && first.multiples.assumed.count == 0) {
    tk_erase(b, nest);
    return;
  }
  if (tk_is_shadowed(&first.multiples, first.buffers, nest)) {
    tk_erase(b, whole);
    tk_set(nest, TK_LEFT_OVER, mlirUnitAttrGet(b->context));
  } else {
    MlirOperation branch = scf_if(b, emit_condition(&first), (tk_types){0});
    tk_set(branch, TK_SHORTCUT, mlirUnitAttrGet(b->context));
    tk_take(b, whole);
    scf_else(b, branch);
    tk_take(b, nest);
  }
  tk_ops loops = tk_collect(b->arena, nest, "tk.for");
  tk_ops rows = {0};
  TK_EACH (loop, loops)
    if (tk_kind(loop) == TK_THREAD_X) TK_PUSH(b->arena, rows, loop);
  TK_EACH (loop, rows)
    if (!tk_narrow_fetched_copy(b, loop)) tk_interleave_lanes(b, loop);
  make_vectors_whole(&(aligner){b, &run->target, {b->arena}}, nest);
}

static bool has_vectors(MlirOperation op) {
  return tk_is_vectorized_loop(op) || tk_is(op, "vector.load") || tk_is(op, "vector.store") ||
         tk_is(op, "tk.pack");
}

static bool is_serial_loop(MlirOperation op) { return tk_kind(op) == TK_SERIAL; }

// A kernel of phases that each thread runs straight through.
static bool has_only_steps(MlirOperation nest) {
  int phases = 0;
  TK_EACH_OP (op, tk_body(nest)) phases += tk_is_thread_loop(op);
  return phases > 1 && !tk_find(nest, is_serial_loop).ptr;
}

static bool is_flat_or_no_access(MlirOperation op) {
  return !tk_access_of(op).memref.ptr || tk_is_flat(tk_access_of(op).memref);
}

static bool align_accesses(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend == TK_CPU) return true;
  tk_ops ops = tk_collect(b->arena, function, NULL), nests = {0};
  TK_EACH (op, ops) {
    if (!is_flat_or_no_access(op)) return tk_error(op, "buffers must be flat; run --tk-flatten");
    if (tk_is_block_loop(op) && !tk_find_around(tk_parent(op), tk_is_unordered_loop).ptr &&
        !tk_has(op, SEEN))
      TK_PUSH(b->arena, nests, op);
  }
  TK_EACH (nest, nests) {
    if (is_shortcut(nest))
      align_shortcut(run, nest);
    else if (tk_find(nest, has_vectors).ptr)
      align_nest(run, nest);
    else if (avoids_copies(&run->target) || has_only_steps(nest))
      settle_guards(b, &run->target, nest, false);
  }
  tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_align_accesses_pass = {
    .name = "tk-align-accesses",
    .summary = "Copy each nest for the calls in which its vectors are aligned and whole",
    .on_function = align_accesses};
