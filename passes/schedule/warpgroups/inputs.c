// An input is a tensor that the stages load for each row and column, as a residual or an
// attention's mask is. A warp's own loads of it would each touch eight lines. So TMA brings it
// through a ring, a box in each slot, and the lanes take their elements from there.
#include "base/integers.h"
#include "passes/gpu/lowering.h"
#include "passes/schedule/warpgroups/tiles.h"

enum { MOST_INPUTS = 4, DEEPEST = 16, WORD_BYTES = 4 };

static int across_of(const tk_wg_kernel *k) { return k->online ? k->depth : k->columns; }

// --- Finding them --------------------------------------------------------------------------------

// tk.online repeats a score's expression in several stages.
static bool is_same(tk_wg_use x, tk_wg_use y, int depth) {
  MlirOperation p = tk_definer(x.value), q = tk_definer(y.value);
  if (!tk_defined_inside(x.value, x.stage->stage.op) ||
      !tk_defined_inside(y.value, y.stage->stage.op))
    return tk_same(x.value, y.value);
  if (!p.ptr || !q.ptr)
    return p.ptr == q.ptr && x.stage->roles[tk_axis_number(&x.stage->stage, x.value)] ==
                                 y.stage->roles[tk_axis_number(&y.stage->stage, y.value)];
  bool same = depth < DEEPEST && tk_is(p, tk_name(q)) && tk_result_count(p) == 1 &&
              !tk_region_count(p) && tk_same_type(tk_type(x.value), tk_type(y.value)) &&
              tk_have_same_attributes(p, q) && tk_operand_count(p) == tk_operand_count(q);
  for (int i = 0; same && i < tk_operand_count(p); i++)
    same = is_same((tk_wg_use){x.stage, tk_operand(p, i)}, (tk_wg_use){y.stage, tk_operand(q, i)},
                   depth + 1);
  return same;
}

static void add_input(tk_wg_kernel *k, tk_wg_use use, MlirValue memref, tk_values indices) {
  tk_arena *arena = k->b->arena;
  tk_wg_input *found = NULL;
  TK_EACH (input, k->inputs)
    if (is_same(input->first, use, 0)) found = input;
  if (!found && k->inputs.count < MOST_INPUTS) {
    tk_wg_map map = tk_wg_map_of(k, use.stage, memref, indices, k->rows, across_of(k));
    if (!map.parts.buffer.ptr || map.outer != k->rows) return;
    found = TK_NEW(arena, tk_wg_input, 1);
    *found = (tk_wg_input){use, map, TK_NEW(arena, MlirValue, k->lengths[map.inner] / 2)};
    TK_PUSH(arena, k->inputs, found);
  }
  if (found) tk_map_put(arena, &k->input_of, use.value.ptr, found);
}

// The producer computes the coordinates, and has no stage's results.
static bool is_from_memory(const tk_wg_kernel *k, const tk_wg_stage *stage, MlirOperation load) {
  bool is_plain = !tk_wg_writer(k, stage, tk_operand(load, 0));
  for (int i = 1; i < tk_operand_count(load); i++) {
    tk_values sources = tk_sources(k->b->arena, tk_operand(load, i));
    TK_EACH (source, sources) is_plain &= !tk_is_memref(source) || !tk_wg_holds(k, source);
  }
  return is_plain;
}

void tk_wg_find_inputs(tk_wg_kernel *k) {
  tk_arena *arena = k->b->arena;
  const tk_stage *product = &k->product->stage;
  if (product->onto && !k->online) {
    tk_values axes = tk_arguments(arena, tk_body(product->op), 0);
    axes.count = product->spatial_count;
    add_input(k, (tk_wg_use){k->product, TK_AT(product->outputs, 0)}, TK_AT(product->outputs, 0),
              axes);
  }
  TK_EACH (stage, k->stages) {
    if (stage == k->product || stage == k->scores) continue;
    TK_EACH_OP (op, tk_body(stage->stage.op))
      if (tk_is(op, "memref.load") && is_from_memory(k, stage, op))
        add_input(k, (tk_wg_use){stage, tk_result(op, 0)}, tk_operand(op, 0),
                  tk_operands(arena, op, 1));
  }
}

// --- In the kernel -------------------------------------------------------------------------------

static int64_t box_columns(const tk_wg_input *input) {
  return TK_BOX_ROW_BYTES / tk_byte_size(tk_element_type(input->map.parts.buffer));
}

int64_t tk_wg_count_input_boxes(const tk_wg_kernel *k) {
  int64_t boxes = 0;
  TK_EACH (input, k->inputs) boxes += tk_ceil_div(k->lengths[across_of(k)], box_columns(input));
  return boxes;
}

static void read_pair(tk_wg_kernel *k, const tk_wg_input *input, MlirValue box, tk_spot at,
                      int64_t start) {
  tk_builder *b = k->b;
  MlirType type = tk_element_type(input->map.parts.buffer), word = tk_element_type(k->storage);
  int64_t bytes = tk_byte_size(type);
  MlirValue index = index_add(b, box, tk_word_of_pair(k, bytes, start)), parts[2];
  index = index_add(b, index, arith_index(b, (int64_t)at.r * TK_SWIZZLE_BYTES / WORD_BYTES));
  if (bytes == WORD_BYTES) {
    MlirValue both =
        TK_VALUE(b, tk_vector_type(2, word), "vector.load", TK_VALUES(k->storage, index),
                 .attributes = TK_ATTRIBUTES({"alignment", tk_i64_attr(b->context, 2 * bytes)}));
    for (int i = 0; i < 2; i++) parts[i] = vector_extract(b, both, i);
  } else {
    parts[0] = memref_load(b, k->storage, TK_VALUES(index));
    if (bytes == 1) {  // two lanes share the word
      MlirValue half = tk_binary_int(b, "arith.andi", tk_wg_as_word(b, k->lane), 1);
      parts[0] = tk_binary(b, "arith.shrui", parts[0], tk_binary_int(b, "arith.muli", half, 16));
    }
    parts[1] = tk_binary_int(b, "arith.shrui", parts[0], 8 * bytes);
  }
  for (int i = 0; i < 2; i++) {
    MlirValue bits = tk_convert(b, "arith.trunci", parts[i], tk_integer_type(b, 8 * (int)bytes));
    input->elements[(at.c + i) * TK_OWN_ROWS + at.r] = tk_scalar_from_bits(b, bits, type);
  }
}

static void read_box(tk_wg_kernel *k, const tk_wg_ring *ring, const tk_wg_input *input,
                     int64_t first) {
  tk_builder *b = k->b;
  int64_t bytes = tk_byte_size(tk_element_type(input->map.parts.buffer));
  int64_t end = tk_min(first + box_columns(input), k->lengths[input->map.inner]);
  MlirValue box = tk_binary_int(b, "arith.divui", tk_wg_take_slot(k, ring), WORD_BYTES);
  box = tk_convert(b, "arith.index_cast", box, b->index_type);
  box = tk_times_plus(b, k->warp, (int64_t)TK_WARP_ROWS * TK_BOX_ROW_BYTES / WORD_BYTES, box);
  for (int64_t column = first; column < end; column += TK_COLUMN_GROUP)
    for (int row = 0; row < TK_OWN_ROWS; row++)
      read_pair(k, input, box, (tk_spot){row, (int)column / TK_ROW_LANES},
                (column - first) * bytes);
  TK_OP(b, "tk.sync_warp");
  tk_wg_free_slot(k, ring, 0, (MlirValue){0});
}

void tk_wg_pass_inputs(tk_wg_kernel *k, tk_wg_party who, int64_t first, int64_t end) {
  TK_EACH (input, k->inputs)
    for (int64_t column = first; column < end; column += TK_COLUMN_GROUP) {
      const tk_wg_ring *ring = &TK_AT(k->rings, k->rings.count - 1);
      if (column % box_columns(input)) continue;
      if (who == TK_WG_PRODUCER)
        tk_wg_fill_with_box(k, ring, input->first.stage, &input->map, column);
      else
        read_box(k, ring, input, column);
    }
}
