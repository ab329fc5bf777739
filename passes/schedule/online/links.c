#include "passes/schedule/online/links.h"

#include "dialect/order.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/schedule/online/expressions.h"

enum { MOST_LINKS = 32 };

typedef struct {
  tk_arena *arena;
  tk_stage host;
  tk_axis_set keys;
  tk_links links;
} search;

tk_axis_set tk_set_of_axes(tk_integers axes, int first, int end) {
  tk_axis_set set = 0;
  for (int i = first; i < end; i++)
    if (TK_AT(axes, i) >= 0) set |= tk_only((int)TK_AT(axes, i));
  return set;
}

static bool is_linked(const search *s, MlirOperation op) {
  TK_EACH (known, s->links)
    if (known.stage.op.ptr == op.ptr) return true;
  return op.ptr == s->host.op.ptr;
}

// Axes that have no partner yet are taken for the keys, in order. A product keeps its own.
static bool add_link(search *s, tk_stage stage, tk_integers axes) {
  tk_arena *arena = s->arena;
  bool has_keys = tk_set_of_axes(axes, 0, axes.count) & s->keys;
  int key = s->host.spatial_count, paired = 0;
  TK_EACH (axis, axes) {
    if (axis < 0 && has_keys && axis_at >= stage.spatial_count) continue;
    if (axis < 0 && (has_keys || key == s->host.axis_count)) return false;
    if (axis < 0) TK_AT(axes, axis_at) = key++;
    paired++;
    if (!tk_same_extent(tk_extent_of_axis(arena, &stage, axis_at),
                        tk_extent_of_axis(arena, &s->host, (int)TK_AT(axes, axis_at))))
      return false;
  }
  if (__builtin_popcountll(tk_set_of_axes(axes, 0, axes.count)) != paired ||
      s->links.count == MOST_LINKS)
    return false;
  TK_PUSH(arena, s->links, (tk_link){stage, axes});
  return true;
}

static bool open_link(const search *s, MlirOperation op, tk_link *opened) {
  if (!op.ptr || is_linked(s, op) || tk_is_ordered(op) ||
      mlirOperationGetBlock(op).ptr != mlirOperationGetBlock(s->host.op).ptr)
    return false;
  *opened = (tk_link){tk_stage_of(s->arena, op)};
  while (opened->axes.count < opened->stage.axis_count) TK_PUSH(s->arena, opened->axes, -1);
  return opened->stage.axis_count < TK_MOST_AXES;
}

static MlirOperation writer_of(const search *s, MlirValue buffer) {
  tk_ops users = tk_users(s->arena, buffer);
  TK_EACH (user, users)
    if (tk_is(user, "tk.compute") && tk_parent(user).ptr == tk_parent(s->host.op).ptr) return user;
  return (MlirOperation){0};
}

static bool shares_scores(const search *s, tk_link candidate, tk_exprs hosts) {
  tk_expr_reader reader = {s->arena};
  tk_read_stage(&reader, candidate.stage.op, candidate.axes, 0);
  TK_EACH (own, reader.loads)
    TK_EACH (other, hosts)
      if ((own->axes & s->keys) && tk_same_expr(own, other)) return true;
  return false;
}

// A norm of the queries may have the keys' extent by chance, but reads none of the scores.
static void link_writers(search *s, tk_exprs loads) {
  TK_EACH (load, loads) {
    tk_link found;
    bool is_value = load->axes & s->keys && load->axes & tk_only(s->host.spatial_count) >> 1;
    if (load->through || is_value || !open_link(s, writer_of(s, tk_part(load, 0)->value), &found))
      continue;
    bool is_plain = true;
    for (int d = 0; d < found.stage.spatial_count; d++) {
      TK_AT(found.axes, d) = tk_part(load, 1 + d)->axis;
      is_plain &= TK_AT(found.axes, d) >= 0;
    }
    if (is_plain && add_link(s, found.stage, found.axes) && !(load->axes & s->keys) &&
        !shares_scores(s, found, loads))
      s->links.count--;
  }
}

static bool reads_host(const search *s, MlirOperation op) {
  tk_touches touches = tk_touches_in(s->arena, op);
  TK_EACH (touch, touches)
    if (tk_position(s->host.outputs, tk_root_buffer(touch.memref)) >= 0) return true;
  return false;
}

static void link_readers(search *s, tk_link source) {
  TK_EACH (output, source.stage.outputs) {
    tk_ops users = tk_users(s->arena, output);
    TK_EACH (load, users) {
      tk_link found;
      if (!tk_is(load, "memref.load") || !open_link(s, tk_enclosing(load, "tk.compute"), &found))
        continue;
      bool is_plain = !reads_host(s, found.stage.op);
      for (int d = 0; d < source.stage.spatial_count && is_plain; d++) {
        int own = tk_axis_number(&found.stage, tk_operand(load, 1 + d));
        is_plain = own >= 0 && TK_AT(found.axes, own) < 0;
        if (is_plain) TK_AT(found.axes, own) = TK_AT(source.axes, d);
      }
      if (is_plain) add_link(s, found.stage, found.axes);
    }
  }
}

tk_links tk_links_of(tk_arena *arena, MlirOperation host) {
  search s = {arena, tk_stage_of(arena, host)};
  if (s.host.axis_count >= TK_MOST_AXES) return s.links;
  s.keys = tk_only(s.host.axis_count) - tk_only(s.host.spatial_count);
  tk_expr_reader reader = {arena};
  tk_read_stage(&reader, host, tk_own_link(arena, host).axes, 0);
  link_writers(&s, reader.loads);
  for (int i = 0; i < s.links.count; i++) link_readers(&s, TK_AT(s.links, i));
  for (int i = 1; i < s.links.count; i++) {
    tk_link moved = TK_AT(s.links, i);
    int at = i;
    for (; at > 0 && mlirOperationIsBeforeInBlock(moved.stage.op, TK_AT(s.links, at - 1).stage.op);
         at--)
      TK_AT(s.links, at) = TK_AT(s.links, at - 1);
    TK_AT(s.links, at) = moved;
  }
  return s.links;
}

tk_link tk_own_link(tk_arena *arena, MlirOperation host) {
  tk_link own = {tk_stage_of(arena, host)};
  for (int axis = 0; axis < own.stage.axis_count; axis++) TK_PUSH(arena, own.axes, axis);
  return own;
}
