#include "tools/tk-run/options.h"

#include "tools/tk-run/arrays/literal.h"
#include "tools/tk-run/running/program.h"

#include <math.h>

const cli_tool run_tool = {
    .name = "tk-run",
    .help = "Usage: tk-run FILE [OPTION]... [ARG]...\n"
            "       tk-run --devices\n"
            "\n"
            "Calls a function of FILE: MLIR text or bytecode, which it compiles, or a module from\n"
            "tk-translate. - is standard input. Prints a summary of what the function wrote.\n"
            "\n"
            "Give one ARG for each parameter, or none to have them all made:\n"
            "  a.npy              a tensor, as NumPy saves it; the file is never changed\n"
            "  3, -0.5, inf, true a scalar\n"
            "  _                  made to fit: random if the function reads it, else poisoned\n"
            "  _:LO..HI           random, from LO and below HI; each is a number or a size\n"
            "  =N                 the very same tensor as argument N, to work in place\n"
            "\n"
            "Options:\n"
            "  --function F       the function to call. Default: a lone one, else main\n"
            "  --prefix P         open FILE, then take the system library with this prefix\n"
            "  --device D         cpu, vulkan, vulkan:1. Default: the target's, else cpu\n"
            "                     sim runs cuda or rocm code on the CPU, and reports its faults\n"
            "  --target T         cpu[:NAME], cuda[:sm_XX] or vulkan. Default: the device's\n"
            "  --import DEV       join device code to a module from --no-device; may be repeated\n"
            "  --size M=8,N=4     the sizes that no file fixes\n"
            "  --repeat N         call N times\n"
            "  --save N=out.npy   write argument N, counted from 0 or named; may be repeated\n"
            "  --bind P           mark parameters as tk.bound, as tk-translate does. Those that\n"
            "                     are marked are bound before the first call\n"
            "  --bounds-checks    test tk.unchecked indices too, and wait for each call\n"
            "  --no-cache         neither take compiled code from the disk cache nor keep it\n"
            "  --check            compare with the unscheduled scalar program, or for linalg\n"
            "                     with upstream's own lowering of it\n"
            "  --rtol R, --atol A allow |result - reference| <= A + R * |reference|\n"
            "  --bench            measure time, GFLOP/s and GB/s\n"
            "  --profile          show each kernel's time, rates, share and source lines\n"
            "                     on sim, count sectors, bank conflicts, barriers and registers\n"
            "  --json             print the times or the counts as one JSON object\n"
            "  --tune SECONDS     search for a faster schedule by measuring, and print the best\n"
            "  --time             say where the time of compiling went, on standard error\n"
            "  --list             show FILE's targets, functions, parameters and sizes\n"
            "  --source           show FILE's device source, for all its targets or --target\n"
            "  --devices          show this machine's devices\n"
            "  -h, --help         show this\n"
            "  --version          show the version\n"
            "\n"
            "Examples:\n"
            "  tk-run examples/add.mlir a.npy b.npy _ --save 2=c.npy\n"
            "  tk-run examples/matmul.mlir --size M=512,N=512,K=512 --check --bench\n"};

static tk_status parse_repeat(const char *text, int64_t *repeat) {
  *repeat = 1;
  if (text && (!parse_integer(text, repeat) || *repeat < 1))
    return REFUSE("--repeat needs a whole number of 1 or more, but got '%s'", text);
  return TK_OK;
}

static tk_status parse_tune(const char *text, double *seconds) {
  enum { WEEK = 7 * 24 * 3600 };
  if (text && !(parse_real(text, seconds) && *seconds > 0 && *seconds <= WEEK))
    return REFUSE("--tune needs a number of seconds above 0, and at most %d, but got '%s'", WEEK,
                  text);
  return TK_OK;
}

static tk_status parse_tolerance(const char *name, const char *text, bool checks, double *value) {
  *value = -1;
  if (!text) return TK_OK;
  if (!checks) return REFUSE("%s has no effect without --check or --tune", name);
  if (!parse_real(text, value) || !isfinite(*value) || *value < 0)
    return REFUSE("%s needs a finite number of 0 or more, but got '%s'", name, text);
  return TK_OK;
}

static tk_status check_combination(const run_options *o) {
  bool calls = o->check || o->bench || o->profile || o->tune || o->saves.count > 0;
  if (o->tune && (o->json || o->profile || o->list || o->source || o->saves.count > 0))
    return REFUSE(
        "--tune prints a schedule, so it takes no --save, --json, --profile, --list or --source");
  if (o->json && !o->bench && !o->profile)
    return REFUSE("--json has no effect without --bench or --profile");
  if (o->profile && o->bench) return REFUSE("choose one of --bench and --profile");
  if (o->devices && (o->operands.count > 0 || o->list || o->source || calls))
    return REFUSE("--devices stands alone; to run on a device, pass --device D");
  if (!o->devices && o->operands.count == 0) return REFUSE("no input file; see tk-run --help");
  if (o->list && o->source) return REFUSE("choose one of --list and --source");
  if ((o->list || o->source) && (o->operands.count > 1 || calls))
    return REFUSE("%s calls nothing, so it takes no ARG, --save, --check or --bench",
                  o->list ? "--list" : "--source");
  return TK_OK;
}

tk_status options_parse(int argc, char **argv, run_options *o) {
  const char *repeat = NULL, *rtol = NULL, *atol = NULL, *tune = NULL;
  const cli_option table[] = {
      {"--function", .value = &o->function},
      {"--prefix", .value = &o->prefix, .may_be_empty = true},
      {"--device", .value = &o->device},
      {"--target", .value = &o->target},
      {"--size", .values = &o->sizes},
      {"--repeat", .value = &repeat},
      {"--save", .values = &o->saves},
      {"--bind", .values = &o->bound},
      {"--bounds-checks", .flag = &o->bounds_checks},
      {"--no-cache", .flag = &o->no_cache},
      {"--check", .flag = &o->check},
      {"--rtol", .value = &rtol},
      {"--atol", .value = &atol},
      {"--bench", .flag = &o->bench},
      {"--profile", .flag = &o->profile},
      {"--json", .flag = &o->json},
      {"--tune", .value = &tune},
      {"--time", .flag = &o->time},
      {"--list", .flag = &o->list},
      {"--source", .flag = &o->source},
      {"--import", .values = &o->imports},
      {"--devices", .flag = &o->devices},
      {0},
  };
  TRY(cli_parse(&run_tool, table, argc, argv, &o->operands, &o->answered));
  if (o->answered) return TK_OK;
  TRY(parse_repeat(repeat, &o->repeat));
  TRY(parse_tune(tune, &o->tune));
  TRY(parse_tolerance("--rtol", rtol, o->check || o->tune, &o->rtol));
  TRY(parse_tolerance("--atol", atol, o->check || o->tune, &o->atol));
  TRY(check_combination(o));
  o->file = o->operands.items[0];
  o->arguments = o->operands.items + 1;
  o->argument_count = o->file ? o->operands.count - 1 : 0;
  return TK_OK;
}
