#include "compiler/contexts.h"

#include "capi/resources.h"
#include "dialect/foreign.h"

#include <mlir-c/RegisterEverything.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// A context never frees a type, an attribute or a location. These bound what the idle ones hold.
enum { MOST_IDLE = 16, MOST_USES = 32, MOST_SOURCE_BYTES = 256 << 10 };

// With no lock, which a fork could leave held.
static tk_context *_Atomic idle[MOST_IDLE];

static tk_context *make_context(void) {
  tk_context *context = malloc(sizeof *context);
  if (!context) abort();  // as the arena would
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  tk_register_dialect(registry);
  tk_register_foreign_dialects(registry);
  *context = (tk_context){mlirContextCreateWithRegistry(registry, false), MOST_USES};
  mlirDialectRegistryDestroy(registry);
  mlirRegisterAllLLVMTranslations(context->mlir);
  return context;
}

// A named struct of the llvm or spirv dialect keeps its first fields for as long as its context.
static bool may_name_structs(const tk_source *source) {
  return source->size && memmem(source->data, source->size, "struct<", strlen("struct<"));
}

tk_context *tk_take_context(const tk_source *source) {
  tk_context *context = NULL;
  for (int i = 0; !context && i < MOST_IDLE; i++) context = atomic_exchange(&idle[i], NULL);
  if (!context) context = make_context();
  context->uses_left--;
  if (source->size > MOST_SOURCE_BYTES || may_name_structs(source)) context->uses_left = 0;
  return context;
}

// A resource's name stays taken, and the next source's would be changed.
void tk_give_back_context(tk_context *context) {
  if (context->uses_left && !tk_bridge_has_resources(context->mlir))
    for (int i = 0; context && i < MOST_IDLE; i++) context = atomic_exchange(&idle[i], context);
  if (!context) return;
  mlirContextDestroy(context->mlir);
  free(context);
}
