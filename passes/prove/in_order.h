// Runs in order the loops whose iterations may depend on each other.
#ifndef TK_PASSES_PROVE_IN_ORDER_H
#define TK_PASSES_PROVE_IN_ORDER_H

#include "dialect/dialect.h"

// False for a thread loop whose threads meet, or keep storage beyond it.
bool tk_can_run_in_order(tk_arena *arena, MlirOperation loop);
// Whether the host can choose between the loop's nest as it is and a copy in which it is serial.
bool tk_can_choose_order(tk_arena *arena, MlirOperation loop);

typedef struct {
  MlirOperation loop;
  MlirValue is_safe;
} tk_order_choice;
typedef TK_LIST(tk_order_choice) tk_order_choices;

//   tk.for %i in %n parallel {...}
//     =>  if %is_safe { tk.for %i in %n parallel {...} } else { tk.for %i in %n {...} }
// The loops of one nest are listed together, and share one copy.
void tk_choose_orders(tk_builder *b, tk_order_choices choices);

#endif
