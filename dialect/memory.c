// tk.dim and tk.alloc, and what tk knows of upstream's ops on memory.
#include "dialect/op_def.h"
#include "dialect/tensor_map.h"

static const struct {
  const char *name;
  int memref_operand;
  bool reads, writes;
} accesses[] = {
    {"memref.load", 0, true, false},
    {"memref.store", 1, false, true},
    {"memref.atomic_rmw", 1, true, true},
    {"vector.load", 0, true, false},
    {"vector.store", 1, false, true},
    {"vector.maskedload", 0, true, false},
    {"vector.maskedstore", 0, false, true},
    {"vector.gather", 0, true, false},
    {"vector.scatter", 0, false, true},
    {"memref.prefetch", 0, false, false},
    {"memref.generic_atomic_rmw", 0, true, true},
    {"tk.load_matrix", 0, true, false},
};

static const char *const views[] = {
    "memref.subview",
    "memref.cast",
    "memref.expand_shape",
    "memref.collapse_shape",
    "memref.transpose",
    "memref.reinterpret_cast",
    "memref.extract_strided_metadata",
};

tk_access tk_access_of(MlirOperation op) {
  const char *name = tk_name(op);
  for (int i = 0; i < TK_COUNT(accesses); i++) {
    if (name[0] != accesses[i].name[0] || !tk_equal(name, accesses[i].name)) continue;
    int at = accesses[i].memref_operand;
    return (tk_access){tk_operand(op, at), at + 1, accesses[i].reads, accesses[i].writes};
  }
  return (tk_access){0};
}

const char *tk_atomic_kind(MlirOperation atomic) {
  static const char *const kinds[] = {"addf", "addi", "andi",     "assign",  "maximumf", "maxnumf",
                                      "maxs", "maxu", "minimumf", "minnumf", "mins",     "minu",
                                      "mulf", "muli", "ori",      "xori"};
  return kinds[tk_integer_of(atomic, "kind")];
}

// The one cast that tk makes: of a flat buffer to the numbers that it stores, or of bytes to words.
static bool is_cast_to_stored(MlirOperation op) {
  if (tk_operand_count(op) != 1 || tk_result_count(op) != 1) return false;
  MlirValue from = tk_operand(op, 0), to = tk_result(op, 0);
  return tk_is_memref(from) && tk_is_memref(to) && tk_is_flat(from) && tk_is_flat(to) &&
         (tk_byte_size(tk_scalar_type(tk_type(from))) == tk_byte_size(tk_element_type(to)) ||
          (tk_bit_width(tk_type(from)) == 8 && tk_bit_width(tk_type(to)) == 32));
}

bool tk_is_view(MlirOperation op) {
  if (tk_is(op, "builtin.unrealized_conversion_cast")) return is_cast_to_stored(op);
  if (!tk_starts_with(tk_name(op), "memref.")) return false;
  for (int i = 0; i < TK_COUNT(views); i++)
    if (tk_is(op, views[i])) return tk_operand_count(op) > 0 && tk_is_memref(tk_operand(op, 0));
  return false;
}

bool tk_may_write(tk_arena *arena, MlirValue buffer) {
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users) {
    if (tk_is_tensor_map(user) && !tk_has(user, "written")) continue;
    tk_access access = tk_access_of(user);
    if (tk_is_view(user) ? tk_may_write(arena, tk_result(user, 0))
                         : !tk_same(access.memref, buffer) || access.writes)
      return true;
  }
  return false;
}

// Verifiers run before dominance is checked, so views may still form a cycle. `behind` follows at
// half the pace, and is caught up with in one.
MlirValue tk_root_buffer(MlirValue memref) {
  MlirValue behind = memref;
  for (bool follow = false; tk_is_view(tk_definer(memref)); follow = !follow) {
    memref = tk_operand(tk_definer(memref), 0);
    if (follow) behind = tk_operand(tk_definer(behind), 0);
    if (tk_same(memref, behind)) break;
  }
  return memref;
}

MlirValue tk_dim(tk_builder *b, MlirValue memref, int dimension) {
  int64_t extent = tk_static_extent(memref, dimension);
  if (extent != TK_DYNAMIC) return arith_index(b, extent);
  MlirAttribute which = tk_i64_attr(b->context, dimension);
  return TK_VALUE(b, b->index_type, "tk.dim", .operands = TK_VALUES(memref),
                  .attributes = TK_ATTRIBUTES({"dimension", which}));
}

// tk.dim %A[1] : T
void tk_parse_dim(tk_parser *p, tk_arena *arena) {
  (void)arena;
  tk_ssa_name memref = tk_expect_name(p, "a memref, as in %A[0]");
  tk_expect(p, "[");
  int64_t dimension = tk_expect_integer(p, "the dimension, as an integer");
  tk_expect(p, "]");
  tk_expect(p, ":");
  tk_parsed_operand(p, memref, tk_parse_type(p));
  tk_parsed_attribute(p, "dimension", tk_i64_attr(tk_parser_context(p), dimension));
  tk_parsed_result(p, mlirIndexTypeGet(tk_parser_context(p)));
}

void tk_print_dim(tk_printer *p, tk_arena *arena, MlirOperation op) {
  tk_print_text(p, " ");
  tk_print_value(p, tk_operand(op, 0));
  tk_print_text(p, tk_format(arena, "[%lld] : ", (long long)tk_integer_of(op, "dimension")));
  tk_print_type(p, tk_type(tk_operand(op, 0)));
}

bool tk_verify_dim(MlirOperation op, tk_arena *arena) {
  (void)arena;
  if (!tk_is_memref(tk_operand(op, 0)) || !tk_is_index(tk_result(op, 0)))
    return tk_error(op, "tk.dim takes a ranked memref and gives an index");
  int64_t dimension = tk_integer_of(op, "dimension");
  int rank = tk_rank(tk_operand(op, 0));
  if (dimension < 0 || dimension >= rank)
    return tk_error(op, "a memref of rank %d has no dimension %lld", rank, (long long)dimension);
  return true;
}

MlirType tk_type_with_extents(tk_arena *arena, MlirType element, tk_values extents) {
  int64_t *shape = TK_NEW(arena, int64_t, extents.count);
  TK_EACH (extent, extents)
    if (!tk_is_constant(extent, &shape[extent_at]) || shape[extent_at] < 0)
      shape[extent_at] = TK_DYNAMIC;
  return tk_memref_type(element, extents.count, shape, (MlirAttribute){0});
}

tk_values tk_dynamic_extents(tk_arena *arena, MlirType type, tk_values extents) {
  tk_values dynamic = {0};
  TK_EACH (extent, extents)
    if (mlirShapedTypeIsDynamicDim(type, extent_at)) TK_PUSH(arena, dynamic, extent);
  return dynamic;
}

MlirValue tk_alloc(tk_builder *b, const char *space, MlirType element, tk_values extents) {
  MlirType type = tk_type_with_extents(b->arena, element, extents);
  tk_values dynamic = tk_dynamic_extents(b->arena, type, extents);
  MlirAttribute where = space && space[0] ? tk_string_attr(b->context, space) : (MlirAttribute){0};
  return TK_VALUE(b, type, "tk.alloc", .operands = dynamic,
                  .attributes = TK_ATTRIBUTES({"space", where}));
}

// tk.alloc [shared | local] [(%n, ...)] : T
void tk_parse_alloc(tk_parser *p, tk_arena *arena) {
  MlirAttribute space;
  if (tk_accept_keyword(p, &space)) tk_parsed_attribute(p, "space", space);
  if (tk_accept(p, "(")) {
    tk_ssa_names extents = tk_parse_names(p, arena);
    tk_expect(p, ")");
    TK_EACH (extent, extents) tk_parsed_operand(p, extent, mlirIndexTypeGet(tk_parser_context(p)));
  }
  tk_expect(p, ":");
  tk_parsed_result(p, tk_parse_type(p));
}

void tk_print_alloc(tk_printer *p, tk_arena *arena, MlirOperation op) {
  if (tk_has(op, "space")) tk_print_text(p, tk_format(arena, " %s", tk_string_of(op, "space")));
  if (tk_operand_count(op)) {
    tk_print_text(p, "(");
    tk_print_values(p, tk_operands(arena, op, 0));
    tk_print_text(p, ")");
  }
  tk_print_text(p, " : ");
  tk_print_type(p, tk_type(tk_result(op, 0)));
}

static bool is_plain_memref(MlirType type) {
  return mlirTypeIsAMemRef(type) && !mlirMemRefTypeGetMemorySpace(type).ptr && tk_is_packed(type);
}

bool tk_verify_alloc(MlirOperation op, tk_arena *arena) {
  MlirValue memref = tk_result(op, 0);
  if (!is_plain_memref(tk_type(memref)))
    return tk_error(op, "tk.alloc gives a ranked memref with no layout or memory space, not %s",
                    tk_spell(tk_type(memref)).text);
  int dynamic = 0, indices = 0;
  for (int d = 0; d < tk_rank(memref); d++) dynamic += tk_static_extent(memref, d) == TK_DYNAMIC;
  tk_values extents = tk_operands(arena, op, 0);
  TK_EACH (extent, extents) indices += tk_is_index(extent);
  if (extents.count != dynamic || indices != dynamic)
    return tk_error(op, "tk.alloc needs one index for each '?' of its type: %d, not %d", dynamic,
                    extents.count);
  if (!tk_has(op, "space")) return true;
  const char *space = tk_string_of(op, "space");
  if (!tk_equal(space, "shared") && !tk_equal(space, "local"))
    return tk_error(op, "unknown storage '%s'; expected shared or local", space);
  return !dynamic || tk_error(op, "%s storage needs a static shape", space);
}
