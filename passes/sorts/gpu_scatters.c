// Shares a scatter among a GPU's threads. Integers whose order cannot show take atomics. Other
// updates are sorted by destination, and one thread makes those of each element in order:
//   destinations 7 2 7 4 2   =>   order 1 4 | 3 | 0 2
#include "passes/analysis/values.h"
#include "passes/import/import.h"
#include "passes/sorts/scatter_nest.h"

// So few ordered updates are quicker in a loop than in two more launches.
enum { FEW_UPDATES = 32 };

typedef struct {
  const tk_scatter_nest *n;
  tk_scatter_axes steering, ordered, passive;  // the first and the last are free
} sharing;

// Vulkan and Metal need not have atomics on 64 bits.
static bool has_atomic(const tk_scatter_nest *n, const tk_target *target) {
  MlirType type = tk_element_type(n->output);
  bool is_wide = target->backend == TK_CUDA || target->backend == TK_ROCM;
  if (!mlirTypeIsAInteger(type) ||
      !(tk_bit_width(type) == 32 || (tk_bit_width(type) == 64 && is_wide)))
    return false;
  const char *step = tk_op_of_reduction(n->kind, type);
  return step && tk_is(tk_definer(tk_operand(n->store, 0)), step) && !tk_equal(n->kind, "mul");
}

static void update_by_atomics(const tk_scatter_nest *n) {
  // Upstream's numbers, as tk_atomic_kind reads them.
  static const char *const kinds[] = {[1] = "add",  [2] = "and",   [6] = "max", [7] = "umax",
                                      [10] = "min", [11] = "umin", [14] = "or"};
  tk_builder *b = n->b;
  int kind = 0;
  while (kind < TK_COUNT(kinds) - 1 && (!kinds[kind] || !tk_equal(kinds[kind], n->kind))) kind++;
  tk_cursor outside = b->at;
  MlirOperation step = tk_definer(tk_operand(n->store, 0));
  tk_values operands = tk_operands(b->arena, n->store, 0);
  TK_AT(operands, 0) = tk_operand(step, tk_depends_on(b->arena, tk_operand(step, 0), n->output));
  tk_move_before(b, n->store);
  TK_VALUE(b, tk_element_type(n->output), "memref.atomic_rmw", operands,
           .attributes = TK_ATTRIBUTES({"kind", tk_i64_attr(b->context, kind)}));
  tk_erase(b, n->store);
  b->at = outside;
  tk_map at = {0};
  tk_loop_over_axes(n, n->axes, TK_PARALLEL, &at);
  tk_clone_block(b, n->body, &at);
}

static void update_in_order(const sharing *s) {
  tk_map at = {0};
  tk_loop_over_axes(s->n, s->steering, TK_PARALLEL, &at);
  tk_loop_over_axes(s->n, s->passive, TK_PARALLEL, &at);
  tk_loop_over_axes(s->n, s->ordered, TK_SERIAL, &at);
  tk_clone_block(s->n->b, s->n->body, &at);
}

// A row of keys for each index of the steering axes, and their order.
typedef struct {
  tk_values shape, row;
  MlirValue keys, order;
} sorted;

// Opens parallel loops over the rows and along them, and gives the last index.
static MlirValue open_rows(const sharing *s, sorted *u, tk_map *at) {
  u->row = tk_open_parallel(s->n->b, u->shape);
  MlirValue place = TK_AT(u->row, u->row.count - 1);
  u->row.count--;
  tk_set_axes(s->n, s->steering, u->row, at);
  return place;
}

static void map_update(const sharing *s, MlirValue update, tk_map *at) {
  tk_values extents = tk_extents_of_axes(s->n, s->ordered);
  tk_set_axes(s->n, s->ordered, tk_unflatten(s->n->b, update, extents), at);
}

// Destinations that share their low 32 bits merely share a thread.
static sorted sort_updates(const sharing *s, MlirValue count) {
  tk_builder *b = s->n->b;
  MlirType i32 = tk_integer_type(b, 32);
  sorted u = {tk_join(b, tk_extents_of_axes(s->n, s->steering), TK_VALUES(count))};
  u.keys = tk_alloc(b, NULL, i32, u.shape);
  u.order = tk_alloc(b, NULL, i32, u.shape);
  tk_cursor outside = b->at;
  tk_map at = {0};
  MlirValue update = open_rows(s, &u, &at);
  map_update(s, update, &at);
  MlirValue key = tk_convert(b, "arith.trunci", tk_destination_of(s->n, &at), i32);
  memref_store(b, key, u.keys, tk_join(b, u.row, TK_VALUES(update)));
  b->at = outside;
  tk_argsort(b, TK_VALUES(u.keys), u.order);
  tk_yield_comparison(b, false, false);
  b->at = outside;
  return u;
}

static MlirValue update_at(tk_builder *b, const sorted *u, MlirValue place) {
  MlirValue update = memref_load(b, u->order, tk_join(b, u->row, TK_VALUES(place)));
  return tk_convert(b, "arith.index_castui", update, b->index_type);
}

static MlirValue key_at(tk_builder *b, const sorted *u, MlirValue place) {
  return memref_load(b, u->keys, tk_join(b, u->row, TK_VALUES(update_at(b, u, place))));
}

static void update_by_destination(const sharing *s, MlirValue count) {
  tk_builder *b = s->n->b;
  sorted u = sort_updates(s, count);
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1), last = index_sub(b, count, one);
  tk_map at = {0};
  MlirValue first = open_rows(s, &u, &at);
  tk_loop_over_axes(s->n, s->passive, TK_PARALLEL, &at);
  MlirValue key = key_at(b, &u, first);
  MlirValue previous = key_at(b, &u, index_max(b, index_sub(b, first, one), zero));
  MlirValue is_new = arith_cmpi(b, TK_NE, key, previous);
  scf_if(b, tk_binary(b, "arith.ori", is_new, arith_cmpi(b, TK_EQ, first, zero)), (tk_types){0});
  tk_values place;
  MlirOperation loop = tk_begin_while(b, TK_VALUES(first), &place);
  MlirValue is_same = arith_cmpi(b, TK_EQ, key, key_at(b, &u, index_min(b, TK_AT(place, 0), last)));
  place =
      tk_while_holds(b, loop, tk_and(b, is_same, arith_cmpi(b, TK_SLT, TK_AT(place, 0), count)));
  map_update(s, update_at(b, &u, TK_AT(place, 0)), &at);
  tk_clone_block(b, s->n->body, &at);
  tk_close_with(b, loop, index_add(b, TK_AT(place, 0), one));
}

void tk_share_scatter_on_gpu(const tk_scatter_nest *n, const tk_target *target) {
  tk_builder *b = n->b;
  sharing s = {n};
  TK_EACH (axis, n->axes) {
    tk_scatter_axes *list = !axis.is_free ? &s.ordered : axis.steers ? &s.steering : &s.passive;
    TK_PUSH(b->arena, *list, axis);
  }
  if (s.ordered.count && has_atomic(n, target)) {
    update_by_atomics(n);
    return;
  }
  MlirValue count = index_mul(b, n->has_work, tk_product_of(b, tk_extents_of_axes(n, s.ordered)));
  int64_t known = 0;
  bool is_known = tk_is_constant(count, &known) || !s.ordered.count;
  bool sorts = known > FEW_UPDATES && known <= INT32_MAX;
  MlirOperation branch = {0};
  if (!is_known) {
    MlirValue are_many = arith_cmpi_int(b, TK_SGT, count, FEW_UPDATES);
    branch =
        scf_if(b, tk_and(b, are_many, arith_cmpi_int(b, TK_SLE, count, INT32_MAX)), (tk_types){0});
  }
  if (!is_known || sorts) update_by_destination(&s, count);
  if (!is_known) scf_else(b, branch);
  if (!sorts) update_in_order(&s);
}
