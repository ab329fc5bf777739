// Converts the kernels to the spirv dialect with upstream's passes, and adds what those leave out.
// They would take any gpu.module for their own, so they run on a copy that stands alone.
#include "passes/gpu/block.h"
#include "passes/passes.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

#include <mlir-c/Pass.h>

// All that a kernel may use. The module declares only what it does use, and the driver checks that.
static const char environment[] =
    "#spirv.target_env<#spirv.vce<v1.3, [Shader, Int8, Int16, Int64, Float16, Float64, "
    "Int64Atomics, StorageBuffer8BitAccess, StorageBuffer16BitAccess, SignedZeroInfNanPreserve, "
    "GroupNonUniformShuffle], [SPV_KHR_storage_buffer_storage_class, SPV_KHR_8bit_storage, "
    "SPV_KHR_16bit_storage, SPV_KHR_float_controls]>, api=Vulkan, #spirv.resource_limits<>>";

// The driver is not left free to fuse, so what may be fused is fused here.
static const char conversion[] = "gpu.module(gpu.func(math-uplift-to-fma,convert-math-to-spirv)),"
                                 "convert-gpu-to-spirv{use-64bit-index=true}";
static const char completion[] =
    "reconcile-unrealized-casts,spirv-lower-abi-attrs,spirv-update-vce";

static void ignore(MlirStringRef text, void *user) { (void)text, (void)user; }

static bool run_apart(MlirOperation root, const char *pipeline) {
  MlirPassManager passes =
      mlirPassManagerCreateOnOperation(mlirOperationGetContext(root), tk_ref(tk_name(root)));
  // The result is verified once, after this pass.
  mlirPassManagerEnableVerifier(passes, false);
  bool ok = mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
      mlirPassManagerGetAsOpPassManager(passes), tk_ref(pipeline), ignore, NULL));
  ok = ok ? mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(passes, root))
          : tk_error(root, "this MLIR lacks a pass that tk needs, of %s", pipeline);
  mlirPassManagerDestroy(passes);
  return ok;
}

static bool is_while(MlirOperation op) { return tk_is(op, "scf.while"); }

// Expansions and atomics add loops after the launch has counted its steps.
static void mark_uncounted_loops(tk_builder *b, MlirOperation kernel, MlirOperation function) {
  if (tk_has(kernel, TK_UNCOUNTED_LOOPS) || tk_find(kernel, is_while).ptr)
    tk_set(function, "function_control", tk_parse_attr(b, "#spirv.function_control<DontInline>"));
}

static bool is_wide_atomic(MlirOperation op) {
  return tk_starts_with(tk_name(op), "spirv.Atomic") &&
         tk_bit_width(tk_type(tk_result(op, 0))) == 64;
}

// Upstream does not see that atomics on 64 bits need a capability. Its list has no C API.
static void require_wide_atomics(tk_builder *b, MlirOperation converted) {
  tk_printout old = {b->arena, {0}};
  mlirAttributePrint(tk_attribute(converted, "vce_triple"), tk_add_piece, &old);
  int list = (int)strcspn(old.bytes.items, "[") + 1;
  tk_set(converted, "vce_triple",
         tk_parse_attr(b, tk_format(b->arena, "%.*sInt64Atomics, %s", list, old.bytes.items,
                                    old.bytes.items + list)));
}

static bool convert(tk_run *run, MlirOperation kernels, MlirOperation apart) {
  tk_builder *b = &run->builder;
  MlirAttribute target = tk_parse_attr(b, environment);
  TK_EACH_OP (op, tk_body(kernels))
    if (tk_is(op, "gpu.func")) tk_tidy(run, op);
  tk_move_to_end(b, tk_body(apart));
  tk_set(tk_clone(b, kernels, &(tk_map){0}), "spirv.target_env", target);
  if (!run_apart(apart, conversion)) return false;
  MlirOperation converted = tk_collect(b->arena, apart, "spirv.module").items[0];
  tk_ops functions = tk_collect(b->arena, converted, "spirv.func");
  TK_EACH (function, functions) {
    if (run->target.backend == TK_METAL) break;  // whose source says both in its own words
    MlirOperation kernel = tk_lookup(kernels, tk_string_of(function, "sym_name"));
    if (!tk_is(kernel, "gpu.func")) continue;
    tk_vulkan_keep_floats_exact(b, function);
    mark_uncounted_loops(b, kernel, function);
  }
  tk_set(converted, "spirv.target_env", target);
  if (!run_apart(converted, completion)) return false;
  if (tk_find(converted, is_wide_atomic).ptr) require_wide_atomics(b, converted);
  TK_EACH_OP (op, tk_body(kernels)) tk_erase(b, op);
  tk_move_to_end(b, tk_body(kernels));
  tk_take(b, converted);
  return true;
}

static bool finish_spirv(tk_run *run, MlirOperation module) {
  MlirOperation kernels = tk_kernel_module(module);
  if (!kernels.ptr || tk_is(tk_first(tk_body(kernels)), "spirv.module")) return true;
  const char *lowered = tk_string_of(kernels, "tk.target");
  if (!tk_equal(lowered, "vulkan") && !tk_equal(lowered, "metal"))
    return tk_error(kernels, "these kernels lack Vulkan's convention; run --tk-vulkan-abi");
  MlirModule apart = mlirModuleCreateEmpty(tk_loc(kernels));
  bool ok = convert(run, kernels, mlirModuleGetOperation(apart));
  mlirModuleDestroy(apart);
  return ok;
}

const tk_pass tk_finish_spirv_pass = {.name = "tk-finish-spirv",
                                      .summary = "Convert the kernels to SPIR-V, with IEEE floats",
                                      .default_target = "vulkan",
                                      .needs_spirv = true,
                                      .on_module = finish_spirv};
