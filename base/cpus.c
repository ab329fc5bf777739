#include "base/cpus.h"

#include "base/arena.h"
#include "base/integers.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1024 };
// L3 is shared with other cores and other programs, and is little faster than memory when large.
enum { MOST_L3_KIB = 16 * KIB };

enum { X86_64, X86_64_V2, X86_64_V3, X86_64_V4, AARCH64 };

static const tk_baseline baselines[] = {
    [X86_64] = {"x86-64", "x86_64-linux-gnu", "x86-64", 16, 16, 12, .rounds = false},
    [X86_64_V2] = {"x86-64-v2", "x86_64-linux-gnu", "x86-64-v2", 16, 16, 12, .rounds = true,
                   .shuffles_bytes = true},
    [X86_64_V3] = {"x86-64-v3", "x86_64-linux-gnu", "x86-64-v3", 32, 16, 12, .rounds = true,
                   .has_fma = true, .converts_f16 = true, .shuffles_bytes = true},
    [X86_64_V4] = {"x86-64-v4", "x86_64-linux-gnu", "x86-64-v4", 64, 32, 12, .rounds = true,
                   .has_fma = true, .converts_f16 = true, .has_masks = true,
                   .shuffles_bytes = true},
    [AARCH64] = {"aarch64", "aarch64-linux-gnu", "generic", 16, 32, 26, .rounds = true,
                 .max_keeps_nan = true, .has_fma = true, .converts_f16 = true,
                 .shuffles_bytes = true},
};

// The makers' published rates, rounded. Those of the caches are what a stream sustains, which is
// about half of their peak. The model needs their proportions more than their values.
static const tk_core sse = {1, 2, 1, 1, 4, 4, {16, 8, 3}, 3};
static const tk_core skylake = {2, 2, 1, 1, 4, 4, {24, 10, 4}, 3};
static const tk_core golden_cove = {2, 3, 2, 2, 6, 4, {32, 10, 5}, 3};
static const tk_core xeon = {2, 2, 1, 1, 4, 4, {28, 7, 4}, 2};
static const tk_core zen = {2, 2, 1, 2, 5, 4, {28, 18, 6}, 4};
static const tk_core zen4 = {1, 1, 0.5, 1, 4, 4, {28, 18, 6}, 2};  // in two halves of 256 bits
static const tk_core zen5 = {2, 2, 1, 2, 6, 4, {48, 20, 7}, 4};
static const tk_core neon = {2, 2, 1, 2, 4, 4, {24, 10, 5}, 2};
static const tk_core wide_neon = {4, 3, 2, 4, 8, 4, {32, 16, 8}, 4};

// The first row of each baseline stands for it. Names are LLVM's, with a space after each.
static const struct {
  const char *names;
  const tk_core *core;
  int baseline;
  int cache_kib[TK_CACHE_LEVELS];
} chips[] = {
    {"x86-64 core2 penryn ", &sse, X86_64, {32, 256, 4096}},
    {"x86-64-v2 nehalem westmere sandybridge ivybridge silvermont goldmont tremont ",
     &sse,
     X86_64_V2,
     {32, 256, 4096}},
    {"x86-64-v3 ", &skylake, X86_64_V3, {32, 512, 8192}},
    {"haswell broadwell skylake ", &skylake, X86_64_V3, {32, 256, 8192}},
    {"sierraforest ", &skylake, X86_64_V3, {32, 1024, 8192}},
    {"alderlake raptorlake meteorlake arrowlake lunarlake ",
     &golden_cove,
     X86_64_V3,
     {48, 1280, 12288}},
    {"znver1 znver2 znver3 ", &zen, X86_64_V3, {32, 512, 16384}},
    {"x86-64-v4 skylake-avx512 cascadelake cooperlake ", &xeon, X86_64_V4, {32, 1024, 16384}},
    {"icelake-client rocketlake ", &xeon, X86_64_V4, {48, 512, 8192}},
    {"icelake-server tigerlake ", &xeon, X86_64_V4, {48, 1280, 16384}},
    {"sapphirerapids emeraldrapids graniterapids ", &xeon, X86_64_V4, {48, 2048, 16384}},
    {"znver4 ", &zen4, X86_64_V4, {32, 1024, 16384}},
    {"znver5 ", &zen5, X86_64_V4, {48, 1024, 16384}},
    {"aarch64 cortex-a53 cortex-a55 cortex-a72 cortex-a76 cortex-a78 ",
     &neon,
     AARCH64,
     {32, 512, 2048}},
    {"neoverse-n1 neoverse-n2 ", &neon, AARCH64, {64, 1024, 8192}},
    {"neoverse-v1 neoverse-v2 ", &wide_neon, AARCH64, {64, 1024, 16384}},
    {"apple-m1 apple-m2 apple-m3 apple-m4 ", &wide_neon, AARCH64, {128, 3072, 8192}},
};

static const struct {
  const char *names;
  tk_features features;
} extended_chips[] = {
    {"sierraforest alderlake raptorlake meteorlake arrowlake lunarlake ", TK_AVX_VNNI},
    {"cascadelake icelake-client rocketlake icelake-server tigerlake ", TK_AVX512_VNNI},
    {"cooperlake znver4 ", TK_AVX512_VNNI | TK_AVX512_BF16},
    {"sapphirerapids emeraldrapids graniterapids znver5 ",
     TK_AVX_VNNI | TK_AVX512_VNNI | TK_AVX512_BF16},
    {"cortex-a55 cortex-a76 cortex-a78 neoverse-n1 apple-m1 ", TK_NEON_DOTPROD},
    {"neoverse-n2 neoverse-v1 neoverse-v2 apple-m2 apple-m3 apple-m4 ",
     TK_NEON_DOTPROD | TK_NEON_I8MM | TK_NEON_BF16},
};

// The others have to be asked for: the instructions for bf16 flush denormals, and AVX-VNNI has not
// been run.
static const tk_features default_features = TK_AVX512_VNNI | TK_NEON_DOTPROD | TK_NEON_I8MM;

static bool lists(const char *names, const char *name) {
  size_t length = strlen(name);
  for (const char *end; (end = strchr(names, ' ')); names = end + 1)
    if ((size_t)(end - names) == length && memcmp(names, name, length) == 0) return true;
  return false;
}

bool tk_find_cpu(const char *name, tk_cpu *cpu) {
  for (int i = 0; i < TK_COUNT(chips); i++) {
    if (!lists(chips[i].names, name)) continue;
    *cpu = (tk_cpu){&baselines[chips[i].baseline], chips[i].core};
    for (int level = 0; level < TK_CACHE_LEVELS; level++)
      cpu->cache_bytes[level] = (int64_t)chips[i].cache_kib[level] * KIB;
    for (int row = 0; row < TK_COUNT(extended_chips); row++)
      if (lists(extended_chips[row].names, name)) cpu->features = extended_chips[row].features;
    return true;
  }
  return false;
}

tk_features tk_possible_features(const tk_baseline *baseline) {
  switch (baseline - baselines) {
  case X86_64_V3: return TK_AVX_VNNI;
  case X86_64_V4: return TK_AVX_VNNI | TK_AVX512_VNNI | TK_AVX512_BF16;
  case AARCH64: return TK_NEON_DOTPROD | TK_NEON_I8MM | TK_NEON_BF16;
  default: return 0;
  }
}

// Features tell a core's generation, also of a chip that is newer than the table.
static const char *nearest_chip(void) {
#if defined(__x86_64__)
  bool is_amd = __builtin_cpu_is("amd");
  if (__builtin_cpu_supports("x86-64-v4") && is_amd)
    return __builtin_cpu_supports("avx512vp2intersect") ? "znver5" : "znver4";
  if (__builtin_cpu_supports("x86-64-v4")) return "x86-64-v4";
  if (__builtin_cpu_supports("x86-64-v3"))
    return is_amd ? "znver3" : __builtin_cpu_supports("gfni") ? "alderlake" : "x86-64-v3";
  return __builtin_cpu_supports("x86-64-v2") ? "x86-64-v2" : "x86-64";
#elif defined(__aarch64__)
  return "aarch64";
#else
#error "tk builds on x86-64 and AArch64"
#endif
}

static tk_cpu this_cpu;

static void detect_this_cpu(void) {
  static const int queries[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE,
                                _SC_LEVEL3_CACHE_SIZE};
  tk_cpu cpu = {0};
  tk_find_cpu(nearest_chip(), &cpu);
  cpu.features = tk_detect_features() & tk_possible_features(cpu.baseline) & default_features;
  for (int level = 0; level < TK_CACHE_LEVELS; level++) {
    int64_t bytes = sysconf(queries[level]);  // 0 where the C library cannot tell
    if (bytes > 0) cpu.cache_bytes[level] = tk_min(bytes, (int64_t)MOST_L3_KIB * KIB);
  }
  this_cpu = cpu;
}

// Every pass asks, and under a hypervisor each cpuid takes many microseconds.
tk_cpu tk_this_cpu(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, detect_this_cpu);
  return this_cpu;
}
