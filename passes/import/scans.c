// The ops that go along each row of a tensor: a scan, and one round of a Fourier transform.
#include "dialect/foreign.h"
#include "passes/import/buffers.h"
#include "passes/math/accumulators.h"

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

// The rows run in parallel, and each in order. The second result is each row's last element.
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
  tk_values extents = tk_held_extents(b, input);
  tk_held output = tk_new_buffer(b, tk_type(tk_result(op, 0)), extents);
  tk_held last = wants_last ? tk_buffer_to_update(s, op, 2) : tk_held_of(s, tk_operand(op, 2));
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1), length = TK_AT(extents, along);

  if (!tk_is_constant_equal(length, 0)) {
    if (tk_static_extent(input.memref, along) == TK_DYNAMIC)
      scf_if(b, arith_cmpi(b, TK_SGT, length, zero), (tk_types){0});
    tk_values at = tk_open_loops(b, extents, along), row = tk_with(b, at, along, (MlirValue){0});
    MlirValue first = is_inclusive ? memref_load(b, input.memref, tk_with(b, at, along, zero))
                                   : memref_load(b, last.memref, row);
    memref_store(b, first, output.memref, tk_with(b, at, along, zero));
    MlirOperation loop = scf_for(b, one, length, one, TK_VALUES(first));
    MlirValue i = tk_loop_index(loop), from = is_inclusive ? i : index_sub(b, i, one);
    MlirValue element = memref_load(b, input.memref, tk_with(b, at, along, from));
    MlirValue next = tk_apply_region(b, op, TK_VALUES(tk_argument(tk_body(loop), 1), element));
    memref_store(b, next, output.memref, tk_with(b, at, along, i));
    scf_yield(b, TK_VALUES(next));
    tk_move_after(b, loop);
    if (wants_last) memref_store(b, tk_result(loop, 0), last.memref, row);
    tk_carry_in_f32(b, loop);
  }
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
