// A mutation is one change, or now and then a few, since some pay only together. Whether the result
// is legal is for the same checks to say that judge a user's schedule.
#include "base/integers.h"
#include "passes/auto/tune/draft.h"

// More would keep the compiler, or a driver's, from the other candidates.
enum { MAX_COPIES = 256 };

static const struct {
  bool (*make)(tk_draft *d);
  int weight;
} changes[] = {
    {tk_rescale_factor, 10}, {tk_trade_factors, 6},  {tk_toggle_balance, 1}, {tk_move_loop, 3},
    {tk_tile_loop, 7},       {tk_mark_loop, 3},      {tk_move_placement, 2}, {tk_add_placement, 4},
    {tk_change_layout, 1},   {tk_drop_directive, 1},
};

static bool make_change(tk_draft *d) {
  // Most calls run Hopper's kernel, if there is one, and not the stages that the rest schedules.
  if (tk_collect(d->arena, d->schedule, "tk.warpgroups").count && !tk_one_in(d, 4))
    return tk_retile_warpgroups(d);
  int total = 0, chosen = 0;
  for (int i = 0; i < TK_COUNT(changes); i++) total += changes[i].weight;
  for (int ticket = tk_draw(d->random, total); ticket >= changes[chosen].weight; chosen++)
    ticket -= changes[chosen].weight;
  return changes[chosen].make(d);
}

// The most times that unrolling repeats the body of a stage.
static int64_t most_copies(const tk_draft *d) {
  int64_t most = 1;
  TK_EACH (plan, d->plans) {
    int64_t copies = 1;
    TK_EACH (loop, plan->order)
      if (loop->kind == TK_UNROLL)
        copies = tk_saturating_mul(copies, tk_max(tk_trips_in_call(d, loop), 1));
    most = tk_max(most, copies);
  }
  return most;
}

bool tk_mutate_schedule(tk_run *run, MlirOperation function, MlirOperation schedule,
                        tk_call_extents call, uint64_t seed) {
  int count = 1 + tk_draw(&seed, 3);
  int64_t limit = MAX_COPIES;
  bool ok = true;
  for (int step = 0; step <= count && ok; step++) {
    tk_draft draft;
    ok = tk_open_draft(run, function, schedule, call, &seed, &draft);
    if (ok && step == 0) limit = tk_max(limit, most_copies(&draft));
    if (ok && step < count) ok = make_change(&draft);
    if (ok && step == count)
      ok = most_copies(&draft) <= limit && tk_generate_nests(&draft.record) &&
           tk_finish_nests(&draft.record);
    tk_close_draft(&draft);
  }
  return ok;
}
