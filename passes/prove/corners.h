// An index such as i * n + j, or i / n, is not affine. It is among the iterations in which i is
// greatest, or least; and unless the range of j depends on i, those are where it goes furthest.
#ifndef TK_PASSES_PROVE_CORNERS_H
#define TK_PASSES_PROVE_CORNERS_H

#include "passes/prove/prover.h"

// A product or a quotient of an integer that varies and one of the call's, which is not affine.
bool tk_is_scaling(const tk_quantity *q);
// The first of those two, and the second.
tk_quantity *tk_varying_part(const tk_quantity *scaling);
tk_quantity *tk_fixed_part(const tk_quantity *scaling);
bool tk_is_quotient(const tk_quantity *q);
bool tk_is_remainder(const tk_quantity *q);

// A scaling where what varies is at one end of its range.
typedef struct {
  isl_set *calls;  // those in which this is that end
  tk_quantity *end, *result;
  isl_set *exact;  // the calls in which nothing overflows, and no quotient meets a negative number
} tk_extreme;
typedef TK_LIST(tk_extreme) tk_extremes;

// A few that cover the domain's calls, or as many of those as they can.
tk_extremes tk_extremes_of(tk_prover *p, isl_set *domain, const tk_quantity *scaling, bool least);

// Some of the iterations of a domain, and an affine form that the index has in those.
typedef struct {
  isl_set *set;
  tk_quantity *index;
  const char *fault;  // or what keeps it from having one: "overflow", "divide by zero"
} tk_corner;
typedef TK_LIST(tk_corner) tk_corners;

// Those with the greatest factors come first. There are none with an index if pinning a few factors
// does not make it affine.
tk_corners tk_corners_of(tk_prover *p, isl_set *domain, tk_quantity *index);

#endif
