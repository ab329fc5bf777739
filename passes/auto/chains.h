// Recognizes two products with stages between them that keep rows apart, as attention has. A block
// of rows can go through all of them, so their temporaries need never be whole. If the stages
// between can run online, that holds for a block of keys too.
//   S[h, i, j] = Q[h, i] . K[h, j];  P[h, i] = softmax of S[h, i];  Y[h, i] = P[h, i] times V[h]
#ifndef TK_PASSES_AUTO_CHAINS_H
#define TK_PASSES_AUTO_CHAINS_H

#include "passes/auto/author.h"
#include "passes/auto/structure.h"
#include "passes/schedule/online/links.h"

enum { TK_PART_AXIS = -2 };  // among a link's axes

typedef struct {
  tk_structure last;  // the second product
  tk_links links;     // the stages before it, from the first product on
  int key;            // its first reduction axis, which tk.online may move; the width is before it
  // The axis along which the keys and the values stay the same; or -1, as in decoding.
  int rows;
  bool can_run_online, has_softmax;
} tk_chain;

// False if the stage ends no chain.
bool tk_find_chain(tk_arena *arena, const tk_target *target, MlirOperation last, tk_chain *chain);
static inline bool tk_is_first_product(tk_link link) {
  return link.axes.count && TK_AT(link.axes, link.axes.count - 1) == -1;
}
// The link's own axis for one of the last product's; or -1.
int tk_own_axis(tk_link link, int axis);
// Whether the link needs a whole row's maximum or sum, and so will not outlast tk.online.
bool tk_waits_in_chain(tk_arena *arena, const tk_chain *chain, tk_link link);

// How many iterations of each of the last product's axes one pass through the stages takes; 0 for
// all of them.
typedef struct {
  int64_t of[TK_MOST_AXES];
} tk_portion;
// Up to `rows` that share their keys, also as the heads h do under `h / 4`, and about `keys` keys.
tk_portion tk_few_rows(tk_arena *arena, const tk_chain *chain, int64_t rows, int64_t keys);
// Into how many parts of `least` keys or more to cut them, for `wanted` tasks in all.
int64_t tk_count_parts(const tk_chain *chain, const tk_portion *p, int64_t wanted, int64_t least);

// --- For the rules -------------------------------------------------------------------------------

tk_plan *tk_plan_of_link(tk_author *a, tk_link link);
// Calls `write` for each chain that has no schedule yet.
void tk_write_chains(tk_author *a, void (*write)(tk_author *, tk_chain *));
// Copies the chain and its epilogues, for calls with fewer rows than `below`. False if it cannot.
bool tk_write_chain_variant(tk_author *a, const tk_chain *chain, int64_t below, tk_chain *copy);
// Writes tk.online for the first key axis. The chain then has the stages that run for each block.
// Returns the last product, with its epilogues.
tk_plans tk_write_online(tk_author *a, tk_chain *chain, tk_blocks_of_keys blocks);
tk_plans tk_ending_of(tk_author *a, const tk_chain *chain);

// The loops of an online product: over its portions, its blocks, and each axis within those.
typedef struct {
  tk_values outer, inner;
  MlirValue blocks;
  tk_link link;
} tk_portion_loops;
tk_portion_loops tk_write_portion(tk_author *a, const tk_chain *chain, const tk_portion *p,
                                  int64_t parts);

void tk_write_cpu_chain(tk_author *a, tk_chain *chain);
void tk_write_gpu_chain(tk_author *a, tk_chain *chain);
// The same stages are then scheduled for the calls that it leaves. `last` ends their epilogues.
void tk_write_warpgroup_attention(tk_author *a, const tk_chain *chain, const tk_plan *last);
void tk_write_gpu_decoding(tk_author *a, tk_chain *chain);

#endif
