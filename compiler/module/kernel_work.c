// Writes a kernel's tk_kernel_work.
#include "compiler/module/module_writer.h"
#include "dialect/shape.h"

static const char *text_of(MlirAttribute work, const char *name) {
  return tk_text(mlirDictionaryAttrGetElementByName(work, tk_ref(name)));
}

static tk_string write_postfix(tk_writer *w, const char *infix) {
  tk_shape parsed = {0};
  tk_bytes text = {0};
  if (tk_parse_shape(w->arena, infix, &parsed) || parsed.count != 1) return tk_write_string(w, "");
  TK_EACH (term, TK_AT(parsed, 0).terms) {
    const char *space = term_at ? " " : "";
    if (term.kind == TK_TERM_CONSTANT)
      tk_append_format(w->arena, &text, "%s%lld", space, (long long)term.constant);
    else if (term.kind == TK_TERM_SIZE)
      tk_append_format(w->arena, &text, "%s%s", space, term.size);
    else if (term.kind <= TK_TERM_MOD)
      tk_append_format(w->arena, &text, "%s%c", space, "+-*/%"[term.kind - TK_TERM_ADD]);
    else
      return tk_write_string(w, "");
  }
  return tk_write_string(w, text.count ? text.items : "");
}

tk_span tk_write_work(tk_writer *w, MlirAttribute work) {
  if (!work.ptr || !mlirAttributeIsADictionary(work)) return (tk_span){0};
  tk_kernel_work record = {.lines = tk_write_string(w, text_of(work, "lines"))};
  record.flops = write_postfix(w, text_of(work, "flops"));
  record.bytes = write_postfix(w, text_of(work, "bytes"));
  return tk_write_records(w, &record, sizeof record, 1);
}
