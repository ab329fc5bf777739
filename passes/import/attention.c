// Attention, as plain stages: softmax(scale * Q K^T + mask) V. A mask of i1 says what is kept, and
// a row with nothing kept gives zeros. IREE's op has a map from its loops to each operand.
// torch-mlir's has the same loops, in a fixed order: the batch, then queries, depth, keys and the
// values' width.
#include "dialect/foreign.h"
#include "passes/import/buffers.h"

#include <math.h>
#include <mlir-c/AffineMap.h>

enum { QUERY, KEY, VALUE, MASK, OUTPUT, OPERANDS, MOST_LOOPS = 32 };

typedef uint32_t loop_set;

// A buffer, and the loop that each of its indices is.
typedef struct {
  MlirValue memref;
  tk_integers loops;
} operand;

typedef struct {
  tk_buffers *s;
  MlirOperation op;
  operand of[OPERANDS];
  MlirValue scale, extents[MOST_LOOPS], indices[MOST_LOOPS];
  MlirType wide;
} attention;

static loop_set set_of(operand x) {
  loop_set set = 0;
  TK_EACH (loop, x.loops) set |= 1U << loop;
  return set;
}

static bool read_map(attention *a, int role, int position) {
  MlirAttribute maps = tk_attribute(a->op, "indexing_maps");
  if (!maps.ptr || !mlirAttributeIsAArray(maps) || position >= mlirArrayAttrGetNumElements(maps) ||
      !mlirAttributeIsAAffineMap(mlirArrayAttrGetElement(maps, position)))
    return false;
  MlirAffineMap map = tk_indexing_map(a->op, position);
  if (!mlirAffineMapIsProjectedPermutation(map) || mlirAffineMapGetNumDims(map) > MOST_LOOPS)
    return false;
  for (int d = 0; d < mlirAffineMapGetNumResults(map); d++)
    TK_PUSH(a->s->b->arena, a->of[role].loops,
            mlirAffineDimExprGetPosition(mlirAffineMapGetResult(map, d)));
  return true;
}

static bool assume_map(attention *a, int role) {
  static const int last_two[OPERANDS][2] = {{0, 1}, {2, 1}, {2, 3}, {0, 2}, {0, 3}};
  int batch = tk_rank(a->of[QUERY].memref) - 2;
  for (int d = 0; batch >= 0 && d < batch + 2; d++)
    TK_PUSH(a->s->b->arena, a->of[role].loops, d < batch ? d : batch + last_two[role][d - batch]);
  return batch >= 0 && batch + 4 <= MOST_LOOPS;
}

static bool read_operand(attention *a, int role, int position, bool has_maps) {
  MlirValue tensor = tk_operand(a->op, position);
  if (!mlirTypeIsARankedTensor(tk_type(tensor))) return false;
  tk_held held = tk_held_of(a->s, tensor);
  operand *own = &a->of[role];
  own->memref = held.memref;
  MlirType element = tk_element_type(tensor);
  if (!(has_maps ? read_map(a, role, position) : assume_map(a, role)) ||
      own->loops.count != tk_rank(tensor) ||
      !(mlirTypeIsAFloat(element) || (role == MASK && tk_same_type(element, a->s->b->bool_type))))
    return false;
  TK_EACH (loop, own->loops) {
    MlirValue extent = tk_held_extent(a->s->b, held, loop_at);
    if (!a->extents[loop].ptr)
      a->extents[loop] = extent;
    else if (role != MASK || tk_static_extent(tensor, loop_at) != 1)
      tk_require_equal(a->s->in, a->op, a->extents[loop], extent);
  }
  return true;
}

static bool read_attention(attention *a) {
  bool has_maps = tk_region_count(a->op);
  int inputs = tk_foreign_input_count(a->op), mask = 3 + has_maps;
  if (tk_result_count(a->op) != 1 || inputs < mask || inputs > mask + 1) return false;
  for (int role = QUERY; role <= VALUE; role++)
    if (!read_operand(a, role, role, has_maps)) return false;
  if (!read_operand(a, OUTPUT, inputs, has_maps) ||
      (inputs > mask && !read_operand(a, MASK, mask, has_maps)))
    return false;
  a->wide = tk_sum_type(tk_element_type(a->of[QUERY].memref));
  if (!has_maps) return true;
  a->scale = tk_operand(a->op, 3);
  if (tk_argument_count(tk_body(a->op)) != 1) return false;
  MlirType score = tk_type(tk_argument(tk_body(a->op), 0));
  return mlirTypeIsAFloat(tk_type(a->scale)) && mlirTypeIsAFloat(score) &&
         tk_has_region(a->op, TK_TYPES(score), score);
}

static MlirValue element_of(const attention *a, operand x) {
  tk_builder *b = a->s->b;
  tk_values at = {0};
  TK_EACH (loop, x.loops)
    TK_PUSH(b->arena, at,
            tk_static_extent(x.memref, loop_at) == 1 ? arith_index(b, 0) : a->indices[loop]);
  MlirValue element = memref_load(b, x.memref, at);
  return mlirTypeIsAFloat(tk_type(element)) ? tk_as_float(b, element, a->wide) : element;
}

// A temporary over those of the loops in `order` that are in `set`.
static operand temporary(const attention *a, tk_integers order, loop_set set) {
  tk_builder *b = a->s->b;
  operand t = {0};
  tk_values extents = {0};
  TK_EACH (loop, order) {
    if (!(set >> loop & 1)) continue;
    set &= ~(1U << loop);
    TK_PUSH(b->arena, t.loops, loop);
    TK_PUSH(b->arena, extents, a->extents[loop]);
  }
  t.memref = tk_alloc(b, NULL, a->wide, extents);
  return t;
}

static MlirOperation begin(attention *a, const char *name, operand output, const char *kind,
                           loop_set reduced) {
  tk_builder *b = a->s->b;
  tk_values extents = {0};
  for (int loop = 0; loop < MOST_LOOPS; loop++)
    if (reduced >> loop & 1) TK_PUSH(b->arena, extents, a->extents[loop]);
  MlirOperation stage = tk_begin_stage(a->s->in, name, TK_VALUES(output.memref), extents);
  if (reduced) tk_set(stage, "reduce", tk_string_attr(b->context, kind));
  TK_EACH (loop, output.loops) a->indices[loop] = tk_argument(tk_body(stage), loop_at);
  for (int loop = 0, next = output.loops.count; loop < MOST_LOOPS; loop++)
    if (reduced >> loop & 1) a->indices[loop] = tk_argument(tk_body(stage), next++);
  return stage;
}

static MlirValue product_of(const attention *a, operand x, operand y) {
  MlirValue first = element_of(a, x);
  return tk_binary(a->s->b, "arith.mulf", first, element_of(a, y));
}

static MlirValue scale_of(const attention *a) {
  tk_builder *b = a->s->b;
  MlirAttribute given = tk_attribute(a->op, "scale");
  if (a->scale.ptr) return tk_as_float(b, a->scale, a->wide);
  if (given.ptr && mlirAttributeIsAFloat(given))
    return arith_float(b, a->wide, mlirFloatAttrGetValueDouble(given));
  MlirValue depth = a->extents[tk_rank(a->of[QUERY].memref) - 1];
  depth = tk_convert(b, "arith.index_cast", depth, tk_integer_type(b, 64));
  return TK_VALUE(b, a->wide, "math.rsqrt",
                  TK_VALUES(tk_convert(b, "arith.sitofp", depth, a->wide)));
}

static MlirValue emit_score(const attention *a, operand products) {
  tk_builder *b = a->s->b;
  MlirValue score = element_of(a, products);
  score = tk_binary(b, "arith.mulf", score, scale_of(a));
  if (tk_region_count(a->op)) {
    score = tk_as_float(b, score, tk_type(tk_argument(tk_body(a->op), 0)));
    score = tk_as_float(b, tk_apply_region(b, a->op, TK_VALUES(score)), a->wide);
  }
  if (!a->of[MASK].memref.ptr) return score;
  MlirValue mask = element_of(a, a->of[MASK]);
  return mlirTypeIsAFloat(tk_type(mask))
             ? tk_binary(b, "arith.addf", score, mask)
             : arith_select(b, mask, score, arith_float(b, a->wide, -INFINITY));
}

// `x`, or `instead` where that is `unwanted`.
static MlirValue unless(tk_builder *b, MlirValue x, double unwanted, double instead) {
  MlirValue is_unwanted = arith_cmpf(b, TK_OEQ, x, arith_float(b, tk_type(x), unwanted));
  return arith_select(b, is_unwanted, arith_float(b, tk_type(x), instead), x);
}

static void emit_stages(attention *a, loop_set depth, loop_set keys, loop_set rows) {
  tk_builder *b = a->s->b;
  tk_integers order = {0};
  TK_EACH (loop, a->of[OUTPUT].loops) TK_PUSH(b->arena, order, loop);
  TK_EACH (loop, a->of[KEY].loops) TK_PUSH(b->arena, order, loop);
  operand products = temporary(a, order, rows | keys), scores = temporary(a, order, rows | keys);
  operand top = temporary(a, order, rows), powers = temporary(a, order, rows | keys);
  operand sum = temporary(a, order, rows), mixed = temporary(a, order, set_of(a->of[OUTPUT]));

  MlirOperation stage = begin(a, "attention.products", products, "add", depth);
  tk_end_stage(b, stage, TK_VALUES(product_of(a, a->of[QUERY], a->of[KEY])));
  stage = begin(a, "attention.scores", scores, NULL, 0);
  tk_end_stage(b, stage, TK_VALUES(emit_score(a, products)));
  stage = begin(a, "attention.max", top, "max", keys);
  tk_end_stage(b, stage, TK_VALUES(element_of(a, scores)));
  stage = begin(a, "attention.exp", powers, NULL, 0);
  MlirValue x = element_of(a, scores);
  x = tk_binary(b, "arith.subf", x, unless(b, element_of(a, top), -INFINITY, 0));
  tk_end_stage(b, stage, TK_VALUES(TK_VALUE(b, a->wide, "math.exp", TK_VALUES(x))));
  stage = begin(a, "attention.sum", sum, "add", keys);
  tk_end_stage(b, stage, TK_VALUES(element_of(a, powers)));
  stage = begin(a, "attention.values", mixed, "add", keys);
  tk_end_stage(b, stage, TK_VALUES(product_of(a, powers, a->of[VALUE])));
  stage = begin(a, "attention", a->of[OUTPUT], NULL, 0);
  x = element_of(a, mixed);
  x = tk_binary(b, "arith.divf", x, unless(b, element_of(a, sum), 0, 1));
  tk_end_stage(b, stage, TK_VALUES(tk_as_float(b, x, tk_element_type(a->of[OUTPUT].memref))));
}

bool tk_import_attention(tk_buffers *s, MlirOperation op) {
  attention a = {s, op};
  if (!read_attention(&a)) return tk_refuse_form(op);
  loop_set scored = set_of(a.of[QUERY]) | set_of(a.of[KEY]), output = set_of(a.of[OUTPUT]);
  loop_set keys = set_of(a.of[VALUE]) & ~output, depth = scored & ~output & ~keys;
  loop_set rows = (scored | set_of(a.of[MASK])) & output;
  if ((keys & ~set_of(a.of[KEY])) || (set_of(a.of[MASK]) & ~(rows | keys)))
    return tk_refuse_form(op);
  if (tk_region_count(op)) tk_give_buffers_in(s, tk_body(op));
  tk_move_before(s->b, op);
  MlirValue like = tk_operand(op, tk_foreign_input_count(op));
  tk_held result = tk_new_buffer(s->b, tk_type(like), tk_held_of(s, like).extents);
  a.of[OUTPUT].memref = result.memref;
  emit_stages(&a, depth, keys, rows);
  tk_hold(s, tk_result(op, 0), result);
  return true;
}
