// Works out a launch's tensor maps, for the CUDA driver and the simulator.
#ifndef TK_RUNTIME_DRIVERS_TENSOR_MAP_H
#define TK_RUNTIME_DRIVERS_TENSOR_MAP_H

#include "runtime/drivers/driver.h"

// The arguments of cuTensorMapEncodeTiled, with its enums' numbers. The innermost dimension is
// first, and has no stride.
typedef struct {
  uint64_t address;
  uint64_t span;  // bytes from the address to the last element's end; 0 if there are no elements
  uint64_t extents[TK_MAX_MAP_RANK], strides[TK_MAX_MAP_RANK - 1];
  uint32_t box[TK_MAX_MAP_RANK], steps[TK_MAX_MAP_RANK];
  uint32_t rank;
  int data_type, swizzle;
} tk_map_description;

// Refuses a map that is misaligned or leaves its buffer. One without elements cannot be encoded, so
// a driver passes zeros for it.
TK_API tk_status tk_describe_tensor_map(const tk_launch *launch, size_t index,
                                        tk_map_description *description);

#endif
