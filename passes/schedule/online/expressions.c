#include "passes/schedule/online/expressions.h"

#include "passes/analysis/values.h"
#include "passes/schedule/record.h"

enum { MOST_EXPRESSIONS = 2048, MOST_COMPARISONS = 2048 };

// One reading of a stage's body.
typedef struct {
  tk_expr_reader *reader;
  MlirOperation stage;
  bool is_guarded;
  tk_map read;
} reading;

static tk_expr *new_expr(tk_arena *arena, MlirValue value) {
  tk_expr *x = TK_NEW(arena, tk_expr, 1);
  *x = (tk_expr){value, .axis = -1};
  return x;
}

static tk_expr *axis_expr(tk_arena *arena, int axis) {
  tk_expr *x = new_expr(arena, (MlirValue){0});
  x->axis = axis;
  x->axes = tk_only(axis);
  return x;
}

static MlirOperation sole_writer(tk_arena *arena, MlirValue buffer) {
  if (!tk_is(tk_definer(buffer), "tk.alloc")) return (MlirOperation){0};
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users)
    if (tk_is(user, "tk.compute") && tk_is_own_temporary(arena, buffer, user)) return user;
  return (MlirOperation){0};
}

// Whether the stage would give the same results at any later place in its block.
static bool has_lasting_inputs(tk_arena *arena, MlirOperation stage) {
  tk_touches own = tk_touches_in(arena, stage);
  TK_EACH (input, own) {
    tk_touches all =
        input.reads ? tk_touches_of(arena, tk_root_buffer(input.memref)) : (tk_touches){0};
    TK_EACH (touch, all) {
      if (!touch.writes) continue;
      MlirOperation writer = tk_ancestor_in(mlirOperationGetBlock(stage), touch.op);
      if (writer.ptr && (writer.ptr == stage.ptr || mlirOperationIsBeforeInBlock(stage, writer)))
        return false;
    }
  }
  return true;
}

static tk_expr *read_stage(reading *r, tk_exprs axes, int output);

static tk_expr *read_through(const reading *r, const tk_expr *load, bool is_guarded) {
  tk_arena *arena = r->reader->arena;
  MlirValue buffer = tk_operand(load->op, 0);
  MlirOperation writer = sole_writer(arena, buffer);
  if (!writer.ptr || mlirOperationGetBlock(writer).ptr != mlirOperationGetBlock(r->stage).ptr ||
      !mlirOperationIsBeforeInBlock(writer, r->stage))
    return NULL;
  tk_stage stage = tk_stage_of(arena, writer);
  if (stage.reduction != TK_ELEMENTWISE || !has_lasting_inputs(arena, writer)) return NULL;
  tk_exprs indices = {0};
  TK_EACH (operand, load->operands)
    if (operand_at) TK_PUSH(arena, indices, operand);
  return read_stage(&(reading){r->reader, writer, is_guarded}, indices,
                    tk_position(stage.outputs, buffer));
}

// An awaited result is read at the reader's own row, or else refused.
static void finish_load(const reading *r, tk_expr *load) {
  load->through = read_through(r, load, load->is_guarded);
  if (tk_position(r->reader->awaited, tk_operand(load->op, 0)) >= 0)
    load->waits = true, load->is_guarded = false;
  else if (load->through && load->through->waits)
    load->waits = true, load->is_guarded = load->through->is_guarded;
  TK_PUSH(r->reader->arena, r->reader->loads, load);
}

static tk_values operands_of(tk_arena *arena, MlirValue value) {
  MlirOperation op = tk_definer(value);
  tk_values operands = tk_operands(arena, op, 0);
  for (int side = 0; side < tk_region_count(op); side++)
    TK_PUSH(arena, operands,
            tk_operand(mlirBlockGetTerminator(tk_block(op, side)),
                       (int)mlirOpResultGetResultNumber(value)));
  return operands;
}

static bool is_readable(MlirOperation op) {
  return tk_is(op, "scf.if") || tk_is(op, "memref.load") || tk_is_expectation(op) ||
         (op.ptr && tk_result_count(op) == 1 && !tk_region_count(op) && tk_has_no_effects(op));
}

static tk_expr *read_value(reading *r, MlirValue value) {
  tk_arena *arena = r->reader->arena;
  tk_expr *x = tk_map_get(&r->read, value.ptr);
  if (x) return x;
  if (++r->reader->size > MOST_EXPRESSIONS) return NULL;
  x = new_expr(arena, value);
  if (tk_defined_inside(value, r->stage) || tk_is(tk_definer(value), "arith.constant")) {
    x->op = tk_definer(value);
    if (!is_readable(x->op)) return NULL;
    tk_values operands = operands_of(arena, value);
    TK_EACH (operand, operands) {
      tk_expr *part = read_value(r, operand);
      if (!part) return NULL;
      TK_PUSH(arena, x->operands, part);
      x->axes |= part->axes, x->waits |= part->waits, x->is_guarded |= part->is_guarded;
    }
  }
  if (tk_is(x->op, "memref.load") || tk_is_expectation(x->op))
    x->is_guarded |= r->is_guarded || tk_parent(x->op).ptr != r->stage.ptr;
  if (tk_is(x->op, "memref.load")) finish_load(r, x);
  tk_map_put(arena, &r->read, value.ptr, x);
  return x;
}

static bool is_assertion(MlirOperation op) { return tk_is(op, "cf.assert"); }

static tk_expr *read_stage(reading *r, tk_exprs axes, int output) {
  if (tk_find(r->stage, is_assertion).ptr) return NULL;
  TK_EACH (axis, axes)
    tk_map_put(r->reader->arena, &r->read, tk_argument(tk_body(r->stage), axis_at).ptr, axis);
  return read_value(r, tk_operand(mlirBlockGetTerminator(tk_body(r->stage)), output));
}

tk_expr *tk_read_stage(tk_expr_reader *r, MlirOperation stage, tk_integers axes, int output) {
  tk_exprs indices = {0};
  TK_EACH (axis, axes) TK_PUSH(r->arena, indices, axis_expr(r->arena, (int)axis));
  return read_stage(&(reading){r, stage}, indices, output);
}

// --- Comparing -----------------------------------------------------------------------------------

static bool are_same(tk_expr *x, tk_expr *y, int *fuel) {
  if (x == y) return true;
  if (--*fuel < 0) return false;
  if (!x->op.ptr && !y->op.ptr) return x->axis == y->axis && tk_same(x->value, y->value);
  bool same = (tk_is_choice(x) && tk_is_choice(y)) ||
              (tk_is(x->op, tk_name(y->op)) && tk_have_same_attributes(x->op, y->op) &&
               x->operands.count == y->operands.count &&
               tk_same_type(tk_type(x->value), tk_type(y->value)));
  for (int i = 0; same && i < x->operands.count; i++)
    same = are_same(tk_part(x, i), tk_part(y, i), fuel);
  return same || ((x->through || y->through) && are_same(tk_opened(x), tk_opened(y), fuel));
}

bool tk_same_expr(tk_expr *x, tk_expr *y) { return are_same(x, y, &(int){MOST_COMPARISONS}); }

bool tk_is_number(tk_expr *x, double *number) {
  x = tk_opened(x);
  // Rounding keeps these two as they are, in any type that has an infinity.
  if (tk_is(x->op, "arith.truncf"))
    return tk_is_number(tk_part(x, 0), number) && tk_bit_width(tk_type(x->value)) >= 16 &&
           (*number == 0 || __builtin_isinf(*number));
  if (tk_is(x->op, "arith.extf")) return tk_is_number(tk_part(x, 0), number);
  if (!tk_is(x->op, "arith.constant") || !mlirAttributeIsAFloat(tk_attribute(x->op, "value")))
    return false;
  *number = mlirFloatAttrGetValueDouble(tk_attribute(x->op, "value"));
  return true;
}

bool tk_is_this_number(tk_expr *x, double number) {
  double own;
  return tk_is_number(x, &own) && own == number;
}

// --- Writing -------------------------------------------------------------------------------------

static MlirValue write_branch(tk_expr_writer *w, const tk_expr *x) {
  MlirValue condition = tk_write_expr(w, tk_part(x, 0));
  MlirOperation branch = scf_if(w->b, condition, TK_TYPES(tk_type(x->value)));
  for (int side = 1; side <= 2; side++) {
    if (side == 2) scf_else(w->b, branch);
    tk_expr_writer inner = tk_branch_writer(w);
    scf_yield(w->b, TK_VALUES(tk_write_expr(&inner, tk_part(x, side))));
  }
  tk_move_after(w->b, branch);
  return tk_result(branch, 0);
}

static MlirValue already_written(const tk_expr_writer *w, const tk_expr *x) {
  MlirValue value = {tk_map_get(&w->written, x)};
  return value.ptr || !w->outer ? value : already_written(w->outer, x);
}

MlirValue tk_write_expr(tk_expr_writer *w, tk_expr *x) {
  MlirValue value = already_written(w, x);
  if (value.ptr) return value;
  if (!x->op.ptr) return x->axis < 0 ? x->value : w->axes[x->axis];
  if (x->through && (x->through->waits || x->axes & w->opens_axes)) {
    value = tk_write_expr(w, x->through);
  } else if (tk_is(x->op, "scf.if")) {
    value = write_branch(w, x);
  } else {
    tk_values operands = {0};
    TK_EACH (part, x->operands) TK_PUSH(w->b->arena, operands, tk_write_expr(w, part));
    value = tk_result(tk_emit_like(w->b, x->op, operands, TK_TYPES(tk_type(x->value))), 0);
  }
  tk_map_put(w->b->arena, &w->written, x, value.ptr);
  return value;
}
