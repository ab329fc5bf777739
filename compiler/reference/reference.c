// Compiles the lowered reference into this process, and calls it.
#include "compiler/backends/llvm.h"
#include "compiler/reference/steps.h"

#include <llvm-c/LLJIT.h>
#include <setjmp.h>
#include <stdlib.h>

// What stands before each allocation, so that all can be freed however a call ends.
typedef struct header {
  _Alignas(max_align_t) struct header *previous;
  struct header *next;
} header;

struct tk_reference {
  tk_session session;
  tk_compile_options options;
  tk_builder builder;
  tk_lowering lowering;
  const char *first_error;
  LLVMOrcLLJITRef jit;
  void (*entry)(const uint64_t *words);
  header allocations;  // a ring
  const char *failure;
  jmp_buf stop;
};

// --- What the code calls -------------------------------------------------------------------------

static _Thread_local tk_reference *running;

static _Noreturn void stop(void) { longjmp(running->stop, 1); }

// Upstream's assertion calls puts, and then abort.
static void note_failure(const char *message) { running->failure = message; }

static void *allocate_zeros(size_t size) {
  header *ring = &running->allocations;
  header *h = size <= SIZE_MAX - sizeof *h ? calloc(1, sizeof *h + size) : NULL;
  if (!h) {
    note_failure("out of memory");
    stop();
  }
  *h = (header){ring, ring->next};
  ring->next = h->next->previous = h;
  return h + 1;
}

static void release(void *data) {
  header *h = (header *)data - 1;
  h->previous->next = h->next;
  h->next->previous = h->previous;
  free(h);
}

// --- Compiling -----------------------------------------------------------------------------------

static void put_at(tk_llvm *llvm, LLVMValueRef symbol, uintptr_t address) {
  if (!symbol) return;
  LLVMValueRef number = LLVMConstInt(LLVMInt64TypeInContext(llvm->context), address, false);
  LLVMReplaceAllUsesWith(symbol, LLVMConstIntToPtr(number, LLVMTypeOf(symbol)));
}

static void supply_symbols(tk_reference *r, tk_llvm *llvm) {
  put_at(llvm, LLVMGetNamedFunction(llvm->module, "malloc"), (uintptr_t)allocate_zeros);
  put_at(llvm, LLVMGetNamedFunction(llvm->module, "free"), (uintptr_t)release);
  put_at(llvm, LLVMGetNamedFunction(llvm->module, "puts"), (uintptr_t)note_failure);
  put_at(llvm, LLVMGetNamedFunction(llvm->module, "abort"), (uintptr_t)stop);
  TK_EACH (global, r->lowering.globals)
    put_at(llvm, LLVMGetNamedGlobal(llvm->module, global.name), (uintptr_t)global.data);
}

// void tk_call_reference(const uint64_t *words), with a word for each parameter of the entry.
static void add_caller(tk_arena *arena, tk_llvm *llvm) {
  LLVMContextRef context = llvm->context;
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0),
              word = LLVMInt64TypeInContext(context);
  LLVMValueRef entry = LLVMGetNamedFunction(llvm->module, TK_REFERENCE_ENTRY);
  LLVMValueRef caller =
      LLVMAddFunction(llvm->module, "tk_call_reference",
                      LLVMFunctionType(LLVMVoidTypeInContext(context), &pointer, 1, false));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, caller, ""));
  unsigned count = LLVMCountParams(entry);
  LLVMValueRef *arguments = TK_NEW(arena, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef index = LLVMConstInt(word, i, false);
    LLVMValueRef place = LLVMBuildGEP2(builder, word, LLVMGetParam(caller, 0), &index, 1, "");
    arguments[i] = LLVMBuildLoad2(builder, LLVMTypeOf(LLVMGetParam(entry, i)), place, "");
  }
  LLVMBuildCall2(builder, LLVMGlobalGetValueType(entry), entry, arguments, count, "");
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
}

static bool generate(tk_reference *r, tk_bytes *object) {
  tk_session *s = &r->session;
  char *triple = LLVMGetDefaultTargetTriple(), *chip = LLVMGetHostCPUName();
  char *features = LLVMGetHostCPUFeatures();
  tk_llvm llvm = {0};
  bool ok = tk_llvm_open(s, r->lowering.module, triple, chip, features, &llvm);
  if (ok) {
    supply_symbols(r, &llvm);
    add_caller(&s->arena, &llvm);
  }
  ok = ok && tk_llvm_optimize(s, &llvm, "function(early-cse,adce,simplifycfg)") &&
       tk_llvm_emit(s, &llvm, TK_FORM_IMAGE, object);
  tk_llvm_close(&llvm);
  LLVMDisposeMessage(features);
  LLVMDisposeMessage(chip);
  LLVMDisposeMessage(triple);
  return ok;
}

static void report_error(void *session, LLVMErrorRef error) {
  char *message = LLVMGetErrorMessage(error);
  tk_fail(session, "%s", message);
  LLVMDisposeErrorMessage(message);
}

static bool load(tk_reference *r, tk_bytes object) {
  LLVMOrcExecutorAddress address = 0;
  LLVMErrorRef error = LLVMOrcCreateLLJIT(&r->jit, NULL);
  if (!error) {
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(r->jit), report_error,
                                            &r->session);
    error = LLVMOrcLLJITAddObjectFile(
        r->jit, LLVMOrcLLJITGetMainJITDylib(r->jit),
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object.items, (size_t)object.count, "reference"));
  }
  if (!error) error = LLVMOrcLLJITLookup(r->jit, &address, "tk_call_reference");
  memcpy((void *)&r->entry, &address, sizeof r->entry);
  if (error) report_error(&r->session, error);
  return !error;
}

static void keep_first_error(void *user, const char *message) {
  tk_reference *r = user;
  const char *words = strstr(message, "error: ");
  if (r->first_error || !words) return;
  int place = (int)(words - message);
  words += strlen("error: ");
  r->first_error =
      tk_format(&r->session.arena, "%.*s%.*s", place, message, (int)strcspn(words, "\n"), words);
}

tk_reference *tk_reference_open(const tk_source *source, const char *function, bool widens_loops) {
  tk_reference *r = calloc(1, sizeof *r);
  if (!r) return NULL;
  r->options = (tk_compile_options){.report = keep_first_error, .user = r};
  r->allocations = (header){&r->allocations, &r->allocations};
  tk_open_session(&r->session, source, &r->options);
  MlirModule module = tk_read_source(&r->session, source);
  tk_lowering *l = &r->lowering;
  *l = (tk_lowering){&r->session, &r->builder, .widens_loops = widens_loops};
  if (!module.ptr) return r;
  l->module = mlirModuleGetOperation(module);
  r->builder = tk_builder_open(&r->session.arena, l->module);
  tk_bytes object = {0};
  if (!tk_lower_by_upstream(l, function) ||
      (l->facts.is_imported && !(generate(r, &object) && load(r, object))))
    l->facts.obstacle = r->first_error ? r->first_error : "one of its passes failed";
  mlirModuleDestroy(module);
  return r;
}

void tk_reference_close(tk_reference *r) {
  if (!r) return;
  if (r->jit) LLVMConsumeError(LLVMOrcDisposeLLJIT(r->jit));
  tk_close_session(&r->session);
  free(r);
}

tk_reference_facts tk_reference_facts_of(const tk_reference *r) { return r->lowering.facts; }

const char *tk_reference_call(tk_reference *r, const uint64_t *words) {
  running = r;
  r->failure = NULL;
  if (setjmp(r->stop) == 0) r->entry(words);
  for (header *h = r->allocations.next, *next; h != &r->allocations; h = next) {
    next = h->next;
    free(h);
  }
  r->allocations = (header){&r->allocations, &r->allocations};
  return r->failure;
}
