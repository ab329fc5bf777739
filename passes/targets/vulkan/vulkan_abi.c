// Gives each kernel the Vulkan convention of <tk/abi.h>, and leaves no memref in it. Upstream's
// conversion does the rest. Expects scalars, but for aligned accesses of whole quads.
#include "dialect/cooperative.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

#include <tk/abi.h>

// The scalars, and the buffers' offsets.
typedef struct {
  MlirValue array;
  const char *storage;
} argument_words;

static const char *symbol_of(tk_builder *b, MlirOperation kernel, const char *what, int number) {
  return tk_format(b->arena, "%s_%s%d", tk_string_of(kernel, "sym_name"), what, number);
}

static argument_words declare_words(tk_builder *b, MlirOperation kernel, int count, int binding) {
  const char *name = tk_format(b->arena, "%s_arguments", tk_string_of(kernel, "sym_name"));
  bool spills = 4 * count > TK_VULKAN_PUSH_BYTES;
  const char *storage = spills ? "StorageBuffer" : "PushConstant";
  MlirType i32 = tk_integer_type(b, 32);
  MlirType type =
      spirv_type(b, "!spirv.ptr<!spirv.struct<(!spirv.array<%d x i32, stride=4> [0]), Block>, %s>",
                 count, storage);
  tk_attributes place = TK_ATTRIBUTES({"descriptor_set", mlirIntegerAttrGet(i32, 0)},
                                      {"binding", mlirIntegerAttrGet(i32, binding)},
                                      {"non_writable", mlirUnitAttrGet(b->context)});
  return (argument_words){spirv_global(b, name, type, spills ? place : (tk_attributes){0}),
                          storage};
}

static MlirValue load_word(tk_builder *b, argument_words words, int word) {
  MlirType i32 = tk_integer_type(b, 32);
  MlirValue index = arith_int(b, i32, word);
  return spirv_load(b, spirv_element(b, words.array, index, i32, words.storage), i32);
}

static MlirValue load_scalar(tk_builder *b, argument_words words, int word, MlirType type) {
  MlirValue bits = load_word(b, words, word);
  if (tk_bit_width(type) == 64) {
    MlirType i64 = tk_integer_type(b, 64);
    MlirValue low = tk_convert(b, "arith.extui", bits, i64);
    MlirValue high = tk_convert(b, "arith.extui", load_word(b, words, word + 1), i64);
    bits = tk_binary(b, "arith.ori", low, tk_binary_int(b, "arith.shli", high, 32));
  }
  return tk_scalar_from_bits(b, bits, type);
}

static bool stays_unchanged(MlirOperation kernel, int buffer) {
  return tk_argument_attribute(kernel, buffer, "llvm.noalias").ptr;  // from --tk-mark-read-only
}

// SPIR-V takes bindings to be distinct memory, unless it is told otherwise.
static bool may_work_in_place(tk_arena *arena, MlirOperation kernel, int buffers) {
  for (int n = 0; n < buffers; n++)
    if (!stays_unchanged(kernel, n) &&
        !tk_vulkan_is_written(arena, tk_argument(tk_body(kernel), n)))
      return true;
  return false;
}

// A Vulkan binding is under 4 GiB, so only bytes can number 2^31. A Metal buffer may be larger.
static int address_bits(const tk_run *run, MlirOperation kernel, MlirValue buffer) {
  if (tk_has(kernel, TK_INDEX_BITS) && tk_integer_of(kernel, TK_INDEX_BITS) == 32) return 32;
  return run->target.backend == TK_METAL || tk_byte_size(tk_element_type(buffer)) == 1 ? 64 : 32;
}

static void lower_arguments(tk_run *run, MlirOperation kernel, bool threads_meet) {
  tk_builder *b = &run->builder;
  tk_values arguments = tk_arguments(b->arena, tk_body(kernel), 0);
  int parameters = tk_parameter_count(kernel), buffers = 0;
  while (buffers < parameters && tk_is_memref(arguments.items[buffers])) buffers++;
  int scalar_words = 2 * (parameters - buffers);
  bool has_matrices = tk_find(kernel, tk_is_cooperative_step).ptr;
  bool in_place = may_work_in_place(b->arena, kernel, buffers);
  tk_move_before(b, tk_first(tk_body(kernel)));
  argument_words words = {0};
  if (parameters) words = declare_words(b, kernel, scalar_words + buffers, buffers);
  // Each step may erase the op that the cursor rests on.
  MlirOperation end = TK_OP(b, "gpu.return");
  tk_move_before(b, end);
  TK_EACH (argument, arguments) {
    if (argument_at < buffers) {
      tk_vulkan_binding binding = {argument_at, load_word(b, words, scalar_words + argument_at),
                                   address_bits(run, kernel, argument),
                                   .is_aliased = in_place && !stays_unchanged(kernel, argument_at),
                                   .is_coherent = threads_meet};
      tk_vulkan_lower_buffer(b, argument, symbol_of(b, kernel, "buffer", argument_at), binding);
    } else if (argument_at < parameters) {
      MlirValue scalar = load_scalar(b, words, 2 * (argument_at - buffers), tk_type(argument));
      mlirValueReplaceAllUsesOfWith(argument, scalar);
    } else {
      tk_vulkan_lower_shared(b, argument, symbol_of(b, kernel, "shared", argument_at - parameters),
                             has_matrices);
    }
  }
  tk_erase(b, end);
  for (int i = arguments.count - 1; i >= 0; i--)
    mlirBlockEraseArgument(tk_body(kernel), (unsigned)i);
  tk_unset(kernel, "arg_attrs");
  tk_unset(kernel, "workgroup_attributions");
  tk_set_function_type(b, kernel, (tk_types){0});
}

static void lower_locals(tk_builder *b, MlirOperation kernel) {
  tk_ops allocas = tk_collect(b->arena, kernel, "memref.alloca");
  TK_EACH (alloca, allocas) {
    tk_move_before(b, tk_first(tk_body(kernel)));
    tk_vulkan_lower_local(b, tk_result(alloca, 0));
    tk_erase(b, alloca);
  }
}

// What --tk-scalarize leaves: aligned accesses, and the ops that take their lanes apart or gather
// them.
static bool is_part_of_access(MlirOperation op) {
  if (tk_access_of(op).memref.ptr)
    return tk_has(op, "alignment") && (tk_is(op, "vector.load") || tk_is(op, "vector.store"));
  return tk_is(op, "vector.extract") || tk_is(op, "vector.from_elements") ||
         tk_is(op, "vector.broadcast");
}

static bool check_op(MlirOperation op) {
  if (tk_starts_with(tk_name(op), "vector.") && !is_part_of_access(op))
    return tk_error(op, "SPIR-V takes no vectors here; run --tk-scalarize");
  if (tk_is_atomic(op) && (tk_is_local(tk_access_of(op).memref) ||
                           (!tk_region_count(op) && !tk_vulkan_atomic_instruction(op))))
    return tk_error(op, "SPIR-V has no such atomic; run --tk-expand-atomics");
  if (tk_is(op, "gpu.shuffle"))
    return tk_error(op, "shuffles must be lowered first; run --tk-lower-shuffles");
  return true;
}

static bool lower_kernel(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops)
    if (!check_op(op)) return false;
  bool threads_meet = tk_find(kernel, tk_is_barrier).ptr;
  if (run->target.backend == TK_VULKAN) tk_vulkan_hide_constants(b, kernel);
  tk_vulkan_lower_threads(run, kernel);
  lower_locals(b, kernel);
  lower_arguments(run, kernel, threads_meet);
  tk_vulkan_lower_matrices(b, kernel);
  tk_vulkan_work_around(run, kernel);
  return true;
}

static bool vulkan_abi(tk_run *run, MlirOperation module) {
  tk_backend backend = run->target.backend == TK_METAL ? TK_METAL : TK_VULKAN;
  return tk_lower_kernels(run, module, backend, lower_kernel);
}

const tk_pass tk_vulkan_abi_pass = {.name = "tk-vulkan-abi",
                                    .summary = "Give kernels Vulkan's calling convention",
                                    .default_target = "vulkan",
                                    .needs_spirv = true,
                                    .on_module = vulkan_abi};
