#include "passes/auto/author.h"

static MlirOperation write(tk_author *a, tk_op op, int handles) {
  for (int i = 0; i < handles; i++)
    TK_PUSH(a->arena, op.results, tk_bridge_named_type(a->writer.context, "loop"));
  MlirOperation directive = tk_emit(&a->writer, op);
  if (!tk_record_directive(&a->record, directive)) longjmp(a->refused, 1);
  return directive;
}

static MlirAttribute text(tk_author *a, const char *value) {
  return tk_string_attr(a->writer.context, value);
}

static tk_loop *loop_of(tk_author *a, MlirValue handle) {
  return tk_map_get(&a->record.handles, handle.ptr);
}

tk_values tk_write_loops(tk_author *a, const tk_plan *plan) {
  tk_op op = {"tk.loops", .attributes = TK_ATTRIBUTES({"stage", text(a, plan->name)})};
  return tk_results(a->arena, write(a, op, plan->order.count));
}

tk_halves tk_write_split_as(tk_author *a, MlirValue loop, int64_t factor, const char *manner) {
  MlirAttribute by = tk_i64_attr(a->writer.context, factor);
  MlirAttribute flag = manner[0] ? mlirUnitAttrGet(a->writer.context) : (MlirAttribute){0};
  tk_attributes attributes = TK_ATTRIBUTES({"by", by}, {manner, flag});
  MlirOperation op = write(a, (tk_op){"tk.split", TK_VALUES(loop), .attributes = attributes}, 2);
  return (tk_halves){tk_result(op, 0), tk_result(op, 1)};
}

tk_halves tk_write_split(tk_author *a, MlirValue loop, int64_t factor) {
  return tk_write_split_as(a, loop, factor, "");
}

tk_halves tk_write_split_into(tk_author *a, MlirValue loop, int64_t parts) {
  tk_attributes attributes = TK_ATTRIBUTES({"into", tk_i64_attr(a->writer.context, parts)});
  MlirOperation op = write(a, (tk_op){"tk.split", TK_VALUES(loop), .attributes = attributes}, 2);
  return (tk_halves){tk_result(op, 0), tk_result(op, 1)};
}

static tk_values without_nulls(tk_arena *arena, tk_values loops) {
  tk_values kept = {0};
  TK_EACH (loop, loops)
    if (loop.ptr) TK_PUSH(arena, kept, loop);
  return kept;
}

MlirValue tk_write_fuse(tk_author *a, tk_values loops) {
  loops = without_nulls(a->arena, loops);
  if (loops.count < 2) return loops.count ? TK_AT(loops, 0) : (MlirValue){0};
  return tk_result(write(a, (tk_op){"tk.fuse", loops}, 1), 0);
}

void tk_write_reorder(tk_author *a, tk_values loops) {
  loops = without_nulls(a->arena, loops);
  int last = -1;
  TK_EACH (handle, loops) {
    const tk_loop *loop = loop_of(a, handle);
    int position = tk_loop_position(loop->plan->order, loop);
    if (position <= last) {
      write(a, (tk_op){"tk.reorder", loops}, 0);
      return;
    }
    last = position;
  }
}

void tk_write_kind(tk_author *a, MlirValue loop, tk_loop_kind kind) {
  if (!loop.ptr) return;
  bool binds = tk_is_bound_kind(kind);
  MlirAttribute axis = binds ? text(a, tk_kind_name(kind)) : (MlirAttribute){0};
  const char *name = binds ? "tk.bind" : tk_format(a->arena, "tk.%s", tk_kind_name(kind));
  write(a, (tk_op){name, TK_VALUES(loop), .attributes = TK_ATTRIBUTES({"axis", axis})}, 0);
}

void tk_write_warps(tk_author *a, MlirValue loop) {
  tk_attributes axis = TK_ATTRIBUTES({"axis", text(a, "warp")});
  if (loop.ptr) write(a, (tk_op){"tk.bind", TK_VALUES(loop), .attributes = axis}, 0);
}

void tk_write_tensorize(tk_author *a, MlirValue rows, MlirValue columns, MlirValue depth) {
  write(a, (tk_op){"tk.tensorize", TK_VALUES(rows, columns, depth)}, 0);
}

void tk_write_online_loop(tk_author *a, MlirValue loop, tk_blocks_of_keys blocks) {
  MlirContext context = a->writer.context;
  MlirAttribute none = {0};
  tk_attributes attributes =
      TK_ATTRIBUTES({"by", tk_i64_attr(context, blocks.keys)},
                    {"parts", blocks.parts > 1 ? tk_i64_attr(context, blocks.parts) : none},
                    {"rounded", blocks.is_rounded ? mlirUnitAttrGet(context) : none});
  write(a, (tk_op){"tk.online", TK_VALUES(loop), .attributes = attributes}, 0);
  a->has_placed = true;
}

void tk_write_pipeline(tk_author *a, MlirValue loop, int64_t depth) {
  tk_attributes attributes = TK_ATTRIBUTES({"depth", tk_i64_attr(a->writer.context, depth)});
  write(a, (tk_op){"tk.pipeline", TK_VALUES(loop), .attributes = attributes}, 0);
}

static bool try_to_write(tk_author *a, tk_op op) {
  MlirOperation directive = tk_emit(&a->writer, op);
  if (tk_record_directive(&a->record, directive)) return true;
  tk_erase(&a->writer, directive);
  return false;
}

bool tk_try_inline(tk_author *a, const tk_plan *plan) {
  return try_to_write(
      a, (tk_op){"tk.inline", .attributes = TK_ATTRIBUTES({"stage", text(a, plan->name)})});
}

bool tk_try_warpgroups(tk_author *a, tk_values loops, tk_attributes attributes) {
  return try_to_write(a, (tk_op){"tk.warpgroups", loops, .attributes = attributes});
}

static void write_at(tk_author *a, const char *name, const tk_plan *plan, MlirValue at) {
  tk_attributes attributes = TK_ATTRIBUTES({"stage", text(a, plan->name)});
  write(a, (tk_op){name, TK_VALUES(at), .attributes = attributes}, 0);
  a->has_placed = true;
}

void tk_write_compute_at(tk_author *a, const tk_plan *plan, MlirValue at) {
  write_at(a, "tk.compute_at", plan, at);
}

void tk_write_prefetch(tk_author *a, const tk_plan *plan, MlirValue at) {
  write_at(a, "tk.prefetch", plan, at);
}

void tk_write_prefetch_next(tk_author *a, MlirValue loop, MlirValue at, const tk_plan *of) {
  tk_attributes stage = TK_ATTRIBUTES({"stage", of ? text(a, of->name) : (MlirAttribute){0}});
  write(a, (tk_op){"tk.prefetch_next", TK_VALUES(loop, at), .attributes = stage}, 0);
}

static MlirAttribute numbers(tk_author *a, tk_integers list) {
  if (list.count == 0) return (MlirAttribute){0};
  return mlirDenseI64ArrayGet(a->writer.context, list.count, list.items);
}

void tk_write_layout(tk_author *a, const tk_plan *plan, tk_integers tile, tk_integers order) {
  tk_write_tiled_layout(a, plan, tile, order, 0);
}

void tk_write_tiled_layout(tk_author *a, const tk_plan *plan, tk_integers tile, tk_integers order,
                           int64_t pad) {
  MlirAttribute padding = pad ? tk_i64_attr(a->writer.context, pad) : (MlirAttribute){0};
  tk_attributes attributes =
      TK_ATTRIBUTES({"stage", text(a, plan->name)}, {"tile", numbers(a, tile)},
                    {"order", numbers(a, order)}, {"pad", padding});
  write(a, (tk_op){"tk.layout", .attributes = attributes}, 0);
}

void tk_write_swizzle(tk_author *a, const tk_plan *plan) {
  tk_attributes attributes = TK_ATTRIBUTES({"stage", text(a, plan->name)},
                                           {"swizzle", mlirUnitAttrGet(a->writer.context)});
  write(a, (tk_op){"tk.layout", .attributes = attributes}, 0);
}

static tk_plan *write_maker(tk_author *a, tk_op op, const tk_plan *plan, const char *suffix) {
  MlirAttribute name = text(a, tk_format(a->arena, "%s.%s", plan->name, suffix));
  while (tk_map_get(&a->record.by_name, tk_text(name)))
    name = text(a, tk_format(a->arena, "%s_", tk_text(name)));
  TK_PUSH(a->arena, op.attributes, (tk_named){"name", name});
  write(a, op, 0);
  return tk_map_get(&a->record.by_name, tk_text(name));
}

static bool is_suffix_taken(tk_author *a, const char *suffix) {
  TK_EACH (plan, a->record.plans) {
    MlirAttribute name = text(a, tk_format(a->arena, "%s.%s", plan->name, suffix));
    if (tk_map_get(&a->record.by_name, tk_text(name))) return true;
  }
  return false;
}

static tk_plans write_variant(tk_author *a, tk_plans stages, tk_axis_set axes, int64_t below,
                              MlirAttribute aligned) {
  const tk_plan *first = TK_AT(stages, 0), *last = TK_AT(stages, stages.count - 1);
  tk_values all = tk_write_loops(a, first), loops = {0};
  TK_EACH (loop, all)
    if (loop_at < TK_MOST_AXES && axes & tk_only(loop_at)) TK_PUSH(a->arena, loops, loop);
  const char *suffix = "few";
  for (int n = 2; is_suffix_taken(a, suffix); n++) suffix = tk_format(a->arena, "few%d", n);
  tk_attributes attributes = TK_ATTRIBUTES(
      {"below", tk_i64_attr(a->writer.context, below)}, {"name", text(a, suffix)},
      {"aligned", aligned}, {"last", last == first ? (MlirAttribute){0} : text(a, last->name)});
  write(a, (tk_op){"tk.variant", loops, .attributes = attributes}, 0);
  tk_plans copies = {0};
  TK_EACH (plan, stages) {
    MlirAttribute name = text(a, tk_format(a->arena, "%s.%s", plan->name, suffix));
    TK_PUSH(a->arena, copies, (tk_plan *)tk_map_get(&a->record.by_name, tk_text(name)));
  }
  return copies;
}

tk_plans tk_write_variant(tk_author *a, tk_plans stages, tk_axis_set axes, int64_t below) {
  return write_variant(a, stages, axes, below, (MlirAttribute){0});
}

tk_plans tk_write_aligned_variant(tk_author *a, tk_plans stages, tk_axis_set axes, int64_t below) {
  return write_variant(a, stages, axes, below, mlirUnitAttrGet(a->writer.context));
}

tk_plan *tk_write_rfactor(tk_author *a, MlirValue loop, const char *suffix) {
  return write_maker(a, (tk_op){"tk.rfactor", TK_VALUES(loop)}, loop_of(a, loop)->plan, suffix);
}

tk_plan *tk_write_total(tk_author *a, MlirValue loop, const char *suffix) {
  tk_attributes total = TK_ATTRIBUTES({"total", mlirUnitAttrGet(a->writer.context)});
  tk_op op = {"tk.rfactor", TK_VALUES(loop), .attributes = total};
  return write_maker(a, op, loop_of(a, loop)->plan, suffix);
}

tk_plan *tk_write_cache_write(tk_author *a, const tk_plan *plan, MlirValue at, const char *suffix) {
  a->has_placed = true;
  tk_attributes attributes = TK_ATTRIBUTES({"stage", text(a, plan->name)},
                                           {"space", text(a, at.ptr ? "local" : "global")});
  tk_op op = {"tk.cache_write", at.ptr ? TK_VALUES(at) : TK_NO_VALUES, .attributes = attributes};
  return write_maker(a, op, plan, suffix);
}

tk_plan *tk_write_hoist(tk_author *a, MlirValue loop, const char *space, const char *form,
                        const char *suffix) {
  a->has_placed = true;
  MlirAttribute flag = form[0] ? mlirUnitAttrGet(a->writer.context) : (MlirAttribute){0};
  tk_attributes attributes = TK_ATTRIBUTES({"space", text(a, space)}, {form, flag});
  tk_op op = {"tk.hoist", TK_VALUES(loop), .attributes = attributes};
  return write_maker(a, op, loop_of(a, loop)->plan, suffix);
}
