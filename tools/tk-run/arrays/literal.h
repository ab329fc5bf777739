// Numbers on the command line. tk-run never sets a locale, so they read the same everywhere.
#ifndef TK_RUN_LITERAL_H
#define TK_RUN_LITERAL_H

#include "tools/common/status.h"

// Each takes the whole text or fails. Integers are decimal, or hexadecimal after 0x.
bool parse_integer(const char *text, int64_t *value);
bool parse_real(const char *text, double *value);

// The argument for a scalar parameter of this type. The call checks that an integer fits.
tk_status parse_scalar(const char *text, DLDataType type, tk_arg *value);

#endif
