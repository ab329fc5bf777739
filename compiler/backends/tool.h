// Finds and runs the programs and files that tk does not bring itself.
#ifndef TK_COMPILER_BACKENDS_TOOL_H
#define TK_COMPILER_BACKENDS_TOOL_H

#include "compiler/session.h"

typedef TK_LIST(const char *) tk_command;
#define TK_COMMAND(...) TK_LITERAL(tk_command, const char *, __VA_ARGS__)

typedef struct {
  const char *name;
  const char *purpose, *remedy;  // "cannot run NAME, which PURPOSE: ...; REMEDY"
} tk_tool;

// Runs the command, with no shell, from its standard input to its standard output. Both can seek.
bool tk_run_tool(tk_session *s, const tk_tool *tool, tk_command command, tk_bytes input,
                 tk_bytes *output);

// An environment variable; NULL if it is unset or empty.
const char *tk_setting(const char *variable);

#endif
