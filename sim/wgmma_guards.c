// Finds the instructions that touch a wgmma's registers, and puts a check before each. The IR has
// values, not registers, so a register is overwritten when its value is computed again.
//
//   a = fpcast p              write_factor (w);  a = fpcast p
//   d = wgmma w (c, a)   =>   d = wgmma w (c, a)
//   e = fmul d, s             t = settle d;  e = fmul t, s
#include "sim/steps.h"
#include "sim/wgmma.h"

#include <string.h>

typedef TK_LIST(sim_instruction) instructions;

typedef struct {
  sim_kernel *kernel;
  tk_arena *lasting, scratch;
  bool *marks;           // for each slot
  instructions *guards;  // for each instruction
} pass;

static void clear_marks(pass *p) { memset(p->marks, 0, p->kernel->slot_count * sizeof *p->marks); }

// Whether that marked a new one.
static bool mark(pass *p, const sim_slot *slots, int count) {
  bool is_new = false;
  for (int n = 0; n < count; n++) {
    is_new |= !p->marks[slots[n]];
    p->marks[slots[n]] = true;
  }
  return is_new;
}

static bool writes_marked(const pass *p, const sim_instruction *in) {
  for (int n = 0; n < in->result_count; n++)
    if (p->marks[in->slots[n]]) return true;
  return false;
}

// An accumulator stays in its register from one iteration to the next, and the halves of a word of
// A are in its register as soon as they are made.
static bool passes_on(const sim_instruction *in, sim_step *guard) {
  return guard == sim_write_factor ? in->is_packing : in->step == sim_move;
}

static void guard_writes(pass *p, const sim_instruction *wgmma, int first, int count,
                         sim_step *guard) {
  clear_marks(p);
  for (bool grew = mark(p, wgmma->slots + wgmma->result_count + first, count); grew;) {
    grew = false;
    for (int i = p->kernel->code.count; i-- > 0;) {
      const sim_instruction *in = &p->kernel->code.items[i];
      if (passes_on(in, guard) && writes_marked(p, in))
        grew |= mark(p, in->slots + in->result_count, in->operand_count);
    }
  }
  TK_EACH (in, p->kernel->code)
    if (in.step != sim_wgmma && !passes_on(&in, guard) && writes_marked(p, &in))
      TK_PUSH(&p->scratch, p->guards[in_at],
              (sim_instruction){guard, .wgmma = wgmma->wgmma, .place = in.place});
}

static void guard_reads(pass *p) {
  clear_marks(p);
  for (bool grew = true; grew;) {
    grew = false;
    TK_EACH (in, p->kernel->code)
      if (in.step == sim_wgmma || (in.step == sim_move && p->marks[in.slots[1]]))
        grew |= mark(p, in.slots, in.result_count);
  }
  TK_EACH (in, p->kernel->code) {
    if (in.step == sim_move) continue;
    for (int n = in.step == sim_wgmma ? in.result_count : 0; n < in.operand_count; n++) {
      sim_slot *operand = &in.slots[in.result_count + n];
      if (!p->marks[*operand]) continue;
      sim_slot *slots = TK_NEW(p->lasting, sim_slot, 2);
      slots[1] = *operand;
      slots[0] = *operand = p->kernel->slot_count++;
      TK_PUSH(&p->scratch, p->guards[in_at],
              (sim_instruction){sim_settle, slots, 1, 1, {32}, .place = in.place});
    }
  }
}

static void insert_guards(pass *p) {
  instructions code = {0};
  uint32_t *starts = TK_NEW(&p->scratch, uint32_t, p->kernel->code.count + 1);
  TK_EACH (in, p->kernel->code) {
    starts[in_at] = (uint32_t)code.count;
    TK_EACH (guard, p->guards[in_at]) TK_PUSH(p->lasting, code, guard);
    TK_PUSH(p->lasting, code, in);
  }
  TK_EACH (in, code)
    for (int way = 0; way < 2 && (in.step == sim_jump || in.step == sim_branch); way++)
      code.items[in_at].targets[way] = starts[in.targets[way]];
  p->kernel->code.items = code.items;
  p->kernel->code.count = p->kernel->code.capacity = code.count;
}

void sim_guard_registers(tk_arena *arena, sim_kernel *kernel) {
  pass p = {kernel, arena};
  p.marks = TK_NEW(&p.scratch, bool, kernel->slot_count);
  p.guards = TK_NEW(&p.scratch, instructions, kernel->code.count);
  TK_EACH (in, kernel->code) {
    if (in.step != sim_wgmma) continue;
    guard_writes(&p, &in, 0, in.result_count, sim_write_accumulator);
    if (in.wgmma->has_a_in_registers)
      guard_writes(&p, &in, in.result_count, SIM_WGMMA_WORDS, sim_write_factor);
  }
  guard_reads(&p);
  insert_guards(&p);
  tk_arena_free(&p.scratch);
}
