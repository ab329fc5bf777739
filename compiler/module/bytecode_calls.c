// The bytecode of callbacks, static handles and tk.once.
#include "compiler/module/bytecode.h"
#include "dialect/host.h"
#include "passes/analysis/signature.h"

static tk_callback_record describe_callback(tk_assembly *p, MlirOperation call, MlirType declared) {
  TK_LIST(tk_value_record) arguments = {0};
  for (int i = 0; i < mlirFunctionTypeGetNumInputs(declared); i++)
    TK_PUSH(p->arena, arguments, tk_describe_value(mlirFunctionTypeGetInput(declared, i)));
  tk_callback_record record = {.name = tk_write_string(p->w, tk_host_callee(call))};
  record.arguments = TK_WRITE(p->w, arguments);
  if (tk_result_count(call))
    record.result = tk_describe_value(mlirFunctionTypeGetResult(declared, 0));
  return record;
}

static bool is_prepared(MlirOperation call, MlirType declared) {
  int inputs = (int)mlirFunctionTypeGetNumInputs(declared);
  bool prepared = tk_result_count(call) <= 1;
  for (int i = 0; i < inputs + tk_result_count(call); i++) {
    MlirType type =
        i < inputs ? mlirFunctionTypeGetInput(declared, i) : mlirFunctionTypeGetResult(declared, 0);
    prepared &= tk_is_pointer(type) || tk_is_supported_type(type);
    prepared &= !mlirTypeIsAMemRef(type) || tk_operand_count(call) > inputs;
  }
  return prepared;
}

// A value narrower than the slot takes its low bytes, and leaves the others.
static void write_store(tk_assembly *p, MlirValue value, int64_t slot) {
  int word = tk_number_of(p, value);
  int64_t bytes = tk_byte_size(tk_type(value));
  if (bytes < 8) {
    int64_t mask = (INT64_C(1) << 8 * bytes) - 1;
    int old = tk_put_value(p, TK_OP_STATIC_LOAD, 0, 0, slot);
    int kept = tk_put_with_constant(p, TK_OP_AND, old, ~mask);
    word = tk_put_value(p, TK_OP_OR, kept, tk_put_with_constant(p, TK_OP_AND, word, mask), 0);
  }
  tk_put(p, TK_OP_STATIC_STORE, 0, word, 0, slot);
}

// The register of the result, perhaps too wide.
static int write_action(tk_assembly *p, MlirOperation call, tk_host_action action) {
  if (action == TK_HOST_READ || action == TK_HOST_ALIGNMENT)
    return tk_put_value(p, action == TK_HOST_READ ? TK_OP_READ : TK_OP_ALIGNMENT,
                        tk_number_of(p, tk_operand(call, 0)), 0, 0);
  if (action == TK_HOST_SAME)
    return tk_put_value(p, TK_OP_SAME, tk_number_of(p, tk_operand(call, 0)),
                        tk_number_of(p, tk_operand(call, 1)), 0);
  if (action == TK_HOST_WORKERS) return tk_put_value(p, TK_OP_WORKERS, 0, 0, 0);
  int64_t nest;
  if (action == TK_HOST_MISSING && tk_is_constant(tk_operand(call, 0), &nest)) {
    tk_put(p, TK_OP_MISSING, 0, 0, 0, nest);
    return -1;
  }
  int64_t slot = tk_integer_of(call, "slot");
  switch (action) {
  case TK_HOST_ADDRESS: return tk_put_value(p, TK_OP_STATIC_ADDRESS, 0, 0, slot);
  case TK_HOST_LOAD: return tk_put_value(p, TK_OP_STATIC_LOAD, 0, 0, slot);
  case TK_HOST_ONCE_BEGIN: return tk_put_value(p, TK_OP_ONCE_BEGIN, 0, 0, slot);
  case TK_HOST_ONCE_END: tk_put(p, TK_OP_ONCE_END, 0, 0, 0, slot); return -1;
  default: write_store(p, tk_operand(call, 0), slot); return -1;
  }
}

bool tk_write_host_call(tk_assembly *p, MlirOperation call) {
  if (!tk_check_host_call(call)) return false;
  MlirType declared = tk_declare_call(p->arena, call);
  bool asks_address = tk_action_of(call) == TK_HOST_ALIGNMENT || tk_action_of(call) == TK_HOST_SAME;
  if (!asks_address && !is_prepared(call, declared))
    return tk_error(call, "this is not a call as --tk-lower-host-ops leaves them");
  int result;
  if (tk_action_of(call) == TK_HOST_CALLBACK) {
    result = tk_put_value(p, TK_OP_CALL, p->callbacks.count, 0, tk_put_operand_list(p, call));
    TK_PUSH(p->arena, p->callbacks, describe_callback(p, call, declared));
  } else {
    result = write_action(p, call, tk_action_of(call));
  }
  if (tk_result_count(call))
    tk_assign(p, tk_result(call, 0), tk_put_narrowed(p, result, tk_type(tk_result(call, 0))));
  return true;
}
