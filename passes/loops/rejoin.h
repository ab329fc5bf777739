// Undoes a fusion of loops where a flat index puts their parts together again.
#ifndef TK_PASSES_LOOPS_REJOIN_H
#define TK_PASSES_LOOPS_REJOIN_H

#include "dialect/dialect.h"

// `index` at the cursor, with each f / n * n + f % n in it as f; null if it has none.
MlirValue tk_rejoin(tk_builder *b, MlirValue index);

#endif
