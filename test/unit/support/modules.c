#include "test/unit/support/check.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const function_spec add_function = {
    .name = "add",
    .parameters = {{"A", I32, "n", .strides = {TK_STRIDE_ANY}},
                   {"B", I32, "n", .in_place = 1 << 2},
                   {"C", I32, "n", .is_written = true, .in_place = 1 << 1}},
    .steps = {OP(EXTENT, 0, 0, 0, 0), OP(STRIDE, 1, 0, 0, 0), SET(2, 1), SET(3, 64),
              OP(ADD, 4, 0, 3, 0), OP(SUB, 4, 4, 2, 0), OP(DIV, 4, 4, 3, 0),
              LAUNCH(ADD, 4, 2, 2, 3, 0, 1, 2, 0, 1)},
    .flops = "n"};

const function_spec store_function = {
    .name = "store",
    .parameters = {{"out", I64, "1", .is_written = true}, {.name = "value", .type = I64}},
    .steps = {SET(0, 0), SET(1, 1), OP(SCALAR, 2, 1, 0, 0), LAUNCH(STORE, 1, 1, 1, 0, 0, 0, 2)}};

static const struct {
  const char *name;
  uint16_t buffer_count, scalar_count;
} kernels[KERNEL_COUNT] = {{"add", 3, 2},   {"store", 1, 2},  {"weigh", 2, 20}, {"visit", 1, 3},
                           {"count", 1, 2}, {"locate", 2, 0}, {"meet", 1, 0}};

enum { CAPACITY = 1 << 20, MOST_TERMS = 16 };

static union {
  tk_module_header header;
  unsigned char bytes[CAPACITY];
} built;

static tk_span put(const void *items, size_t count, size_t size) {
  tk_span span = {built.header.size, (uint32_t)count};
  assert_true(span.offset + count * size < CAPACITY);
  memmove(built.bytes + span.offset, items, count * size);
  built.header.size += (uint32_t)(count * size / 8 + 1) * 8;  // a string gets its NUL
  return span;
}

static tk_string put_string(const char *text) {
  return put(text ? text : "", text ? strlen(text) : 0, 1);
}

static tk_span put_file(const char *path) {
  unsigned char *end = built.bytes + built.header.size;
  FILE *file = fopen(path, "rb");
  REQUIRE(file);
  size_t size = fread(end, 1, CAPACITY - built.header.size, file);
  fclose(file);
  return put(end, size, 1);
}

// `sizes` holds the letters met so far.
static int16_t size_number(char *sizes, char letter) {
  size_t number = 0;
  while (sizes[number] && sizes[number] != letter) number++;
  sizes[number] = letter;
  return (int16_t)number;
}

static tk_term read_operand(const char **text, char *sizes) {
  if (isalpha((unsigned char)**text))
    return (tk_term){TK_TERM_SIZE, size_number(sizes, *(*text)++)};
  char *end;
  tk_term term = {TK_TERM_CONSTANT, strtoll(*text, &end, 10)};
  *text = end;
  return term;
}

static tk_span put_expression(const char **text, char *sizes) {
  static const char operators[] = "+-*/%";
  tk_term terms[MOST_TERMS] = {read_operand(text, sizes)};
  size_t count = 1;
  while (**text && **text != ',') {
    char symbol[] = {*(*text)++, 0};
    terms[count++] = read_operand(text, sizes);
    terms[count++] = (tk_term){.kind = TK_TERM_ADD + (int64_t)strcspn(operators, symbol)};
  }
  return put(terms, count, sizeof *terms);
}

static tk_span put_dimensions(const parameter_spec *spec, char *sizes) {
  tk_dimension_record dimensions[SPEC_RANK] = {0};
  size_t rank = 0;
  for (const char *text = spec->shape; text && *text; rank++) {
    tk_dimension_record *dimension = &dimensions[rank];
    size_t length = strcspn(text, ",");
    dimension->stride = spec->strides[rank] ? spec->strides[rank] : TK_STRIDE_PACKED;
    if (strspn(text, "0123456789") == length) {
      dimension->extent = read_operand(&text, sizes).value;
    } else {
      dimension->extent = TK_EXTENT_DYNAMIC;
      dimension->text = put(text, length, 1);
      dimension->expression = put_expression(&text, sizes);
    }
    text += *text == ',';
  }
  return put(dimensions, rank, sizeof *dimensions);
}

static tk_parameter_record make_parameter(const parameter_spec *spec, char *sizes) {
  tk_parameter_record record = {.name = put_string(spec->name),
                                .in_place = spec->in_place,
                                .type_code = spec->type.code,
                                .type_bits = spec->type.bits,
                                .type_lanes = spec->type.lanes,
                                .is_tensor = spec->shape != NULL,
                                .access = spec->is_written ? TK_ACCESS_WRITE : TK_ACCESS_READ,
                                .size = -1};
  if (spec->size) record.size = size_number(sizes, spec->size);
  record.dimensions = put_dimensions(spec, sizes);
  return record;
}

static tk_function_record make_function(const function_spec *spec) {
  char sizes[MOST_TERMS] = "";
  tk_parameter_record parameters[SPEC_PARAMETERS];
  tk_string names[MOST_TERMS];
  tk_function_record record = {.name = put_string(spec->name)};
  size_t count = 0;
  for (; count < SPEC_PARAMETERS && spec->parameters[count].name; count++)
    parameters[count] = make_parameter(&spec->parameters[count], sizes);
  record.parameters = put(parameters, count, sizeof *parameters);
  const char *flops = spec->flops;
  if (flops) record.flops = put_expression(&flops, sizes);
  for (count = 0; sizes[count]; count++) names[count] = put(&sizes[count], 1, 1);
  record.sizes = put(names, count, sizeof *names);
  return record;
}

static tk_program_record make_program(const function_spec *spec) {
  tk_instruction instructions[SPEC_STEPS + 1] = {0};
  uint16_t operands[SPEC_STEPS * SPEC_OPERANDS];
  size_t count = 0, operand_count = 0;
  for (; count < SPEC_STEPS && spec->steps[count].instruction.opcode; count++) {
    tk_instruction *instruction = &instructions[count];
    *instruction = spec->steps[count].instruction;
    if (instruction->opcode != TK_OP_LAUNCH) continue;
    instruction->immediate = (int64_t)operand_count;
    int length = TK_LAUNCH_ARGUMENTS + kernels[instruction->a].buffer_count +
                 kernels[instruction->a].scalar_count;
    for (int n = 0; n < length; n++) operands[operand_count++] = spec->steps[count].operands[n];
  }
  tk_string messages[2] = {put_string("the answer is no")};
  if (spec->second_message) messages[1] = put_string(spec->second_message);
  tk_program_record record = {.register_count = spec->register_count ? spec->register_count : 16,
                              .temporary_count = spec->temporary_count};
  record.instructions = put(instructions, count + 1, sizeof *instructions);
  record.operands = put(operands, operand_count, sizeof *operands);
  record.messages = put(messages, spec->second_message ? 2 : 1, sizeof *messages);
  return record;
}

static tk_span put_kernels(size_t count) {
  tk_kernel_record list[KERNEL_COUNT];
  for (size_t k = 0; k < count; k++)
    list[k] = (tk_kernel_record){.name = put_string(kernels[k].name),
                                 .block = {1, 1, 1},
                                 .step_cost = 4,
                                 .buffer_count = kernels[k].buffer_count,
                                 .scalar_count = kernels[k].scalar_count};
  return put(list, count, sizeof *list);
}

#if defined(__aarch64__)
#define LOWEST_BASELINE "aarch64"
#else
#define LOWEST_BASELINE "x86-64"
#endif

static tk_image_record make_image(const image_spec *spec, const module_spec *module) {
  tk_image_record record = {.target = put_string(spec->target), .device_type = kDLCUDA};
  if (strncmp(spec->target, "cpu", 3) == 0) {
    record.device_type = kDLCPU;
    record.baseline = put_string(spec->baseline ? spec->baseline : LOWEST_BASELINE);
    record.code = put_file(spec->is_biased ? BIASED_CPU_KERNELS : CPU_KERNELS);
  } else if (strcmp(spec->target, "vulkan") == 0) {
    record.device_type = kDLVulkan;
    record.code = put_file(VULKAN_KERNELS);
  } else if (strcmp(spec->target, "opencl") == 0) {
    record.device_type = kDLOpenCL;
    record.code = put_file(OPENCL_KERNELS);
  } else {
    record.code = put_string("// PTX");
  }
  record.kernels = put_kernels(record.device_type == kDLCPU ? KERNEL_COUNT : LOCATE);
  tk_program_record programs[SPEC_LIST];
  size_t count = 0;
  for (; count < SPEC_LIST && module->functions[count]; count++)
    programs[count] = make_program(module->functions[count]);
  record.programs = put(programs, count, sizeof *programs);
  return record;
}

function_spec add_twice_function(void) {
  function_spec spec = add_function;
  const step_spec steps[] = {OP(ALLOC, 3, 0, 0, 4), LAUNCH(ADD, 4, 2, 2, 3, 0, 1, 3, 0, 2),
                             LAUNCH(ADD, 4, 2, 2, 3, 3, 2, 2, 0, 2), OP(FREE, 0, 3, 0, 0)};
  memcpy(&spec.steps[7], steps, sizeof steps);
  spec.temporary_count = 1;
  return spec;
}

tk_module_header *build_module(const module_spec *spec) {
  tk_function_record functions[SPEC_LIST];
  tk_image_record images[SPEC_LIST];
  tk_module_header *header = &built.header;
  memset(&built, 0, sizeof built);
  memcpy(header->magic, TK_MODULE_MAGIC, TK_MODULE_MAGIC_SIZE);
  header->version = TK_MODULE_VERSION;
  header->size = sizeof *header;
  header->prefix = put_string(spec->prefix);
  size_t count = 0;
  for (; count < SPEC_LIST && spec->functions[count]; count++)
    functions[count] = make_function(spec->functions[count]);
  header->functions = put(functions, count, sizeof *functions);
  for (count = 0; count < SPEC_LIST && spec->images[count].target; count++)
    images[count] = make_image(&spec->images[count], spec);
  header->images = put(images, count, sizeof *images);
  header->checksum = tk_module_checksum(header, header->size);
  return header;
}

tk_module_header *build_function(const function_spec *function, const char *target) {
  return build_module(&(module_spec){.functions = {function}, .images = {{.target = target}}});
}

tk_status load_built(tk_module_header *header, tk_module **module) {
  header->checksum = tk_module_checksum(header, header->size);
  return tk_module_load_bytes(header, header->size, module);
}

void *records(tk_span span) { return built.bytes + span.offset; }

tk_function_record *first_function(void) { return records(built.header.functions); }

tk_parameter_record *parameter_record(size_t index) {
  return (tk_parameter_record *)records(first_function()->parameters) + index;
}

tk_image_record *first_image(void) { return records(built.header.images); }

tk_kernel_record *kernel_record(size_t index) {
  return (tk_kernel_record *)records(first_image()->kernels) + index;
}

tk_program_record *first_program(void) { return records(first_image()->programs); }
