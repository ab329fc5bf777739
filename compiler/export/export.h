// Exports: a module, with native code for its host programs, in the forms that C programs link.
// <tk/export.h> says what one holds.
#ifndef TK_COMPILER_EXPORT_EXPORT_H
#define TK_COMPILER_EXPORT_EXPORT_H

#include "base/target.h"
#include "compiler/backends/tool.h"
#include "compiler/module/module_writer.h"

typedef enum {
  TK_NO_EXPORT,
  TK_EXPORT_SHARED,
  TK_EXPORT_OBJECT,
  TK_EXPORT_ARCHIVE,
  TK_EXPORT_TAR,
  TK_EXPORT_SOURCE,
  TK_EXPORT_HEADER,
} tk_export_form;

typedef struct {
  tk_export_form form;
  bool through_c, is_native;   // the host: neither is bytecode
  tk_command cc;               // empty if no C compiler takes part
  const tk_baseline *machine;  // the plainest of the architecture that the export is for
  bool is_for_this_machine;
} tk_export_plan;

// Checks the options that concern exports, whatever the output, ahead of the work. A `cpu` with no
// chip among the targets becomes the architecture of a cross compiler.
bool tk_plan_export(tk_session *s, tk_export_form form, tk_target *targets, int target_count,
                    tk_export_plan *plan);
bool tk_write_export(const tk_export_plan *plan, const tk_writer *module, tk_sink sink);

#endif
