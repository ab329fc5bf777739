// The reductions that can run through their keys together with one other, the host, and what each
// needs for that. In
//   top = max of x[s];  z = sum of exp(x[s] - top);  o = sum of exp(x[s] - top) / z * v[s]
// the maximum waits for nothing. The two sums wait for it, but only in their weights
// exp(x[s] - top), which a factor can correct when the maximum grows. The division can be put off
// until the end.
#ifndef TK_PASSES_SCHEDULE_ONLINE_MEMBERS_H
#define TK_PASSES_SCHEDULE_ONLINE_MEMBERS_H

#include "passes/schedule/online/expressions.h"

// An op on the way from a sum's term down to its weight, and the operand that leads on.
typedef struct {
  tk_expr *at;
  int next;
  bool is_put_off;  // its other operand waits, and is the same for all keys
} tk_factor_step;
typedef TK_LIST(tk_factor_step) tk_factor_steps;

typedef struct {
  tk_stage stage;
  tk_integers axes;  // the host's, for each of its own
  tk_expr *term;
  bool tests_top;  // it asks whether all scores are -inf, which the maximum tells

  // Of a sum that waits.
  tk_factor_steps steps;
  tk_expr *base;   // where those end: the weight, or else something that does not wait
  tk_expr *score;  // within the weight; NULL if there is none
} tk_member;
typedef TK_LIST(tk_member *) tk_member_list;

typedef struct {
  tk_arena *arena;
  tk_member *host;
  tk_member_list all;  // with the host, in their block's order
  tk_axis_set rows, keys;
  tk_ops delayed;  // other stages among them, which must then follow them all

  // The weights are exp(scales * (score - top)), or exp2 of that, if there are any.
  tk_member *top;
  tk_expr *weight;
  tk_factor_steps scales;

  const char *problem;
  MlirOperation culprit;
} tk_members;

// False, with a problem, if the reduction cannot take its keys a block at a time.
bool tk_find_members(tk_arena *arena, MlirOperation host, tk_members *m);
// For that: fills in how the members' terms depend on each other's results.
bool tk_factor_terms(tk_members *m);
static inline bool tk_give_up(tk_members *m, MlirOperation culprit, const char *problem) {
  m->problem = problem, m->culprit = culprit;
  return false;
}

// A condition, and the outcome that lets a term count.
typedef struct {
  tk_expr *condition;
  bool outcome;
} tk_mask;
typedef TK_LIST(tk_mask) tk_masks;
// Those on the way to the member's weight.
tk_masks tk_masks_of_steps(tk_arena *arena, const tk_member *member);
bool tk_has_mask(tk_masks masks, tk_mask mask);

#endif
