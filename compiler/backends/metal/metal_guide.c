// The comment at the top of Metal source. tk has no Metal driver, so this is all that a host gets.
#include "compiler/backends/metal/metal.h"

#include "passes/pass.h"

#include <tk/abi.h>

static const char introduction[] =
    "// Written by tk, through SPIRV-Cross. Compile it as Metal 2.3 or later, without fast math.\n"
    "//\n"
    "// To run a function, follow its host program below. An index has 64 bits. Each\n"
    "//   call @tk.launch.KERNEL(x, y, z, steps, buffers..., scalars...)\n"
    "// is a dispatch of x by y by z threadgroups, which must follow the one before. Skip it if\n"
    "// x, y or z is not positive. One above 65535 may be cut to that. Ignore `steps`.\n"
    "//\n"
    "// A kernel's last buffer, its arguments, has 8 bytes for each scalar: an integer\n"
    "// sign-extended (i1 is 0 or 1), a float's bits zero-extended. Then it has a uint for each\n"
    "// buffer: the bytes from where that is bound to its element 0. Bind and size buffers in\n"
    "// multiples of 4 bytes. Bind any buffer for one that has no elements.\n"
    "//\n"
    "// A parameter is dense and row-major unless its type has strides. Its extents must fit its\n"
    "// tk.shape. One that is written may overlap no other, but may be the very same as those of\n"
    "// its tk.in_place. An i1 takes a byte. With tk.nibbles, two elements share a byte, the\n"
    "// first in its low half, and extents count elements. A cast keeps a buffer's element 0.\n"
    "//\n"
    "// Make a buffer for each parameter that has tk.constant or tk.state, with those elements.\n"
    "// Hexadecimal ones are their bytes in order, and a dense_resource's end this file. If i1\n"
    "// elements have fewer bytes than elements, each has a bit, the lowest first; 4-bit ones\n"
    "// then share bytes. Keep state between calls. Functions share the state of one name.\n"
    "//\n"
    "// Refuse the call if a cf.assert fails. Zero a gpu.alloc that has tk.faults. A kernel whose\n"
    "// test of an index fails leaves n there, which stands for the nth of its messages.\n"
    "// A region with tk.setup need only run once, if each gpu.alloc with tk.kept is then kept.\n"
    "//\n"
    "// A call with a host_callee waits for the dispatches before it, and does what that names:\n"
    "//   tk.workers       gives how many threadgroups run at once: any number from 1 will do\n"
    "//   tk.read          gives the one element of a buffer\n"
    "//   tk.same          gives whether two buffers start at the same address\n"
    "//   tk.load, tk.store, tk.address   use the 8 bytes of that slot, which start as zeros\n"
    "//   tk.once_begin    gives true until tk.once_end has been called with that slot\n"
    "// Any other is a callback of yours. It gets a tensor as a buffer, then an offset, extents\n"
    "// and strides, in elements.\n";

static MlirType input_of(MlirOperation launch, int position) {
  MlirType type = mlirTypeAttrGetValue(tk_attribute(launch, "function_type"));
  bool exists = position < mlirFunctionTypeGetNumInputs(type);
  return exists ? mlirFunctionTypeGetInput(type, position) : (MlirType){0};
}

static MlirType argument_of(const tk_metal_kernel *kernel, int position) {
  return input_of(kernel->launch, TK_LAUNCH_ARGUMENTS + position);
}

static bool is_buffer(MlirType type) { return type.ptr && mlirTypeIsAMemRef(type); }

bool tk_find_metal_kernels(tk_arena *arena, MlirOperation module, tk_metal_kernels *kernels) {
  TK_EACH_OP (op, tk_body(module)) {
    if (!tk_is(op, "func.func") || !tk_has(op, "tk.launch")) continue;
    MlirAttribute facts = tk_attribute(op, "tk.launch");
    MlirAttribute block = {0};
    if (mlirAttributeIsADictionary(facts))
      block = mlirDictionaryAttrGetElementByName(facts, tk_ref("block"));
    if (!block.ptr || !mlirAttributeIsADenseI64Array(block))
      return tk_error(op, "this is not a launch as --tk-lower-launches declares them");
    tk_metal_kernel kernel = {tk_text(mlirDictionaryAttrGetElementByName(facts, tk_ref("kernel"))),
                              op, .threads = 1};
    for (intptr_t axis = 0; axis < mlirDenseArrayGetNumElements(block); axis++)
      kernel.threads *= (int)mlirDenseI64ArrayGetElement(block, axis);
    while (is_buffer(argument_of(&kernel, kernel.buffer_count))) kernel.buffer_count++;
    TK_PUSH(arena, *kernels, kernel);
  }
  return true;
}

static void describe_kernel(tk_arena *arena, const tk_metal_kernel *kernel, tk_bytes *source) {
  tk_append_format(arena, source, "//\n// kernel %s: threadgroups of %d by 1 by 1\n", kernel->name,
                   kernel->threads);
  int buffers = kernel->buffer_count, scalars = 0;
  while (argument_of(kernel, buffers + scalars).ptr) scalars++;
  for (int n = 0; n < buffers; n++)
    tk_append_format(arena, source, "//   buffer(%d): %s\n", n,
                     tk_spell(tk_scalar_type(argument_of(kernel, n))).text);
  tk_append_format(arena, source, "//   buffer(%d): arguments, %d bytes\n", buffers,
                   8 * scalars + 4 * buffers);
  for (int n = 0; n < scalars; n++)
    tk_append_format(arena, source, "//     at %d: scalar %d, %s\n", 8 * n, n,
                     tk_spell(argument_of(kernel, buffers + n)).text);
  for (int n = 0; n < buffers; n++)
    tk_append_format(arena, source, "//     at %d: offset into buffer(%d)\n", 8 * scalars + 4 * n,
                     n);
}

typedef struct {
  tk_arena *arena;
  tk_bytes *source;
} comment;

// MLIR escapes what strings hold, and ends no line in a backslash.
static void append_commented(MlirStringRef text, void *user) {
  comment *c = user;
  for (size_t i = 0; i < text.length; i++) {
    tk_append(c->arena, c->source, text.data + i, 1);
    if (text.data[i] == '\n') tk_append_format(c->arena, c->source, "// ");
  }
}

void tk_write_metal_guide(tk_arena *arena, MlirOperation module, tk_metal_kernels kernels,
                          tk_bytes *source) {
  tk_append(arena, source, introduction, strlen(introduction));
  TK_EACH (kernel, kernels) describe_kernel(arena, &kernel, source);
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsUseLocalScope(flags);
  TK_EACH_OP (op, tk_body(module)) {
    if (!tk_is_host_function(op)) continue;
    tk_append_format(arena, source, "//\n// ");
    mlirOperationPrintWithFlags(op, flags, append_commented, &(comment){arena, source});
    tk_append_format(arena, source, "\n");
  }
  mlirOpPrintingFlagsDestroy(flags);
}
