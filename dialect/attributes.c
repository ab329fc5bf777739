// The tk.* attributes that other dialects' ops carry.
#include "dialect/nibbles.h"
#include "dialect/op_def.h"
#include "dialect/shape.h"

static const struct {
  const char *name;
  tk_attribute_kind kind;
  const char *op;  // NULL for a function's parameter, and "" for any op
} known[] = {
    // Written by users.
    {"tk.shape", TK_ATTR_STRING, NULL},
    {"tk.name", TK_ATTR_STRING, NULL},
    {"tk.prefix", TK_ATTR_STRING, "builtin.module"},
    {"tk.export", TK_ATTR_FLAG, "func.func"},
    {"tk.constant", TK_ATTR_ELEMENTS, NULL},
    {"tk.state", TK_ATTR_ELEMENTS, NULL},
    {"tk.bound", TK_ATTR_FLAG, NULL},
    {TK_UNCHECKED, TK_ATTR_FLAG, ""},
    {TK_NO_RACES, TK_ATTR_FLAG, ""},
    // Written by passes, for later ones.
    {"tk.label", TK_ATTR_STRING, NULL},
    {"tk.access", TK_ATTR_STRING, NULL},
    {"tk.in_place", TK_ATTR_INTEGERS, NULL},
    {TK_NIBBLES, TK_ATTR_DICTIONARY, NULL},
    {"tk.proof", TK_ATTR_STRING, "cf.assert"},
    {"tk.signature", TK_ATTR_DICTIONARY, "func.func"},
    {"tk.group", TK_ATTR_STRING, "func.func"},
    {"tk.fixed", TK_ATTR_FLAG, NULL},
    {"tk.host", TK_ATTR_FLAG, "func.func"},
    {"tk.setup", TK_ATTR_INTEGER, "scf.execute_region"},
    {"tk.kept", TK_ATTR_INTEGER, "gpu.alloc"},
    {"tk.faults", TK_ATTR_STRINGS, "gpu.alloc"},
    {"tk.waits", TK_ATTR_FLAG, "func.func"},
    {"tk.launch", TK_ATTR_DICTIONARY, "func.func"},
    {"tk.target", TK_ATTR_STRING, "gpu.module"},
    {"tk.features", TK_ATTR_STRING, "gpu.module"},
};

static bool are_strings(MlirAttribute list) {
  bool are = mlirAttributeIsAArray(list) && mlirArrayAttrGetNumElements(list) > 0;
  for (intptr_t i = 0; are && i < mlirArrayAttrGetNumElements(list); i++)
    are = tk_is_attribute_of_kind(mlirArrayAttrGetElement(list, i), TK_ATTR_STRING);
  return are;
}

bool tk_is_attribute_of_kind(MlirAttribute value, tk_attribute_kind kind) {
  switch (kind) {
  case TK_ATTR_STRING:
  case TK_ATTR_KEYWORD:
    return mlirAttributeIsAString(value) &&
           strlen(tk_text(value)) == mlirStringAttrGetValue(value).length;
  case TK_ATTR_SYMBOL: return mlirAttributeIsAFlatSymbolRef(value);
  case TK_ATTR_INTEGER:
    return mlirAttributeIsAInteger(value) &&
           tk_same_type(mlirAttributeGetType(value),
                        mlirIntegerTypeGet(mlirAttributeGetContext(value), 64));
  case TK_ATTR_INTEGERS: return mlirAttributeIsADenseI64Array(value);
  case TK_ATTR_STRINGS: return are_strings(value);
  case TK_ATTR_FLAG: return mlirAttributeIsAUnit(value);
  case TK_ATTR_ELEMENTS:
    return mlirAttributeIsADenseElements(value) || mlirAttributeIsADenseResourceElements(value);
  case TK_ATTR_DICTIONARY: return mlirAttributeIsADictionary(value);
  }
  return false;
}

const char *tk_describe_attribute_kind(tk_attribute_kind kind) {
  static const char *const descriptions[] = {
      [TK_ATTR_STRING] = "a string",
      [TK_ATTR_KEYWORD] = "a keyword",
      [TK_ATTR_SYMBOL] = "a function's @name",
      [TK_ATTR_INTEGER] = "an integer",
      [TK_ATTR_INTEGERS] = "a list of integers",
      [TK_ATTR_STRINGS] = "a list of strings",
      [TK_ATTR_FLAG] = "a unit",
      [TK_ATTR_ELEMENTS] = "dense elements",
      [TK_ATTR_DICTIONARY] = "a dictionary",
  };
  return descriptions[kind];
}

static MlirLocation place_of(MlirOperation op, int argument) {
  if (argument < 0 || tk_region_count(op) == 0 || !tk_body(op).ptr ||
      argument >= tk_argument_count(tk_body(op)))
    return tk_loc(op);
  return mlirValueGetLocation(tk_argument(tk_body(op), argument));
}

static MlirType input_type(MlirOperation function, int parameter) {
  return mlirFunctionTypeGetInput(mlirTypeAttrGetValue(tk_attribute(function, "function_type")),
                                  parameter);
}

static bool verify_shape(MlirOperation function, int argument, const char *text, tk_arena *arena) {
  MlirLocation at = place_of(function, argument);
  MlirType type = input_type(function, argument);
  if (!mlirTypeIsAMemRef(type) && !mlirTypeIsARankedTensor(type))
    return tk_error_at(at, "tk.shape goes on a ranked memref, not on %s", tk_spell(type).text);
  tk_shape shape;
  const char *problem = tk_parse_shape(arena, text, &shape);
  if (problem) return tk_error_at(at, "in tk.shape \"%s\": %s", text, problem);
  if (shape.count != mlirShapedTypeGetRank(type))
    return tk_error_at(at, "tk.shape \"%s\" has %d extent%s, but the parameter has rank %d", text,
                       shape.count, shape.count == 1 ? "" : "s", (int)mlirShapedTypeGetRank(type));
  return true;
}

MlirAttribute tk_initial_elements(MlirOperation function, int parameter) {
  MlirAttribute elements = tk_argument_attribute(function, parameter, "tk.constant");
  return elements.ptr ? elements : tk_argument_attribute(function, parameter, "tk.state");
}

static MlirType nibbles_of(MlirOperation function, int parameter) {
  MlirAttribute note = tk_argument_attribute(function, parameter, TK_NIBBLES);
  if (!note.ptr || !mlirAttributeIsADictionary(note)) return (MlirType){0};
  note = mlirDictionaryAttrGetElementByName(note, tk_ref("element"));
  return note.ptr && mlirAttributeIsAType(note) ? mlirTypeAttrGetValue(note) : (MlirType){0};
}

MlirType tk_declared_type(tk_arena *arena, MlirOperation function, int parameter) {
  MlirType type = input_type(function, parameter), element = nibbles_of(function, parameter);
  return element.ptr ? tk_memref_with_element(arena, type, element) : type;
}

static bool verify_nibbles(MlirOperation function, int argument) {
  MlirType element = nibbles_of(function, argument), type = input_type(function, argument);
  return (element.ptr && !mlirTypeIsAMemRef(element) && !mlirTypeIsATensor(element) &&
          tk_has_nibbles(element) && tk_element_of(element) && mlirTypeIsAMemRef(type)) ||
         tk_error_at(place_of(function, argument),
                     TK_NIBBLES " goes on a memref, and names an element of 4 bits");
}

static bool verify_elements(MlirOperation function, int argument, const char *name,
                            MlirAttribute elements) {
  MlirType signature = mlirTypeAttrGetValue(tk_attribute(function, "function_type"));
  MlirType type = mlirFunctionTypeGetInput(signature, argument),
           own = mlirAttributeGetType(elements), nibbles = nibbles_of(function, argument);
  bool fits =
      mlirTypeIsAMemRef(type) && tk_is_packed(type) &&
      mlirShapedTypeGetRank(type) == mlirShapedTypeGetRank(own) &&
      tk_same_type(nibbles.ptr ? nibbles : mlirShapedTypeGetElementType(type), tk_scalar_type(own));
  for (int d = 0; fits && d < mlirShapedTypeGetRank(type); d++)
    fits = mlirShapedTypeGetDimSize(type, d) == mlirShapedTypeGetDimSize(own, d);
  if (!fits)
    return tk_error_at(place_of(function, argument),
                       "%s has type %s, so it goes on a row-major memref of that shape and "
                       "element type",
                       name, tk_spell(own).text);
  return argument + 1 == mlirFunctionTypeGetNumInputs(signature) ||
         tk_initial_elements(function, argument + 1).ptr ||
         tk_error_at(place_of(function, argument), "parameters with %s must come last", name);
}

bool tk_verify_attribute(MlirOperation op, int argument, const char *name, MlirAttribute value) {
  if (tk_is(op, "llvm.func")) return true;  // upstream's lowering carries them over
  MlirLocation at = place_of(op, argument);
  int i = 0;
  while (i < TK_COUNT(known) && !tk_equal(known[i].name, name)) i++;
  if (i == TK_COUNT(known))
    return tk_error_at(at,
                       "unknown attribute '%s'; expected tk.shape, tk.name, tk.prefix, "
                       "tk.unchecked or tk.independent",
                       name);
  const char *home = known[i].op;
  if (home ? argument >= 0 || (home[0] && !tk_is(op, home))
           : argument < 0 || !tk_is(op, "func.func"))
    return tk_error_at(at, "%s belongs on %s", name,
                       !home     ? "a function's parameter"
                       : home[0] ? home
                                 : "an op");
  if (tk_equal(name, TK_NO_RACES) && !tk_is(op, "tk.for") && !tk_is(op, "tk.compute"))
    return tk_error_at(at, "%s belongs on tk.for or tk.compute", name);
  if (!tk_is_attribute_of_kind(value, known[i].kind))
    return tk_error_at(at, "%s must be %s", name, tk_describe_attribute_kind(known[i].kind));
  if (known[i].kind == TK_ATTR_ELEMENTS) return verify_elements(op, argument, name, value);
  if (tk_equal(name, TK_NIBBLES)) return verify_nibbles(op, argument);
  if (!tk_equal(name, "tk.shape")) return true;
  tk_arena arena = {0};
  bool valid = verify_shape(op, argument, tk_text(value), &arena);
  tk_arena_free(&arena);
  return valid;
}
