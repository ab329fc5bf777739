// After its header, PTX is a list of declarations, and labels belong to their functions. So the
// first piece gives the header, and each gives the rest, under its true name.
#include "compiler/backends/cuda/join_ptx.h"

// NVPTX notes in comments where it has moved each shared array, and which symbols are global.
static bool is_note(const char *line, size_t length) {
  static const char *const notes[] = {" has been demoted\n", "// demoted variable\n",
                                      "// .globl\t"};
  bool found = false;
  for (int i = 0; i < TK_COUNT(notes); i++)
    found |= memmem(line, length, notes[i], strlen(notes[i])) != NULL;
  return found;
}

static void add_line(tk_arena *arena, tk_piece piece, const char *line, const char *end,
                     tk_bytes *ptx) {
  size_t length = strlen(piece.symbol);
  for (const char *found;
       length && (found = memmem(line, (size_t)(end - line), piece.symbol, length));
       line = found + length) {
    tk_append(arena, ptx, line, (size_t)(found - line));
    tk_append(arena, ptx, piece.name, strlen(piece.name));
  }
  tk_append(arena, ptx, line, (size_t)(end - line));
}

void tk_join_ptx(tk_arena *arena, tk_pieces pieces, tk_bytes *ptx) {
  TK_EACH (piece, pieces) {
    const char *line = piece.code.items, *end = line + piece.code.count;
    for (bool in_header = true; line < end;) {
      const char *next = memchr(line, '\n', (size_t)(end - line));
      next = next ? next + 1 : end;
      bool has_comment = memchr(line, '/', (size_t)(next - line));
      if (in_header ? piece_at == 0 : !has_comment || !is_note(line, (size_t)(next - line)))
        add_line(arena, piece, line, next, ptx);
      in_header = in_header && !tk_starts_with(line, ".address_size ");
      line = next;
    }
  }
}
