// Says on standard error what --tk-outline-groups would do, and changes nothing.
//   @main, group 1: "top", "Y"
//     "top" -> "Y": fused: they share rows
//     "C" -> "top": stored: it reduces the product's result
#include "passes/graph/groups.h"
#include "passes/passes.h"

#include <stdio.h>

static const char *describe(tk_arena *arena, const tk_node *node) {
  return tk_is(node->op, "tk.compute") ? tk_format(arena, "\"%s\"", tk_string_of(node->op, "name"))
                                       : tk_name(node->op);
}

static void add_edges(tk_arena *arena, const tk_node *reader, tk_bytes *text) {
  tk_map seen = {0};
  TK_EACH (edge, reader->reads)
    TK_EACH (writer, edge->writers) {
      if (writer->position >= reader->position || tk_map_get(&seen, writer)) continue;
      tk_map_put(arena, &seen, writer, writer);
      tk_append_format(
          arena, text, "\n  %s -> %s: %s%s", describe(arena, writer), describe(arena, reader),
          writer->group == reader->group ? "" : "stored: ", tk_explain_edge(writer, reader));
    }
}

static bool print_groups(tk_run *run, MlirOperation function) {
  tk_arena *arena = run->builder.arena;
  tk_graphs graphs = tk_graphs_of(run, function);
  int number = 0;
  TK_EACH (g, graphs) {
    tk_groups groups = tk_group_nodes(g);
    TK_EACH (group, groups) {
      tk_bytes text = {0};
      tk_append_format(arena, &text, "@%s, group %d%s:", tk_string_of(function, "sym_name"),
                       number++, tk_last_member(group)->is_fixed ? ", run once" : "");
      TK_EACH (member, group->members)
        tk_append_format(arena, &text, "%s %s", member_at ? "," : "", describe(arena, member));
      TK_EACH (member, group->members) add_edges(arena, member, &text);
      fprintf(stderr, "%s\n", text.items);
    }
  }
  return true;
}

const tk_pass tk_print_groups_pass = {
    .name = "tk-print-groups",
    .summary = "Print the groups of stages, and why each edge was or was not fused",
    .on_function = print_groups};
