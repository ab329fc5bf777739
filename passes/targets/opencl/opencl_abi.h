// What --tk-opencl-abi tells the printer.
#ifndef TK_PASSES_TARGETS_OPENCL_OPENCL_ABI_H
#define TK_PASSES_TARGETS_OPENCL_OPENCL_ABI_H

// On a gpu.barrier that orders nothing, and is there for PoCL's compiler alone.
#define TK_FOR_POCL "for_pocl"

#endif
