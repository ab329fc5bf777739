// In an innermost loop, each address that moves by a fixed stride becomes what x86 adds for free:
// a base, an index times 1, 2, 4 or 8, and a constant.
//   for %k in %n { A[%i * %K + %k]; B[%k * %N + %j]; B[%k * %N + %j + 8] }
//   =>  %a = &A[%i * %K]; for %k in %n, %b = &B[%j] by 4 * %N { %a + 4 * %k; %b; %b + 32 }
// Streams of one stride either share an index, and each has its own base; or the rows of a tensor
// share a pointer, and each has its distance from that.
// Loops go from the inside out, so that an outer one can step what its inner ones start from.
#include "compiler/backends/cpu/step_addresses.h"

#include "base/integers.h"
#include "compiler/backends/cpu/counters.h"
#include "compiler/backends/cpu/streams.h"

enum { LARGEST_SHIFT = 3 };

// An integer, and its polynomial; or, for an index, what it adds for each unit of the counter.
typedef struct {
  tk_index_sum form;
  LLVMValueRef value;
  uint64_t bias;  // what an index is where the counter is 0
} known;
typedef TK_LIST(known) knowns;

typedef struct {
  tk_arena *arena;
  LLVMBuilderRef builder;
  LLVMTypeRef i8, i64;
  int registers;
  tk_loop_nests nests;
  tk_index_sums forms;
  knowns invariants;
  tk_llvm_values dropped;  // are erased last, since maps have them as keys
  tk_map is_dropped;
  // Of the loop at hand:
  const tk_llvm_loop *loop;
  tk_counter counter;
  tk_streams streams;
  knowns indices;
  tk_map at_zero, at_start;
} stepper;

static LLVMValueRef constant(const stepper *s, uint64_t value) {
  return LLVMConstInt(s->i64, value, false);
}

static bool is_inside(const stepper *s, LLVMValueRef value) {
  return tk_is_in_loop(&s->nests, s->loop, value);
}

// --- Invariants ----------------------------------------------------------------------------------

static bool is_zero(LLVMValueRef value) { return LLVMIsAConstantInt(value) && LLVMIsNull(value); }

static LLVMValueRef add(const stepper *s, LLVMValueRef a, LLVMValueRef b) {
  if (is_zero(b)) return a;
  if (tk_is_pointer(a)) return LLVMBuildGEP2(s->builder, s->i8, a, &b, 1, "");
  return is_zero(a) ? b : LLVMBuildAdd(s->builder, a, b, "");
}

static LLVMValueRef multiply(const stepper *s, LLVMValueRef a, LLVMValueRef b) {
  if (is_zero(a) || b == constant(s, 1)) return a;
  if (is_zero(b) || a == constant(s, 1)) return b;
  return LLVMBuildMul(s->builder, a, b, "");
}

static void move_to_end(const stepper *s, LLVMBasicBlockRef block) {
  LLVMPositionBuilderBefore(s->builder, LLVMGetBasicBlockTerminator(block));
}

// Strides and distances are products of a few extents, which many loops share. Each is computed
// once, as soon as its variables are known.
static LLVMValueRef invariant(stepper *s, tk_index_sum form) {
  if (form.terms.count == 0) return constant(s, form.constant);
  TK_EACH (k, s->invariants)
    if (k.form.constant == form.constant && tk_has_terms_of(k.form, 1, form) &&
        !tk_map_get(&s->is_dropped, k.value))
      return k.value;
  LLVMBasicBlockRef block = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(s->loop->header));
  TK_EACH (term, form.terms)
    for (int i = 0; i < TK_HIGHEST_DEGREE && term.variables[i]; i++) {
      LLVMValueRef op = LLVMIsAInstruction(tk_index_sum_variable(&s->forms, term.variables[i]));
      if (op &&
          tk_block_rank(&s->nests, LLVMGetInstructionParent(op)) > tk_block_rank(&s->nests, block))
        block = LLVMGetInstructionParent(op);
    }
  move_to_end(s, block);
  LLVMValueRef sum = constant(s, form.constant);
  TK_EACH (term, form.terms) {
    LLVMValueRef product = constant(s, 1);
    for (int i = 0; i < TK_HIGHEST_DEGREE && term.variables[i]; i++)
      product = multiply(s, product, tk_index_sum_variable(&s->forms, term.variables[i]));
    sum = add(s, multiply(s, product, constant(s, term.coefficient)), sum);
  }
  TK_PUSH(s->arena, s->invariants, (known){form, sum});
  return sum;
}

// Puts the builder ahead of all the loops around in which neither operand changes.
static void move_out_of_loops(const stepper *s, LLVMValueRef a, LLVMValueRef b) {
  const tk_llvm_loop *loop = s->loop;
  while (loop->parent && !tk_is_in_loop(&s->nests, loop->parent, a) &&
         !tk_is_in_loop(&s->nests, loop->parent, b))
    loop = loop->parent;
  move_to_end(s, loop->preheader);
}

// Repeats the loop's own arithmetic, which builds on all that has been hoisted out of it.
static LLVMValueRef evaluate(stepper *s, tk_map *copies, LLVMValueRef op) {
  if (!is_inside(s, op)) return op;
  LLVMValueRef copy = tk_map_get(copies, op);
  if (copy) return copy;
  LLVMValueRef a = evaluate(s, copies, LLVMGetOperand(op, 0));
  LLVMValueRef b = evaluate(s, copies, LLVMGetOperand(op, 1));
  LLVMOpcode opcode = LLVMGetInstructionOpcode(op);
  move_out_of_loops(s, a, b);
  if (opcode == LLVMGetElementPtr)
    copy =
        is_zero(b) ? a : LLVMBuildGEP2(s->builder, LLVMGetGEPSourceElementType(op), a, &b, 1, "");
  else if (opcode == LLVMAdd)
    copy = add(s, a, b);
  else if (opcode == LLVMMul)
    copy = multiply(s, a, b);
  else
    copy = is_zero(b) ? a : LLVMBuildBinOp(s->builder, opcode, a, b, "");
  tk_map_put(s->arena, copies, op, copy);
  return copy;
}

// --- Choosing registers --------------------------------------------------------------------------

static tk_scaled find_scaled(knowns among, tk_index_sum form) {
  for (int shift = 0; shift <= LARGEST_SHIFT; shift++)
    TK_EACH (k, among)
      if (form.constant == k.form.constant << shift &&
          tk_has_terms_of(form, UINT64_C(1) << shift, k.form))
        return (tk_scaled){k.value, shift, k.bias};
  return (tk_scaled){0};
}

// A register that starts at `start`, and moves by `slope` for each unit of the counter.
static LLVMValueRef carry(stepper *s, LLVMValueRef start, tk_index_sum slope) {
  LLVMValueRef step = invariant(s, slope);
  move_out_of_loops(s, step, s->counter.step);
  return tk_carry(s->builder, s->loop, start, multiply(s, step, s->counter.step));
}

static void share_index(stepper *s, tk_stream *t) {
  t->base = evaluate(s, &s->at_zero, TK_AT(t->members, 0));
  t->index = find_scaled(s->indices, t->slope);
  if (t->index.value) return;
  LLVMValueRef slope = invariant(s, t->slope);
  move_out_of_loops(s, s->counter.start, slope);
  t->index.value = carry(s, multiply(s, s->counter.start, slope), t->slope);
  TK_PUSH(s->arena, s->indices, (known){t->slope, t->index.value});
}

// A clamped index serves as it is.
static tk_scaled find_distance(stepper *s, tk_index_sum apart, knowns *distances) {
  tk_scaled found = find_scaled(*distances, apart);
  if (found.value || apart.terms.count == 0) return found;
  tk_index_sum_term term = TK_AT(apart.terms, 0);
  LLVMValueRef variable = tk_index_sum_variable(&s->forms, term.variables[0]);
  for (int shift = 0; shift <= LARGEST_SHIFT && !term.variables[1]; shift++)
    if (term.coefficient == UINT64_C(1) << shift &&
        tk_is_in_loop(&s->nests, s->loop->parent, variable))
      return (tk_scaled){variable, shift};
  found.value = invariant(s, apart);
  TK_PUSH(s->arena, *distances, (known){apart, found.value});
  return found;
}

static void share_pointer(stepper *s, tk_stream *t, knowns *distances) {
  const tk_stream *first = &TK_AT(s->streams, t->first_row);
  t->index = find_distance(s, tk_stream_distance(s->arena, first->origin, t), distances);
  t->form.constant = first->form.constant;
  t->base = first->base;
  if (first != t) return;
  LLVMValueRef start = evaluate(s, &s->at_start, TK_AT(t->members, 0));
  if (t->index.value) {
    move_out_of_loops(s, start, t->index.value);
    start = add(s, start, multiply(s, t->index.value, constant(s, UINT64_MAX << t->index.shift)));
  }
  t->base = carry(s, start, t->slope);
  if (!tk_is_pointer(start) && t->form.terms.count == 1)
    TK_PUSH(s->arena, s->indices, (known){t->slope, t->base, t->form.constant});
}

// Each pointer takes an addition in each iteration, and so does an index that is not there yet.
// Short of registers, each base beyond them takes a load.
static bool is_better_by_pointers(stepper *s, const tk_stream *one) {
  if (s->loop->height) return false;
  bool has_index = find_scaled(s->indices, one->slope).value;
  if (!tk_is_pointer(TK_AT(one->members, 0))) return !has_index || one->form.terms.count == 1;
  knowns would_be = {&(known){one->slope, s->counter.index}, 1};
  int bases = 0, pointers = 0;
  knowns distances = {0};
  bool serves_others = false;
  TK_EACH (t, s->streams) {
    if (!tk_have_same_stride(one, &t)) {
      serves_others |= !t.base && find_scaled(would_be, t.slope).value &&
                       !find_scaled(s->indices, t.slope).value;
      continue;
    }
    bases++;
    pointers += t.first_row == t_at;
    tk_index_sum apart = tk_stream_distance(s->arena, TK_AT(s->streams, t.first_row).origin, &t);
    if (apart.terms.count && !find_scaled(distances, apart).value)
      TK_PUSH(s->arena, distances, (known){apart, TK_AT(t.members, 0)});
  }
  int more_additions = pointers - (!has_index && !serves_others);
  int loads = (int)tk_min(bases - pointers - distances.count, s->streams.count - s->registers);
  return more_additions <= 0 || more_additions < loads;
}

// Short strides go first, since the longer may be multiples of them.
static uint64_t length_of(const tk_stream *t) {
  uint64_t leading =
      t->slope.terms.count ? TK_AT(t->slope.terms, 0).coefficient : t->slope.constant;
  return leading > INT64_MAX ? -leading : leading;
}

// Of equal ones, an integer with no other term can be the index of the rest.
static bool goes_before(const tk_stream *a, const tk_stream *b) {
  if (length_of(a) != length_of(b)) return length_of(a) < length_of(b);
  return a->form.terms.count == 1 && b->form.terms.count > 1;
}

static tk_stream *next_stream(stepper *s) {
  tk_stream *next = NULL;
  TK_EACH (t, s->streams)
    if (!t.base && (!next || goes_before(&t, next))) next = &TK_AT(s->streams, t_at);
  return next;
}

static void choose_registers(stepper *s) {
  knowns distances = {0};
  for (tk_stream *one = next_stream(s); one; one = next_stream(s)) {
    bool by_pointers = is_better_by_pointers(s, one);
    for (int i = 0; i < s->streams.count; i++) {
      tk_stream *t = &TK_AT(s->streams, i);
      if (t != one && !tk_have_same_stride(one, t)) continue;
      if (by_pointers)
        share_pointer(s, t, &distances);
      else
        share_index(s, t);
    }
  }
}

// --- Rewriting -----------------------------------------------------------------------------------

// Lets go of its operands, and so of all the arithmetic that only it needed.
static void drop(stepper *s, LLVMValueRef first) {
  int next = s->dropped.count;
  TK_PUSH(s->arena, s->dropped, first);
  for (; next < s->dropped.count; next++) {
    LLVMValueRef op = TK_AT(s->dropped, next);
    tk_map_put(s->arena, &s->is_dropped, op, op);
    for (unsigned i = 0; i < 2; i++) {
      LLVMValueRef operand = LLVMGetOperand(op, i);
      LLVMSetOperand(op, i, LLVMGetPoison(LLVMTypeOf(operand)));
      if (tk_is_sum_or_product(operand) && !LLVMGetFirstUse(operand))
        TK_PUSH(s->arena, s->dropped, operand);
    }
  }
}

static void rewrite_stream(stepper *s, const tk_stream *t) {
  TK_EACH (op, t->members) {
    uint64_t offset = tk_index_sum_of(&s->forms, op).constant - t->form.constant -
                      (t->index.bias << t->index.shift);
    LLVMPositionBuilderBefore(s->builder, op);
    LLVMValueRef value = t->base;
    if (t->index.value)
      value =
          add(s, value, multiply(s, t->index.value, constant(s, UINT64_C(1) << t->index.shift)));
    LLVMReplaceAllUsesWith(op, add(s, value, constant(s, offset)));
  }
}

static void step_loop(stepper *s) {
  s->indices.count = 0;
  s->at_zero = s->at_start = (tk_map){0};
  tk_map_put(s->arena, &s->at_zero, s->counter.index, constant(s, 0));
  tk_map_put(s->arena, &s->at_start, s->counter.index, s->counter.start);
  TK_PUSH(s->arena, s->indices, (known){{.constant = 1}, s->counter.index});
  s->streams = tk_find_streams(&s->forms, &s->nests, s->loop, s->counter.index);
  choose_registers(s);
  TK_EACH (t, s->streams) rewrite_stream(s, &t);
  TK_EACH (t, s->streams)
    TK_EACH (op, t.members) drop(s, op);
}

static void step_function(stepper *s, LLVMValueRef function) {
  s->nests = tk_find_loop_nests(s->arena, function);
  tk_plain_arithmetic(s->builder, function);
  TK_EACH (loop, s->nests.loops) {
    s->loop = loop;
    if (tk_find_counter(&s->nests, loop, &s->counter)) step_loop(s);
  }
  TK_EACH (op, s->dropped) LLVMInstructionEraseFromParent(op);
  TK_EACH (loop, s->nests.loops) tk_shorten_latch(s->builder, &s->nests, loop);
}

void tk_step_addresses(tk_llvm *llvm, const tk_baseline *baseline) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(llvm->context);
  for (LLVMValueRef f = LLVMGetFirstFunction(llvm->module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f)) continue;
    tk_arena arena = {0};
    stepper s = {.arena = &arena,
                 .builder = builder,
                 .i8 = LLVMInt8TypeInContext(llvm->context),
                 .i64 = LLVMInt64TypeInContext(llvm->context),
                 .registers = baseline->address_registers,
                 .forms = {&arena, LLVMGetModuleDataLayout(llvm->module)}};
    step_function(&s, f);
    tk_arena_free(&arena);
  }
  LLVMDisposeBuilder(builder);
}
