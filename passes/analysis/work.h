// What a kernel computes of the source, for profiles.
//
// A schedule may fuse, split, pad and copy a stage, so its work is counted before that, and noted
// in the locations of its ops. Those travel with the ops into whichever kernel runs them.
#ifndef TK_PASSES_ANALYSIS_WORK_H
#define TK_PASSES_ANALYSIS_WORK_H

#include "capi/builder.h"

// `nest` is a stage or a loop nest, and `number` tells it from others with the same location.
void tk_note_work(tk_builder *b, MlirOperation nest, int number);
bool tk_has_work_note(MlirLocation at);

// {lines = "4,9", flops = "2 * M * N", bytes = "8 * M"}, without what could not be counted.
// Null if none of the kernel's ops has a note.
MlirAttribute tk_work_of(tk_builder *b, MlirOperation kernel);

#endif
