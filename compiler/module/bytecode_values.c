// The bytecode of arithmetic, extents and strides.
#include "compiler/module/bytecode.h"
#include "passes/analysis/values.h"

void tk_assign(tk_assembly *p, MlirValue value, int number) {
  int *kept = TK_NEW(p->arena, int, 1);
  *kept = number;
  tk_map_put(p->arena, &p->numbers, value.ptr, kept);
}

int tk_number_of(const tk_assembly *p, MlirValue value) {
  return *(int *)tk_map_get(&p->numbers,
                            tk_is_memref(value) ? tk_root_buffer(value).ptr : value.ptr);
}

int tk_put(tk_assembly *p, tk_opcode opcode, int to, int a, int b, int64_t immediate) {
  TK_PUSH(p->arena, p->code,
          (tk_instruction){(uint16_t)opcode, (uint16_t)to, (uint16_t)a, (uint16_t)b, immediate});
  return p->code.count - 1;
}

static int constant_register(tk_assembly *p, int64_t value) {
  TK_EACH (constant, p->constants)
    if (constant.immediate == value) return constant.to;
  TK_PUSH(p->arena, p->constants,
          (tk_instruction){TK_OP_CONSTANT, (uint16_t)p->registers, .immediate = value});
  return p->registers++;
}

int tk_put_value(tk_assembly *p, tk_opcode opcode, int a, int b, int64_t immediate) {
  enum { MOST_SEARCHED = 256 };
  if (opcode == TK_OP_CONSTANT) return constant_register(p, immediate);
  bool is_arithmetic = opcode >= TK_OP_ADD && opcode <= TK_OP_SELECT;
  for (int back = 1; is_arithmetic && back <= p->available.count && back <= MOST_SEARCHED; back++) {
    tk_instruction old = TK_AT(p->available, p->available.count - back);
    if (old.opcode == opcode && old.a == a && old.b == b && old.immediate == immediate)
      return old.to;
  }
  int at = tk_put(p, opcode, p->registers, a, b, immediate);
  if (is_arithmetic) TK_PUSH(p->arena, p->available, TK_AT(p->code, at));
  return p->registers++;
}

int tk_put_with_constant(tk_assembly *p, tk_opcode opcode, int a, int64_t constant) {
  return tk_put_value(p, opcode, a, tk_put_value(p, TK_OP_CONSTANT, 0, 0, constant), 0);
}

static int extended(tk_assembly *p, int source, int bits, tk_opcode shift_right) {
  if (bits == 64) return source;
  return tk_put_with_constant(
      p, shift_right, tk_put_with_constant(p, TK_OP_SHIFT_LEFT, source, 64 - bits), 64 - bits);
}

// A register holds an integer sign-extended, but an i1 as 0 or 1, and a float zero-extended.
int tk_put_narrowed(tk_assembly *p, int source, MlirType type) {
  int bits = tk_bit_width(type);
  bool is_unsigned = bits == 1 || mlirTypeIsAFloat(type);
  return extended(p, source, bits, is_unsigned ? TK_OP_SHIFT_RIGHT_UNSIGNED : TK_OP_SHIFT_RIGHT);
}

int tk_put_operand(tk_assembly *p, MlirOperation op, int i, bool is_unsigned) {
  int bits = tk_bit_width(tk_type(tk_operand(op, i))), source = tk_number_of(p, tk_operand(op, i));
  if ((bits == 1) == is_unsigned) return source;
  return extended(p, source, bits, is_unsigned ? TK_OP_SHIFT_RIGHT_UNSIGNED : TK_OP_SHIFT_RIGHT);
}

int tk_put_operand_list(tk_assembly *p, MlirOperation op) {
  int first = p->operands.count;
  for (int i = 0; i < tk_operand_count(op); i++)
    TK_PUSH(p->arena, p->operands, (uint16_t)tk_number_of(p, tk_operand(op, i)));
  return first;
}

static int64_t float_bits(MlirAttribute real) {
  MlirType type = mlirAttributeGetType(real);
  MlirAttribute dense = mlirDenseElementsAttrSplatGet(tk_vector_type(1, type), real);
  int64_t bits = 0;
  memcpy(&bits, mlirDenseElementsAttrGetRawData(dense), (size_t)tk_byte_size(type));
  return bits;
}

static int comparison(tk_assembly *p, MlirOperation op) {
  int64_t predicate = tk_integer_of(op, "predicate");
  bool is_unsigned = predicate >= TK_ULT;
  int x = tk_put_operand(p, op, 0, is_unsigned), y = tk_put_operand(p, op, 1, is_unsigned);
  if (is_unsigned) predicate -= TK_ULT - TK_SLT;
  bool swapped = predicate == TK_SLE || predicate == TK_SGT;
  tk_opcode test = predicate <= TK_NE ? TK_OP_EQUAL
                   : is_unsigned      ? TK_OP_LESS_UNSIGNED
                                      : TK_OP_LESS;
  int result = tk_put_value(p, test, swapped ? y : x, swapped ? x : y, 0);
  bool negated = predicate == TK_NE || predicate == TK_SLE || predicate == TK_SGE;
  return negated ? tk_put_with_constant(p, TK_OP_XOR, result, 1) : result;
}

// The quotient toward zero, moved by one where it is inexact and lies on the wrong side.
static int rounded_quotient(tk_assembly *p, int x, int y, bool up, bool is_unsigned) {
  int quotient = tk_put_value(p, is_unsigned ? TK_OP_DIV_UNSIGNED : TK_OP_DIV, x, y, 0);
  int remainder = tk_put_value(p, is_unsigned ? TK_OP_REM_UNSIGNED : TK_OP_REM, x, y, 0);
  int moves =
      tk_put_with_constant(p, TK_OP_XOR, tk_put_with_constant(p, TK_OP_EQUAL, remainder, 0), 1);
  if (!is_unsigned) {
    int negative = tk_put_with_constant(p, TK_OP_LESS, tk_put_value(p, TK_OP_XOR, x, y, 0), 0);
    moves = tk_put_value(p, TK_OP_AND, moves, tk_put_with_constant(p, TK_OP_XOR, negative, up), 0);
  }
  return tk_put_value(p, up ? TK_OP_ADD : TK_OP_SUB, quotient, moves, 0);
}

// The quotient or remainder by a power of two, without dividing; or -1.
static int by_power_of_two(tk_assembly *p, const char *name, int x, MlirValue divisor,
                           bool is_unsigned) {
  int64_t n;
  if (!tk_is_constant(divisor, &n) || n < 2 || (n & (n - 1))) return -1;
  if (tk_equal(name, "remui")) return tk_put_with_constant(p, TK_OP_AND, x, n - 1);
  if (!strstr(name, "div") || tk_equal(name, "divsi")) return -1;
  int floor = tk_put_with_constant(p, is_unsigned ? TK_OP_SHIFT_RIGHT_UNSIGNED : TK_OP_SHIFT_RIGHT,
                                   x, __builtin_ctzll((uint64_t)n));
  if (name[0] != 'c') return floor;
  int remainder = tk_put_with_constant(p, TK_OP_AND, x, n - 1);
  return tk_put_value(p, TK_OP_ADD, floor, tk_put_with_constant(p, TK_OP_MIN, remainder, 1), 0);
}

static const struct {
  const char *name;
  tk_opcode opcode;
} binary_ops[] = {
    {"addi", TK_OP_ADD},
    {"subi", TK_OP_SUB},
    {"muli", TK_OP_MUL},
    {"divsi", TK_OP_DIV},
    {"divui", TK_OP_DIV_UNSIGNED},
    {"remsi", TK_OP_REM},
    {"remui", TK_OP_REM_UNSIGNED},
    {"minsi", TK_OP_MIN},
    {"maxsi", TK_OP_MAX},
    {"andi", TK_OP_AND},
    {"ori", TK_OP_OR},
    {"xori", TK_OP_XOR},
    {"shli", TK_OP_SHIFT_LEFT},
    {"shrsi", TK_OP_SHIFT_RIGHT},
    {"shrui", TK_OP_SHIFT_RIGHT_UNSIGNED},
};

// The register of an arith op's result, perhaps too wide; or -1.
static int arithmetic(tk_assembly *p, MlirOperation op) {
  const char *name = tk_name(op) + strlen("arith.");
  bool is_unsigned = tk_equal(name + strlen(name) - 2, "ui");
  int64_t constant;
  if (tk_equal(name, "constant") && mlirAttributeIsAFloat(tk_attribute(op, "value")))
    return tk_put_value(p, TK_OP_CONSTANT, 0, 0, float_bits(tk_attribute(op, "value")));
  if (tk_is_constant(tk_result(op, 0), &constant))
    return tk_put_value(p, TK_OP_CONSTANT, 0, 0, constant);
  if (tk_equal(name, "cmpi")) return comparison(p, op);
  if (tk_equal(name, "select"))
    return tk_put_value(p, TK_OP_SELECT, tk_number_of(p, tk_operand(op, 0)),
                        tk_number_of(p, tk_operand(op, 1)), tk_number_of(p, tk_operand(op, 2)));
  if (tk_operand_count(op) == 1) return tk_put_operand(p, op, 0, is_unsigned);  // a cast
  if (tk_operand_count(op) != 2) return -1;
  int x = tk_put_operand(p, op, 0, is_unsigned), y = tk_put_operand(p, op, 1, is_unsigned);
  int shifted = by_power_of_two(p, name, x, tk_operand(op, 1), is_unsigned);
  if (shifted >= 0) return shifted;
  for (int i = 0; i < TK_COUNT(binary_ops); i++)
    if (tk_equal(name, binary_ops[i].name)) return tk_put_value(p, binary_ops[i].opcode, x, y, 0);
  if (strstr(name, "div")) return rounded_quotient(p, x, y, name[0] == 'c', is_unsigned);
  bool least = tk_equal(name, "minui");
  if (!least && !tk_equal(name, "maxui")) return -1;
  int less = tk_put_value(p, TK_OP_LESS_UNSIGNED, x, y, 0);
  return tk_put_value(p, TK_OP_SELECT, less, least ? x : y, least ? y : x);
}

// The number of the parameter that `memref` is, or is a cast of; or -1.
static int parameter_of(MlirValue memref) {
  while (tk_is(tk_definer(memref), "memref.cast")) memref = tk_operand(tk_definer(memref), 0);
  return tk_argument_owner(memref).ptr ? (int)mlirBlockArgumentGetArgNumber(memref) : -1;
}

static bool write_shape_query(tk_assembly *p, MlirOperation op) {
  if (tk_operand_count(op) == 0) return false;
  int parameter = parameter_of(tk_operand(op, 0)), rank = tk_rank(tk_operand(op, 0));
  int64_t dimension;
  if (parameter < 0) return false;
  if (tk_is(op, "memref.dim")) {
    if (!tk_is_constant(tk_operand(op, 1), &dimension)) return false;
    tk_assign(p, tk_result(op, 0), tk_put_value(p, TK_OP_EXTENT, parameter, (int)dimension, 0));
    return true;
  }
  // A tensor arrives as the address of its first element, so its offset is 0.
  tk_assign(p, tk_result(op, 1), tk_put_value(p, TK_OP_CONSTANT, 0, 0, 0));
  for (int i = 0; i < 2 * rank; i++)
    if (tk_is_used(tk_result(op, 2 + i)))
      tk_assign(p, tk_result(op, 2 + i),
                tk_put_value(p, i < rank ? TK_OP_EXTENT : TK_OP_STRIDE, parameter, i % rank, 0));
  return true;
}

// The host does no arithmetic on floats, but it passes them on.
static bool moves_float(MlirOperation op) {
  return (tk_is(op, "arith.constant") || tk_is(op, "arith.select")) &&
         mlirTypeIsAFloat(tk_type(tk_result(op, 0)));
}

bool tk_write_value(tk_assembly *p, MlirOperation op) {
  if (!tk_host_computes(op) && !moves_float(op)) return false;
  if (!tk_starts_with(tk_name(op), "arith.")) return write_shape_query(p, op);
  int result = arithmetic(p, op);
  if (result < 0) return false;
  bool exact = tk_is(op, "arith.cmpi") || tk_is(op, "arith.constant") || tk_is(op, "arith.select");
  tk_assign(p, tk_result(op, 0),
            exact ? result : tk_put_narrowed(p, result, tk_type(tk_result(op, 0))));
  return true;
}
