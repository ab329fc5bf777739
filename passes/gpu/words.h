// Loads the four neighbouring bytes of a tk.pack as one word, in a nest that is known to be
// aligned. To later passes that is an element like any other: it is vectorized, and copied by
// cp.async.
#ifndef TK_PASSES_GPU_WORDS_H
#define TK_PASSES_GPU_WORDS_H

#include "passes/analysis/multiples.h"

enum { TK_WORD_BYTES = 4 };

typedef struct {
  MlirValue buffer;  // flat, and from outside the nest
  tk_linear index;   // of the first byte
} tk_word_source;

// Whether the pack's factors are such bytes. It may assume that their axis is whole words.
bool tk_find_word_source(tk_multiples *m, MlirOperation pack, tk_word_source *source);
// Replaces the pack by the load that it returns. The index must be a multiple of 4.
MlirOperation tk_load_word(tk_builder *b, MlirOperation pack, tk_word_source source);

#endif
