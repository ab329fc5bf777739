// Reads neighbouring scalars of shared storage in one access, as a tile's unrolled rows are.
//   %S[4 * %t], %S[4 * %t + 1], ... + 3  =>  vector.load %S[4 * %t] {alignment = 16}, and its lanes
// Expects a kernel whose barriers are in place.
#include "passes/analysis/multiples.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"

enum { LANES = 4 };

typedef struct {
  MlirOperation op;
  tk_linear index;
} load;
typedef TK_LIST(load) loads;

static bool is_shared(MlirOperation kernel, MlirValue buffer) {
  return tk_argument_owner(buffer).ptr == kernel.ptr &&
         mlirBlockArgumentGetArgNumber(buffer) >= tk_parameter_count(kernel);
}

// The lane of `first`'s vector that `other` reads, or -1.
static int lane_of(load first, load other) {
  if (!other.op.ptr || !tk_same(tk_operand(first.op, 0), tk_operand(other.op, 0)) ||
      first.index.terms.count != other.index.terms.count)
    return -1;
  TK_EACH (term, first.index.terms)
    if (tk_coefficient(other.index, term.value) != term.coefficient) return -1;
  uint64_t lane = (uint64_t)other.index.constant - (uint64_t)first.index.constant;
  return lane < LANES ? (int)lane : -1;
}

// Only a vector whose every lane is wanted is sure to have been written.
static void merge_from(tk_builder *b, loads run, int start) {
  load first = TK_AT(run, start);
  unsigned wanted = 0;
  for (int i = start; i < run.count; i++) {
    int lane = lane_of(first, TK_AT(run, i));
    if (lane >= 0) wanted |= 1U << lane;
  }
  if (wanted != (1U << LANES) - 1) return;
  tk_move_before(b, first.op);
  MlirType type = tk_vector_type(LANES, tk_type(tk_result(first.op, 0)));
  MlirValue whole = TK_VALUE(
      b, type, "vector.load", tk_operands(b->arena, first.op, 0),
      .attributes = TK_ATTRIBUTES({"alignment", tk_i64_attr(b->context, tk_byte_size(type))}));
  for (int i = run.count - 1; i >= start; i--) {
    int lane = lane_of(first, TK_AT(run, i));
    if (lane < 0) continue;
    tk_move_before(b, TK_AT(run, i).op);
    tk_replace(b, TK_AT(run, i).op, TK_VALUES(vector_extract(b, whole, lane)));
    TK_AT(run, i).op = (MlirOperation){0};
  }
}

static void merge_run(tk_builder *b, loads *run) {
  TK_EACH (first, *run)
    if (first.op.ptr && tk_is_multiple(&(tk_multiples){b->arena}, first.index, LANES))
      merge_from(b, *run, first_at);
  run->count = 0;
}

// On Vulkan, the threads themselves multiply tiles of f16 where there are no matrices.
static bool merges(const tk_target *target, MlirType element) {
  return tk_byte_size(element) == 4 || (tk_byte_size(element) == 2 && target->backend == TK_VULKAN);
}

// A run of loads ends where shared storage might change.
static void merge_in(tk_builder *b, const tk_target *target, MlirOperation kernel,
                     MlirBlock block) {
  loads run = {0};
  TK_EACH_OP (op, block) {
    tk_access access = tk_access_of(op);
    bool shared = access.memref.ptr && is_shared(kernel, access.memref);
    if (shared && tk_is(op, "memref.load") && merges(target, tk_type(tk_result(op, 0))))
      TK_PUSH(b->arena, run, (load){op, tk_linear_of(b->arena, tk_operand(op, 1))});
    else if (access.memref.ptr ? shared && access.writes : !tk_has_no_effects(op))
      merge_run(b, &run);
    for (int region = 0; region < tk_region_count(op); region++)
      merge_in(b, target, kernel, tk_block(op, region));
  }
  merge_run(b, &run);
}

static bool merge_loads(tk_run *run, MlirOperation kernel) {
  if (run->target.aligns_vectors) merge_in(&run->builder, &run->target, kernel, tk_body(kernel));
  return true;
}

const tk_pass tk_merge_loads_pass = {
    .name = "tk-merge-loads",
    .summary = "Read neighbouring scalars of shared storage in one access",
    .on_kernel = merge_loads};
