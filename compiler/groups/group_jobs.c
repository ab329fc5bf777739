// A job's output is a list of bytecodes, each after its size. One alone is the lowered function.
// Several are the inputs of the second round: the function less its variants, and then each of
// those.
#include "compiler/groups/group_jobs.h"

#include "compiler/groups/placeholders.h"
#include "compiler/groups/variants.h"
#include "compiler/workers.h"

// Even the least group is this large, and takes about as long to lower as a context takes to open.
enum { BYTES_FOR_THREAD = 500 };

typedef TK_LIST(tk_bytes) parts;

static void append_part(tk_arena *arena, tk_bytes *output, MlirOperation op) {
  tk_bytes bytecode = tk_bytecode_of(arena, op);
  tk_append(arena, output, &bytecode.count, sizeof bytecode.count);
  tk_append(arena, output, bytecode.items, (size_t)bytecode.count);
}

// Empty for a job that had anything to report.
static parts parts_of(tk_arena *arena, tk_job job) {
  parts all = {0};
  for (int at = 0, size; job.ok && !job.messages.count && at < job.output.count; at += size) {
    memcpy(&size, job.output.items + at, sizeof size);
    at += (int)sizeof size;
    TK_PUSH(arena, all, (tk_bytes){job.output.items + at, size});
  }
  return all;
}

static bool append_variants(tk_session *worker, MlirOperation module, tk_bytes *output) {
  tk_ops variants = tk_split_variants(&worker->arena, tk_first(tk_body(module)));
  if (variants.count) append_part(&worker->arena, output, module);
  TK_EACH (variant, variants) {
    MlirModule own = mlirModuleCreateEmpty(tk_loc(module));
    mlirBlockAppendOwnedOperation(mlirModuleGetBody(own), variant);
    append_part(&worker->arena, output, mlirModuleGetOperation(own));
    mlirModuleDestroy(own);
  }
  return variants.count > 0;
}

static bool lower(tk_session *worker, MlirOperation module, tk_group_passes passes,
                  tk_bytes *output) {
  if (passes.schedules && !tk_run_pipeline(worker, module, passes.schedules)) return false;
  if (passes.schedules && passes.nests && append_variants(worker, module, output)) return true;
  if (passes.nests && !tk_run_trusted_pipeline(worker, module, passes.nests)) return false;
  append_part(&worker->arena, output, tk_first(tk_body(module)));
  return true;
}

static bool run_job(tk_session *worker, const tk_job *job, void *passes, tk_bytes *output) {
  MlirOperation module = tk_read_bytecode(worker, job->input);
  if (!module.ptr) return false;
  bool ok = lower(worker, module, *(tk_group_passes *)passes, output);
  mlirOperationDestroy(module);
  return ok && !tk_quotes_placeholder(*output);
}

static void run_round(tk_session *s, const tk_target *target, tk_group_passes passes,
                      tk_jobs jobs) {
  const char *options = tk_format(&s->arena, "%s;%s", passes.schedules ? passes.schedules : "",
                                  passes.nests ? passes.nests : "");
  for (int i = 0; i < jobs.count; i++) TK_AT(jobs, i).options = options;
  if (jobs.count)
    tk_run_cached_jobs(s, target,
                       &(tk_job_runner){TK_GROUP_JOB, run_job, &passes, BYTES_FOR_THREAD}, jobs);
}

// The first job is the function's, and the others are its variants'.
static MlirOperation join(tk_session *s, tk_jobs jobs) {
  tk_ops functions = {0};
  TK_EACH (job, jobs) {
    parts output = parts_of(&s->arena, job);
    MlirOperation function =
        output.count ? tk_read_bytecode(s, TK_AT(output, 0)) : (MlirOperation){0};
    if (function.ptr) TK_PUSH(&s->arena, functions, function);
  }
  bool ok = functions.count == jobs.count &&
            (jobs.count == 1 || tk_join_variants(&s->arena, TK_AT(functions, 0),
                                                 (tk_ops){functions.items + 1, jobs.count - 1}));
  TK_EACH (function, functions)
    if (function_at > 0 || !ok) mlirOperationDestroy(function);
  return ok ? TK_AT(functions, 0) : (MlirOperation){0};
}

void tk_run_group_jobs(tk_session *s, const tk_target *target, tk_group_passes passes,
                       tk_group_jobs groups) {
  tk_arena *arena = &s->arena;
  tk_jobs first = {0}, second = {0};
  TK_EACH (group, groups) TK_PUSH(arena, first, (tk_job){.input = group.input, .name = group.name});
  run_round(s, target, passes, first);

  int *starts = TK_NEW(arena, int, groups.count + 1);  // in the second round
  TK_EACH (job, first) {
    parts output = parts_of(arena, job);
    for (int i = 0; output.count > 1 && i < output.count; i++)
      TK_PUSH(arena, second,
              (tk_job){.input = TK_AT(output, i),
                       .name = tk_format(arena, "%s, variant %d", job.name, i)});
    starts[job_at + 1] = second.count;
  }
  run_round(s, target, (tk_group_passes){.nests = passes.nests}, second);

  for (int i = 0; i < groups.count; i++) {
    int count = starts[i + 1] - starts[i];
    TK_AT(groups, i).lowered = join(s, count ? (tk_jobs){&TK_AT(second, starts[i]), count}
                                             : (tk_jobs){&TK_AT(first, i), 1});
  }
}
