// A job's input is one unit, with no source locations and under a neutral name. So a kernel's code
// depends on nothing but the kernel, and is found in the cache wherever the kernel has moved to.
//   gpu.func @tk_model_17 {...}  =>  job: gpu.func @tk_kernel {...}  =>  joined as tk_model_17
#include "compiler/kernels/kernels.h"

#include "compiler/backends/stamp.h"
#include "compiler/catalog.h"
#include "compiler/workers.h"
#include "passes/pass.h"

// Of bytecode: about as much as takes the time of starting a thread and its context.
enum { BYTES_FOR_THREAD = 2000 };

typedef struct {
  const tk_target *target;
  tk_code_form form;
} request;

// A bug in any earlier pass must not reach the code generator, which would take it on trust.
bool tk_finish_kernels(tk_session *s, MlirOperation module, const tk_target *target) {
  return tk_run_trusted_pipeline(s, module, tk_sections_for(s, target).kernels) &&
         mlirOperationVerify(module);
}

static bool finish_and_emit(tk_session *s, MlirOperation module, request r, tk_bytes *code) {
  return tk_finish_kernels(s, module, r.target) &&
         tk_find_generator(s, r.target)->emit(s, tk_kernel_module(module), r.target, r.form, code);
}

static bool run_job(tk_session *worker, const tk_job *job, void *data, tk_bytes *code) {
  MlirOperation module = tk_read_bytecode(worker, job->input);
  if (!module.ptr) return false;
  bool ok = finish_and_emit(worker, module, *(request *)data, code);
  mlirOperationDestroy(module);
  return ok;
}

static MlirWalkResult forget_location(MlirOperation op, void *data) {
  MlirLocation nowhere = *(MlirLocation *)data;
  mlirOperationSetLocation(op, nowhere);
  for (int r = 0; r < tk_region_count(op); r++)
    for (MlirBlock block = tk_block(op, r); block.ptr; block = mlirBlockGetNextInRegion(block))
      for (int a = 0; a < tk_argument_count(block); a++)
        mlirBlockArgumentSetLocation(tk_argument(block, a), nowhere);
  return MlirWalkResultAdvance;
}

// Once a kernel has its calling convention, other symbols are named after it.
static const char *name_in_job(tk_session *s, tk_unit unit, const tk_target *target) {
  bool is_neutral = tk_unlowered_kernels(tk_parent(tk_parent(unit.kernel))).ptr &&
                    tk_is(unit.kernel, "gpu.func") && tk_find_generator(s, target)->join;
  return is_neutral ? TK_NEUTRAL_NAME : tk_unit_name(unit);
}

static tk_job job_for(tk_session *s, tk_unit unit, request r) {
  const tk_compile_options *o = s->options;
  MlirModule copy = tk_copy_unit(unit);
  MlirOperation module = mlirModuleGetOperation(copy);
  tk_set(tk_lookup(tk_kernel_module(module), tk_unit_name(unit)), "sym_name",
         tk_string_attr(s->context, name_in_job(s, unit, r.target)));
  MlirLocation nowhere = mlirLocationUnknownGet(s->context);
  bool is_gpu = r.target->backend != TK_CPU;
  // The simulator's copy of a kernel has its lines.
  if (!is_gpu || !o->debug) mlirOperationWalk(module, forget_location, &nowhere, MlirWalkPreOrder);
  const char *options = tk_format(&s->arena, "form=%d reference=%d", r.form, o->reference);
  if (is_gpu)
    options = tk_format(&s->arena, "%s debug=%d strip=%d emit=%s", options, o->debug, o->strip,
                        o->emit ? o->emit : "tkm");
  tk_job job = {options, tk_bytecode_of(&s->arena, module), tk_unit_name(unit)};
  mlirModuleDestroy(copy);
  return job;
}

// A job's messages have no place in the source, so such a unit is done again as it stands.
static bool redo_with_locations(tk_session *s, tk_unit unit, request r, tk_piece *piece) {
  MlirModule copy = tk_copy_unit(unit);
  *piece = (tk_piece){tk_unit_name(unit), tk_unit_name(unit)};
  bool ok = finish_and_emit(s, mlirModuleGetOperation(copy), r, &piece->code);
  mlirModuleDestroy(copy);
  return ok;
}

static bool compile_units(tk_session *s, tk_units units, request r, tk_pieces *pieces) {
  tk_jobs jobs = {0};
  TK_EACH (unit, units) TK_PUSH(&s->arena, jobs, job_for(s, unit, r));
  tk_run_cached_jobs(s, r.target, &(tk_job_runner){TK_KERNEL_JOB, run_job, &r, BYTES_FOR_THREAD},
                     jobs);
  TK_EACH (job, jobs) {
    tk_unit unit = TK_AT(units, job_at);
    tk_piece piece = {tk_unit_name(unit), name_in_job(s, unit, r.target), job.output};
    if ((!job.ok || job.messages.count) && !redo_with_locations(s, unit, r, &piece)) return false;
    TK_PUSH(&s->arena, *pieces, piece);
  }
  return true;
}

static bool generate_code(tk_session *s, MlirOperation module, const tk_target *target,
                          tk_code_form form, tk_bytes *code) {
  const tk_generator *generator = tk_find_generator(s, target);
  request r = {target, form};
  tk_units units = tk_find_units(&s->arena, tk_kernel_module(module));
  tk_pieces pieces = {0};
  if (!generator->join) return finish_and_emit(s, module, r, code);
  if (units.count == 0) {  // an image of nothing still has a header
    TK_PUSH(&s->arena, pieces, (tk_piece){TK_NEUTRAL_NAME, TK_NEUTRAL_NAME});
    if (!finish_and_emit(s, module, r, &TK_AT(pieces, 0).code)) return false;
  }
  return compile_units(s, units, r, &pieces) &&
         generator->join(s, module, pieces, target, form, code);
}

bool tk_generate_half(tk_session *s, MlirOperation module, const tk_target *target,
                      tk_code_form form, tk_device_half *half) {
  if (!tk_kernel_module(module).ptr) return true;
  bool is_gpu = target->backend != TK_CPU;
  if (is_gpu) half->stamp = tk_stamp_of(&s->arena, module, target);
  if (is_gpu && s->options->no_device) {
    half->form = TK_IMAGE_HOST_HALF;
    return tk_finish_kernels(s, module, target);  // for their errors
  }
  if (!generate_code(s, module, target, form, &half->code)) return false;
  if (is_gpu) tk_add_stamp(&s->arena, half->stamp, form, &half->code);
  return true;
}

bool tk_generate_images(tk_session *s, tk_units units, const tk_target *target, tk_pieces *images) {
  const tk_generator *generator = tk_find_generator(s, target);
  if (!compile_units(s, units, (request){target, TK_FORM_IMAGE}, images)) return false;
  for (int i = 0; generator->join && i < images->count; i++) {
    tk_piece piece = TK_AT(*images, i), *image = &TK_AT(*images, i);
    *image = (tk_piece){piece.name, piece.name};
    if (!generator->join(s, (MlirOperation){0}, (tk_pieces){&piece, 1}, target, TK_FORM_IMAGE,
                         &image->code))
      return false;
  }
  return true;
}
