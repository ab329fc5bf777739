// The rules for stages that sweep one axis for each row: scans, folds, and reductions between
// loaded limits. docs/ordered-stages.md says what each writes.
#ifndef TK_PASSES_AUTO_SWEEPS_H
#define TK_PASSES_AUTO_SWEEPS_H

#include "passes/auto/followers.h"
#include "passes/auto/rules.h"

typedef struct {
  tk_author *a;
  tk_structure s;
  int axis;        // that is swept
  int across;      // the axis whose rows lie side by side, if they do anywhere; or -1
  bool is_along;   // lanes or threads share each row; else each has rows of its own
  bool is_short;   // the call has found the rows too short for lanes
  bool is_cut;     // into blocks; or it makes their totals
  bool is_uneven;  // the rows' lengths are data
  tk_followers followers;
  tk_plans stages;  // the stage, then its followers

  // Once the loops have been named:
  tk_values loops;   // by axis; that of `axis` is the one within a block
  MlirValue blocks;  // the independent blocks of a scan, or null
} tk_sweep;

// Schedules each scan and fold that has followers, together with those.
void tk_write_ordered_groups(tk_author *a);
// False, with nothing written, if the stage is none of those kinds.
bool tk_write_sweep(tk_author *a, tk_plan *plan);

// --- For the targets' rules ----------------------------------------------------------------------

// A scan with fewer `rows` than this is cut into blocks of `length`. If it `spreads`, they are only
// as many as the cores need, and at least that long.
typedef struct {
  int64_t rows, length;
  bool spreads;
} tk_blocking;

tk_blocking tk_cpu_blocking(const tk_sweep *w);
tk_blocking tk_gpu_blocking(const tk_sweep *w);
void tk_write_cpu_sweep(tk_sweep *w);
void tk_write_gpu_sweep(tk_sweep *w);

// The loops that may be shared out, with the blocks in their axis's place. Null ones are left out.
tk_values tk_row_loops(const tk_sweep *w);
// Those of the axes that a follower needs whole.
tk_values tk_whole_loops(const tk_sweep *w);
// Places the stage at this position in `stages`. The ones before it have their schedules.
void tk_place_follower(const tk_sweep *w, int position, MlirValue site);

#endif
