// Scatters and gathers. Both move slices between a tensor and a batch of them, at the places that a
// tensor of indices gives. With dimension_map = [0]:
//   batch[b, j]  is  whole[indices[b, 0], j]
// An index out of range fails the call, but for IREE's scatter: that stands for StableHLO's, which
// is defined to skip it. In torch-mlir's scatter a negative index counts from the end.
#include "dialect/foreign.h"
#include "passes/import/buffers.h"
#include "passes/sorts/sorts.h"

#define OUT_OF_RANGE "an index of a scatter is out of range"

typedef struct {
  tk_builder *b;
  tk_held batch, indices, whole;
  tk_integers map;  // the dimension of `whole` for each index
  int batch_rank;   // the dimensions after these are the slice's, and the last ones of `whole`
  bool is_torch;
} placing;

static bool has_batch_rank(const placing *p, int rank) {
  MlirValue batch = p->batch.memref, indices = p->indices.memref;
  bool fits =
      rank >= 0 && rank <= tk_rank(batch) && tk_rank(batch) - rank <= tk_rank(p->whole.memref) &&
      (tk_rank(indices) == rank
           ? p->map.count == 1
           : tk_rank(indices) == rank + 1 && tk_static_extent(indices, rank) == p->map.count);
  for (int d = 0; fits && d < rank; d++)
    fits = tk_static_extent(batch, d) == tk_static_extent(indices, d) ||
           tk_static_extent(batch, d) == TK_DYNAMIC || tk_static_extent(indices, d) == TK_DYNAMIC;
  return fits;
}

static bool read_placing(tk_buffers *s, MlirOperation op, int batch, int whole, placing *p) {
  if (!tk_takes_tensors(op, 2, 2, 1)) return false;
  *p = (placing){s->b, tk_held_of(s, tk_operand(op, batch)), tk_held_of(s, tk_operand(op, 1)),
                 tk_held_of(s, tk_operand(op, whole)),
                 .is_torch = tk_starts_with(tk_name(op), "tm_tensor.")};
  MlirAttribute map = tk_attribute(op, "dimension_map");
  MlirValue indices = p->indices.memref;
  if (map.ptr && !mlirAttributeIsADenseI64Array(map)) return false;
  p->map = tk_integers_of(s->b->arena, op, "dimension_map");
  int rank = tk_rank(p->whole.memref);
  while (!map.ptr && tk_rank(indices) == 2 && p->map.count < tk_static_extent(indices, 1) &&
         p->map.count < rank)
    TK_PUSH(s->b->arena, p->map, p->map.count);
  TK_EACH (dimension, p->map)
    if (dimension < 0 || dimension >= rank) return false;
  p->batch_rank = tk_rank(p->batch.memref) - (rank - p->map.count);
  if (p->is_torch || !has_batch_rank(p, p->batch_rank)) p->batch_rank = 1;
  MlirType index = tk_element_type(indices);
  return has_batch_rank(p, p->batch_rank) &&
         (mlirTypeIsAInteger(index) || mlirTypeIsAIndex(index)) &&
         tk_same_type(tk_element_type(p->batch.memref), tk_element_type(p->whole.memref));
}

static void require_one_batch(tk_buffers *s, MlirOperation op, const placing *p) {
  for (int d = 0; d < p->batch_rank; d++) {
    MlirValue extent = tk_held_extent(s->b, p->indices, d);
    tk_require_equal(s->in, op, extent, tk_held_extent(s->b, p->batch, d));
  }
}

// The dimension of the batch that goes along this one of the whole; or -1.
static int slice_dimension(const placing *p, int64_t dimension) {
  int own = (int)dimension + tk_rank(p->batch.memref) - tk_rank(p->whole.memref);
  return own >= p->batch_rank ? own : -1;
}

static MlirValue from_either_end(tk_builder *b, MlirValue index, MlirValue extent) {
  MlirValue from_end = index_add(b, index, extent);
  return arith_select(b, arith_cmpi_int(b, TK_SLT, index, 0), from_end, index);
}

// Where the slice starts along dimension map[k], for the batch's element `at`.
static MlirValue start_of(const placing *p, tk_values at, int k) {
  tk_builder *b = p->b;
  at.count = p->batch_rank;
  if (tk_rank(p->indices.memref) > at.count) at = tk_join(b, at, TK_VALUES(arith_index(b, k)));
  MlirValue start =
      tk_convert(b, "arith.index_cast", memref_load(b, p->indices.memref, at), b->index_type);
  if (!p->is_torch) return start;
  return from_either_end(b, start, tk_held_extent(b, p->whole, (int)TK_AT(p->map, k)));
}

static MlirValue last_start(const placing *p, int k) {
  int own = slice_dimension(p, TK_AT(p->map, k));
  MlirValue size = own < 0 ? arith_index(p->b, 1) : tk_held_extent(p->b, p->batch, own);
  return index_sub(p->b, tk_held_extent(p->b, p->whole, (int)TK_AT(p->map, k)), size);
}

static MlirValue is_in_range(const placing *p, tk_values at) {
  MlirValue inside = {0};
  for (int k = 0; k < p->map.count; k++) {
    MlirValue start = start_of(p, at, k);
    inside = tk_and(p->b, inside, arith_cmpi_int(p->b, TK_SGE, start, 0));
    inside = tk_and(p->b, inside, arith_cmpi(p->b, TK_SLE, start, last_start(p, k)));
  }
  return inside.ptr ? inside : arith_int(p->b, p->b->bool_type, 1);
}

static tk_values place_of(const placing *p, tk_values at) {
  tk_builder *b = p->b;
  tk_values place = {0};
  for (int d = 0; d < tk_rank(p->whole.memref); d++)
    TK_PUSH(b->arena, place,
            slice_dimension(p, d) < 0 ? arith_index(b, 0) : TK_AT(at, slice_dimension(p, d)));
  TK_EACH (dimension, p->map) {
    MlirValue start = start_of(p, at, dimension_at);
    TK_AT(place, (int)dimension) = index_add(b, TK_AT(place, (int)dimension), start);
  }
  return place;
}

// Every layer of a model updates its cache at the same indices, and one check serves them all.
typedef struct {
  MlirBlock block;
  MlirType batch, whole;
  MlirAttribute map;
} check;

static void check_indices(tk_buffers *s, MlirOperation op, const placing *p) {
  tk_builder *b = s->b;
  const check *earlier = tk_map_get(&s->checked, tk_operand(op, 1).ptr);
  check *own = TK_NEW(b->arena, check, 1);
  *own = (check){mlirOperationGetBlock(op), tk_type(tk_operand(op, 0)), tk_type(tk_operand(op, 2)),
                 tk_attribute(op, "dimension_map")};
  if (earlier && earlier->block.ptr == own->block.ptr && earlier->map.ptr == own->map.ptr &&
      tk_same_type(earlier->batch, own->batch) && tk_same_type(earlier->whole, own->whole) &&
      mlirShapedTypeHasStaticShape(own->batch) && mlirShapedTypeHasStaticShape(own->whole))
    return;
  tk_map_put(b->arena, &s->checked, tk_operand(op, 1).ptr, own);
  // Nothing reads this stage, so only its assertion will remain.
  MlirValue unread = tk_alloc(b, NULL, b->bool_type, TK_VALUES(tk_held_extent(b, p->indices, 0)));
  MlirOperation stage = tk_begin_stage(s->in, "scatter", TK_VALUES(unread), TK_NO_VALUES);
  MlirValue inside = is_in_range(p, tk_arguments(b->arena, tk_body(stage), 0));
  cf_assert(b, inside, OUT_OF_RANGE);
  tk_end_stage(b, stage, TK_VALUES(inside));
}

// The op's region takes the update first. Moves the cursor into the body.
static MlirOperation open_scatter(tk_builder *b, MlirOperation op, MlirValue whole,
                                  tk_values extents) {
  MlirBlock combiner = tk_new_block(b, TK_TYPES(tk_element_type(whole), tk_element_type(whole)));
  tk_move_to_start(b, combiner);
  tk_values reversed = TK_VALUES(tk_argument(combiner, 1), tk_argument(combiner, 0));
  tk_yield(b, TK_VALUES(tk_apply_region(b, op, reversed)));
  tk_move_before(b, op);
  return tk_scatter_with(b, whole, extents, tk_flag_of(op, "unique_indices", true), combiner);
}

static bool is_along_axis(MlirOperation op) {
  if (!tk_takes_tensors(op, 2, 2, 1) || !mlirAttributeIsAInteger(tk_attribute(op, "along")))
    return false;
  MlirType element = tk_element_type(tk_operand(op, 2));
  int rank = tk_rank(tk_operand(op, 2));
  return tk_integer_of(op, "along") >= 0 && tk_integer_of(op, "along") < rank &&
         tk_rank(tk_operand(op, 0)) == rank && tk_rank(tk_operand(op, 1)) == rank &&
         mlirTypeIsAInteger(tk_element_type(tk_operand(op, 1))) &&
         tk_same_type(tk_element_type(tk_operand(op, 0)), element) &&
         tk_has_region(op, TK_TYPES(element, element), element);
}

// As tk_find_element_scatters leaves it. Along 0:  batch[i, j]  is  whole[indices[i, j], j]
static bool scatter_along_axis(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  if (!is_along_axis(op)) return tk_refuse_form(op);
  int along = (int)tk_integer_of(op, "along");
  tk_give_buffers_in(s, tk_body(op));
  tk_move_before(b, op);
  tk_held indices = tk_held_of(s, tk_operand(op, 1));
  MlirValue batch = tk_memref_of(s, tk_operand(op, 0));
  tk_held whole = tk_buffer_to_update(s, op, 2);
  MlirValue extent = tk_held_extent(b, whole, along);
  MlirOperation scatter = open_scatter(b, op, whole.memref, tk_held_extents(b, indices));
  tk_values at = tk_arguments(b->arena, tk_body(scatter), 0);
  MlirValue index =
      tk_convert(b, "arith.index_cast", memref_load(b, indices.memref, at), b->index_type);
  index = from_either_end(b, index, extent);
  cf_assert(b, arith_cmpi(b, TK_ULT, index, extent), OUT_OF_RANGE);
  tk_yield(b, tk_join(b, TK_VALUES(memref_load(b, batch, at)), tk_with(b, at, along, index)));
  tk_expand_scatter(b, scatter);
  tk_hold(s, tk_result(op, 0), whole);
  return true;
}

bool tk_import_scatter(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  if (tk_has(op, "along")) return scatter_along_axis(s, op);
  placing p;
  if (!read_placing(s, op, 0, 2, &p)) return tk_refuse_form(op);
  MlirType element = tk_element_type(p.whole.memref);
  if (!tk_has_region(op, TK_TYPES(element, element), element)) return tk_refuse_form(op);
  tk_give_buffers_in(s, tk_body(op));
  tk_move_before(b, op);
  require_one_batch(s, op, &p);
  if (p.is_torch) check_indices(s, op, &p);
  p.whole = tk_buffer_to_update(s, op, 2);

  tk_values extents = tk_held_extents(b, p.batch);
  if (!extents.count) TK_PUSH(b->arena, extents, arith_index(b, 1));
  MlirOperation scatter = open_scatter(b, op, p.whole.memref, extents);
  tk_values at = tk_arguments(b->arena, tk_body(scatter), 0);
  at.count = tk_rank(p.batch.memref);
  tk_values place = place_of(&p, at);
  if (!p.is_torch) TK_OP(b, "tk.where", TK_VALUES(is_in_range(&p, at)));
  tk_yield(b, tk_join(b, TK_VALUES(memref_load(b, p.batch.memref, at)), place));
  tk_expand_scatter(b, scatter);
  tk_hold(s, tk_result(op, 0), p.whole);
  return true;
}

bool tk_import_gather(tk_buffers *s, MlirOperation op) {
  tk_builder *b = s->b;
  placing p;
  if (!read_placing(s, op, 2, 0, &p)) return tk_refuse_form(op);
  require_one_batch(s, op, &p);
  tk_held result = tk_new_buffer(b, tk_type(p.batch.memref), p.batch.extents);
  MlirOperation stage = tk_begin_stage(s->in, "gather", TK_VALUES(result.memref), TK_NO_VALUES);
  tk_values at = tk_arguments(b->arena, tk_body(stage), 0);
  cf_assert(b, is_in_range(&p, at), "an index of a gather is out of range");
  tk_values place = place_of(&p, at);
  tk_end_stage(b, stage, TK_VALUES(memref_load(b, p.whole.memref, place)));
  tk_hold(s, tk_result(op, 0), result);
  return true;
}
