#include "compiler/backends/cpu/index_sums.h"

#include <string.h>

// These bound the work for each instruction, and the depth of the recursion.
enum { MOST_TERMS = 32, DEEPEST = 64 };

static int compare(const tk_index_sum_term *a, const tk_index_sum_term *b) {
  for (int i = 0; i < TK_HIGHEST_DEGREE; i++)
    if (a->variables[i] != b->variables[i]) return a->variables[i] - b->variables[i];
  return 0;
}

tk_index_sum tk_index_sum_add(tk_arena *arena, tk_index_sum a, uint64_t factor, tk_index_sum b) {
  tk_index_sum sum = {.constant = a.constant + factor * b.constant};
  if (b.terms.count == 0) sum.terms = a.terms;
  for (int i = 0, j = 0; b.terms.count && (i < a.terms.count || j < b.terms.count);) {
    int order = i == a.terms.count   ? 1
                : j == b.terms.count ? -1
                                     : compare(&TK_AT(a.terms, i), &TK_AT(b.terms, j));
    tk_index_sum_term term = order <= 0 ? TK_AT(a.terms, i) : TK_AT(b.terms, j);
    term.coefficient = (order <= 0 ? term.coefficient : 0) +
                       (order >= 0 ? factor * TK_AT(b.terms, j).coefficient : 0);
    if (term.coefficient) TK_PUSH(arena, sum.terms, term);
    i += order <= 0, j += order >= 0;
  }
  return sum;
}

static tk_index_sum add_term(tk_arena *arena, tk_index_sum p, tk_index_sum_term term) {
  if (term.variables[0]) return tk_index_sum_add(arena, p, 1, (tk_index_sum){{&term, 1}});
  p.constant += term.coefficient;
  return p;
}

static bool multiply_by_variable(tk_index_sum_term *term, int variable) {
  int at = TK_HIGHEST_DEGREE - 1;
  if (term->variables[at]) return false;
  for (; at > 0 && term->variables[at - 1] < variable; at--)
    term->variables[at] = term->variables[at - 1];
  term->variables[at] = variable;
  return true;
}

bool tk_index_sum_multiply(tk_arena *arena, tk_index_sum a, tk_index_sum b, tk_index_sum *product) {
  *product = tk_index_sum_add(arena, (tk_index_sum){0}, b.constant, a);
  b.constant = 0;
  if (a.constant) *product = tk_index_sum_add(arena, *product, a.constant, b);
  TK_EACH (left, a.terms)
    TK_EACH (term, b.terms) {
      term.coefficient *= left.coefficient;
      for (int i = 0; i < TK_HIGHEST_DEGREE && left.variables[i]; i++)
        if (!multiply_by_variable(&term, left.variables[i])) return false;
      *product = add_term(arena, *product, term);
    }
  return true;
}

bool tk_has_terms_of(tk_index_sum a, uint64_t factor, tk_index_sum b) {
  if (a.terms.count != b.terms.count) return false;
  TK_EACH (term, a.terms) {
    const tk_index_sum_term *other = &TK_AT(b.terms, term_at);
    if (term.coefficient != factor * other->coefficient || compare(&term, other)) return false;
  }
  return true;
}

bool tk_index_sum_slope(tk_index_sums *all, tk_index_sum p, LLVMValueRef variable,
                        tk_index_sum *slope) {
  *slope = (tk_index_sum){0};
  TK_EACH (term, p.terms) {
    tk_index_sum_term others = {.coefficient = term.coefficient};
    int power = 0;
    for (int i = 0; i < TK_HIGHEST_DEGREE && term.variables[i]; i++)
      if (tk_index_sum_variable(all, term.variables[i]) == variable)
        power++;
      else
        others.variables[i - power] = term.variables[i];
    if (power > 1) return false;
    if (power == 1) *slope = add_term(all->arena, *slope, others);
  }
  return true;
}

// --- Reading -------------------------------------------------------------------------------------

static bool is_index(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) == 64;
}

uint64_t tk_element_bytes(const tk_index_sums *all, LLVMValueRef address) {
  return LLVMABISizeOfType(all->layout, LLVMGetGEPSourceElementType(address));
}

bool tk_is_sum_or_product(LLVMValueRef op) {
  if (!LLVMIsAInstruction(op) || LLVMGetNumOperands(op) != 2) return false;
  LLVMValueRef right = LLVMGetOperand(op, 1);
  if (!is_index(right)) return false;
  switch (LLVMGetInstructionOpcode(op)) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul: return true;
  case LLVMOr: return LLVMGetIsDisjoint(op);
  case LLVMXor: return LLVMIsAConstantInt(right) && LLVMConstIntGetSExtValue(right) == -1;
  case LLVMShl: return LLVMIsAConstantInt(right) && LLVMConstIntGetZExtValue(right) < 64;
  case LLVMGetElementPtr: return LLVMGetTypeKind(LLVMTypeOf(op)) == LLVMPointerTypeKind;
  default: return false;
  }
}

static void replace_by_sum(LLVMBuilderRef builder, LLVMValueRef op) {
  LLVMPositionBuilderBefore(builder, op);
  LLVMReplaceAllUsesWith(op,
                         LLVMBuildAdd(builder, LLVMGetOperand(op, 0), LLVMGetOperand(op, 1), ""));
  LLVMInstructionEraseFromParent(op);
}

static bool is_copy_of(LLVMValueRef a, LLVMValueRef b) {
  return a != b && tk_is_sum_or_product(a) && tk_is_sum_or_product(b) && is_index(a) &&
         LLVMGetInstructionOpcode(a) == LLVMGetInstructionOpcode(b) &&
         LLVMGetOperand(a, 0) == LLVMGetOperand(b, 0) &&
         LLVMGetOperand(a, 1) == LLVMGetOperand(b, 1);
}

// Jump threading copies a block into both arms of a branch, and a phi then hides the arithmetic.
static void merge_copies(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
  LLVMValueRef rest = LLVMGetFirstInstruction(block);
  while (LLVMIsAPHINode(rest)) rest = LLVMGetNextInstruction(rest);
  for (LLVMValueRef phi = LLVMGetFirstInstruction(block), next; LLVMIsAPHINode(phi); phi = next) {
    next = LLVMGetNextInstruction(phi);
    if (LLVMCountIncoming(phi) != 2) continue;
    LLVMValueRef a = LLVMGetIncomingValue(phi, 0), b = LLVMGetIncomingValue(phi, 1);
    if (!is_copy_of(a, b)) continue;
    LLVMPositionBuilderBefore(builder, rest);
    LLVMReplaceAllUsesWith(phi, LLVMBuildBinOp(builder, LLVMGetInstructionOpcode(a),
                                               LLVMGetOperand(a, 0), LLVMGetOperand(a, 1), ""));
    LLVMInstructionEraseFromParent(phi);
  }
}

void tk_plain_arithmetic(LLVMBuilderRef builder, LLVMValueRef function) {
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef op = LLVMGetFirstInstruction(b), next; op; op = next) {
      next = LLVMGetNextInstruction(op);
      if (tk_is_sum_or_product(op) && LLVMGetInstructionOpcode(op) == LLVMOr)
        replace_by_sum(builder, op);
    }
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    merge_copies(builder, b);
}

static void allow_wrapping(LLVMValueRef op) {
  if (LLVMIsAGetElementPtrInst(op)) {
    LLVMGEPSetNoWrapFlags(op, 0);
  } else if (LLVMGetInstructionOpcode(op) != LLVMXor) {
    LLVMSetNSW(op, false);
    LLVMSetNUW(op, false);
  }
}

static tk_index_sum read_value(tk_index_sums *all, LLVMValueRef value, int depth);

static bool read_arithmetic(tk_index_sums *all, LLVMValueRef op, int depth, tk_index_sum *p) {
  allow_wrapping(op);
  tk_index_sum left = read_value(all, LLVMGetOperand(op, 0), depth + 1), zero = {0};
  tk_index_sum right = read_value(all, LLVMGetOperand(op, 1), depth + 1);
  switch (LLVMGetInstructionOpcode(op)) {
  case LLVMMul:
    return left.terms.count * right.terms.count <= MOST_TERMS &&
           tk_index_sum_multiply(all->arena, left, right, p);
  case LLVMShl: *p = tk_index_sum_add(all->arena, zero, UINT64_C(1) << right.constant, left); break;
  case LLVMSub: *p = tk_index_sum_add(all->arena, left, UINT64_MAX, right); break;
  case LLVMXor: *p = tk_index_sum_add(all->arena, right, UINT64_MAX, left); break;
  case LLVMGetElementPtr:
    *p = tk_index_sum_add(all->arena, left, tk_element_bytes(all, op), right);
    break;
  default: *p = tk_index_sum_add(all->arena, left, 1, right);
  }
  return true;
}

static tk_index_sum read_value(tk_index_sums *all, LLVMValueRef value, int depth) {
  if (LLVMIsAConstantInt(value) && is_index(value))
    return (tk_index_sum){.constant = LLVMConstIntGetZExtValue(value)};
  tk_index_sum *p = tk_map_get(&all->known, value);
  if (p) return *p;
  p = TK_NEW(all->arena, tk_index_sum, 1);
  if (depth == DEEPEST || !tk_is_sum_or_product(value) || !read_arithmetic(all, value, depth, p) ||
      p->terms.count > MOST_TERMS) {
    TK_PUSH(all->arena, all->variables, value);
    *p = add_term(all->arena, (tk_index_sum){0}, (tk_index_sum_term){{all->variables.count}, 1});
  }
  tk_map_put(all->arena, &all->known, value, p);
  return *p;
}

tk_index_sum tk_index_sum_of(tk_index_sums *all, LLVMValueRef value) {
  return read_value(all, value, 0);
}
