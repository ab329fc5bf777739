// Plain loops for clang to compile: two peers, and the two that measure the machine.
#include <math.h>
#include <stdint.h>
#include <string.h>

void add(const float *restrict a, const float *restrict b, float *restrict c, int64_t n) {
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++) c[i] = a[i] + b[i];
}

void bias_gelu(const float *restrict x, const float *restrict bias, float *restrict y, int64_t rows,
               int64_t columns) {
#pragma omp parallel for
  for (int64_t r = 0; r < rows; r++) {
    for (int64_t c = 0; c < columns; c++) {
      float v = x[(r * columns) + c] + bias[c];
      y[(r * columns) + c] = 0.5F * v * (1 + erff(v * (float)M_SQRT1_2));
    }
  }
}

// Enough independent chains to fill the pipelines, and few enough to stay in registers.
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 12 };
#endif

// On Intel's chips clang prefers 256 bits. Without min_vector_width it cuts each 512-bit chain in
// two, and the halves spill. A parallel region does not inherit that attribute, so it calls this.
#define DEFINE_CHAINS(name, real)                                                           \
  __attribute__((noinline, min_vector_width(512))) static double name(real factor,          \
                                                                      int64_t steps) {      \
    typedef real vector __attribute__((vector_size(VECTOR_BYTES)));                         \
    vector chains[CHAINS];                                                                  \
    for (int c = 0; c < CHAINS; c++) chains[c] = (vector){0} + (real)c;                     \
    for (int64_t step = 0; step < steps; step++) {                                          \
      _Pragma("clang loop unroll(full)") for (int c = 0; c < CHAINS; c++) chains[c] +=      \
          chains[c] * factor;                                                               \
    }                                                                                       \
    for (int c = 1; c < CHAINS; c++) chains[0] += chains[c];                                \
    real lanes[VECTOR_BYTES / sizeof(real)], total = 0;                                     \
    memcpy(lanes, chains, sizeof lanes);                                                    \
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof(real); lane++) total += lanes[lane]; \
    return total;                                                                           \
  }
DEFINE_CHAINS(chains_f32, float)
DEFINE_CHAINS(chains_f64, double)

// Returns the number of operations done, on elements of `size` bytes. `sink` holds the factor, and
// takes a result, so that nothing is optimized away.
int64_t multiply_and_add(float *sink, int64_t size, int64_t steps) {
  double total = 0;
  int64_t flops = 0;
#pragma omp parallel reduction(+ : total, flops)
  {
    total += size == sizeof(float) ? chains_f32(*sink, steps) : chains_f64(*sink, steps);
    flops += 2 * steps * CHAINS * (VECTOR_BYTES / size);
  }
  sink[1] = (float)total;
  return flops;
}

// The C library may bypass the caches for a long copy, which a loop does not.
void copy_by_library(const float *restrict from, float *restrict to, int64_t n, int64_t threads) {
#pragma omp parallel for
  for (int64_t t = 0; t < threads; t++) {
    int64_t first = n * t / threads, end = n * (t + 1) / threads;
    memcpy(to + first, from + first, (size_t)(end - first) * sizeof *to);
  }
}

// Negating keeps clang from making this a call of memcpy.
void copy_by_loop(const float *restrict from, float *restrict to, int64_t n) {
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++) to[i] = -from[i];
}
