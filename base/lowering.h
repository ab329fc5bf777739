// How the NVVM or ROCDL lowering travels inside device code, from the compiler to the simulator.
//
// A lowering is LLVM bitcode, taken before libraries are linked and before optimizing, and then the
// 8 bytes of its tk_lowering_checksum. Each buffer parameter is named as a message should call it.
//
// Kernels that are compiled apart have a list of records in place of that bitcode. Each record is
// a few strings with their NULs, of which the first is one of these:
//   TK_LOWERING_BUFFERS  a kernel's name; a count, in decimal; so many names for its parameters
//   TK_LOWERING_PART     a name in the bitcode; the true name; a size, in decimal; then the bitcode
// All records of the first kind come first.
#ifndef TK_BASE_LOWERING_H
#define TK_BASE_LOWERING_H

#include <stddef.h>
#include <stdint.h>
#include <tk/abi.h>

#define TK_LOWERING_BUFFERS "buffers"
#define TK_LOWERING_PART "part"

// In an hsaco it is this section, which is not loaded.
#define TK_LOWERING_SECTION ".tk.lowering"

// PTX ends in TK_LOWERING_MARK, and then in comments that hold it in base 64, without padding.
#define TK_LOWERING_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+-"

// The module flag that names the processor, such as "sm_90".
#define TK_LOWERING_CHIP "tk.chip"

// Where a kernel's shared buffers are all parts of what its launch gives, this string attribute of
// the kernel lists the offset and the size of each, in bytes: "0:37,48:1024,".
#define TK_LOWERING_SHARED_PARTS "shared_parts"

// LLVM's reader is not made for damaged input.
static inline uint64_t tk_lowering_checksum(const char *bitcode, size_t size) {
  uint64_t sum = size;
  for (size_t at = 0; at < size; at++) sum = (sum ^ (unsigned char)bitcode[at]) * 0x100000001b3U;
  return sum;
}

#endif
