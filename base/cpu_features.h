// The extensions that a CPU may have beyond its baseline, and which of them this machine has. The
// compiler and the runtime both include this, so it needs only the C library.
#ifndef TK_BASE_CPU_FEATURES_H
#define TK_BASE_CPU_FEATURES_H

#include <stddef.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

typedef unsigned tk_features;  // a set of these:
enum {
  TK_AVX_VNNI = 1 << 0,
  TK_AVX512_VNNI = 1 << 1,
  TK_AVX512_BF16 = 1 << 2,
  TK_NEON_DOTPROD = 1 << 3,
  TK_NEON_I8MM = 1 << 4,
  TK_NEON_BF16 = 1 << 5,
  TK_FEATURE_COUNT = 6
};

// As LLVM calls the feature of bit `number`.
static inline const char *tk_feature_name(int number) {
  static const char *const names[TK_FEATURE_COUNT] = {"avxvnni", "avx512vnni", "avx512bf16",
                                                      "dotprod", "i8mm",       "bf16"};
  return names[number];
}

// 0 if there is none of that name.
static inline tk_features tk_feature_named(const char *name, size_t length) {
  for (int i = 0; i < TK_FEATURE_COUNT; i++)
    if (strlen(tk_feature_name(i)) == length && memcmp(tk_feature_name(i), name, length) == 0)
      return 1U << i;
  return 0;
}

// Whether the kernel saves a feature's registers is for the test of its baseline to say.
static inline tk_features tk_detect_features(void) {
#if defined(__x86_64__)
  unsigned last = 0, first_ecx = 0, second_eax = 0, b, c, d;
  __get_cpuid_count(7, 0, &last, &b, &first_ecx, &d);
  if (last >= 1) __get_cpuid_count(7, 1, &second_eax, &b, &c, &d);
  return (second_eax & bit_AVXVNNI ? TK_AVX_VNNI : 0) |
         (first_ecx & bit_AVX512VNNI ? TK_AVX512_VNNI : 0) |
         (second_eax & bit_AVX512BF16 ? TK_AVX512_BF16 : 0);
#elif defined(__aarch64__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? TK_NEON_DOTPROD : 0) |
         (getauxval(AT_HWCAP2) & HWCAP2_I8MM ? TK_NEON_I8MM : 0) |
         (getauxval(AT_HWCAP2) & HWCAP2_BF16 ? TK_NEON_BF16 : 0);
#else
  return 0;
#endif
}

#endif
