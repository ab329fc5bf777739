#include "runtime/call/overlap.h"

#include "runtime/types.h"
#include <inttypes.h>
#include <stdlib.h>

static int64_t magnitude(int64_t stride) { return stride < 0 ? -stride : stride; }

// Elements are distinct if each stride steps over all that the smaller ones reach. No sum overflows
// here, since the view's size in bytes does not.
tk_status tk_check_self_overlap(const tk_view *view, int32_t rank) {
  for (int32_t d = 0; d < rank; d++) {
    if (view->shape[d] == 1) continue;
    int64_t stride = magnitude(view->strides[d]), reach = 0;
    for (int32_t inner = 0; inner < rank; inner++)
      if (inner != d && view->shape[inner] > 1 && magnitude(view->strides[inner]) <= stride)
        reach += (view->shape[inner] - 1) * magnitude(view->strides[inner]);
    if (stride <= reach)
      return tk_invalid("it is written, but stride %d is %" PRId64 ", so its elements may overlap",
                        d, view->strides[d]);
  }
  return TK_OK;
}

bool tk_buffers_overlap(const tk_driver *driver, const tk_buffer *a, const tk_buffer *b) {
  if (!driver->handles_are_addresses && a->handle != b->handle) return false;
  uint64_t at_a = tk_buffer_position(driver, a), at_b = tk_buffer_position(driver, b);
  return at_a + (uint64_t)a->low < at_b + (uint64_t)b->high &&
         at_b + (uint64_t)b->low < at_a + (uint64_t)a->high;
}

// Two views share a byte if a sum of their strides, each taken some number of times, bridges the
// distance between them.
typedef struct {
  int64_t stride, most;
} term;

typedef struct {
  term terms[2 * TK_MAX_RANK + 1];  // the largest stride first
  int count;
  int work;  // steps left
} bridge;

static void add_term(bridge *b, int64_t stride, int64_t most) {
  if (stride == 0 || most <= 0) return;
  int at = 0;
  while (at < b->count && b->terms[at].stride > stride) at++;
  if (at == b->count || b->terms[at].stride != stride) {
    for (int i = b->count++; i > at; i--) b->terms[i] = b->terms[i - 1];
    b->terms[at] = (term){stride, 0};
  }
  b->terms[at].most += most;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  if (b) return common_divisor(b, a % b);
  return a > 0 ? a : 1;
}

// Also true when the work runs out, which takes strides that no slicing of one array gives.
static bool can_bridge(bridge *b, int first, int64_t distance) {
  if (first == b->count) return distance == 0;
  int64_t reach = 0, divisor = b->terms[first].stride;
  for (int i = first + 1; i < b->count; i++) {
    reach += b->terms[i].stride * b->terms[i].most;
    divisor = common_divisor(divisor, b->terms[i].stride);
  }
  if (distance % divisor) return false;
  term own = b->terms[first];
  int64_t times = distance / own.stride < own.most ? distance / own.stride : own.most;
  for (; times >= 0 && distance - times * own.stride <= reach; times--)
    if (--b->work < 0 || can_bridge(b, first + 1, distance - times * own.stride)) return true;
  return false;
}

// For views whose byte ranges meet. The first is walked up from its lowest byte, and the second
// down from its highest. Distances count the largest unit that divides every element.
static bool share_elements(const tk_arguments *arguments, size_t p, size_t q) {
  const tk_parameter *parameters = arguments->function->signature.parameters;
  const tk_driver *driver = arguments->device->driver;
  // Two views of 4-bit elements could share a byte without sharing an element.
  if (tk_is_nibble(parameters[p].type) || tk_is_nibble(parameters[q].type)) return true;
  const tk_buffer *first = &arguments->values[p].view.buffer,
                  *second = &arguments->values[q].view.buffer;
  int64_t span = (int64_t)(tk_buffer_position(driver, second) - tk_buffer_position(driver, first)) +
                 second->high - first->low;
  int64_t sizes[] = {tk_type_size(parameters[p].type), tk_type_size(parameters[q].type)};
  int64_t unit = common_divisor(common_divisor(sizes[0], sizes[1]), span);
  bridge b = {.work = 1 << 16};
  for (int side = 0; side < 2; side++) {
    const tk_view *view = &arguments->values[side ? q : p].view;
    for (int32_t d = 0; d < parameters[side ? q : p].rank; d++)
      if (view->shape[d] > 1)
        add_term(&b, magnitude(view->strides[d]) * (sizes[side] / unit), view->shape[d] - 1);
    add_term(&b, 1, sizes[side] / unit - 1);
  }
  return can_bridge(&b, 0, span / unit - 1);
}

static bool is_same_view(const tk_arguments *arguments, size_t p, size_t q) {
  const tk_parameter *parameters = arguments->function->signature.parameters;
  const tk_driver *driver = arguments->device->driver;
  const tk_view *a = &arguments->values[p].view, *b = &arguments->values[q].view;
  if (tk_buffer_position(driver, &a->buffer) != tk_buffer_position(driver, &b->buffer) ||
      parameters[p].type.bits * parameters[p].type.lanes !=
          parameters[q].type.bits * parameters[q].type.lanes ||
      parameters[p].rank != parameters[q].rank)
    return false;
  for (int32_t d = 0; d < parameters[p].rank; d++)
    if (a->shape[d] != b->shape[d] || (a->shape[d] > 1 && a->strides[d] != b->strides[d]))
      return false;
  return true;
}

static bool lists_in_place(const tk_parameter_rules *rules, size_t other) {
  for (size_t n = 0; n < rules->more_in_place_count; n++)
    if (rules->more_in_place[n] == other) return true;
  return other < 64 && rules->in_place >> other & 1;
}

static tk_status check_overlapping_pair(const tk_arguments *arguments, size_t written,
                                        size_t other) {
  const tk_function *function = arguments->function;
  bool may_coincide = lists_in_place(&function->rules[written], other) ||
                      lists_in_place(&function->rules[other], written);
  if (may_coincide && is_same_view(arguments, written, other)) return TK_OK;
  if (!share_elements(arguments, written, other)) return TK_OK;
  tk_status status =
      tk_append_argument(tk_invalid("it is written, but overlaps "), function, other);
  if (may_coincide) status = tk_append(status, " without being the very same view");
  return tk_blame_argument(status, function, written);
}

static bool is_written(const tk_arguments *arguments, size_t p) {
  return arguments->function->signature.parameters[p].access & TK_ACCESS_WRITE;
}

static tk_status check_each_pair(const tk_arguments *arguments) {
  const tk_function *function = arguments->function;
  for (size_t n = 0; n < function->written_count; n++) {
    size_t w = function->written[n];
    for (size_t o = 0; o < function->signature.parameter_count; o++) {
      if (!function->signature.parameters[o].is_tensor || (o <= w && is_written(arguments, o)) ||
          !tk_buffers_overlap(arguments->device->driver, &arguments->values[w].view.buffer,
                              &arguments->values[o].view.buffer))
        continue;
      tk_status status = check_overlapping_pair(arguments, w, o);
      if (status) return status;
    }
  }
  return TK_OK;
}

static int compare_ranges(const void *left, const void *right) {
  const tk_range *a = left, *b = right;
  if (a->handle != b->handle) return (uintptr_t)a->handle < (uintptr_t)b->handle ? -1 : 1;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return a->parameter < b->parameter ? -1 : 1;
}

static size_t sort_ranges(const tk_arguments *arguments) {
  const tk_signature *signature = &arguments->function->signature;
  const tk_driver *driver = arguments->device->driver;
  size_t count = 0;
  for (size_t p = 0; p < signature->parameter_count; p++) {
    const tk_buffer *buffer = &arguments->values[p].view.buffer;
    if (!signature->parameters[p].is_tensor || buffer->low == buffer->high) continue;
    uint64_t at = tk_buffer_position(driver, buffer);
    arguments->ranges[count++] =
        (tk_range){at + (uint64_t)buffer->low, at + (uint64_t)buffer->high,
                   driver->handles_are_addresses ? NULL : buffer->handle, p};
  }
  qsort(arguments->ranges, count, sizeof *arguments->ranges, compare_ranges);
  return count;
}

// Checks a range against a list of earlier ones, which loses those that have ended.
static tk_status check_against(const tk_arguments *arguments, const tk_range *range,
                               tk_range **link) {
  while (*link) {
    if ((*link)->handle != range->handle || (*link)->end <= range->start) {
      *link = (*link)->next;
      continue;
    }
    size_t p = (*link)->parameter, q = range->parameter;
    bool blames_p = is_written(arguments, p) && (p < q || !is_written(arguments, q));
    tk_status status = check_overlapping_pair(arguments, blames_p ? p : q, blames_p ? q : p);
    if (status) return status;
    link = &(*link)->next;
  }
  return TK_OK;
}

// Sweeps through memory. Tensors that are only read never meet each other, however many overlap.
tk_status tk_check_overlap(const tk_arguments *arguments) {
  if (arguments->function->written_count <= TK_FEW_WRITTEN) return check_each_pair(arguments);
  tk_range *read = NULL, *written = NULL;
  tk_status status = TK_OK;
  for (tk_range *range = arguments->ranges, *end = range + sort_ranges(arguments);
       range < end && !status; range++) {
    tk_range **own = is_written(arguments, range->parameter) ? &written : &read;
    status = check_against(arguments, range, &written);
    if (!status && own == &written) status = check_against(arguments, range, &read);
    range->next = *own;
    *own = range;
  }
  return status;
}
