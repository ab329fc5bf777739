// What the --json reports share.
#ifndef TK_RUN_JSON_H
#define TK_RUN_JSON_H

#include <stdio.h>

// Writes `before`, and then "key": "value".
static inline void json_put_text(FILE *stream, const char *before, const char *key,
                                 const char *value) {
  fprintf(stream, "%s\"%s\": \"", before, key);
  for (const unsigned char *c = (const unsigned char *)value; *c; c++)
    fprintf(stream, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  fputc('"', stream);
}

#endif
