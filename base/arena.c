#include "base/arena.h"

#include <limits.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0, ALIGNMENT = 1 };  // a chunk for each allocation, so that its end is guarded
#else
enum { CHUNK_BYTES = 32 * 1024, ALIGNMENT = alignof(max_align_t) };
#endif

struct tk_arena_chunk {
  struct tk_arena_chunk *previous;
  alignas(max_align_t) char bytes[];
};

static _Noreturn void out_of_memory(void) {
  fputs("tk: out of memory\n", stderr);
  _Exit(1);
}

void *tk_arena_alloc(tk_arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) out_of_memory();
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!arena->next || bytes > arena->left || !CHUNK_BYTES) {
    size_t room = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    struct tk_arena_chunk *chunk = calloc(1, sizeof *chunk + room);
    if (!chunk) out_of_memory();
    chunk->previous = arena->chunks;
    *arena = (tk_arena){.chunks = chunk, .next = chunk->bytes, .left = room};
  }
  char *memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

void tk_arena_free(tk_arena *arena) {
  while (arena->chunks) {
    struct tk_arena_chunk *previous = arena->chunks->previous;
    free(arena->chunks);
    arena->chunks = previous;
  }
  *arena = (tk_arena){0};
}

void *tk_list_reserve(tk_arena *arena, void *items, int count, int more, int *capacity,
                      size_t size) {
  if (items && more <= *capacity - count) return items;
  if (more > INT_MAX / 2 - count - 4) out_of_memory();
  *capacity = 2 * (count + more) + 4;
  void *grown = tk_arena_alloc(arena, (size_t)*capacity, size);
  if (items) memcpy(grown, items, (size_t)count * size);
  return grown;
}

char *tk_vformat(tk_arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = TK_NEW(arena, char, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *tk_format(tk_arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = tk_vformat(arena, format, arguments);
  va_end(arguments);
  return text;
}

void tk_append(tk_arena *arena, tk_bytes *bytes, const void *data, size_t size) {
  if (size >= INT_MAX / 2) out_of_memory();
  bytes->items =
      tk_list_reserve(arena, bytes->items, bytes->count, (int)size + 1, &bytes->capacity, 1);
  if (size) memcpy(bytes->items + bytes->count, data, size);
  bytes->count += (int)size;
  bytes->items[bytes->count] = '\0';
}

void tk_append_format(tk_arena *arena, tk_bytes *bytes, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = tk_vformat(arena, format, arguments);
  va_end(arguments);
  tk_append(arena, bytes, text, strlen(text));
}
