// A program has a fault word for each stream that it runs on, and one more for all graphs, which
// may be launched on any stream. Words lie side by side in pages that last as long as their device,
// so finding that none is set takes no lock, and where pages are mapped, no call of the driver.
#include "runtime/device/faults.h"

#include "runtime/device/device.h"
#include "runtime/locks.h"
#include <stdlib.h>

// Nothing tells us when another library destroys a stream, so further ones use the graphs' word.
enum { PAGE_WORDS = 256, MOST_STREAMS = 128 };
#define ANY_STREAM UINTPTR_MAX

// Under TK_LOCK_FAULTS.
typedef struct tk_fault_word {
  const tk_binding *binding;  // these three are NULL once it is retired
  const tk_program *program;
  const char *function;
  uintptr_t stream, follower;  // whose waits report it
  tk_status unreported;        // the fault that it held when it was retired
  uint32_t last_value;
  unsigned reports;
  bool is_taken, may_be_stored;
} tk_fault_word;

typedef struct tk_fault_page {
  struct tk_fault_page *next;
  void *handle;
  _Atomic uint32_t *_Atomic mapped;  // NULL if the driver must copy
  _Atomic size_t used;               // no later word has ever been taken
  atomic_bool has_followers;
  tk_fault_word words[PAGE_WORDS];
} tk_fault_page;

// Held while a word is read and then cleared or retired. Unlike a lock, it may be held across calls
// of a driver.
static tk_static clearing;

static tk_buffer buffer_of(const tk_fault_page *page, size_t first, size_t count) {
  return (tk_buffer){page->handle, first * sizeof(uint32_t), 0,
                     (int64_t)(count * sizeof(uint32_t))};
}

static tk_status read_words(tk_device *device, const tk_fault_page *page, size_t first,
                            size_t count, uint32_t *values) {
  const _Atomic uint32_t *mapped = page->mapped;
  tk_buffer words = buffer_of(page, first, count);
  if (!mapped) return count ? device->driver->read(device, values, &words) : TK_OK;
  for (size_t n = 0; n < count; n++) values[n] = mapped[first + n];
  return TK_OK;
}

static tk_status clear_words(tk_device *device, const tk_fault_page *page, size_t first,
                             size_t count) {
  uint32_t zeros[PAGE_WORDS] = {0};
  _Atomic uint32_t *mapped = page->mapped;
  tk_buffer words = buffer_of(page, first, count);
  if (!mapped) return device->driver->write(device, &words, zeros);
  for (size_t n = 0; n < count; n++) mapped[first + n] = 0;
  return TK_OK;
}

// A stream that is being captured, or that cannot be identified, stands for any.
static uintptr_t key_of(tk_device *device, void *stream) {
  tk_stream_identity identity;
  tk_status status = tk_identify_stream(device, stream, &identity);
  tk_status_free(status);
  return status || identity.capture ? ANY_STREAM : identity.stream;
}

static bool is_reported_to(const tk_fault_word *word, uintptr_t stream) {
  return word->is_taken && (stream == ANY_STREAM || stream == word->stream ||
                            stream == word->follower || word->follower == ANY_STREAM);
}

// --- Giving words out ----------------------------------------------------------------------------

// A forked child lacks the vendor's mappings, and the vendor's exit handler may remove them.
static void forget_mappings(void) {
  for (tk_device *device = tk_open_devices(); device; device = device->next)
    for (tk_fault_page *page = device->fault_pages; page; page = page->next) page->mapped = NULL;
}

__attribute__((constructor)) static void forget_mappings_in_child(void) {
  pthread_atfork(NULL, NULL, forget_mappings);
}

static tk_status add_page(tk_device *device) {
  const tk_driver *driver = device->driver;
  size_t size = PAGE_WORDS * sizeof(uint32_t);
  void *mapped = NULL;
  tk_status status = TK_OK;
  tk_fault_page *page = calloc(1, sizeof *page);
  if (!page) return tk_out_of_memory();
  TK_TRY(driver->alloc_mapped ? driver->alloc_mapped(device, size, &page->handle, &mapped)
                              : tk_alloc_making_room(device, size, &page->handle));
  page->mapped = mapped;
  status = clear_words(device, page, 0, PAGE_WORDS);
  if (status) driver->free(device, page->handle);
done:
  if (status) {
    free(page);
    return status;
  }
  tk_delay_forks();
  if (mapped && !device->fault_pages) atexit(forget_mappings);
  tk_allow_forks();
  tk_lock(TK_LOCK_FAULTS);
  page->next = device->fault_pages;
  device->fault_pages = page;
  tk_unlock(TK_LOCK_FAULTS);
  return TK_OK;
}

static void lend(tk_fault_page *page, size_t index, tk_fault_claim *claim) {
  claim->lent = (tk_temporary){buffer_of(page, index, 1)};
  claim->word = &page->words[index];
  claim->reports = claim->word->reports;
}

// Needs the lock. Gives no word if there is no room.
static void find_word(tk_fault_word wanted, tk_fault_claim *claim) {
  tk_fault_page *roomy = NULL;
  size_t vacant = 0, streams = 0;
  for (tk_fault_page *page = wanted.binding->device->fault_pages; page; page = page->next) {
    for (size_t n = 0; n <= page->used && n < PAGE_WORDS; n++) {
      const tk_fault_word *word = &page->words[n];
      if (word->program == wanted.program && word->stream == wanted.stream) {
        lend(page, n, claim);
        return;
      }
      streams += word->program == wanted.program;
      if (word->is_taken || roomy) continue;
      roomy = page;
      vacant = n;
    }
  }
  if (streams >= MOST_STREAMS && wanted.stream != ANY_STREAM) {
    wanted.stream = wanted.follower = ANY_STREAM;
    find_word(wanted, claim);
  } else if (roomy) {
    roomy->words[vacant] = wanted;
    if (vacant == roomy->used) roomy->used++;
    lend(roomy, vacant, claim);
  }
}

tk_status tk_claim_fault_word(const tk_binding *binding, const tk_program *program,
                              const char *function, tk_fault_claim *claim) {
  tk_device *device = binding->device;
  tk_stream_identity identity;
  tk_status status = tk_identify_stream(device, tk_stream_current(device), &identity);
  uintptr_t stream = identity.capture ? ANY_STREAM : identity.stream;
  while (!status && !claim->word) {
    tk_lock(TK_LOCK_FAULTS);
    find_word((tk_fault_word){binding, program, function, stream, stream, .is_taken = true}, claim);
    tk_unlock(TK_LOCK_FAULTS);
    if (!claim->word) status = tk_annotate(add_page(device), "making a fault word");
  }
  return status;
}

// --- Reporting -----------------------------------------------------------------------------------

static tk_status describe(const tk_fault_word *word, uint32_t value, bool is_callers) {
  if (!word->program)
    return tk_invalid("an earlier call failed a check, and its module has since been destroyed");
  return tk_invalid("%s earlier call of %s failed: %s", is_callers ? "this or an" : "an",
                    word->function, tk_fault_message(word->program, value));
}

static tk_status join(TK_TAKE tk_status first, TK_TAKE tk_status second) {
  if (!first || !second) return first ? first : second;
  first = tk_append(first, "; %s", tk_status_message(second));
  tk_status_free(second);
  return first;
}

static tk_status take_word(tk_device *device, tk_fault_page *page, size_t index, uintptr_t stream,
                           const tk_fault_claim *claim) {
  tk_fault_word *word = &page->words[index];
  uint32_t value;
  tk_status status = read_words(device, page, index, 1, &value);
  if (status || !value) return status;
  tk_lock(TK_LOCK_FAULTS);
  if (is_reported_to(word, stream)) {
    status =
        word->unreported ? word->unreported : describe(word, value, claim && claim->word == word);
    word->unreported = TK_OK;
    word->last_value = value;
    word->reports++;
  }
  tk_unlock(TK_LOCK_FAULTS);
  if (!status) return TK_OK;
  tk_status uncleared = clear_words(device, page, index, 1);
  tk_lock(TK_LOCK_FAULTS);
  word->is_taken = word->program || word->may_be_stored || uncleared;
  tk_unlock(TK_LOCK_FAULTS);
  return join(status, uncleared);
}

// The work that these streams' followers waited for is now over.
static void drop_followers(tk_fault_page *page, uintptr_t stream) {
  bool are_left = false;
  tk_lock(TK_LOCK_FAULTS);
  for (tk_fault_word *word = page->words; word < page->words + page->used; word++) {
    if (!word->program) continue;
    if (stream == ANY_STREAM || stream == word->stream) word->follower = word->stream;
    are_left |= word->follower != word->stream;
  }
  page->has_followers = are_left;
  tk_unlock(TK_LOCK_FAULTS);
}

static tk_status take(tk_device *device, void *stream, bool takes_all,
                      const tk_fault_claim *claim) {
  tk_status faults = TK_OK;
  for (tk_fault_page *page = device->fault_pages; page; page = page->next) {
    uint32_t values[PAGE_WORDS];
    size_t count = page->used;
    tk_status unread = read_words(device, page, 0, count, values);
    if (unread) return join(faults, unread);
    for (size_t n = 0; n < count; n++) {
      if (!values[n]) continue;
      uintptr_t key = takes_all ? ANY_STREAM : key_of(device, stream);
      tk_take_turn(&clearing, &key);
      faults = join(faults, take_word(device, page, n, key, claim));
      tk_end_turn(&key);
    }
    if (page->has_followers) drop_followers(page, takes_all ? ANY_STREAM : key_of(device, stream));
  }
  return faults;
}

tk_status tk_take_stream_faults(tk_device *device, void *stream, const tk_fault_claim *claim) {
  return take(device, stream, false, claim);
}

tk_status tk_take_device_faults(tk_device *device) { return take(device, NULL, true, NULL); }

// The wait lets the failed kernel end, which would otherwise set the word again. A capture cannot
// wait, so there the fault is left for later.
tk_status tk_take_landed_faults(tk_device *device) {
  for (tk_fault_page *page = device->fault_pages; page; page = page->next) {
    const _Atomic uint32_t *mapped = page->mapped;
    for (size_t n = 0, count = mapped ? page->used : 0; n < count; n++) {
      if (!mapped[n]) continue;
      void *stream = tk_stream_current(device);
      uintptr_t key = key_of(device, stream);
      tk_lock(TK_LOCK_FAULTS);
      bool is_ours = key != ANY_STREAM && is_reported_to(&page->words[n], key);
      tk_unlock(TK_LOCK_FAULTS);
      if (is_ours) return tk_stream_wait(device, stream);
    }
  }
  return TK_OK;
}

tk_status tk_check_claim(const tk_fault_claim *claim) {
  const tk_fault_word *word = claim->word;
  tk_lock(TK_LOCK_FAULTS);
  tk_status status =
      word->reports == claim->reports ? TK_OK : describe(word, word->last_value, true);
  tk_unlock(TK_LOCK_FAULTS);
  return status;
}

// A word has room for one follower. With more, it is reported to any stream.
void tk_share_faults(tk_device *device, void *first, void *then) {
  uintptr_t leader = key_of(device, first), follower = key_of(device, then);
  if (leader == ANY_STREAM) return;
  tk_lock(TK_LOCK_FAULTS);
  for (tk_fault_page *page = device->fault_pages; page; page = page->next) {
    for (tk_fault_word *word = page->words; word < page->words + page->used; word++) {
      if (!is_reported_to(word, leader) || is_reported_to(word, follower)) continue;
      word->follower = word->follower == word->stream ? follower : ANY_STREAM;
      page->has_followers = true;
    }
  }
  tk_unlock(TK_LOCK_FAULTS);
}

// --- Retiring ------------------------------------------------------------------------------------

// If the device could not wait, a kernel may yet store to the word, so it is never given out again.
static void retire_word(tk_device *device, tk_fault_page *page, size_t index, bool is_finished) {
  tk_fault_word *word = &page->words[index];
  uint32_t value = 0;
  tk_status unread = is_finished ? read_words(device, page, index, 1, &value) : TK_OK;
  tk_lock(TK_LOCK_FAULTS);
  if (value) word->unreported = describe(word, value, false);
  word->binding = NULL;
  word->program = NULL;
  word->function = NULL;
  word->may_be_stored = !is_finished || unread;
  word->is_taken = value || word->may_be_stored;
  tk_unlock(TK_LOCK_FAULTS);
  tk_status_free(unread);
}

// Those of the binding, or with NULL those of the stream, whose faults then go to any other.
static bool is_to_retire(tk_fault_word *word, const tk_binding *binding, uintptr_t stream) {
  tk_lock(TK_LOCK_FAULTS);
  bool is_streams = word->is_taken && word->stream == stream && stream != ANY_STREAM;
  if (is_streams) word->follower = ANY_STREAM;
  bool matches = word->binding && (is_streams || word->binding == binding);
  tk_unlock(TK_LOCK_FAULTS);
  return matches;
}

static void retire(tk_device *device, const tk_binding *binding, void *stream) {
  uintptr_t key = binding ? ANY_STREAM : key_of(device, stream);
  tk_status unfinished = TK_OK;
  bool has_waited = false;
  for (tk_fault_page *page = device->fault_pages; page; page = page->next) {
    for (size_t n = 0; n < page->used; n++) {
      if (!is_to_retire(&page->words[n], binding, key)) continue;
      if (!has_waited)
        unfinished = binding ? tk_device_finish(device) : tk_stream_finish(device, stream);
      has_waited = true;
      tk_take_turn(&clearing, &key);
      if (is_to_retire(&page->words[n], binding, key)) retire_word(device, page, n, !unfinished);
      tk_end_turn(&key);
    }
  }
  tk_status_free(unfinished);
}

void tk_retire_stream_faults(tk_device *device, void *stream) { retire(device, NULL, stream); }

void tk_retire_binding_faults(const tk_binding *binding) { retire(binding->device, binding, NULL); }
