// Takes up a kernel's offer of a product: its calls of the steps go to functions that use the
// device's cooperative matrices. Those need Vulkan's memory model, in which accesses must say that
// other threads see them, and barriers that they publish those. An offer that is not just as
// <tk/abi.h> has it is left alone, and the threads then do the arithmetic.
#include "runtime/drivers/vulkan/matrices.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_SIDE = 1024, ALIGNED_ELEMENTS = 8 };
enum { STEP = 5, ARGUMENTS };  // words of a call

typedef struct {
  spirv_editor e;
  vulkan_product product;
  uint32_t flag;  // the specialization constant
  uint32_t functions[TK_MATRIX_STEPS];
  bool adds_built_in;
  spirv_words out;
} rewriter;

// --- Reading the offer ---------------------------------------------------------------------------

static uint32_t number_of(const rewriter *r, uint32_t id) {
  return spirv_word_of(&r->e, id, SPIRV_OP_CONSTANT, 3);
}

// TK_MATRICES_PRESENT, which is never called, for any other instruction.
static uint32_t step_of(const rewriter *r, const uint32_t *op) {
  uint32_t step = spirv_is(op, SPIRV_OP_FUNCTION_CALL, ARGUMENTS + 1) && op[STEP - 1] == r->flag
                      ? number_of(r, op[STEP])
                      : 0;
  return step < TK_MATRIX_STEPS ? step : TK_MATRICES_PRESENT;
}

// Word 3 of the access chain that the value was loaded through is its array, and 4 the index.
static uint32_t source_of(const rewriter *r, uint32_t value, uint32_t word) {
  return spirv_word_of(&r->e, spirv_word_of(&r->e, value, SPIRV_OP_LOAD, 3), SPIRV_OP_ACCESS_CHAIN,
                       word);
}

static bool is_length(uint32_t n) {
  return n && n <= LONGEST_SIDE && n % TK_VULKAN_MATRIX_SIDE == 0;
}

static bool read_factor(const rewriter *r, uint32_t value, const uint32_t strides[2],
                        vulkan_factor *f) {
  const spirv_editor *e = &r->e;
  f->array = source_of(r, value, 3);
  uint32_t pointer = spirv_word_of(e, f->array, SPIRV_OP_VARIABLE, 1);
  f->item =
      spirv_word_of(e, spirv_word_of(e, pointer, SPIRV_OP_TYPE_POINTER, 3), SPIRV_OP_TYPE_ARRAY, 2);
  f->width = spirv_word_of(e, f->item, SPIRV_OP_TYPE_VECTOR, 3);
  f->width += !f->width;
  f->across = number_of(r, strides[0]);
  f->along = number_of(r, strides[1]);
  return f->item && spirv_word_of(e, pointer, SPIRV_OP_TYPE_POINTER, 2) == SPIRV_CLASS_WORKGROUP &&
         (f->across == 1 || f->along == 1) && f->across * f->along % ALIGNED_ELEMENTS == 0;
}

// A step may be called in several places, but always for the same product.
static bool read_call(rewriter *r, const uint32_t *op) {
  vulkan_product *p = &r->product, before = *p;
  const uint32_t *given = op + ARGUMENTS;
  if (step_of(r, op) == TK_MATRICES_CLEAR && spirv_length(op) == ARGUMENTS + 2) {
    for (int side = 0; side < 2; side++) p->lengths[side] = number_of(r, given[side]);
    if (!before.lengths[0]) return true;
  } else if (step_of(r, op) == TK_MATRICES_MULTIPLY) {
    if (spirv_length(op) != ARGUMENTS + 7) return false;
    p->depth = number_of(r, given[2]);
    for (size_t side = 0; side < 2; side++)
      if (!read_factor(r, given[side], given + 3 + 2 * side, &p->factors[side])) return false;
    if (!before.depth) return true;
  }
  return memcmp(p, &before, sizeof before) == 0;
}

// Atomics would need more of the memory model.
static bool read_offer(rewriter *r) {
  vulkan_product *p = &r->product;
  SPIRV_EACH(op, &r->e) {
    if (spirv_is(op, SPIRV_OP_DECORATE, 4)) {
      if (op[2] == SPIRV_DECORATION_SPEC_ID && op[3] == TK_VULKAN_HAS_MATRICES) r->flag = op[1];
      if (op[2] == SPIRV_DECORATION_BUILT_IN && op[3] == SPIRV_SUBGROUP_ID)
        p->subgroup_number = op[1];
    }
    if (spirv_is_atomic(op) || (step_of(r, op) && !read_call(r, op))) return false;
  }
  return is_length(p->lengths[0]) && is_length(p->lengths[1]) && is_length(p->depth);
}

// --- Rewriting the shader ------------------------------------------------------------------------

#define PUT(r, ...) SPIRV_PUT(&(r)->e, &(r)->out, __VA_ARGS__)

static void put_longer(rewriter *r, const uint32_t *op, uint32_t last) {
  size_t start = r->out.count;
  spirv_put(&r->e, &r->out, op);
  spirv_append(&r->e, &r->out, &last, 1);
  if (!r->e.lacks_memory) r->out.items[start] += 1 << 16;
}

static void put_extension(rewriter *r, const char *name) {
  uint32_t op[1 + 32 / 4] = {(2 + (uint32_t)strlen(name) / 4) << 16 | SPIRV_OP_EXTENSION};
  memcpy(op + 1, name, strlen(name) + 1);
  spirv_put(&r->e, &r->out, op);
}

static bool others_see(const rewriter *r, uint32_t pointer) {
  uint32_t type = spirv_word_of(&r->e, pointer, SPIRV_OP_ACCESS_CHAIN, 1);
  uint32_t storage = spirv_word_of(&r->e, type, SPIRV_OP_TYPE_POINTER, 2);
  return storage == SPIRV_CLASS_WORKGROUP || storage == SPIRV_CLASS_STORAGE_BUFFER;
}

static void put_call(rewriter *r, const uint32_t *op) {
  uint32_t step = step_of(r, op), x = op[ARGUMENTS], y = x;
  if (step == TK_MATRICES_MULTIPLY) x = source_of(r, x, 4), y = source_of(r, op[ARGUMENTS + 1], 4);
  PUT(r, FUNCTION_CALL, SPIRV_DECLARE(&r->e, TYPE_FLOAT, 0, 32), op[2], r->functions[step], x, y);
}

static void put_changed(rewriter *r, const uint32_t *op) {
  if (spirv_is(op, SPIRV_OP_MEMORY_MODEL, 3))
    PUT(r, MEMORY_MODEL, op[1], SPIRV_MEMORY_VULKAN);
  else if (spirv_is(op, SPIRV_OP_ENTRY_POINT, 4) && r->adds_built_in)
    put_longer(r, op, r->product.subgroup_number);
  else if (spirv_is(op, SPIRV_OP_CONTROL_BARRIER, 4))
    PUT(r, CONTROL_BARRIER, op[1], op[2], spirv_number(&r->e, SPIRV_PUBLISHING_BARRIER));
  else if ((op[0] == (4 << 16 | SPIRV_OP_LOAD) && others_see(r, op[3])) ||
           (op[0] == (3 << 16 | SPIRV_OP_STORE) && others_see(r, op[1])))
    put_longer(r, op, SPIRV_ACCESS_NON_PRIVATE);
  else if (step_of(r, op))
    put_call(r, op);
  else if (!spirv_is(op, SPIRV_OP_DECORATE, 3) || op[2] != SPIRV_DECORATION_COHERENT)
    spirv_put(&r->e, &r->out, op);
}

static void put_shader(rewriter *r) {
  spirv_editor *e = &r->e;
  spirv_number(e, SPIRV_PUBLISHING_BARRIER);  // while it can still join the globals
  spirv_append(e, &r->out, e->words, SPIRV_HEADER_WORDS);
  enum { CAPABILITIES, DECORATIONS, GLOBALS, FUNCTIONS } section = CAPABILITIES;
  SPIRV_EACH(op, e) {
    if (section == CAPABILITIES && spirv_opcode(op) != SPIRV_OP_CAPABILITY) {
      PUT(r, CAPABILITY, SPIRV_SUBGROUP);
      PUT(r, CAPABILITY, SPIRV_VULKAN_MEMORY_MODEL);
      PUT(r, CAPABILITY, SPIRV_COOPERATIVE_MATRIX);
      put_extension(r, "SPV_KHR_vulkan_memory_model");
      put_extension(r, "SPV_KHR_cooperative_matrix");
      section = DECORATIONS;
    } else if (section == DECORATIONS && spirv_is_type(op)) {
      if (r->adds_built_in)
        PUT(r, DECORATE, r->product.subgroup_number, SPIRV_DECORATION_BUILT_IN, SPIRV_SUBGROUP_ID);
      section = GLOBALS;
    } else if (section == GLOBALS && spirv_opcode(op) == SPIRV_OP_FUNCTION) {
      spirv_append(e, &r->out, e->globals.items, e->globals.count);
      section = FUNCTIONS;
    }
    put_changed(r, op);
  }
  spirv_append(e, &r->out, e->code.items, e->code.count);
}

static bool rewrite(rewriter *r, const vulkan_device *v, const tk_kernel_record *kernel) {
  spirv_editor *e = &r->e;
  vulkan_product *p = &r->product;
  if (!read_offer(r) ||
      kernel->shared_bytes + sizeof(float) * TK_VULKAN_MATRIX_SIDE * p->lengths[1] >
          v->properties.limits.maxComputeSharedMemorySize)
    return false;
  r->adds_built_in = !p->subgroup_number;
  if (r->adds_built_in) {
    uint32_t type = SPIRV_DECLARE(e, TYPE_POINTER, 0, SPIRV_CLASS_INPUT, spirv_word_type(e));
    p->subgroup_number = SPIRV_DECLARE(e, VARIABLE, type, 0, SPIRV_CLASS_INPUT);
  }
  if (!vulkan_write_steps(e, p, v->matrix_shape, r->functions)) return false;
  put_shader(r);
  return !e->lacks_memory;
}

tk_status vulkan_use_matrices(const vulkan_device *v, const tk_kernel_record *kernel,
                              vulkan_shader *shader) {
  rewriter r = {.product.subgroups = *shader->threads / v->subgroup_size};
  spirv_open_editor(&r.e, shader->words, shader->end);
  bool is_used = rewrite(&r, v, kernel);
  free(is_used ? shader->words : r.out.items);
  if (is_used) {
    r.out.items[SPIRV_VERSION] = SPIRV_VERSION_1_3;  // for the subgroups
    r.out.items[SPIRV_ID_BOUND] = r.e.next_id;
    *shader = (vulkan_shader){r.out.items, r.out.items + r.out.count,
                              .subgroup_size = v->subgroup_size, .has_matrices = true};
  }
  spirv_close_editor(&r.e);
  return r.e.lacks_memory ? tk_out_of_memory() : TK_OK;
}
