// Capacities are the vendors' own. Rates are their peak figures divided by cores and clock; those
// of L2, and latencies, are round estimates. None was measured with tk.
#include "base/gpus.h"

#include "base/arena.h"
#include "base/integers.h"

enum {
  KIB = 1024,
  REGISTER_STEP = 8,  // a thread's registers come in multiples of this
  THREAD_STEP = 32,
};

// clang-format off
//                          cores  registers, threads, blocks, shared,  instructions, f32, f64, special,  shared, L2,  L2's KiB,
//                                 reserved, a thread's registers       matrix, warpgroups' matrix        memory       latency
static const tk_gpu
    turing =               { 68,   65536, 1024, 16,  64,    0, 255,     128,  64,  2, 16,  512,    0,      64, 24,  6,     5632, 500},  // RTX 2080 Ti
    ampere =               {108,   65536, 2048, 32, 164, 1024, 255,     128,  64, 32, 16, 1024,    0,     128, 32, 10,    40960, 600},  // A100
    small_ampere =         { 82,   65536, 1536, 16, 100, 1024, 255,     128, 128,  2, 16,  512,    0,     128, 20,  7,     6144, 600},  // RTX 3090
    orin =                 { 16,   65536, 1536, 16, 164, 1024, 255,     128, 128,  2, 16, 1024,    0,     128, 24, 10,     4096, 800},  // AGX Orin
    ada =                  {128,   65536, 1536, 24, 100, 1024, 255,     128, 128,  2, 16,  512,    0,     128, 16,  3,    73728, 650},  // RTX 4090
    hopper =               {132,   65536, 2048, 32, 228, 1024, 255,     128, 128, 64, 16, 1280,    0,     128, 28, 14,    51200, 700},  // H100 SXM
    whole_hopper =         {132,   65536, 2048, 32, 228, 1024, 255,     128, 128, 64, 16, 1280, 2048,     128, 28, 14,    51200, 700},
    blackwell =            {148,   65536, 2048, 32, 228, 1024, 255,     128, 128, 64, 16, 1280,    0,     128, 40, 27,   129024, 800},  // B200
    thor =                 { 20,   65536, 1536, 24, 228, 1024, 255,     128, 128,  2, 16, 1024,    0,     128, 32,  9,    32768, 800},  // AGX Thor
    small_blackwell =      {170,   65536, 1536, 24, 100, 1024, 255,     128, 128,  2, 16,  512,    0,     128, 16,  4,    98304, 750},  // RTX 5090
    spark =                { 48,   65536, 1536, 24, 100, 1024, 255,     128, 128,  2, 16,  512,    0,     128, 16,  2.5,  24576, 900},  // GB10
    vega =                 { 60,   65536, 2560, 16,  64,    0, 256,      96,  64,  4, 16,    0,    0,     128, 16,  7,     4096, 600},  // Radeon VII
    cdna1 =                {120,   65536, 2560, 16,  64,    0, 256,      96,  64, 32, 16,  512,    0,     128, 16,  7,     8192, 700},  // MI100
    cdna2 =                {104,  131072, 2048, 16,  64,    0, 512,     160, 128, 64, 16,  512,    0,     128, 32,  9,     8192, 700},  // MI210
    cdna3 =                {304,  131072, 2048, 16,  64,    0, 512,     160, 128, 64, 16, 1024,    0,     128, 32,  8,    32768, 800},  // MI300X
    cdna4 =                {256,  131072, 2048, 16, 160,    0, 512,     160, 128, 64, 32, 1024,    0,     256, 32, 13,    32768, 800},  // MI355X
    rdna =                 { 60,   65536, 1024, 16,  64,    0, 256,      96,  64,  2, 16,    0,    0,     128, 20,  4,     4096, 700},  // RX 6800
    small_rdna =           { 16,   65536, 1024, 16,  64,    0, 256,      96,  64,  2, 16,    0,    0,     128, 24,  3,     2048, 900};  // Radeon 890M
const tk_gpu
    tk_unknown_gpu =       { 32,   65536, 1024, 16,  64,    0, 255,      96,  64,  2, 16,  256,    0,      64, 20,  5,     2048, 700};
// clang-format on

// PTX for sm_75 runs on all the others.
static const tk_gpu_chip cuda_chips[] = {
    {"sm_75", 63, 32, &turing},
    {"sm_80", 70, 32, &ampere},
    {"sm_86", 71, 32, &small_ampere},
    {"sm_87", 74, 32, &orin},
    {"sm_89", 78, 32, &ada},
    {"sm_90", 78, 32, &hopper},
    {"sm_90a", 80, 32, &whole_hopper},
    {"sm_100", 86, 32, &blackwell},
    {"sm_100a", 86, 32, &blackwell},
    {"sm_103", 88, 32, &blackwell},
    {"sm_110", 90, 32, &thor},
    {"sm_120", 87, 32, &small_blackwell},
    {"sm_120a", 87, 32, &small_blackwell},
    {"sm_121", 88, 32, &spark},
};

// A code object runs on its own processor alone.
static const tk_gpu_chip rocm_chips[] = {
    {"gfx942", 9402, 64, &cdna3},        {"gfx900", 9000, 64, &vega},
    {"gfx906", 9006, 64, &vega},         {"gfx908", 9008, 64, &cdna1},
    {"gfx90a", 9010, 64, &cdna2},        {"gfx950", 9500, 64, &cdna4},
    {"gfx1010", 10100, 32, &rdna},       {"gfx1030", 10300, 32, &rdna},
    {"gfx1031", 10301, 32, &rdna},       {"gfx1032", 10302, 32, &rdna},
    {"gfx1100", 11000, 32, &rdna},       {"gfx1101", 11001, 32, &rdna},
    {"gfx1102", 11002, 32, &rdna},       {"gfx1103", 11003, 32, &small_rdna},
    {"gfx1150", 11500, 32, &small_rdna}, {"gfx1151", 11501, 32, &rdna},
    {"gfx1200", 12000, 32, &rdna},       {"gfx1201", 12001, 32, &rdna},
};

const tk_gpu_chip *tk_cuda_chip_at(int number) {
  return number < TK_COUNT(cuda_chips) ? &cuda_chips[number] : NULL;
}

const tk_gpu_chip *tk_rocm_chip_at(int number) {
  return number < TK_COUNT(rocm_chips) ? &rocm_chips[number] : NULL;
}

static int64_t rounded_up(int64_t count, int64_t step) {
  return tk_ceil_div(tk_max(count, 1), step) * step;
}

int64_t tk_resident_blocks(const tk_gpu *gpu, tk_gpu_block block) {
  if (block.registers > gpu->thread_registers) return 0;
  int64_t threads = rounded_up(block.threads, THREAD_STEP);
  int64_t by_registers = gpu->registers / (threads * rounded_up(block.registers, REGISTER_STEP));
  int64_t by_shared =
      (int64_t)gpu->shared_kib * KIB / tk_max(block.shared_bytes + gpu->reserved_bytes, 1);
  return tk_min(tk_min(gpu->blocks, gpu->threads / threads), tk_min(by_registers, by_shared));
}

int64_t tk_register_budget(const tk_gpu *gpu, int64_t threads, int64_t blocks) {
  int64_t each = gpu->registers / (rounded_up(threads, THREAD_STEP) * blocks);
  return tk_min(each / REGISTER_STEP * REGISTER_STEP, gpu->thread_registers);
}
