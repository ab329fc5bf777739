// What is known of the integers that are not affine, in terms that are. To isl, a product i * n is
// a symbol P of its own. For 0 <= i < M and n >= 0, these tell it enough about that symbol:
//   within one iteration   0 <= P <= Q, where the host computes Q = (M - 1) * n
//   between two            P == P' if i == i', and P >= P' + n if i > i'
// The first keeps A[i * n + j] in bounds, and the second keeps its rows apart when j < n.
#ifndef TK_PASSES_PROVE_LEMMAS_H
#define TK_PASSES_PROVE_LEMMAS_H

#include "passes/prove/prover.h"

typedef struct {
  isl_set *known;  // the domain, with the lemmas
  isl_set *open;   // the rest of the domain: the calls for which they do not hold
} tk_lemmas;

// About the symbols in `subject`, which is a set of indices in `domain`.
tk_lemmas tk_lemmas_within(tk_prover *p, isl_set *domain, isl_set *subject);

// `both`, with the lemmas between the symbols of `one` and those of `other` in a second execution
// of `scope`'s body.
isl_set *tk_lemmas_between(tk_prover *p, isl_set *both, isl_set *one, isl_set *other,
                           MlirOperation scope);

#endif
