// Turns a kernel's memrefs into SPIR-V variables, and their accesses into SPIR-V's. Vulkan's
// atomics work on integers of 32 and 64 bits, and a variable has one type, so memory that has
// atomics is declared as such words, and its floats and narrow elements are fields of those. A
// buffer may be declared several times, and so also as the vectors that its wide accesses take.
#include "base/integers.h"
#include "passes/gpu/atomics.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

typedef struct {
  const char *storage;
  MlirType element, word;  // the same, where there are no atomics
  MlirValue array;
  MlirValue offset;  // in elements; may be null
  int index_bits;
  // The same memory for accesses of vectors; each may be null.
  MlirValue quads;   // as vectors of four
  MlirValue octets;  // as vectors of four i32, each of which holds two 16-bit elements
} variable;

// Where an element is: its word, and its first bit in that if it is narrower.
typedef struct {
  const variable *in;
  MlirValue pointer, shift;
} field;

static bool has_user(tk_arena *arena, MlirValue memref, bool (*test)(MlirOperation)) {
  tk_ops users = tk_users(arena, memref);
  TK_EACH (user, users)
    if (test(user)) return true;
  return false;
}

static variable describe(tk_builder *b, MlirValue memref, const char *storage) {
  MlirType element = tk_element_type(memref), word = element;
  if (has_user(b->arena, memref, tk_is_atomic))
    word = tk_integer_type(b, (int)tk_max(tk_bit_width(element), 32));
  return (variable){storage, element, word, .index_bits = 32};
}

static int fields_per_word(const variable *v) {
  return tk_bit_width(v->word) / tk_bit_width(v->element);
}

static bool is_scalar(MlirOperation access) { return !tk_starts_with(tk_name(access), "vector."); }

static MlirType vector_type_of(MlirOperation access) {
  return tk_type(tk_access_of(access).reads ? tk_result(access, 0) : tk_operand(access, 0));
}

static bool takes_octets(MlirOperation access) {
  return !is_scalar(access) && tk_bit_width(vector_type_of(access)) == 16 &&
         tk_lanes(vector_type_of(access)) % 8 == 0 && tk_integer_of(access, "alignment") >= 16;
}

static bool takes_quads(MlirOperation access) {
  return !is_scalar(access) && !takes_octets(access);
}

// Shared storage has one type, so where it has quads a scalar is a lane of one.
static MlirValue locate_in_quads(tk_builder *b, const variable *v, MlirValue index) {
  MlirValue quad = tk_binary_int(b, "arith.shrui", index, 2);
  MlirValue pointer = spirv_element(b, v->quads, quad, tk_vector_type(4, v->word), v->storage);
  MlirValue lane = tk_binary_int(b, "arith.andi", index, 3);
  return TK_VALUE(b, spirv_type(b, "!spirv.ptr<%s, %s>", tk_spell(v->word).text, v->storage),
                  "spirv.AccessChain", TK_VALUES(pointer, lane));
}

static MlirValue element_index(tk_builder *b, const variable *v, MlirOperation access) {
  MlirValue index = tk_operand(access, tk_access_of(access).first_index);
  index = tk_index_as_integer(b, index, v->index_bits);
  return v->offset.ptr ? tk_binary(b, "arith.addi", index, v->offset) : index;
}

static field locate(tk_builder *b, const variable *v, MlirOperation access) {
  field f = {v};
  MlirValue index = element_index(b, v, access);
  if (fields_per_word(v) > 1) {
    MlirValue within = tk_convert(b, "arith.trunci", index, v->word);
    within = tk_binary_int(b, "arith.andi", within, fields_per_word(v) - 1);
    f.shift = tk_binary_int(b, "arith.muli", within, tk_bit_width(v->element));
    index = tk_binary_int(b, "arith.divui", index, fields_per_word(v));
  }
  f.pointer = v->array.ptr ? spirv_element(b, v->array, index, v->word, v->storage)
                           : locate_in_quads(b, v, index);
  return f;
}

static MlirValue from_word(tk_builder *b, field f, MlirValue word) {
  if (tk_same_type(f.in->word, f.in->element)) return word;
  if (f.shift.ptr) word = tk_binary(b, "arith.shrui", word, f.shift);
  return tk_scalar_from_bits(b, word, f.in->element);
}

// The word's other fields are zero.
static MlirValue to_word(tk_builder *b, field f, MlirValue value) {
  if (tk_same_type(f.in->word, f.in->element)) return value;
  value = tk_convert(b, "arith.bitcast", value, tk_integer_type(b, tk_bit_width(f.in->element)));
  value = tk_convert(b, "arith.extui", value, f.in->word);
  return f.shift.ptr ? tk_binary(b, "arith.shli", value, f.shift) : value;
}

static MlirValue other_fields(tk_builder *b, field f) {
  MlirValue ones = arith_int(b, f.in->word, (1 << tk_bit_width(f.in->element)) - 1);
  return tk_binary_int(b, "arith.xori", tk_binary(b, "arith.shli", ones, f.shift), -1);
}

// Relaxed, as on the other targets.
static MlirValue spirv_atomic(tk_builder *b, const char *name, field f, tk_values operands) {
  bool is_shared = tk_equal(f.in->storage, "Workgroup");
  MlirAttribute scope =
      tk_parse_attr(b, is_shared ? "#spirv.scope<Workgroup>" : "#spirv.scope<Device>");
  MlirAttribute relaxed = tk_parse_attr(b, "#spirv.memory_semantics<None>");
  MlirOperation op = TK_OP(b, name, tk_join(b, TK_VALUES(f.pointer), operands),
                           TK_TYPES(f.in->word), TK_ATTRIBUTES({"memory_scope", scope}));
  bool compares = operands.count == 2;
  tk_set(op, compares ? "equal_semantics" : "semantics", relaxed);
  if (compares) tk_set(op, "unequal_semantics", relaxed);
  return tk_result(op, 0);
}

// Other threads may be changing the word's other fields.
static MlirValue load(tk_builder *b, field f) {
  if (!f.shift.ptr) return from_word(b, f, spirv_load(b, f.pointer, f.in->word));
  return from_word(b, f,
                   spirv_atomic(b, "spirv.AtomicOr", f, TK_VALUES(arith_zero(b, f.in->word))));
}

static void store(tk_builder *b, field f, MlirValue value) {
  MlirValue word = to_word(b, f, value);
  if (!f.shift.ptr) {
    TK_OP(b, "spirv.Store", TK_VALUES(f.pointer, word));
    return;
  }
  spirv_atomic(b, "spirv.AtomicAnd", f, TK_VALUES(other_fields(b, f)));
  spirv_atomic(b, "spirv.AtomicOr", f, TK_VALUES(word));
}

// Words are compared, not floats, so a NaN ends the loop too.
static MlirValue swap_until_unchanged(tk_builder *b, field f, MlirOperation atomic) {
  tk_types word = TK_TYPES(f.in->word);
  MlirValue guess = spirv_load(b, f.pointer, f.in->word);
  MlirOperation loop = TK_OP(b, "scf.while", TK_VALUES(guess), word, .regions = 2,
                             .blocks = {tk_new_block(b, word), tk_new_block(b, word)});
  tk_move_to_end(b, tk_block(loop, 1));
  scf_yield(b, TK_VALUES(tk_argument(tk_block(loop, 1), 0)));
  tk_move_to_end(b, tk_body(loop));
  MlirValue expected = tk_argument(tk_body(loop), 0);
  MlirValue wanted = to_word(b, f, tk_take_update(b, atomic, from_word(b, f, expected)));
  if (f.shift.ptr)
    wanted = tk_binary(b, "arith.ori", wanted, tk_and(b, expected, other_fields(b, f)));
  MlirValue found = spirv_atomic(b, "spirv.AtomicCompareExchange", f, TK_VALUES(wanted, expected));
  TK_OP(b, "scf.condition", TK_VALUES(arith_cmpi(b, TK_NE, found, expected), found));
  tk_move_after(b, loop);
  return from_word(b, f, tk_result(loop, 0));
}

const char *tk_vulkan_atomic_instruction(MlirOperation atomic) {
  static const char *const instructions[][2] = {
      {"assign", "spirv.AtomicExchange"}, {"addi", "spirv.AtomicIAdd"},
      {"andi", "spirv.AtomicAnd"},        {"ori", "spirv.AtomicOr"},
      {"xori", "spirv.AtomicXor"},        {"maxs", "spirv.AtomicSMax"},
      {"maxu", "spirv.AtomicUMax"},       {"mins", "spirv.AtomicSMin"},
      {"minu", "spirv.AtomicUMin"},
  };
  if (tk_bit_width(tk_type(tk_result(atomic, 0))) < 32) return NULL;
  for (int i = 0; i < TK_COUNT(instructions); i++)
    if (tk_equal(tk_atomic_kind(atomic), instructions[i][0])) return instructions[i][1];
  return NULL;
}

static MlirValue update(tk_builder *b, field f, MlirOperation atomic) {
  if (tk_region_count(atomic)) return swap_until_unchanged(b, f, atomic);
  MlirValue operand = to_word(b, f, tk_operand(atomic, 0));
  return from_word(b, f,
                   spirv_atomic(b, tk_vulkan_atomic_instruction(atomic), f, TK_VALUES(operand)));
}

static void load_piece(tk_builder *b, const variable *v, MlirValue pointer, MlirType piece,
                       tk_values *lanes) {
  MlirValue loaded = spirv_load(b, pointer, piece);
  for (int i = 0; i < 4; i++) {
    MlirValue part = vector_extract(b, loaded, i);
    if (tk_same_type(tk_type(part), v->element)) {
      TK_PUSH(b->arena, *lanes, part);
      continue;
    }
    part = TK_VALUE(b, tk_vector_type(2, v->element), "spirv.Bitcast", TK_VALUES(part));
    for (int half = 0; half < 2; half++) TK_PUSH(b->arena, *lanes, vector_extract(b, part, half));
  }
}

static void store_piece(tk_builder *b, MlirValue pointer, MlirType piece, MlirValue vector,
                        int64_t first) {
  tk_values parts = {0};
  while (parts.count < 4) {
    MlirValue part = vector_extract(b, vector, first++);
    if (!tk_same_type(tk_type(part), tk_scalar_type(piece))) {
      MlirValue next = vector_extract(b, vector, first++);
      part = spirv_vector(b, TK_VALUES(part, next));
      part = TK_VALUE(b, tk_scalar_type(piece), "spirv.Bitcast", TK_VALUES(part));
    }
    TK_PUSH(b->arena, parts, part);
  }
  TK_OP(b, "spirv.Store", TK_VALUES(pointer, spirv_vector(b, parts)));
}

// SPIR-V has no vector of more than four. Canonicalization removes those that this leaves.
static void lower_vector_access(tk_builder *b, const variable *v, MlirOperation access) {
  bool in_octets = v->octets.ptr && takes_octets(access);
  int64_t each = in_octets ? 8 : 4;
  MlirType piece = tk_vector_type(4, in_octets ? tk_integer_type(b, 32) : v->word);
  MlirValue first = element_index(b, v, access);
  first = tk_binary_int(b, "arith.shrui", first, in_octets ? 3 : 2);
  tk_values lanes = {0};
  for (int64_t n = 0; n < tk_lanes(vector_type_of(access)) / each; n++) {
    MlirValue index = tk_binary_int(b, "arith.addi", first, n);
    MlirValue at = spirv_element(b, in_octets ? v->octets : v->quads, index, piece, v->storage);
    if (tk_access_of(access).reads)
      load_piece(b, v, at, piece, &lanes);
    else
      store_piece(b, at, piece, tk_operand(access, 0), n * each);
  }
  if (lanes.count)
    tk_replace(b, access, TK_VALUES(vector_from_elements(b, lanes)));
  else
    tk_erase(b, access);
}

static void lower_accesses(const tk_builder *start, MlirValue memref, const variable *v) {
  tk_builder b = *start;
  tk_ops users = tk_users(b.arena, memref);
  TK_EACH (user, users) {
    tk_move_before(&b, user);
    if (!is_scalar(user)) {
      lower_vector_access(&b, v, user);
      continue;
    }
    field f = locate(&b, v, user);
    if (tk_access_of(user).reads) {
      tk_replace(&b, user, TK_VALUES(tk_is_atomic(user) ? update(&b, f, user) : load(&b, f)));
    } else {
      store(&b, f, tk_operand(user, 0));
      tk_erase(&b, user);
    }
  }
}

static bool writes(MlirOperation op) { return tk_access_of(op).writes; }

bool tk_vulkan_is_written(tk_arena *arena, MlirValue memref) {
  return has_user(arena, memref, writes);
}

static MlirType buffer_type(tk_builder *b, MlirType element) {
  return spirv_type(
      b, "!spirv.ptr<!spirv.struct<(!spirv.rtarray<%s, stride=%d> [0]), Block>, StorageBuffer>",
      tk_spell(element).text, (int)tk_byte_size(element));
}

void tk_vulkan_lower_buffer(tk_builder *b, MlirValue memref, const char *name,
                            tk_vulkan_binding binding) {
  variable v = describe(b, memref, "StorageBuffer");
  MlirType i32 = tk_integer_type(b, 32);
  MlirAttribute yes = mlirUnitAttrGet(b->context), no = {0};
  bool is_written = tk_vulkan_is_written(b->arena, memref);
  bool has_quads = has_user(b->arena, memref, takes_quads);
  bool has_octets = has_user(b->arena, memref, takes_octets);
  bool has_scalars = (!has_quads && !has_octets) || has_user(b->arena, memref, is_scalar);
  bool is_aliased = binding.is_aliased || (is_written && has_scalars + has_quads + has_octets > 1);
  tk_attributes place =
      TK_ATTRIBUTES({"descriptor_set", mlirIntegerAttrGet(i32, 0)},
                    {"binding", mlirIntegerAttrGet(i32, binding.binding)},
                    {"non_writable", is_written ? no : yes}, {"aliased", is_aliased ? yes : no},
                    {"coherent", is_written && binding.is_coherent ? yes : no});
  if (has_scalars) v.array = spirv_global(b, name, buffer_type(b, v.word), place);
  if (has_quads)
    v.quads = spirv_global(b, tk_format(b->arena, "%s_quads", name),
                           buffer_type(b, tk_vector_type(4, v.word)), place);
  if (has_octets)
    v.octets = spirv_global(b, tk_format(b->arena, "%s_octets", name),
                            buffer_type(b, tk_vector_type(4, i32)), place);
  v.index_bits = binding.index_bits;
  v.offset = tk_binary_int(b, "arith.divui", binding.byte_offset, tk_byte_size(v.element));
  v.offset = tk_convert(b, "arith.extui", v.offset, tk_integer_type(b, v.index_bits));
  lower_accesses(b, memref, &v);
}

static MlirType array_type(tk_builder *b, int64_t count, const variable *v) {
  return spirv_type(b, "!spirv.ptr<!spirv.array<%lld x %s>, %s>",
                    (long long)tk_ceil_div(count, fields_per_word(v)), tk_spell(v->word).text,
                    v->storage);
}

// Drivers pack shared variables by the alignment of their items, and cooperative matrices need
// more.
void tk_vulkan_lower_shared(tk_builder *b, MlirValue memref, const char *name, bool is_padded) {
  variable v = describe(b, memref, "Workgroup");
  int64_t count =
      is_padded ? tk_shared_size(memref) / tk_byte_size(v.element) : tk_static_extent(memref, 0);
  if (has_user(b->arena, memref, takes_quads) || has_user(b->arena, memref, takes_octets)) {
    MlirType type = spirv_type(b, "!spirv.ptr<!spirv.array<%lld x vector<4x%s>>, Workgroup>",
                               (long long)tk_ceil_div(count, 4), tk_spell(v.word).text);
    v.quads = spirv_global(b, name, type, (tk_attributes){0});
  } else {
    v.array = spirv_global(b, name, array_type(b, count, &v), (tk_attributes){0});
  }
  lower_accesses(b, memref, &v);
}

void tk_vulkan_lower_local(tk_builder *b, MlirValue memref) {
  variable v = describe(b, memref, "Function");
  MlirAttribute storage = tk_parse_attr(b, "#spirv.storage_class<Function>");
  v.array = TK_VALUE(b, array_type(b, tk_static_extent(memref, 0), &v), "spirv.Variable",
                     .attributes = TK_ATTRIBUTES({"storage_class", storage}));
  lower_accesses(b, memref, &v);
}
