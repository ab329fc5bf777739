// mlir-opt with the dialect and the passes, on input that is screened as the compiler's is.
#include "compiler/screen.h"
#include "dialect/foreign.h"
#include "passes/pass.h"

#include <stdio.h>
#include <stdlib.h>
#include <tk/compiler.h>
#include <unistd.h>

// MLIR wants a NUL after the text, which a mapping has unless it fills its last page.
static MlirStringRef as_text(tk_arena *arena, const tk_source *source, MlirStringRef bytes) {
  bool ends_in_nul = source->is_mapped && ((uintptr_t)bytes.data + bytes.length) % getpagesize();
  if (ends_in_nul && !memchr(bytes.data, '\r', bytes.length)) return bytes;
  char *copy = TK_NEW(arena, char, bytes.length + 1);
  if (bytes.length) memcpy(copy, bytes.data, bytes.length);
  tk_end_lines(copy, bytes.length);
  return (MlirStringRef){copy, bytes.length};
}

static bool screen(tk_arena *arena, const tk_source *source, MlirStringRef *bytes) {
  const char *problem = tk_screen_encoding(bytes);
  if (problem) {
    fprintf(stderr, "error: %s %s\n", source->name, problem);
    return false;
  }
  if (tk_is_bytecode(*bytes)) {
    *bytes = tk_aligned_bytecode(arena, *bytes);
    return true;
  }
  *bytes = as_text(arena, source, *bytes);
  tk_flaw flaw = tk_screen_text(arena, *bytes);
  if (flaw.message)
    fprintf(stderr, "%s:%u:%u: error: %s\n", source->name, flaw.line, flaw.column, flaw.message);
  return !flaw.message;
}

static bool run_on_files(const void *user, tk_opt_job *job, const char *input, const char *output) {
  const tk_opt_files *files = user;
  tk_source source = {0};
  if (!files->open(files->sink.user, input, output, &source)) return false;
  tk_arena arena = {0};
  MlirStringRef bytes = {source.data, source.size};
  bool ok = screen(&arena, &source, &bytes) &&
            tk_bridge_opt_run(job, bytes, source.name, files->sink.write, files->sink.user);
  tk_arena_free(&arena);
  return ok;
}

static int run_main(int argc, char **argv, tk_opt_body body, const void *user) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  tk_register_dialect(registry);
  tk_register_foreign_dialects(registry);
  tk_register_passes();
  tk_claim_all();
  bool ok = tk_bridge_opt_main(argc, argv, "tk-opt: mlir-opt with the tk dialect and passes\n",
                               registry, body, user);
  mlirDialectRegistryDestroy(registry);
  return !ok;
}

int tk_opt_main_with(int argc, char **argv, const tk_opt_files *files) {
  return run_main(argc, argv, run_on_files, files);
}

// --- With LLVM's own reading and writing ---------------------------------------------------------

static bool keep(void *stream, const void *data, size_t size) {
  return fwrite(data, 1, size, stream) == size;
}

static bool run_in_memory(const void *user, tk_opt_job *job, const char *input,
                          const char *output) {
  (void)user;
  tk_arena arena = {0};
  tk_source source = {.name = tk_equal(input, "-") ? "<stdin>" : input};
  MlirStringRef bytes;
  char *result = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&result, &size);
  bool ok = stream && tk_bridge_opt_read(job, input, &bytes) && screen(&arena, &source, &bytes) &&
            tk_bridge_opt_run(job, bytes, source.name, keep, stream);
  if (stream && fclose(stream)) ok = false;
  if (ok || tk_equal(output, "-"))
    ok &= tk_bridge_write_file(output, (MlirStringRef){result, size});
  free(result);
  tk_arena_free(&arena);
  return ok;
}

int tk_opt_main(int argc, char **argv) { return run_main(argc, argv, run_in_memory, NULL); }
