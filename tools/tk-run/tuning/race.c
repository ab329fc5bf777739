#include "tools/tk-run/tuning/race.h"

#include "tools/tk-run/running/bench.h"

static tk_status run_lap(call *c, runner *r) {
  double seconds = 0;
  c->function = r->function;
  TRY(r->calls ? bench_sample(c, r->calls, &seconds) : bench_calibrate(c, &r->calls, &seconds));
  seconds /= (double)r->calls;
  int place = r->lap_count++;
  for (; place > 0 && r->laps[place - 1] > seconds; place--) r->laps[place] = r->laps[place - 1];
  r->laps[place] = seconds;
  return TK_OK;
}

tk_status race_run(call *c, runner *const *runners, int count, int laps) {
  for (int lap = 0; lap < laps && runners[0]->lap_count < MAX_LAPS; lap++) {
    int first = runners[0]->lap_count;  // so that none always follows the same one
    for (int i = 0; i < count; i++) TRY(run_lap(c, runners[(first + i) % count]));
  }
  return TK_OK;
}
