// Work that is committed in groups and ends in order, as wgmmas and TMA stores do.
#ifndef TK_SIM_QUEUE_H
#define TK_SIM_QUEUE_H

#include "sim/machine.h"

typedef struct {
  const sim_instruction *in;
  uint32_t time;  // just after it began
  uint64_t group;
} sim_work;

typedef struct {
  TK_LIST(sim_work) pending;  // oldest first
  uint64_t open_group;
} sim_queue;

static inline void sim_enqueue(const sim_launch *launch, sim_queue *queue,
                               const sim_instruction *in, uint32_t time) {
  TK_PUSH(launch->arena, queue->pending, (sim_work){in, time, queue->open_group});
}

// Ends all but the latest `groups_left` of the committed groups. Gives the time of the last work
// that this ended, or 0.
static inline uint32_t sim_retire(sim_queue *queue, uint64_t groups_left) {
  uint32_t time = 0;
  int kept = 0;
  TK_EACH (work, queue->pending) {
    if (queue->open_group - work.group > groups_left)
      time = work.time;
    else
      queue->pending.items[kept++] = work;
  }
  queue->pending.count = kept;
  return time;
}

#endif
