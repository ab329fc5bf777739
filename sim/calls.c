// Translates the calls of intrinsics and of the vendors' libraries.
#include "sim/fp8.h"
#include "sim/translate.h"

typedef struct {
  sim_translator *t;
  LLVMValueRef op;
  const char *name;
  int count;
  sim_value *arguments;
  sim_value result;
} call;

// An intrinsic's name goes on with its types.
static bool is(const char *name, const char *stem) {
  const char *rest = sim_after(name, stem);
  return rest && (!*rest || *rest == '.');
}

static sim_instruction typed(const call *c, sim_instruction in) {
  in.type = sim_type_of(c->count ? sim_operand_type(c->op, 0) : LLVMTypeOf(c->op));
  in.to = sim_type_of(LLVMTypeOf(c->op));
  return in;
}

// --- What the whole warp or block takes part in --------------------------------------------------

// Each is one instruction, with all of the call's slots.
static const struct {
  const char *name;
  sim_step *step;
  int64_t number;
} collectives[] = {
    {"llvm.nvvm.barrier.cta.sync.aligned.all", sim_barrier},
    {"llvm.nvvm.shfl.sync.idx", sim_shfl, SIM_SHUFFLE_IDX},
    {"llvm.nvvm.shfl.sync.up", sim_shfl, SIM_SHUFFLE_UP},
    {"llvm.nvvm.shfl.sync.down", sim_shfl, SIM_SHUFFLE_DOWN},
    {"llvm.nvvm.shfl.sync.bfly", sim_shfl, SIM_SHUFFLE_BFLY},
    {"llvm.nvvm.vote.all.sync", sim_vote, SIM_VOTE_ALL},
    {"llvm.nvvm.vote.any.sync", sim_vote, SIM_VOTE_ANY},
    {"llvm.nvvm.vote.uni.sync", sim_vote, SIM_VOTE_UNI},
    {"llvm.nvvm.vote.ballot.sync", sim_vote, SIM_VOTE_BALLOT},
    {"llvm.nvvm.elect.sync", sim_elect},
    {"llvm.amdgcn.s.barrier", sim_barrier},
    {"llvm.amdgcn.ds.bpermute", sim_bpermute},
    {"llvm.amdgcn.mbcnt.lo", sim_mbcnt, 0},
    {"llvm.amdgcn.mbcnt.hi", sim_mbcnt, 32},
    {"llvm.trap", sim_trap},
};

static bool translate_collective(call *c) {
  for (int i = 0; i < TK_COUNT(collectives); i++) {
    if (!is(c->name, collectives[i].name)) continue;
    sim_value operands = {0};
    for (int n = 0; n < c->count; n++) sim_append(c->t, &operands, c->arguments[n]);
    c->result = sim_fresh(c->t, sim_slot_count(c->t, LLVMTypeOf(c->op)));
    sim_emit_to(c->t, (sim_instruction){collectives[i].step, .number = collectives[i].number},
                c->result, operands);
    c->t->kernel->has_barriers |= collectives[i].step == sim_barrier;
    return true;
  }
  return false;
}

// The axis ends the name, or is a constant argument.
static const struct {
  const char *name;
  int kind;
} specials[] = {
    {"llvm.nvvm.read.ptx.sreg.tid", SIM_THREAD_INDEX},
    {"llvm.nvvm.read.ptx.sreg.ntid", SIM_BLOCK_SIZE},
    {"llvm.nvvm.read.ptx.sreg.ctaid", SIM_BLOCK_INDEX},
    {"llvm.nvvm.read.ptx.sreg.nctaid", SIM_GRID_SIZE},
    {"llvm.nvvm.read.ptx.sreg.laneid", SIM_LANE},
    {"llvm.nvvm.read.ptx.sreg.warpsize", SIM_WARP_WIDTH},
    {"llvm.amdgcn.workitem.id", SIM_THREAD_INDEX},
    {"llvm.amdgcn.workgroup.id", SIM_BLOCK_INDEX},
    {"llvm.amdgcn.wavefrontsize", SIM_WARP_WIDTH},
    {"__ockl_get_local_size", SIM_BLOCK_SIZE},
    {"__ockl_get_num_groups", SIM_GRID_SIZE},
};

static bool translate_special(call *c) {
  for (int i = 0; i < TK_COUNT(specials); i++) {
    if (!is(c->name, specials[i].name)) continue;
    const char *suffix = c->name + strlen(specials[i].name);
    uint64_t axis = *suffix ? (uint64_t)(suffix[1] - 'x') : 0;
    if (c->count) {
      LLVMValueRef given = LLVMIsAConstantInt(LLVMGetOperand(c->op, 0));
      axis = given ? LLVMConstIntGetZExtValue(given) : UINT64_MAX;
    }
    if (axis > 2) return false;
    c->result = sim_fresh(c->t, 1);
    sim_emit_to(c->t, (sim_instruction){sim_special, .number = 3 * specials[i].kind + (int)axis},
                c->result, (sim_value){0});
    return true;
  }
  return false;
}

// --- What each lane computes ---------------------------------------------------------------------

static const struct {
  const char *name;
  sim_step *step;
} integer_steps[] = {
    {"smin", sim_smin},
    {"smax", sim_smax},
    {"umin", sim_umin},
    {"umax", sim_umax},
    {"abs", sim_abs},
    {"ctlz", sim_ctlz},
    {"cttz", sim_cttz},
    {"ctpop", sim_ctpop},
    {"fshl", sim_fshl},
    {"fshr", sim_fshr},
    {"add", sim_add},
    {"mul", sim_mul},
    {"and", sim_and},
    {"or", sim_or},
    {"xor", sim_xor},
    {"is.fpclass", sim_is_fpclass},
    {"fptosi.sat", sim_fptosi},
    {"fptoui.sat", sim_fptoui},
    {"amdgcn.readfirstlane", sim_readfirstlane},
};

static bool find_step(const char *name, sim_instruction *in) {
  for (int i = 0; i < TK_COUNT(integer_steps) && name; i++)
    if (is(name, integer_steps[i].name)) in->step = integer_steps[i].step;
  return in->step;
}

static char *up_to(const call *c, const char *name, const char *ends) {
  return tk_format(&c->t->scratch, "%.*s", (int)strcspn(name, ends), name);
}

// Whether a name goes on with a rounding other than to nearest, such as "_rz" or ".rp".
static bool is_directed(const char *rest) { return rest[0] && rest[1] == 'r' && rest[2] != 'n'; }

// libdevice marks most f32 functions with an f, and a few f64 ones with a d.
static bool find_math(const call *c, sim_instruction *in) {
  static const char *const prefixes[] = {"__nv_fast_", "__nv_",        "__ocml_native_", "__ocml_",
                                         "llvm.nvvm.", "llvm.amdgcn.", "llvm."};
  if (is(c->name, "llvm.amdgcn.log")) return sim_find_math("log2", c->count, in);
  for (int i = 0; i < TK_COUNT(prefixes); i++) {
    if (!sim_after(c->name, prefixes[i])) continue;
    char *stem = up_to(c, c->name + strlen(prefixes[i]), "._");
    if (is_directed(c->name + strlen(prefixes[i]) + strlen(stem))) return false;
    if (sim_find_math(stem, c->count, in)) return true;
    if (!sim_after(c->name, "__nv_") || !*stem || !strchr("fd", stem[strlen(stem) - 1]))
      return false;
    stem[strlen(stem) - 1] = '\0';
    return sim_find_math(stem, c->count, in);
  }
  return false;
}

static sim_value convert(sim_translator *t, sim_value value, sim_type from, sim_type to) {
  sim_step *step = !from.fraction ? sim_sitofp : to.fraction ? sim_fpcast : sim_fptosi;
  return sim_emit_each(t, (sim_instruction){step, .type = from, .to = to}, &value, 1);
}

// A function that mixes floats and integers is computed in f64.
static bool translate_math(call *c) {
  sim_instruction in;
  if (!find_math(c, &in)) return false;
  in = typed(c, in);
  if (!in.type.fraction || !in.to.bits) return false;
  bool is_mixed = !in.to.fraction || !sim_type_of(sim_operand_type(c->op, c->count - 1)).fraction;
  for (int n = 0; n < c->count && is_mixed; n++)
    c->arguments[n] =
        convert(c->t, c->arguments[n], sim_type_of(sim_operand_type(c->op, n)), SIM_F64);
  if (is_mixed) in.type = SIM_F64;
  c->result = sim_emit_each(c->t, in, c->arguments, c->count);
  if (is_mixed) c->result = convert(c->t, c->result, SIM_F64, in.to);
  return true;
}

static bool translate_integers(call *c) {
  sim_instruction in = {0};
  bool is_abs = is(c->name, "__nv_abs") || is(c->name, "__nv_llabs");
  if (!c->count || !find_step(is_abs ? "abs" : sim_after(c->name, "llvm."), &in)) return false;
  c->result = sim_emit_each(c->t, typed(c, in), c->arguments, c->count);
  return true;
}

static bool translate_reduction(call *c) {
  const char *kind = sim_after(c->name, "llvm.vector.reduce.");
  sim_instruction in = {0};
  if (!kind) return false;
  if (is(kind, "fmaximum") || is(kind, "fminimum")) kind++;
  if (!find_step(kind, &in) && !sim_find_math(up_to(c, kind, "."), 2, &in)) return false;
  sim_value all = {0};
  for (int n = 0; n < c->count; n++) sim_append(c->t, &all, c->arguments[n]);
  for (int i = 1; i < all.count; i++)
    all.items[0] = sim_emit(c->t, typed(c, in), SIM_SLOTS(all.items[0], all.items[i]));
  c->result = sim_part(all, 0, 1);
  return true;
}

static void add_with_carry(call *c) {
  c->result = sim_emit_each(c->t, typed(c, (sim_instruction){sim_add}), c->arguments, 2);
  sim_append(c->t, &c->result,
             sim_emit_each(c->t, (sim_instruction){sim_ult},
                           (sim_value[]){c->result, c->arguments[0]}, 2));
}

static bool translate_other(call *c) {
  const char *name = sim_after(c->name, "llvm.");
  if (!name) return false;
  bool stores = is(name, "masked.store") || is(name, "masked.scatter");
  if (stores || is(name, "masked.load") || is(name, "masked.gather"))
    c->result = sim_translate_masked(c->t, c->op, stores);
  else if (is(name, "uadd.with.overflow"))
    add_with_carry(c);
  else if (is(name, "stepvector"))
    for (int i = 0; i < sim_element_count(LLVMTypeOf(c->op)); i++)
      sim_append(c->t, &c->result, SIM_SLOTS(sim_number(c->t, (uint64_t)i)));
  else
    return is(name, "assume") || is(name, "lifetime") || is(name, "prefetch") ||
           is(name, "amdgcn.s.barrier.wait") || is(name, "amdgcn.sched") ||
           is(name, "amdgcn.iglp.opt") || is(name, "amdgcn.s.setprio");
  return true;
}

sim_value sim_translate_call(sim_translator *t, LLVMValueRef op) {
  LLVMValueRef callee = LLVMGetCalledValue(op);
  if (LLVMIsAInlineAsm(callee)) return sim_translate_assembly(t, op);
  call c = {t, op, sim_name(callee), (int)LLVMGetNumArgOperands(op)};
  c.arguments = TK_NEW(&t->scratch, sim_value, c.count);
  for (int n = 0; n < c.count; n++) c.arguments[n] = sim_operand_of(t, op, n);
  if (sim_translate_matrix_call(t, op, c.name, &c.result) ||
      sim_translate_hopper_call(t, op, c.name, &c.result) || translate_other(&c) ||
      sim_translate_fp8_call(t, c.name, c.arguments, &c.result) || translate_collective(&c) ||
      translate_special(&c) || translate_reduction(&c) || translate_integers(&c) ||
      translate_math(&c))
    return c.result;
  return sim_refuse(t, "'%s'", c.name);
}
