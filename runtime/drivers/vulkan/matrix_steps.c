// Writes the steps of a block's product for one device. The subgroups form a grid over the tile,
// and each keeps a grid of matrices as its sums:
//   128 by 64, for 4 subgroups and matrices of 16 by 16:  4 by 1 subgroups, each with 2 by 4
//   64 by 64, for 16 subgroups and matrices of 8 by 8:    4 by 4 subgroups, each with 2 by 2
// Subgroups beyond the grid repeat the work of others, and spill nothing.
#include "runtime/drivers/vulkan/matrices.h"

enum { MOST_SUMS = 64 };           // matrices of one subgroup
enum { LEFT, RIGHT, SUMS };        // the uses of a matrix, as SPIR-V numbers them
enum { ROW_MAJOR, COLUMN_MAJOR };  // likewise

typedef struct {
  spirv_editor *e;
  const vulkan_product *p;
  vulkan_matrix_shape shape;
  uint32_t grid[2], own[2];  // subgroups along each side, and the matrices of each
  uint32_t word, real, types[3], sums[MOST_SUMS], spilled;
  uint32_t arguments[2], origin[2];  // of the function at hand; the subgroup's first row and column
} writer;

static uint32_t binary(writer *w, uint32_t opcode, uint32_t x, uint32_t y) {
  return spirv_compute(w->e, 5 << 16 | opcode, w->word, 0, x, y);
}

static uint32_t with_number(writer *w, uint32_t opcode, uint32_t x, uint32_t number) {
  return binary(w, opcode, x, spirv_number(w->e, number));
}

static uint32_t pointer_to(writer *w, uint32_t storage, uint32_t type) {
  return SPIRV_DECLARE(w->e, TYPE_POINTER, 0, storage, type);
}

static uint32_t new_variable(writer *w, uint32_t storage, uint32_t type) {
  return SPIRV_DECLARE(w->e, VARIABLE, pointer_to(w, storage, type), 0, storage);
}

static uint32_t shared_item(writer *w, uint32_t array, uint32_t type, uint32_t index) {
  return SPIRV_COMPUTE(w->e, ACCESS_CHAIN, pointer_to(w, SPIRV_CLASS_WORKGROUP, type), 0, array,
                       index);
}

static uint32_t load(writer *w, uint32_t type, uint32_t pointer) {
  return SPIRV_COMPUTE(w->e, LOAD, type, 0, pointer);
}

static void put_label(writer *w, uint32_t label) { SPIRV_PUT(w->e, &w->e->code, LABEL, label); }

// Halves the longer side of a subgroup's part, for as long as there are subgroups to take it.
static bool choose_grid(writer *w) {
  for (int side = 0; side < 2; side++) {
    w->grid[side] = 1;
    w->own[side] = w->p->lengths[side] / w->shape.sides[side];
  }
  while (2 * w->grid[0] * w->grid[1] <= w->p->subgroups) {
    int side = w->own[0] % 2 || (w->own[1] % 2 == 0 &&
                                 w->own[1] * w->shape.sides[1] > w->own[0] * w->shape.sides[0]);
    if (w->own[side] % 2) break;
    w->own[side] /= 2;
    w->grid[side] *= 2;
  }
  return w->own[0] * w->own[1] <= MOST_SUMS;
}

static void declare_all(writer *w) {
  spirv_editor *e = w->e;
  w->word = spirv_word_type(e);
  w->real = SPIRV_DECLARE(e, TYPE_FLOAT, 0, 32);
  for (uint32_t use = LEFT; use <= SUMS; use++) {
    uint32_t element = SPIRV_DECLARE(e, TYPE_FLOAT, 0, use == SUMS ? 32 : 16);
    uint32_t rows = spirv_number(e, use == RIGHT ? w->shape.depth : w->shape.sides[0]);
    uint32_t columns = spirv_number(e, use == LEFT ? w->shape.depth : w->shape.sides[1]);
    uint32_t scope = spirv_number(e, SPIRV_SCOPE_SUBGROUP);
    w->types[use] =
        SPIRV_DECLARE(e, TYPE_MATRIX, 0, element, scope, rows, columns, spirv_number(e, use));
  }
  for (uint32_t n = 0; n < w->own[0] * w->own[1]; n++)
    w->sums[n] = new_variable(w, SPIRV_CLASS_PRIVATE, w->types[SUMS]);
  uint32_t length = spirv_number(e, TK_VULKAN_MATRIX_SIDE * w->p->lengths[1]);
  w->spilled =
      new_variable(w, SPIRV_CLASS_WORKGROUP, SPIRV_DECLARE(e, TYPE_ARRAY, 0, w->real, length));
}

static uint32_t open_function(writer *w) {
  spirv_editor *e = w->e;
  uint32_t type = SPIRV_DECLARE(e, TYPE_FUNCTION, 0, w->real, w->word, w->word);
  uint32_t function = SPIRV_COMPUTE(e, FUNCTION, w->real, 0, 0, type);
  for (int n = 0; n < 2; n++) w->arguments[n] = SPIRV_COMPUTE(e, FUNCTION_PARAMETER, w->word, 0);
  put_label(w, e->next_id++);
  uint32_t subgroup = load(w, w->word, w->p->subgroup_number);
  for (int side = 0; side < 2; side++) {
    uint32_t place =
        with_number(w, side ? SPIRV_OP_REMAINDER : SPIRV_OP_DIVIDE, subgroup, w->grid[1]);
    w->origin[side] = with_number(w, SPIRV_OP_MULTIPLY, place, w->own[side] * w->shape.sides[side]);
  }
  return function;
}

// --- The steps -----------------------------------------------------------------------------------

static void clear(writer *w, uint32_t zero) {
  uint32_t zeros = SPIRV_DECLARE(w->e, CONSTANT_COMPOSITE, w->types[SUMS], 0, zero);
  for (uint32_t n = 0; n < w->own[0] * w->own[1]; n++)
    SPIRV_PUT(w->e, &w->e->code, STORE, w->sums[n], zeros);
}

// The subgroup's matrix number `n` along the side, from `step` of the depth on.
static uint32_t load_factor(writer *w, int side, uint32_t n, uint32_t step) {
  const vulkan_factor *f = &w->p->factors[side];
  uint32_t index = with_number(w, SPIRV_OP_REMAINDER, w->origin[side], w->p->lengths[side]);
  index = with_number(w, SPIRV_OP_MULTIPLY, index, f->across);
  index =
      with_number(w, SPIRV_OP_ADD, index, n * w->shape.sides[side] * f->across + step * f->along);
  index =
      binary(w, SPIRV_OP_ADD, with_number(w, SPIRV_OP_DIVIDE, index, f->width), w->arguments[side]);
  uint32_t first = shared_item(w, f->array, f->item, index);
  uint32_t layout =
      spirv_number(w->e, (f->along == 1) == (side == LEFT) ? ROW_MAJOR : COLUMN_MAJOR);
  uint32_t stride = spirv_number(w->e, (f->along == 1 ? f->across : f->along) / f->width);
  return SPIRV_COMPUTE(w->e, MATRIX_LOAD, w->types[side], 0, first, layout, stride,
                       SPIRV_ACCESS_NON_PRIVATE);
}

static void multiply(writer *w) {
  uint32_t right[MOST_SUMS];
  for (uint32_t step = 0; step < w->p->depth; step += w->shape.depth)
    for (uint32_t i = 0; i < w->own[0]; i++) {
      uint32_t left = load_factor(w, LEFT, i, step);
      for (uint32_t j = 0; j < w->own[1]; j++) {
        if (i == 0) right[j] = load_factor(w, RIGHT, j, step);
        uint32_t cell = w->sums[i * w->own[1] + j], sums = load(w, w->types[SUMS], cell);
        sums = SPIRV_COMPUTE(w->e, MATRIX_MULTIPLY_ADD, w->types[SUMS], 0, left, right[j], sums);
        SPIRV_PUT(w->e, &w->e->code, STORE, cell, sums);
      }
    }
}

static void spill_row(writer *w, uint32_t i, uint32_t row) {
  spirv_editor *e = w->e;
  uint32_t stride = spirv_number(e, w->p->lengths[1]), layout = spirv_number(e, ROW_MAJOR);
  row = with_number(w, SPIRV_OP_REMAINDER, row, TK_VULKAN_MATRIX_SIDE);
  uint32_t first = binary(w, SPIRV_OP_ADD, binary(w, SPIRV_OP_MULTIPLY, row, stride), w->origin[1]);
  for (uint32_t j = 0; j < w->own[1]; j++) {
    uint32_t index = with_number(w, SPIRV_OP_ADD, first, j * w->shape.sides[1]);
    uint32_t to = shared_item(w, w->spilled, w->real, index);
    uint32_t sums = load(w, w->types[SUMS], w->sums[i * w->own[1] + j]);
    SPIRV_PUT(e, &e->code, MATRIX_STORE, to, sums, layout, stride, SPIRV_ACCESS_NON_PRIVATE);
  }
}

static void spill(writer *w) {
  spirv_editor *e = w->e;
  for (uint32_t i = 0; i < w->own[0]; i++) {
    uint32_t inside = e->next_id++, after = e->next_id++;
    uint32_t row = with_number(w, SPIRV_OP_ADD, w->origin[0], i * w->shape.sides[0]);
    uint32_t part = with_number(w, SPIRV_OP_DIVIDE, row, TK_VULKAN_MATRIX_SIDE);
    uint32_t is_wanted =
        SPIRV_COMPUTE(e, EQUAL, SPIRV_DECLARE(e, TYPE_BOOL, 0), 0, part, w->arguments[0]);
    SPIRV_PUT(e, &e->code, SELECTION_MERGE, after, 0);
    SPIRV_PUT(e, &e->code, BRANCH_CONDITIONAL, is_wanted, inside, after);
    put_label(w, inside);
    spill_row(w, i, row);
    SPIRV_PUT(e, &e->code, BRANCH, after);
    put_label(w, after);
  }
}

bool vulkan_write_steps(spirv_editor *e, const vulkan_product *product, vulkan_matrix_shape shape,
                        uint32_t functions[TK_MATRIX_STEPS]) {
  writer w = {e, product, shape};
  if (!choose_grid(&w)) return false;
  declare_all(&w);
  for (int step = TK_MATRICES_CLEAR; step < TK_MATRIX_STEPS; step++) {
    uint32_t result = SPIRV_DECLARE(e, CONSTANT, w.real, 0, 0);
    functions[step] = open_function(&w);
    if (step == TK_MATRICES_CLEAR) clear(&w, result);
    if (step == TK_MATRICES_MULTIPLY) multiply(&w);
    if (step == TK_MATRICES_SPILL) spill(&w);
    if (step == TK_MATRICES_SUM)
      result = SPIRV_COMPUTE(e, LOAD, w.real, 0, shared_item(&w, w.spilled, w.real, w.arguments[0]),
                             SPIRV_ACCESS_NON_PRIVATE);
    SPIRV_PUT(e, &e->code, RETURN_VALUE, result);
    spirv_write(e, &e->code, SPIRV_BARE_OP(FUNCTION_END));
  }
  return true;
}
