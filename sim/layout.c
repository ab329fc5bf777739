#include "sim/layout.h"

#include "runtime/call/arguments.h"
#include "runtime/types.h"

sim_layout sim_layout_of(const tk_launch *launch, const tk_buffer *buffer) {
  const tk_arguments *arguments = launch->arguments;
  for (size_t p = 0; arguments && p < arguments->function->signature.parameter_count; p++) {
    const tk_parameter *parameter = &arguments->function->signature.parameters[p];
    const tk_view *view = &arguments->values[p].view;
    if (buffer == &view->buffer && buffer->low < buffer->high && !tk_is_nibble(parameter->type))
      return (sim_layout){parameter->rank, view->shape, view->strides,
                          tk_type_size(parameter->type)};
  }
  return (sim_layout){0};
}
