// Reads the records of a module, trusting none of them. `what` names the data in a refusal.
#ifndef TK_RUNTIME_MODULE_READER_H
#define TK_RUNTIME_MODULE_READER_H

#include "runtime/module/module.h"
#include "runtime/status.h"

// Zeroed memory that lasts as long as the module, or NULL.
void *tk_module_alloc(tk_module *module, size_t count, size_t size);
void tk_module_free_allocations(tk_module *module);

// From errno.
TK_FAILS tk_status tk_file_error(void);
// Whether the code is one string.
bool tk_is_text(const tk_image *image);

// Checks that a span of records of `size` bytes lies in the module, and is aligned.
tk_status tk_check_span(const tk_module *module, tk_span span, size_t size, const char *what);

// The records of a checked span.
static inline const void *tk_span_start(const tk_module *module, tk_span span) {
  return module->bytes + (span.count ? span.offset : 0);
}

// Fills a record's extension from its `more`, with zeros where that runs out. Version 1 has none.
tk_status tk_read_extension(const tk_module *module, tk_span more, void *extension, size_t size);

tk_status tk_read_string(const tk_module *module, tk_string string, const char *what,
                         const char **text);
tk_status tk_read_strings(tk_module *module, tk_span span, const char *what,
                          const char *const **texts);

tk_status tk_read_function(tk_module *module, const tk_function_record *record,
                           tk_function *function);
// Needs the module's functions.
tk_status tk_read_target(tk_module *module, const tk_image_record *record, tk_target *target);
// Needs the image's device type, and the kernel's record.
tk_status tk_read_tensor_maps(const tk_module *module, const tk_image *image, tk_kernel *kernel);
// `setups` are those of the function, and `level` is TK_SETUP_LEVELS for its main program.
tk_status tk_verify_program(tk_program *program, const tk_function *function,
                            const tk_target *target, const tk_setup *setups, int level);

#endif
