// BLAKE3, over a list of fields.
#ifndef TK_COMPILER_CACHE_HASH_H
#define TK_COMPILER_CACHE_HASH_H

#include <llvm-c/blake3.h>
#include <string.h>

typedef struct {
  uint8_t bytes[LLVM_BLAKE3_OUT_LEN];
} tk_hash;

typedef llvm_blake3_hasher tk_hasher;

static inline void tk_start_hash(tk_hasher *hasher) { llvm_blake3_hasher_init(hasher); }

// A field's size counts too, so that "ab", "c" differs from "a", "bc".
static inline void tk_hash_field(tk_hasher *hasher, const void *data, size_t size) {
  llvm_blake3_hasher_update(hasher, &size, sizeof size);
  if (size) llvm_blake3_hasher_update(hasher, data, size);
}

static inline void tk_hash_text(tk_hasher *hasher, const char *text) {
  tk_hash_field(hasher, text, strlen(text));
}

static inline tk_hash tk_finish_hash(const tk_hasher *hasher) {
  tk_hash hash;
  llvm_blake3_hasher_finalize(hasher, hash.bytes, sizeof hash.bytes);
  return hash;
}

static inline int tk_compare_hashes(const tk_hash *a, const tk_hash *b) {
  return memcmp(a->bytes, b->bytes, sizeof a->bytes);
}

enum { TK_HASH_DIGITS = 2 * LLVM_BLAKE3_OUT_LEN };

typedef struct {
  char text[TK_HASH_DIGITS + 1];
} tk_hash_digits;

static inline tk_hash_digits tk_spell_hash(tk_hash hash) {
  tk_hash_digits digits = {0};
  for (int i = 0; i < TK_HASH_DIGITS; i++)
    digits.text[i] = "0123456789abcdef"[hash.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
  return digits;
}

#endif
