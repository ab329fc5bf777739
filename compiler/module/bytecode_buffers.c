// The bytecode of the buffers that outlast a program: constants, state, and the results of setups.
#include "compiler/module/bytecode.h"
#include "passes/analysis/signature.h"

static int level_in(MlirOperation op, const char *name) {
  return tk_has(op, name) && (uint64_t)tk_integer_of(op, name) < TK_SETUP_LEVELS
             ? (int)tk_integer_of(op, name)
             : -1;
}

tk_setups tk_find_setups(tk_arena *arena, MlirOperation function) {
  tk_setups setups = {0};
  TK_EACH_OP (op, tk_body(function)) {
    int level = level_in(op, "tk.setup");
    if (level >= 0 && !setups.regions[level].ptr && !tk_result_count(op))
      setups.regions[level] = op;
  }
  TK_EACH_OP (op, tk_body(function)) {
    int level = level_in(op, "tk.kept");
    if (level < 0 || !setups.regions[level].ptr || tk_operand_count(op)) continue;
    tk_instruction *kept = TK_NEW(arena, tk_instruction, 1);
    *kept = (tk_instruction){TK_OP_KEPT, .a = (uint16_t)setups.sizes[level].count,
                             .b = (uint16_t)level};
    tk_map_put(arena, &setups.kept, op.ptr, kept);
    TK_PUSH(arena, setups.sizes[level], tk_byte_size(tk_type(tk_result(op, 0))));
  }
  return setups;
}

int tk_add_temporary(tk_assembly *p, MlirValue memref) {
  int buffer = tk_passed_count(p->function) + p->temporaries++;
  tk_assign(p, memref, buffer);
  return buffer;
}

bool tk_write_kept(tk_assembly *p, MlirOperation op) {
  if (tk_is(op, "gpu.dealloc"))
    return tk_map_get(&p->setups->kept, tk_definer(tk_operand(op, 0)).ptr);
  const tk_instruction *kept = tk_map_get(&p->setups->kept, op.ptr);
  if (kept) tk_put(p, TK_OP_KEPT, tk_add_temporary(p, tk_result(op, 0)), kept->a, kept->b, 0);
  return kept;
}

static int position_of(MlirValue parameter) {
  return (int)mlirBlockArgumentGetArgNumber(parameter);
}

// Those of the op and the ops in it, once for each use.
static tk_values constants_of(const tk_assembly *p, MlirOperation op) {
  tk_values constants = {0};
  tk_ops ops = tk_collect(p->arena, op, NULL);
  TK_PUSH(p->arena, ops, op);
  TK_EACH (user, ops) {
    if (tk_is_view(user) || !tk_map_get(&p->needed, user.ptr)) continue;
    for (int i = 0; i < tk_operand_count(user); i++) {
      MlirValue root = tk_root_buffer(tk_operand(user, i));
      if (tk_argument_owner(root).ptr == p->function.ptr &&
          tk_initial_elements(p->function, position_of(root)).ptr)
        TK_PUSH(p->arena, constants, root);
    }
  }
  return constants;
}

bool tk_fetch_constants(tk_assembly *p, MlirOperation op) {
  tk_values constants = constants_of(p, op);
  TK_EACH (constant, constants) {
    if (tk_map_get(&p->numbers, constant.ptr)) continue;
    int number = tk_number_constant(p->w, p->function, position_of(constant));
    if (number < 0) return false;
    tk_put(p, TK_OP_DATA, tk_add_temporary(p, constant), number, 0, 0);
  }
  return true;
}

void tk_note_last_readers(tk_assembly *p) {
  TK_EACH_OP (op, tk_body(p->setup)) {
    tk_values constants = constants_of(p, op);
    TK_EACH (constant, constants) tk_map_put(p->arena, &p->last_readers, constant.ptr, op.ptr);
  }
}

void tk_free_constants(tk_assembly *p, MlirOperation op) {
  tk_values constants = constants_of(p, op);
  TK_EACH (constant, constants) {
    if (tk_map_get(&p->last_readers, constant.ptr) != op.ptr) continue;
    tk_map_put(p->arena, &p->last_readers, constant.ptr, NULL);
    tk_put(p, TK_OP_FREE, 0, tk_number_of(p, constant), 0, 0);
  }
}
