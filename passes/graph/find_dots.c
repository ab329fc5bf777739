// Rewrites a sum of narrow products as a sum over words, for the target's dot instructions. A word
// is an operand like any other, so schedules tile, pack and vectorize it as they would an f32.
//   Y[i, j] = sum over k < 64 of extsi X[i, k] * extsi W[j, k]
//     =>  sum over k < 32 of tk.dot s16 s16 (tk.pack X[i, 2k], X[i, 2k + 1]), (tk.pack W[j, 2k],
//     ...)
// Offsets in the plan take stages for the factors' own sums, and a correction. On a CPU, that also
// adds what a dynamic extent leaves after its whole words, so that the product has no guards.
#include "base/integers.h"
#include "dialect/dots.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/auto/chains.h"
#include "passes/graph/block_sums.h"
#include "passes/graph/dot_plan.h"
#include "passes/graph/low_bits.h"
#include "passes/math/accumulators.h"
#include "passes/passes.h"

typedef struct {
  tk_graph *g;
  tk_builder *b;
  tk_stage stage;
  tk_values extents;  // of its axes
  tk_dot_plan plan;
  // Where `extents` has only the whole words of the plan's axis: those, and its real end.
  MlirValue words, end;
  MlirOperation load;  // of a block's sum, which is written out in its place
} rewriter;

// --- Words ---------------------------------------------------------------------------------------

static MlirValue emit_factor(rewriter *r, const tk_dot_factor *f, MlirType type, tk_values axes) {
  tk_builder *b = r->b;
  tk_map map = {0};
  TK_EACH (index, axes)
    if (index.ptr) tk_map_value(b, &map, tk_axis_index(&r->stage, index_at), index);
  MlirValue value = tk_recompute(b, f->core, r->stage.op, &map);
  if (mlirTypeIsAFloat(type)) return value;
  value = tk_low_bits(b, value, type);
  int unused = 64 - tk_bit_width(type);
  int64_t shift = (int64_t)((uint64_t)f->shift << unused) >> unused;
  return shift ? tk_binary_int(b, "arith.addi", value, shift) : value;
}

// The factors past the end of the axis are zeros.
static MlirValue emit_word(rewriter *r, const tk_dot_factor *f, tk_values axes) {
  tk_builder *b = r->b;
  int depth = tk_dot_depth(r->plan.kind), axis = r->plan.axis;
  if (!f->core.ptr) return arith_int(b, tk_integer_type(b, 32), depth == 2 ? 0x10001 : 0x1010101);
  MlirType type = r->plan.kind.left == TK_DOT_BF16 ? mlirBF16TypeGet(b->context)
                                                   : tk_integer_type(b, 32 / depth);
  int64_t known;
  int sure = tk_is_constant(TK_AT(r->extents, axis), &known) ? (int)((known - 1) % depth) + 1 : 1;
  if (r->end.ptr) sure = depth;
  tk_values factors = {0}, own = tk_join(b, axes, TK_NO_VALUES);
  MlirValue first = index_mul(b, TK_AT(own, axis), arith_index(b, depth));
  for (int i = 0; i < depth; i++) {
    TK_AT(own, axis) = index_add(b, first, arith_index(b, i));
    MlirOperation guard = {0};
    if (i >= sure) {
      MlirValue is_within = arith_cmpi(b, TK_SLT, TK_AT(own, axis), TK_AT(r->extents, axis));
      guard = scf_if(b, is_within, TK_TYPES(type));
      tk_set(guard, TK_TAIL_GUARD, mlirUnitAttrGet(b->context));
    }
    MlirValue factor = emit_factor(r, f, type, own);
    if (guard.ptr) factor = scf_close_if(b, guard, TK_VALUES(factor)).items[0];
    TK_PUSH(b->arena, factors, factor);
  }
  return tk_pack(b, factors);
}

static tk_values among(rewriter *r, tk_values by_axis, tk_axis_set axes) {
  tk_values kept = {0};
  TK_EACH (value, by_axis)
    if (axes & tk_only(value_at)) TK_PUSH(r->b->arena, kept, value);
  return kept;
}

// Whether none of these axes is empty; null if that is sure.
static MlirValue has_work(rewriter *r, tk_axis_set axes) {
  MlirValue all = {0};
  tk_values extents = among(r, r->extents, axes);
  TK_EACH (extent, extents)
    if (tk_range_of(extent).low <= 0)
      all = tk_and(r->b, all, arith_cmpi_int(r->b, TK_SGT, extent, 0));
  return all;
}

// `output` has a dimension for each of the spatial `axes`. The stage is empty unless `is_wanted`.
static MlirOperation emit_sum(rewriter *r, MlirAttribute name, MlirValue output, tk_axis_set axes,
                              const tk_dot_factor *factors, MlirValue is_wanted) {
  tk_builder *b = r->b;
  int spatial = r->stage.spatial_count;
  tk_values extents = among(r, r->extents, ~(tk_only(spatial) - 1)), indices = {0};
  MlirValue *words = &TK_AT(extents, r->plan.axis - spatial);
  *words = r->words.ptr ? r->words
                        : index_ceildiv(b, tk_at_least_zero(b, *words),
                                        arith_index(b, tk_dot_depth(r->plan.kind)));
  if (is_wanted.ptr) *words = arith_select(b, is_wanted, *words, arith_index(b, 0));
  MlirOperation sum = tk_compute(b, name, TK_VALUES(output), extents, r->stage.op);
  for (int axis = 0, next = 0; axis < r->stage.axis_count; axis++)
    TK_PUSH(b->arena, indices,
            axis >= spatial || axes & tk_only(axis) ? tk_argument(tk_body(sum), next++)
                                                    : (MlirValue){0});
  MlirValue left = emit_word(r, &factors[0], indices), right = emit_word(r, &factors[1], indices);
  MlirValue term = tk_dot(b, r->plan.kind, left, right);
  tk_yield(b, TK_VALUES(tk_fused_term(b, term, tk_element_type(output))));
  tk_move_before(b, r->stage.op);
  return sum;
}

// --- Offsets -------------------------------------------------------------------------------------

static bool may_load_outside(tk_arena *arena, MlirValue value) {
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources) {
    tk_touches touches = tk_definer(source).ptr && !tk_is_memref(source)
                             ? tk_touches_in(arena, tk_definer(source))
                             : (tk_touches){0};
    TK_EACH (touch, touches)
      if (!tk_loads_within_bounds(touch.op)) return true;
  }
  return false;
}

typedef struct {
  MlirValue buffer;
  tk_axis_set axes;
} factor_sums;

// An empty stage loads nothing, and its call has not been checked for what it would load.
static factor_sums sum_factor(rewriter *r, int side) {
  tk_builder *b = r->b;
  tk_dot_factor factors[2] = {0};
  factors[side] = r->plan.factors[side];
  tk_axis_set spatial = tk_only(r->stage.spatial_count) - 1;
  tk_axis_set own = tk_axes_behind(b->arena, &r->stage, factors[side].core) & spatial;
  MlirValue sums = tk_alloc(b, NULL, tk_integer_type(b, 32), among(r, r->extents, own));
  MlirValue is_wanted = {0};
  if (may_load_outside(b->arena, factors[side].core)) is_wanted = has_work(r, spatial & ~own);
  emit_sum(r, tk_free_stage_name(r->g, r->stage.op, "sums"), sums, own, factors, is_wanted);
  return (factor_sums){sums, own};
}

static MlirValue emit_offset(rewriter *r, const tk_dot_factor *f, tk_values indices) {
  tk_builder *b = r->b;
  MlirType type = tk_integer_type(b, 32);
  bool needs_guard = false;
  tk_values terms = tk_join(b, f->added, f->subtracted);
  TK_EACH (term, terms) needs_guard |= may_load_outside(b->arena, term);
  MlirValue has_terms = {0};
  if (needs_guard) has_terms = has_work(r, ~(tk_only(r->stage.spatial_count) - 1));
  MlirOperation guard = has_terms.ptr ? scf_if(b, has_terms, TK_TYPES(type)) : (MlirOperation){0};
  tk_map map = {0};
  TK_EACH (index, indices) tk_map_value(b, &map, tk_axis_index(&r->stage, index_at), index);
  MlirValue offset = arith_int(b, type, (int32_t)-f->shift);
  TK_EACH (term, terms)
    offset = tk_binary(b, term_at < f->added.count ? "arith.addi" : "arith.subi", offset,
                       tk_recompute(b, term, r->stage.op, &map));
  return guard.ptr ? scf_close_if(b, guard, TK_VALUES(offset)).items[0] : offset;
}

static MlirValue add_product(tk_builder *b, MlirValue sum, MlirValue x, MlirValue y) {
  return tk_binary(b, "arith.addi", sum, tk_binary(b, "arith.muli", x, y));
}

static MlirValue add(tk_builder *b, MlirValue x, MlirValue y) {
  return tk_binary(b, mlirTypeIsAFloat(tk_type(x)) ? "arith.addf" : "arith.addi", x, y);
}

// Adds the source's own terms. The plan's axis goes outermost, since it is mostly empty.
static MlirValue add_tail(rewriter *r, MlirValue sum, tk_values indices) {
  tk_builder *b = r->b;
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  tk_map map = {0};
  TK_EACH (index, indices) tk_map_value(b, &map, tk_axis_index(&r->stage, index_at), index);
  tk_ops loops = {0};
  for (int turn = indices.count - 1; turn < r->stage.axis_count; turn++) {
    if (turn == r->plan.axis) continue;
    int axis = loops.count ? turn : r->plan.axis;
    MlirValue extent = TK_AT(r->extents, axis);
    MlirOperation loop = loops.count ? scf_for(b, zero, extent, one, TK_VALUES(sum))
                                     : scf_for(b, extent, r->end, one, TK_VALUES(sum));
    tk_map_value(b, &map, tk_axis_index(&r->stage, axis), tk_loop_index(loop));
    sum = tk_argument(tk_body(loop), 1);
    TK_PUSH(b->arena, loops, loop);
  }
  sum = add(b, sum, tk_unrounded_term(tk_clone_block(b, tk_body(r->stage.op), &map).items[0]));
  for (int i = loops.count - 1; i >= 0; i--) {
    scf_yield(b, TK_VALUES(sum));
    tk_move_after(b, TK_AT(loops, i));
    sum = tk_result(TK_AT(loops, i), 0);
  }
  return sum;
}

static void rewrite_with_correction(rewriter *r) {
  tk_builder *b = r->b;
  MlirType type =
      r->plan.kind.left == TK_DOT_BF16 ? mlirF32TypeGet(b->context) : tk_integer_type(b, 32);
  tk_axis_set spatial = tk_only(r->stage.spatial_count) - 1;
  factor_sums sums[2] = {0};
  for (int side = 0; side < 2; side++)
    if (tk_has_offset(&r->plan.factors[!side])) sums[side] = sum_factor(r, side);
  MlirValue count = arith_index(b, 1), output = TK_AT(r->stage.outputs, 0);
  tk_values depths = among(r, r->extents, ~spatial);
  TK_EACH (depth, depths) count = index_mul(b, count, tk_at_least_zero(b, depth));
  MlirValue dots = tk_alloc(b, NULL, type, among(r, r->extents, spatial));
  emit_sum(r, tk_free_stage_name(r->g, r->stage.op, "dots"), dots, spatial, r->plan.factors,
           (MlirValue){0});

  MlirOperation last = tk_compute(b, tk_attribute(r->stage.op, "name"), TK_VALUES(output),
                                  TK_NO_VALUES, (MlirOperation){0});
  tk_values indices = tk_arguments(b->arena, tk_body(last), 0);
  MlirValue result = memref_load(b, dots, indices), offsets[2] = {0};
  if (r->end.ptr) result = add_tail(r, result, indices);
  if (r->stage.onto)
    result = add(b, result, tk_convert(b, "arith.extf", memref_load(b, output, indices), type));
  for (int side = 0; side < 2; side++) {
    factor_sums other = sums[!side];
    if (!other.buffer.ptr) continue;
    offsets[side] = emit_offset(r, &r->plan.factors[side], indices);
    result = add_product(b, result, offsets[side],
                         memref_load(b, other.buffer, among(r, indices, other.axes)));
  }
  if (offsets[0].ptr && offsets[1].ptr) {
    MlirValue both = tk_binary(b, "arith.muli", offsets[0], offsets[1]);
    result = add_product(b, result, both, tk_convert(b, "arith.index_cast", count, type));
  }
  tk_yield(b, TK_VALUES(tk_convert(b, "arith.truncf", result, tk_element_type(output))));
}

// --- Rewriting -----------------------------------------------------------------------------------

static void rewrite_in_reader(rewriter *r) {
  tk_builder *b = r->b;
  int64_t depth = tk_extent_of_axis(b->arena, &r->stage, r->plan.axis).constant;
  tk_move_before(b, r->load);
  tk_block_terms terms = tk_terms_of_block(b, &r->stage, r->load, r->plan.axis,
                                           tk_ceil_div(depth, tk_dot_depth(r->plan.kind)));
  MlirValue sum = {0};
  TK_EACH (axes, terms) {
    MlirValue left = emit_word(r, &r->plan.factors[0], axes);
    MlirValue term = tk_dot(b, r->plan.kind, left, emit_word(r, &r->plan.factors[1], axes));
    sum = sum.ptr ? add(b, sum, term) : term;
  }
  mlirValueReplaceAllUsesOfWith(tk_result(r->load, 0), sum);
  tk_erase(b, r->load);
}

static void rewrite(rewriter *r) {
  tk_builder *b = r->b;
  tk_move_before(b, r->stage.op);
  for (int axis = 0; axis < r->stage.axis_count; axis++)
    TK_PUSH(b->arena, r->extents, tk_emit_extent(b, tk_extent_of_axis(b->arena, &r->stage, axis)));
  if (r->load.ptr) {
    rewrite_in_reader(r);
    return;
  }
  MlirValue *extent = &TK_AT(r->extents, r->plan.axis);
  if (r->g->target->backend == TK_CPU && !tk_is_constant(*extent, &(int64_t){0})) {
    MlirValue depth = arith_index(b, tk_dot_depth(r->plan.kind));
    r->end = tk_at_least_zero(b, *extent);
    r->words = index_div(b, r->end, depth);
    *extent = index_mul(b, r->words, depth);
  }
  if (r->end.ptr || tk_has_offset(&r->plan.factors[0]) || tk_has_offset(&r->plan.factors[1])) {
    rewrite_with_correction(r);
    return;
  }
  MlirOperation sum = emit_sum(r, tk_attribute(r->stage.op, "name"), TK_AT(r->stage.outputs, 0),
                               ~(tk_axis_set)0, r->plan.factors, (MlirValue){0});
  if (r->stage.onto) tk_set(sum, "onto", mlirUnitAttrGet(b->context));
}

static bool has_dot_instructions(const tk_target *target) {
  for (int i = 0; tk_dot_instruction_at(i); i++)
    if (tk_has_dot_instruction(target, tk_dot_instruction_at(i))) return true;
  return false;
}

static bool find_dots(tk_run *run, MlirOperation function) {
  if (!has_dot_instructions(&run->target)) return true;
  tk_graphs graphs = tk_graphs_of(run, function);
  TK_LIST(rewriter) found = {0};
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes) {
      rewriter r = {g, g->b};
      if (!node->is_stage) continue;
      if (mlirTypeIsAInteger(tk_element_type(tk_operand(node->op, 0))))
        r.load = tk_load_of_block_sum(g, node);
      if (r.load.ptr && !tk_plan_dots(g, node, true, &r.plan)) r.load = (MlirOperation){0};
      if (!r.load.ptr && !tk_plan_dots(g, node, false, &r.plan)) continue;
      tk_chain chain;  // whose keys must stay as the softmax has them
      if (tk_find_chain(g->arena, g->target, node->op, &chain) && chain.has_softmax) continue;
      r.stage = tk_stage_of(g->arena, node->op);
      TK_PUSH(g->arena, found, r);
    }
  if (found.count == 0) return true;
  TK_EACH (r, found) {
    rewrite(&r);
    tk_erase(r.b, r.stage.op);
  }
  tk_erase_unused_values(&run->builder, function);
  return tk_run_passes(run, function, "cse");
}

const tk_pass tk_find_dots_pass = {.name = "tk-find-dots",
                                   .summary =
                                       "Rewrite sums of narrow products for dot instructions",
                                   .on_function = find_dots};
