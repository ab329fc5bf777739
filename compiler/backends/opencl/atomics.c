// Atomics: OpenCL's own, and a loop that compares and swaps for those that --tk-expand-atomics has
// spelled out.
#include "compiler/backends/opencl/printer.h"

static const struct {
  const char *kind, *built_in;
  bool is_signed, is_extended;
} built_ins[] = {
    {"assign", "xchg"},
    {"addi", "add"},
    {"andi", "and", .is_extended = true},
    {"ori", "or", .is_extended = true},
    {"xori", "xor", .is_extended = true},
    {"maxs", "max", .is_signed = true, .is_extended = true},
    {"mins", "min", .is_signed = true, .is_extended = true},
    {"maxu", "max", .is_extended = true},
    {"minu", "min", .is_extended = true},
};

static const char *prefix_for(opencl_printer *p, opencl_type word, bool is_extended) {
  if (word.bits == 32) return "atomic";
  opencl_require_extension(p, is_extended ? "cl_khr_int64_extended_atomics"
                                          : "cl_khr_int64_base_atomics");
  return "atom";
}

static const char *pointer_to(opencl_printer *p, MlirOperation op, opencl_type type) {
  return tk_format(p->arena, "%s %s *", opencl_space_of(tk_access_of(op).memref),
                   opencl_type_name(p, type));
}

static const char *address_as(opencl_printer *p, MlirOperation op, opencl_type type) {
  const char *address = opencl_address_of(p, op, 0);
  if (type.kind == opencl_scalar_type(tk_type(tk_result(op, 0))).kind) return address;
  return tk_format(p->arena, "(%s)(%s)", pointer_to(p, op, type), address);
}

static bool print_built_in(opencl_printer *p, MlirOperation op) {
  opencl_expression x = opencl_scalar_of(p, tk_operand(op, 0));
  int k = 0;
  while (k < TK_COUNT(built_ins) && !tk_equal(built_ins[k].kind, tk_atomic_kind(op))) k++;
  if (k == TK_COUNT(built_ins) || x.type.bits < 32)
    return tk_error(op, "OpenCL has no atomic %s on %s; run --tk-expand-atomics",
                    tk_atomic_kind(op), tk_spell(tk_type(tk_result(op, 0))).text);
  opencl_type word =
      opencl_as_kind(x.type, built_ins[k].is_signed ? OPENCL_SIGNED : OPENCL_UNSIGNED);
  opencl_expression old = {word, tk_format(p->arena, "%s_%s(%s, %s)",
                                           prefix_for(p, word, built_ins[k].is_extended),
                                           built_ins[k].built_in, address_as(p, op, word),
                                           opencl_reinterpret(p, x, word).text)};
  if (!tk_is_used(tk_result(op, 0))) {
    opencl_line(p, "%s;", old.text);
    return true;
  }
  old = opencl_reinterpret(p, old, x.type);
  opencl_bind(p, tk_result(op, 0), opencl_declare(p, (opencl_pieces){&old, 1, 0}));
  return true;
}

// An element of 8 or 16 bits is swapped with the aligned word around it, so the loop also goes
// round when a neighbour has changed. Buffers and shared arrays are whole words.
static void print_word_address(opencl_printer *p, MlirOperation op, opencl_type word,
                               bool is_part) {
  const char *pointer = pointer_to(p, op, word);
  if (!is_part) {
    opencl_line(p, "%sat = %s;", pointer, address_as(p, op, word));
    return;
  }
  const char *bytes = pointer_to(p, op, (opencl_type){OPENCL_UNSIGNED, 8, 1});
  opencl_line(p, "%spart = (%s)(%s);", bytes, bytes, opencl_address_of(p, op, 0));
  opencl_line(p, "uint shift = (size_t)part %% 4 * 8;");
  opencl_line(p, "%sat = (%s)(part - shift / 8);", pointer, pointer);
}

// The first read adds zero: OpenCL 1.2 has no atomic load, and a plain one would race. Bits are
// compared, so a NaN ends the loop too. The body has no effects, so these loops never nest.
static bool print_swapping_loop(opencl_printer *p, MlirOperation op) {
  MlirBlock body = tk_body(op);
  opencl_pieces variable = opencl_declare(p, opencl_split(p, tk_type(tk_result(op, 0))));
  opencl_expression old = variable.items[0];
  bool is_part = old.type.bits < 32;
  opencl_expression word = {{OPENCL_UNSIGNED, is_part ? 32 : old.type.bits, 1}, "word"};
  const char *prefix = prefix_for(p, word.type, false);
  opencl_bind(p, tk_result(op, 0), variable);
  opencl_bind(p, tk_argument(body, 0), variable);

  opencl_line(p, "{");
  print_word_address(p, op, word.type, is_part);
  opencl_line(p, "%s word, seen = %s_add(at, 0);", opencl_type_name(p, word.type), prefix);
  opencl_line(p, "do {");
  opencl_line(p, "word = seen;");
  opencl_line(p, "%s = %s;", old.text,
              is_part ? "word >> shift" : opencl_reinterpret(p, word, old.type).text);
  if (!opencl_print_block(p, body)) return false;
  opencl_expression next = opencl_scalar_of(p, tk_operand(mlirBlockGetTerminator(body), 0));
  next = is_part ? OPENCL_FILL(p, word.type, "word ^ ((uint)($0 ^ $1) << shift)", old, next)
                 : opencl_reinterpret(p, next, word.type);
  opencl_line(p, "seen = %s_cmpxchg(at, word, %s);", prefix, next.text);
  opencl_line(p, "} while (seen != word);");
  opencl_line(p, "}");
  return true;
}

bool opencl_print_atomic(opencl_printer *p, MlirOperation op) {
  if (tk_equal(opencl_space_of(tk_access_of(op).memref), "private"))
    return tk_error(op, "OpenCL has no atomics on a thread's own storage; run --tk-expand-atomics");
  return tk_is(op, "memref.atomic_rmw") ? print_built_in(p, op) : print_swapping_loop(p, op);
}
