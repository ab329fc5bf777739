// The loader refuses whatever is damaged or malformed, and says why.
#include "test/unit/support/check.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static tk_module_header *header;
static tk_module *module;

static struct {
  tk_callback_record record;
  tk_value_record vector;
} *callback;

// The program also has a static slot, and a callback that takes a vector.
static void rebuild(void) {
  header = build_function(&add_function, "cuda");
  header->static_count = 1;
  first_program()->callbacks = (tk_span){header->size, 1};
  callback = records(first_program()->callbacks);
  callback->record.name = first_function()->name;
  callback->record.arguments = (tk_span){header->size + sizeof callback->record, 1};
  callback->vector = (tk_value_record){kDLInt, 32, 1, .is_tensor = 1, .rank = 1};
  header->size += sizeof *callback;
  header->checksum = tk_module_checksum(header, header->size);
}

#define REFUSED(change, message)                                                                  \
  do {                                                                                            \
    rebuild();                                                                                    \
    (change);                                                                                     \
    EXPECT_FAILURE(load_built(header, &module), TK_INVALID_MODULE, "loading a module: " message); \
    assert_null(module);                                                                          \
  } while (0)

static tk_dimension_record *first_dimension(void) {
  return records(parameter_record(0)->dimensions);
}

static tk_term *first_term(void) { return records(first_dimension()->expression); }

static tk_instruction *instruction(size_t index) {
  return (tk_instruction *)records(first_program()->instructions) + index;
}

static uint16_t *operand(size_t index) {
  return (uint16_t *)records(first_program()->operands) + index;
}

TEST(headers) {
  REFUSED(header->magic[1] = 'X', "not a tk module");
  REFUSED(header->version = 4,
          "format version 4 is newer than this runtime, which reads version 3");
  REFUSED(header->version = 0, "unknown format version 0");
  REFUSED(header->size -= 4, "the header gives an impossible size, * bytes");
  rebuild();
  EXPECT_INVALID(tk_module_load_bytes(NULL, 64, &module), "loading a module: its address is NULL");
  EXPECT_FAILURE(tk_module_load_bytes(header, header->size + 8, &module), TK_INVALID_MODULE,
                 "loading a module: expected * bytes, but got more");
}

TEST(every_truncation) {
  rebuild();
  for (size_t size = 0; size < header->size; size++) {
    const char *message = "loading a module: truncated: expected * bytes, but got *";
    if (size < sizeof *header) message = "loading a module: truncated: * hold no whole header";
    if (size < TK_MODULE_MAGIC_SIZE) message = "loading a module: not a tk module";
    EXPECT_FAILURE(tk_module_load_bytes(header, size, &module), TK_INVALID_MODULE, message);
  }
}

TEST(every_flipped_byte) {
  rebuild();
  unsigned char *bytes = (unsigned char *)header;
  for (size_t at = offsetof(tk_module_header, checksum); at < header->size; at++) {
    bytes[at] ^= 0x10;
    EXPECT_FAILURE(tk_module_load_bytes(header, header->size, &module), TK_INVALID_MODULE,
                   "loading a module: damaged: the checksum does not match");
    bytes[at] ^= 0x10;
  }
}

// Whatever gets past the checksum must load as a module or be refused as one, and never crash.
TEST(every_changed_byte_with_a_good_checksum) {
  static const unsigned char changes[] = {0x01, 0x08, 0x40, 0x80, 0xff};
  rebuild();
  unsigned char *bytes = (unsigned char *)header;
  size_t refusals = 0;
  for (size_t at = offsetof(tk_module_header, prefix); at < header->size; at++) {
    for (size_t c = 0; c < LENGTH(changes); c++) {
      bytes[at] ^= changes[c];
      tk_status status = load_built(header, &module);
      refusals += status != TK_OK;
      if (status) EXPECT_FAILURE(status, TK_INVALID_MODULE, "loading a module: *");
      tk_module_destroy(module);
      bytes[at] ^= changes[c];
    }
  }
  assert_true(refusals > header->size);
}

TEST(spans_and_strings) {
  REFUSED(header->functions.count = UINT32_MAX, "the functions lie outside the module");
  REFUSED(header->images.offset = 8, "the images lie outside the module");
  REFUSED(header->functions.offset += 4, "the functions are misaligned");
  REFUSED((header->prefix = (tk_string){header->size - 4, 4}),
          "the prefix lies outside the module");
  REFUSED(first_function()->name.count = 2, "function 0: the name does not end where it should");
  REFUSED(first_function()->name.count = 4, "function 0: the name does not end where it should");
}

TEST(functions) {
  REFUSED(first_function()->name.count = 0, "function 0: the name is empty");
  REFUSED(first_function()->parameters.count = 16385,
          "function 0: 16385 parameters are more than 16384");
  REFUSED(first_function()->sizes.count = 16385, "function 0: 16385 sizes are more than 16384");
  REFUSED(first_function()->parameters.count = 0,
          "function 0: no parameter gives size 'n' its value");
  REFUSED(build_module(&(module_spec){.functions = {&add_function, &add_function}}),
          "two functions are named 'add'");
}

#define IN_A "function 0: parameter 0: "

TEST(parameters) {
  REFUSED(parameter_record(0)->type_bits = 7, IN_A "unknown type i7");
  REFUSED(parameter_record(0)->type_lanes = 0, IN_A "unknown type i32x0");
  REFUSED(parameter_record(0)->access = 4, IN_A "unknown flags");
  REFUSED(parameter_record(0)->is_tensor = 0, IN_A "a scalar has dimensions or lanes");
  REFUSED(parameter_record(0)->size = 1, IN_A "there is no size 1");
  REFUSED(parameter_record(0)->size = 0, IN_A "only an integer scalar can be a size");
  REFUSED(parameter_record(0)->dimensions.count = 17, IN_A "rank 17 is more than 16");
  REFUSED(first_dimension()->extent = -2, IN_A "an extent is -2");
  REFUSED(first_dimension()->expression.count = 0, IN_A "a dynamic extent has no expression");
}

// Zeros after the module read as constants.
static void push_constants(uint32_t count) {
  first_dimension()->expression = (tk_span){header->size, count};
  header->size += count * sizeof(tk_term);
}

TEST(expressions) {
  REFUSED(first_term()->kind = 9, IN_A "an expression has a term of unknown kind 9");
  REFUSED(first_term()->value = -1, IN_A "there is no size -1");
  REFUSED(first_term()->kind = TK_TERM_ADD, IN_A "an expression lacks an operand");
  REFUSED(push_constants(2), IN_A "an expression lacks an operator");
  REFUSED(push_constants(33), IN_A "an expression is more than 32 deep");
}

TEST(images) {
  REFUSED(first_image()->device_type = 0, "image 0: unknown device type 0");
  REFUSED(first_image()->code.count = 0, "image 0: there are kernels but no code");
  REFUSED(first_image()->code.count = 1 << 30, "image 0: the bytes of code lie outside the module");
  REFUSED(first_image()->form = 4, "image 0: unknown form 4");
  REFUSED(first_image()->form = TK_IMAGE_HOST_HALF, "image 0: a host half has code");
  REFUSED(first_image()->form = TK_IMAGE_DEFERRED, "image 0: the deferred code is not text");
  REFUSED(first_image()->programs.count = 0, "image 0: there are 0 programs for 1 functions");
  REFUSED(kernel_record(0)->scalar_count = 254,
          "image 0: kernel 0: 257 arguments are more than 256");
  REFUSED(kernel_record(1)->block[2] = 0, "image 0: kernel 1: the block is empty");
}

#define IN_ADD "image 0: program of add: "
#define REFUSED_OP(opcode, to, a, b, immediate, missing)                     \
  REFUSED((*instruction(0) = (tk_instruction){opcode, to, a, b, immediate}), \
          IN_ADD "instruction 0: there is no " missing)

TEST(instructions) {
  REFUSED(first_program()->instructions.count--, IN_ADD "the last instruction is not a return");
  REFUSED(first_program()->register_count = 65537,
          IN_ADD "there are more than 65536 registers or temporaries");
  REFUSED_OP(TK_OP_READ, 0, 0, 0, 0, "temporary buffer 0");
  REFUSED_OP(99, 0, 0, 0, 0, "opcode 99");
  REFUSED_OP(TK_OP_CONSTANT, 16, 0, 0, 0, "register 16");
  REFUSED_OP(TK_OP_MOVE, 0, 16, 0, 0, "register 16");
  REFUSED_OP(TK_OP_ADD, 0, 0, 16, 0, "register 16");
  REFUSED_OP(TK_OP_SELECT, 0, 0, 0, -1, "register -1");
  REFUSED_OP(TK_OP_SCALAR, 0, 1, 0, 0, "scalar parameter 1");
  REFUSED_OP(TK_OP_EXTENT, 0, 3, 0, 0, "tensor parameter 3");
  REFUSED_OP(TK_OP_STRIDE, 0, 0, 1, 0, "dimension 1");
  REFUSED_OP(TK_OP_JUMP, 0, 0, 0, 9, "instruction 9");
  REFUSED_OP(TK_OP_JUMP_UNLESS, 0, 16, 0, 0, "register 16");
  REFUSED_OP(TK_OP_REQUIRE, 0, 0, 0, 1, "message 1");
  REFUSED_OP(TK_OP_ALLOC, 3, 0, 0, 4, "temporary buffer 3");
  REFUSED_OP(TK_OP_DATA, 3, 0, 0, 0, "temporary buffer 3");
  REFUSED((first_program()->temporary_count = 1,
           *instruction(0) = (tk_instruction){TK_OP_DATA, .to = 3}),
          IN_ADD "instruction 0: there is no constant 0");
  REFUSED((first_program()->temporary_count = 1,
           *instruction(0) = (tk_instruction){TK_OP_KEPT, .to = 3}),
          IN_ADD "instruction 0: there is no setup 0");
  REFUSED((header->version = 1, first_program()->temporary_count = 1,
           *instruction(0) = (tk_instruction){TK_OP_DATA, .to = 3, .immediate = INT64_C(1) << 60}),
          "image 0: program of add: instruction 0: the bytes of a constant lie outside the module");
  REFUSED_OP(TK_OP_FREE, 0, 2, 0, 0, "temporary buffer 2");
  REFUSED((first_program()->temporary_count = 1,
           *instruction(0) = (tk_instruction){.opcode = TK_OP_ALLOC, .to = 3}),
          IN_ADD "instruction 0: there is no element of size 0");
}

// Version 2's records, at the end of the others. The constant is 64 zeros.
static struct {
  tk_module_extension module;
  tk_constant_record constant;
  tk_parameter_extension parameter;
  tk_program_extension program;
  int64_t kept;
  tk_instruction setup[2];
} *later;

#define SPAN(field, count) ((tk_span){(uint32_t)((char *)&later->field - (char *)header), count})

static void extend(void) {
  rebuild();
  later = records((tk_span){header->size});
  header->size += sizeof *later;
  uint64_t offset = tk_padded_size(header->size);
  later->module = (tk_module_extension){SPAN(constant, 1), offset + 64 + sizeof(tk_constant_sum)};
  later->constant = (tk_constant_record){.offset = offset, .stored = 64, .size = 64};
  later->program.setups[TK_SETUP_DEVICE] =
      (tk_setup_record){{SPAN(setup, 2), .register_count = 1, .temporary_count = 1}, SPAN(kept, 1)};
  later->setup[0] = (tk_instruction){TK_OP_KEPT, .to = 3};
  header->more = SPAN(module, sizeof later->module);
  parameter_record(2)->more = SPAN(parameter, sizeof later->parameter);
  first_program()->more = SPAN(program, sizeof later->program);
  tk_constant_sum sum = tk_constant_sum_add(tk_constant_sum_start(64), (char *)header + offset, 64);
  memcpy((char *)header + offset + 64, &sum, sizeof sum);
}

static tk_status load_extended(void) {
  header->checksum = tk_module_checksum(header, header->size);
  return tk_module_load_bytes(header, tk_padded_size(header->size) + 64 + sizeof(tk_constant_sum),
                              &module);
}

#define REFUSED_LATER(change, message)                                                \
  do {                                                                                \
    extend();                                                                         \
    (change);                                                                         \
    EXPECT_FAILURE(load_extended(), TK_INVALID_MODULE, "loading a module: " message); \
  } while (0)
#define IN_SETUP "image 0: setup of add: instruction 0: there is no "

TEST(constants_and_setups) {
  extend();
  EXPECT_OK(load_extended());
  tk_module_destroy(module);
  REFUSED_LATER(header->more.offset = 1 << 30, "the later fields lie outside the module");
  REFUSED_LATER(later->module.size = 8, "the header gives an impossible size, 8 bytes");
  REFUSED_LATER(later->module.size += 8, "truncated: expected * bytes, but got *");
  REFUSED_LATER(later->module.constants.count = 65537, "there are more than 65536 constants");
  REFUSED_LATER(later->module.constants.count = 9, "the constants have no checksums");
  REFUSED_LATER(later->constant.is_state = 2, "constant 0: unknown size or flags");
  REFUSED_LATER(later->constant.size = 65, "constant 0: its bytes do not fill it");
  REFUSED_LATER(later->constant.offset += 64, "constant 0: its bytes lie outside the module");
  REFUSED_LATER(later->constant.offset = 64, "constant 0: its bytes lie outside the module");
  REFUSED_LATER((later->constant.offset += 8, later->constant.stored = later->constant.size = 0),
                "constant 0: its bytes are misaligned");
  REFUSED_LATER(((char *)header)[later->constant.offset + 9] = 1,
                "constant 0: damaged: a constant's checksum does not match");
  REFUSED_LATER(
      later->parameter.is_bound = 1,
      "function 0: parameter 2: only a tensor that is not written can be marked as bound");
  REFUSED_LATER(later->kept = -1, "image 0: the kept buffers are impossibly large");
  REFUSED_LATER(later->setup[0].a = 1, IN_SETUP "kept buffer 1");
  REFUSED_LATER(later->setup[0].b = TK_SETUP_BOUND, IN_SETUP "setup 1");
  REFUSED_LATER(later->setup[0] = (tk_instruction){TK_OP_ALIGNMENT}, IN_SETUP "tensor parameter 0");
}

TEST(launches) {
  REFUSED_OP(TK_OP_LAUNCH, 0, 5, 0, 0, "kernel 5");
  REFUSED_OP(TK_OP_LAUNCH, 0, ADD, 0, 1, "operand 9");
  REFUSED_OP(TK_OP_LAUNCH, 0, ADD, 0, INT64_MAX, "operand 9223372036854775807");
  REFUSED(*operand(TK_LAUNCH_STEPS) = 16, IN_ADD "instruction 7: there is no register 16");
  REFUSED(*operand(6) = 3, IN_ADD "instruction 7: there is no temporary buffer 3");
  REFUSED(*operand(8) = 16, IN_ADD "instruction 7: there is no register 16");
}

static void put_faults(size_t at, uint16_t count, int64_t first) {
  first_program()->temporary_count = 1;
  *instruction(at) = (tk_instruction){TK_OP_FAULTS, .to = 3, .b = count, .immediate = first};
}

#define MISPLACED "a fault word must come once, ahead of all launches and callbacks"

TEST(stubs_belong_to_lazy_images) { REFUSED_OP(TK_OP_MISSING, 0, 0, 0, 0, "nest 0"); }

TEST(fault_words) {
  REFUSED_OP(TK_OP_FAULTS, 2, 0, 1, 0, "temporary buffer 2");
  REFUSED(put_faults(0, 2, 0), IN_ADD "instruction 0: there is no message 1");
  REFUSED(put_faults(0, 2, -1), IN_ADD "instruction 0: there is no message -1");
  REFUSED((put_faults(0, 1, 0), header->version = 1),
          IN_ADD "instruction 0: there is no opcode 44");
  REFUSED((put_faults(0, 1, 0), put_faults(1, 1, 0)), IN_ADD "instruction 1: " MISPLACED);
  REFUSED((*instruction(0) = *instruction(7), put_faults(1, 1, 0)),
          IN_ADD "instruction 1: " MISPLACED);
  REFUSED((put_faults(0, 1, 0), *instruction(1) = (tk_instruction){TK_OP_FREE, .a = 3}),
          IN_ADD "instruction 1: the fault word cannot be freed");
}

#define BAD_TYPE IN_ADD "callback 0: its type is not one that tk.call can have"

TEST(host_ops) {
  REFUSED(header->static_count = 65536, "there are more than 65535 statics");
  REFUSED_OP(TK_OP_ALIGNMENT, 0, 3, 0, 0, "temporary buffer 3");
  REFUSED_OP(TK_OP_SAME, 0, 3, 0, 0, "temporary buffer 3");
  REFUSED_OP(TK_OP_SAME, 0, 0, 3, 0, "temporary buffer 3");
  REFUSED_OP(TK_OP_SAME, 16, 0, 0, 0, "register 16");
  for (int opcode = TK_OP_READ; opcode <= TK_OP_STATIC_LOAD; opcode++)
    REFUSED_OP(opcode, 16, 0, 0, 0, "register 16");
  for (int opcode = TK_OP_STATIC_ADDRESS; opcode <= TK_OP_ONCE_END; opcode++)
    REFUSED_OP(opcode, 0, 0, 0, 1, "static slot 1");
  REFUSED_OP(TK_OP_STATIC_STORE, 0, 16, 0, 0, "register 16");
  REFUSED_OP(TK_OP_ONCE_BEGIN, 16, 0, 0, 0, "register 16");
  REFUSED_OP(TK_OP_CALL, 0, 1, 0, 0, "callback 1");
  REFUSED_OP(TK_OP_CALL, 0, 0, 0, -1, "operand -1");
  REFUSED_OP(TK_OP_CALL, 0, 0, 0, 0, "temporary buffer 4");
  REFUSED_OP(TK_OP_CALL, 0, 0, 0, 6, "operand 9");
  REFUSED(first_program()->callbacks.count = 2, IN_ADD "the callbacks lie outside the module");
  REFUSED(callback->record.arguments.count = 2,
          IN_ADD "callback 0: the arguments lie outside the module");
  REFUSED(callback->vector.rank = 17, BAD_TYPE);
  REFUSED(callback->vector.is_tensor = 0, BAD_TYPE);
  REFUSED(callback->vector.type_code = kDLOpaqueHandle, BAD_TYPE);
  REFUSED(callback->record.result = callback->vector, BAD_TYPE);
}

TEST(later_fields_are_ignored) {
  rebuild();
  header->more = first_function()->more = first_image()->more = kernel_record(0)->more =
      header->functions;
  EXPECT_OK(load_built(header, &module));
  tk_module_destroy(module);
}

static tk_status load_through_file(size_t size) {
  char path[] = P_tmpdir "/tk-module-XXXXXX";
  int descriptor = mkstemp(path);
  REQUIRE(descriptor >= 0);
  assert_int_equal(write(descriptor, header, size), size);
  close(descriptor);
  tk_status status = tk_module_load(path, &module);
  unlink(path);
  return status;
}

TEST(files) {
  rebuild();
  EXPECT_OK(load_through_file(header->size));
  assert_string_equal(tk_module_target(module, 0), "cuda");
  tk_module_destroy(module);
  EXPECT_FAILURE(load_through_file(0), TK_INVALID_MODULE, "loading /*: not a tk module");
  EXPECT_FAILURE(load_through_file(100), TK_INVALID_MODULE, "*: expected * bytes, but got 100");
  EXPECT_FAILURE(load_through_file(header->size + 1), TK_INVALID_MODULE, "* bytes, but got more");
  EXPECT_FAILURE(tk_module_load("absent.tkm", &module), TK_NOT_FOUND,
                 "loading absent.tkm: No such file or directory");
  EXPECT_INVALID(tk_module_load(".", &module), "loading .: Is a directory");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(headers),
      CASE(every_truncation),
      CASE(every_flipped_byte),
      CASE(every_changed_byte_with_a_good_checksum),
      CASE(spans_and_strings),
      CASE(functions),
      CASE(parameters),
      CASE(expressions),
      CASE(images),
      CASE(instructions),
      CASE(constants_and_setups),
      CASE(launches),
      CASE(stubs_belong_to_lazy_images),
      CASE(fault_words),
      CASE(host_ops),
      CASE(later_fields_are_ignored),
      CASE(files),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
