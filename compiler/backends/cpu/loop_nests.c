// Blocks are ranked in reverse postorder, so an edge closes a cycle just if it does not raise the
// rank. A loop is what reaches such an edge without passing the header that it leads to.
#include "compiler/backends/cpu/loop_nests.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct {
  LLVMBasicBlockRef block;
  unsigned successors_seen;
  int rank;
  tk_llvm_loop *loop;  // the innermost that holds it
} node;
typedef TK_LIST(node *) nodes;

// Null for a block that cannot be reached.
static node *node_of(const tk_loop_nests *nests, LLVMBasicBlockRef block) {
  return tk_map_get(&nests->nodes, block);
}

int tk_block_rank(const tk_loop_nests *nests, LLVMBasicBlockRef block) {
  const node *n = node_of(nests, block);
  return n ? n->rank : INT32_MIN;
}

const tk_llvm_loop *tk_loop_of(const tk_loop_nests *nests, LLVMValueRef value) {
  const node *n =
      LLVMIsAInstruction(value) ? node_of(nests, LLVMGetInstructionParent(value)) : NULL;
  return n ? n->loop : NULL;
}

bool tk_is_in_loop(const tk_loop_nests *nests, const tk_llvm_loop *loop, LLVMValueRef value) {
  for (const tk_llvm_loop *around = tk_loop_of(nests, value); around; around = around->parent)
    if (around == loop) return true;
  return false;
}

static node *add_node(tk_arena *arena, tk_loop_nests *nests, LLVMBasicBlockRef block) {
  node *n = TK_NEW(arena, node, 1);
  n->block = block;
  tk_map_put(arena, &nests->nodes, block, n);
  return n;
}

// Returns them by falling rank.
static nodes rank_blocks(tk_arena *arena, tk_loop_nests *nests, LLVMValueRef function) {
  nodes path = {0}, ranked = {0};
  TK_PUSH(arena, path, add_node(arena, nests, LLVMGetEntryBasicBlock(function)));
  while (path.count) {
    node *last = TK_AT(path, path.count - 1);
    LLVMValueRef end = LLVMGetBasicBlockTerminator(last->block);
    if (last->successors_seen == LLVMGetNumSuccessors(end)) {
      last->rank = -ranked.count;
      TK_PUSH(arena, ranked, last);
      path.count--;
      continue;
    }
    LLVMBasicBlockRef next = LLVMGetSuccessor(end, last->successors_seen++);
    if (!node_of(nests, next)) TK_PUSH(arena, path, add_node(arena, nests, next));
  }
  return ranked;
}

static LLVMUseRef first_edge_to(LLVMBasicBlockRef block) {
  return LLVMGetFirstUse(LLVMBasicBlockAsValue(block));
}

static LLVMBasicBlockRef source_of(LLVMUseRef edge) {
  return LLVMGetInstructionParent(LLVMGetUser(edge));
}

LLVMBasicBlockRef tk_sole_predecessor(LLVMBasicBlockRef block) {
  LLVMUseRef edge = first_edge_to(block);
  return edge && !LLVMGetNextUse(edge) ? source_of(edge) : NULL;
}

// False unless there are just two edges to the header, and the preheader has no other.
static bool find_ends(const tk_loop_nests *nests, tk_llvm_loop *loop) {
  int edges = 0;
  for (LLVMUseRef edge = first_edge_to(loop->header); edge; edge = LLVMGetNextUse(edge), edges++) {
    bool is_back = tk_block_rank(nests, source_of(edge)) >= tk_block_rank(nests, loop->header);
    *(is_back ? &loop->latch : &loop->preheader) = source_of(edge);
  }
  return edges == 2 && loop->preheader &&
         LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(loop->preheader)) == 1;
}

// The inner loops have been found. False if there is a way in that passes the header by.
static bool claim_blocks(tk_arena *arena, const tk_loop_nests *nests, tk_llvm_loop *loop) {
  TK_LIST(LLVMBasicBlockRef) reached = {0};
  TK_PUSH(arena, reached, loop->latch);
  node_of(nests, loop->header)->loop = loop;
  TK_EACH (block, reached) {
    if (tk_block_rank(nests, block) < tk_block_rank(nests, loop->header)) return false;
    node *n = node_of(nests, block);
    tk_llvm_loop *inner = n->loop;
    while (inner && inner->parent) inner = inner->parent;
    if (!inner) {
      n->loop = loop;
      for (LLVMUseRef edge = first_edge_to(block); edge; edge = LLVMGetNextUse(edge))
        TK_PUSH(arena, reached, source_of(edge));
    } else if (inner != loop) {
      inner->parent = loop;
      if (loop->height <= inner->height) loop->height = inner->height + 1;
      TK_PUSH(arena, reached, inner->preheader);
    }
  }
  return true;
}

tk_loop_nests tk_find_loop_nests(tk_arena *arena, LLVMValueRef function) {
  tk_loop_nests nests = {0};
  nodes ranked = rank_blocks(arena, &nests, function);
  TK_EACH (n, ranked) {
    tk_llvm_loop ends = {.header = n->block};
    bool is_simple = find_ends(&nests, &ends);
    if (!ends.latch) continue;
    tk_llvm_loop *loop = TK_NEW(arena, tk_llvm_loop, 1);
    *loop = ends;
    if (!is_simple || !claim_blocks(arena, &nests, loop)) return (tk_loop_nests){0};
    TK_PUSH(arena, nests.loops, loop);
  }
  for (int i = ranked.count - 1; i >= 0; i--) {
    const node *n = TK_AT(ranked, i);
    if (n->loop) TK_PUSH(arena, n->loop->blocks, n->block);
  }
  return nests;
}

// A loop's metadata has itself as its first operand.
void tk_set_loop_metadata(const tk_llvm_loop *loop, const char *name, LLVMValueRef number) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(loop->latch);
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(branch));
  LLVMMetadataRef entry[] = {LLVMMDStringInContext2(context, name, strlen(name)),
                             number ? LLVMValueAsMetadata(number) : NULL};
  LLVMMetadataRef operands[] = {LLVMTemporaryMDNode(context, NULL, 0),
                                LLVMMDNodeInContext2(context, entry, number ? 2 : 1)};
  LLVMMetadataRef mark = LLVMMDNodeInContext2(context, operands, 2);
  LLVMMetadataReplaceAllUsesWith(operands[0], mark);
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context, "llvm.loop", strlen("llvm.loop")),
                  LLVMMetadataAsValue(context, mark));
}
