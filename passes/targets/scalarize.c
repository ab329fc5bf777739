// Replaces each vector by its scalars. SPIR-V has vectors of at most four, and loads one only
// where it is aligned. Every other vector op becomes scalar ops and a vector.from_elements, which
// the ops that use it look through.
#include "dialect/warpgroups.h"
#include "passes/passes.h"

static bool is_vector(MlirValue value) { return mlirTypeIsAVector(tk_type(value)); }

// A scalar stands for itself in every lane. An extract from a constant is left for canonicalize.
static MlirValue lane_of(tk_builder *b, MlirValue value, int64_t lane) {
  if (!is_vector(value)) return value;
  MlirOperation op = tk_definer(value);
  return tk_is(op, "vector.from_elements") ? tk_operand(op, (int)lane)
                                           : vector_extract(b, value, lane);
}

static tk_values spread(tk_builder *b, tk_values values) {
  tk_values scalars = {0};
  TK_EACH (value, values)
    for (int64_t lane = 0; lane == 0 || lane < tk_lanes(tk_type(value)); lane++)
      TK_PUSH(b->arena, scalars, lane_of(b, value, lane));
  return scalars;
}

static tk_types spread_types(tk_builder *b, tk_values values) {
  tk_types types = {0};
  TK_EACH (value, values)
    for (int64_t lane = 0; lane == 0 || lane < tk_lanes(tk_type(value)); lane++)
      TK_PUSH(b->arena, types, tk_scalar_type(tk_type(value)));
  return types;
}

// Makes the uses of `old` take `scalars` instead, so many for each.
static void regroup(tk_builder *b, tk_values old, tk_values scalars) {
  TK_EACH (value, old) {
    tk_values own = {scalars.items, is_vector(value) ? (int)tk_lanes(tk_type(value)) : 1, 0};
    mlirValueReplaceAllUsesOfWith(value,
                                  is_vector(value) ? vector_from_elements(b, own) : TK_AT(own, 0));
    scalars.items += own.count;
  }
}

static void scalarize_arguments(tk_builder *b, MlirBlock block) {
  tk_values old = tk_arguments(b->arena, block, 0);
  tk_types types = spread_types(b, old);
  TK_EACH (type, types) mlirBlockAddArgument(block, type, b->loc);
  tk_move_to_start(b, block);
  regroup(b, old, tk_arguments(b->arena, block, old.count));
  for (int i = 0; i < old.count; i++) mlirBlockEraseArgument(block, 0);
}

static void scalarize_control(tk_builder *b, MlirOperation op) {
  tk_values results = tk_results(b->arena, op);
  MlirOperation copy = TK_OP(b, tk_name(op), spread(b, tk_operands(b->arena, op, 0)),
                             spread_types(b, results), .regions = tk_region_count(op));
  if (tk_has(op, "unsignedCmp")) tk_set(copy, "unsignedCmp", tk_attribute(op, "unsignedCmp"));
  regroup(b, results, tk_results(b->arena, copy));
  for (int region = 0; region < tk_region_count(op); region++) {
    mlirRegionTakeBody(mlirOperationGetRegion(copy, region), mlirOperationGetRegion(op, region));
    if (tk_block(copy, region).ptr) scalarize_arguments(b, tk_block(copy, region));
  }
  tk_erase(b, op);
}

static void scalarize_elementwise(tk_builder *b, MlirOperation op) {
  tk_values results = tk_results(b->arena, op);
  int lanes = (int)tk_lanes(tk_type(TK_AT(results, 0)));
  tk_types types = {0};
  TK_EACH (result, results) TK_PUSH(b->arena, types, tk_scalar_type(tk_type(result)));
  tk_values scalars = {TK_NEW(b->arena, MlirValue, results.count * lanes), results.count * lanes,
                       0};
  for (int lane = 0; lane < lanes; lane++) {
    tk_values operands = {0};
    for (int i = 0; i < tk_operand_count(op); i++)
      TK_PUSH(b->arena, operands, lane_of(b, tk_operand(op, i), lane));
    MlirOperation one = tk_is(op, "vector.fma") ? TK_OP(b, "math.fma", operands, types)
                                                : tk_emit_like(b, op, operands, types);
    for (int i = 0; i < results.count; i++) TK_AT(scalars, i * lanes + lane) = tk_result(one, i);
  }
  regroup(b, results, scalars);
  tk_erase(b, op);
}

// After the base and index come a gather's or scatter's offsets, then any mask, then the data.
static tk_values scalarize_access(tk_builder *b, MlirOperation op, tk_access access) {
  int last = tk_operand_count(op) - 1, extras = last - access.first_index;
  MlirValue data = access.first_index == 2 ? tk_operand(op, 0) : tk_operand(op, last);
  int64_t lanes = tk_lanes(tk_type(access.reads ? tk_result(op, 0) : data));
  tk_values loaded = {0};
  for (int64_t lane = 0; lane < lanes; lane++) {
    MlirValue offset =
        extras == 3 ? lane_of(b, tk_operand(op, last - 2), lane) : arith_index(b, lane);
    offset = tk_convert(b, "arith.index_cast", offset, b->index_type);
    tk_values index = TK_VALUES(index_add(b, tk_operand(op, access.first_index), offset));
    MlirValue own = access.writes || extras ? lane_of(b, data, lane) : data;
    tk_types types = access.reads ? TK_TYPES(tk_element_type(access.memref)) : (tk_types){0};
    MlirOperation branch = {0};
    if (extras) branch = scf_if(b, lane_of(b, tk_operand(op, last - 1), lane), types);
    if (access.writes) memref_store(b, own, access.memref, index);
    MlirValue value = access.reads ? memref_load(b, access.memref, index) : own;
    if (extras && access.reads) {
      scf_yield(b, TK_VALUES(value));
      scf_else(b, branch);
      scf_yield(b, TK_VALUES(own));
      value = tk_result(branch, 0);
    }
    if (extras) tk_move_after(b, branch);
    if (access.reads) TK_PUSH(b->arena, loaded, value);
  }
  return loaded;
}

static MlirValue scalarize_reduction(tk_builder *b, MlirOperation op) {
  static const char *const kinds[] = {"add",     "mul",      "minui",   "minsi", "maxui",
                                      "maxsi",   "and",      "or",      "xor",   "minnumf",
                                      "maxnumf", "minimumf", "maximumf"};
  int k = 0;
  while (tk_parse_attr(b, tk_format(b->arena, "#vector.kind<%s>", kinds[k])).ptr !=
         tk_attribute(op, "kind").ptr)
    k++;
  const char *suffix = strlen(kinds[k]) > 3                          ? ""
                       : mlirTypeIsAFloat(tk_type(tk_result(op, 0))) ? "f"
                                                                     : "i";
  const char *name = tk_format(b->arena, "arith.%s%s", kinds[k], suffix);
  tk_values parts =
      tk_join(b, tk_operands(b->arena, op, 1), spread(b, TK_VALUES(tk_operand(op, 0))));
  MlirValue total = TK_AT(parts, 0);
  for (int i = 1; i < parts.count; i++) total = tk_binary(b, name, total, TK_AT(parts, i));
  return total;
}

static int64_t first_of(MlirOperation op, const char *array) {
  return mlirIntegerAttrGetValueInt(mlirArrayAttrGetElement(tk_attribute(op, array), 0));
}

// The position of a vector.extract or vector.insert, whose last operand it is when dynamic.
static MlirValue is_position(tk_builder *b, MlirOperation op, int64_t lane) {
  int64_t position = tk_integers_of(b->arena, op, "static_position").items[0];
  if (position != TK_DYNAMIC) return arith_int(b, b->bool_type, position == lane);
  return arith_cmpi_int(b, TK_EQ, tk_operand(op, tk_operand_count(op) - 1), lane);
}

// One lane of an op that only arranges scalars; null for any other op.
static MlirValue arranged_lane(tk_builder *b, MlirOperation op, int64_t lane) {
  if (tk_is(op, "vector.step")) return arith_index(b, lane);
  if (tk_is(op, "vector.constant_mask"))
    return arith_int(b, b->bool_type,
                     lane < tk_integers_of(b->arena, op, "mask_dim_sizes").items[0]);
  MlirValue first = tk_operand(op, 0);
  if (tk_is(op, "vector.broadcast"))
    return lane_of(b, first, tk_lanes(tk_type(first)) > 1 ? lane : 0);
  if (tk_is(op, "vector.create_mask")) return arith_cmpi_int(b, TK_SGT, first, lane);
  if (tk_is(op, "vector.extract_strided_slice"))
    return lane_of(b, first, first_of(op, "offsets") + lane);
  if (tk_is(op, "vector.insert_strided_slice")) {
    int64_t inner = lane - first_of(op, "offsets");
    return inner >= 0 && inner < tk_lanes(tk_type(first)) ? lane_of(b, first, inner)
                                                          : lane_of(b, tk_operand(op, 1), lane);
  }
  if (tk_is(op, "vector.insert")) {
    MlirValue here = is_position(b, op, lane);
    return arith_select(b, here, first, lane_of(b, tk_operand(op, 1), lane));
  }
  if (tk_is(op, "vector.interleave")) return lane_of(b, tk_operand(op, (int)(lane % 2)), lane / 2);
  if (!tk_is(op, "vector.shuffle")) return (MlirValue){0};
  int64_t from = tk_integers_of(b->arena, op, "mask").items[lane], split = tk_lanes(tk_type(first));
  return from >= split ? lane_of(b, tk_operand(op, 1), from - split)
                       : lane_of(b, first, from < 0 ? 0 : from);
}

static bool scalarize_vector_op(tk_builder *b, MlirOperation op) {
  tk_values results = tk_results(b->arena, op), scalars = {0};
  if (tk_access_of(op).memref.ptr) {
    scalars = scalarize_access(b, op, tk_access_of(op));
  } else if (tk_is(op, "vector.reduction")) {
    TK_PUSH(b->arena, scalars, scalarize_reduction(b, op));
  } else if (tk_is(op, "vector.to_elements")) {
    scalars = spread(b, TK_VALUES(tk_operand(op, 0)));
  } else if (tk_is(op, "vector.extract")) {
    scalars = spread(b, TK_VALUES(tk_operand(op, 0)));
    for (int lane = 1; lane < scalars.count; lane++)
      TK_AT(scalars, 0) =
          arith_select(b, is_position(b, op, lane), TK_AT(scalars, lane), TK_AT(scalars, 0));
  } else {
    for (int64_t lane = 0; results.count == 1 && lane < tk_lanes(tk_type(TK_AT(results, 0)));
         lane++)
      TK_PUSH(b->arena, scalars, arranged_lane(b, op, lane));
    if (scalars.count == 0 || !TK_AT(scalars, 0).ptr)
      return tk_error(op, "%s cannot be turned into scalars", tk_name(op));
  }
  regroup(b, results, scalars);
  tk_erase(b, op);
  return true;
}

static bool has_vectors(tk_builder *b, MlirOperation op) {
  tk_values values = tk_join(b, tk_operands(b->arena, op, 0), tk_results(b->arena, op));
  TK_EACH (value, values)
    if (is_vector(value)) return true;
  return false;
}

static bool has_index_vectors(tk_builder *b, MlirOperation op) {
  tk_values values = tk_join(b, tk_operands(b->arena, op, 0), tk_results(b->arena, op));
  TK_EACH (value, values)
    if (is_vector(value) && mlirTypeIsAIndex(tk_scalar_type(tk_type(value)))) return true;
  return false;
}

// An aligned access of fours of 16 or 32 bits, to a buffer that is not declared as the words of its
// atomics.
static bool is_vulkan_quad(tk_arena *arena, MlirOperation op) {
  if ((!tk_is(op, "vector.load") && !tk_is(op, "vector.store")) || !tk_has(op, "alignment"))
    return false;
  tk_access access = tk_access_of(op);
  MlirType type = tk_type(access.reads ? tk_result(op, 0) : tk_operand(op, 0));
  tk_ops users = tk_users(arena, access.memref);
  TK_EACH (user, users)
    if (tk_is_atomic(user)) return false;
  int bits = tk_bit_width(type);
  return tk_lanes(type) % 4 == 0 && (bits == 16 || bits == 32) &&
         tk_integer_of(op, "alignment") >= 4 * bits / 8 && !tk_definer(access.memref).ptr;
}

// LLVM has every vector, but only a scalar index can be narrowed. OpenCL C has vector arithmetic,
// loads and stores, but no masks and few ways to arrange lanes.
static bool is_native(tk_builder *b, const tk_target *target, MlirOperation op) {
  if (target->backend == TK_CUDA || target->backend == TK_ROCM)
    return !has_index_vectors(b, op) && !tk_is(op, "vector.create_mask");
  if (target->backend == TK_VULKAN)
    return is_vulkan_quad(b->arena, op) ||
           (tk_is(op, "vector.extract") && tk_operand_count(op) == 1 &&
            tk_is(tk_definer(tk_operand(op, 0)), "vector.load"));
  if (target->backend != TK_OPENCL) return false;
  if (tk_is(op, "vector.extract")) return tk_operand_count(op) == 1;
  return !tk_starts_with(tk_name(op), "vector.") || tk_is(op, "vector.load") ||
         tk_is(op, "vector.store") || tk_is(op, "vector.fma") || tk_is(op, "vector.broadcast");
}

static bool scalarize(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  // A tile's sums must stay in their registers from one iteration to the next.
  bool has_sums = tk_find(kernel, tk_is_warpgroup_op).ptr;
  TK_EACH (op, ops) {
    if (!has_vectors(b, op) || tk_is(op, "arith.constant") || tk_is(op, "vector.from_elements"))
      continue;
    bool carries = tk_is(tk_is(op, "scf.yield") ? tk_parent(op) : op, "scf.for");
    bool is_long = has_sums && (carries || tk_is(op, "arith.addf"));
    if (!is_long && is_native(b, &run->target, op)) continue;
    tk_move_before(b, op);
    if (tk_is(op, "ub.poison"))
      tk_replace(b, op, TK_VALUES(arith_zero(b, tk_type(tk_result(op, 0)))));
    else if (tk_starts_with(tk_name(op), "scf."))
      scalarize_control(b, op);
    else if (!tk_starts_with(tk_name(op), "vector.") || tk_is(op, "vector.fma"))
      scalarize_elementwise(b, op);
    else if (!scalarize_vector_op(b, op))
      return false;
  }
  tk_tidy(run, kernel);
  return true;
}

const tk_pass tk_scalarize_pass = {.name = "tk-scalarize",
                                   .summary = "Replace each vector by its scalars",
                                   .on_kernel = scalarize};
