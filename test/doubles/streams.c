// Streams, events and graphs. Work runs only when something waits for it, and then in the least
// convenient order that is allowed, so that a missing dependency gives a wrong answer.
#include "test/doubles/engine.h"
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_HANDLES = 1024, LEGACY = 1, PER_THREAD = 2 };

typedef struct {
  work *first, *last;
} work_list;

// Every capture is in the global mode, so it binds all threads.
struct double_graph {
  work_list work;
  unsigned long long id;
  bool is_spoilt, is_destroyed;
  size_t launches;  // that have not run to their end
  user_object *objects;
  double_graph *next;
};

struct user_object {
  void *data;
  void (*destroy)(void *);
  user_object *next;
};

typedef struct stream {
  int device;
  bool is_blocking;  // ordered with the default stream
  unsigned long long serial;
  work_list work;
  uint64_t queued, done;
  double_graph *capture;
  struct stream *next;
} stream;

struct event {
  stream *stream;  // NULL until recorded
  uint64_t count;
  double_graph *capture;
  bool is_timed;
  double seconds;
};

static stream *streams;  // the newest first; one that is destroyed may still have work
static stream *handles[MOST_HANDLES];
static double_graph *graphs;
static _Thread_local stream *own_streams[MOST_DEVICES];

static stream *new_stream(int device, bool is_blocking) {
  stream *s = allocate_zeroed(sizeof *s);
  *s = (stream){device, is_blocking, streams ? streams->serial + 1 : 1, .next = streams};
  return streams = s;
}

static stream *made_stream(const void *handle) {
  uintptr_t offset = (uintptr_t)handle - (uintptr_t)handles;
  return offset < sizeof handles ? handles[offset / sizeof(stream *)] : NULL;
}

// NULL unless it is one of the current device's. HIP has no handle for the legacy stream.
static stream *find_stream(const void *handle) {
  stream **implicit = NULL;
  if (!handle || ((uintptr_t)handle == LEGACY && !vendor.is_hip))
    implicit = &machine.devices[current_device].default_stream;
  if ((uintptr_t)handle == PER_THREAD) implicit = &own_streams[current_device];
  if (implicit && !*implicit) *implicit = new_stream(current_device, true);
  stream *s = implicit ? *implicit : made_stream(handle);
  return s && s->device == current_device ? s : NULL;
}

static bool is_default(const stream *s) { return s == machine.devices[s->device].default_stream; }

// --- Running -------------------------------------------------------------------------------------

static void run_until(stream *s, uint64_t count) {
  while (s->done < count) {
    work *w = s->work.first;
    s->work.first = w->next;
    if (w->awaited) run_until(w->awaited, w->awaited_count);
    if (w->run && !machine.devices[s->device].fault) w->run(w);
    if (w->module) w->module->queued_launches--;
    machine.state.queued -= w->run != NULL;
    s->done++;
    free(w);
  }
}

// The streams take turns, a step each.
void finish_device(int device) {
  for (bool is_busy = true; is_busy;) {
    is_busy = false;
    for (stream *s = streams; s; s = s->next) {
      if (s->device != device || s->done == s->queued) continue;
      run_until(s, s->done + 1);
      is_busy = true;
    }
  }
}

// --- Queueing ------------------------------------------------------------------------------------

static void append(work_list *list, const work *w) {
  work *copy = memcpy(allocate_zeroed(w->bytes), w, w->bytes);
  copy->next = NULL;
  *(list->first ? &list->last->next : &list->first) = copy;
  list->last = copy;
}

static void push(stream *s, const work *w) {
  append(&s->work, w);
  s->queued++;
  if (w->module) w->module->queued_launches++;
  machine.state.queued += w->run != NULL;
}

static void push_wait(stream *s, stream *other, uint64_t count) {
  if (other->done < count)
    push(s, &(work){.bytes = sizeof(work), .awaited = other, .awaited_count = count});
}

static int spoil(double_graph *capture, int error) {
  capture->is_spoilt = true;
  return error;
}

// The default stream and the blocking ones wait for each other.
static int follow_implicitly(stream *s) {
  for (stream *other = streams; other && s->is_blocking; other = other->next) {
    if (other->device != s->device || !other->is_blocking || is_default(s) == is_default(other))
      continue;
    if (other->capture) return spoil(other->capture, CAPTURE_IMPLICIT);
    push_wait(s, other, other->queued);
  }
  return 0;
}

static int queue_on(stream *s, const work *w) {
  if (s->capture) {
    append(&s->capture->work, w);
    return s->capture->is_spoilt ? CAPTURE_INVALIDATED : 0;
  }
  int error = follow_implicitly(s);
  if (!error) push(s, w);
  return error;
}

int stream_queue(void *handle, const work *w) {
  stream *s = find_stream(handle);
  return s ? queue_on(s, w) : vendor.bad_stream;
}

// --- Streams -------------------------------------------------------------------------------------

// A handle is used again at once.
int stream_create(void **handle, int device, unsigned flags) {
  size_t n = 0;
  while (n < MOST_HANDLES && handles[n]) n++;
  if (flags > 1) return INVALID_VALUE;
  if (n == MOST_HANDLES) return OUT_OF_MEMORY;
  handles[n] = new_stream(device, flags == 0);
  *handle = &handles[n];
  machine.state.streams++;
  return 0;
}

// Neither vendor promises to finish its work first.
int stream_destroy(void *handle) {
  if (!made_stream(handle)) return vendor.bad_stream;
  *(stream **)handle = NULL;
  machine.state.streams--;
  return 0;
}

int stream_wait(void *handle) {
  stream *s = find_stream(handle);
  if (!s) return vendor.bad_stream;
  if (s->capture) return spoil(s->capture, CAPTURE_UNSUPPORTED);
  int error = is_default(s) ? follow_implicitly(s) : 0;
  if (!error) error = check_unsafe_call();
  if (error) return error;
  run_until(s, s->queued);
  return machine.devices[s->device].fault;
}

int stream_serial(void *handle, unsigned long long *serial) {
  const stream *s = find_stream(handle);
  if (!s) return vendor.bad_stream;
  *serial = s->serial;
  return s->capture ? spoil(s->capture, CAPTURE_UNSUPPORTED) : 0;
}

static bool is_blocking_stream_captured(int device) {
  const stream *s = streams;
  while (s && !(s->device == device && s->is_blocking && s->capture)) s = s->next;
  return s != NULL;
}

// Some versions of HIP refuse to say anything of the default stream.
int stream_capture_info(void *handle, int *status, unsigned long long *id) {
  const stream *s = find_stream(handle);
  if (!s) return vendor.bad_stream;
  if (is_default(s) && (vendor.is_hip || is_blocking_stream_captured(s->device)))
    return CAPTURE_IMPLICIT;
  if (s->capture && id) *id = s->capture->id;
  return put_int(status, s->capture ? 1 + s->capture->is_spoilt : 0);
}

// With a device of -1, those of every device.
static int spoil_captures(int device) {
  int error = 0;
  for (const stream *s = streams; s; s = s->next)
    if (s->capture && (device < 0 || s->device == device))
      error = spoil(s->capture, CAPTURE_UNSUPPORTED);
  return error;
}

int device_wait(void) {
  int error = spoil_captures(current_device);
  if (error) return error;
  finish_device(current_device);
  return machine.devices[current_device].fault;
}

int check_unsafe_call(void) { return capture_mode == MODE_RELAXED ? 0 : spoil_captures(-1); }

int exchange_capture_mode(int *mode) {
  int previous = capture_mode;
  if (*mode < 0 || *mode > MODE_RELAXED) return INVALID_VALUE;
  capture_mode = *mode;
  return put_int(mode, previous);
}

// --- Events --------------------------------------------------------------------------------------

int event_create(event **created, unsigned flags) {
  *created = allocate_zeroed(sizeof **created);
  (*created)->is_timed = !(flags & DISABLE_TIMING);
  machine.state.events++;
  return 0;
}

typedef struct {
  work work;
  event *event;
} stamp;

static void run_stamp(const work *w) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  ((const stamp *)w)->event->seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int event_wait(const event *e) {
  if (e->capture) return spoil(e->capture, CAPTURE_UNSUPPORTED);
  int error = check_unsafe_call();
  if (error || !e->stream) return error;
  run_until(e->stream, e->count);
  return machine.devices[e->stream->device].fault;
}

// An earlier stamp must not outlive its event, nor land on a later one.
static void settle(const event *e) {
  if (e->is_timed && !e->capture && e->stream) run_until(e->stream, e->count);
}

int event_elapsed(float *milliseconds, const event *start, const event *end) {
  if (!start->is_timed || !end->is_timed || !start->stream || !end->stream) return INVALID_HANDLE;
  if (start->stream->done < start->count || end->stream->done < end->count) return NOT_READY;
  *milliseconds = (float)(1e3 * (end->seconds - start->seconds));
  return 0;
}

int event_record(event *e, void *handle) {
  stream *s = find_stream(handle);
  if (!s) return vendor.bad_stream;
  int error = s->capture ? 0 : follow_implicitly(s);
  settle(e);
  stamp now = {{.bytes = sizeof now, .run = run_stamp}, e};
  if (e->is_timed && !s->capture) push(s, &now.work);
  *e = (event){s, s->queued, s->capture, e->is_timed};
  return error;
}

// A stream that waits for a captured event joins the capture.
int event_await(void *handle, const event *e, unsigned flags) {
  stream *s = find_stream(handle);
  if (!s) return vendor.bad_stream;
  if (flags) return INVALID_VALUE;
  if (s->capture && s->capture != e->capture) return spoil(s->capture, CAPTURE_ISOLATION);
  if (e->capture)
    s->capture = e->capture;
  else if (e->stream)
    push_wait(s, e->stream, e->count);
  return 0;
}

int event_destroy(event *e) {
  settle(e);
  free(e);
  machine.state.events--;
  return 0;
}

// --- Graphs --------------------------------------------------------------------------------------

static stream *expect_stream(const void *handle) {
  stream *s = made_stream(handle);
  if (!s) breach("graphs need a stream that was created");
  return s;
}

void capture_begin(void *handle) {
  double_graph *graph = allocate_zeroed(sizeof *graph);
  *graph = (double_graph){.id = graphs ? graphs->id + 1 : 0, .next = graphs};
  expect_stream(handle)->capture = graphs = graph;
}

static void release_objects(double_graph *graph) {
  for (user_object *first; (first = graph->objects);) {
    graph->objects = first->next;
    object_release(first, 1);
  }
}

double_graph *capture_end(void *handle) {
  double_graph *graph = expect_stream(handle)->capture;
  for (stream *s = streams; s; s = s->next)
    if (s->capture == graph) s->capture = NULL;
  if (graph && (graph->is_spoilt || (vendor.is_hip && machine.version < 6030)))
    release_objects(graph);
  return graph && !graph->is_spoilt ? graph : NULL;
}

typedef struct {
  work work;
  double_graph *graph;
} graph_end;

static void run_graph_end(const work *w) {
  double_graph *graph = ((const graph_end *)w)->graph;
  if (--graph->launches == 0 && graph->is_destroyed) release_objects(graph);
}

void graph_replay(const double_graph *graph, void *handle) {
  graph_end end = {{.bytes = sizeof end, .run = run_graph_end}, (double_graph *)graph};
  if (graph->is_destroyed) breach("launching a graph that is destroyed");
  for (const work *w = graph->work.first; w; w = w->next) queue_on(expect_stream(handle), w);
  end.graph->launches++;
  queue_on(expect_stream(handle), &end.work);
}

void graph_destroy(double_graph *graph) {
  graph->is_destroyed = true;
  if (graph->launches == 0) release_objects(graph);
}

int graph_of_capture(void *handle, int *status, unsigned long long *id, double_graph **graph) {
  int error = stream_capture_info(handle, status, id);
  if (!error) *graph = find_stream(handle)->capture;
  return error;
}

// --- User objects, each with a single reference --------------------------------------------------

int object_create(user_object **created, void *data, void (*destroy)(void *), unsigned count,
                  unsigned flags) {
  if (count != 1 || flags != 1) return INVALID_VALUE;
  *created = allocate_zeroed(sizeof **created);
  **created = (user_object){data, destroy};
  return 0;
}

int object_release(user_object *object, unsigned count) {
  if (count != 1) return INVALID_VALUE;
  object->destroy(object->data);
  free(object);
  return 0;
}

int object_give(double_graph *graph, user_object *object, unsigned count, unsigned flags) {
  if (!graph || count != 1 || flags != 1) return INVALID_VALUE;
  object->next = graph->objects;
  graph->objects = object;
  return 0;
}
