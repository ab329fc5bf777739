// Lowers a shuffle both ways, since only the driver knows whether a subgroup will hold it. The
// subgroup's size is a specialization constant, so a pipeline keeps only one side.
//   gpu.shuffle %v width 16  =>  if size >= 16 { subgroup shuffle } else { shared storage }
//
// A reduction is a butterfly of such shuffles. Its steps that leave the subgroup share one trip
// through storage, because a thread can work out what its partner has made of what was stored:
//                                     if size <= 16 { S[t] = %v; barrier }
//   %a = %v + shuffle xor %v, 16  =>  %a = %v + (size > 16 ? shuffle : S[t ^ 16])
//   %b = %a + shuffle xor %a, 8       %b = %a + (size > 8 ? shuffle : S[t ^ 8] + S[t ^ 24])
// So the arithmetic, and the result's bits, are the same for every size.
#include "passes/gpu/lowering.h"
#include "passes/gpu/shuffle.h"
#include "passes/passes.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

enum {
  LARGEST_SUBGROUP = 128,
  MOST_STEPS = 3,  // for one trip: each doubles the loads. They take 32 threads down to 4.
};

typedef struct {
  tk_shuffler shuffler;
  int64_t width, distance;  // of the shuffle at hand
  tk_values storage;        // for butterflies
} lowering;

// The shuffles that share a trip through storage.
typedef struct {
  tk_ops shuffles;
  tk_values stored, slots;
  int steps;
} trip;

static MlirValue in_subgroup(tk_builder *b, const char *name, MlirValue word, MlirValue lane) {
  MlirAttribute scope = tk_parse_attr(b, "#spirv.scope<Subgroup>");
  return TK_VALUE(b, tk_type(word), name, TK_VALUES(word, lane),
                  .attributes = TK_ATTRIBUTES({"execution_scope", scope}));
}

static MlirValue exchange_either_way(tk_shuffler *s, MlirValue word, MlirValue source) {
  tk_builder *b = s->b;
  MlirValue size = tk_vulkan_subgroup_size(b);
  MlirValue holds = arith_cmpi_int(b, TK_UGE, size, ((lowering *)s)->width);
  MlirOperation branch = scf_if(b, holds, TK_TYPES(tk_type(word)));
  MlirValue lane = tk_and(b, source, tk_binary_int(b, "arith.subi", size, 1));
  scf_yield(b, TK_VALUES(in_subgroup(b, "spirv.GroupNonUniformShuffle", word, lane)));
  scf_else(b, branch);
  scf_yield(b, TK_VALUES(tk_exchange_in_storage(s, word, source)));
  tk_move_after(b, branch);
  return tk_result(branch, 0);
}

// --- Butterflies ---------------------------------------------------------------------------------

static MlirValue exchange_across(tk_shuffler *s, MlirValue word, MlirValue source) {
  (void)source;
  MlirValue distance = arith_int(s->b, tk_type(word), ((lowering *)s)->distance);
  return in_subgroup(s->b, "spirv.GroupNonUniformShuffleXor", word, distance);
}

// What the shuffle of a scalar xors the thread's number with; 0 if it does anything else.
static int64_t distance_of(MlirOperation shuffle) {
  int64_t distance;
  return strstr(tk_spell_attribute(tk_attribute(shuffle, "mode")).text, "xor") &&
                 !tk_lanes(tk_type(tk_operand(shuffle, 0))) &&
                 tk_is_constant(tk_operand(shuffle, 1), &distance) && distance > 0 &&
                 distance < tk_shuffle_width(shuffle)
             ? distance
             : 0;
}

static bool comes_before(MlirValue value, MlirOperation op) {
  MlirOperation definer = tk_definer(value);
  return !definer.ptr || mlirOperationGetBlock(definer).ptr != mlirOperationGetBlock(op).ptr ||
         mlirOperationIsBeforeInBlock(definer, op);
}

static bool is_arithmetic(MlirOperation op) {
  return tk_result_count(op) == 1 &&
         (tk_starts_with(tk_name(op), "arith.") || tk_starts_with(tk_name(op), "math."));
}

// Whether the value follows from what the trip stores. With `may_store`, that may become more.
static bool follows(tk_arena *arena, trip *t, MlirValue value, bool may_store, tk_map *seen) {
  MlirOperation op = tk_definer(value);
  if (tk_map_get(seen, value.ptr) || tk_position(t->stored, value) >= 0 ||
      tk_is(op, "arith.constant"))
    return true;
  tk_map_put(arena, seen, value.ptr, seen);
  if (comes_before(value, TK_AT(t->shuffles, 0))) {
    if (!may_store || tk_lanes(tk_type(value))) return false;
    TK_PUSH(arena, t->stored, value);
    return true;
  }
  TK_EACH (shuffle, t->shuffles)
    if (shuffle.ptr == op.ptr) return true;
  for (int i = 0; is_arithmetic(op) && i < tk_operand_count(op); i++)
    if (!follows(arena, t, tk_operand(op, i), may_store, seen)) return false;
  return is_arithmetic(op);
}

// The parts of a tuple are shuffled one after another, by the same distance.
static bool join(tk_arena *arena, trip *t, MlirOperation shuffle) {
  MlirOperation last = TK_AT(t->shuffles, t->shuffles.count - 1);
  int64_t distance = distance_of(shuffle);
  int steps = t->steps + (distance < distance_of(last)), stored = t->stored.count;
  if (!distance || distance > distance_of(last) || steps > MOST_STEPS ||
      mlirOperationGetBlock(shuffle).ptr != mlirOperationGetBlock(last).ptr ||
      !follows(arena, t, tk_operand(shuffle, 0), steps == 1, &(tk_map){0})) {
    t->stored.count = stored;
    return false;
  }
  TK_PUSH(arena, t->shuffles, shuffle);
  t->steps = steps;
  return true;
}

static MlirValue own_number(const lowering *l) {
  return tk_thread_number(l->shuffler.b, tk_block_of(l->shuffler.kernel), 0);
}

// The value as the thread has it whose number differs by `bits`. `known` has a map for each such.
static MlirValue of_partner(const lowering *l, const trip *t, MlirValue value, int64_t bits,
                            tk_map *known) {
  tk_builder *b = l->shuffler.b;
  MlirOperation op = tk_definer(value);
  int stored = tk_position(t->stored, value);
  if (tk_map_get(&known[bits], value.ptr)) return tk_mapped(&known[bits], value);
  MlirValue found;
  if (stored >= 0) {
    MlirValue partner = tk_binary_int(b, "arith.xori", own_number(l), bits);
    found = memref_load(b, TK_AT(t->slots, stored), TK_VALUES(partner));
  } else if (tk_is(op, "gpu.shuffle")) {
    found = of_partner(l, t, tk_operand(op, 0), bits ^ distance_of(op), known);
  } else {
    for (int i = 0; i < tk_operand_count(op); i++) of_partner(l, t, tk_operand(op, i), bits, known);
    found = tk_result(tk_clone(b, op, &known[bits]), 0);
  }
  tk_map_value(b, &known[bits], value, found);
  return found;
}

// Each trip ends in a barrier, so the next may use the same storage.
static void find_slots(lowering *l, trip *t) {
  tk_builder *b = l->shuffler.b;
  TK_EACH (value, t->stored) {
    MlirValue slots = {0};
    TK_EACH (old, l->storage)
      if (tk_same_type(tk_element_type(old), tk_type(value)) && tk_position(t->slots, old) < 0)
        slots = old;
    if (!slots.ptr) {
      int64_t threads = tk_thread_count(tk_block_of(l->shuffler.kernel));
      slots = tk_add_shared_storage(b, l->shuffler.kernel, tk_type(value), threads);
      TK_PUSH(b->arena, l->storage, slots);
    }
    TK_PUSH(b->arena, t->slots, slots);
  }
}

static bool is_shuffle(MlirOperation op) { return tk_is(op, "gpu.shuffle"); }

static bool has_barrier_next(MlirOperation op) {
  for (op = tk_next(op); op.ptr && !tk_find(op, is_shuffle).ptr; op = tk_next(op))
    if (tk_is_barrier(op)) return true;
  return false;
}

static void open_if_beyond_subgroup(tk_builder *b, int64_t distance) {
  scf_if(b, arith_cmpi_int(b, TK_ULE, tk_vulkan_subgroup_size(b), distance), (tk_types){0});
}

static void lower_step(lowering *l, const trip *t, MlirOperation shuffle) {
  tk_builder *b = l->shuffler.b;
  MlirValue own = tk_result(shuffle, 0);
  tk_map known[LARGEST_SUBGROUP] = {0};
  l->distance = distance_of(shuffle);
  tk_move_before(b, shuffle);
  MlirValue holds = arith_cmpi_int(b, TK_UGT, tk_vulkan_subgroup_size(b), l->distance);
  MlirOperation branch = scf_if(b, holds, TK_TYPES(tk_type(own)));
  mlirValueReplaceAllUsesOfWith(own, tk_result(branch, 0));
  tk_take(b, shuffle);
  scf_yield(b, TK_VALUES(own));
  scf_else(b, branch);
  scf_yield(b, TK_VALUES(of_partner(l, t, tk_operand(shuffle, 0), l->distance, known)));
  tk_lower_shuffle(&l->shuffler, shuffle, exchange_across);
}

// Backward, since a step looks at the shuffles before it.
static void lower_trip(lowering *l, trip *t) {
  tk_builder *b = l->shuffler.b;
  MlirOperation first = TK_AT(t->shuffles, 0), last = TK_AT(t->shuffles, t->shuffles.count - 1);
  find_slots(l, t);
  tk_move_before(b, first);
  open_if_beyond_subgroup(b, distance_of(first));
  TK_EACH (value, t->stored)
    memref_store(b, value, TK_AT(t->slots, value_at), TK_VALUES(own_number(l)));
  TK_OP(b, "gpu.barrier");
  if (!has_barrier_next(last)) {
    tk_move_after(b, last);
    open_if_beyond_subgroup(b, distance_of(first));
    TK_OP(b, "gpu.barrier");
  }
  for (int i = t->shuffles.count - 1; i >= 0; i--) lower_step(l, t, TK_AT(t->shuffles, i));
}

// --- The pass ------------------------------------------------------------------------------------

// Wider shuffles, and malformed ones, are left to --tk-lower-shuffles.
static bool suits_subgroups(MlirOperation kernel, MlirOperation shuffle) {
  int64_t width = tk_shuffle_width(shuffle);
  return width > 0 && LARGEST_SUBGROUP % width == 0 &&
         tk_thread_count(tk_block_of(kernel)) % width == 0 && !tk_is_used(tk_result(shuffle, 1));
}

static bool vulkan_shuffles(tk_run *run, MlirOperation kernel) {
  tk_arena *arena = run->builder.arena;
  lowering l = {{&run->builder, kernel}};
  tk_ops all = tk_collect(arena, kernel, "gpu.shuffle"), shuffles = {0};
  TK_EACH (op, all)
    if (suits_subgroups(kernel, op)) TK_PUSH(arena, shuffles, op);
  for (int next = 0; next < shuffles.count;) {
    MlirOperation op = shuffles.items[next++];
    if (!distance_of(op)) {
      l.width = tk_shuffle_width(op);
      tk_lower_shuffle(&l.shuffler, op, exchange_either_way);
      continue;
    }
    trip t = {.steps = 1};
    TK_PUSH(arena, t.shuffles, op);
    TK_PUSH(arena, t.stored, tk_operand(op, 0));
    while (next < shuffles.count && join(arena, &t, TK_AT(shuffles, next))) next++;
    lower_trip(&l, &t);
  }
  int64_t bytes;
  return !shuffles.count || tk_check_shared_size(run, kernel, &bytes);
}

const tk_pass tk_vulkan_shuffles_pass = {
    .name = "tk-vulkan-shuffles",
    .summary = "Lower shuffles to subgroup operations, with shared storage to fall back on",
    .default_target = "vulkan",
    .needs_spirv = true,
    .on_kernel = vulkan_shuffles};
