#include "passes/analysis/work.h"

#include "base/integers.h"
#include "passes/analysis/signature.h"

#include <stdlib.h>

static MlirAttribute optional_string(tk_builder *b, const char *text) {
  return text ? tk_string_attr(b->context, text) : (MlirAttribute){0};
}

static MlirAttribute entry(MlirAttribute note, const char *name) {
  return mlirDictionaryAttrGetElementByName(note, tk_ref(name));
}

void tk_note_work(tk_builder *b, MlirOperation nest, int number) {
  MlirLocation at = tk_file_position(tk_loc(nest));
  int line = mlirLocationIsAFileLineColRange(at) ? mlirLocationFileLineColRangeGetStartLine(at) : 0;
  bool is_sort = tk_is(nest, "tk.argsort");  // whose loops will take its location
  const char *bytes = is_sort ? NULL : tk_count_nest_bytes(b->arena, nest);
  MlirAttribute note = tk_dictionary_attr(
      b, TK_ATTRIBUTES({"tk.work", tk_i64_attr(b->context, number)},
                       {"line", tk_i64_attr(b->context, line)},
                       {"flops", optional_string(b, tk_count_nest_flops(b->arena, nest))},
                       {"bytes", optional_string(b, bytes)}));
  MlirLocation whole = tk_loc(nest);
  if (is_sort) mlirOperationSetLocation(nest, mlirLocationFusedGet(b->context, 1, &whole, note));
  tk_ops ops = tk_collect(b->arena, nest, NULL);
  TK_EACH (op, ops) {
    // Index arithmetic may be hoisted, and then shared with kernels that do none of this work.
    bool computes = tk_result_count(op) && tk_operand_count(op) &&
                    mlirTypeIsAFloat(tk_scalar_type(tk_type(tk_result(op, 0))));
    if (!computes && !tk_access_of(op).memref.ptr) continue;
    MlirLocation own = tk_loc(op);
    mlirOperationSetLocation(op, mlirLocationFusedGet(b->context, 1, &own, note));
  }
}

typedef struct {
  tk_arena *arena;
  tk_map seen;
  TK_LIST(MlirAttribute) notes;
} search;

static bool is_new(search *s, const void *key) {
  if (tk_map_get(&s->seen, key)) return false;
  tk_map_put(s->arena, &s->seen, key, key);
  return true;
}

bool tk_has_work_note(MlirLocation at) {
  if (!mlirLocationIsAFused(at)) return false;
  MlirAttribute note = mlirLocationFusedGetMetadata(at);
  if (!note.ptr || !mlirAttributeIsADictionary(note) || !entry(note, "tk.work").ptr) return false;
  return entry(note, "line").ptr && mlirAttributeIsAInteger(entry(note, "line"));
}

static void find_notes(search *s, MlirLocation at) {
  if (!is_new(s, at.ptr)) return;
  if (mlirLocationIsACallSite(at)) find_notes(s, mlirLocationCallSiteGetCallee(at));
  if (!mlirLocationIsAFused(at)) return;
  MlirAttribute note = mlirLocationFusedGetMetadata(at);
  if (tk_has_work_note(at) && is_new(s, note.ptr)) TK_PUSH(s->arena, s->notes, note);
  int count = (int)mlirLocationFusedGetNumLocations(at);
  MlirLocation *parts = TK_NEW(s->arena, MlirLocation, count);
  mlirLocationFusedGetLocations(at, parts);
  for (int i = 0; i < count; i++) find_notes(s, parts[i]);
}

static const char *sum_of(const search *s, const char *name) {
  tk_bytes sum = {0};
  TK_EACH (note, s->notes) {
    if (!entry(note, name).ptr) return NULL;
    tk_append_format(s->arena, &sum, "%s%s", note_at ? " + " : "", tk_text(entry(note, name)));
  }
  return sum.items;
}

static const char *lines_of(const search *s) {
  int64_t *lines = TK_NEW(s->arena, int64_t, s->notes.count);
  TK_EACH (note, s->notes) lines[note_at] = mlirIntegerAttrGetValueInt(entry(note, "line"));
  qsort(lines, (size_t)s->notes.count, sizeof *lines, tk_compare_integers);
  tk_bytes text = {0};
  for (int i = 0; i < s->notes.count; i++)
    if (lines[i] > 0 && (i == 0 || lines[i] != lines[i - 1]))
      tk_append_format(s->arena, &text, "%s%lld", text.count ? "," : "", (long long)lines[i]);
  return text.items;
}

MlirAttribute tk_work_of(tk_builder *b, MlirOperation kernel) {
  search s = {b->arena};
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops) find_notes(&s, tk_loc(op));
  if (!s.notes.count) return (MlirAttribute){0};
  return tk_dictionary_attr(b, TK_ATTRIBUTES({"lines", optional_string(b, lines_of(&s))},
                                             {"flops", optional_string(b, sum_of(&s, "flops"))},
                                             {"bytes", optional_string(b, sum_of(&s, "bytes"))}));
}
