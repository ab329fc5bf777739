// Results on disk, each named by a hash of all that went into it. The cache only saves time: what
// cannot be read is a miss, and what cannot be written is dropped. Any thread may use it.
#ifndef TK_COMPILER_CACHE_CACHE_H
#define TK_COMPILER_CACHE_CACHE_H

#include "compiler/cache/toolchain.h"

typedef struct {
  const char *folder;  // NULL if the cache is off
  tk_hash toolchain;
} tk_cache;

typedef struct {
  tk_hash hash;
  const char *kind;  // the entry's extension, such as "group"
} tk_key;

// For what is compiled for one target. One that is off gives keys, but holds nothing.
tk_cache tk_open_cache(tk_arena *arena, const tk_target *target, bool is_on);

// `options` spell all that shapes the result, but for the toolchain, the target and the content.
tk_key tk_cache_key(const tk_cache *cache, const char *kind, const char *options, tk_bytes content);

bool tk_cache_fetch(const tk_cache *cache, tk_arena *arena, tk_key key, tk_bytes *value);
void tk_cache_store(const tk_cache *cache, tk_key key, tk_bytes value);

#endif
