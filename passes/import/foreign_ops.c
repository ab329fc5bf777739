// What the ops of tm_tensor and iree_linalg_ext have in common.
#include "dialect/foreign.h"
#include "passes/import/buffers.h"

tk_buffer_rule *tk_foreign_rule(const char *kind) {
  static const struct {
    const char *kind;
    tk_buffer_rule *rule;
  } rules[] = {
      {"scan", tk_import_scan},           {"fft", tk_import_fft},   {"scatter", tk_import_scatter},
      {"gather", tk_import_gather},       {"sort", tk_import_sort}, {"topk", tk_import_top_k},
      {"attention", tk_import_attention},
  };
  for (int i = 0; i < TK_COUNT(rules); i++)
    if (tk_equal(kind, rules[i].kind)) return rules[i].rule;
  return NULL;
}

bool tk_takes_tensors(MlirOperation op, int least, int most, int results) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!mlirTypeIsARankedTensor(tk_type(tk_operand(op, i)))) return false;
  return tk_foreign_input_count(op) >= least && tk_foreign_input_count(op) <= most &&
         tk_result_count(op) == results;
}

bool tk_has_region(MlirOperation op, tk_types arguments, MlirType result) {
  bool fits = tk_argument_count(tk_body(op)) == arguments.count && tk_last(op).ptr &&
              tk_operand_count(tk_last(op)) == 1 &&
              tk_same_type(tk_type(tk_operand(tk_last(op), 0)), result);
  TK_EACH (type, arguments)
    fits = fits && tk_same_type(tk_type(tk_argument(tk_body(op), type_at)), type);
  return fits;
}

int tk_dimension_of(MlirOperation op, MlirValue tensor) {
  if (!tk_has(op, "dimension") || !mlirAttributeIsAInteger(tk_attribute(op, "dimension")))
    return -1;
  int64_t dimension = tk_integer_of(op, "dimension");
  return dimension >= 0 && dimension < tk_rank(tensor) ? (int)dimension : -1;
}

bool tk_flag_of(MlirOperation op, const char *name, bool otherwise) {
  MlirAttribute flag = tk_attribute(op, name);
  return flag.ptr && mlirAttributeIsABool(flag) ? mlirBoolAttrGetValue(flag) : otherwise;
}

bool tk_refuse_form(MlirOperation op) {
  return tk_error(op, "cannot import this %s: its operands, attributes and region do not agree",
                  tk_name(op));
}

MlirValue tk_apply_region(tk_builder *b, MlirOperation op, tk_values arguments) {
  tk_map map = {0};
  TK_EACH (argument, arguments)
    tk_map_value(b, &map, tk_argument(tk_body(op), argument_at), argument);
  tk_values yielded = tk_clone_block(b, tk_body(op), &map);
  return TK_AT(yielded, 0);
}

tk_values tk_open_loops(tk_builder *b, tk_values extents, int skipped) {
  tk_values indices = {0};
  TK_EACH (extent, extents)
    TK_PUSH(b->arena, indices,
            extent_at == skipped              ? (MlirValue){0}
            : tk_is_constant_equal(extent, 1) ? arith_index(b, 0)
                                              : tk_loop_index(tk_independent_for(b, extent)));
  return indices;
}

tk_values tk_with(tk_builder *b, tk_values values, int position, MlirValue value) {
  tk_values changed = {0};
  TK_EACH (old, values)
    if (old_at != position || value.ptr)
      TK_PUSH(b->arena, changed, old_at == position ? value : old);
  return changed;
}

void tk_require_alike(tk_buffers *s, MlirOperation op, int first, int second, int skipped) {
  tk_values x = tk_held_extents(s->b, tk_held_of(s, tk_operand(op, first)));
  tk_values y = tk_held_extents(s->b, tk_held_of(s, tk_operand(op, second)));
  TK_EACH (extent, x)
    if (extent_at != skipped) tk_require_equal(s->in, op, extent, TK_AT(y, extent_at));
}
