// Where output goes, part by part.
#ifndef TK_COMPILER_SINKS_H
#define TK_COMPILER_SINKS_H

#include "capi/ir.h"

#include <tk/compiler.h>

static inline bool tk_pour(tk_sink sink, const void *data, size_t size) {
  return !size || sink.write(sink.user, data, size);
}

static inline bool tk_pour_bytes(tk_sink sink, tk_bytes bytes) {
  return tk_pour(sink, bytes.items, (size_t)bytes.count);
}

// At most a page of them.
static inline bool tk_pour_zeros(tk_sink sink, size_t size) {
  static const char zeros[4096];
  assert(size <= sizeof zeros);
  return tk_pour(sink, zeros, size);
}

static inline bool tk_collect_part(void *printout, const void *data, size_t size) {
  tk_add_piece((MlirStringRef){data, size}, printout);
  return true;
}

// For output that is known to be small.
static inline tk_sink tk_sink_into(tk_printout *printout) {
  return (tk_sink){tk_collect_part, printout};
}

#endif
