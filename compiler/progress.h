// A line on standard error that says what a long compilation is doing.
#ifndef TK_COMPILER_PROGRESS_H
#define TK_COMPILER_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <tk/api.h>

typedef struct tk_progress tk_progress;

// Called on the progress's own thread, to write a few words.
typedef void tk_describe_progress(void *user, char *text, size_t size);

// NULL unless standard error is a terminal that can erase a line. The others take NULL too.
TK_GIVE tk_progress *tk_open_progress(tk_describe_progress *describe, void *user);
void tk_close_progress(TK_TAKE tk_progress *progress);

// The line appears once some work has been under way for a second, and goes when none is.
void tk_progress_enter(tk_progress *progress);
void tk_progress_leave(tk_progress *progress);
// Takes the line away for a second, so that other output can be written.
void tk_progress_pause(tk_progress *progress);

#endif
