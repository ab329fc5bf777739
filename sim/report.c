#include "sim/report.h"

#include <inttypes.h>
#include <stdio.h>

sim_words sim_say(const char *format, ...) {
  sim_words result;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(result.text, sizeof result.text, format, arguments);
  va_end(arguments);
  return result;
}

static sim_words coordinates(size_t number, const uint32_t extents[3]) {
  size_t x = number % extents[0], rest = number / extents[0];
  if (extents[2] > 1) return sim_say("(%zu, %zu, %zu)", x, rest % extents[1], rest / extents[1]);
  return extents[1] > 1 ? sim_say("(%zu, %zu)", x, rest) : sim_say("%zu", x);
}

sim_words sim_who(const sim_launch *launch, int thread, uint32_t epoch) {
  size_t block = launch->block_count - 1;
  while (launch->block_epochs[block] > epoch) block--;
  return sim_say("thread %s of block %s", coordinates((size_t)thread, launch->block).text,
                 coordinates(block, launch->grid).text);
}

sim_words sim_who_now(const sim_warp *warp, uint64_t lane) {
  return sim_who(warp->launch, sim_thread(warp, lane), warp->launch->epoch);
}

sim_words sim_at(const sim_instruction *in) {
  return in->place ? sim_say(" at %s", in->place) : (sim_words){""};
}

static sim_words part_of(const char *storage, int64_t offset, int element_size) {
  if (!element_size || offset % element_size)
    return sim_say("byte %" PRId64 " of %s", offset, storage);
  return sim_say("element %" PRId64 " of %s", offset / element_size, storage);
}

sim_words sim_what(const sim_region *region, uint64_t address, const sim_instruction *access) {
  return part_of(region->storage->name, (int64_t)(address - region->start),
                 access->is_raw ? 0 : sim_bytes(access->type));
}

sim_words sim_unwritten(sim_origin origin) {
  const sim_site *site = origin.site;
  return sim_say("unwritten memory: %s is read%s%s before it is written",
                 part_of(site->storage, origin.offset, site->element_size).text,
                 site->place[0] ? " at " : "", site->place);
}

tk_status sim_describe(const sim_launch *launch, const char *format, ...) {
  char text[8 * sizeof(sim_words)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return tk_status_create(TK_DEVICE_ERROR, "%s%s", text,
                          launch->kernel->has_lines ? "" : "; compile with -g for source lines");
}

bool sim_fail(sim_launch *launch, tk_status fault) {
  if (launch->suspicion) tk_status_free(fault);
  launch->fault = launch->suspicion ? launch->suspicion : fault;
  launch->suspicion = TK_OK;
  return false;
}
