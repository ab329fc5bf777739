// Turns constants and globals into parameters that the module supplies, each tensor once.
//   func @f(...) { %w = arith.constant dense<[...]> : tensor<4xf32> }
//   =>  func @f(..., %w: memref<4xf32> {tk.constant = dense<[...]>})
// A global that can be written gets tk.state instead, and its name as a label.
#include "dialect/foreign.h"
#include "passes/analysis/signature.h"
#include "passes/import/import.h"

#define STORED "stored"  // on an ml_program.global, once a store to it has been imported

// The function's type and attributes are rebuilt once, after all its new parameters are there.
typedef struct {
  tk_import *in;
  tk_map parameters;  // by their elements, or for state by the global
  TK_LIST(MlirAttribute) constants, states, labels;  // of each parameter; null if it gains none
} constants;

static void note_parameter(constants *c, MlirAttribute constant, MlirAttribute state,
                           MlirAttribute label) {
  TK_PUSH(c->in->b->arena, c->constants, constant);
  TK_PUSH(c->in->b->arena, c->states, state);
  TK_PUSH(c->in->b->arena, c->labels, label);
}

static constants open_constants(tk_import *in) {
  constants c = {in};
  tk_values parameters = tk_arguments(in->b->arena, tk_body(in->function), 0);
  TK_EACH (parameter, parameters) {
    MlirAttribute elements = tk_argument_attribute(in->function, parameter_at, "tk.constant"),
                  none = {0};
    if (elements.ptr) tk_map_put(in->b->arena, &c.parameters, elements.ptr, parameter.ptr);
    note_parameter(&c, none, none, none);
  }
  return c;
}

static void update_type(tk_import *in) {
  tk_values parameters = tk_arguments(in->b->arena, tk_body(in->function), 0);
  tk_set_function_type(in->b, in->function, tk_types_of(in->b, parameters));
}

static void close_constants(constants *c) {
  update_type(c->in);
  tk_set_argument_attributes(c->in->function, "tk.constant", c->constants.items);
  tk_set_argument_attributes(c->in->function, "tk.state", c->states.items);
  tk_set_argument_attributes(c->in->function, "tk.label", c->labels.items);
}

static MlirValue add_parameter(constants *c, const void *key, MlirAttribute elements) {
  tk_builder *b = c->in->b;
  MlirType type = tk_buffer_type(b->arena, mlirAttributeGetType(elements));
  MlirValue parameter = mlirBlockAddArgument(tk_body(c->in->function), type, b->loc);
  tk_map_put(b->arena, &c->parameters, key, parameter.ptr);
  return parameter;
}

static MlirValue constant_parameter(constants *c, MlirAttribute elements) {
  MlirValue parameter = {tk_map_get(&c->parameters, elements.ptr)};
  if (parameter.ptr) return parameter;
  note_parameter(c, elements, (MlirAttribute){0}, (MlirAttribute){0});
  return add_parameter(c, elements.ptr, elements);
}

static MlirValue state_parameter(constants *c, MlirOperation global, MlirAttribute elements) {
  MlirValue parameter = {tk_map_get(&c->parameters, global.ptr)};
  if (parameter.ptr) return parameter;
  note_parameter(c, (MlirAttribute){0}, elements, tk_attribute(global, "sym_name"));
  return add_parameter(c, global.ptr, elements);
}

// Null after an error.
static MlirAttribute elements_of(MlirOperation op, MlirAttribute value) {
  if (mlirAttributeIsADenseResourceElements(value) &&
      tk_byte_size(mlirAttributeGetType(value)) > TK_SMALL_CONSTANT_BYTES)
    return value;
  MlirAttribute dense = tk_bridge_dense_elements(value);
  if (!dense.ptr)
    tk_error(op, "cannot import this constant: its elements are neither dense nor a resource that "
                 "the file holds");
  return dense;
}

// --- Globals -------------------------------------------------------------------------------------

typedef struct {
  MlirOperation op;
  MlirAttribute elements;  // once it has been used
  bool is_state;
  int uses;  // in this function
} global;

static bool uses_global(MlirOperation op) {
  return tk_is(op, "memref.get_global") || tk_is(op, "ml_program.global_load") ||
         tk_is(op, "ml_program.global_load_const") || tk_is(op, "ml_program.global_store");
}

// Names are interned, so their addresses tell them apart.
static global *global_of(const tk_map *globals, MlirOperation use) {
  return tk_map_get(globals,
                    tk_string_of(use, tk_is(use, "memref.get_global") ? "name" : "global"));
}

// A mutable ml_program.global that nothing stores to is a constant, and so can be packed.
static tk_map list_globals(tk_arena *arena, MlirOperation module) {
  tk_map globals = {0};
  TK_EACH_OP (op, tk_body(module)) {
    if (!tk_is(op, "memref.global") && !tk_is(op, "ml_program.global")) continue;
    global *g = TK_NEW(arena, global, 1);
    *g = (global){op, .is_state = tk_is(op, "memref.global") ? !tk_has(op, "constant")
                                                             : tk_has(op, STORED)};
    tk_map_put(arena, &globals, tk_string_of(op, "sym_name"), g);
  }
  tk_ops stores =
      globals.count ? tk_collect(arena, module, "ml_program.global_store") : (tk_ops){0};
  TK_EACH (store, stores) {
    global *g = global_of(&globals, store);
    if (!g) continue;
    g->is_state = true;
    tk_set(g->op, STORED, mlirUnitAttrGet(mlirOperationGetContext(module)));
  }
  return globals;
}

static MlirType tensor_like(tk_arena *arena, MlirType memref) {
  tk_integers shape = {0};
  for (int d = 0; d < mlirShapedTypeGetRank(memref); d++)
    TK_PUSH(arena, shape, mlirShapedTypeGetDimSize(memref, d));
  return mlirRankedTensorTypeGet(shape.count, shape.items, mlirShapedTypeGetElementType(memref),
                                 (MlirAttribute){0});
}

// One that is left uninitialized starts as zeros.
static bool find_elements(tk_arena *arena, global *g, MlirOperation use) {
  static const int64_t zero;
  const char *name = tk_string_of(g->op, "sym_name");
  bool is_memref = tk_is(g->op, "memref.global");
  MlirType type = mlirTypeAttrGetValue(tk_attribute(g->op, "type"));
  MlirAttribute value = tk_attribute(g->op, is_memref ? "initial_value" : "value");
  if (!tk_check_imported_type(tk_loc(use), type)) return false;
  MlirType buffer = tk_buffer_type(arena, type);
  MlirType element = mlirShapedTypeGetElementType(buffer);
  if ((g->is_state || is_memref) && !tk_same_type(tk_own_element(element), element))
    return tk_error(
        use, "cannot import @%s: this global must hold signless integers or real floats", name);
  if (mlirTypeIsAVector(element) || !mlirShapedTypeHasStaticShape(buffer) ||
      (mlirTypeIsAMemRef(type) && !(is_memref && tk_is_packed(type))))
    return tk_error(
        use, "cannot import @%s: a global must be a scalar, or row-major scalars of a static shape",
        name);
  MlirType tensor = tensor_like(arena, buffer);
  if (is_memref ? value.ptr && mlirAttributeIsAUnit(value) : !value.ptr)
    value = mlirDenseElementsAttrRawBufferGet(
        tensor, tk_byte_size(tensor) ? (size_t)tk_byte_size(tk_scalar_type(tensor)) : 0, &zero);
  else if (value.ptr && (mlirAttributeIsAInteger(value) || mlirAttributeIsAFloat(value)) &&
           tk_same_type(mlirAttributeGetType(value), type))
    value = mlirDenseElementsAttrSplatGet(tensor, value);
  if (!value.ptr || !mlirAttributeIsAElements(value) ||
      !tk_same_type(mlirAttributeGetType(value), tensor))
    return tk_error(
        use, "cannot import @%s, whose value the file does not hold; make it a parameter", name);
  bool becomes_constant = !g->is_state && mlirTypeIsATensor(type);  // which is imported later
  g->elements = becomes_constant ? value : elements_of(g->op, value);
  return g->elements.ptr;
}

static MlirValue to_tensor(tk_builder *b, MlirValue buffer, MlirType type, bool is_writable) {
  MlirAttribute yes = mlirUnitAttrGet(b->context);
  return TK_VALUE(b, type, "bufferization.to_tensor", TK_VALUES(buffer),
                  .attributes =
                      TK_ATTRIBUTES({"writable", is_writable ? yes : (MlirAttribute){0}}));
}

static void store_tensor(tk_builder *b, MlirValue tensor, MlirValue buffer) {
  TK_OP(b, "bufferization.materialize_in_destination", TK_VALUES(tensor, buffer),
        .attributes = TK_ATTRIBUTES({"writable", mlirUnitAttrGet(b->context)}));
}

// The tensor that the op replaces a part of, or null.
static MlirValue updated_by(MlirOperation op) {
  if (tk_is(op, "tensor.insert") || tk_is(op, "tensor.insert_slice")) return tk_operand(op, 1);
  bool scatters =
      tk_equal(tk_foreign_kind(op), "scatter") && tk_operand_count(op) && tk_result_count(op) == 1;
  return scatters ? tk_operand(op, tk_operand_count(op) - 1) : (MlirValue){0};
}

// The load that a stored tensor is, but for some parts, if no value on the way has another use.
static MlirOperation find_updated_load(tk_arena *arena, MlirOperation store) {
  MlirOperation op = tk_definer(tk_operand(store, 0));
  for (MlirValue before;
       op.ptr && mlirOperationGetBlock(op).ptr == mlirOperationGetBlock(store).ptr;
       op = tk_definer(before)) {
    if (tk_is(op, "ml_program.global_load"))
      return tk_attribute(op, "global").ptr == tk_attribute(store, "global").ptr
                 ? op
                 : (MlirOperation){0};
    before = updated_by(op);
    if (!before.ptr || tk_users(arena, before).count != 1) break;
  }
  return (MlirOperation){0};
}

// Appending to a cache then writes only the new part. The other readers get the state afresh, so
// that none of them can change it.
static void update_in_place(tk_builder *b, MlirOperation load, MlirOperation store,
                            MlirValue state) {
  MlirValue updated = tk_operand(store, 0);
  tk_erase(b, store);
  tk_move_after(b, tk_definer(updated));
  MlirValue fresh = to_tensor(b, state, tk_type(updated), false);
  mlirValueReplaceAllUsesOfWith(updated, fresh);
  tk_move_before(b, tk_definer(fresh));
  store_tensor(b, updated, state);
  tk_move_before(b, load);
  tk_replace(b, load, TK_VALUES(to_tensor(b, state, tk_type(updated), true)));
}

static MlirValue value_of(constants *c, const global *g, MlirType type) {
  tk_builder *b = c->in->b;
  if (!g->is_state && mlirTypeIsATensor(type))
    return TK_VALUE(b, type, "arith.constant", .attributes = TK_ATTRIBUTES({"value", g->elements}));
  MlirValue buffer =
      g->is_state ? state_parameter(c, g->op, g->elements) : constant_parameter(c, g->elements);
  if (mlirTypeIsAMemRef(type)) return buffer;
  return mlirTypeIsATensor(type) ? to_tensor(b, buffer, type, false)
                                 : memref_load(b, buffer, TK_NO_VALUES);
}

static void import_store(constants *c, const global *g, MlirOperation store, tk_map *imported) {
  tk_builder *b = c->in->b;
  MlirValue state = state_parameter(c, g->op, g->elements), value = tk_operand(store, 0);
  MlirOperation load =
      g->uses == 2 && tk_is_tensor(value) ? find_updated_load(b->arena, store) : (MlirOperation){0};
  if (load.ptr && load.ptr != tk_definer(value).ptr) {
    tk_map_put(b->arena, imported, load.ptr, load.ptr);
    update_in_place(b, load, store, state);
    return;
  }
  if (tk_is_tensor(value))
    store_tensor(b, value, state);
  else
    memref_store(b, value, state, TK_NO_VALUES);
  tk_erase(b, store);
}

bool tk_import_globals(tk_import *in) {
  tk_builder *b = in->b;
  if (!tk_find(in->function, uses_global).ptr) return true;
  tk_map globals = list_globals(b->arena, tk_parent(in->function)), imported = {0};
  tk_ops ops = tk_collect(b->arena, in->function, NULL), loads = {0}, stores = {0};
  TK_EACH (op, ops) {
    if (!uses_global(op)) continue;
    global *g = global_of(&globals, op);
    if (!g) return tk_error(op, "cannot import a global of another module");
    if (!g->uses++ && !find_elements(b->arena, g, op)) return false;
    if (tk_result_count(op))
      TK_PUSH(b->arena, loads, op);
    else
      TK_PUSH(b->arena, stores, op);
  }
  constants c = open_constants(in);
  TK_EACH (store, stores) {
    tk_move_before(b, store);
    import_store(&c, global_of(&globals, store), store, &imported);
  }
  TK_EACH (load, loads) {
    if (tk_map_get(&imported, load.ptr)) continue;
    tk_move_before(b, load);
    tk_replace(b, load,
               TK_VALUES(value_of(&c, global_of(&globals, load), tk_type(tk_result(load, 0)))));
  }
  close_constants(&c);
  return true;
}

// --- Constants -----------------------------------------------------------------------------------

static MlirValue tensor_of(constants *c, MlirAttribute elements) {
  tk_builder *b = c->in->b;
  MlirType type = mlirAttributeGetType(elements);
  // Without `writable`, bufferization never writes to the buffer.
  if (!mlirAttributeIsADenseElements(elements) || !mlirDenseElementsAttrIsSplat(elements))
    return TK_VALUE(b, type, "bufferization.to_tensor", TK_VALUES(constant_parameter(c, elements)),
                    .attributes = TK_ATTRIBUTES({"restrict", mlirUnitAttrGet(b->context)}));
  MlirAttribute each = mlirDenseElementsAttrGetSplatValue(elements);
  MlirValue scalar = TK_VALUE(b, mlirAttributeGetType(each), "arith.constant",
                              .attributes = TK_ATTRIBUTES({"value", each}));
  return TK_VALUE(b, type, "tensor.splat", TK_VALUES(scalar));
}

static bool import_constant(constants *c, MlirOperation op) {
  if (!tk_check_imported_type(tk_loc(op), tk_type(tk_result(op, 0)))) return false;
  MlirAttribute elements = elements_of(op, tk_attribute(op, "value"));
  if (!elements.ptr) return false;
  tk_move_before(c->in->b, op);
  tk_replace(c->in->b, op, TK_VALUES(tensor_of(c, elements)));
  return true;
}

bool tk_import_constants(tk_import *in) {
  constants c = open_constants(in);
  tk_ops ops = tk_collect(in->b->arena, in->function, "arith.constant");
  bool ok = true;
  TK_EACH (op, ops) ok = ok && (!tk_is_tensor(tk_result(op, 0)) || import_constant(&c, op));
  close_constants(&c);
  return ok;
}

void tk_drop_unused_constants(tk_import *in) {
  tk_builder *b = in->b;
  MlirBlock body = tk_body(in->function);
  tk_values parameters = tk_arguments(b->arena, body, 0);
  int passed = tk_passed_count(in->function);
  if (passed == parameters.count) return;
  MlirAttribute old = tk_attribute(in->function, "arg_attrs");
  TK_LIST(MlirAttribute) kept = {0};
  TK_EACH (parameter, parameters)
    if (parameter_at < passed || tk_is_used(parameter))
      TK_PUSH(b->arena, kept, mlirArrayAttrGetElement(old, parameter_at));
  for (int i = parameters.count - 1; i >= passed; i--)
    if (!tk_is_used(TK_AT(parameters, i))) mlirBlockEraseArgument(body, (unsigned)i);
  update_type(in);
  tk_set(in->function, "arg_attrs", mlirArrayAttrGet(b->context, kept.count, kept.items));
}
