// Finishes a deferred image, with the compiler that the process has loaded.
#include "runtime/locks.h"
#include "runtime/module/module.h"
#include "runtime/status.h"
#include "runtime/types.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// The finished programs were verified against their own signatures, but will get the module's
// arguments.
static bool same_function(const tk_signature *a, const tk_signature *b) {
  bool same = strcmp(a->name, b->name) == 0 && a->parameter_count == b->parameter_count;
  for (size_t p = 0; same && p < a->parameter_count; p++) {
    const tk_parameter *x = &a->parameters[p], *y = &b->parameters[p];
    same = x->is_tensor == y->is_tensor && x->rank == y->rank && x->access == y->access &&
           x->is_bound == y->is_bound && tk_same_scalar(x->type, y->type) &&
           x->type.lanes == y->type.lanes;
  }
  return same;
}

static tk_status check_fit(const tk_module *module, const tk_module *finished) {
  bool same = finished->function_count == module->function_count &&
              finished->static_count == module->static_count;
  for (size_t f = 0; same && f < module->function_count; f++)
    same = same_function(&module->functions[f].signature, &finished->functions[f].signature);
  return same ? TK_OK : tk_malformed("it does not have the module's functions");
}

tk_status tk_load_finished(const tk_module *module, const void *bytes, size_t size,
                           tk_module **finished) {
  tk_status status = tk_module_load_bytes(bytes, size, finished);
  if (!status) status = check_fit(module, *finished);
  return status ? status : tk_borrow_constants(*finished, module);
}

// By its name, the library is found even if it was opened with RTLD_LOCAL.
void *tk_enter_compiler(const char *hook, void **library) {
  tk_delay_forks();
  *library = dlopen(TK_COMPILER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
  if (!*library) *library = dlopen("libtkbundle.so", RTLD_LAZY | RTLD_NOLOAD);  // as Python has it
  return dlsym(*library ? *library : RTLD_DEFAULT, hook);
}

void tk_leave_compiler(void *library) {
  if (library) dlclose(library);
  tk_allow_forks();
}

tk_status tk_finish_target(const tk_module *module, const tk_target *deferred,
                           const tk_device *device, tk_module **finished) {
  bool takes_chip = deferred->options & TK_DEFER_CHIP && device->chip[0];
  const char *target = takes_chip ? device->target : deferred->image.target;
  void *library, *output = NULL;
  size_t size;
  tk_finisher *finisher = (tk_finisher *)tk_enter_compiler(TK_FINISHER_NAME, &library);
  tk_status status = !finisher ? tk_fail(TK_UNAVAILABLE, TK_COMPILER_LIBRARY
                                         " is not in this process; dlopen it before the call, or "
                                         "compile the module without --defer")
                     : finisher(deferred->image.code, target, deferred->options, &output, &size)
                         ? tk_load_finished(module, output, size, finished)
                         : tk_fail(TK_UNAVAILABLE, "%s", output ? (char *)output : "out of memory");
  tk_leave_compiler(library);
  free(output);
  return tk_annotate(status, "finishing the deferred code for %s", target);
}
