// CPU code uses the target's baseline and its dot instructions, and is tuned for the chip. A piece
// of an image is an object file, and a piece of text is optimized bitcode.
#include "compiler/backends/cpu/optimize.h"
#include "compiler/backends/objects.h"
#include "passes/targets/lower_dots.h"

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

static bool is_this_architecture(tk_session *s, const tk_target *target) {
  tk_target host;
  tk_target_parse(&s->arena, "cpu", &host);
  return tk_equal(host.baseline->triple, target->baseline->triple);
}

bool tk_join_cpu(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                 tk_code_form form, tk_bytes *code) {
  if (form != TK_FORM_IMAGE) return join_text(s, host, pieces, target, form, code);
  tk_objects objects = {0};
  TK_EACH (piece, pieces) TK_PUSH(&s->arena, objects, tk_renamed_object(&s->arena, piece));
  return tk_link_cpu_image(s, objects, is_this_architecture(s, target), code);
}
