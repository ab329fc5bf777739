// A chip decides the schedule, and with that the host's program too. So a deferred image holds the
// whole source, and finishing it is compiling it for one target.
#include "compiler/module/defer.h"

#include "passes/analysis/signature.h"
#include "passes/pass.h"

#include <stdlib.h>

bool tk_needs_compiler_to_finish(const tk_target *target) {
  return target->backend == TK_CPU || target->backend == TK_ROCM;
}

// The text only names the resources, and finished code finds them in this module.
static bool store_resources(tk_writer *w, MlirOperation source) {
  TK_EACH_OP (function, tk_body(source)) {
    if (!tk_is_public(function)) continue;
    for (int p = tk_passed_count(function); p < tk_argument_count(tk_body(function)); p++)
      if (mlirAttributeIsADenseResourceElements(tk_initial_elements(function, p)) &&
          tk_number_constant(w, function, p) < 0)
        return false;
  }
  return true;
}

bool tk_defer(tk_writer *w, MlirOperation source, const tk_target *target, tk_device_half *half) {
  const tk_compile_options *options = w->session->options;
  tk_printout ir = {w->arena, {0}};
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, true, false);  // a call's refusal names a line
  mlirOpPrintingFlagsElideLargeResourceString(flags, 0);
  mlirOperationPrintWithFlags(source, flags, tk_add_piece, &ir);
  mlirOpPrintingFlagsDestroy(flags);
  MlirOperation kernels = tk_kernel_module(source);
  bool is_lowered = kernels.ptr && tk_string_of(kernels, "tk.target")[0];
  *half = (tk_device_half){.form = TK_IMAGE_DEFERRED,
                           .code = ir.bytes,
                           .options = (target->chip || is_lowered ? 0 : TK_DEFER_CHIP) |
                                      (options->bounds_checks ? TK_DEFER_BOUNDS_CHECKS : 0)};
  return store_resources(w, source);
}

TK_API tk_finisher tk_finish_deferred;

bool tk_finish_deferred(const char *ir, const char *target, uint32_t options, void **output,
                        size_t *size) {
  tk_arena arena = {0};
  tk_printout messages = {&arena, {0}};
  tk_source source = {"the deferred code", ir, strlen(ir)};
  tk_compile_options how = {.targets = &target,
                            .target_count = 1,
                            .bounds_checks = options & TK_DEFER_BOUNDS_CHECKS,
                            .report = tk_keep_message,
                            .user = &messages};
  tk_session s;
  tk_open_session(&s, &source, &how);
  s.is_finishing = true;
  MlirModule module = tk_read_source(&s, &source);
  tk_output compiled = {0};
  bool ok = module.ptr && tk_compile_in_memory(&s, mlirModuleGetOperation(module), &compiled);
  if (module.ptr) mlirModuleDestroy(module);
  tk_close_session(&s);
  *output = ok ? compiled.data : strndup(messages.bytes.items, (size_t)messages.bytes.count - 1);
  *size = compiled.size;
  tk_arena_free(&arena);
  return ok;
}
