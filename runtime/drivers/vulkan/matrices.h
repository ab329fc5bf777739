// A kernel's offer of a product to cooperative matrices (see <tk/abi.h>), and the code for it.
#ifndef TK_RUNTIME_DRIVERS_VULKAN_MATRICES_H
#define TK_RUNTIME_DRIVERS_VULKAN_MATRICES_H

#include "runtime/drivers/vulkan/editor.h"
#include "runtime/drivers/vulkan/vulkan.h"

typedef struct {
  uint32_t array;          // its shared storage
  uint32_t item, width;    // the type of that array's items, and the elements in each
  uint32_t across, along;  // strides in elements, along its side and along the depth
} vulkan_factor;

typedef struct {
  uint32_t lengths[2], depth;  // of the block's tile: rows, columns
  vulkan_factor factors[2];
  uint32_t subgroups;        // in the block
  uint32_t subgroup_number;  // the built-in variable
} vulkan_product;

// Adds a function for each step but the first. Each takes two integers and gives an f32, whichever
// of those its step has. False, with nothing added, if the tile does not suit the device.
bool vulkan_write_steps(spirv_editor *e, const vulkan_product *product, vulkan_matrix_shape shape,
                        uint32_t functions[TK_MATRIX_STEPS]);

#endif
