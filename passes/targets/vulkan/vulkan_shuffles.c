// Lowers a shuffle both ways, since only the driver knows whether a subgroup will hold it.
//   gpu.shuffle %v width 16  =>  if subgroup size >= 16 { subgroup shuffle } else { shared storage
//   }
// The size is a specialization constant, so a pipeline keeps only one side.
#include "passes/gpu/lowering.h"
#include "passes/gpu/shuffle.h"
#include "passes/passes.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

enum { LARGEST_SUBGROUP = 128 };

typedef struct {
  tk_shuffler shuffler;
  int64_t width;
} subgroup_shuffler;

static MlirValue exchange_either_way(tk_shuffler *s, MlirValue word, MlirValue source) {
  tk_builder *b = s->b;
  MlirValue size = tk_vulkan_subgroup_size(b);
  MlirValue holds = arith_cmpi_int(b, TK_UGE, size, ((subgroup_shuffler *)s)->width);
  MlirOperation branch = scf_if(b, holds, TK_TYPES(tk_type(word)));
  MlirValue lane = tk_and(b, source, tk_binary_int(b, "arith.subi", size, 1));
  MlirAttribute scope = tk_parse_attr(b, "#spirv.scope<Subgroup>");
  scf_yield(
      b, TK_VALUES(TK_VALUE(b, tk_type(word), "spirv.GroupNonUniformShuffle", TK_VALUES(word, lane),
                            .attributes = TK_ATTRIBUTES({"execution_scope", scope}))));
  scf_else(b, branch);
  scf_yield(b, TK_VALUES(tk_exchange_in_storage(s, word, source)));
  tk_move_after(b, branch);
  return tk_result(branch, 0);
}

// Wider shuffles, and malformed ones, are left to --tk-lower-shuffles.
static bool vulkan_shuffles(tk_run *run, MlirOperation kernel) {
  subgroup_shuffler s = {{&run->builder, kernel}};
  tk_ops shuffles = tk_collect(run->builder.arena, kernel, "gpu.shuffle");
  TK_EACH (op, shuffles) {
    s.width = tk_shuffle_width(op);
    if (s.width > 0 && LARGEST_SUBGROUP % s.width == 0 &&
        tk_thread_count(tk_block_of(kernel)) % s.width == 0 && !tk_is_used(tk_result(op, 1)))
      tk_lower_shuffle(&s.shuffler, op, exchange_either_way);
  }
  int64_t bytes;
  return !s.shuffler.slots.ptr || tk_check_shared_size(run, kernel, &bytes);
}

const tk_pass tk_vulkan_shuffles_pass = {
    .name = "tk-vulkan-shuffles",
    .summary = "Lower shuffles to subgroup operations, with shared storage to fall back on",
    .default_target = "vulkan",
    .needs_spirv = true,
    .on_kernel = vulkan_shuffles};
