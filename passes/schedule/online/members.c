// Chooses the members among the host's links, and sees that they can all run in its place.
#include "passes/schedule/online/members.h"

#include "dialect/order.h"
#include "passes/analysis/values.h"
#include "passes/schedule/online/links.h"

static tk_member *add_member(tk_members *m, tk_link link) {
  tk_member *member = TK_NEW(m->arena, tk_member, 1);
  *member = (tk_member){link.stage, link.axes};
  TK_PUSH(m->arena, m->all, member);
  return member;
}

static void choose_members(tk_members *m, tk_link host) {
  tk_links links = tk_links_of(m->arena, host.stage.op);
  bool has_rows = false;
  TK_EACH (link, links) {
    int spatial = link.stage.spatial_count;
    tk_axis_set rows = tk_set_of_axes(link.axes, 0, spatial);
    if (tk_set_of_axes(link.axes, spatial, link.axes.count) != m->keys ||
        link.axes.count - spatial != __builtin_popcountll(m->keys) || (has_rows && rows != m->rows))
      continue;
    if (!m->host && mlirOperationIsBeforeInBlock(host.stage.op, link.stage.op))
      m->host = add_member(m, host);
    add_member(m, link);
    m->rows = rows, has_rows = true;
  }
  if (!m->host) m->host = add_member(m, host);
}

static bool read_terms(tk_members *m, tk_expr_reader *reader) {
  TK_EACH (member, m->all) {
    const tk_stage *stage = &member->stage;
    if (stage->combiner.ptr || tk_is_ordered(stage->op) || stage->outputs.count != 1 ||
        stage->onto || tk_lanes(tk_element_type(TK_AT(stage->outputs, 0))))
      return tk_give_up(m, stage->op, "is no built-in reduction of one scalar from its identity");
    member->term = tk_read_stage(reader, stage->op, member->axes, 0);
    if (!member->term) return tk_give_up(m, stage->op, "has loops or effects, or is too long");
  }
  return true;
}

// --- The stages among them -----------------------------------------------------------------------

static const tk_member *member_at(const tk_members *m, MlirOperation op) {
  TK_EACH (member, m->all)
    if (member->stage.op.ptr == op.ptr) return member;
  return NULL;
}

// The members will all run after the last of them. That is right if each buffer that is written
// among them is written once, and before it is read. A parameter may be another one's twin.
static bool find_delayed(tk_members *m, tk_values *late) {
  tk_values touched = {0};
  MlirOperation end = tk_next(TK_AT(m->all, m->all.count - 1)->stage.op);
  for (MlirOperation op = TK_AT(m->all, 0)->stage.op; op.ptr != end.ptr; op = tk_next(op)) {
    if (tk_has_no_effects(op) || tk_is(op, "tk.alloc")) continue;
    if (!tk_is(op, "tk.compute")) return tk_give_up(m, op, "stands among its reductions");
    tk_touches touches = tk_touches_in(m->arena, op);
    bool is_late = member_at(m, op);
    TK_EACH (touch, touches) {
      MlirValue root = tk_root_buffer(touch.memref);
      if (touch.writes && tk_position(touched, root) >= 0)
        return tk_give_up(m, op, "overwrites what an earlier stage uses");
      is_late |= tk_position(*late, root) >= 0 || (touch.writes && !tk_definer(root).ptr);
    }
    TK_EACH (touch, touches) {
      TK_PUSH(m->arena, touched, tk_root_buffer(touch.memref));
      if (is_late && touch.writes) TK_PUSH(m->arena, *late, tk_root_buffer(touch.memref));
    }
    if (is_late && !member_at(m, op)) TK_PUSH(m->arena, m->delayed, op);
  }
  return true;
}

static bool loads_own_row(const tk_members *m, const tk_expr *load) {
  TK_EACH (member, m->all) {
    bool is_own =
        member != m->host && tk_same(tk_part(load, 0)->value, TK_AT(member->stage.outputs, 0));
    for (int d = 0; is_own && d < member->stage.spatial_count; d++)
      is_own = tk_part(load, 1 + d)->axis == TK_AT(member->axes, d);
    if (is_own) return true;
  }
  return false;
}

static bool check_order(tk_members *m, tk_exprs loads) {
  tk_values late = {0};
  if (!find_delayed(m, &late)) return false;
  TK_EACH (load, loads) {
    MlirOperation reader = tk_enclosing(load->op, "tk.compute");
    if (tk_position(late, tk_root_buffer(tk_operand(load->op, 0))) >= 0 &&
        !(load->through && load->through->waits) && !loads_own_row(m, load))
      return tk_give_up(m, reader, "needs a result that is whole only after the last key");
  }
  return true;
}

bool tk_find_members(tk_arena *arena, MlirOperation host, tk_members *m) {
  tk_link own = tk_own_link(arena, host);
  *m = (tk_members){arena};
  if (own.stage.axis_count >= TK_MOST_AXES - 1) return tk_give_up(m, host, "has too many axes");
  m->keys = tk_only(own.stage.axis_count) - tk_only(own.stage.spatial_count);
  m->rows = (tk_only(own.stage.spatial_count) - 1) / 2;  // all but the last, unless a member says
  choose_members(m, own);
  tk_expr_reader reader = {arena};
  TK_EACH (member, m->all) TK_PUSH(arena, reader.awaited, TK_AT(member->stage.outputs, 0));
  return read_terms(m, &reader) && check_order(m, reader.loads) && tk_factor_terms(m);
}
