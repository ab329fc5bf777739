// Finds the role of each stage's axes. They spread from the last product's, through the buffers
// that the stages pass on: in
//   dots[h, t, s] = sum of Q[h, t, e] * K[h, s, e];  ...;  o[h, t, d] = sum of w[h, t, s] * V[h, s,
//   d]
// the axes of "dots" are the batch, the rows and the keys. Registers can hold such a buffer only if
// every stage reads it at its own place.
#include "passes/analysis/extent.h"
#include "passes/schedule/warpgroups/kernel.h"

enum { UNSET = -2, MOST_BATCH_AXES = 3 };
#define ELSEWHERE "uses a result of these stages at another place than its own"

bool tk_wg_refuse(const tk_wg_kernel *k, const tk_wg_stage *stage, const char *problem) {
  return tk_error_with_note(k->directive, stage->stage.op, "it is here",
                            "tk.warpgroups cannot run \"%s\": it %s", stage->stage.name, problem);
}

int tk_wg_axis(const tk_wg_stage *stage, int role) {
  for (int axis = 0; axis < stage->stage.axis_count; axis++)
    if (stage->roles[axis] == role) return axis;
  return -1;
}

const tk_wg_stage *tk_wg_writer(const tk_wg_kernel *k, const tk_wg_stage *reader,
                                MlirValue buffer) {
  for (int i = reader ? reader->number - 1 : k->stages.count - 1; i >= 0; i--)
    if (tk_position(TK_AT(k->stages, i)->stage.outputs, buffer) >= 0) return TK_AT(k->stages, i);
  return NULL;
}

bool tk_wg_holds(const tk_wg_kernel *k, MlirValue buffer) {
  return tk_map_get(&k->roles_of_buffers, tk_root_buffer(buffer).ptr);
}

// --- Roles ---------------------------------------------------------------------------------------

// What the stages write, under its root.
typedef struct {
  MlirValue view;
  int *roles;  // for each dimension
} held;

static int *unset_roles(tk_arena *arena, int count) {
  int *roles = TK_NEW(arena, int, count);
  for (int i = 0; i < count; i++) roles[i] = UNSET;
  return roles;
}

static void hold(tk_wg_kernel *k, MlirValue buffer) {
  if (tk_wg_holds(k, buffer)) return;
  held *entry = TK_NEW(k->b->arena, held, 1);
  *entry = (held){buffer, unset_roles(k->b->arena, tk_rank(buffer))};
  tk_map_put(k->b->arena, &k->roles_of_buffers, tk_root_buffer(buffer).ptr, entry);
}

static bool has_extent_one(tk_arena *arena, const tk_wg_stage *stage, int axis) {
  tk_extent extent = tk_extent_of_axis(arena, &stage->stage, axis);
  return !extent.value.ptr && extent.constant == 1;
}

// Gives each side the other's roles. False if they differ, or the access is at no place of its own.
static bool join_roles(tk_wg_kernel *k, tk_wg_stage *stage, tk_touch touch, bool *changed) {
  const held *entry = tk_map_get(&k->roles_of_buffers, tk_root_buffer(touch.memref).ptr);
  if (!entry) return true;
  bool is_output = touch.op.ptr == stage->stage.op.ptr;
  if (!tk_same(entry->view, touch.memref) || (!is_output && !tk_is(touch.op, "memref.load")))
    return false;
  for (int d = 0; d < tk_rank(touch.memref); d++) {
    if (tk_static_extent(touch.memref, d) == 1) continue;
    int axis = is_output ? d : tk_axis_number(&stage->stage, tk_operand(touch.op, 1 + d));
    if (axis < 0) return false;
    int *own = &stage->roles[axis], *other = &entry->roles[d];
    if (*own == *other) continue;
    if (*own != UNSET && *other != UNSET) return false;
    *own = *other = *own == UNSET ? *other : *own;
    *changed = true;
  }
  return true;
}

static bool spread_roles(tk_wg_kernel *k) {
  for (bool changed = true; changed;) {
    changed = false;
    TK_EACH (stage, k->stages) {
      tk_touches touches = tk_touches_in(k->b->arena, stage->stage.op);
      TK_EACH (touch, touches)
        if (!join_roles(k, stage, touch, &changed)) return tk_wg_refuse(k, stage, ELSEWHERE);
    }
  }
  return true;
}

static bool is_first_product(const tk_wg_kernel *k, const tk_wg_stage *stage) {
  const tk_stage *s = &stage->stage;
  return k->online && stage->number < k->product->number && s->axis_count == s->spatial_count + 1 &&
         stage->roles[s->spatial_count] == UNSET && tk_wg_axis(stage, k->depth) >= 0;
}

// Each role once, over all its extent.
static bool check_axes(tk_wg_kernel *k, tk_wg_stage *stage) {
  tk_arena *arena = k->b->arena;
  bool fits = true;
  for (int axis = 0; axis < stage->stage.axis_count; axis++) {
    int role = stage->roles[axis];
    if (role == UNSET && has_extent_one(arena, stage, axis)) stage->roles[axis] = role = TK_NO_ROLE;
    if (role == TK_NO_ROLE || role == k->first_depth) continue;
    fits &= role != UNSET && tk_wg_axis(stage, role) == axis &&
            tk_same_extent(tk_extent_of_axis(arena, &stage->stage, axis),
                           tk_extent_of_axis(arena, &k->product->stage, role));
  }
  for (int role = 0; role < k->depth; role++)
    if (role != k->columns || !k->online)
      fits &= tk_wg_axis(stage, role) >= 0 || has_extent_one(arena, k->product, role);
  if (stage != k->product)
    fits &= tk_wg_axis(stage, stage->number < k->product->number ? k->columns : k->depth) < 0;
  return fits || tk_wg_refuse(k, stage, "has other axes than the product's");
}

// --- What the stages do --------------------------------------------------------------------------

static bool is_word(MlirType type) {
  return !tk_lanes(type) &&
         (mlirTypeIsAFloat(type) ? tk_bit_width(type) <= 32 : tk_bit_width(type) == 32);
}

static bool is_row_reduction(const tk_wg_kernel *k, const tk_wg_stage *stage) {
  const tk_stage *s = &stage->stage;
  return k->online && s->reduction != TK_REDUCE_CUSTOM && !s->onto && s->outputs.count == 1 &&
         s->axis_count == s->spatial_count + 1 && stage->roles[s->spatial_count] == k->depth &&
         is_word(tk_element_type(TK_AT(s->outputs, 0)));
}

static bool has_other_effects(MlirOperation op) {
  return !tk_has_no_effects(op) && !tk_region_count(op) && !tk_is(op, "memref.load") &&
         !tk_is_expectation(op);
}

// A block's values are gone when the loop over the keys has ended.
static bool reads_from_blocks(const tk_wg_kernel *k, const tk_wg_stage *stage) {
  tk_ops loads = tk_collect(k->b->arena, stage->stage.op, "memref.load");
  TK_EACH (load, loads) {
    const tk_wg_stage *writer = tk_wg_writer(k, stage, tk_operand(load, 0));
    if (k->online && stage->number > k->product->number && writer &&
        writer->number < k->product->number)
      return true;
  }
  return false;
}

static bool check_work(tk_wg_kernel *k, const tk_wg_stage *stage) {
  if (tk_is_ordered(stage->stage.op) || tk_find(stage->stage.op, has_other_effects).ptr)
    return tk_wg_refuse(k, stage, "is ordered, or has storage of its own");
  if (reads_from_blocks(k, stage))
    return tk_wg_refuse(k, stage,
                        "follows the last block of keys, and reads a stage that runs for each");
  bool is_product = stage == k->product || stage == k->scores;
  return is_product || stage->stage.reduction == TK_ELEMENTWISE || is_row_reduction(k, stage) ||
         tk_wg_refuse(k, stage, "is a reduction that a tile's rows cannot finish");
}

static bool find_outputs(tk_wg_kernel *k, const tk_wg_stage *stage) {
  TK_EACH (buffer, stage->stage.outputs) {
    bool is_own = tk_is(tk_definer(buffer), "tk.alloc") && tk_defined_inside(buffer, k->branch);
    if (is_own || tk_wg_writer(k, NULL, buffer) != stage) continue;
    if (k->online && stage->number < k->product->number)
      return tk_wg_refuse(k, stage, "runs for each block of keys, and its result must be kept");
    TK_PUSH(k->b->arena, k->outputs, (tk_wg_output){stage, buffer});
  }
  return true;
}

static void list_stages(tk_wg_kernel *k, MlirOperation product) {
  tk_arena *arena = k->b->arena;
  TK_EACH_OP (op, tk_body(k->branch)) {
    if (!tk_is(op, "tk.compute") || (k->online && op.ptr == k->online->limits.stage.ptr)) continue;
    tk_wg_stage *stage = TK_NEW(arena, tk_wg_stage, 1);
    *stage = (tk_wg_stage){tk_stage_of(arena, op), .number = k->stages.count};
    stage->roles = unset_roles(arena, stage->stage.axis_count);
    if (op.ptr == product.ptr) k->product = stage;
    TK_EACH (output, stage->stage.outputs) hold(k, output);
    TK_PUSH(arena, k->stages, stage);
  }
  if (!k->online) return;
  TK_EACH (c, k->online->carried) {
    hold(k, c.before);
    hold(k, c.after);
  }
}

static bool check_batch(const tk_wg_kernel *k) {
  int batch = 0;
  for (int role = 0; role < k->depth; role++)
    batch +=
        role != k->rows && role != k->columns && !has_extent_one(k->b->arena, k->product, role);
  return (batch <= MOST_BATCH_AXES && !has_extent_one(k->b->arena, k->product, k->rows) &&
          !has_extent_one(k->b->arena, k->product, k->columns) &&
          !has_extent_one(k->b->arena, k->product, k->depth)) ||
         tk_wg_refuse(k, k->product, "has a side of extent 1, or more than three other axes");
}

// A tile's keys are found before any of its stages has run.
static bool check_limits(const tk_wg_kernel *k) {
  tk_touches touches = k->online && k->online->limits.stage.ptr
                           ? tk_touches_in(k->b->arena, k->online->limits.stage)
                           : (tk_touches){0};
  TK_EACH (touch, touches)
    if (!touch.writes && tk_wg_holds(k, touch.memref))
      return tk_wg_refuse(k, k->product, ELSEWHERE);
  return true;
}

bool tk_wg_read_stages(tk_wg_kernel *k, MlirOperation product) {
  list_stages(k, product);
  for (int axis = 0; axis < k->product->stage.axis_count; axis++)
    k->product->roles[axis] = has_extent_one(k->b->arena, k->product, axis) ? TK_NO_ROLE : axis;
  if (!check_batch(k) || !check_limits(k) || !spread_roles(k)) return false;
  TK_EACH (stage, k->stages)
    if (!k->scores && is_first_product(k, stage)) {
      k->scores = stage;
      stage->roles[stage->stage.spatial_count] = k->first_depth;
    }
  if (k->online && (!k->scores || !k->online->correction.ptr))
    return tk_wg_refuse(k, k->product, "follows no product and softmax over its depth");
  TK_EACH (stage, k->stages)
    if (!check_axes(k, stage) || !check_work(k, stage) || !find_outputs(k, stage)) return false;
  return true;
}
