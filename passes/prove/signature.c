// Records what the runtime needs to know of a function beyond its type, while the stages still say
// it plainly:
//   tk.access    on each tensor: "read", "write", "read write" or ""
//   tk.in_place  on a written tensor: the parameters that may be the very same view
//   tk.signature on the function: {flops = "2 * M * N * K"}, where that can be counted
#include "passes/analysis/signature.h"
#include "base/integers.h"
#include "capi/elements.h"
#include "dialect/host.h"
#include "passes/analysis/flow.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

#include <stdlib.h>

// With more, the pairs alone would be quadratic. An output may then coincide only with an input
// that nothing but its own writer reads.
enum { FEW_PARAMETERS = 64 };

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
  return tk_is(tk_parent(writer), "func.func") && stage.axis_count == stage.spatial_count &&
         tk_loads_own_position(&stage, reader);
}

typedef struct {
  MlirValue value;
  tk_touches touches;
} parameter;

typedef struct {
  tk_arena *arena;
  MlirBlock body;
  parameter *parameters;
  int passed_count;
  bool stages_move;
} survey;

static bool could_be_one(MlirValue a, MlirValue b) {
  if (tk_rank(a) != tk_rank(b) ||
      tk_byte_size(tk_element_type(a)) != tk_byte_size(tk_element_type(b)) ||
      tk_has_nibbles(tk_type(a)) != tk_has_nibbles(tk_type(b)))
    return false;
  for (int d = 0; d < tk_rank(a); d++) {
    int64_t x = tk_static_extent(a, d), y = tk_static_extent(b, d);
    if (x != y && x != TK_DYNAMIC && y != TK_DYNAMIC) return false;
  }
  return true;
}

// Whether the input's only reader is a copy to the output that --tk-skip-copies has guarded.
static bool is_skipped_copy(const parameter *input, MlirValue output) {
  if (input->touches.count != 1) return false;
  MlirOperation branch = tk_enclosing(TK_AT(input->touches, 0).op, "scf.if");
  MlirOperation test = branch.ptr ? tk_definer(tk_operand(branch, 0)) : branch;
  if (!tk_is(test, "arith.cmpi") || tk_integer_of(test, "predicate") != TK_EQ ||
      !tk_is_constant_equal(tk_operand(test, 1), 0) ||
      tk_ancestor_in(tk_body(branch), TK_AT(input->touches, 0).op).ptr == NULL)
    return false;
  MlirOperation call = tk_definer(tk_operand(test, 0));
  return tk_is(call, "tk.call") && tk_action_of(call) == TK_HOST_SAME &&
         tk_same(tk_operand(call, 0), input->value) && tk_same(tk_operand(call, 1), output);
}

// Whether `input` has been read for the last time when each element of `output` is first written.
static bool can_coincide(const survey *s, const parameter *input, const parameter *output) {
  if (!tk_is_memref(input->value) || !could_be_one(input->value, output->value) ||
      any(input->touches, true))
    return false;
  if (is_skipped_copy(input, output->value)) return true;
  TK_EACH (write, output->touches) {
    if (!write.writes) continue;
    MlirOperation writer = tk_ancestor_in(s->body, write.op);
    bool has_earlier_stage = false;
    TK_EACH (read, input->touches) {
      MlirOperation reader = tk_ancestor_in(s->body, read.op);
      if (reader.ptr != writer.ptr) {
        // A load outside any loop or stage is put off until a kernel needs it.
        if (s->stages_move || s->passed_count > FEW_PARAMETERS || reader.ptr == read.op.ptr ||
            !mlirOperationIsBeforeInBlock(reader, writer))
          return false;
        has_earlier_stage |= tk_is(reader, "tk.compute");
        continue;
      }
      if (!tk_same(write.memref, output->value) || !tk_same(read.memref, input->value) ||
          !is_elementwise(s->arena, read.op, write.op))
        return false;
    }
    if (has_earlier_stage && !tk_flows_straight(s->arena, input->value, writer)) return false;
  }
  return true;
}

// In ascending order, perhaps with repeats.
static tk_integers candidates(const survey *s, const parameter *output) {
  tk_integers found = {0};
  if (s->passed_count <= FEW_PARAMETERS) {
    for (int p = 0; p < s->passed_count; p++) TK_PUSH(s->arena, found, p);
    return found;
  }
  TK_EACH (write, output->touches) {
    if (!write.writes) continue;
    MlirOperation nest = tk_is(write.op, "tk.compute") ? write.op : tk_parent(write.op);
    tk_touches touches = tk_is(nest, "func.func") ? (tk_touches){0} : tk_touches_in(s->arena, nest);
    TK_EACH (touch, touches)
      if (tk_is(tk_argument_owner(touch.memref), "func.func") &&
          mlirBlockArgumentGetArgNumber(touch.memref) < s->passed_count)
        TK_PUSH(s->arena, found, mlirBlockArgumentGetArgNumber(touch.memref));
  }
  if (found.count)
    qsort(found.items, (size_t)found.count, sizeof *found.items, tk_compare_integers);
  return found;
}

// Null if there are none.
static MlirAttribute twins_of(tk_builder *b, const survey *s, const parameter *output) {
  tk_integers all = candidates(s, output), twins = {0};
  TK_EACH (other, all)
    if ((!other_at || other != TK_AT(all, other_at - 1)) &&
        can_coincide(s, &s->parameters[other], output))
      TK_PUSH(b->arena, twins, other);
  return twins.count ? mlirDenseI64ArrayGet(b->context, twins.count, twins.items)
                     : (MlirAttribute){0};
}

static void record_parameters(tk_builder *b, MlirOperation function) {
  tk_values values = tk_arguments(b->arena, tk_body(function), 0);
  survey s = {b->arena, tk_body(function), TK_NEW(b->arena, parameter, values.count),
              tk_passed_count(function), has_moving_schedule(b->arena, function)};
  TK_EACH (value, values) {
    s.parameters[value_at].value = value;
    if (tk_is_memref(value)) s.parameters[value_at].touches = tk_touches_of(b->arena, value);
  }
  MlirAttribute *accesses = TK_NEW(b->arena, MlirAttribute, values.count);
  MlirAttribute *twins = TK_NEW(b->arena, MlirAttribute, values.count);
  TK_EACH (value, values) {
    if (!tk_is_memref(value)) continue;
    const parameter *p = &s.parameters[value_at];
    bool reads = any(p->touches, false), writes = any(p->touches, true);
    const char *access = reads && writes ? "read write" : reads ? "read" : writes ? "write" : "";
    accesses[value_at] = tk_string_attr(b->context, access);
    if (writes) twins[value_at] = twins_of(b, &s, p);
  }
  tk_set_argument_attributes(function, "tk.access", accesses);
  tk_set_argument_attributes(function, "tk.in_place", twins);
}

static bool record_signature(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (tk_has(function, "tk.signature")) return true;
  if (!tk_check_expanded(function)) return false;
  record_parameters(b, function);
  // The proofs are over, and upstream's conversions would carry these along.
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_PUSH(b->arena, ops, function);
  TK_EACH (op, ops) {
    tk_unset(op, TK_UNCHECKED);
    tk_unset(op, TK_NO_RACES);
  }
  const char *flops = tk_count_flops(b->arena, function);
  MlirAttribute count = flops ? tk_string_attr(b->context, flops) : (MlirAttribute){0};
  tk_set(function, "tk.signature", tk_dictionary_attr(b, TK_ATTRIBUTES({"flops", count})));
  return true;
}

const tk_pass tk_signature_pass = {
    .name = "tk-signature",
    .summary = "Record what each function reads, writes and computes, for the call's checks",
    .on_function = record_signature};
