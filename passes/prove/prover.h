// A function's integers, as isl sees them. Every unknown is an isl parameter, be it an extent, a
// loop's index or a loaded value, so sets from anywhere in the function combine as they are.
//
// It reads the function in two ways. At first a domain holds only what surely runs, so that no good
// call is refused: under `if load(...) > 0` it is empty. After tk_follow_data, loaded values are
// unknowns like any other and a domain holds all that may run, so that what is not found is proved
// absent.
//
// isl objects are borrowed throughout: like an arena, the prover keeps all until it closes. After a
// failure they are NULL, which every function here takes; tk_check_limit reports it.
//
// isl is started only for a question that shortcuts.h cannot answer.
#ifndef TK_PASSES_PROVE_PROVER_H
#define TK_PASSES_PROVE_PROVER_H

#include "passes/prove/integer_forms.h"

#include <isl/aff.h>
#include <isl/set.h>

// What a value follows from. Each includes those before it.
typedef enum {
  TK_FROM_CALL,   // extents and scalars, so the host can compute it
  TK_FROM_LOOPS,  // and, by affine steps, loop indices and lanes
  TK_FROM_DATA,   // anything else
} tk_origin;

typedef TK_LIST(struct tk_quantity *) tk_quantities;

// An integer or a condition; a vector of them is a function of the prover's `lane`. One that is
// affine in no others is a symbol: the isl parameter that stands for it points back here.
typedef struct tk_quantity {
  tk_origin origin;
  MlirType type;        // never a vector
  MlirOperation scope;  // the innermost op within which it varies; null if there is none
  bool by_lane;

  isl_pw_aff *value;  // of an integer
  bool wraps;         // then `value` is right only modulo the type's range
  bool is_unbounded;  // has a 64-bit scalar in it, which unlike an extent may be near the limit
  bool is_partial;    // not known, or not right, after some overflow on the way to it
  int64_t scale;      // the largest factor or constant that went into it
  isl_set *yes, *no;  // where a condition surely holds, and surely fails

  // How the host computes it: an arith op, or else a constant, a scalar or a parameter's extent.
  const char *op;
  tk_int_predicate predicate;
  bool saturates;  // a product that is the greatest integer if it overflows
  tk_quantities operands;
  tk_extent leaf;
  bool is_symbol;
  const char *name;
  MlirValue emitted;
} tk_quantity;
typedef TK_LIST(isl_set *) tk_sets;

// The calls and iterations in which some code runs; `exact` if no condition on data decides that.
typedef struct {
  isl_set *set;
  bool exact, is_partial;
} tk_domain;

// Whether the first reading leaves nothing open.
static inline bool tk_is_settled(const tk_quantity *q) {
  return q->origin != TK_FROM_DATA && !q->is_partial;
}
static inline bool tk_is_complete(tk_domain domain) { return domain.exact && !domain.is_partial; }

typedef struct {
  tk_map quantities, extents, domains;
} tk_reading;

typedef struct {
  tk_builder *b;
  MlirOperation function;
  const char *subject;  // "bounds" or "races": the tk.proof of the assertions that it emits
  tk_integer_forms *forms;
  bool ignores_assertions;  // since one of them was too much for isl
  int failures;             // how often isl has reached its limit

  isl_ctx *isl;  // NULL until tk_start_isl
  isl_set *always, *never;
  tk_quantity *lane, *workers;

  tk_sets shape_facts;  // hold in every call
  tk_sets asserted;     // hold in every call that the function's own assertions let pass
  tk_sets refused;      // the calls that this prover has refused so far

  bool only_notes;                  // refusals are added to that list, but not emitted
  bool has_fallback, has_given_up;  // with the first, reaching isl's limit only sets the second
  bool is_on_stage;                 // whose races, if they stay unproved, are an error too

  bool follows_data;
  tk_reading sure, possible;
  tk_quantities opaque;
  TK_LIST(struct tk_pinned *) pinned;
  bool has_cut_off;  // the op that is being read is partial
  int depth;
  tk_sets kept_sets;
  TK_LIST(isl_pw_aff *) kept_values;
} tk_prover;

// --- prover.c ------------------------------------------------------------------------------------

// Whether this proof has been made, or can no longer be.
bool tk_is_proved(MlirOperation function, const char *subject);
tk_prover tk_open_prover(tk_builder *b, MlirOperation function, const char *subject);
// Unless it runs already. Leaves the cursor where assertions go. False after an error.
bool tk_start_isl(tk_prover *p);
// Forgets all that isl has been told. The prover may be used again.
void tk_close_prover(tk_prover *p);
// Changes to the second reading, in which isl's giving up is no error: the question stays open.
void tk_follow_data(tk_prover *p);
// Forgets any failure, and lets isl count its operations from 0.
void tk_renew_limit(tk_prover *p);
// Reports at `op` if isl has given up since the limit was renewed; else renews it.
bool tk_check_limit(tk_prover *p, MlirOperation op);
// Ends a proof that `has_fallback`, and says whether isl gave up on it. Then what it had read is
// spoiled, so isl is closed.
bool tk_gave_up(tk_prover *p);

// --- sets.c --------------------------------------------------------------------------------------

isl_set *tk_keep_set(tk_prover *p, TK_TAKE isl_set *set);
isl_pw_aff *tk_keep_value(tk_prover *p, TK_TAKE isl_pw_aff *value);

isl_pw_aff *tk_number(tk_prover *p, int64_t number);
isl_pw_aff *tk_plus(tk_prover *p, isl_pw_aff *x, isl_pw_aff *y);
isl_pw_aff *tk_minus(tk_prover *p, isl_pw_aff *x, isl_pw_aff *y);
// `predicate` is a signed one.
isl_set *tk_where(tk_prover *p, isl_pw_aff *x, tk_int_predicate predicate, isl_pw_aff *y);
isl_set *tk_where_int(tk_prover *p, isl_pw_aff *x, tk_int_predicate predicate, int64_t y);
isl_set *tk_both(tk_prover *p, isl_set *a, isl_set *b);
isl_set *tk_either(tk_prover *p, isl_set *a, isl_set *b);
isl_set *tk_except(tk_prover *p, isl_set *a, isl_set *b);

// Gives `q` a parameter of its own as its value.
tk_quantity *tk_make_symbol(tk_prover *p, tk_quantity *q);
tk_quantity *tk_symbol_of(TK_TAKE isl_id *id);
// The least and the most that a symbol can be.
int64_t tk_symbol_low(const tk_quantity *symbol);
int64_t tk_symbol_high(const tk_quantity *symbol);

// The same in a second execution of `op`'s body: whatever varies within `op` is renamed.
isl_set *tk_other_set(tk_prover *p, isl_set *set, MlirOperation op);
isl_pw_aff *tk_other_value(tk_prover *p, isl_pw_aff *value, MlirOperation op);
// Where some second execution is in `set`.
isl_set *tk_for_any_other(tk_prover *p, isl_set *set);

// What types and tk.shape say of the symbols in `set`.
isl_set *tk_facts_about(tk_prover *p, isl_set *set);
// `set` is empty in every call that the function's own assertions let pass.
bool tk_is_impossible(tk_prover *p, isl_set *set);
bool tk_implies(tk_prover *p, isl_set *set, isl_set *consequence);
// What is left of `set` in the calls that pass every assertion so far; `never` only if that is
// surely nothing, and NULL if isl gives up.
isl_set *tk_unrefused(tk_prover *p, isl_set *set);
// Projects out all but the symbols of the call.
TK_GIVE isl_set *tk_without_iterations(TK_TAKE isl_set *set);
// The calls in which `set` has an iteration, whatever the data are; in the second reading, for
// some data.
isl_set *tk_calls_with(tk_prover *p, isl_set *set);
// Without the conditions that all calls `among` some meet.
isl_set *tk_simplified(tk_prover *p, isl_set *calls, isl_set *among);
tk_quantities tk_symbols_in(tk_prover *p, isl_set *set);
bool tk_varies_within(const tk_quantity *q, MlirOperation op);
bool tk_shares_symbols(isl_set *a, isl_set *b);

// --- arithmetic.c --------------------------------------------------------------------------------

tk_quantity *tk_new_quantity(tk_prover *p, tk_quantity q);
tk_quantity *tk_constant(tk_prover *p, MlirType type, int64_t constant);
// The result of an arith op, of which `q` has the name, the type and the operands. It holds
// within `domain`.
tk_quantity *tk_apply_arith(tk_prover *p, isl_set *domain, tk_quantity q);
tk_quantity *tk_index_op(tk_prover *p, isl_set *domain, const char *op, tk_quantity *x,
                         tk_quantity *y);
// The iterations in which a sum of 64-bit scalars leaves 64 bits, and whether there can be any.
isl_set *tk_overflows(tk_prover *p, const tk_quantity *x);
bool tk_may_overflow(tk_prover *p, isl_set *domain, const tk_quantity *x);
// The integer as a signed number, after any wrapping.
isl_pw_aff *tk_signed_value(tk_prover *p, isl_set *domain, const tk_quantity *x);
tk_quantity *tk_as_index(tk_prover *p, isl_set *domain, tk_quantity *x);
tk_quantity *tk_compare(tk_prover *p, isl_set *domain, tk_quantity *x, tk_int_predicate predicate,
                        tk_quantity *y);

// --- model.c -------------------------------------------------------------------------------------

tk_quantity *tk_quantity_of(tk_prover *p, MlirValue value);
tk_quantity *tk_extent_quantity(tk_prover *p, tk_extent extent);
tk_quantity *tk_dimension(tk_prover *p, MlirValue memref, int dimension);
tk_quantity *tk_shape_quantity(tk_prover *p, tk_expression expression);
// A new value of which nothing is known but that it varies only within `scope`.
tk_quantity *tk_unknown(tk_prover *p, MlirType type, MlirOperation scope);

// The index of a tk.for or scf.for, or a stage's axis, goes from `from` to below `below`.
typedef struct {
  tk_quantity *index, *from, *below, *step;
} tk_sweep;
// False if `index` is none of those.
bool tk_sweep_of(tk_prover *p, MlirValue index, tk_sweep *sweep);

tk_domain tk_domain_of(tk_prover *p, MlirOperation op);
// The elements that a stage defines, be there anything to reduce or not.
tk_domain tk_output_domain(tk_prover *p, const tk_stage *stage);
tk_domain tk_restrict(tk_prover *p, tk_domain domain, const tk_quantity *condition, bool holds);

#endif
