#include "test/doubles/suites/support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <tk/compiler.h>

enum { LONGEST = 4096, TEXT_SIZE = 8192 };

bool is_cuda;
void *library;
const double_control_table *controls;
tk_device *gpu;
bytes kernels;

static const vendor_case *current_case;

static int run_current_case(void) {
  const struct CMUnitTest test[] = {{.name = current_case->name, .test_func = current_case->run}};
  return cmocka_run_group_tests_name(device_name, test, NULL, NULL);
}

int run_vendor_cases(const vendor_case *cases, size_t count) {
  int failed = 0;
  for (int vendor = ON_CUDA; vendor <= ON_HIP; vendor++) {
    is_cuda = vendor == ON_CUDA;
    device_name = is_cuda ? "cuda" : "rocm";
    free(kernels.data);
    kernels = compile(NULL, "tkm", TARGETS(is_cuda ? "cuda:sm_80" : "rocm:gfx942"));
    for (current_case = cases; current_case < cases + count; current_case++) {
      if (!(current_case->vendors & vendor) || !run_in_child(run_current_case)) continue;
      printf("%s failed on %s\n", current_case->name, device_name);
      failed = 1;
    }
  }
  return failed;
}

int run_aborting(int (*run)(void)) {
  setenv("CMOCKA_TEST_ABORT", "1", true);
  int failed = run_in_child(run);
  unsetenv("CMOCKA_TEST_ABORT");
  return failed;
}

void load_double(const char *folder) {
  char path[TEXT_SIZE];
  const char *hip = strcmp(folder, "old") == 0 ? "libamdhip64.so.5" : "libamdhip64.so.7";
  snprintf(path, sizeof path, "%s/%s/%s", DOUBLES, folder, is_cuda ? "libcuda.so.1" : hip);
  library = dlopen(path, RTLD_NOW);
  REQUIRE(library);
  controls = dlsym(library, "double_controls");
  REQUIRE(controls);
}

void start(const char *chips) {
  if (chips) setenv(is_cuda ? "TK_DOUBLE_CUDA_CHIPS" : "TK_DOUBLE_HIP_CHIPS", chips, true);
  if (!library) load_double(".");
  gpu = open_numbered(0);
}

tk_device *open_numbered(int number) {
  char name[32];
  tk_device *device;
  snprintf(name, sizeof name, "%s:%d", device_name, number);
  EXPECT_OK(tk_device_open(name, &device));
  return device;
}

bytes compile(const char *source, const char *emit, const char *const *targets) {
  char text[TEXT_SIZE] = "";
  if (!source) {
    FILE *file = fopen(KERNELS, "r");
    REQUIRE(file);
    REQUIRE(fread(text, 1, sizeof text, file) < sizeof text);
    fclose(file);
    source = text;
  }
  tk_compile_options options = {
      .emit = emit, .targets = targets, .debug = strcmp(emit, "tkm") != 0};
  while (targets[options.target_count]) options.target_count++;
  tk_output output;
  REQUIRE(tk_compile(&(tk_source){"kernels.mlir", source, strlen(source)}, &options, &output));
  // Like a case's tensors, this copy lasts until the case's process ends.
  void *kept = malloc(output.size + 1);
  REQUIRE(kept);
  memcpy(kept, output.data, output.size + 1);
  free(output.data);
  return (bytes){kept, output.size};
}

void patch(bytes module, const char *old, const char *replacement) {
  size_t length = strlen(old);
  char *at = memmem(module.data, module.size, old, length);
  REQUIRE(at && length == strlen(replacement));
  memcpy(at, replacement, length);
  tk_module_header *header = (tk_module_header *)module.data;
  header->checksum = tk_module_checksum(header, header->size);
}

tk_module *load(bytes module) {
  tk_module *loaded;
  EXPECT_OK(tk_module_load_bytes(module.data, module.size, &loaded));
  return loaded;
}

const tk_function *function_of(const tk_module *module, const char *name) {
  const tk_function *function;
  EXPECT_OK(tk_module_find(module, name, &function));
  return function;
}

const tk_function *kernel(const char *name) {
  static tk_module *module;
  if (!module) module = load(kernels);
  return function_of(module, name);
}

DLTensor *ramp_on(tk_device *device, int64_t length, int32_t step) {
  int32_t values[LONGEST];
  DLTensor *tensor;
  REQUIRE(length <= LONGEST);
  for (int32_t i = 0; i < length; i++) values[i] = i * step;
  EXPECT_OK(tk_tensor_create(device, (DLDataType)I32, 1, &length, &tensor));
  EXPECT_OK(tk_tensor_copy(tensor, &HOST(values, I32, length)));
  return tensor;
}

DLTensor *ramp(int64_t length, int32_t step) { return ramp_on(gpu, length, step); }

void expect_ramp(const DLTensor *tensor, int32_t step) {
  int32_t values[LONGEST];
  read_vector(tensor, values);
  for (int32_t i = 0; i < tensor->shape[0]; i++)
    if (values[i] != i * step) fail_msg("element %d is %d, and not %d", i, values[i], i * step);
}
