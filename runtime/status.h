// Making failures inside the runtime.
#ifndef TK_RUNTIME_STATUS_H
#define TK_RUNTIME_STATUS_H

#include <tk/runtime.h>

// For functions that have a `status` and clean up at `done`.
#define TK_TRY(call)       \
  do {                     \
    status = (call);       \
    if (status) goto done; \
  } while (0)

#define TK_COUNT(array) (sizeof(array) / sizeof((array)[0]))

// These never give TK_OK, and calls to them are moved out of the hot path.
#define TK_FAILS __attribute__((cold, returns_nonnull))

TK_FAILS TK_GIVE tk_status tk_fail(tk_code code, const char *format, ...) TK_PRINTF(2, 3);
TK_FAILS TK_GIVE tk_status tk_out_of_memory(void);
// Adds to the end of a failure's message.
TK_FAILS TK_GIVE tk_status tk_append(TK_TAKE tk_status status, const char *format, ...)
    TK_PRINTF(2, 3);

// No failure: the code that a call lacked has come, and the call must start again.
extern struct tk_failure tk_supplied_code;
#define TK_SUPPLIED (&tk_supplied_code)

#define tk_invalid(...) tk_fail(TK_INVALID_ARGUMENT, __VA_ARGS__)
#define tk_malformed(...) tk_fail(TK_INVALID_MODULE, __VA_ARGS__)

#endif
