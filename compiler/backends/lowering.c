#include "compiler/backends/lowering.h"

#include "base/lowering.h"
#include "compiler/catalog.h"
#include "passes/analysis/signature.h"

#include <elf.h>
#include <llvm-c/DebugInfo.h>
#include <tk/abi.h>

static bool is_wanted(tk_session *s) {
  const tk_compile_options *options = s->options;
  const tk_output_kind *kind = tk_find_output_kind(s, options->emit ? options->emit : "tkm");
  return !options->strip && kind->form == TK_FORM_IMAGE && (options->debug || !kind->families[0]);
}

// The translation keeps lines only in a function that has a debug scope, and drops merged ones.
static bool keep_lines(tk_session *s, MlirOperation kernels) {
  tk_ops ops = tk_collect(&s->arena, kernels, NULL);
  TK_EACH (op, ops) mlirOperationSetLocation(op, tk_file_position(tk_loc(op)));
  return tk_run_pipeline(s, tk_parent(kernels), "ensure-debug-info-scope-on-llvm-func");
}

static const char *describe_temporary(tk_session *s, MlirOperation alloc) {
  MlirLocation at = tk_file_position(tk_loc(alloc));
  if (!s->options->debug || !mlirLocationIsAFileLineColRange(at)) return "";
  return tk_format(&s->arena, "the temporary of %s:%d:%d",
                   mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(at)).data,
                   mlirLocationFileLineColRangeGetStartLine(at),
                   mlirLocationFileLineColRangeGetStartColumn(at));
}

static const char *describe_buffer(tk_session *s, MlirValue buffer) {
  buffer = tk_root_buffer(buffer);
  if (tk_definer(buffer).ptr) return describe_temporary(s, tk_definer(buffer));
  if (!tk_is(tk_argument_owner(buffer), "func.func")) return "";
  int number = (int)mlirBlockArgumentGetArgNumber(buffer);
  const char *name = tk_parameter_name(tk_argument_owner(buffer), number);
  return name[0] ? tk_format(&s->arena, "argument %d (%s)", number, name)
                 : tk_format(&s->arena, "argument %d", number);
}

static void add_string(tk_arena *arena, tk_bytes *records, const char *text) {
  tk_append(arena, records, text, strlen(text) + 1);
}

// Only the launch knows which of the function's tensors a kernel's parameter is. The last launch
// of a kernel names them.
static void name_buffers(tk_session *s, MlirOperation host, tk_bytes *records) {
  tk_map last_calls = {0};  // by the callee's interned name
  tk_ops calls = tk_collect(&s->arena, host, "func.call");
  TK_EACH (call, calls) tk_map_put(&s->arena, &last_calls, tk_string_of(call, "callee"), call.ptr);
  TK_EACH_OP (callee, tk_body(host)) {
    MlirAttribute launch = tk_attribute(callee, "tk.launch");
    MlirOperation call = {tk_map_get(&last_calls, tk_string_of(callee, "sym_name"))};
    if (!launch.ptr || !call.ptr) continue;
    tk_values arguments = tk_operands(&s->arena, call, TK_LAUNCH_ARGUMENTS);
    add_string(&s->arena, records, TK_LOWERING_BUFFERS);
    add_string(&s->arena, records,
               tk_text(mlirDictionaryAttrGetElementByName(launch, tk_ref("kernel"))));
    add_string(&s->arena, records, tk_format(&s->arena, "%d", arguments.count));
    TK_EACH (argument, arguments)
      add_string(&s->arena, records, tk_is_memref(argument) ? describe_buffer(s, argument) : "");
  }
}

static void list_shared_parts(MlirOperation kernels, LLVMModuleRef module) {
  static const char key[] = TK_LOWERING_SHARED_PARTS;
  TK_EACH_OP (op, tk_body(kernels)) {
    const char *parts = tk_string_of(op, key);
    LLVMValueRef kernel = LLVMGetNamedFunction(module, tk_string_of(op, "sym_name"));
    if (parts[0] && kernel)
      LLVMAddAttributeAtIndex(kernel, LLVMAttributeFunctionIndex,
                              LLVMCreateStringAttribute(LLVMGetModuleContext(module), key,
                                                        sizeof key - 1, parts,
                                                        (unsigned)strlen(parts)));
  }
}

// What this adds to the module means nothing to LLVM.
static void write_lowering(tk_session *s, MlirOperation kernels, const char *chip,
                           const tk_llvm *llvm, tk_bytes *lowering) {
  list_shared_parts(kernels, llvm->module);
  LLVMAddModuleFlag(llvm->module, LLVMModuleFlagBehaviorOverride, TK_LOWERING_CHIP,
                    strlen(TK_LOWERING_CHIP),
                    LLVMMDStringInContext2(llvm->context, chip, strlen(chip)));
  tk_llvm_write_bitcode(&s->arena, llvm, lowering);
}

bool tk_open_lowering(tk_session *s, MlirOperation kernels, const char *triple, const char *chip,
                      const char *features, tk_llvm *llvm, tk_bytes *lowering) {
  bool wanted = is_wanted(s), has_lines = wanted && s->options->debug;
  if (has_lines && !keep_lines(s, kernels)) return false;
  if (!tk_llvm_open(s, kernels, triple, chip, features, llvm)) return false;
  if (wanted) write_lowering(s, kernels, chip, llvm, lowering);
  if (has_lines) LLVMStripModuleDebugInfo(llvm->module);  // -g does not change what the GPU runs
  return true;
}

void tk_pack_lowering(tk_arena *arena, tk_bytes lowering, tk_bytes *code) {
  tk_append(arena, code, lowering.items, (size_t)lowering.count);
  tk_append(arena, code, &lowering.count, sizeof lowering.count);
}

tk_pieces tk_unpack_lowerings(tk_session *s, MlirOperation host, tk_pieces pieces,
                              tk_bytes *lowering) {
  tk_arena *arena = &s->arena;
  tk_pieces bare = {0};
  TK_EACH (piece, pieces) {
    int size;
    memcpy(&size, piece.code.items + piece.code.count - sizeof size, sizeof size);
    piece.code.count -= size + (int)sizeof size;
    TK_PUSH(arena, bare, piece);
    if (size == 0) continue;
    if (lowering->count == 0 && host.ptr) name_buffers(s, host, lowering);
    const char *head[] = {TK_LOWERING_PART, piece.symbol, piece.name, tk_format(arena, "%d", size)};
    for (int i = 0; i < TK_COUNT(head); i++) add_string(arena, lowering, head[i]);
    tk_append(arena, lowering, piece.code.items + piece.code.count, (size_t)size);
  }
  if (lowering->count == 0) return bare;
  uint64_t checksum = tk_lowering_checksum(lowering->items, (size_t)lowering->count);
  tk_append(arena, lowering, &checksum, sizeof checksum);
  return bare;
}

static void attach_to_ptx(tk_arena *arena, tk_bytes lowering, tk_bytes *ptx) {
  enum { LINE_DIGITS = 200 };
  tk_append_format(arena, ptx, "%s//", TK_LOWERING_MARK);
  const unsigned char *bytes = (const unsigned char *)lowering.items;  // with a NUL after them
  for (size_t digit = 0, count = (8 * (size_t)lowering.count + 5) / 6; digit < count;) {
    if (digit) tk_append(arena, ptx, "\n//", 3);
    char line[LINE_DIGITS];
    size_t length = 0;
    for (; length < LINE_DIGITS && digit < count; digit++) {
      const unsigned char *pair = bytes + 6 * digit / 8;
      line[length++] = TK_LOWERING_DIGITS[(pair[0] << 8 | pair[1]) >> (10 - 6 * digit % 8) & 63];
    }
    tk_append(arena, ptx, line, length);
  }
  tk_append(arena, ptx, "\n", 1);
}

// The file gets the section, and then new tables of names and of sections. What is loaded stays
// put.
static void attach_to_elf(tk_arena *arena, tk_bytes lowering, tk_bytes *elf) {
  Elf64_Ehdr header;
  memcpy(&header, elf->items, sizeof header);
  Elf64_Shdr *sections = TK_NEW(arena, Elf64_Shdr, header.e_shnum + 1);
  memcpy(sections, elf->items + header.e_shoff, header.e_shnum * sizeof *sections);
  Elf64_Shdr *names = &sections[header.e_shstrndx];
  tk_bytes text = {0};
  tk_append(arena, &text, elf->items + names->sh_offset, names->sh_size);
  tk_append(arena, &text, TK_LOWERING_SECTION, sizeof TK_LOWERING_SECTION);
  if (header.e_shoff + header.e_shnum * sizeof *sections == (size_t)elf->count)
    elf->count = (int)header.e_shoff;

  sections[header.e_shnum++] = (Elf64_Shdr){.sh_name = (Elf64_Word)names->sh_size,
                                            .sh_type = SHT_PROGBITS,
                                            .sh_offset = (Elf64_Off)elf->count,
                                            .sh_size = (Elf64_Xword)lowering.count,
                                            .sh_addralign = 1};
  tk_append(arena, elf, lowering.items, (size_t)lowering.count);
  names->sh_offset = (Elf64_Off)elf->count;
  names->sh_size = (Elf64_Xword)text.count;
  tk_append(arena, elf, text.items, (size_t)text.count);
  while (elf->count % 8) tk_append(arena, elf, "", 1);
  header.e_shoff = (Elf64_Off)elf->count;
  tk_append(arena, elf, sections, header.e_shnum * sizeof *sections);
  memcpy(elf->items, &header, sizeof header);
}

void tk_attach_lowering(tk_arena *arena, tk_bytes lowering, tk_bytes *code) {
  if (lowering.count == 0) return;
  if (tk_starts_with(code->items, ELFMAG))
    attach_to_elf(arena, lowering, code);
  else
    attach_to_ptx(arena, lowering, code);
}
