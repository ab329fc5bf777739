// tk-opt: mlir-opt with the tk dialect and passes.
#include "tools/common/cli.h"
#include "tools/common/input.h"
#include "tools/common/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tk/compiler.h>

static void print_lists(void) {
  puts("\nPipelines, each of which does whatever is still to do before it; then single passes:");
  for (size_t i = 0; tk_compile_pass(i); i++)
    printf("  --%-25s%s\n", tk_compile_pass(i), tk_compile_pass_description(i));
}

// mlir-opt's own help runs to thousands of lines, so it stays behind --help-hidden.
static const cli_tool tool = {
    .print_lists = print_lists,
    .name = "tk-opt",
    .help =
        "Usage: tk-opt [FILE] [--PASS[=target=T]]... [-o OUT]\n"
        "\n"
        "Runs passes on MLIR text or bytecode, in the order given, and prints the result.\n"
        "Without FILE, or with -, it reads standard input. It is mlir-opt, with every\n"
        "upstream pass and option. tk-translate and tk-run finish what it prints.\n"
        "\n"
        "T is one of tk-translate's targets, or gpu. Default: the pass's own, else gpu.\n"
        "\n"
        "Options:\n"
        "  -o OUT                     where to write, which may be FILE. Default: standard output\n"
        "  --pass-pipeline=TEXT       the passes as text: builtin.module(cse,tk-to-gpu)\n"
        "  --mlir-print-ir-after-all  show the IR after each pass, on standard error\n"
        "  --mlir-print-debuginfo     keep source lines, for later messages\n"
        "  --emit-bytecode            write bytecode\n"
        "  -h, --help                 show this\n"
        "  --help-hidden              show upstream's options and passes too\n"
        "  --version                  show the version\n"
        "\n"
        "Examples:\n"
        "  tk-opt matmul.mlir --tk-auto-schedule=target=cpu\n"
        "  tk-opt add.mlir --tk-to-gpu | tk-translate --target=cuda:sm_90 -o add.ptx\n"};

typedef struct {
  char *input_path, *output_path;
  input in;
  output_stream stream;
  tk_status status;
} files;

// Unlike the other tools' output, this one's is source again, so it may replace the input.
static tk_status read_input(files *f, const char *input_path, const char *output_path) {
  f->input_path = strdup(input_path);
  f->stream.path = f->output_path = strdup(output_path);
  if (!f->input_path || !f->output_path) return out_of_memory(strlen(input_path));
  TRY(output_check(f->output_path, NULL, 0));
  return input_read(f->input_path, &f->in);
}

static bool open_files(void *user, const char *input_path, const char *output_path,
                       tk_source *source) {
  files *f = user;
  f->status = read_input(f, input_path, output_path);
  *source = input_source(&f->in);
  return !f->status;
}

static bool write_part(void *user, const void *data, size_t size) {
  files *f = user;
  if (!f->stream.draft && output_is_terminal(f->stream.path) && memchr(data, '\0', size))
    f->status = REFUSE("bytecode is binary and the output is a terminal; pass -o FILE");
  else
    f->status = output_add(&f->stream, data, size);
  return !f->status;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
    if (cli_answer(&tool, argv[i])) return cli_finish(&tool, TK_OK);
  files f = {0};
  int code = tk_opt_main_with(argc, argv, &(tk_opt_files){open_files, {write_part, &f}});
  if (code)  // MLIR has given its own reasons, so this one only keeps the earlier file
    tk_status_free(output_finish(&f.stream, REFUSE("the run failed")));
  else if (f.stream.path)
    f.status = output_finish(&f.stream, TK_OK);
  input_free(&f.in);
  free(f.input_path);
  free(f.output_path);
  return cli_finish(&tool, f.status) || code;
}
