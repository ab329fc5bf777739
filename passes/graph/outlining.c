// A group's function takes each buffer in the shape in which the group uses it, and each distinct
// size once, so nothing in it tells which layer of a model it came from.
#include "passes/graph/outlining.h"

#include "passes/analysis/values.h"
#include "passes/graph/reshapes.h"

typedef struct {
  MlirValue inner, outer;
  const tk_edge *edge;  // NULL for a scalar
  tk_lengths shape;
  bool is_size;  // an extent, and so never negative
  tk_length length;
} parameter;

typedef struct {
  tk_graph *g;
  const tk_group *group;
  tk_builder inside, outside;
  MlirBlock body;
  TK_LIST(parameter) parameters;
  int outputs;
  tk_map map;
} outliner;

static MlirValue add_parameter(outliner *o, parameter p, MlirType type, bool is_output) {
  int at = is_output ? o->outputs++ : o->parameters.count;
  p.inner = mlirBlockInsertArgument(o->body, at, type, o->inside.loc);
  TK_PUSH(o->g->arena, o->parameters, p);
  for (int i = o->parameters.count - 1; i > at; i--)
    TK_AT(o->parameters, i) = TK_AT(o->parameters, i - 1);
  TK_AT(o->parameters, at) = p;
  return p.inner;
}

static MlirValue size_for(outliner *o, tk_length length) {
  int64_t constant;
  if (!length.value.is_too_large && tk_polynomial_is_number(length.value, &constant))
    return arith_index(&o->inside, constant < 0 ? 0 : constant);
  TK_EACH (p, o->parameters)
    if (p.is_size && tk_same_length(o->g, p.length, length)) return p.inner;
  MlirValue outer = tk_at_least_zero(&o->outside, tk_emit_extent(&o->outside, length.extent));
  return add_parameter(o, (parameter){.outer = outer, .is_size = true, .length = length},
                       o->inside.index_type, false);
}

static tk_values sizes_for(outliner *o, tk_lengths shape) {
  tk_values sizes = {0};
  TK_EACH (length, shape) TK_PUSH(o->g->arena, sizes, size_for(o, length));
  return sizes;
}

static int count_members(tk_nodes nodes, const tk_group *group) {
  int count = 0;
  TK_EACH (node, nodes) count += node->group == group;
  return count;
}

static bool is_internal(const tk_edge *edge, const tk_group *group) {
  return edge->is_local && count_members(edge->writers, group) == edge->writers.count &&
         count_members(edge->readers, group) == edge->readers.count;
}

// For a buffer, or a reshape of one. What the group writes has a single name in it, or its
// dependences would be lost.
static MlirValue take_buffer(outliner *o, MlirValue memref) {
  tk_graph *g = o->g;
  const tk_edge *edge = tk_edge_of(g, memref);
  tk_lengths shape = tk_lengths_of(g, memref);
  bool is_written = count_members(edge->writers, o->group) > 0;
  MlirValue whole = {tk_map_get(&o->map, edge)};
  TK_EACH (p, o->parameters)
    if (p.edge == edge && tk_same_lengths(g, p.shape, shape)) return p.inner;
  tk_values sizes = sizes_for(o, shape);
  if (whole.ptr) return tk_view_with_extents(&o->inside, whole, sizes);
  if (is_internal(edge, o->group)) {
    whole = tk_alloc(&o->inside, NULL, tk_element_type(memref), sizes);
  } else {
    MlirType type = tk_is_packed(tk_type(edge->root))
                        ? tk_type_with_extents(g->arena, tk_element_type(memref), sizes)
                        : tk_type(memref);
    whole = add_parameter(o, (parameter){{0}, edge->root, edge, shape}, type, is_written);
  }
  if (is_written) tk_map_put(g->arena, &o->map, edge, whole.ptr);
  return whole;
}

static MlirValue take(outliner *o, MlirValue value);

// A view's type may spell out its source's extents, which the source may now know better.
static void cast_source_back(outliner *o, MlirOperation op, MlirOperation copy) {
  if (!tk_is_view(op) || tk_same_type(tk_type(tk_operand(op, 0)), tk_type(tk_operand(copy, 0))))
    return;
  tk_builder before = o->inside;
  tk_move_before(&before, copy);
  mlirOperationSetOperand(
      copy, 0,
      TK_VALUE(&before, tk_type(tk_operand(op, 0)), "memref.cast", TK_VALUES(tk_operand(copy, 0))));
}

static MlirOperation copy_op(outliner *o, MlirOperation op) {
  tk_values inputs = tk_inputs(o->g->arena, op);
  TK_EACH (input, inputs) take(o, input);
  MlirOperation copy = tk_clone(&o->inside, op, &o->map);
  tk_ops originals = tk_collect(o->g->arena, op, NULL),
         copies = tk_collect(o->g->arena, copy, NULL);
  TK_EACH (original, originals) cast_source_back(o, original, TK_AT(copies, original_at));
  cast_source_back(o, op, copy);
  return copy;
}

static MlirValue take_scalar(outliner *o, MlirValue value) {
  tk_length length = tk_is_index(value) ? tk_length_of_index(o->g, value) : (tk_length){0};
  if (length.value.is_natural) return size_for(o, length);
  return add_parameter(o, (parameter){.outer = value}, tk_type(value), false);
}

// What stands for the value in the group's function.
static MlirValue take(outliner *o, MlirValue value) {
  if (tk_map_get(&o->map, value.ptr)) return tk_mapped(&o->map, value);
  MlirOperation op = tk_definer(value);
  if (tk_is_memref(value) && (!tk_is_view(op) || tk_is_whole_and_packed(o->g, value)))
    tk_map_value(&o->inside, &o->map, value, take_buffer(o, value));
  else if (!tk_is_memref(value) && !tk_is(op, "arith.constant") &&
           tk_is_host_value_given(o->g->arena, value, &o->g->host_values))
    tk_map_value(&o->inside, &o->map, value, take_scalar(o, value));
  else
    copy_op(o, op);
  return tk_mapped(&o->map, value);
}

static void copy_member(outliner *o, const tk_node *member) {
  o->inside.loc = tk_loc(member->op);
  tk_stage stage = member->is_stage ? tk_stage_of(o->g->arena, member->op) : (tk_stage){0};
  tk_values extents = {0};
  TK_EACH (extent, stage.reduction_values)
    TK_PUSH(o->g->arena, extents, size_for(o, tk_length_of_index(o->g, extent)));
  MlirOperation copy = copy_op(o, member->op);
  TK_EACH (extent, extents) mlirOperationSetOperand(copy, stage.outputs.count + extent_at, extent);
}

// --- The interface -------------------------------------------------------------------------------

static int parameter_of_size(const outliner *o, tk_length length) {
  TK_EACH (p, o->parameters)
    if (p.is_size && tk_same_length(o->g, p.length, length)) return p_at;
  return -1;
}

static MlirAttribute describe_parameter(outliner *o, int number) {
  tk_builder *b = &o->inside;
  parameter p = TK_AT(o->parameters, number);
  tk_bytes shape = {0};
  TK_EACH (length, p.shape) {
    int size =
        tk_static_extent(p.inner, length_at) == TK_DYNAMIC ? parameter_of_size(o, length) : -1;
    tk_append_format(b->arena, &shape, "%s%s", length_at ? "," : "",
                     size < 0 ? "_" : tk_format(b->arena, "n%d", size));
  }
  bool has_sizes = p.edge && !mlirShapedTypeHasStaticShape(tk_type(p.inner));
  bool is_fixed = p.edge && p.edge->is_fixed && number >= o->outputs && !has_sizes;
  MlirAttribute none = {0};
  const char *name = tk_format(b->arena, "n%d", number);
  return tk_dictionary_attr(
      b, TK_ATTRIBUTES({"tk.name", p.is_size ? tk_string_attr(b->context, name) : none},
                       {"tk.shape", has_sizes ? tk_string_attr(b->context, shape.items) : none},
                       {"tk.fixed", is_fixed ? mlirUnitAttrGet(b->context) : none}));
}

// Analyses know more of a buffer's extent than of a number.
static void use_as_extent(outliner *o, parameter size) {
  tk_builder *b = &o->inside;
  MlirValue extent = {0};
  tk_move_to_start(b, o->body);
  TK_EACH (p, o->parameters)
    TK_EACH (length, p.shape)
      if (!extent.ptr && tk_same_length(o->g, length, size.length))
        extent = tk_dim(b, p.inner, length_at);
  if (!extent.ptr) extent = tk_at_least_zero(b, size.inner);
  mlirValueReplaceAllUsesExcept(size.inner, extent, 1, (MlirOperation[]){tk_definer(extent)});
}

// --- Telling functions apart ---------------------------------------------------------------------

// Types, attributes and names are interned, so their addresses say all.
typedef struct {
  tk_arena *arena;
  TK_LIST(uintptr_t) words;
  tk_map numbers;  // from a value to its place among the words
} fingerprint;

static void add_word(fingerprint *f, const void *word) {
  TK_PUSH(f->arena, f->words, (uintptr_t)word);
}

static void add_value(fingerprint *f, MlirValue value) {
  uintptr_t *number = TK_NEW(f->arena, uintptr_t, 1);
  *number = (uintptr_t)f->words.count;
  tk_map_put(f->arena, &f->numbers, value.ptr, number);
  add_word(f, tk_type(value).ptr);
}

static void add_op(fingerprint *f, MlirOperation op) {
  add_word(f, tk_name(op));
  for (intptr_t i = 0, count = mlirOperationGetNumAttributes(op); i < count; i++) {
    MlirNamedAttribute named = mlirOperationGetAttribute(op, i);
    if (tk_is(op, "tk.compute") && tk_equal(mlirIdentifierStr(named.name).data, "name")) continue;
    add_word(f, named.name.ptr);
    add_word(f, named.attribute.ptr);
  }
  for (int i = 0; i < tk_operand_count(op); i++)
    TK_PUSH(f->arena, f->words, *(uintptr_t *)tk_map_get(&f->numbers, tk_operand(op, i).ptr));
  for (int region = 0; region < tk_region_count(op); region++) {
    MlirBlock block = tk_block(op, region);
    for (int i = 0; block.ptr && i < tk_argument_count(block); i++)
      add_value(f, tk_argument(block, i));
    TK_EACH_OP (inner, block) add_op(f, inner);
    add_word(f, NULL);
  }
  for (int i = 0; i < tk_result_count(op); i++) add_value(f, tk_result(op, i));
}

static const void *key_of(tk_builder *b, MlirOperation function) {
  fingerprint f = {b->arena};
  add_op(&f, function);
  MlirStringRef bytes = {(const char *)f.words.items, (size_t)f.words.count * sizeof(uintptr_t)};
  return mlirStringAttrGet(b->context, bytes).ptr;
}

tk_outline tk_outline_group(tk_graph *g, const tk_group *group) {
  outliner o = {g, group, *g->b, *g->b};
  tk_builder *b = &o.inside;
  tk_move_before(&o.outside, tk_last_member(group)->op);
  b->loc = tk_loc(TK_AT(group->members, 0)->op);
  o.body = tk_new_block(b, (tk_types){0});
  tk_move_to_end(b, o.body);
  TK_EACH (member, group->members) copy_member(&o, member);
  TK_OP(b, "func.return");

  tk_outline outline = {.outputs = o.outputs};
  TK_LIST(MlirAttribute) attributes = {0};
  TK_EACH (p, o.parameters) {
    if (p.is_size) use_as_extent(&o, p);
    TK_PUSH(g->arena, outline.operands, p.outer);
    TK_PUSH(g->arena, attributes, describe_parameter(&o, p_at));
  }
  o.outside.loc = tk_loc(TK_AT(group->members, 0)->op);
  outline.function =
      func_func(&o.outside, "group", tk_types_of(b, tk_arguments(g->arena, o.body, 0)), o.body);
  mlirOperationRemoveFromParent(outline.function);
  tk_set(outline.function, "arg_attrs",
         mlirArrayAttrGet(b->context, attributes.count, attributes.items));
  tk_erase_dead(b, outline.function);
  outline.key = key_of(b, outline.function);
  return outline;
}
