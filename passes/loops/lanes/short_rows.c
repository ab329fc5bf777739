#include "passes/loops/lanes/short_rows.h"

#include "passes/analysis/values.h"
#include "passes/loops/guards.h"
#include "passes/loops/lanes/shuffles.h"

static bool can_leave(tk_arena *arena, MlirOperation gather, MlirOperation guard) {
  tk_touches touches = tk_touches_in(arena, guard);
  TK_EACH (touch, touches)
    if (touch.writes &&
        tk_same(tk_root_buffer(touch.memref), tk_root_buffer(tk_operand(gather, 0))))
      return false;
  tk_values sources = tk_sources(arena, tk_result(gather, 0));
  TK_EACH (source, sources)
    if (source_at && tk_defined_inside(source, guard) &&
        (!tk_has_no_effects(tk_definer(source)) || tk_region_count(tk_definer(source))))
      return false;
  return true;
}

static bool runs_along(tk_lane_forms *forms, MlirOperation gather, MlirValue row) {
  tk_arena *arena = forms->b->arena;
  tk_lane_index index = tk_lane_index_of(forms, tk_operand(gather, 2));
  tk_linear base = tk_linear_add(arena, tk_linear_of(arena, index.base), 1,
                                 tk_linear_of(arena, tk_operand(gather, 1)));
  bool are_far = index.terms.count;
  TK_EACH (offset, index.offsets) are_far |= offset > index.offsets.count;
  return are_far && tk_coefficient(base, row) == 1 &&
         !tk_depends_on(arena, tk_operand(gather, 3), row) &&
         tk_leading_lane(tk_lane_mask_of(forms, tk_operand(gather, 3))) >= 0;
}

void tk_unguard_rows(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_ops gathers = tk_collect(b->arena, function, "vector.gather");
  TK_EACH (gather, gathers) {
    MlirOperation guard = tk_parent(gather), loop = tk_parent(guard);
    MlirType type = tk_type(tk_result(gather, 0));
    tk_linear margin;
    if (!tk_is_scattered(gather) || !tk_has_masked_loads(&run->target, type) ||
        tk_kind(loop) != TK_UNROLL || !tk_guard_margin(b->arena, guard, &margin) ||
        tk_coefficient(margin, tk_loop_index(loop)) != -1 || !can_leave(b->arena, gather, guard) ||
        !runs_along(&(tk_lane_forms){b}, gather, tk_loop_index(loop)))
      continue;
    tk_move_before(b, guard);
    MlirValue is_there = vector_broadcast(b, tk_lanes(type), tk_operand(guard, 0));
    MlirValue copy = tk_recompute(b, tk_result(gather, 0), guard, &(tk_map){0});
    tk_move_before(b, tk_definer(copy));
    mlirOperationSetOperand(tk_definer(copy), 3,
                            tk_and(b, tk_operand(tk_definer(copy), 3), is_there));
    tk_replace(b, gather, TK_VALUES(copy));
  }
}

static bool is_known_at(MlirValue value, MlirOperation op) {
  MlirOperation holder = tk_ancestor_in(tk_defining_block(value), op), definer = tk_definer(value);
  return holder.ptr && (!definer.ptr || mlirOperationIsBeforeInBlock(definer, holder));
}

bool tk_find_row_limit(tk_arena *arena, tk_family rows, tk_row_limit *limit) {
  *limit = (tk_row_limit){INT64_MIN};
  bool has_end = false;
  TK_EACH (row, rows) {
    tk_linear end;
    if (!row.mask.uniform.ptr && !has_end) {
      limit->sure = row.distance + 1;
      continue;
    }
    if (!row.mask.uniform.ptr || row.distance < limit->sure ||
        !tk_inequality_of(arena, row.mask.uniform, &end))
      return false;
    end.constant += row.distance + 1;
    tk_linear apart = tk_linear_add(arena, end, -1, limit->end);
    if (has_end && (apart.terms.count || apart.constant)) return false;
    limit->end = end;
    has_end = true;
  }
  TK_EACH (term, limit->end.terms)
    TK_EACH (row, rows)
      if (!is_known_at(term.value, row.op)) return false;
  return has_end;
}

MlirValue tk_emit_row_count(tk_builder *b, tk_row_limit limit, int64_t first) {
  limit.end.constant -= first;
  MlirValue count = tk_emit_linear(b, limit.end);
  return limit.sure > first ? index_max(b, count, arith_index(b, limit.sure - first)) : count;
}
