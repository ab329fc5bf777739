// Writes a function's entry in the signature table, from its type and what --tk-signature recorded.
#include "compiler/module/module_writer.h"
#include "dialect/host.h"
#include "dialect/nibbles.h"
#include "passes/analysis/signature.h"

#include <tk/runtime.h>

typedef struct {
  MlirContext context;
  TK_LIST(const char *) all;
  tk_map numbers;  // by the interned name
} names;

static int find_size(names sizes, const char *name) {
  const int *number = tk_map_get(&sizes.numbers, tk_string_attr(sizes.context, name).ptr);
  return number ? *number : -1;
}

static names collect_sizes(tk_arena *arena, MlirOperation function, int parameter_count) {
  names sizes = {mlirOperationGetContext(function)};
  for (int p = 0; p < parameter_count; p++) {
    tk_shape shape = tk_named_shape(arena, function, p);
    TK_EACH (extent, shape)
      TK_EACH (term, extent.terms) {
        if (!term.size || find_size(sizes, term.size) >= 0) continue;
        int *number = TK_NEW(arena, int, 1);
        *number = sizes.all.count;
        tk_map_put(arena, &sizes.numbers, tk_string_attr(sizes.context, term.size).ptr, number);
        TK_PUSH(arena, sizes.all, term.size);
      }
  }
  return sizes;
}

// Empty if the expression names a size that the function lacks.
static tk_span write_expression(tk_writer *w, tk_expression expression, names sizes) {
  TK_LIST(tk_term) terms = {0};
  TK_EACH (term, expression.terms) {
    int64_t value = term.size ? find_size(sizes, term.size) : term.constant;
    if (term.size && value < 0) return tk_write_records(w, NULL, 0, 0);
    TK_PUSH(w->arena, terms, (tk_term){term.kind, value});
  }
  return TK_WRITE(w, terms);
}

static tk_span write_dimensions(tk_writer *w, MlirOperation function, int parameter, names sizes) {
  MlirValue memref = tk_argument(tk_body(function), parameter);
  tk_shape shape = tk_named_shape(w->arena, function, parameter);
  tk_integers strides = {0};
  int64_t offset;
  if (shape.count && !tk_is_packed(tk_type(memref)))
    tk_strides_of(w->arena, tk_type(memref), &strides, &offset);
  TK_LIST(tk_dimension_record) dimensions = {0};
  TK_EACH (extent, shape) {
    int64_t fixed = tk_static_extent(memref, extent_at);
    tk_dimension_record record = {fixed == TK_DYNAMIC ? TK_EXTENT_DYNAMIC : fixed,
                                  TK_STRIDE_PACKED};
    if (strides.count)
      record.stride =
          strides.items[extent_at] == TK_DYNAMIC ? TK_STRIDE_ANY : strides.items[extent_at];
    record.expression = write_expression(w, extent, sizes);
    record.text = tk_write_string(w, extent.text);
    TK_PUSH(w->arena, dimensions, record);
  }
  return TK_WRITE(w, dimensions);
}

tk_value_record tk_describe_value(MlirType type) {
  if (tk_is_pointer(type)) return (tk_value_record){kDLOpaqueHandle, 64, 1};
  bool is_tensor = mlirTypeIsAMemRef(type);
  MlirType element = is_tensor ? mlirShapedTypeGetElementType(type) : type;
  const tk_element *scalar = tk_element_of(type);
  return (tk_value_record){.type_code = scalar->code,
                           .type_bits = scalar->bits,
                           .type_lanes = (uint16_t)(tk_lanes(element) ? tk_lanes(element) : 1),
                           .is_tensor = is_tensor,
                           .rank = (uint16_t)(is_tensor ? mlirShapedTypeGetRank(type) : 0)};
}

static void describe_type(MlirType type, tk_parameter_record *record) {
  tk_value_record value = tk_describe_value(type);
  record->is_tensor = (uint8_t)value.is_tensor;
  record->type_code = value.type_code;
  record->type_bits = value.type_bits;
  record->type_lanes = value.type_lanes;
}

static void describe_access(tk_writer *w, MlirOperation function, int p,
                            tk_parameter_record *record) {
  MlirAttribute recorded = tk_argument_attribute(function, p, "tk.access");
  const char *access = recorded.ptr ? tk_text(recorded) : "read write";
  record->access = (uint8_t)((strstr(access, "read") ? TK_ACCESS_READ : 0) |
                             (strstr(access, "write") ? TK_ACCESS_WRITE : 0));
  MlirAttribute twins = tk_argument_attribute(function, p, "tk.in_place");
  TK_LIST(uint16_t) beyond_mask = {0};
  int count = tk_passed_count(function);
  for (int i = 0; twins.ptr && i < mlirDenseArrayGetNumElements(twins); i++) {
    int64_t twin = mlirDenseI64ArrayGetElement(twins, i);
    if (twin < 0 || twin >= count) continue;
    if (twin < 64)
      record->in_place |= UINT64_C(1) << twin;
    else
      TK_PUSH(w->arena, beyond_mask, (uint16_t)twin);
  }
  tk_parameter_extension more = {TK_WRITE(w, beyond_mask), tk_is_fixed_parameter(function, p)};
  if (more.in_place.count || more.is_bound)
    record->more = tk_write_records(w, &more, sizeof more, 1);
}

static tk_span write_flops(tk_writer *w, MlirOperation function, names sizes) {
  MlirAttribute signature = tk_attribute(function, "tk.signature");
  const char *text =
      signature.ptr ? tk_text(mlirDictionaryAttrGetElementByName(signature, tk_ref("flops"))) : "";
  tk_shape parsed;
  bool known = !tk_parse_shape(w->arena, text, &parsed) && parsed.count == 1;
  return write_expression(w, known ? parsed.items[0] : (tk_expression){0}, sizes);
}

bool tk_write_signature(tk_writer *w, MlirOperation function, tk_function_record *record) {
  names sizes = collect_sizes(w->arena, function, tk_passed_count(function));
  tk_values parameters = tk_arguments(w->arena, tk_body(function), 0);
  parameters.count = tk_passed_count(function);
  if (sizes.all.count > TK_MAX_SIZES || parameters.count > TK_MAX_PARAMETERS)
    return tk_error(function, "a function may have at most %d parameters and %d dynamic extents",
                    TK_MAX_PARAMETERS, TK_MAX_SIZES);
  tk_parameter_record *records = TK_NEW(w->arena, tk_parameter_record, parameters.count);
  for (int p = 0; p < parameters.count; p++) {
    tk_parameter_record *own = &records[p];
    describe_type(tk_declared_type(w->arena, function, p), own);
    own->name = tk_write_string(w, tk_parameter_name(function, p));
    own->dimensions = write_dimensions(w, function, p, sizes);
    own->size = -1;
    if (own->is_tensor)
      describe_access(w, function, p, own);
    else if (own->type_code == kDLInt)
      own->size = (int16_t)find_size(sizes, tk_text(tk_argument_attribute(function, p, "tk.name")));
  }
  TK_LIST(tk_string) size_names = {0};
  TK_EACH (size, sizes.all) TK_PUSH(w->arena, size_names, tk_write_string(w, size));

  record->name = tk_write_string(w, tk_string_of(function, "sym_name"));
  record->parameters = tk_write_records(w, records, parameters.count, sizeof *records);
  record->sizes = TK_WRITE(w, size_names);
  record->flops = write_flops(w, function, sizes);
  return true;
}
