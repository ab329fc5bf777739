// Where a module's constants lie: in a copy, in a mapping of its file, or in an export.
#ifndef TK_RUNTIME_MODULE_FILE_H
#define TK_RUNTIME_MODULE_FILE_H

#include <sys/types.h>
#include <tk/runtime.h>

// A smaller module is copied, which makes it independent of its file.
enum { TK_MAPPED_FROM = 4 << 20 };

typedef struct {
  const unsigned char *bytes;  // where the module would start
  size_t size;
  bool owns_mapping;
  bool can_release;  // its pages come back if they are read again
  // The file beneath, which another program may write to.
  bool is_watched;
  int descriptor;
  dev_t device;
  ino_t inode;
  off_t length;
  _Atomic int64_t modified;  // in nanoseconds, when it was last seen to be intact
} tk_module_file;

// False if the file cannot be both mapped and watched.
bool tk_map_file(tk_module_file *file, int descriptor, size_t size);
// Uses the bytes of an export in place.
void tk_borrow_file(tk_module_file *file, const void *bytes, size_t size);
// For a file whose bytes have been mapped again elsewhere.
void tk_move_watch(tk_module_file *to, tk_module_file *from);
void tk_close_file(tk_module_file *file);

// Takes these pages, and perhaps some around them, out of the process's resident memory.
void tk_release_pages(const tk_module_file *file, const unsigned char *bytes, size_t size);

typedef enum { TK_FILE_INTACT, TK_FILE_MODIFIED, TK_FILE_TRUNCATED } tk_file_state;
tk_file_state tk_inspect_file(const tk_module_file *file, int64_t *modified);

#endif
