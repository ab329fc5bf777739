// tk-translate: finishes IR from any point of the pipeline, and writes a module or device code.
#include "tools/common/cli.h"
#include "tools/common/input.h"
#include "tools/common/output.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void print_lists(void) {
  puts("\nTargets:");
  for (size_t i = 0; tk_compile_target(i); i++) printf("  %s\n", tk_compile_target(i));
  puts("\nKinds of output:");
  for (size_t i = 0; tk_compile_kind(i); i++)
    printf("  %-7s%s\n", tk_compile_kind(i), tk_compile_kind_description(i));
}

static const cli_tool tool = {
    .print_lists = print_lists,
    .name = "tk-translate",
    .help =
        "Usage: tk-translate [FILE] [--target T]... [--emit KIND] [-o OUT]\n"
        "\n"
        "Compiles tk kernels. FILE is MLIR text or bytecode, as written or as tk-opt left it;\n"
        "without FILE, or with -, it is standard input. Compiling needs no device.\n"
        "\n"
        "Options:\n"
        "  --target T    one of the targets below; a module may have several.\n"
        "                Default: the one that FILE is lowered for or KIND implies, else cpu\n"
        "  --bind P      mark parameters as tk.bound: a name, a pattern such as 'w*', a\n"
        "                position, or positions such as 2..9 or 2..; may be repeated\n"
        "  --bounds-checks\n"
        "                test tk.unchecked indices too, and have each call wait for its device\n"
        "  --no-device   leave out the code for GPUs; tk-run --import joins it again\n"
        "  --defer       keep CPU and ROCm code as IR, for libtkcompiler to finish at the\n"
        "                first call, for the chip that is there\n"
        "  -g            keep source lines and counts for tk-run --profile and the simulator,\n"
        "                which can then also run a bare ptx or hsaco\n"
        "  --strip       leave what the simulator runs out of a module\n"
        "  --no-cache    neither take compiled code from the disk cache nor keep it there\n"
        "  --emit KIND   one of the kinds below. Default: OUT's extension\n"
        "  --host H      an export's host code: llvm, c or bytecode. Default: llvm\n"
        "  --cc CC       the C compiler that links an export; it may be a cross compiler\n"
        "  --system-lib  register the export, by its tk.prefix, when it is loaded\n"
        "  --time        say where the time went, on standard error\n"
        "  -o OUT        where to write. Default, or with -: standard output\n"
        "  -h, --help    show this\n"
        "  --version     show the version\n"
        "\n"
        "Examples:\n"
        "  tk-translate add.mlir --target=cpu --target=vulkan -o add.tkm\n"
        "  tk-translate add.mlir -o add.so && tk-translate add.mlir -o add.h\n"
        "  tk-translate add.mlir --target=cuda:sm_90 --emit=ptx\n"};

typedef struct {
  const char *file, *out, *emit, *host, *cc;
  cli_words targets, bound;
  bool system_lib, bounds_checks, no_cache, debug, strip, no_device, defer, time;
} request;

static const char *extension(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && dot[1] && !strchr(dot, '/') ? dot + 1 : NULL;
}

static tk_status complete_request(request *r, const cli_words *files) {
  if (files->count > 1)
    return REFUSE("expected one input file, but got %s and %s; name the output with -o",
                  files->items[0], files->items[1]);
  if (files->count == 0 && isatty(STDIN_FILENO))
    return REFUSE("no input file; see tk-translate --help");
  if (r->debug && r->strip) return REFUSE("--strip leaves out all that -g adds; pass only one");
  r->file = files->count ? files->items[0] : "-";
  if (!r->out) r->out = "-";
  if (!r->emit) r->emit = extension(r->out);
  if (!r->emit)
    return REFUSE("cannot tell what to write: pass --emit=KIND, or -o with an extension; "
                  "tk-translate --help lists the kinds");
  return output_check(r->out, &r->file, 1);
}

typedef struct {
  const request *request;
  output_stream stream;
  tk_status failure;
} writer;

// Every binary output has a NUL in its first part.
static bool write_part(void *user, const void *data, size_t size) {
  writer *w = user;
  if (!w->stream.draft && output_is_terminal(w->stream.path) && memchr(data, '\0', size))
    w->failure =
        REFUSE("%s is binary and the output is a terminal; pass -o FILE", w->request->emit);
  else
    w->failure = output_add(&w->stream, data, size);
  return !w->failure;
}

static tk_status translate(const request *r, input *in) {
  TRY(input_read(r->file, in));
  if (input_is_module(in))
    return REFUSE("%s is a compiled module, not source; tk-run runs it", in->name);
  tk_compile_options options = {.emit = r->emit,
                                .targets = r->targets.items,
                                .target_count = r->targets.count,
                                .bound = r->bound.items,
                                .bound_count = r->bound.count,
                                .no_device = r->no_device,
                                .defer = r->defer,
                                .cache = !r->no_cache,
                                .bounds_checks = r->bounds_checks,
                                .debug = r->debug,
                                .strip = r->strip,
                                .host = r->host,
                                .cc = r->cc,
                                .system_lib = r->system_lib,
                                .time = r->time,
                                .progress = !output_is_terminal(r->out)};
  writer w = {r, {r->out}};
  tk_status status = input_compile(in, &options, (tk_sink){write_part, &w});
  if (w.failure) tk_status_free(status);
  return output_finish(&w.stream, w.failure ? w.failure : status);
}

int main(int argc, char **argv) {
  request r = {0};
  const cli_option options[] = {{"--target", .values = &r.targets},
                                {"--bind", .values = &r.bound},
                                {"--emit", .value = &r.emit},
                                {"--host", .value = &r.host},
                                {"--cc", .value = &r.cc},
                                {"--system-lib", .flag = &r.system_lib},
                                {"--bounds-checks", .flag = &r.bounds_checks},
                                {"--no-device", .flag = &r.no_device},
                                {"--no-cache", .flag = &r.no_cache},
                                {"--defer", .flag = &r.defer},
                                {"-g", .flag = &r.debug},
                                {"--strip", .flag = &r.strip},
                                {"--time", .flag = &r.time},
                                {"-o", .value = &r.out},
                                {0}};
  cli_words files = {0};
  bool answered = false;
  tk_status status = cli_parse(&tool, options, argc, argv, &files, &answered);
  if (status || answered) return cli_finish(&tool, status);

  input in = {0};
  status = complete_request(&r, &files);
  if (!status) status = translate(&r, &in);
  input_free(&in);
  return cli_finish(&tool, status);
}
