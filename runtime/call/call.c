// A call: check the arguments, find the code, set up, rehearse if something could still refuse,
// then run.
#include "runtime/call/bound.h"
#include "runtime/call/copies.h"
#include "runtime/call/interpreter.h"
#include "runtime/call/managed.h"
#include "runtime/call/state.h"

// Functions with more take their room from the CPU's pool of temporaries.
enum { STACK_PARAMETERS = 64, STACK_SIZES = 256 };

__attribute__((always_inline)) static inline tk_status
run(const tk_program *program, const tk_binding *binding, const tk_arguments *arguments) {
  const tk_driver *driver = binding->device->driver;
  tk_status status = TK_OK;
  if (program->may_refuse_after_launch || driver->check_launch)
    status = tk_run_program(program, binding, arguments, TK_REHEARSE);
  if (status) return status;
  status = tk_run_program(program, binding, arguments, TK_PERFORM);
  return driver->submit ? tk_finish_launches(binding->device, false, status) : status;
}

__attribute__((noinline)) static tk_status
set_up_and_run(const tk_program *program, const tk_binding *binding, tk_arguments *arguments) {
  tk_kept own[TK_SETUP_LEVELS] = {0};
  tk_status status = tk_align_inputs(arguments);
  if (!status) status = tk_set_up_call(binding, arguments, own);
  if (!status) status = run(program, binding, arguments);
  for (int level = 0; level < TK_SETUP_LEVELS; level++)
    if (arguments->kept[level] == &own[level]) tk_free_kept(binding->device, &own[level]);
  tk_release_aligned(arguments);
  return status;
}

// For a call on what other calls may be using too: state, or managed memory.
__attribute__((noinline)) static tk_status run_in_order(const tk_program *program,
                                                        const tk_binding *binding,
                                                        tk_arguments *arguments, const tk_arg *args,
                                                        size_t count) {
  tk_status status = TK_OK;
  bool has_managed = TK_HAS_GPUS && arguments->has_managed;
  if (program->uses_state) TK_TRY(tk_take_state(binding, arguments));
  if (has_managed) TK_TRY(tk_order_with_homes(binding->device, args, count, TK_BEFORE_CALL));
  status = set_up_and_run(program, binding, arguments);
  // Even a call that fails may have queued work.
  tk_status unordered =
      has_managed ? tk_order_with_homes(binding->device, args, count, TK_AFTER_CALL) : TK_OK;
  if (status)
    tk_status_free(unordered);
  else
    status = unordered;
done:
  tk_end_turn(arguments);
  return status;
}

__attribute__((always_inline)) static inline tk_status
check_and_run(tk_arguments *arguments, const tk_arg *args, size_t count) {
  tk_status status = TK_OK;
  tk_module *module = arguments->function->module;
  const tk_binding *binding;
  TK_TRY(tk_check_arguments(arguments, args, count));
  TK_TRY(tk_module_bind(module, arguments->device, &binding));
  bool reads_file = module->file.is_watched && tk_is_cpu(binding->device);
  if (reads_file) TK_TRY(tk_check_file(module));
  if (tk_has_fault_words(binding->device)) TK_TRY(tk_take_landed_faults(binding->device));
  const tk_program *program = &binding->target->programs[arguments->function->index];
  if (program->uses_state || (TK_HAS_GPUS && arguments->has_managed))
    status = run_in_order(program, binding, arguments, args, count);
  else if (program->setups || arguments->has_misaligned)
    status = set_up_and_run(program, binding, arguments);
  else
    status = run(program, binding, arguments);
  if (reads_file && !status) status = tk_check_file(module);
done:
  return status;
}

__attribute__((noinline)) static tk_status call_with_room(const tk_function *function,
                                                          const tk_arg *args, size_t count) {
  if (count != function->signature.parameter_count) return tk_wrong_count(function, count);
  const tk_bound *bound = function->bound;
  tk_arguments arguments = {bound ? bound->whole : function};
  count = arguments.function->signature.parameter_count;
  size_t size = (count * (sizeof(tk_value) + sizeof(tk_range) + sizeof(tk_arg))) +
                ((function->signature.size_count + 4) * sizeof(int64_t));
  tk_status status = TK_OK;
  tk_device *host;
  tk_temporary *room;
  TK_TRY(tk_device_find((DLDevice){kDLCPU, 0}, &host));
  TK_TRY(tk_temporary_acquire(host, (int64_t)size, &room));
  arguments.values = room->buffer.handle;
  arguments.ranges = (tk_range *)(arguments.values + count);
  tk_arg *all = (tk_arg *)(arguments.ranges + count);
  arguments.sizes = (int64_t *)(all + count);
  if (bound) {
    tk_merge_arguments(bound, args, all);
    arguments.is_absent = bound->is_absent;
    arguments.kept[TK_SETUP_BOUND] = bound->kept;
  }
  status = check_and_run(&arguments, bound ? all : args, count);
  tk_temporary_release(host, room);
done:
  return status;
}

tk_status tk_call(const tk_function *function, const tk_arg *args, size_t count) {
  tk_value values[STACK_PARAMETERS];
  tk_range ranges[STACK_PARAMETERS];
  int64_t sizes[STACK_SIZES];
  if (!function) return tk_invalid("the function to call is NULL");
  if (!args) count = 0;
  tk_arguments arguments = {function, values, ranges, sizes};
  bool fits = !function->bound && count <= STACK_PARAMETERS &&
              function->signature.size_count <= STACK_SIZES;
  tk_status status =
      fits ? check_and_run(&arguments, args, count) : call_with_room(function, args, count);
  if (!status) return TK_OK;
  return status == TK_SUPPLIED ? tk_call(function, args, count)
                               : tk_annotate(status, "calling %s", function->signature.name);
}
