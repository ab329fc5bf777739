// An ordinary store first reads its line from memory. Where a loop fills a run of a buffer that no
// cache could hold, and the kernel never reads that buffer, a non-temporal store saves the trip.
//   for %i { Y[8 * %i] = %v }  =>  for %i { if %huge_and_aligned { nontemporal } else { plain } }
#include "passes/targets/cpu/stream_stores.h"

#include "passes/analysis/linear.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"

// x86 streams 16 bytes at the least, and gathers them in a handful of line buffers.
enum { ALIGNMENT = 16, MOST_STREAMS = 4, HUGE_BITS = 63 };

// Gives the index of the loop's first store, if each of the others goes on where the last ended.
static bool fills_a_run(tk_arena *arena, MlirOperation store, tk_linear *first) {
  MlirOperation loop = tk_parent(store);
  MlirType data = tk_type(tk_operand(store, 0));
  if (!tk_is(store, "vector.store") || !tk_is(loop, "scf.for") || tk_has(loop, TK_COVERED) ||
      tk_byte_size(data) % ALIGNMENT || tk_lanes(tk_element_type(tk_operand(store, 1))) ||
      !tk_is_constant_equal(tk_operand(loop, 0), 0) ||
      !tk_is_constant_equal(tk_operand(loop, 2), 1))
    return false;
  tk_linear index = tk_linear_of(arena, tk_operand(store, 2));
  *first = tk_linear_without(arena, index, tk_loop_index(loop));
  TK_EACH (term, first->terms)
    if (tk_defined_inside(term.value, loop)) return false;
  int writes = 0;
  TK_EACH_OP (op, tk_body(loop)) {
    if (!tk_access_of(op).writes) continue;
    // The rows of a tile often lie whole pages apart, and then stream slower than they are stored.
    if (op.ptr != store.ptr && tk_same(tk_access_of(op).memref, tk_operand(store, 1))) return false;
    writes++;
  }
  return writes <= MOST_STREAMS && tk_coefficient(index, tk_loop_index(loop)) == tk_lanes(data);
}

static MlirValue is_aligned(tk_builder *b, MlirValue buffer, MlirValue index) {
  MlirValue start =
      TK_VALUE(b, b->index_type, "memref.extract_aligned_pointer_as_index", TK_VALUES(buffer));
  MlirValue offset = tk_binary_int(b, "arith.muli", index, tk_byte_size(tk_element_type(buffer)));
  MlirValue rest = tk_binary_int(b, "arith.andi", index_add(b, start, offset), ALIGNMENT - 1);
  return arith_cmpi_int(b, TK_EQ, rest, 0);
}

static MlirValue has_any(tk_builder *b, MlirValue huge, int64_t bits) {
  return arith_cmpi_int(b, TK_NE, tk_binary_int(b, "arith.andi", huge, bits), 0);
}

static void add_streaming_form(tk_builder *b, MlirOperation store, tk_linear first, MlirValue huge,
                               int64_t bit) {
  tk_move_before(b, tk_parent(store));
  MlirValue aligned = is_aligned(b, tk_operand(store, 1), tk_emit_linear(b, first));
  MlirValue streams = tk_and(b, aligned, has_any(b, huge, bit));
  tk_move_before(b, store);
  MlirOperation branch = scf_if(b, streams, (tk_types){0});
  TK_OP(b, "vector.store", tk_operands(b->arena, store, 0),
        .attributes = TK_ATTRIBUTES({"nontemporal", mlirBoolAttrGet(b->context, true)},
                                    {"alignment", tk_i64_attr(b->context, ALIGNMENT)}));
  scf_else(b, branch);
  tk_take(b, store);
}

static bool are_all_plain_writes(tk_ops users) {
  TK_EACH (user, users)
    if (!tk_access_of(user).writes || tk_access_of(user).reads) return false;
  return true;
}

MlirValue tk_stream_stores(tk_builder *b, MlirOperation kernel, MlirValue huge) {
  typedef struct {
    MlirOperation store;
    tk_linear first;
    int64_t bit;
  } stream;
  TK_LIST(stream) streams = {0};
  for (int i = 0; i < tk_parameter_count(kernel) && i < HUGE_BITS; i++) {
    tk_ops users = tk_users(b->arena, tk_argument(tk_body(kernel), i));
    if (!tk_is_memref(tk_argument(tk_body(kernel), i)) || !are_all_plain_writes(users)) continue;
    TK_EACH (user, users) {
      stream s = {user, .bit = INT64_C(1) << i};
      if (fills_a_run(b->arena, user, &s.first)) TK_PUSH(b->arena, streams, s);
    }
  }
  tk_cursor start = b->at;
  int64_t bits = 0;
  TK_EACH (s, streams) {
    add_streaming_form(b, s.store, s.first, huge, s.bit);
    bits |= s.bit;
  }
  b->at = start;
  return bits ? has_any(b, huge, bits) : (MlirValue){0};
}
