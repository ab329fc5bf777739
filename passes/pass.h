// What a pass is, and what it is given to work with.
#ifndef TK_PASSES_PASS_H
#define TK_PASSES_PASS_H

#include "base/target.h"
#include "dialect/dialect.h"

// One run of a pass. Its arena lasts until the run ends, so passes never free.
typedef struct {
  tk_builder builder;
  tk_target target;
  tk_pass_handle *handle;
} tk_run;

// A pass sets one of the hooks. Each returns false after reporting an error.
typedef struct {
  const char *name, *summary;
  const char *default_target;  // NULL for a portable GPU
  bool needs_llvm, needs_spirv;
  const char *upstream_passes;  // those that it runs, if they need further dialects
  bool (*on_module)(tk_run *run, MlirOperation module);
  // Each exported function, and each group, that has not yet been split into host and device.
  bool (*on_function)(tk_run *run, MlirOperation function);
  // Each gpu.func that tk made and has not yet lowered.
  bool (*on_kernel)(tk_run *run, MlirOperation kernel);
} tk_pass;

void tk_register_pass(const tk_pass *pass, tk_pass_info *storage);

// Runs other passes on `op`. They may need no dialects but the usual ones and `upstream_passes`'.
static inline bool tk_run_passes(tk_run *run, MlirOperation op, const char *pipeline) {
  return tk_bridge_run_passes(run->handle, op, pipeline);
}

// Runs upstream's canonicalize and cse on a function or a kernel.
static inline void tk_tidy(tk_run *run, MlirOperation op) { tk_bridge_tidy(run->handle, op); }

// For passes that work on loops alone: reports the first stage that is left.
bool tk_check_no_stages(tk_arena *arena, MlirOperation function);
// For the proofs: reports the first tk.sort or tk.scatter that is left.
bool tk_check_expanded(MlirOperation function);

// A public func.func with a body, whoever's it is.
bool tk_is_public(MlirOperation op);
// Whether an op in the function, or in one that it calls, passes `test`.
bool tk_reaches(tk_arena *arena, MlirOperation function, bool (*test)(MlirOperation));
// Makes a public function tk's to compile.
void tk_claim(MlirOperation function);
// Does so for all, in this process: tk-opt's input is a kernel file. Call it before any pass runs.
void tk_claim_all(void);
// A public function that has been claimed, or has a tk op or attribute. Passes leave others alone.
bool tk_is_exported(MlirOperation op);
// An exported function whose device code has moved into kernels.
bool tk_is_host_function(MlirOperation op);

// The gpu.module that holds tk's kernels, or null. Its `tk.target` is "" until it is lowered.
MlirOperation tk_kernel_module(MlirOperation module);
// The same, but null once it has been lowered.
MlirOperation tk_unlowered_kernels(MlirOperation module);

#endif
