// From lowered kernels to a device's code. Each backend has a file of its own.
#ifndef TK_COMPILER_BACKENDS_IMAGE_H
#define TK_COMPILER_BACKENDS_IMAGE_H

#include "base/target.h"
#include "compiler/backends/tool.h"

typedef enum {
  TK_FORM_IMAGE,     // what the driver loads
  TK_FORM_LLVM_IR,   // as text, optimized
  TK_FORM_ASSEMBLY,  // for CUDA, the same PTX as the image
  TK_FORM_CUBIN,
} tk_code_form;

// A kernel's code, compiled apart from the others.
typedef struct {
  const char *name;
  const char *symbol;  // what the code calls the kernel: its name, or TK_NEUTRAL_NAME
  tk_bytes code;
} tk_piece;
typedef TK_LIST(tk_piece) tk_pieces;
#define TK_NEUTRAL_NAME "tk_kernel"

// What belongs to a kernel has a name that starts with the kernel's. Any other comes back as it is.
static inline const char *tk_true_name(tk_arena *arena, tk_piece piece, const char *name) {
  return tk_starts_with(name, piece.symbol)
             ? tk_format(arena, "%s%s", piece.name, name + strlen(piece.symbol))
             : name;
}

// `host` is the module whose kernels they are, or null for an image of one kernel.
bool tk_join_cpu(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                 tk_code_form form, tk_bytes *code);
bool tk_join_cuda(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                  tk_code_form form, tk_bytes *code);
bool tk_join_rocm(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                  tk_code_form form, tk_bytes *code);
bool tk_join_vulkan(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                    tk_code_form form, tk_bytes *code);
// Its pieces are Vulkan's, and it needs the host.
bool tk_join_metal(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                   tk_code_form form, tk_bytes *code);

// `kernels` is the lowered gpu.module. For a target that can join pieces, these give one.
bool tk_emit_cpu(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                 tk_bytes *code);
bool tk_emit_cuda(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                  tk_bytes *code);
bool tk_emit_rocm(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                  tk_bytes *code);
bool tk_emit_vulkan(tk_session *s, MlirOperation kernels, const tk_target *target,
                    tk_code_form form, tk_bytes *code);
bool tk_emit_opencl(tk_session *s, MlirOperation kernels, const tk_target *target,
                    tk_code_form form, tk_bytes *code);

typedef TK_LIST(tk_bytes) tk_objects;

// Links objects into a shared library that needs at most the C library.
bool tk_link_shared(tk_session *s, tk_objects objects, bool for_this_machine, tk_bytes *library);
// The command that does so, but for its files.
tk_command tk_shared_linker(tk_arena *arena, bool for_this_machine);
// Links a module's kernels likewise, but as a rule in this process.
bool tk_link_cpu_image(tk_session *s, tk_objects objects, bool for_this_machine, tk_bytes *image);
// Links an AMD GPU's objects into the code object that HIP loads.
bool tk_link_code_object(tk_session *s, tk_objects objects, tk_bytes *hsaco);
// What stands before a member of a static library.
void tk_append_ar_header(tk_arena *arena, tk_bytes *archive, const char *name, uint64_t size);

#endif
