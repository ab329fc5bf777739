// Translates inline assembly. LLVM has no intrinsic for wgmma.mma_async, so that is read from PTX:
//
//   { .reg .pred p; setp.ne.b32 p, $10, 0;
//     wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {$0,$1,$2,$3}, $8, $9, p, 1, 1, 0, 1; }
//
// An output that no statement writes keeps the input that is tied to it.
#include "sim/memory.h"
#include "sim/translate.h"
#include "sim/wgmma.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
  sim_value value;
  LLVMValueRef given;  // NULL for an output
} operand;

typedef struct {
  sim_translator *t;
  const char *next;
  TK_LIST(operand) operands;  // the outputs first
  int output_count;
  const char *predicate_name;  // of the last setp
  sim_slot predicate;
  bool is_bad;
} reader;

// --- Words ---------------------------------------------------------------------------------------

static void skip_blanks(reader *r) {
  for (;; r->next += strcspn(r->next, "\n")) {
    while (isspace((unsigned char)*r->next)) r->next++;
    if (!sim_after(r->next, "//")) return;
  }
}

static bool accept(reader *r, const char *text) {
  skip_blanks(r);
  const char *rest = sim_after(r->next, text);
  if (rest) r->next = rest;
  return rest;
}

static void expect(reader *r, const char *text) { r->is_bad |= !accept(r, text); }

static long read_number(reader *r) {
  char *end;
  long number = strtol(r->next, &end, 0);
  r->is_bad |= end == r->next;
  r->next = end;
  return number;
}

static const char *read_name(reader *r) {
  skip_blanks(r);
  const char *start = r->next;
  while (isalnum((unsigned char)*r->next) || *r->next == '_' || *r->next == '%') r->next++;
  return tk_format(&r->t->scratch, "%.*s", (int)(r->next - start), start);
}

// After a dollar sign. NULL if there is no such operand.
static operand *read_reference(reader *r) {
  bool is_braced = accept(r, "{");
  long number = read_number(r);
  if (is_braced) expect(r, "}");
  r->is_bad |= number < 0 || number >= r->operands.count;
  return r->is_bad ? NULL : &r->operands.items[number];
}

// An operand, a number or the predicate.
static sim_slot read_value(reader *r) {
  if (accept(r, "$")) {
    const operand *found = read_reference(r);
    r->is_bad |= found && found->value.count != 1;
    return found && !r->is_bad ? found->value.items[0] : SIM_TRUE;
  }
  if (isdigit((unsigned char)*r->next)) return sim_number(r->t, (uint64_t)read_number(r));
  r->is_bad |= strcmp(read_name(r), r->predicate_name) != 0;
  return r->predicate;
}

// After a comma: whether a constant is `yes` rather than `no`.
static bool read_switch(reader *r, long no, long yes) {
  expect(r, ",");
  long number = no;
  if (accept(r, "$")) {
    const operand *found = read_reference(r);
    r->is_bad |= !found || !found->given || !LLVMIsAConstantInt(found->given);
    if (found && !r->is_bad) number = LLVMConstIntGetSExtValue(found->given);
  } else {
    number = read_number(r);
  }
  r->is_bad |= number != no && number != yes;
  return number == yes;
}

// --- Statements ----------------------------------------------------------------------------------

static void read_setp(reader *r, sim_step *step) {
  r->is_bad |= !accept(r, "b32") && !accept(r, "u32") && !accept(r, "s32");
  const char *name = read_name(r);
  expect(r, ",");
  sim_slot a = read_value(r);
  expect(r, ",");
  sim_slot b = read_value(r);
  r->predicate_name = name;
  r->predicate = sim_emit(r->t, (sim_instruction){step, .type = {32}, .to = {1}}, SIM_SLOTS(a, b));
}

// A copy into a register of its own, which LLVM cannot see through.
static void read_mov(reader *r) {
  expect(r, "$");
  operand *to = read_reference(r);
  expect(r, ",");
  sim_slot from = read_value(r);
  r->is_bad |= !to || to->given || to->value.count != 1;
  if (to && !r->is_bad)
    to->value = sim_emit_each(r->t, (sim_instruction){sim_trunc, .to = {32}}, &SIM_SLOTS(from), 1);
}

static sim_factor_type read_type(reader *r) {
  static const char *const names[] = {".f16", ".bf16", ".e4m3", ".e5m2", ".s8", ".u8"};
  for (int type = 0; type < TK_COUNT(names); type++)
    if (accept(r, names[type])) return (sim_factor_type)type;
  r->is_bad = true;
  return SIM_F16;
}

// Only bytes may differ in type, and only within their kind.
static void read_shape(reader *r, sim_wgmma_form *form) {
  long n = read_number(r);
  expect(r, "k");
  long k = read_number(r);
  bool is_integer = accept(r, ".s32");
  if (!is_integer) expect(r, ".f32");
  sim_factor_type a = form->a.type = read_type(r), b = form->b.type = read_type(r);
  r->is_bad |= n < 8 || n > SIM_WGMMA_MAX_N || n % (is_integer && n > 24 ? 16 : 8) ||
               k != SIM_WGMMA_DEPTH_BYTES / sim_factor_bytes(a) || is_integer != (a >= SIM_S8) ||
               (sim_factor_bytes(a) == 2 ? a != b : a / 2 != b / 2);
  form->n = r->is_bad ? 0 : (int)n;
}

// A word may also be given as a pair of 16-bit floats.
static sim_slot read_word(reader *r) {
  const char *start = r->next;
  const operand *pair = accept(r, "$") ? read_reference(r) : NULL;
  if (pair && pair->value.count == 2)
    return sim_pack(r->t, pair->value, 16, (sim_type){32}).items[0];
  r->next = start;
  return read_value(r);
}

static void read_factors(reader *r, sim_wgmma_form *form, sim_value *operands) {
  form->has_a_in_registers = accept(r, "{");
  for (int n = 0; n < (form->has_a_in_registers ? SIM_WGMMA_WORDS : 1); n++) {
    if (n) expect(r, ",");
    sim_append(r->t, operands, SIM_SLOTS(form->has_a_in_registers ? read_word(r) : read_value(r)));
  }
  if (form->has_a_in_registers) expect(r, "}");
  for (int n = 0; n < 2; n++) {  // B, and whether to add to D
    expect(r, ",");
    sim_append(r->t, operands, SIM_SLOTS(read_value(r)));
  }
  if (form->a.type >= SIM_S8) return;
  form->a.is_negated = read_switch(r, 1, -1);
  form->b.is_negated = read_switch(r, 1, -1);
  if (sim_factor_bytes(form->a.type) == 1) return;
  if (!form->has_a_in_registers) form->a.is_transposed = read_switch(r, 0, 1);
  form->b.is_transposed = read_switch(r, 0, 1);
}

static void read_wgmma(reader *r) {
  sim_translator *t = r->t;
  sim_wgmma_form *form = TK_NEW(t->lasting, sim_wgmma_form, 1);
  read_shape(r, form);
  sim_value operands = {0}, results = sim_fresh(t, form->n / 2);
  for (int n = 0; n < results.count; n++) {
    expect(r, n ? "," : "{");
    expect(r, "$");
    operand *sum = read_reference(r);
    r->is_bad |= !sum || sum->given || sum->value.count != 1;
    if (!sum || r->is_bad) return;
    sim_append(t, &operands, sum->value);
    sum->value = sim_part(results, n, 1);
  }
  expect(r, "}");
  expect(r, ",");
  read_factors(r, form, &operands);
  form->number = t->kernel->wgmma_count++;
  sim_emit_ordered(t, (sim_instruction){sim_wgmma, .wgmma = form}, results, operands);
}

static void read_wgmma_statement(reader *r) {
  sim_value none = {0};
  sim_require_hopper(r->t, "wgmma");
  if (accept(r, "mma_async.sync.aligned.m64n"))
    read_wgmma(r);
  else if (accept(r, "fence.sync.aligned"))
    sim_emit_ordered(r->t, (sim_instruction){sim_fence_wgmmas}, none, none);
  else if (accept(r, "commit_group.sync.aligned"))
    sim_emit_ordered(r->t, (sim_instruction){sim_commit_wgmmas}, none, none);
  else if (accept(r, "wait_group.sync.aligned"))
    sim_emit_ordered(r->t, (sim_instruction){sim_await_wgmmas}, none, SIM_SLOTS(read_value(r)));
  else
    r->is_bad = true;
}

static void read_statement(reader *r) {
  if (accept(r, "{") || accept(r, "}") || !*r->next) return;
  if (accept(r, ".reg"))
    r->next += strcspn(r->next, ";");
  else if (accept(r, "setp.ne."))
    read_setp(r, sim_ne);
  else if (accept(r, "setp.eq."))
    read_setp(r, sim_eq);
  else if (accept(r, "mov.b32"))
    read_mov(r);
  else if (accept(r, "wgmma."))
    read_wgmma_statement(r);
  else
    r->is_bad = true;
  expect(r, ";");
}

// --- Operands ------------------------------------------------------------------------------------

static void add_output(reader *r, LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
    type = LLVMStructGetTypeAtIndex(type, (unsigned)r->output_count);
  operand output = {0};
  sim_slot garbage =
      sim_number(r->t, SIM_GARBAGE * (UINT64_MAX / 255) & sim_mask(sim_type_of(type).bits));
  for (int n = sim_slot_count(r->t, type); n > 0; n--)
    sim_append(r->t, &output.value, SIM_SLOTS(garbage));
  TK_PUSH(&r->t->scratch, r->operands, output);
  r->output_count++;
}

// LLVM has checked that the constraints fit the call.
static void bind_operands(reader *r, LLVMValueRef call, const char *constraints) {
  for (const char *next = constraints; *next && *next != '~' && !r->is_bad;) {
    size_t length = strcspn(next, ",");
    r->is_bad |= memchr(next, '*', length) != NULL;
    if (r->is_bad) return;
    if (*next == '=') {
      add_output(r, LLVMTypeOf(call));
    } else {
      LLVMValueRef given = LLVMGetOperand(call, (unsigned)(r->operands.count - r->output_count));
      operand input = {sim_value_of(r->t, given), given};
      TK_PUSH(&r->t->scratch, r->operands, input);
      operand *tied =
          isdigit((unsigned char)*next) ? &TK_AT(r->operands, (int)strtol(next, NULL, 10)) : NULL;
      r->is_bad |= tied && tied->value.count != input.value.count;
      if (tied) tied->value = input.value;
    }
    next += length + (next[length] == ',');
  }
}

sim_value sim_translate_assembly(sim_translator *t, LLVMValueRef call) {
  LLVMValueRef assembly = LLVMGetCalledValue(call);
  size_t length;
  const char *text = LLVMGetInlineAsmConstraintString(assembly, &length);
  reader r = {t, .predicate_name = ";"};
  bind_operands(&r, call, tk_format(&t->scratch, "%.*s", (int)length, text));
  text = LLVMGetInlineAsmAsmString(assembly, &length);
  const char *statement = r.next = tk_format(&t->scratch, "%.*s", (int)length, text);
  while (*r.next && !r.is_bad) {
    skip_blanks(&r);
    statement = r.next;
    read_statement(&r);
  }
  if (r.is_bad)
    return sim_refuse(t, "the inline assembly '%.*s'", (int)strcspn(statement, " \t\n;"),
                      statement);
  sim_value results = {0};
  for (int n = 0; n < r.output_count; n++) sim_append(t, &results, r.operands.items[n].value);
  return results;
}
