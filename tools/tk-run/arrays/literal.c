#include "tools/tk-run/arrays/literal.h"

#include "tools/tk-run/arrays/array.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
  bool is_negative, overflows;
  uint64_t magnitude;
} whole_number;

static bool parse_whole_number(const char *text, whole_number *number) {
  number->is_negative = *text == '-';
  if (*text == '-' || *text == '+') text++;
  if (!isdigit((unsigned char)*text)) return false;
  char *end;
  errno = 0;
  number->magnitude = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
  number->overflows =
      errno == ERANGE || (number->is_negative && number->magnitude > (uint64_t)INT64_MAX + 1);
  return *end == '\0';
}

static int64_t wrapped(whole_number number) {
  return (int64_t)(number.is_negative ? 0 - number.magnitude : number.magnitude);
}

static bool fits_int64(whole_number number) {
  return !number.overflows && (number.is_negative || number.magnitude <= INT64_MAX);
}

bool parse_integer(const char *text, int64_t *value) {
  whole_number number;
  if (!parse_whole_number(text, &number) || !fits_int64(number)) return false;
  *value = wrapped(number);
  return true;
}

bool parse_real(const char *text, double *value) {
  char *end;
  *value = strtod(text, &end);
  return end != text && *end == '\0' && !isspace((unsigned char)*text);
}

static tk_status does_not_fit(const char *text, DLDataType type) {
  char name[TK_TYPE_NAME_SIZE];
  return REFUSE("%s does not fit %s", text, tk_type_name(type, name));
}

tk_status parse_scalar(const char *text, DLDataType type, tk_arg *value) {
  bool is_true = strcasecmp(text, "true") == 0;
  if (type.code == TK_DL_BOOL && (is_true || strcasecmp(text, "false") == 0)) {
    *value = tk_arg_int(is_true);
    return TK_OK;
  }
  whole_number number;
  if (!type_is_float(type) && parse_whole_number(text, &number)) {
    // Integers are signless, so i64 takes the upper half of the unsigned range too.
    if (number.overflows || (!fits_int64(number) && type.bits < 64))
      return does_not_fit(text, type);
    *value = tk_arg_int(wrapped(number));
    return TK_OK;
  }
  double real;
  char name[TK_TYPE_NAME_SIZE];
  if (!parse_real(text, &real))
    return REFUSE("expected a scalar of type %s, but got '%s'", tk_type_name(type, name), text);
  if (type_is_float(type) && !isfinite(type_round(type, real)) && !isnan(real) &&
      !strcasestr(text, "inf"))
    return does_not_fit(text, type);
  *value = tk_arg_float(real);
  return TK_OK;
}
