// Atomics for the targets that LLVM serves. Upstream's own order all memory for the whole system,
// which costs a GPU its caches, and its loop takes neither floats nor a body with branches.
#include "passes/gpu/atomics.h"
#include "passes/gpu/lowering.h"

enum { MONOTONIC = 2 };

// In the order of LLVM::AtomicBinOp, with gaps for what tk does not use.
static const char *const operations[] = {"assign", "addi", "",     "andi", "",     "ori",
                                         "xori",   "maxs", "mins", "maxu", "minu", "addf"};

static MlirAttribute monotonic(tk_builder *b) { return tk_i64_attr(b->context, MONOTONIC); }

static MlirValue load(tk_builder *b, MlirValue address, MlirType type, MlirAttribute scope) {
  return TK_VALUE(b, type, "llvm.load", TK_VALUES(address),
                  .attributes =
                      TK_ATTRIBUTES({"ordering", monotonic(b)}, {"syncscope", scope},
                                    {"alignment", tk_i64_attr(b->context, tk_byte_size(type))}));
}

// It compares bits, so that it ends on a NaN and tells the zeros apart. An update that changes
// nothing, as most of a maximum's do, needs no swap.
static MlirValue swap_until_done(tk_builder *b, MlirOperation generic, MlirValue address,
                                 MlirAttribute scope) {
  MlirType type = tk_type(tk_result(generic, 0)), bits = tk_integer_type(b, tk_bit_width(type));
  MlirValue first = load(b, address, bits, scope);
  MlirBlock attempt = tk_new_block(b, TK_TYPES(bits)), again = tk_new_block(b, TK_TYPES(bits));
  MlirOperation loop = TK_OP(b, "scf.while", TK_VALUES(first), TK_TYPES(bits), .regions = 2,
                             .blocks = {attempt, again});
  tk_move_to_start(b, attempt);
  MlirValue expected = tk_argument(attempt, 0);
  MlirValue next = tk_take_update(b, generic, tk_convert(b, "arith.bitcast", expected, type));
  next = tk_convert(b, "arith.bitcast", next, bits);
  MlirOperation branch = scf_if(b, arith_cmpi(b, TK_EQ, next, expected), TK_TYPES(bits));
  scf_yield(b, TK_VALUES(expected));
  scf_else(b, branch);
  MlirValue outcome = TK_VALUE(b, llvm_struct_type(b, TK_TYPES(bits, b->bool_type)), "llvm.cmpxchg",
                               TK_VALUES(address, expected, next),
                               .attributes = TK_ATTRIBUTES({"success_ordering", monotonic(b)},
                                                           {"failure_ordering", monotonic(b)},
                                                           {"syncscope", scope}));
  scf_yield(b, TK_VALUES(llvm_extractvalue(b, outcome, 0)));
  tk_move_after(b, branch);
  MlirValue seen = tk_result(branch, 0);
  TK_OP(b, "scf.condition", TK_VALUES(arith_cmpi(b, TK_NE, seen, expected), seen));
  tk_move_to_start(b, again);
  scf_yield(b, TK_VALUES(tk_argument(again, 0)));
  tk_move_after(b, loop);
  return tk_convert(b, "arith.bitcast", tk_result(loop, 0), type);
}

static int operation_of(MlirOperation atomic) {
  for (int i = 0; i < TK_COUNT(operations); i++)
    if (tk_equal(operations[i], tk_atomic_kind(atomic))) return i;
  return -1;
}

void tk_lower_atomic(tk_builder *b, MlirOperation atomic, const char *scope_name) {
  if (tk_is(atomic, "memref.atomic_rmw") && operation_of(atomic) < 0)
    atomic = tk_make_generic(b, atomic);
  tk_move_before(b, atomic);
  tk_access access = tk_access_of(atomic);
  MlirType type = tk_type(tk_result(atomic, 0));
  MlirValue address = llvm_getelementptr(b, tk_pointer_to(b, access.memref), type,
                                         tk_operand(atomic, access.first_index));
  MlirAttribute scope = scope_name ? tk_string_attr(b->context, scope_name) : (MlirAttribute){0};
  MlirValue old =
      tk_region_count(atomic)
          ? swap_until_done(b, atomic, address, scope)
          : TK_VALUE(b, type, "llvm.atomicrmw", TK_VALUES(address, tk_operand(atomic, 0)),
                     .attributes =
                         TK_ATTRIBUTES({"bin_op", tk_i64_attr(b->context, operation_of(atomic))},
                                       {"ordering", monotonic(b)}, {"syncscope", scope}));
  tk_replace(b, atomic, TK_VALUES(old));
}
