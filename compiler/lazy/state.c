// A series of fields, each its length and then its bytes, with a NUL and padding to 8 bytes.
#include "compiler/lazy/state.h"

#include <stdint.h>
#include <string.h>

static size_t padded(uint64_t size) { return (size + 8) / 8 * 8; }

static void put(tk_arena *arena, tk_bytes *all, const void *data, uint64_t size) {
  static const char zeros[8];
  tk_append(arena, all, &size, sizeof size);
  if (size) tk_append(arena, all, data, size);
  tk_append(arena, all, zeros, padded(size) - size);
}

static void put_bytes(tk_arena *arena, tk_bytes *all, tk_bytes field) {
  put(arena, all, field.items, (uint64_t)field.count);
}

tk_bytes tk_write_lazy_state(tk_arena *arena, const tk_lazy_state *state) {
  tk_bytes all = {0};
  const char facts[] = {(char)state->facts.generation, (char)state->facts.bounds_checks,
                        (char)state->facts.cache, (char)state->facts.strip,
                        (char)state->facts.progress};
  put(arena, &all, TK_VERSION, strlen(TK_VERSION));
  put(arena, &all, facts, sizeof facts);
  put(arena, &all, state->source_name, strlen(state->source_name));
  put_bytes(arena, &all, state->scheduled);
  put_bytes(arena, &all, state->is_generated);
  TK_EACH (kernel, state->kernels) {
    put(arena, &all, "1", kernel.is_ready);
    put_bytes(arena, &all, kernel.bytes);
  }
  return all;
}

typedef struct {
  const char *at;
  size_t left;
  bool has_failed;
} reader;

static tk_bytes take(reader *r) {
  uint64_t size = UINT64_MAX;
  if (r->left >= sizeof size) memcpy(&size, r->at, sizeof size);
  r->has_failed |= size > INT32_MAX || sizeof size + padded(size) > r->left;
  if (r->has_failed) return (tk_bytes){""};
  tk_bytes field = {(char *)r->at + sizeof size, (int)size};
  r->at += sizeof size + padded(size);
  r->left -= sizeof size + padded(size);
  return field;
}

bool tk_read_lazy_state(tk_arena *arena, const void *data, size_t size, tk_lazy_state *state) {
  reader r = {data, size};
  if (strcmp(take(&r).items, TK_VERSION) != 0) return false;
  tk_bytes facts = take(&r);
  if (facts.count != 5) return false;
  *state = (tk_lazy_state){
      {facts.items[0], facts.items[1], facts.items[2], facts.items[3], facts.items[4]}};
  state->source_name = take(&r).items;
  state->scheduled = take(&r);
  state->is_generated = take(&r);
  while (r.left && !r.has_failed) {
    bool is_ready = take(&r).count;
    TK_PUSH(arena, state->kernels, (tk_lazy_kernel){is_ready, take(&r)});
  }
  return !r.has_failed;
}
