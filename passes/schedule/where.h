// Spells tk.where as the branch that all later passes know.
//   tk.where %c;  %v = ...;  tk.yield %v
//     =>  %r = scf.if %c { %v = ...; scf.yield %v } else { scf.yield identity };  tk.yield %r
// A combiner of the stage's own has no identity, so there the body yields %c as well.
#ifndef TK_PASSES_SCHEDULE_WHERE_H
#define TK_PASSES_SCHEDULE_WHERE_H

#include "dialect/dialect.h"

void tk_lower_wheres(const tk_builder *like, MlirOperation function);

#endif
