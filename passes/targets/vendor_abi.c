// Puts each of a kernel's buffers at a bare pointer into its address space, and lowers the shuffles
// and atomics. Upstream's own bare-pointer convention refuses a memref of dynamic size.
#include "passes/targets/vendor_abi.h"

#include "base/lowering.h"

#include <mlir-c/Dialect/LLVM.h>

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 };  // for both vendors

// Upstream's conversion of vector ops knows address spaces only by number.
static MlirType in_space(tk_builder *b, MlirValue buffer, unsigned space) {
  int64_t count = tk_static_extent(buffer, 0);
  return tk_memref_type(tk_element_type(buffer), 1, &count, tk_i64_attr(b->context, space));
}

// An i1 comes as a byte, whatever the back end would make of it.
static void lower_parameter(tk_builder *b, MlirValue parameter) {
  if (!tk_is_memref(parameter) && !tk_same_type(tk_type(parameter), b->bool_type)) return;
  tk_ops users = tk_users(b->arena, parameter);
  MlirValue value;
  if (tk_is_memref(parameter)) {
    MlirType type = in_space(b, parameter, GLOBAL_SPACE);
    mlirValueSetType(parameter, mlirLLVMPointerTypeGet(b->context, GLOBAL_SPACE));
    value = tk_buffer_at(b, parameter, type);
  } else {
    mlirValueSetType(parameter, tk_integer_type(b, 8));
    value = tk_scalar_from_bits(b, parameter, b->bool_type);
  }
  TK_EACH (user, users) mlirOperationReplaceUsesOfWith(user, parameter, value);
}

// With no bytes it stands for those that the launch gives.
static MlirValue declare_shared(tk_builder *b, MlirOperation kernel, int number, int64_t bytes) {
  const char *name = tk_format(b->arena, "%s_shared%d", tk_string_of(kernel, "sym_name"), number);
  MlirType type = mlirLLVMArrayTypeGet(tk_integer_type(b, 8), (unsigned)bytes);
  MlirAttribute linkage =
      tk_parse_attr(b, bytes ? "#llvm.linkage<internal>" : "#llvm.linkage<external>");
  tk_builder outside = *b;
  tk_move_before(&outside, kernel);
  TK_OP(&outside, "llvm.mlir.global", .regions = 1,
        .attributes = TK_ATTRIBUTES(
            {"sym_name", tk_string_attr(b->context, name)}, {"global_type", mlirTypeAttrGet(type)},
            {"linkage", linkage}, {"alignment", tk_i64_attr(b->context, TK_SHARED_ALIGNMENT)},
            {"addr_space", mlirIntegerAttrGet(tk_integer_type(b, 32), SHARED_SPACE)}));
  MlirAttribute symbol = mlirFlatSymbolRefAttrGet(b->context, tk_ref(name));
  return TK_VALUE(b, mlirLLVMPointerTypeGet(b->context, SHARED_SPACE), "llvm.mlir.addressof",
                  .attributes = TK_ATTRIBUTES({"global_name", symbol}));
}

static void lower_shared_storage(tk_builder *b, MlirOperation kernel, bool is_dynamic) {
  tk_values shared = tk_arguments(b->arena, tk_body(kernel), tk_parameter_count(kernel));
  MlirValue all = is_dynamic ? declare_shared(b, kernel, 0, 0) : (MlirValue){0};
  int64_t offset = 0;
  tk_bytes parts = {0};
  TK_EACH (storage, shared) {
    MlirValue pointer =
        is_dynamic ? llvm_getelementptr(b, all, tk_integer_type(b, 8), arith_index(b, offset))
                   : declare_shared(b, kernel, storage_at, tk_byte_size(tk_type(storage)));
    mlirValueReplaceAllUsesOfWith(storage,
                                  tk_buffer_at(b, pointer, in_space(b, storage, SHARED_SPACE)));
    tk_append_format(b->arena, &parts, "%lld:%lld,", (long long)offset,
                     (long long)tk_byte_size(tk_type(storage)));
    offset += tk_shared_size(storage);
    mlirBlockEraseArgument(tk_body(kernel), (unsigned)tk_parameter_count(kernel));
  }
  if (is_dynamic) tk_set(kernel, TK_LOWERING_SHARED_PARTS, tk_string_attr(b->context, parts.items));
  tk_unset(kernel, "workgroup_attributions");
}

// A view is aligned to its scalar alone. Left to itself, upstream would promise less for an i64.
static void align_vector_accesses(tk_builder *b, MlirOperation kernel) {
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    MlirValue buffer = tk_access_of(op).memref;
    if (buffer.ptr && tk_starts_with(tk_name(op), "vector.") && !tk_has(op, "alignment"))
      tk_set(op, "alignment", tk_i64_attr(b->context, tk_byte_size(tk_element_type(buffer))));
  }
}

static bool lower_shuffles(tk_run *run, MlirOperation kernel, const tk_vendor *vendor) {
  tk_shuffler shuffler = {&run->builder, kernel, run->target.warp_threads};
  tk_ops shuffles = tk_collect(run->builder.arena, kernel, "gpu.shuffle");
  TK_EACH (op, shuffles) {
    if (tk_shuffle_width(op) > run->target.warp_threads || tk_is_used(tk_result(op, 1)))
      return tk_error(op, "no warp can do this shuffle; run --tk-lower-shuffles");
    tk_lower_shuffle(&shuffler, op, vendor->exchange);
  }
  return true;
}

static void lower_atomics(tk_builder *b, MlirOperation kernel, const tk_vendor *vendor) {
  tk_ops ops = tk_collect_inside_out(b->arena, kernel, NULL);
  TK_EACH (op, ops) {
    if (!tk_is_atomic(op)) continue;
    MlirAttribute space = mlirMemRefTypeGetMemorySpace(tk_type(tk_access_of(op).memref));
    bool is_shared = space.ptr == tk_i64_attr(b->context, SHARED_SPACE).ptr;
    tk_lower_atomic(b, op, is_shared ? vendor->block_scope : vendor->device_scope);
  }
}

bool tk_lower_vendor_kernel(tk_run *run, MlirOperation kernel, const tk_vendor *vendor) {
  tk_builder *b = &run->builder;
  int64_t shared_bytes;
  if (!tk_check_shared_size(run, kernel, &shared_bytes) || !lower_shuffles(run, kernel, vendor))
    return false;
  bool is_dynamic = shared_bytes > vendor->static_shared_bytes;
  if (is_dynamic && !tk_check_launch_gives(b, kernel, shared_bytes)) return false;
  align_vector_accesses(b, kernel);
  tk_move_before(b, tk_first(tk_body(kernel)));
  lower_shared_storage(b, kernel, is_dynamic);
  tk_values parameters = tk_arguments(b->arena, tk_body(kernel), 0);
  TK_EACH (parameter, parameters) lower_parameter(b, parameter);
  tk_set_function_type(b, kernel, tk_types_of(b, parameters));
  tk_ops allocas = tk_collect(b->arena, kernel, "memref.alloca");
  TK_EACH (alloca, allocas)
    mlirValueSetType(tk_result(alloca, 0), in_space(b, tk_result(alloca, 0), vendor->local_space));
  lower_atomics(b, kernel, vendor);
  return true;
}
