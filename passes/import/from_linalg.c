// Rewrites functions of upstream's linalg, tensor, affine and scf.parallel ops as tk would have
// them.
//   func @f(%A: tensor<?x?xf32>, %B: ...) -> tensor<?x?xf32> { linalg.fill; linalg.matmul }
//   =>  func @f(%A: memref<?x?xf32> {tk.shape = ...}, %B: ..., %result: ...) { tk.compute reduce
//   add }
#include "dialect/sort.h"
#include "passes/host/host.h"
#include "passes/import/import.h"
#include "passes/passes.h"

#define TIDY "canonicalize,cse"
#define ELEMENTWISE "convert-elementwise-to-linalg"
#define GENERALIZE "linalg-generalize-named-ops"
#define EXPAND_INDICES "affine-expand-index-ops"
#define EXPAND_COMPLEX "convert-complex-to-standard"
#define LIFT_BRANCHES "lift-cf-to-scf"
#define LOWER_AFFINE "lower-affine"
// The last is never run. It loads the dialect of the ops that join tensors to memrefs.
#define ALL_UPSTREAM                                                                         \
  ELEMENTWISE "," TIDY "," GENERALIZE "," EXPAND_INDICES "," LOWER_AFFINE "," EXPAND_COMPLEX \
              "," LIFT_BRANCHES ",one-shot-bufferize"

bool tk_has_tensors(MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (tk_is_tensor(tk_operand(op, i))) return true;
  for (int i = 0; i < tk_result_count(op); i++)
    if (tk_is_tensor(tk_result(op, i))) return true;
  return false;
}

static bool is_jump(MlirOperation op) { return mlirOperationGetNumSuccessors(op) > 0; }
static bool is_complex(MlirOperation op) { return tk_starts_with(tk_name(op), "complex."); }

bool tk_needs_import(MlirOperation op) {
  static const char *const beginnings[] = {
      "linalg.",     "affine.",           "bufferization.",     "scf.parallel", "scf.forall",
      "memref.copy", "memref.get_global", "ml_program.global_", "index."};
  for (int i = 0; i < TK_COUNT(beginnings); i++)
    if (tk_starts_with(tk_name(op), beginnings[i])) return true;
  return tk_has_tensors(op) || is_complex(op) ||
         (is_jump(op) && tk_starts_with(tk_name(op), "cf."));
}

static bool check_imported(tk_import *in) {
  MlirOperation op = tk_find(in->function, tk_needs_import);
  return !op.ptr || tk_error(op, "cannot import %s", tk_name(op));
}

static bool is_arithmetic_on_tensors(MlirOperation op) {
  return (tk_starts_with(tk_name(op), "arith.") || tk_starts_with(tk_name(op), "math.")) &&
         tk_operand_count(op) && tk_has_tensors(op);
}

static bool is_named_op(MlirOperation op) {
  return tk_starts_with(tk_name(op), "linalg.") && tk_region_count(op) &&
         !tk_is(op, "linalg.generic");
}

static bool is_affine(MlirOperation op) { return tk_starts_with(tk_name(op), "affine."); }

// Each of upstream's passes walks and verifies the whole function, so only those with work run.
static bool run_if_found(tk_run *run, MlirOperation box, bool (*test)(MlirOperation),
                         const char *passes) {
  return !tk_find(box, test).ptr || tk_run_passes(run, box, passes);
}

// Upstream accepts this, and would turn it into an op that the source lacks.
static bool check_dimension(MlirOperation op) {
  int64_t d;
  if (!tk_is(op, "tensor.dim") || !mlirTypeIsARankedTensor(tk_type(tk_operand(op, 0))) ||
      !tk_is_constant(tk_operand(op, 1), &d) || (d >= 0 && d < tk_rank(tk_operand(op, 0))))
    return true;
  return tk_error(op, "this tensor has no dimension %lld", (long long)d);
}

// Upstream would fold it only once its input may have another type, and so spoil a yield.
static bool is_idle_transpose(tk_arena *arena, MlirOperation op) {
  if (!tk_is(op, "linalg.transpose") || !tk_result_count(op)) return false;
  tk_integers order = tk_integers_of(arena, op, "permutation");
  TK_EACH (dimension, order)
    if (dimension != dimension_at) return false;
  return tk_same_type(tk_type(tk_operand(op, 0)), tk_type(tk_result(op, 0)));
}

static bool is_affine_loop(MlirOperation op) { return tk_is(op, "affine.for"); }

static bool lower_affine(tk_run *run, tk_import *in, MlirOperation box) {
  tk_expand_affine_applies(in);  // upstream would spell a division in a way that hides it
  return run_if_found(run, box, is_affine, LOWER_AFFINE);
}

// Leaves few kinds of op: linalg.generic for the named ones, and none of affine's.
static bool simplify(tk_run *run, tk_import *in, MlirOperation box) {
  tk_import_index_ops(in);
  tk_find_element_scatters(in);
  tk_ops ops = tk_collect(in->b->arena, in->function, NULL);
  TK_EACH (op, ops) {
    if (!check_dimension(op)) return false;
    if (tk_is_label(tk_name(op))) tk_label_op(op, tk_name(op));
    if (is_idle_transpose(in->b->arena, op))
      mlirValueReplaceAllUsesOfWith(tk_result(op, 0), tk_operand(op, 0));
  }
  tk_keep_ranks_of_slices(in);
  // Within an affine.for that never runs, upstream's folding would take away a loop's every bound.
  if (tk_find(box, is_affine_loop).ptr && !lower_affine(run, in, box)) return false;
  if (!run_if_found(run, box, is_arithmetic_on_tensors, ELEMENTWISE) ||
      !tk_run_passes(run, box, TIDY) || !run_if_found(run, box, is_named_op, GENERALIZE) ||
      !run_if_found(run, box, is_affine, EXPAND_INDICES) || !lower_affine(run, in, box))
    return false;
  tk_keep_complex_sums(in);
  if (!run_if_found(run, box, is_complex, EXPAND_COMPLEX)) return false;
  tk_convert_element_types(in);
  return true;
}

// `box` is a module that holds the function alone, so that upstream's passes touch no other.
static bool import_boxed(tk_run *run, tk_import *in, MlirOperation box) {
  if (!run_if_found(run, box, tk_is_sort_or_scatter, "tk-expand-sorts,tk-expand-scatters") ||
      !simplify(run, in, box) || !tk_import_constants(in) || !tk_normalize(in->b, in->function))
    return false;
  tk_rewrite_as_generators(in);
  if (!tk_give_buffers(in)) return false;
  tk_import_structured_ops(in);
  tk_infer_shapes(in);
  tk_import_loops(in);  // after the shapes, which tell whether a nest covers its output
  if (!check_imported(in)) return false;
  tk_lower_assertions(in->b, in->function);  // before a stage that nothing reads goes, with its own
  tk_remove_needless_stages(in);
  tk_detach_empty_views(in);
  tk_name_stages(in->b, in->function);
  tk_tidy(run, in->function);
  tk_steer_from_host(in);
  tk_drop_unused_constants(in);
  return true;
}

static bool import_function(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  tk_import in = {b, function};
  if (!tk_import_interface(&in) || !tk_import_globals(&in)) return false;
  tk_move_before(b, function);
  MlirOperation box =
      TK_OP(b, "builtin.module", .regions = 1, .blocks = {tk_new_block(b, (tk_types){0})});
  tk_move_to_start(b, tk_body(box));
  tk_take(b, function);
  bool imported = import_boxed(run, &in, box);
  tk_move_before(b, box);
  tk_take(b, function);
  tk_erase(b, box);
  return imported;
}

// In the function and in those that it calls, which can be inlined only as one block.
static bool lift_branches(tk_run *run, MlirOperation function, tk_map *seen) {
  tk_arena *arena = run->builder.arena;
  if (!function.ptr || tk_map_get(seen, function.ptr)) return true;
  tk_map_put(arena, seen, function.ptr, function.ptr);
  if (!run_if_found(run, function, is_jump, LIFT_BRANCHES)) return false;
  tk_ops calls = tk_collect(arena, function, "func.call");
  TK_EACH (call, calls)
    if (!lift_branches(run, tk_lookup(tk_parent(function), tk_string_of(call, "callee")), seen))
      return false;
  return true;
}

static bool import_each(tk_run *run, MlirOperation module, bool (*is_chosen)(MlirOperation)) {
  tk_map chosen = {0}, lifted = {0};
  TK_EACH_OP (op, tk_body(module)) {
    if (!is_chosen(op) || tk_is_host_function(op) ||
        !tk_reaches(run->builder.arena, op, tk_needs_import))
      continue;
    tk_claim(op);
    tk_map_put(run->builder.arena, &chosen, op.ptr, op.ptr);
    if (tk_reaches(run->builder.arena, op, is_jump) && !lift_branches(run, op, &lifted))
      return false;
  }
  if (!chosen.count) return true;
  if (!tk_run_passes(run, module, "tk-inline-calls")) return false;
  TK_EACH_OP (op, tk_body(module))
    if (tk_is_exported(op) && !tk_is_host_function(op) &&
        (tk_map_get(&chosen, op.ptr) || tk_find(op, tk_needs_import).ptr) &&
        !import_function(run, op))
      return false;
  return true;
}

static bool from_linalg(tk_run *run, MlirOperation module) {
  return import_each(run, module, tk_is_public);
}

static bool import_own(tk_run *run, MlirOperation module) {
  return import_each(run, module, tk_is_exported);
}

const tk_pass tk_from_linalg_pass = {
    .name = "tk-from-linalg",
    .summary = "Import linalg on tensors or memrefs, and affine and scf.parallel nests",
    .upstream_passes = ALL_UPSTREAM,
    .on_module = from_linalg};

const tk_pass tk_import_own_pass = {
    .name = "tk-import-own",
    .summary = "Import as --tk-from-linalg does, in the functions that are tk's already",
    .upstream_passes = ALL_UPSTREAM,
    .on_module = import_own};
