// Gives the accesses that fill only part of a register the form that the CPU is good at.
//   AVX2's masked store takes some 18 cycles on AMD's cores, and NEON has none. So a tail goes in
//   pieces, by the bits of its length:
//     maskedstore %v, Y[%i], the first %n of 8  =>  if %n == 8 { all } else {
//       if %n & 4 { 4 lanes }; if %n & 2 { the next 2 }; if %n & 1 { the next } }
//   Masked loads are fast from AVX2 on, and so serve for 3, 5, 6 or 7 lanes. So do AVX-512's
//   stores.
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/loops/lanes/masks.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

static void store_runs(tk_builder *b, MlirOperation store, tk_integers live) {
  for (int start = 0, end = 0; end <= live.count; end++) {
    if (end < live.count && TK_AT(live, end)) continue;
    if (end > start) {
      MlirValue run = tk_slice_lanes(b, tk_operand(store, 3), start, end - start);
      MlirValue place = index_add(b, tk_operand(store, 1), arith_index(b, start));
      vector_store(b, run, tk_operand(store, 0), place);
    }
    start = end + 1;
  }
}

static void store_by_bits(tk_builder *b, MlirOperation store, MlirValue count) {
  MlirValue buffer = tk_operand(store, 0), rest = tk_operand(store, 3);
  int64_t lanes = tk_lanes(tk_type(rest));
  if (tk_range_of(count).high >= lanes) {
    MlirOperation whole = scf_if(b, arith_cmpi_int(b, TK_EQ, count, lanes), (tk_types){0});
    vector_store(b, rest, buffer, tk_operand(store, 1));
    scf_else(b, whole);
  }
  // Each place follows from the last, or LLVM would compute them all ahead of the loops, and spill.
  MlirValue place = tk_operand(store, 1);
  for (int64_t piece = tk_power_of_two_above(lanes) / 2; piece; piece /= 2) {
    MlirValue bit = tk_binary_int(b, "arith.andi", count, piece);
    MlirValue low = tk_slice_lanes(b, rest, 0, piece);
    MlirOperation branch =
        scf_if(b, arith_cmpi_int(b, TK_NE, bit, 0), TK_TYPES(tk_type(low), b->index_type));
    vector_store(b, low, buffer, place);
    MlirValue high = tk_slice_lanes(b, rest, piece, piece);
    scf_yield(b, TK_VALUES(high, tk_binary_int(b, "arith.addi", place, piece)));
    scf_else(b, branch);
    scf_yield(b, TK_VALUES(low, place));
    tk_move_after(b, branch);
    rest = tk_result(branch, 0);
    place = tk_result(branch, 1);
  }
}

static bool split_store(tk_lane_forms *forms, MlirOperation store) {
  tk_builder *b = forms->b;
  tk_lane_mask mask = tk_lane_mask_of(forms, tk_operand(store, 2));
  if (tk_is_constant_mask(mask))
    store_runs(b, store, mask.may);
  else if (tk_is_prefix_mask(mask))
    store_by_bits(b, store, tk_emit_live_count(b, mask));
  else
    return false;
  return true;
}

// Storage of the thread's own is meant to live in registers, which a masked access would prevent.
static bool widen_uneven(tk_builder *b, const tk_target *target, MlirOperation op) {
  tk_access access = tk_access_of(op);
  MlirValue data = access.reads ? tk_result(op, 0) : tk_operand(op, 0);
  int64_t lanes = tk_lanes(tk_type(data)), width = tk_register_lanes(target, tk_type(data));
  bool is_fast =
      access.reads ? tk_has_masked_loads(target, tk_type(data)) : target->baseline->has_masks;
  if (lanes < 2 || lanes >= width || !is_fast || tk_is_alloc_in(tk_definer(access.memref), "local"))
    return false;
  MlirValue live = vector_create_mask(b, width, arith_index(b, lanes));
  MlirValue place = tk_operand(op, access.first_index);
  if (access.writes) {
    vector_maskedstore(b, tk_slice_lanes(b, data, 0, width), access.memref, place, live);
    return true;
  }
  MlirValue zeros = arith_zero(b, tk_vector_type(width, tk_element_type(data)));
  MlirValue loaded = vector_maskedload(b, access.memref, place, live, zeros);
  mlirValueReplaceAllUsesOfWith(data, tk_slice_lanes(b, loaded, 0, lanes));
  return true;
}

static bool fit_accesses(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CPU) return true;
  tk_lane_forms forms = {b};
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops) {
    MlirValue buffer = tk_access_of(op).memref;
    if (!buffer.ptr || !tk_is_flat(buffer) || tk_lanes(tk_element_type(buffer)) ||
        tk_bit_width(tk_type(buffer)) != 8 * tk_byte_size(tk_element_type(buffer)))
      continue;
    tk_move_before(b, op);
    bool is_replaced = tk_is(op, "vector.load") || tk_is(op, "vector.store")
                           ? widen_uneven(b, &run->target, op)
                           : tk_is(op, "vector.maskedstore") && !run->target.baseline->has_masks &&
                                 split_store(&forms, op);
    if (is_replaced) tk_erase(b, op);
  }
  if (forms.masks.count) tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_fit_accesses_pass = {
    .name = "tk-fit-accesses",
    .summary = "Access a part of a CPU's register by a mask or in pieces, whichever is fast",
    .on_function = fit_accesses};
