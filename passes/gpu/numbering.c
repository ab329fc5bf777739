#include "passes/gpu/numbering.h"

#include "base/integers.h"
#include "passes/analysis/linear.h"
#include "passes/gpu/block.h"
#include "passes/gpu/thread_tiles.h"

#include <stdlib.h>

// Names for what is no single op.
static const char LOOP, SUM, INEQUALITY;

static bool are_equal(const tk_number *x, const tk_number *y) {
  if (!x->name || x->name != y->name || x->type.ptr != y->type.ptr ||
      x->parts.count != y->parts.count)
    return false;
  TK_EACH (part, x->parts)
    if (part != TK_AT(y->parts, part_at)) return false;
  return !x->op.ptr || tk_have_same_attributes(x->op, y->op);
}

static const tk_number *intern(tk_numbering *n, tk_number wanted) {
  for (int i = 0; wanted.name && i < n->all.count; i++)
    if (are_equal(TK_AT(n->all, i), &wanted)) return TK_AT(n->all, i);
  tk_number *made = TK_NEW(n->arena, tk_number, 1);
  *made = wanted;
  made->id = n->all.count;
  TK_PUSH(n->arena, n->all, made);
  return made;
}

static const tk_number *unique(tk_numbering *n) { return intern(n, (tk_number){0}); }

static void add_part(tk_numbering *n, tk_number *whole, const tk_number *part) {
  TK_PUSH(n->arena, whole->parts, part->id);
  whole->is_loaded |= part->is_loaded;
  whole->varies |= part->varies;
}

// --- Indices -------------------------------------------------------------------------------------

static const tk_number *number_of_loop(tk_numbering *n, MlirOperation loop) {
  if (!tk_is_tile_loop(loop) && (!tk_is_thread_loop(loop) || tk_static_trips(loop) == TK_DYNAMIC))
    return unique(n);
  int depth = 0;
  for (MlirOperation op = loop; op.ptr != n->block.ptr; op = tk_parent(op))
    depth += tk_is_tile_loop(op) && tk_is_tile_loop(loop);
  tk_number index = {.name = &LOOP, .varies = depth || tk_kind(loop) == TK_THREAD_X};
  TK_PUSH(n->arena, index.parts, tk_kind(loop));
  TK_PUSH(n->arena, index.parts, tk_static_trips(loop));
  TK_PUSH(n->arena, index.parts, depth);
  return intern(n, index);
}

typedef struct {
  const tk_number *number;
  int64_t coefficient;
} numbered_term;

static int by_number(const void *x, const void *y) {
  return ((const numbered_term *)x)->number->id - ((const numbered_term *)y)->number->id;
}

static const tk_number *number_of_form(tk_numbering *n, const char *name, tk_linear form) {
  numbered_term *terms = TK_NEW(n->arena, numbered_term, form.terms.count + 1);
  TK_EACH (term, form.terms)
    terms[term_at] = (numbered_term){tk_value_number(n, term.value), term.coefficient};
  qsort(terms, (size_t)form.terms.count, sizeof *terms, by_number);
  tk_number sum = {.name = name};
  TK_PUSH(n->arena, sum.parts, form.constant);
  for (int i = 0; i < form.terms.count; i++) {
    add_part(n, &sum, terms[i].number);
    TK_PUSH(n->arena, sum.parts, terms[i].coefficient);
  }
  return intern(n, sum);
}

// --- Loads ---------------------------------------------------------------------------------------

static MlirValue index_of(MlirOperation access) {
  return tk_operand(access, tk_access_of(access).first_index);
}

// Whether the store touches another element at each point of its thread's tile: as in 4 * %s + %l,
// each loop's step passes all that the loops inside it reach.
static bool is_one_to_one(tk_numbering *n, MlirOperation store) {
  tk_linear form = tk_linear_of(n->arena, index_of(store));
  int64_t reach = 0;
  for (MlirOperation op = tk_parent(store); op.ptr != n->block.ptr; op = tk_parent(op)) {
    if (tk_is(op, "scf.if") || tk_is_thread_loop(op)) continue;
    if (!tk_is_tile_loop(op)) return false;
    int64_t step = tk_coefficient(form, tk_loop_index(op));
    if (step <= reach) return false;
    reach = tk_saturating_add(reach, tk_saturating_mul(step, tk_static_trips(op) - 1));
    TK_EACH (term, form.terms)
      if (!tk_same(term.value, tk_loop_index(op)) &&
          tk_depends_on(n->arena, term.value, tk_loop_index(op)))
        return false;
  }
  return true;
}

static tk_ops writes_in(tk_arena *arena, MlirOperation phase, MlirValue buffer) {
  tk_touches touches = tk_touches_in(arena, phase);
  tk_ops writes = {0};
  TK_EACH (touch, touches)
    if (touch.writes && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(buffer)))
      TK_PUSH(arena, writes, touch.op);
  return writes;
}

// Whether the writes are one store, which gives the load's element its value just once.
static bool are_own_store(tk_numbering *n, tk_ops writes, MlirOperation load) {
  MlirOperation store = TK_AT(writes, 0);
  return writes.count == 1 && tk_is(store, "memref.store") &&
         tk_same(tk_operand(store, 1), tk_operand(load, 0)) && is_one_to_one(n, store) &&
         tk_value_number(n, index_of(store)) == tk_value_number(n, index_of(load));
}

// Else a store by one thread for several might not hold what the others would compute.
static bool is_same_in_idle_threads(tk_arena *arena, MlirValue value) {
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources)
    if (tk_is_local(source) && !tk_has(tk_definer(source), TK_UNIFORM)) return false;
  return true;
}

static bool comes_before(MlirOperation load, MlirOperation store) {
  MlirOperation around = tk_ancestor_in(mlirOperationGetBlock(store), load);
  return around.ptr && mlirOperationIsBeforeInBlock(around, store);
}

// A buffer's contents are named by the last phase that wrote to it. A phase that works in place
// still reads what was there before it.
static const tk_number *number_of_load(tk_numbering *n, MlirOperation load) {
  MlirValue buffer = tk_operand(load, 0);
  if (!tk_is_flat(buffer)) return unique(n);
  MlirOperation own = tk_ancestor_in(tk_body(n->block), load);
  tk_ops writes = writes_in(n->arena, own, buffer), last = {0};
  if (writes.count && !(comes_before(load, TK_AT(writes, 0)) && are_own_store(n, writes, load)))
    return unique(n);
  int64_t version = 0;
  for (MlirOperation phase = tk_first(tk_body(n->block)); phase.ptr != own.ptr;
       phase = tk_next(phase)) {
    writes = writes_in(n->arena, phase, buffer);
    if (writes.count) last = writes, version++;
  }
  if (last.count && are_own_store(n, last, load) &&
      is_same_in_idle_threads(n->arena, tk_operand(TK_AT(last, 0), 0)) &&
      tk_is_implied(tk_context_of(n, TK_AT(last, 0)), tk_context_of(n, load)))
    return tk_value_number(n, tk_operand(TK_AT(last, 0), 0));
  tk_number loaded = {.name = tk_name(load), .is_loaded = !tk_defined_inside(buffer, n->block)};
  TK_PUSH(n->arena, loaded.parts, version);
  add_part(n, &loaded, tk_value_number(n, buffer));
  add_part(n, &loaded, tk_value_number(n, index_of(load)));
  return intern(n, loaded);
}

// --- Any value -----------------------------------------------------------------------------------

static const tk_number *number_of_op(tk_numbering *n, MlirOperation op) {
  bool is_branch = tk_is(op, "scf.if");
  if (tk_result_count(op) != 1 || (!is_branch && (tk_region_count(op) || !tk_has_no_effects(op))))
    return unique(n);
  tk_number result = {.name = tk_name(op), .op = op, .type = tk_type(tk_result(op, 0))};
  for (int i = 0; i < tk_operand_count(op); i++)
    add_part(n, &result, tk_value_number(n, tk_operand(op, i)));
  for (int side = 0; is_branch && side < 2; side++)
    add_part(n, &result,
             tk_value_number(n, tk_operand(mlirBlockGetTerminator(tk_block(op, side)), 0)));
  return intern(n, result);
}

static const tk_number *find_number(tk_numbering *n, MlirValue value) {
  MlirOperation op = tk_definer(value), owner = tk_argument_owner(value);
  tk_linear form = tk_is_index(value) ? tk_linear_of(n->arena, value) : (tk_linear){0};
  if (tk_is_index(value) && !tk_coefficient(form, value)) return number_of_form(n, &SUM, form);
  if (!tk_defined_inside(value, n->block) || owner.ptr == n->block.ptr) return unique(n);
  if (!op.ptr) return tk_is(owner, "tk.for") ? number_of_loop(n, owner) : unique(n);
  if (tk_is(op, "arith.cmpi") && tk_inequality_of(n->arena, value, &form))
    return number_of_form(n, &INEQUALITY, form);
  return tk_is(op, "memref.load") ? number_of_load(n, op) : number_of_op(n, op);
}

// A store's index may come from the very load that is being asked about, which then is equal to no
// other.
const tk_number *tk_value_number(tk_numbering *n, MlirValue value) {
  if (!tk_map_get(&n->known, value.ptr)) {
    tk_map_put(n->arena, &n->known, value.ptr, unique(n));
    tk_map_put(n->arena, &n->known, value.ptr, find_number(n, value));
  }
  return tk_map_get(&n->known, value.ptr);
}

static void add_conditions(tk_numbering *n, tk_numbers *context, MlirValue condition) {
  MlirOperation both = tk_definer(condition);
  for (int i = 0; tk_is(both, "arith.andi") && i < 2; i++)
    add_conditions(n, context, tk_operand(both, i));
  if (!tk_is(both, "arith.andi")) TK_PUSH(n->arena, *context, tk_value_number(n, condition));
}

tk_numbers tk_context_of(tk_numbering *n, MlirOperation op) {
  MlirOperation around = tk_parent(op);
  if (around.ptr == n->block.ptr) return (tk_numbers){0};
  tk_numbers context = tk_context_of(n, around);
  if (tk_is(around, "scf.if") && mlirOperationGetBlock(op).ptr == tk_body(around).ptr)
    add_conditions(n, &context, tk_operand(around, 0));
  else
    TK_PUSH(n->arena, context,
            tk_is(around, "tk.for") ? tk_value_number(n, tk_loop_index(around)) : unique(n));
  return context;
}

bool tk_is_implied(tk_numbers first, tk_numbers second) {
  TK_EACH (needed, first) {
    bool is_there = false;
    TK_EACH (given, second) is_there |= given == needed;
    if (!is_there) return false;
  }
  return true;
}
