// A libcuda.so.1 with no GPU behind it, through which tk_side.py sees what the runtime launches.
// Each function that the runtime looks up calls its hook if that is set, and otherwise succeeds.
#include "runtime/drivers/cuda_hip/api.h"

// All parameters are integers or pointers, so one signature with enough of them serves for all.
#define PARAMETERS \
  size_t a, size_t b, size_t c, size_t d, size_t e, size_t f, size_t g, size_t h, size_t i, size_t j
typedef int hook(PARAMETERS);

#define FORWARD(unused, symbol, ...) \
  hook *symbol##_hook;               \
  int symbol(PARAMETERS) { return symbol##_hook ? symbol##_hook(a, b, c, d, e, f, g, h, i, j) : 0; }

GPU_FUNCTIONS(FORWARD)
CUDA_FUNCTIONS(FORWARD)
CUDA_OPTIONAL_FUNCTIONS(FORWARD)
