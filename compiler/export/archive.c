// Packs an object as a static library or a tar file. Dates and owners are zero, so the same object
// gives the same bytes.
#include "compiler/backends/image.h"
#include "compiler/export/parts.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

enum { AR_HEADER_SIZE = 60, TAR_BLOCK = 512 };

// Objects of different exports can be unpacked into one folder. The name just fits an ar header.
static const char *member_name(const tk_contents *c) {
  uint64_t sum = tk_module_checksum(c->object.items, (size_t)c->object.count) ^ c->header->checksum;
  return tk_format(c->arena, "tk_%010" PRIx64 ".o", sum >> 24);
}

// Each format has only so many digits for a size.
static bool check_size(const tk_contents *c, const char *format, uint64_t limit) {
  return tk_object_size(c) < limit ||
         tk_fail(c->session,
                 "%s holds less than %" PRIu64 " bytes, but this object has %" PRIu64
                 "; write an o, an so or a tkm",
                 format, limit, tk_object_size(c));
}

static void pad(tk_arena *arena, tk_bytes *bytes, int multiple, char filler) {
  while (bytes->count % multiple) tk_append(arena, bytes, &filler, 1);
}

static void append_big_endian(tk_arena *arena, tk_bytes *bytes, int value) {
  uint32_t word = htonl((uint32_t)value);
  tk_append(arena, bytes, &word, sizeof word);
}

static void append_symbol(tk_arena *arena, tk_bytes *bytes, const char *symbol) {
  tk_append(arena, bytes, symbol, strlen(symbol) + 1);
}

// The index comes first: a count, where each symbol's member starts, then the symbols.
bool tk_pour_archive(const tk_contents *c, tk_sink sink) {
  if (!check_size(c, "a static library", UINT64_C(10000000000))) return false;
  tk_bytes archive = {0}, index = {0}, symbols = {0};
  tk_append_format(c->arena, &archive, "!<arch>\n");
  TK_EACH (name, c->names)
    append_symbol(c->arena, &symbols, tk_format(c->arena, "tk_entry_%s", name));
  append_symbol(c->arena, &symbols, "tk_find_runtime");
  pad(c->arena, &symbols, 2, '\0');
  int count = c->names.count + 1;
  int object_at = archive.count + AR_HEADER_SIZE + 4 * (1 + count) + symbols.count;
  append_big_endian(c->arena, &index, count);
  for (int n = 0; n < count; n++) append_big_endian(c->arena, &index, object_at);
  tk_append(c->arena, &index, symbols.items, (size_t)symbols.count);
  tk_append_ar_header(c->arena, &archive, "", (uint64_t)index.count);
  tk_append(c->arena, &archive, index.items, (size_t)index.count);
  tk_append_ar_header(c->arena, &archive, member_name(c), tk_object_size(c));
  return tk_pour_bytes(sink, archive) && tk_pour_object(c, sink) &&
         tk_pour(sink, "\n", tk_object_size(c) % 2);
}

// POSIX's ustar. Numbers are octal text.
typedef struct {
  char name[100], mode[8], owner[8], group[8], size[12], time[12], checksum[8], type, link[100];
  char magic[6], version[2], unused[247];
} tar_header;

bool tk_pour_tar(const tk_contents *c, tk_sink sink) {
  const uint64_t limit = UINT64_C(1) << 33, size = tk_object_size(c);
  if (!check_size(c, "a tar file", limit)) return false;
  tar_header header = {.mode = "0000644",
                       .owner = "0000000",
                       .group = "0000000",
                       .time = "00000000000",
                       .type = '0',
                       .magic = "ustar",
                       .version = {'0', '0'}};
  snprintf(header.name, sizeof header.name, "%s", member_name(c));
  snprintf(header.size, sizeof header.size, "%011" PRIo64, size % limit);
  memset(header.checksum, ' ', sizeof header.checksum);  // as it counts in its own sum
  unsigned sum = 0;
  for (size_t n = 0; n < sizeof header; n++) sum += ((const unsigned char *)&header)[n];
  snprintf(header.checksum, sizeof header.checksum, "%06o", sum & 0777777);

  return tk_pour(sink, &header, sizeof header) && tk_pour_object(c, sink) &&
         tk_pour_zeros(sink, (-size % TAR_BLOCK) + (2 * (size_t)TAR_BLOCK));
}
