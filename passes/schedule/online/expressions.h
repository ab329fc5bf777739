// What stages compute, as trees over one common set of axes. A load of an elementwise temporary
// also leads to the expression of that element, so arithmetic can be followed from stage to stage.
#ifndef TK_PASSES_SCHEDULE_ONLINE_EXPRESSIONS_H
#define TK_PASSES_SCHEDULE_ONLINE_EXPRESSIONS_H

#include "passes/analysis/invariants.h"

typedef struct tk_expr tk_expr;
typedef TK_LIST(tk_expr *) tk_exprs;

struct tk_expr {
  MlirValue value;    // in the source
  MlirOperation op;   // null for an axis, and for a value from outside the stage
  int axis;           // or -1
  tk_exprs operands;  // an scf.if has those of a select
  tk_expr *through;   // what a load gives, if that is known
  tk_axis_set axes;   // that it varies with
  bool waits;         // for one of the awaited buffers
  bool is_guarded;    // it has a load that may be out of bounds where a branch skips it
};

typedef struct {
  tk_arena *arena;
  tk_values awaited;
  tk_exprs loads;  // all that have been read
  int size;
} tk_expr_reader;

// What the stage yields for an output, given the common axis for each of its own. NULL if it has
// loops or effects of its own.
tk_expr *tk_read_stage(tk_expr_reader *r, MlirOperation stage, tk_integers axes, int output);

// Sees through loads.
static inline tk_expr *tk_opened(tk_expr *x) {
  while (x->through) x = x->through;
  return x;
}
static inline tk_expr *tk_part(const tk_expr *x, int operand) {
  return TK_AT(x->operands, operand);
}
static inline bool tk_is_choice(const tk_expr *x) {
  return tk_is(x->op, "arith.select") || tk_is(x->op, "scf.if");
}
static inline bool tk_is_float_cast(const tk_expr *x) {
  return tk_is(x->op, "arith.extf") || tk_is(x->op, "arith.truncf");
}
bool tk_same_expr(tk_expr *x, tk_expr *y);
// Whether it is a float constant, perhaps converted.
bool tk_is_number(tk_expr *x, double *number);
bool tk_is_this_number(tk_expr *x, double number);

// Writes expressions at the cursor. A load stays one, unless what it gives waits.
typedef struct tk_expr_writer tk_expr_writer;
struct tk_expr_writer {
  tk_builder *b;
  const MlirValue *axes;
  tk_map written;               // from an expression to its value; the caller may add some
  const tk_expr_writer *outer;  // around a branch
  tk_axis_set opens_axes;       // loads that vary with these are written out too
};
MlirValue tk_write_expr(tk_expr_writer *w, tk_expr *x);
static inline tk_expr_writer tk_branch_writer(const tk_expr_writer *w) {
  return (tk_expr_writer){w->b, w->axes, {0}, w, w->opens_axes};
}

#endif
