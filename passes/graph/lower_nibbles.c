// A parameter of 4-bit elements holds two to a byte. Makes every access to it one to those bytes.
//   %w = load %W[%j, %k] : memref<8x6xi4>
//     =>  %b = load %bytes[%j, %k / 2] : memref<8x3xi8>;  %w = (%b >> %k % 2 * 4) & 15
//   stage "Y" writes %Y  =>  stage "Y" writes %T;  stage "Y.packed": bytes[h] = T[2h] | T[2h + 1]
//   << 4
// So each byte has one writer. Where elements are stored one by one, or rows do not fill their
// bytes, threads update their halves atomically. Temporaries keep a byte for each element.
#include "dialect/host.h"
#include "dialect/nibbles.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/graph/even_rows.h"
#include "passes/graph/nibble_views.h"
#include "passes/passes.h"

typedef struct {
  MlirValue value, count;
  MlirType element;
  tk_strided strides;
  MlirOperation end;  // of the ops that give those
  tk_map contested;   // the outermost unordered loops that store to it
} parameter;

typedef struct {
  tk_builder *b;
  MlirOperation function;
  tk_multiples in_even_rows;
  MlirBlock even_block;
  tk_map names;  // of the function's stages
} lowering;

// --- What can be lowered -------------------------------------------------------------------------

static bool is_plain_access(MlirOperation op) {
  return tk_is(op, "memref.load") || tk_is(op, "memref.store") || tk_is(op, "vector.load") ||
         tk_is(op, "vector.store");
}

static bool check_uses(tk_arena *arena, MlirValue memref, bool is_packed) {
  tk_ops users = tk_users(arena, memref);
  TK_EACH (op, users) {
    tk_access access = tk_access_of(op);
    if (tk_is(op, "tk.call") && tk_action_of(op) != TK_HOST_SAME)
      return tk_error(op, "a host op cannot take 4-bit elements; give it a tensor of i8");
    bool is_opaque = tk_is(op, "builtin.unrealized_conversion_cast") ||
                     tk_is(op, "memref.extract_strided_metadata");
    bool is_lanewise = (access.reads || access.writes) && !is_plain_access(op);
    if (tk_is_atomic(op) || (is_packed && (is_opaque || is_lanewise)))
      return tk_error(op, "%s cannot work on 4-bit elements, which share their bytes", tk_name(op));
    if (tk_is_view(op) && !check_uses(arena, tk_result(op, 0), is_packed)) return false;
  }
  return true;
}

static bool check_parameter(tk_arena *arena, MlirValue memref) {
  int64_t lanes = tk_lanes(tk_element_type(memref));
  if (lanes && lanes != 2)
    return tk_error_at(mlirValueGetLocation(memref),
                       "a tensor holds 4-bit elements as scalars or as pairs; give these %lld "
                       "lanes a dimension of their own",
                       (long long)lanes);
  return check_uses(arena, memref, true);
}

// --- Loads and stores ----------------------------------------------------------------------------

static MlirOperation outermost_unordered_loop(MlirOperation op) {
  MlirOperation found = {0};
  for (; op.ptr; op = tk_parent(op))
    if (tk_is_unordered_loop(op)) found = op;
  return found;
}

// A view that fails its test has been moved to offset 0, where it must write nothing. Null if it
// has no test.
static MlirValue test_of(tk_builder *b, MlirValue memref) {
  MlirValue passes = {0};
  for (MlirOperation view = tk_definer(memref); tk_is_view(view);
       view = tk_definer(tk_operand(view, 0)))
    for (int i = 1; i < tk_operand_count(view); i++)
      passes = tk_and(b, passes, tk_clamping_test(tk_operand(view, i)));
  return passes;
}

static tk_values further(tk_builder *b, tk_values indices, int64_t distance) {
  indices = tk_join(b, indices, TK_NO_VALUES);
  if (indices.count) {
    MlirValue *last = &TK_AT(indices, indices.count - 1);
    *last = index_add(b, *last, arith_index(b, distance));
  }
  return indices;
}

// Its users would widen the i4 again, and the rules for products know these spellings.
static void widen_directly(tk_builder *b, MlirValue loaded) {
  if (!tk_is(tk_definer(loaded), "arith.trunci")) return;
  MlirValue bits = tk_operand(tk_definer(loaded), 0);
  tk_ops users = tk_users(b->arena, loaded);
  TK_EACH (op, users) {
    bool is_signed =
        tk_is(op, "arith.extsi") || tk_is(op, "arith.sitofp") || tk_is(op, "arith.index_cast");
    if (!is_signed && !tk_is(op, "arith.extui") && !tk_is(op, "arith.uitofp") &&
        !tk_is(op, "arith.index_castui"))
      continue;
    tk_move_before(b, op);
    MlirValue wide = bits;
    if (is_signed)
      wide = tk_binary_int(b, "arith.subi", tk_binary_int(b, "arith.xori", bits, 8), 8);
    tk_replace(b, op, TK_VALUES(tk_convert(b, tk_name(op), wide, tk_type(tk_result(op, 0)))));
  }
}

static void lower_load(tk_builder *b, MlirOperation op, const tk_nibble_view *v, bool is_shared) {
  tk_values indices = tk_operands(b->arena, op, 1), lanes = {0};
  MlirType type = tk_type(tk_result(op, 0));
  bool is_run = !tk_same_type(type, v->element);
  for (int64_t lane = 0; lane < (is_run ? tk_lanes(type) : 1); lane++)
    TK_PUSH(b->arena, lanes, tk_load_nibbles(b, v, further(b, indices, lane), is_shared));
  MlirValue loaded = is_run ? vector_from_elements(b, lanes) : TK_AT(lanes, 0);
  tk_replace(b, op, TK_VALUES(loaded));
  widen_directly(b, loaded);
}

static void lower_store(tk_builder *b, MlirOperation op, const tk_nibble_view *v) {
  MlirValue data = tk_operand(op, 0), passes = test_of(b, tk_operand(op, 1));
  tk_values indices = tk_operands(b->arena, op, 2);
  bool is_run = !tk_same_type(tk_type(data), v->element);
  if (passes.ptr) scf_if(b, passes, (tk_types){0});
  for (int64_t lane = 0; lane < (is_run ? tk_lanes(tk_type(data)) : 1); lane++) {
    MlirValue element = is_run ? vector_extract(b, data, lane) : data;
    tk_store_nibbles(b, v, element, further(b, indices, lane), outermost_unordered_loop(op).ptr);
  }
  tk_erase(b, op);
}

// --- Stages --------------------------------------------------------------------------------------

static MlirOperation open_stage(lowering *l, MlirOperation beside, const char *role,
                                MlirValue output) {
  tk_builder *b = l->b;
  const char *own = tk_string_of(beside, "name");
  MlirAttribute name = tk_string_attr(b->context, tk_format(b->arena, "%s.%s", own, role));
  for (int n = 2; tk_map_get(&l->names, name.ptr); n++)
    name = tk_string_attr(b->context, tk_format(b->arena, "%s.%s.%d", own, role, n));
  tk_map_put(b->arena, &l->names, name.ptr, l);
  return tk_compute(b, name, TK_VALUES(output), TK_NO_VALUES, (MlirOperation){0});
}

static void unpack(lowering *l, MlirOperation op, const tk_nibble_view *v, MlirValue temporary) {
  tk_builder *b = l->b;
  tk_values indices = tk_arguments(b->arena, tk_body(open_stage(l, op, "unpacked", temporary)), 0);
  tk_yield(b, TK_VALUES(tk_load_nibbles(b, v, indices, false)));
}

static void pack_rows(lowering *l, MlirOperation op, const tk_nibble_view *v, MlirValue temporary) {
  tk_builder *b = l->b;
  tk_values indices = tk_arguments(b->arena, tk_body(open_stage(l, op, "packed", v->bytes)), 0);
  MlirValue *last = &TK_AT(indices, indices.count - 1);
  *last = index_mul(b, *last, arith_index(b, 2));
  MlirValue low = memref_load(b, temporary, indices);
  MlirValue high = memref_load(b, temporary, further(b, indices, 1));
  tk_yield(b, TK_VALUES(tk_join_nibbles(b, low, high)));
}

static void pack_each(tk_builder *b, const tk_nibble_view *v, MlirValue temporary,
                      MlirValue passes) {
  tk_values indices = {0};
  for (int d = 0; d < tk_rank(temporary); d++)
    TK_PUSH(b->arena, indices, tk_loop_index(tk_for(b, TK_AT(v->scalars.sizes, d), TK_PARALLEL)));
  if (passes.ptr) scf_if(b, passes, (tk_types){0});
  tk_store_nibbles(b, v, memref_load(b, temporary, indices), indices, true);
}

// The op gets a temporary in the place of the view, with the old elements if it may need them.
static void lower_output(lowering *l, MlirOperation op, MlirValue memref, const tk_nibble_view *v) {
  tk_builder *b = l->b;
  bool reads = false;
  tk_touches touches = tk_touches_in(b->arena, op);
  TK_EACH (touch, touches) reads |= touch.reads && tk_same(touch.memref, memref);
  tk_move_before(b, op);
  MlirValue temporary =
      tk_alloc(b, NULL, v->element, (tk_values){v->scalars.sizes.items, tk_rank(memref), 0});
  tk_replace_uses_inside(memref, temporary, op);
  for (int i = 0; i < tk_operand_count(op); i++)
    if (tk_same(tk_operand(op, i), memref)) mlirOperationSetOperand(op, i, temporary);
  if (reads) unpack(l, op, v, temporary);
  tk_move_after(b, op);
  MlirValue passes = test_of(b, memref);
  if (v->fills_bytes && !tk_lanes(v->element) && !passes.ptr)
    pack_rows(l, op, v, temporary);
  else
    pack_each(b, v, temporary, passes);
}

// --- Views ---------------------------------------------------------------------------------------

static bool is_in(MlirBlock block, MlirOperation op) {
  return block.ptr && tk_ancestor_in(block, op).ptr;
}

static MlirOperation next_output_use(tk_arena *arena, MlirValue memref) {
  tk_touches touches = tk_touches_of(arena, memref);
  TK_EACH (touch, touches)
    if (tk_same(touch.memref, memref) && !tk_access_of(touch.op).memref.ptr) return touch.op;
  return (MlirOperation){0};
}

// The bytes are named once on each side of the branch on even rows, as early as they can be.
static const tk_nibble_view *view_for(lowering *l, const parameter *p, MlirValue memref,
                                      const tk_strided *strides, MlirOperation user,
                                      tk_nibble_view made[2]) {
  tk_builder at = *l->b;
  bool is_even = is_in(l->even_block, user);
  if (made[is_even].bytes.ptr) return &made[is_even];
  tk_move_after(&at, tk_definer(memref).ptr ? tk_definer(memref) : p->end);
  const tk_multiples nothing = {at.arena};
  made[is_even] =
      tk_view_nibbles(&at, p->element, *strides, p->count, is_even ? &l->in_even_rows : &nothing);
  return &made[is_even];
}

static void lower_view(lowering *l, const parameter *p, MlirValue memref,
                       const tk_strided *strides) {
  tk_builder *b = l->b;
  tk_nibble_view made[2] = {0};
  tk_ops users = tk_users(b->arena, memref);
  for (MlirOperation op; (op = next_output_use(b->arena, memref)).ptr;)
    lower_output(l, op, memref, view_for(l, p, memref, strides, op, made));
  TK_EACH (op, users) {
    if (tk_position(tk_operands(b->arena, op, 0), memref) < 0) continue;
    tk_move_before(b, op);
    MlirOperation loop = outermost_unordered_loop(op);
    if (tk_is(op, "memref.prefetch")) {
      tk_erase(b, op);
    } else if (tk_access_of(op).writes) {
      lower_store(b, op, view_for(l, p, memref, strides, op, made));
    } else if (tk_access_of(op).reads) {
      lower_load(b, op, view_for(l, p, memref, strides, op, made),
                 loop.ptr && tk_map_get(&p->contested, loop.ptr));
    } else if (tk_is(op, "tk.dim") && !tk_same(memref, p->value)) {
      tk_replace(b, op, TK_VALUES(strides->sizes.items[tk_integer_of(op, "dimension")]));
    } else if (tk_is_view(op) && tk_has_nibbles(tk_type(tk_result(op, 0)))) {
      tk_strided own = tk_view_strides(b, op, strides);
      lower_view(l, p, tk_result(op, 0), &own);
      if (!tk_is_used(tk_result(op, 0))) tk_erase(b, op);
    }
  }
}

// --- Parameters ----------------------------------------------------------------------------------

static bool is_written(tk_arena *arena, MlirValue memref) {
  tk_touches touches = tk_touches_of(arena, memref);
  TK_EACH (touch, touches)
    if (touch.writes) return true;
  return false;
}

// The extent on whose being even the code depends, if only the call knows it; else null.
static MlirValue open_row_length(tk_builder *b, const parameter *p) {
  int rank = tk_rank(p->value);
  if (!rank || !p->strides.packed || tk_lanes(p->element) || !tk_is_used(p->value))
    return (MlirValue){0};
  MlirValue length = TK_AT(p->strides.sizes, rank - 1);
  bool matters = rank > 1 || is_written(b->arena, p->value);
  return matters && !tk_is_constant(length, &(int64_t){0}) ? length : (MlirValue){0};
}

static void lower_parameter(lowering *l, parameter *p) {
  tk_builder *b = l->b;
  tk_touches touches = tk_touches_of(b->arena, p->value);
  TK_EACH (touch, touches) {
    MlirOperation loop = outermost_unordered_loop(touch.op);
    if (touch.writes && loop.ptr) tk_map_put(b->arena, &p->contested, loop.ptr, loop.ptr);
  }
  MlirType byte = tk_integer_type(b, 8);
  mlirValueSetType(p->value, tk_memref_with_element(b->arena, tk_type(p->value), byte));
  tk_set_argument_attribute(
      l->function, (int)mlirBlockArgumentGetArgNumber(p->value), TK_NIBBLES,
      tk_dictionary_attr(b, TK_ATTRIBUTES({"element", mlirTypeAttrGet(p->element)})));
  lower_view(l, p, p->value, &p->strides);
}

// Emits its strides at the function's start.
static parameter describe(tk_builder *b, MlirOperation function, MlirValue memref) {
  parameter p = {memref, .element = tk_element_type(memref)};
  tk_move_before(b, tk_first(tk_body(function)));
  MlirType declared = tk_type(memref);
  mlirValueSetType(memref, tk_memref_with_element(b->arena, declared, tk_integer_type(b, 8)));
  p.strides = tk_parameter_strides(b, memref, &p.count);
  mlirValueSetType(memref, declared);
  tk_integers fixed;
  tk_strides_of(b->arena, declared, &fixed, &(int64_t){0});
  TK_EACH (stride, fixed)
    if (stride != TK_DYNAMIC) TK_AT(p.strides.strides, stride_at) = arith_index(b, stride);
  p.strides.offset = arith_index(b, 0);  // a tensor's data is at its first element
  p.end = tk_definer(p.strides.offset);
  return p;
}

static bool lower_nibbles(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (tk_is_group(function)) return true;
  tk_ops allocs = tk_collect(b->arena, function, "tk.alloc");
  TK_EACH (alloc, allocs)
    if (tk_has_nibbles(tk_type(tk_result(alloc, 0))) &&
        !check_uses(b->arena, tk_result(alloc, 0), false))
      return false;
  tk_values arguments = tk_arguments(b->arena, tk_body(function), 0), packed = {0}, lengths = {0};
  TK_EACH (argument, arguments) {
    if (!tk_is_memref(argument) || !tk_has_nibbles(tk_type(argument))) continue;
    if (!check_parameter(b->arena, argument)) return false;
    TK_PUSH(b->arena, packed, argument);
  }
  if (!packed.count) return true;

  lowering l = {b, function, {b->arena}};
  parameter *parameters = TK_NEW(b->arena, parameter, packed.count);
  TK_EACH (memref, packed) {
    parameters[memref_at] = describe(b, function, memref);
    MlirValue length = open_row_length(b, &parameters[memref_at]);
    if (!length.ptr) continue;
    TK_PUSH(b->arena, lengths, length);
    TK_PUSH(b->arena, l.in_even_rows.assumed, (tk_assumption){length, 2});
  }
  if (lengths.count) l.even_block = tk_branch_on_even_rows(b, function, lengths);
  tk_ops ops = tk_collect(b->arena, function, NULL);
  TK_EACH (op, ops)
    if (tk_has(op, "name")) tk_map_put(b->arena, &l.names, tk_attribute(op, "name").ptr, &l);
  for (int i = 0; i < packed.count; i++) lower_parameter(&l, &parameters[i]);
  tk_set_function_type(b, function, tk_types_of(b, arguments));
  tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_lower_nibbles_pass = {
    .name = "tk-lower-nibbles",
    .summary = "Access the 4-bit elements of parameters through the bytes that hold them",
    .on_function = lower_nibbles};
