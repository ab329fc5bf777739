// Turns a finished module into an export. Native hosts are made from its bytecode, so that all
// three have one meaning.
#include "compiler/backends/image.h"
#include "compiler/export/operations.h"
#include "compiler/export/parts.h"

static bool is_in_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool tk_is_identifier(const char *text) {
  if (*text >= '0' && *text <= '9') return false;
  const char *end = text;
  while (is_in_word(*end)) end++;
  return end > text && !*end;
}

// A backslash would continue the comment, and so would a trigraph.
const char *tk_comment(tk_arena *arena, const char *text) {
  char *safe = tk_format(arena, "%s", text);
  for (char *c = safe; *c; c++)
    if (*c < ' ' || *c > '~' || *c == '\\' || *c == '?') *c = '_';
  return safe;
}

static const char *identifier(tk_arena *arena, const char *text) {
  tk_bytes word = {0};
  tk_append(arena, &word, "", 0);
  for (; *text; text++)
    tk_append_format(arena, &word, is_in_word(*text) ? "%c" : "_x%02x", (unsigned char)*text);
  return word.items;
}

static bool name_functions(tk_contents *c) {
  const tk_function_record *functions = tk_records(c, c->header->functions);
  const char *prefix = tk_string_in(c, c->header->prefix);
  for (uint32_t f = 0; f < c->header->functions.count; f++) {
    const char *own = tk_string_in(c, functions[f].name);
    const char *name = identifier(c->arena, tk_format(c->arena, "%s%s", prefix, own));
    TK_EACH (other, c->names)
      if (tk_equal(other, name))
        return tk_fail(c->session, "functions '%s' and '%s' would both be exported as tk_entry_%s",
                       tk_string_in(c, functions[other_at].name), own, name);
    TK_PUSH(c->arena, c->names, name);
  }
  return true;
}

// An effect names its registers in these fields, or among the program's operands. A number there
// that stands for something else only costs a store.
static bool *find_shared_registers(const tk_contents *c, const tk_host *host) {
  bool *is_shared = TK_NEW(c->arena, bool, host->record->register_count);
  TK_LIST(uint16_t) named = {0};
  const uint16_t *operands = tk_records(c, host->record->operands);
  for (uint32_t n = 0; n < host->record->operands.count; n++) TK_PUSH(c->arena, named, operands[n]);
  for (int n = 0; n < host->instruction_count; n++) {
    tk_instruction i = host->instructions[n];
    if (!tk_is_effect(i.opcode)) continue;
    TK_PUSH(c->arena, named, i.to);
    TK_PUSH(c->arena, named, i.a);
    TK_PUSH(c->arena, named, i.b);
  }
  TK_EACH (number, named)
    if (number < host->record->register_count) is_shared[number] = true;
  return is_shared;
}

static tk_host read_host(const tk_contents *c, const tk_image_record *image, int function) {
  const tk_program_record *programs = tk_records(c, image->programs);
  tk_host host = {image, &programs[function], TK_AT(c->names, function)};
  host.instructions = tk_records(c, host.record->instructions);
  host.instruction_count = (int)host.record->instructions.count;
  host.is_jumped_to = TK_NEW(c->arena, bool, host.instruction_count);
  for (int n = 0; n < host.instruction_count; n++) {
    tk_instruction i = host.instructions[n];
    if (i.opcode == TK_OP_JUMP || i.opcode == TK_OP_JUMP_UNLESS)
      host.is_jumped_to[i.immediate] = true;
  }
  host.is_shared = find_shared_registers(c, &host);
  return host;
}

static void list_hosts(tk_contents *c) {
  const tk_image_record *images = tk_records(c, c->header->images);
  for (uint32_t i = 0; i < c->header->images.count; i++)
    for (uint32_t f = 0; f < images[i].programs.count; f++)
      TK_PUSH(c->arena, c->hosts, read_host(c, &images[i], (int)f));
}

static bool make_object(tk_contents *c) {
  if (!c->plan->through_c) return tk_export_through_llvm(c, &c->object);
  tk_printout object = {c->arena, {0}};
  bool ok = tk_run_cc(c, c->plan->cc, TK_COMMAND("-c", "-O1", "-fPIC"), "export.c", tk_pour_c,
                      tk_sink_into(&object));
  c->object = object.bytes;
  return ok;
}

// Stripping also removes the names of the compiler's temporary files.
static bool link_shared(const tk_contents *c, tk_sink sink) {
  tk_command flags = TK_COMMAND("-shared", "-s", "-Wl,--as-needed");
  if (c->plan->cc.count) return tk_run_cc(c, c->plan->cc, flags, "export.o", tk_pour_object, sink);
  bool is_native = c->plan->is_for_this_machine;
  if (tk_is_appended(c))
    return tk_run_cc(c, tk_shared_linker(c->arena, is_native), (tk_command){0}, "export.o",
                     tk_pour_object, sink);
  tk_bytes library = {0};
  return tk_link_shared(c->session, TK_LITERAL(tk_objects, tk_bytes, c->object), is_native,
                        &library) &&
         tk_pour_bytes(sink, library);
}

static bool write_binary(tk_contents *c, tk_sink sink) {
  if (!make_object(c) || !tk_make_room_for_module(c)) return false;
  switch (c->plan->form) {
  case TK_EXPORT_SHARED: return link_shared(c, sink);
  case TK_EXPORT_ARCHIVE: return tk_pour_archive(c, sink);
  case TK_EXPORT_TAR: return tk_pour_tar(c, sink);
  default: return tk_pour_object(c, sink);
  }
}

bool tk_write_export(const tk_export_plan *plan, const tk_writer *module, tk_sink sink) {
  tk_contents c = {module->session, module->arena, plan, module, &module->header};
  if (!name_functions(&c)) return false;
  if (plan->is_native) list_hosts(&c);
  switch (plan->form) {
  case TK_EXPORT_SOURCE: return tk_pour_c(&c, sink);
  case TK_EXPORT_HEADER: return tk_pour_bytes(sink, tk_export_header(&c));
  default: return write_binary(&c, sink);
  }
}
