// A file is the magic, a version, the length of the header, the header, and the data. The header is
// a Python literal:  {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "tools/tk-run/arrays/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, MAX_HEADER_SIZE = 1 << 20, MAX_STRING_SIZE = 32 };

static const struct {
  const char *name;
  uint8_t code, bits;
} types[] = {
    {"b1", TK_DL_BOOL, 8}, {"i1", kDLInt, 8},    {"i2", kDLInt, 16},   {"i4", kDLInt, 32},
    {"i8", kDLInt, 64},    {"u1", kDLUInt, 8},   {"u2", kDLUInt, 16},  {"u4", kDLUInt, 32},
    {"u8", kDLUInt, 64},   {"f2", kDLFloat, 16}, {"f4", kDLFloat, 32}, {"f8", kDLFloat, 64},
    {"V2", kDLBfloat, 16}, {"V1", kDLUInt, 8},   {"f1", kDLUInt, 8},
};
enum { TYPE_COUNT = sizeof types / sizeof *types };

// --- The header ----------------------------------------------------------------------------------

typedef struct {
  const char *start, *at, *end;  // a NUL follows the end
  array *array;
  bool big_endian, fortran_order, is_complex;
} header_parser;

static void skip_space(header_parser *p) {
  while (isspace((unsigned char)*p->at)) p->at++;
}

static bool accept(header_parser *p, const char *token) {
  skip_space(p);
  if (strncmp(p->at, token, strlen(token)) != 0) return false;
  p->at += strlen(token);
  return true;
}

static tk_status expected(const header_parser *p, const char *what) {
  return REFUSE("malformed header: expected %s at its byte %td", what, p->at - p->start);
}

// Takes only printable characters, since messages quote the string.
static tk_status parse_string(header_parser *p, char text[MAX_STRING_SIZE]) {
  if (!accept(p, "'") && !accept(p, "\"")) return expected(p, "a string");
  char quote = p->at[-1];
  size_t length = 0;
  while (*p->at != quote) {
    if (!isprint((unsigned char)*p->at) || length + 1 == MAX_STRING_SIZE)
      return expected(p, "the end of the string");
    text[length++] = *p->at++;
  }
  p->at++;
  text[length] = '\0';
  return TK_OK;
}

static tk_status parse_type(header_parser *p) {
  if (accept(p, "[")) return REFUSE("it holds a structured array; save one field of it");
  char text[MAX_STRING_SIZE] = "";
  TRY(parse_string(p, text));
  const char *name = text[0] && strchr("<>|=", text[0]) ? text + 1 : text;
  p->big_endian = text[0] == '>';
  p->is_complex = strcmp(name, "c8") == 0 || strcmp(name, "c16") == 0;
  if (p->is_complex) name = name[1] == '8' ? "f4" : "f8";
  for (int i = 0; i < TYPE_COUNT; i++) {
    if (strcmp(name, types[i].name) != 0) continue;
    p->array->type = (DLDataType){types[i].code, types[i].bits, 1};
    return TK_OK;
  }
  return REFUSE("its element type '%s' is not bool, an integer, or a float of 16 to 64 bits", text);
}

static tk_status parse_order(header_parser *p) {
  p->fortran_order = accept(p, "True");
  return p->fortran_order || accept(p, "False") ? TK_OK : expected(p, "True or False");
}

static tk_status parse_shape(header_parser *p) {
  array *a = p->array;
  if (!accept(p, "(")) return expected(p, "'('");
  while (!accept(p, ")")) {
    if (!isdigit((unsigned char)*p->at)) return expected(p, "an extent of 0 or more");
    if (a->rank == ARRAY_MAX_RANK) return REFUSE("it has more than %d dimensions", ARRAY_MAX_RANK);
    char *end;
    errno = 0;
    a->shape[a->rank++] = strtoll(p->at, &end, 10);
    if (errno == ERANGE) return REFUSE("an extent in its header does not fit 64 bits");
    p->at = end;
    accept(p, "L");  // Python 2 wrote this
    if (!accept(p, ",") && *p->at != ')') return expected(p, "',' or ')'");
  }
  return TK_OK;
}

static const struct {
  const char *key;
  tk_status (*parse)(header_parser *p);
} fields[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
enum { FIELD_COUNT = sizeof fields / sizeof *fields };

static tk_status parse_field(header_parser *p, bool seen[FIELD_COUNT]) {
  char key[MAX_STRING_SIZE] = "";
  TRY(parse_string(p, key));
  if (!accept(p, ":")) return expected(p, "':'");
  for (int i = 0; i < FIELD_COUNT; i++) {
    if (strcmp(key, fields[i].key) != 0) continue;
    if (seen[i]) return REFUSE("malformed header: it has '%s' twice", key);
    seen[i] = true;
    return fields[i].parse(p);
  }
  return REFUSE("malformed header: unknown key '%s'", key);
}

static tk_status parse_header(header_parser *p) {
  bool seen[FIELD_COUNT] = {0};
  if (!accept(p, "{")) return expected(p, "'{'");
  while (!accept(p, "}")) {
    TRY(parse_field(p, seen));
    if (!accept(p, ",") && *p->at != '}') return expected(p, "',' or '}'");
  }
  skip_space(p);
  if (p->at != p->end) return expected(p, "only spaces");
  for (int i = 0; i < FIELD_COUNT; i++)
    if (!seen[i]) return REFUSE("malformed header: it lacks '%s'", fields[i].key);
  return TK_OK;
}

// --- Reading -------------------------------------------------------------------------------------

static tk_status read_header_bytes(FILE *file, void *bytes, size_t size) {
  if (fread(bytes, 1, size, file) == size) return TK_OK;
  return REFUSE("%s", ferror(file) ? strerror(errno) : "truncated: it ends inside its header");
}

static tk_status read_header_size(FILE *file, size_t *size) {
  char magic[MAGIC_SIZE] = "";
  size_t count = fread(magic, 1, sizeof magic, file);
  if (ferror(file)) return REFUSE("%s", strerror(errno));
  if (count == 0) return REFUSE("the file is empty");
  if (memcmp(magic, "PK\3\4", 4) == 0)
    return REFUSE("it is a zip archive such as .npz; write each array with numpy.save");
  if (count < MAGIC_SIZE || memcmp(magic, MAGIC, MAGIC_SIZE) != 0)
    return REFUSE("it is not a .npy file; write it with numpy.save");

  uint8_t version[2] = {0};
  TRY(read_header_bytes(file, version, sizeof version));
  if (version[0] < 1 || version[0] > 3 || version[1] != 0)
    return REFUSE("its format version is %d.%d, not 1.0, 2.0 or 3.0", version[0], version[1]);
  uint32_t length = 0;  // little-endian, as every host of tk is
  TRY(read_header_bytes(file, &length, version[0] == 1 ? 2 : 4));
  if (length > MAX_HEADER_SIZE)
    return REFUSE("its header claims %" PRIu32 " bytes; the limit is %d", length, MAX_HEADER_SIZE);
  *size = length;
  return TK_OK;
}

static tk_status read_header(FILE *file, header_parser *p) {
  size_t size = 0;
  TRY(read_header_size(file, &size));
  char *text = calloc(size + 1, 1);
  if (!text) return out_of_memory(size + 1);
  p->start = p->at = text;
  p->end = text + size;
  tk_status status = read_header_bytes(file, text, size);
  if (!status) status = parse_header(p);
  free(text);
  return status;
}

static tk_status truncated(const array *a, size_t present) {
  char text[ARRAY_TEXT_SIZE];
  return REFUSE("truncated: %s takes %zu bytes, but only %zu follow the header",
                array_type_text(a, text), array_bytes(a), present);
}

static tk_status read_data(FILE *file, array *a) {
  // Where the size is known, a header that lies costs no memory.
  struct stat info;
  TRY(array_count(a));
  if (fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode)) {
    size_t present = (size_t)(info.st_size - ftello(file));
    if (present < array_bytes(a)) return truncated(a, present);
  }
  TRY(array_allocate(a));
  size_t count = fread(a->data, 1, array_bytes(a), file);
  if (ferror(file)) return REFUSE("%s", strerror(errno));
  if (count < array_bytes(a)) return truncated(a, count);
  char text[ARRAY_TEXT_SIZE];
  if (fgetc(file) != EOF)
    return REFUSE("more data follows the %s that its header describes", array_type_text(a, text));
  return TK_OK;
}

static void swap_bytes(array *a) {
  for (size_t i = 0; i < a->count; i++)
    array_set_bits(a, i, __builtin_bswap64(array_bits(a, i)) >> (64 - a->type.bits));
}

// NumPy takes any nonzero byte as true, and kernels only 1.
static void normalize_bools(array *a) {
  for (size_t i = 0; i < a->count; i++) array_set_bits(a, i, array_bits(a, i) != 0);
}

// The two parts of a complex number are its last dimension, and lie together in either order.
static tk_status make_row_major(array *a, bool is_complex) {
  int64_t strides[ARRAY_MAX_RANK] = {is_complex ? 2 : 1};
  for (int d = 1; d < a->rank; d++) strides[d] = strides[d - 1] * a->shape[d - 1];
  if (is_complex) strides[a->rank - 1] = 1;
  array rows;
  TRY(array_allocate_like(&rows, a));
  array_gather(&rows, a->data, strides);
  array_free(a);
  *a = rows;
  return TK_OK;
}

tk_status npy_read(FILE *file, array *a) {
  header_parser header = {.array = a};
  TRY(read_header(file, &header));
  if (header.is_complex && a->rank == ARRAY_MAX_RANK)
    return REFUSE("a complex array may have at most %d dimensions", ARRAY_MAX_RANK - 1);
  if (header.is_complex) a->shape[a->rank++] = 2;
  TRY(read_data(file, a));
  if (header.big_endian) swap_bytes(a);
  if (a->type.code == TK_DL_BOOL) normalize_bools(a);
  return header.fortran_order ? make_row_major(a, header.is_complex) : TK_OK;
}

// --- Writing -------------------------------------------------------------------------------------

static char type_letter(DLDataType type) {
  switch (type.code) {
  case TK_DL_BOOL: return 'b';
  case kDLInt: return 'i';
  case kDLFloat: return 'f';
  default: return 'u';
  }
}

size_t npy_header(const array *a, char header[NPY_HEADER_SIZE]) {
  enum { PREFIX_SIZE = MAGIC_SIZE + 4, ALIGNMENT = 64 };
  char *at = header + PREFIX_SIZE;
  at += sprintf(at, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                a->type.bits <= 8 ? '|' : '<', type_letter(a->type), array_item_size(a));
  for (int d = 0; d < a->rank; d++) at += sprintf(at, "%s%" PRId64, d ? ", " : "", a->shape[d]);
  at += sprintf(at, "%s), }", a->rank == 1 ? "," : "");
  while ((at - header + 1) % ALIGNMENT != 0) *at++ = ' ';
  *at++ = '\n';

  size_t size = (size_t)(at - header), length = size - PREFIX_SIZE;
  const uint8_t version_and_length[] = {1, 0, length % 256, length / 256};
  memcpy(header, MAGIC, MAGIC_SIZE);
  memcpy(header + MAGIC_SIZE, version_and_length, sizeof version_and_length);
  return size;
}
