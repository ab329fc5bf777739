#include "passes/gpu/lowering.h"

#include "dialect/matrix.h"
#include "dialect/warpgroups.h"
#include "passes/gpu/block.h"
#include "passes/gpu/tensor_maps.h"
#include "passes/tiles/unit.h"

#include <mlir-c/Dialect/LLVM.h>

enum { ALIGNED_POINTER = 1 };  // its field in a memref's descriptor

static bool is_launch(MlirOperation op) { return tk_is(op, "gpu.launch_func"); }

static bool is_plain_buffer(tk_arena *arena, MlirValue buffer) {
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users)
    if (!tk_same(tk_access_of(user).memref, buffer) && !tk_is_warpgroup_op(user)) return false;
  return tk_is_flat(buffer);
}

bool tk_check_kernel_buffers(tk_arena *arena, MlirOperation kernel) {
  tk_values values = tk_arguments(arena, tk_body(kernel), 0);
  bool ready = true;
  for (int i = 1; i < tk_parameter_count(kernel); i++)
    ready &= tk_is_memref(values.items[i - 1]) || !tk_is_memref(values.items[i]);
  tk_ops allocas = tk_collect(arena, kernel, "memref.alloca");
  TK_EACH (alloca, allocas) {
    ready &= tk_operand_count(alloca) == 0;
    TK_PUSH(arena, values, tk_result(alloca, 0));
  }
  TK_EACH (value, values) ready &= !tk_is_memref(value) || is_plain_buffer(arena, value);
  return ready || tk_error(kernel, "a kernel takes flat buffers, then scalars, and only loads from "
                                   "and stores to its memory; make it with --tk-to-gpu");
}

bool tk_check_shared_size(tk_run *run, MlirOperation kernel, int64_t *bytes) {
  tk_arena *arena = run->builder.arena;
  tk_values shared = tk_arguments(arena, tk_body(kernel), tk_parameter_count(kernel));
  *bytes = 0;
  TK_EACH (storage, shared) *bytes = tk_saturating_add(*bytes, tk_shared_size(storage));
  return *bytes <= run->target.shared_bytes ||
         tk_error(kernel, "this kernel needs %lld bytes of shared storage; %s allows %lld",
                  (long long)*bytes, tk_target_name(arena, &run->target),
                  (long long)run->target.shared_bytes);
}

bool tk_check_launch_gives(tk_builder *b, MlirOperation kernel, int64_t bytes) {
  const char *name = tk_format(b->arena, "tk.launch.%s", tk_string_of(kernel, "sym_name"));
  MlirOperation launch = tk_lookup(tk_parent(tk_parent(kernel)), name);
  if (!launch.ptr || !tk_has(launch, "tk.launch")) return true;
  MlirAttribute given =
      mlirDictionaryAttrGetElementByName(tk_attribute(launch, "tk.launch"), tk_ref("shared_bytes"));
  return given.ptr == tk_i64_attr(b->context, bytes).ptr ||
         tk_error(kernel, "this kernel's shared storage has changed since its launch was lowered; "
                          "run --tk-lower-shuffles before --tk-lower-launches");
}

static void drop_prefetches(tk_builder *b, MlirOperation kernels) {
  tk_ops hints = tk_collect(b->arena, kernels, "memref.prefetch");
  TK_EACH (hint, hints) tk_erase(b, hint);
}

static bool is_warp_shuffle(MlirOperation op) {
  return tk_is(op, "gpu.shuffle") || tk_is(op, "rocdl.ds_bpermute");
}

// A chip has all of these, or none.
static bool needs_matrix_unit(MlirOperation op) {
  const char *name = tk_is(op, "llvm.call_intrinsic") ? tk_string_of(op, "intrin") : "";
  return tk_is_warp_op(op) || tk_is(op, "tk.fetch") || strstr(name, ".mma.") ||
         strstr(name, ".mfma.") || strstr(name, ".ldmatrix.") || strstr(name, ".cp.async.");
}

static bool is_f16_mfma(MlirOperation op) {
  return tk_is(op, "llvm.call_intrinsic") &&
         tk_equal(tk_string_of(op, "intrin"), "llvm.amdgcn.mfma.f32.16x16x16f16");
}

// Another chip of the family can finish them, unless they count on the size of a warp, or on
// instructions that it lacks.
static bool check_lowered(tk_run *run, MlirOperation kernels, const char *lowered) {
  tk_arena *arena = run->builder.arena;
  tk_target target;
  if (tk_target_parse(arena, lowered, &target) || target.backend != run->target.backend)
    return tk_error(kernels, "these kernels are lowered for %s, so they cannot run on %s", lowered,
                    run->target.family);
  MlirOperation special = tk_find(kernels, needs_matrix_unit);
  if (special.ptr && !tk_matrix_unit_of(&run->target))
    return tk_error(special, "this is lowered to an instruction of %s that %s lacks", lowered,
                    tk_target_name(arena, &run->target));
  MlirOperation product = tk_find(kernels, is_f16_mfma);
  if (product.ptr && tk_matrix_unit_flushes(&run->target))
    return tk_error(product, "this is lowered to an instruction of %s that flushes denormals on %s",
                    lowered, tk_target_name(arena, &run->target));
  MlirOperation shuffle = tk_find(kernels, is_warp_shuffle);
  return !shuffle.ptr || target.warp_threads == run->target.warp_threads ||
         tk_error(shuffle, "this shuffle is lowered for the %d lanes of %s, and %s has %d",
                  target.warp_threads, lowered, tk_target_name(arena, &run->target),
                  run->target.warp_threads);
}

bool tk_lower_kernels(tk_run *run, MlirOperation module, tk_backend backend,
                      bool (*lower)(tk_run *run, MlirOperation kernel)) {
  tk_builder *b = &run->builder;
  if (run->target.backend != backend)
    return tk_error(module, "this lowering is not for target '%s'", run->target.family);
  MlirOperation kernels = tk_kernel_module(module);
  if (!kernels.ptr) return true;
  const char *lowered = tk_string_of(kernels, "tk.target");
  if (lowered[0]) return check_lowered(run, kernels, lowered);
  TK_EACH_OP (op, tk_body(module))
    if (tk_is_host_function(op) && tk_find(op, is_launch).ptr)
      return tk_error(op, "launches must be lowered before kernels; run --tk-lower-launches");
  if (backend != TK_CPU) drop_prefetches(b, kernels);
  TK_EACH_OP (op, tk_body(kernels))
    if (tk_is(op, "gpu.func") &&
        !(tk_check_tensor_maps(run, op) && tk_check_kernel_buffers(b->arena, op) && lower(run, op)))
      return false;
  tk_set(kernels, "tk.target", tk_string_attr(b->context, tk_target_name(b->arena, &run->target)));
  return true;
}

int tk_parameter_count(MlirOperation kernel) {
  MlirType type = mlirTypeAttrGetValue(tk_attribute(kernel, "function_type"));
  return (int)mlirFunctionTypeGetNumInputs(type);
}

MlirValue tk_add_shared_storage(tk_builder *b, MlirOperation kernel, MlirType element,
                                int64_t count) {
  MlirAttribute workgroup = tk_parse_attr(b, "#gpu.address_space<workgroup>");
  MlirValue storage =
      mlirBlockAddArgument(tk_body(kernel), tk_memref_type(element, 1, &count, workgroup), b->loc);
  int attributions = tk_argument_count(tk_body(kernel)) - tk_parameter_count(kernel);
  tk_set(kernel, "workgroup_attributions", tk_i64_attr(b->context, attributions));
  return storage;
}

MlirValue tk_scalar_from_bits(tk_builder *b, MlirValue bits, MlirType type) {
  if (mlirTypeIsAIndex(type)) return tk_convert(b, "arith.index_cast", bits, type);
  if (tk_bit_width(type) == 1) return arith_cmpi_int(b, TK_NE, bits, 0);
  bits = tk_convert(b, "arith.trunci", bits, tk_integer_type(b, tk_bit_width(type)));
  return tk_convert(b, "arith.bitcast", bits, type);
}

MlirType llvm_pointer_type(tk_builder *b) { return mlirLLVMPointerTypeGet(b->context, 0); }

MlirType llvm_struct_type(tk_builder *b, tk_types fields) {
  return mlirLLVMStructTypeLiteralGet(b->context, fields.count, fields.items, false);
}

MlirValue llvm_extractvalue(tk_builder *b, MlirValue whole, int64_t field) {
  MlirAttribute position = mlirDenseI64ArrayGet(b->context, 1, &field);
  return TK_VALUE(b, mlirLLVMStructTypeGetElementType(tk_type(whole), field), "llvm.extractvalue",
                  TK_VALUES(whole), .attributes = TK_ATTRIBUTES({"position", position}));
}

MlirValue llvm_getelementptr(tk_builder *b, MlirValue pointer, MlirType element, MlirValue index) {
  const int32_t dynamic = INT32_MIN;
  MlirValue offset = tk_convert(b, "arith.index_cast", index, tk_integer_type(b, 64));
  return TK_VALUE(b, tk_type(pointer), "llvm.getelementptr", TK_VALUES(pointer, offset),
                  .attributes = TK_ATTRIBUTES(
                      {"rawConstantIndices", mlirDenseI32ArrayGet(b->context, 1, &dynamic)},
                      {"elem_type", mlirTypeAttrGet(element)}));
}

static MlirValue llvm_insertvalue(tk_builder *b, MlirValue whole, int64_t field, MlirValue part) {
  MlirAttribute position = mlirDenseI64ArrayGet(b->context, 1, &field);
  return TK_VALUE(b, tk_type(whole), "llvm.insertvalue", TK_VALUES(whole, part),
                  .attributes = TK_ATTRIBUTES({"position", position}));
}

static MlirType descriptor_type(tk_builder *b, MlirType pointer) {
  MlirType i64 = tk_integer_type(b, 64), one = mlirLLVMArrayTypeGet(i64, 1);
  return llvm_struct_type(b, TK_TYPES(pointer, pointer, i64, one, one));
}

// Accesses to a flat memref read nothing from its descriptor but the aligned pointer.
MlirValue tk_buffer_at(tk_builder *b, MlirValue pointer, MlirType memref) {
  MlirValue descriptor = TK_VALUE(b, descriptor_type(b, tk_type(pointer)), "llvm.mlir.zero");
  return unrealized_cast(b, llvm_insertvalue(b, descriptor, ALIGNED_POINTER, pointer), memref);
}

unsigned tk_address_space(MlirValue buffer) {
  MlirAttribute space = mlirMemRefTypeGetMemorySpace(tk_type(buffer));
  return space.ptr && mlirAttributeIsAInteger(space) ? (unsigned)mlirIntegerAttrGetValueInt(space)
                                                     : 0;
}

MlirValue tk_pointer_to(tk_builder *b, MlirValue buffer) {
  MlirType type = descriptor_type(b, mlirLLVMPointerTypeGet(b->context, tk_address_space(buffer)));
  return llvm_extractvalue(b, unrealized_cast(b, buffer, type), ALIGNED_POINTER);
}

MlirOperation llvm_call_intrinsic(tk_builder *b, const char *name, tk_values operands,
                                  tk_types results) {
  MlirAttribute segments = tk_segments_attr(b, 2, (int32_t[]){operands.count, 0});
  return TK_OP(b, "llvm.call_intrinsic", operands, results,
               .attributes = TK_ATTRIBUTES({"intrin", tk_string_attr(b->context, name)},
                                           {"operandSegmentSizes", segments},
                                           {"op_bundle_sizes", tk_segments_attr(b, 0, NULL)}));
}
