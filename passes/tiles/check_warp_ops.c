// Refuses the matrix instructions that the target does not have. They can only be left from
// scheduling for another, or written by hand.
#include "dialect/matrix.h"
#include "dialect/warpgroups.h"
#include "passes/gpu/block.h"
#include "passes/gpu/tensor_maps.h"
#include "passes/passes.h"
#include "passes/tiles/unit.h"

static bool check_warp_ops(tk_run *run, MlirOperation kernel) {
  if (!tk_check_tensor_maps(run, kernel)) return false;
  const tk_matrix_instruction *unit = tk_matrix_unit_of(&run->target);
  tk_ops ops = tk_collect(run->builder.arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (tk_is_warpgroup_op(op) &&
        (tk_needs_hopper(op) ? !run->target.has_warpgroups : run->target.backend != TK_CUDA))
      return tk_error(op, "%s has no instruction for this %s; schedule the source for that target",
                      tk_target_name(run->builder.arena, &run->target), tk_name(op));
    if (!tk_is_warp_op(op)) continue;
    const tk_matrix_instruction *row = tk_is(op, "tk.mma") ? tk_instruction_of_mma(op) : NULL;
    if (!unit ||
        !(row ? tk_find_matrix_instruction(&run->target, row->kind) == row : unit->loads_matrices))
      return tk_error(op, "%s has no instruction for this %s; schedule the source for that target",
                      tk_target_name(run->builder.arena, &run->target), tk_name(op));
    if (tk_block_of(kernel).size[0] % unit->lanes)
      return tk_error(op, "%s needs whole warps of %d threads along x", tk_name(op), unit->lanes);
  }
  return true;
}

const tk_pass tk_check_warp_ops_pass = {.name = "tk-check-warp-ops",
                                        .summary =
                                            "Refuse the matrix instructions that the target lacks",
                                        .on_kernel = check_warp_ops};
