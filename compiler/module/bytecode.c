// Compiles a host function to bytecode: its control flow, temporaries and launches.
#include "compiler/module/bytecode.h"

#include "dialect/host.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"

static bool write_block(tk_assembly *p, MlirBlock block);

// Makes the jump at this position lead to the next instruction.
static void land(tk_assembly *p, int jump) { TK_AT(p->code, jump).immediate = p->code.count; }

// Gives registers to the values that control flow carries, which are there only around host ops.
static tk_values carry(tk_assembly *p, tk_values values) {
  TK_EACH (value, values) {
    tk_assign(p, value, p->registers++);
    tk_map_put(p->arena, &p->late, value.ptr, value.ptr);
  }
  return values;
}

// Sets `to` from the op's operands, all at once, since they may be among those.
static void pass_on(tk_assembly *p, MlirOperation op, int first, tk_values to) {
  int copies = p->registers;
  for (int i = 0; i < to.count; i++)
    tk_put_value(p, TK_OP_MOVE, tk_number_of(p, tk_operand(op, first + i)), 0, 0);
  TK_EACH (value, to) tk_put(p, TK_OP_MOVE, tk_number_of(p, value), copies + value_at, 0, 0);
}

static bool write_yielding(tk_assembly *p, MlirBlock block, tk_values to) {
  if (!write_block(p, block)) return false;
  if (to.count) pass_on(p, mlirBlockGetTerminator(block), 0, to);
  return true;
}

static bool write_loop(tk_assembly *p, MlirOperation op) {
  bool is_unsigned = tk_has(op, "unsignedCmp");
  tk_values carried = carry(p, tk_arguments(p->arena, tk_body(op), 1));
  pass_on(p, op, 3, carried);
  int limit = tk_put_operand(p, op, 1, is_unsigned), step = tk_put_operand(p, op, 2, is_unsigned);
  int index = tk_put_value(p, TK_OP_MOVE, tk_put_operand(p, op, 0, is_unsigned), 0, 0);
  int top = p->code.count;
  int more = tk_put_value(p, is_unsigned ? TK_OP_LESS_UNSIGNED : TK_OP_LESS, index, limit, 0);
  int leave = tk_put(p, TK_OP_JUMP_UNLESS, 0, more, 0, 0);
  tk_assign(p, tk_loop_index(op), tk_put_narrowed(p, index, tk_type(tk_loop_index(op))));
  if (!write_yielding(p, tk_body(op), carried)) return false;
  tk_put(p, TK_OP_ADD, index, index, step, 0);
  tk_put(p, TK_OP_JUMP, 0, 0, 0, top);
  land(p, leave);
  TK_EACH (value, carried) tk_assign(p, tk_result(op, value_at), tk_number_of(p, value));
  return true;
}

static bool write_while(tk_assembly *p, MlirOperation op) {
  tk_values before = carry(p, tk_arguments(p->arena, tk_body(op), 0));
  tk_values after = carry(p, tk_arguments(p->arena, tk_block(op, 1), 0));
  MlirOperation condition = mlirBlockGetTerminator(tk_body(op));
  pass_on(p, op, 0, before);
  int top = p->code.count;
  if (!write_block(p, tk_body(op))) return false;
  pass_on(p, condition, 1, after);
  int leave = tk_put(p, TK_OP_JUMP_UNLESS, 0, tk_number_of(p, tk_operand(condition, 0)), 0, 0);
  if (!write_yielding(p, tk_block(op, 1), before)) return false;
  tk_put(p, TK_OP_JUMP, 0, 0, 0, top);
  land(p, leave);
  TK_EACH (value, after) tk_assign(p, tk_result(op, value_at), tk_number_of(p, value));
  return true;
}

static bool write_branch(tk_assembly *p, MlirOperation op) {
  tk_values results = carry(p, tk_results(p->arena, op));
  int skip = tk_put(p, TK_OP_JUMP_UNLESS, 0, tk_number_of(p, tk_operand(op, 0)), 0, 0);
  if (!write_yielding(p, tk_body(op), results)) return false;
  int leave = tk_put(p, TK_OP_JUMP, 0, 0, 0, 0);
  land(p, skip);
  if (!write_yielding(p, tk_block(op, 1), results)) return false;
  land(p, leave);
  return true;
}

// A product that wrapped would give a small buffer, which kernels would overrun.
static void require_exact(tk_assembly *p, MlirValue count, tk_map *seen) {
  MlirOperation op = tk_definer(count);
  if (tk_map_get(seen, count.ptr) ||
      !(tk_is(op, "arith.muli") || tk_is(op, "arith.addi") || tk_is(op, "arith.maxsi")))
    return;
  tk_map_put(p->arena, seen, count.ptr, op.ptr);
  for (int i = 0; i < 2; i++) require_exact(p, tk_operand(op, i), seen);
  if (!tk_is(op, "arith.muli")) return;
  int left = tk_number_of(p, tk_operand(op, 0)), right = tk_number_of(p, tk_operand(op, 1));
  int unused = p->registers,
      quotient = tk_put_value(p, TK_OP_DIV, tk_number_of(p, count), right, 0);
  int is_exact = tk_put_value(p, TK_OP_EQUAL, quotient, left, 0);
  is_exact =
      tk_put_value(p, TK_OP_SELECT, right, is_exact, tk_put_value(p, TK_OP_CONSTANT, 0, 0, 1));
  if (is_exact < unused) return;  // an earlier temporary has required it
  tk_put(p, TK_OP_REQUIRE, 0, is_exact, 0, p->messages.count);
  TK_PUSH(p->arena, p->messages,
          tk_write_string(p->w, "the size of a temporary overflows 64 bits"));
}

static void write_alloc(tk_assembly *p, MlirOperation op) {
  MlirValue memref = tk_result(op, 0);
  int count = tk_operand_count(op)
                  ? tk_number_of(p, tk_operand(op, 0))
                  : tk_put_value(p, TK_OP_CONSTANT, 0, 0, tk_static_extent(memref, 0));
  if (tk_operand_count(op)) require_exact(p, tk_operand(op, 0), &(tk_map){0});
  int buffer = tk_add_temporary(p, memref);
  // As with a loop's extent, a negative one means none.
  tk_put(p, TK_OP_ALLOC, buffer, tk_put_with_constant(p, TK_OP_MAX, count, 0), 0,
         tk_byte_size(tk_element_type(memref)));
}

static bool write_launch(tk_assembly *p, MlirOperation op) {
  TK_EACH (launch, p->launches) {
    if (!tk_equal(tk_string_of(launch, "sym_name"), tk_string_of(op, "callee"))) continue;
    tk_put(p, TK_OP_LAUNCH, 0, launch_at, 0, tk_put_operand_list(p, op));
    return true;
  }
  return false;
}

// Views of a whole buffer from its first element on, which is all that --tk-flatten leaves.
static bool is_alias(MlirOperation op) {
  if (tk_is(op, "memref.reinterpret_cast"))
    return mlirDenseI64ArrayGetElement(tk_attribute(op, "static_offsets"), 0) == 0;
  return tk_is_view(op) &&
         (tk_is(op, "memref.cast") || tk_is(op, "builtin.unrealized_conversion_cast"));
}

static bool is_fault_word(MlirValue buffer) {
  return tk_is(tk_definer(buffer), "gpu.alloc") && tk_has(tk_definer(buffer), "tk.faults");
}

static bool write_fault_word(tk_assembly *p, MlirOperation op) {
  MlirAttribute messages = tk_attribute(op, "tk.faults");
  intptr_t count = mlirArrayAttrGetNumElements(messages);
  if (count > UINT16_MAX)
    return tk_error(op, "a function may test at most %d indices as it runs", UINT16_MAX);
  tk_put(p, TK_OP_FAULTS, tk_add_temporary(p, tk_result(op, 0)), 0, (int)count, p->messages.count);
  for (intptr_t i = 0; i < count; i++)
    TK_PUSH(p->arena, p->messages,
            tk_write_string(p->w, tk_text(mlirArrayAttrGetElement(messages, i))));
  return true;
}

// The fault word is only lent. Reading it waits for the device, and so reports what it holds.
static void write_release(tk_assembly *p, MlirValue buffer) {
  if (!is_fault_word(buffer))
    tk_put(p, TK_OP_FREE, 0, tk_number_of(p, buffer), 0, 0);
  else if (tk_has(p->function, "tk.waits"))
    tk_put_value(p, TK_OP_READ, tk_number_of(p, buffer), 0, 0);
}

static bool is_host_call(MlirOperation op) {
  return tk_is(op, "func.call") && tk_host_callee(op)[0];
}

static bool write_op(tk_assembly *p, MlirOperation op) {
  if (op.ptr == p->setup.ptr) return write_block(p, tk_body(op));
  if (tk_write_kept(p, op)) return true;
  if (p->setup.ptr && !tk_contains(p->setup, op) && !tk_has_no_effects(op))
    return tk_error(op, "a setup cannot use this, which belongs to each call");
  if (tk_is(op, "scf.for")) return write_loop(p, op);
  if (tk_is(op, "scf.while")) return write_while(p, op);
  if (tk_is(op, "scf.if")) return write_branch(p, op);
  if (is_host_call(op)) return tk_write_host_call(p, op);
  if (tk_result_count(op) && is_fault_word(tk_result(op, 0))) return write_fault_word(p, op);
  if (tk_is(op, "gpu.alloc") && tk_is_flat(tk_result(op, 0))) {
    write_alloc(p, op);
  } else if (tk_is(op, "gpu.dealloc")) {
    write_release(p, tk_operand(op, 0));
  } else if (tk_is(op, "cf.assert")) {
    tk_put(p, TK_OP_REQUIRE, 0, tk_number_of(p, tk_operand(op, 0)), 0, p->messages.count);
    TK_PUSH(p->arena, p->messages, tk_write_string(p->w, tk_string_of(op, "msg")));
  } else if (!(tk_is(op, "func.call") && write_launch(p, op)) && !is_alias(op) &&
             !tk_write_value(p, op)) {
    return tk_error(op, "the host cannot run %s", tk_name(op));
  }
  return true;
}

// --- Rehearsal -----------------------------------------------------------------------------------

static bool is_late(const tk_assembly *p, MlirValue value) {
  return tk_map_get(&p->late, tk_is_memref(value) ? tk_root_buffer(value).ptr : value.ptr);
}

// Whether one of its buffers, or of its first `scalars` operands, is unknown in a rehearsal.
static bool has_late_operand(const tk_assembly *p, MlirOperation op, int scalars) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if ((i < scalars || tk_is_memref(tk_operand(op, i))) && is_late(p, tk_operand(op, i)))
      return true;
  return false;
}

// What a loop carries counts as unknown.
static bool yields_late(const tk_assembly *p, MlirOperation op) {
  if (!tk_is(op, "scf.if")) return tk_region_count(op);
  bool late = false;
  for (int side = 0; side < 2 && tk_result_count(op); side++)
    late |= has_late_operand(p, mlirBlockGetTerminator(tk_block(op, side)), tk_result_count(op));
  return late;
}

static void note_late_results(tk_assembly *p, MlirOperation op) {
  bool late = is_host_call(op)
                  ? tk_action_of(op) < TK_HOST_WORKERS || has_late_operand(p, op, 0)
                  : yields_late(p, op) || has_late_operand(p, op, tk_operand_count(op));
  for (int i = 0; i < tk_result_count(op); i++)
    tk_map_put(p->arena, &p->late, tk_result(op, i).ptr, late ? op.ptr : NULL);
}

// Arithmetic on an unknown is harmless, and no check looks at a kernel's scalars.
static bool can_rehearse(const tk_assembly *p, MlirOperation op) {
  if (tk_is(op, "scf.while")) return false;
  if (is_host_call(op)) return !has_late_operand(p, op, 0);
  if (tk_has_no_effects(op) && !tk_region_count(op)) return true;
  return !has_late_operand(p, op, tk_is(op, "scf.for") ? 3 : TK_LAUNCH_ARGUMENTS);
}

// A rehearsal passes over the op, but still sees that each callback in it is there.
static bool write_unrehearsed(tk_assembly *p, MlirOperation op) {
  int performs = tk_put_with_constant(p, TK_OP_XOR, tk_put_value(p, TK_OP_REHEARSING, 0, 0, 0), 1);
  int skip = tk_put(p, TK_OP_JUMP_UNLESS, 0, performs, 0, 0);
  int outside = p->available.count;
  p->is_unrehearsed = true;
  if (!write_op(p, op)) return false;
  p->is_unrehearsed = false;
  p->available.count = outside;
  int leave = tk_put(p, TK_OP_JUMP, 0, 0, 0, 0);
  land(p, skip);
  for (int at = skip; at < leave; at++)
    if (TK_AT(p->code, at).opcode == TK_OP_CALL) TK_PUSH(p->arena, p->code, TK_AT(p->code, at));
  land(p, leave);
  return true;
}

// --- The whole -----------------------------------------------------------------------------------

static bool write_block(tk_assembly *p, MlirBlock block) {
  int outside = p->available.count;
  bool is_setup = p->setup.ptr && block.ptr == tk_body(p->setup).ptr;
  TK_EACH_OP (op, block) {
    if (!tk_map_get(&p->needed, op.ptr) || op.ptr == mlirBlockGetTerminator(block).ptr) continue;
    if (is_setup && !tk_fetch_constants(p, op)) return false;
    if (!(p->is_unrehearsed || can_rehearse(p, op) ? write_op(p, op) : write_unrehearsed(p, op)))
      return false;
    note_late_results(p, op);
    if (is_setup) tk_free_constants(p, op);
  }
  p->available.count = outside;
  return true;
}

static void need(tk_assembly *p, tk_ops *found, MlirOperation op) {
  if (!op.ptr || tk_map_get(&p->needed, op.ptr)) return;
  tk_map_put(p->arena, &p->needed, op.ptr, op.ptr);
  TK_PUSH(p->arena, *found, op);
}

// The setup region that is the op or holds it; null for the function's own ops.
static MlirOperation setup_around(const tk_assembly *p, MlirOperation op) {
  for (int level = 0; level < TK_SETUP_LEVELS; level++)
    if (p->setups->regions[level].ptr && tk_contains(p->setups->regions[level], op))
      return p->setups->regions[level];
  return (MlirOperation){0};
}

static void find_needed(tk_assembly *p) {
  tk_ops ops = tk_collect(p->arena, p->function, NULL), found = {0};
  TK_EACH (op, ops)
    if (setup_around(p, op).ptr == p->setup.ptr && !tk_has_no_effects(op) &&
        !tk_map_get(&p->setups->kept, op.ptr))
      need(p, &found, op);
  TK_EACH (op, found) {
    if (tk_is(op, "gpu.dealloc")) continue;  // which would fetch a kept buffer for nothing
    for (int o = 0; o < (is_alias(op) ? 1 : tk_operand_count(op)); o++)
      need(p, &found, tk_definer(tk_operand(op, o)));
    for (int region = 0; region < tk_region_count(op); region++)
      if (tk_block(op, region).ptr) need(p, &found, mlirBlockGetTerminator(tk_block(op, region)));
  }
}

static bool is_needed(const tk_assembly *p, MlirValue value) {
  tk_ops users = tk_users(p->arena, value);
  TK_EACH (user, users)
    if (tk_map_get(&p->needed, user.ptr)) return true;
  return false;
}

static tk_span write_instructions(tk_assembly *p) {
  int first = p->constants.count;
  TK_EACH (instruction, p->code) {
    if (instruction.opcode == TK_OP_JUMP || instruction.opcode == TK_OP_JUMP_UNLESS)
      instruction.immediate += first;
    TK_PUSH(p->arena, p->constants, instruction);
  }
  return TK_WRITE(p->w, p->constants);
}

static bool write_program(tk_assembly p, tk_program_record *record) {
  tk_writer *w = p.w;
  MlirOperation function = p.function;
  tk_values parameters = tk_arguments(p.arena, tk_body(function), 0);
  parameters.count = tk_passed_count(function);
  find_needed(&p);
  if (p.setup.ptr) tk_note_last_readers(&p);
  // A call fetches them all ahead of its first write, since that may fail.
  if (!p.setup.ptr && !tk_fetch_constants(&p, function)) return false;
  TK_EACH (parameter, parameters) {
    if (tk_is_memref(parameter))
      tk_assign(&p, parameter, parameter_at);
    else if (!p.setup.ptr || is_needed(&p, parameter))
      tk_assign(&p, parameter, tk_put_value(&p, TK_OP_SCALAR, parameter_at, 0, 0));
  }
  if (!write_block(&p, tk_body(function))) return false;
  tk_put(&p, TK_OP_RETURN, 0, 0, 0, 0);
  if (p.registers > UINT16_MAX || p.temporaries > UINT16_MAX - parameters.count ||
      p.launches.count > UINT16_MAX)
    return tk_error(function, "the host code needs more than %d values, temporaries or kernels",
                    UINT16_MAX);
  record->instructions = write_instructions(&p);
  record->operands = TK_WRITE(w, p.operands);
  record->messages = TK_WRITE(w, p.messages);
  record->callbacks = TK_WRITE(w, p.callbacks);
  record->register_count = (uint32_t)p.registers;
  record->temporary_count = (uint32_t)p.temporaries;
  return true;
}

bool tk_write_program(tk_writer *w, MlirOperation function, tk_ops launches,
                      tk_program_record *record) {
  tk_setups setups = tk_find_setups(w->arena, function);
  tk_assembly p = {w, w->arena, function, launches, &setups};
  tk_program_extension more = {0};
  bool has_setup = false;
  for (int level = 0; level < TK_SETUP_LEVELS; level++) {
    p.setup = setups.regions[level];
    if (!p.setup.ptr) continue;
    if (!write_program(p, &more.setups[level].program)) return false;
    more.setups[level].kept = TK_WRITE(w, setups.sizes[level]);
    has_setup = true;
  }
  if (has_setup) record->more = tk_write_records(w, &more, sizeof more, 1);
  p.setup = (MlirOperation){0};
  return write_program(p, record);
}
