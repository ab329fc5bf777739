// Every op of the dialect, declared once, and the checks that follow from the declarations alone.
#include "dialect/op_def.h"

#define HOOKS(op) .parse = tk_parse_##op, .print = tk_print_##op, .verify = tk_verify_##op
#define ONE {1, 1}
#define OPTIONAL true
#define COUNT .attributes = {{"count", TK_ATTR_INTEGER}}
#define WARPGROUP_OP(name)                                                         \
  {name, TK_READS | TK_WRITES}, .operands = {0, TK_MANY}, .results = {0, TK_MANY}, \
      HOOKS(warpgroup_op)

// The effects keep upstream's passes honest. A stage writes, or canonicalize would delete it; a
// barrier or shuffle reads and writes, or it would sink into a branch; two allocations never merge;
// and directives and calls declare nothing, so that they are never taken for dead.
static const tk_op_def ops[] = {
    // What to compute.
    {{"tk.dim", TK_PURE}, .operands = ONE, .results = ONE,
     .attributes = {{"dimension", TK_ATTR_INTEGER}}, HOOKS(dim)},
    // A stage checks its own terminators: upstream's complaint does not name tk.yield.
    {{"tk.compute", TK_RECURSIVE | TK_READS | TK_WRITES | TK_NO_TERMINATOR},
     .operands = {1, TK_MANY}, .regions = 2,
     .attributes = {{"name", TK_ATTR_STRING},
                    {"outputs", TK_ATTR_INTEGER},
                    {"reduce", TK_ATTR_KEYWORD, OPTIONAL},
                    {"extents", TK_ATTR_INTEGERS, OPTIONAL},
                    {"onto", TK_ATTR_FLAG, OPTIONAL},
                    {"ordered", TK_ATTR_KEYWORD, OPTIONAL},
                    {"along", TK_ATTR_INTEGER, OPTIONAL},
                    {"reverse", TK_ATTR_FLAG, OPTIONAL},
                    {"exclusive", TK_ATTR_FLAG, OPTIONAL}},
     HOOKS(compute)},
    {{"tk.where", TK_READS | TK_WRITES}, .operands = ONE, HOOKS(where)},
    {{"tk.yield", TK_PURE | TK_TERMINATOR}, .operands = {0, TK_MANY}, HOOKS(yield)},
    {{"tk.alloc", TK_ALLOCATES}, .operands = {0, TK_MANY}, .results = ONE,
     .attributes = {{"space", TK_ATTR_KEYWORD, OPTIONAL}}, HOOKS(alloc)},
    {{"tk.sort", TK_RECURSIVE | TK_READS | TK_WRITES | TK_NO_TERMINATOR},
     .operands = {1, TK_MANY}, .regions = 2,
     .attributes = {{"axis", TK_ATTR_INTEGER},
                    {"order", TK_ATTR_KEYWORD},
                    {"unsigned", TK_ATTR_FLAG, OPTIONAL},
                    {"extents", TK_ATTR_INTEGERS, OPTIONAL}},
     HOOKS(sort)},
    {{"tk.argsort", TK_RECURSIVE | TK_READS | TK_WRITES | TK_NO_TERMINATOR},
     .operands = {2, TK_MANY}, .regions = 1, HOOKS(argsort)},
    {{"tk.scatter", TK_RECURSIVE | TK_READS | TK_WRITES | TK_NO_TERMINATOR},
     .operands = {1, TK_MANY}, .regions = 2,
     .attributes = {{"reduce", TK_ATTR_KEYWORD, OPTIONAL},
                    {"extents", TK_ATTR_INTEGERS},
                    {"unique", TK_ATTR_FLAG, OPTIONAL}},
     HOOKS(scatter)},

    // How it runs.
    {{"tk.for", TK_RECURSIVE | TK_NO_TERMINATOR}, .operands = {0, 1}, .regions = 1,
     .attributes = {{"extent", TK_ATTR_INTEGER, OPTIONAL}, {"kind", TK_ATTR_KEYWORD, OPTIONAL}},
     HOOKS(for)},
    {{"tk.barrier", TK_READS | TK_WRITES}, .syntax = "", .verify = tk_verify_barrier},
    {{"tk.shuffle", TK_READS | TK_WRITES}, .operands = {2, 2}, .results = ONE,
     .attributes = {{"mode", TK_ATTR_KEYWORD}, {"width", TK_ATTR_INTEGER}}, HOOKS(shuffle)},
    {{"tk.mma", TK_READS | TK_WRITES}, .operands = {3, 3}, .results = ONE,
     .attributes = {{"shape", TK_ATTR_KEYWORD},
                    {"left", TK_ATTR_KEYWORD, OPTIONAL},
                    {"right", TK_ATTR_KEYWORD, OPTIONAL}},
     HOOKS(mma)},
    {{"tk.pack", TK_PURE}, .operands = {2, 4}, .results = ONE, HOOKS(pack)},
    {{"tk.dot", TK_PURE}, .operands = {2, 2}, .results = ONE,
     .attributes = {{"left", TK_ATTR_KEYWORD},
                    {"right", TK_ATTR_KEYWORD},
                    {"small_pairs", TK_ATTR_FLAG, OPTIONAL}},
     HOOKS(dot)},
    {{"tk.load_matrix", TK_READS}, .operands = {2, TK_MANY}, .results = ONE,
     .attributes = {{"transposed", TK_ATTR_FLAG, OPTIONAL}}, HOOKS(load_matrix)},
    {{"tk.cooperative", TK_READS | TK_WRITES}, .operands = {0, 2}, .results = {0, 1},
     .attributes = {{"step", TK_ATTR_KEYWORD}, {"sizes", TK_ATTR_INTEGERS, OPTIONAL}},
     HOOKS(cooperative)},
    {{"tk.fetch", TK_RECURSIVE | TK_WRITES | TK_NO_TERMINATOR}, .regions = 1, .syntax = "{}",
     .verify = tk_verify_fetch},
    {{"tk.await", TK_READS | TK_WRITES}, .attributes = {{"pending", TK_ATTR_INTEGER}},
     .syntax = "$pending", .verify = tk_verify_await},
    {{"tk.tensor_map", TK_READS | TK_WRITES}, .operands = {3, TK_MANY}, .results = ONE,
     .attributes = {{"box", TK_ATTR_INTEGERS},
                    {"swizzle", TK_ATTR_INTEGER},
                    {"written", TK_ATTR_FLAG, OPTIONAL}},
     HOOKS(tensor_map)},

    // Hopper's, which keep their order.
    {WARPGROUP_OP("tk.warp_number")},
    {WARPGROUP_OP("tk.elect")},
    {WARPGROUP_OP("tk.all_lanes")},
    {WARPGROUP_OP("tk.swap_lanes"), COUNT},
    {WARPGROUP_OP("tk.sync_warp"), .attributes = {{"for_tma", TK_ATTR_FLAG, OPTIONAL}}},
    {WARPGROUP_OP("tk.registers"), COUNT},
    {WARPGROUP_OP("tk.mbarrier_init"), COUNT},
    {WARPGROUP_OP("tk.mbarrier_arrive"), .attributes = {{"count", TK_ATTR_INTEGER, OPTIONAL}}},
    {WARPGROUP_OP("tk.mbarrier_wait")},
    {WARPGROUP_OP("tk.load_box")},
    {WARPGROUP_OP("tk.store_box")},
    {WARPGROUP_OP("tk.await_stores"), COUNT},
    {WARPGROUP_OP("tk.wgmma"),
     .attributes = {{"steps", TK_ATTR_INTEGER},
                    {"left", TK_ATTR_STRING},
                    {"right", TK_ATTR_STRING},
                    {"left_box", TK_ATTR_INTEGER},
                    {"right_box", TK_ATTR_INTEGER},
                    {"left_transposed", TK_ATTR_FLAG, OPTIONAL},
                    {"right_transposed", TK_ATTR_FLAG, OPTIONAL}}},
    {WARPGROUP_OP("tk.await_sums"), COUNT},

    // Tests that run in a kernel. One counts as a read, so it goes where the access that it guards
    // does: it may be repeated or dropped, but never leaves a branch.
    {{"tk.sites", TK_PURE}, .results = ONE, .attributes = {{"messages", TK_ATTR_STRINGS}},
     HOOKS(sites)},
    {{"tk.expect", TK_READS}, .operands = {2, 2}, .results = ONE,
     .attributes = {{"site", TK_ATTR_INTEGER}}, HOOKS(expect)},

    // On the host.
    {{"tk.once", TK_RECURSIVE | TK_WRITES | TK_NO_TERMINATOR}, .regions = 1, .syntax = "{}",
     .verify = tk_verify_once},
    {{"tk.static_handle", TK_ALLOCATES}, .results = ONE, HOOKS(static_handle)},
    {{"tk.call", 0}, .operands = {0, TK_MANY}, .results = {0, 1},
     .attributes = {{"callee", TK_ATTR_STRING}}, HOOKS(call)},
    {{"tk.invoke", 0}, .operands = {0, TK_MANY},
     .attributes = {{"group", TK_ATTR_SYMBOL}, {"outputs", TK_ATTR_INTEGER}}, HOOKS(invoke)},
    {{"tk.workers", TK_PURE}, .results = ONE, HOOKS(workers)},

    // Schedules.
    {{"tk.schedule", TK_NO_TERMINATOR}, .regions = 1,
     .attributes = {{"function", TK_ATTR_SYMBOL}, {"for", TK_ATTR_STRING, OPTIONAL}},
     .syntax = "$function ( for $for ) {}", .verify = tk_verify_schedule},
    {{"tk.loops", 0}, .directive = true, .results = {0, TK_MANY},
     .attributes = {{"stage", TK_ATTR_STRING}}, .syntax = "$stage"},
    {{"tk.split", 0}, .directive = true, .operands = ONE, .results = {2, 2},
     .attributes = {{"by", TK_ATTR_INTEGER, OPTIONAL},
                    {"into", TK_ATTR_INTEGER, OPTIONAL},
                    {"balanced", TK_ATTR_FLAG, OPTIONAL},
                    {"spread", TK_ATTR_FLAG, OPTIONAL}},
     .syntax = "% ( by $by ) ( into $into ) $balanced $spread", .verify = tk_verify_split},
    {{"tk.fuse", 0}, .directive = true, .operands = {2, TK_MANY}, .results = ONE, .syntax = "%..."},
    {{"tk.reorder", 0}, .directive = true, .operands = {1, TK_MANY}, .syntax = "%..."},
    {{"tk.bind", 0}, .directive = true, .operands = ONE, .attributes = {{"axis", TK_ATTR_KEYWORD}},
     .syntax = "% to $axis", .verify = tk_verify_bind},
    {{"tk.parallel", 0}, .directive = true, .operands = ONE, .syntax = "%"},
    {{"tk.vectorize", 0}, .directive = true, .operands = ONE, .syntax = "%"},
    {{"tk.unroll", 0}, .directive = true, .operands = ONE, .syntax = "%"},
    {{"tk.inline", 0}, .directive = true, .attributes = {{"stage", TK_ATTR_STRING}},
     .syntax = "$stage"},
    {{"tk.compute_at", 0}, .directive = true, .operands = ONE,
     .attributes = {{"stage", TK_ATTR_STRING}}, .syntax = "$stage at %"},
    {{"tk.cache_read", 0}, .directive = true, .operands = {0, 1},
     .attributes = {{"stage", TK_ATTR_STRING},
                    {"argument", TK_ATTR_INTEGER, OPTIONAL},
                    {"source", TK_ATTR_STRING, OPTIONAL},
                    {"space", TK_ATTR_KEYWORD},
                    {"last", TK_ATTR_STRING, OPTIONAL},
                    {"name", TK_ATTR_STRING}},
     .syntax = "$stage ( arg $argument ) $source in $space ( at % ) ( through $last ) as $name",
     .verify = tk_verify_cache},
    {{"tk.cache_write", 0}, .directive = true, .operands = {0, 1},
     .attributes = {{"stage", TK_ATTR_STRING}, {"space", TK_ATTR_KEYWORD}, {"name", TK_ATTR_STRING}},
     .syntax = "$stage in $space ( at % ) as $name", .verify = tk_verify_cache},
    {{"tk.hoist", 0}, .directive = true, .operands = {1, 2},
     .attributes = {{"space", TK_ATTR_KEYWORD},
                    {"fused", TK_ATTR_FLAG, OPTIONAL},
                    {"window", TK_ATTR_FLAG, OPTIONAL},
                    {"name", TK_ATTR_STRING}},
     .syntax = "% in $space ( at % ) $fused $window as $name", .verify = tk_verify_cache},
    {{"tk.layout", 0}, .directive = true,
     .attributes = {{"stage", TK_ATTR_STRING},
                    {"tile", TK_ATTR_INTEGERS, OPTIONAL},
                    {"order", TK_ATTR_INTEGERS, OPTIONAL},
                    {"pad", TK_ATTR_INTEGER, OPTIONAL},
                    {"swizzle", TK_ATTR_FLAG, OPTIONAL}},
     .syntax = "$stage ( tile $tile ) ( order $order ) ( pad $pad ) $swizzle"},
    {{"tk.variant", 0}, .directive = true, .operands = {1, TK_MANY},
     .attributes = {{"below", TK_ATTR_INTEGER},
                    {"aligned", TK_ATTR_FLAG, OPTIONAL},
                    {"last", TK_ATTR_STRING, OPTIONAL},
                    {"name", TK_ATTR_STRING}},
     .syntax = "%... below $below $aligned ( through $last ) as $name"},
    {{"tk.rfactor", 0}, .directive = true, .operands = ONE,
     .attributes = {{"total", TK_ATTR_FLAG, OPTIONAL}, {"name", TK_ATTR_STRING}},
     .syntax = "% $total as $name"},
    {{"tk.online", 0}, .directive = true, .operands = ONE,
     .attributes = {{"by", TK_ATTR_INTEGER}, {"parts", TK_ATTR_INTEGER, OPTIONAL}, {"rounded", TK_ATTR_FLAG, OPTIONAL}},
     .syntax = "% by $by ( parts $parts ) $rounded", .verify = tk_verify_online},
    {{"tk.tensorize", 0}, .directive = true, .operands = {3, 3}, .syntax = "%..."},
    {{"tk.warpgroups", 0}, .directive = true, .operands = {3, 3},
     .attributes = {{"tile", TK_ATTR_INTEGERS},
                    {"by", TK_ATTR_INTEGER},
                    {"depth", TK_ATTR_INTEGER},
                    {"first", TK_ATTR_STRING, OPTIONAL},
                    {"last", TK_ATTR_STRING, OPTIONAL},
                    {"rounded", TK_ATTR_FLAG, OPTIONAL},
                    {"copied", TK_ATTR_FLAG, OPTIONAL},
                    {"by_warps", TK_ATTR_FLAG, OPTIONAL},
                    {"least", TK_ATTR_INTEGER, OPTIONAL},
                    {"shallow", TK_ATTR_INTEGER, OPTIONAL}},
     .syntax = "%... tile $tile by $by depth $depth ( from $first ) ( through $last ) $rounded $copied "
               "$by_warps ( least $least ) ( shallow $shallow )",
     .verify = tk_verify_warpgroups},
    {{"tk.pipeline", 0}, .directive = true, .operands = ONE,
     .attributes = {{"depth", TK_ATTR_INTEGER}}, .syntax = "% depth $depth",
     .verify = tk_verify_pipeline},
    {{"tk.prefetch", 0}, .directive = true, .operands = ONE,
     .attributes = {{"stage", TK_ATTR_STRING}}, .syntax = "$stage at %"},
    {{"tk.prefetch_next", 0}, .directive = true, .operands = {2, 2},
     .attributes = {{"stage", TK_ATTR_STRING, OPTIONAL}}, .syntax = "% at % ( of $stage )"},
};

static const tk_op_def *def_of(const tk_op_info *info) { return (const tk_op_def *)info; }

static const tk_op_info *op_at(int index) {
  return index < TK_COUNT(ops) ? &ops[index].info : NULL;
}

bool tk_is_directive(MlirOperation op) {
  for (int i = 0; i < TK_COUNT(ops); i++)
    if (tk_is(op, ops[i].info.name)) return ops[i].directive;
  return false;
}

bool tk_declares_attribute(MlirOperation op, const char *name) {
  for (int i = 0; i < TK_COUNT(ops); i++)
    if (tk_is(op, ops[i].info.name)) return tk_find_attribute_def(&ops[i], name);
  return false;
}

static void parse(const tk_op_info *info, tk_parser *p) {
  tk_arena arena = {0};
  if (def_of(info)->syntax)
    tk_parse_syntax(def_of(info), p, &arena);
  else
    def_of(info)->parse(p, &arena);
  tk_arena_free(&arena);
}

static void print(const tk_op_info *info, tk_printer *p, MlirOperation op) {
  tk_arena arena = {0};
  if (def_of(info)->syntax)
    tk_print_syntax(def_of(info), p, &arena, op);
  else
    def_of(info)->print(p, &arena, op);
  tk_arena_free(&arena);
}

static bool prints_attribute(const tk_op_info *info, const char *name) {
  return tk_find_attribute_def(def_of(info), name);
}

static void name_result(const tk_op_info *info, MlirValue result, char *name, size_t size) {
  if (def_of(info)->directive) tk_name_handle(result, name, size);
}

static bool verify_count(MlirOperation op, int count, tk_count allowed, const char *noun) {
  if (count >= allowed.least && count <= allowed.most) return true;
  int bound = count < allowed.least ? allowed.least : allowed.most;
  const char *manner = allowed.least == allowed.most ? ""
                       : count < bound               ? "at least "
                                                     : "at most ";
  return tk_error(op, "%s takes %s%d %s%s, but has %d", tk_name(op), manner, bound, noun,
                  bound == 1 ? "" : "s", count);
}

static bool verify_attributes(const tk_op_def *def, MlirOperation op) {
  for (int i = 0; i < TK_MAX_OP_ATTRIBUTES && def->attributes[i].name; i++) {
    tk_attribute_def expected = def->attributes[i];
    MlirAttribute value = tk_attribute(op, expected.name);
    if (value.ptr ? !tk_is_attribute_of_kind(value, expected.kind) : !expected.optional)
      return tk_error(op, "%s needs %s as its '%s' attribute", tk_name(op),
                      tk_describe_attribute_kind(expected.kind), expected.name);
  }
  return true;
}

static bool verify_directive(MlirOperation op) {
  if (!tk_is(tk_parent(op), "tk.schedule"))
    return tk_error(op, "%s belongs directly inside a tk.schedule", tk_name(op));
  MlirType handle = tk_bridge_named_type(mlirOperationGetContext(op), "loop");
  bool handles = true;
  for (int i = 0; i < tk_operand_count(op); i++)
    handles &= tk_same_type(tk_type(tk_operand(op, i)), handle);
  for (int i = 0; i < tk_result_count(op); i++)
    handles &= tk_same_type(tk_type(tk_result(op, i)), handle);
  return handles || tk_error(op, "%s works on loop handles, of type !tk.loop", tk_name(op));
}

static bool verify_form(const tk_op_info *info, MlirOperation op) {
  const tk_op_def *def = def_of(info);
  if (!verify_count(op, tk_operand_count(op), def->operands, "operand") ||
      !verify_count(op, tk_result_count(op), def->results, "result") ||
      !verify_count(op, tk_region_count(op), (tk_count){def->regions, def->regions}, "region") ||
      !verify_count(op, (int)mlirOperationGetNumSuccessors(op), (tk_count){0, 0}, "successor"))
    return false;
  for (int i = 0; i < def->regions; i++) {
    MlirBlock block = tk_block(op, i);
    if (block.ptr ? mlirBlockGetNextInRegion(block).ptr != NULL : i == 0)
      return tk_error(op, "each region of %s holds one block", tk_name(op));
  }
  return verify_attributes(def, op) && (!def->directive || verify_directive(op));
}

static bool verify(const tk_op_info *info, MlirOperation op) {
  if (!def_of(info)->verify) return true;
  tk_arena arena = {0};
  bool valid = def_of(info)->verify(op, &arena);
  tk_arena_free(&arena);
  return valid;
}

const tk_dialect_info tk_dialect = {
    .name = "tk",
    .types = (const char *const[]){"loop", "tensor_map", NULL},
    .op = op_at,
    .parse = parse,
    .print = print,
    .prints_attribute = prints_attribute,
    .name_result = name_result,
    .verify_form = verify_form,
    .verify = verify,
    .verify_attribute = tk_verify_attribute,
};
