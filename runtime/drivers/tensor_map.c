#include "runtime/drivers/tensor_map.h"

#include "runtime/status.h"
#include <inttypes.h>

// TMA's coordinates are signed 32-bit numbers.
#define MAX_EXTENT (INT64_C(1) << 31)
#define STRIDE_LIMIT (INT64_C(1) << 40)

static int64_t value_of(const tk_launch *launch, tk_launch_number number) {
  return number.is_scalar ? launch->scalars[number.value] : number.value;
}

// Adds dimension `d` of the record. Nothing steps along an extent of 1, whose stride may be any.
static tk_status add_dimension(const tk_launch *launch, const tk_tensor_map_record *map, int d,
                               tk_map_description *out, __int128 *span) {
  int at = map->rank - 1 - d;
  int64_t extent = value_of(launch, map->sizes[d]);
  int64_t stride = at ? value_of(launch, map->strides[d]) : 1;
  if (extent > MAX_EXTENT) return tk_invalid("its size of %" PRId64 " is more than 2^31", extent);
  bool is_valid = stride >= 0 && stride < STRIDE_LIMIT / map->element_bytes &&
                  (!at || stride * map->element_bytes % TK_MAP_GRAIN == 0);
  if (!is_valid && extent > 1)
    return tk_invalid("its stride of %" PRId64 " elements is not a multiple of %d bytes from 0 up "
                      "to 2^40",
                      stride, TK_MAP_GRAIN);
  int64_t bytes = is_valid ? stride * map->element_bytes : 0;
  if (at) out->strides[at - 1] = (uint64_t)bytes;
  out->extents[at] = (uint64_t)extent;
  out->box[at] = map->box[d];
  out->steps[at] = 1;
  *span += (__int128)(extent - 1) * bytes;
  return TK_OK;
}

static tk_status describe(const tk_launch *launch, const tk_tensor_map_record *map,
                          tk_map_description *out) {
  // The unsigned types of 1, 2 and 4 bytes, and the swizzles of 32, 64 and 128, count up.
  *out = (tk_map_description){.rank = map->rank,
                              .data_type = __builtin_ctz(map->element_bytes),
                              .swizzle = map->swizzle ? __builtin_ctz(map->swizzle) - 4 : 0};
  for (int d = 0; d < map->rank; d++)
    if (value_of(launch, map->sizes[d]) <= 0) return TK_OK;
  __int128 span = map->element_bytes;
  for (int d = 0; d < map->rank; d++) {
    tk_status status = add_dimension(launch, map, d, out, &span);
    if (status) return status;
  }
  const tk_buffer *buffer = launch->buffers[map->buffer];
  __int128 start = (__int128)value_of(launch, map->offset) * map->element_bytes;
  if (start < buffer->low || start + span > buffer->high)
    return tk_invalid("it reaches outside its tensor");
  out->address = (uintptr_t)buffer->handle + buffer->offset + (uint64_t)start;
  out->span = (uint64_t)span;
  if (out->address % TK_MAP_GRAIN)
    return tk_invalid("its first element is not aligned to %d bytes", TK_MAP_GRAIN);
  return TK_OK;
}

tk_status tk_describe_tensor_map(const tk_launch *launch, size_t index,
                                 tk_map_description *description) {
  return tk_annotate(describe(launch, &launch->kernel->tensor_maps[index], description),
                     "tensor map %zu", index);
}
