// What --check compares with: upstream's lowering of an imported function, or else the unscheduled
// scalar program.
#ifndef TK_RUN_REFERENCE_H
#define TK_RUN_REFERENCE_H

#include "compiler/reference/reference.h"
#include "tools/common/input.h"
#include "tools/tk-run/running/call.h"

#include <stdio.h>

typedef struct {
  const input *file;
  const tk_function *function;
  tk_reference *upstream;
  tk_module *module;  // unless upstream's can be called
} reference;

// `file` must outlast it.
tk_status reference_open(const input *file, const tk_function *checked, reference *r);
void reference_close(reference *r);

// Whether it has loops of the source's that add floats in their own type. tk may do so in a wider.
bool reference_sums_in_loops(const reference *r);
tk_status reference_widen_loops(reference *r);

// Makes the call, on the CPU, and runs it so many times.
tk_status reference_run(const reference *r, const argument_list *arguments, int64_t times, call *c);
// For an imported function, says how much of tk's importer the reference shares.
void reference_describe(const reference *r, FILE *report);

#endif
