// An entry is the file parts/HASH.KIND, which holds a checksum of its key and value, and then the
// value. It is written under another name and renamed, so that processes may share the folder.
#include "compiler/cache/cache.h"

#include "compiler/backends/tool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
  DEFAULT_LIMIT = 256 << 20,
  BLOCK_BYTES = 4096,    // what the smallest file takes
  SCANS_TO_FILL = 32,    // how often the folder is scanned while a limit's worth is written
  SECONDS_FRESH = 3600,  // an entry's time of use is kept no finer, so that a hit seldom writes
};

static const char *choose_folder(tk_arena *arena) {
  const char *chosen = tk_setting("TK_CACHE_DIR"), *caches = tk_setting("XDG_CACHE_HOME");
  const char *home = tk_setting("HOME");
  if (chosen) return tk_format(arena, "%s", chosen);
  if (caches) return tk_format(arena, "%s/tkernel", caches);
  return home ? tk_format(arena, "%s/.cache/tkernel", home) : NULL;
}

static int64_t size_limit(void) {
  const char *setting = tk_setting("TK_CACHE_BYTES");
  char *end = NULL;
  int64_t bytes = setting ? strtoll(setting, &end, 10) : 0;
  return bytes > 0 && !*end ? bytes : DEFAULT_LIMIT;
}

tk_cache tk_open_cache(tk_arena *arena, const tk_target *target, bool is_on) {
  tk_cache cache = {is_on ? choose_folder(arena) : NULL};
  if (cache.folder) cache.toolchain = tk_identify_toolchain(arena, target, NULL);
  return cache;
}

tk_key tk_cache_key(const tk_cache *cache, const char *kind, const char *options,
                    tk_bytes content) {
  tk_hasher hasher;
  tk_start_hash(&hasher);
  tk_hash_field(&hasher, &cache->toolchain, sizeof cache->toolchain);
  tk_hash_text(&hasher, kind);
  tk_hash_text(&hasher, options);
  tk_hash_field(&hasher, content.items, (size_t)content.count);
  return (tk_key){tk_finish_hash(&hasher), kind};
}

static tk_hash checksum(tk_key key, tk_bytes value) {
  tk_hasher hasher;
  tk_start_hash(&hasher);
  tk_hash_field(&hasher, &key.hash, sizeof key.hash);
  tk_hash_field(&hasher, value.items, (size_t)value.count);
  return tk_finish_hash(&hasher);
}

static const char *name_of(tk_arena *arena, tk_key key) {
  return tk_format(arena, "%s.%s", tk_spell_hash(key.hash).text, key.kind);
}

static void make_folders(tk_arena *arena, const char *path) {
  for (const char *end = path; *end;) {
    end = strchrnul(end + 1, '/');
    mkdir(tk_format(arena, "%.*s", (int)(end - path), path), S_IRWXU);
  }
}

// Entries are code, so they lie only in a folder that nobody else can write to. Gives -1 if there
// is none, with ENOENT if it is yet to be made.
static int open_parts(const tk_cache *cache) {
  int top = open(cache->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (top < 0) return -1;
  struct stat facts;
  bool is_safe = fstat(top, &facts) == 0 && !(facts.st_mode & S_IWOTH);
  int parts = is_safe ? openat(top, "parts", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
  int error = is_safe && parts < 0 ? errno : EPERM;
  close(top);
  if (parts >= 0 && fstat(parts, &facts) == 0 && facts.st_uid == geteuid() &&
      !(facts.st_mode & (S_IWGRP | S_IWOTH)))
    return parts;
  if (parts >= 0) close(parts);
  errno = error;
  return -1;
}

static bool read_entry(tk_arena *arena, int file, tk_key key, tk_bytes *value) {
  struct stat facts;
  tk_hash stored;
  if (fstat(file, &facts) != 0 || facts.st_size >= INT_MAX ||
      facts.st_size < (off_t)sizeof stored ||
      read(file, &stored, sizeof stored) != (ssize_t)sizeof stored)
    return false;
  int size = (int)facts.st_size - (int)sizeof stored;
  tk_bytes bytes = {TK_NEW(arena, char, size + 1), size, size + 1};
  if (read(file, bytes.items, (size_t)size) != size) return false;
  tk_hash found = checksum(key, bytes);
  if (tk_compare_hashes(&found, &stored)) return false;
  if (time(NULL) - facts.st_mtime > SECONDS_FRESH) futimens(file, NULL);
  *value = bytes;
  return true;
}

bool tk_cache_fetch(const tk_cache *cache, tk_arena *arena, tk_key key, tk_bytes *value) {
  int parts = cache->folder ? open_parts(cache) : -1;
  if (parts < 0) return false;
  int file = openat(parts, name_of(arena, key), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  close(parts);
  if (file < 0) return false;
  bool found = read_entry(arena, file, key, value);
  close(file);
  return found;
}

typedef struct {
  const char *name;
  int64_t bytes;
  double used;
} entry;

static int latest_first(const void *a, const void *b) {
  double x = ((const entry *)a)->used, y = ((const entry *)b)->used;
  return (x < y) - (x > y);
}

static int64_t on_disk(int64_t bytes) {
  return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

// Drafts that a killed process left behind are named like entries, and go with them.
static void drop_least_used(tk_arena *arena, int parts, int64_t most_bytes) {
  int own = fcntl(parts, F_DUPFD_CLOEXEC, 0);
  DIR *folder = own < 0 ? NULL : fdopendir(own);
  if (!folder) {
    if (own >= 0) close(own);
    return;
  }
  TK_LIST(entry) entries = {0};
  struct stat f;
  for (const struct dirent *file; (file = readdir(folder));)
    if (strspn(file->d_name, "0123456789abcdef") == TK_HASH_DIGITS &&
        fstatat(parts, file->d_name, &f, AT_SYMLINK_NOFOLLOW) == 0)
      TK_PUSH(arena, entries,
              (entry){tk_format(arena, "%s", file->d_name), on_disk(f.st_size),
                      (double)f.st_mtim.tv_sec + 1e-9 * (double)f.st_mtim.tv_nsec});
  closedir(folder);
  if (entries.count > 1) qsort(entries.items, (size_t)entries.count, sizeof(entry), latest_first);
  int64_t kept = 0;
  TK_EACH (e, entries) {
    kept += e.bytes;
    if (kept > most_bytes) unlinkat(parts, e.name, 0);
  }
}

// Nobody keeps a total. Instead a store scans the folder with a chance in proportion to its size,
// drawn from its hash. A scan frees a quarter of the limit, which takes 8 scans' worth of stores to
// fill: the odds that none of those scans are 1 in 3,000.
static void keep_under_limit(tk_arena *arena, int parts, tk_key key, int64_t bytes, int64_t limit) {
  uint64_t draw;
  memcpy(&draw, key.hash.bytes, sizeof draw);
  if ((int64_t)(draw % (uint64_t)(limit / SCANS_TO_FILL + 1)) < bytes)
    drop_least_used(arena, parts, limit - limit / 4);
}

// Writing past the process's limit on a file's size would end it with a signal.
static bool may_write(int64_t bytes) {
  struct rlimit most;
  return getrlimit(RLIMIT_FSIZE, &most) == 0 && (rlim_t)bytes <= most.rlim_cur;
}

static bool write_entry(tk_arena *arena, int parts, tk_key key, tk_bytes value) {
  const char *name = name_of(arena, key), *draft = tk_format(arena, "%s.%d", name, (int)gettid());
  int file = openat(parts, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  tk_hash sum = checksum(key, value);
  bool ok = file >= 0 && write(file, &sum, sizeof sum) == (ssize_t)sizeof sum &&
            (!value.count || write(file, value.items, (size_t)value.count) == value.count);
  if (file >= 0 && close(file) != 0) ok = false;
  ok = ok && renameat(parts, draft, parts, name) == 0;
  if (!ok) unlinkat(parts, draft, 0);
  return ok;
}

void tk_cache_store(const tk_cache *cache, tk_key key, tk_bytes value) {
  int64_t bytes = on_disk(value.count + (int64_t)sizeof(tk_hash)), limit = size_limit();
  if (!cache->folder || bytes > limit / 2 || !may_write(bytes)) return;
  tk_arena arena = {0};
  int parts = open_parts(cache);
  if (parts < 0 && errno == ENOENT) {
    make_folders(&arena, tk_format(&arena, "%s/parts", cache->folder));
    parts = open_parts(cache);
  }
  if (parts >= 0) {
    if (write_entry(&arena, parts, key, value)) keep_under_limit(&arena, parts, key, bytes, limit);
    close(parts);
  }
  tk_arena_free(&arena);
}
