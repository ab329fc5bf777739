// Writes the module format of <tk/abi.h>. The same input gives the same bytes.
#ifndef TK_COMPILER_MODULE_MODULE_WRITER_H
#define TK_COMPILER_MODULE_MODULE_WRITER_H

#include "base/target.h"
#include "capi/ir.h"

#include <tk/abi.h>

typedef struct {
  MlirAttribute elements;
  tk_span bytes;
} tk_written_constant;

typedef struct {
  tk_arena *arena;
  tk_bytes bytes;
  tk_module_header header;
  TK_LIST(tk_image_record) images;
  TK_LIST(tk_written_constant) constants;
} tk_writer;

// What an image holds in the way of device code.
typedef struct {
  tk_image_form form;
  tk_bytes code;
  uint32_t options;
  uint64_t stamp;
} tk_device_half;

tk_writer tk_open_writer(tk_arena *arena, int64_t static_count);
// `module` is lowered for the target. The first image added also gives the signatures.
bool tk_write_image(tk_writer *w, MlirOperation module, const tk_target *target,
                    tk_device_half half);
tk_bytes tk_close_writer(tk_writer *w);

tk_span tk_write_records(tk_writer *w, const void *records, int count, size_t size);
#define TK_WRITE(w, list) tk_write_records(w, (list).items, (list).count, sizeof *(list).items)
tk_string tk_write_string(tk_writer *w, const char *text);

// An integer that --tk-lower-launches has recorded on a kernel's declaration, or 0.
int64_t tk_launch_fact(MlirOperation launch, const char *name);

// kernel_work.c; `work` is that of a launch's declaration, and may be null.
tk_span tk_write_work(tk_writer *w, MlirAttribute work);
// signature_table.c
bool tk_write_signature(tk_writer *w, MlirOperation function, tk_function_record *record);
tk_value_record tk_describe_value(MlirType type);
// bytecode.c; `launches` are the declarations of the image's kernels, in order.
bool tk_write_program(tk_writer *w, MlirOperation function, tk_ops launches,
                      tk_program_record *record);

#endif
