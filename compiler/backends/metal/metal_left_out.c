// Takes the place of the Metal back end in a build that has no SPIRV-Cross.
#include "compiler/backends/image.h"

bool tk_join_metal(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                   tk_code_form form, tk_bytes *code) {
  (void)host, (void)pieces, (void)target, (void)form, (void)code;
  return tk_fail(s, "this tk was built without SPIRV-Cross, which writes Metal source; install "
                    "its C library, and build tk again");
}
