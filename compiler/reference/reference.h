// The compiler's half of tk-run --check for an imported function: that function as upstream's own
// passes lower it, to loops and on to machine code.
#ifndef TK_COMPILER_REFERENCE_H
#define TK_COMPILER_REFERENCE_H

#include <stdint.h>
#include <tk/compiler.h>

// The texts that it gives last as long as it does.
typedef struct tk_reference tk_reference;

typedef struct {
  bool is_imported;      // if not, the function is tk's own, and nothing else is set
  const char *obstacle;  // why upstream cannot lower it; NULL if it can be called
  const char *borrowed;  // the kinds of op that only tk could lower, as a list; or NULL
  bool sums_in_loops;    // whether `widens_loops` makes a difference
} tk_reference_facts;

// linalg's reductions are summed in f64. With `widens_loops`, so are those that the source spells
// as loops. It reports nothing, and gives NULL only for lack of memory.
TK_API TK_GIVE tk_reference *tk_reference_open(const tk_source *source, const char *function,
                                               bool widens_loops);
TK_API void tk_reference_close(TK_TAKE tk_reference *r);
TK_API tk_reference_facts tk_reference_facts_of(const tk_reference *r);

// The parameters are those of tk's kernel. A scalar is a word with its bits. A tensor is the words
// of a memref's descriptor: its address twice, 0, its extents and its strides. Gives the message of
// an assertion that fails, or NULL.
TK_API const char *tk_reference_call(tk_reference *r, const uint64_t *words);

#endif
