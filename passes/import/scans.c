// The ops that go along each row of a tensor: a scan, and one round of a Fourier transform.
#include "dialect/foreign.h"
#include "dialect/order.h"
#include "passes/import/buffers.h"

static bool is_scan(MlirOperation op) {
  if (!tk_takes_tensors(op, 1, 1, 2)) return false;
  MlirValue input = tk_operand(op, 0);
  MlirType element = tk_element_type(input);
  return tk_dimension_of(op, input) >= 0 && tk_rank(tk_operand(op, 1)) == tk_rank(input) &&
         tk_rank(tk_operand(op, 2)) == tk_rank(input) - 1 &&
         tk_same_type(tk_element_type(tk_operand(op, 1)), element) &&
         tk_same_type(tk_element_type(tk_operand(op, 2)), element) &&
         tk_has_region(op, TK_TYPES(element, element), element);
}

// The name of the op that is all the region does, if that is associative; else NULL.
static const char *associative_op(tk_arena *arena, MlirOperation op) {
  MlirBlock region = tk_body(op);
  MlirOperation only = tk_first(region), yield = tk_next(only);
  if (!yield.ptr || tk_next(yield).ptr || tk_operand_count(only) != 2) return NULL;
  const char *name = tk_combining_op(arena, tk_argument(region, 0), tk_operand(yield, 0));
  return name && tk_is(only, name) && tk_is_used(tk_argument(region, 1)) ? name : NULL;
}

// An exclusive scan is the inclusive one of `start` and the elements after it.
static MlirValue load_element(tk_builder *b, MlirValue input, MlirValue start, tk_values at,
                              int along) {
  if (!start.ptr) return memref_load(b, input, at);
  MlirValue i = TK_AT(at, along);
  MlirOperation branch =
      scf_if(b, arith_cmpi_int(b, TK_SGT, i, 0), TK_TYPES(tk_element_type(input)));
  MlirValue before = index_sub(b, i, arith_index(b, 1));
  scf_yield(b, TK_VALUES(memref_load(b, input, tk_with(b, at, along, before))));
  scf_else(b, branch);
  scf_yield(b, TK_VALUES(memref_load(b, start, tk_with(b, at, along, (MlirValue){0}))));
  tk_move_after(b, branch);
  return tk_result(branch, 0);
}

// The body yields the element, and whether that is the row's first.
static void add_step(tk_builder *b, MlirOperation op, MlirOperation stage, MlirType element) {
  MlirBlock step = tk_add_combiner(b, stage, TK_TYPES(element));
  MlirOperation branch =
      scf_if(b, mlirBlockAddArgument(step, b->bool_type, b->loc), TK_TYPES(element));
  scf_yield(b, TK_VALUES(tk_argument(step, 1)));
  scf_else(b, branch);
  scf_yield(
      b, TK_VALUES(tk_apply_region(b, op, TK_VALUES(tk_argument(step, 0), tk_argument(step, 1)))));
  tk_move_after(b, branch);
  tk_yield(b, TK_VALUES(tk_result(branch, 0)));
}

static void add_scan(tk_buffers *s, MlirOperation op, MlirValue start, MlirValue output,
                     int along) {
  tk_builder *b = s->b;
  const char *combining = associative_op(b->arena, op);
  MlirOperation stage = tk_begin_stage(s->in, "scan", TK_VALUES(output), TK_NO_VALUES);
  tk_set_order(stage, (tk_order){combining ? TK_SCAN : TK_FOLD, along, .keeps_all = true});
  tk_values at = tk_arguments(b->arena, tk_body(stage), 0), yielded = {0};
  TK_PUSH(b->arena, yielded, load_element(b, tk_memref_of(s, tk_operand(op, 0)), start, at, along));
  if (!combining) TK_PUSH(b->arena, yielded, arith_cmpi_int(b, TK_EQ, TK_AT(at, along), 0));
  tk_yield(b, yielded);
  if (!combining) {
    add_step(b, op, stage, tk_element_type(output));
  } else if (tk_reduction_of_op(combining)[0]) {
    tk_set(stage, "reduce", tk_string_attr(b->context, tk_reduction_of_op(combining)));
  } else {
    MlirBlock combiner = tk_add_combiner(b, stage, TK_TYPES(tk_element_type(output)));
    mlirOperationSetOperands(stage, 1, &output);  // with no `init`
    tk_yield(b, TK_VALUES(tk_apply_region(b, op, tk_arguments(b->arena, combiner, 0))));
  }
  tk_move_after(b, stage);
}

// An empty row leaves what was there.
static void copy_last_elements(tk_buffers *s, tk_held from, int along, MlirValue to) {
  tk_builder *b = s->b;
  MlirValue length = tk_held_extent(b, from, along);
  if (tk_is_constant_equal(length, 0)) return;
  if (tk_static_extent(from.memref, along) == TK_DYNAMIC)
    scf_if(b, arith_cmpi_int(b, TK_SGT, length, 0), (tk_types){0});
  MlirOperation stage = tk_begin_stage(s->in, "scan.last", TK_VALUES(to), TK_NO_VALUES);
  tk_values at = {0};
  for (int d = 0; d < tk_rank(from.memref); d++)
    TK_PUSH(b->arena, at,
            d == along ? index_sub(b, length, arith_index(b, 1))
                       : tk_argument(tk_body(stage), d - (d > along)));
  tk_end_stage(b, stage, TK_VALUES(memref_load(b, from.memref, at)));
}

// Nothing says that the region is associative, so any but a known one makes a fold. The second
// result is each row's last element.
//   inclusive:  Y[0] = X[0],   Y[i] = f(Y[i - 1], X[i])
//   exclusive:  Y[0] = start,  Y[i] = f(Y[i - 1], X[i - 1])
bool tk_import_scan(tk_buffers *s, MlirOperation op) {
  if (!is_scan(op)) return tk_refuse_form(op);
  tk_builder *b = s->b;
  tk_give_buffers_in(s, tk_body(op));
  tk_move_before(b, op);
  tk_held input = tk_held_of(s, tk_operand(op, 0));
  int along = tk_dimension_of(op, input.memref);
  bool is_inclusive = tk_flag_of(op, "inclusive", true), wants_last = tk_is_used(tk_result(op, 1));
  tk_require_alike(s, op, 0, 1, -1);
  tk_held output = tk_new_buffer(b, tk_type(tk_result(op, 0)), tk_held_extents(b, input));
  tk_held last = wants_last ? tk_buffer_to_update(s, op, 2) : tk_held_of(s, tk_operand(op, 2));
  add_scan(s, op, is_inclusive ? (MlirValue){0} : last.memref, output.memref, along);
  if (wants_last) copy_last_elements(s, output, along, last.memref);
  tk_hold(s, tk_result(op, 0), output);
  tk_hold(s, tk_result(op, 1), last);
  return true;
}

// --- Fourier transforms --------------------------------------------------------------------------

static bool is_fft(MlirOperation op, int64_t *round) {
  int inputs = tk_foreign_input_count(op);
  if ((inputs != 1 && inputs != 3) || tk_result_count(op) != 2) return false;
  MlirValue real = tk_result(op, 0);
  bool fits = tk_is_constant(tk_operand(op, 0), round) && *round > 0 && *round < 62 &&
              tk_rank(real) > 0 && mlirTypeIsAFloat(tk_element_type(real)) &&
              tk_same_type(tk_type(real), tk_type(tk_result(op, 1)));
  for (int i = 1; i < inputs; i++)
    fits &= mlirTypeIsARankedTensor(tk_type(tk_operand(op, i))) &&
            tk_rank(tk_operand(op, i)) == 1 &&
            tk_same_type(tk_element_type(tk_operand(op, i)), tk_element_type(real));
  return fits;
}

// exp(-i pi j / half), from the op's tables if it has them.
static void emit_twiddle(tk_buffers *s, MlirOperation op, MlirValue j, int64_t half,
                         MlirValue w[2]) {
  tk_builder *b = s->b;
  MlirType type = tk_element_type(tk_result(op, 0));
  if (tk_foreign_input_count(op) == 3) {
    for (int part = 0; part < 2; part++)
      w[part] = memref_load(b, tk_memref_of(s, tk_operand(op, 1 + part)), TK_VALUES(j));
    return;
  }
  MlirValue angle = tk_convert(b, "arith.index_cast", j, tk_integer_type(b, 64));
  angle = tk_convert(b, "arith.sitofp", angle, type);
  angle =
      tk_binary(b, "arith.mulf", angle, arith_float(b, type, -3.141592653589793 / (double)half));
  w[0] = TK_VALUE(b, type, "math.cos", TK_VALUES(angle));
  w[1] = TK_VALUE(b, type, "math.sin", TK_VALUES(angle));
}

// The butterflies of round r pair the elements that are 2^(r - 1) apart: (u, v) => (u + wv, u - wv)
bool tk_import_fft(tk_buffers *s, MlirOperation op) {
  int64_t round;
  if (!is_fft(op, &round)) return tk_refuse_form(op);
  tk_builder *b = s->b;
  int first = tk_foreign_input_count(op), along = tk_rank(tk_result(op, 0)) - 1;
  int64_t half = INT64_C(1) << (round - 1);
  tk_require_alike(s, op, first, first + 1, -1);
  tk_held in[2], out[2];
  for (int part = 0; part < 2; part++) {
    in[part] = tk_held_of(s, tk_operand(op, first + part));
    out[part] = tk_new_buffer(b, tk_type(in[part].memref), in[part].extents);
    tk_hold(s, tk_result(op, part), out[part]);
  }
  MlirOperation stage =
      tk_begin_stage(s->in, "fft", TK_VALUES(out[0].memref, out[1].memref), TK_NO_VALUES);
  tk_values at = tk_arguments(b->arena, tk_body(stage), 0);
  MlirValue i = TK_AT(at, along), apart = arith_index(b, half), j = index_rem(b, i, apart);
  MlirValue within = index_rem(b, i, arith_index(b, 2 * half));
  MlirValue low = index_add(b, index_sub(b, i, within), j), high = index_add(b, low, apart);
  MlirValue is_low = arith_cmpi(b, TK_SLT, within, apart), w[2], v[2], results[2];
  emit_twiddle(s, op, j, half, w);
  for (int part = 0; part < 2; part++)
    v[part] = memref_load(b, in[part].memref, tk_with(b, at, along, high));
  for (int part = 0; part < 2; part++) {
    MlirValue u = memref_load(b, in[part].memref, tk_with(b, at, along, low));
    MlirValue product = tk_binary(b, "arith.mulf", w[0], v[part]);
    product = tk_binary(b, part ? "arith.addf" : "arith.subf", product,
                        tk_binary(b, "arith.mulf", w[1], v[1 - part]));
    MlirValue sum = tk_binary(b, "arith.addf", u, product);
    results[part] = arith_select(b, is_low, sum, tk_binary(b, "arith.subf", u, product));
  }
  tk_end_stage(b, stage, TK_VALUES(results[0], results[1]));
  return true;
}
