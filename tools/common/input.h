// The file that a tool works on.
#ifndef TK_TOOLS_INPUT_H
#define TK_TOOLS_INPUT_H

#include "tools/common/status.h"

#include <tk/compiler.h>

typedef struct {
  const char *name;  // for messages
  char *data;
  size_t size;
  bool is_mapped;
} input;

// Maps a large file, and reads any other whole; "-" is standard input.
tk_status input_read(const char *path, input *in);
void input_free(input *in);

bool input_is_module(const input *in);
tk_source input_source(const input *in);
// The compiler prints its own messages, ahead of the one that these return. The second leaves a
// large module in a file with no name, so that its constants are mapped.
tk_status input_compile(const input *in, const tk_compile_options *options, tk_sink sink);
tk_status input_compile_and_load(const input *in, const tk_compile_options *options,
                                 TK_GIVE tk_module **module, size_t *size);
// Of one that is a module.
tk_status input_load(const input *in, TK_GIVE tk_module **module);

#endif
