#include "compiler/session.h"

#include "capi/watch.h"
#include "compiler/contexts.h"
#include "compiler/workers.h"

#include <mlir-c/Diagnostics.h>
#include <mlir-c/Pass.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_QUOTED_LINE = 400 };

void tk_keep_message(void *printout, const char *text) { tk_add_piece(tk_ref(text), printout); }

void tk_deliver(const tk_session *s, const char *text) {
  tk_erase_progress(s->meter);
  if (s->options->report)
    s->options->report(s->options->user, text);
  else
    fputs(text, stderr);
}

bool tk_fail(tk_session *s, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  tk_deliver(s, tk_format(&s->arena, "error: %s\n", tk_vformat(&s->arena, format, arguments)));
  va_end(arguments);
  return false;
}

static const char *file_of(MlirLocation position) {
  return mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(position)).data;
}

MlirStringRef tk_text_at(const tk_session *s, MlirLocation location) {
  MlirStringRef none = {0};
  location = tk_file_position(location);
  if (!s->text.length || !mlirLocationIsAFileLineColRange(location) ||
      !tk_equal(file_of(location), s->name))
    return none;
  int line = mlirLocationFileLineColRangeGetStartLine(location);
  int column = mlirLocationFileLineColRangeGetStartColumn(location);
  if (line < 1 || line >= s->lines.count || column < 1) return none;
  const char *start = TK_AT(s->lines, line - 1);
  size_t length = (size_t)(TK_AT(s->lines, line) - start), skipped = (size_t)column - 1;
  while (length && (start[length - 1] == '\n' || start[length - 1] == '\r')) length--;
  return skipped <= length ? (MlirStringRef){start + skipped, length - skipped} : none;
}

static void quote_line(const tk_session *s, MlirLocation position, tk_printout *m) {
  MlirStringRef rest = tk_text_at(s, position);
  int before = mlirLocationFileLineColRangeGetStartColumn(position) - 1;
  if (!rest.data || (size_t)before + rest.length > MAX_QUOTED_LINE) return;
  const char *line = rest.data - before;
  // The source's own line is far longer.
  if (memmem(line, (size_t)before + rest.length, TK_LIFTED_BLOB, strlen(TK_LIFTED_BLOB))) return;
  tk_append_format(m->arena, &m->bytes, "%.*s\n", before + (int)rest.length, line);
  for (int i = 0; i < before; i++) tk_append(m->arena, &m->bytes, line[i] == '\t' ? "\t" : " ", 1);
  tk_append_format(m->arena, &m->bytes, "^\n");
}

static void describe(const tk_session *s, MlirDiagnostic diagnostic, tk_printout *m) {
  static const char *const severities[] = {"error", "warning", "note", "remark"};
  tk_printout text = {m->arena, {0}};
  tk_append(m->arena, &text.bytes, "", 0);
  mlirDiagnosticPrint(diagnostic, tk_add_piece, &text);
  if (tk_starts_with(text.bytes.items, "see current operation")) return;

  MlirLocation position = tk_file_position(mlirDiagnosticGetLocation(diagnostic));
  bool placed = mlirLocationIsAFileLineColRange(position) &&
                mlirLocationFileLineColRangeGetStartLine(position) > 0;
  if (placed)
    tk_append_format(m->arena, &m->bytes, "%s:%d:%d", file_of(position),
                     mlirLocationFileLineColRangeGetStartLine(position),
                     mlirLocationFileLineColRangeGetStartColumn(position));
  tk_append_format(m->arena, &m->bytes, "%s: %s: %s\n", placed ? "" : s->name,
                   severities[mlirDiagnosticGetSeverity(diagnostic)], text.bytes.items);
  if (placed) quote_line(s, position, m);
  for (int i = 0; i < mlirDiagnosticGetNumNotes(diagnostic); i++)
    describe(s, mlirDiagnosticGetNote(diagnostic, i), m);
}

static MlirLogicalResult report(MlirDiagnostic diagnostic, void *user) {
  tk_session *s = user;
  tk_printout m = {&s->arena, {0}};
  describe(s, diagnostic, &m);
  if (m.bytes.count == 0) return mlirLogicalResultSuccess();
  // Each target would give a warning again, and so would the program to check against.
  if (mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticWarning) {
    const void *text = tk_string_attr(s->context, m.bytes.items).ptr;
    if (s->options->reference || tk_map_get(&s->warnings, text)) return mlirLogicalResultSuccess();
    tk_map_put(&s->arena, &s->warnings, text, text);
  }
  tk_deliver(s, m.bytes.items);
  return mlirLogicalResultSuccess();
}

MlirDiagnosticHandlerID tk_take_diagnostics(tk_session *s) {
  return mlirContextAttachDiagnosticHandler(s->context, report, s, NULL);
}

void tk_open_session(tk_session *s, const tk_source *source, const tk_compile_options *options) {
  tk_register_passes();
  tk_context *context = tk_take_context(source);
  *s = (tk_session){.context = context->mlir,
                    .taken = context,
                    .options = options,
                    .source = *source,
                    .meter = tk_process_meter(),
                    .name = source->name ? source->name : "<source>"};
  s->handler = tk_take_diagnostics(s);
}

void tk_close_session(tk_session *s) {
  tk_close_workers(s);
  mlirContextDetachDiagnosticHandler(s->context, s->handler);
  tk_give_back_context(s->taken);
  tk_arena_free(&s->arena);
}

typedef enum { VERIFY_NONE, VERIFY_WHERE_EXPOSED, VERIFY_EACH } verification;

// Whether an op may stand where it does depends on the ops around it. These passes give the user's
// ops new surroundings, or end a run of passes that make ops in the user's place.
static bool may_expose_mistakes(const char *pass) {
  static const char *const passes[] = {"tk-inline-calls", "tk-lower-assertions",
                                       "tk-complete-schedule", "tk-apply-schedule",
                                       "tk-lower-sorts"};
  for (int i = 0; i < TK_COUNT(passes); i++)
    if (tk_equal(pass, passes[i])) return true;
  return false;
}

typedef struct {
  tk_meter *meter;
  verification when;
  tk_lap lap;
} watched_run;

static void begin_pass(void *user, const char *name) {
  watched_run *run = user;
  run->lap = tk_begin_pass(run->meter, name);
}

static bool end_pass(void *user, const char *name, MlirOperation op, bool succeeded) {
  watched_run *run = user;
  bool verifies = succeeded && run->when == VERIFY_WHERE_EXPOSED && may_expose_mistakes(name);
  bool ok = !verifies || mlirOperationVerify(op);
  tk_end_lap(run->lap);
  return ok;
}

bool tk_verifies_all(void) {
  const char *setting = getenv("TK_VERIFY");
  return setting && tk_equal(setting, "1");
}

static bool run_pipeline(tk_session *s, MlirOperation module, const char *pipeline,
                         verification when) {
  if (tk_verifies_all()) when = VERIFY_EACH;
  MlirPassManager passes = mlirPassManagerCreateOnOperation(s->context, tk_ref("builtin.module"));
  mlirPassManagerEnableVerifier(passes, when == VERIFY_EACH);
  watched_run run = {s->meter, when};
  tk_bridge_watch_passes(passes, (tk_pass_watcher){begin_pass, end_pass, &run});
  tk_printout problem = {&s->arena, {0}};
  bool ok = mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
      mlirPassManagerGetAsOpPassManager(passes), tk_ref(pipeline), tk_add_piece, &problem));
  ok = ok ? mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(passes, module))
          : tk_fail(s, "this MLIR lacks a pass that tk needs: %s", problem.bytes.items);
  mlirPassManagerDestroy(passes);
  return ok && (when != VERIFY_WHERE_EXPOSED || mlirOperationVerify(module));
}

bool tk_run_pipeline(tk_session *s, MlirOperation module, const char *pipeline) {
  return run_pipeline(s, module, pipeline, VERIFY_WHERE_EXPOSED);
}

bool tk_run_trusted_pipeline(tk_session *s, MlirOperation module, const char *pipeline) {
  return run_pipeline(s, module, pipeline, VERIFY_NONE);
}

bool tk_run_upstream_pipeline(tk_session *s, MlirOperation module, const char *pipeline) {
  return run_pipeline(s, module, pipeline, VERIFY_EACH);
}
