// CPU code uses the target's baseline and its dot instructions, and is tuned for the chip. A piece
// of an image is an object file, and a piece of text is optimized bitcode.
#include "compiler/backends/cpu/optimize.h"
#include "passes/targets/lower_dots.h"

#include <elf.h>

static const char *features_of(tk_session *s, MlirOperation kernels) {
  return tk_spell_features(&s->arena, tk_used_features(kernels), ",");
}

static bool open_llvm(tk_session *s, MlirOperation kernels, const char *features,
                      const tk_target *target, tk_llvm *llvm) {
  return tk_llvm_open(s, kernels, target->baseline->triple, target->baseline->llvm_cpu, features,
                      llvm);
}

bool tk_emit_cpu(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                 tk_bytes *code) {
  tk_llvm llvm = {0};
  const char *features = features_of(s, kernels);
  bool ok = open_llvm(s, kernels, features, target, &llvm);
  if (ok) tk_describe_cpu(&llvm, target, features);
  ok = ok && tk_optimize_cpu(s, &llvm, target);
  if (ok && form == TK_FORM_IMAGE)
    ok = tk_generate_cpu(s, &llvm, form, code);
  else if (ok)
    tk_llvm_write_bitcode(&s->arena, &llvm, code);
  tk_llvm_close(&llvm);
  return ok;
}

static bool join_text(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                      tk_code_form form, tk_bytes *text) {
  tk_llvm whole = {0};
  MlirModule empty = mlirModuleCreateEmpty(tk_loc(host));
  bool ok = open_llvm(s, mlirModuleGetOperation(empty), features_of(s, tk_kernel_module(host)),
                      target, &whole);
  mlirModuleDestroy(empty);
  TK_EACH (piece, pieces) ok = ok && tk_llvm_add_piece(s, &whole, piece);
  ok = ok && tk_generate_cpu(s, &whole, form, text);
  tk_llvm_close(&whole);
  return ok;
}

// The object gets a longer copy of its table of names, at its end.
static tk_bytes renamed_object(tk_arena *arena, tk_piece piece) {
  const char *old = piece.code.items;
  tk_bytes object = {0};
  tk_append(arena, &object, old, (size_t)piece.code.count);
  Elf64_Ehdr header;
  memcpy(&header, old, sizeof header);
  Elf64_Shdr table = {0}, names;
  for (size_t i = 0; i < header.e_shnum && table.sh_type != SHT_SYMTAB; i++)
    memcpy(&table, old + header.e_shoff + i * sizeof table, sizeof table);
  size_t names_header = header.e_shoff + table.sh_link * sizeof names;
  memcpy(&names, old + names_header, sizeof names);
  for (size_t at = table.sh_offset; at < table.sh_offset + table.sh_size; at += table.sh_entsize) {
    Elf64_Sym symbol;
    memcpy(&symbol, old + at, sizeof symbol);
    if (!tk_equal(old + names.sh_offset + symbol.st_name, piece.symbol)) continue;
    symbol.st_name = (Elf64_Word)names.sh_size;
    memcpy(object.items + at, &symbol, sizeof symbol);
  }
  tk_append(arena, &object, old + names.sh_offset, names.sh_size);
  tk_append(arena, &object, piece.name, strlen(piece.name) + 1);
  names.sh_offset = (Elf64_Off)piece.code.count;
  names.sh_size += strlen(piece.name) + 1;
  memcpy(object.items + names_header, &names, sizeof names);
  return object;
}

static bool is_this_architecture(tk_session *s, const tk_target *target) {
  tk_target host;
  tk_target_parse(&s->arena, "cpu", &host);
  return tk_equal(host.baseline->triple, target->baseline->triple);
}

bool tk_join_cpu(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                 tk_code_form form, tk_bytes *code) {
  if (form != TK_FORM_IMAGE) return join_text(s, host, pieces, target, form, code);
  tk_objects objects = {0};
  TK_EACH (piece, pieces) TK_PUSH(&s->arena, objects, renamed_object(&s->arena, piece));
  return tk_link_cpu_image(s, objects, is_this_architecture(s, target), code);
}
