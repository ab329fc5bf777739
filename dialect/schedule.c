// What a schedule must look like, whatever its function. passes/schedule/ judges whether it fits.
#include "base/target.h"
#include "dialect/matrix.h"
#include "dialect/op_def.h"
#include "dialect/warpgroups.h"

#include <stdio.h>

tk_ops tk_schedules_of(tk_arena *arena, MlirOperation function) {
  tk_ops schedules = {0};
  const char *name = tk_string_of(function, "sym_name");
  TK_EACH_OP (op, mlirOperationGetBlock(function))
    if (tk_is(op, "tk.schedule") && tk_equal(tk_string_of(op, "function"), name))
      TK_PUSH(arena, schedules, op);
  return schedules;
}

static bool verify_function(MlirOperation op) {
  const char *name = tk_string_of(op, "function");
  MlirOperation module = tk_parent(op);
  if (!tk_is(module, "builtin.module"))
    return tk_error(op, "tk.schedule belongs beside its function, not inside one");
  MlirOperation function = tk_lookup(module, name);
  if (tk_is(function, "func.func")) {
    if (!tk_equal(tk_string_of(function, "sym_visibility"), "private") || tk_is_group(function))
      return true;
    return tk_error(op, "@%s is private; schedule its stages in the function that calls it", name);
  }
  // The parser wraps a module and a schedule that follows it in another module.
  TK_EACH_OP (inner, tk_body(module))
    if (tk_is(inner, "builtin.module") && tk_lookup(inner, name).ptr)
      return tk_error(op, "@%s is inside a module; move its schedule into that module too", name);
  return tk_error(op, "there is no function @%s to schedule", name);
}

bool tk_verify_schedule(MlirOperation op, tk_arena *arena) {
  if (tk_argument_count(tk_body(op)))
    return tk_error(op, "the body of tk.schedule takes no arguments");
  tk_target audience;
  const char *problem =
      tk_has(op, "for") ? tk_target_parse(arena, tk_string_of(op, "for"), &audience) : NULL;
  if (problem) return tk_error(op, "%s", problem);
  TK_EACH_OP (inner, tk_body(op))
    if (!tk_is_directive(inner))
      return tk_error(inner, "a schedule holds only directives, and %s is not one", tk_name(inner));
  return verify_function(op);
}

bool tk_verify_split(MlirOperation op, tk_arena *arena) {
  (void)arena;
  if (tk_has(op, "by") == tk_has(op, "into"))
    return tk_error(op, "tk.split takes either 'by N' or 'into N'");
  if (tk_has(op, "balanced") && !tk_has(op, "by"))
    return tk_error(op, "'balanced' goes with 'by N'; 'into N' is balanced already");
  if (tk_has(op, "spread") && (!tk_has(op, "by") || tk_has(op, "balanced")))
    return tk_error(op, "'spread' goes with 'by N' alone");
  int64_t factor = tk_integer_of(op, tk_has(op, "by") ? "by" : "into");
  if (factor < 1 || factor > INT32_MAX)
    return tk_error(op, "a split factor must be from 1 to %d, not %lld", INT32_MAX,
                    (long long)factor);
  return true;
}

bool tk_verify_bind(MlirOperation op, tk_arena *arena) {
  (void)arena;
  const char *axis = tk_string_of(op, "axis");
  if (tk_is_bound_kind(tk_kind_named(axis)) || tk_equal(axis, "warp")) return true;
  return tk_error(op, "cannot bind to '%s'; expected blockIdx.x/y/z, threadIdx.x/y/z or warp",
                  axis);
}

bool tk_verify_cache(MlirOperation op, tk_arena *arena) {
  (void)arena;
  if (tk_is(op, "tk.cache_read") && tk_has(op, "argument") == tk_has(op, "source"))
    return tk_error(op, "tk.cache_read takes one source: 'arg N', or a stage's name");
  const char *space = tk_string_of(op, "space");
  if (tk_equal(space, "shared") || tk_equal(space, "local") || tk_equal(space, "global"))
    return true;
  return tk_error(op, "unknown storage '%s'; expected shared, local or global", space);
}

bool tk_verify_pipeline(MlirOperation op, tk_arena *arena) {
  (void)arena;
  int64_t depth = tk_integer_of(op, "depth");
  if (depth < 1) return tk_error(op, "a pipeline's depth must be at least 1");
  return depth <= TK_MAX_PIPELINE_DEPTH ||
         tk_error(op, "a pipeline's depth must be at most %d", TK_MAX_PIPELINE_DEPTH);
}

bool tk_verify_online(MlirOperation op, tk_arena *arena) {
  (void)arena;
  int64_t block = tk_integer_of(op, "by");
  int64_t parts = tk_has(op, "parts") ? tk_integer_of(op, "parts") : 1;
  return (block >= 1 && block <= INT32_MAX && parts >= 1 && parts <= INT32_MAX) ||
         tk_error(op, "a block's keys and the parts must each number from 1 to %d", INT32_MAX);
}

bool tk_verify_warpgroups(MlirOperation op, tk_arena *arena) {
  enum { STEP = 16 };
  tk_integers tile = tk_integers_of(arena, op, "tile");
  int64_t by = tk_integer_of(op, "by"), depth = tk_integer_of(op, "depth");
  if (tile.count != 2 || TK_AT(tile, 0) % TK_WGMMA_ROWS || TK_AT(tile, 0) < 1 ||
      TK_AT(tile, 0) > (int64_t)TK_MOST_CONSUMERS * TK_WGMMA_ROWS)
    return tk_error(op, "a tile of warpgroups has 64, 128 or 192 rows, and its columns");
  if (TK_AT(tile, 1) % STEP || TK_AT(tile, 1) < 1 || TK_AT(tile, 1) > TK_WGMMA_MOST_COLUMNS ||
      by % STEP || by < 1 || by > TK_MOST_BOX_ROWS)
    return tk_error(op, "a tile's columns and a slice's depth are multiples of %d, up to %d", STEP,
                    TK_WGMMA_MOST_COLUMNS);
  if (tk_has(op, "by_warps") && (!tk_has(op, "first") || depth != 2 || tk_has(op, "copied")))
    return tk_error(op, "'by_warps' takes an attention, a depth of 2, and no 'copied'");
  return (depth >= 2 && depth <= TK_MAX_PIPELINE_DEPTH) ||
         tk_error(op, "a ring's depth must be from 2 to %d", TK_MAX_PIPELINE_DEPTH);
}

static void append(char *name, size_t size, const char *text) {
  size_t used = strlen(name);
  snprintf(name + used, size - used, "%s", text);
}

static void append_handle_name(MlirValue handle, char *name, size_t size, int depth) {
  MlirOperation op = tk_definer(handle);
  if (!op.ptr || depth > 8) return;
  int position = (int)mlirOpResultGetResultNumber(handle);
  if (tk_is(op, "tk.loops")) append(name, size, (char[]){(char)('i' + position % 18), '\0'});
  for (int i = 0; i < tk_operand_count(op) && strlen(name) < size - 1; i++)
    append_handle_name(tk_operand(op, i), name, size, depth + 1);
  if (tk_is(op, "tk.split")) append(name, size, position ? "_i" : "_o");
}

// Names say where a handle came from: i, j, k; a fusion is ij; a split gives ij_o and ij_i.
void tk_name_handle(MlirValue handle, char *name, size_t size) {
  append_handle_name(handle, name, size, 0);
}
