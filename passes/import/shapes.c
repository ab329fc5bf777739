// Solves the equations that linalg's ops put on their extents, and writes the answer as tk.shape.
// A size is named after the first extent that has it, unless the source names it.
//   matmul(%A, %B, %C)  =>  %A {"A.0,A.1"}, %B {"A.1,B.1"}, %C {"A.0,B.1"}
// What tk.shape cannot say becomes a cf.assert.
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/import/sizes.h"

#include <ctype.h>

enum { LONGEST_TOLD = 100 };  // characters of extents in a message

typedef struct {
  tk_builder *b;
  tk_sizes sizes;
  TK_LIST(tk_size *) all;  // the integer parameters, and the extents of those with a dynamic one
  tk_map by_name;
} solver;

// --- Solving -------------------------------------------------------------------------------------

static solver open_solver(tk_import *in) {
  tk_arena *arena = in->b->arena;
  solver v = {in->b, tk_sizes_of(arena, in->function)};
  tk_values parameters = tk_arguments(arena, tk_body(in->function), 0);
  TK_EACH (parameter, parameters) {
    if (tk_is_index(parameter) || mlirTypeIsAInteger(tk_type(parameter)))
      TK_PUSH(arena, v.all, tk_size_at(&v.sizes, parameter, -1));
    if (!tk_is_memref(parameter) || mlirShapedTypeHasStaticShape(tk_type(parameter))) continue;
    for (int d = 0; d < tk_rank(parameter); d++)
      TK_PUSH(arena, v.all, tk_size_at(&v.sizes, parameter, d));
  }
  TK_EACH (size, v.all) tk_map_put(arena, &v.by_name, tk_key_of(&v.sizes, size->name), size);
  return v;
}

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

// The extent that `index` simply is, if nothing is known of it yet; else NULL.
static tk_size *free_size(solver *v, MlirValue index) {
  tk_size *size = tk_map_get(&v->by_name, tk_key_of(&v->sizes, text_of(&v->sizes, index)));
  return size && size->dimension >= 0 && !size->written.terms.count && !size->equal_to.ptr ? size
                                                                                           : NULL;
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
  if (!size || !tk_is_spellable(s->arena, text_of(s, value)) || rests_on(s, value, size))
    return false;
  size->equal_to = value;
  return true;
}

static bool is_later(const tk_size *x, const tk_size *y) {
  return x->parameter != y->parameter ? x->parameter > y->parameter : x->dimension > y->dimension;
}

// A later extent is defined by an earlier one, so that results follow from operands.
static bool solve(solver *v, tk_equation e) {
  tk_sizes *s = &v->sizes;
  if (tk_are_equal(s, tk_index_value(s, e.left), tk_index_value(s, e.right))) return false;
  tk_size *left = free_size(v, e.left), *right = free_size(v, e.right);
  if (left && right && is_later(left, right)) return define(s, left, e.right);
  return define(s, right, e.left) || define(s, left, e.right);
}

static MlirValue emit_size(solver *v, const char *name) {
  tk_builder *b = v->b;
  const tk_size *size = tk_map_get(&v->by_name, tk_key_of(&v->sizes, name));
  tk_extent extent = {0, {0}, -1};
  if (size && !size->written.terms.count)
    extent =
        (tk_extent){0, tk_argument(tk_body(v->sizes.function), size->parameter), size->dimension};
  else
    tk_find_size(b->arena, v->sizes.function, name, &extent);
  return tk_convert(b, "arith.index_cast", tk_emit_extent(b, extent), b->index_type);
}

// Computes a text in the language of tk.shape, from the parameters alone.
static MlirValue emit_text(solver *v, const char *text) {
  static const char *const ops[] = {
      [TK_TERM_ADD] = "arith.addi",  [TK_TERM_SUB] = "arith.subi",
      [TK_TERM_MUL] = "arith.muli",  [TK_TERM_DIV] = "arith.floordivsi",
      [TK_TERM_MIN] = "arith.minsi", [TK_TERM_MAX] = "arith.maxsi"};
  tk_shape shape;
  tk_parse_shape(v->b->arena, text, &shape);
  MlirValue *stack = TK_NEW(v->b->arena, MlirValue, TK_AT(shape, 0).terms.count);
  int depth = 0;
  TK_EACH (term, TK_AT(shape, 0).terms) {
    if (term.kind == TK_TERM_CONSTANT || term.kind == TK_TERM_SIZE) {
      stack[depth++] = term.size ? emit_size(v, term.size) : arith_index(v->b, term.constant);
    } else {
      depth--;
      stack[depth - 1] = tk_binary(v->b, ops[term.kind], stack[depth - 1], stack[depth]);
    }
  }
  return stack[0];
}

static const char *describe(tk_arena *arena, tk_equation e) {
  MlirLocation position = tk_file_position(e.at);
  if (!mlirLocationIsAFileLineColRange(position)) return tk_format(arena, "the %s", e.op);
  return tk_format(arena, "the %s at line %d", e.op,
                   mlirLocationFileLineColRangeGetStartLine(position));
}

// What every call must meet for an equation to hold: `low` <= `high`.
typedef struct {
  const char *low, *high;
  tk_equation from;
} bound;
typedef TK_LIST(bound) bounds;

// A slice of a table of 512 positions has min(L, 512) of them. Where that must equal L, it is L
// from then on, and a call with more is refused.
static bool settle(solver *v, tk_equation e, MlirValue chosen, MlirValue other, bounds *all) {
  tk_sizes *s = &v->sizes;
  const tk_factor *factor = tk_polynomial_lone_factor(tk_index_value(s, chosen));
  if (!factor || !factor->extremum || !tk_is_spellable(s->arena, factor->text)) return false;
  for (int i = 0; i < 2; i++) {
    if (!tk_are_equal(s, factor->operands[i], tk_index_value(s, other))) continue;
    int low = factor->extremum < 0 ? i : 1 - i;
    TK_PUSH(s->arena, *all,
            (bound){tk_polynomial_text(s->arena, factor->operands[low]),
                    tk_polynomial_text(s->arena, factor->operands[1 - low]), e});
    tk_map_put(s->arena, &s->settled, tk_key_of(s, factor->text), &factor->operands[i]);
    s->known = (tk_map){0};
    return true;
  }
  return false;
}

static void assert_bound(solver *v, bound x) {
  tk_builder *b = v->b;
  b->loc = x.from.at;
  MlirValue low = emit_text(v, x.low), high = emit_text(v, x.high);
  const char *need = tk_format(b->arena, "%s needs %s to be at most %s", describe(b->arena, x.from),
                               x.low, x.high);
  cf_assert(b, arith_cmpi(b, TK_SLE, low, high),
            x.from.words ? tk_format(b->arena, "%s: %s", x.from.words, need) : need);
}

// Each of the integers is about to be replaced by the value that has been found for it.
static void add_assumptions(solver *v, tk_ops integers, bounds *all) {
  tk_sizes *s = &v->sizes;
  tk_map seen = {0};
  s->known = (tk_map){0};
  s->assumed = (tk_assumptions){0};
  TK_EACH (op, integers) tk_index_value(s, tk_result(op, 0));
  TK_EACH (a, s->assumed) {
    bound x = {tk_polynomial_text(s->arena, a.low),
               tk_polynomial_text(s->arena, a.high),
               {.at = tk_loc(a.op), .op = tk_name(a.op), .words = a.reason}};
    const void *key = tk_key_of(s, tk_format(s->arena, "%s,%s", x.low, x.high));
    if (!tk_map_get(&seen, key)) TK_PUSH(s->arena, *all, x);
    tk_map_put(s->arena, &seen, key, v);
  }
}

// --- The equations -------------------------------------------------------------------------------

static void add_equations_of(tk_import *in, MlirOperation op) {
  tk_builder *b = in->b;
  tk_move_before(b, op);
  MlirOperation test = tk_is(op, "cf.assert") ? tk_definer(tk_operand(op, 0)) : (MlirOperation){0};
  if (tk_is(test, "arith.cmpi") && tk_integer_of(test, "predicate") == TK_EQ &&
      tk_bit_width(tk_type(tk_operand(test, 0))) > 1)
    TK_PUSH(b->arena, in->equations,
            (tk_equation){tk_operand(test, 0), tk_operand(test, 1), tk_loc(op), "assertion",
                          tk_string_of(op, "msg")});
  if (!tk_is(op, "memref.expand_shape") &&
      !(tk_is(op, "memref.cast") && tk_is_view(op) && tk_is_memref(tk_result(op, 0))))
    return;
  MlirValue source = tk_operand(op, 0), view = tk_result(op, 0);
  if (mlirShapedTypeHasStaticShape(tk_type(source)) && mlirShapedTypeHasStaticShape(tk_type(view)))
    return;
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

// One that depends on data stands where it can first be checked, before the op that needs it.
static void assert_equal(tk_import *in, tk_sizes *s, tk_equation e) {
  tk_builder *b = in->b;
  if (e.words || tk_are_equal(s, tk_index_value(s, e.left), tk_index_value(s, e.right))) return;
  const char *left = text_of(s, e.left), *right = text_of(s, e.right),
             *what = describe(b->arena, e);
  MlirOperation x = tk_definer(e.left), y = tk_definer(e.right);
  bool is_known = tk_is_spellable(b->arena, left) && tk_is_spellable(b->arena, right);
  if (is_known)
    tk_move_before(b, tk_last(in->function));
  else
    tk_move_after_value(b,
                        !y.ptr || (x.ptr && mlirOperationIsBeforeInBlock(y, x)) ? e.left : e.right);
  b->loc = e.at;
  cf_assert(b, arith_cmpi(b, TK_EQ, e.left, e.right),
            is_known && strlen(left) + strlen(right) <= LONGEST_TOLD
                ? tk_format(b->arena, "%s needs %s to equal %s", what, left, right)
                : tk_format(b->arena, "the extents of %s do not match", what));
}

// --- Using the answer ----------------------------------------------------------------------------

// An index that is 0 for an extent of 1, on an axis of that very extent, is simply the axis.
static void drop_idle_broadcast(tk_sizes *s, MlirOperation select) {
  MlirValue axis = tk_operand(select, 2);
  MlirOperation op = tk_argument_owner(axis), test = tk_definer(tk_operand(select, 0));
  if (!tk_is(op, "tk.compute") || tk_defining_block(axis).ptr != tk_body(op).ptr ||
      !tk_is(test, "arith.cmpi") || tk_integer_of(test, "predicate") != TK_EQ ||
      !tk_is_constant_equal(tk_operand(test, 1), 1) ||
      !tk_is_constant_equal(tk_operand(select, 1), 0))
    return;
  int d = (int)mlirBlockArgumentGetArgNumber(axis);
  if (d < tk_rank(tk_operand(op, 0)) && tk_are_equal(s, tk_index_value(s, tk_operand(test, 0)),
                                                     tk_extent_value(s, tk_operand(op, 0), d)))
    mlirValueReplaceAllUsesOfWith(tk_result(select, 0), axis);
}

static bool gives_integer(MlirOperation op) {
  return tk_result_count(op) == 1 && !tk_is(op, "arith.constant") &&
         (tk_host_computes(op) || tk_is(op, "arith.cmpf") ||
          tk_starts_with(tk_name(op), "arith.fpto")) &&
         !mlirTypeIsAShaped(tk_type(tk_result(op, 0)));
}

// A parameter or an element may be any number, such as a seed, whose arithmetic is meant to wrap.
static tk_ops integers_to_simplify(tk_import *in) {
  tk_arena *arena = in->b->arena;
  tk_ops integers = {0};
  tk_map from_scalars = {0};
  TK_EACH_OP (op, tk_body(in->function)) {
    bool is_from_scalar = tk_is(op, "memref.load") || tk_region_count(op);
    for (int i = 0; i < tk_operand_count(op); i++) {
      MlirValue x = tk_operand(op, i);
      is_from_scalar |= tk_definer(x).ptr ? tk_map_get(&from_scalars, tk_definer(x).ptr) != NULL
                                          : !tk_is_memref(x);
    }
    if (is_from_scalar && tk_result_count(op) && !tk_is_memref(tk_result(op, 0)))
      tk_map_put(arena, &from_scalars, op.ptr, op.ptr);
    if (gives_integer(op) && (!is_from_scalar || tk_leads_to_extent(arena, op)))
      TK_PUSH(arena, integers, op);
  }
  return integers;
}

// A constant, the first index with the same value, or one that the host can compute; else itself.
static MlirValue simplest_of(solver *v, tk_map *first, MlirValue value) {
  tk_builder *b = v->b;
  int64_t n;
  if (tk_polynomial_is_number(tk_index_value(&v->sizes, value), &n))
    return arith_int(b, tk_type(value), n);
  bool is_from_floats = !tk_host_computes(tk_definer(value));
  if (!tk_is_index(value) && !is_from_floats) return value;
  const char *text = text_of(&v->sizes, value);
  MlirValue same = {tk_map_get(first, tk_key_of(&v->sizes, text))};
  if (is_from_floats && !tk_is_spellable(b->arena, text)) return value;
  if (is_from_floats) return tk_convert(b, "arith.index_cast", emit_text(v, text), tk_type(value));
  if (!same.ptr) tk_map_put(b->arena, first, tk_key_of(&v->sizes, text), value.ptr);
  return same.ptr ? same : value;
}

// Gives equal indices one value, a parameter's extent if possible, so that all passes see as much.
// What is new goes at the cursor.
static void merge_equal_indices(solver *v, tk_ops ops) {
  tk_builder *b = v->b;
  tk_values to = {0};
  tk_map first = {0};  // by interned text
  TK_EACH (size, v->all) {
    const char *text = tk_polynomial_text(b->arena, tk_size_value(&v->sizes, size));
    const void *key = tk_key_of(&v->sizes, text);
    if (size->dimension < 0 || tk_map_get(&first, key) || !tk_is_spellable(b->arena, text))
      continue;
    MlirValue parameter = tk_argument(tk_body(v->sizes.function), size->parameter);
    tk_map_put(b->arena, &first, key, tk_dim(b, parameter, size->dimension).ptr);
  }
  TK_EACH (op, ops) TK_PUSH(b->arena, to, simplest_of(v, &first, tk_result(op, 0)));
  TK_EACH (op, ops)
    if (!tk_same(tk_result(op, 0), TK_AT(to, op_at)))
      mlirValueReplaceAllUsesOfWith(tk_result(op, 0), TK_AT(to, op_at));
}

// Each parameter's tk.shape; null where it has no dynamic extent to speak of.
static MlirAttribute *spell_shapes(solver *v) {
  tk_sizes *s = &v->sizes;
  MlirAttribute *shapes = TK_NEW(s->arena, MlirAttribute, tk_argument_count(tk_body(s->function)));
  tk_bytes text = {0};
  TK_EACH (size, v->all) {
    if (size->dimension < 0) continue;
    const char *own = size->written.terms.count
                          ? size->written.text
                          : tk_polynomial_text(s->arena, tk_size_value(s, size));
    if (size->dimension == 0) text = (tk_bytes){0};
    tk_append_format(s->arena, &text, "%s%s", size->dimension ? "," : "",
                     tk_is_spellable(s->arena, own) ? own : "_");
    shapes[size->parameter] = tk_string_attr(v->b->context, text.items);
  }
  return shapes;
}

static void write_shapes(solver *v, const MlirAttribute *shapes) {
  MlirOperation function = v->sizes.function;
  int count = tk_argument_count(tk_body(function));
  MlirAttribute *names = TK_NEW(v->b->arena, MlirAttribute, count);
  TK_EACH (size, v->all)
    for (int p = 0; p < count && size->dimension < 0; p++)
      if (shapes[p].ptr && mentions(tk_text(shapes[p]), size->name))
        names[size->parameter] = tk_string_attr(v->b->context, size->name);
  tk_set_argument_attributes(function, "tk.shape", shapes);
  tk_set_argument_attributes(function, "tk.name", names);
}

void tk_infer_shapes(tk_import *in) {
  tk_builder *b = in->b;
  tk_hoist_invariants(b, in->function);
  TK_EACH_OP (op, tk_body(in->function)) add_equations_of(in, op);
  solver v = open_solver(in);
  bounds limits = {0};
  for (bool changed = true; changed;) {
    changed = false;
    TK_EACH (equation, in->equations) changed |= solve(&v, equation);
    // Assertions go first, so that a refusal has their words.
    for (int has_words = 1; has_words >= 0 && !changed; has_words--)
      TK_EACH (e, in->equations)
        if ((e.words != NULL) == has_words)
          changed |=
              settle(&v, e, e.left, e.right, &limits) || settle(&v, e, e.right, e.left, &limits);
  }
  TK_EACH (equation, in->equations) assert_equal(in, &v.sizes, equation);
  tk_ops selects = tk_collect(b->arena, in->function, "arith.select");
  TK_EACH (select, selects) drop_idle_broadcast(&v.sizes, select);
  tk_ops integers = integers_to_simplify(in);
  add_assumptions(&v, integers, &limits);
  const MlirAttribute *shapes = spell_shapes(&v);
  tk_move_before(b, tk_first(tk_body(in->function)));
  TK_EACH (limit, limits) assert_bound(&v, limit);
  merge_equal_indices(&v, integers);
  write_shapes(&v, shapes);
}
