// Lowers tk.dot to the target's instruction, which also takes the addition that follows. Where the
// target has none, and for tk.pack, it writes plain arithmetic.
//   %d = tk.dot u8 s8 %a, %b : vector<16xi32>;  %s = arith.addi %sums, %d
//     =>  %s = llvm.call_intrinsic "llvm.x86.avx512.vpdpbusd.512"(%sums, %a, %b)
#include "passes/targets/lower_dots.h"

#include "base/integers.h"
#include "dialect/dots.h"
#include "passes/gpu/lowering.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

#define FEATURES "tk.features"

tk_features tk_used_features(MlirOperation kernels) {
  tk_features used = 0;
  const char *name = kernels.ptr ? tk_string_of(kernels, FEATURES) : "";
  for (size_t length; *name++; name += length) {
    length = strcspn(name, "+");
    used |= tk_feature_named(name, length);
  }
  return used;
}

static void note_feature(tk_builder *b, MlirOperation kernels, tk_features feature) {
  const char *names = tk_spell_features(b->arena, tk_used_features(kernels) | feature, "");
  if (feature) tk_set(kernels, FEATURES, tk_string_attr(b->context, names));
}

static MlirValue add(tk_builder *b, MlirValue sums, MlirValue more) {
  bool is_float = mlirTypeIsAFloat(tk_scalar_type(tk_type(more)));
  return sums.ptr ? tk_binary(b, is_float ? "arith.addf" : "arith.addi", sums, more) : more;
}

// --- Plain arithmetic ----------------------------------------------------------------------------

static MlirValue factor_in(tk_builder *b, MlirValue word, tk_dot_type type, int number) {
  int bits = tk_dot_types[type].bits;
  MlirValue top = tk_binary_int(b, "arith.shli", word, 32 - (number + 1) * bits);
  if (type != TK_DOT_BF16)
    return tk_binary_int(b, type == TK_DOT_U8 ? "arith.shrui" : "arith.shrsi", top, 32 - bits);
  top = tk_binary_int(b, "arith.andi", top, -(INT64_C(1) << bits));
  return tk_convert(b, "arith.bitcast", top, mlirF32TypeGet(b->context));
}

static MlirValue spell_out(tk_builder *b, MlirOperation dot, MlirValue sums) {
  tk_dot_kind kind = tk_kind_of_dot(dot);
  for (int i = 0; i < tk_dot_depth(kind); i++) {
    MlirValue left = factor_in(b, tk_operand(dot, 0), kind.left, i);
    MlirValue right = factor_in(b, tk_operand(dot, 1), kind.right, i);
    sums = add(b, sums,
               tk_binary(b, kind.left == TK_DOT_BF16 ? "arith.mulf" : "arith.muli", left, right));
  }
  return sums;
}

static void lower_pack(tk_builder *b, MlirOperation pack) {
  tk_move_before(b, pack);
  tk_values factors = tk_operands(b->arena, pack, 0);
  int bits = 32 / factors.count;
  MlirValue word = {0};
  TK_EACH (factor, factors) {
    MlirValue part = tk_convert(b, "arith.bitcast", factor, tk_integer_type(b, bits));
    part = tk_convert(b, "arith.extui", part, tk_integer_type(b, 32));
    part = tk_binary_int(b, "arith.shli", part, (int64_t)factor_at * bits);
    word = word.ptr ? tk_binary(b, "arith.ori", word, part) : part;
  }
  tk_replace(b, pack, TK_VALUES(word));
}

// --- Instructions --------------------------------------------------------------------------------

static MlirValue call(tk_builder *b, const tk_dot_instruction *row, MlirType type,
                      tk_values operands) {
  return tk_result(llvm_call_intrinsic(b, row->intrinsic, operands, TK_TYPES(type)), 0);
}

static MlirValue as_factors(tk_builder *b, const tk_dot_instruction *row, MlirValue words) {
  int depth = tk_dot_depth(row->kind);
  MlirType factor =
      row->kind.left == TK_DOT_BF16 ? mlirBF16TypeGet(b->context) : tk_integer_type(b, 32 / depth);
  return TK_VALUE(b, tk_vector_type((int64_t)row->lanes * depth, factor), "llvm.bitcast",
                  TK_VALUES(words));
}

static MlirValue run_instruction(tk_run *run, const tk_dot_instruction *row, MlirValue sums,
                                 MlirValue left, MlirValue right) {
  tk_builder *b = &run->builder;
  MlirType type = tk_type(sums);
  if (row->form == TK_SUMS_LAST) return call(b, row, type, TK_VALUES(left, right, sums));
  left = as_factors(b, row, left);
  right = as_factors(b, row, right);
  if (row->form == TK_SUMS_FIRST) return call(b, row, type, TK_VALUES(sums, left, right));
  if (row->form == TK_PAIR_SUMS) {
    MlirType pairs = tk_vector_type(2 * (int64_t)row->lanes, tk_integer_type(b, 16));
    left = call(b, row, pairs, TK_VALUES(left, right));
    right = arith_int(b, pairs, 1);
    row = tk_find_dot_instruction(&run->target, (tk_dot_kind){TK_DOT_S16, TK_DOT_S16}, row->lanes);
  }
  return add(b, sums, call(b, row, type, TK_VALUES(left, right)));
}

// The lanes from `first` on, as the instruction takes them. Those past the end are zeros.
static MlirValue piece_of(tk_builder *b, const tk_dot_instruction *row, MlirValue whole,
                          int64_t first) {
  int64_t lanes = tk_lanes(tk_type(whole));
  if (row->lanes == 1) return lanes ? vector_extract(b, whole, first) : whole;
  if (!lanes) return vector_broadcast(b, row->lanes, whole);
  if (first + row->lanes <= lanes) return tk_slice_lanes(b, whole, first, row->lanes);
  tk_integers picks = {0};
  for (int64_t lane = first; picks.count < row->lanes; lane++)
    TK_PUSH(b->arena, picks, tk_min(lane, lanes));
  return vector_shuffle(b, whole, arith_zero(b, tk_type(whole)), picks);
}

static MlirValue run_in_pieces(tk_run *run, const tk_dot_instruction *row, MlirOperation dot,
                               MlirValue sums) {
  tk_builder *b = &run->builder;
  MlirType type = tk_type(tk_result(dot, 0));
  int64_t lanes = tk_lanes(type);
  if (!sums.ptr) sums = arith_zero(b, type);
  tk_values pieces = {0};
  for (int64_t first = 0; first < tk_max(lanes, 1); first += row->lanes) {
    MlirValue so_far = piece_of(b, row, sums, first);
    MlirValue left = piece_of(b, row, tk_operand(dot, 0), first);
    MlirValue right = piece_of(b, row, tk_operand(dot, 1), first);
    TK_PUSH(b->arena, pieces, run_instruction(run, row, so_far, left, right));
  }
  if (row->lanes == 1) return lanes ? vector_from_elements(b, pieces) : TK_AT(pieces, 0);
  return lanes ? tk_concatenate(b, pieces, lanes) : vector_extract(b, TK_AT(pieces, 0), 0);
}

static void lower_dot(tk_run *run, MlirOperation kernel, MlirOperation dot) {
  tk_builder *b = &run->builder;
  tk_ops users = tk_users(b->arena, tk_result(dot, 0));
  MlirOperation last = dot;
  MlirValue sums = {0};
  if (users.count == 1 && tk_parent(TK_AT(users, 0)).ptr == tk_parent(dot).ptr &&
      (tk_is(TK_AT(users, 0), "arith.addi") || tk_is(TK_AT(users, 0), "arith.addf"))) {
    last = TK_AT(users, 0);
    sums = tk_operand(last, tk_same(tk_operand(last, 0), tk_result(dot, 0)));
  }
  tk_move_before(b, last);
  const tk_dot_instruction *row = tk_find_dot_instruction(&run->target, tk_kind_of_dot(dot),
                                                          tk_lanes(tk_type(tk_result(dot, 0))));
  if (row) note_feature(b, tk_parent(kernel), row->feature);
  tk_replace(b, last,
             TK_VALUES(row ? run_in_pieces(run, row, dot, sums) : spell_out(b, dot, sums)));
  if (last.ptr != dot.ptr) tk_erase(b, dot);
}

static bool lower_dots(tk_run *run, MlirOperation kernel) {
  tk_ops ops = tk_collect(run->builder.arena, kernel, "tk.dot");
  TK_EACH (dot, ops) lower_dot(run, kernel, dot);
  ops = tk_collect(run->builder.arena, kernel, "tk.pack");
  TK_EACH (pack, ops) lower_pack(&run->builder, pack);
  return true;
}

const tk_pass tk_lower_dots_pass = {.name = "tk-lower-dots",
                                    .summary = "Lower tk.dot to the target's dot instructions",
                                    .needs_llvm = true,
                                    .on_kernel = lower_dots};
