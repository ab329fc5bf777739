// Records what the runtime needs to know of a function beyond its type, while the stages still say
// it plainly:
//   tk.access    on each tensor: "read", "write", "read write" or ""
//   tk.in_place  on a written tensor: the parameters that may be the very same view
//   tk.signature on the function: {flops = "2 * M * N * K"}, where that can be counted
#include "passes/analysis/signature.h"
#include "passes/analysis/flow.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

static bool any(tk_touches touches, bool writes) {
  TK_EACH (touch, touches)
    if (writes ? touch.writes : touch.reads) return true;
  return false;
}

// Inlining or moving a stage would carry its reads past the write that they had come before.
static bool has_moving_schedule(tk_arena *arena, MlirOperation function) {
  tk_ops schedules = tk_schedules_of(arena, function);
  TK_EACH (schedule, schedules)
    TK_EACH_OP (op, tk_body(schedule))
      if (tk_is(op, "tk.inline") || tk_is(op, "tk.compute_at")) return true;
  return false;
}

// Whether each iteration loads one element and later stores that same one, and no other iteration
// stores it: because the iterations may not conflict, or because their index is in the element's.
static bool is_elementwise_loop(tk_arena *arena, MlirOperation load, MlirOperation store) {
  if (!tk_is(load, "memref.load") || !tk_is(store, "memref.store") ||
      mlirOperationGetBlock(load).ptr != mlirOperationGetBlock(store).ptr ||
      !mlirOperationIsBeforeInBlock(load, store))
    return false;
  tk_values indices = tk_operands(arena, load, 1);
  TK_EACH (index, indices)
    if (!tk_same(index, tk_operand(store, 2 + index_at))) return false;
  for (MlirOperation op = tk_parent(load); !tk_is(op, "func.func"); op = tk_parent(op)) {
    if (tk_is(op, "scf.if") || tk_is(op, "tk.once") || tk_is_unordered_loop(op)) continue;
    if (tk_is(op, "scf.while") || tk_position(indices, tk_loop_index(op)) < 0) return false;
  }
  return true;
}

static bool is_elementwise(tk_arena *arena, MlirOperation reader, MlirOperation writer) {
  if (!tk_is(writer, "tk.compute")) return is_elementwise_loop(arena, reader, writer);
  tk_stage stage = tk_stage_of(arena, writer);
  return tk_is(tk_parent(writer), "func.func") && stage.reduction == TK_ELEMENTWISE &&
         tk_loads_own_position(&stage, reader);
}

// Whether `input` has been read for the last time when each element of `output` is first written.
static bool can_coincide(tk_arena *arena, MlirOperation function, MlirValue input,
                         MlirValue output) {
  tk_touches reads = tk_touches_of(arena, input), writes = tk_touches_of(arena, output);
  if (any(reads, true) || tk_rank(input) != tk_rank(output) ||
      tk_byte_size(tk_element_type(input)) != tk_byte_size(tk_element_type(output)))
    return false;
  bool stages_move = has_moving_schedule(arena, function);
  TK_EACH (write, writes) {
    if (!write.writes) continue;
    MlirOperation writer = tk_ancestor_in(tk_body(function), write.op);
    bool has_earlier_stage = false;
    TK_EACH (read, reads) {
      MlirOperation reader = tk_ancestor_in(tk_body(function), read.op);
      if (reader.ptr != writer.ptr) {
        // A load outside any loop or stage is put off until a kernel needs it.
        if (stages_move || reader.ptr == read.op.ptr ||
            !mlirOperationIsBeforeInBlock(reader, writer))
          return false;
        has_earlier_stage |= tk_is(reader, "tk.compute");
        continue;
      }
      if (!tk_same(write.memref, output) || !tk_same(read.memref, input) ||
          !is_elementwise(arena, read.op, write.op))
        return false;
    }
    if (has_earlier_stage && !tk_flows_straight(arena, input, writer)) return false;
  }
  return true;
}

static void record_parameter(tk_builder *b, MlirOperation function, tk_values parameters, int p) {
  tk_touches touches = tk_touches_of(b->arena, parameters.items[p]);
  bool reads = any(touches, false), writes = any(touches, true);
  const char *access = reads && writes ? "read write" : reads ? "read" : writes ? "write" : "";
  tk_set_argument_attribute(function, p, "tk.access", tk_string_attr(b->context, access));

  tk_integers twins = {0};
  TK_EACH (other, parameters)
    if (writes && tk_is_memref(other) && other_at < tk_passed_count(function) &&
        can_coincide(b->arena, function, other, parameters.items[p]))
      TK_PUSH(b->arena, twins, other_at);
  if (twins.count)
    tk_set_argument_attribute(function, p, "tk.in_place",
                              mlirDenseI64ArrayGet(b->context, twins.count, twins.items));
}

static bool record_signature(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (tk_has(function, "tk.signature")) return true;
  tk_values parameters = tk_arguments(b->arena, tk_body(function), 0);
  TK_EACH (parameter, parameters)
    if (tk_is_memref(parameter)) record_parameter(b, function, parameters, parameter_at);

  const char *flops = tk_count_flops(b->arena, function);
  MlirAttribute count = flops ? tk_string_attr(b->context, flops) : (MlirAttribute){0};
  tk_set(function, "tk.signature", tk_dictionary_attr(b, TK_ATTRIBUTES({"flops", count})));
  return true;
}

const tk_pass tk_signature_pass = {
    .name = "tk-signature",
    .summary = "Record what each function reads, writes and computes, for the call's checks",
    .on_function = record_signature};
