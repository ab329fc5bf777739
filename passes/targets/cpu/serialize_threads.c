// Makes one CPU thread run a whole block. The code between two barriers becomes a loop over the
// block's threads; loops and branches around a barrier are the same for all, and stay outside.
//   A; gpu.barrier; B   =>   scf.for %t { A }; scf.for %t { B }
// Local storage, and values that outlive their loop, get a place for each thread.
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/gpu/lowering.h"
#include "passes/passes.h"

typedef struct {
  tk_builder *b;
  MlirOperation kernel;
  tk_block_shape block;
  tk_ops phases;  // the loops over threads
  tk_map is_phase;
} serializer;

static MlirValue new_storage(serializer *s, MlirType element, int64_t count) {
  tk_builder start = *s->b;
  tk_move_to_start(&start, tk_body(s->kernel));
  return memref_alloca(&start, tk_memref_type(element, 1, &count, (MlirAttribute){0}));
}

static tk_values new_variables(serializer *s, tk_values like) {
  tk_values variables = {0};
  TK_EACH (value, like) TK_PUSH(s->b->arena, variables, new_storage(s, tk_type(value), 1));
  return variables;
}

// Stores the op's operands from `first` on, and leaves zeros in their place.
static void store_operands(tk_builder *b, MlirOperation op, int first, tk_values variables) {
  tk_move_before(b, op);
  TK_EACH (variable, variables) {
    MlirValue value = tk_operand(op, first + variable_at);
    memref_store(b, value, variable, TK_VALUES(arith_index(b, 0)));
    mlirOperationSetOperand(op, first + variable_at, arith_zero(b, tk_type(value)));
  }
}

static void load_instead(tk_builder *b, tk_values values, tk_values variables) {
  TK_EACH (value, values) {
    tk_move_after_value(b, value);
    MlirValue loaded = memref_load(b, TK_AT(variables, value_at), TK_VALUES(arith_index(b, 0)));
    mlirValueReplaceAllUsesOfWith(value, loaded);
  }
}

// What a loop or branch around a barrier carries differs by thread, so it goes through storage.
static void carry_in_storage(serializer *s, MlirOperation op) {
  tk_builder *b = s->b;
  tk_values results = tk_results(b->arena, op), leaving = new_variables(s, results);
  MlirOperation end = mlirBlockGetTerminator(tk_body(op));
  if (tk_is(op, "scf.while")) {
    tk_values entering = new_variables(s, tk_operands(b->arena, op, 0));
    store_operands(b, op, 0, entering);
    store_operands(b, mlirBlockGetTerminator(tk_block(op, 1)), 0, entering);
    store_operands(b, end, 1, leaving);
    load_instead(b, tk_arguments(b->arena, tk_body(op), 0), entering);
    load_instead(b, tk_arguments(b->arena, tk_block(op, 1), 0), leaving);
  } else if (tk_is(op, "scf.for")) {
    store_operands(b, op, 3, leaving);
    store_operands(b, end, 0, leaving);
    load_instead(b, tk_arguments(b->arena, tk_body(op), 1), leaving);
  } else if (results.count) {
    store_operands(b, end, 0, leaving);
    store_operands(b, mlirBlockGetTerminator(tk_block(op, 1)), 0, leaving);
  }
  load_instead(b, results, leaving);
}

static MlirOperation phase_of(serializer *s, MlirOperation op) {
  while (op.ptr && !tk_map_get(&s->is_phase, op.ptr)) op = tk_parent(op);
  return op;
}

static bool is_thread_id(MlirOperation op) { return tk_is(op, "gpu.thread_id"); }

static bool is_same_for_all(serializer *s, MlirOperation op) {
  if (tk_is(op, "memref.alloca")) return true;
  if (!tk_has_no_effects(op) || tk_find(op, is_thread_id).ptr) return false;
  tk_values inputs = tk_inputs(s->b->arena, op);
  TK_EACH (input, inputs)
    if (phase_of(s, tk_definer(input)).ptr) return false;
  return true;
}

static MlirOperation open_phase(serializer *s, MlirOperation first) {
  tk_builder *b = s->b;
  tk_move_before(b, first);
  MlirValue zero = arith_index(b, 0), one = arith_index(b, 1);
  MlirOperation phase =
      scf_for(b, zero, arith_index(b, tk_thread_count(s->block)), one, TK_NO_VALUES);
  TK_PUSH(b->arena, s->phases, phase);
  tk_map_put(b->arena, &s->is_phase, phase.ptr, phase.ptr);
  return phase;
}

static void cut_into_phases(serializer *s, MlirBlock block) {
  MlirOperation phase = {0}, terminator = block.ptr ? mlirBlockGetTerminator(block) : phase;
  TK_EACH_OP (op, block) {
    if (op.ptr == terminator.ptr) break;
    if (tk_find(op, tk_is_barrier).ptr || tk_has(op, TK_COVERED)) {
      phase = (MlirOperation){0};
      for (int region = 0; region < tk_region_count(op); region++)
        cut_into_phases(s, tk_block(op, region));
      if (tk_is_barrier(op)) tk_erase(s->b, op);
    } else if (is_same_for_all(s, op)) {
      if (phase.ptr) mlirOperationMoveBefore(op, phase);
    } else {
      if (!phase.ptr) phase = open_phase(s, op);
      tk_move_to_end(s->b, tk_body(phase));
      tk_take(s->b, op);
    }
  }
}

// Outside the phases, only what is the same in all threads is used, so the first's will do.
static MlirValue thread_at(serializer *s, MlirOperation op) {
  MlirOperation phase = phase_of(s, op);
  return phase.ptr ? tk_loop_index(phase) : arith_index(s->b, 0);
}

static void widen_storage(serializer *s, MlirOperation alloca) {
  tk_builder *b = s->b;
  MlirValue old = tk_result(alloca, 0);
  int64_t count = tk_static_extent(old, 0);
  MlirValue wide = new_storage(s, tk_element_type(old), count * tk_thread_count(s->block));
  tk_ops users = tk_users(b->arena, old);
  TK_EACH (user, users) {
    int at = tk_access_of(user).first_index;
    tk_move_before(b, user);
    MlirValue thread = thread_at(s, user);
    MlirValue start = index_mul(b, thread, arith_index(b, count));
    mlirOperationSetOperand(user, at, index_add(b, start, tk_operand(user, at)));
    mlirOperationSetOperand(user, at - 1, wide);
  }
  tk_erase(b, alloca);
}

static void keep_for_later_phases(serializer *s, MlirOperation phase, MlirValue value) {
  tk_builder *b = s->b;
  MlirValue kept = {0};
  tk_ops users = tk_users(b->arena, value);
  TK_EACH (user, users) {
    if (tk_contains(phase, user)) continue;
    if (!kept.ptr) {
      kept = new_storage(s, tk_type(value), tk_thread_count(s->block));
      tk_move_after_value(b, value);
      memref_store(b, value, kept, TK_VALUES(tk_loop_index(phase)));
    }
    tk_move_before(b, user);
    MlirValue loaded = memref_load(b, kept, TK_VALUES(thread_at(s, user)));
    mlirOperationReplaceUsesOfWith(user, value, loaded);
  }
}

static void replace_thread_id(serializer *s, MlirOperation op) {
  tk_builder *b = s->b;
  int axis = tk_gpu_axis(b, op);
  tk_ops users = tk_users(b->arena, tk_result(op, 0));
  TK_EACH (user, users) {
    tk_move_before(b, user);
    MlirValue id = thread_at(s, user);
    for (int inner = 0; inner < axis; inner++)
      id = index_div(b, id, arith_index(b, s->block.size[inner]));
    id = index_rem(b, id, arith_index(b, s->block.size[axis]));
    mlirOperationReplaceUsesOfWith(user, tk_result(op, 0), id);
  }
  tk_erase(b, op);
}

static bool serialize_threads(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  serializer s = {b, kernel, tk_block_of(kernel), {0}, {0}};
  if (tk_thread_count(s.block) == 1) return true;
  if (!tk_check_kernel_buffers(b->arena, kernel)) return false;
  bool meets = tk_find(kernel, tk_is_barrier).ptr;
  tk_ops ops = tk_collect(b->arena, kernel, NULL);
  TK_EACH (op, ops)
    if (tk_region_count(op) && tk_find(op, tk_is_barrier).ptr) carry_in_storage(&s, op);
  cut_into_phases(&s, tk_body(kernel));

  tk_ops allocas = tk_collect(b->arena, kernel, "memref.alloca");
  TK_EACH (alloca, allocas)
    if (meets) widen_storage(&s, alloca);
  tk_ops ids = tk_collect(b->arena, kernel, "gpu.thread_id");
  TK_EACH (id, ids) replace_thread_id(&s, id);
  TK_EACH (phase, s.phases)
    TK_EACH_OP (op, tk_body(phase))
      for (int i = 0; i < tk_result_count(op); i++)
        keep_for_later_phases(&s, phase, tk_result(op, i));
  tk_unset(kernel, "known_block_size");
  return true;
}

const tk_pass tk_serialize_threads_pass = {.name = "tk-serialize-threads",
                                           .summary = "Run a block's threads in turn, for a CPU",
                                           .default_target = "cpu",
                                           .on_kernel = serialize_threads};
