// Output files, written whole or not at all. The path "-" is standard output.
#ifndef TK_TOOLS_OUTPUT_H
#define TK_TOOLS_OUTPUT_H

#include "tools/common/status.h"

// The file holds `header`, then `data`.
typedef struct {
  const char *path;
  const void *header, *data;
  size_t header_size, data_size;
} output;

// Refuses, ahead of the work, a path that cannot be written or that is one of the `inputs` under
// any name. An input "-" is standard input.
tk_status output_check(const char *path, const char *const *inputs, size_t input_count);
bool output_is_stdout(const char *path);
bool output_is_terminal(const char *path);
// Whether writing both would leave only the second.
bool outputs_collide(const char *first, const char *second);

// Replaces no file until all are written. Devices and pipes are written in place.
tk_status outputs_write(const output *outputs, size_t count);

// One output, written as its parts come. Nothing is opened before the first.
typedef struct {
  const char *path;
  struct output_draft *draft;
} output_stream;

tk_status output_add(output_stream *stream, const void *data, size_t size);
// Replaces the file, unless `status` is a failure, which it passes on.
tk_status output_finish(output_stream *stream, TK_TAKE tk_status status);

#endif
