// Four warps that act as one, and the registers that setmaxnreg passes between such groups.
#include "sim/barriers.h"
#include "sim/order.h"
#include "sim/steps.h"

enum { SM_REGISTERS = 65536, MOST_REGISTERS = 256, REGISTER_STEP = 8 };

typedef struct {
  const sim_instruction *at;
  unsigned present;  // a bit for each warp
} meeting;

struct sim_warpgroups {
  meeting meetings[SIM_MAX_WARPGROUPS];
  int *registers;  // of a thread of each warp
  int pool;        // counted once for a warp
};

sim_warpgroups *sim_warpgroups_create(const sim_launch *launch) {
  sim_warpgroups *groups = TK_NEW(launch->arena, sim_warpgroups, 1);
  groups->registers = TK_NEW(launch->arena, int, launch->warp_count);
  return groups;
}

// ptxas gives a kernel that has setmaxnreg all that its bounds allow. 0 if it has none.
static int registers_at_entry(const sim_kernel *kernel) {
  uint64_t threads = kernel->max_threads * kernel->min_blocks;
  uint64_t most = kernel->max_registers ? kernel->max_registers
                  : threads             ? SM_REGISTERS / threads
                                        : 0;
  return most > MOST_REGISTERS ? MOST_REGISTERS : (int)most / REGISTER_STEP * REGISTER_STEP;
}

void sim_warpgroups_reset(sim_launch *launch) {
  sim_warpgroups *groups = launch->warpgroups;
  *groups = (sim_warpgroups){.registers = groups->registers};
  for (int w = 0; w < launch->warp_count; w++)
    groups->registers[w] = registers_at_entry(launch->kernel);
}

static meeting *meeting_of(const sim_warp *warp) {
  return &warp->launch->warpgroups->meetings[warp->number / SIM_WARPGROUP_WARPS];
}

// Warps with different roles may each have their own copy of a setmaxnreg.
static bool is_same(const sim_instruction *a, const sim_instruction *b) {
  return a == b || (a->step == sim_meet_warpgroup && b->step == a->step && a->number == b->number);
}

bool sim_gather_warpgroup(sim_warp *warp, const sim_instruction *in) {
  if (!sim_require_warp(warp, in)) return false;
  meeting *m = meeting_of(warp);
  sim_warp *first = warp - warp->number % SIM_WARPGROUP_WARPS;
  if (m->present && !is_same(m->at, in))
    return SIM_FAULT(warp->launch, "divergent warpgroup: %s is%s, but %s is%s",
                     sim_who_now(first + sim_first(m->present), 0).text, sim_at(m->at).text,
                     sim_who_now(warp, 0).text, sim_at(in).text);
  m->at = in;
  m->present |= 1U << (warp - first);
  if (m->present != sim_mask(SIM_WARPGROUP_WARPS)) return sim_suspend(warp, in, SIM_ASLEEP);
  m->present = 0;
  for (int w = 0; w < SIM_WARPGROUP_WARPS; w++) sim_wake(first + w);
  return true;
}

bool sim_meet_warpgroup(sim_warp *warp, const sim_instruction *in) {
  return sim_gather_warpgroup(warp, in);
}

sim_words sim_describe_warpgroup(const sim_warp *warp, const sim_group *group) {
  const sim_warpgroups *groups = warp->launch->warpgroups;
  if (group->at->step != sim_set_registers)
    return sim_say("warp %d of its warpgroup", (int)sim_first(~meeting_of(warp)->present));
  return sim_say("%d more registers, of which the block's pool has %d",
                 (int)sim_operand(warp, group->at, 0)[0] - groups->registers[warp->number],
                 groups->pool);
}

bool sim_set_registers(sim_warp *warp, const sim_instruction *in) {
  sim_warpgroups *groups = warp->launch->warpgroups;
  int *held = &groups->registers[warp->number], wanted = (int)sim_operand(warp, in, 0)[0];
  bool raises = in->number;
  if (!*held)
    return SIM_FAULT(warp->launch,
                     "bad setmaxnreg: ptxas ignores the one%s, since the kernel has neither "
                     "maxnreg, nor maxntid and minctasm",
                     sim_at(in).text);
  if (raises ? wanted < *held : wanted > *held)
    return SIM_FAULT(warp->launch, "bad setmaxnreg: %s %s its registers from %d to %d%s",
                     sim_who_now(warp, 0).text, raises ? "raises" : "lowers", *held, wanted,
                     sim_at(in).text);
  if (wanted - *held > groups->pool) return sim_suspend(warp, in, SIM_POLLING);
  groups->pool -= wanted - *held;
  *held = wanted;
  warp->launch->has_news = true;
  return true;
}
