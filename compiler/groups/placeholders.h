// Takes out of a function what tells where in the source it stood, and puts it back afterwards.
#ifndef TK_COMPILER_GROUPS_PLACEHOLDERS_H
#define TK_COMPILER_GROUPS_PLACEHOLDERS_H

#include "base/map.h"
#include "capi/ir.h"

typedef struct {
  tk_arena *arena;
  MlirContext context;
  tk_map placeholders, originals;  // each by the other
} tk_placeholders;

// Both change `root` and all that is inside it.
void tk_put_placeholders(tk_placeholders *p, MlirOperation root);
void tk_restore_originals(tk_placeholders *p, MlirOperation root);

// Whether a pass has written a placeholder's line into a message, where it cannot be restored.
bool tk_quotes_placeholder(tk_bytes bytecode);

#endif
