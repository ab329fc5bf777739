// Prints an export as LLVM IR, and compiles that to an object. It mirrors host_c.c.
#include "compiler/backends/llvm.h"
#include "compiler/export/operations.h"
#include "compiler/export/parts.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <llvm-c/IRReader.h>

#define PRINT(...) tk_append_format(c->arena, out, __VA_ARGS__)

static const char passes[] = "always-inline,globaldce,function(sroa,early-cse,simplifycfg,dse)";

static void print_string(const tk_contents *c, const char *name, const char *data, size_t size,
                         tk_bytes *out) {
  static const char digits[] = "0123456789ABCDEF";
  PRINT("@%s = private constant [%zu x i8] c\"", name, size);
  for (size_t n = 0; n < size; n++) {
    unsigned char byte = (unsigned char)data[n];
    tk_append(c->arena, out, (char[]){'\\', digits[byte >> 4], digits[byte & 15]}, 3);
  }
  PRINT("\", align %d\n", tk_equal(name, "module") ? TK_CONSTANT_ALIGNMENT : 8);
}

static void print_finder(const tk_contents *c, tk_bytes *out) {
  static const char symbol[] = "tk_runtime_table", beside[] = "$ORIGIN/" TK_RUNTIME_LIBRARY;
  print_string(c, "symbol", symbol, sizeof symbol, out);
  print_string(c, "library", TK_RUNTIME_LIBRARY, sizeof TK_RUNTIME_LIBRARY, out);
  print_string(c, "beside", beside, sizeof beside, out);
  PRINT("declare ptr @dlopen(ptr, i32)\n"
        "declare ptr @dlsym(ptr, ptr)\n"
        "define weak ptr @tk_find_runtime() {\n"
        "start:\n"
        "  %%global = call ptr @dlsym(ptr null, ptr @symbol)\n"
        "  %%is_global = icmp ne ptr %%global, null\n"
        "  br i1 %%is_global, label %%found, label %%search\n"
        "search:\n"
        "  %%first = call ptr @dlopen(ptr @library, i32 %d)\n"
        "  %%is_first = icmp ne ptr %%first, null\n"
        "  br i1 %%is_first, label %%opened, label %%beside\n"
        "beside:\n"
        "  %%second = call ptr @dlopen(ptr @beside, i32 %d)\n"
        "  %%is_second = icmp ne ptr %%second, null\n"
        "  br i1 %%is_second, label %%opened, label %%missing\n"
        "opened:\n"
        "  %%library = phi ptr [%%first, %%search], [%%second, %%beside]\n"
        "  %%own = call ptr @dlsym(ptr %%library, ptr @symbol)\n"
        "  %%is_own = icmp ne ptr %%own, null\n"
        "  br i1 %%is_own, label %%found, label %%missing\n"
        "found:\n"
        "  %%table = phi ptr [%%global, %%start], [%%own, %%opened]\n"
        "  %%runtime = call ptr %%table()\n"
        "  ret ptr %%runtime\n"
        "missing:\n"
        "  ret ptr null\n"
        "}\n",
        RTLD_NOW, RTLD_NOW);
}

static void print_helpers(const tk_contents *c, tk_bytes *out) {
  for (unsigned opcode = 0; opcode < TK_OP_COUNT; opcode++) {
    const tk_operation *op = tk_operation_of(opcode);
    if (op)
      PRINT("define private i64 @op_%s(i64 %%a, i64 %%b) alwaysinline {\n%s\nret i64 %%r\n}\n",
            op->name, op->llvm);
  }
  PRINT("%s", "define private ptr @field(ptr %base, i64 %offset) alwaysinline {\n"
              "  %at = getelementptr i8, ptr %base, i64 %offset\n"
              "  %value = load ptr, ptr %at\n"
              "  ret ptr %value\n"
              "}\n");
}

// A program being printed. Its values are numbered as they are made.
typedef struct {
  const tk_contents *contents;
  tk_bytes *out;
  int values;
} printer;

// Prints an instruction, and gives the name of its result.
TK_PRINTF(2, 3) static const char *value(printer *p, const char *format, ...) {
  tk_arena *arena = p->contents->arena;
  const char *name = tk_format(arena, "%%v%d", p->values++);
  va_list arguments;
  va_start(arguments, format);
  tk_append_format(arena, p->out, "  %s = %s\n", name, tk_vformat(arena, format, arguments));
  va_end(arguments);
  return name;
}

static const char *get(printer *p, int64_t number) {
  return value(p, "load i64, ptr %%r%" PRId64, number);
}

static const char *is_set(printer *p, int64_t number) {
  return value(p, "icmp ne i64 %s, 0", get(p, number));
}

static const char *callback(printer *p, size_t offset) {
  return value(p, "call ptr @field(ptr %%tk, i64 %zu)", offset);
}

static const char *ask_view(printer *p, size_t offset, tk_instruction i) {
  return value(p, "call i64 %s(ptr %%frame, i64 %u, i64 %u)", callback(p, offset), i.a, i.b);
}

// NULL for an instruction that does more than fill a register.
static const char *result_of(printer *p, tk_instruction i) {
  const tk_operation *op = tk_operation_of(i.opcode);
  switch (i.opcode) {
  case TK_OP_CONSTANT: return tk_format(p->contents->arena, "%" PRId64, i.immediate);
  case TK_OP_SCALAR:
    return value(p, "call i64 %s(ptr %%frame, i64 %u)", callback(p, offsetof(tk_runtime, scalar)),
                 i.a);
  case TK_OP_EXTENT: return ask_view(p, offsetof(tk_runtime, extent), i);
  case TK_OP_STRIDE: return ask_view(p, offsetof(tk_runtime, stride), i);
  case TK_OP_MOVE: return get(p, i.a);
  case TK_OP_SELECT: {
    const char *condition = is_set(p, i.a), *yes = get(p, i.b), *no = get(p, i.immediate);
    return value(p, "select i1 %s, i64 %s, i64 %s", condition, yes, no);
  }
  default: {
    if (!op) return NULL;
    const char *a = get(p, i.a), *b = get(p, i.b);
    return value(p, "call i64 @op_%s(i64 %s, i64 %s)", op->name, a, b);
  }
  }
}

// A block runs on through instructions that only fill a register. The others start a new one.
static void print_instruction(printer *p, tk_instruction i, int n, bool next_is_jumped_to) {
  const tk_contents *c = p->contents;
  tk_bytes *out = p->out;
  const char *result = result_of(p, i);
  if (result) {
    PRINT("  store i64 %s, ptr %%r%u\n", result, i.to);
    if (!next_is_jumped_to) return;
    PRINT("  br label %%at_%d\n", n + 1);
  } else if (i.opcode == TK_OP_RETURN) {
    PRINT("  ret ptr null\n");
  } else if (i.opcode == TK_OP_JUMP) {
    PRINT("  br label %%at_%" PRId64 "\n", i.immediate);
  } else if (i.opcode == TK_OP_JUMP_UNLESS) {
    const char *condition = is_set(p, i.a);
    PRINT("  br i1 %s, label %%at_%d, label %%at_%" PRId64 "\n", condition, n + 1, i.immediate);
  } else {
    const char *status =
        value(p, "call ptr %s(ptr %%frame, i64 %d)", callback(p, offsetof(tk_runtime, run)), n);
    const char *is_ok = value(p, "icmp eq ptr %s, null", status);
    PRINT("  br i1 %s, label %%at_%d, label %%failed_%d\nfailed_%d:\n  ret ptr %s\n", is_ok, n + 1,
          n, n, status);
  }
  PRINT("at_%d:\n", n + 1);
}

static void print_program(const tk_contents *c, int index, tk_bytes *out) {
  tk_host host = TK_AT(c->hosts, index);
  printer p = {c, out};
  PRINT("define internal ptr @host_%d(ptr %%tk, ptr %%frame, ptr %%shared) {\n", index);
  for (uint32_t r = 0; r < host.record->register_count; r++) {
    if (host.is_shared[r])
      PRINT("  %%r%u = getelementptr i64, ptr %%shared, i64 %u\n", r, r);
    else
      PRINT("  %%r%u = alloca i64\n", r);
    PRINT("  store i64 0, ptr %%r%u\n", r);
  }
  PRINT("  br label %%at_0\nat_0:\n");
  for (int n = 0; n < host.instruction_count; n++)
    print_instruction(&p, host.instructions[n], n,
                      n + 1 < host.instruction_count && host.is_jumped_to[n + 1]);
  PRINT("  unreachable\n}\n");
}

static bool print_module(const tk_contents *c, tk_bytes *out) {
  if (tk_is_appended(c)) {
    PRINT("@module = private constant i64 1, section \"%s\"\n", tk_module_section(c));
    return true;
  }
  tk_printout module = {c->arena, {0}};
  if (!tk_pour_module(c->module, tk_sink_into(&module))) return false;
  print_string(c, "module", module.bytes.items, (size_t)module.bytes.count, out);
  return true;
}

static void print_export(const tk_contents *c, tk_bytes *out) {
  int count = c->hosts.count;
  PRINT("@programs = private constant [%d x ptr] [", count);
  for (int h = 0; h < count; h++) PRINT("%sptr @host_%d", h ? ", " : "", h);
  PRINT("]\n@export = internal global {i64, ptr, ptr, i64, ptr, ptr} {i64 %d, ptr getelementptr "
        "(i8, ptr @module, i64 %u), ptr @module, i64 %" PRIu64 ", ptr %s, ptr null}\n",
        TK_EXPORT_VERSION, c->header->prefix.offset, c->module->size, count ? "@programs" : "null");
  PRINT("@note = private constant {i32, i32, i32, [4 x i8], i32} {i32 %zu, i32 4, i32 %d, [4 x i8] "
        "c\"" TK_NOTE_OWNER "\\00\\00\", i32 trunc (i64 sub (i64 ptrtoint (ptr @export to i64), "
        "i64 ptrtoint (ptr getelementptr inbounds (i8, ptr @note, i64 %zu) to i64)) to i32)}, "
        "section \"" TK_NOTE_SECTION "\", align 4\n",
        sizeof TK_NOTE_OWNER, tk_note_type(c), offsetof(tk_export_note, distance));
  // Through LLVM's C API, llvm.global_dtors would go to .dtors, which loaders no longer run.
  PRINT("@destructor = private global ptr @unload, section \".fini_array\", align 8\n"
        "@llvm.compiler.used = appending global [2 x ptr] [ptr @note, ptr @destructor], "
        "section \"llvm.metadata\"\n"
        "define internal void @unload() {\n"
        "  %%first = call ptr @field(ptr @export, i64 %zu)\n"
        "  %%is_used = icmp ne ptr %%first, null\n"
        "  br i1 %%is_used, label %%used, label %%done\n"
        "used:\n"
        "  %%release = load ptr, ptr %%first\n"
        "  call void %%release(ptr %%first)\n"
        "  br label %%done\n"
        "done:\n"
        "  ret void\n"
        "}\n",
        offsetof(tk_export, users));
}

static bool print_all(const tk_contents *c, tk_bytes *out) {
  print_finder(c, out);
  print_helpers(c, out);
  for (int h = 0; h < c->hosts.count; h++) print_program(c, h, out);
  print_export(c, out);
  TK_EACH (name, c->names)
    PRINT("define ptr @tk_entry_%s(ptr %%tk, ptr %%args, i64 %%count) {\n"
          "  %%call = call ptr @field(ptr %%tk, i64 %zu)\n"
          "  %%status = tail call ptr %%call(ptr @export, i64 %d, ptr %%args, i64 %%count)\n"
          "  ret ptr %%status\n"
          "}\n",
          name, offsetof(tk_runtime, call), name_at);
  tk_print_tvm_ffi_llvm(c, "export", out);
  return print_module(c, out);
}

static void replace_module(tk_llvm *llvm, tk_bytes text) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(text.items, (size_t)text.count, "export", true);
  LLVMModuleRef parsed;
  char *problem;
  bool is_wrong = LLVMParseIRInContext2(llvm->context, buffer, &parsed, &problem);
  assert(!is_wrong);
  LLVMSetTarget(parsed, LLVMGetTarget(llvm->module));
  LLVMSetDataLayout(parsed, LLVMGetDataLayoutStr(llvm->module));
  LLVMDisposeModule(llvm->module);
  llvm->module = parsed;
  LLVMDisposeMemoryBuffer(buffer);
}

bool tk_export_through_llvm(const tk_contents *c, tk_bytes *object) {
  tk_session *s = c->session;
  tk_bytes text = {0};
  if (!print_all(c, &text)) return false;
  MlirModule empty = mlirModuleCreateEmpty(mlirLocationUnknownGet(s->context));
  tk_llvm llvm = {0};
  bool ok = tk_llvm_open(s, mlirModuleGetOperation(empty), c->plan->machine->triple,
                         c->plan->machine->llvm_cpu, "", &llvm);
  if (ok) replace_module(&llvm, text);
  ok = ok && tk_llvm_optimize(s, &llvm, passes) && tk_llvm_emit(s, &llvm, TK_FORM_IMAGE, object);
  tk_llvm_close(&llvm);
  mlirModuleDestroy(empty);
  return ok;
}
