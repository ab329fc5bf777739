#include "base/target.h"

#include "base/gpus.h"
#include "base/integers.h"

#include <string.h>

enum { KIB = 1024, LEAST_LATER_KIB = 99 };

static const tk_target families[] = {
    {"cpu", .backend = TK_CPU, .block_threads = 1, .max_threads = 1024,
     .shared_bytes = INT64_C(1024) * KIB, .local_bytes = INT64_C(1024) * KIB,
     .small_bytes = INT64_C(64) * KIB},
#define GPU                                                                  \
  .vector_bytes = 16, .max_threads = 1024, .local_bytes = INT64_C(64) * KIB, \
  .small_bytes = INT64_C(4) * KIB, .gpu = &tk_unknown_gpu
    // 128 threads are all that Vulkan promises. Its shared limit is the device's, checked at the
    // call.
    {"gpu", .backend = TK_PORTABLE_GPU, GPU, .block_threads = 128,
     .shared_bytes = INT64_C(64) * KIB, .sure_shared_bytes = INT64_C(16) * KIB},
    {"cuda", .backend = TK_CUDA, GPU, .block_threads = 256, .aligns_vectors = true},
    {"rocm", .backend = TK_ROCM, GPU, .block_threads = 256, .aligns_vectors = true},
    {"vulkan", .backend = TK_VULKAN, GPU, .block_threads = 128, .shared_bytes = INT64_C(64) * KIB,
     .sure_shared_bytes = INT64_C(16) * KIB, .aligns_vectors = true},
    {"opencl", .backend = TK_OPENCL, GPU, .block_threads = 128, .shared_bytes = INT64_C(32) * KIB,
     .sure_shared_bytes = INT64_C(32) * KIB},
    {"metal", .backend = TK_METAL, GPU, .block_threads = 256, .shared_bytes = INT64_C(32) * KIB,
     .sure_shared_bytes = INT64_C(32) * KIB},
#undef GPU
};

static const struct {
  const char *alias, *family;
} aliases[] = {{"llvm", "cpu"}, {"nvptx", "cuda"}};

const char *tk_spell_features(tk_arena *arena, tk_features features, const char *separator) {
  tk_bytes text = {0};
  for (int i = 0; i < TK_FEATURE_COUNT; i++)
    if (features >> i & 1)
      tk_append_format(arena, &text, "%s+%s", text.count ? separator : "", tk_feature_name(i));
  return text.count ? text.items : "";
}

// `names` are empty, or like "+dotprod+i8mm".
static const char *add_features(tk_arena *arena, const char *names, tk_target *target) {
  tk_features possible = tk_possible_features(target->baseline);
  for (size_t length; *names++; names += length) {
    length = strcspn(names, "+");
    tk_features feature = tk_feature_named(names, length);
    if (!(feature & possible))
      return tk_format(arena, "%s has no feature '%.*s'; it takes %s", target->baseline->name,
                       (int)length, names,
                       possible ? tk_spell_features(arena, possible, ", ") : "none");
    target->named_features |= feature;
  }
  target->cpu.features |= target->named_features;
  return NULL;
}

static const char *choose_cpu(tk_arena *arena, tk_target *target) {
  const char *features = target->chip ? target->chip + strcspn(target->chip, "+") : "";
  if (*features)
    target->chip = tk_format(arena, "%.*s", (int)(features - target->chip), target->chip);
  if (target->chip && strcmp(target->chip, "native") == 0) target->chip = NULL;
  if (!target->chip)
    target->cpu = tk_this_cpu();
  else if (!tk_find_cpu(target->chip, &target->cpu))
    return tk_format(arena,
                     "unknown CPU '%s'; name one as LLVM does (znver3, skylake-avx512), or its "
                     "baseline: x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64",
                     target->chip);
  target->baseline = target->cpu.baseline;
  target->vector_bytes = target->baseline->vector_bytes;
  return add_features(arena, features, target);
}

static void take_chip(tk_target *target, const tk_gpu_chip *chip) {
  target->gpu = chip->gpu;
  target->processor = chip->name;
  target->version = chip->version;
  target->warp_threads = chip->warp_threads;
  target->has_warpgroups = chip->gpu->warpgroup_matrix > 0;
  target->shared_bytes = (int64_t)chip->gpu->shared_kib * KIB - chip->gpu->reserved_bytes;
  // PTX also runs on later chips, some of which have less. Code for warpgroups runs on no other.
  target->sure_shared_bytes = target->has_warpgroups
                                  ? target->shared_bytes
                                  : tk_min(target->shared_bytes, (int64_t)LEAST_LATER_KIB * KIB);
}

static const char *choose_gpu(tk_arena *arena, tk_target *target) {
  tk_bytes known = {0};
  for (int i = 0;; i++) {
    const tk_gpu_chip *chip = target->backend == TK_CUDA ? tk_cuda_chip_at(i) : tk_rocm_chip_at(i);
    if (!chip) break;
    if (!target->chip || strcmp(chip->name, target->chip) == 0) {
      take_chip(target, chip);
      return NULL;
    }
    tk_append_format(arena, &known, "%s%s", known.count ? ", " : "", chip->name);
  }
  return tk_format(arena, "unknown %s chip '%s'; expected one of %s",
                   target->backend == TK_CUDA ? "CUDA" : "ROCm", target->chip, known.items);
}

static const char *choose_chip(tk_arena *arena, tk_target *target) {
  if (target->backend == TK_CPU) return choose_cpu(arena, target);
  if (target->backend == TK_CUDA || target->backend == TK_ROCM) return choose_gpu(arena, target);
  return target->chip ? tk_format(arena, "target '%s' takes no chip name", target->family) : NULL;
}

const char *tk_target_parse(tk_arena *arena, const char *text, tk_target *target) {
  char *copy = tk_format(arena, "%s", text);
  char *chip = strchr(copy, ':');
  if (chip) *chip++ = '\0';
  const char *family = copy;
  for (int i = 0; i < TK_COUNT(aliases); i++)
    if (strcmp(aliases[i].alias, family) == 0) family = aliases[i].family;
  for (int i = 0; i < TK_COUNT(families); i++) {
    if (strcmp(families[i].family, family) != 0) continue;
    *target = families[i];
    target->chip = chip;
    return choose_chip(arena, target);
  }
  return tk_format(arena,
                   "unknown target '%s'; expected cpu[:name], gpu, cuda[:sm_XX], rocm[:gfxXXX], "
                   "vulkan, opencl or metal",
                   text);
}

// ROCm code suits one processor, so it is always for a chip.
static const char *chip_of(const tk_target *target) {
  return target->backend == TK_ROCM ? target->processor : target->chip;
}

const char *tk_target_name(tk_arena *arena, const tk_target *target) {
  const char *chip = chip_of(target);
  if (target->named_features)
    return tk_format(arena, "%s:%s%s", target->family, chip ? chip : "native",
                     tk_spell_features(arena, target->named_features, ""));
  return chip ? tk_format(arena, "%s:%s", target->family, chip) : target->family;
}

int tk_target_fit(const tk_target *target, const tk_target *audience) {
  if (audience->backend == TK_PORTABLE_GPU) return target->backend == TK_CPU ? 0 : 1;
  if (audience->backend != target->backend) return 0;
  if (!audience->chip) return 2;
  if (chip_of(target) && strcmp(audience->chip, chip_of(target)) == 0) return 4;
  return target->baseline && strcmp(audience->chip, target->baseline->name) == 0 ? 3 : 0;
}
