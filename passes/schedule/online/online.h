// tk.online: a reduction takes its keys a block at a time, and the reductions that it waits for
// keep step. So softmax(x) times v needs x for one block only:
//
//   for each block:  new = max(old, max of x);  fix = exp(old - new);  w = exp(x - new)
//                    z = z * fix + sum of w;  o = o * fix + sum of w * v
//   result = o / z
//
//   links.c, members.c         find those reductions;
//   factors.c                  derives the correction;
//   block_stages.c, results.c  write the stages within the loop, and those after it;
//   key_limits.c               finds the keys that the masks leave to each row;
//   blocks.c, carried.c        generate the loop, and the storage that lasts from block to block.
#ifndef TK_PASSES_SCHEDULE_ONLINE_ONLINE_H
#define TK_PASSES_SCHEDULE_ONLINE_ONLINE_H

#include "passes/schedule/nest.h"

// A running result has three names until its storage is made. No stage writes the first or last.
typedef struct {
  MlirValue before, now, after;  // this block; the last block
  MlirValue of_block;            // what a block adds to it
  MlirValue identity;
} tk_carried;

// A stage with no plan. For each row it yields first keys, and then ends.
typedef struct {
  MlirOperation stage;  // or null
  int firsts;
  tk_axis_set crooked;  // its axes along which those may rise and fall
} tk_key_limits;

struct tk_online {
  MlirOperation directive;
  tk_plan *host;
  tk_loop *key, *blocks, *part;  // `part` is NULL unless the keys are in parts
  int64_t block;
  tk_integers rows;  // the host's axes that index a running result, with the part first
  tk_plans updates;  // the stages in the loop that write running results
  tk_plan *weights;
  tk_plans results;  // after it: the totals of the parts, and what the source's reductions gave
  TK_LIST(tk_carried) carried;
  MlirValue correction;  // of the host's sums; or null
  tk_key_limits limits;

  // Set when the nest is generated.
  MlirValue all_keys, first, end;  // `first` is null if they are all taken
  MlirOperation few;  // a loop over rows within a block, whose keys may end sooner; or null
  MlirValue end_of_few;
  tk_ops opening_of_few;  // the ops that find that, which must stay ahead of the loop's producers
  tk_point around;        // the loop
  tk_ops demands;         // loads that are there only to say which rows the host needs
};

static inline bool tk_is_online_host(const tk_plan *plan) {
  return plan->online && plan->online->host == plan;
}

static inline tk_axis_set tk_set_of_rows(const tk_online *online) {
  tk_axis_set rows = 0;
  TK_EACH (axis, online->rows) rows |= tk_only((int)axis);
  return rows;
}
static inline bool tk_is_loop_of_blocks(const tk_loop *loop) {
  return tk_is(loop->marked_by, "tk.online");
}

// --- blocks.c ------------------------------------------------------------------------------------

typedef struct {
  MlirValue first, end;
  bool is_point;
} tk_span_of_rows;
// Narrows `first` and `end` to those of `all` keys that some rows need: a span for each of `rows`.
void tk_narrow_keys(tk_builder *b, const tk_online *online, MlirValue all,
                    const tk_span_of_rows *spans, MlirValue *first, MlirValue *end);
// Sets the extent of the loop over the blocks, which is about to be opened.
void tk_open_blocks(tk_nest *nest, tk_point point);
// If the weights are placed at the loop that was just opened, ends the keys where its rows do.
void tk_narrow_block(tk_nest *nest, tk_point point, const tk_loop *opened);
// The factor for the host's sums from earlier blocks, at this point; or null for 1.
MlirValue tk_load_correction(tk_nest *nest, tk_point point);
// Holds a producer that stands in such a loop to the block's keys.
void tk_keep_to_block(tk_nest *guest, MlirOperation site, tk_ops loads);

// --- carried.c -----------------------------------------------------------------------------------

bool tk_is_carried(const tk_plan *plan, MlirValue buffer);
// For before any nest is generated.
bool tk_check_online_readers(tk_record *record, const tk_online *online);
// For when the host and all within it have been.
bool tk_store_running_results(tk_nest *nest);

#endif
