// libtkcompiler: the tk dialect and passes, and compilation in memory.
#ifndef TK_COMPILER_H
#define TK_COMPILER_H

#include <mlir-c/IR.h>
#include <stdbool.h>
#include <stddef.h>
#include <tk/api.h>

#ifdef __cplusplus
extern "C" {
#endif

// Adds the dialect to a registry, for contexts that are made from it or have it appended.
TK_API void tk_register_dialect(MlirDialectRegistry registry);
// Makes the passes known by name to every pipeline parser in the process. Repeating is harmless.
TK_API void tk_register_passes(void);
// mlir-opt's main, with the dialect and passes. Returns the exit code. A run that fails leaves its
// output file as it was.
TK_API int tk_opt_main(int argc, char **argv);

// The targets that have a code generator ("cuda[:sm_XX]") and the kinds of output ("ptx"). Each
// gives NULL past the last.
TK_API const char *tk_compile_target(size_t index);
TK_API const char *tk_compile_kind(size_t index);
TK_API const char *tk_compile_kind_description(size_t index);
// Likewise the pipelines ("tk-to-gpu"), and after them the passes.
TK_API const char *tk_compile_pass(size_t index);
TK_API const char *tk_compile_pass_description(size_t index);

// MLIR text or bytecode, from any point of the pipeline.
typedef struct {
  const char *name;  // the file's, for messages
  const void *data;
  size_t size;
  // Says that `data` is a read-only mapping of a file, whose pages the compiler may release as it
  // goes. Weights are then never resident all at once.
  bool is_mapped;
} tk_source;

typedef struct {
  // One of tk_compile_kind. NULL is "tkm".
  const char *emit;
  // With none: the target that the IR is lowered for, else the one that `emit` implies, else "cpu".
  const char *const *targets;
  size_t target_count;
  // Compile the unscheduled scalar program, with the C library's math, to check results against.
  bool reference;
  // Test the indices that are tk.unchecked too, and have each call wait for the result.
  bool bounds_checks;
  // A module's CUDA and ROCm code carries the IR that the simulator runs. `debug` adds source lines
  // to it, and puts it in a bare ptx or hsaco too. `strip` leaves it out. On every target, `debug`
  // also records each kernel's source lines and work, for profiles.
  bool debug, strip;
  // Receives each message as whole lines. With NULL they go to stderr.
  void (*report)(void *user, const char *message);
  void *user;
  // For exports: "llvm", "c" or "bytecode", or NULL for the usual one; the C compiler, which may be
  // a cross compiler, or NULL; and whether the runtime's registry finds the export once it is
  // loaded.
  const char *host, *cc;
  bool system_lib;
  // Leave out the code of GPU targets, which tk_module_import adds later.
  bool no_device;
  // Keep CPU and ROCm code as IR, for this library to finish at the first call.
  bool defer;
  // Marks parameters of the public functions as tk.bound. Each is a name, a pattern as for fnmatch,
  // a position, or a range of positions such as "2..9" or "2..".
  const char *const *bound;
  size_t bound_count;
  // End with one more message: a table of where the time went.
  bool time;
  // After a second, say on standard error what is being done, if that is a terminal.
  bool progress;
  // Keep compiled groups and kernels on disk, and take them from there: in $TK_CACHE_DIR, else
  // $XDG_CACHE_HOME/tkernel, else ~/.cache/tkernel. The output is the same either way.
  bool cache;
  // Leave the variants that only some calls need to the first such call. The module then needs this
  // very library in its process, so it is not one to store.
  bool lazy;
} tk_compile_options;

// For a cache of whole outputs. The first line is a hash of all that shapes a target's code but the
// source and the options, and each further line is the path of a file that the hash covers. Release
// it with free(). NULL for an unknown target.
TK_API TK_GIVE char *tk_compile_toolchain(const char *target);

typedef struct {
  void *data;  // with a NUL after it; release with free()
  size_t size;
} tk_output;

// Returns false after reporting at least one error.
TK_API bool tk_compile(const tk_source *source, const tk_compile_options *options,
                       TK_GIVE tk_output *output);

// Takes the output part by part. A failure ends the compilation, and is the sink's to report.
typedef struct {
  bool (*write)(void *user, const void *data, size_t size);
  void *user;
} tk_sink;

// The same, without holding the output in memory. After a failure the sink may have had a part.
TK_API bool tk_compile_to(const tk_source *source, const tk_compile_options *options, tk_sink sink);

typedef struct {
  // Gets the sink's `user` and the command line's paths, where "-" is a standard stream. It reports
  // its own failure. The source must last until the run ends. Options that only list skip this.
  bool (*open)(void *user, const char *input, const char *output, tk_source *source);
  tk_sink sink;
} tk_opt_files;

// tk_opt_main, for a caller that does the reading and writing.
TK_API int tk_opt_main_with(int argc, char **argv, const tk_opt_files *files);

#ifdef __cplusplus
}
#endif

#endif
