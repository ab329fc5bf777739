// Sets and affine values over symbols, and the questions that the proofs ask of them.
#include "passes/prove/prover.h"

#include <isl/id.h>
#include <isl/space.h>
#include <isl/val.h>

isl_set *tk_keep_set(tk_prover *p, isl_set *set) {
  TK_PUSH(p->b->arena, p->kept_sets, set);
  return set;
}

isl_pw_aff *tk_keep_value(tk_prover *p, isl_pw_aff *value) {
  TK_PUSH(p->b->arena, p->kept_values, value);
  return value;
}

isl_pw_aff *tk_number(tk_prover *p, int64_t number) {
  isl_val *value = isl_val_int_from_si(p->isl, number);
  return tk_keep_value(p, isl_pw_aff_val_on_domain(isl_set_copy(p->always), value));
}

isl_pw_aff *tk_plus(tk_prover *p, isl_pw_aff *x, isl_pw_aff *y) {
  return tk_keep_value(p, isl_pw_aff_add(isl_pw_aff_copy(x), isl_pw_aff_copy(y)));
}

isl_pw_aff *tk_minus(tk_prover *p, isl_pw_aff *x, isl_pw_aff *y) {
  return tk_keep_value(p, isl_pw_aff_sub(isl_pw_aff_copy(x), isl_pw_aff_copy(y)));
}

isl_set *tk_where(tk_prover *p, isl_pw_aff *x, tk_int_predicate predicate, isl_pw_aff *y) {
  static isl_set *(*const relations[])(isl_pw_aff *, isl_pw_aff *) = {
      [TK_EQ] = isl_pw_aff_eq_set,  [TK_NE] = isl_pw_aff_ne_set,  [TK_SLT] = isl_pw_aff_lt_set,
      [TK_SLE] = isl_pw_aff_le_set, [TK_SGT] = isl_pw_aff_gt_set, [TK_SGE] = isl_pw_aff_ge_set,
  };
  return tk_keep_set(p, relations[predicate](isl_pw_aff_copy(x), isl_pw_aff_copy(y)));
}

isl_set *tk_where_int(tk_prover *p, isl_pw_aff *x, tk_int_predicate predicate, int64_t y) {
  return tk_where(p, x, predicate, tk_number(p, y));
}

isl_set *tk_both(tk_prover *p, isl_set *a, isl_set *b) {
  if (a == p->always || b == p->always) return a == p->always ? b : a;
  return tk_keep_set(p, isl_set_intersect(isl_set_copy(a), isl_set_copy(b)));
}

isl_set *tk_either(tk_prover *p, isl_set *a, isl_set *b) {
  if (a == p->never || b == p->never) return a == p->never ? b : a;
  return tk_keep_set(p, isl_set_union(isl_set_copy(a), isl_set_copy(b)));
}

isl_set *tk_except(tk_prover *p, isl_set *a, isl_set *b) {
  return tk_keep_set(p, isl_set_subtract(isl_set_copy(a), isl_set_copy(b)));
}

tk_quantity *tk_make_symbol(tk_prover *p, tk_quantity *q) {
  isl_id *id = isl_id_alloc(p->isl, "one", q);
  q->value = tk_keep_value(p, isl_pw_aff_param_on_domain_id(isl_set_copy(p->always), id));
  q->is_symbol = true;
  q->wraps = false;
  q->scale = 1;
  if (tk_bit_width(q->type) > 1) return q;
  bool is_unsure = q->origin == TK_FROM_DATA && !p->follows_data;
  q->yes = is_unsure ? p->never : tk_where_int(p, q->value, TK_SGT, 0);
  q->no = is_unsure ? p->never : tk_where_int(p, q->value, TK_SLE, 0);
  return q;
}

tk_quantity *tk_symbol_of(isl_id *id) {
  static tk_quantity after_failure = {.origin = TK_FROM_DATA};  // only ever read
  tk_quantity *symbol = id ? isl_id_get_user(id) : &after_failure;
  isl_id_free(id);
  return symbol;
}

static tk_quantity *symbol_at(isl_set *set, int position) {
  return tk_symbol_of(isl_set_get_dim_id(set, isl_dim_param, (unsigned)position));
}

int64_t tk_symbol_high(const tk_quantity *symbol) {
  int bits = tk_bit_width(symbol->type);
  return bits == 1 ? 1 : INT64_MAX >> (64 - bits);
}

static bool is_extent(const tk_quantity *symbol) {
  return symbol->leaf.value.ptr && symbol->leaf.dimension >= 0;
}

int64_t tk_symbol_low(const tk_quantity *symbol) {
  return is_extent(symbol) || tk_bit_width(symbol->type) == 1 ? 0 : -tk_symbol_high(symbol) - 1;
}

tk_quantities tk_symbols_in(tk_prover *p, isl_set *set) {
  tk_quantities symbols = {0};
  for (int i = 0; i < isl_set_dim(set, isl_dim_param); i++)
    TK_PUSH(p->b->arena, symbols, symbol_at(set, i));
  return symbols;
}

bool tk_varies_within(const tk_quantity *q, MlirOperation op) {
  return q->by_lane || (q->scope.ptr && tk_contains(op, q->scope));
}

isl_set *tk_other_set(tk_prover *p, isl_set *set, MlirOperation op) {
  set = isl_set_copy(set);
  for (int i = 0; i < isl_set_dim(set, isl_dim_param); i++) {
    tk_quantity *symbol = symbol_at(set, i);
    if (!tk_varies_within(symbol, op)) continue;
    set = isl_set_set_dim_id(set, isl_dim_param, i, isl_id_alloc(p->isl, "other", symbol));
  }
  return tk_keep_set(p, set);
}

isl_pw_aff *tk_other_value(tk_prover *p, isl_pw_aff *value, MlirOperation op) {
  value = isl_pw_aff_copy(value);
  for (int i = 0; i < isl_pw_aff_dim(value, isl_dim_param); i++) {
    tk_quantity *symbol = tk_symbol_of(isl_pw_aff_get_dim_id(value, isl_dim_param, i));
    if (!tk_varies_within(symbol, op)) continue;
    value = isl_pw_aff_set_dim_id(value, isl_dim_param, i, isl_id_alloc(p->isl, "other", symbol));
  }
  return tk_keep_value(p, value);
}

bool tk_shares_symbols(isl_set *a, isl_set *b) {
  for (int i = 0; i < isl_set_dim(a, isl_dim_param); i++)
    for (int j = 0; j < isl_set_dim(b, isl_dim_param); j++)
      if (symbol_at(a, i) == symbol_at(b, j)) return true;
  return false;
}

// Leaving out what concerns other symbols keeps each question small in a long function.
static isl_set *those_about(tk_prover *p, tk_sets facts, isl_set *set) {
  isl_set *all = p->always;
  TK_EACH (fact, facts)
    if (tk_shares_symbols(fact, set)) all = tk_both(p, all, fact);
  return all;
}

isl_set *tk_facts_about(tk_prover *p, isl_set *set) {
  isl_set *facts = isl_set_copy(those_about(p, p->shape_facts, set));
  facts = isl_set_align_params(facts, isl_set_get_space(set));
  for (int i = 0; i < isl_set_dim(facts, isl_dim_param); i++) {
    tk_quantity *symbol = symbol_at(facts, i);
    if (symbol->origin == TK_FROM_LOOPS || (symbol->origin == TK_FROM_DATA && !p->follows_data) ||
        !symbol->type.ptr)
      continue;
    isl_val *low = isl_val_int_from_si(p->isl, tk_symbol_low(symbol));
    facts = isl_set_lower_bound_val(facts, isl_dim_param, i, low);
    // No address space holds more elements, which shows that many sums cannot overflow.
    bool is_in_memory = p->follows_data && is_extent(symbol);
    isl_val *high =
        isl_val_int_from_si(p->isl, is_in_memory ? INT64_C(1) << 56 : tk_symbol_high(symbol));
    facts = isl_set_upper_bound_val(facts, isl_dim_param, i, high);
  }
  return tk_keep_set(p, facts);
}

static isl_set *in_valid_calls(tk_prover *p, isl_set *set) {
  set = tk_both(p, set, those_about(p, p->asserted, set));
  return tk_both(p, set, tk_facts_about(p, set));
}

bool tk_is_impossible(tk_prover *p, isl_set *set) {
  return isl_set_plain_is_empty(set) != isl_bool_false ||
         isl_set_is_empty(in_valid_calls(p, set)) != isl_bool_false;
}

bool tk_implies(tk_prover *p, isl_set *set, isl_set *consequence) {
  isl_set *wide = isl_set_align_params(isl_set_copy(set), isl_set_get_space(consequence));
  return isl_set_is_subset(in_valid_calls(p, tk_keep_set(p, wide)), consequence) == isl_bool_true;
}

isl_set *tk_unrefused(tk_prover *p, isl_set *set) {
  if (isl_set_plain_is_empty(set) == isl_bool_true) return p->never;
  set = in_valid_calls(p, set);
  for (int i = 0; set; i++) {
    if (isl_set_is_empty(set) == isl_bool_true) return p->never;
    while (i < p->refused.count && (!tk_shares_symbols(set, TK_AT(p->refused, i)) ||
                                    isl_set_is_empty(tk_both(p, set, TK_AT(p->refused, i)))))
      i++;
    if (i == p->refused.count) break;
    set = tk_except(p, set, TK_AT(p->refused, i));
    set = tk_both(p, set, tk_facts_about(p, set));
  }
  return isl_ctx_last_error(p->isl) == isl_error_none ? set : NULL;
}

static bool involves_data(isl_basic_set *piece) {
  for (int i = 0; i < isl_basic_set_dim(piece, isl_dim_param); i++)
    if (tk_symbol_of(isl_basic_set_get_dim_id(piece, isl_dim_param, i))->origin == TK_FROM_DATA &&
        isl_basic_set_involves_dims(piece, isl_dim_param, i, 1) != isl_bool_false)
      return true;
  return false;
}

typedef struct {
  tk_prover *p;
  isl_set *kept;
} sieve;

static isl_stat keep_if_sure(isl_basic_set *piece, void *user) {
  sieve *s = user;
  bool sure = s->p->follows_data || !involves_data(piece);
  isl_set *set = tk_keep_set(s->p, isl_set_from_basic_set(piece));
  if (sure && !tk_is_impossible(s->p, set)) s->kept = tk_either(s->p, s->kept, set);
  return isl_stat_ok;
}

isl_set *tk_without_iterations(isl_set *set) {
  for (int i = isl_set_dim(set, isl_dim_param) - 1; i >= 0; i--)
    if (symbol_at(set, i)->origin != TK_FROM_CALL)
      set = isl_set_project_out(set, isl_dim_param, i, 1);
  return set;
}

isl_set *tk_for_any_other(tk_prover *p, isl_set *set) {
  set = isl_set_copy(set);
  for (int i = isl_set_dim(set, isl_dim_param) - 1; i >= 0 && set; i--)
    if (tk_equal(isl_set_get_dim_name(set, isl_dim_param, i), "other"))
      set = isl_set_project_out(set, isl_dim_param, i, 1);
  return tk_keep_set(p, set);
}

isl_set *tk_calls_with(tk_prover *p, isl_set *set) {
  sieve s = {p, p->never};
  isl_set_foreach_basic_set(set, keep_if_sure, &s);
  if (s.kept == p->never) return p->never;
  isl_set *calls = isl_set_compute_divs(tk_without_iterations(isl_set_copy(s.kept)));
  return tk_keep_set(p, isl_set_coalesce(calls));
}

isl_set *tk_simplified(tk_prover *p, isl_set *calls, isl_set *among) {
  isl_set *given = tk_both(p, among, tk_facts_about(p, calls));
  return tk_keep_set(p, isl_set_coalesce(isl_set_gist(isl_set_copy(calls), isl_set_copy(given))));
}
