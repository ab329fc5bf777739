// Builds modules in memory, so that the runtime can be tested without the compiler.
#ifndef TK_TEST_MODULES_H
#define TK_TEST_MODULES_H

#include <tk/runtime.h>

#define I1 {TK_DL_BOOL, 8, 1}
#define I8 {kDLInt, 8, 1}
#define I32 {kDLInt, 32, 1}
#define I64 {kDLInt, 64, 1}
#define F16 {kDLFloat, 16, 1}
#define BF16 {kDLBfloat, 16, 1}
#define F32 {kDLFloat, 32, 1}
#define F64 {kDLFloat, 64, 1}

// Every image has these kernels. Their buffers come before the semicolon.
enum {
  ADD,     // (a, b, c; n, stride): c[i] = a[i * stride] + b[i], on i32, 64 elements to a block
  STORE,   // (words; index, value): words[index] = value, on i64
  WEIGH,   // (unused, words; 20 scalars): words[0] += the sum of scalar n times n + 1
  VISIT,   // (visits; x, y, z): each block of the grid adds 1 to its own i32
  COUNT,   // (words; m, n): adds 1 to words[0] in an m by n loop nest
  LOCATE,  // CPU only, (words, buffer): words[0] = the buffer's address
  MEET,    // CPU only, (words): waits for all blocks; block b writes its thread's id, whether that
           // blocks SIGINT, and its stack size from words[1 + 3 * b] on
  KERNEL_COUNT
};

enum { SPEC_RANK = 4, SPEC_PARAMETERS = 6, SPEC_STEPS = 24, SPEC_OPERANDS = 28, SPEC_LIST = 4 };

// In expressions a size is one letter, and operators apply from left to right.
typedef struct {
  const char *name;
  DLDataType type;
  const char *shape;  // "n,K/2,4"; NULL for a scalar
  bool is_written;
  int64_t strides[SPEC_RANK];  // 0 stands for TK_STRIDE_PACKED
  uint64_t in_place;
  char size;  // that a scalar is equal to
} parameter_spec;

typedef struct {
  tk_instruction instruction;
  uint16_t operands[SPEC_OPERANDS];
} step_spec;

#define OP(opcode, to, a, b, immediate) {{TK_OP_##opcode, to, a, b, immediate}, {0}}
#define SET(to, value) OP(CONSTANT, to, 0, 0, value)
#define LAUNCH(kernel, ...)                          \
  {                                                  \
    {TK_OP_LAUNCH, 0, kernel, 0, 0}, { __VA_ARGS__ } \
  }

// Lists end at their first empty entry. Message 0 of every program is "the answer is no".
typedef struct {
  const char *name;
  parameter_spec parameters[SPEC_PARAMETERS];
  step_spec steps[SPEC_STEPS];
  const char *flops;
  uint32_t register_count;  // 0 stands for 16
  uint32_t temporary_count;
  const char *second_message;  // may be NULL
} function_spec;

typedef struct {
  const char *target;    // "cpu", "vulkan" or "cuda", and anything after that
  const char *baseline;  // NULL stands for one that runs here
  bool is_biased;        // CPU only: STORE adds 1000
} image_spec;

typedef struct {
  const function_spec *functions[SPEC_LIST];
  image_spec images[SPEC_LIST];
  const char *prefix;
} module_spec;

// add(A: i32[n] of any stride, B: i32[n], C: i32[n]), where C may be B.
extern const function_spec add_function;
// C += 2 * A, through a temporary, with the parameters of add.
function_spec add_twice_function(void);
// store(out: i64[1], value: i64).
extern const function_spec store_function;

// The bytes start with this header, and last until the next build.
tk_module_header *build_module(const module_spec *spec);
tk_module_header *build_function(const function_spec *function, const char *target);
// Recomputes the checksum, then loads.
tk_status load_built(tk_module_header *header, tk_module **module);

// Records of the module that was built last.
void *records(tk_span span);
tk_function_record *first_function(void);
tk_parameter_record *parameter_record(size_t index);
tk_image_record *first_image(void);
tk_kernel_record *kernel_record(size_t index);
tk_program_record *first_program(void);

#endif
