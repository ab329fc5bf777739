// Prints --tune's best schedule so far if the process is interrupted, overruns or faults. A kernel
// cannot be stopped halfway, so this is done in the signal's handler, which then ends the process.
#ifndef TK_RUN_RESCUE_H
#define TK_RUN_RESCUE_H

#include "tools/common/status.h"

// Sets what to print. A process that is forked from this one prints nothing, and just ends.
void rescue_keep(TK_TAKE char *text);
// Rescues if this is not called again within the time. Zero is never.
void rescue_after(double seconds);
// Prints the text in the ordinary way, after which signals do nothing more.
void rescue_finish(void);

#endif
