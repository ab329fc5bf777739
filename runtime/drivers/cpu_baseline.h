// The instruction sets that a CPU image may ask for, and which of them this machine has.
#ifndef TK_RUNTIME_DRIVERS_CPU_BASELINE_H
#define TK_RUNTIME_DRIVERS_CPU_BASELINE_H

#include "base/cpu_features.h"
#include "runtime/drivers/driver.h"

typedef struct {
  int level;            // of the best baseline that runs here; each includes those below it
  const char *name;     // of that baseline
  const char *missing;  // a feature that the next level needs and this machine lacks, or NULL
  tk_features features;
} tk_cpu_baseline;

tk_cpu_baseline tk_cpu_baseline_detect(void);
// Whether this machine has the image's baseline, and the features after it: "x86-64-v3+avxvnni".
// The score grows with the baseline, and then with the number of features.
tk_status tk_cpu_baseline_check(const tk_cpu_baseline *machine, const tk_image *image, int *score);

#endif
