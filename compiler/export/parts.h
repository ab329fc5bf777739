// What the writers of an export's parts share.
#ifndef TK_COMPILER_EXPORT_PARTS_H
#define TK_COMPILER_EXPORT_PARTS_H

#include "compiler/export/export.h"
#include "compiler/sinks.h"

#include <tk/export.h>

// One function's host program for one image.
typedef struct {
  const tk_image_record *image;
  const tk_program_record *record;
  const char *name;  // as in tk_contents
  const tk_instruction *instructions;
  int instruction_count;
  bool *is_jumped_to;
  bool *is_shared;  // for each register: the runtime may use it, so it cannot be a local variable
} tk_host;

// A finished module. The compiler wrote it, so nothing in it needs checking.
typedef struct {
  tk_session *session;
  tk_arena *arena;
  const tk_export_plan *plan;
  const tk_writer *module;
  const tk_module_header *header;
  TK_LIST(const char *) names;  // of the functions, each with the prefix and fit for an identifier
  TK_LIST(tk_host) hosts;       // the programs to make native, in the order of tk_export.programs
  tk_bytes object;              // once it is made: all of it, or all but the module
} tk_contents;

static inline const void *tk_records(const tk_contents *c, tk_span span) {
  return c->module->bytes.items + span.offset;
}

static inline const char *tk_string_in(const tk_contents *c, tk_string string) {
  return string.count ? tk_records(c, string) : "";
}

static inline int tk_note_type(const tk_contents *c) {
  return c->session->options->system_lib ? TK_NOTE_SYSTEM_LIBRARY : TK_NOTE_EXPORT;
}

bool tk_is_identifier(const char *text);
// Text that is safe in a // comment.
const char *tk_comment(tk_arena *arena, const char *text);

// The entry points for tvm-ffi, in C and in LLVM IR. `self` names the tk_export.
void tk_print_tvm_ffi_c(const tk_contents *c, const char *self, tk_bytes *out);
void tk_print_tvm_ffi_llvm(const tk_contents *c, const char *self, tk_bytes *out);

bool tk_pour_c(const tk_contents *c, tk_sink sink);
bool tk_export_through_llvm(const tk_contents *c, tk_bytes *object);
tk_bytes tk_export_header(const tk_contents *c);
bool tk_pour_archive(const tk_contents *c, tk_sink sink);
bool tk_pour_tar(const tk_contents *c, tk_sink sink);

// object.c. No compiler sees a large module. It makes an object with a stand-in for the section of
// this name, and the module is appended to that file.
bool tk_is_appended(const tk_contents *c);
const char *tk_module_section(const tk_contents *c);
bool tk_make_room_for_module(tk_contents *c);
uint64_t tk_object_size(const tk_contents *c);
bool tk_pour_object(const tk_contents *c, tk_sink sink);

// The C compiler. `text` is a program's name, perhaps with arguments.
tk_command tk_cc_command(tk_arena *arena, const char *text);
// NULL after an error.
const char *tk_cc_triple(tk_session *s, tk_command cc);
// `file` names the input, so that its extension tells the language, and `pour` gives its contents.
bool tk_run_cc(const tk_contents *c, tk_command cc, tk_command flags, const char *file,
               bool (*pour)(const tk_contents *, tk_sink), tk_sink output);

#endif
