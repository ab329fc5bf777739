// Reads a function's record into its signature, and answers questions about it.
#include "runtime/call/arguments.h"
#include "runtime/module/reader.h"
#include "runtime/types.h"
#include <inttypes.h>

static tk_status read_expression(const tk_function *function, tk_span span,
                                 tk_expression *expression) {
  tk_status status = tk_check_span(function->module, span, sizeof(tk_term), "terms");
  if (status) return status;
  *expression = (tk_expression){tk_span_start(function->module, span), span.count};
  return tk_expression_verify(*expression, function->signature.size_count);
}

static tk_status read_dimension(const tk_function *function, const tk_dimension_record *record,
                                tk_dimension *dimension, tk_expression *extent) {
  tk_status status = read_expression(function, record->expression, extent);
  if (status) return status;
  if (record->extent < TK_EXTENT_DYNAMIC)
    return tk_malformed("an extent is %" PRId64, record->extent);
  if (record->extent == TK_EXTENT_DYNAMIC && extent->count == 0)
    return tk_malformed("a dynamic extent has no expression");
  bool is_size = extent->count == 1 && extent->terms[0].kind == TK_TERM_SIZE;
  *dimension = (tk_dimension){.extent = record->extent,
                              .stride = record->stride,
                              .size = is_size ? (int32_t)extent->terms[0].value : -1};
  return tk_read_string(function->module, record->text, "text of an extent", &dimension->text);
}

static tk_status read_dimensions(const tk_function *function, tk_span span, tk_parameter *parameter,
                                 tk_parameter_rules *rules) {
  tk_module *module = function->module;
  if (span.count > TK_MAX_RANK)
    return tk_malformed("rank %u is more than %d", span.count, TK_MAX_RANK);
  tk_status status = tk_check_span(module, span, sizeof(tk_dimension_record), "dimensions");
  if (status) return status;
  const tk_dimension_record *records = tk_span_start(module, span);
  tk_dimension *dimensions = tk_module_alloc(module, span.count, sizeof *dimensions);
  tk_expression *extents = tk_module_alloc(module, span.count, sizeof *extents);
  if (!dimensions || !extents) return tk_out_of_memory();
  for (size_t d = 0; d < span.count && !status; d++)
    status = read_dimension(function, &records[d], &dimensions[d], &extents[d]);
  parameter->rank = (int32_t)span.count;
  parameter->dimensions = dimensions;
  rules->extents = extents;
  return status;
}

static tk_status read_rules(const tk_module *module, const tk_parameter_record *record,
                            tk_parameter *parameter, tk_parameter_rules *rules) {
  tk_parameter_extension more;
  tk_status status = tk_read_extension(module, record->more, &more, sizeof more);
  if (!status)
    status = tk_check_span(module, more.in_place, sizeof(uint16_t), "in-place parameters");
  if (status) return status;
  if (more.is_bound && (!record->is_tensor || record->access & TK_ACCESS_WRITE))
    return tk_malformed("only a tensor that is not written can be marked as bound");
  *rules = (tk_parameter_rules){record->in_place, tk_span_start(module, more.in_place),
                                more.in_place.count};
  parameter->is_bound = more.is_bound;
  return TK_OK;
}

static tk_status read_parameter(const tk_function *function, const tk_parameter_record *record,
                                tk_parameter *parameter, tk_parameter_rules *rules) {
  char name[TK_TYPE_NAME_SIZE];
  DLDataType type = {record->type_code, record->type_bits, record->type_lanes};
  if (!tk_type_is_known(type)) return tk_malformed("unknown type %s", tk_type_name(type, name));
  if (record->is_tensor > 1 || record->access > (TK_ACCESS_READ | TK_ACCESS_WRITE))
    return tk_malformed("unknown flags");
  if (!record->is_tensor && (record->dimensions.count || type.lanes > 1))
    return tk_malformed("a scalar has dimensions or lanes");
  if (record->size < -1 || record->size >= (int)function->signature.size_count)
    return tk_malformed("there is no size %d", record->size);
  if (record->size >= 0 && (record->is_tensor || type.code != kDLInt))
    return tk_malformed("only an integer scalar can be a size");

  *parameter = (tk_parameter){
      .type = type, .is_tensor = record->is_tensor, .access = record->access, .size = record->size};
  tk_status status = read_rules(function->module, record, parameter, rules);
  if (!status) status = tk_read_string(function->module, record->name, "name", &parameter->name);
  return status ? status : read_dimensions(function, record->dimensions, parameter, rules);
}

static tk_status read_parameters(tk_function *function, tk_span span) {
  tk_module *module = function->module;
  if (span.count > TK_MAX_PARAMETERS)
    return tk_malformed("%u parameters are more than %d", span.count, TK_MAX_PARAMETERS);
  tk_status status = tk_check_span(module, span, sizeof(tk_parameter_record), "parameters");
  if (status) return status;
  const tk_parameter_record *records = tk_span_start(module, span);
  tk_parameter *parameters = tk_module_alloc(module, span.count, sizeof *parameters);
  tk_parameter_rules *rules = tk_module_alloc(module, span.count, sizeof *rules);
  uint16_t *written = tk_module_alloc(module, span.count, sizeof *written);
  if (!parameters || !rules || !written) return tk_out_of_memory();
  function->first_tensor = span.count;
  for (size_t p = 0; p < span.count; p++) {
    status = read_parameter(function, &records[p], &parameters[p], &rules[p]);
    if (status) return tk_annotate(status, "parameter %zu", p);
    if (!parameters[p].is_tensor) continue;
    if (p < function->first_tensor) function->first_tensor = p;
    if (parameters[p].access & TK_ACCESS_WRITE) written[function->written_count++] = (uint16_t)p;
  }
  function->written = written;
  function->signature.parameters = parameters;
  function->signature.parameter_count = span.count;
  function->rules = rules;
  return TK_OK;
}

// Goes backwards, so that the first place where a size appears has the last word.
static void note_origins(const tk_signature *signature, tk_size_origin *origins) {
  for (size_t s = 0; s < signature->size_count; s++) origins[s].parameter = -1;
  for (size_t p = signature->parameter_count; p-- > 0;) {
    const tk_parameter *parameter = &signature->parameters[p];
    for (int32_t d = parameter->rank - 1; d >= -1; d--) {
      int32_t size = d < 0 ? parameter->size : parameter->dimensions[d].size;
      if (size >= 0) origins[size] = (tk_size_origin){(int16_t)p, (int16_t)d};
    }
  }
}

static tk_status find_origins(tk_function *function) {
  const tk_signature *signature = &function->signature;
  tk_size_origin *origins =
      tk_module_alloc(function->module, signature->size_count, sizeof *origins);
  if (!origins) return tk_out_of_memory();
  note_origins(signature, origins);
  for (size_t s = 0; s < signature->size_count; s++)
    if (origins[s].parameter < 0)
      return tk_malformed("no parameter gives size '%s' its value", signature->size_names[s]);
  function->origins = origins;
  return TK_OK;
}

tk_status tk_read_function(tk_module *module, const tk_function_record *record,
                           tk_function *function) {
  tk_status status = TK_OK;
  tk_signature *signature = &function->signature;
  if (record->name.count == 0) return tk_malformed("the name is empty");
  if (record->sizes.count > TK_MAX_SIZES)
    return tk_malformed("%u sizes are more than %d", record->sizes.count, TK_MAX_SIZES);
  signature->size_count = record->sizes.count;
  TK_TRY(tk_read_string(module, record->name, "name", &signature->name));
  TK_TRY(tk_read_strings(module, record->sizes, "sizes", &signature->size_names));
  TK_TRY(read_parameters(function, record->parameters));
  TK_TRY(read_expression(function, record->flops, &function->flops));
  TK_TRY(find_origins(function));
  function->is_plain = tk_has_plain_signature(function);
done:
  return status;
}

const tk_signature *tk_function_signature(const tk_function *function) {
  return &function->signature;
}

int64_t tk_function_extent(const tk_function *function, size_t parameter, int32_t dimension,
                           const int64_t *sizes) {
  if (parameter >= function->signature.parameter_count) return -1;
  const tk_parameter *tensor = &function->signature.parameters[parameter];
  if (dimension < 0 || dimension >= tensor->rank) return -1;
  int64_t extent = tensor->dimensions[dimension].extent;
  if (extent != TK_EXTENT_DYNAMIC) return extent;
  tk_expression expression = function->rules[parameter].extents[dimension];
  return tk_expression_value(expression, sizes, &extent) ? extent : -1;
}

double tk_function_flops(const tk_function *function, const int64_t *sizes) {
  return function->flops.count ? tk_expression_estimate(function->flops, sizes) : -1;
}
