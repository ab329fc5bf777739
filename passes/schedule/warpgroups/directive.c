// Reads tk.warpgroups. As with tk.variant, the host chooses, and the stages stay for other calls:
//   tk.warpgroups %i, %j, %k tile [128, 256] by 64 depth 4 through "Y"
//     =>  scf.if <TMA can take these tensors> { the kernel } else { "C" ... "Y" }
// The kernel is made from copies of the stages. A refusal leaves the function as it was, so a rule
// may try the directive.
#include "base/gpus.h"
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/gpu/align_accesses.h"
#include "passes/schedule/variant.h"
#include "passes/schedule/warpgroups/kernel.h"
#include "passes/tiles/unit.h"

enum { MOST_TILES = 1 << 30, MOST_MAPPED_OUTPUTS = 8 };

static MlirValue extent_of(tk_builder *b, const tk_wg_stage *stage, int axis) {
  return tk_emit_extent(b, tk_extent_of_axis(b->arena, &stage->stage, axis));
}

static bool check_loops(MlirOperation op, tk_loops loops) {
  const tk_plan *plan = TK_AT(loops, 0)->plan;
  int reducing = 0;
  TK_EACH (axis, plan->axes) reducing += axis->reduces;
  bool fits = reducing == 1 && plan->axes.count < TK_MOST_AXES;
  TK_EACH (loop, loops) fits &= loop->reduces == (loop_at == 2);
  return fits ||
         tk_error(op, "tk.warpgroups takes two spatial loops, then a stage's only reduction loop");
}

// A temporary that only these stages use gets a copy too.
static void copy_stages(tk_builder *b, tk_plans run) {
  tk_map map = {0};
  TK_EACH (plan, run) {
    tk_values outputs = tk_stage_of(b->arena, plan->op).outputs;
    TK_EACH (output, outputs)
      if (!tk_map_get(&map, output.ptr) && !tk_has(plan->op, "onto") &&
          tk_is_confined_to(b->arena, output, run))
        tk_clone(b, tk_definer(output), &map);
    tk_clone(b, plan->op, &map);
  }
}

// Attention's copies get a record of their own, in which tk.online rewrites them.
static MlirOperation open_product(tk_wg_kernel *k, const tk_record *record, const char *name) {
  tk_record copies = {k->b, k->target, record->function};
  TK_EACH_OP (op, tk_body(k->branch))
    if (tk_is(op, "tk.compute")) tk_add_plan(&copies, op, NULL, false);
  tk_plan *plan = tk_map_get(&copies.by_name, name);
  if (!tk_has(k->directive, "first")) return plan->op;
  if (!tk_record_online(&copies, k->directive,
                        TK_LITERAL(tk_loops, tk_loop *, TK_AT(plan->axes, k->depth))))
    return (MlirOperation){0};
  plan = tk_map_get(&copies.by_name, name);
  k->online = plan->online;
  return plan->op;
}

// Extents are named by the stages' originals, so that they stand ahead of the branch.
static void measure(tk_wg_kernel *k, const tk_plan *product) {
  tk_builder *b = k->b;
  tk_integers tile = tk_integers_of(b->arena, k->directive, "tile");
  tk_wg_stage original = {tk_stage_of(b->arena, product->op)};
  k->lengths = TK_NEW(b->arena, int64_t, k->first_depth + 1);
  k->origins = TK_NEW(b->arena, MlirValue, k->first_depth + 1);
  for (int role = 0; role <= k->depth; role++) {
    TK_PUSH(b->arena, k->extents, extent_of(b, &original, role));
    k->lengths[role] = 1;
  }
  k->lengths[k->rows] = TK_AT(tile, 0), k->lengths[k->columns] = TK_AT(tile, 1);
  k->lengths[k->depth] = tk_integer_of(k->directive, "by");
  if (k->scores)
    TK_PUSH(b->arena, k->extents, extent_of(b, k->scores, k->scores->stage.spatial_count));
}

// Attention's heads are not cut: its queries' fits in one slice, and its values' in one tile.
static bool check_lengths(tk_wg_kernel *k) {
  int64_t bytes = tk_byte_size(tk_type(k->left.factor)), step = TK_WGMMA_DEPTH_BYTES / bytes;
  int64_t columns = k->lengths[k->columns], width = columns;
  int64_t head = tk_ceil_div(columns, TK_WGMMA_ROWS) * TK_WGMMA_ROWS;  // if it is dynamic
  if (k->scores) {
    tk_is_constant(TK_AT(k->extents, k->first_depth), &head);
    tk_is_constant(TK_AT(k->extents, k->columns), &width);
    if (head > TK_MOST_BOX_ROWS || width > columns)
      return tk_error(k->directive,
                      "the queries' heads may be %d wide, and the values' as wide as the tile",
                      TK_MOST_BOX_ROWS);
    k->lengths[k->first_depth] = tk_ceil_div(tk_max(head, 1), step) * step;
  } else if (columns % TK_WGMMA_ROWS || k->lengths[k->depth] * bytes % TK_BOX_ROW_BYTES) {
    return tk_error(k->directive,
                    "a product's tile has a multiple of %d columns, and its slices of %d bytes",
                    TK_WGMMA_ROWS, TK_BOX_ROW_BYTES);
  }
  int64_t need = tk_tile_registers(columns, bytes == 1, k->scores ? k->lengths[k->depth] : 0);
  int64_t room = tk_consumer_registers(tk_wg_consumers(k)) - TK_SPARE_REGISTERS;
  if (tk_wg_is_by_warps(k)) {
    need += tk_query_registers(k->lengths[k->first_depth]);
    room = tk_register_budget(k->target->gpu, tk_wg_consumers(k) * TK_WARPGROUP_THREADS, 1) -
           TK_SPARE_REGISTERS_BY_WARPS;
  }
  return need <= room ||
         tk_error(k->directive,
                  "these tiles need %lld registers of each thread, and there is room for %lld",
                  (long long)need, (long long)room);
}

static void map_outputs(tk_wg_kernel *k) {
  TK_EACH (output, k->outputs) {
    if (output_at >= MOST_MAPPED_OUTPUTS || tk_byte_size(tk_element_type(output.buffer)) == 1)
      continue;
    tk_values axes = tk_arguments(k->b->arena, tk_body(output.stage->stage.op), 0);
    axes.count = output.stage->stage.spatial_count;
    tk_wg_map map = tk_wg_map_of(k, output.stage, output.buffer, axes, k->rows, k->columns);
    if (map.parts.buffer.ptr && map.inner == k->columns && tk_wg_store_through(&map))
      TK_AT(k->outputs, output_at).map = map;
  }
}

static bool prepare(tk_wg_kernel *k, const tk_record *record, const tk_plan *product) {
  MlirOperation copy = open_product(k, record, product->name);
  if (!copy.ptr || !tk_wg_read_stages(k, copy)) return false;
  tk_move_before(k->b, k->branch);
  measure(k, product);
  TK_EACH (extent, k->extents)
    if (!tk_is_host_value(k->b->arena, extent))
      return tk_wg_refuse(k, k->product, "has an extent that is data");
  if (!tk_wg_is_by_warps(k) && !tk_has(k->directive, "copied")) {
    tk_wg_find_inputs(k);
    map_outputs(k);
  }
  return tk_wg_find_operands(k) && check_lengths(k) && tk_wg_plan_storage(k);
}

// --- The host's choice ---------------------------------------------------------------------------

static MlirValue is_worth_it(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  MlirOperation op = k->directive;
  MlirValue tiles = tk_wg_count_tiles(k),
            worth = arith_cmpi_int(b, TK_SGE, tiles,
                                   tk_has(op, "least") ? tk_integer_of(op, "least") : 1);
  if (tk_has(op, "shallow")) {
    MlirValue is_shallow =
        arith_cmpi_int(b, TK_SLE, TK_AT(k->extents, k->depth), tk_integer_of(op, "shallow"));
    worth = tk_binary(b, "arith.ori", worth, is_shallow);
  }
  return tk_and(b, worth, arith_cmpi_int(b, TK_ULE, tiles, MOST_TILES));
}

// A copy pays only if the other side has more than a tile, and so reads it again.
static MlirValue test_operand(tk_wg_kernel *k, const tk_wg_operand *operand) {
  if (operand->map.parts.buffer.ptr) return tk_wg_test_map(k->b, &operand->map);
  int other = operand->side != k->rows ? k->rows : k->scores ? k->depth : k->columns;
  return arith_cmpi_int(k->b, TK_SGT, TK_AT(k->extents, other), k->lengths[other]);
}

static MlirValue emit_condition(tk_wg_kernel *k) {
  tk_builder *b = k->b;
  MlirValue all = tk_and(b, k->assumed, is_worth_it(k));
  TK_EACH (extent, k->extents) {
    bool is_uncut = k->scores && (extent_at == k->columns || extent_at == k->first_depth);
    MlirValue last = tk_binary_int(b, "arith.subi", extent, 1);
    all = tk_and(b, all,
                 arith_cmpi_int(b, TK_ULT, last, is_uncut ? k->lengths[extent_at] : MOST_TILES));
  }
  TK_EACH (ring, k->rings)
    for (int i = 0; i < 2 && ring.operands[i]; i++)
      all = tk_and(b, all, test_operand(k, ring.operands[i]));
  TK_EACH (input, k->inputs) all = tk_and(b, all, tk_wg_test_map(b, &input->map));
  TK_EACH (output, k->outputs)
    if (output.map.parts.buffer.ptr) all = tk_and(b, all, tk_wg_test_map(b, &output.map));
  return all;
}

// The copies are stages like any other, and the rest of the schedule may name them.
static void copy_operands(tk_wg_kernel *k, tk_record *record, const tk_plan *beside) {
  tk_builder *b = k->b;
  TK_EACH (ring, k->rings)
    for (int i = 0; i < 2 && ring.operands[i]; i++) {
      tk_wg_operand *operand = ring.operands[i];
      if (operand->map.parts.buffer.ptr) continue;
      const char *side = operand->side == k->rows ? "left" : "right";
      MlirAttribute name = tk_string_attr(
          b->context, tk_format(b->arena, "%s.%s", operand->stage->stage.name, side));
      while (tk_map_get(&record->by_name, tk_text(name)))
        name = tk_string_attr(b->context, tk_format(b->arena, "%s_", tk_text(name)));
      MlirOperation copy = tk_wg_copy_operand(k, operand);
      tk_set(copy, "name", name);
      tk_add_plan(record, copy, beside, false);
    }
}

static void erase_copies(tk_wg_kernel *k) {
  TK_EACH (stage, k->stages) tk_erase(k->b, stage->stage.op);
  if (k->online && k->online->limits.stage.ptr) tk_erase(k->b, k->online->limits.stage);
}

bool tk_record_warpgroups(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_plan *product = TK_AT(loops, 0)->plan;
  tk_plan *first = tk_has(op, "first") ? tk_find_plan(record, op, "first") : product;
  tk_plans run = {0};
  if (!first || !tk_find_run(record, op, first, product, &run) || !check_loops(op, loops))
    return false;
  if (!(tk_has(op, "by_warps") ? tk_copies_in_background(record->target)
                               : record->target->has_warpgroups))
    return true;

  tk_move_after(b, TK_AT(run, run.count - 1)->op);
  b->loc = tk_loc(op);
  tk_wg_kernel k = {b,
                    record->target,
                    op,
                    scf_if(b, arith_int(b, b->bool_type, 0), (tk_types){0}),
                    .rows = tk_loop_position(product->axes, TK_AT(loops, 0)),
                    .columns = tk_loop_position(product->axes, TK_AT(loops, 1)),
                    .depth = product->axes.count - 1,
                    .first_depth = product->axes.count};
  copy_stages(b, run);
  if (!prepare(&k, record, product)) {
    tk_erase(b, k.branch);
    return false;
  }
  tk_move_before(b, k.branch);
  mlirOperationSetOperand(k.branch, 0, emit_condition(&k));
  tk_set(k.branch, TK_SHORTCUT, mlirUnitAttrGet(b->context));
  tk_move_to_end(b, tk_body(k.branch));
  copy_operands(&k, record, first);
  b->loc = tk_loc(product->op);
  (tk_wg_is_by_warps(&k) ? tk_wg_emit_by_warps : tk_wg_emit_kernel)(&k);
  erase_copies(&k);
  tk_leave_to_other_calls(b, k.branch, run);
  return true;
}
