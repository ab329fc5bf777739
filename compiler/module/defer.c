// A chip decides the schedule, and with that the host's program too. So a deferred image holds the
// whole source, and finishing it is compiling it for one target.
#include "compiler/module/defer.h"

#include "passes/pass.h"

#include <stdlib.h>

static void append_message(void *user, const char *message) { tk_add_piece(tk_ref(message), user); }

bool tk_needs_compiler_to_finish(const tk_target *target) {
  return target->backend == TK_CPU || target->backend == TK_ROCM;
}

tk_device_half tk_defer(tk_arena *arena, MlirOperation source, const tk_target *target,
                        const tk_compile_options *options) {
  tk_printout ir = {arena, {0}};
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, true, false);  // a call's refusal names a line
  mlirOperationPrintWithFlags(source, flags, tk_add_piece, &ir);
  mlirOpPrintingFlagsDestroy(flags);
  MlirOperation kernels = tk_kernel_module(source);
  bool is_lowered = kernels.ptr && tk_string_of(kernels, "tk.target")[0];
  return (tk_device_half){.form = TK_IMAGE_DEFERRED,
                          .code = ir.bytes,
                          .options = (target->chip || is_lowered ? 0 : TK_DEFER_CHIP) |
                                     (options->bounds_checks ? TK_DEFER_BOUNDS_CHECKS : 0)};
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
                            .report = append_message,
                            .user = &messages};
  tk_output compiled;
  bool ok = tk_compile(&source, &how, &compiled);
  *output = ok ? compiled.data : strndup(messages.bytes.items, (size_t)messages.bytes.count - 1);
  *size = compiled.size;
  tk_arena_free(&arena);
  return ok;
}
