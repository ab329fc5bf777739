// Solves the equations that linalg's ops put on their extents, and writes the answer as tk.shape.
// A size is named after the first extent that has it, unless the source names it.
//   matmul(%A, %B, %C)  =>  %A {"A.0,A.1"}, %B {"A.1,B.1"}, %C {"A.0,B.1"}
// What tk.shape cannot say becomes a cf.assert.
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/import/sizes.h"

#include <ctype.h>

static bool is_name_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

static bool mentions(const char *text, const char *name) {
  for (const char *at = text; (at = strstr(at, name)); at++)
    if ((at == text || !is_name_character(at[-1])) && !is_name_character(at[strlen(name)]))
      return true;
  return false;
}

static const char *text_of(tk_sizes *s, MlirValue index) {
  return tk_polynomial_text(s->arena, tk_index_value(s, index));
}

static bool is_spellable(tk_arena *arena, const char *text) {
  tk_shape shape;
  return !tk_parse_shape(arena, text, &shape);
}

// The extent that `index` simply is, if nothing is known of it yet; else NULL.
static tk_size *free_size(tk_sizes *s, MlirValue index) {
  const char *text = text_of(s, index);
  TK_EACH (size, s->all)
    if (size.dimension >= 0 && !size.written.terms.count && !size.equal_to.ptr &&
        tk_equal(size.name, text))
      return &TK_AT(s->all, size_at);
  return NULL;
}

// Whether the value is computed from the size, even if that cancels out.
static bool rests_on(tk_sizes *s, MlirValue value, tk_size *size) {
  size->was_read = false;
  s->known = (tk_map){0};
  tk_index_value(s, value);
  s->known = (tk_map){0};
  return size->was_read;
}

static bool define(tk_sizes *s, tk_size *size, MlirValue value) {
  if (!size || !is_spellable(s->arena, text_of(s, value)) || rests_on(s, value, size)) return false;
  size->equal_to = value;
  return true;
}

// A later extent is defined by an earlier one, so that results follow from operands.
static bool solve(tk_sizes *s, tk_equation e) {
  if (tk_equal(text_of(s, e.left), text_of(s, e.right))) return false;
  tk_size *left = free_size(s, e.left), *right = free_size(s, e.right);
  if (left && right && left > right) return define(s, left, e.right);
  return define(s, right, e.left) || define(s, left, e.right);
}

static void add_equations_of(tk_import *in, MlirOperation op) {
  tk_builder *b = in->b;
  tk_move_before(b, op);
  MlirOperation test = tk_is(op, "cf.assert") ? tk_definer(tk_operand(op, 0)) : (MlirOperation){0};
  if (tk_is(test, "arith.cmpi") && tk_integer_of(test, "predicate") == TK_EQ)
    TK_PUSH(b->arena, in->equations, (tk_equation){tk_operand(test, 0), tk_operand(test, 1)});
  if (!tk_is(op, "memref.expand_shape") &&
      !(tk_is(op, "memref.cast") && tk_is_view(op) && tk_is_memref(tk_result(op, 0))))
    return;
  MlirValue source = tk_operand(op, 0), view = tk_result(op, 0);
  bool is_cast = tk_is(op, "memref.cast");
  tk_move_after(b, op);
  for (int d = 0; d < tk_rank(source); d++) {
    MlirValue product = arith_index(b, 1);
    for (int part = 0; part < tk_rank(view); part++)
      if ((is_cast ? part : tk_reshape_group(op, part)) == d)
        product = index_mul(b, product, tk_dim(b, view, part));
    TK_PUSH(b->arena, in->equations,
            (tk_equation){tk_dim(b, source, d), product, tk_loc(op), is_cast ? "cast" : "reshape"});
  }
}

static void assert_equal(tk_import *in, tk_sizes *s, tk_equation e) {
  tk_builder *b = in->b;
  const char *left = text_of(s, e.left), *right = text_of(s, e.right);
  if (!e.op || tk_equal(left, right) || !tk_is_known_at_call(b->arena, e.left) ||
      !tk_is_known_at_call(b->arena, e.right))
    return;
  MlirLocation position = tk_file_position(e.at);
  const char *what = tk_format(b->arena, "the %s", e.op);
  if (mlirLocationIsAFileLineColRange(position))
    what = tk_format(b->arena, "%s at line %d", what,
                     mlirLocationFileLineColRangeGetStartLine(position));
  tk_move_before(b, tk_last(in->function));
  b->loc = e.at;
  cf_assert(b, arith_cmpi(b, TK_EQ, e.left, e.right),
            is_spellable(b->arena, left) && is_spellable(b->arena, right)
                ? tk_format(b->arena, "%s needs %s to equal %s", what, left, right)
                : tk_format(b->arena, "the extents of %s do not match", what));
}

// An index that is 0 for an extent of 1, on an axis of that very extent, is simply the axis.
static void drop_idle_broadcast(tk_sizes *s, MlirOperation select) {
  MlirValue axis = tk_operand(select, 2), extent;
  MlirOperation stage = tk_argument_owner(axis);
  if (!tk_is(stage, "tk.compute") || !tk_tests_for_one(tk_operand(select, 0), &extent) ||
      !tk_is_constant_equal(tk_operand(select, 1), 0))
    return;
  int d = (int)mlirBlockArgumentGetArgNumber(axis);
  if (d < tk_rank(tk_operand(stage, 0)) &&
      tk_are_equal(s, tk_index_value(s, extent), tk_extent_value(s, tk_operand(stage, 0), d)))
    mlirValueReplaceAllUsesOfWith(tk_result(select, 0), axis);
}

// Gives equal indices one value, a parameter's extent if possible, so that all passes see as much.
static void merge_equal_indices(tk_import *in, tk_sizes *s) {
  tk_builder *b = in->b;
  tk_ops ops = {0};
  tk_values from = {0}, to = {0};
  tk_map first = {0};  // by interned text
  TK_EACH_OP (op, tk_body(in->function))
    if (tk_host_computes(op) && tk_is_index(tk_result(op, 0))) TK_PUSH(b->arena, ops, op);
  tk_move_before(b, tk_first(tk_body(in->function)));
  TK_EACH (size, s->all) {
    const char *text = tk_polynomial_text(b->arena, tk_size_value(s, &TK_AT(s->all, size_at)));
    const void *key = tk_string_attr(b->context, text).ptr;
    if (size.dimension < 0 || tk_map_get(&first, key)) continue;
    MlirValue parameter = tk_argument(tk_body(in->function), size.parameter);
    tk_map_put(b->arena, &first, key, tk_dim(b, parameter, size.dimension).ptr);
  }
  TK_EACH (op, ops) {
    int64_t n;
    MlirValue index = tk_result(op, 0);
    const void *key = tk_string_attr(b->context, text_of(s, index)).ptr;
    MlirValue same = {tk_map_get(&first, key)};
    if (tk_polynomial_is_number(tk_index_value(s, index), &n)) same = arith_index(b, n);
    if (!same.ptr) tk_map_put(b->arena, &first, key, index.ptr);
    TK_PUSH(b->arena, from, index);
    TK_PUSH(b->arena, to, same.ptr ? same : index);
  }
  TK_EACH (index, from)
    if (!tk_same(index, TK_AT(to, index_at)))
      mlirValueReplaceAllUsesOfWith(index, TK_AT(to, index_at));
}

// The text of each parameter's tk.shape; NULL where it has no dynamic extent to speak of.
static const char **spell_shapes(tk_sizes *s) {
  const char **shapes = TK_NEW(s->arena, const char *, tk_argument_count(tk_body(s->function)));
  tk_bytes text = {0};
  TK_EACH (size, s->all) {
    if (size.dimension < 0) continue;
    MlirValue parameter = tk_argument(tk_body(s->function), size.parameter);
    const char *own = size.written.terms.count
                          ? size.written.text
                          : tk_polynomial_text(s->arena, tk_size_value(s, &TK_AT(s->all, size_at)));
    if (size.dimension == 0) text = (tk_bytes){0};
    tk_append_format(s->arena, &text, "%s%s", size.dimension ? "," : "",
                     is_spellable(s->arena, own) ? own : "_");
    if (!mlirShapedTypeHasStaticShape(tk_type(parameter))) shapes[size.parameter] = text.items;
  }
  return shapes;
}

static void write_shapes(tk_builder *b, tk_sizes *s, const char **shapes) {
  int count = tk_argument_count(tk_body(s->function));
  MlirAttribute *texts = TK_NEW(b->arena, MlirAttribute, count),
                *names = TK_NEW(b->arena, MlirAttribute, count);
  for (int p = 0; p < count; p++)
    if (shapes[p]) texts[p] = tk_string_attr(b->context, shapes[p]);
  TK_EACH (size, s->all)
    for (int p = 0; size.dimension < 0 && p < count; p++)
      if (shapes[p] && mentions(shapes[p], size.name))
        names[size.parameter] = tk_string_attr(b->context, size.name);
  tk_set_argument_attributes(s->function, "tk.shape", texts);
  tk_set_argument_attributes(s->function, "tk.name", names);
}

void tk_infer_shapes(tk_import *in) {
  tk_builder *b = in->b;
  tk_hoist_invariants(b, in->function);
  TK_EACH_OP (op, tk_body(in->function)) add_equations_of(in, op);
  tk_sizes s = tk_sizes_of(b->arena, in->function);
  for (bool changed = true; changed;) {
    changed = false;
    TK_EACH (equation, in->equations) changed |= solve(&s, equation);
  }
  TK_EACH (equation, in->equations) assert_equal(in, &s, equation);
  tk_ops selects = tk_collect(b->arena, in->function, "arith.select");
  TK_EACH (select, selects) drop_idle_broadcast(&s, select);
  const char **shapes = spell_shapes(&s);
  merge_equal_indices(in, &s);
  write_shapes(b, &s, shapes);
}
