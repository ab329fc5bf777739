// Writes a kernel's slice of a module as a module of its own, fitted to the device.
#include "runtime/drivers/vulkan/spirv.h"
#include "runtime/drivers/vulkan/vulkan.h"
#include <stdlib.h>
#include <string.h>

enum { FLOAT_MODE_WORDS = 2 * (2 + 3 * 4) };

typedef struct {
  const vulkan_features *features;
  const vulkan_slice *slice;
  vulkan_shader *shader;
  uint32_t uses;
} writer;

static void put(writer *w, const uint32_t *op) {
  memcpy(w->shader->end, op, spirv_length(op) * sizeof *op);
  w->shader->end += spirv_length(op);
}

#define PUT(w, ...) put(w, (const uint32_t[]){SPIRV_OP(__VA_ARGS__)})

// Rounding and denormals are the device's choice, unless it offers a mode and is asked. Some take
// a mode only for all widths alike. Writes the capabilities, or with an entry point the modes.
static void put_float_modes(writer *w, uint32_t entry) {
  const VkPhysicalDeviceFloatControlsProperties *f = &w->features->float_controls;
  const struct {
    uint32_t capability, mode, independence, offered;  // bit n is for floats of 16 << n bits
  } modes[] = {{SPIRV_ROUND_TO_EVEN, SPIRV_MODE_ROUND_TO_EVEN, f->roundingModeIndependence,
                f->shaderRoundingModeRTEFloat16 | f->shaderRoundingModeRTEFloat32 << 1 |
                    f->shaderRoundingModeRTEFloat64 << 2},
               {SPIRV_PRESERVE_DENORMALS, SPIRV_MODE_PRESERVE_DENORMALS,
                f->denormBehaviorIndependence,
                f->shaderDenormPreserveFloat16 | f->shaderDenormPreserveFloat32 << 1 |
                    f->shaderDenormPreserveFloat64 << 2}};
  uint32_t used = w->uses & VULKAN_USES_FLOAT_CONTROLS ? w->uses / VULKAN_USES_FLOAT16 % 8 : 0;
  for (size_t m = 0; m < TK_COUNT(modes); m++) {
    uint32_t widths = used & modes[m].offered;
    if (widths != used && modes[m].independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL)
      continue;
    if (widths && !entry) PUT(w, CAPABILITY, modes[m].capability);
    for (uint32_t n = 0; entry && n < 3; n++)
      if (widths >> n & 1) PUT(w, EXECUTION_MODE, entry, modes[m].mode, 16U << n);
  }
}

static bool names(const uint32_t *op, const char *name) {
  return strncmp((const char *)(op + 1), name, (spirv_length(op) - 1) * sizeof *op) == 0;
}

// Where subgroups are not to shuffle, the kernel takes its other way, and only needs to be valid.
static tk_status put_fitted(writer *w, const uint32_t *op) {
  tk_status status = TK_OK;
  bool is_needed = true;
  if (spirv_is(op, SPIRV_OP_CAPABILITY, 2)) {
    TK_TRY(vulkan_admit_capability(w->features, op[1], w->uses, &is_needed));
    if (op[1] == SPIRV_SUBGROUP_SHUFFLE && !is_needed) PUT(w, CAPABILITY, SPIRV_SUBGROUP);
  } else if (spirv_is(op, SPIRV_OP_EXTENSION, 2)) {
    if (names(op, "SPV_KHR_8bit_storage")) is_needed = w->uses & VULKAN_USES_INT8;
    if (names(op, "SPV_KHR_float_controls")) is_needed = w->uses & VULKAN_USES_FLOAT_CONTROLS;
  } else if (spirv_is(op, SPIRV_OP_EXECUTION_MODE, 4)) {
    if (op[2] == SPIRV_MODE_PRESERVE_SPECIALS) TK_TRY(vulkan_admit_floats(w->features, op[3]));
    if (op[2] == SPIRV_MODE_LOCAL_SIZE) w->shader->threads = w->shader->end + 3;
  } else if (spirv_is_shuffle(op) && !w->shader->subgroup_size) {
    PUT(w, COPY_OBJECT, op[1], op[2], op[4]);
    is_needed = false;
  }
  if (is_needed) put(w, op);
  if (op == w->slice->entry_point) put_float_modes(w, op[2]);
done:
  return status;
}

static void end_sections(writer *w, vulkan_section *section, vulkan_section next) {
  for (; *section < next; ++*section)
    if (w->shader->watch_binding) vulkan_write_watch(w->slice, *section, w->shader);
}

static tk_status put_slice(writer *w) {
  tk_status status = TK_OK;
  vulkan_section section = VULKAN_DECORATIONS;
  bool is_kept = true;
  for (const uint32_t *op = w->slice->words + SPIRV_HEADER_WORDS; op < w->slice->end && !status;
       op += spirv_length(op)) {
    uint32_t opcode = spirv_opcode(op);
    if (spirv_is_type(op)) end_sections(w, &section, VULKAN_GLOBALS);
    if (opcode == SPIRV_OP_FUNCTION) end_sections(w, &section, VULKAN_FUNCTIONS);
    if (opcode == SPIRV_OP_FUNCTION || section != VULKAN_FUNCTIONS)
      is_kept = vulkan_slice_keeps(w->slice, op);
    if (op == w->slice->function) w->shader->function = w->shader->end;
    if (is_kept) status = put_fitted(w, op);
  }
  if (!status) end_sections(w, &section, VULKAN_SECTIONS);
  return status;
}

tk_status vulkan_write_shader(const vulkan_features *features, const vulkan_slice *slice,
                              vulkan_shader *shader) {
  writer w = {features, slice, shader, slice->uses};
  if (!shader->subgroup_size) w.uses &= ~(uint32_t)VULKAN_USES_SHUFFLES;
  size_t room = (size_t)(slice->end - slice->words) + FLOAT_MODE_WORDS + VULKAN_WATCH_WORDS;
  shader->words = malloc(room * sizeof *shader->words);
  if (!shader->words) return tk_out_of_memory();
  memcpy(shader->words, slice->words, SPIRV_HEADER_WORDS * sizeof *shader->words);
  shader->end = shader->words + SPIRV_HEADER_WORDS;
  put_float_modes(&w, 0);
  tk_status status = put_slice(&w);
  return status || shader->threads ? status : tk_malformed("it has no workgroup size");
}
