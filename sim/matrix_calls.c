// Translates the matrix units' intrinsics, and those that feed them.
#include "sim/matrix.h"
#include "sim/translate.h"

#include <stdlib.h>

enum { F16_FRACTION = 10, BF16_FRACTION = 7, F32_FRACTION = 23 };

static const struct {
  const char *name;
  const sim_tile_shape *shape;
  uint8_t fraction;
} products[] = {
    {"llvm.nvvm.mma.m16n8k8.row.col.f32.f32", &sim_mma_m16n8k8, F16_FRACTION},
    {"llvm.nvvm.mma.m16n8k8.row.col.bf16", &sim_mma_m16n8k8, BF16_FRACTION},
    {"llvm.nvvm.mma.m16n8k16.row.col.f32.f32", &sim_mma_m16n8k16, F16_FRACTION},
    {"llvm.nvvm.mma.m16n8k16.row.col.bf16", &sim_mma_m16n8k16, BF16_FRACTION},
    {"llvm.amdgcn.mfma.f32.16x16x16f16", &sim_mfma_16x16x16, F16_FRACTION},
    {"llvm.amdgcn.mfma.f32.16x16x16bf16.1k", &sim_mfma_16x16x16, BF16_FRACTION},
    {"llvm.amdgcn.mfma.f32.32x32x8f16", &sim_mfma_32x32x8, F16_FRACTION},
    {"llvm.amdgcn.mfma.f32.32x32x8bf16.1k", &sim_mfma_32x32x8, BF16_FRACTION},
    {"llvm.amdgcn.mfma.f32.16x16x4f32", &sim_mfma_16x16x4, F32_FRACTION},
};

static sim_value emit(sim_translator *t, sim_instruction in, int result_count, sim_value operands) {
  sim_value results = sim_fresh(t, result_count);
  sim_emit_to(t, in, results, operands);
  return results;
}

// mma.sync takes a pair of bf16s as an i32, with the first in its low half.
static void append_elements(sim_translator *t, sim_value *to, LLVMValueRef call, int n) {
  sim_value value = sim_operand_of(t, call, n);
  sim_type type = sim_type_of(sim_operand_type(call, n));
  if (type.fraction || type.bits == 16) {
    sim_append(t, to, value);
    return;
  }
  sim_slot low = sim_emit(t, (sim_instruction){sim_trunc, .to = {16}}, value);
  sim_slot high = sim_emit(t, (sim_instruction){sim_lshr, .type = type},
                           SIM_SLOTS(TK_AT(value, 0), sim_number(t, 16)));
  sim_append(t, to, SIM_SLOTS(low, high));
}

static sim_value translate_product(sim_translator *t, LLVMValueRef call, const sim_tile_shape *s,
                                   uint8_t fraction) {
  int wanted = (s->m * s->k + s->k * s->n + s->m * s->n) / s->lanes;
  sim_value operands = {0};
  for (int n = 0; n < (int)LLVMGetNumArgOperands(call); n++)
    if (operands.count < wanted)
      append_elements(t, &operands, call, n);
    else if (!LLVMIsNull(LLVMGetOperand(call, (unsigned)n)))
      return sim_refuse(t, "an MFMA that broadcasts or permutes its operands");
  if (s->lanes != t->kernel->chip->warp_width)
    return sim_refuse(t, "an MFMA on %s", t->kernel->chip->name);
  sim_type factor = {fraction == F32_FRACTION ? 32 : 16, fraction};
  return emit(t, (sim_instruction){sim_multiply_tiles, .type = factor, .shape = s},
              s->m * s->n / s->lanes, operands);
}

// Each word is four factors, with the first in its lowest byte.
static void append_bytes(sim_translator *t, sim_value *to, sim_slot word, bool is_signed) {
  const sim_type type = {32};
  for (int shift = 24; shift >= 0; shift -= 8) {
    sim_slot top = sim_emit(t, (sim_instruction){sim_shl, .type = type},
                            SIM_SLOTS(word, sim_number(t, (uint64_t)shift)));
    sim_slot byte = sim_emit(t, (sim_instruction){is_signed ? sim_ashr : sim_lshr, .type = type},
                             SIM_SLOTS(top, sim_number(t, 24)));
    sim_append(t, to, SIM_SLOTS(byte));
  }
}

// `types` is "s8" or "u8" for both factors, or has one for each.
static sim_value translate_byte_product(sim_translator *t, LLVMValueRef call, const char *types) {
  enum { LEFT_WORDS = 4, WORDS = 6, SUMS = 4 };
  const char *right = types[2] ? types + 3 : types;
  sim_value operands = {0};
  for (int n = 0; n < WORDS; n++)
    append_bytes(t, &operands, sim_operand_of(t, call, n).items[0],
                 *(n < LEFT_WORDS ? types : right) == 's');
  for (int n = WORDS; n < WORDS + SUMS; n++) sim_append(t, &operands, sim_operand_of(t, call, n));
  return emit(t, (sim_instruction){sim_multiply_tiles, .type = {32}, .shape = &sim_mma_m16n8k32},
              SUMS, operands);
}

// `signs` is "s.u" and the like.
static sim_value translate_dp4a(sim_translator *t, LLVMValueRef call, const char *signs) {
  sim_value operands = {0};
  for (int n = 0; n < 3; n++) sim_append(t, &operands, sim_operand_of(t, call, n));
  int64_t are_signed = (signs[0] == 's') | (signs[2] == 's') << 1;
  return emit(t, (sim_instruction){sim_dp4a, .type = {32}, .number = are_signed}, 1, operands);
}

static sim_value emit_raw_access(sim_translator *t, sim_instruction in, int result_count,
                                 sim_value pointer, sim_slot predicate, sim_value data) {
  sim_value operands = sim_copy(t, pointer);
  sim_append(t, &operands, SIM_SLOTS(predicate));
  sim_append(t, &operands, data);
  in.is_access = in.is_raw = true;
  return emit(t, in, result_count, operands);
}

// Eight lanes for each square move a row of 16 bytes apiece, for the whole warp.
static sim_slot lanes_with_rows(sim_translator *t, int squares) {
  emit(t, (sim_instruction){sim_require_warp}, 0, (sim_value){0});
  sim_slot lane =
      sim_emit(t, (sim_instruction){sim_special, .number = 3L * SIM_LANE}, (sim_value){0});
  return sim_emit(t, (sim_instruction){sim_ult},
                  SIM_SLOTS(lane, sim_number(t, 8 * (uint64_t)squares)));
}

static void translate_stmatrix(sim_translator *t, LLVMValueRef call, int squares, bool transposes) {
  sim_slot has_row = lanes_with_rows(t, squares);
  sim_value pairs = {0};
  for (int n = 1; n <= squares; n++) sim_append(t, &pairs, sim_operand_of(t, call, n));
  sim_value row = emit(t, (sim_instruction){sim_collect_squares, .number = transposes}, 4, pairs);
  emit_raw_access(t, (sim_instruction){sim_store, .type = {32}, .number = 16}, 0,
                  sim_operand_of(t, call, 0), has_row, row);
}

static sim_value translate_ldmatrix(sim_translator *t, LLVMValueRef call, int squares,
                                    bool transposes) {
  sim_slot has_row = lanes_with_rows(t, squares);
  sim_value row = emit_raw_access(t, (sim_instruction){sim_load, .type = {32}, .number = 16}, 4,
                                  sim_operand_of(t, call, 0), has_row, (sim_value){0});
  return emit(t, (sim_instruction){sim_deal_squares, .number = transposes}, squares, row);
}

static void translate_copy(sim_translator *t, LLVMValueRef call, int size) {
  sim_slot given = LLVMGetNumArgOperands(call) > 2 ? sim_operand_of(t, call, 2).items[0]
                                                   : sim_number(t, (uint64_t)size);
  sim_value to = sim_operand_of(t, call, 0);  // first, so that nothing comes between the halves
  sim_value words =
      emit_raw_access(t, (sim_instruction){sim_load_prefix, .type = {8}, .number = size}, size / 4,
                      sim_operand_of(t, call, 1), SIM_TRUE, SIM_SLOTS(given));
  emit_raw_access(t, (sim_instruction){sim_start_copy, .type = {32}, .number = size}, 0, to,
                  SIM_TRUE, words);
}

static bool translate_async(sim_translator *t, LLVMValueRef call, const char *form) {
  const char *size = sim_after(form, "ca.shared.global.");
  if (!size) size = sim_after(form, "cg.shared.global.");
  bool commits = strcmp(form, "commit.group") == 0, waits = strcmp(form, "wait.group") == 0;
  bool waits_for_all = strcmp(form, "wait.all") == 0;
  if (!size && !commits && !waits && !waits_for_all) return false;
  t->kernel->has_copies = true;
  if (size) translate_copy(t, call, (int)strtol(size, NULL, 10));
  if (commits || waits_for_all) emit(t, (sim_instruction){sim_commit_copies}, 0, (sim_value){0});
  if (waits || waits_for_all)
    emit(t, (sim_instruction){sim_await_copies}, 0,
         waits ? sim_operand_of(t, call, 0) : SIM_SLOTS(sim_number(t, 0)));
  return true;
}

bool sim_translate_matrix_call(sim_translator *t, LLVMValueRef call, const char *name,
                               sim_value *result) {
  for (int i = 0; i < TK_COUNT(products); i++) {
    if (strcmp(name, products[i].name) != 0) continue;
    *result = translate_product(t, call, products[i].shape, products[i].fraction);
    return true;
  }
  const char *form = sim_after(name, "llvm.nvvm.mma.m16n8k32.row.col.");
  if (form && (sim_after(form, "s8") || sim_after(form, "u8"))) {
    *result = translate_byte_product(t, call, form);
    return true;
  }
  form = sim_after(name, "llvm.nvvm.idp4a.");
  if (form) {
    *result = translate_dp4a(t, call, form);
    return true;
  }
  form = sim_after(name, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x");
  if (form) {
    *result = translate_ldmatrix(t, call, form[0] - '0', sim_after(form + 1, ".trans"));
    return true;
  }
  form = sim_after(name, "llvm.nvvm.stmatrix.sync.aligned.m8n8.x");
  if (form) {
    translate_stmatrix(t, call, form[0] - '0', sim_after(form + 1, ".trans"));
    return true;
  }
  form = sim_after(name, "llvm.nvvm.cp.async.");
  return form && translate_async(t, call, form);
}
