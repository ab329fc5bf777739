// Linked into a libtkrt, in place of two functions that it calls. That runtime takes any x86-64
// image, and launches what the test gives it for each kernel.
#include "runtime/drivers/cpu_baseline.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's own names
void *__wrap_dlsym(void *library, const char *name);
void *__real_dlsym(void *library, const char *name);
tk_cpu_baseline __wrap_tk_cpu_baseline_detect(void);
// NOLINTEND(bugprone-reserved-identifier)

void *(*wrap_kernel)(void *kernel);

void *__wrap_dlsym(void *library, const char *name) {
  void *kernel = __real_dlsym(library, name);
  return kernel ? wrap_kernel(kernel) : NULL;
}

tk_cpu_baseline __wrap_tk_cpu_baseline_detect(void) {
  return (tk_cpu_baseline){3, "x86-64-v4", NULL, ~(tk_features)0};
}
