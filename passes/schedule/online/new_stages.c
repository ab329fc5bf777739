// Writes stages over some of the host's axes, with the part first if the keys are in parts.
#include "passes/schedule/online/rewrite.h"

static tk_values pick(tk_arena *arena, MlirValue first, const MlirValue *all, tk_axis_set axes) {
  tk_values picked = {0};
  if (first.ptr) TK_PUSH(arena, picked, first);
  for (; axes; axes &= axes - 1) TK_PUSH(arena, picked, all[__builtin_ctzll(axes)]);
  return picked;
}

MlirValue tk_online_buffer(tk_rewrite *w, MlirType type, tk_axis_set axes, tk_parting parting) {
  MlirValue parts = parting == TK_EACH_PART ? w->parts : (MlirValue){0};
  return tk_alloc(w->b, NULL, type, pick(w->b->arena, parts, w->extents.items, axes));
}

tk_new_stage *tk_open_stage(tk_rewrite *w, const char *name, tk_values outputs, tk_axis_set spatial,
                            tk_parting parting, const char *kind) {
  tk_builder *b = w->b;
  tk_axis_set keys = kind && parting != TK_ALL_PARTS ? w->m.keys : 0;
  tk_values reduced =
      pick(b->arena, parting == TK_ALL_PARTS ? w->parts : (MlirValue){0}, w->extents.items, keys);
  tk_new_stage *d = TK_NEW(b->arena, tk_new_stage, 1);
  d->op = tk_compute(b, tk_string_attr(b->context, name), outputs, reduced, w->m.host->stage.op);
  if (kind) tk_set(d->op, "reduce", tk_string_attr(b->context, kind));
  int next = 0;
  if (parting == TK_EACH_PART && w->parts.ptr) d->part = tk_argument(tk_body(d->op), next++);
  for (tk_axis_set axes = spatial | keys; axes; axes &= axes - 1)
    d->axes[__builtin_ctzll(axes)] = tk_argument(tk_body(d->op), next++);
  if (parting == TK_ALL_PARTS) d->part = tk_argument(tk_body(d->op), next);
  d->writer = (tk_expr_writer){b, d->axes};
  return d;
}

void tk_close_stage(tk_rewrite *w, const tk_new_stage *d, tk_values values) {
  tk_yield(w->b, values);
  tk_move_after(w->b, d->op);
}

MlirValue tk_load_in_stage(const tk_new_stage *d, MlirValue buffer, tk_axis_set axes) {
  MlirValue part = tk_rank(buffer) > __builtin_popcountll(axes) ? d->part : (MlirValue){0};
  return memref_load(d->writer.b, buffer, pick(d->writer.b->arena, part, d->axes, axes));
}

const char *tk_served_name(tk_rewrite *w, const char *name, const char *suffix) {
  const char *text = tk_format(w->b->arena, "%s.%s", name, suffix);
  for (;; text = tk_format(w->b->arena, "%s_", text)) {
    const char *interned = tk_text(tk_string_attr(w->b->context, text));
    if (!tk_map_get(&w->record->by_name, interned)) return interned;
  }
}
