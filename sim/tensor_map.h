// The simulator's form of a CUtensorMap, which tells TMA how to cut boxes out of a tensor.
//
// A kernel takes one as a `byval` parameter of 128 bytes, and that is its size in `tk_sim_kernel`.
// For tk_sim_launch, its entry in `parameters` points to the map.
#ifndef TK_SIM_TENSOR_MAP_H
#define TK_SIM_TENSOR_MAP_H

#include <tk/runtime.h>

enum { TK_SIM_TENSOR_MAP_BYTES = 128, TK_SIM_MAX_MAP_RANK = 5 };

// The innermost dimension comes first.
typedef struct {
  uint64_t address;
  uint64_t extents[TK_SIM_MAX_MAP_RANK];
  uint64_t strides[TK_SIM_MAX_MAP_RANK];  // in bytes; the first is an element's size
  uint32_t box[TK_SIM_MAX_MAP_RANK];
  uint32_t rank;
  uint32_t swizzle_bytes;  // 32, 64 or 128; 0 for none
  uint32_t unused;
  uint64_t seal;  // tells an encoded map from other bytes
} tk_sim_tensor_map;
_Static_assert(sizeof(tk_sim_tensor_map) == TK_SIM_TENSOR_MAP_BYTES, "as large as a CUtensorMap");

// Takes the arguments of cuTensorMapEncodeTiled, with the numbers that cuda.h gives its enums:
// `strides` has one fewer than `rank`, and `swizzle` is 1 for 32 bytes up to 3 for 128. What that
// function refuses is a TK_INVALID_ARGUMENT, and so is what the simulator lacks: interleaving,
// element strides other than 1, and filling with NaN. Only the caller can see whether the map
// itself is aligned.
TK_API tk_status tk_sim_encode_tensor_map(tk_sim_tensor_map *map, int data_type, uint32_t rank,
                                          uint64_t address, const uint64_t *extents,
                                          const uint64_t *strides, const uint32_t *box,
                                          const uint32_t *element_strides, int interleave,
                                          int swizzle, int l2_promotion, int fill);

bool sim_is_tensor_map(const tk_sim_tensor_map *map);

#endif
