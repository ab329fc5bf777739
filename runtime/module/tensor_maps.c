// Reads the recipes of a kernel's tensor maps.
#include "runtime/module/reader.h"

static bool is_argument_or_constant(tk_launch_number number, const tk_kernel_record *kernel) {
  return !number.is_scalar ||
         (number.is_scalar == 1 && (uint64_t)number.value < kernel->scalar_count);
}

static tk_status check_map(const tk_tensor_map_record *map, const tk_kernel_record *kernel) {
  if (map->buffer >= kernel->buffer_count)
    return tk_malformed("there is no buffer %d", map->buffer);
  if (map->rank < 1 || map->rank > TK_MAX_MAP_RANK)
    return tk_malformed("it has %d dimensions", map->rank);
  if (map->element_bytes != 1 && map->element_bytes != 2 && map->element_bytes != 4)
    return tk_malformed("there is no element of size %d", map->element_bytes);
  if (map->swizzle && map->swizzle != 32 && map->swizzle != 64 && map->swizzle != 128)
    return tk_malformed("there is no swizzle %d", map->swizzle);
  int row = map->box[map->rank - 1] * map->element_bytes;
  bool is_box = row % TK_MAP_GRAIN == 0 && (!map->swizzle || row <= map->swizzle);
  bool are_known = is_argument_or_constant(map->offset, kernel);
  for (int d = 0; d < map->rank; d++) {
    is_box &= map->box[d] >= 1 && map->box[d] <= TK_MAX_BOX_EXTENT;
    are_known &= is_argument_or_constant(map->sizes[d], kernel) &&
                 (d == map->rank - 1 || is_argument_or_constant(map->strides[d], kernel));
  }
  if (!is_box) return tk_malformed("TMA cannot copy its box");
  return are_known ? TK_OK : tk_malformed("it names a scalar that the kernel does not take");
}

tk_status tk_read_tensor_maps(const tk_module *module, const tk_image *image, tk_kernel *kernel) {
  const tk_kernel_record *record = kernel->record;
  tk_status status = TK_OK;
  tk_kernel_extension more;
  if (module->version < TK_TENSOR_MAP_VERSION) return TK_OK;
  TK_TRY(tk_read_extension(module, record->more, &more, sizeof more));
  TK_TRY(tk_check_span(module, more.tensor_maps, sizeof *kernel->tensor_maps, "tensor maps"));
  size_t count = more.tensor_maps.count;
  if (count && image->device_type != kDLCUDA)
    return tk_malformed("only a CUDA kernel takes tensor maps");
  if (count > TK_MAX_TENSOR_MAPS ||
      count + record->buffer_count + record->scalar_count > TK_MAX_KERNEL_ARGUMENTS)
    return tk_malformed("%zu tensor maps are too many", count);
  kernel->tensor_maps = tk_span_start(module, more.tensor_maps);
  kernel->tensor_map_count = count;
  for (size_t m = 0; m < count && !status; m++)
    status = tk_annotate(check_map(&kernel->tensor_maps[m], record), "tensor map %zu", m);
done:
  return status;
}
