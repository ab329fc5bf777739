#include "passes/analysis/evaluate.h"

#include "base/integers.h"

#include <math.h>

// clang-format off
#define OPS(X) \
  X(addi) X(subi) X(muli) X(divui) X(divsi) X(floordivsi) X(remui) X(remsi) X(andi) X(ori) X(xori) \
  X(shli) X(shrui) X(shrsi) X(minsi) X(maxsi) X(cmpi) X(select) X(extsi) X(extui) X(trunci) \
  X(index_cast) X(index_castui) X(sitofp) X(uitofp) X(extf) X(addf) X(subf) X(mulf) X(negf) X(bitcast)
// clang-format on
#define ENUMERATOR(name) OP_##name,
#define NAME(name) "arith." #name,
typedef enum { OPS(ENUMERATOR) OP_COUNT } opcode;
static const char *const names[] = {OPS(NAME)};

typedef struct {
  opcode code;
  int bits;  // of the first operand
  int64_t predicate;
  MlirType to;
} operation;

int64_t tk_sample_of_float(float number) {
  int32_t bits;
  memcpy(&bits, &number, sizeof bits);
  return bits;
}

static float float_of(int64_t sample) {
  float number;
  memcpy(&number, &(int32_t){(int32_t)sample}, sizeof number);
  return number;
}

static int64_t sign_extended(uint64_t value, int bits) {
  return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static uint64_t zero_extended(int64_t value, int bits) {
  return (uint64_t)value & UINT64_MAX >> (64 - bits);
}

static bool compare(int64_t predicate, int64_t x, int64_t y) {
  uint64_t u = (uint64_t)x, v = (uint64_t)y;  // sign extension keeps their order
  const bool results[] = {x == y, x != y, x<y, x <= y, x> y, x >= y, u<v, u <= v, u> v, u >= v};
  return results[predicate];
}

// Where the language leaves a result unspecified, it is 0.
static uint64_t on_integers(const operation *o, int64_t x, int64_t y, int64_t z) {
  uint64_t u = zero_extended(x, o->bits), v = zero_extended(y, o->bits);
  bool divides = y && (y != -1 || x != INT64_MIN), shifts = v < (uint64_t)o->bits;
  switch (o->code) {
  case OP_addi: return u + v;
  case OP_subi: return u - v;
  case OP_muli: return u * v;
  case OP_divui: return v > 0 ? u / v : 0;
  case OP_remui: return v > 0 ? u % v : 0;
  case OP_divsi: return (uint64_t)(divides ? x / y : 0);
  case OP_remsi: return (uint64_t)(divides ? x % y : 0);
  case OP_floordivsi: return (uint64_t)(divides ? x / y - (x % y && (x < 0) != (y < 0)) : 0);
  case OP_andi: return u & v;
  case OP_ori: return u | v;
  case OP_xori: return u ^ v;
  case OP_shli: return shifts ? u << v : 0;
  case OP_shrui: return shifts ? u >> v : 0;
  case OP_shrsi: return (uint64_t)(shifts ? x >> v : 0);
  case OP_minsi: return (uint64_t)tk_min(x, y);
  case OP_maxsi: return (uint64_t)tk_max(x, y);
  case OP_cmpi: return compare(o->predicate, x, y);
  case OP_select: return (uint64_t)(x ? y : z);
  case OP_extui:
  case OP_index_castui: return u;
  default: return (uint64_t)x;
  }
}

// NaN if the result is not known.
static float on_floats(const operation *o, int64_t x, int64_t y, int64_t z) {
  static const float e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
  switch (o->code) {
  case OP_sitofp: return (float)x;
  case OP_uitofp: return (float)zero_extended(x, o->bits);
  case OP_extf: return float_of(x);
  case OP_addf: return float_of(x) + float_of(y);
  case OP_subf: return float_of(x) - float_of(y);
  case OP_mulf: return float_of(x) * float_of(y);
  case OP_negf: return -float_of(x);
  case OP_select: return float_of(x ? y : z);
  default:
    if (mlirTypeIsAFloat4E2M1FN(o->to)) return x < 0 ? -e2m1[x & 7] : e2m1[x];
    return mlirTypeIsAF32(o->to) ? float_of(x) : NAN;
  }
}

// Both f16 and bf16 hold the multiples of 1/2 up to 128, so none of those needs rounding.
static bool needs_no_rounding(const operation *o, float number) {
  if (isnan(number) || mlirTypeIsAF32(o->to) || o->code == OP_bitcast) return !isnan(number);
  return tk_bit_width(o->to) == 16 && fabsf(number) <= 128 && floorf(2 * number) == 2 * number;
}

static MlirAttribute scalar_of_constant(MlirValue value) {
  MlirOperation op = tk_definer(value);
  MlirAttribute found =
      tk_is(op, "arith.constant") ? tk_attribute(op, "value") : (MlirAttribute){0};
  if (!found.ptr || !mlirAttributeIsADenseElements(found)) return found;
  return mlirDenseElementsAttrIsSplat(found) ? mlirDenseElementsAttrGetSplatValue(found)
                                             : (MlirAttribute){0};
}

bool tk_is_splat_constant(MlirValue value) {
  MlirAttribute scalar = scalar_of_constant(value);
  return scalar.ptr && (mlirAttributeIsAInteger(scalar) || mlirAttributeIsAFloat(scalar));
}

static bool find_samples(MlirValue value, const tk_map *known, tk_samples *samples) {
  const tk_samples *found = tk_map_get(known, value.ptr);
  if (found) *samples = *found;
  if (found || !tk_is_splat_constant(value)) return found;
  MlirAttribute scalar = scalar_of_constant(value);
  int64_t constant = mlirAttributeIsAFloat(scalar)
                         ? tk_sample_of_float((float)mlirFloatAttrGetValueDouble(scalar))
                         : mlirIntegerAttrGetValueInt(scalar);
  for (int i = 0; i < TK_SAMPLES; i++) samples->at[i] = constant;
  return true;
}

static bool is_supported(MlirType type) {
  return tk_bit_width(type) <= (mlirTypeIsAFloat(tk_scalar_type(type)) ? 32 : 64);
}

const tk_samples *tk_run_on_samples(tk_arena *arena, MlirOperation op, const tk_map *known) {
  operation o = {0};
  while (o.code < OP_COUNT && !tk_is(op, names[o.code])) o.code++;
  if (o.code == OP_COUNT) return NULL;
  MlirType from = tk_scalar_type(tk_type(tk_operand(op, 0)));
  o.bits = tk_bit_width(from);
  o.to = tk_scalar_type(tk_type(tk_result(op, 0)));
  o.predicate = o.code == OP_cmpi ? tk_integer_of(op, "predicate") : 0;
  if (!is_supported(from) || !is_supported(o.to) ||
      (o.code == OP_bitcast && mlirTypeIsAFloat(from) && !mlirTypeIsAF32(from)))
    return NULL;
  tk_samples operands[3] = {0};
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!find_samples(tk_operand(op, i), known, &operands[i])) return NULL;
  tk_samples *result = TK_NEW(arena, tk_samples, 1);
  bool is_float = mlirTypeIsAFloat(o.to);
  int bits = tk_bit_width(o.to);
  for (int i = 0; i < TK_SAMPLES; i++) {
    int64_t x = operands[0].at[i], y = operands[1].at[i], z = operands[2].at[i];
    float number = is_float ? on_floats(&o, x, y, z) : 0;
    if (is_float && !needs_no_rounding(&o, number)) return NULL;
    result->at[i] =
        is_float ? tk_sample_of_float(number) : sign_extended(on_integers(&o, x, y, z), bits);
  }
  return result;
}
