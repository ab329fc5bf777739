// Offers a block's product of f16 to Vulkan's cooperative matrices. Both do nothing elsewhere.
#ifndef TK_PASSES_SCHEDULE_COOPERATIVE_H
#define TK_PASSES_SCHEDULE_COOPERATIVE_H

#include "passes/schedule/record.h"

// The matrices read whole rows, so their operands go without a swizzle. For before the layouts.
void tk_keep_rows_whole(const tk_record *record, const tk_plan *plan);
// For when the nest is otherwise finished.
void tk_offer_to_matrices(const tk_record *record, const tk_plan *plan);

#endif
