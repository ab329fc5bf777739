// Upstream says how one step changes the running result; a stage says what is combined, and how.
//   %old + %a * %b        =>  reduce add onto { %a * %b }
//   maxnumf(%old, %x)     =>  reduce onto { %x } combine { maxnumf }
//   %c ? %old + %x : %old =>  reduce add onto { %c ? %x : 0 }
//   any other step        =>  a stage that takes the steps in order, in an scf.for
#include "passes/analysis/masks.h"
#include "passes/import/import.h"
#include "passes/math/accumulators.h"
#include "passes/schedule/combiner.h"

static const struct {
  const char *op, *kind;  // with no kind, it needs a combiner
  bool on_floats;
} combiners[] = {
    {"arith.addf", "add", true},     {"arith.addi", "add"},       {"arith.mulf", "mul", true},
    {"arith.muli", "mul"},           {"arith.maxsi", "max"},      {"arith.maximumf", "max", true},
    {"arith.minimumf", "min", true}, {"arith.minsi", "min"},      {"arith.maxui", "umax"},
    {"arith.minui", "umin"},         {"arith.andi", "and"},       {"arith.ori", "or"},
    {"arith.maxnumf", "", true},     {"arith.minnumf", "", true}, {"arith.xori", ""},
};

const char *tk_reduction_of_op(const char *op) {
  for (int i = 0; i < TK_COUNT(combiners); i++)
    if (tk_equal(combiners[i].op, op)) return combiners[i].kind;
  return NULL;
}

const char *tk_op_of_reduction(const char *kind, MlirType type) {
  for (int i = 0; i < TK_COUNT(combiners); i++)
    if (tk_equal(combiners[i].kind, kind) &&
        combiners[i].on_floats == mlirTypeIsAFloat(tk_scalar_type(type)))
      return combiners[i].op;
  return NULL;
}

bool tk_is_identity_of(const char *op, MlirValue value) {
  return tk_is_identity(tk_reduction_of_op(op), value);
}

// How `step` combines `running` with its other operands; or NULL.
static const char *op_of_step(MlirOperation step, MlirValue running) {
  if (tk_is(step, "math.fma")) return tk_same(tk_operand(step, 2), running) ? "arith.addf" : NULL;
  if (tk_is(step, "arith.subf") && tk_same(tk_operand(step, 0), running)) return "arith.addf";
  if (tk_is(step, "arith.subi") && tk_same(tk_operand(step, 0), running)) return "arith.addi";
  return tk_reduction_of_op(tk_name(step)) ? tk_name(step) : NULL;
}

const char *tk_combining_op(tk_arena *arena, MlirValue old, MlirValue next) {
  const char *found = NULL;
  for (MlirValue running = old;;) {
    tk_ops users = tk_users(arena, running);
    if (users.count != 1) return NULL;
    if (tk_same(running, next)) return found;
    const char *op = op_of_step(TK_AT(users, 0), running);
    if (!op || (found && !tk_equal(op, found))) return NULL;
    found = op;
    running = tk_result(TK_AT(users, 0), 0);
  }
}

// Leaves the body computing only what is combined with `old`.
static void leave_out(tk_builder *b, MlirValue old) {
  MlirOperation step = mlirOpOperandGetOwner(mlirValueGetFirstUse(old));
  MlirValue term = tk_operand(step, tk_same(tk_operand(step, 0), old));
  tk_move_before(b, step);
  if (tk_is(step, "math.fma")) term = tk_binary(b, "arith.mulf", term, tk_operand(step, 1));
  if (tk_is(step, "arith.subf")) term = TK_VALUE(b, tk_type(term), "arith.negf", TK_VALUES(term));
  if (tk_is(step, "arith.subi"))
    term = tk_binary(b, "arith.subi", arith_zero(b, tk_type(term)), term);
  tk_replace(b, step, TK_VALUES(term));
}

MlirBlock tk_add_combiner(tk_builder *b, MlirOperation stage, tk_types types) {
  tk_values operands = tk_operands(b->arena, stage, 0);
  tk_types both = {0};
  tk_move_before(b, stage);
  TK_EACH (type, types) TK_PUSH(b->arena, operands, arith_zero(b, type));  // `onto` ignores these
  for (int i = 0; i < 2 * types.count; i++) TK_PUSH(b->arena, both, TK_AT(types, i % types.count));
  mlirOperationSetOperands(stage, operands.count, operands.items);
  MlirBlock combiner = tk_new_block(b, both);
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(stage, 1), combiner);
  tk_move_to_start(b, combiner);
  return combiner;
}

static bool combine_each_alone(tk_builder *b, MlirOperation stage, tk_values old) {
  const char **ops = TK_NEW(b->arena, const char *, old.count);
  bool has_one_kind = true;
  TK_EACH (value, old) {
    ops[value_at] = tk_combining_op(b->arena, value, tk_operand(tk_last(stage), value_at));
    if (!ops[value_at]) return false;
    has_one_kind &= tk_reduction_of_op(ops[0])[0] &&
                    tk_equal(tk_reduction_of_op(ops[0]), tk_reduction_of_op(ops[value_at]));
  }
  TK_EACH (value, old) leave_out(b, value);
  if (has_one_kind) {
    tk_set(stage, "reduce", tk_string_attr(b->context, tk_reduction_of_op(ops[0])));
    return true;
  }
  MlirBlock combiner = tk_add_combiner(b, stage, tk_types_of(b, old));
  tk_values combined = {0};
  for (int i = 0; i < old.count; i++)
    TK_PUSH(b->arena, combined,
            tk_binary(b, ops[i], tk_argument(combiner, i), tk_argument(combiner, old.count + i)));
  tk_yield(b, combined);
  return true;
}

// A step that is taken only under a condition combines the identity elsewhere.
static bool combine_under_mask(tk_builder *b, MlirOperation op, MlirValue old) {
  MlirOperation choice = tk_definer(tk_operand(tk_last(op), 0));
  if (!tk_is(choice, "arith.select") || tk_users(b->arena, old).count != 2 ||
      tk_users(b->arena, tk_result(choice, 0)).count != 1)
    return false;
  int kept = tk_same(tk_operand(choice, 1), old) ? 1 : 2;
  MlirValue next = tk_operand(choice, 3 - kept);
  MlirOperation step = tk_definer(next);
  if (!tk_same(tk_operand(choice, kept), old) || !step.ptr || tk_users(b->arena, next).count != 1 ||
      tk_position(tk_operands(b->arena, step, 0), old) < 0)
    return false;
  const char *name = op_of_step(step, old);
  if (!name || !tk_reduction_of_op(name)[0]) return false;
  tk_set(op, "reduce", tk_string_attr(b->context, tk_reduction_of_op(name)));
  tk_set(op, "onto", mlirUnitAttrGet(b->context));
  tk_stage stage = tk_stage_of(b->arena, op);
  tk_combiner combiner = tk_combiner_of(b, &stage, false, 0);
  tk_move_before(b, choice);
  mlirOperationSetOperand(choice, kept, TK_AT(tk_empty_tuple(&combiner), 0));
  leave_out(b, old);
  return true;
}

static void keep_in_order(tk_builder *b, MlirOperation op, tk_values old) {
  tk_stage stage = tk_stage_of(b->arena, op);
  tk_move_before(b, op);
  MlirOperation serial = tk_compute(b, tk_attribute(op, "name"), stage.outputs, TK_NO_VALUES, op);
  tk_set(serial, "wanted_name", tk_attribute(op, "wanted_name"));
  tk_values axes = tk_arguments(b->arena, tk_body(serial), 0), carried = {0};
  TK_EACH (output, stage.outputs) TK_PUSH(b->arena, carried, memref_load(b, output, axes));
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  tk_ops loops = {0};
  TK_EACH (extent, stage.reduction_values) {
    MlirOperation loop = scf_for(b, zero, extent, one, carried);
    TK_PUSH(b->arena, loops, loop);
    TK_PUSH(b->arena, axes, tk_loop_index(loop));
    carried = tk_arguments(b->arena, tk_body(loop), 1);
  }
  TK_EACH (value, old) tk_replace(b, tk_definer(value), TK_VALUES(TK_AT(carried, value_at)));
  TK_EACH (axis, axes) mlirValueReplaceAllUsesOfWith(tk_axis_index(&stage, axis_at), axis);
  tk_take_block(b, tk_body(op));
  carried = tk_operands(b->arena, tk_last(op), 0);
  for (int i = loops.count - 1; i >= 0; i--) {
    scf_yield(b, carried);
    tk_move_after(b, TK_AT(loops, i));
    carried = tk_results(b->arena, TK_AT(loops, i));
  }
  tk_yield(b, carried);
  if (loops.count) tk_carry_in_f32(b, TK_AT(loops, 0));
  tk_erase(b, op);
}

void tk_settle_reduction(tk_builder *b, MlirOperation stage, tk_values old) {
  if (tk_has(stage, "extents")) {
    if (!combine_each_alone(b, stage, old) &&
        !(old.count == 1 && combine_under_mask(b, stage, TK_AT(old, 0))) &&
        !tk_combine_by_choice(b, stage, old)) {
      keep_in_order(b, stage, old);
      return;
    }
    tk_set(stage, "onto", mlirUnitAttrGet(b->context));
  }
  TK_EACH (value, old)
    if (!tk_is_used(value)) tk_erase(b, tk_definer(value));
}
