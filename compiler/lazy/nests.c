#include "compiler/lazy/nests.h"

#include "compiler/lazy/alternatives.h"
#include "dialect/host.h"
#include "passes/analysis/signature.h"
#include "passes/pass.h"

// Of one function's constants: enough for tables, and too few for weights.
enum { MOST_REPEATED_BYTES = 64 << 10 };

static bool keeps_much(MlirOperation function) {
  int64_t bytes = 0;
  for (int p = 0; p < tk_argument_count(tk_body(function)); p++) {
    MlirAttribute constant = tk_argument_attribute(function, p, "tk.constant");
    if (constant.ptr) bytes += tk_byte_size(tk_type(tk_argument(tk_body(function), p)));
    if (bytes > MOST_REPEATED_BYTES || (constant.ptr && !mlirAttributeIsADenseElements(constant)) ||
        tk_argument_attribute(function, p, "tk.state").ptr ||
        tk_argument_attribute(function, p, "tk.bound").ptr)
      return true;
  }
  return false;
}

static bool has_dynamic_sizes(MlirOperation function) {
  for (int p = 0; p < tk_argument_count(tk_body(function)); p++) {
    MlirType type = tk_type(tk_argument(tk_body(function), p));
    if (mlirTypeIsAMemRef(type) ? !mlirShapedTypeHasStaticShape(type) : !mlirTypeIsAFloat(type))
      return true;
  }
  return false;
}

bool tk_may_have_generations(MlirOperation module) {
  bool is_dynamic = false;
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_public(function)) continue;
    if (keeps_much(function)) return false;
    is_dynamic |= has_dynamic_sizes(function);
  }
  return is_dynamic;
}

// A rehearsal must reach each stub that the call would. It knows neither what a host op gives, nor
// what a loop carries.
static bool can_rehearse(MlirOperation op) {
  if (tk_is_block_loop(op)) return true;
  if (tk_is(op, "tk.call")) {
    tk_host_action action = tk_action_of(op);
    return action == TK_HOST_ALIGNMENT || action == TK_HOST_SAME || action == TK_HOST_STAY;
  }
  if (tk_is(op, "tk.once") || tk_is(op, "tk.static_handle") || tk_is(op, "scf.while") ||
      (tk_region_count(op) && tk_result_count(op) && !tk_is(op, "scf.if")))
    return false;
  for (int region = 0; region < tk_region_count(op); region++)
    TK_EACH_OP (inner, tk_block(op, region))
      if (!can_rehearse(inner)) return false;
  return true;
}

int tk_count_lazy_nests(tk_arena *arena, MlirOperation module) {
  tk_works nests = tk_find_work(arena, module, tk_is_block_loop);
  bool has_alternatives = false;
  TK_EACH (nest, nests) has_alternatives |= nest.is_alternative;
  return has_alternatives && can_rehearse(module) ? nests.count : 0;
}

void tk_leave_out_nests(tk_arena *arena, MlirOperation module, tk_bytes is_generated) {
  if (!is_generated.count) return;
  tk_builder b = tk_builder_open(arena, module);
  tk_works nests = tk_find_work(arena, module, tk_is_block_loop);
  TK_EACH (nest, nests) {
    if (TK_AT(is_generated, nest_at)) continue;
    tk_move_before(&b, nest.op);
    tk_host_call(&b, TK_HOST_MISSING, (MlirAttribute){0}, TK_VALUES(arith_index(&b, nest_at)),
                 (MlirType){0});
    tk_erase(&b, nest.op);
  }
}
