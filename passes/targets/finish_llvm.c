// Ends the lowering to LLVM, NVVM or ROCDL with upstream's conversions. A nested pipeline would
// run those on every gpu.module, whoever's it is.
#include "passes/passes.h"
#include "passes/targets/cuda/map_parameters.h"

// Upstream's conversions for GPUs merge blocks that differ only in their operands, which in a chain
// of guards takes minutes and makes thousands of phis. So they run before there are any blocks.
#define TO_NVVM "convert-vector-to-llvm,convert-gpu-to-nvvm{allow-pattern-rollback=0}"
// With the patterns of nvvm among the others, as after a compilation for CUDA, upstream would make
// an intrinsic of tanh, which AMD's back end lacks.
#define TO_ROCDL            \
  "convert-vector-to-llvm," \
  "convert-gpu-to-rocdl{allowed-dialects=arith,cf,func,index,math,memref,ub,vector}"
#define TO_BLOCKS \
  "convert-scf-to-cf,convert-to-llvm{allow-pattern-rollback=0},reconcile-unrealized-casts"
#define TO_LLVM "convert-vector-to-llvm," TO_BLOCKS

static bool is_unconverted(MlirOperation op) {
  return !tk_is(op, "gpu.module") && !tk_starts_with(tk_name(op), "llvm.") &&
         !tk_starts_with(tk_name(op), "nvvm.") && !tk_starts_with(tk_name(op), "rocdl.");
}

static void tidy_functions(tk_run *run, MlirOperation kernels) {
  TK_EACH_OP (op, tk_body(kernels))
    if ((tk_is(op, "gpu.func") || tk_is(op, "llvm.func")) && tk_body(op).ptr) tk_tidy(run, op);
}

// Matrix instructions have just been spelled out one by one, with much that they share. The
// conversion then unpacks a memref for each access.
static bool convert_for_gpu(tk_run *run, MlirOperation kernels, const char *conversion) {
  tidy_functions(run, kernels);
  if (!tk_run_passes(run, kernels, conversion)) return false;
  tidy_functions(run, kernels);
  tk_erase_dead(&run->builder, kernels);  // descriptors, which would make local storage escape
  return tk_run_passes(run, kernels, TO_BLOCKS);
}

// An op that convert-to-llvm takes as it is. Only convert-vector-to-llvm takes the others apart.
static bool is_plain_vector_op(MlirOperation op) {
  static const char *const names[] = {
      "vector.load",    "vector.store",  "vector.maskedload",    "vector.maskedstore",
      "vector.shuffle", "vector.fma",    "vector.from_elements", "vector.reduction",
      "vector.extract", "vector.insert", "vector.bitcast",       "vector.step"};
  for (int i = 0; i < tk_operand_count(op) + tk_result_count(op); i++) {
    MlirValue value =
        i < tk_operand_count(op) ? tk_operand(op, i) : tk_result(op, i - tk_operand_count(op));
    if (mlirTypeIsAVector(tk_type(value)) && tk_rank(value) != 1) return false;
  }
  if (tk_is(op, "vector.broadcast")) return !mlirTypeIsAVector(tk_type(tk_operand(op, 0)));
  for (int i = 0; i < TK_COUNT(names); i++)
    if (tk_equal(tk_name(op), names[i])) return true;
  return false;
}

// Upstream makes an LLVMContext to learn the alignment of each access that states none.
static void state_alignment(tk_builder *b, MlirOperation op) {
  MlirValue buffer = tk_access_of(op).memref;
  if (buffer.ptr && !tk_has(op, "alignment") && !mlirTypeIsAVector(tk_element_type(buffer)))
    tk_set(op, "alignment", tk_i64_attr(b->context, tk_byte_size(tk_element_type(buffer))));
}

static void spell_out_step(tk_builder *b, MlirOperation step) {
  tk_integers lanes = {0};
  while (lanes.count < tk_lanes(tk_type(tk_result(step, 0)))) TK_PUSH(b->arena, lanes, lanes.count);
  tk_move_before(b, step);
  tk_replace(b, step, TK_VALUES(arith_ints(b, b->index_type, lanes)));
}

// What is left to fold for a CPU, LLVM folds in less time than MLIR. Most kernels also need nothing
// of convert-vector-to-llvm, which takes as long as all the other conversions.
static bool convert_for_cpu(tk_run *run, MlirOperation kernels, const char *conversion) {
  tk_builder *b = &run->builder;
  bool are_plain = true;
  tk_ops ops = tk_collect(b->arena, kernels, NULL);
  TK_EACH (op, ops) {
    if (!tk_starts_with(tk_name(op), "vector.")) continue;
    if (!is_plain_vector_op(op))
      are_plain = false;
    else if (tk_is(op, "vector.step"))
      spell_out_step(b, op);
    else
      state_alignment(b, op);
  }
  return tk_run_passes(run, kernels, are_plain ? TO_BLOCKS : conversion);
}

static bool finish(tk_run *run, MlirOperation module, const char *backend, const char *conversion) {
  MlirOperation kernels = tk_kernel_module(module);
  if (!kernels.ptr) return true;
  if (!tk_starts_with(tk_string_of(kernels, "tk.target"), backend))
    return tk_error(kernels, "these kernels lack the calling convention of %s; run --tk-%s-abi",
                    backend, backend);
  if (!tk_find(kernels, is_unconverted).ptr) return true;
  return (tk_equal(backend, "cpu") ? convert_for_cpu : convert_for_gpu)(run, kernels, conversion);
}

static bool finish_llvm(tk_run *run, MlirOperation module) {
  return finish(run, module, "cpu", TO_LLVM);
}

static bool finish_nvvm(tk_run *run, MlirOperation module) {
  if (!finish(run, module, "cuda", TO_NVVM)) return false;
  if (tk_kernel_module(module).ptr) tk_pass_maps_by_value(&run->builder, tk_kernel_module(module));
  return true;
}

static bool finish_rocdl(tk_run *run, MlirOperation module) {
  return finish(run, module, "rocm", TO_ROCDL);
}

// A pass for each, so that a compilation loads only the dialects of its own target.
// convert-vector-to-llvm asks for tensor, and so for linalg, but makes no op of those from buffers.
const tk_pass tk_finish_llvm_pass = {.name = "tk-finish-llvm",
                                     .summary = "Convert the CPU's kernels to the llvm dialect",
                                     .upstream_passes = "gpu.module(" TO_BLOCKS ")",
                                     .on_module = finish_llvm};

const tk_pass tk_finish_nvvm_pass = {.name = "tk-finish-nvvm",
                                     .summary = "Convert CUDA's kernels to the nvvm dialect",
                                     .upstream_passes = "gpu.module(" TO_NVVM "," TO_BLOCKS ")",
                                     .on_module = finish_nvvm};

const tk_pass tk_finish_rocdl_pass = {.name = "tk-finish-rocdl",
                                      .summary = "Convert ROCm's kernels to the rocdl dialect",
                                      .upstream_passes = "gpu.module(" TO_ROCDL "," TO_BLOCKS ")",
                                      .on_module = finish_rocdl};
