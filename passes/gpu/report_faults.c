// Gives each kernel that tests indices a word in which to leave the number of a test that fails.
// The runtime looks at that word once the device is done, and finds the message by the number.
//   host    %s = tk.sites "a", "b";  launch @k(%A, %s)
//     =>    %word = gpu.alloc {tk.faults = ["a", "b"]};  launch @k(%A, %word, 1)
//   kernel  tk.expect %ok else %s[1]  =>  if !%ok { store %s + 1, %word[0] }
// Numbers come from the host, so that equal layers can share a kernel and still name their own
// lines.
#include "passes/passes.h"

#include <tk/abi.h>

static MlirType word_type(tk_builder *b) {
  return tk_memref_type(tk_integer_type(b, 32), 1, (int64_t[]){1}, (MlirAttribute){0});
}

static int count_buffers(tk_values arguments) {
  int count = 0;
  while (count < arguments.count && tk_is_memref(TK_AT(arguments, count))) count++;
  return count;
}

static bool lower_kernel(tk_builder *b, MlirOperation kernel, tk_ops tests) {
  tk_values arguments = tk_arguments(b->arena, tk_body(kernel), 0);  // shared storage comes last
  MlirType type = mlirTypeAttrGetValue(tk_attribute(kernel, "function_type"));
  int count = arguments.count = (int)mlirFunctionTypeGetNumInputs(type);
  if (count == TK_MAX_KERNEL_ARGUMENTS)
    return tk_error(kernel, "this nest uses more than %d buffers, extents and scalars",
                    TK_MAX_KERNEL_ARGUMENTS);
  MlirValue word = mlirBlockInsertArgument(tk_body(kernel), count_buffers(arguments), word_type(b),
                                           tk_loc(kernel));
  arguments = tk_arguments(b->arena, tk_body(kernel), 0);
  arguments.count = count + 1;
  tk_set_function_type(b, kernel, tk_types_of(b, arguments));
  TK_EACH (test, tests) {
    tk_move_before(b, test);
    scf_if(b, tk_binary_int(b, "arith.xori", tk_operand(test, 0), 1), (tk_types){0});
    MlirValue number =
        tk_binary_int(b, "arith.addi", tk_operand(test, 1), tk_integer_of(test, "site"));
    memref_store(b, number, word, TK_VALUES(arith_index(b, 0)));
    tk_replace(b, test, TK_VALUES(tk_operand(test, 0)));
  }
  return true;
}

static void pass_word(tk_builder *b, MlirOperation launch, MlirValue word) {
  tk_values old = tk_operands(b->arena, launch, 0), operands = {0};
  int at = TK_LAUNCH_SIZES + count_buffers(tk_operands(b->arena, launch, TK_LAUNCH_SIZES));
  for (int i = 0; i <= old.count; i++)
    TK_PUSH(b->arena, operands, i == at ? word : TK_AT(old, i - (i > at)));
  mlirOperationSetOperands(launch, operands.count, operands.items);
  tk_set(launch, "operandSegmentSizes", tk_launch_segments(b, operands.count - TK_LAUNCH_SIZES));
}

static bool is_setup(MlirOperation op) { return tk_has(op, "tk.setup"); }

// A program is a host function, or one of its setups. `testing` has the interned names of kernels.
static void lower_program(tk_builder *b, MlirOperation program, const tk_map *testing) {
  TK_LIST(MlirAttribute) messages = {0};
  tk_ops ops = tk_collect(b->arena, program, NULL), launches = {0};
  TK_EACH (op, ops) {
    if (!is_setup(program) && tk_find_around(op, is_setup).ptr) continue;
    if (tk_is(op, "gpu.launch_func") &&
        tk_map_get(testing, mlirSymbolRefAttrGetLeafReference(tk_attribute(op, "kernel")).data))
      TK_PUSH(b->arena, launches, op);
    if (!tk_is(op, "tk.sites")) continue;
    MlirAttribute own = tk_attribute(op, "messages");
    tk_move_before(b, op);
    tk_replace(b, op, TK_VALUES(arith_int(b, tk_integer_type(b, 32), messages.count + 1)));
    for (intptr_t i = 0; i < mlirArrayAttrGetNumElements(own); i++)
      TK_PUSH(b->arena, messages, mlirArrayAttrGetElement(own, i));
  }
  if (launches.count == 0 || messages.count == 0) return;
  tk_move_before(b, tk_first(tk_body(program)));
  MlirValue word =
      TK_VALUE(b, word_type(b), "gpu.alloc",
               .attributes = TK_ATTRIBUTES(
                   {"operandSegmentSizes", tk_segments_attr(b, 3, (int32_t[]){0, 0, 0})},
                   {"tk.faults", mlirArrayAttrGet(b->context, messages.count, messages.items)}));
  TK_EACH (launch, launches) pass_word(b, launch, word);
  tk_move_to_end(b, tk_body(program));
  TK_OP(b, "gpu.dealloc", TK_VALUES(word));
}

static bool report_faults(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  MlirOperation kernels = tk_unlowered_kernels(module);
  tk_map testing = {0};
  TK_EACH_OP (kernel, kernels.ptr ? tk_body(kernels) : (MlirBlock){0}) {
    tk_ops tests = tk_collect(b->arena, kernel, "tk.expect");
    if (tests.count == 0) continue;
    if (!lower_kernel(b, kernel, tests)) return false;
    tk_map_put(b->arena, &testing, tk_string_of(kernel, "sym_name"), kernel.ptr);
  }
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_host_function(function)) continue;
    TK_EACH_OP (op, tk_body(function))
      if (is_setup(op)) lower_program(b, op, &testing);
    lower_program(b, function, &testing);
  }
  return true;
}

const tk_pass tk_report_faults_pass = {
    .name = "tk-report-faults",
    .summary = "Have kernels leave the number of a failed test where the runtime looks for it",
    .on_module = report_faults};
