// Each pipeline starts from the source. A tk pass does nothing where its work is done, so any of
// them takes IR from any earlier point. Upstream's conversions fold what they meet, so a pipeline
// reaches them with nothing left to fold.
#include "compiler/pipeline.h"

#include <string.h>

typedef struct {
  tk_arena *arena;
  const char *target;
  const tk_compile_options *options;
  tk_bytes text;
  TK_LIST(int) cuts;  // the commas between sections
} builder;

static void end_section(builder *p) { TK_PUSH(p->arena, p->cuts, p->text.count); }

static void add(builder *p, const char *pass) {
  tk_append_format(p->arena, &p->text, "%s%s", p->text.count ? "," : "", pass);
  if (strncmp(pass, "tk-", 3) == 0) tk_append_format(p->arena, &p->text, "{target=%s}", p->target);
}

static void group_stages(builder *p) {
  add(p, "tk-fold-views");
  add(p, "tk-lift-masks");  // so that inlining knows those products for what they are
  add(p, "tk-inline-stages");
  add(p, "tk-narrow-constants");  // once a widening has met its comparison
  add(p, "tk-narrow-integers");
  add(p, "tk-lift-scales");
  add(p, "tk-split-softmax");
  add(p, "tk-store-repeats");   // after inlining, which may have made them
  add(p, "tk-choose-layouts");  // once transpositions have gone into the stages that read them
  add(p, "tk-fold-constants");  // in the order that the layouts need
  add(p, "tk-widen-products");
  add(p, "tk-halve-factors");
  add(p, "tk-find-dots");  // once operands are what they will be, and lie as they will
  add(p, "tk-outline-groups");
}

static void choose_schedules(builder *p) {
  add(p, "tk-inline-calls");
  add(p, "tk-normalize");
  add(p, "tk-normalize-host");
  add(p, "tk-expand-sorts");  // to stages and loops, which is all that the proofs know
  add(p, "tk-expand-scatters");
  add(p, "tk-lower-assertions");
  add(p, "tk-check");
  if (p->options->bounds_checks) add(p, "tk-bounds-checks");
  add(p, "tk-prove-bounds");  // on the source: a fused index is no longer affine
  add(p, "tk-prove-races");
  add(p, "tk-prove-written");
  add(p, "tk-tame-comparisons");
  add(p, "tk-update-slices");
  add(p, "tk-skip-copies");
  add(p, "tk-signature");  // before scheduling, which makes a reduction read its own output
  if (p->options->debug) add(p, "tk-note-work");            // before stages are fused or rewritten
  if (!p->options->reference) add(p, "tk-share-scatters");  // which may write stages and sorts
  add(p, "tk-lower-nibbles");  // after the proofs, whose indices it halves
  if (p->options->reference)
    add(p, "tk-unschedule");
  else
    group_stages(p);
  end_section(p);
  if (!p->options->reference) add(p, "tk-auto-schedule");
}

static void bind_threads(builder *p) {
  choose_schedules(p);
  if (!p->options->reference) {
    add(p, "tk-complete-schedule");
    add(p, "tk-apply-schedule");
    add(p, "tk-lower-sorts");
  }
  add(p, "tk-skip-writes");
  add(p, "tk-fetch-for-host");
  add(p, "tk-bind-loops");
}

// Unrolling has made constants of the distances between a tile's accesses.
static void lower_lanes(builder *p) {
  add(p, "tk-load-words");
  add(p, "tk-transpose-tiles");
  add(p, "tk-lower-gathers");
  add(p, "tk-lower-scatters");
  add(p, "tk-fit-accesses");
  add(p, "tk-narrow-lanes");  // after those, which read masks in their plain form
  add(p, "tk-sink-scalars");
}

static void make_kernels(builder *p) {
  bind_threads(p);
  end_section(p);
  add(p, "tk-flatten");
  add(p, "tk-unit-strides");
  add(p, "tk-simplify");  // a fused loop's index is whole again only when flat
  if (!p->options->reference) {
    add(p, "tk-replicate-results");
    add(p, "tk-keep-in-registers");
  }
  add(p, "tk-place-temporaries");  // before vectorizing, which masks less in local storage
  add(p, "tk-align-accesses");     // before peeling, which then finds fewer tails
  if (!p->options->reference) add(p, "tk-load-ahead");
  add(p, "tk-peel-tails");
  add(p, "tk-simplify");
  add(p, "tk-hoist-tests");  // once no guard of a tail stands between them and their loops
  if (!p->options->reference) add(p, "tk-roll-edges");
  add(p, "tk-vectorize");
  add(p, "tk-unroll");  // after vectorizing, so that there is one body to vectorize
  if (!p->options->reference) add(p, "tk-forward-stores");
  add(p, "tk-simplify");
  if (!p->options->reference) lower_lanes(p);
  end_section(p);
  add(p, "tk-split-host-device");
  add(p, "tk-inline-groups");
  if (!p->options->reference) {
    add(p, "tk-hoist-launches");
    add(p, "tk-hoist-setup");
  }
  add(p, "tk-plan-memory");
  add(p, "tk-sink-host-scalars");  // once nothing hoists them again
  add(p, "tk-lower-host-ops");
  add(p, "tk-place-barriers");
  add(p, "tk-lower-threads");
  add(p, "tk-report-faults");  // whose store would have needed a barrier, and a thread to make it
  add(p, "tk-merge-loads");
  add(p, "tk-check-warp-ops");
  if (strcmp(p->target, "vulkan") != 0) add(p, "tk-drop-cooperative");
  add(p, "tk-hoist-masks");
  add(p, "tk-hoist-addresses");  // after merging loads, which reads their indices whole
  add(p, "tk-lower-fetches");
  add(p, "tk-tidy-kernels");
}

// For pipelines other than tk's own, which have better ways with masks.
static void to_gpu(builder *p) {
  make_kernels(p);
  add(p, "tk-drop-cooperative");
  add(p, "tk-expand-masks");
  add(p, "tk-tidy-kernels");
}

static void lower_launches(builder *p) {
  add(p, "tk-lower-shuffles");  // first, because the launch must know of their storage
  add(p, "tk-lower-launches");
}

static void narrow_indices(builder *p) {
  add(p, "tk-scalarize");       // the vectors that the target lacks, and those of indices
  add(p, "tk-narrow-indices");  // before the guards on division obscure indices
}

static void lower_arithmetic(builder *p) {
  add(p, "tk-lower-dots");  // which notes the features that the image needs
  end_section(p);
  // Before the expansions, which count on their own roundings.
  if (!p->options->reference) add(p, "tk-allow-fma");
  if (!p->options->reference) add(p, "tk-share-reciprocals");
  add(p, "tk-expand-math");
  add(p, "tk-legalize-arith");
  add(p, "tk-emulate-small-floats");
  add(p, "tk-tidy-kernels");
}

static void to_llvm(builder *p) {
  make_kernels(p);
  if (!p->options->reference)
    add(p, "tk-decode-lanes");  // while launches show which tables are constant
  add(p, "tk-mark-read-only");
  add(p, "tk-merge-kernels");  // after that, or one launch's overlap would slow the other
  lower_launches(p);
  add(p, "tk-expand-atomics");
  add(p, "tk-serialize-threads");
  if (p->options->reference) {
    add(p, "tk-scalarize");
    add(p, "tk-call-libm");
  }
  if (!p->options->reference) add(p, "tk-merge-maxima");
  lower_arithmetic(p);
  add(p, "tk-cpu-abi");
  add(p, "tk-finish-llvm");
}

static void to_nvvm(builder *p) {
  make_kernels(p);
  add(p, "tk-mark-read-only");
  lower_launches(p);
  add(p, "tk-expand-atomics");
  narrow_indices(p);
  lower_arithmetic(p);
  add(p, "tk-cuda-abi");
  add(p, "tk-async-copies");  // once buffers have addresses
  add(p, "tk-lower-warp-ops");
  add(p, "tk-lower-warpgroup-ops");
  add(p, "tk-finish-nvvm");
}

static void to_rocdl(builder *p) {
  make_kernels(p);
  add(p, "tk-mark-read-only");
  lower_launches(p);
  add(p, "tk-expand-atomics");
  narrow_indices(p);
  lower_arithmetic(p);
  add(p, "tk-rocm-abi");
  add(p, "tk-lower-warp-ops");
  add(p, "tk-finish-rocdl");
}

// Metal's source is made from SPIR-V.
static void to_spirv(builder *p) {
  bool is_metal = strcmp(p->target, "metal") == 0;
  make_kernels(p);
  add(p, is_metal ? "tk-metal-check" : "tk-vulkan-shuffles");
  add(p, "tk-mark-read-only");
  lower_launches(p);
  add(p, "tk-expand-atomics");
  if (is_metal)  // whose kernels are launched by hand
    add(p, "tk-scalarize");
  else
    narrow_indices(p);
  lower_arithmetic(p);
  add(p, "tk-vulkan-abi");
  add(p, "tk-finish-spirv");
}

static void to_opencl(builder *p) {
  make_kernels(p);
  lower_launches(p);
  add(p, "tk-expand-atomics");
  add(p, "tk-scalarize");  // only the vector ops that OpenCL C lacks
  lower_arithmetic(p);
  add(p, "tk-opencl-abi");
}

static builder write_pipeline(tk_arena *arena, tk_pipeline pipeline, const char *target,
                              const tk_compile_options *options) {
  static void (*const build[])(builder *) = {
      [TK_CHOOSE_SCHEDULES] = choose_schedules,
      [TK_BIND_THREADS] = bind_threads,
      [TK_TO_GPU] = to_gpu,
      [TK_TO_LLVM] = to_llvm,
      [TK_TO_NVVM] = to_nvvm,
      [TK_TO_ROCDL] = to_rocdl,
      [TK_TO_SPIRV] = to_spirv,
      [TK_TO_OPENCL] = to_opencl,
  };
  builder p = {arena, target, options, {0}};
  build[pipeline](&p);
  return p;
}

const char *tk_pipeline_text(tk_arena *arena, tk_pipeline pipeline, const char *target,
                             const tk_compile_options *options) {
  return write_pipeline(arena, pipeline, target, options).text.items;
}

tk_sections tk_pipeline_sections(tk_arena *arena, tk_pipeline pipeline, const char *target,
                                 const tk_compile_options *options) {
  builder p = write_pipeline(arena, pipeline, target, options);
  char *text = p.text.items;
  TK_EACH (cut, p.cuts) text[cut] = '\0';
  return (tk_sections){text, text + TK_AT(p.cuts, 0) + 1, text + TK_AT(p.cuts, 1) + 1,
                       text + TK_AT(p.cuts, 2) + 1, text + TK_AT(p.cuts, 3) + 1};
}
