#include "compiler/module/module_writer.h"

#include "base/integers.h"
#include "passes/pass.h"
#include "passes/targets/lower_dots.h"

#include <dlpack/dlpack.h>

static void align(tk_writer *w) {
  static const char zeros[8];
  tk_append(w->arena, &w->bytes, zeros, (size_t)(-w->bytes.count & 7));
}

tk_span tk_write_records(tk_writer *w, const void *records, int count, size_t size) {
  align(w);
  tk_span span = {(uint32_t)w->bytes.count, (uint32_t)count};
  tk_append(w->arena, &w->bytes, records, (size_t)count * size);
  return span;
}

tk_string tk_write_string(tk_writer *w, const char *text) {
  tk_string string = tk_write_records(w, text, (int)strlen(text) + 1, 1);
  string.count--;
  return string;
}

// The version rises only if a kernel needs it, so that older runtimes can load the others.
tk_writer tk_open_writer(tk_session *s, int64_t static_count) {
  tk_writer w = {
      .session = s,
      .arena = &s->arena,
      .header = {.version = TK_TENSOR_MAP_VERSION - 1, .static_count = (uint64_t)static_count}};
  memcpy(w.header.magic, TK_MODULE_MAGIC, TK_MODULE_MAGIC_SIZE);
  tk_write_records(&w, &w.header, 1, sizeof w.header);
  return w;
}

int64_t tk_launch_fact(MlirOperation launch, const char *name) {
  MlirAttribute value =
      mlirDictionaryAttrGetElementByName(tk_attribute(launch, "tk.launch"), tk_ref(name));
  return value.ptr && mlirAttributeIsAInteger(value) ? mlirIntegerAttrGetValueInt(value) : 0;
}

const char *tk_launched_name(MlirOperation launch) {
  return tk_text(
      mlirDictionaryAttrGetElementByName(tk_attribute(launch, "tk.launch"), tk_ref("kernel")));
}

static bool describe_kernel(tk_writer *w, MlirOperation launch, tk_kernel_record *record) {
  MlirAttribute facts = tk_attribute(launch, "tk.launch");
  MlirAttribute block = mlirDictionaryAttrGetElementByName(facts, tk_ref("block"));
  MlirType type = mlirTypeAttrGetValue(tk_attribute(launch, "function_type"));
  int inputs = (int)mlirFunctionTypeGetNumInputs(type), buffers = 0;
  if (!block.ptr || !mlirAttributeIsADenseI64Array(block) ||
      mlirDenseArrayGetNumElements(block) != TK_AXES || inputs < TK_LAUNCH_ARGUMENTS)
    return tk_error(launch, "this is not a launch as --tk-lower-launches declares them");
  for (int i = 0; i < inputs; i++) buffers += mlirTypeIsAMemRef(mlirFunctionTypeGetInput(type, i));
  *record = (tk_kernel_record){
      .name = tk_write_string(w, tk_launched_name(launch)),
      .shared_bytes = (uint32_t)tk_launch_fact(launch, "shared_bytes"),
      .local_bytes = (uint64_t)tk_launch_fact(launch, "local_bytes"),
      .step_cost = (uint32_t)tk_min(tk_launch_fact(launch, "step_cost"), UINT32_MAX),
      .buffer_count = (uint16_t)buffers,
      .scalar_count = (uint16_t)(inputs - TK_LAUNCH_ARGUMENTS - buffers)};
  if (!tk_write_kernel_extension(w, facts, &record->more))
    return tk_error(launch, "this is not a launch as --tk-lower-launches declares them");
  for (int axis = 0; axis < TK_AXES; axis++)
    record->block[axis] = (uint32_t)mlirDenseI64ArrayGetElement(block, axis);
  return true;
}

static bool write_signatures(tk_writer *w, MlirOperation module, tk_ops functions) {
  tk_function_record *records = TK_NEW(w->arena, tk_function_record, functions.count);
  TK_EACH (function, functions)
    if (!tk_write_signature(w, function, &records[function_at])) return false;
  w->header.functions = tk_write_records(w, records, functions.count, sizeof *records);
  w->header.prefix = tk_write_string(w, tk_string_of(module, "tk.prefix"));
  return true;
}

// Code that uses none of a chip's features runs on all of its baseline.
static const char *instruction_set(tk_writer *w, MlirOperation module, const tk_target *target) {
  tk_features used = tk_used_features(tk_kernel_module(module));
  return tk_format(w->arena, "%s%s", target->baseline->name, tk_spell_features(w->arena, used, ""));
}

int tk_stored_size(tk_bytes code) {
  return code.count + (code.count && strlen(code.items) == (size_t)code.count);
}

bool tk_write_image(tk_writer *w, MlirOperation module, const tk_target *target,
                    tk_device_half half) {
  static const int devices[] = {[TK_CPU] = kDLCPU,       [TK_CUDA] = kDLCUDA,
                                [TK_ROCM] = kDLROCM,     [TK_VULKAN] = kDLVulkan,
                                [TK_OPENCL] = kDLOpenCL, [TK_METAL] = kDLMetal};
  tk_ops functions = {0}, launches = {0};
  TK_EACH_OP (op, tk_body(module)) {
    if (tk_is_exported(op)) TK_PUSH(w->arena, functions, op);
    if (tk_is(op, "func.func") && tk_has(op, "tk.launch")) TK_PUSH(w->arena, launches, op);
  }
  if (w->images.count == 0 && !write_signatures(w, module, functions)) return false;
  if (half.form == TK_IMAGE_DEFERRED) functions = launches = (tk_ops){0};

  tk_kernel_record *kernels = TK_NEW(w->arena, tk_kernel_record, launches.count);
  TK_EACH (launch, launches)
    if (!describe_kernel(w, launch, &kernels[launch_at])) return false;
  tk_program_record *programs = TK_NEW(w->arena, tk_program_record, functions.count);
  TK_EACH (function, functions)
    if (!tk_write_program(w, function, launches, &programs[function_at])) return false;

  tk_image_record image = {.device_type = devices[target->backend],
                           .form = half.form,
                           .options = half.options,
                           .stamp = half.stamp};
  bool has_chip = half.form != TK_IMAGE_DEFERRED || !(half.options & TK_DEFER_CHIP);
  image.target = tk_write_string(w, has_chip ? tk_target_name(w->arena, target) : target->family);
  image.baseline =
      tk_write_string(w, has_chip && target->baseline ? instruction_set(w, module, target) : "");
  image.code = tk_write_records(w, half.code.items, tk_stored_size(half.code), 1);
  image.kernels = tk_write_records(w, kernels, launches.count, sizeof *kernels);
  image.programs = tk_write_records(w, programs, functions.count, sizeof *programs);
  TK_PUSH(w->arena, w->images, image);
  return true;
}

void tk_close_writer(tk_writer *w) {
  w->header.images = TK_WRITE(w, w->images);
  w->header.more = tk_write_constants(w);
  w->header.size = (uint32_t)w->bytes.count;
  memcpy(w->bytes.items, &w->header, sizeof w->header);
  w->header.checksum = tk_module_checksum(w->bytes.items, w->header.size);
  memcpy(w->bytes.items, &w->header, sizeof w->header);
}
