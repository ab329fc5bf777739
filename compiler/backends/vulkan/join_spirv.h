// Makes one SPIR-V module of several.
#ifndef TK_COMPILER_BACKENDS_VULKAN_JOIN_SPIRV_H
#define TK_COMPILER_BACKENDS_VULKAN_JOIN_SPIRV_H

#include "compiler/backends/image.h"

// Each piece is a module as upstream's serializer writes it.
bool tk_join_spirv(tk_session *s, tk_pieces pieces, tk_bytes *joined);

#endif
