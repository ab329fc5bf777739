// The auto-scheduler's rules read a stage's structure and the target's facts, and write ordinary
// directives.
#ifndef TK_PASSES_AUTO_RULES_H
#define TK_PASSES_AUTO_RULES_H

#include "passes/auto/author.h"
#include "passes/auto/structure.h"

// What a schedule that the compiler writes is `for`. Other chips lack the stages that
// tk.warpgroups adds, so one for sm_90a is for that chip alone.
static inline const char *tk_audience_of(tk_arena *arena, const tk_target *target) {
  return target->has_warpgroups ? tk_target_name(arena, target) : target->family;
}

// Adds directives for the stages that the schedule does not name yet. `wish` may be NULL.
void tk_write_missing_directives(tk_run *run, MlirOperation function, MlirOperation schedule,
                                 tk_wish *wish);

// Writes the target's rule for a stage that stands alone.
void tk_write_rule(tk_author *a, tk_plan *plan);
void tk_write_gpu_rule(tk_author *a, const tk_structure *s);

// A nested stage runs within one core's share of another.
typedef enum { TK_ALONE, TK_NESTED } tk_standing;
void tk_write_cpu_rule(tk_author *a, const tk_structure *s, tk_standing standing);

// Neighbouring rows of a stencil share their loads, if an element costs no more than this.
enum { TK_STENCIL_ROWS = 4, TK_LIGHT_STENCIL = 128 };

// A contraction with fewer rows than this hardly repays packing, so no stage is fused into it for
// the sake of that.
enum { TK_FEW_ROWS = 4 };
// The stages after the first are its epilogues. False, with nothing written, if the first is no
// contraction that can be blocked.
bool tk_write_cpu_product(tk_author *a, tk_plans stages);

// Inlines the temporaries that cost less to compute again than to store.
void tk_inline_cheap_stages(tk_author *a);
// Schedules the stages that gain from running together, and leaves the others.
void tk_write_cpu_fusions(tk_author *a);
void tk_write_gpu_fusions(tk_author *a);

// A short static axis gets no more than it has iterations.
int64_t tk_fitted(int64_t factor, int64_t extent);
static inline tk_values tk_slice_of_loops(tk_values loops, int first, int end) {
  return first < end ? (tk_values){&TK_AT(loops, first), end - first, 0} : TK_NO_VALUES;
}

#endif
