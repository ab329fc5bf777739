// NumPy's .npy files.
#ifndef TK_RUN_NPY_H
#define TK_RUN_NPY_H

#include "tools/tk-run/arrays/array.h"

#include <stdio.h>

// Reads versions 1 to 3, in either byte order and either element order. A 2-byte void is bf16,
// and the 1-byte types of ml_dtypes are u8.
tk_status npy_read(FILE *file, array *a);

// Writes what comes before the array's data in a file, and returns its size. The floats that
// NumPy lacks are unsigned integers.
enum { NPY_HEADER_SIZE = 512 };
size_t npy_header(const array *a, char header[NPY_HEADER_SIZE]);

#endif
