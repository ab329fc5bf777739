// One proof of one function: isl's context and its limit, and what is given about every call.
#include "passes/prove/prover.h"

#include "base/integers.h"

#include <isl/options.h>
#include <isl/space.h>

// For each access, or pair of accesses. Ordinary ones take a few thousand.
// A function that keeps reaching the limit gets less, so that a thousand such take no minutes.
enum { USUAL_OPERATIONS = 400000, MOST_HALVINGS = 4 };
// Where giving up would refuse the program.
enum { MAX_OPERATIONS = 2000000 };

static int limit_of(const tk_prover *p) {
  bool can_give_up = p->follows_data || (p->has_fallback && (!p->is_on_stage || p->failures));
  return !can_give_up ? MAX_OPERATIONS : USUAL_OPERATIONS >> tk_min(p->failures / 2, MOST_HALVINGS);
}

void tk_renew_limit(tk_prover *p) {
  if (!p->isl) return;
  p->failures += isl_ctx_last_error(p->isl) != isl_error_none;
  isl_ctx_reset_error(p->isl);
  isl_ctx_reset_operations(p->isl);
  isl_ctx_set_max_operations(p->isl, limit_of(p));
}

void tk_follow_data(tk_prover *p) {
  p->follows_data = true;
  tk_renew_limit(p);
}

// isl names only its last error, which may be one that followed from the limit. Past the limit it
// refuses to allocate.
static bool is_exhausted(isl_ctx *isl) {
  void *probe = isl_malloc_or_die(isl, 1);
  bool exhausted = !probe;
  free(probe);
  return exhausted;
}

bool tk_check_limit(tk_prover *p, MlirOperation op) {
  if (!p->isl || isl_ctx_last_error(p->isl) == isl_error_none) {
    tk_renew_limit(p);
    return true;
  }
  if (!is_exhausted(p->isl))
    return tk_error(op, "checking this for %s failed in isl: %s", p->subject,
                    isl_ctx_last_error_msg(p->isl));
  p->has_given_up = p->has_fallback;
  if (p->has_given_up) return false;
  return tk_error(op,
                  "checking this for %s takes more than isl's limit of %d operations; simplify its "
                  "indices or the conditions around it",
                  p->subject, MAX_OPERATIONS);
}

bool tk_gave_up(tk_prover *p) {
  bool has_given_up = p->has_given_up;
  p->has_fallback = false;
  p->failures += has_given_up;
  if (has_given_up) tk_close_prover(p);
  return has_given_up;
}

static void add_fact(tk_prover *p, isl_set *fact) { TK_PUSH(p->b->arena, p->shape_facts, fact); }

static void learn_shape(tk_prover *p, MlirValue memref, int parameter) {
  tk_shape shape = tk_parameter_shape(p->b->arena, p->function, parameter);
  TK_EACH (expression, shape) {
    if (expression.terms.count < 2) continue;
    isl_pw_aff *extent = tk_shape_quantity(p, expression)->value;
    int64_t fixed = tk_static_extent(memref, expression_at);
    add_fact(p, fixed == TK_DYNAMIC ? tk_where_int(p, extent, TK_SGE, 0)
                                    : tk_where_int(p, extent, TK_EQ, fixed));
  }
}

// The call checks that a scalar with the name of a size is equal to it.
static void learn_scalar(tk_prover *p, MlirValue scalar, int parameter) {
  const char *name = tk_text(tk_argument_attribute(p->function, parameter, "tk.name"));
  tk_extent size;
  if (mlirTypeIsAFloat(tk_type(scalar)) || tk_bit_width(tk_type(scalar)) == 1 || !name[0] ||
      !tk_find_size(p->b->arena, p->function, name, &size) ||
      (size.value.ptr && size.dimension < 0))
    return;
  isl_pw_aff *extent = tk_extent_quantity(p, size)->value;
  add_fact(p, tk_where(p, tk_quantity_of(p, scalar)->value, TK_EQ, extent));
}

static bool compares_indices(MlirValue condition) {
  MlirOperation op = tk_definer(condition);
  if (tk_is(op, "arith.andi"))
    return compares_indices(tk_operand(op, 0)) && compares_indices(tk_operand(op, 1));
  return tk_is(op, "arith.cmpi") && tk_is_index(tk_operand(op, 0));
}

static bool learn_parameters(tk_prover *p) {
  tk_values parameters = tk_arguments(p->b->arena, tk_body(p->function), 0);
  TK_EACH (parameter, parameters) {
    (tk_is_memref(parameter) ? learn_shape : learn_scalar)(p, parameter, parameter_at);
    if (!tk_check_limit(p, p->function)) return false;
  }
  return true;
}

// False if isl gives up.
static bool learn_assertions(tk_prover *p) {
  TK_EACH_OP (op, tk_body(p->function)) {
    if (!tk_is(op, "cf.assert") || tk_has(op, "tk.proof")) continue;
    tk_quantity *condition = tk_quantity_of(p, tk_operand(op, 0));
    // An overflow in a comparison of indices is refused, but not one in other integers.
    if (condition->origin == TK_FROM_CALL &&
        (!condition->is_partial || compares_indices(tk_operand(op, 0))))
      TK_PUSH(p->b->arena, p->asserted, condition->yes);
    if (isl_ctx_last_error(p->isl) != isl_error_none) return false;
    tk_renew_limit(p);
  }
  return true;
}

// The signature is recorded just before scheduling, after which indices are no longer affine.
bool tk_is_proved(MlirOperation function, const char *subject) {
  TK_EACH_OP (op, tk_body(function))
    if (tk_equal(tk_string_of(op, "tk.proof"), subject)) return true;
  return tk_has(function, "tk.signature");
}

tk_prover tk_open_prover(tk_builder *b, MlirOperation function, const char *subject) {
  tk_integer_forms *forms = TK_NEW(b->arena, tk_integer_forms, 1);
  *forms = tk_integer_forms_of(b->arena, function);
  return (tk_prover){b, function, subject, forms};
}

static bool start_isl(tk_prover *p) {
  tk_builder *b = p->b;
  p->isl = isl_ctx_alloc();
  tk_move_before(b, tk_first(tk_body(p->function)));
  TK_EACH_OP (op, tk_body(p->function))
    if (tk_has(op, "tk.proof") && !tk_equal(tk_string_of(op, "tk.proof"), "run"))
      tk_move_after(b, op);
  isl_options_set_on_error(p->isl, ISL_ON_ERROR_CONTINUE);
  tk_renew_limit(p);
  p->always = tk_keep_set(p, isl_set_universe(isl_space_params_alloc(p->isl, 0)));
  p->never = tk_keep_set(p, isl_set_empty(isl_space_params_alloc(p->isl, 0)));
  tk_quantity lane = {TK_FROM_LOOPS, b->index_type, .by_lane = true};
  p->lane = tk_make_symbol(p, tk_new_quantity(p, lane));
  p->workers = tk_unknown(p, b->index_type, (MlirOperation){0});
  isl_set *some = tk_where_int(p, p->workers->value, TK_SGE, 1);
  add_fact(p, tk_both(p, some, tk_where_int(p, p->workers->value, TK_SLE, INT32_MAX)));
  if (!learn_parameters(p)) return false;
  if (p->ignores_assertions || learn_assertions(p)) return true;
  p->ignores_assertions = true;
  tk_close_prover(p);
  return start_isl(p);
}

bool tk_start_isl(tk_prover *p) {
  if (p->isl) return true;
  tk_prover before = *p;
  p->has_fallback = p->follows_data = false;
  bool ok = start_isl(p);
  p->has_fallback = before.has_fallback;
  p->follows_data = before.follows_data;
  p->only_notes = before.only_notes;
  return ok;
}

void tk_close_prover(tk_prover *p) {
  TK_EACH (set, p->kept_sets) isl_set_free(set);
  TK_EACH (value, p->kept_values) isl_pw_aff_free(value);
  if (p->isl) isl_ctx_free(p->isl);
  *p = (tk_prover){p->b, p->function, p->subject, p->forms, p->ignores_assertions, p->failures};
}
