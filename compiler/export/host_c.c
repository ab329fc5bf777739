// Prints an export as one file that is both C and C++, and needs only the system's headers.
#include "compiler/export/operations.h"
#include "compiler/export/parts.h"

#include <inttypes.h>
#include <stdio.h>

#define PRINT(...) tk_append_format(c->arena, out, __VA_ARGS__)

static const char prologue[] =
    "// Written by tk-translate. <tk/export.h> describes these types and symbols.\n"
    "#include <dlfcn.h>\n"
    "#include <stddef.h>\n"
    "#include <stdint.h>\n"
    "#include <string.h>\n"
    "\n"
    "#ifdef __cplusplus\n"
    "extern \"C\" {\n"
    "#endif\n"
    "\n"
    "#define TK_PUBLIC __attribute__((visibility(\"default\")))\n"
    "\n"
    "typedef struct tk_failure *tk_status;\n"
    "typedef struct tk_frame tk_frame;\n"
    "typedef struct tk_runtime tk_runtime;\n"
    "typedef tk_status tk_host_program(const tk_runtime *, const tk_frame *, int64_t *);\n"
    "\n"
    "typedef struct tk_export_user {\n"
    "  void (*release)(struct tk_export_user *);\n"
    "} tk_export_user;\n"
    "\n"
    "typedef struct {\n"
    "  uint64_t version;\n"
    "  const char *prefix;\n"
    "  const void *module;\n"
    "  size_t module_size;\n"
    "  tk_host_program *const *programs;\n"
    "  tk_export_user *users;\n"
    "} tk_export;\n"
    "\n"
    "struct tk_runtime {\n"
    "  uint64_t version;\n"
    "  tk_status (*call)(tk_export *, size_t, const void *, size_t);\n"
    "  int64_t (*scalar)(const tk_frame *, size_t);\n"
    "  int64_t (*extent)(const tk_frame *, size_t, size_t);\n"
    "  int64_t (*stride)(const tk_frame *, size_t, size_t);\n"
    "  tk_status (*run)(const tk_frame *, size_t);\n"
    "  void (*for_statuses[3])(void);\n"
    "  int (*call_from_tvm_ffi)(tk_export *, size_t, const void *, int32_t);\n"
    "};\n"
    "\n"
    "TK_PUBLIC __attribute__((weak)) const tk_runtime *tk_find_runtime(void);\n"
    "const tk_runtime *tk_find_runtime(void) {\n"
    "  const tk_runtime *(*table)(void);\n"
    "  void *found = dlsym(NULL, \"tk_runtime_table\"), *library = NULL;\n"
    "  if (!found) library = dlopen(\"" TK_RUNTIME_LIBRARY "\", RTLD_NOW);\n"
    "  if (!found && !library) library = dlopen(\"$ORIGIN/" TK_RUNTIME_LIBRARY "\", RTLD_NOW);\n"
    "  if (library) found = dlsym(library, \"tk_runtime_table\");\n"
    "  memcpy(&table, &found, sizeof table);\n"
    "  return found ? table() : NULL;\n"
    "}\n";

// Only those in use, since compilers warn of the others.
static void print_operations(const tk_contents *c, tk_bytes *out) {
  bool is_printed[TK_OP_COUNT] = {false};
  TK_EACH (host, c->hosts) {
    for (int n = 0; n < host.instruction_count; n++) {
      unsigned opcode = host.instructions[n].opcode;
      const tk_operation *op = tk_operation_of(opcode);
      if (op && !is_printed[opcode])
        PRINT("\nstatic inline int64_t op_%s(int64_t a, int64_t b) {\n  return %s;\n}\n", op->name,
              op->c);
      is_printed[opcode] = true;
    }
  }
}

static const char *place(const tk_contents *c, const tk_host *host, int64_t number) {
  bool is_shared = number < host->record->register_count && host->is_shared[number];
  return tk_format(c->arena, "%s[%" PRId64 "]", is_shared ? "r" : "own", number);
}

static void print_effect(const tk_contents *c, const tk_host *host, int n, tk_bytes *out) {
  tk_instruction i = host->instructions[n];
  const tk_kernel_record *kernels = tk_records(c, host->image->kernels);
  const tk_string *messages = tk_records(c, host->record->messages);
  PRINT("if ((status = tk->run(frame, %d))) return status;", n);
  if (i.opcode == TK_OP_LAUNCH)
    PRINT("  // launch %s", tk_comment(c->arena, tk_string_in(c, kernels[i.a].name)));
  if (i.opcode == TK_OP_REQUIRE)
    PRINT("  // unless r[%u]: %s", i.a,
          tk_comment(c->arena, tk_string_in(c, messages[i.immediate])));
  if (i.opcode == TK_OP_ALLOC) PRINT("  // allocate buffer %u, of r[%u] elements", i.to, i.a);
  if (i.opcode == TK_OP_FAULTS) PRINT("  // buffer %u is the fault word", i.to);
  if (i.opcode == TK_OP_FREE) PRINT("  // free buffer %u", i.a);
}

static void print_step(const tk_contents *c, const tk_host *host, tk_instruction i, tk_bytes *out) {
  const char *to = place(c, host, i.to), *a = place(c, host, i.a), *b = place(c, host, i.b);
  switch (i.opcode) {
  case TK_OP_RETURN: PRINT("return status;"); break;
  case TK_OP_CONSTANT:
    if (i.immediate == INT64_MIN)
      PRINT("%s = INT64_MIN;", to);
    else
      PRINT("%s = %" PRId64 ";", to, i.immediate);
    break;
  case TK_OP_SCALAR: PRINT("%s = tk->scalar(frame, %u);", to, i.a); break;
  case TK_OP_EXTENT: PRINT("%s = tk->extent(frame, %u, %u);", to, i.a, i.b); break;
  case TK_OP_STRIDE: PRINT("%s = tk->stride(frame, %u, %u);", to, i.a, i.b); break;
  case TK_OP_MOVE: PRINT("%s = %s;", to, a); break;
  case TK_OP_SELECT: PRINT("%s = %s ? %s : %s;", to, a, b, place(c, host, i.immediate)); break;
  case TK_OP_JUMP: PRINT("goto at_%" PRId64 ";", i.immediate); break;
  case TK_OP_JUMP_UNLESS: PRINT("if (!%s) goto at_%" PRId64 ";", a, i.immediate); break;
  default: PRINT("%s = op_%s(%s, %s);", to, tk_operation_of(i.opcode)->name, a, b);
  }
}

static void print_program(const tk_contents *c, int index, tk_bytes *out) {
  tk_host host = TK_AT(c->hosts, index);
  PRINT("\n// %s on %s\n", host.name, tk_comment(c->arena, tk_string_in(c, host.image->target)));
  PRINT("static tk_status host_%d(const tk_runtime *tk, const tk_frame *frame, int64_t *r) {\n"
        "  tk_status status = NULL;\n"
        "  int64_t own[%u] = {0};\n"
        "  (void)tk, (void)frame, (void)r, (void)own;\n",
        index, host.record->register_count + 1);
  for (uint32_t r = 0; r < host.record->register_count; r++)
    if (host.is_shared[r]) PRINT("  r[%u] = 0;\n", r);
  for (int n = 0; n < host.instruction_count; n++) {
    if (host.is_jumped_to[n]) PRINT("at_%d:\n", n);
    PRINT("  ");
    if (tk_is_effect(host.instructions[n].opcode))
      print_effect(c, &host, n, out);
    else
      print_step(c, &host, host.instructions[n], out);
    PRINT("\n");
  }
  PRINT("}\n");
}

typedef struct {
  tk_sink sink;
  uint64_t count;
} word_printer;

// As words, which compilers read much faster than bytes. Each part of a module is whole words.
static bool print_words(void *printer, const void *data, size_t size) {
  word_printer *p = printer;
  for (size_t at = 0; at < size;) {
    char text[4096];
    size_t length = 0;
    for (uint64_t word; at < size && length + 32 < sizeof text; at += sizeof word) {
      memcpy(&word, (const char *)data + at, sizeof word);
      length += (size_t)snprintf(text + length, sizeof text - length, "%s0x%" PRIx64 ",",
                                 p->count++ % 4 ? " " : "\n  ", word);
    }
    if (!tk_pour(p->sink, text, length)) return false;
  }
  return true;
}

static bool pour_module(const tk_contents *c, const char *self, tk_sink sink) {
  tk_bytes text = {0}, *out = &text;
  if (tk_is_appended(c)) {
    PRINT("\nextern __attribute__((visibility(\"hidden\"))) const uint64_t words[] "
          "__asm__(\"%s_words\");\n"
          "__asm__(\".pushsection %s, \\\"a%s\\\"\\n%s_words: .quad 0\\n.popsection\");\n",
          self, tk_module_section(c), tk_starts_with(tk_module_section(c), ".ldata") ? "w" : "",
          self);
    return tk_pour_bytes(sink, text);
  }
  PRINT("\n__attribute__((aligned(%d))) static const uint64_t words[] = {", TK_CONSTANT_ALIGNMENT);
  word_printer printer = {sink};
  return tk_pour_bytes(sink, text) && tk_pour_module(c->module, (tk_sink){print_words, &printer}) &&
         tk_pour(sink, "\n};\n", 4);
}

// C has no constant for the distance between two objects, so the note is in assembly. The export is
// global so that link-time optimization leaves it the name that the note uses.
static void print_export(const tk_contents *c, const char *self, tk_bytes *out) {
  if (c->hosts.count) {
    PRINT("\nstatic tk_host_program *const programs[] = {\n");
    for (int h = 0; h < c->hosts.count; h++) PRINT("  host_%d,\n", h);
    PRINT("};\n");
  }
  PRINT("\nextern __attribute__((visibility(\"hidden\"))) tk_export %s;\n", self);
  PRINT("__attribute__((used)) tk_export %s = {\n"
        "  %d, (const char *)words + %u, words, %" PRIu64 ", %s, NULL};\n",
        self, TK_EXPORT_VERSION, c->header->prefix.offset, c->module->size,
        c->hosts.count ? "programs" : "NULL");
  PRINT("\n__asm__(\".pushsection " TK_NOTE_SECTION ", \\\"a\\\", %%note\\n\"\n"
        "        \".balign 4\\n.long %zu, 4, %d\\n.asciz \\\"" TK_NOTE_OWNER "\\\"\\n\"\n"
        "        \".balign 4\\n.long %s - .\\n.popsection\");\n",
        sizeof TK_NOTE_OWNER, tk_note_type(c), self);
  PRINT("\n__attribute__((destructor)) static void unload(void) {\n"
        "  tk_export_user *first = %s.users;\n"
        "  if (first) first->release(first);\n"
        "}\n",
        self);
}

bool tk_pour_c(const tk_contents *c, tk_sink sink) {
  tk_bytes text = {0}, *out = &text;
  const char *self = tk_format(c->arena, "tk_export_of_%s", TK_AT(c->names, 0));
  PRINT("%s", prologue);
  print_operations(c, out);
  for (int h = 0; h < c->hosts.count; h++) print_program(c, h, out);
  if (!tk_pour_bytes(sink, text) || !pour_module(c, self, sink)) return false;
  text = (tk_bytes){0};
  print_export(c, self, out);
  TK_EACH (name, c->names) {
    const char *entry = tk_format(
        c->arena, "tk_status tk_entry_%s(const tk_runtime *tk, const void *args, size_t count)",
        name);
    PRINT("\nTK_PUBLIC %s;\n%s {\n  return tk->call(&%s, %d, args, count);\n}\n", entry, entry,
          self, name_at);
  }
  tk_print_tvm_ffi_c(c, self, out);
  PRINT("\n#ifdef __cplusplus\n}\n#endif\n");
  return tk_pour_bytes(sink, text);
}
