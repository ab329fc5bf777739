// Replaces each call by a copy of its callee, so that later passes see whole functions. Upstream's
// inliner is not offered the tk ops: it would not keep the stages' names apart.
#include "dialect/host.h"
#include "passes/passes.h"

enum { MAX_OPS = 1000000 };

typedef struct {
  tk_builder *b;
  MlirOperation module;
  tk_ops open;  // the functions whose calls are being inlined
  tk_ops inlined;
} inliner;

static bool holds(tk_ops ops, MlirOperation op) {
  TK_EACH (other, ops)
    if (other.ptr == op.ptr) return true;
  return false;
}

static bool is_name_taken(tk_ops stages, const char *name) {
  TK_EACH (stage, stages)
    if (tk_equal(tk_string_of(stage, "name"), name)) return true;
  return false;
}

// A stage keeps its name if that is free in the caller; otherwise it becomes "name.2" and so on.
static void rename_new_stages(tk_builder *b, MlirOperation function, tk_ops old) {
  tk_ops stages = tk_collect(b->arena, function, "tk.compute");
  TK_EACH (stage, stages) {
    if (holds(old, stage)) continue;
    const char *base = tk_string_of(stage, "name"), *name = base;
    for (int n = 2; is_name_taken(old, name); n++) name = tk_format(b->arena, "%s.%d", base, n);
    tk_set(stage, "name", tk_string_attr(b->context, name));
    TK_PUSH(b->arena, old, stage);
  }
}

static bool is_stage(MlirOperation op) { return tk_is(op, "tk.compute"); }

static void inline_call(tk_builder *b, MlirOperation function, MlirOperation call,
                        MlirOperation callee) {
  bool has_stages = tk_find(callee, is_stage).ptr;
  tk_ops old = has_stages ? tk_collect(b->arena, function, "tk.compute") : (tk_ops){0};
  tk_map map = {0};
  for (int i = 0; i < tk_operand_count(call); i++)
    tk_map_value(b, &map, tk_argument(tk_body(callee), i), tk_operand(call, i));
  tk_move_before(b, call);
  MlirOperation first = tk_definer(arith_index(b, 0));  // marks where the copy starts
  tk_values results = tk_clone_block(b, tk_body(callee), &map);
  if (tk_has(call, TK_UNCHECKED) || tk_has(callee, TK_UNCHECKED))
    for (MlirOperation op = tk_next(first); op.ptr != call.ptr; op = tk_next(op))
      tk_set(op, TK_UNCHECKED, mlirUnitAttrGet(b->context));
  tk_erase(b, first);
  tk_replace(b, call, results);
  if (has_stages) rename_new_stages(b, function, old);
}

static bool inline_into(inliner *in, MlirOperation function) {
  tk_builder *b = in->b;
  if (mlirBlockGetNextInRegion(tk_body(function)).ptr)
    return tk_error(function, "@%s has several blocks; write its control flow with scf",
                    tk_string_of(function, "sym_name"));
  TK_PUSH(b->arena, in->open, function);
  int size = 0;
  tk_ops calls = tk_collect(b->arena, function, "func.call");
  TK_EACH (call, calls) {
    const char *name = tk_string_of(call, "callee");
    MlirOperation callee = tk_lookup(in->module, name);
    if (!tk_body(callee).ptr) return tk_error(call, "cannot call @%s, which has no body", name);
    if (holds(in->open, callee))
      return tk_error(call, "@%s calls itself; tk has no recursion", name);
    if (!inline_into(in, callee)) return false;
    size += tk_collect(b->arena, callee, NULL).count;
    if (size > MAX_OPS) return tk_error(call, "inlining calls gives more than %d ops", MAX_OPS);
    inline_call(b, function, call, callee);
    if (!holds(in->inlined, callee)) TK_PUSH(b->arena, in->inlined, callee);
  }
  in->open.count--;
  return true;
}

static bool inline_calls(tk_run *run, MlirOperation module) {
  inliner in = {&run->builder, module, {0}, {0}};
  tk_number_statics(in.b->arena, module);  // first, so that the copies of one share its slot
  TK_EACH_OP (op, tk_body(module))
    if (tk_is_exported(op) && !tk_is_host_function(op) && !inline_into(&in, op)) return false;

  tk_ops calls = tk_collect(in.b->arena, module, "func.call");
  tk_ops called = {0};
  TK_EACH (call, calls)
    TK_PUSH(in.b->arena, called, tk_lookup(module, tk_string_of(call, "callee")));
  TK_EACH (callee, in.inlined)
    if (!tk_is_exported(callee) && !holds(called, callee)) tk_erase(in.b, callee);
  return true;
}

const tk_pass tk_inline_calls_pass = {.name = "tk-inline-calls",
                                      .summary = "Inline every call in the exported functions",
                                      .on_module = inline_calls};
