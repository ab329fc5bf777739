// A step starts at the level of what it reads, and then levels only rise, until these rules hold:
// - A step is no earlier than any buffer that it uses, and a buffer no earlier than its writers.
// - A step of a later level sees a buffer only as its last writer leaves it, and only if its size
// is
//   static.
#include "passes/graph/setup.h"

#include "base/integers.h"
#include "dialect/host.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"

typedef struct {
  bool *writes;  // for each argument
  bool indexes_by_data;
} kernel_facts;

typedef struct {
  tk_arena *arena;
  MlirOperation function;
  tk_map kernels, facts;  // by the interned name, and by the op
  tk_map levels;          // of the function's own values
  bool has_read_data;     // the host has, so an assertion may stand guard over what follows
  tk_setup_plan plan;
} planner;

static bool is_call_of(MlirOperation op, tk_host_action action) {
  return tk_is(op, "tk.call") && tk_action_of(op) == action;
}

bool tk_is_setup_support(MlirOperation op) {
  return tk_is(op, "tk.workers") || is_call_of(op, TK_HOST_ALIGNMENT) ||
         (tk_result_count(op) && tk_has_no_effects(op));
}

// --- Kernels -------------------------------------------------------------------------------------

bool tk_makes_index_of_data(MlirOperation op) {
  return tk_result_count(op) == 1 && mlirTypeIsAIndex(tk_scalar_type(tk_type(tk_result(op, 0)))) &&
         (tk_access_of(op).reads || tk_starts_with(tk_name(op), "arith.index_cast"));
}

// NULL for a kernel that is not tk's.
static const kernel_facts *facts_of(planner *p, MlirOperation launch) {
  MlirOperation kernel = {tk_map_get(&p->kernels, tk_attribute(launch, "kernel").ptr)};
  kernel_facts *facts = kernel.ptr ? tk_map_get(&p->facts, kernel.ptr) : NULL;
  if (facts || !kernel.ptr) return facts;
  tk_values arguments = tk_arguments(p->arena, tk_body(kernel), 0);
  facts = TK_NEW(p->arena, kernel_facts, 1);
  facts->writes = TK_NEW(p->arena, bool, arguments.count);
  TK_EACH (argument, arguments)
    facts->writes[argument_at] = tk_is_memref(argument) && tk_may_write(p->arena, argument);
  facts->indexes_by_data = tk_find(kernel, tk_makes_index_of_data).ptr;
  tk_map_put(p->arena, &p->facts, kernel.ptr, facts);
  return facts;
}

// --- First levels --------------------------------------------------------------------------------

static void set_level(planner *p, MlirValue value, int level) {
  int *kept = TK_NEW(p->arena, int, 1);
  *kept = level;
  tk_map_put(p->arena, &p->levels, value.ptr, kept);
}

// Of the values that the op takes from the function, whatever a temporary holds.
static int level_of_inputs(planner *p, MlirOperation op) {
  int level = TK_SETUP_DEVICE;
  tk_values inputs = tk_inputs(p->arena, op);
  TK_EACH (input, inputs) {
    const int *own = tk_map_get(&p->levels, input.ptr);
    level = (int)tk_max(level, own ? *own : TK_EACH_CALL);
  }
  return level;
}

static void note_use(planner *p, tk_step *step, MlirValue memref, bool writes) {
  MlirValue root = tk_root_buffer(memref);
  tk_setup_buffer *buffer = tk_map_get(&p->plan.buffer_of, root.ptr);
  if (!buffer) {
    if (step->level < TK_EACH_CALL && tk_argument_owner(root).ptr == p->function.ptr)
      step->fixed_bytes = tk_max(step->fixed_bytes, tk_byte_size(tk_type(root)));
    return;
  }
  if (!buffer->users.count || TK_AT(buffer->users, buffer->users.count - 1) != step) {
    TK_PUSH(p->arena, buffer->users, step);
    TK_PUSH(p->arena, step->uses, (tk_setup_use){buffer});
  }
  if (!writes || buffer->last_writer == step) return;
  buffer->last_writer = step;
  buffer->writer_count++;
  for (int u = step->uses.count - 1; u >= 0; u--)
    if (TK_AT(step->uses, u).buffer == buffer) TK_AT(step->uses, u).writes = true;
}

static bool can_move(MlirOperation op) {
  return tk_is_setup_support(op) || tk_is(op, "scf.if") || tk_is(op, "scf.for") ||
         tk_is(op, "scf.yield") || tk_is(op, "gpu.alloc") || tk_is(op, "gpu.dealloc");
}

static void note_op(planner *p, tk_step *step, MlirOperation op) {
  const kernel_facts *kernel = tk_is(op, "gpu.launch_func") ? facts_of(p, op) : NULL;
  if (kernel ? kernel->indexes_by_data && p->has_read_data : !can_move(op))
    step->level = TK_EACH_CALL;
  p->has_read_data |= is_call_of(op, TK_HOST_READ);
  for (int i = 0; i < tk_operand_count(op) && !tk_is_view(op); i++)
    if (tk_is_memref(tk_operand(op, i)))
      note_use(p, step, tk_operand(op, i),
               kernel ? kernel->writes[i - TK_LAUNCH_SIZES] : !tk_is_setup_support(op));
}

static void add_step(planner *p, MlirOperation op) {
  tk_step *step = TK_NEW(p->arena, tk_step, 1);
  *step = (tk_step){op, p->plan.steps.count,
                    tk_result_count(op) ? TK_EACH_CALL : level_of_inputs(p, op)};
  TK_PUSH(p->arena, p->plan.steps, step);
  note_op(p, step, op);
  tk_ops inner = tk_collect(p->arena, op, NULL);
  TK_EACH (other, inner) note_op(p, step, other);
  bool writes = false;
  TK_EACH (use, step->uses) writes |= use.writes;
  if (!writes) step->level = TK_EACH_CALL;
}

static void add_op(planner *p, MlirOperation op) {
  if (tk_is(op, "gpu.dealloc")) return;
  bool allocates = tk_is(op, "gpu.alloc") && tk_result_count(op) == 1;
  if (!allocates && !tk_is_setup_support(op)) {
    add_step(p, op);
    return;
  }
  int level = level_of_inputs(p, op);
  for (int r = 0; r < tk_result_count(op); r++) set_level(p, tk_result(op, r), level);
  if (!allocates) return;
  tk_setup_buffer *buffer = TK_NEW(p->arena, tk_setup_buffer, 1);
  *buffer = (tk_setup_buffer){tk_result(op, 0), level};
  tk_map_put(p->arena, &p->plan.buffer_of, buffer->buffer.ptr, buffer);
  TK_PUSH(p->arena, p->plan.buffers, buffer);
}

// --- Rising --------------------------------------------------------------------------------------

static bool holds_up(const tk_step *step, tk_setup_use use) {
  const tk_setup_buffer *buffer = use.buffer;
  return use.writes || !buffer->last_writer || step->position < buffer->last_writer->position ||
         tk_operand_count(tk_definer(buffer->buffer));
}

// A level rises at most twice, so each step is visited a few times at most.
static void settle(planner *p) {
  TK_LIST(tk_step *) work = {0};
  TK_EACH (buffer, p->plan.buffers) {
    if (!buffer->last_writer) buffer->level = TK_EACH_CALL;
    TK_EACH (user, buffer->users) user->level = (int)tk_max(user->level, buffer->level);
  }
  TK_EACH (step, p->plan.steps) TK_PUSH(p->arena, work, step);
  TK_EACH (step, work) {
    TK_EACH (use, step->uses) {
      if (use.buffer->level >= step->level || !holds_up(step, use)) continue;
      use.buffer->level = step->level;
      TK_EACH (user, use.buffer->users) {
        if (user->level >= step->level) continue;
        user->level = step->level;
        TK_PUSH(p->arena, work, user);
      }
    }
  }
}

static void list_kernels(planner *p, MlirOperation kernels) {
  MlirContext context = mlirOperationGetContext(kernels);
  TK_EACH_OP (kernel, tk_body(kernels)) {
    if (!tk_is(kernel, "gpu.func")) continue;
    MlirAttribute name =
        mlirFlatSymbolRefAttrGet(context, tk_ref(tk_string_of(kernel, "sym_name")));
    MlirAttribute symbol =
        mlirSymbolRefAttrGet(context, tk_ref(tk_string_of(kernels, "sym_name")), 1, &name);
    tk_map_put(p->arena, &p->kernels, symbol.ptr, kernel.ptr);
  }
}

tk_setup_plan tk_plan_setup(tk_arena *arena, MlirOperation function, MlirOperation kernels) {
  planner p = {arena, function};
  list_kernels(&p, kernels);
  tk_values parameters = tk_arguments(arena, tk_body(function), 0);
  int passed = tk_passed_count(function);
  TK_EACH (parameter, parameters)
    if (tk_is_fixed_parameter(function, parameter_at))
      set_level(&p, parameter, parameter_at < passed ? TK_SETUP_BOUND : TK_SETUP_DEVICE);
  TK_EACH_OP (op, tk_body(function)) add_op(&p, op);
  settle(&p);
  return p.plan;
}
