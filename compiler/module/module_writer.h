// Writes the module format of <tk/abi.h>. The same input gives the same bytes.
#ifndef TK_COMPILER_MODULE_MODULE_WRITER_H
#define TK_COMPILER_MODULE_MODULE_WRITER_H

#include "base/target.h"
#include "compiler/blobs.h"

#include <tk/abi.h>

// Bytes that the module stores, for one constant or several.
typedef struct {
  const tk_blob *blob;
  bool is_bits;    // the blob has a bit for each byte
  bool is_padded;  // it has a byte for each 4-bit element
  uint64_t size, offset;
  tk_constant_sum sum;  // once it has been written
} tk_stored;

typedef struct {
  tk_constant_record record;
  tk_stored *stored;  // NULL if the deferred module has it
} tk_written_constant;

typedef struct {
  tk_session *session;
  tk_arena *arena;
  tk_bytes bytes;  // the header and the records
  tk_module_header header;
  TK_LIST(tk_image_record) images;
  TK_LIST(tk_written_constant) constants;
  TK_LIST(tk_stored *) stored;
  tk_map constant_numbers, stored_by_source;
  uint64_t size;  // of the whole module, once it is closed
} tk_writer;

// What an image holds in the way of device code.
typedef struct {
  tk_image_form form;
  tk_bytes code;
  uint32_t options;
  uint64_t stamp;
} tk_device_half;

tk_writer tk_open_writer(tk_session *s, int64_t static_count);
// `module` is lowered for the target. The first image added also gives the signatures.
bool tk_write_image(tk_writer *w, MlirOperation module, const tk_target *target,
                    tk_device_half half);
// Completes the records.
void tk_close_writer(tk_writer *w);
// The closed module, whole. Only now are the constants read.
bool tk_pour_module(const tk_writer *w, tk_sink sink);

// Drivers read text up to a NUL, which tk_bytes keeps just past the end. This counts it.
int tk_stored_size(tk_bytes code);

tk_span tk_write_records(tk_writer *w, const void *records, int count, size_t size);
#define TK_WRITE(w, list) tk_write_records(w, (list).items, (list).count, sizeof *(list).items)
tk_string tk_write_string(tk_writer *w, const char *text);

// An integer that --tk-lower-launches has recorded on a kernel's declaration, or 0.
int64_t tk_launch_fact(MlirOperation launch, const char *name);
const char *tk_launched_name(MlirOperation launch);

// constants.c. The first gives the number of a parameter's tk.constant or tk.state, or -1 after an
// error. The second follows all other records, and sets the writer's size.
int tk_number_constant(tk_writer *w, MlirOperation function, int parameter);
tk_span tk_write_constants(tk_writer *w);
// kernel_extension.c; `facts` are those of a launch's declaration. False if they are malformed.
bool tk_write_kernel_extension(tk_writer *w, MlirAttribute facts, tk_span *more);
// signature_table.c
bool tk_write_signature(tk_writer *w, MlirOperation function, tk_function_record *record);
tk_value_record tk_describe_value(MlirType type);
// bytecode.c; `launches` are the declarations of the image's kernels, in order.
bool tk_write_program(tk_writer *w, MlirOperation function, tk_ops launches,
                      tk_program_record *record);

#endif
