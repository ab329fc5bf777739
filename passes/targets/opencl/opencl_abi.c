// Gives each kernel the OpenCL convention of <tk/abi.h>, ready to be printed.
//   a scalar parameter                                =>  an i64 that holds its bits
//   scf.for %b = block_id to %n step grid_dim {...}   =>  its body, where the grid covers %n
//   a product and a sum that may fuse                 =>  math.fma fastmath<contract>
#include "passes/targets/opencl/opencl_abi.h"

#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"

static void widen_scalars(tk_builder *b, MlirOperation kernel) {
  tk_values parameters = tk_arguments(b->arena, tk_body(kernel), 0);
  parameters.count = tk_parameter_count(kernel);
  tk_move_before(b, tk_first(tk_body(kernel)));
  TK_EACH (parameter, parameters) {
    if (tk_is_memref(parameter)) continue;
    MlirType type = tk_type(parameter);
    tk_ops users = tk_users(b->arena, parameter);
    mlirValueSetType(parameter, tk_integer_type(b, 64));
    MlirValue scalar = tk_scalar_from_bits(b, parameter, type);
    TK_EACH (user, users) mlirOperationReplaceUsesOfWith(user, parameter, scalar);
  }
  tk_set_function_type(b, kernel, tk_types_of(b, parameters));
}

// A CPU's OpenCL vectorizes across the threads of a block only where their code has no loop.
static void drop_strides(tk_builder *b, MlirOperation kernel) {
  tk_ops loops = tk_collect_inside_out(b->arena, kernel, "scf.for");
  TK_EACH (loop, loops) {
    if (!tk_has(loop, TK_COVERED) || tk_result_count(loop)) continue;
    tk_move_before(b, loop);
    mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), tk_operand(loop, 0));
    tk_take_block(b, tk_body(loop));
    tk_erase(b, loop);
  }
}

static void ask_for_barrier(tk_builder *b) {
  MlirOperation previous = {0};
  TK_EACH_OP (op, b->at.block) {
    if (op.ptr == b->at.before.ptr) break;
    previous = op;
  }
  if (tk_is_barrier(previous) || tk_is_barrier(b->at.before)) return;
  TK_OP(b, "gpu.barrier", .attributes = TK_ATTRIBUTES({TK_FOR_POCL, mlirUnitAttrGet(b->context)}));
}

// Where the code between two barriers has several ways out, PoCL runs one thread to see which is
// taken, and then wrongly has all follow it through other branches too. So a branch or loop that
// holds a barrier, and which all threads therefore take alike, gets one at each of its edges.
static void isolate_control(tk_builder *b, MlirOperation kernel) {
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (tk_region_count(op) == 0 || !tk_find(op, tk_is_barrier).ptr) continue;
    tk_move_before(b, op);
    ask_for_barrier(b);
    tk_move_after(b, op);
    ask_for_barrier(b);
    for (int region = 0; region < tk_region_count(op) && tk_block(op, region).ptr; region++) {
      tk_move_to_start(b, tk_block(op, region));
      ask_for_barrier(b);
      tk_move_to_end(b, tk_block(op, region));
      ask_for_barrier(b);
    }
  }
}

static bool lower_kernel(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  widen_scalars(b, kernel);
  drop_strides(b, kernel);
  isolate_control(b, kernel);
  // An fma that is here already must round once, whatever its flags.
  tk_ops fused = tk_collect(b->arena, kernel, "math.fma");
  TK_EACH (op, fused) tk_set(op, "fastmath", tk_parse_attr(b, "#arith.fastmath<none>"));
  return tk_run_passes(run, kernel, "math-uplift-to-fma");
}

static bool opencl_abi(tk_run *run, MlirOperation module) {
  return tk_lower_kernels(run, module, TK_OPENCL, lower_kernel);
}

const tk_pass tk_opencl_abi_pass = {.name = "tk-opencl-abi",
                                    .summary = "Give kernels OpenCL's calling convention",
                                    .default_target = "opencl",
                                    .on_module = opencl_abi};
