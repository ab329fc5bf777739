// One compilation: its MLIR context, its source, and where its messages go.
#ifndef TK_COMPILER_SESSION_H
#define TK_COMPILER_SESSION_H

#include "base/map.h"
#include "capi/ir.h"
#include "compiler/meter.h"

#include <mlir-c/Diagnostics.h>
#include <tk/compiler.h>

// What stands in the text for an inline blob, before its number.
#define TK_LIFTED_BLOB "tk_blob."

typedef struct {
  tk_arena arena;
  MlirContext context;
  const tk_compile_options *options;
  const char *name;
  tk_source source;
  MlirStringRef text;           // without its blobs, and NUL-terminated; empty for bytecode
  TK_LIST(const char *) lines;  // where each starts in the text, and then its end
  tk_map blobs;                 // by their interned names
  tk_map warnings;              // those given so far, by their interned text
  bool is_finishing;            // deferred code, whose blobs are in the module that held it
  tk_meter *meter;              // may be NULL; a worker's session takes its parent's
  struct tk_workers *workers;   // the contexts of other threads
  struct tk_context *taken;     // what holds `context`, unless this session borrows it
  MlirDiagnosticHandlerID handler;
} tk_session;

// The session must stay where it is until it is closed.
void tk_open_session(tk_session *s, const tk_source *source, const tk_compile_options *options);
void tk_close_session(tk_session *s);
// Makes the context's diagnostics this session's messages, until the handler is detached.
MlirDiagnosticHandlerID tk_take_diagnostics(tk_session *s);

// For `report` in the options, with a tk_printout as their `user`.
void tk_keep_message(void *printout, const char *text);
// Passes on a message that is complete.
void tk_deliver(const tk_session *s, const char *text);
// Reports an error that belongs to no line, and returns false.
bool tk_fail(tk_session *s, const char *format, ...) TK_PRINTF(2, 3);
// The text from a location to the end of its line; null if the location is not in the source.
MlirStringRef tk_text_at(const tk_session *s, MlirLocation location);

// Parses and verifies. Null after an error.
TK_GIVE MlirModule tk_read_source(tk_session *s, const tk_source *source);
// mark_bound.c
bool tk_mark_bound(tk_session *s, MlirOperation module);
// Whether TK_VERIFY=1 asks for the IR to be verified after every pass, and in LLVM.
bool tk_verifies_all(void);
// Verifies the module after the passes that can bring a user's mistake to light, and at the end.
bool tk_run_pipeline(tk_session *s, MlirOperation module, const char *pipeline);
// For passes after which only a bug in tk would fail the verifier. It runs only with TK_VERIFY=1,
// and then after each pass.
bool tk_run_trusted_pipeline(tk_session *s, MlirOperation module, const char *pipeline);
// For the importer and upstream's passes, which may make invalid IR of a valid source. It verifies
// after each, nested ones too.
bool tk_run_upstream_pipeline(tk_session *s, MlirOperation module, const char *pipeline);
// Claims the public functions for tk, and turns upstream's ops in them into stages.
bool tk_import_module(tk_session *s, MlirOperation module);
// Changes the module.
bool tk_compile_module(tk_session *s, MlirOperation module, tk_sink sink);
bool tk_compile_in_memory(tk_session *s, MlirOperation module, TK_GIVE tk_output *output);

#endif
