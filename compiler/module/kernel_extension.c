// Writes a kernel's tk_kernel_extension: its work, and the recipes of its tensor maps.
#include "compiler/module/module_writer.h"
#include "dialect/shape.h"

static MlirAttribute entry(MlirAttribute dictionary, const char *name) {
  return mlirDictionaryAttrGetElementByName(dictionary, tk_ref(name));
}

static tk_string write_postfix(tk_writer *w, const char *infix) {
  tk_shape parsed = {0};
  tk_bytes text = {0};
  if (tk_parse_shape(w->arena, infix, &parsed) || parsed.count != 1) return tk_write_string(w, "");
  TK_EACH (term, TK_AT(parsed, 0).terms) {
    const char *space = term_at ? " " : "";
    if (term.kind == TK_TERM_CONSTANT)
      tk_append_format(w->arena, &text, "%s%lld", space, (long long)term.constant);
    else if (term.kind == TK_TERM_SIZE)
      tk_append_format(w->arena, &text, "%s%s", space, term.size);
    else if (term.kind <= TK_TERM_MOD)
      tk_append_format(w->arena, &text, "%s%c", space, "+-*/%"[term.kind - TK_TERM_ADD]);
    else
      return tk_write_string(w, "");
  }
  return tk_write_string(w, text.count ? text.items : "");
}

static tk_kernel_work write_work(tk_writer *w, MlirAttribute work) {
  tk_kernel_work record = {.lines = tk_write_string(w, tk_text(entry(work, "lines")))};
  record.flops = write_postfix(w, tk_text(entry(work, "flops")));
  record.bytes = write_postfix(w, tk_text(entry(work, "bytes")));
  return record;
}

static int64_t integer_in(MlirAttribute recipe, const char *name) {
  MlirAttribute value = entry(recipe, name);
  return value.ptr && mlirAttributeIsAInteger(value) ? mlirIntegerAttrGetValueInt(value) : -1;
}

static intptr_t length_of(MlirAttribute list) {
  return list.ptr && mlirAttributeIsADenseI64Array(list) ? mlirDenseArrayGetNumElements(list) : 0;
}

// It checks only the recipe's form, and the loader its numbers.
static bool describe_map(MlirAttribute recipe, tk_tensor_map_record *map) {
  if (!mlirAttributeIsADictionary(recipe)) return false;
  MlirAttribute box = entry(recipe, "box");
  MlirAttribute scalars = entry(recipe, "scalars"), constants = entry(recipe, "constants");
  intptr_t rank = length_of(box);
  if (rank < 1 || rank > TK_MAX_MAP_RANK || length_of(scalars) != 2 * rank ||
      length_of(constants) != 2 * rank)
    return false;
  *map = (tk_tensor_map_record){.buffer = (uint16_t)integer_in(recipe, "buffer"),
                                .swizzle = (uint16_t)integer_in(recipe, "swizzle"),
                                .rank = (uint8_t)rank,
                                .element_bytes = (uint8_t)integer_in(recipe, "element_bytes")};
  for (intptr_t d = 0; d < rank; d++) map->box[d] = (uint16_t)mlirDenseI64ArrayGetElement(box, d);
  for (intptr_t i = 0; i < 2 * rank; i++) {
    tk_launch_number *number = i == 0      ? &map->offset
                               : i <= rank ? &map->sizes[i - 1]
                                           : &map->strides[i - 1 - rank];
    number->is_scalar = mlirDenseI64ArrayGetElement(scalars, i) >= 0;
    number->value = mlirDenseI64ArrayGetElement(number->is_scalar ? scalars : constants, i);
  }
  return true;
}

static bool write_maps(tk_writer *w, MlirAttribute recipes, tk_span *span) {
  if (!mlirAttributeIsAArray(recipes)) return false;
  int count = (int)mlirArrayAttrGetNumElements(recipes);
  tk_tensor_map_record *maps = TK_NEW(w->arena, tk_tensor_map_record, count);
  for (int m = 0; m < count; m++)
    if (!describe_map(mlirArrayAttrGetElement(recipes, m), &maps[m])) return false;
  *span = tk_write_records(w, maps, count, sizeof *maps);
  w->header.version = TK_TENSOR_MAP_VERSION;
  return true;
}

bool tk_write_kernel_extension(tk_writer *w, MlirAttribute facts, tk_span *more) {
  MlirAttribute work = entry(facts, "work"), maps = entry(facts, "tensor_maps");
  bool has_work = work.ptr && mlirAttributeIsADictionary(work);
  tk_kernel_extension extension = {0};
  if (has_work) extension.work = write_work(w, work);
  if (maps.ptr && !write_maps(w, maps, &extension.tensor_maps)) return false;
  if (has_work || maps.ptr) *more = tk_write_records(w, &extension, sizeof extension, 1);
  return true;
}
