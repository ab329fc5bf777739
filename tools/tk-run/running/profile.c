#include "tools/tk-run/running/profile.h"

#include "tools/tk-run/running/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

tk_status profile_collect(profile *p) {
  p->counts = tk_sim_profile_stop();
  size_t count = p->counts->kernel_count;
  p->resources = calloc(count + 1, sizeof *p->resources);
  if (!p->resources) return out_of_memory(count * sizeof *p->resources);
  for (size_t k = 0; k < count; k++) {
    const tk_sim_kernel_profile *kernel = &p->counts->kernels[k];
    TRY(tk_annotate(resources_find(kernel, &p->resources[k]), "kernel %s", kernel->name));
  }
  return TK_OK;
}

void profile_free(profile *p) {
  tk_sim_profile_free(p->counts);
  free(p->resources);
}

static bool is_idle(const tk_sim_counts *c) {
  return !c->global_requests && !c->shared_requests && !c->barriers && !c->matrix_instructions;
}

// --- Text ----------------------------------------------------------------------------------------

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static double ratio(uint64_t a, uint64_t b) { return b ? (double)a / (double)b : 1; }

static void print_summary(FILE *stream, const tk_sim_kernel_profile *k, const resources *r) {
  const tk_sim_counts *c = &k->counts;
  fprintf(stream,
          "profile: %s on %s: %" PRIu64 " launch%s of %ux%ux%u blocks of %ux%ux%u threads\n",
          k->name, k->chip, k->launches, k->launches == 1 ? "" : "es", k->grid[0], k->grid[1],
          k->grid[2], k->block[0], k->block[1], k->block[2]);
  fprintf(stream,
          "  global: %" PRIu64 " sector%s moved, %.2f times the fewest possible (%" PRIu64
          ") and %.2f times if coalesced (%" PRIu64 ")\n",
          c->sectors, plural(c->sectors), ratio(c->sectors, k->fewest_sectors), k->fewest_sectors,
          ratio(c->sectors, c->coalesced_sectors), c->coalesced_sectors);
  fprintf(stream,
          "  shared: %" PRIu64 " bytes, %" PRIu64 " request%s, %" PRIu64 " bank conflict%s\n",
          k->shared_bytes, c->shared_requests, plural(c->shared_requests), c->bank_conflicts,
          plural(c->bank_conflicts));
  fprintf(stream, "  %" PRIu64 " barrier%s, %" PRIu64 " matrix instruction%s\n", c->barriers,
          plural(c->barriers), c->matrix_instructions, plural(c->matrix_instructions));
  if (r->is_known)
    fprintf(stream,
            "  each thread: %" PRIu64 " registers, %" PRIu64 " bytes spilled, %" PRIu64
            " bytes of stack\n",
            r->registers, r->spill_bytes, r->stack_bytes);
  else
    fputs("  registers and spills are unknown: install the CUDA toolkit for ptxas\n", stream);
}

static void print_columns(FILE *stream, const uint64_t *columns, int count) {
  for (int i = 0; i < count; i++) fprintf(stream, " %10" PRIu64, columns[i]);
}

static void print_traffic(FILE *stream, const tk_sim_traffic *t, const char *verb, const char *of) {
  if (!t->requests) return;
  print_columns(stream,
                (uint64_t[]){t->sectors, t->coalesced_sectors, t->block_sectors, t->fewest_sectors,
                             t->requests},
                5);
  fprintf(stream, "  %s %s\n", verb, of);
}

static void print_parts(FILE *stream, const char *kind, const tk_sim_part *parts, size_t count) {
  for (const tk_sim_part *part = parts; part < parts + count; part++) {
    const tk_sim_counts *c = &part->counts;
    if (is_idle(c)) continue;
    print_columns(stream,
                  (uint64_t[]){c->sectors, c->coalesced_sectors, c->shared_requests,
                               c->bank_conflicts, c->barriers, c->matrix_instructions},
                  6);
    fprintf(stream, "  %*s%s%s\n", 2 * part->depth, "", kind,
            part->place[0] ? part->place : "an unknown line");
  }
}

void profile_print(FILE *stream, const profile *p) {
  if (p->counts->kernel_count == 0) fputs("profile: no kernel ran\n", stream);
  for (size_t n = 0; n < p->counts->kernel_count; n++) {
    const tk_sim_kernel_profile *k = &p->counts->kernels[n];
    print_summary(stream, k, &p->resources[n]);
    fputs("    sectors  coalesced   by block     fewest   requests\n", stream);
    for (const tk_sim_buffer *b = k->buffers; b < k->buffers + k->buffer_count; b++) {
      print_traffic(stream, &b->reads, "reads of", b->name);
      print_traffic(stream, &b->writes, "writes to", b->name);
    }
    fputs("    sectors  coalesced     shared  conflicts   barriers     matrix\n", stream);
    print_parts(stream, "loop at ", k->loops, k->loop_count);
    print_parts(stream, "", k->lines, k->line_count);
  }
}

// --- JSON ----------------------------------------------------------------------------------------

// An object's first member is a text, so each later one starts with a comma.
static void put_number(FILE *stream, const char *key, uint64_t value) {
  fprintf(stream, ", \"%s\": %" PRIu64, key, value);
}

static void put_counts(FILE *stream, const tk_sim_counts *c) {
  put_number(stream, "global_requests", c->global_requests);
  put_number(stream, "sectors", c->sectors);
  put_number(stream, "coalesced_sectors", c->coalesced_sectors);
  put_number(stream, "shared_requests", c->shared_requests);
  put_number(stream, "bank_conflicts", c->bank_conflicts);
  put_number(stream, "barriers", c->barriers);
  put_number(stream, "matrix_instructions", c->matrix_instructions);
}

static void put_traffic(FILE *stream, const char *key, const tk_sim_traffic *t) {
  fprintf(stream, ", \"%s\": {\"requests\": %" PRIu64, key, t->requests);
  put_number(stream, "sectors", t->sectors);
  put_number(stream, "coalesced_sectors", t->coalesced_sectors);
  put_number(stream, "block_sectors", t->block_sectors);
  put_number(stream, "fewest_sectors", t->fewest_sectors);
  fputc('}', stream);
}

static void put_parts(FILE *stream, const char *key, const tk_sim_part *parts, size_t count) {
  const char *opening = "{";
  fprintf(stream, ", \"%s\": [", key);
  for (const tk_sim_part *part = parts; part < parts + count; part++) {
    if (is_idle(&part->counts)) continue;
    json_put_text(stream, opening, "place", part->place);
    if (strcmp(key, "loops") == 0) put_number(stream, "depth", (uint64_t)part->depth);
    put_counts(stream, &part->counts);
    fputc('}', stream);
    opening = ", {";
  }
  fputc(']', stream);
}

static void put_kernel(FILE *stream, const tk_sim_kernel_profile *k, const resources *r) {
  json_put_text(stream, "{", "name", k->name);
  put_number(stream, "launches", k->launches);
  fprintf(stream, ", \"grid\": [%u, %u, %u], \"block\": [%u, %u, %u]", k->grid[0], k->grid[1],
          k->grid[2], k->block[0], k->block[1], k->block[2]);
  put_number(stream, "shared_bytes", k->shared_bytes);
  if (r->is_known) {
    put_number(stream, "registers", r->registers);
    put_number(stream, "spill_bytes", r->spill_bytes);
    put_number(stream, "stack_bytes", r->stack_bytes);
  } else {
    fputs(", \"registers\": null, \"spill_bytes\": null, \"stack_bytes\": null", stream);
  }
  put_counts(stream, &k->counts);
  put_number(stream, "block_sectors", k->block_sectors);
  put_number(stream, "fewest_sectors", k->fewest_sectors);
  fputs(", \"buffers\": [", stream);
  for (size_t b = 0; b < k->buffer_count; b++) {
    json_put_text(stream, b ? ", {" : "{", "name", k->buffers[b].name);
    put_traffic(stream, "reads", &k->buffers[b].reads);
    put_traffic(stream, "writes", &k->buffers[b].writes);
    fputc('}', stream);
  }
  fputc(']', stream);
  put_parts(stream, "loops", k->loops, k->loop_count);
  put_parts(stream, "lines", k->lines, k->line_count);
  fputc('}', stream);
}

void profile_print_json(FILE *stream, const program *of, const profile *p) {
  json_put_text(stream, "{", "function", tk_function_signature(of->function)->name);
  json_put_text(stream, ", ", "target", of->target);
  fputs(", \"kernels\": [", stream);
  for (size_t n = 0; n < p->counts->kernel_count; n++) {
    if (n) fputs(", ", stream);
    put_kernel(stream, &p->counts->kernels[n], &p->resources[n]);
  }
  fputs("]}\n", stream);
}
