#include "base/instructions.h"

#include <limits.h>
#include <string.h>
#include <tk/abi.h>

const tk_dot_type_info tk_dot_types[TK_DOT_TYPES] = {
    [TK_DOT_U8] = {"u8", 8, 0, UINT8_MAX},
    [TK_DOT_S8] = {"s8", 8, INT8_MIN, INT8_MAX},
    [TK_DOT_S16] = {"s16", 16, INT16_MIN, INT16_MAX},
    [TK_DOT_BF16] = {"bf16", 16},
    [TK_DOT_F16] = {"f16", 16},
};

#define U8_U8 {TK_DOT_U8, TK_DOT_U8}
#define U8_S8 {TK_DOT_U8, TK_DOT_S8}
#define S8_U8 {TK_DOT_S8, TK_DOT_U8}
#define S8_S8 {TK_DOT_S8, TK_DOT_S8}
#define SMALL_U8_S8 {TK_DOT_U8, TK_DOT_S8, .has_small_pairs = true}
#define S16 {TK_DOT_S16, TK_DOT_S16}
#define BF16 {TK_DOT_BF16, TK_DOT_BF16}
#define F16 {TK_DOT_F16, TK_DOT_F16}
#define X86(intrinsic) TK_CPU, "llvm.x86." intrinsic, "x86_64"
#define NEON(intrinsic) TK_CPU, "llvm.aarch64.neon." intrinsic, "aarch64"

// Within a kind, the wider come first.
static const tk_dot_instruction rows[] = {
    {"vpdpbusd", U8_S8, 16, TK_SUMS_FIRST, X86("avx512.vpdpbusd.512"), TK_AVX512_VNNI},
    {"vpdpbusd", U8_S8, 8, TK_SUMS_FIRST, X86("avx512.vpdpbusd.256"), TK_AVX512_VNNI},
    {"vpdpbusd", U8_S8, 8, TK_SUMS_FIRST, X86("avx512.vpdpbusd.256"), TK_AVX_VNNI},
    {"vpdpwssd", S16, 16, TK_SUMS_FIRST, X86("avx512.vpdpwssd.512"), TK_AVX512_VNNI},
    {"vpdpwssd", S16, 8, TK_SUMS_FIRST, X86("avx512.vpdpwssd.256"), TK_AVX512_VNNI},
    {"vpdpwssd", S16, 8, TK_SUMS_FIRST, X86("avx512.vpdpwssd.256"), TK_AVX_VNNI},
    {"vpmaddubsw", SMALL_U8_S8, 16, TK_PAIR_SUMS, X86("avx512.pmaddubs.w.512")},
    {"vpmaddubsw", SMALL_U8_S8, 8, TK_PAIR_SUMS, X86("avx2.pmadd.ub.sw")},
    {"pmaddubsw", SMALL_U8_S8, 4, TK_PAIR_SUMS, X86("ssse3.pmadd.ub.sw.128"), .needs_ssse3 = true},
    {"vpmaddwd", S16, 16, TK_NO_SUMS, X86("avx512.pmaddw.d.512")},
    {"vpmaddwd", S16, 8, TK_NO_SUMS, X86("avx2.pmadd.wd")},
    {"pmaddwd", S16, 4, TK_NO_SUMS, X86("sse2.pmadd.wd")},
    {"vdpbf16ps", BF16, 16, TK_SUMS_FIRST, X86("avx512bf16.dpbf16ps.512"), TK_AVX512_BF16},
    {"vdpbf16ps", BF16, 8, TK_SUMS_FIRST, X86("avx512bf16.dpbf16ps.256"), TK_AVX512_BF16},

    {"sdot", S8_S8, 4, TK_SUMS_FIRST, NEON("sdot"), TK_NEON_DOTPROD},
    {"udot", U8_U8, 4, TK_SUMS_FIRST, NEON("udot"), TK_NEON_DOTPROD},
    {"usdot", U8_S8, 4, TK_SUMS_FIRST, NEON("usdot"), TK_NEON_I8MM},
    {"bfdot", BF16, 4, TK_SUMS_FIRST, NEON("bfdot"), TK_NEON_BF16},

    {"dp4a", S8_S8, 1, TK_SUMS_LAST, TK_CUDA, "llvm.nvvm.idp4a.s.s"},
    {"dp4a", U8_S8, 1, TK_SUMS_LAST, TK_CUDA, "llvm.nvvm.idp4a.u.s"},
    {"dp4a", U8_U8, 1, TK_SUMS_LAST, TK_CUDA, "llvm.nvvm.idp4a.u.u"},
};

enum { AMPERE = 70, CDNA2 = 9010, RDNA1 = 10100 };  // in a target's `version`

#define MMA_SYNC(intrinsic) 32, 8, "llvm.nvvm.mma." intrinsic, TK_CUDA, AMPERE, INT_MAX, true
#define MFMA(intrinsic) 64, 16, "llvm.amdgcn.mfma." intrinsic, TK_ROCM, CDNA2, RDNA1

static const tk_matrix_instruction matrix_rows[] = {
    {"m16n8k16", F16, MMA_SYNC("m16n8k16.row.col.f32.f32")},
    {"m16n8k16", BF16, MMA_SYNC("m16n8k16.row.col.bf16")},
    {"m16n8k32", S8_S8, MMA_SYNC("m16n8k32.row.col.s8")},
    {"m16n8k32", S8_U8, MMA_SYNC("m16n8k32.row.col.s8.u8")},
    {"m16n8k32", U8_S8, MMA_SYNC("m16n8k32.row.col.u8.s8")},
    {"m16n8k32", U8_U8, MMA_SYNC("m16n8k32.row.col.u8")},
    {"m16n16k16", F16, MFMA("f32.16x16x16f16")},
    {"m16n16k16", BF16, MFMA("f32.16x16x16bf16.1k")},
};

static const tk_cooperative_instruction cooperative_rows[] = {
    {F16, TK_VULKAN_MATRIX_SIDE, TK_VULKAN},  // OpCooperativeMatrixMulAddKHR
};

const tk_dot_instruction *tk_dot_instruction_at(int number) {
  return number < TK_COUNT(rows) ? &rows[number] : NULL;
}

bool tk_has_dot_instruction(const tk_target *target, const tk_dot_instruction *row) {
  if (row->backend != target->backend) return false;
  if (row->backend != TK_CPU) return true;
  const tk_baseline *baseline = target->baseline;
  return strncmp(baseline->triple, row->architecture, strlen(row->architecture)) == 0 &&
         4 * row->lanes <= baseline->vector_bytes && !(row->feature & ~target->cpu.features) &&
         (!row->needs_ssse3 || baseline->shuffles_bytes);
}

const tk_dot_instruction *tk_find_dot_instruction(const tk_target *target, tk_dot_kind kind,
                                                  int64_t lanes) {
  const tk_dot_instruction *best = NULL;
  for (int i = 0; i < TK_COUNT(rows); i++) {
    const tk_dot_instruction *row = &rows[i];
    if (row->kind.left != kind.left || row->kind.right != kind.right ||
        row->kind.has_small_pairs > kind.has_small_pairs || !tk_has_dot_instruction(target, row))
      continue;
    if (!best || (row->form == best->form && row->lanes < best->lanes && row->lanes >= lanes))
      best = row;
  }
  return best;
}

int tk_dot_instruction_count(const tk_dot_instruction *row) {
  return row->form == TK_PAIR_SUMS ? 3 : row->form == TK_NO_SUMS ? 2 : 1;
}

static bool takes(const tk_matrix_instruction *row, tk_dot_kind kind) {
  return row->kind.left == kind.left && row->kind.right == kind.right;
}

const tk_matrix_instruction *tk_find_matrix_instruction(const tk_target *target, tk_dot_kind kind) {
  for (int i = 0; i < TK_COUNT(matrix_rows); i++) {
    const tk_matrix_instruction *row = &matrix_rows[i];
    if (takes(row, kind) && row->backend == target->backend &&
        target->version >= row->first_version && target->version < row->end_version)
      return row;
  }
  return NULL;
}

const tk_matrix_instruction *tk_matrix_instruction_named(const char *shape, tk_dot_kind kind) {
  for (int i = 0; i < TK_COUNT(matrix_rows); i++)
    if (takes(&matrix_rows[i], kind) && strcmp(matrix_rows[i].shape, shape) == 0)
      return &matrix_rows[i];
  return NULL;
}

const tk_cooperative_instruction *tk_find_cooperative_instruction(const tk_target *target,
                                                                  tk_dot_kind kind) {
  for (int i = 0; i < TK_COUNT(cooperative_rows); i++) {
    const tk_cooperative_instruction *row = &cooperative_rows[i];
    if (row->kind.left == kind.left && row->kind.right == kind.right &&
        row->backend == target->backend)
      return row;
  }
  return NULL;
}
