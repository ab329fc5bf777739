#include "passes/pass.h"

#include "dialect/sort.h"

#include "passes/analysis/size_index.h"

#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/ControlFlow.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/MemRef.h>
#include <mlir-c/Dialect/SCF.h>
#include <mlir-c/Dialect/SPIRV.h>
#include <mlir-c/Dialect/Vector.h>

bool tk_check_no_stages(tk_arena *arena, MlirOperation function) {
  tk_ops stages = tk_collect(arena, function, "tk.compute");
  if (stages.count)
    return tk_error(stages.items[0], "stages must become loops first; run --tk-apply-schedule");
  tk_ops sorts = tk_collect(arena, function, "tk.argsort");
  if (sorts.count)
    return tk_error(sorts.items[0], "tk.argsort must become loops first; run --tk-lower-sorts");
  return tk_check_expanded(function);
}

bool tk_check_expanded(MlirOperation function) {
  MlirOperation op = tk_find(function, tk_is_sort_or_scatter);
  return !op.ptr || tk_error(op, "%s must be expanded first; run --tk-expand-%ss", tk_name(op),
                             tk_name(op) + strlen("tk."));
}

bool tk_is_public(MlirOperation op) {
  if (!tk_is(op, "func.func") || !tk_body(op).ptr) return false;
  const char *visibility = tk_string_of(op, "sym_visibility");
  return !visibility[0] || tk_equal(visibility, "public");
}

bool tk_reaches(tk_arena *arena, MlirOperation function, bool (*test)(MlirOperation)) {
  tk_ops functions = {0};
  tk_map seen = {0};
  TK_PUSH(arena, functions, function);
  TK_EACH (caller, functions) {
    if (tk_find(caller, test).ptr) return true;
    tk_ops calls = tk_collect(arena, caller, "func.call");
    TK_EACH (call, calls) {
      MlirOperation callee = tk_lookup(tk_parent(function), tk_string_of(call, "callee"));
      // What calls a kernel does not become one.
      if (!callee.ptr || tk_is_public(callee) || tk_map_get(&seen, callee.ptr)) continue;
      tk_map_put(arena, &seen, callee.ptr, callee.ptr);
      TK_PUSH(arena, functions, callee);
    }
  }
  return false;
}

void tk_claim(MlirOperation function) {
  if (!tk_is_exported(function))
    tk_set(function, "tk.export", mlirUnitAttrGet(mlirOperationGetContext(function)));
}

static bool claims_all;

void tk_claim_all(void) { claims_all = true; }

static bool is_tk_op(MlirOperation op) { return tk_starts_with(tk_name(op), "tk."); }

static bool is_tk_name(MlirNamedAttribute attribute) {
  return tk_starts_with(mlirIdentifierStr(attribute.name).data, "tk.");
}

static bool has_tk_attribute(MlirOperation function) {
  for (int i = 0; i < mlirOperationGetNumDiscardableAttributes(function); i++)
    if (is_tk_name(mlirOperationGetDiscardableAttribute(function, i))) return true;
  MlirAttribute parameters = tk_attribute(function, "arg_attrs");
  for (int p = 0; parameters.ptr && p < mlirArrayAttrGetNumElements(parameters); p++) {
    MlirAttribute own = mlirArrayAttrGetElement(parameters, p);
    for (int i = 0; i < mlirDictionaryAttrGetNumElements(own); i++)
      if (is_tk_name(mlirDictionaryAttrGetElement(own, i))) return true;
  }
  return false;
}

bool tk_is_exported(MlirOperation op) {
  if (!tk_is_public(op)) return false;
  if (claims_all || has_tk_attribute(op)) return true;
  tk_arena arena = {0};
  bool is_ours = tk_reaches(&arena, op, is_tk_op);
  tk_arena_free(&arena);
  return is_ours;
}

bool tk_is_host_function(MlirOperation op) { return tk_is_public(op) && tk_has(op, "tk.host"); }

MlirOperation tk_kernel_module(MlirOperation module) {
  TK_EACH_OP (op, tk_body(module))
    if (tk_is(op, "gpu.module") && tk_has(op, "tk.target")) return op;
  return (MlirOperation){0};
}

MlirOperation tk_unlowered_kernels(MlirOperation module) {
  MlirOperation kernels = tk_kernel_module(module);
  return kernels.ptr && tk_string_of(kernels, "tk.target")[0] ? (MlirOperation){0} : kernels;
}

static bool run_on_functions(tk_run *run, const tk_pass *pass, MlirOperation module) {
  tk_ops functions = {0};
  TK_EACH_OP (op, tk_body(module))
    if ((tk_is_exported(op) || tk_is_group(op)) && !tk_has(op, "tk.host"))
      TK_PUSH(run->builder.arena, functions, op);
  bool ok = true;
  TK_EACH (function, functions) {
    ok &= pass->on_function(run, function);
    if (!tk_is_group(function)) tk_claim(function);  // if the pass has removed its last tk op
  }
  return ok;
}

static bool run_on_kernels(tk_run *run, const tk_pass *pass, MlirOperation module) {
  MlirOperation kernels = tk_unlowered_kernels(module);
  if (!kernels.ptr) return true;
  bool ok = true;
  TK_EACH_OP (op, tk_body(kernels))
    if (tk_is(op, "gpu.func")) ok &= pass->on_kernel(run, op);
  return ok;
}

static bool run_pass(const void *data, tk_pass_handle *handle, MlirOperation module,
                     const char *target) {
  const tk_pass *pass = data;
  tk_arena arena = {0};  // local, because MLIR may run a pass on several modules at once
  tk_run run = {.builder = tk_builder_open(&arena, module), .handle = handle};
  tk_size_index sizes;
  tk_open_size_index(&sizes, &arena);
  if (!target[0]) target = pass->default_target ? pass->default_target : "gpu";
  const char *problem = tk_target_parse(&arena, target, &run.target);
  bool ok = problem             ? tk_error(module, "%s", problem)
            : pass->on_function ? run_on_functions(&run, pass, module)
            : pass->on_kernel   ? run_on_kernels(&run, pass, module)
                                : pass->on_module(&run, module);
  tk_close_size_index(&sizes);
  tk_arena_free(&arena);
  return ok;
}

static void require_dialects(const void *data, MlirDialectRegistry registry) {
  const tk_pass *pass = data;
  const MlirDialectHandle always[] = {
      mlirGetDialectHandle__arith__(), mlirGetDialectHandle__cf__(),
      mlirGetDialectHandle__func__(),  mlirGetDialectHandle__gpu__(),
      mlirGetDialectHandle__math__(),  mlirGetDialectHandle__memref__(),
      mlirGetDialectHandle__scf__(),   mlirGetDialectHandle__vector__(),
  };
  for (int i = 0; i < TK_COUNT(always); i++) mlirDialectHandleInsertDialect(always[i], registry);
  if (pass->needs_llvm) mlirDialectHandleInsertDialect(mlirGetDialectHandle__llvm__(), registry);
  if (pass->needs_spirv) mlirDialectHandleInsertDialect(mlirGetDialectHandle__spirv__(), registry);
  if (pass->upstream_passes) tk_bridge_add_dialects_of(pass->upstream_passes, registry);
  tk_bridge_add_dialect(registry, &tk_dialect);
}

void tk_register_pass(const tk_pass *pass, tk_pass_info *storage) {
  *storage = (tk_pass_info){.name = pass->name,
                            .summary = pass->summary,
                            .data = pass,
                            .require_dialects = require_dialects,
                            .run = run_pass};
  tk_bridge_register_pass(storage);
}
