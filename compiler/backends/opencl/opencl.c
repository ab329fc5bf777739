// OpenCL C source: each kernel with the arguments of <tk/abi.h>, after what the kernels need.
#include "compiler/backends/image.h"
#include "compiler/backends/opencl/printer.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"

#include <tk/abi.h>

enum { LONGEST_LABEL = 32, WORD_BYTES = 4 };

// Contraction is off because the math functions count on each of their roundings.
static const char prelude[] =
    "#pragma OPENCL FP_CONTRACT OFF\n"
    "#ifdef " TK_OPENCL_SPLIT_BLOCKS "\n"
    "#define THREAD_ID(axis) (get_global_offset(axis) + get_local_id(axis))\n"
    "#else\n"
    "#define THREAD_ID(axis) get_local_id(axis)\n"
    "#endif\n";

static bool writes(MlirOperation op) { return tk_access_of(op).writes; }

static bool has_user(opencl_printer *p, MlirValue buffer, bool (*test)(MlirOperation)) {
  tk_ops users = tk_users(p->arena, buffer);
  TK_EACH (user, users)
    if (test(user)) return true;
  return false;
}

static void bind_name(opencl_printer *p, MlirValue value, const char *name) {
  opencl_pieces pieces = {0};
  TK_PUSH(p->arena, pieces, (opencl_expression){opencl_scalar_type(tk_type(value)), name});
  opencl_bind(p, value, pieces);
}

// The author's name for a buffer, after a prefix that keeps it from being any word of OpenCL's.
static const char *buffer_name(opencl_printer *p, MlirOperation launch, int buffer) {
  const char *label = "";
  if (launch.ptr) {
    MlirValue root = tk_root_buffer(tk_operand(launch, TK_LAUNCH_ARGUMENTS + buffer));
    MlirOperation function = tk_argument_owner(root);
    int parameter = function.ptr ? (int)mlirBlockArgumentGetArgNumber(root) : 0;
    for (int i = 0; i < 2 && !label[0] && tk_is(function, "func.func"); i++)
      label = tk_text(tk_argument_attribute(function, parameter, i ? "tk.label" : "tk.name"));
  }
  return tk_format(p->arena, "b%d%s%.*s", buffer, label[0] ? "_" : "", LONGEST_LABEL,
                   opencl_identifier(p, label));
}

// Threads that never meet need not run together.
static void print_block_size(opencl_printer *p, MlirOperation kernel) {
  tk_block_shape block = tk_block_of(kernel);
  bool may_split = tk_thread_count(block) > 1 && !tk_find(kernel, tk_is_barrier).ptr;
  opencl_line(p, "\n%s__attribute__((reqd_work_group_size(%d, %d, %d)))%s",
              may_split ? "#ifndef " TK_OPENCL_SPLIT_BLOCKS "\n" : "", (int)block.size[0],
              (int)block.size[1], (int)block.size[2], may_split ? "\n#endif" : "");
}

static void print_signature(opencl_printer *p, MlirOperation kernel, tk_values buffers) {
  tk_bytes list = {0};
  for (int i = 0; i < tk_parameter_count(kernel); i++) {
    const char *before = i == 0 || i == buffers.count ? "\n    " : " ";
    if (i < buffers.count) {
      tk_append_format(p->arena, &list, "%sglobal uchar *base%d,", before, i);
      continue;
    }
    const char *name = opencl_new_name(p, 'a');
    bind_name(p, tk_argument(tk_body(kernel), i), name);
    tk_append_format(p->arena, &list, "%sulong %s,", before, name);
  }
  tk_append_format(p->arena, &list, "\n    ");
  for (int i = 0; i < buffers.count; i++) tk_append_format(p->arena, &list, "ulong offset%d, ", i);
  print_block_size(p, kernel);
  opencl_line(p, "kernel void %s(%sulong4 first, ulong4 grid) {", tk_string_of(kernel, "sym_name"),
              list.items);
}

static const char *element_name(opencl_printer *p, MlirValue memref) {
  return opencl_type_name(p, opencl_scalar_type(tk_type(memref)));
}

static void print_buffer(opencl_printer *p, MlirValue buffer, int number, const char *name) {
  const char *type =
      tk_format(p->arena, "%sglobal %s *", has_user(p, buffer, writes) ? "" : "const ",
                element_name(p, buffer));
  opencl_line(p, "%s%s = (%s)(base%d + offset%d);", type, name, type, number, number);
  bind_name(p, buffer, name);
}

// An atomic on a narrow element swaps the whole word around it.
static void print_array(opencl_printer *p, MlirValue array) {
  const char *space = opencl_space_of(array), *name = opencl_new_name(p, space[0]);
  int64_t count = tk_static_extent(array, 0);
  int64_t in_a_word = WORD_BYTES / tk_byte_size(tk_element_type(array));
  bool needs_words = in_a_word > 1 && has_user(p, array, tk_is_atomic);
  if (needs_words) count += -count & (in_a_word - 1);
  opencl_line(p, "%s %s %s[%lld]%s;", space, element_name(p, array), name, (long long)count,
              needs_words ? " __attribute__((aligned(4)))" : "");
  bind_name(p, array, name);
}

// No name that starts with tk_ is OpenCL's or a helper's.
static bool check_kernel(opencl_printer *p, MlirOperation kernel, tk_values storage) {
  const char *name = tk_string_of(kernel, "sym_name");
  if (!tk_starts_with(name, "tk_") || !tk_equal(name, opencl_identifier(p, name)))
    return tk_error(kernel,
                    "on opencl, a kernel's name must be tk_ and then letters, digits and _");
  if (mlirBlockGetNextInRegion(tk_body(kernel)).ptr)
    return tk_error(kernel, "a kernel of several blocks cannot be printed as OpenCL C");
  TK_EACH (value, storage) {
    MlirType type = tk_type(value);
    // A bool's size is the device's choice, so only the kernel's own storage may hold one.
    bool is_known = tk_bit_width(type) > 1 || value_at >= tk_parameter_count(kernel);
    bool fits = tk_is_memref(value) ? is_known && !tk_lanes(tk_element_type(value))
                                    : mlirTypeIsAInteger(type) && tk_bit_width(type) == 64;
    if (!fits || !opencl_has_type(type))
      return tk_error_at(mlirValueGetLocation(value),
                         "a value of type %s cannot be printed as OpenCL C", tk_spell(type).text);
  }
  return tk_check_kernel_buffers(p->arena, kernel);
}

static bool print_kernel(opencl_printer *p, MlirOperation kernel, MlirOperation launch) {
  tk_values storage = tk_arguments(p->arena, tk_body(kernel), 0), buffers = {storage.items};
  int parameters = tk_parameter_count(kernel);
  while (buffers.count < parameters && tk_is_memref(TK_AT(storage, buffers.count))) buffers.count++;
  tk_ops allocas = tk_collect(p->arena, kernel, "memref.alloca");
  TK_EACH (alloca, allocas) TK_PUSH(p->arena, storage, tk_result(alloca, 0));
  if (!check_kernel(p, kernel, storage)) return false;

  p->variable_count = 0;
  if (launch.ptr && tk_operand_count(launch) != TK_LAUNCH_ARGUMENTS + parameters) launch.ptr = NULL;
  print_signature(p, kernel, buffers);
  TK_EACH (buffer, buffers) print_buffer(p, buffer, buffer_at, buffer_name(p, launch, buffer_at));
  for (int i = parameters; i < storage.count; i++) print_array(p, TK_AT(storage, i));
  if (!opencl_print_block(p, tk_body(kernel))) return false;
  opencl_line(p, "}");
  return true;
}

static MlirOperation find_launch(opencl_printer *p, tk_ops calls, MlirOperation kernel) {
  const char *callee = tk_format(p->arena, "tk.launch.%s", tk_string_of(kernel, "sym_name"));
  TK_EACH (call, calls)
    if (tk_equal(tk_string_of(call, "callee"), callee)) return call;
  return (MlirOperation){0};
}

bool tk_emit_opencl(tk_session *s, MlirOperation kernels, const tk_target *target,
                    tk_code_form form, tk_bytes *code) {
  (void)target, (void)form;
  opencl_printer p = {.arena = &s->arena};
  tk_ops calls = tk_collect(p.arena, tk_parent(kernels), "func.call");
  TK_EACH_OP (op, tk_body(kernels)) {
    if (!tk_is(op, "gpu.func"))
      return tk_error(op, "%s cannot be printed as OpenCL C", tk_name(op));
    if (!print_kernel(&p, op, find_launch(&p, calls, op))) return false;
  }
  tk_append_format(p.arena, code,
                   "// OpenCL C 1.2, from tk. <tk/abi.h> describes the arguments.\n");
  TK_EACH (extension, p.extensions)
    tk_append_format(p.arena, code, TK_OPENCL_EXTENSION_PRAGMA "%s : enable\n", extension);
  tk_append_format(p.arena, code, "%s", prelude);
  tk_append(p.arena, code, p.definitions.items, (size_t)p.definitions.count);
  tk_append(p.arena, code, p.kernels.items, (size_t)p.kernels.count);
  return true;
}
