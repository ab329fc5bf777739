// A job's input is a module with a copy of one function and its schedules. Nothing in it tells
// which layer it came from, so its key survives edits to the rest of the source:
//   func @main.7(%w {tk.constant = dense<...>}) { tk.compute "generic.52" ... loc("m.mlir":310:5) }
//     =>  func @f(%w {tk.fixed}) { tk.compute "0" ... loc("<placeholder>":3:0) }
// Its output is the lowered function, whose body replaces the original's. A function that invokes
// groups is lowered in the session itself. So is one whose job has anything to report, so that the
// message has the source's own names and lines.
#include "compiler/groups/groups.h"

#include "compiler/groups/group_jobs.h"
#include "compiler/groups/placeholders.h"
#include "compiler/workers.h"
#include "passes/pass.h"

typedef struct {
  MlirOperation function;
  tk_ops schedules;
  tk_placeholders placeholders;
  MlirOperation lowered;  // with no parent; null if the job has left it to the session
} unit;
typedef TK_LIST(unit *) units;

// --- A job's input -------------------------------------------------------------------------------

static bool refers_to_module(MlirOperation op) {
  for (intptr_t i = 0, count = mlirOperationGetNumAttributes(op); i < count; i++) {
    MlirAttribute value = mlirOperationGetAttribute(op, i).attribute;
    if (mlirAttributeIsASymbolRef(value) || mlirAttributeIsADenseResourceElements(value))
      return true;
  }
  return false;
}

static MlirAttribute without_elements(tk_arena *arena, MlirAttribute parameter) {
  MlirContext context = mlirAttributeGetContext(parameter);
  TK_LIST(MlirNamedAttribute) kept = {0};
  bool is_fixed = false;
  for (int i = 0; i < mlirDictionaryAttrGetNumElements(parameter); i++) {
    MlirNamedAttribute entry = mlirDictionaryAttrGetElement(parameter, i);
    const char *name = mlirIdentifierStr(entry.name).data;
    if (tk_equal(name, "tk.constant") || tk_equal(name, "tk.fixed"))
      is_fixed = true;
    else if (!tk_equal(name, "tk.state"))
      TK_PUSH(arena, kept, entry);
  }
  if (is_fixed)
    TK_PUSH(arena, kept,
            mlirNamedAttributeGet(mlirIdentifierGet(context, tk_ref("tk.fixed")),
                                  mlirUnitAttrGet(context)));
  return mlirDictionaryAttrGet(context, kept.count, kept.items);
}

// A schedule depends on which parameters are constant, but not on their elements.
static void leave_out_weights(tk_arena *arena, MlirOperation function) {
  MlirAttribute old = tk_attribute(function, "arg_attrs");
  if (!old.ptr) return;
  int count = (int)mlirArrayAttrGetNumElements(old);
  MlirAttribute *parameters = TK_NEW(arena, MlirAttribute, count);
  for (int i = 0; i < count; i++)
    parameters[i] = without_elements(arena, mlirArrayAttrGetElement(old, i));
  tk_set(function, "arg_attrs", mlirArrayAttrGet(mlirAttributeGetContext(old), count, parameters));
}

static void number_stages(tk_arena *arena, MlirOperation function) {
  tk_ops stages = tk_collect(arena, function, "tk.compute");
  tk_map numbers = {0};
  TK_EACH (stage, stages) {
    const void *name = tk_attribute(stage, "name").ptr;
    if (!tk_map_get(&numbers, name))
      tk_map_put(
          arena, &numbers, name,
          tk_string_attr(mlirOperationGetContext(stage), tk_format(arena, "%d", stage_at)).ptr);
    tk_set(stage, "name", (MlirAttribute){tk_map_get(&numbers, name)});
  }
}

static tk_bytes input_of(tk_session *s, unit *u) {
  MlirModule module = mlirModuleCreateEmpty(mlirLocationUnknownGet(s->context));
  MlirOperation function = mlirOperationClone(u->function);
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(module), function);
  MlirAttribute name = tk_string_attr(s->context, "f");
  tk_set(function, "sym_name", name);
  if (tk_is_group(function))
    tk_set(function, "tk.group", name);
  else
    tk_claim(function);
  leave_out_weights(&s->arena, function);
  if (!u->schedules.count) number_stages(&s->arena, function);
  TK_EACH (schedule, u->schedules) {
    MlirOperation copy = mlirOperationClone(schedule);
    tk_set(copy, "function", mlirFlatSymbolRefAttrGet(s->context, tk_ref("f")));
    mlirBlockAppendOwnedOperation(mlirModuleGetBody(module), copy);
  }
  tk_put_placeholders(&u->placeholders, mlirModuleGetOperation(module));
  tk_bytes input = tk_bytecode_of(&s->arena, mlirModuleGetOperation(module));
  mlirModuleDestroy(module);
  return input;
}

// --- The session's part --------------------------------------------------------------------------

static bool is_unlowered(MlirOperation op) {
  return (tk_is_exported(op) || tk_is_group(op)) && !tk_has(op, "tk.host");
}

static units find_units(tk_session *s, MlirOperation module) {
  units all = {0};
  tk_map by_name = {0};
  TK_EACH_OP (op, tk_body(module)) {
    if (!is_unlowered(op) || !tk_body(op).ptr || tk_find(op, refers_to_module).ptr) continue;
    unit *u = TK_NEW(&s->arena, unit, 1);
    *u = (unit){op, .placeholders = {&s->arena, s->context}};
    TK_PUSH(&s->arena, all, u);
    tk_map_put(&s->arena, &by_name, tk_string_of(op, "sym_name"), u);
  }
  TK_EACH_OP (op, tk_body(module)) {
    unit *u = tk_is(op, "tk.schedule") ? tk_map_get(&by_name, tk_string_of(op, "function")) : NULL;
    if (u) TK_PUSH(&s->arena, u->schedules, op);
  }
  return all;
}

// Passes skip a host function, and the verifier has nothing to read in an empty one.
static void set_aside(tk_session *s, const unit *u) {
  TK_EACH (schedule, u->schedules) mlirOperationDestroy(schedule);
  tk_ops ops = {0};
  TK_EACH_OP (op, tk_body(u->function)) TK_PUSH(&s->arena, ops, op);
  for (int i = ops.count - 2; i >= 0; i--) mlirOperationDestroy(TK_AT(ops, i));
  tk_set(u->function, "tk.host", mlirUnitAttrGet(s->context));
}

static void take_lowered(unit *u) {
  tk_restore_originals(&u->placeholders, u->lowered);
  mlirRegionTakeBody(mlirOperationGetRegion(u->function, 0), mlirOperationGetRegion(u->lowered, 0));
  mlirOperationDestroy(u->lowered);
  tk_unset(u->function, "tk.host");
  if (!tk_is_group(u->function)) tk_claim(u->function);
}

static bool lower_here(tk_session *s, MlirOperation module, tk_group_passes passes) {
  return (!passes.schedules || tk_run_pipeline(s, module, passes.schedules)) &&
         (!passes.nests || tk_run_trusted_pipeline(s, module, passes.nests));
}

bool tk_lower_groups(tk_session *s, MlirOperation module, const tk_target *target,
                     tk_group_passes passes) {
  units all = find_units(s, module);
  tk_group_jobs jobs = {0};
  TK_EACH (u, all)
    TK_PUSH(&s->arena, jobs, (tk_group_job){tk_string_of(u->function, "sym_name"), input_of(s, u)});
  tk_run_group_jobs(s, target, passes, jobs);
  TK_EACH (u, all) {
    u->lowered = TK_AT(jobs, u_at).lowered;
    if (u->lowered.ptr) set_aside(s, u);
  }
  bool has_others = false;
  TK_EACH_OP (op, tk_body(module)) has_others |= is_unlowered(op);
  bool ok = !has_others || lower_here(s, module, passes);
  TK_EACH (u, all)
    if (u->lowered.ptr) take_lowered(u);
  return ok;
}
