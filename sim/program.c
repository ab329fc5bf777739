// Loads device code: reads its lowering, and translates each kernel.
#include "base/lowering.h"
#include "sim/memory.h"
#include "sim/translate.h"
#include "sim/unpack.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct tk_sim_program {
  tk_arena arena;
  sim_chip chip;
  TK_LIST(sim_kernel) kernels;
};

// Without a handler, LLVM prints its warnings and ends the process on an error.
static void ignore_diagnostic(LLVMDiagnosticInfoRef info, void *data) { (void)info, (void)data; }

static bool is_kernel(LLVMValueRef function) {
  unsigned convention = LLVMGetFunctionCallConv(function);
  return !LLVMIsDeclaration(function) &&
         (convention == LLVMPTXKernelCallConv || convention == LLVMAMDGPUKERNELCallConv);
}

// A call that remains, as a recursive one does, is refused by name.
static void inline_calls(LLVMModuleRef module) {
  static const char name[] = "alwaysinline";
  LLVMAttributeRef always = LLVMCreateEnumAttribute(
      LLVMGetModuleContext(module), LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
  bool any = false;
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f) || is_kernel(f)) continue;
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, always);
    any = true;
  }
  if (!any) return;
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, "always-inline", NULL, options);
  if (error) LLVMConsumeError(error);
  LLVMDisposePassBuilderOptions(options);
}

static void set_name(LLVMValueRef value, const char *name) {
  LLVMSetValueName2(value, name, strlen(name));
}

static void give_names(const sim_lowering *lowering, sim_piece part, LLVMValueRef kernel) {
  if (part.symbol[0] && strcmp(sim_name(kernel), part.symbol) == 0) set_name(kernel, part.name);
  TK_EACH (parameters, lowering->parameters) {
    if (strcmp(parameters.kernel, sim_name(kernel)) != 0 ||
        (int)LLVMCountParams(kernel) < parameters.names.count)
      continue;
    TK_EACH (name, parameters.names) set_name(LLVMGetParam(kernel, (unsigned)name_at), name);
  }
}

static bool translate_module(tk_sim_program *program, const sim_lowering *lowering, sim_piece part,
                             LLVMModuleRef module) {
  LLVMMetadataRef flag = LLVMGetModuleFlag(module, TK_LOWERING_CHIP, strlen(TK_LOWERING_CHIP));
  if (!flag) return false;
  unsigned length = 0;
  const char *chip =
      LLVMGetMDString(LLVMMetadataAsValue(LLVMGetModuleContext(module), flag), &length);
  if (!chip) return false;
  program->chip = sim_chip_named(tk_format(&program->arena, "%.*s", (int)length, chip));
  inline_calls(module);
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
    if (!is_kernel(f)) continue;
    give_names(lowering, part, f);
    TK_PUSH(&program->arena, program->kernels, sim_translate(&program->arena, f, &program->chip));
  }
  return true;
}

static tk_status read_part(tk_sim_program *program, const sim_lowering *lowering, sim_piece part) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, ignore_diagnostic, NULL);
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      part.bitcode.items, (size_t)part.bitcode.count, "", false);
  LLVMModuleRef module = NULL;
  bool ok = !LLVMParseBitcodeInContext2(context, buffer, &module) &&
            translate_module(program, lowering, part, module);
  LLVMDisposeMemoryBuffer(buffer);
  LLVMContextDispose(context);  // and with it the module
  return ok ? TK_OK
            : tk_status_create(TK_INVALID_MODULE,
                               "this simulator cannot read the lowering it carries");
}

// A profile tells kernels apart, and hands their code to the vendor's tools.
static void label_kernels(tk_sim_program *program, const void *code, size_t size) {
  static atomic_uint_least64_t serial;
  tk_bytes image = {0};
  tk_append(&program->arena, &image, code, size);
  for (int k = 0; k < program->kernels.count; k++) {
    program->kernels.items[k].image = image;
    program->kernels.items[k].serial = serial++;
  }
}

tk_status tk_sim_load(const void *code, size_t size, tk_sim_program **program) {
  tk_arena scratch = {0};
  sim_lowering lowering = {0};
  *program = calloc(1, sizeof **program);
  if (!*program) return sim_out_of_memory();
  tk_status status = sim_unpack(&scratch, code, size, &lowering);
  TK_EACH (part, lowering.parts)
    if (!status) status = read_part(*program, &lowering, part);
  if (!status) label_kernels(*program, code, size);
  tk_arena_free(&scratch);
  if (status) {
    tk_sim_unload(*program);
    *program = NULL;
  }
  return status;
}

void tk_sim_unload(tk_sim_program *program) {
  if (program) tk_arena_free(&program->arena);
  free(program);
}

const tk_sim_kernel *tk_sim_find(const tk_sim_program *program, const char *name) {
  for (int k = 0; k < program->kernels.count; k++)
    if (strcmp(program->kernels.items[k].info.name, name) == 0)
      return &program->kernels.items[k].info;
  return NULL;
}
