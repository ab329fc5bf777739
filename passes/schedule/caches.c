// tk.cache_read and tk.cache_write. Each adds a temporary as large as the buffer, and a stage that
// copies it. Placing that stage at a loop is what makes the temporary small.
#include "passes/analysis/extent.h"
#include "passes/schedule/record.h"

static tk_values allocate_like(tk_builder *b, tk_values buffers) {
  tk_values copies = {0};
  TK_EACH (buffer, buffers) {
    tk_values extents = tk_emit_extents(b, buffer);
    TK_PUSH(b->arena, copies, tk_alloc(b, NULL, tk_element_type(buffer), extents));
  }
  return copies;
}

static tk_plan *add_copy(tk_record *record, MlirOperation directive, tk_values from, tk_values to,
                         const tk_plan *beside, bool after) {
  tk_builder *b = record->builder;
  b->loc = tk_loc(directive);
  MlirOperation copy =
      tk_compute(b, tk_attribute(directive, "name"), to, TK_NO_VALUES, (MlirOperation){0});
  tk_values values = {0};
  TK_EACH (buffer, from)
    TK_PUSH(b->arena, values, memref_load(b, buffer, tk_arguments(b->arena, tk_body(copy), 0)));
  tk_yield(b, values);
  tk_plan *plan = tk_add_plan(record, copy, beside, after);
  plan->made_by = directive;
  return plan;
}

tk_plan *tk_last_flush(tk_plan *plan) { return plan->flush ? tk_last_flush(plan->flush) : plan; }

static bool find_source(tk_record *record, MlirOperation op, tk_values *buffers) {
  if (tk_has(op, "source")) {
    tk_plan *source = tk_find_plan(record, op, "source");
    if (source) *buffers = tk_stage_of(record->builder->arena, tk_last_flush(source)->op).outputs;
    return source;
  }
  int64_t number = tk_integer_of(op, "argument");
  MlirBlock entry = tk_body(record->function);
  if (number < 0 || number >= tk_argument_count(entry) ||
      !tk_is_memref(tk_argument(entry, (int)number)))
    return tk_error(op, "@%s has no memref as argument %lld",
                    tk_string_of(record->function, "sym_name"), (long long)number);
  TK_PUSH(record->builder->arena, *buffers, tk_argument(entry, (int)number));
  return true;
}

// Those of the sources that the stage loads from; or else the views of them, made before the stage.
static tk_values loaded_from(tk_arena *arena, const tk_plan *reader, tk_values sources,
                             bool views) {
  tk_ops loads = tk_collect(arena, reader->op, "memref.load");
  tk_values loaded = {0};
  TK_EACH (load, loads) {
    MlirValue memref = tk_operand(load, 0);
    bool matches = false;
    TK_EACH (source, sources)
      matches |=
          views ? tk_same(tk_root_buffer(source), tk_root_buffer(memref)) : tk_same(source, memref);
    if (matches && tk_position(loaded, memref) < 0 && !tk_defined_inside(memref, reader->op))
      TK_PUSH(arena, loaded, memref);
  }
  return loaded;
}

// The reader, and with `through` the ops that follow it up to that stage.
static bool find_readers(tk_record *record, MlirOperation op, const tk_plan *first,
                         tk_values sources, tk_ops *readers) {
  tk_arena *arena = record->builder->arena;
  const tk_plan *last = tk_has(op, "last") ? tk_find_plan(record, op, "last") : first;
  if (!last) return false;
  for (MlirOperation next = first->op; next.ptr; next = tk_next(next)) {
    if (tk_is(next, "tk.compute")) TK_PUSH(arena, *readers, next);
    if (next.ptr == last->op.ptr) return true;
    tk_touches touches = tk_touches_in(arena, next);
    TK_EACH (touch, touches)
      TK_EACH (source, sources)
        if (touch.writes && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(source)))
          return tk_error_with_note(op, touch.op, "it is written here",
                                    "the source changes before \"%s\" would read its copy",
                                    last->name);
  }
  return tk_error(op, "\"%s\" must follow \"%s\", in the same region", last->name, first->name);
}

bool tk_record_cache_read(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_plan *reader = tk_find_plan(record, op, "stage");
  tk_values named = {0};
  if (!reader || !tk_check_name_free(record, op) || !find_source(record, op, &named)) return false;
  tk_values sources = loaded_from(b->arena, reader, named, false);
  if (sources.count == 0) {
    sources = loaded_from(b->arena, reader, named, true);
    if (sources.count > 1)
      return tk_error(op, "stage \"%s\" loads this source through %d views, and a cache copies one",
                      reader->name, sources.count);
  }
  if (sources.count == 0)
    return tk_error(op, "stage \"%s\" has no memref.load of this source to cache", reader->name);
  tk_ops readers = {0};
  if (!find_readers(record, op, reader, sources, &readers)) return false;

  tk_move_before(b, reader->op);
  b->loc = tk_loc(op);
  tk_values caches = allocate_like(b, sources);
  TK_EACH (stage, readers) {
    tk_ops loads = tk_collect(b->arena, stage, "memref.load");
    TK_EACH (load, loads) {
      int which = tk_position(sources, tk_operand(load, 0));
      if (which >= 0) mlirOperationSetOperand(load, 0, TK_AT(caches, which));
    }
  }
  tk_plan *copy = add_copy(record, op, sources, caches, reader, false);
  return loops.count == 0 || tk_place(op, copy, TK_AT(loops, 0));
}

// The stage's `onto` stays, and is read from the outputs of its flush.
bool tk_record_cache_write(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_plan *writer = tk_find_plan(record, op, "stage");
  if (!writer || !tk_check_name_free(record, op)) return false;
  if (writer->flush || writer->layout.ptr)
    return tk_error(op, "stage \"%s\" already has a write cache or a layout", writer->name);

  tk_values outputs = tk_stage_of(b->arena, writer->op).outputs;
  tk_move_before(b, writer->op);
  b->loc = tk_loc(op);
  tk_values caches = allocate_like(b, outputs);
  TK_EACH (cache, caches) mlirOperationSetOperand(writer->op, cache_at, cache);
  tk_move_after(b, writer->op);
  writer->flush = add_copy(record, op, caches, outputs, writer, true);
  return loops.count == 0 || tk_place(op, writer->flush, TK_AT(loops, 0));
}
