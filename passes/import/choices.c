// Finds a combiner for a step that only compares and selects, as an argmax does. Such a step sees
// nothing of its values but their order, so three ranks and a NaN decide whether it is associative
// and commutative. One that favours the earlier of two equals is made so by the position it
// carries.
#include "passes/analysis/values.h"
#include "passes/import/import.h"

enum { MOST_OUTPUTS = 2, MOST_OPS = 64, RANKS = 3, NOT_A_NUMBER = RANKS, TRUTH = -1, NONE = -1 };

typedef struct {
  int of[MOST_OUTPUTS];
} tuple;

// The step, as a list of values: the old ones, the new ones, and then the results of its ops.
typedef struct {
  tk_arena *arena;
  int outputs, position;  // the second is the output that says where its element is, or NONE
  tk_values values;
  int kinds[MOST_OPS];  // the output whose values each may take, or TRUTH
  int operands[MOST_OPS][3], results[MOST_OUTPUTS];
  bool is_float[MOST_OUTPUTS];
} step;

static bool is_extremum(MlirOperation op) {
  return (tk_starts_with(tk_name(op), "arith.max") || tk_starts_with(tk_name(op), "arith.min")) &&
         !strstr(tk_name(op), "ui");
}

// The one value besides `old` that this may be; `*found` starts null.
static bool find_new_value(tk_arena *arena, MlirValue value, MlirValue old, MlirValue *found,
                           int depth) {
  MlirOperation op = tk_definer(value);
  if (tk_same(value, old)) return true;
  if (!tk_depends_on(arena, value, old)) {
    if (!found->ptr) *found = value;
    return tk_same(*found, value);
  }
  int first = tk_is(op, "arith.select");
  return (first || is_extremum(op)) && depth > 0 &&
         find_new_value(arena, tk_operand(op, first), old, found, depth - 1) &&
         find_new_value(arena, tk_operand(op, first + 1), old, found, depth - 1);
}

// Gives the value's place in the list; NONE if it is computed by other means.
static int add_value(step *s, MlirValue value, int depth) {
  int at = tk_position(s->values, value), operands[3] = {0};
  MlirOperation op = tk_definer(value);
  if (at >= 0) return at;
  bool is_truth = mlirTypeIsAInteger(tk_type(value)) && tk_bit_width(tk_type(value)) == 1;
  bool compares = tk_is(op, "arith.cmpf") ||
                  (tk_is(op, "arith.cmpi") && tk_integer_of(op, "predicate") < TK_ULT);
  bool is_logic = is_truth && (tk_is(op, "arith.andi") || tk_is(op, "arith.ori") ||
                               tk_is(op, "arith.xori") || tk_is(op, "arith.constant"));
  bool chooses = tk_is(op, "arith.select") || (is_extremum(op) && !is_truth);
  if (!(compares || is_logic || chooses) || depth == 0) return NONE;
  int count = tk_operand_count(op);
  assert(count == 0 || count == 2 || count == 3);
  for (int i = 0; i < count; i++) {
    operands[i] = add_value(s, tk_operand(op, i), depth - 1);
    if (operands[i] == NONE) return NONE;
  }
  int kind = count ? s->kinds[operands[count - 1]] : TRUTH;
  if ((count && kind != s->kinds[operands[count - 2]]) || (compares && kind == TRUTH) ||
      s->values.count == MOST_OPS)
    return NONE;
  at = s->values.count;
  s->kinds[at] = compares ? TRUTH : kind;
  memcpy(s->operands[at], operands, sizeof operands);
  TK_PUSH(s->arena, s->values, value);
  return at;
}

// Bit 0, 1, 2 or 3 is set if the predicate holds for less, equal, greater or unordered.
static int compare(MlirOperation op, int x, int y) {
  static const int of_integers[] = {2, 5, 1, 3, 4, 6};
  static const int of_floats[] = {0, 2, 4, 6, 1, 3, 5, 7, 10, 12, 14, 9, 11, 13, 8, 15};
  int outcome = x == NOT_A_NUMBER || y == NOT_A_NUMBER ? 3 : (x >= y) + (x > y);
  return (tk_is(op, "arith.cmpf") ? of_floats : of_integers)[tk_integer_of(op, "predicate")] >>
             outcome &
         1;
}

static int evaluate(MlirOperation op, int x, int y, int z) {
  if (tk_is(op, "arith.select")) return x ? y : z;
  if (tk_is(op, "arith.constant")) return !tk_is_constant_equal(tk_result(op, 0), 0);
  if (tk_is(op, "arith.andi")) return x & y;
  if (tk_is(op, "arith.ori")) return x | y;
  if (tk_is(op, "arith.xori")) return x ^ y;
  if (!is_extremum(op)) return compare(op, x, y);
  if (x == NOT_A_NUMBER || y == NOT_A_NUMBER)
    return strstr(tk_name(op), "numf") ? x + y - NOT_A_NUMBER : NOT_A_NUMBER;
  return (x > y) == tk_starts_with(tk_name(op), "arith.max") ? x : y;
}

static tuple combine(const step *s, tuple a, tuple b) {
  int ranks[MOST_OPS] = {0};
  bool swaps = s->position != NONE && a.of[s->position] > b.of[s->position];
  for (int i = 0; i < s->outputs; i++) {
    ranks[i] = (swaps ? b : a).of[i];
    ranks[s->outputs + i] = (swaps ? a : b).of[i];
  }
  for (int at = 2 * s->outputs; at < s->values.count; at++) {
    const int *from = s->operands[at];
    ranks[at] =
        evaluate(tk_definer(TK_AT(s->values, at)), ranks[from[0]], ranks[from[1]], ranks[from[2]]);
  }
  for (int i = 0; i < s->outputs; i++) a.of[i] = ranks[s->results[i]];
  return a;
}

static bool takes_any_order(const step *s) {
  enum { MOST_TUPLES = (RANKS + 1) * (RANKS + 1) };
  tuple all[MOST_TUPLES];
  int count = 0, table[MOST_TUPLES][MOST_TUPLES];
  int width = RANKS + s->is_float[0], height = s->outputs == 1 ? 1 : RANKS + s->is_float[1];
  for (; count < width * height; count++) all[count] = (tuple){{count % width, count / width}};
  for (int a = 0; a < count; a++)
    for (int b = 0; b < count; b++) {
      tuple both = combine(s, all[a], all[b]);
      table[a][b] = both.of[0] + (width * both.of[1]);
    }
  for (int a = 0; a < count; a++)
    for (int b = 0; b < count; b++)
      for (int c = 0; c < count; c++)
        if (table[a][b] != table[b][a] || table[table[a][b]][c] != table[a][table[b][c]])
          return false;
  return true;
}

// Whether the value is the index, perhaps by way of a temporary that counts along a dimension.
static bool is_index(tk_arena *arena, MlirValue value, MlirValue index) {
  MlirOperation op = tk_definer(value);
  if (tk_bit_width(tk_type(value)) < 32 || !op.ptr) return tk_same(value, index);
  if (tk_is(op, "arith.index_cast") || tk_is(op, "arith.extsi") || tk_is(op, "arith.trunci"))
    return is_index(arena, tk_operand(op, 0), index);
  tk_stage writer;
  MlirOperation reader = tk_enclosing(op, "tk.compute");
  if (!tk_is(op, "memref.load") || !reader.ptr ||
      !tk_find_initializer(arena, reader, tk_operand(op, 0), &writer))
    return false;
  int d = tk_position(tk_operands(arena, op, 1), index);
  return d >= 0 && is_index(arena, tk_operand(tk_last(writer.op), 0), tk_axis_index(&writer, d));
}

// The output that takes the index of the one reducing axis, and starts at or before the first.
static int find_position(const step *s, const tk_stage *stage) {
  TK_EACH (output, stage->outputs) {
    tk_stage first;
    int64_t start;
    if (stage->axis_count == stage->spatial_count + 1 &&
        is_index(s->arena, TK_AT(s->values, s->outputs + output_at),
                 tk_axis_index(stage, stage->spatial_count)) &&
        tk_find_initializer(s->arena, stage->op, output, &first) &&
        tk_is_constant(tk_operand(tk_last(first.op), 0), &start) && start <= 0)
      return output_at;
  }
  return NONE;
}

static bool read_step(step *s, MlirOperation stage, tk_values old) {
  TK_EACH (value, old) TK_PUSH(s->arena, s->values, value);
  TK_EACH (value, old) {
    MlirValue found = {0};
    if (mlirTypeIsAVector(tk_type(value)) || tk_bit_width(tk_type(value)) == 1 ||
        !find_new_value(s->arena, tk_operand(tk_last(stage), value_at), value, &found, 4) ||
        !found.ptr || tk_position(s->values, found) >= 0)
      return false;
    TK_EACH (other, old)
      if (tk_depends_on(s->arena, found, other)) return false;
    TK_PUSH(s->arena, s->values, found);
    s->kinds[value_at] = s->kinds[old.count + value_at] = value_at;
    s->is_float[value_at] = mlirTypeIsAFloat(tk_type(value));
  }
  for (int i = 0; i < old.count; i++) {
    s->results[i] = add_value(s, tk_operand(tk_last(stage), i), MOST_OPS);
    if (s->results[i] == NONE) return false;
  }
  return true;
}

static void emit_combiner(tk_builder *b, const step *s, MlirOperation stage, tk_values old) {
  tk_values arguments = tk_arguments(b->arena, tk_add_combiner(b, stage, tk_types_of(b, old)), 0);
  MlirValue swaps = {0};
  if (s->position != NONE)
    swaps = arith_cmpi(b, TK_SGT, TK_AT(arguments, s->position),
                       TK_AT(arguments, old.count + s->position));
  tk_map map = {0};
  TK_EACH (argument, arguments) {
    MlirValue other = TK_AT(arguments, (argument_at + old.count) % arguments.count);
    tk_map_value(b, &map, TK_AT(s->values, argument_at),
                 swaps.ptr ? arith_select(b, swaps, other, argument) : argument);
  }
  for (int at = arguments.count; at < s->values.count; at++)
    tk_clone(b, tk_definer(TK_AT(s->values, at)), &map);
  tk_values combined = {0};
  for (int i = 0; i < old.count; i++) {
    TK_PUSH(b->arena, combined, tk_mapped(&map, TK_AT(s->values, s->results[i])));
    mlirOperationSetOperand(tk_last(stage), i, TK_AT(s->values, old.count + i));
  }
  tk_yield(b, combined);
  tk_erase_dead(b, stage);
}

bool tk_combine_by_choice(tk_builder *b, MlirOperation op, tk_values old) {
  step s = {b->arena, old.count, NONE};
  if (old.count > MOST_OUTPUTS || !read_step(&s, op, old)) return false;
  if (!takes_any_order(&s)) {
    tk_stage stage = tk_stage_of(b->arena, op);
    s.position = find_position(&s, &stage);
    if (s.position == NONE || !takes_any_order(&s)) return false;
  }
  emit_combiner(b, &s, op, old);
  return true;
}
