// Prints the size of the pool, and the processors of the caller and of each worker. Its arguments
// are steps to take first: "pin" keeps it on its first processor, and any other is an OpenMP to
// load.
#include "add.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

#ifdef PRETEND
// It has 64 processors, and the files of /proc/self are those of the current folder.
FILE *__real_fopen(const char *path, const char *mode);
FILE *__wrap_fopen(const char *path, const char *mode) {
  return __real_fopen(strncmp(path, "/proc/self/", 11) ? path : path + 11, mode);
}

int __wrap_sched_getaffinity(pid_t thread, size_t size, cpu_set_t *set) {
  (void)thread;
  CPU_ZERO_S(size, set);
  for (size_t cpu = 0; cpu < 64; cpu++) CPU_SET_S(cpu, size, set);
  return 0;
}
#endif

static void take_step(const char *step) {
  if (strcmp(step, "pin") == 0) {
    cpu_set_t set;
    size_t first = 0;
    REQUIRE(sched_getaffinity(0, sizeof set, &set) == 0);
    while (!CPU_ISSET(first, &set)) first++;
    CPU_ZERO(&set);
    CPU_SET(first, &set);
    REQUIRE(sched_setaffinity(0, sizeof set, &set) == 0);
    return;
  }
  // GCC's pins as it is loaded, and LLVM's when it is first used.
  int (*count_places)(void);
  void *openmp = dlopen(step, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(openmp);
  *(void **)&count_places = dlsym(openmp, "omp_get_num_places");
  count_places();
}

static void print_processors(pid_t thread) {
  cpu_set_t set;
  REQUIRE(sched_getaffinity(thread, sizeof set, &set) == 0);
  for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &set)) printf(" %zu", cpu);
  puts("");
}

int main(int argc, char **argv) {
  static float numbers[1 << 20];
  for (int a = 1; a < argc; a++) take_step(argv[a]);
  tk_device *device;
  REQUIRE(tk_device_open("cpu", &device) == TK_OK);
  puts(strchr(tk_device_description(device), ',') + 2);

  int64_t count = sizeof numbers / sizeof *numbers;
  DLTensor A = {numbers, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &count, NULL, 0};
  REQUIRE(tk_run_add(&A, &A, &A) == TK_OK);
  print_processors(getpid());
  DIR *folder = opendir("/proc/self/task");
  REQUIRE(folder);
  for (struct dirent *entry; (entry = readdir(folder));) {
    pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
    if (thread && thread != getpid()) print_processors(thread);
  }
  return closedir(folder);
}
