// Each object describes its kernels in a note, as MessagePack. A linker would leave the notes side
// by side, and a loader may read only the first. So they become the note that LLVM would have
// written for all kernels at once:
//   {kernels: [a], target: T}  {kernels: [b], target: T}  =>  {kernels: [a, b], target: T}
#include "compiler/backends/rocm/join_objects.h"

#include "compiler/backends/objects.h"

#define NOTE_SECTION ".note"
#define KERNELS "amdhsa.kernels"

// First bytes, from MessagePack's specification.
enum {
  FIXMAP = 0x80,
  FIXARRAY = 0x90,
  FIXSTR = 0xa0,
  NIL = 0xc0,
  UINT8 = 0xcc,
  INT64 = 0xd3,
  STR8 = 0xd9,
  ARRAY16 = 0xdc,
  MAP16 = 0xde,
  NEGATIVE = 0xe0,
};

typedef enum { SCALAR, STRING, ARRAY, MAP } kind;

// What starts a value. The count is of the bytes, the elements or the pairs that follow.
typedef struct {
  kind kind;
  size_t count;
} head;

typedef struct {
  tk_arena *arena;
  tk_piece piece;
  const unsigned char *next;
} reader;

static size_t read_number(reader *r, int bytes) {
  size_t number = 0;
  while (bytes--) number = number << 8 | *r->next++;
  return number;
}

// LLVM's metadata has no floats, binaries or extensions.
static head read_head(reader *r) {
  unsigned first = *r->next++;
  if (first < FIXMAP || first >= NEGATIVE) return (head){SCALAR};
  if (first < FIXARRAY) return (head){MAP, first - FIXMAP};
  if (first < FIXSTR) return (head){ARRAY, first - FIXARRAY};
  if (first < NIL) return (head){STRING, first - FIXSTR};
  if (first < UINT8) return (head){SCALAR};
  if (first <= INT64) return (head){SCALAR, (size_t)1 << (first - UINT8) % 4};
  assert(first >= STR8);
  if (first < ARRAY16) return (head){STRING, read_number(r, 1 << (first - STR8))};
  return (head){first < MAP16 ? ARRAY : MAP, read_number(r, first % 2 ? 4 : 2)};
}

// Of a string or an array, in the shortest form.
static void write_head(tk_arena *arena, head h, tk_bytes *to) {
  bool is_string = h.kind == STRING;
  int bytes = h.count < (is_string ? 32U : 16U)   ? 0
              : is_string && h.count <= UINT8_MAX ? 1
              : h.count <= UINT16_MAX             ? 2
                                                  : 4;
  size_t first = bytes == 0  ? (is_string ? FIXSTR : FIXARRAY) + h.count
                 : is_string ? STR8 + (size_t)bytes / 2
                             : ARRAY16 + (size_t)bytes / 4;
  tk_append(arena, to, &(unsigned char){(unsigned char)first}, 1);
  while (bytes--) tk_append(arena, to, &(unsigned char){(unsigned char)(h.count >> 8 * bytes)}, 1);
}

static void copy_value(reader *r, tk_bytes *to) {
  const unsigned char *start = r->next;
  head h = read_head(r);
  if (h.kind == STRING) {
    const char *text =
        tk_true_name(r->arena, r->piece, tk_format(r->arena, "%.*s", (int)h.count, r->next));
    r->next += h.count;
    write_head(r->arena, (head){STRING, strlen(text)}, to);
    tk_append(r->arena, to, text, strlen(text));
    return;
  }
  if (h.kind == SCALAR) r->next += h.count;
  tk_append(r->arena, to, start, (size_t)(r->next - start));
  for (size_t left = h.kind == MAP ? 2 * h.count : h.kind == ARRAY ? h.count : 0; left; left--)
    copy_value(r, to);
}

static size_t padded(size_t size) { return (size + 3) / 4 * 4; }

// A note, cut around its list of kernels.
typedef struct {
  Elf64_Nhdr header;
  tk_bytes owner, before, kernels, after;
  size_t kernel_count;
} metadata;

// The keys are sorted, and so the kernels come first.
static void add_metadata(tk_arena *arena, tk_piece piece, metadata *m) {
  Elf64_Shdr section = tk_section_named(piece.code, NOTE_SECTION);
  const char *note = piece.code.items + section.sh_offset;
  memcpy(&m->header, note, sizeof m->header);
  const char *owner = note + sizeof m->header, *text = owner + padded(m->header.n_namesz);
  assert(section.sh_size == (size_t)(text - note) + padded(m->header.n_descsz));
  reader r = {arena, piece, (const unsigned char *)text};
  m->owner = m->before = m->after = (tk_bytes){0};
  tk_append(arena, &m->owner, owner, (size_t)(text - owner));
  read_head(&r);
  head key = read_head(&r);
  assert(key.count == strlen(KERNELS) && memcmp(r.next, KERNELS, key.count) == 0);
  r.next += key.count;
  tk_append(arena, &m->before, text, (size_t)((const char *)r.next - text));
  for (size_t left = read_head(&r).count; left; left--, m->kernel_count++)
    copy_value(&r, &m->kernels);
  tk_append(arena, &m->after, r.next, m->header.n_descsz - (size_t)((const char *)r.next - text));
}

static tk_bytes write_note(tk_arena *arena, metadata m) {
  tk_bytes text = m.before, note = {0};
  write_head(arena, (head){ARRAY, m.kernel_count}, &text);
  tk_append(arena, &text, m.kernels.items, (size_t)m.kernels.count);
  tk_append(arena, &text, m.after.items, (size_t)m.after.count);
  m.header.n_descsz = (Elf64_Word)text.count;
  tk_append(arena, &note, &m.header, sizeof m.header);
  tk_append(arena, &note, m.owner.items, (size_t)m.owner.count);
  tk_append(arena, &note, text.items, (size_t)text.count);
  while (note.count % 4) tk_append(arena, &note, "", 1);
  return note;
}

tk_objects tk_join_amd_objects(tk_arena *arena, tk_pieces pieces) {
  metadata all = {0};
  TK_EACH (piece, pieces) add_metadata(arena, piece, &all);
  tk_objects objects = {0};
  TK_EACH (piece, pieces) {
    tk_bytes object = tk_renamed_object(arena, piece);
    tk_replace_section(arena, &object, NOTE_SECTION,
                       piece_at ? (tk_bytes){0} : write_note(arena, all));
    TK_PUSH(arena, objects, object);
  }
  return objects;
}
