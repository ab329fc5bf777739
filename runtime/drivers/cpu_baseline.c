#include "runtime/drivers/cpu_baseline.h"

#include "runtime/status.h"
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

static const char *const baselines[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

enum { BASIC_ECX, STRUCTURED_EBX, EXTENDED_ECX, SAVED_STATE, WORD_COUNT };
enum { STATE_AVX = 0x06, STATE_AVX512 = 0xe0 };

// The levels of the x86-64 psABI, in order. Wide registers also need the kernel to save them.
static const struct {
  uint8_t level, word;
  uint32_t bits;
  const char *name;
} features[] = {
    {1, BASIC_ECX, bit_SSE3, "SSE3"},
    {1, BASIC_ECX, bit_SSSE3, "SSSE3"},
    {1, BASIC_ECX, bit_SSE4_1, "SSE4.1"},
    {1, BASIC_ECX, bit_SSE4_2, "SSE4.2"},
    {1, BASIC_ECX, bit_POPCNT, "POPCNT"},
    {1, BASIC_ECX, bit_CMPXCHG16B, "CMPXCHG16B"},
    {1, EXTENDED_ECX, bit_LAHF_LM, "LAHF"},
    {2, BASIC_ECX, bit_AVX, "AVX"},
    {2, SAVED_STATE, STATE_AVX, "AVX"},
    {2, STRUCTURED_EBX, bit_AVX2, "AVX2"},
    {2, BASIC_ECX, bit_FMA, "FMA"},
    {2, BASIC_ECX, bit_F16C, "F16C"},
    {2, BASIC_ECX, bit_MOVBE, "MOVBE"},
    {2, STRUCTURED_EBX, bit_BMI, "BMI1"},
    {2, STRUCTURED_EBX, bit_BMI2, "BMI2"},
    {2, EXTENDED_ECX, bit_LZCNT, "LZCNT"},
    {3, STRUCTURED_EBX, bit_AVX512F, "AVX-512"},
    {3, SAVED_STATE, STATE_AVX512, "AVX-512"},
    {3, STRUCTURED_EBX, bit_AVX512BW, "AVX-512BW"},
    {3, STRUCTURED_EBX, bit_AVX512CD, "AVX-512CD"},
    {3, STRUCTURED_EBX, bit_AVX512DQ, "AVX-512DQ"},
    {3, STRUCTURED_EBX, bit_AVX512VL, "AVX-512VL"},
};

tk_cpu_baseline tk_cpu_baseline_detect(void) {
  unsigned words[WORD_COUNT] = {0}, a, b, c, d;
  __get_cpuid(1, &a, &b, &words[BASIC_ECX], &d);
  __get_cpuid_count(7, 0, &a, &words[STRUCTURED_EBX], &c, &d);
  __get_cpuid(0x80000001, &a, &b, &words[EXTENDED_ECX], &d);
  if (words[BASIC_ECX] & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(words[SAVED_STATE]), "=d"(d) : "c"(0));
  for (size_t n = 0; n < TK_COUNT(features); n++) {
    int below = features[n].level - 1;
    if ((words[features[n].word] & features[n].bits) != features[n].bits)
      return (tk_cpu_baseline){below, baselines[below], features[n].name, tk_detect_features()};
  }
  int top = (int)TK_COUNT(baselines) - 1;
  return (tk_cpu_baseline){top, baselines[top], NULL, tk_detect_features()};
}

#else

#if defined(__aarch64__)
static const char *const baselines[] = {"aarch64"};
#else
static const char *const baselines[] = {"an unknown architecture"};
#endif

tk_cpu_baseline tk_cpu_baseline_detect(void) {
  return (tk_cpu_baseline){0, baselines[0], NULL, tk_detect_features()};
}

#endif

static tk_status refuse(const tk_cpu_baseline *machine, const tk_image *image) {
  return tk_fail(TK_UNAVAILABLE, "the code for %s needs %s, but this machine is %s", image->target,
                 image->baseline, machine->name);
}

tk_status tk_cpu_baseline_check(const tk_cpu_baseline *machine, const tk_image *image, int *score) {
  int count = (int)TK_COUNT(baselines), level = 0;
  const char *name = image->baseline;
  size_t length = strcspn(name, "+");
  while (level < count &&
         (strlen(baselines[level]) != length || memcmp(baselines[level], name, length) != 0))
    level++;
  *score = level * (TK_FEATURE_COUNT + 1);
  if (level == count) return refuse(machine, image);
  if (level > machine->level)
    return tk_append(refuse(machine, image), ": it lacks %s", machine->missing);
  for (name += length; *name++; name += length, ++*score) {
    length = strcspn(name, "+");
    if (!(tk_feature_named(name, length) & machine->features))
      return tk_append(refuse(machine, image), ": it lacks %.*s", (int)length, name);
  }
  return TK_OK;
}
