// Runs the user's C compiler, or the linker of a large export. Linkers replace their output rather
// than write to it, so it cannot be a file in memory: the tool works in a folder that lasts only
// for the run.
#include "compiler/export/parts.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

tk_command tk_cc_command(tk_arena *arena, const char *text) {
  tk_command words = {0};
  bool is_path = strchr(text, '/') && access(text, X_OK) == 0;  // which may hold spaces
  char *rest = tk_format(arena, "%s", text);
  for (char *word; !is_path && (word = strsep(&rest, " "));)
    if (*word) TK_PUSH(arena, words, word);
  if (!words.count) TK_PUSH(arena, words, text);
  return words;
}

static bool run(tk_session *s, tk_command cc, tk_command flags, tk_bytes *printed) {
  tk_tool tool = {TK_AT(cc, 0), "is to compile or link the export",
                  "name a C compiler with --cc, or use --host=llvm, which needs none"};
  tk_command words = {0};
  TK_EACH (word, cc) TK_PUSH(&s->arena, words, word);
  TK_EACH (flag, flags) TK_PUSH(&s->arena, words, flag);
  return tk_run_tool(s, &tool, words, (tk_bytes){0}, printed);
}

const char *tk_cc_triple(tk_session *s, tk_command cc) {
  tk_bytes printed = {0};
  if (!run(s, cc, TK_COMMAND("-dumpmachine"), &printed)) return NULL;
  printed.items[strcspn(printed.items, "\n")] = '\0';
  return printed.items;
}

static bool write_part(void *file, const void *data, size_t size) {
  return fwrite(data, size, 1, file) == 1;
}

static bool write_file(const tk_contents *c, const char *path,
                       bool (*pour)(const tk_contents *, tk_sink)) {
  FILE *file = fopen(path, "wbe");
  bool ok = file && pour(c, (tk_sink){write_part, file}), is_written = file && !ferror(file);
  if (file && fclose(file)) is_written = false;
  return is_written ? ok : tk_fail(c->session, "cannot write %s: %s", path, strerror(errno));
}

// Gives the open output, or NULL after an error.
static FILE *compile_in(const tk_contents *c, const char *folder, tk_command cc, tk_command flags,
                        const char *file, bool (*pour)(const tk_contents *, tk_sink)) {
  const char *from = tk_format(c->arena, "%s/%s", folder, file),
             *to = tk_format(c->arena, "%s/output", folder);
  tk_command words = TK_COMMAND(from, "-o", to);
  TK_EACH (flag, flags) TK_PUSH(c->arena, words, flag);
  tk_bytes printed = {0};
  if (!write_file(c, from, pour) || !run(c->session, cc, words, &printed)) return NULL;
  struct stat info;
  FILE *output =
      stat(to, &info) == 0 && S_ISREG(info.st_mode) && info.st_size ? fopen(to, "rbe") : NULL;
  if (!output) tk_fail(c->session, "%s wrote no output", TK_AT(cc, 0));
  return output;
}

static bool pour_file(tk_session *s, FILE *file, tk_sink sink) {
  enum { PART = 1 << 18 };
  char *part = TK_NEW(&s->arena, char, PART);
  while (!feof(file) && !ferror(file))
    if (!tk_pour(sink, part, fread(part, 1, PART, file))) return false;
  return !ferror(file) || tk_fail(s, "cannot read what was compiled: %s", strerror(errno));
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
  (void)info, (void)type, (void)place;
  remove(path);
  return 0;
}

// A signal that would end the process waits until the folder is gone.
static void hold_signals(sigset_t *before) {
  static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
  sigset_t held;
  sigemptyset(&held);
  for (int i = 0; i < TK_COUNT(endings); i++) sigaddset(&held, endings[i]);
  pthread_sigmask(SIG_BLOCK, &held, before);
}

bool tk_run_cc(const tk_contents *c, tk_command cc, tk_command flags, const char *file,
               bool (*pour)(const tk_contents *, tk_sink), tk_sink output) {
  tk_session *s = c->session;
  const char *parent = tk_setting("TMPDIR");
  if (!parent) parent = "/tmp";
  // The compiler would take a path that starts with - or @ for something else.
  char *folder = tk_format(&s->arena, "%s%s/tk-XXXXXX", *parent == '/' ? "" : "./", parent);
  sigset_t before;
  hold_signals(&before);
  FILE *made = NULL;
  if (mkdtemp(folder)) {
    made = compile_in(c, folder, cc, flags, file, pour);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  } else {
    tk_fail(s, "cannot make a folder in %s for the %s: %s", parent,
            c->plan->cc.count ? "C compiler" : "linker", strerror(errno));
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  bool ok = made && pour_file(s, made, output);
  if (made) fclose(made);
  return ok;
}
