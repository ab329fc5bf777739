// Leaves one addition for each address in a pipeline's main loop. An index becomes a part that is
// computed before the loop, a part that moves with the loop and that its neighbours share, and a
// constant for the instruction itself:
//   for %k { B[(32 * %k + %r) * %N + %c];  B[(32 * %k + %r + 8) * %N + %c] }
//     =>  %b0 = %r * %N + %c;  %b1 = (%r + 8) * %N + %c
//         for %k { %m = 32 * %k * %N;  B[%b0 + %m];  B[%b1 + %m] }
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/passes.h"
#include "passes/tiles/main_loops.h"

// The constant is `fixed`'s.
typedef struct {
  tk_linear fixed, moving;
} parts;

typedef struct {
  tk_builder before, within;  // the loop, and the access
  MlirOperation loop;
} splitter;

static bool is_zero(tk_linear form) { return form.terms.count == 0 && form.constant == 0; }

static void add_product(tk_builder *b, tk_linear *sum, int64_t scale, tk_linear form,
                        MlirValue factor) {
  if (is_zero(form)) return;
  MlirValue product = index_mul(b, tk_emit_linear(b, form), factor);
  TK_PUSH(b->arena, sum->terms, (tk_linear_term){product, scale});
}

// The operand of a product that stays the same, as a row's length does; or -1.
static int fixed_factor(const splitter *s, MlirOperation op) {
  for (int i = 0; i < 2 && tk_is(op, "arith.muli"); i++)
    if (!tk_defined_inside(tk_operand(op, i), s->loop)) return i;
  return -1;
}

static parts parts_of(splitter *s, MlirValue index) {
  tk_linear form = tk_linear_of(s->before.arena, index);
  parts found = {{.constant = form.constant}};
  TK_EACH (term, form.terms) {
    MlirOperation op = tk_definer(term.value);
    bool moves = tk_defined_inside(term.value, s->loop);
    int factor = moves ? fixed_factor(s, op) : -1;
    if (factor < 0) {
      tk_linear *part = moves ? &found.moving : &found.fixed;
      TK_PUSH(s->before.arena, part->terms, term);
      continue;
    }
    parts inner = parts_of(s, tk_operand(op, !factor));
    add_product(&s->before, &found.fixed, term.coefficient, inner.fixed, tk_operand(op, factor));
    add_product(&s->within, &found.moving, term.coefficient, inner.moving, tk_operand(op, factor));
  }
  return found;
}

static void split_index(splitter *s, MlirOperation op, int position) {
  tk_move_before(&s->before, s->loop);
  tk_move_before(&s->within, op);
  parts p = parts_of(s, tk_operand(op, position));
  if (p.moving.terms.count == 0) return;
  int64_t constant = p.fixed.constant;
  p.fixed.constant = 0;
  MlirValue fixed = tk_emit_linear(&s->before, p.fixed);
  MlirValue sum = index_add(&s->within, fixed, tk_emit_linear(&s->within, p.moving));
  mlirOperationSetOperand(op, position,
                          index_add(&s->within, sum, arith_index(&s->within, constant)));
}

// A copy that stays a loop has too many addresses for the registers that the accumulators leave.
static bool is_in_rolled_copy(MlirOperation op, MlirOperation loop) {
  return tk_enclosing(op, "tk.fetch").ptr && tk_enclosing(op, "scf.for").ptr != loop.ptr;
}

static bool hoist_addresses(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  if (run->target.backend == TK_CPU) return true;
  tk_ops loops = tk_open_main_loops(b, kernel);
  TK_EACH (loop, loops) {
    splitter s = {*b, *b, loop};
    tk_ops ops = tk_collect(b->arena, loop, NULL);
    TK_EACH (op, ops) {
      tk_access access = tk_access_of(op);
      if (access.memref.ptr && tk_is_flat(access.memref) && !tk_is_local(access.memref) &&
          !is_in_rolled_copy(op, loop))
        split_index(&s, op, access.first_index);
    }
  }
  if (loops.count) tk_erase_dead(b, kernel);
  return true;
}

const tk_pass tk_hoist_addresses_pass = {
    .name = "tk-hoist-addresses",
    .summary = "Compute what is fixed in the addresses of a pipeline's main loop outside it",
    .on_kernel = hoist_addresses};
