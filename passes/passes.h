// Every pass. compiler/pipeline.c has their order.
#ifndef TK_PASSES_PASSES_H
#define TK_PASSES_PASSES_H

#include "passes/pass.h"

// clang-format off
#define TK_PASSES(X) \
  X(tk_from_linalg) \
  X(tk_import_own) \
  X(tk_inline_calls) \
  X(tk_normalize) \
  X(tk_normalize_host) \
  X(tk_expand_sorts) \
  X(tk_expand_scatters) \
  X(tk_share_scatters) \
  X(tk_lower_sorts) \
  X(tk_lower_assertions) \
  X(tk_check) \
  X(tk_bounds_checks) \
  X(tk_prove_bounds) \
  X(tk_prove_races) \
  X(tk_prove_written) \
  X(tk_tame_comparisons) \
  X(tk_update_slices) \
  X(tk_skip_copies) \
  X(tk_signature) \
  X(tk_note_work) \
  X(tk_lower_nibbles) \
  X(tk_narrow_constants) \
  X(tk_narrow_integers) \
  X(tk_fold_views) \
  X(tk_lift_masks) \
  X(tk_inline_stages) \
  X(tk_lift_scales) \
  X(tk_split_softmax) \
  X(tk_store_repeats) \
  X(tk_choose_layouts) \
  X(tk_fold_constants) \
  X(tk_widen_products) \
  X(tk_halve_factors) \
  X(tk_find_dots) \
  X(tk_count_arithmetic) \
  X(tk_print_groups) \
  X(tk_outline_groups) \
  X(tk_auto_schedule) \
  X(tk_complete_schedule) \
  X(tk_apply_schedule) \
  X(tk_unschedule) \
  X(tk_skip_writes) \
  X(tk_simplify) \
  X(tk_peel_tails) \
  X(tk_flatten) \
  X(tk_unit_strides) \
  X(tk_hoist_tests) \
  X(tk_roll_edges) \
  X(tk_vectorize) \
  X(tk_unroll) \
  X(tk_forward_stores) \
  X(tk_replicate_results) \
  X(tk_keep_in_registers) \
  X(tk_load_ahead) \
  X(tk_load_words) \
  X(tk_decode_lanes) \
  X(tk_transpose_tiles) \
  X(tk_lower_gathers) \
  X(tk_lower_scatters) \
  X(tk_fit_accesses) \
  X(tk_narrow_lanes) \
  X(tk_sink_scalars) \
  X(tk_sink_host_scalars) \
  X(tk_fetch_for_host) \
  X(tk_bind_loops) \
  X(tk_place_temporaries) \
  X(tk_align_accesses) \
  X(tk_split_host_device) \
  X(tk_inline_groups) \
  X(tk_hoist_launches) \
  X(tk_hoist_setup) \
  X(tk_plan_memory) \
  X(tk_lower_host_ops) \
  X(tk_place_barriers) \
  X(tk_lower_threads) \
  X(tk_report_faults) \
  X(tk_check_warp_ops) \
  X(tk_hoist_masks) \
  X(tk_hoist_addresses) \
  X(tk_drop_cooperative) \
  X(tk_lower_fetches) \
  X(tk_async_copies) \
  X(tk_lower_warp_ops) \
  X(tk_lower_warpgroup_ops) \
  X(tk_tidy_kernels) \
  X(tk_merge_loads) \
  X(tk_expand_masks) \
  X(tk_lower_shuffles) \
  X(tk_mark_read_only) \
  X(tk_merge_kernels) \
  X(tk_lower_launches) \
  X(tk_expand_atomics) \
  X(tk_lower_dots) \
  X(tk_allow_fma) \
  X(tk_share_reciprocals) \
  X(tk_call_libm) \
  X(tk_expand_math) \
  X(tk_merge_maxima) \
  X(tk_legalize_arith) \
  X(tk_emulate_small_floats) \
  X(tk_serialize_threads) \
  X(tk_cpu_abi) \
  X(tk_cuda_abi) \
  X(tk_rocm_abi) \
  X(tk_scalarize) \
  X(tk_opencl_abi) \
  X(tk_vulkan_shuffles) \
  X(tk_narrow_indices) \
  X(tk_metal_check) \
  X(tk_vulkan_abi) \
  X(tk_finish_llvm) \
  X(tk_finish_nvvm) \
  X(tk_finish_rocdl) \
  X(tk_finish_spirv)
// clang-format on

#define TK_DECLARE_PASS(pass) extern const tk_pass pass##_pass;
TK_PASSES(TK_DECLARE_PASS)

#endif
