// The weights of a source. They stay where they are, in hexadecimal or in bytecode, and the IR
// knows them only as a dense_resource's name. Nothing decodes them until the output is written.
#ifndef TK_COMPILER_BLOBS_H
#define TK_COMPILER_BLOBS_H

#include "compiler/session.h"

typedef struct tk_blob {
  const char *data;  // two digits for each byte, if it is hexadecimal
  uint64_t size;     // in bytes
  bool is_hex;
  bool packs_bits;              // as dense<"0x..."> does with i1
  unsigned line, column;        // of its text
  const struct tk_blob *first;  // of those that are equal, once tk_adopt_blobs has run
} tk_blob;

// lift_blobs.c: sets the session's text to a copy of `text` without its large blobs.
bool tk_lift_blobs(tk_session *s, MlirStringRef text);

tk_blob *tk_add_blob(tk_session *s, MlirStringRef name, tk_blob blob);
// Takes in the resources that MLIR holds, and makes equal constants use the same one.
void tk_adopt_blobs(tk_session *s, MlirOperation module);
// Of a dense_resource; NULL if the source lacks it.
const tk_blob *tk_blob_of(tk_session *s, MlirAttribute resource);
// Whether the blob has a bit, and not a byte, for each element of this type.
bool tk_is_bits(const tk_blob *blob, MlirType type);
// Whether it holds 4-bit elements two to a byte. MLIR itself gives each a byte.
bool tk_is_nibbles(const tk_blob *blob, MlirType type);
// Refuses a parameter whose resource is missing, or of the wrong size.
bool tk_check_blobs(tk_session *s, MlirOperation module);

// Decodes `size` bytes from byte `first` on.
bool tk_read_blob(tk_session *s, const tk_blob *blob, uint64_t first, size_t size, char *to);
// For Metal source, whose reader runs the host program by hand and has no module to find them in.
bool tk_pour_blobs_as_comments(tk_session *s, MlirOperation module, tk_sink sink);
// Releases the pages of a mapped source, which come back if they are read again.
void tk_release_source(const tk_session *s, const char *data, size_t size);

#endif
