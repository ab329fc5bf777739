// Finds the vectors that are a function of a few bits of one value, such as the weights of 4-bit
// codes, and computes each in the cheapest way. It tries all 256 bytes, so the spelling is free.
//   sitofp (((%b >> 4) & 15) - 8 : i8)  =>  sitofp ((extui %b >> 4) - 8 : i32)
//   gather TABLE[%b & 15]               =>  vpermps (vector.load TABLE[0]), (extui %b)
// A CPU has no shifts of bytes, and both halves of a byte share its one widening.
#include "base/integers.h"
#include "passes/analysis/evaluate.h"
#include "passes/analysis/linear.h"
#include "passes/gpu/lowering.h"
#include "passes/loops/lanes/shuffles.h"
#include "passes/passes.h"

enum { CODE_BITS = 4, CODES = 1 << CODE_BITS, LOOKUP_COST = 4, GATHER_COST = 16 };

typedef struct {
  MlirValue source;      // integers, of which the low 8 bits at most are not 0
  unsigned bits;         // of the source that matter
  int cost;              // instructions from the source, roughly
  bool is_narrow_entry;  // a byte from a table, which is looked up before it is widened
} function;

typedef struct {
  tk_builder *b;
  const tk_target *target;
  tk_map functions;  // by value
  tk_map samples;    // the same, where they are known; by the source's value
} decoder;

static const function *function_of(const decoder *d, MlirValue value) {
  return tk_map_get(&d->functions, value.ptr);
}

static int lowest_bit(const function *f) { return __builtin_ctz(f->bits); }
static int width_of(const function *f) { return 32 - __builtin_clz(f->bits) - lowest_bit(f); }

// --- Finding functions ---------------------------------------------------------------------------

static void define(decoder *d, MlirValue value, function f, const tk_samples *samples) {
  if (samples) {
    f.bits = 0;
    for (unsigned bit = 1; bit < TK_SAMPLES; bit *= 2)
      for (unsigned i = 0; i < TK_SAMPLES; i++)
        if (samples->at[i] != samples->at[i ^ bit]) f.bits |= bit;
  }
  if (!f.bits) return;
  function *kept = TK_NEW(d->b->arena, function, 1);
  *kept = f;
  tk_map_put(d->b->arena, &d->functions, value.ptr, kept);
  if (samples) tk_map_put(d->b->arena, &d->samples, value.ptr, (void *)samples);
}

static void define_source(decoder *d, MlirValue value) {
  MlirType type = tk_type(value);
  if (!tk_lanes(type) || !mlirTypeIsAInteger(tk_scalar_type(type))) return;
  int bits = tk_bit_width(type);
  tk_range range = tk_range_of_integer(value);
  if (bits == 1 || (bits > 8 && (range.low < 0 || range.high >= CODES))) return;
  tk_samples *samples = TK_NEW(d->b->arena, tk_samples, 1);
  for (int i = 0; i < TK_SAMPLES; i++)
    samples->at[i] = bits > 8 ? i % CODES : (int8_t)(i << (8 - bits)) >> (8 - bits);
  define(d, value, (function){value}, samples);
}

// Whether the gather reads entry c of a table for the code c, and the table surely has them all.
static bool looks_up(const decoder *d, MlirOperation gather) {
  MlirValue table = tk_operand(gather, 0), indices = tk_operand(gather, 2);
  const function *f = function_of(d, indices);
  const tk_samples *samples = tk_map_get(&d->samples, indices.ptr);
  if (!samples || width_of(f) != CODE_BITS || !tk_is_flat(table) ||
      tk_static_extent(table, 0) < CODES || !tk_is_constant_equal(tk_operand(gather, 1), 0) ||
      !tk_is_splat_constant(tk_operand(gather, 3)) || tk_may_write(d->b->arena, table) ||
      !mlirDenseElementsAttrGetBoolValue(tk_attribute(tk_definer(tk_operand(gather, 3)), "value"),
                                         0))
    return false;
  for (int code = 0; code < CODES; code++)
    if (samples->at[code << lowest_bit(f)] != code) return false;
  return true;
}

static bool has_only_pshufb(const tk_target *target) {
  return tk_starts_with(target->baseline->triple, "x86") && target->baseline->shuffles_bytes &&
         target->vector_bytes < 4 * CODES;
}

// The elements that every launch of the kernel passes for the buffer, if those are a constant's.
static MlirAttribute constant_behind(const decoder *d, MlirValue buffer) {
  MlirOperation kernel = tk_argument_owner(buffer);
  MlirAttribute found = {0};
  if (!tk_is(kernel, "gpu.func")) return found;
  tk_ops launches = tk_collect(d->b->arena, tk_parent(tk_parent(kernel)), "gpu.launch_func");
  TK_EACH (launch, launches) {
    MlirStringRef name = mlirSymbolRefAttrGetLeafReference(tk_attribute(launch, "kernel"));
    if (!tk_equal(name.data, tk_string_of(kernel, "sym_name"))) continue;
    int number = TK_LAUNCH_SIZES + (int)mlirBlockArgumentGetArgNumber(buffer);
    MlirValue passed = tk_operand(launch, number);
    MlirOperation host = tk_argument_owner(passed);
    if (!tk_is(host, "func.func")) return (MlirAttribute){0};
    MlirAttribute own =
        tk_argument_attribute(host, (int)mlirBlockArgumentGetArgNumber(passed), "tk.constant");
    if (!own.ptr || !mlirAttributeIsADenseElements(own) || (found.ptr && found.ptr != own.ptr))
      return (MlirAttribute){0};
    found = own;
  }
  return found;
}

// Of a gather from a constant table of f32; else NULL.
static const tk_samples *known_entries(const decoder *d, MlirOperation gather) {
  if (!mlirTypeIsAF32(tk_element_type(tk_operand(gather, 0)))) return NULL;
  MlirAttribute elements = constant_behind(d, tk_operand(gather, 0));
  if (!elements.ptr) return NULL;
  const tk_samples *codes = tk_map_get(&d->samples, tk_operand(gather, 2).ptr);
  tk_samples *entries = TK_NEW(d->b->arena, tk_samples, 1);
  for (int i = 0; i < TK_SAMPLES; i++)
    entries->at[i] = tk_sample_of_float(mlirDenseElementsAttrGetFloatValue(elements, codes->at[i]));
  return entries;
}

static bool follow(decoder *d, MlirOperation op) {
  if (tk_is(op, "vector.gather") && looks_up(d, op)) {
    function f = *function_of(d, tk_operand(op, 2));
    f.is_narrow_entry = has_only_pshufb(d->target) &&
                        tk_lanes(tk_type(tk_result(op, 0))) <= CODES &&
                        tk_same_type(tk_element_type(tk_result(op, 0)), tk_integer_type(d->b, 8));
    f.cost = f.is_narrow_entry ? -GATHER_COST : f.cost + GATHER_COST;
    define(d, tk_result(op, 0), f, known_entries(d, op));
    return true;
  }
  bool is_math = tk_starts_with(tk_name(op), "math.");
  if (!is_math && !tk_starts_with(tk_name(op), "arith.")) return false;
  function f = {0};
  for (int i = 0; i < tk_operand_count(op); i++) {
    const function *own = function_of(d, tk_operand(op, i));
    if (!own && tk_is_splat_constant(tk_operand(op, i))) continue;
    if (!own || (f.source.ptr && !tk_same(f.source, own->source))) return false;
    f = (function){own->source, f.bits | own->bits, (int)tk_min(f.cost + own->cost, GATHER_COST)};
  }
  if (!f.source.ptr) return false;
  bool widens_fp4 = tk_is(op, "arith.extf") && tk_bit_width(tk_type(tk_operand(op, 0))) < 8;
  f.cost += is_math || widens_fp4 ? GATHER_COST : 1;
  define(d, tk_result(op, 0), f, tk_run_on_samples(d->b->arena, op, &d->samples));
  return true;
}

// --- Fields --------------------------------------------------------------------------------------

// Bytes are widened by a shuffle. After an extension, LLVM would move the shifts back to the bytes.
static MlirValue emit_widened(tk_builder *b, MlirValue source) {
  int64_t lanes = tk_lanes(tk_type(source)), bits = tk_bit_width(tk_type(source));
  MlirType word = tk_integer_type(b, 32);
  if (bits != 8) return tk_convert(b, bits > 32 ? "arith.trunci" : "arith.extui", source, word);
  tk_integers picks = {0};
  for (int64_t i = 0; i < 4 * lanes; i++) TK_PUSH(b->arena, picks, i % 4 ? lanes : i / 4);
  MlirValue bytes = vector_shuffle(b, source, arith_zero(b, tk_type(source)), picks);
  return TK_VALUE(b, tk_vector_type(lanes, word), "vector.bitcast", TK_VALUES(bytes));
}

// The function's bits at the bottom of 32, and above them what the source has there.
static MlirValue emit_shifted(decoder *d, const function *f) {
  return tk_binary_int(d->b, "arith.shrui", emit_widened(d->b, f->source), lowest_bit(f));
}

// Null unless the value is its field, signed or not, plus an integer.
static MlirValue emit_field(decoder *d, MlirValue value, bool is_signed) {
  tk_builder *b = d->b;
  const function *f = function_of(d, value);
  const tk_samples *samples = tk_map_get(&d->samples, value.ptr);
  MlirType type = tk_scalar_type(tk_type(value));
  bool is_float = mlirTypeIsAFloat(type), fits = false;
  int count = 1 << width_of(f), offset = -count;
  for (; samples && !fits && offset <= count; offset += !fits) {
    fits = true;
    for (int code = 0; fits && code < count; code++) {
      int level = (is_signed && code >= count / 2 ? code - count : code) + offset;
      fits = samples->at[code << lowest_bit(f)] ==
             (is_float ? tk_sample_of_float((float)level) : level);
    }
  }
  if (!fits) return (MlirValue){0};
  MlirValue field = is_signed ? emit_widened(b, f->source) : emit_shifted(d, f);
  if (is_signed) {
    field = tk_binary_int(b, "arith.shli", field, 32 - width_of(f) - lowest_bit(f));
    field = tk_binary_int(b, "arith.shrsi", field, 32 - width_of(f));
  } else {
    field = tk_binary_int(b, "arith.andi", field, count - 1);
  }
  return tk_convert(b, "arith.sitofp", tk_binary_int(b, "arith.addi", field, offset), type);
}

// --- Tables --------------------------------------------------------------------------------------

// The value for each of the 16 codes, by the same ops. They fold, or leave the loop.
static MlirValue emit_table(decoder *d, MlirValue value, int lowest, tk_map *done) {
  tk_builder *b = d->b;
  if (tk_map_get(done, value.ptr)) return tk_mapped(done, value);
  const function *f = function_of(d, value);
  MlirOperation op = tk_definer(value);
  MlirType scalar = tk_scalar_type(tk_type(value));
  MlirValue table;
  if (!f) {
    table = vector_broadcast(b, CODES, vector_extract(b, value, 0));
  } else if (tk_same(f->source, value)) {
    tk_integers codes = {0};
    for (int64_t code = 0; code < CODES; code++) TK_PUSH(b->arena, codes, code << lowest);
    table = tk_convert(b, "arith.trunci", arith_ints(b, tk_integer_type(b, 64), codes), scalar);
  } else if (tk_is(op, "vector.gather")) {
    table = vector_load(b, tk_operand(op, 0), tk_operand(op, 1), CODES);
  } else {
    tk_values operands = {0};
    for (int i = 0; i < tk_operand_count(op); i++)
      TK_PUSH(b->arena, operands, emit_table(d, tk_operand(op, i), lowest, done));
    table = tk_result(tk_emit_like(b, op, operands, TK_TYPES(tk_vector_type(CODES, scalar))), 0);
  }
  tk_map_value(b, done, value, table);
  return table;
}

static MlirValue call(tk_builder *b, const char *name, MlirType type, tk_values operands) {
  return tk_result(llvm_call_intrinsic(b, name, operands, TK_TYPES(type)), 0);
}

static MlirValue as_bytes(tk_builder *b, MlirValue words) {
  MlirType type = tk_vector_type(4 * tk_lanes(tk_type(words)), tk_integer_type(b, 8));
  return TK_VALUE(b, type, "vector.bitcast", TK_VALUES(words));
}

static MlirValue look_up_by_neon(tk_builder *b, MlirValue table, MlirValue codes) {
  tk_values operands = {0};
  for (int first = 0; first < CODES; first += 4)
    TK_PUSH(b->arena, operands, as_bytes(b, tk_slice_lanes(b, table, first, 4)));
  codes = tk_binary_int(b, "arith.andi", codes, CODES - 1);
  codes = tk_binary_int(b, "arith.muli", codes, 0x04040404);
  TK_PUSH(b->arena, operands, as_bytes(b, tk_binary_int(b, "arith.addi", codes, 0x03020100)));
  MlirValue bytes = call(b, "llvm.aarch64.neon.tbl4", tk_type(TK_AT(operands, 0)), operands);
  return TK_VALUE(b, tk_type(codes), "vector.bitcast", TK_VALUES(bytes));
}

// vpermd picks among 8.
static MlirValue look_up_by_avx2(tk_builder *b, MlirValue table, MlirValue codes) {
  MlirValue halves[2];
  for (int i = 0; i < 2; i++) {
    halves[i] = tk_slice_lanes(b, table, (int64_t)i * CODES / 2, CODES / 2);
    halves[i] = call(b, "llvm.x86.avx2.permd", tk_type(codes), TK_VALUES(halves[i], codes));
  }
  MlirValue top = tk_binary_int(b, "arith.shli", codes, 32 - CODE_BITS);
  return arith_select(b, arith_cmpi_int(b, TK_SLT, top, 0), halves[1], halves[0]);
}

// The 16 entries as f16, if the low byte of each is 0, as for fp4. Else empty.
static tk_integers high_bytes_of(const decoder *d, MlirValue value) {
  const tk_samples *samples = tk_map_get(&d->samples, value.ptr);
  tk_integers bytes = {0};
  for (int code = 0; samples && mlirTypeIsAF32(tk_element_type(value)) && code < CODES; code++) {
    int64_t bits = samples->at[(code << lowest_bit(function_of(d, value))) % TK_SAMPLES];
    int64_t size = bits & INT32_MAX, rebiased = size ? (size >> 21) - ((127 - 15) << 2) : 0;
    if (size % (1 << 21) || (size && (rebiased < 4 || rebiased >= 31 << 2)))
      return (tk_integers){0};
    TK_PUSH(d->b->arena, bytes, bits < 0 ? rebiased + INT8_MIN : rebiased);
  }
  return bytes;
}

// pshufb looks up bytes, several times as fast as vpermd does words. The value is the table's own
// i8, or else made of `high_bytes`.
static MlirValue look_up_bytes(decoder *d, MlirValue value, tk_integers high_bytes) {
  tk_builder *b = d->b;
  const function *f = function_of(d, value);
  MlirType byte = tk_integer_type(b, 8);
  MlirValue table = high_bytes.count ? arith_ints(b, byte, high_bytes)
                                     : emit_table(d, value, lowest_bit(f), &(tk_map){0});
  MlirValue codes = tk_convert(
      b, tk_bit_width(tk_type(f->source)) > 8 ? "arith.trunci" : "arith.extui", f->source, byte);
  codes = tk_binary_int(b, "arith.shrui", codes, lowest_bit(f));
  codes = tk_slice_lanes(b, tk_binary_int(b, "arith.andi", codes, CODES - 1), 0, CODES);
  MlirValue found = call(b, "llvm.x86.ssse3.pshuf.b.128", tk_type(table), TK_VALUES(table, codes));
  found = tk_slice_lanes(b, found, 0, tk_lanes(tk_type(value)));
  if (!high_bytes.count) return found;
  found = tk_binary_int(b, "arith.shli",
                        tk_convert(b, "arith.extui", found, tk_integer_type(b, 16)), 8);
  found = tk_convert(b, "arith.bitcast", found, mlirF16TypeGet(b->context));
  return tk_convert(b, "arith.extf", found, tk_element_type(value));
}

// Null if the target has no such instruction.
static MlirValue emit_lookup(decoder *d, MlirValue value) {
  tk_builder *b = d->b;
  const function *f = function_of(d, value);
  bool is_x86 = tk_starts_with(d->target->baseline->triple, "x86");
  int64_t lanes = tk_lanes(tk_type(value)), width = d->target->vector_bytes / 4;
  if ((is_x86 && width < CODES / 2) || lanes % width) return (MlirValue){0};
  tk_integers high_bytes = high_bytes_of(d, value);
  if (is_x86 && lanes == CODES / 2 && high_bytes.count) return look_up_bytes(d, value, high_bytes);
  MlirValue table = emit_table(d, value, lowest_bit(f), &(tk_map){0});
  table = tk_convert(b, "arith.bitcast", table, tk_integer_type(b, 32));
  MlirValue all = emit_shifted(d, f);
  tk_values pieces = {0};
  for (int64_t first = 0; first < lanes; first += width) {
    MlirValue codes = tk_slice_lanes(b, all, first, width);
    TK_PUSH(b->arena, pieces,
            !is_x86          ? look_up_by_neon(b, table, codes)
            : width != CODES ? look_up_by_avx2(b, table, codes)
                             : call(b, "llvm.x86.avx512.permvar.si.512", tk_type(codes),
                                    TK_VALUES(table, codes)));
  }
  return tk_convert(b, "arith.bitcast", tk_concatenate(b, pieces, lanes),
                    tk_scalar_type(tk_type(value)));
}

// --- Choosing ------------------------------------------------------------------------------------

static bool has_other_user(const decoder *d, MlirValue value) {
  tk_ops users = tk_users(d->b->arena, value);
  TK_EACH (user, users)
    if (tk_result_count(user) != 1 || !function_of(d, tk_result(user, 0)) ||
        tk_bit_width(tk_type(tk_result(user, 0))) < 32)
      return true;
  return false;
}

// Null if the value is best left as it is. With AVX-512 a lookup is one instruction.
static MlirValue decoded(decoder *d, MlirValue value) {
  const function *f = function_of(d, value);
  MlirValue found = {0};
  if (f && f->is_narrow_entry) {
    tk_move_after_value(d->b, value);
    return look_up_bytes(d, value, (tk_integers){0});
  }
  if (!f || width_of(f) > CODE_BITS || tk_bit_width(tk_type(value)) != 32 || f->cost < 2 ||
      !has_other_user(d, value))
    return found;
  tk_move_after_value(d->b, value);
  if (d->target->vector_bytes == 4 * CODES) found = emit_lookup(d, value);
  for (int is_signed = 0; is_signed < 2 && !found.ptr; is_signed++)
    found = emit_field(d, value, is_signed);
  return found.ptr || f->cost <= LOOKUP_COST + 1 ? found : emit_lookup(d, value);
}

static bool decode_lanes(tk_run *run, MlirOperation kernel) {
  if (run->target.backend != TK_CPU) return true;
  decoder d = {&run->builder, &run->target};
  tk_ops ops = tk_collect(d.b->arena, kernel, NULL);
  tk_values values = {0}, replacements = {0};
  TK_EACH (op, ops) {
    if (tk_result_count(op) != 1 || !tk_lanes(tk_type(tk_result(op, 0))) ||
        tk_is(op, "arith.constant"))
      continue;
    if (follow(&d, op))
      TK_PUSH(d.b->arena, values, tk_result(op, 0));
    else
      define_source(&d, tk_result(op, 0));
  }
  TK_EACH (value, values) TK_PUSH(d.b->arena, replacements, decoded(&d, value));
  bool changed = false;
  TK_EACH (replacement, replacements) {
    if (replacement.ptr) mlirValueReplaceAllUsesOfWith(TK_AT(values, replacement_at), replacement);
    changed |= replacement.ptr != NULL;
  }
  if (changed) tk_tidy(run, kernel);
  return true;
}

const tk_pass tk_decode_lanes_pass = {.name = "tk-decode-lanes",
                                      .summary = "Compute functions of 4-bit codes cheaply",
                                      .default_target = "cpu",
                                      .needs_llvm = true,
                                      .on_kernel = decode_lanes};
