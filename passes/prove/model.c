// Reads the IR on demand: what each value is, and in which calls and iterations each op runs.
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/prove/prover.h"

// What lies further up a chain of ops counts as data, so that the stack suffices.
enum { MAX_DEPTH = 1000 };

static tk_quantity *index_constant(tk_prover *p, int64_t constant) {
  return tk_constant(p, p->b->index_type, constant);
}

tk_quantity *tk_unknown(tk_prover *p, MlirType type, MlirOperation scope) {
  tk_quantity q = {TK_FROM_DATA, tk_scalar_type(type), scope, .by_lane = tk_lanes(type) > 0};
  return tk_make_symbol(p, tk_new_quantity(p, q));
}

static tk_reading *reading(tk_prover *p) { return p->follows_data ? &p->possible : &p->sure; }

// --- Extents -------------------------------------------------------------------------------------

static tk_quantity *shape_op(tk_prover *p, tk_term_kind kind, tk_quantity *x, tk_quantity *y) {
  if (kind == TK_TERM_MOD)
    return shape_op(p, TK_TERM_SUB, x, shape_op(p, TK_TERM_MUL, shape_op(p, TK_TERM_DIV, x, y), y));
  static const char *const ops[] = {
      [TK_TERM_ADD] = "arith.addi",  [TK_TERM_SUB] = "arith.subi",
      [TK_TERM_MUL] = "arith.muli",  [TK_TERM_DIV] = "arith.floordivsi",
      [TK_TERM_MIN] = "arith.minsi", [TK_TERM_MAX] = "arith.maxsi"};
  return tk_index_op(p, p->always, ops[kind], x, y);
}

tk_quantity *tk_shape_quantity(tk_prover *p, tk_expression expression) {
  tk_quantity **stack = TK_NEW(p->b->arena, tk_quantity *, expression.terms.count);
  int depth = 0;
  TK_EACH (term, expression.terms) {
    tk_extent operand = {term.constant, {0}, -1};
    if (term.size) tk_find_size(p->b->arena, p->function, term.size, &operand);
    if (term.kind == TK_TERM_SIZE || term.kind == TK_TERM_CONSTANT) {
      stack[depth++] = tk_as_index(p, p->always, tk_extent_quantity(p, operand));
    } else {
      depth--;
      stack[depth - 1] = shape_op(p, term.kind, stack[depth - 1], stack[depth]);
    }
  }
  return stack[0];
}

static tk_quantity *parameter_extent(tk_prover *p, tk_extent extent) {
  int parameter = (int)mlirBlockArgumentGetArgNumber(extent.value);
  tk_expression own = tk_named_shape(p->b->arena, p->function, parameter).items[extent.dimension];
  if (!tk_lone_size(own)) return tk_shape_quantity(p, own);
  tk_quantity q = {.type = p->b->index_type, .leaf = extent, .name = tk_lone_size(own)};
  return tk_make_symbol(p, tk_new_quantity(p, q));
}

static tk_quantity *collapsed_extent(tk_prover *p, MlirOperation collapse, int dimension) {
  MlirValue source = tk_operand(collapse, 0);
  tk_quantity *product = NULL;
  for (int d = 0; d < tk_rank(source); d++) {
    if (tk_reshape_group(collapse, d) != dimension) continue;
    tk_quantity *factor = tk_dimension(p, source, d);
    isl_set *domain = tk_domain_of(p, collapse).set;
    product = product ? tk_index_op(p, domain, "arith.muli", product, factor) : factor;
  }
  return product;
}

static tk_quantity *read_dimension(tk_prover *p, MlirValue memref, int dimension) {
  tk_extent extent = tk_extent_of(p->b->arena, memref, dimension);
  if (!tk_same_extent(extent, (tk_extent){0, memref, dimension}))
    return tk_extent_quantity(p, extent);
  MlirOperation op = tk_definer(memref);
  if (tk_is(tk_argument_owner(memref), "func.func")) return parameter_extent(p, extent);
  if (tk_is(op, "memref.collapse_shape")) return collapsed_extent(p, op, dimension);
  return tk_unknown(p, p->b->index_type, mlirBlockGetParentOperation(tk_defining_block(memref)));
}

tk_quantity *tk_dimension(tk_prover *p, MlirValue memref, int dimension) {
  // A parameter's extents are the same symbols in both readings.
  tk_map *known = tk_definer(memref).ptr ? &reading(p)->extents : &p->sure.extents;
  tk_quantity **extents = tk_map_get(known, memref.ptr);
  if (!extents) {
    extents = TK_NEW(p->b->arena, tk_quantity *, tk_rank(memref));
    tk_map_put(p->b->arena, known, memref.ptr, extents);
  }
  if (!extents[dimension]) extents[dimension] = read_dimension(p, memref, dimension);
  return extents[dimension];
}

tk_quantity *tk_extent_quantity(tk_prover *p, tk_extent extent) {
  if (!extent.value.ptr) return index_constant(p, extent.constant);
  if (extent.dimension < 0) return tk_quantity_of(p, extent.value);
  return tk_dimension(p, extent.value, extent.dimension);
}

// --- Values --------------------------------------------------------------------------------------

static bool is_loop_index(MlirValue value) {
  MlirOperation owner = tk_argument_owner(value);
  if (tk_is(owner, "tk.compute")) return tk_defining_block(value).ptr == tk_body(owner).ptr;
  return (tk_is(owner, "tk.for") || tk_is(owner, "scf.for")) &&
         mlirBlockArgumentGetArgNumber(value) == 0;
}

static tk_quantity *read_argument(tk_prover *p, MlirValue value) {
  MlirOperation owner = tk_argument_owner(value);
  tk_quantity q = {.type = tk_type(value)};
  if (is_loop_index(value)) {
    q.origin = TK_FROM_LOOPS;
    q.scope = owner;
  } else if (tk_is(owner, "func.func")) {
    int parameter = (int)mlirBlockArgumentGetArgNumber(value);
    q.leaf = (tk_extent){0, value, -1};
    q.is_unbounded = tk_bit_width(q.type) == 64;
    q.name = tk_parameter_name(owner, parameter);
    if (!q.name[0]) q.name = tk_format(p->b->arena, "arg%d", parameter);
  } else {
    return tk_unknown(p, q.type, owner);
  }
  return tk_make_symbol(p, tk_new_quantity(p, q));
}

// Each of the next four gives NULL for an op that it cannot read.

static tk_quantity *read_constant(tk_prover *p, MlirOperation op) {
  MlirType type = tk_scalar_type(tk_type(tk_result(op, 0)));
  MlirAttribute value = tk_attribute(op, "value");
  if (mlirAttributeIsADenseElements(value) && mlirDenseElementsAttrIsSplat(value))
    value = mlirDenseElementsAttrGetSplatValue(value);
  return mlirAttributeIsAInteger(value) ? tk_constant(p, type, mlirIntegerAttrGetValueInt(value))
                                        : NULL;
}

static tk_quantity *read_arithmetic(tk_prover *p, MlirOperation op) {
  if (tk_is(op, "arith.constant")) return read_constant(p, op);
  if (tk_result_count(op) != 1) return NULL;
  tk_quantity q = {.type = tk_scalar_type(tk_type(tk_result(op, 0))), .op = tk_name(op)};
  for (int i = 0; i < tk_operand_count(op); i++) {
    if (mlirTypeIsAFloat(tk_scalar_type(tk_type(tk_operand(op, i))))) return NULL;
    TK_PUSH(p->b->arena, q.operands, tk_quantity_of(p, tk_operand(op, i)));
  }
  if (tk_is(op, "arith.cmpi")) q.predicate = (tk_int_predicate)tk_integer_of(op, "predicate");
  return tk_apply_arith(p, tk_domain_of(p, op).set, q);
}

static tk_quantity *read_vector(tk_prover *p, MlirOperation op) {
  tk_quantity *live;
  if (tk_is(op, "vector.step")) return p->lane;
  if (tk_is(op, "vector.broadcast") && !tk_lanes(tk_type(tk_operand(op, 0))))
    return tk_quantity_of(p, tk_operand(op, 0));
  if (tk_is(op, "vector.create_mask"))
    live = tk_quantity_of(p, tk_operand(op, 0));
  else if (tk_is(op, "vector.constant_mask"))
    live = index_constant(p, tk_integers_of(p->b->arena, op, "mask_dim_sizes").items[0]);
  else
    return NULL;
  return tk_compare(p, tk_domain_of(p, op).set, p->lane, TK_SLT, live);
}

static bool is_same_throughout(tk_prover *p, MlirOperation load, MlirOperation scope) {
  bool is_same = scope.ptr != p->function.ptr && !tk_defined_inside(tk_operand(load, 0), scope);
  for (int i = 1; is_same && i < tk_operand_count(load); i++)
    is_same = !tk_varies_within(tk_quantity_of(p, tk_operand(load, i)), scope);
  tk_touches touches =
      is_same ? tk_touches_of(p->b->arena, tk_root_buffer(tk_operand(load, 0))) : (tk_touches){0};
  TK_EACH (touch, touches) is_same &= !touch.writes || !tk_contains(scope, touch.op);
  return is_same;
}

// A start that every iteration loads from the same place cancels between two of them.
static tk_quantity *read_load(tk_prover *p, MlirOperation load) {
  MlirOperation scope = tk_parent(load);
  while (is_same_throughout(p, load, scope)) scope = tk_parent(scope);
  return tk_unknown(p, tk_type(tk_result(load, 0)), scope);
}

static tk_quantity *read_result(tk_prover *p, MlirValue value) {
  MlirOperation op = tk_definer(value);
  int result = (int)mlirOpResultGetResultNumber(value);
  // Only the calls that succeed matter.
  if (tk_is_expectation(op)) return tk_constant(p, p->b->bool_type, -1);
  if (tk_clamping_test(value).ptr) return tk_quantity_of(p, tk_operand(op, 1));
  if (tk_is(op, "tk.workers")) return p->workers;
  if (tk_is(op, "memref.load") && p->follows_data) return read_load(p, op);
  if (tk_starts_with(tk_name(op), "arith.")) return read_arithmetic(p, op);
  if (tk_starts_with(tk_name(op), "vector.")) return read_vector(p, op);
  if (tk_is(op, "tk.dim"))
    return tk_dimension(p, tk_operand(op, 0), (int)tk_integer_of(op, "dimension"));
  // Its results are the base, the offset, the extents and the strides.
  if (tk_is(op, "memref.extract_strided_metadata") && result >= 2 &&
      result < 2 + tk_rank(tk_operand(op, 0)))
    return tk_dimension(p, tk_operand(op, 0), result - 2);
  if (!tk_is(op, "scf.if")) return NULL;
  tk_quantity q = {.type = tk_scalar_type(tk_type(value)), .op = "arith.select"};
  TK_PUSH(p->b->arena, q.operands, tk_quantity_of(p, tk_operand(op, 0)));
  for (int region = 0; region < 2; region++) {
    MlirOperation yield = mlirBlockGetTerminator(tk_block(op, region));
    TK_PUSH(p->b->arena, q.operands, tk_quantity_of(p, tk_operand(yield, result)));
  }
  return tk_apply_arith(p, tk_domain_of(p, op).set, q);
}

// The first reading of the value, if that holds wherever the value may be computed; else NULL.
static tk_quantity *first_reading(tk_prover *p, MlirValue value) {
  p->follows_data = false;
  tk_quantity *q = tk_quantity_of(p, value);
  bool holds = tk_is_settled(q) && (!q->op || tk_is_complete(tk_domain_of(p, tk_definer(value))));
  p->follows_data = true;
  return holds ? q : NULL;
}

tk_quantity *tk_quantity_of(tk_prover *p, MlirValue value) {
  tk_quantity *q = tk_map_get(&reading(p)->quantities, value.ptr);
  if (q) return q;
  p->depth++;
  if (p->follows_data) q = first_reading(p, value);
  if (!q && !tk_definer(value).ptr)
    q = read_argument(p, value);
  else if (!q && p->depth < MAX_DEPTH)
    q = read_result(p, value);
  p->depth--;
  if (!q) q = tk_unknown(p, tk_type(value), tk_parent(tk_definer(value)));
  tk_map_put(p->b->arena, &reading(p)->quantities, value.ptr, q);
  return q;
}

// --- Domains -------------------------------------------------------------------------------------

bool tk_sweep_of(tk_prover *p, MlirValue index, tk_sweep *sweep) {
  if (!is_loop_index(index)) return false;
  MlirOperation op = tk_argument_owner(index);
  sweep->index = tk_quantity_of(p, index);
  if (tk_is(op, "scf.for")) {
    tk_quantity **bounds[] = {&sweep->from, &sweep->below, &sweep->step};
    for (int i = 0; i < TK_COUNT(bounds); i++)
      *bounds[i] = tk_as_index(p, tk_domain_of(p, op).set, tk_quantity_of(p, tk_operand(op, i)));
    return true;
  }
  sweep->from = index_constant(p, 0);
  sweep->step = index_constant(p, 1);
  if (tk_is(op, "tk.compute")) {
    tk_stage stage = tk_stage_of(p->b->arena, op);
    int axis = (int)mlirBlockArgumentGetArgNumber(index);
    sweep->below = axis < stage.spatial_count
                       ? tk_dimension(p, stage.outputs.items[0], axis)
                       : tk_extent_quantity(p, tk_extent_of_axis(p->b->arena, &stage, axis));
  } else {
    sweep->below = tk_operand_count(op) ? tk_quantity_of(p, tk_operand(op, 0))
                                        : index_constant(p, tk_static_trips(op));
  }
  return true;
}

tk_domain tk_restrict(tk_prover *p, tk_domain domain, const tk_quantity *condition, bool holds) {
  isl_set *set = tk_both(p, domain.set, holds ? condition->yes : condition->no);
  if (isl_set_n_basic_set(set) > 1) set = tk_keep_set(p, isl_set_coalesce(isl_set_copy(set)));
  return (tk_domain){set, domain.exact && condition->origin != TK_FROM_DATA,
                     domain.is_partial || condition->is_partial};
}

static tk_domain narrowed(tk_prover *p, tk_domain domain, tk_quantity *x,
                          tk_int_predicate predicate, tk_quantity *y) {
  if (x->origin == TK_FROM_DATA || y->origin == TK_FROM_DATA) return (tk_domain){p->never, false};
  domain.is_partial |= x->is_partial || y->is_partial || tk_may_overflow(p, domain.set, y);
  domain.set = tk_both(p, domain.set, tk_where(p, x->value, predicate, y->value));
  return domain;
}

// A step that is no constant is taken an unknown number of times.
static isl_set *in_step(tk_prover *p, isl_set *domain, tk_sweep s, isl_pw_aff *from) {
  isl_pw_aff *gone = tk_minus(p, s.index->value, from);
  if (isl_pw_aff_is_cst(s.step->value) == isl_bool_true) {
    tk_quantity distance = {TK_FROM_DATA, s.step->type, s.index->scope, .value = gone};
    tk_quantity *rest = tk_index_op(p, domain, "arith.remsi", tk_new_quantity(p, distance), s.step);
    return tk_where_int(p, rest->value, TK_EQ, 0);
  }
  tk_quantity *trips = tk_unknown(p, s.step->type, s.index->scope);
  return tk_where(p, gone, TK_EQ, tk_index_op(p, domain, "arith.muli", trips, s.step)->value);
}

static tk_domain possibly_swept(tk_prover *p, tk_domain domain, tk_sweep s, MlirOperation loop) {
  isl_pw_aff *from = tk_signed_value(p, domain.set, s.from),
             *below = tk_signed_value(p, domain.set, s.below);
  isl_set *set = tk_where(p, s.index->value, TK_SGE, from);
  set = tk_both(p, set, tk_where(p, s.index->value, TK_SLT, below));
  if (tk_is(loop, "scf.for")) {
    isl_set *astray = tk_where_int(p, tk_signed_value(p, domain.set, s.step), TK_SLE, 0);
    astray = tk_both(p, astray, tk_where(p, from, TK_SLT, below));
    if (tk_has(loop, "unsignedCmp")) {
      astray = tk_either(p, astray, tk_where_int(p, from, TK_SLT, 0));
      astray = tk_either(p, astray, tk_where_int(p, below, TK_SLT, 0));
    }
    set = tk_both(p, set, in_step(p, tk_both(p, domain.set, set), s, from));
    astray = tk_unrefused(p, tk_both(p, domain.set, astray));
    set = tk_either(p, set, astray);
  }
  domain.set = tk_both(p, domain.set, set);
  return domain;
}

static tk_domain swept(tk_prover *p, tk_domain domain, MlirValue index) {
  tk_sweep s;
  if (!tk_sweep_of(p, index, &s)) return domain;
  MlirOperation op = tk_argument_owner(index);
  if (p->follows_data) return possibly_swept(p, domain, s, op);
  domain = narrowed(p, domain, s.index, TK_SGE, s.from);
  domain = narrowed(p, domain, s.index, TK_SLT, s.below);
  if (!tk_is(op, "scf.for")) return domain;
  if (tk_has(op, "unsignedCmp")) {  // runs at least as a signed loop does that starts from 0 or up
    domain = narrowed(p, domain, s.from, TK_SGE, index_constant(p, 0));
    domain.exact = false;
  }
  tk_quantity *gone = tk_index_op(p, domain.set, "arith.subi", s.index, s.from);
  tk_quantity *between = tk_index_op(p, domain.set, "arith.remui", gone, s.step);
  // With a step that is no constant, only the first iteration is known.
  bool known = between->origin != TK_FROM_DATA;
  domain.exact &= known;
  return narrowed(p, domain, known ? between : gone, TK_EQ, index_constant(p, 0));
}

static tk_domain read_domain(tk_prover *p, MlirBlock block) {
  MlirOperation op = mlirBlockGetParentOperation(block);
  if (op.ptr == p->function.ptr) return (tk_domain){p->always, true};
  tk_domain domain = tk_domain_of(p, op);
  bool first = block.ptr == tk_body(op).ptr;
  if (tk_is(op, "scf.if"))
    return tk_restrict(p, domain, tk_quantity_of(p, tk_operand(op, 0)), first);
  // Nothing tells whether a combiner runs, or the body of an scf.while; its test surely does.
  if (!first) return (tk_domain){p->follows_data ? domain.set : p->never, false};
  for (int i = 0; i < tk_argument_count(block); i++)
    domain = swept(p, domain, tk_argument(block, i));
  return domain;
}

tk_domain tk_domain_of(tk_prover *p, MlirOperation op) {
  MlirBlock block = mlirOperationGetBlock(op);
  tk_domain *domain = tk_map_get(&reading(p)->domains, block.ptr);
  if (domain) return *domain;
  domain = TK_NEW(p->b->arena, tk_domain, 1);
  *domain = read_domain(p, block);
  tk_map_put(p->b->arena, &reading(p)->domains, block.ptr, domain);
  return *domain;
}

tk_domain tk_output_domain(tk_prover *p, const tk_stage *stage) {
  tk_domain domain = tk_domain_of(p, stage->op);
  for (int axis = 0; axis < stage->spatial_count; axis++)
    domain = swept(p, domain, tk_axis_index(stage, axis));
  return domain;
}
