// A workgroup is one row of threads, whatever the block's shape, and each thread works out its ids
// from its number. That leaves the driver free to say what the number is: see <tk/abi.h>.
#include "passes/gpu/block.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

#include <tk/abi.h>

static MlirValue built_in(tk_builder *b, const char *name, MlirType type) {
  MlirType pointer = spirv_type(b, "!spirv.ptr<%s, Input>", tk_spell(type).text);
  MlirValue variable = spirv_global(b, tk_format(b->arena, "built_in_%s", name), pointer,
                                    TK_ATTRIBUTES({"built_in", tk_string_attr(b->context, name)}));
  return spirv_load(b, variable, type);
}

static MlirValue built_in_along(tk_builder *b, const char *name, int axis) {
  MlirType i32 = tk_integer_type(b, 32);
  MlirValue all = built_in(b, name, tk_vector_type(TK_AXES, i32));
  MlirAttribute indices = tk_parse_attr(b, tk_format(b->arena, "[%d : i32]", axis));
  return TK_VALUE(b, i32, "spirv.CompositeExtract", TK_VALUES(all),
                  .attributes = TK_ATTRIBUTES({"indices", indices}));
}

MlirValue tk_vulkan_subgroup_size(tk_builder *b) {
  return spirv_specialization(b, "subgroup_size", TK_VULKAN_SUBGROUP_SIZE);
}

MlirValue tk_vulkan_workgroup_id(tk_builder *b, int axis) {
  return built_in_along(b, "WorkgroupId", axis);
}

static bool is_subgroup_shuffle(MlirOperation op) {
  return tk_starts_with(tk_name(op), "spirv.GroupNonUniformShuffle");
}

// Lanes have no fixed relation to invocation ids, so where lanes matter they give the number.
static MlirValue number_by_subgroup(tk_builder *b, MlirValue invocation) {
  MlirType i32 = tk_type(invocation);
  MlirValue size = tk_vulkan_subgroup_size(b);
  MlirValue first = tk_binary(b, "arith.muli", built_in(b, "SubgroupId", i32), size);
  MlirValue number =
      tk_binary(b, "arith.addi", first, built_in(b, "SubgroupLocalInvocationId", i32));
  return arith_select(b, arith_cmpi_int(b, TK_EQ, size, 0), invocation, number);
}

static MlirValue thread_number(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  MlirValue invocation = built_in_along(b, "LocalInvocationId", 0);
  if (tk_find(kernel, is_subgroup_shuffle).ptr) return number_by_subgroup(b, invocation);
  if (run->target.backend != TK_VULKAN || tk_find(kernel, tk_is_barrier).ptr ||
      tk_thread_count(tk_block_of(kernel)) <= TK_VULKAN_PORTABLE_THREADS)
    return invocation;
  return tk_binary(b, "arith.addi", invocation,
                   spirv_specialization(b, "first_thread", TK_VULKAN_FIRST_THREAD));
}

static bool is_loop(MlirOperation op) { return tk_is(op, "scf.for") || tk_is(op, "scf.while"); }

// llvmpipe fills a workgroup's last vector with lanes that have no effects, but do take its loops.
// With a number past the block, one could loop until Mesa 22.3 ends the loops of all the others.
static MlirValue keep_within_block(tk_run *run, MlirOperation kernel, MlirValue number) {
  enum { MOST_LANES = 16 };
  int64_t threads = tk_thread_count(tk_block_of(kernel));
  if (run->target.backend != TK_VULKAN || threads % MOST_LANES == 0 ||
      !tk_find(kernel, is_loop).ptr)
    return number;
  return tk_binary_int(&run->builder, "arith.minui", number, threads - 1);
}

static MlirValue thread_id(tk_builder *b, MlirValue number, tk_block_shape block, int axis) {
  int64_t before = 1;
  for (int lower = 0; lower < axis; lower++) before *= block.size[lower];
  MlirValue id = tk_binary_int(b, "arith.divui", number, before);
  if (before * block.size[axis] == tk_thread_count(block)) return id;
  return tk_binary_int(b, "arith.remui", id, block.size[axis]);
}

// gpu.barrier would order workgroup memory only, and threads also talk through buffers.
static void lower_barrier(tk_builder *b, MlirOperation op) {
  MlirAttribute scope = tk_parse_attr(b, "#spirv.scope<Workgroup>");
  MlirAttribute semantics =
      tk_parse_attr(b, "#spirv.memory_semantics<AcquireRelease|UniformMemory|WorkgroupMemory>");
  TK_OP(b, "spirv.ControlBarrier",
        .attributes = TK_ATTRIBUTES({"execution_scope", scope}, {"memory_scope", scope},
                                    {"memory_semantics", semantics}));
  tk_erase(b, op);
}

static MlirValue lowered_id(tk_builder *b, MlirOperation op, MlirValue number,
                            tk_block_shape block) {
  if (tk_is(op, "gpu.thread_id")) return thread_id(b, number, block, tk_gpu_axis(b, op));
  if (tk_is(op, "gpu.block_id")) return tk_vulkan_workgroup_id(b, tk_gpu_axis(b, op));
  if (tk_is(op, "gpu.grid_dim")) return built_in_along(b, "NumWorkgroups", tk_gpu_axis(b, op));
  return (MlirValue){0};
}

void tk_vulkan_lower_threads(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_block_shape block = tk_block_of(kernel);
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  tk_move_before(b, tk_first(tk_body(kernel)));
  MlirValue number = keep_within_block(run, kernel, thread_number(run, kernel));
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    MlirValue id = lowered_id(b, op, number, block);
    if (id.ptr)
      tk_replace(b, op, TK_VALUES(tk_convert(b, "arith.index_castui", id, b->index_type)));
    else if (tk_is(op, "gpu.barrier"))
      lower_barrier(b, op);
  }
  tk_unset(kernel, "known_block_size");
  tk_set(kernel, "spirv.entry_point_abi",
         tk_parse_attr(b, tk_format(b->arena, "#spirv.entry_point_abi<workgroup_size = [%d, 1, 1]>",
                                    (int)tk_thread_count(block))));
}
