#include "capi/ir.h"

#include "base/integers.h"
#include "capi/bridge_ops.h"

#include <mlir-c/Diagnostics.h>
#include <mlir-c/Dialect/Func.h>
#include <stdio.h>

MlirOperation tk_enclosing(MlirOperation op, const char *name) {
  do op = tk_parent(op);
  while (op.ptr && !tk_is(op, name));
  return op;
}

MlirOperation tk_find_around(MlirOperation op, bool (*test)(MlirOperation)) {
  while (op.ptr && !test(op)) op = tk_parent(op);
  return op;
}

bool tk_contains(MlirOperation outer, MlirOperation op) {
  while (op.ptr && op.ptr != outer.ptr) op = tk_parent(op);
  return op.ptr;
}

tk_values tk_operands(tk_arena *arena, MlirOperation op, int first) {
  tk_values values = {0};
  for (int i = first; i < tk_operand_count(op); i++) TK_PUSH(arena, values, tk_operand(op, i));
  return values;
}

tk_values tk_results(tk_arena *arena, MlirOperation op) {
  tk_values values = {0};
  for (int i = 0; i < tk_result_count(op); i++) TK_PUSH(arena, values, tk_result(op, i));
  return values;
}

tk_values tk_arguments(tk_arena *arena, MlirBlock block, int first) {
  tk_values values = {0};
  for (int i = first; i < tk_argument_count(block); i++)
    TK_PUSH(arena, values, tk_argument(block, i));
  return values;
}

typedef struct {
  tk_arena *arena;
  tk_ops found;
} collection;

static void collect_one(MlirOperation op, void *user) {
  collection *c = user;
  if (c->found.count < c->found.capacity)
    c->found.items[c->found.count++] = op;
  else
    TK_PUSH(c->arena, c->found, op);
}

tk_ops tk_collect(tk_arena *arena, MlirOperation root, const char *name) {
  collection c = {arena, {0}};
  tk_bridge_visit(root, name, false, collect_one, &c);
  return c.found;
}

tk_ops tk_collect_inside_out(tk_arena *arena, MlirOperation root, const char *name) {
  collection c = {arena, {0}};
  tk_bridge_visit(root, name, true, collect_one, &c);
  return c.found;
}

MlirOperation tk_find(MlirOperation root, bool (*test)(MlirOperation)) {
  return tk_bridge_find(root, test);
}

MlirOperation tk_lookup(MlirOperation table, const char *symbol) {
  TK_EACH_OP (op, tk_body(table))
    if (tk_equal(tk_string_of(op, "sym_name"), symbol)) return op;
  return (MlirOperation){0};
}

MlirOperation tk_definer(MlirValue value) {
  return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : (MlirOperation){0};
}

MlirOperation tk_argument_owner(MlirValue value) {
  if (!mlirValueIsABlockArgument(value)) return (MlirOperation){0};
  return mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
}

MlirBlock tk_defining_block(MlirValue value) {
  MlirOperation definer = tk_definer(value);
  return definer.ptr ? mlirOperationGetBlock(definer) : mlirBlockArgumentGetOwner(value);
}

bool tk_defined_inside(MlirValue value, MlirOperation op) {
  return tk_contains(op, mlirBlockGetParentOperation(tk_defining_block(value)));
}

bool tk_is_constant(MlirValue value, int64_t *integer) {
  MlirAttribute constant = value.ptr ? tk_bridge_constant(value) : (MlirAttribute){0};
  if (!constant.ptr || !mlirAttributeIsAInteger(constant)) return false;
  int bits = tk_is_index(value) ? 64 : tk_bit_width(tk_type(value));
  if (bits > 64) return false;
  *integer = bits == 1 && mlirAttributeIsABool(constant) ? mlirBoolAttrGetValue(constant)
                                                         : mlirIntegerAttrGetValueInt(constant);
  return true;
}

bool tk_is_constant_equal(MlirValue value, int64_t integer) {
  int64_t found;
  return tk_is_constant(value, &found) && found == integer;
}

int tk_position(tk_values values, MlirValue value) {
  TK_EACH (candidate, values)
    if (tk_same(candidate, value)) return candidate_at;
  return -1;
}

tk_ops tk_users(tk_arena *arena, MlirValue value) {
  tk_ops users = {0};
  for (MlirOpOperand use = mlirValueGetFirstUse(value); use.ptr; use = mlirOpOperandGetNextUse(use))
    TK_PUSH(arena, users, mlirOpOperandGetOwner(use));
  return users;
}

void tk_replace_uses_inside(MlirValue old, MlirValue with, MlirOperation scope) {
  for (MlirOpOperand use = mlirValueGetFirstUse(old), next; use.ptr; use = next) {
    next = mlirOpOperandGetNextUse(use);
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (tk_contains(scope, user))
      mlirOperationSetOperand(user, mlirOpOperandGetOperandNumber(use), with);
  }
}

MlirType tk_scalar_type(MlirType type) {
  while (mlirTypeIsAShaped(type)) type = mlirShapedTypeGetElementType(type);
  return type;
}

int tk_bit_width(MlirType type) {
  type = tk_scalar_type(type);
  if (mlirTypeIsAFloat(type)) return (int)mlirFloatTypeGetWidth(type);
  return mlirTypeIsAInteger(type) ? (int)mlirIntegerTypeGetWidth(type) : 64;
}

int64_t tk_byte_size(MlirType type) {
  if (!mlirTypeIsAShaped(type)) return (tk_bit_width(type) + 7) / 8;
  int64_t bytes = tk_byte_size(mlirShapedTypeGetElementType(type));
  for (int d = 0; d < mlirShapedTypeGetRank(type); d++)
    bytes = tk_saturating_mul(bytes, mlirShapedTypeGetDimSize(type, d));
  return bytes;
}

int64_t tk_lanes(MlirType type) {
  return mlirTypeIsAVector(type) ? mlirShapedTypeGetDimSize(type, 0) : 0;
}

MlirType tk_type_like(MlirType like, MlirType scalar) {
  return mlirTypeIsAVector(like) ? tk_vector_type(tk_lanes(like), scalar) : scalar;
}

MlirType tk_vector_type(int64_t lanes, MlirType scalar) {
  return mlirVectorTypeGet(1, &lanes, scalar);
}

bool tk_is_packed(MlirType memref) {
  MlirAttribute layout = mlirMemRefTypeGetLayout(memref);
  return mlirAttributeIsAAffineMap(layout) &&
         mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(layout));
}

MlirType tk_memref_type(MlirType element, int rank, const int64_t *shape, MlirAttribute space) {
  return mlirMemRefTypeContiguousGet(element, rank, shape, space);
}

const char *tk_text(MlirAttribute attribute) {
  MlirStringRef text = {0};
  if (attribute.ptr && mlirAttributeIsAString(attribute)) text = mlirStringAttrGetValue(attribute);
  if (attribute.ptr && mlirAttributeIsAFlatSymbolRef(attribute))
    text = mlirFlatSymbolRefAttrGetValue(attribute);
  return text.length ? text.data : "";
}

bool tk_have_same_attributes(MlirOperation x, MlirOperation y) {
  bool same = mlirOperationGetNumAttributes(x) == mlirOperationGetNumAttributes(y);
  for (intptr_t i = 0; same && i < mlirOperationGetNumAttributes(x); i++)
    same = mlirOperationGetAttribute(x, i).attribute.ptr ==
           mlirOperationGetAttribute(y, i).attribute.ptr;
  return same;
}

int64_t tk_integer_of(MlirOperation op, const char *name) {
  return mlirIntegerAttrGetValueInt(tk_attribute(op, name));
}

tk_integers tk_integers_of(tk_arena *arena, MlirOperation op, const char *name) {
  tk_integers integers = {0};
  MlirAttribute array = tk_attribute(op, name);
  for (int i = 0; array.ptr && i < mlirDenseArrayGetNumElements(array); i++)
    TK_PUSH(arena, integers, mlirDenseI64ArrayGetElement(array, i));
  return integers;
}

MlirAttribute tk_argument_attribute(MlirOperation function, int argument, const char *name) {
  MlirAttribute all = tk_attribute(function, "arg_attrs");
  if (!all.ptr) return all;
  return mlirDictionaryAttrGetElementByName(mlirArrayAttrGetElement(all, argument), tk_ref(name));
}

void tk_set_argument_attribute(MlirOperation function, int argument, const char *name,
                               MlirAttribute value) {
  mlirFuncSetArgAttr(function, argument, tk_ref(name), value);
}

static MlirAttribute with_entry(tk_arena *arena, MlirAttribute dictionary,
                                MlirNamedAttribute entry) {
  TK_LIST(MlirNamedAttribute) entries = {0};
  TK_PUSH(arena, entries, entry);
  for (int i = 0; i < mlirDictionaryAttrGetNumElements(dictionary); i++) {
    MlirNamedAttribute old = mlirDictionaryAttrGetElement(dictionary, i);
    if (!mlirIdentifierEqual(old.name, entry.name)) TK_PUSH(arena, entries, old);
  }
  return mlirDictionaryAttrGet(mlirAttributeGetContext(dictionary), entries.count, entries.items);
}

void tk_set_argument_attributes(MlirOperation function, const char *name,
                                const MlirAttribute *values) {
  tk_arena arena = {0};
  MlirContext context = mlirOperationGetContext(function);
  MlirIdentifier key = mlirIdentifierGet(context, tk_ref(name));
  MlirAttribute old = tk_attribute(function, "arg_attrs");
  int count = tk_argument_count(tk_body(function));
  if (tk_is(function, "gpu.func"))  // whose storage follows its arguments
    count = (int)mlirFunctionTypeGetNumInputs(
        mlirTypeAttrGetValue(tk_attribute(function, "function_type")));
  MlirAttribute *all = TK_NEW(&arena, MlirAttribute, count);
  bool changes = false;
  for (int i = 0; i < count; i++) {
    bool had_some = old.ptr && i < mlirArrayAttrGetNumElements(old);
    all[i] = had_some ? mlirArrayAttrGetElement(old, i) : mlirDictionaryAttrGet(context, 0, NULL);
    if (values[i].ptr) all[i] = with_entry(&arena, all[i], (MlirNamedAttribute){key, values[i]});
    changes |= values[i].ptr != NULL;
  }
  if (changes) tk_set(function, "arg_attrs", mlirArrayAttrGet(context, count, all));
  tk_arena_free(&arena);
}

MlirAttribute tk_string_attr(MlirContext context, const char *text) {
  return mlirStringAttrGet(context, tk_ref(text));
}

MlirAttribute tk_i64_attr(MlirContext context, int64_t value) {
  return mlirIntegerAttrGet(mlirIntegerTypeGet(context, 64), value);
}

MlirLocation tk_file_position(MlirLocation location) {
  if (mlirLocationIsAName(location)) return tk_file_position(mlirLocationNameGetChildLoc(location));
  if (mlirLocationIsACallSite(location))
    return tk_file_position(mlirLocationCallSiteGetCallee(location));
  if (!mlirLocationIsAFused(location) || mlirLocationFusedGetNumLocations(location) == 0)
    return location;
  tk_arena arena = {0};
  MlirLocation *parts = TK_NEW(&arena, MlirLocation, mlirLocationFusedGetNumLocations(location));
  mlirLocationFusedGetLocations(location, parts);
  location = tk_file_position(parts[0]);
  tk_arena_free(&arena);
  return location;
}

static _Thread_local bool errors_are_muted;

void tk_mute_errors(bool muted) { errors_are_muted = muted; }

static TK_PRINTF(4, 0) void report(MlirLocation at, MlirOperation other, const char *note,
                                   const char *format, va_list arguments) {
  if (errors_are_muted) return;
  tk_arena arena = {0};
  const char *message = tk_vformat(&arena, format, arguments);
  if (other.ptr)
    tk_emit_error_with_note(at, message, tk_loc(other), note);
  else
    mlirEmitError(at, message);
  tk_arena_free(&arena);
}

bool tk_error(MlirOperation op, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(tk_loc(op), (MlirOperation){0}, NULL, format, arguments);
  va_end(arguments);
  return false;
}

bool tk_error_at(MlirLocation at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(at, (MlirOperation){0}, NULL, format, arguments);
  va_end(arguments);
  return false;
}

bool tk_error_with_note(MlirOperation op, MlirOperation other, const char *note, const char *format,
                        ...) {
  va_list arguments;
  va_start(arguments, format);
  report(tk_loc(op), other, note, format, arguments);
  va_end(arguments);
  return false;
}

void tk_add_piece(MlirStringRef piece, void *printout) {
  tk_printout *p = printout;
  tk_append(p->arena, &p->bytes, piece.data, piece.length);
}

static void spell_part(MlirStringRef part, void *user) {
  tk_spelling *spelling = user;
  size_t used = strlen(spelling->text);
  snprintf(spelling->text + used, sizeof spelling->text - used, "%.*s", (int)part.length,
           part.data);
}

tk_spelling tk_spell(MlirType type) {
  tk_spelling spelling = {""};
  mlirTypePrint(type, spell_part, &spelling);
  return spelling;
}

tk_spelling tk_spell_attribute(MlirAttribute attribute) {
  tk_spelling spelling = {""};
  mlirAttributePrint(attribute, spell_part, &spelling);
  return spelling;
}
