// SPIR-V, through upstream's serializer, which the C API reaches only as a pass. That pass would
// take any gpu.module for its own, so it gets a copy of the kernels alone.
#include "compiler/backends/vulkan/join_spirv.h"

#include <mlir-c/Dialect/GPU.h>

bool tk_emit_vulkan(tk_session *s, MlirOperation kernels, const tk_target *target,
                    tk_code_form form, tk_bytes *code) {
  (void)target, (void)form;
  MlirModule apart = mlirModuleCreateEmpty(tk_loc(kernels));
  MlirBlock body = mlirModuleGetBody(apart);
  mlirBlockAppendOwnedOperation(body, mlirOperationClone(kernels));
  bool ok =
      tk_run_pipeline(s, mlirModuleGetOperation(apart), "spirv-attach-target,gpu-module-to-binary");
  if (ok) {
    MlirAttribute objects = tk_attribute(tk_first(body), "objects");
    MlirStringRef words = mlirGPUObjectAttrGetObject(mlirArrayAttrGetElement(objects, 0));
    tk_append(&s->arena, code, words.data, words.length);
  }
  mlirModuleDestroy(apart);
  return ok;
}

bool tk_join_vulkan(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                    tk_code_form form, tk_bytes *code) {
  (void)host, (void)target, (void)form;
  return tk_join_spirv(s, pieces, code);
}
