// The stages that take one of their axes in order: scans and folds.
#ifndef TK_DIALECT_ORDER_H
#define TK_DIALECT_ORDER_H

#include "dialect/dialect.h"

typedef enum {
  TK_ANY_ORDER,
  TK_SCAN,  // its combiner is associative, so runs of the axis may be combined apart
  TK_FOLD,  // its combiner is a step, which takes the state and then all that the body yields
} tk_order_kind;

typedef struct {
  tk_order_kind kind;
  int axis;        // -1 for TK_ANY_ORDER
  bool keeps_all;  // the axis is one of the outputs'; else they get the last state alone
  bool is_reversed, is_exclusive;
} tk_order;

static inline bool tk_is_ordered(MlirOperation stage) { return tk_has(stage, "ordered"); }
tk_order tk_order_of(MlirOperation stage);
void tk_set_order(MlirOperation stage, tk_order order);

// How many values the stage's body yields for its combiner. With a combiner of its own it may yield
// one more: an i1 that is false where there is nothing to combine.
int tk_yield_count(const tk_stage *stage);
// Removes that from what the body has yielded, and returns it; null if there is none.
MlirValue tk_take_presence(const tk_stage *stage, tk_values *yielded);

#endif
