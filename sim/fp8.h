// NVIDIA's conversions between pairs of 8-bit floats and wider ones.
#ifndef TK_SIM_FP8_H
#define TK_SIM_FP8_H

#include "sim/translate.h"

// False if the call is to none of them.
bool sim_translate_fp8_call(sim_translator *t, const char *name, const sim_value *arguments,
                            sim_value *result);

#endif
