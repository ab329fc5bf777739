#include "tools/tk-run/arrays/fill.h"

#include "tools/tk-run/arrays/literal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// --- Ranges --------------------------------------------------------------------------------------

value_range range_default(DLDataType type) {
  if (tk_element_is(type_element(type), TK_ELEMENT_F8E8M0))
    return (value_range){tk_arg_float(0.25), tk_arg_float(4)};
  if (type_is_float(type)) return (value_range){tk_arg_float(-1), tk_arg_float(1)};
  return (value_range){tk_arg_int(0), tk_arg_int(type.code == TK_DL_BOOL ? 2
                                                 : type_is_nibble(type)  ? 16
                                                                         : 100)};
}

static tk_status parse_bound(const char *text, DLDataType type, const size_table *sizes,
                             tk_arg *bound) {
  int size = sizes_find(sizes, text, strlen(text));
  if (size >= 0) {
    bool needed[MAX_SIZES] = {0};
    needed[size] = !sizes->origins[size];
    int64_t value = sizes->values[size];
    *bound = type_is_float(type) ? tk_arg_float((double)value) : tk_arg_int(value);
    return sizes_require(sizes, needed);
  }
  bool is_float = type_is_float(type);
  *bound = is_float ? tk_arg_float(0) : tk_arg_int(0);
  if (is_float ? parse_real(text, &bound->as.real) : parse_integer(text, &bound->as.integer))
    return TK_OK;
  return REFUSE("the bound '%s' is neither %s nor a size", text,
                is_float ? "a number" : "an integer");
}

// Integers are signless, so both the signed and the unsigned values fit.
static bool range_fits(value_range range, DLDataType type) {
  if (type_is_float(type))
    return isfinite(type_round(type, range.low.as.real)) &&
           isfinite(type_round(type, range.high.as.real));
  if (type.bits == 64) return true;
  int64_t end = type.code == TK_DL_BOOL ? 2 : INT64_C(1) << type.bits;
  int64_t first = type.code == TK_DL_BOOL ? 0 : -end / 2;
  return range.low.as.integer >= first && range.low.as.integer < end &&
         range.high.as.integer <= end;
}

tk_status range_parse(const char *text, DLDataType type, const size_table *sizes,
                      value_range *range) {
  const char *dots = strstr(text, "..");
  if (!dots) return REFUSE("expected a range, as in _:0..10");
  char *low = strndup(text, (size_t)(dots - text));
  if (!low) return out_of_memory(strlen(text));
  tk_status status = parse_bound(low, type, sizes, &range->low);
  free(low);
  TRY(status);
  TRY(parse_bound(dots + 2, type, sizes, &range->high));

  char name[TK_TYPE_NAME_SIZE];
  if (!range_fits(*range, type))
    return REFUSE("the range does not fit %s", tk_type_name(type, name));
  bool is_reversed = type_is_float(type) ? range->low.as.real > range->high.as.real
                                         : range->low.as.integer > range->high.as.integer;
  return is_reversed ? REFUSE("the range ends before it starts") : TK_OK;
}

// --- Values --------------------------------------------------------------------------------------

// The SplitMix64 generator's output number `index`, in a stretch that is the seed's own.
static uint64_t random_bits(uint64_t seed, size_t index) {
  uint64_t bits = ((seed << 48) + index + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

static int64_t integer_in(value_range range, uint64_t bits) {
  uint64_t low = (uint64_t)range.low.as.integer, width = (uint64_t)range.high.as.integer - low;
  return (int64_t)(width ? low + (bits % width) : low);
}

static double real_in(value_range range, DLDataType type, uint64_t bits) {
  double low = range.low.as.real, high = range.high.as.real, part = (double)(bits >> 11) * 0x1p-53;
  double value = type_round(type, (low * (1 - part)) + (high * part));
  return value >= low && value < high ? value : low;  // rounding can leave the range
}

void fill_random(array *a, value_range range, uint64_t seed) {
  bool is_float = type_is_float(a->type);
  for (size_t i = 0; i < a->count; i++) {
    if (is_float)
      array_set_real(a, i, real_in(range, a->type, random_bits(seed, i)));
    else
      array_set_bits(a, i, (uint64_t)integer_in(range, random_bits(seed, i)));
  }
}

tk_arg random_scalar(DLDataType type, value_range range, uint64_t seed) {
  uint64_t bits = random_bits(seed, 0);
  return type_is_float(type) ? tk_arg_float(real_in(range, type, bits))
                             : tk_arg_int(integer_in(range, bits));
}

void fill_poison(array *a) {
  if (type_is_float(a->type))
    for (size_t i = 0; i < a->count; i++) array_set_real(a, i, NAN);
  else
    memset(a->data, type_is_nibble(a->type) ? 5 : 0xA5, array_bytes(a));
}
