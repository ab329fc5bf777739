// Turns what a tk.fetch copies from device memory to shared storage into cp.async. Expects CUDA's
// calling convention. Any other store stays as it is, and so is only done sooner.
//   fetch { S[%s] = if %c { A[%a] } else { 0 } }; await 1
//     =>  cp.async S + %s, A + %a, %c ? 16 : 0 bytes; commit_group; wait_group 1
#include "passes/analysis/values.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"
#include "passes/targets/addresses.h"
#include "passes/tiles/plain_copies.h"

typedef struct {
  tk_builder *b;
  MlirOperation store;
  int64_t bytes;  // that it stores
} copier;

static bool is_global(MlirValue buffer) { return tk_address_space(buffer) == TK_GLOBAL_SPACE; }

static MlirValue advance(tk_builder *b, MlirValue pointer, int64_t bytes) {
  return llvm_getelementptr(b, pointer, tk_integer_type(b, 8), arith_index(b, bytes));
}

// Where `live` is false, the instruction reads nothing and writes zeros; null stands for true. Only
// pieces of 16 bytes can pass by the first cache, where a tile is of no further use.
static void copy_from(const copier *c, MlirValue source, MlirValue index, int64_t piece,
                      MlirValue live) {
  tk_builder *b = c->b;
  MlirType i32 = tk_integer_type(b, 32);
  const char *name =
      tk_format(b->arena, "llvm.nvvm.cp.async.%s.shared.global.%d%s",
                piece == TK_WIDEST_COPY ? "cg" : "ca", (int)piece, live.ptr ? ".s" : "");
  MlirValue to = tk_shared_address(b, tk_operand(c->store, 1), tk_operand(c->store, 2));
  MlirValue from = tk_global_address(b, source, index);
  for (int64_t offset = 0; offset < c->bytes; offset += piece) {
    tk_values operands = {0};
    TK_PUSH(b->arena, operands, advance(b, to, offset));
    TK_PUSH(b->arena, operands, advance(b, from, offset));
    if (live.ptr) {
      MlirValue all = arith_int(b, i32, piece);
      TK_PUSH(b->arena, operands, arith_select(b, live, all, arith_zero(b, i32)));
    }
    llvm_call_intrinsic(b, name, operands, (tk_types){0});
  }
}

// Whether the branch only chooses between zero and a load whose address can be computed either way.
static bool is_plain_guard(const copier *c, MlirValue value) {
  tk_touches touches = tk_touches_in(c->b->arena, tk_definer(value));
  while (tk_is(tk_definer(value), "scf.if") && tk_is_all_zeros(c->b, tk_yielded_by_side(value, 1)))
    value = tk_yielded_by_side(value, 0);
  return touches.count == 1 && TK_AT(touches, 0).op.ptr == tk_definer(value).ptr;
}

// `scope` is the outermost branch that gave the value, or null: what it computes is out of reach.
static void emit_copy(const copier *c, MlirValue value, MlirOperation scope, MlirValue live) {
  tk_builder *b = c->b;
  MlirOperation op = tk_definer(value);
  tk_map map = {0};
  if (!scope.ptr || !tk_contains(scope, op)) scope = op;
  if (tk_is(op, "arith.constant")) {
    tk_map_value(b, &map, tk_operand(c->store, 0), arith_zero(b, tk_type(value)));
    tk_clone(b, c->store, &map);
  } else if (!tk_is(op, "scf.if")) {
    MlirValue index = tk_recompute(b, tk_operand(op, 1), scope, &map);
    copy_from(c, tk_operand(op, 0), index, tk_piece_of_copy(c->store, op), live);
  } else if (is_plain_guard(c, value)) {
    MlirValue condition = tk_recompute(b, tk_operand(op, 0), scope, &map);
    emit_copy(c, tk_yielded_by_side(value, 0), scope, tk_and(b, live, condition));
  } else {
    MlirValue condition = tk_recompute(b, tk_operand(op, 0), scope, &map);
    MlirOperation branch = scf_if(b, condition, (tk_types){0});
    emit_copy(c, tk_yielded_by_side(value, 0), scope, live);
    scf_else(b, branch);
    emit_copy(c, tk_yielded_by_side(value, 1), scope, live);
  }
}

static void convert_store(tk_builder *b, MlirOperation store) {
  MlirValue value = tk_operand(store, 0), target = tk_operand(store, 1);
  copier c = {b, store, tk_byte_size(tk_type(value))};
  tk_move_before(b, store);
  if (tk_address_space(target) != TK_SHARED_SPACE || !tk_is_plain_copy(b, store, is_global)) return;
  emit_copy(&c, value, (MlirOperation){0}, (MlirValue){0});
  tk_erase(b, store);
}

static bool is_pipeline_op(MlirOperation op) {
  return tk_is(op, "tk.fetch") || tk_is(op, "tk.await");
}

static bool convert_kernel(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops ops = tk_collect_inside_out(b->arena, kernel, NULL), markers = {0};
  TK_EACH (op, ops) {
    if (is_pipeline_op(op)) TK_PUSH(b->arena, markers, op);
    if ((tk_is(op, "memref.store") || tk_is(op, "vector.store")) &&
        tk_enclosing(op, "tk.fetch").ptr)
      convert_store(b, op);
  }
  TK_EACH (op, markers) {
    tk_move_before(b, op);
    if (tk_is(op, "tk.fetch")) {
      tk_take_block(b, tk_body(op));
      llvm_call_intrinsic(b, "llvm.nvvm.cp.async.commit.group", TK_NO_VALUES, (tk_types){0});
    } else {
      MlirValue pending = arith_int(b, tk_integer_type(b, 32), tk_integer_of(op, "pending"));
      llvm_call_intrinsic(b, "llvm.nvvm.cp.async.wait.group", TK_VALUES(pending), (tk_types){0});
    }
    tk_erase(b, op);
  }
  tk_tidy(run, kernel);  // the loads are dead now
  return true;
}

static bool async_copies(tk_run *run, MlirOperation module) {
  MlirOperation kernels = tk_kernel_module(module);
  if (!kernels.ptr || !tk_find(kernels, is_pipeline_op).ptr) return true;
  if (!tk_starts_with(tk_string_of(kernels, "tk.target"), "cuda"))
    return tk_error(kernels, "these kernels lack CUDA's calling convention; run --tk-cuda-abi");
  TK_EACH_OP (op, tk_body(kernels))
    if (tk_find(op, is_pipeline_op).ptr && !convert_kernel(run, op)) return false;
  return true;
}

const tk_pass tk_async_copies_pass = {.name = "tk-async-copies",
                                      .summary = "Turn a pipeline's copies into cp.async",
                                      .default_target = "cuda",
                                      .needs_llvm = true,
                                      .on_module = async_copies};
