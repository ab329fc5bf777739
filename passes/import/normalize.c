// Rewrites upstream's spellings of what tk has one spelling for, so later passes meet only that.
//   memref.alloc, memref.alloca  =>  tk.alloc       memref.dim         =>  tk.dim
//   scf.index_switch             =>  scf.if         ub.poison          =>  0
//   memref.reshape               =>  memref.reinterpret_cast       tk.where  =>  scf.if
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/import/import.h"
#include "passes/passes.h"
#include "passes/schedule/where.h"

static void normalize_alloc(tk_builder *b, MlirOperation op) {
  MlirType type = tk_type(tk_result(op, 0));
  if (!tk_is_packed(type) || mlirMemRefTypeGetMemorySpace(type).ptr) return;
  MlirValue memref = TK_VALUE(b, type, "tk.alloc", .operands = tk_operands(b->arena, op, 0));
  tk_replace(b, op, TK_VALUES(memref));
}

static void normalize_dim(tk_builder *b, MlirOperation op) {
  MlirValue memref = tk_operand(op, 0);
  int64_t dimension;
  if (tk_is_memref(memref) && tk_is_constant(tk_operand(op, 1), &dimension) && dimension >= 0 &&
      dimension < tk_rank(memref))
    tk_replace(b, op, TK_VALUES(tk_dim(b, memref, (int)dimension)));
}

// What the reshape's shape holds at a position, if a store in its own block says so; else null.
static MlirValue stored_extent(tk_arena *arena, MlirOperation reshape, int position) {
  MlirValue shape = tk_operand(reshape, 1), extent = {0};
  TK_EACH_OP (op, mlirOperationGetBlock(reshape)) {
    if (op.ptr == reshape.ptr) break;
    int64_t at;
    if (tk_is(op, "memref.store") && tk_same(tk_operand(op, 1), shape) &&
        tk_is_constant(tk_operand(op, 2), &at)) {
      if (at == position) extent = tk_operand(op, 0);
      continue;
    }
    tk_touches touches = tk_touches_in(arena, op);
    TK_EACH (touch, touches)
      if (touch.writes && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(shape)))
        extent = (MlirValue){0};
  }
  return extent;
}

// A shape that nothing reads any more would cost a launch to fill.
static void erase_if_only_written(tk_builder *b, MlirValue buffer) {
  tk_ops users = tk_users(b->arena, buffer);
  TK_EACH (user, users)
    if (!tk_is(user, "memref.store")) return;
  TK_EACH (user, users) tk_erase(b, user);
  tk_erase(b, tk_definer(buffer));
}

static bool normalize_reshape(tk_builder *b, MlirOperation op) {
  MlirValue view = tk_result(op, 0), stride = arith_index(b, 1);
  int rank = tk_rank(view);
  int64_t *sizes = TK_NEW(b->arena, int64_t, rank), offset;
  tk_integers strides;
  tk_strides_of(b->arena, tk_type(view), &strides, &offset);
  tk_values given_sizes = {0}, given_strides = {0};
  for (int d = rank - 1; d >= 0; d--) {
    sizes[d] = tk_static_extent(view, d);
    MlirValue size = sizes[d] == TK_DYNAMIC ? stored_extent(b->arena, op, d) : tk_dim(b, view, d);
    if (!size.ptr)
      return tk_error(op,
                      "extent %d of this reshape must be static, or stored in its shape by a "
                      "memref.store at a constant index, earlier in the same block",
                      d);
    size = tk_convert(b, "arith.index_cast", size, b->index_type);
    if (sizes[d] == TK_DYNAMIC) given_sizes = tk_join(b, TK_VALUES(size), given_sizes);
    if (TK_AT(strides, d) == TK_DYNAMIC)
      given_strides = tk_join(b, TK_VALUES(stride), given_strides);
    if (d > 0) stride = index_mul(b, stride, size);
  }
  tk_values operands =
      tk_join(b, TK_VALUES(tk_operand(op, 0)), tk_join(b, given_sizes, given_strides));
  const int32_t segments[] = {1, 0, given_sizes.count, given_strides.count};
  MlirValue cast =
      TK_VALUE(b, tk_type(view), "memref.reinterpret_cast", .operands = operands,
               .attributes = TK_ATTRIBUTES(
                   {"operandSegmentSizes", tk_segments_attr(b, TK_COUNT(segments), segments)},
                   {"static_offsets", mlirDenseI64ArrayGet(b->context, 1, &offset)},
                   {"static_sizes", mlirDenseI64ArrayGet(b->context, rank, sizes)},
                   {"static_strides", mlirDenseI64ArrayGet(b->context, rank, strides.items)}));
  tk_replace(b, op, TK_VALUES(cast));
  return true;
}

static bool normalize_reshapes(tk_builder *b, MlirOperation function) {
  tk_ops reshapes = tk_collect(b->arena, function, "memref.reshape");
  TK_EACH (op, reshapes) {
    if (!tk_is_memref(tk_operand(op, 0)) || !tk_is_memref(tk_result(op, 0))) continue;
    MlirValue shape = tk_operand(op, 1);
    tk_move_before(b, op);
    if (!normalize_reshape(b, op)) return false;
    if (tk_is(tk_definer(shape), "tk.alloc")) erase_if_only_written(b, shape);
  }
  return true;
}

// Region 0 is the default, and region 1 + n is case n.
static tk_values emit_cases(tk_builder *b, MlirOperation op, tk_integers cases, int next) {
  MlirBlock block = tk_block(op, next == cases.count ? 0 : 1 + next);
  tk_values yielded = tk_operands(b->arena, mlirBlockGetTerminator(block), 0);
  if (next == cases.count) {
    tk_take_block(b, block);
    return yielded;
  }
  MlirValue matches = arith_cmpi_int(b, TK_EQ, tk_operand(op, 0), cases.items[next]);
  MlirOperation branch = scf_if(b, matches, tk_types_of(b, yielded));
  tk_take_block(b, block);
  if (yielded.count) scf_yield(b, yielded);
  scf_else(b, branch);
  yielded = emit_cases(b, op, cases, next + 1);
  if (yielded.count) scf_yield(b, yielded);
  tk_move_after(b, branch);
  return tk_results(b->arena, branch);
}

bool tk_normalize(tk_builder *b, MlirOperation function) {
  tk_lower_wheres(b, function);
  tk_ops ops = tk_collect_inside_out(b->arena, function, NULL);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    if (tk_is(op, "memref.alloc") || tk_is(op, "memref.alloca"))
      normalize_alloc(b, op);
    else if (tk_is(op, "memref.dealloc") && tk_is(tk_definer(tk_operand(op, 0)), "tk.alloc"))
      tk_erase(b, op);
    else if (tk_is(op, "memref.dim"))
      normalize_dim(b, op);
    else if (tk_is(op, "scf.index_switch"))
      tk_replace(b, op, emit_cases(b, op, tk_integers_of(b->arena, op, "cases"), 0));
    else if (tk_is(op, "ub.poison") && !tk_is_memref(tk_result(op, 0)) &&
             tk_is_supported_type(tk_type(tk_result(op, 0))))
      tk_replace(b, op, TK_VALUES(arith_zero(b, tk_type(tk_result(op, 0)))));
  }
  return normalize_reshapes(b, function);
}

static bool normalize(tk_run *run, MlirOperation function) {
  tk_check_collapses(&run->builder, function);
  return tk_normalize(&run->builder, function);
}

const tk_pass tk_normalize_pass = {
    .name = "tk-normalize",
    .summary = "Rewrite upstream's allocations, extents, reshapes and switches in tk's terms",
    .on_function = normalize};
