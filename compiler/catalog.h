// What tk_compile can make: the back ends and the kinds of output. Messages and --help list them
// from here.
#ifndef TK_COMPILER_CATALOG_H
#define TK_COMPILER_CATALOG_H

#include "compiler/backends/image.h"
#include "compiler/export/export.h"
#include "compiler/pipeline.h"

typedef struct {
  const char *usage;  // "cuda[:sm_XX]"
  tk_pipeline pipeline;
  bool (*emit)(tk_session *, MlirOperation kernels, const tk_target *, tk_code_form, tk_bytes *);
  // Without it, all of an image's kernels are emitted at once.
  bool (*join)(tk_session *, MlirOperation host, tk_pieces, const tk_target *, tk_code_form,
               tk_bytes *);
} tk_generator;

// Either device code alone, which has families, or a module in some wrapping, which has none.
typedef struct {
  const char *name, *description;
  tk_code_form form;
  tk_export_form exported;
  const char *families[4];  // that give this code, the usual one first
} tk_output_kind;

// These report what there is to choose from, and give NULL.
const tk_generator *tk_find_generator(tk_session *s, const tk_target *target);
const tk_output_kind *tk_find_output_kind(tk_session *s, const char *name);

tk_sections tk_sections_for(tk_session *s, const tk_target *target);

#endif
