// Keeps every access in bounds. One that leaves its memref in each call that runs it is an error.
// If it does so in some calls, the function starts by refusing just those:
//   tk.compute "B" %B[%i] { memref.load %A[%i] }  =>  cf.assert dim(%B, 0) <= dim(%A, 0)
// What that leaves unproved, such as an index from data, is tested as the kernel runs.
// An access through a view is held to the view's extents, and the view to its source's.
#include "passes/passes.h"
#include "passes/prove/index_tests.h"

static bool prove_bounds(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (!tk_check_expanded(function)) return false;
  if (tk_is_proved(function, "bounds") || tk_find(function, tk_is_expectation).ptr) return true;
  tk_ops ops = tk_collect(b->arena, function, NULL);
  tk_doubt_list open = {0}, left = {0};
  tk_prover p = tk_open_prover(b, function, "bounds");
  bool ok = true;
  for (int i = 0; ok && i < ops.count; i++) {
    tk_doubts doubts;
    ok = tk_refuse_overruns(&p, TK_AT(ops, i), &doubts);
    if (ok && doubts.open) TK_PUSH(b->arena, open, doubts);
  }
  tk_follow_data(&p);
  for (int i = 0; ok && i < open.count; i++) {
    tk_doubts doubts = TK_AT(open, i);
    if (!doubts.is_too_hard) doubts = tk_settle_doubts(&p, doubts);
    if (doubts.open) TK_PUSH(b->arena, left, doubts);
  }
  tk_close_prover(&p);
  if (ok) tk_test_indices(b, function, left);
  return ok;
}

const tk_pass tk_prove_bounds_pass = {
    .name = "tk-prove-bounds",
    .summary = "Refuse the accesses and calls that go out of bounds, and test what is not proved",
    .on_function = prove_bounds};
