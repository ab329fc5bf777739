#include "passes/analysis/describe.h"

#include "passes/analysis/signature.h"

// Without its folders, so that a module does not depend on where it was compiled.
const char *tk_line_of(tk_arena *arena, MlirOperation op) {
  MlirLocation at = tk_file_position(tk_loc(op));
  if (!mlirLocationIsAFileLineColRange(at)) return "an unknown line";
  MlirStringRef path = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(at));
  size_t start = path.length;
  while (start > 0 && path.data[start - 1] != '/') start--;
  return tk_format(arena, "%.*s:%d", (int)(path.length - start), path.data + start,
                   mlirLocationFileLineColRangeGetStartLine(at));
}

const char *tk_describe_op(tk_arena *arena, MlirOperation op) {
  if (tk_is(op, "tk.compute")) return tk_format(arena, "stage \"%s\"", tk_string_of(op, "name"));
  if (tk_is(op, "tk.argsort")) return "the sort";
  if (tk_is_view(op)) return "the view";
  tk_access access = tk_access_of(op);
  return !access.writes ? "the load" : access.reads ? "the atomic" : "the store";
}

const char *tk_describe_op_at(tk_arena *arena, MlirOperation op) {
  return tk_format(arena, "%s at %s", tk_describe_op(arena, op), tk_line_of(arena, op));
}

const char *tk_describe_memref(tk_arena *arena, MlirValue memref) {
  MlirOperation op = tk_definer(memref);
  if (tk_is_view(op))
    return tk_format(arena, "the view from %s of %s", tk_line_of(arena, op),
                     tk_describe_memref(arena, tk_root_buffer(memref)));
  if (op.ptr) return tk_format(arena, "the temporary from %s", tk_line_of(arena, op));
  int parameter = (int)mlirBlockArgumentGetArgNumber(memref);
  const char *name = tk_parameter_name(tk_argument_owner(memref), parameter);
  return name[0] ? tk_format(arena, "%s (argument %d)", name, parameter)
                 : tk_format(arena, "argument %d", parameter);
}
