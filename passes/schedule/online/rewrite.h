// What the parts of the rewrite share.
#ifndef TK_PASSES_SCHEDULE_ONLINE_REWRITE_H
#define TK_PASSES_SCHEDULE_ONLINE_REWRITE_H

#include "passes/schedule/online/members.h"
#include "passes/schedule/online/online.h"

// A member on its way. One that has no stage in the source tells whether a masked sum had any term.
typedef struct tk_running tk_running;
struct tk_running {
  tk_member *member;
  const char *name;
  const char *kind;
  MlirType type;
  MlirValue of_block, whole;
  bool is_presence;
  tk_running *presence;  // or NULL
};

typedef struct {
  tk_record *record;
  tk_builder *b;
  tk_members m;
  tk_online *online;
  tk_values extents;  // of the host's axes
  MlirValue parts;    // or null
  TK_LIST(tk_running *) running;
  tk_running *top;
} tk_rewrite;

// A stage whose body is open.
typedef struct {
  MlirOperation op;
  MlirValue part, axes[TK_MOST_AXES];  // by the host's numbers
  tk_expr_writer writer;
} tk_new_stage;

typedef enum { TK_NO_PARTS, TK_EACH_PART, TK_ALL_PARTS } tk_parting;
MlirValue tk_online_buffer(tk_rewrite *w, MlirType type, tk_axis_set axes, tk_parting parting);
// The outputs have the `spatial` axes. It reduces by `kind`, over the keys or else all the parts.
tk_new_stage *tk_open_stage(tk_rewrite *w, const char *name, tk_values outputs, tk_axis_set spatial,
                            tk_parting parting, const char *kind);
void tk_close_stage(tk_rewrite *w, const tk_new_stage *d, tk_values values);
// At the draft's own place. A buffer with one dimension more than `axes` has the part first.
MlirValue tk_load_in_stage(const tk_new_stage *d, MlirValue buffer, tk_axis_set axes);
// What a sum with the maximum `old` must be multiplied by to have the maximum `new`.
MlirValue tk_write_correction(tk_rewrite *w, tk_new_stage *d, MlirValue old, MlirValue new);
// The name of a stage that serves this one.
const char *tk_served_name(tk_rewrite *w, const char *name, const char *suffix);

// block_stages.c
void tk_write_block_stages(tk_rewrite *w);
void tk_write_online_host(tk_rewrite *w);
// results.c
void tk_write_online_results(tk_rewrite *w);
// key_limits.c
void tk_write_key_limits(tk_rewrite *w, int key);

#endif
