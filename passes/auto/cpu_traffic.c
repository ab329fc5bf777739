// Counts the bytes that a nest brings into each cache. The innermost loops whose footprint fits in
// a cache find their lines there again, so the loop around them brings each line in once.
//   for j in 4096 { for i in 4096 { Y[j] += X[i, j] } }   The loop over i touches 4096 lines, which
//   overflow L1 and fit in L2. So L1 gets a line of X for each element, and L2 gets X once.
#include "base/integers.h"
#include "passes/auto/cpu_nest.h"

#include <math.h>

enum {
  // Runs of one tensor that the prefetchers follow at once.
  READ_STREAMS = 16,
  WRITTEN_STREAMS = 8,
};

void tk_find_strides(const tk_space *space, int walk, const int64_t *extents,
                     tk_strides_in_call *found) {
  double by_axis[TK_MOST_AXES];
  tk_walk_strides(&space->walks.items[walk], space->s.stage.axis_count, extents, by_axis);
  found->count = 0;
  found->bytes = space->walks.items[walk].bytes;
  for (int d = 0; d < space->dimensions.count; d++) {
    tk_integers axes = space->dimensions.items[d].axes;
    double stride = by_axis[axes.items[axes.count - 1]];
    if (tk_motion_of(space, walk, d).is_pattern) {
      stride = by_axis[axes.items[0]];
      for (int i = 1; i < axes.count; i++) stride /= (double)extents[axes.items[i]];
    }
    found->strides[d] = stride *= found->bytes;
    if (!stride) continue;
    int at = found->count++;
    for (; at > 0 && found->strides[found->order[at - 1]] > stride; at--)
      found->order[at] = found->order[at - 1];
    found->order[at] = d;
  }
}

const tk_strides_in_call *tk_strides_of_walks(const tk_space *space, const int64_t *extents) {
  tk_space_memo *last = space->memos[tk_counter()];
  bool is_same = last->walks[0].bytes > 0;
  for (int axis = 0; axis < space->s.stage.axis_count; axis++) {
    is_same &= last->extents[axis] == extents[axis];
    last->extents[axis] = extents[axis];
  }
  for (int w = 0; !is_same && w < space->walks.count; w++)
    tk_find_strides(space, w, extents, &last->walks[w]);
  return last->walks;
}

// From the least stride up, a dimension lengthens the runs, or overlaps the one before it as a
// window does, or repeats all that is within it.
tk_footprint tk_footprint_of(const tk_strides_in_call *strides, const double *covers) {
  double run = strides->bytes, runs = 1, gap = 0, least_gap = 0, rows = 1;
  uint64_t gaps = TK_PAGE_BYTES;
  for (int i = 0; i < strides->count; i++) {
    double stride = strides->strides[strides->order[i]], more = covers[strides->order[i]] - 1;
    if (more <= 0) continue;
    if (!gap && stride < run + TK_LINE_BYTES) {
      run += stride * more;
    } else if (stride < gap * rows) {
      rows += more * stride / gap;
    } else {
      runs *= rows;
      gap = stride, rows = more + 1;
      if (!least_gap) least_gap = gap;
      gaps |= stride < 0x1p62 ? (uint64_t)stride : 0;
    }
  }
  runs *= rows;
  double alignment = (double)(gaps & -gaps);
  double lines = run + (alignment < TK_LINE_BYTES ? TK_LINE_BYTES - alignment : 0);
  if (lines < TK_LINE_BYTES) lines = TK_LINE_BYTES;
  // A prefetcher follows a stride within a page nearly as well as a run.
  double followed = gap ? lines * tk_smaller(tk_larger(TK_PAGE_BYTES / least_gap, 1), 4) : lines;
  return (tk_footprint){runs * lines, runs * (gap && alignment > lines ? alignment : lines), runs,
                        followed};
}

void tk_count_traffic(const tk_loop_nest *nest, tk_nest_call call, const tk_trips *trips,
                      const tk_strides_in_call *strides, tk_counts *counts) {
  const tk_space *space = nest->space;
  int walks = (int)tk_min(space->walks.count, TK_MOST_WALKS), cache = 0;
  int overflows[TK_CACHE_LEVELS];  // the innermost loop that does
  double covers[TK_MOST_AXES], bytes[TK_CACHE_LEVELS][TK_MOST_WALKS], runs[TK_MOST_WALKS];
  double share = (double)space->walks.count / walks;
  tk_footprint prints[TK_MOST_WALKS];
  bool is_followed[TK_MOST_WALKS];  // by the prefetcher, through the loops so far
  for (int d = 0; d < space->dimensions.count; d++) covers[d] = 1;
  for (int level = nest->levels.count - 1; level >= 0; level--) {
    int d = nest->levels.items[level].dimension;
    bool is_first = level == nest->levels.count - 1, grows = trips->covers[level] > covers[d];
    covers[d] = trips->covers[level];
    if (!is_first && !grows && level > 0) continue;
    double pressure = 0;
    for (int w = 0; w < walks; w++) {
      if (is_first || (grows && strides[w].strides[d])) {
        prints[w] = tk_footprint_of(&strides[w], covers);
        if (is_first || is_followed[w]) runs[w] = prints[w].run_bytes;
        is_followed[w] =
            (is_first || is_followed[w]) &&
            prints[w].runs <= (space->walks.items[w].op.ptr ? READ_STREAMS : WRITTEN_STREAMS);
      }
      pressure += share * prints[w].pressure;
    }
    if (level == 0) pressure = tk_larger(pressure, call.resident);
    for (; cache < TK_CACHE_LEVELS && pressure > tk_room_in(space->target, cache); cache++) {
      overflows[cache] = level;
      for (int w = 0; w < walks; w++) bytes[cache][w] = share * prints[w].bytes;
    }
  }
  // The last piece of each dimension is a partial one.
  for (int c = 0; c < cache; c++) {
    double times = 1;
    for (int level = 0; level < overflows[c]; level++)
      times *= trips->covers[level] / trips->steps[level];
    for (int w = 0; w < walks; w++)
      tk_count_fills(counts, c, times * bytes[c][w], nest->rows_apart ? INFINITY : runs[w],
                     !space->walks.items[w].op.ptr);
  }
}
