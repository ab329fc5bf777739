// The syntax of a stage:
//   tk.compute "name" %out[%i, ...], ... [how] : type, ... { body } [combine {...} | step {...}]
// where `how` is one of
//   reduce [kind](%k in extent, ...) [init(%v, ...)] [onto]
//   scan [kind](%i | %k in extent) [reverse] [exclusive] [init(%v, ...)] [onto]
//   fold(%i | %k in extent) [reverse] [exclusive] init(%v, ...) [onto]
#include "dialect/op_def.h"
#include "dialect/order.h"

typedef struct {
  tk_ssa_names outputs, axes, extents, initial;
  const char *second_region;  // the word before it, or NULL
} header;

static void parse_flag(tk_parser *p, const char *name) {
  if (tk_accept(p, name)) tk_parsed_attribute(p, name, mlirUnitAttrGet(tk_parser_context(p)));
}

static void parse_kind(tk_parser *p, header *h) {
  MlirAttribute kind;
  if (tk_accept_keyword(p, &kind))
    tk_parsed_attribute(p, "reduce", kind);
  else
    h->second_region = "combine";
}

static bool parse_init(tk_parser *p, tk_arena *arena, header *h) {
  if (!h->second_region || !tk_accept(p, "init")) return false;
  tk_expect(p, "(");
  h->initial = tk_parse_names(p, arena);
  if (h->initial.count != h->outputs.count)
    tk_parser_fail(p, "init takes one value for each output");
  tk_expect(p, ")");
  return true;
}

static void parse_reduction(tk_parser *p, tk_arena *arena, header *h) {
  parse_kind(p, h);
  h->extents = tk_parse_axes(p, arena, &h->axes);
  if (!parse_init(p, arena, h) && h->second_region)
    tk_parser_fail(p, "a reduction needs a kind, as in 'reduce add(...)', or 'init(...)' and a "
                      "combiner");
  parse_flag(p, "onto");
}

static void parse_ordered_axis(tk_parser *p, tk_arena *arena, header *h) {
  MlirContext context = tk_parser_context(p);
  tk_ssa_name axis = tk_expect_name(p, "the axis to go along, as in (%i) or (%k in %K)");
  if (tk_accept(p, "in")) {
    tk_ssa_name extent;
    int64_t literal = tk_parse_extent(p, &extent);
    if (literal == TK_DYNAMIC) TK_PUSH(arena, h->extents, extent);
    TK_PUSH(arena, h->axes, axis);
    tk_parsed_attribute(p, "extents", mlirDenseI64ArrayGet(context, 1, &literal));
    return;
  }
  TK_EACH (index, h->axes)
    if (tk_parser_ok(p) && mlirStringRefEqual(index.text, axis.text)) {
      tk_parsed_attribute(p, "along", tk_i64_attr(context, index_at));
      return;
    }
  tk_parser_fail(p, "this axis is no index of the output, so it needs an extent, as in %k in %K");
}

static void parse_ordered(tk_parser *p, tk_arena *arena, header *h, const char *word) {
  tk_parsed_attribute(p, "ordered", tk_string_attr(tk_parser_context(p), word));
  if (tk_equal(word, "scan"))
    parse_kind(p, h);
  else
    h->second_region = "step";
  tk_expect(p, "(");
  parse_ordered_axis(p, arena, h);
  tk_expect(p, ")");
  parse_flag(p, "reverse");
  parse_flag(p, "exclusive");
  parse_init(p, arena, h);
  parse_flag(p, "onto");
}

void tk_parse_compute(tk_parser *p, tk_arena *arena) {
  MlirContext context = tk_parser_context(p);
  MlirAttribute name = {0};
  if (!tk_accept_string(p, &name)) tk_parser_fail(p, "expected the stage's name, in quotes");
  header h = {0};
  h.axes = tk_parse_outputs(p, arena, &h.outputs);
  if (tk_accept(p, "reduce"))
    parse_reduction(p, arena, &h);
  else if (tk_accept(p, "scan"))
    parse_ordered(p, arena, &h, "scan");
  else if (tk_accept(p, "fold"))
    parse_ordered(p, arena, &h, "fold");
  tk_expect(p, ":");
  tk_types types = tk_parse_types(p, arena);
  if (types.count != h.outputs.count) tk_parser_fail(p, "expected one type for each output");
  TK_EACH (type, types)
    if (tk_parser_ok(p) && !mlirTypeIsAMemRef(type))
      tk_parser_fail(p, "a stage's output must be a ranked memref");
  if (!tk_parser_ok(p)) return;

  tk_parsed_attribute(p, "name", name);
  tk_parsed_attribute(p, "outputs", tk_i64_attr(context, h.outputs.count));
  TK_EACH (output, h.outputs) tk_parsed_operand(p, output, types.items[output_at]);
  TK_EACH (extent, h.extents) tk_parsed_operand(p, extent, mlirIndexTypeGet(context));
  TK_EACH (value, h.initial)
    tk_parsed_operand(p, value, mlirShapedTypeGetElementType(types.items[value_at]));
  tk_parse_region(p, h.axes.items, h.axes.count, mlirIndexTypeGet(context));
  if (h.second_region) {
    tk_expect(p, h.second_region);
    tk_parse_region(p, NULL, 0, (MlirType){0});
  } else {
    tk_parsed_empty_region(p);
  }
}

static void print_reduction(tk_printer *p, tk_arena *arena, const tk_stage *stage) {
  tk_order order = tk_order_of(stage->op);
  tk_print_text(p, " ");
  tk_print_text(p, order.kind == TK_ANY_ORDER ? "reduce" : tk_string_of(stage->op, "ordered"));
  if (!stage->combiner.ptr) tk_print_text(p, " ");
  tk_print_text(p, tk_string_of(stage->op, "reduce"));
  if (order.keeps_all) {
    tk_print_text(p, "(");
    tk_print_value(p, tk_axis_index(stage, order.axis));
  }
  tk_values reduced = tk_arguments(arena, tk_body(stage->op), stage->spatial_count);
  tk_print_axes(p, reduced, stage->reduction_literals, stage->reduction_values);
  tk_print_text(p, ")");
  if (order.is_reversed) tk_print_text(p, " reverse");
  if (order.is_exclusive) tk_print_text(p, " exclusive");
  if (stage->initial.count) {
    tk_print_text(p, " init(");
    tk_print_values(p, stage->initial);
    tk_print_text(p, ")");
  }
  if (stage->onto) tk_print_text(p, " onto");
}

void tk_print_compute(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_stage stage = tk_stage_of(arena, op);
  tk_values indices = tk_arguments(arena, tk_body(op), 0);
  indices.count = stage.spatial_count;
  tk_print_text(p, " ");
  tk_print_attribute(p, tk_attribute(op, "name"));
  tk_print_outputs(p, stage.outputs, indices);
  if (stage.reduction != TK_ELEMENTWISE) print_reduction(p, arena, &stage);
  tk_print_text(p, " : ");
  tk_print_types_of(p, stage.outputs);
  tk_print_text(p, " ");
  tk_print_region(p, mlirOperationGetRegion(op, 0), false);
  if (!stage.combiner.ptr) return;
  tk_print_text(p, tk_order_of(op).kind == TK_FOLD ? " step " : " combine ");
  tk_print_region(p, mlirOperationGetRegion(op, 1), true);
}

// tk.yield %a, %b : f32, i32
void tk_parse_yield(tk_parser *p, tk_arena *arena) {
  tk_ssa_names values = tk_parse_names(p, arena);
  if (values.count == 0) return;
  tk_expect(p, ":");
  tk_types types = tk_parse_types(p, arena);
  if (types.count != values.count) {
    tk_parser_fail(p, "expected one type for each value");
    return;
  }
  TK_EACH (value, values) tk_parsed_operand(p, value, types.items[value_at]);
}

void tk_print_yield(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_values values = tk_operands(arena, op, 0);
  if (values.count == 0) return;
  tk_print_text(p, " ");
  tk_print_values(p, values);
  tk_print_text(p, " : ");
  tk_print_types_of(p, values);
}
