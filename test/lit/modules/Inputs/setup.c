// Setups run once, under threads, failure and fork. A stand-in for the driver counts the launches.
//   setup MODULE, compiled from version2.mlir for the CPU, which has one launch at each level
#include "check.h"
#include "runtime/drivers/driver.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8 };

static const char *path;
static tk_module *module;
static const tk_function *entry;
static atomic_int launches, failures_left, failed_binds;
static atomic_bool blocks;
static sem_t entered, may_leave;

static tk_status count_launch(void *user, tk_device *device, const tk_launch *launch) {
  (void)user;
  if (atomic_exchange(&blocks, false)) {
    sem_post(&entered);
    sem_wait(&may_leave);
  }
  if (failures_left-- > 0) return tk_status_create(TK_DEVICE_ERROR, "not yet");
  usleep(5000);  // so that the other threads arrive meanwhile
  launches++;
  return device->driver->launch(device, launch);
}

static void reload(void) {
  tk_module_destroy(module);
  OK(tk_module_load(path, &module));
  OK(tk_module_find(module, NULL, &entry));
  launches = failures_left = 0;
}

static int64_t four = 4;
#define ROW(data) (&(DLTensor){data, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &four})

static tk_status bind_weights(tk_function **bound) {
  int32_t *w = malloc(4 * sizeof *w);
  REQUIRE(w);
  for (int i = 0; i < 4; i++) w[i] = i;
  tk_arg args[] = {tk_arg_none(), tk_arg_tensor(ROW(w)), tk_arg_none()};
  tk_status status = tk_bind(entry, args, 3, bound);
  free(w);
  return status;
}

// For the first call that the module has seen, and those after it.
static void expect_calls(const tk_function *bound, int count) {
  int32_t x[4] = {0}, y[4] = {0};
  for (int n = 1; n <= count; n++) {
    OK(tk_call(bound, (tk_arg[]){tk_arg_tensor(ROW(x)), tk_arg_tensor(ROW(y))}, 2));
    REQUIRE(y[0] == 5 + n * (3 + 2) && y[3] == 5 + n * 8000);
  }
}

static void *bind_in_thread(void *bound) {
  tk_status status = bind_weights(bound);
  failed_binds += status != TK_OK;
  tk_status_free(status);
  return NULL;
}

static void racing_threads_wait_and_take_over(void) {
  pthread_t threads[THREADS];
  tk_function *bound[THREADS], *good = NULL;
  reload();
  failures_left = 2;
  for (int t = 0; t < THREADS; t++)
    REQUIRE(!pthread_create(&threads[t], NULL, bind_in_thread, &bound[t]));
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
  REQUIRE(failed_binds == 2 && launches == 1 + (THREADS - 2));
  for (int t = 0; t < THREADS; t++) good = bound[t] ? bound[t] : good;
  launches = 0;
  expect_calls(good, 3);
  REQUIRE(launches == 3);
  for (int t = 0; t < THREADS; t++) tk_function_destroy(bound[t]);
}

static void an_unbound_call_repeats_only_the_second_level(void) {
  int32_t x[4] = {0}, y[4] = {0};
  tk_arg args[] = {tk_arg_tensor(ROW(x)), tk_arg_tensor(ROW(x)), tk_arg_tensor(ROW(y))};
  reload();
  failures_left = 1;
  REFUSED(tk_call(entry, args, 3), "calling main: setting up: kernel ");
  OK(tk_call(entry, args, 3));
  x[3] = 100;
  OK(tk_call(entry, args, 3));
  REQUIRE(launches == 3 + 2 && y[0] == 5 + 2 + 102);
}

static void a_child_does_not_wait_for_its_parents_setup(void) {
  pthread_t thread;
  tk_function *bound;
  reload();
  blocks = true;
  REQUIRE(!pthread_create(&thread, NULL, bind_in_thread, &bound));
  sem_wait(&entered);
  pid_t child = fork();
  if (child == 0) {
    OK(bind_weights(&bound));
    expect_calls(bound, 2);
    _exit(0);
  }
  sem_post(&may_leave);
  int status;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  pthread_join(thread, NULL);
  expect_calls(bound, 2);
  tk_function_destroy(bound);
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  path = argv[1];
  tk_device *cpu;
  tk_function *bound;
  OK(tk_device_open("cpu", &cpu));
  cpu->launcher.launch = count_launch;
  sem_init(&entered, 0, 0);
  sem_init(&may_leave, 0, 0);
  racing_threads_wait_and_take_over();
  an_unbound_call_repeats_only_the_second_level();
  a_child_does_not_wait_for_its_parents_setup();
  REFUSED(tk_bind(NULL, NULL, 0, &bound), "the function to bind is NULL");
  REFUSED(tk_bind(entry, NULL, 3, &bound), "binding main: expected 3 arguments");
  tk_module_destroy(module);
  return 0;
}
