// In a loop over %k, with 4 bytes to an element:
//   A[%i * %K + %k] and A[%i * %K + %k + 1] are one stream, whose slope is 4
//   A[(%i + 2) * %K + %k] is a later row of it, at a distance of 8 %K
//   B[%k * %N] is another stream, whose slope is 4 %N
#include "compiler/backends/cpu/streams.h"

// Each stream is compared with all the others, and far fewer than these have a register.
enum { MOST_STREAMS = 256 };
enum { LEAST_OUTER_SAVING = 3 };  // in instructions

typedef struct {
  tk_arena *arena;
  tk_index_sums *forms;
  const tk_loop_nests *nests;
  const tk_llvm_loop *loop;
  LLVMValueRef index;
  tk_streams streams;
} finder;

static bool is_inside(const finder *f, LLVMValueRef value) {
  return tk_is_in_loop(f->nests, f->loop, value);
}

static bool is_dead(LLVMValueRef op) { return tk_is_sum_or_product(op) && !LLVMGetFirstUse(op); }

// Whether the loop computes the value by sums and products alone, from its counter and invariants.
static bool is_affine(finder *f, const tk_map *affine, LLVMValueRef op) {
  if (!tk_is_sum_or_product(op) || is_dead(op)) return false;
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef operand = LLVMGetOperand(op, i);
    if (is_inside(f, operand) && !tk_map_get(affine, operand)) return false;
  }
  tk_index_sum form = tk_index_sum_of(f->forms, op), slope;
  bool is_variable = form.terms.count == 1 &&
                     tk_index_sum_variable(f->forms, TK_AT(form.terms, 0).variables[0]) == op;
  return !is_variable && tk_index_sum_slope(f->forms, form, f->index, &slope);
}

static bool has_other_user(const finder *f, const tk_map *affine, LLVMValueRef op) {
  for (LLVMUseRef use = LLVMGetFirstUse(op); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (is_inside(f, user) && !tk_map_get(affine, user) && !is_dead(user)) return true;
  }
  return false;
}

// An outer loop steps only what its inner loops start from, and nothing else needs.
static bool can_go(const finder *f, const tk_map *going, LLVMValueRef op) {
  for (LLVMUseRef use = LLVMGetFirstUse(op); use && f->loop->height; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!tk_map_get(going, user) && (!is_inside(f, user) || tk_loop_of(f->nests, user) == f->loop))
      return false;
  }
  return true;
}

// The instructions that would go with it, as far as `enough`.
static int saving(const tk_map *going, LLVMValueRef op, int enough) {
  if (enough <= 0 || !tk_map_get(going, op)) return 0;
  int count = 1;
  for (unsigned i = 0; i < 2; i++) count += saving(going, LLVMGetOperand(op, i), enough - count);
  return count;
}

// An integer in a register of its own takes an addition too. In an outer loop, the register is
// likely a place on the stack.
static bool is_worth_stepping(const finder *f, const tk_map *going, LLVMValueRef op) {
  int least = f->loop->height                           ? LEAST_OUTER_SAVING
              : LLVMGetInstructionOpcode(op) == LLVMAdd ? 2
                                                        : 1;
  return saving(going, op, least) >= least;
}

bool tk_have_same_stride(const tk_stream *a, const tk_stream *b) {
  return tk_is_pointer(TK_AT(a->members, 0)) && tk_is_pointer(TK_AT(b->members, 0)) &&
         a->slope.constant == b->slope.constant && tk_has_terms_of(a->slope, 1, b->slope);
}

tk_index_sum tk_stream_distance(tk_arena *arena, tk_index_sum from, const tk_stream *to) {
  tk_index_sum d = tk_index_sum_add(arena, to->form, UINT64_MAX, from);
  d.constant = 0;
  return d;
}

// Rows differ by a multiple of a stride, or each has a term of its own, such as a clamped index.
static bool join_rows(const finder *f, tk_stream *first, const tk_stream *other) {
  if (!tk_have_same_stride(first, other)) return false;
  tk_index_sum apart = tk_stream_distance(f->arena, first->origin, other);
  if (apart.terms.count == 1) return true;
  if (apart.terms.count != 2 || first->has_rows) return false;
  TK_EACH (term, apart.terms) {
    if (tk_is_pointer(tk_index_sum_variable(f->forms, term.variables[0]))) return false;
    tk_index_sum origin = tk_index_sum_add(f->arena, first->form, 1, (tk_index_sum){{&term, 1}});
    if (origin.terms.count >= first->form.terms.count) continue;
    first->origin = origin;
    return true;
  }
  return false;
}

static void add_to_stream(finder *f, LLVMValueRef op) {
  tk_stream new = {.form = tk_index_sum_of(f->forms, op), .first_row = f->streams.count};
  for (int i = 0; i < f->streams.count; i++) {
    tk_stream *old = &TK_AT(f->streams, i);
    int64_t apart = (int64_t)(new.form.constant - old->form.constant);
    if (apart < INT32_MIN || apart > INT32_MAX || !tk_has_terms_of(new.form, 1, old->form))
      continue;
    TK_PUSH(f->arena, old->members, op);
    return;
  }
  if (f->streams.count == MOST_STREAMS) return;
  tk_index_sum_slope(f->forms, new.form, f->index, &new.slope);
  if (!new.slope.constant && !new.slope.terms.count) return;
  TK_PUSH(f->arena, new.members, op);
  new.origin = new.form;
  TK_EACH (old, f->streams)
    if (old.first_row == old_at && join_rows(f, &TK_AT(f->streams, old_at), &new)) {
      TK_AT(f->streams, old_at).has_rows = true;
      new.first_row = old_at;
      break;
    }
  TK_PUSH(f->arena, f->streams, new);
}

tk_streams tk_find_streams(tk_index_sums *forms, const tk_loop_nests *nests,
                           const tk_llvm_loop *loop, LLVMValueRef index) {
  finder *f = &(finder){forms->arena, forms, nests, loop, index};
  tk_map affine = {0};
  tk_llvm_values ops = {0};
  tk_map_put(f->arena, &affine, f->index, f->index);
  TK_EACH (block, f->loop->blocks)
    for (LLVMValueRef op = LLVMGetFirstInstruction(block); op; op = LLVMGetNextInstruction(op)) {
      if (!is_affine(f, &affine, op)) continue;
      tk_map_put(f->arena, &affine, op, op);
      TK_PUSH(f->arena, ops, op);
    }
  tk_map going = {0};
  for (int i = ops.count - 1; i >= 0; i--)
    if (can_go(f, &going, TK_AT(ops, i)))
      tk_map_put(f->arena, &going, TK_AT(ops, i), TK_AT(ops, i));
  TK_EACH (op, ops)
    if (has_other_user(f, &affine, op) && is_worth_stepping(f, &going, op)) add_to_stream(f, op);
  return f->streams;
}
