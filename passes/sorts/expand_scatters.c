// Rewrites a scatter as the serial loops that define it. Those are what the proofs read, and what
// --check runs. --tk-share-scatters then finds them by their mark.
//   tk.scatter %Y add(%i in %N) { yield X[%i], I[%i] }
//   =>  tk.for %i in %N { Y[I[%i]] += X[%i] } attributes {scatter = "add"}
#include "passes/analysis/values.h"
#include "passes/import/import.h"
#include "passes/passes.h"
#include "passes/sorts/sorts.h"

static tk_values extents_of(tk_builder *b, const tk_scatter *scatter) {
  tk_values extents = {0};
  int next = 0;
  TK_EACH (literal, scatter->literals)
    TK_PUSH(b->arena, extents,
            literal == TK_DYNAMIC ? TK_AT(scatter->values, next++) : arith_index(b, literal));
  return extents;
}

// Puts what follows each tk.where in a branch. Gives whether all of them hold; null if there is
// none.
static MlirValue lower_wheres(tk_builder *b, MlirOperation scatter) {
  MlirOperation yield = tk_last(scatter);
  tk_ops wheres = tk_collect(b->arena, scatter, "tk.where");
  MlirValue holds = {0};
  for (int i = wheres.count - 1; i >= 0; i--) {
    MlirOperation where = TK_AT(wheres, i);
    tk_move_before(b, where);
    tk_values late = {0}, yielded = tk_operands(b->arena, yield, 0);
    TK_PUSH(b->arena, late, holds.ptr ? holds : arith_int(b, b->bool_type, 1));
    TK_EACH (value, yielded)
      if (tk_definer(value).ptr && tk_defined_inside(value, scatter) &&
          mlirOperationIsBeforeInBlock(where, tk_definer(value)))
        TK_PUSH(b->arena, late, value);
    MlirOperation branch = scf_if(b, tk_operand(where, 0), tk_types_of(b, late));
    while (tk_next(where).ptr != yield.ptr) tk_take(b, tk_next(where));
    tk_values given = scf_close_if(b, branch, late);
    TK_EACH (value, yielded) {
      int at = tk_position(late, value);
      if (at >= 0) mlirOperationSetOperand(yield, value_at, TK_AT(given, at));
    }
    holds = TK_AT(given, 0);
    tk_erase(b, where);
  }
  return holds;
}

// Nothing reads this stage, so only its assertions will remain.
static void move_assertions(tk_builder *b, const tk_scatter *scatter, tk_values extents) {
  tk_ops assertions = tk_collect(b->arena, scatter->op, "cf.assert");
  if (!assertions.count) return;
  tk_import in = {b, tk_enclosing(scatter->op, "func.func")};
  MlirValue unread = tk_alloc(b, NULL, b->bool_type, TK_NO_VALUES);
  MlirOperation stage = tk_begin_stage(&in, "scatter", TK_VALUES(unread), extents);
  tk_set(stage, "reduce", tk_string_attr(b->context, "or"));
  tk_map map = {0};
  for (int axis = 0; axis < extents.count; axis++)
    tk_map_value(b, &map, tk_argument(tk_body(scatter->op), axis),
                 tk_argument(tk_body(stage), axis));
  tk_clone_block(b, tk_body(scatter->op), &map);
  tk_end_stage(b, stage, TK_VALUES(arith_zero(b, b->bool_type)));
  TK_EACH (assertion, assertions) tk_erase(b, assertion);
}

// A combiner that is one exact op has a kind. A sum of floats keeps the order that it asks for.
static const char *kind_of(const tk_scatter *scatter) {
  static const char *const kinds[] = {"max", "min", "add", "mul", "umax", "umin", "and", "or"};
  enum { EXACT_ON_FLOATS = 2 };
  if (!scatter->combiner.ptr) return scatter->kind;
  MlirOperation step = tk_definer(tk_operand(mlirBlockGetTerminator(scatter->combiner), 0));
  MlirValue old = tk_argument(scatter->combiner, 0), update = tk_argument(scatter->combiner, 1);
  if (!step.ptr || tk_operand_count(step) != 2) return "";
  tk_values operands = TK_VALUES(tk_operand(step, 0), tk_operand(step, 1));
  if (tk_position(operands, old) < 0 || tk_position(operands, update) < 0) return "";
  int count = mlirTypeIsAFloat(tk_scalar_type(tk_type(old))) ? EXACT_ON_FLOATS : TK_COUNT(kinds);
  for (int i = 0; i < count; i++)
    if (tk_is(step, tk_op_of_reduction(kinds[i], tk_type(old)))) return kinds[i];
  return "";
}

static MlirValue combine(tk_builder *b, const tk_scatter *scatter, MlirValue update,
                         tk_values place) {
  bool reads =
      scatter->combiner.ptr ? tk_is_used(tk_argument(scatter->combiner, 0)) : *scatter->kind;
  MlirValue old = reads ? memref_load(b, scatter->output, place) : update;
  if (!scatter->combiner.ptr)
    return reads ? tk_binary(b, tk_op_of_reduction(scatter->kind, tk_type(old)), old, update) : old;
  tk_map map = {0};
  tk_map_value(b, &map, tk_argument(scatter->combiner, 0), old);
  tk_map_value(b, &map, tk_argument(scatter->combiner, 1), update);
  tk_values yielded = tk_clone_block(b, scatter->combiner, &map);
  return TK_AT(yielded, 0);
}

static MlirValue open_loop(tk_builder *b, const tk_scatter *scatter, MlirValue extent) {
  if (tk_is_constant_equal(extent, 1) && !tk_has(scatter->op, TK_UNCHECKED))
    return arith_index(b, 0);
  MlirOperation loop =
      scatter->is_unique ? tk_independent_for(b, extent) : tk_for(b, extent, TK_SERIAL);
  if (!scatter->is_unique)
    tk_set(loop, TK_SCATTER_LOOP, tk_string_attr(b->context, kind_of(scatter)));
  if (tk_has(scatter->op, TK_UNCHECKED)) tk_set(loop, TK_UNCHECKED, mlirUnitAttrGet(b->context));
  return tk_loop_index(loop);
}

void tk_expand_scatter(tk_builder *b, MlirOperation op) {
  tk_scatter scatter = tk_scatter_of(b->arena, op);
  MlirValue condition = lower_wheres(b, op);
  tk_move_before(b, op);
  tk_values extents = extents_of(b, &scatter);
  move_assertions(b, &scatter, extents);
  tk_map map = {0};
  TK_EACH (extent, extents)
    tk_map_value(b, &map, tk_argument(tk_body(op), extent_at), open_loop(b, &scatter, extent));
  tk_values yielded = tk_clone_block(b, tk_body(op), &map);
  tk_values place = {yielded.items + 1, yielded.count - 1, 0};
  if (condition.ptr) scf_if(b, tk_mapped(&map, condition), (tk_types){0});
  memref_store(b, combine(b, &scatter, TK_AT(yielded, 0), place), scatter.output, place);
  tk_erase(b, op);
}

static bool expand_scatters(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_ops scatters = tk_collect(b->arena, function, "tk.scatter");
  TK_EACH (op, scatters) tk_expand_scatter(b, op);
  if (scatters.count) tk_name_stages(b, function);
  return true;
}

const tk_pass tk_expand_scatters_pass = {.name = "tk-expand-scatters",
                                         .summary = "Rewrite each scatter as marked serial loops",
                                         .on_function = expand_scatters};
