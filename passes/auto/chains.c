#include "passes/auto/chains.h"

#include "base/integers.h"
#include "passes/auto/cpu_products.h"
#include "passes/schedule/online/members.h"
#include "passes/schedule/online/online.h"

// Every block of rows reads all of both other operands, which must therefore be narrow, as the keys
// and values of one head are. A dynamic width is taken to be so in a batch.
static bool is_narrow(const tk_chain *chain, int64_t width) {
  enum { WIDEST = 256, WIDEST_IN_ATTENTION = 640 };
  if (width == TK_DYNAMIC) return chain->has_softmax || chain->key > 2;
  return width <= (chain->has_softmax ? WIDEST_IN_ATTENTION : WIDEST);
}

static bool is_sized_by_host(tk_arena *arena, const tk_stage *stage) {
  TK_EACH (extent, stage->reduction_values)
    if (!tk_is_host_value(arena, extent)) return false;
  return true;
}

int tk_own_axis(tk_link link, int axis) {
  TK_EACH (hosts, link.axes)
    if (hosts == axis) return hosts_at;
  return -1;
}

static bool is_in_chain(const tk_chain *chain, MlirOperation op) {
  TK_EACH (link, chain->links)
    if (tk_contains(link.stage.op, op)) return true;
  return tk_contains(chain->last.stage.op, op);
}

// What has an element for each key must be a temporary of the chain's own.
static bool is_sound(tk_arena *arena, const tk_chain *chain, tk_link link) {
  tk_axis_set leading = tk_only(chain->key - 1) - 1;
  tk_axis_set own = tk_set_of_axes(link.axes, 0, link.stage.spatial_count);
  if ((own & (2 * leading + 1)) != leading || link.stage.onto) return false;
  if (own == leading && chain->can_run_online) return true;
  if (!mlirOperationIsBeforeInBlock(link.stage.op, chain->last.stage.op))
    return chain->can_run_online;
  TK_EACH (output, link.stage.outputs) {
    if (!tk_is_own_temporary(arena, output, link.stage.op)) return false;
    tk_ops loads = tk_accesses_of(arena, output);
    TK_EACH (load, loads)
      if (!is_in_chain(chain, load)) return false;
  }
  return true;
}

// The longest axis along which the values stay the same. A product by weights does better with all
// its rows at once, and so is no link.
static bool find_rows(tk_arena *arena, tk_chain *chain) {
  const tk_structure *s = &chain->last;
  tk_contraction c;
  chain->rows = -1;
  if (!tk_is_contraction(arena, s, &c)) return true;
  int width = s->stage.spatial_count - 1;
  tk_axis_set rows = c.column == width ? c.rows : c.rows == tk_only(width) ? tk_only(c.column) : 0;
  for (int axis = 0; axis < width; axis++)
    if (rows & tk_only(axis) && (chain->rows < 0 || (uint64_t)s->axes[axis].extent >=
                                                        (uint64_t)s->axes[chain->rows].extent))
      chain->rows = axis;
  return chain->has_softmax || !tk_has_fixed_columns(arena, s, &c);
}

bool tk_find_chain(tk_arena *arena, const tk_target *target, MlirOperation last, tk_chain *chain) {
  tk_stage stage = tk_stage_of(arena, last);
  if (stage.reduction != TK_REDUCE_ADD || !stage.spatial_count || stage.onto ||
      tk_is_ordered(last) || stage.axis_count == stage.spatial_count || stage.outputs.count != 1)
    return false;
  *chain = (tk_chain){.links = tk_links_of(arena, last), .key = stage.spatial_count};
  // What follows from each row's results alone, such as a logarithm of its sum, can wait.
  for (tk_links *links = &chain->links; links->count; links->count--) {
    tk_stage trailing = TK_AT(*links, links->count - 1).stage;
    if (trailing.axis_count >= chain->key || mlirOperationIsBeforeInBlock(trailing.op, last)) break;
  }
  if (chain->links.count == 0 || chain->links.count >= TK_MOST_STAGES_TOGETHER ||
      !tk_is_first_product(TK_AT(chain->links, 0)))
    return false;
  chain->last = tk_structure_of(arena, target, &(tk_plan){.op = last});
  tk_members m;
  chain->can_run_online = tk_find_members(arena, last, &m);
  chain->has_softmax = chain->can_run_online && m.top;
  if (!is_sized_by_host(arena, &stage) ||
      !is_narrow(chain, chain->last.axes[stage.spatial_count - 1].extent) ||
      !find_rows(arena, chain))
    return false;
  TK_EACH (link, chain->links) {
    if (!is_sound(arena, chain, link)) return false;
    if (!tk_is_first_product(link)) continue;
    tk_structure s = tk_structure_of(arena, target, &(tk_plan){.op = link.stage.op});
    if (!is_sized_by_host(arena, &s.stage) || !is_narrow(chain, tk_reduction_size(&s)))
      return false;
  }
  if (chain->has_softmax) return true;
  return target->backend == TK_CPU && chain->rows >= 0 &&
         !tk_is_shorter(chain->last.axes[chain->rows].extent, TK_FEW_ROWS);
}

static int64_t sharing_heads(tk_arena *arena, const tk_chain *chain, int axis) {
  enum { MOST_SHARING = 64 };
  tk_ops users = tk_users(arena, tk_axis_index(&chain->last.stage, axis));
  int64_t heads;
  TK_EACH (user, users)
    if ((tk_is(user, "arith.divui") || tk_is(user, "arith.divsi") ||
         tk_is(user, "arith.floordivsi")) &&
        tk_is_constant(tk_operand(user, 1), &heads) && heads > 1 && heads <= MOST_SHARING)
      return heads;
  return 1;
}

bool tk_waits_in_chain(tk_arena *arena, const tk_chain *chain, tk_link link) {
  tk_touches touches = tk_touches_in(arena, link.stage.op);
  TK_EACH (other, chain->links) {
    if (other.stage.op.ptr == link.stage.op.ptr) break;
    bool is_read = false;
    TK_EACH (touch, touches) is_read |= tk_position(other.stage.outputs, touch.memref) >= 0;
    if (is_read &&
        (other.stage.spatial_count < chain->key || tk_waits_in_chain(arena, chain, other)))
      return true;
  }
  return false;
}

tk_portion tk_few_rows(tk_arena *arena, const tk_chain *chain, int64_t rows, int64_t keys) {
  const tk_structure *s = &chain->last;
  int key = s->stage.spatial_count;
  tk_portion p = {0};
  for (int axis = 0; axis < key - 1; axis++) {
    int64_t whole = axis == chain->rows ? s->axes[axis].extent : sharing_heads(arena, chain, axis);
    p.of[axis] = whole == TK_DYNAMIC ? 1 : tk_fitted(rows, whole);
    while (axis != chain->rows && whole % p.of[axis]) p.of[axis]--;
    rows /= p.of[axis];
  }
  int64_t page = tk_extent_product(s, key + 1, s->stage.axis_count);
  p.of[key] = page == TK_DYNAMIC ? 1 : tk_max(keys / tk_max(page, 1), 1);
  return p;
}

int64_t tk_count_parts(const tk_chain *chain, const tk_portion *p, int64_t wanted, int64_t least) {
  const tk_structure *s = &chain->last;
  int64_t keys = tk_reduction_size(s), tasks = 1;
  for (int axis = 0; axis < s->stage.spatial_count - 1; axis++)
    if (s->axes[axis].extent != TK_DYNAMIC)
      tasks = tk_saturating_mul(tasks, tk_ceil_div(s->axes[axis].extent, p->of[axis]));
  int64_t parts = tk_ceil_div(wanted, tk_max(tasks, 1));
  return keys == TK_DYNAMIC ? parts : tk_min(parts, tk_max(keys / least, 1));
}

// --- For the rules -------------------------------------------------------------------------------

tk_plan *tk_plan_of_link(tk_author *a, tk_link link) {
  return tk_map_get(&a->record.by_name, link.stage.name);
}

static bool open_chain(tk_author *a, tk_plan *last, tk_chain *chain) {
  if (!last->op.ptr || !tk_is_untouched(&a->record, last) ||
      !tk_find_chain(a->arena, a->target, last->op, chain))
    return false;
  chain->last.plan = last;
  TK_EACH (link, chain->links)
    if (!tk_is_untouched(&a->record, tk_plan_of_link(a, link))) return false;
  return true;
}

void tk_write_chains(tk_author *a, void (*write)(tk_author *, tk_chain *)) {
  tk_plans plans = tk_standing_plans(a);
  tk_chain chain;
  for (int last = plans.count - 1; last > 0; last--) {
    if (!open_chain(a, TK_AT(plans, last), &chain)) continue;
    a->writer.loc = tk_loc(chain.last.stage.op);
    write(a, &chain);
  }
}

static int position_of(tk_plans plans, MlirOperation op) {
  int at = 0;
  while (TK_AT(plans, at)->op.ptr != op.ptr) at++;
  return at;
}

tk_plans tk_ending_of(tk_author *a, const tk_chain *chain) {
  tk_plans plans = tk_standing_plans(a);
  return tk_with_epilogues(a->arena, plans, position_of(plans, chain->last.stage.op));
}

bool tk_write_chain_variant(tk_author *a, const tk_chain *chain, int64_t below, tk_chain *copy) {
  tk_plans plans = tk_standing_plans(a);
  tk_link product = TK_AT(chain->links, 0);
  int first = position_of(plans, product.stage.op), last = position_of(plans, chain->last.stage.op);
  int end = position_of(plans, TK_AT(chain->links, chain->links.count - 1).stage.op);
  if (end < last) end = last;
  while (end + 1 < plans.count && !tk_has(TK_AT(plans, end + 1)->op, "extents") &&
         tk_are_neighbours(TK_AT(plans, end), TK_AT(plans, end + 1)))
    end++;
  for (int i = first; i <= end; i++)
    if (!tk_is_untouched(&a->record, TK_AT(plans, i)) ||
        (i < end && !tk_are_neighbours(TK_AT(plans, i), TK_AT(plans, i + 1))))
      return false;
  tk_plans copies = tk_write_variant(a, (tk_plans){plans.items + first, end + 1 - first, 0},
                                     tk_only(tk_own_axis(product, chain->rows)), below);
  return open_chain(a, TK_AT(copies, last - first), copy);
}

// The directive's own stages have the part, the rows and the keys, in that order.
static tk_link link_of_online(tk_author *a, const tk_plan *plan, const tk_chain *chain,
                              bool has_parts) {
  tk_link link = {tk_stage_of(a->arena, plan->op)};
  int width = chain->key - 1;
  for (int own = 0; own < link.stage.axis_count; own++) {
    int axis = own - has_parts;
    TK_PUSH(a->arena, link.axes, axis < 0 ? TK_PART_AXIS : axis + (axis >= width));
  }
  return link;
}

static bool is_read_once_by(tk_arena *arena, MlirOperation stage, MlirOperation reader) {
  tk_values outputs = tk_stage_of(arena, stage).outputs;
  tk_ops loads = tk_accesses_of(arena, TK_AT(outputs, 0));
  return outputs.count == 1 && tk_is_own_temporary(arena, TK_AT(outputs, 0), stage) &&
         loads.count == 1 && tk_contains(reader, TK_AT(loads, 0));
}

tk_plans tk_write_online(tk_author *a, tk_chain *chain, tk_blocks_of_keys blocks) {
  const char *name = chain->last.stage.name;
  tk_values loops = tk_write_loops(a, chain->last.plan);
  tk_write_online_loop(a, TK_AT(loops, chain->key), blocks);
  tk_plan *host = tk_map_get(&a->record.by_name, name);
  tk_links links = {0};
  TK_EACH (link, chain->links) {
    const tk_plan *plan = tk_plan_of_link(a, link);
    if (plan->op.ptr && !plan->online && mlirOperationIsBeforeInBlock(plan->op, host->op))
      TK_PUSH(a->arena, links, link);
  }
  TK_EACH (plan, a->record.plans)
    if (plan->online == host->online && plan != host)
      TK_PUSH(a->arena, links, link_of_online(a, plan, chain, blocks.parts > 1));
  // What is left for each row joins its readers.
  tk_plans plans = tk_standing_plans(a);
  int leading = chain->key - 1;
  for (int i = position_of(plans, host->op) + 1; i < plans.count; i++) {
    tk_stage stage = tk_stage_of(a->arena, TK_AT(plans, i)->op);
    bool is_result = false;
    TK_EACH (result, host->online->results) is_result |= result == TK_AT(plans, i);
    TK_EACH (link, chain->links) is_result |= link.stage.name == stage.name;
    if (is_result && stage.axis_count == leading && stage.spatial_count == leading &&
        stage.outputs.count == 1 &&
        tk_is_own_temporary(a->arena, TK_AT(stage.outputs, 0), stage.op))
      tk_try_inline(a, TK_AT(plans, i));
  }
  chain->links = links;
  chain->last = tk_structure_of(a->arena, a->target, host);
  tk_plans ending = tk_ending_of(a, chain);
  if (ending.count > 2 && is_read_once_by(a->arena, TK_AT(ending, 1)->op, TK_AT(ending, 2)->op))
    tk_try_inline(a, TK_AT(ending, 1));
  return tk_ending_of(a, chain);
}

tk_portion_loops tk_write_portion(tk_author *a, const tk_chain *chain, const tk_portion *p,
                                  int64_t parts) {
  tk_portion_loops made = {.link = {chain->last.stage}};
  tk_values loops = tk_write_loops(a, chain->last.plan);
  int width = chain->key - 1;
  TK_EACH (loop, loops) {
    int axis = made.link.axes.count - (parts > 1);
    if (axis == width + 1 && !made.blocks.ptr) {
      made.blocks = loop;
      continue;
    }
    TK_PUSH(a->arena, made.link.axes, axis < 0 ? TK_PART_AXIS : axis);
    tk_halves halves = {.inner = loop};
    if (axis < width) halves = tk_write_split(a, loop, axis < 0 ? 1 : p->of[axis]);
    TK_PUSH(a->arena, made.outer, halves.outer);
    TK_PUSH(a->arena, made.inner, halves.inner);
  }
  return made;
}
