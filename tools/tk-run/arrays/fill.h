// The contents of the arguments that tk-run makes.
#ifndef TK_RUN_FILL_H
#define TK_RUN_FILL_H

#include "tools/tk-run/running/sizes.h"

// From `low` and below `high`; or just `low`, if they are equal. Both are of the type's kind.
typedef struct {
  tk_arg low, high;
} value_range;

value_range range_default(DLDataType type);
// `text` is LO..HI, where each is a number or the name of a known size.
tk_status range_parse(const char *text, DLDataType type, const size_table *sizes,
                      value_range *range);

// The same seed gives the same values on every machine.
void fill_random(array *a, value_range range, uint64_t seed);
tk_arg random_scalar(DLDataType type, value_range range, uint64_t seed);
// NaN, or bytes of 0xA5: an element that a kernel fails to write stands out.
void fill_poison(array *a);

#endif
