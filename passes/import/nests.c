// Raises a rectangular nest to stages, one for each store, where running them one after the other
// changes nothing. A sum that a loop carries is first kept in a temporary, and so is a store too.
//   for %i, %j { %s = for %k iter_args(0) { + }; store %s, %C[%i, %j] }
//   =>  tk.compute %T { 0 };  tk.compute %T reduce add onto { };  tk.compute %C { %T }
#include "passes/analysis/linear.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/import/import.h"

// A copy of the nest, inside `scope`, which is thrown away in the end.
typedef struct {
  tk_builder *b;
  MlirOperation scope;
  tk_map order;  // each op's place in the text
} nest;

static bool is_rectangular(const nest *n, MlirOperation op) {
  return tk_is(op, "scf.for") && tk_is_index(tk_loop_index(op)) &&
         tk_is_constant_equal(tk_operand(op, 0), 0) && tk_is_constant_equal(tk_operand(op, 2), 1) &&
         !tk_defined_inside(tk_operand(op, 1), n->scope);
}

// Outermost first. False if anything else stands around the op.
static bool loops_around(const nest *n, MlirOperation op, tk_ops *loops) {
  MlirOperation parent = tk_parent(op);
  if (parent.ptr == n->scope.ptr) return true;
  if (!is_rectangular(n, parent) || !loops_around(n, parent, loops)) return false;
  TK_PUSH(n->b->arena, *loops, parent);
  return true;
}

// --- Carried values ------------------------------------------------------------------------------

// The innermost loop that the value is handed to, and `*at` its place there, if a reduction; or
// null.
static MlirOperation reducing_loop(const nest *n, MlirOperation loop, int *at) {
  tk_arena *arena = n->b->arena;
  MlirValue old = tk_argument(tk_body(loop), 1 + *at), next = tk_operand(tk_last(loop), *at);
  MlirOperation inner = tk_definer(next);
  if (!is_rectangular(n, loop)) return (MlirOperation){0};
  if (!tk_is(inner, "scf.for"))
    return tk_combining_op(arena, old, next) ? loop : (MlirOperation){0};
  *at = (int)mlirOpResultGetResultNumber(next);
  bool is_handed_on = tk_same(tk_operand(inner, 3 + *at), old) && tk_users(arena, old).count == 1 &&
                      tk_users(arena, next).count == 1;
  return is_handed_on ? reducing_loop(n, inner, at) : (MlirOperation){0};
}

// Gives the temporary, or null. The loops go on carrying a value, which nothing uses.
static MlirValue keep_in_memory(const nest *n, MlirOperation loop, int result) {
  tk_builder *b = n->b;
  int at = result;
  tk_ops around = {0};
  MlirOperation inner = reducing_loop(n, loop, &at);
  if (!inner.ptr || !loops_around(n, loop, &around) || !tk_is_used(tk_result(loop, result)))
    return (MlirValue){0};
  tk_values extents = {0}, indices = {0};
  tk_move_before(b, n->scope);
  TK_EACH (outer, around) {
    TK_PUSH(b->arena, extents, tk_at_least_zero(b, tk_operand(outer, 1)));
    TK_PUSH(b->arena, indices, tk_loop_index(outer));
  }
  MlirValue cell = tk_alloc(b, NULL, tk_type(tk_result(loop, result)), extents);
  tk_move_before(b, loop);
  memref_store(b, tk_operand(loop, 3 + result), cell, indices);
  tk_move_after(b, loop);
  mlirValueReplaceAllUsesOfWith(tk_result(loop, result), memref_load(b, cell, indices));

  MlirValue old = tk_argument(tk_body(inner), 1 + at);
  tk_move_to_start(b, tk_body(inner));
  mlirValueReplaceAllUsesOfWith(old, memref_load(b, cell, indices));
  tk_move_before(b, tk_last(inner));
  memref_store(b, tk_operand(tk_last(inner), at), cell, indices);
  mlirOperationSetOperand(tk_last(inner), at, old);
  return cell;
}

// --- Dependences ---------------------------------------------------------------------------------

static tk_linear index_of(tk_arena *arena, MlirOperation access, int dimension) {
  return tk_linear_of(arena, tk_operand(access, tk_access_of(access).first_index + dimension));
}

static bool have_same_index(tk_arena *arena, MlirOperation x, MlirOperation y, int dimension) {
  tk_linear difference =
      tk_linear_add(arena, index_of(arena, x, dimension), -1, index_of(arena, y, dimension));
  return difference.terms.count == 0 && difference.constant == 0;
}

// How many terms of the index change within `scope`. `*term` is one of them.
static int moving_terms(tk_linear index, MlirOperation scope, tk_linear_term *term) {
  int count = 0;
  TK_EACH (each, index.terms)
    if (tk_defined_inside(each.value, scope)) *term = each, count++;
  return count;
}

// Whether the two touch one element only in one and the same iteration of the loop.
static bool keeps_apart(tk_arena *arena, MlirOperation loop, MlirOperation x, MlirOperation y) {
  MlirValue memref = tk_access_of(x).memref;
  tk_linear_term term = {0};
  for (int d = 0; tk_same(memref, tk_access_of(y).memref) && d < tk_rank(memref); d++)
    if (moving_terms(index_of(arena, x, d), loop, &term) == 1 &&
        tk_same(term.value, tk_loop_index(loop)) && have_same_index(arena, x, y, d))
      return true;
  return false;
}

static bool share_buffer(MlirOperation x, MlirOperation y) {
  return tk_same(tk_root_buffer(tk_access_of(x).memref), tk_root_buffer(tk_access_of(y).memref));
}

static bool does_more_than_access(MlirOperation op) {
  if (tk_is(op, "scf.for") || tk_is(op, "scf.if") || tk_is(op, "scf.while")) return false;
  return !tk_has_no_effects(op) && !tk_is(op, "memref.load") && !tk_is(op, "memref.store");
}

bool tk_is_independent_loop(tk_arena *arena, MlirOperation loop) {
  if (tk_find(loop, does_more_than_access).ptr) return false;
  tk_touches touches = tk_touches_in(arena, loop);
  TK_EACH (write, touches)
    TK_EACH (other, touches)
      if (write.writes && share_buffer(write.op, other.op) &&
          (tk_defined_inside(write.memref, loop) || !keeps_apart(arena, loop, write.op, other.op)))
        return false;
  return true;
}

// A store, with the loads that its value comes from.
typedef struct {
  MlirOperation store;
  tk_ops loops, loads, own_loads;  // the last are of the element that it stores
} statement;

static bool is_own_load(tk_arena *arena, MlirOperation load, MlirOperation store) {
  bool same = tk_same(tk_operand(load, 0), tk_operand(store, 1)) &&
              tk_parent(load).ptr == tk_parent(store).ptr;
  for (int d = 0; same && d < tk_rank(tk_operand(load, 0)); d++)
    same = have_same_index(arena, load, store, d);
  return same;
}

static bool add_loads_behind(const nest *n, statement *s, MlirValue value, tk_map *seen) {
  tk_arena *arena = n->b->arena;
  MlirOperation op = tk_definer(value);
  if (!tk_defined_inside(value, n->scope) || tk_map_get(seen, op.ptr ? op.ptr : value.ptr))
    return true;
  if (!op.ptr) return mlirBlockArgumentGetArgNumber(value) == 0;  // an index, and nothing carried
  tk_map_put(arena, seen, op.ptr, op.ptr);
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches) {
    if (touch.writes) return false;
    TK_PUSH(arena, s->loads, touch.op);
    if (!share_buffer(touch.op, s->store)) continue;
    if (!is_own_load(arena, touch.op, s->store)) return false;
    TK_PUSH(arena, s->own_loads, touch.op);
  }
  tk_values inputs = tk_inputs(arena, op);
  TK_EACH (input, inputs)
    if (!add_loads_behind(n, s, input, seen)) return false;
  return true;
}

// Only a loop that never runs can do so, and upstream allows no view there, not even an empty one.
static bool starts_outside(tk_linear index, int moving, int64_t extent) {
  return index.terms.count == moving &&
         (index.constant < 0 || (extent != TK_DYNAMIC && index.constant >= extent));
}

// Each index of the store must be fixed, or rise with a loop of its own.
static bool read_statement(const nest *n, MlirOperation store, statement *s) {
  tk_arena *arena = n->b->arena;
  MlirValue memref = tk_operand(store, 1);
  tk_values used = {0};
  tk_map seen = {0};
  *s = (statement){store};
  if (!loops_around(n, store, &s->loops) || tk_defined_inside(memref, n->scope) ||
      !tk_is_supported_type(tk_type(memref)))
    return false;
  for (int d = 0; d < tk_rank(memref); d++) {
    tk_linear_term term = {0};
    int count = moving_terms(index_of(arena, store, d), n->scope, &term);
    if (starts_outside(index_of(arena, store, d), count, tk_static_extent(memref, d))) return false;
    if (count == 0) continue;
    if (count > 1 || term.coefficient < 0 || !tk_argument_owner(term.value).ptr ||
        mlirBlockArgumentGetArgNumber(term.value) != 0 || tk_position(used, term.value) >= 0)
      return false;
    TK_PUSH(arena, used, term.value);
  }
  return add_loads_behind(n, s, tk_operand(store, 0), &seen);
}

static bool is_before(const nest *n, MlirOperation x, MlirOperation y) {
  return *(int *)tk_map_get(&n->order, x.ptr) < *(int *)tk_map_get(&n->order, y.ptr);
}

// Whether an access of `other` sees the same of `writer` when each statement has loops of its own.
static bool can_separate(const nest *n, const statement *writer, const statement *other,
                         MlirOperation access) {
  if (!share_buffer(writer->store, access)) return true;
  TK_EACH (loop, writer->loops)
    if (tk_contains(loop, other->store) && !keeps_apart(n->b->arena, loop, writer->store, access))
      return false;
  return is_before(n, access, writer->store) == is_before(n, other->store, writer->store);
}

// --- Stages --------------------------------------------------------------------------------------

static void emit_statement(tk_import *in, const nest *n, const statement *s) {
  tk_builder *b = n->b;
  MlirValue output = tk_operand(s->store, 1);
  tk_values offsets = {0}, sizes = {0}, strides = {0}, indices = {0}, reduced = {0};
  tk_move_before(b, n->scope);
  b->loc = tk_loc(s->store);
  bool may_be_outside = false;
  for (int d = 0; d < tk_rank(output); d++) {
    tk_linear index = index_of(b->arena, s->store, d);
    tk_linear_term term = {.coefficient = 1};
    bool moves = moving_terms(index, n->scope, &term);
    may_be_outside |= index.terms.count > moves;
    TK_PUSH(b->arena, indices, term.value);
    TK_PUSH(b->arena, offsets, tk_emit_linear(b, tk_linear_without(b->arena, index, term.value)));
    TK_PUSH(b->arena, sizes,
            moves ? tk_operand(tk_argument_owner(term.value), 1) : arith_index(b, 1));
    TK_PUSH(b->arena, strides, arith_index(b, term.coefficient));
  }
  TK_EACH (loop, s->loops) {
    if (tk_position(indices, tk_loop_index(loop)) >= 0) continue;
    TK_PUSH(b->arena, indices, tk_loop_index(loop));
    TK_PUSH(b->arena, reduced, tk_operand(loop, 1));
  }
  // A stage touches its output even if it reduces over nothing, where `A[n - 1]` is no element.
  int64_t count;
  TK_EACH (extent, reduced)
    if (tk_is_constant(extent, &count) ? count <= 0 : may_be_outside)
      scf_if(b, arith_cmpi_int(b, TK_SGT, extent, 0), (tk_types){0});
  output = tk_part_of(b, output, offsets, sizes, strides);
  MlirOperation stage = tk_begin_stage(in, "store", TK_VALUES(output), reduced);
  tk_values axes = tk_arguments(b->arena, tk_body(stage), 0);
  MlirValue old = memref_load(b, output, (tk_values){axes.items, sizes.count, 0});
  tk_map map = {0};
  TK_EACH (index, indices)
    if (index.ptr) tk_map_value(b, &map, index, TK_AT(axes, index_at));
  TK_EACH (load, s->own_loads) tk_map_value(b, &map, tk_result(load, 0), old);
  tk_yield(b, TK_VALUES(tk_recompute(b, tk_operand(s->store, 0), n->scope, &map)));
  tk_settle_reduction(b, stage, TK_VALUES(old));
}

static bool emit_stages(tk_import *in, nest *n) {
  tk_arena *arena = n->b->arena;
  TK_LIST(statement) statements = {0};
  tk_ops ops = tk_collect(arena, n->scope, NULL);
  int *places = TK_NEW(arena, int, ops.count);
  TK_EACH (op, ops) {
    places[op_at] = op_at;
    tk_map_put(arena, &n->order, op.ptr, &places[op_at]);
    statement s;
    if (!tk_is(op, "memref.store")) continue;
    if (!read_statement(n, op, &s)) return false;
    TK_PUSH(arena, statements, s);
  }
  TK_EACH (writer, statements)
    TK_EACH (other, statements) {
      if (writer_at == other_at) continue;
      if (!can_separate(n, &writer, &other, other.store)) return false;
      TK_EACH (load, other.loads)
        if (!can_separate(n, &writer, &other, load)) return false;
    }
  TK_EACH (s, statements) emit_statement(in, n, &s);
  return true;
}

bool tk_raise_nest(tk_import *in, MlirOperation loop) {
  tk_builder *b = in->b;
  if (tk_find(loop, does_more_than_access).ptr) return false;
  tk_move_before(b, loop);
  nest n = {b, scf_if(b, arith_int(b, b->bool_type, 1), (tk_types){0})};
  tk_map map = {0};
  MlirOperation copy = tk_clone(b, loop, &map);
  tk_values cells = {0};
  // This stands for what uses the loop's results.
  TK_OP(b, "builtin.unrealized_conversion_cast", tk_results(b->arena, copy),
        TK_TYPES(b->index_type));

  tk_ops loops = tk_collect(b->arena, n.scope, "scf.for");
  TK_EACH (each, loops)
    if (tk_is_index(tk_loop_index(each))) tk_normalize_loop(b, each);
  tk_hoist_invariants(b, n.scope);
  bool raised = true;
  TK_EACH (each, loops)
    for (int i = 0; i < tk_result_count(each); i++) {
      MlirValue cell = keep_in_memory(&n, each, i);
      if (each_at == 0) TK_PUSH(b->arena, cells, cell);
      raised &= each_at > 0 || cell.ptr;
    }
  raised = raised && emit_stages(in, &n);
  tk_erase(b, n.scope);
  if (!raised) return false;
  tk_move_before(b, loop);
  TK_EACH (cell, cells) TK_AT(cells, cell_at) = memref_load(b, cell, TK_NO_VALUES);
  tk_replace(b, loop, cells);
  return true;
}
