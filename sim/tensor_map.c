// The rules are those of cuTensorMapEncodeTiled's manual.
#include "sim/tensor_map.h"

#include <inttypes.h>

enum { GRAIN = 16, MAX_BOX_SIDE = 256, MAX_SWIZZLE = 3, MAX_PROMOTION = 3 };
#define SEAL UINT64_C(0x70616d2d6d69732e)
#define REFUSE(...) tk_status_create(TK_INVALID_ARGUMENT, "bad tensor map: " __VA_ARGS__)

// In the order of CUtensorMapDataType.
static const uint8_t element_sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};

static tk_status check_dimension(const tk_sim_tensor_map *map, uint32_t d) {
  if (map->extents[d] < 1 || map->extents[d] > UINT64_C(1) << 32)
    return REFUSE("dimension %u has the extent %" PRIu64 ", which is not from 1 to 2^32", d,
                  map->extents[d]);
  if (d > 0 && (map->strides[d] % GRAIN || map->strides[d] >> 40))
    return REFUSE("dimension %u has a stride of %" PRIu64
                  " bytes, which is not a multiple of 16 below 2^40",
                  d, map->strides[d]);
  if (map->box[d] < 1 || map->box[d] > MAX_BOX_SIDE)
    return REFUSE("side %u of the box is %u, which is not from 1 to 256", d, map->box[d]);
  return TK_OK;
}

static tk_status check_map(const tk_sim_tensor_map *map) {
  if (map->address % GRAIN)
    return REFUSE("the address 0x%" PRIx64 " is not a multiple of 16", map->address);
  for (uint32_t d = 0; d < map->rank; d++) {
    tk_status status = check_dimension(map, d);
    if (status) return status;
  }
  uint64_t row = map->box[0] * map->strides[0];
  if (row % GRAIN)
    return REFUSE("a row of the box has %" PRIu64 " bytes, which is not a multiple of 16", row);
  if (map->swizzle_bytes && row > map->swizzle_bytes)
    return REFUSE("a row of the box has %" PRIu64 " bytes, which is more than the swizzle's %u",
                  row, map->swizzle_bytes);
  return TK_OK;
}

tk_status tk_sim_encode_tensor_map(tk_sim_tensor_map *map, int data_type, uint32_t rank,
                                   uint64_t address, const uint64_t *extents,
                                   const uint64_t *strides, const uint32_t *box,
                                   const uint32_t *element_strides, int interleave, int swizzle,
                                   int l2_promotion, int fill) {
  *map = (tk_sim_tensor_map){address, .rank = rank};
  if (data_type < 0 || data_type >= (int)sizeof element_sizes)
    return REFUSE("the simulator has no data type %d", data_type);
  if (rank < 1 || rank > TK_SIM_MAX_MAP_RANK)
    return REFUSE("it has %u dimensions, which is not from 1 to 5", rank);
  if (swizzle < 0 || swizzle > MAX_SWIZZLE) return REFUSE("there is no swizzle %d", swizzle);
  if (l2_promotion < 0 || l2_promotion > MAX_PROMOTION)
    return REFUSE("there is no L2 promotion %d", l2_promotion);
  bool is_plain = !interleave && !fill;
  map->swizzle_bytes = swizzle ? (uint32_t)GRAIN << swizzle : 0;
  for (uint32_t d = 0; d < rank; d++) {
    map->extents[d] = extents[d];
    map->strides[d] = d ? strides[d - 1] : element_sizes[data_type];
    map->box[d] = box[d];
    is_plain &= element_strides[d] == 1;
  }
  if (!is_plain)
    return REFUSE("the simulator has no interleaving, element strides or filling with NaN");
  tk_status status = check_map(map);
  if (!status) map->seal = SEAL;
  return status;
}

bool sim_is_tensor_map(const tk_sim_tensor_map *map) { return map->seal == SEAL; }
