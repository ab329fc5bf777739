// Finishes each kernel as a job: the pipeline's last passes, and then the target's generator.
#ifndef TK_COMPILER_KERNELS_KERNELS_H
#define TK_COMPILER_KERNELS_KERNELS_H

#include "compiler/backends/image.h"
#include "compiler/kernels/units.h"
#include "compiler/module/module_writer.h"

// The code of all the module's kernels, which are lowered up to the last section of the pipeline.
// It stays empty if there are none.
bool tk_generate_half(tk_session *s, MlirOperation module, const tk_target *target,
                      tk_code_form form, tk_device_half *half);
// An image for each unit, in order, which a driver can load by itself.
bool tk_generate_images(tk_session *s, tk_units units, const tk_target *target, tk_pieces *images);
// Runs the last passes in place.
bool tk_finish_kernels(tk_session *s, MlirOperation module, const tk_target *target);

#endif
