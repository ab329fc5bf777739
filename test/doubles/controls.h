// Stand-ins for libcuda and libamdhip64, which run kernels in the simulator. Where the real library
// gives an error, so do they; where it would go wrong in silence, they print why and abort.
//
// They read these variables at their first call:
//
//   TK_DOUBLE_CUDA_CHIPS      a device for each: "sm_80,sm_90"
//   TK_DOUBLE_HIP_CHIPS       "gfx942:sramecc+:xnack-,gfx1100,gfx90a:sramecc+:xnack-"
//   TK_DOUBLE_CUDA_VERSION    as cuDriverGetVersion counts: 13000
//   TK_DOUBLE_HIP_VERSION     counted likewise: 6020
//   TK_DOUBLE_MEMORY          each device's bytes
//   TK_DOUBLE_KERNEL_THREADS  the largest block that a kernel's registers allow: 1024
//   TK_DOUBLE_FAIL            "cuInit:34" makes every call of that function give that error
#ifndef TK_TEST_DOUBLES_CONTROLS_H
#define TK_TEST_DOUBLES_CONTROLS_H

#include "sim/tensor_map.h"
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  size_t allocations, modules, streams, events;  // that are live
  size_t queued;                                 // launches and copies that have not run
  size_t calls, waits, allocations_made;         // so far
  unsigned grid[3], dynamic_shared_bytes;        // of the last launch
  char code_chip[16];                            // of the last module loaded
  size_t tensor_map_count;                       // encoded so far
  tk_sim_tensor_map tensor_map;                  // the last of those
} double_state;

typedef struct double_graph double_graph;

// Each library exports one, as `double_controls`.
typedef struct {
  double_state (*state)(void);
  // Whether this thread's context, device, capture mode and last error are as they began.
  bool (*thread_is_untouched)(void);
  // Lets `spared` calls through, and fails the next. `failed` then names it; before, it gives NULL.
  void (*inject)(size_t spared, int error);
  const char *(*failed)(void);

  // What another library in the process might do. Destroying a stream does not wait.
  void *(*create_stream)(int device, bool is_blocking);
  void (*destroy_stream)(void *stream);
  void (*begin_capture)(void *stream);
  double_graph *(*end_capture)(void *stream);  // NULL if something spoilt it
  void (*replay)(const double_graph *graph, void *stream);
  // Its user objects go once its launches have run. Before HIP 6.3 they go when the capture ends.
  void (*destroy_graph)(double_graph *graph);
  // Lets every device use the allocation.
  void (*make_managed)(const void *pointer);
} double_control_table;

#endif
