#include "passes/loops/strip_mine.h"

#include "passes/analysis/lanes.h"
#include "passes/analysis/linear.h"

enum { MAX_UNROLLED = 256, PARTLY_UNROLLED = 4 };

static void cut(tk_builder *b, MlirOperation loop, int64_t length) {
  tk_move_before(b, loop);
  MlirValue extent = tk_at_least_zero(b, tk_loop_extent(b, loop));
  MlirValue piece = arith_index(b, length);
  MlirOperation outer = tk_for(b, index_ceildiv(b, extent, piece), TK_SERIAL);
  MlirValue start = index_mul(b, tk_loop_index(outer), piece);
  MlirValue index = index_add(b, start, tk_loop_index(tk_for(b, piece, tk_kind(loop))));
  scf_if(b, arith_cmpi(b, TK_SLT, index, extent), (tk_types){0});
  mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), index);
  tk_take_block(b, tk_body(loop));
  tk_erase(b, loop);
}

// A copy of the loop's body for `lanes` iterations from `start` on.
static void copy_lanes(tk_builder *b, MlirOperation loop, MlirValue start, int64_t lanes) {
  MlirValue lane = tk_loop_index(tk_for(b, arith_index(b, lanes), TK_VECTORIZE));
  tk_map map = {0};
  tk_map_value(b, &map, tk_loop_index(loop), index_add(b, start, lane));
  tk_clone_block(b, tk_body(loop), &map);
}

void tk_split_uneven_vectors(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops) {
    int64_t trips = tk_is_vectorized_loop(loop) ? tk_static_trips(loop) : 0;
    if (!(trips & (trips - 1))) continue;
    int64_t lanes = tk_natural_lanes(b->arena, &run->target, loop), rest = trips % lanes;
    int64_t whole = trips - rest, piece = whole & -whole;
    if (whole == 0) continue;
    tk_move_before(b, loop);
    MlirValue outer = tk_loop_index(tk_for(b, arith_index(b, whole / piece), TK_UNROLL));
    copy_lanes(b, loop, index_mul(b, outer, arith_index(b, piece)), piece);
    tk_move_before(b, loop);
    if (rest) copy_lanes(b, loop, arith_index(b, whole), rest);
    tk_erase(b, loop);
  }
}

void tk_strip_mine(tk_run *run, MlirOperation function, tk_loop_kind kind) {
  tk_builder *b = &run->builder;
  tk_ops loops = tk_collect_inside_out(b->arena, function, "tk.for");
  TK_EACH (loop, loops) {
    int64_t trips = tk_static_trips(loop);
    int64_t most = kind == TK_VECTORIZE ? TK_MAX_LANES : MAX_UNROLLED;
    if (tk_kind(loop) != kind || (trips != TK_DYNAMIC && trips <= most)) continue;
    cut(b, loop,
        kind == TK_VECTORIZE ? tk_natural_lanes(b->arena, &run->target, loop) : PARTLY_UNROLLED);
  }
}
