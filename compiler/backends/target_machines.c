#include "compiler/backends/target_machines.h"

#include "base/jobs.h"

#include <llvm-c/Core.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

// With no lock, so that a fork finds none held.
static _Atomic(LLVMTargetMachineRef) idle[TK_MOST_JOB_THREADS];

static bool says(char *own, const char *wanted) {
  bool is_equal = strcmp(own, wanted) == 0;
  LLVMDisposeMessage(own);
  return is_equal;
}

// A machine for another chip goes, so that those which stay are for the latest.
LLVMTargetMachineRef tk_take_machine(LLVMTargetRef target, const char *triple, const char *cpu,
                                     const char *features) {
  for (int i = 0; i < TK_MOST_JOB_THREADS; i++) {
    LLVMTargetMachineRef machine = atomic_exchange(&idle[i], NULL);
    if (!machine) continue;
    if (says(LLVMGetTargetMachineTriple(machine), triple) &&
        says(LLVMGetTargetMachineCPU(machine), cpu) &&
        says(LLVMGetTargetMachineFeatureString(machine), features))
      return machine;
    LLVMDisposeTargetMachine(machine);
  }
  return LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelDefault,
                                 LLVMRelocPIC, LLVMCodeModelDefault);
}

void tk_give_back_machine(LLVMTargetMachineRef machine) {
  for (int i = 0; machine && i < TK_MOST_JOB_THREADS; i++)
    machine = atomic_exchange(&idle[i], machine);
  if (machine) LLVMDisposeTargetMachine(machine);
}
