// Chooses among the candidates of a rule. It lists them as plain structs and writes
// nothing; the cheapest is then written as ordinary directives. With dynamic extents, the few that
// win somewhere become variants.
#ifndef TK_PASSES_AUTO_CANDIDATES_H
#define TK_PASSES_AUTO_CANDIDATES_H

#include "passes/auto/author.h"
#include "passes/auto/cost.h"
#include "passes/auto/structure.h"

enum { TK_PROBES = 48 };  // shapes on which every candidate is counted

typedef struct {
  // The rule's own. `write` may be given copies of the stages, so they name axes by number.
  const void *choices;
  // `extents` has one for each axis of the first stage, and none is below 1. It runs within
  // tk_count_shapes, and keeps to its rules.
  tk_cost (*count)(const void *choices, const int64_t *extents);
  void (*write)(const void *choices, tk_author *a, tk_plans stages);
  int number;       // its place in the list
  tk_cost *probes;  // its costs on the first few shapes, once tk_probe_candidates has run
} tk_candidate;
typedef TK_LIST(tk_candidate) tk_candidates;

// Neighbouring stages that are scheduled together, and the calls that they may get.
typedef struct {
  tk_author *a;
  tk_plans stages;
  tk_structure s;                   // of the first
  TK_LIST(const int64_t *) shapes;  // its extents: just one shape if they are static
  // Sets of axes whose joint extent may decide between candidates, such as a product's rows. Single
  // axes, all the spatial ones and all the reducing ones are among them from the start.
  TK_LIST(tk_axis_set) deciders;
  tk_candidates candidates;
  int most_variants;  // a rule may lower it
} tk_problem;

// The first stage has at most TK_MOST_AXES.
tk_problem *tk_open_problem(tk_author *a, tk_plans stages);
void tk_add_candidate(tk_problem *p, tk_candidate candidate);
// Counts those that have been added since the last time. The functions below begin with this.
void tk_probe_candidates(const tk_problem *p);
// The candidates from `first` on that are best or nearly best for some shape, on one core or on
// many. A rule can list its main choices, and then vary the finer ones of these alone.
tk_candidates tk_front_runners(const tk_problem *p, int first);
// The one that is best for all the shapes together.
tk_candidate tk_cheapest(const tk_problem *p);
// Writes the cheapest, or variants of several. There must be one that places nothing.
void tk_write_best(tk_problem *p);

#endif
