// Every format that the compiler and the runtime share: the module file, the host bytecode and the
// way kernels take their arguments.
//
// A module is little-endian. It starts with a tk_module_header, and every other record is reached
// through a tk_span. Records start at multiples of 8, and padding is zero. After the records come
// the bytes of the constants, and last a tk_constant_sum for each constant.
//
// Records keep their size for good. One that may grow ends in `more`: bytes that hold its later
// fields, each of which is zero where they run out. A reader ignores those
// that it does not know, so a field that it must know, like a new opcode, raises the version.
#ifndef TK_ABI_H
#define TK_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TK_MODULE_MAGIC "\x89TKM\r\n\x1a\n"

enum {
  TK_MODULE_MAGIC_SIZE = 8,
  TK_MODULE_VERSION = 3,
  TK_MAX_PARAMETERS = 16384,
  TK_MAX_CALLBACK_ARGUMENTS = 64,
  TK_MAX_CONSTANTS = 65536,
  TK_MAX_RANK = 16,
  TK_MAX_SIZES = 16384,
  TK_MAX_EXPRESSION_DEPTH = 32,
  TK_MAX_KERNEL_ARGUMENTS = 256,
  TK_MAX_STATICS = 65535,
  TK_MAX_ALIGNMENT = 256,
};

// `count` records, `offset` bytes from the start of the module.
typedef struct {
  uint32_t offset, count;
} tk_span;

// A span of `count` characters, and a NUL after them.
typedef tk_span tk_string;

typedef struct {
  char magic[TK_MODULE_MAGIC_SIZE];
  uint32_t version;
  uint32_t size;      // of the header and the records, in bytes; a multiple of 8
  uint64_t checksum;  // tk_module_checksum
  tk_string prefix;
  tk_span functions;      // tk_function_record
  tk_span images;         // tk_image_record
  uint64_t static_count;  // the slots of tk.static_handle and tk.once, which all images share
  tk_span more;           // a tk_module_extension
} tk_module_header;

// From version 2.
typedef struct {
  tk_span constants;  // tk_constant_record
  uint64_t size;      // of the whole module, in bytes
} tk_module_extension;

// A step is a bijection of the running value, so a change within one word always shows. That
// detects damage, not tampering.
static inline uint64_t tk_checksum_step(uint64_t sum, const unsigned char *bytes) {
  uint64_t word;
  __builtin_memcpy(&word, bytes, sizeof word);
  sum = (sum ^ word) * 0x9e3779b97f4a7c15U;
  return sum ^ (sum >> 32);
}

// Covers the records: all that follows the checksum field, up to the header's `size`.
static inline uint64_t tk_module_checksum(const void *module, size_t size) {
  const unsigned char *bytes = (const unsigned char *)module;
  uint64_t sum = size;
  for (size_t at = offsetof(tk_module_header, prefix); at + 8 <= size; at += 8)
    sum = tk_checksum_step(sum, bytes + at);
  return sum;
}

// --- Constants -----------------------------------------------------------------------------------

// Stored bytes start at a multiple of this, and zeros pad them to the next. Large ones start a
// page.
enum { TK_CONSTANT_ALIGNMENT = 64, TK_CONSTANT_PAGE = 4096 };

typedef struct {
  tk_string name;     // of its dense_resource; may be empty
  uint64_t offset;    // of its bytes; 0 in finished code, for the deferred module's of this name
  uint64_t stored;    // the bytes that are there, which repeat to fill `size`
  uint64_t size;      // in bytes
  uint64_t is_state;  // if 1, each device has a copy that programs may write
  tk_span more;
} tk_constant_record;

// Four running values, so that it keeps up with memory.
typedef struct {
  uint64_t a, b, c, d;
} tk_constant_sum;

static inline tk_constant_sum tk_constant_sum_start(uint64_t stored) {
  tk_constant_sum sum = {stored, stored, stored, stored};
  return sum;
}

// Takes the stored bytes with their padding, in any parts that are multiples of 32 bytes.
static inline tk_constant_sum tk_constant_sum_add(tk_constant_sum sum, const void *part,
                                                  size_t size) {
  const unsigned char *bytes = (const unsigned char *)part;
  for (size_t at = 0; at < size; at += sizeof sum) {
    sum.a = tk_checksum_step(sum.a, bytes + at);
    sum.b = tk_checksum_step(sum.b, bytes + at + 8);
    sum.c = tk_checksum_step(sum.c, bytes + at + 16);
    sum.d = tk_checksum_step(sum.d, bytes + at + 24);
  }
  return sum;
}

static inline uint64_t tk_padded_size(uint64_t stored) {
  return (stored + TK_CONSTANT_ALIGNMENT - 1) / TK_CONSTANT_ALIGNMENT * TK_CONSTANT_ALIGNMENT;
}

// --- The signature table -------------------------------------------------------------------------

// A "size" is a named integer that a call fixes, such as the M of tk.shape = "M,K". Expressions of
// sizes are spans of terms in postfix order. Division rounds down, and by zero it gives zero.
typedef enum {
  TK_TERM_CONSTANT,  // pushes `value`
  TK_TERM_SIZE,      // pushes size number `value`
  TK_TERM_ADD,
  TK_TERM_SUB,
  TK_TERM_MUL,
  TK_TERM_DIV,
  TK_TERM_MOD,
  TK_TERM_MIN,
  TK_TERM_MAX,
} tk_term_kind;

typedef struct {
  int64_t kind;  // tk_term_kind
  int64_t value;
} tk_term;

#define TK_EXTENT_DYNAMIC INT64_C(-1)
#define TK_STRIDE_ANY INT64_MIN
#define TK_STRIDE_PACKED (INT64_MIN + 1)  // the product of the extents that follow

// An expression that is a lone TK_TERM_SIZE gives that size its value where it first appears. Each
// size appears so in some dimension, or is the value of a scalar parameter.
typedef struct {
  int64_t extent;      // or TK_EXTENT_DYNAMIC
  int64_t stride;      // in elements; or TK_STRIDE_*
  tk_span expression;  // tk_term; may be empty only where the extent is static
  tk_string text;      // the expression as written
} tk_dimension_record;

enum { TK_ACCESS_READ = 1, TK_ACCESS_WRITE = 2 };

typedef struct {
  tk_string name;      // may be empty
  tk_span dimensions;  // tk_dimension_record
  uint64_t in_place;   // bit p: may be the very same view as parameter p, though one is written
  uint8_t type_code;   // these three as in DLDataType; integers are kDLInt, and i1 is bool (6, 8)
  uint8_t type_bits;
  uint16_t type_lanes;
  uint8_t is_tensor;
  uint8_t access;  // TK_ACCESS_*
  int16_t size;    // the size that this integer scalar gives its value to, or -1
  tk_span more;    // a tk_parameter_extension
} tk_parameter_record;

// From version 2.
typedef struct {
  tk_span in_place;   // uint16_t: further such parameters, of any number
  uint64_t is_bound;  // if 1, the setup for bound parameters may read it
} tk_parameter_extension;

typedef struct {
  tk_string name;
  tk_span parameters;  // tk_parameter_record
  tk_span sizes;       // tk_string: their names
  tk_span flops;       // tk_term: floating-point operations in one call; empty if not known
  tk_span more;
} tk_function_record;

// --- Host bytecode -------------------------------------------------------------------------------
//
// A program has 64-bit registers r[], and buffers: buffer p is tensor parameter p, and temporaries
// follow the parameters. Arithmetic wraps, shifts use the low 6 bits of their amount, and division
// by zero gives zero. An integer scalar is sign-extended (i1 is 0 or 1); a float is its bits,
// zero-extended.
//
// It never touches a parameter's data, so it can be rehearsed: launches and callbacks are then only
// checked, and nothing is stored. Results marked * are zero in a rehearsal; the program tests
// TK_OP_REHEARSING to pass over what depends on them.
typedef enum {
  TK_OP_RETURN,
  TK_OP_CONSTANT,  // r[to] = immediate
  TK_OP_SCALAR,    // r[to] = scalar parameter a
  TK_OP_EXTENT,    // r[to] = extent b of tensor parameter a
  TK_OP_STRIDE,    // r[to] = stride b of tensor parameter a, in elements
  TK_OP_MOVE,      // r[to] = r[a]
  TK_OP_ADD,       // r[to] = r[a] op r[b], down to TK_OP_LESS_UNSIGNED
  TK_OP_SUB,
  TK_OP_MUL,
  TK_OP_DIV,  // rounds toward zero
  TK_OP_DIV_UNSIGNED,
  TK_OP_REM,
  TK_OP_REM_UNSIGNED,
  TK_OP_MIN,
  TK_OP_MAX,
  TK_OP_AND,
  TK_OP_OR,
  TK_OP_XOR,
  TK_OP_SHIFT_LEFT,
  TK_OP_SHIFT_RIGHT,
  TK_OP_SHIFT_RIGHT_UNSIGNED,
  TK_OP_EQUAL,  // comparisons give 0 or 1
  TK_OP_LESS,
  TK_OP_LESS_UNSIGNED,
  TK_OP_SELECT,       // r[to] = r[a] ? r[b] : r[immediate]
  TK_OP_JUMP,         // to instruction `immediate`
  TK_OP_JUMP_UNLESS,  // the same, if r[a] is zero
  TK_OP_REQUIRE,      // unless r[a], refuse the call with message `immediate`
  TK_OP_ALLOC,        // buffer `to` = r[a] elements of `immediate` bytes
  TK_OP_FREE,         // buffer a
  TK_OP_LAUNCH,       // kernel a, with the operands from number `immediate` on
  TK_OP_READ,       // r[to]* = up to 8 bytes of temporary a, zero-extended, once the device is done
  TK_OP_ALIGNMENT,  // r[to] = that of buffer a's element 0, in bytes, up to TK_MAX_ALIGNMENT
  TK_OP_WORKERS,    // r[to] = how many blocks the device runs at once; at least 1
  TK_OP_REHEARSING,      // r[to] = 0 or 1
  TK_OP_CALL,            // r[to]* = callback a, with the operands from number `immediate` on
  TK_OP_STATIC_ADDRESS,  // r[to] = the address of the word in static slot `immediate`
  TK_OP_STATIC_LOAD,     // r[to]* = that word
  TK_OP_STATIC_STORE,    // that word = r[a]
  TK_OP_ONCE_BEGIN,  // r[to] = whether slot `immediate` is not yet done; if so, others wait for it
  TK_OP_ONCE_END,    // it is done, once the device is. A program that ends sooner leaves it undone
  TK_OP_DATA,        // buffer `to` = the module's constant number a; in version 1, at tk_data_span
  TK_OP_SAME,        // r[to] = whether buffers a and b have their element 0 at the same address
  TK_OP_KEPT,        // buffer `to` = kept buffer a of the setup of level b
  TK_OP_FAULTS,      // buffer `to` = the fault word, for the `b` messages from `immediate` on
  TK_OP_MISSING,     // only in a lazy image: the call needs its nest number `immediate`
  TK_OP_COUNT
} tk_opcode;

// A kernel whose check fails stores n, from 1 to `b`, in the fault word: 32 bits that are otherwise
// zero. It stands for message `immediate` + n - 1. From version 2, a program may take one such
// word, ahead of its launches and callbacks. It never frees it.

typedef struct {
  uint16_t opcode, to, a, b;
  int64_t immediate;
} tk_instruction;

static inline tk_span tk_data_span(const tk_instruction *data) {
  tk_span bytes = {(uint32_t)data->immediate, (uint32_t)((uint64_t)data->immediate >> 32)};
  return bytes;
}

// The operands of a launch: four registers, the kernel's buffers, then a register for each scalar.
enum {
  TK_LAUNCH_GRID_X,  // blocks; with none (zero or less) along any axis, nothing runs
  TK_LAUNCH_GRID_Y,
  TK_LAUNCH_GRID_Z,
  TK_LAUNCH_STEPS,  // the most loop iterations that one thread runs for one block, as far as known
  TK_LAUNCH_ARGUMENTS
};

// The operands of a callback: a register for each scalar or pointer. A tensor is a buffer, then
// registers for its offset from there, its extents and its strides, all in its own elements.
typedef struct {
  uint8_t type_code;  // as for a parameter; a pointer is kDLOpaqueHandle, 64
  uint8_t type_bits;
  uint16_t type_lanes;
  uint16_t is_tensor, rank;
} tk_value_record;

typedef struct {
  tk_string name;
  tk_span arguments;       // tk_value_record; at most TK_MAX_CALLBACK_ARGUMENTS
  tk_value_record result;  // all zero if there is none
  tk_span more;
} tk_callback_record;

typedef struct {
  tk_span instructions;  // tk_instruction; the last is TK_OP_RETURN
  tk_span operands;      // uint16_t
  tk_span messages;      // tk_string
  tk_span callbacks;     // tk_callback_record
  uint32_t register_count;
  uint32_t temporary_count;
  tk_span more;  // a tk_program_extension
} tk_program_record;

// A setup is a program that fills buffers for later programs to read. The first level depends only
// on constants, and runs once for each device. The second depends on bound parameters too.
typedef enum { TK_SETUP_DEVICE, TK_SETUP_BOUND, TK_SETUP_LEVELS } tk_setup_level;

typedef struct {
  tk_program_record program;  // has no instructions if there is nothing to do
  tk_span kept;               // int64_t: the size of each buffer, in bytes
} tk_setup_record;

// From version 2.
typedef struct {
  tk_setup_record setups[TK_SETUP_LEVELS];
} tk_program_extension;

// --- Device code ---------------------------------------------------------------------------------

// Kernels stride over their grid, so a driver clamps each axis to its device's limit (which is at
// least TK_PORTABLE_GRID). The block is fixed.
enum { TK_PORTABLE_GRID = 65535 };

typedef struct {
  tk_string name;  // the entry point in the image
  uint32_t block[3];
  uint32_t shared_bytes;
  uint32_t step_cost;  // roughly, the instructions that one block runs in one step
  uint16_t buffer_count, scalar_count;
  uint64_t local_bytes;  // of one thread
  tk_span more;          // a tk_kernel_extension
} tk_kernel_record;

// What one launch computes of the source. Each is empty if it is not known. The counts are in
// postfix order, as words between spaces: numbers, the names of sizes, and + - * / %.
typedef struct {
  tk_string lines;  // "4,9"
  tk_string flops;  // "2 M * N *"
  tk_string bytes;  // of the loads and stores as written, however often they repeat
} tk_kernel_work;

// A tensor map tells Hopper's copy engine (TMA) how to cut boxes out of a buffer. The driver
// encodes it at each launch. Its address, its strides and its box's rows are multiples of the
// grain, in bytes. A module that has none is written as the version before.
enum {
  TK_TENSOR_MAP_VERSION = 3,
  TK_MAX_TENSOR_MAPS = 16,  // of one kernel
  TK_MAX_MAP_RANK = 5,
  TK_MAX_BOX_EXTENT = 256,
  TK_MAP_GRAIN = 16,
};

typedef struct {
  uint64_t is_scalar;  // if 1, `value` is the number of one of the kernel's scalars
  int64_t value;
} tk_launch_number;

// Dimensions start with the outermost, and the innermost has a stride of 1. Numbers count elements.
typedef struct {
  tk_launch_number offset, sizes[TK_MAX_MAP_RANK], strides[TK_MAX_MAP_RANK - 1];
  uint16_t box[TK_MAX_MAP_RANK];
  uint16_t buffer;   // among the kernel's
  uint16_t swizzle;  // in bytes: 0, 32, 64 or 128
  uint8_t rank;
  uint8_t element_bytes;  // 1, 2 or 4
  tk_span more;
} tk_tensor_map_record;

typedef struct {
  tk_kernel_work work;  // if it was compiled with -g
  tk_span tensor_maps;  // tk_tensor_map_record; from version 3, and only for CUDA
} tk_kernel_extension;

typedef enum {
  TK_IMAGE_READY,
  TK_IMAGE_HOST_HALF,  // has no code, until some with its stamp is imported
  TK_IMAGE_DEFERRED,   // has MLIR for a tk_finisher as its code, and no kernels or programs
  TK_IMAGE_LAZY,       // has a tk_supplier's own data as its code. It is no format to store
} tk_image_form;

enum {
  TK_DEFER_CHIP = 1,  // it is finished for the chip that it meets, and so runs on any
  TK_DEFER_BOUNDS_CHECKS = 2,
};

// All the code for one target. Schedules differ by target, so the host programs do too.
typedef struct {
  tk_string target;     // "cpu", "cpu:znver3", "cuda:sm_90", "vulkan"
  tk_string baseline;   // the instruction set of a CPU image: "x86-64-v3", "aarch64+dotprod+i8mm"
  tk_span code;         // bytes: ELF, SPIR-V, or text with its NUL; empty if there are no kernels
  tk_span kernels;      // tk_kernel_record
  tk_span programs;     // tk_program_record, one for each function
  int64_t device_type;  // DLDeviceType
  uint32_t form;        // tk_image_form
  uint32_t options;     // TK_DEFER_*; or the number of a lazy image's nests
  uint64_t stamp;       // a hash of the target and its kernels; 0 for the CPU
  tk_span more;
} tk_image_record;

// GPU code holds this prefix, and after it its stamp in 16 lower-case hexadecimal digits.
#define TK_STAMP_PREFIX "tk_stamp_"
#define TK_SPIRV_MAGIC UINT32_C(0x07230203)
// What follows this in PTX is for the simulator, and no part of the source.
#define TK_LOWERING_MARK "\n// tk.lowering\n"

// The compiler's hook, which the runtime finds by these names. It gives a module for that one
// target, or with false its messages as a string. The caller frees either.
typedef bool tk_finisher(const char *ir, const char *target, uint32_t options, void **output,
                         size_t *size);
#define TK_COMPILER_LIBRARY "libtkcompiler.so"
#define TK_FINISHER_NAME "tk_finish_deferred"

// What a call has found missing from a lazy image. The compiler's other hook gives `take` an image
// for each kernel, by its number; or, if a nest is wanted, a module to use from now on; or
// messages as a string.
enum { TK_SUPPLY_MODULE = -1, TK_SUPPLY_ERROR = -2 };
typedef struct {
  const void *code;
  size_t code_size;
  const char *target;
  const bool *is_wanted;  // for each nest, and then each kernel
  size_t count;
  void (*take)(void *user, int64_t what, const void *bytes, size_t size);
  void *user;
} tk_shortage;
typedef void tk_supplier(const tk_shortage *shortage);
#define TK_SUPPLIER_NAME "tk_supply_lazy"

// A kernel takes flat buffers, then scalars, each as in a register.
typedef union {
  void *buffer;  // the address of the element at index 0
  int64_t scalar;
} tk_slot;

// A CPU kernel runs the blocks from `first` below `last`, numbered with x fastest. After the
// grid's three extents comes a hint: bit n says that buffer n is too large to stay in any cache.
enum { TK_CPU_HUGE = 3 };
typedef void tk_cpu_kernel(const tk_slot *arguments, const int64_t grid[4], int64_t first,
                           int64_t last);

// A CUDA or ROCm kernel has a parameter for each slot: a pointer, or a scalar's low bytes. Shared
// storage up to this many bytes is static; on CUDA, more than that is all dynamic.
enum { TK_CUDA_STATIC_SHARED_BYTES = 48 * 1024 };
// Its tensor maps follow the scalars, each a CUtensorMap by value. One with no elements is zeros.
enum { TK_TENSOR_MAP_BYTES = 128, TK_TENSOR_MAP_ALIGNMENT = 64 };

// A Vulkan kernel has buffer n at set 0, binding n. Its other arguments are 32-bit words: two for
// each scalar, the low one first, then for each buffer the bytes from the start of its binding to
// the element at index 0. Up to this many bytes they are push constants; beyond, they are a storage
// buffer at the binding after the last buffer. Its workgroup is one row of all its block's threads.
// A Metal image is source, whose first comment gives much the same convention.
enum { TK_VULKAN_PUSH_BYTES = 128, TK_VULKAN_PORTABLE_THREADS = 128 };

// The ids of its specialization constants, all 32-bit and 0 by default. An entry point that is
// marked DontInline has loops that TK_LAUNCH_STEPS does not count.
enum {
  TK_VULKAN_SUBGROUP_SIZE,  // promises full subgroups of this size, which can shuffle
  TK_VULKAN_FIRST_THREAD,   // a kernel that has it may run its block as several smaller workgroups
  TK_VULKAN_HAS_MATRICES,   // the driver has filled in the steps below
};

// A kernel may offer a product of f16 to cooperative matrices. If TK_VULKAN_HAS_MATRICES is 1, all
// its threads call functions that are empty in the module, each with that constant, its step, and:
typedef enum {
  TK_MATRICES_PRESENT,  // stands for the constant itself
  TK_MATRICES_CLEAR,    // rows, columns: the block's tile of f32 sums becomes zero
  // The first element of each factor, as loaded from shared storage; the depth; and for each factor
  // its strides along its side and along the depth, of which one is 1 and one a multiple of 8.
  TK_MATRICES_MULTIPLY,
  TK_MATRICES_SPILL,  // p: rows 16 p to 16 p + 15 of the sums can be read after the next barrier
  TK_MATRICES_SUM,    // n: gives the element of those rows that has this number, row by row
  TK_MATRIX_STEPS
} tk_matrix_step;
enum { TK_VULKAN_MATRIX_SIDE = 16 };  // divides the rows, the columns and the depth

// An OpenCL image is OpenCL C 1.2, and needs the extensions that it enables with this pragma. A
// kernel takes a global pointer for each buffer (null if it is empty), a ulong for each scalar,
// then a ulong for each buffer: the bytes from its pointer to the element at index 0. Last come two
// ulong4, `first` and `grid`. A driver does not clamp the grid, but may cut it into several
// launches: a block's number is `first` plus its group's id, and `grid` is the size of the whole.
// Buffers are whole 32-bit words.
#define TK_OPENCL_EXTENSION_PRAGMA "#pragma OPENCL EXTENSION "

// Built with this macro, a kernel that has no barrier requires no group size, and a driver may cut
// its blocks too: a thread's number is the launch's global offset plus its local id.
#define TK_OPENCL_SPLIT_BLOCKS "TK_SPLIT_BLOCKS"

#endif
