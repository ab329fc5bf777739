// Notes the source line, the FLOPs and the bytes of each stage and parallel nest in the locations
// of its ops, where --tk-lower-launches finds them. The code does not change.
//   memref.load ... loc(L)  =>  memref.load ... loc(fused<{flops = "N", line = 3, ...}>[L])
#include "passes/analysis/work.h"
#include "passes/passes.h"

static bool starts_kernel(MlirOperation op) {
  return tk_is(op, "tk.compute") || tk_is(op, "tk.argsort") || tk_is_concurrent_loop(op);
}

// A loop around kernels runs on the host, so each of its iterations is a launch.
static void note_block(tk_builder *b, MlirBlock block, int *count) {
  TK_EACH_OP (op, block) {
    if (!tk_region_count(op) || tk_is(op, "tk.schedule")) continue;
    if (starts_kernel(op) || !tk_find(op, starts_kernel).ptr) {
      tk_note_work(b, op, (*count)++);
      continue;
    }
    for (int region = 0; region < tk_region_count(op); region++)
      note_block(b, tk_block(op, region), count);
  }
}

static bool has_note(MlirOperation op) { return tk_has_work_note(tk_loc(op)); }

static bool note_work(tk_run *run, MlirOperation function) {
  int count = 0;
  if (!tk_find(function, has_note).ptr) note_block(&run->builder, tk_body(function), &count);
  return true;
}

const tk_pass tk_note_work_pass = {.name = "tk-note-work",
                                   .summary = "Note each stage's lines and work, for profiles",
                                   .on_function = note_work};
