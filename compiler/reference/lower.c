// Lowers an imported function by upstream's passes: to buffers, to loops, and to the llvm dialect.
#include "compiler/reference/steps.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/signature.h"
#include "passes/import/import.h"

// Loops go first, since folding can take away the bounds of an affine.for.
#define TO_SCF "func.func(lower-affine,affine-expand-index-ops,lower-affine)"
#define TO_BUFFERS                                                                        \
  "convert-elementwise-to-linalg,one-shot-bufferize{bufferize-function-boundaries "       \
  "function-boundary-type-conversion=identity-layout-map allow-return-allocs-from-loops " \
  "copy-before-write=%d},scf-forall-to-for,canonicalize,linalg-generalize-named-ops"

// Upstream offers these lowerings only to its transform dialect.
static const char decompositions[] =
    "module attributes {transform.with_named_sequence} {\n"
    "transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {\n"
    "  %all = transform.structured.match ops{[\"linalg.softmax\"]} in %root\n"
    "    : (!transform.any_op) -> !transform.any_op\n"
    "  transform.structured.decompose_interface %all : (!transform.any_op) -> !transform.any_op\n"
    "  %packs = transform.structured.match ops{[\"linalg.pack\"]} in %root\n"
    "    : (!transform.any_op) -> !transform.op<\"linalg.pack\">\n"
    "  transform.sequence %packs : !transform.op<\"linalg.pack\"> failures(suppress) {\n"
    "  ^bb0(%ops: !transform.op<\"linalg.pack\">):\n"
    "    transform.structured.lower_pack %ops {lowerPadLikeWithInsertSlice = false}\n"
    "      : (!transform.op<\"linalg.pack\">) -> (!transform.op<\"tensor.pad\">,\n"
    "         !transform.op<\"tensor.expand_shape\">, !transform.op<\"linalg.transpose\">)\n"
    "  }\n"
    "  %unpacks = transform.structured.match ops{[\"linalg.unpack\"]} in %root\n"
    "    : (!transform.any_op) -> !transform.op<\"linalg.unpack\">\n"
    "  transform.sequence %unpacks : !transform.op<\"linalg.unpack\"> failures(suppress) {\n"
    "  ^bb0(%ops: !transform.op<\"linalg.unpack\">):\n"
    "    transform.structured.lower_unpack %ops {lowerUnpadLikeWithExtractSlice = false}\n"
    "      : (!transform.op<\"linalg.unpack\">) -> (!transform.op<\"tensor.empty\">,\n"
    "         !transform.op<\"linalg.transpose\">, !transform.op<\"tensor.collapse_shape\">,\n"
    "         !transform.op<\"tensor.extract_slice\">)\n"
    "  }\n"
    "  transform.yield\n"
    "}}";

static bool run(tk_lowering *l, const char *passes) {
  return tk_run_upstream_pipeline(l->s, l->module, passes);
}

MlirOperation tk_append_op(tk_lowering *l, const char *text) {
  MlirOperation op = mlirOperationCreateParse(l->b->context, tk_ref(text), tk_ref("reference"));
  if (op.ptr) mlirBlockAppendOwnedOperation(tk_body(l->module), op);
  return op;
}

static bool needs_decomposing(MlirOperation op) {
  return tk_is(op, "linalg.softmax") || tk_is(op, "linalg.pack") || tk_is(op, "linalg.unpack");
}

static bool decompose(tk_lowering *l) {
  if (!tk_find(l->module, needs_decomposing).ptr) return true;
  MlirOperation script = tk_append_op(l, decompositions);
  if (!script.ptr) return false;
  bool ok = run(l, "transform-interpreter");
  mlirOperationDestroy(script);
  return ok;
}

// --- Signatures ----------------------------------------------------------------------------------

// tk packs the lanes of every vector, and LLVM only those that fill a power of two of bytes.
static bool check_parameters(MlirOperation function) {
  if (tk_passed_count(function) < tk_argument_count(tk_body(function)))
    return tk_error(function, "it knows no tk.constant or tk.state");
  for (int i = 0; i < tk_argument_count(tk_body(function)); i++) {
    MlirValue parameter = tk_argument(tk_body(function), i);
    if (!mlirTypeIsAShaped(tk_type(parameter))) continue;
    MlirType element = tk_element_type(parameter);
    int64_t lanes = tk_lanes(element);
    if (lanes && (lanes & (lanes - 1) || tk_bit_width(element) == 1))
      return tk_error(function, "it lays out %s in another way", tk_spell(element).text);
  }
  return true;
}

static bool is_narrow(MlirValue value) {
  MlirType type = tk_scalar_type(tk_type(value));
  return tk_bit_width(type) == 4 || (mlirTypeIsAFloat(type) && tk_bit_width(type) < 16);
}

static bool gives_narrow_values(MlirOperation op) {
  for (int i = 0; i < tk_result_count(op); i++)
    if (is_narrow(tk_result(op, i))) return true;
  for (int r = 0; r < tk_region_count(op); r++)
    for (int i = 0; tk_block(op, r).ptr && i < tk_argument_count(tk_block(op, r)); i++)
      if (is_narrow(tk_argument(tk_block(op, r), i))) return true;
  return false;
}

static bool check_types(MlirOperation module) {
  MlirOperation op = tk_find(module, gives_narrow_values);
  return !op.ptr ||
         tk_error(op, "it packs no 4-bit elements, and LLVM has no floats under 16 bits");
}

// Of a memref, it cannot be respelled.
static bool splits_dynamically(MlirOperation op) {
  for (int d = 0, last = -1; tk_is(op, "memref.expand_shape") && d < tk_rank(tk_result(op, 0));
       d++) {
    if (tk_static_extent(tk_result(op, 0), d) != TK_DYNAMIC) continue;
    if (last == tk_reshape_group(op, d)) return true;
    last = tk_reshape_group(op, d);
  }
  return false;
}

static bool check_views(MlirOperation module) {
  MlirOperation op = tk_find(module, splits_dynamically);
  return !op.ptr || tk_error(op, "it cannot split an extent in two dynamic ones");
}

// Leaves the function, and what it uses.
static bool isolate(tk_lowering *l) {
  tk_claim(l->function);
  TK_EACH_OP (op, tk_body(l->module)) {
    if (tk_is(op, "tk.schedule"))
      mlirOperationDestroy(op);
    else if (tk_is(op, "func.func") && op.ptr != l->function.ptr)
      tk_set(op, "sym_visibility", tk_string_attr(l->b->context, "private"));
  }
  return run(l, "symbol-dce");
}

// The names might be the C library's, and tk's attributes would not fit the types that follow.
static void rename_functions(tk_lowering *l) {
  tk_ops functions = tk_collect(l->b->arena, l->module, "func.func");
  TK_EACH (function, functions) {
    tk_unset(function, "arg_attrs");
    tk_unset(function, "res_attrs");
    for (intptr_t i = mlirOperationGetNumDiscardableAttributes(function) - 1; i >= 0; i--)
      tk_unset(function,
               mlirIdentifierStr(mlirOperationGetDiscardableAttribute(function, i).name).data);
    const char *old = tk_string_of(function, "sym_name");
    const char *name = tk_format(l->b->arena, "source.%s", old);
    mlirSymbolTableReplaceAllSymbolUses(tk_ref(old), tk_ref(name), l->module);
    tk_set(function, "sym_name", tk_string_attr(l->b->context, name));
  }
}

// --- Loops ---------------------------------------------------------------------------------------

static bool is_jump(MlirOperation op) { return mlirOperationGetNumSuccessors(op) > 0; }
static bool is_linalg(MlirOperation op) { return tk_starts_with(tk_name(op), "linalg."); }
static bool is_loop(MlirOperation op) {
  return tk_is(op, "scf.for") || tk_is(op, "scf.parallel") || tk_is(op, "scf.while");
}

static bool inserts_in_loop(MlirOperation op) {
  return tk_is(op, "tensor.insert") && tk_find_around(op, is_loop).ptr;
}

static bool joins_several_tensors(MlirOperation op) {
  int given = 0, taken = 0;
  for (int i = 0; i < tk_result_count(op); i++) given += tk_is_tensor(tk_result(op, i));
  for (int i = 0; i < tk_operand_count(op); i++) taken += tk_is_tensor(tk_operand(op, i));
  return tk_starts_with(tk_name(op), "scf.") && (given > 1 || taken > 1);
}

static bool passes_tensors(MlirOperation op) {
  return (tk_is(op, "func.call") || is_jump(op)) && tk_has_tensors(op);
}

// Upstream's analysis misses that two tensors of a loop may share a buffer, so each write gets a
// copy instead. That is impossible across calls, and takes quadratic time for writes of an element.
static bool to_buffers(tk_lowering *l) {
  if (!run(l, TO_SCF ",inline{default-pipeline=''}")) return false;
  bool copies =
      !tk_find(l->module, passes_tensors).ptr &&
      (!tk_find(l->module, inserts_in_loop).ptr || tk_find(l->module, joins_several_tensors).ptr);
  return run(l, tk_format(l->b->arena, TO_BUFFERS, copies));
}

// tk may or may not have made a stage of a nest, so both ways to sum it are right.
static void widen_nests(tk_lowering *l, MlirOperation op) {
  tk_builder *b = l->b;
  if (!is_loop(op) || tk_find(op, is_linalg).ptr) {
    for (int region = 0; region < tk_region_count(op); region++)
      TK_EACH_OP (inner, tk_block(op, region)) widen_nests(l, inner);
  } else if (l->widens_loops) {
    tk_widen_sums(b, op);
  } else if (!l->facts.sums_in_loops) {
    tk_move_before(b, op);
    MlirOperation trial = scf_if(b, arith_int(b, b->bool_type, 0), (tk_types){0});
    l->facts.sums_in_loops = tk_widen_sums(b, tk_clone(b, op, &(tk_map){0}));
    tk_erase(b, trial);
  }
}

static bool is_reduction(MlirOperation op) {
  MlirAttribute kinds = tk_attribute(op, "iterator_types");
  for (intptr_t i = 0; i < mlirArrayAttrGetNumElements(kinds); i++)
    if (strstr(tk_spell_attribute(mlirArrayAttrGetElement(kinds, i)).text, "reduction"))
      return true;
  return false;
}

static bool to_loops(tk_lowering *l) {
  tk_builder *b = l->b;
  widen_nests(l, l->module);
  // A region around each reduction tells its loops from the source's.
  tk_ops generics = tk_collect(b->arena, l->module, "linalg.generic");
  TK_EACH (op, generics) {
    if (!is_reduction(op)) continue;
    tk_move_before(b, op);
    MlirBlock body = tk_new_block(b, (tk_types){0});
    TK_OP(b, "scf.execute_region", .regions = 1, .blocks = {body});
    tk_move_to_start(b, body);
    tk_take(b, op);
    scf_yield(b, TK_NO_VALUES);
  }
  if (!run(l, "convert-linalg-to-loops")) return false;
  tk_ops scopes = tk_collect_inside_out(b->arena, l->module, "scf.execute_region");
  TK_EACH (scope, scopes) tk_widen_sums(b, scope);
  return true;
}

static bool allocates_in_loop(MlirOperation op) {
  return tk_is(op, "memref.alloc") && tk_find_around(op, is_loop).ptr;
}

// What is left is freed after the call. Upstream cannot free within loops of jumps.
static bool free_in_loops(tk_lowering *l) {
  return !tk_find(l->module, allocates_in_loop).ptr || tk_find(l->module, is_jump).ptr ||
         run(l, "buffer-deallocation-pipeline");
}

bool tk_lower_by_upstream(tk_lowering *l, const char *function) {
  static const char *const dialects[] = {"arith",  "bufferization", "cf",    "func",
                                         "memref", "scf",           "tensor"};
  l->function = tk_lookup(l->module, function);
  l->facts.is_imported = l->function.ptr && tk_reaches(l->b->arena, l->function, tk_needs_import);
  if (!l->facts.is_imported) return true;
  for (int i = 0; i < TK_COUNT(dialects); i++)
    mlirContextGetOrLoadDialect(l->b->context, tk_ref(dialects[i]));
  MlirType type = mlirTypeAttrGetValue(tk_attribute(l->function, "function_type"));
  if (!check_parameters(l->function) || !isolate(l) || !check_types(l->module)) return false;
  tk_prepare_tensors(l);
  if (!decompose(l) || !tk_borrow_lowerings(l)) return false;
  rename_functions(l);
  if (!to_buffers(l) || !check_views(l->module) || !tk_move_globals_outside(l) || !to_loops(l) ||
      !free_in_loops(l))
    return false;
  tk_add_entry(l, type);
  return run(l, "convert-bufferization-to-memref,memref-expand,expand-strided-metadata," TO_SCF) &&
         tk_lower_scalars(l);
}
