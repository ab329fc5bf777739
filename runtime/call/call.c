// A call: check the arguments, find the code, rehearse if something could still refuse, then run.
#include "runtime/call/interpreter.h"

static tk_status perform(const tk_program *program, const tk_binding *binding,
                         const tk_arguments *arguments) {
  tk_device *device = binding->device;
  tk_status status = tk_run_program(program, binding, arguments, TK_PERFORM);
  if (!device->driver->submit) return status;
  tk_status submitted = device->driver->submit(device);
  if (!status) return submitted;
  tk_status_free(submitted);
  return status;
}

tk_status tk_call(const tk_function *function, const tk_arg *args, size_t count) {
  tk_status status = TK_OK;
  tk_arguments arguments;
  const tk_binding *binding;
  if (!function) return tk_invalid("the function to call is NULL");
  TK_TRY(tk_check_arguments(function, args, args ? count : 0, &arguments));
  TK_TRY(tk_module_bind(function->module, arguments.device, &binding));
  const tk_program *program = &binding->target->programs[function->index];
  if (program->may_refuse_after_launch || arguments.device->driver->check_launch)
    TK_TRY(tk_run_program(program, binding, &arguments, TK_REHEARSE));
  TK_TRY(perform(program, binding, &arguments));
  return TK_OK;
done:
  return tk_annotate(status, "calling %s", function->signature.name);
}
