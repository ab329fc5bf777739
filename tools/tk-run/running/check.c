#include "tools/tk-run/running/check.h"

#include <float.h>
#include <math.h>
#include <string.h>

// --- Tolerances ----------------------------------------------------------------------------------

typedef struct {
  double relative, absolute;
  size_t row;  // the length of the rows whose own scale may raise `absolute`; or 0
} tolerance;

// A guess at the most terms that one sum has: an extent, or an input's elements for each output.
static double longest_sum(const argument_list *arguments, const array *output) {
  double longest = 1;
  for (size_t i = 0; i < arguments->count; i++) {
    const array *a = &arguments->items[i].tensor;
    longest = fmax(longest, (double)a->count / fmax(1, (double)output->count));
    for (int d = 0; d < a->rank; d++) longest = fmax(longest, (double)a->shape[d]);
  }
  return longest;
}

// The rounding error of a sum grows with the root of its length. Only f32 comes to feel it: the
// narrow types accumulate in f32, and f64 has digits to spare.
static double default_relative(DLDataType type, double terms) {
  if (type.bits == 64) return 1e-10;
  if (type.bits == 32) return fmin(fmax(1e-4, 1e-6 * sqrt(terms)), 1e-2);
  if (type.bits < 16) return ldexp(1, -type_element(type)->fraction_bits);  // one step
  return type.code == kDLBfloat ? 2e-2 : 2e-3;
}

// Devices may flush denormals, but those of f16 and narrower types are ordinary numbers in f32:
// allow one step there.
static double least_absolute(DLDataType type) {
  if (type.bits == 64) return DBL_MIN;
  return fmax(tk_decode_float(type_element(type), 1), FLT_MIN);
}

// The median magnitude of the finite, nonzero elements, to the nearest power of two. Unlike the
// mean or the largest, a few huge elements cannot raise it until every error passes.
static double typical_magnitude(const array *a, size_t first, size_t end) {
  enum { LOWEST = DBL_MIN_EXP - DBL_MANT_DIG, EXPONENTS = DBL_MAX_EXP - LOWEST };
  size_t counts[EXPONENTS] = {0}, total = 0;
  for (size_t i = first; i < end; i++) {
    double value = array_real(a, i) * M_SQRT2;
    if (value == 0 || !isfinite(value)) continue;
    counts[ilogb(value) - LOWEST]++;
    total++;
  }
  size_t below = 0;
  for (int bin = 0; bin < EXPONENTS && total > 0; bin++) {
    below += counts[bin];
    if (2 * below >= total) return ldexp(1, bin + LOWEST);
  }
  return 0;
}

// Where terms cancel, an element is small but its error is that of its neighbours. So the absolute
// part follows the scale of the whole reference, be that 1e6 or 1e-6.
static tolerance choose_tolerance(const run_options *o, const argument_list *arguments,
                                  const array *want) {
  if (!type_is_float(want->type)) return (tolerance){0, 0};
  tolerance t = {o->rtol, o->atol};
  if (o->rtol < 0) t.relative = default_relative(want->type, longest_sum(arguments, want));
  if (o->atol < 0) t.absolute = t.relative * typical_magnitude(want, 0, want->count);
  if (o->atol < 0 && t.relative > 0) t.absolute = fmax(t.absolute, least_absolute(want->type));
  // In 16 bits there is no slack for rows far above that scale, as the first are under a causal
  // mask.
  enum { SHORTEST_ROW = 16 };
  if (o->atol < 0 && want->type.bits == 16 && want->rank > 1 &&
      want->shape[want->rank - 1] >= SHORTEST_ROW)
    t.row = (size_t)want->shape[want->rank - 1];
  return t;
}

// --- Comparing -----------------------------------------------------------------------------------

typedef struct {
  size_t wrong, both_nan;
  size_t first, worst;  // of the wrong elements
  double worst_error;   // of those, or of all if none is wrong
} comparison;

static double element_error(const array *got, const array *want, size_t i) {
  double a = array_real(got, i), b = array_real(want, i);
  if (!type_is_float(got->type))  // doubles cannot tell large integers apart
    return array_bits(got, i) == array_bits(want, i) ? 0 : fmax(1, fabs(a - b));
  if (a == b || (isnan(a) && isnan(b))) return 0;
  return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static comparison compare(const array *got, const array *want, tolerance t) {
  comparison c = {0};
  double absolute = t.absolute;
  for (size_t i = 0; i < got->count; i++) {
    if (t.row && i % t.row == 0)
      absolute = fmax(t.absolute, t.relative * typical_magnitude(want, i, i + t.row));
    double error = element_error(got, want, i), wanted = array_real(want, i);
    if (error == 0) {
      c.both_nan += isnan(wanted) != 0;
    } else if (isfinite(error) && error <= absolute + (t.relative * fabs(wanted))) {
      if (c.wrong == 0) c.worst_error = fmax(c.worst_error, error);
    } else {
      if (c.wrong++ == 0) c.first = i;
      if (c.first != i && error <= c.worst_error) continue;
      c.worst = i;
      c.worst_error = error;
    }
  }
  return c;
}

// --- Reporting -----------------------------------------------------------------------------------

static void print_tolerance(FILE *stream, DLDataType type, tolerance t) {
  if (type_is_float(type)) fprintf(stream, " (rtol %.3g, atol %.3g)", t.relative, t.absolute);
}

static void print_element(const char *which, const char *name, const array *got, const array *want,
                          size_t i) {
  char index[ARRAY_TEXT_SIZE], value[ARRAY_TEXT_SIZE], wanted[ARRAY_TEXT_SIZE];
  fprintf(stderr, "  %s: %s%s is %s, but the reference is %s (off by %.3g)\n", which, name,
          array_index_text(got, i, index), array_element_text(got, i, value),
          array_element_text(want, i, wanted), element_error(got, want, i));
}

static bool agrees(const char *name, const array *got, const array *want, tolerance t,
                   FILE *report) {
  comparison c = compare(got, want, t);
  if (c.wrong > 0) {
    fprintf(stderr, "check: %s differs in %zu of %zu elements", name, c.wrong, got->count);
    print_tolerance(stderr, got->type, t);
    fputc('\n', stderr);
    print_element("first", name, got, want, c.first);
    if (c.worst != c.first) print_element("worst", name, got, want, c.worst);
    return false;
  }
  fprintf(report, "check: %s ok, largest error %.3g", name, c.worst_error);
  print_tolerance(report, got->type, t);
  if (c.both_nan) fprintf(report, "; %zu of %zu elements are NaN in both", c.both_nan, got->count);
  fputc('\n', report);
  return true;
}

static tk_status compare_calls(call *checked, call *trusted, const run_options *o, FILE *report) {
  const argument_list *arguments = checked->arguments;
  size_t compared = 0, agreed = 0;
  for (size_t i = 0; i < arguments->count; i++) {
    if (!argument_is_written(&arguments->items[i])) continue;
    TRY(call_fetch(checked, i));
    TRY(call_fetch(trusted, i));
    const array *got = &checked->tensors[i].result, *want = &trusted->tensors[i].result;
    compared++;
    agreed +=
        agrees(arguments->items[i].name, got, want, choose_tolerance(o, arguments, want), report);
  }
  const char *name = tk_function_signature(checked->function)->name;
  if (compared == 0) fprintf(report, "check: %s writes no argument\n", name);
  return agreed == compared ? TK_OK : REFUSE("check failed: %s differs from its reference", name);
}

// tk may run a loop of the source's as it is written, or make it a reduction and round less.
static tk_status run_nearest(call *checked, reference *r, const run_options *o, call *trusted) {
  bool agree = true;
  TRY(reference_run(r, checked->arguments, o->repeat, trusted));
  if (reference_sums_in_loops(r)) TRY(check_agreement(checked, trusted, o, &agree));
  if (agree) return TK_OK;
  call_free(trusted);
  *trusted = (call){0};
  TRY(reference_widen_loops(r));
  return reference_run(r, checked->arguments, o->repeat, trusted);
}

tk_status check_call(call *checked, reference *r, const run_options *o, FILE *report) {
  call trusted = {0};
  tk_status status = tk_annotate(run_nearest(checked, r, o, &trusted), "the --check reference");
  if (!status) status = compare_calls(checked, &trusted, o, report);
  if (!status) reference_describe(r, report);
  call_free(&trusted);
  return status;
}

tk_status check_agreement(call *checked, call *trusted, const run_options *o, bool *agree) {
  const argument_list *arguments = checked->arguments;
  *agree = true;
  for (size_t i = 0; i < arguments->count && *agree; i++) {
    if (!argument_is_written(&arguments->items[i])) continue;
    TRY(call_fetch(checked, i));
    TRY(call_fetch(trusted, i));
    const array *got = &checked->tensors[i].result, *want = &trusted->tensors[i].result;
    if (got->count == 0 || memcmp(got->data, want->data, array_bytes(got)) == 0) continue;
    *agree = compare(got, want, choose_tolerance(o, arguments, want)).wrong == 0;
  }
  return TK_OK;
}
