// Translates the intrinsics of kernels whose warps have roles: partial barriers, mbarriers, TMA and
// what surrounds a wgmma.
#include "sim/translate.h"

void sim_emit_ordered(sim_translator *t, sim_instruction in, sim_value results,
                      sim_value operands) {
  t->kernel->has_barriers = t->kernel->has_order = true;
  in.type = (sim_type){8};
  in.is_raw = true;
  sim_emit_to(t, in, results, operands);
}

void sim_require_hopper(sim_translator *t, const char *what) {
  if (strcmp(t->kernel->chip->name, "sm_90a") != 0)
    sim_refuse(t, "%s on %s, which is not sm_90a,", what, t->kernel->chip->name);
}

// Each is one instruction, with the slots of the call's first `arguments`. A name that ends in a
// dot stands for all that start with it.
static const struct {
  const char *name;
  sim_step *step;  // NULL if it changes nothing here
  int arguments;
  int64_t number;
} plain[] = {
    {"bar.warp.sync", sim_sync_warp, 1},
    {"barrier.cta.sync.all", sim_named_barrier, 1, true},
    {"barrier.cta.sync.count", sim_named_barrier, 2, true},
    {"barrier.cta.sync.aligned.count", sim_named_barrier, 2, true},
    {"barrier.cta.arrive.count", sim_named_barrier, 2},
    {"barrier.cta.arrive.aligned.count", sim_named_barrier, 2},
    {"mbarrier.init", sim_mbarrier_init, 2},
    {"mbarrier.init.shared", sim_mbarrier_init, 2},
    {"mbarrier.inval", sim_mbarrier_inval, 1},
    {"mbarrier.inval.shared", sim_mbarrier_inval, 1},
    {"mbarrier.test.wait", sim_mbarrier_wait, 2},
    {"mbarrier.test.wait.shared", sim_mbarrier_wait, 2},
    {"mbarrier.test.wait.scope.", sim_mbarrier_wait, 2},
    {"mbarrier.test.wait.parity.scope.", sim_mbarrier_wait, 2},
    {"mbarrier.try.wait.scope.", sim_mbarrier_wait, 2},
    {"mbarrier.try.wait.tl.scope.", sim_mbarrier_wait, 2},
    {"mbarrier.try.wait.parity.scope.", sim_mbarrier_wait, 2},
    {"mbarrier.try.wait.parity.tl.scope.", sim_mbarrier_wait, 2},
    {"cp.async.bulk.commit.group", sim_commit_stores},
    {"cp.async.bulk.wait.group", sim_await_stores, 1},
    {"cp.async.bulk.wait.group.read", sim_await_stores, 1, true},
    {"fence.proxy.async", sim_fence_proxy},
    {"fence.proxy.async.shared_cta", sim_fence_proxy},
    {"fence.proxy.async.shared_cluster", sim_fence_proxy},
    {"wgmma.fence.sync.aligned", sim_fence_wgmmas},
    {"wgmma.commit_group.sync.aligned", sim_commit_wgmmas},
    {"wgmma.wait_group.sync.aligned", sim_await_wgmmas, 1},
    {"setmaxnreg.inc.sync.aligned.u32", sim_set_registers, 1, true},
    {"setmaxnreg.dec.sync.aligned.u32", sim_set_registers, 1},
    {"fence.proxy.async.global"},
    {"fence.proxy.tensormap_generic."},
    {"fence.mbarrier_init."},
    {"prefetch."},
    {"cp.async.bulk.tensor.prefetch."},
};

static bool matches(const char *name, const char *pattern) {
  const char *rest = sim_after(name, pattern);
  return rest && (!*rest || rest[-1] == '.');
}

static void append_arguments(sim_translator *t, sim_value *to, LLVMValueRef call, int first,
                             int count) {
  for (int n = first; n < first + count; n++) sim_append(t, to, sim_operand_of(t, call, n));
}

static sim_value emit(sim_translator *t, LLVMValueRef call, sim_instruction in,
                      sim_value operands) {
  sim_value results = sim_fresh(t, sim_slot_count(t, LLVMTypeOf(call)));
  sim_emit_ordered(t, in, results, operands);
  return results;
}

static bool translate_plain(sim_translator *t, LLVMValueRef call, const char *name,
                            sim_value *result) {
  for (int i = 0; i < TK_COUNT(plain); i++) {
    if (!matches(name, plain[i].name)) continue;
    if (sim_after(name, "wgmma")) sim_require_hopper(t, "wgmma");
    if (plain[i].step == sim_set_registers) {
      sim_require_hopper(t, "setmaxnreg");
      int64_t count = LLVMConstIntGetSExtValue(LLVMGetOperand(call, 0));
      emit(t, call,
           (sim_instruction){sim_meet_warpgroup, .number = plain[i].number ? count : -count},
           (sim_value){0});
    }
    sim_value operands = {0};
    append_arguments(t, &operands, call, 0, plain[i].arguments);
    if (plain[i].step)
      *result =
          emit(t, call, (sim_instruction){plain[i].step, .number = plain[i].number}, operands);
    return true;
  }
  return false;
}

static bool translate_arrival(sim_translator *t, LLVMValueRef call, const char *form,
                              sim_value *result) {
  sim_slot arrivals = SIM_TRUE, bytes = sim_number(t, 0);
  if (matches(form, "arrive.scope.")) {
    arrivals = TK_AT(sim_operand_of(t, call, 1), 0);
  } else if (matches(form, "arrive.expect.tx.scope.") || matches(form, "expect.tx.scope.")) {
    arrivals = sim_number(t, matches(form, "arrive."));
    bytes = TK_AT(sim_operand_of(t, call, 1), 0);
  } else if (!matches(form, "arrive") && !matches(form, "arrive.shared")) {
    return false;
  }
  sim_value operands = sim_copy(t, sim_operand_of(t, call, 0));
  sim_append(t, &operands, SIM_SLOTS(arrivals, bytes));
  *result = emit(t, call, (sim_instruction){sim_mbarrier_arrive}, operands);
  return true;
}

// A load's arguments are its destination, its mbarrier, its map and the coordinates. With a
// destination in a cluster, a mask and a cache hint follow, and then whether the mask is used.
static bool translate_tma(sim_translator *t, LLVMValueRef call, const char *form) {
  const char *cluster = sim_after(form, "g2s.tile."), *store = sim_after(form, "s2g.tile.");
  const char *sides = cluster ? cluster : store ? store : sim_after(form, "g2s.cta.tile.");
  if (!sides || strlen(sides) != 2) return false;
  int rank = sides[0] - '0', map = store ? 1 : 2;
  if (cluster && !LLVMIsNull(LLVMGetOperand(call, (unsigned)(map + rank + 3))))
    sim_refuse(t, "a multicast");
  sim_value operands = {0};
  append_arguments(t, &operands, call, 0, 1);
  append_arguments(t, &operands, call, map, 1);
  append_arguments(t, &operands, call, 1, !store);
  append_arguments(t, &operands, call, map + 1, rank);
  emit(t, call, (sim_instruction){store ? sim_tma_store : sim_tma_load}, operands);
  return true;
}

bool sim_translate_hopper_call(sim_translator *t, LLVMValueRef call, const char *name,
                               sim_value *result) {
  name = sim_after(name, "llvm.nvvm.");
  if (!name) return false;
  if (translate_plain(t, call, name, result)) return true;
  const char *form = sim_after(name, "mbarrier.");
  if (form) return translate_arrival(t, call, form, result);
  form = sim_after(name, "cp.async.bulk.tensor.");
  return form && translate_tma(t, call, form);
}
