// The compiler's half of tk-run --tune: one function's schedules as text, to change and to compile.
#ifndef TK_COMPILER_TUNING_H
#define TK_COMPILER_TUNING_H

#include <stdint.h>
#include <tk/compiler.h>

// The texts that it gives last as long as it does.
typedef struct tk_tuning tk_tuning;

// `options` name one target. `extents` has an entry for each parameter: a tensor's extents, an
// integer's value, or NULL. Both must outlast the tuning. NULL after reporting an error; nothing
// that follows reports any.
TK_API TK_GIVE tk_tuning *tk_tuning_open(const tk_source *source, const tk_compile_options *options,
                                         const char *function, const int64_t *const *extents);
TK_API void tk_tuning_close(TK_TAKE tk_tuning *tuning);

// The source's own schedule, completed by the rules for the stages as they are written.
TK_API const char *tk_tuning_start(const tk_tuning *tuning);
// One that keeps the function as it runs now. That is the start itself, the same pointer, unless
// the graph rearranges stages: then it is the source's own, or an empty one.
TK_API const char *tk_tuning_current(const tk_tuning *tuning);
// The cost model's candidates for this call, from the cheapest at 0. There is at least one.
TK_API int tk_tuning_ranks(const tk_tuning *tuning);
TK_API const char *tk_tuning_ranked(tk_tuning *tuning, int rank);
// Whether the source has a schedule with the same `for`, which a tuned one must replace.
TK_API bool tk_tuning_replaces(const tk_tuning *tuning);
// A schedule near one that came from here, the same for the same seed; or NULL for a miss, as most
// seeds are.
TK_API const char *tk_tuning_mutate(tk_tuning *tuning, const char *schedule, uint64_t seed);
// Compiles the source as it would be with the schedule pasted in.
TK_API bool tk_tuning_compile(tk_tuning *tuning, const char *schedule, TK_GIVE tk_output *output);

#endif
