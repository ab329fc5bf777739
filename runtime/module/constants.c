#include "runtime/module/constants.h"

#include "runtime/module/reader.h"
#include <string.h>

static bool is_intact(const tk_constant *constant) {
  enum { PART = 4 << 20 };
  tk_constant_sum sum = tk_constant_sum_start(constant->stored);
  uint64_t padded = tk_padded_size(constant->stored);
  for (uint64_t at = 0; at < padded; at += PART) {
    size_t size = padded - at < PART ? padded - at : PART;
    sum = tk_constant_sum_add(sum, constant->bytes + at, size);
    tk_release_pages(&constant->owner->file, constant->bytes + at, size);
  }
  return memcmp(&sum, &constant->sum, sizeof sum) == 0;
}

// A file that was only touched, or written with the same bytes, still serves.
tk_status tk_check_file(tk_module *module) {
  int64_t modified;
  tk_file_state state = tk_inspect_file(&module->file, &modified);
  if (state == TK_FILE_INTACT) return TK_OK;
  bool is_same = state == TK_FILE_MODIFIED;
  for (size_t c = 0; is_same && c < module->constant_count; c++)
    is_same = !module->constants[c].owner || is_intact(&module->constants[c]);
  if (!is_same)
    return tk_malformed("the module's file was overwritten while its constants were mapped; load "
                        "it again, and replace it by renaming next time");
  module->file.modified = modified;
  return TK_OK;
}

tk_status tk_verify_constant(tk_constant *constant) {
  if (!constant->owner) return tk_malformed("constant '%s' is in another module", constant->name);
  tk_status status = tk_check_file(constant->owner);
  if (status || constant->is_verified) return status;
  if (!is_intact(constant)) return tk_malformed("damaged: a constant's checksum does not match");
  constant->is_verified = true;
  return TK_OK;
}

static bool can_fill(uint64_t stored, uint64_t size) {
  enum { WIDEST_ELEMENT = 64 };
  return stored == size || (stored && WIDEST_ELEMENT % stored == 0 && size && size % stored == 0);
}

// `end` is where the sums start.
static tk_status read_constant(tk_module *module, const tk_constant_record *record, size_t end,
                               tk_constant *constant) {
  if (record->size > INT64_MAX || record->is_state > 1)
    return tk_malformed("unknown size or flags");
  constant->size = record->size;
  constant->is_state = record->is_state;
  tk_status status = tk_read_string(module, record->name, "name", &constant->name);
  if (status || !record->offset) return status;
  if (!can_fill(record->stored, record->size)) return tk_malformed("its bytes do not fill it");
  if (record->offset < module->size || record->offset > end ||
      tk_padded_size(record->stored) > end - record->offset)
    return tk_malformed("its bytes lie outside the module");
  if (record->offset % TK_CONSTANT_ALIGNMENT) return tk_malformed("its bytes are misaligned");
  constant->owner = module;
  constant->bytes = module->file.bytes + record->offset;
  constant->stored = record->stored;
  return module->file.size < TK_MAPPED_FROM ? tk_verify_constant(constant) : TK_OK;
}

static tk_status make_table(tk_module *module, size_t count) {
  module->constants = tk_module_alloc(module, count, sizeof *module->constants);
  module->constant_count = module->constants ? count : 0;
  return module->constants ? TK_OK : tk_out_of_memory();
}

tk_status tk_read_constants(tk_module *module, tk_span span) {
  if (span.count > TK_MAX_CONSTANTS)
    return tk_malformed("there are more than %d constants", TK_MAX_CONSTANTS);
  size_t sums = span.count * sizeof(tk_constant_sum), end = module->file.size - sums;
  if (sums > module->file.size - module->size)
    return tk_malformed("the constants have no checksums");
  tk_status status = tk_check_span(module, span, sizeof(tk_constant_record), "constants");
  if (!status) status = make_table(module, span.count);
  const tk_constant_record *records = status ? NULL : tk_span_start(module, span);
  for (size_t c = 0; c < span.count && !status; c++) {
    tk_constant *constant = &module->constants[c];
    memcpy(&constant->sum, module->file.bytes + end + (c * sizeof constant->sum),
           sizeof constant->sum);
    status = tk_annotate(read_constant(module, &records[c], end, constant), "constant %zu", c);
  }
  return status;
}

// With no table yet, only counts them.
static void visit_data(tk_module *module, const tk_program *program) {
  for (size_t n = 0; n < program->instruction_count; n++) {
    const tk_instruction *i = &program->instructions[n];
    if (i->opcode != TK_OP_DATA) continue;
    if (i->a >= module->constant_count) module->constant_count = i->a + 1U;
    tk_span bytes = tk_data_span(i);
    if (module->constants)
      module->constants[i->a] = (tk_constant){
          "", module, tk_span_start(module, bytes), bytes.count, bytes.count, .is_verified = true};
  }
}

static void visit_programs(tk_module *module) {
  for (size_t t = 0; t < module->target_count; t++)
    for (size_t f = 0; f < module->function_count && module->targets[t].programs; f++)
      visit_data(module, &module->targets[t].programs[f]);
}

tk_status tk_collect_constants(tk_module *module) {
  visit_programs(module);
  tk_status status = make_table(module, module->constant_count);
  if (!status) visit_programs(module);
  return status;
}

static bool can_lend(const tk_constant *lender, const tk_constant *wanted) {
  return lender->owner && lender->size == wanted->size && strcmp(lender->name, wanted->name) == 0;
}

// Both list them in much the same order, so each search goes on from the last.
tk_status tk_borrow_constants(tk_module *finished, const tk_module *deferred) {
  size_t count = deferred->constant_count, at = 0;
  for (size_t c = 0; c < finished->constant_count; c++) {
    tk_constant *wanted = &finished->constants[c];
    for (size_t tried = 0; !wanted->owner && tried < count; tried++, at = (at + 1) % count) {
      const tk_constant *lender = &deferred->constants[at];
      if (!can_lend(lender, wanted)) continue;
      *wanted = (tk_constant){wanted->name, lender->owner,    lender->bytes, lender->stored,
                              lender->size, wanted->is_state, lender->sum};
    }
    if (!wanted->owner) return tk_malformed("the module lacks its constant '%s'", wanted->name);
  }
  return TK_OK;
}
