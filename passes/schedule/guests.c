// Generates the stages that are placed inside another's nest. The host comes first, so that a
// producer's part can be read off the loads that really stand in its loop. A temporary that is used
// only inside that loop then shrinks to the part.
#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/schedule/following.h"
#include "passes/schedule/limits.h"
#include "passes/schedule/matrix/tile.h"
#include "passes/schedule/online/online.h"
#include "passes/schedule/pad_tiles.h"
#include "passes/schedule/regions.h"

static bool generate(tk_nest *nest, const tk_plan *block_owner);

static MlirOperation instance_for(const tk_plan *guest, const tk_loop *loop) {
  return guest->consumes ? loop->writing : loop->computing;
}

// The tk.for in which the guest goes. Block loops must stay perfectly nested, so it goes inside
// them all; and what the whole block does goes outside its threads. Null if there is no such loop.
static MlirOperation site_of(const tk_plan *guest) {
  MlirOperation site = instance_for(guest, guest->at);
  tk_loops order = guest->at->plan->order;
  TK_EACH (loop, order) {
    MlirOperation own = instance_for(guest, loop);
    if (tk_is_cooperative(guest) && tk_is_thread_loop(own) && tk_contains(own, site))
      site = tk_enclosing(own, "tk.for");
  }
  TK_EACH (loop, order)
    if (site.ptr && tk_is_block_kind(loop->kind) && tk_contains(site, instance_for(guest, loop)))
      site = instance_for(guest, loop);
  TK_EACH (loop, order)
    if (site.ptr && site.ptr == instance_for(guest, loop).ptr) return site;
  return (MlirOperation){0};
}

static bool check_site(const tk_plan *guest, MlirOperation site) {
  if (!site.ptr || (tk_is_cooperative(guest) && tk_find_around(site, tk_divides_block).ptr))
    return tk_error(
        guest->placed_by,
        "\"%s\" is work for a whole block, and no loop of \"%s\" here stands outside its "
        "threads and lanes",
        guest->name, guest->at->plan->name);
  TK_EACH (other, guest->awaits)
    if (!tk_contains(site, other->site))
      return tk_error_with_note(
          guest->placed_by, other->placed_by, "it was placed here",
          "\"%s\" reads \"%s\", which runs only at the end of a loop further out", guest->name,
          other->name);
  TK_EACH (loop, guest->order)
    if (tk_is_block_kind(loop->kind))
      return tk_error_with_note(guest->placed_by, loop->marked_by, "it was bound here",
                                "\"%s\" is bound to blocks, so it cannot be placed inside a stage",
                                guest->name);
  return true;
}

// The stage whose threads are there to share the guest's work; null within one thread.
static const tk_plan *block_owner_at(const tk_plan *host, MlirOperation site) {
  if (tk_find_around(site, tk_divides_block).ptr) return NULL;
  for (; host; host = host->at ? host->at->plan : NULL)
    TK_EACH (loop, host->order)
      if (tk_is_thread_kind(loop->kind)) return host;
  return NULL;
}

static bool is_confined(tk_arena *arena, MlirValue buffer, MlirOperation site) {
  if (!tk_is(tk_definer(buffer), "tk.alloc") || tk_has(tk_definer(buffer), "space") ||
      tk_defined_inside(buffer, site))
    return false;
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users)
    if (!tk_is(user, "tk.dim") &&
        (!tk_contains(site, user) || (!tk_is(user, "memref.load") && !tk_is(user, "memref.store"))))
      return false;
  return true;
}

// `cache` is the stage whose directive says where the storage lives. The cursor is after the box.
static bool shrink(tk_builder *b, MlirValue *buffer, const tk_interval *box, const tk_plan *cache,
                   MlirOperation site) {
  tk_values extents = {0};
  bool has_threads = tk_find(site, tk_is_thread_loop).ptr;
  for (int d = 0; d < tk_rank(*buffer); d++)
    TK_PUSH(b->arena, extents, has_threads ? tk_room_for(b, box[d].extent, site) : box[d].extent);
  MlirValue part = tk_alloc(b, NULL, tk_element_type(*buffer), extents);
  if (cache->made_by.ptr && tk_equal(tk_string_of(cache->made_by, "space"), "shared") &&
      has_threads) {
    if (tk_operand_count(tk_definer(part)))
      return tk_error(cache->placed_by,
                      "shared storage needs a static shape, and the part of \"%s\" "
                      "that this loop uses has none; split the loops inside it",
                      cache->name);
    tk_set(tk_definer(part), "space", tk_attribute(cache->made_by, "space"));
  } else if (has_threads && !cache->made_by.ptr && cache->at && tk_is_loop_of_blocks(cache->at) &&
             !tk_operand_count(tk_definer(part))) {
    tk_set(tk_definer(part), "space", tk_string_attr(b->context, "shared"));  // however large
  }
  tk_builder at_use = *b;
  tk_ops accesses = tk_accesses_of(b->arena, *buffer);
  TK_EACH (access, accesses) {
    tk_move_before(&at_use, access);
    tk_values indices = tk_operands(b->arena, access, tk_access_of(access).first_index);
    TK_EACH (index, indices) {
      tk_linear origin = tk_linear_of(b->arena, box[index_at].origin);
      tk_linear offset = tk_linear_add(b->arena, tk_linear_of(b->arena, index), -1, origin);
      // Where loops were fused, the two may not be seen to cancel, and the part would stay in
      // memory.
      if (cache->consumes && tk_is_constant_equal(box[index_at].extent, 1)) offset = (tk_linear){0};
      TK_AT(indices, index_at) = tk_emit_linear(&at_use, offset);
    }
    tk_redirect(b, access, part, indices);
  }
  *buffer = part;
  return true;
}

// Where a guest's box ends: storage that is sized by it goes after this.
static MlirOperation leave_mark(tk_builder *b) { return tk_definer(arith_index(b, 0)); }

// The operand of a tile that a shared copy holds, if that is all that reads it.
static const tk_stand_in *operand_held_by(const tk_nest *nest, tk_ops loads) {
  const tk_plan *guest = nest->plan;
  bool is_shared = guest->made_by.ptr && tk_equal(tk_string_of(guest->made_by, "space"), "shared");
  if (!is_shared || loads.count != 1 || guest->flush || guest->guests.count ||
      nest->stage.reduction != TK_ELEMENTWISE)
    return NULL;
  const tk_stand_in *operand = NULL;
  TK_EACH (plan, nest->record->plans)
    if (!operand && !plan->op.ptr) operand = tk_operand_loaded_by(plan, TK_AT(loads, 0));
  return operand;
}

// Whether the guest stands in its own write cache's copy, and reads what that overwrites. It may
// then compute nothing beyond the copy's part, as other threads are writing there.
static bool works_in_place(tk_arena *arena, const tk_plan *guest) {
  if (guest->consumes || guest->at->plan != guest->flush) return false;
  if (tk_has(guest->op, "onto")) return true;
  tk_touches touches = tk_touches_in(arena, guest->op);
  TK_EACH (touch, touches)
    TK_EACH (output, guest->flush->storage)
      if (tk_conflict(touch, (tk_touch){.memref = output, .writes = true})) return true;
  return false;
}

static bool generate_producer(tk_nest *host, tk_plan *guest, MlirOperation site) {
  tk_builder *b = host->b;
  tk_nest nest = tk_open_nest(host->record, guest);
  const tk_plan *last = guest;
  while (tk_flush_within(last)) last = last->flush;
  tk_values outputs = tk_stage_of(b->arena, last->op).outputs;
  tk_ops loads = {0};
  TK_EACH (output, outputs) {
    tk_ops own = tk_accesses_of(b->arena, output);
    TK_EACH (load, own) {
      if (!tk_contains(site, load))
        return tk_error_with_note(guest->placed_by, load, "it is read here",
                                  "\"%s\" is also read outside this loop", guest->name);
      TK_PUSH(b->arena, loads, load);
    }
  }
  if (loads.count == 0)
    return tk_error(guest->placed_by, "nothing in this loop reads \"%s\"", guest->name);

  tk_move_to_start(b, tk_body(site));
  const tk_stand_in *operand = operand_held_by(&nest, loads);
  nest.pads = operand && tk_box_padded(b, TK_AT(outputs, 0), loads, site, nest.box);
  MlirValue has_part = {0};
  if (nest.pads)
    tk_move_guards_to_box(b, operand, site, nest.box);
  else if (works_in_place(b->arena, guest))
    tk_box_finished(host, site, nest.box, &has_part);
  else
    tk_box_touched(b, TK_AT(outputs, 0), loads, site, nest.box);
  if (guest->ordering.keeps_all) {  // no part of a row can be computed without what comes before
    tk_extent whole = tk_extent_of_axis(b->arena, &nest.stage, guest->ordering.axis);
    MlirValue zero = arith_index(b, 0);
    nest.box[guest->ordering.axis] = (tk_interval){zero, tk_emit_extent(b, whole)};
  }
  tk_keep_to_block(&nest, site, loads);
  if (loads.count == 1) tk_pad_factor(&nest, TK_AT(loads, 0), site);
  MlirOperation mark = leave_mark(b);
  if (has_part.ptr) scf_if(b, has_part, (tk_types){0});
  if (!generate(&nest, block_owner_at(host->plan, site))) return false;
  tk_move_after(b, mark);
  for (tk_plan *writer = guest; writer; writer = tk_flush_within(writer))
    TK_EACH (buffer, writer->storage)
      if (!tk_defined_inside(buffer, site) && !tk_is_carried(writer, buffer) &&
          !shrink(b, &TK_AT(writer->storage, buffer_at), nest.box,
                  writer == last ? guest : writer->flush, site))
        return false;
  return true;
}

static bool carries_results_of(const tk_plan *plan, const tk_plan *writer) {
  return plan == writer || (writer->flush && carries_results_of(plan, writer->flush));
}

// Inside the passes of a reduction, results are whole only in the last.
static MlirValue in_last_pass(const tk_nest *host, MlirOperation site) {
  tk_builder *b = host->b;
  MlirValue last = {0};
  for (MlirOperation op = site; op.ptr; op = tk_parent(op)) {
    const tk_loop *pass = tk_map_get(&host->record->passes, op.ptr);
    if (!pass || !carries_results_of(host->plan, pass->plan)) continue;
    MlirValue next = index_add(b, tk_loop_index(op), arith_index(b, 1));
    last = tk_and(b, last, arith_cmpi(b, TK_EQ, next, tk_loop_extent(b, op)));
  }
  return last;
}

// What one consumer leaves for those after it shrinks too, so that a GPU's block keeps it on the
// chip.
static bool shrink_siblings(tk_nest *host, const tk_interval *finished, MlirOperation site) {
  tk_builder *b = host->b;
  TK_EACH (sibling, host->plan->guests) {
    if (!sibling->consumes || sibling->op.ptr || sibling->site.ptr != site.ptr ||
        sibling->made_by.ptr || sibling->flush || sibling->layout.ptr)
      continue;
    TK_EACH (buffer, sibling->storage) {
      tk_interval *box = TK_NEW(b->arena, tk_interval, tk_rank(buffer) + 1);
      int followed = 0;
      TK_EACH (step, sibling->steps)
        if (step.axis >= 0) box[step.axis] = finished[step_at], followed++;
      if (followed == tk_rank(buffer) && is_confined(b->arena, buffer, site) &&
          !shrink(b, &TK_AT(sibling->storage, buffer_at), box, sibling, site))
        return false;
    }
  }
  return true;
}

static bool generate_consumer(tk_nest *host, tk_plan *guest, MlirOperation site) {
  tk_builder *b = host->b;
  tk_interval *finished = TK_NEW(b->arena, tk_interval, host->stage.spatial_count);
  MlirValue ready;
  tk_move_to_start(b, tk_body(site));
  tk_box_finished(host, site, finished, &ready);
  bool waits = guest != host->plan->flush || host->plan->flushes_last;
  MlirValue is_last = waits ? in_last_pass(host, site) : (MlirValue){0};
  ready = tk_and(b, ready, is_last);
  MlirOperation mark = leave_mark(b);

  tk_nest nest = tk_open_nest(host->record, guest);
  if (!tk_take_part(&nest, finished)) return false;
  tk_move_to_end(b, tk_body(site));
  if (ready.ptr) scf_if(b, ready, (tk_types){0});
  if (!generate(&nest, block_owner_at(host->plan, site))) return false;

  tk_move_after(b, mark);
  for (int i = 0; i < host->plan->storage.count; i++) {
    MlirValue *buffer = &TK_AT(host->plan->storage, i);
    if (is_confined(b->arena, *buffer, site) && tk_same(*buffer, TK_AT(host->stage.outputs, i)) &&
        !shrink(b, buffer, finished, guest, site))
      return false;
  }
  if (host->record->target->backend != TK_CPU && tk_is_block_loop(site) && !is_last.ptr &&
      !shrink_siblings(host, finished, site))
    return false;
  // So may what a write cache is flushed to, if all of its passes are inside.
  tk_plan *flush = tk_flush_within(host->plan);
  for (int i = 0; flush && flush != guest && !is_last.ptr && i < flush->storage.count; i++)
    if (is_confined(b->arena, TK_AT(flush->storage, i), site) &&
        !shrink(b, &TK_AT(flush->storage, i), finished, guest, site))
      return false;
  return true;
}

// A loop that was fused and then split finishes a ragged part, so a consumer goes to the next loop
// in that finishes a rectangle. The innermost always does.
static MlirOperation site_with_rectangle(tk_nest *host, MlirOperation site) {
  tk_interval *box = TK_NEW(host->b->arena, tk_interval, host->stage.spatial_count);
  MlirValue ready;
  tk_move_to_start(host->b, tk_body(site));
  if (tk_box_finished(host, site, box, &ready)) return site;
  MlirOperation next = {0};
  TK_EACH (loop, host->plan->order)
    if (!loop->reduces && !tk_contains(loop->writing, site) &&
        (!next.ptr || tk_contains(loop->writing, next)))
      next = loop->writing;
  return site_with_rectangle(host, next);
}

static bool generate_guest(tk_nest *host, tk_plan *guest) {
  MlirOperation site = site_of(guest);
  if (site.ptr && (guest->consumes || works_in_place(host->b->arena, guest)))
    site = site_with_rectangle(host, site);
  guest->site = site;
  if (!check_site(guest, site)) return false;
  host->b->loc = tk_loc(guest->placed_by);
  if (host->plan->skips_cache && guest == host->plan->flush) {
    guest->storage = host->plan->storage;
    host->plan->storage = TK_NO_VALUES;
    tk_erase(host->b, guest->op);
    guest->op = (MlirOperation){0};
    return true;
  }
  return guest->consumes ? generate_consumer(host, guest, site)
                         : generate_producer(host, guest, site);
}

// This is noted before any loop moves: one that only moves out past the cache makes no passes.
static void note_loops_within_cache(const tk_plan *plan) {
  const tk_plan *flush = tk_flush_within(plan);
  TK_EACH (loop, plan->order)
    loop->within_cache = flush && loop_at > tk_loop_position(plan->order, flush->at);
}

static void mark_pipelined_loops(tk_nest *nest) {
  TK_EACH (loop, nest->plan->order) {
    if (!loop->is_pipelined) continue;
    tk_move_to_start(nest->b, tk_body(loop->computing));
    TK_PUSH(nest->b->arena, nest->record->pipelines,
            (tk_pipelined_loop){loop, leave_mark(nest->b)});
  }
}

// Consumers go first to last and producers last to first, so that each finds its neighbours there.
static bool generate(tk_nest *nest, const tk_plan *block_owner) {
  note_loops_within_cache(nest->plan);
  if (!tk_spread_wide_copy(nest, block_owner)) tk_spread_by_default(nest, block_owner);
  if (!tk_arrange_warps(nest) || (nest->plan->tile && !tk_arrange_tile(nest))) return false;
  tk_generate_nest(nest);
  tk_plans guests = nest->plan->guests;
  TK_EACH (guest, guests)
    if (guest->consumes && !generate_guest(nest, guest)) return false;
  mark_pipelined_loops(nest);
  for (int i = guests.count - 1; i >= 0; i--)
    if (!TK_AT(guests, i)->consumes && !generate_guest(nest, TK_AT(guests, i))) return false;
  return !tk_is_online_host(nest->plan) || tk_store_running_results(nest);
}

bool tk_generate_with_guests(tk_record *record, tk_plan *plan) {
  tk_nest nest = tk_open_nest(record, plan);
  tk_move_before(nest.b, plan->op);
  return generate(&nest, NULL);
}
