#include "passes/schedule/block_product.h"

#include "base/integers.h"
#include "passes/loops/guards.h"
#include "passes/schedule/nest.h"

enum { ROW_ALIGNMENT = 8 };  // in elements: Vulkan wants rows at multiples of 16 bytes

typedef struct {
  tk_arena *arena;
  tk_block_product *p;
  tk_ops reducing;  // all the plan's reduction loops
  tk_ops spatial;   // its other loops, from the threads' on
} finder;

bool tk_is_among(tk_ops ops, MlirOperation op) {
  TK_EACH (other, ops)
    if (other.ptr == op.ptr) return true;
  return false;
}

static bool depends_on_loops(tk_arena *arena, MlirValue value, tk_ops ops) {
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources)
    if (tk_is_among(ops, tk_argument_owner(source))) return true;
  return false;
}

bool tk_moves_with(tk_arena *arena, tk_linear form, tk_ops ops) {
  TK_EACH (term, form.terms)
    if (depends_on_loops(arena, term.value, ops)) return true;
  return false;
}

tk_linear tk_index_of_factor(tk_arena *arena, tk_block_factor factor, int dimension) {
  tk_linear whole = tk_linear_of(arena, tk_operand(factor.load, 1 + dimension)), index = whole;
  TK_EACH (term, whole.terms) {
    tk_range range = tk_range_of(term.value);
    if (range.low == 0 && range.high == 0) index = tk_linear_without(arena, index, term.value);
  }
  return index;
}

// --- The arithmetic ------------------------------------------------------------------------------

static MlirOperation before_widening(MlirValue value) {
  MlirOperation op = tk_definer(value);
  return tk_is(op, "arith.extf") ? tk_definer(tk_operand(op, 0)) : op;
}

static bool loads_shared_f16(MlirOperation op) {
  return tk_is(op, "memref.load") && mlirTypeIsAF16(tk_type(tk_result(op, 0))) &&
         tk_is_alloc_in(tk_definer(tk_operand(op, 0)), "shared");
}

// Within the slices, nothing but the update touches the cells.
static bool find_update(finder *f, MlirValue cells) {
  tk_block_product *p = f->p;
  tk_ops all = tk_accesses_of(f->arena, cells), inside = {0};
  TK_EACH (access, all)
    if (tk_contains(p->slices, access)) TK_PUSH(f->arena, inside, access);
  if (inside.count != 2 || tk_defined_inside(cells, p->slices)) return false;
  int stores = tk_is(TK_AT(inside, 1), "memref.store");
  p->update = TK_AT(inside, stores);
  MlirOperation sum = tk_definer(tk_operand(p->update, 0));
  if (!tk_is(sum, "arith.addf") || tk_definer(tk_operand(sum, 0)).ptr != TK_AT(inside, !stores).ptr)
    return false;
  MlirOperation product = before_widening(tk_operand(sum, 1));
  if (!tk_is(product, "arith.mulf")) return false;
  for (int i = 0; i < 2; i++) p->factors[i].load = before_widening(tk_operand(product, i));
  return loads_shared_f16(p->factors[0].load) && loads_shared_f16(p->factors[1].load);
}

// --- The loops -----------------------------------------------------------------------------------

// The matrices take whole slices, so no guard may cut one short. Copies that hold zeros past the
// depth leave none.
static bool sort_path(finder *f) {
  tk_block_product *p = f->p;
  TK_EACH (op, p->path) {
    tk_ops *list = tk_is_among(f->reducing, op) ? &p->steps : &f->spatial;
    if (tk_is(op, "tk.for") && tk_static_trips(op) > 0)
      TK_PUSH(f->arena, *list, op);
    else if (!tk_is_plain_if(op) || depends_on_loops(f->arena, tk_operand(op, 0), f->reducing))
      return false;
  }
  return true;
}

// The threads do nothing else, and only reduction loops stand between them and the cells.
static bool find_path(finder *f) {
  tk_block_product *p = f->p;
  for (MlirOperation op = p->update; op.ptr != p->slices.ptr; op = tk_parent(op))
    if (tk_is_thread_loop(op)) p->threads = op;
  if (!p->threads.ptr || tk_find_around(p->slices, tk_divides_block).ptr) return false;
  for (MlirOperation op = tk_parent(p->threads); op.ptr != p->slices.ptr; op = tk_parent(op))
    if (!tk_is_among(f->reducing, op)) return false;
  TK_PUSH(f->arena, p->path, p->threads);
  tk_ops ops = tk_collect(f->arena, p->threads, NULL);
  int accesses = 0;
  TK_EACH (op, ops) {
    if (tk_access_of(op).memref.ptr)
      accesses++;
    else if (tk_contains(op, p->update))
      TK_PUSH(f->arena, p->path, op);
    else if (!tk_has_no_effects(op) && !tk_is(op, "scf.yield"))
      return false;
  }
  return accesses == 4 && sort_path(f);
}

// How far the steps count, if the form takes each value below that once; else 0.
static int64_t depth_of(const finder *f, tk_linear form) {
  int64_t depth = 1, all = 1;
  TK_EACH (step, f->p->steps) all = tk_saturating_mul(all, tk_static_trips(step));
  for (int round = 0; round < form.terms.count; round++)
    TK_EACH (term, form.terms) {
      if (!tk_is_among(f->p->steps, tk_argument_owner(term.value))) return 0;
      if (term.coefficient == depth)
        depth = tk_saturating_mul(depth, tk_static_trips(tk_argument_owner(term.value)));
    }
  return depth == all && form.constant == 0 ? depth : 0;
}

// --- The factors ---------------------------------------------------------------------------------

static bool find_dimensions(const finder *f, tk_block_factor *factor, int64_t multiple) {
  MlirValue buffer = tk_operand(factor->load, 0);
  int last = tk_rank(buffer) - 1;
  factor->across = factor->along = -1;
  for (int d = 0; d <= last; d++) {
    tk_linear index = tk_index_of_factor(f->arena, *factor, d);
    if (!tk_moves_with(f->arena, index, f->p->path)) continue;
    int *role = tk_moves_with(f->arena, index, f->reducing) ? &factor->along : &factor->across;
    if (*role >= 0) return false;
    *role = d;
  }
  if (tk_min(factor->across, factor->along) < 0 || tk_max(factor->across, factor->along) != last ||
      tk_static_extent(buffer, last) % ROW_ALIGNMENT)
    return false;
  tk_range range = tk_range_of_linear(tk_index_of_factor(f->arena, *factor, factor->across));
  if (range.low < 0 || range.high >= tk_static_extent(buffer, factor->across)) return false;
  factor->length = (range.high / multiple + 1) * multiple;
  return factor->length <= tk_static_extent(buffer, factor->across);
}

static bool find_factors(finder *f, int64_t multiple) {
  tk_block_product *p = f->p;
  tk_linear depths[2];
  for (int i = 0; i < 2; i++) {
    tk_block_factor *factor = &p->factors[i];
    if (!find_dimensions(f, factor, multiple)) return false;
    depths[i] = tk_index_of_factor(f->arena, *factor, factor->along);
    p->depth = depth_of(f, depths[i]);
    if (!p->depth || p->depth % multiple ||
        p->depth > tk_static_extent(tk_operand(factor->load, 0), factor->along))
      return false;
  }
  // Where both move with one loop, the threads want only a diagonal of the whole product.
  int64_t results = 1;
  TK_EACH (loop, f->spatial) results = tk_saturating_mul(results, tk_static_trips(loop));
  return tk_linear_add(f->arena, depths[0], -1, depths[1]).terms.count == 0 &&
         p->factors[0].length * p->factors[1].length / 2 <= results;
}

bool tk_find_block_product(tk_arena *arena, const tk_plan *plan, int64_t multiple,
                           tk_block_product *p) {
  finder f = {arena, p};
  *p = (tk_block_product){0};
  TK_EACH (loop, plan->order) {
    if (!loop->reduces) continue;
    if (!loop->computing.ptr || (loop->kind != TK_SERIAL && loop->kind != TK_UNROLL)) return false;
    TK_PUSH(arena, f.reducing, loop->computing);
  }
  if (f.reducing.count == 0 || plan->cells.count != 1 ||
      !mlirTypeIsAF32(tk_element_type(TK_AT(plan->cells, 0))))
    return false;
  p->slices = TK_AT(f.reducing, 0);
  if (!find_update(&f, TK_AT(plan->cells, 0)) || !find_path(&f) || !find_factors(&f, multiple))
    return false;
  // The columns are the side that the innermost loop runs along.
  tk_block_factor first = p->factors[0];
  tk_ops innermost = {&TK_AT(f.spatial, f.spatial.count - 1), 1, 0};
  if (tk_moves_with(arena, tk_index_of_factor(arena, first, first.across), innermost))
    p->factors[0] = p->factors[1], p->factors[1] = first;
  return true;
}
