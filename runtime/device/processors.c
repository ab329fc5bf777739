#include "runtime/device/processors.h"

#include "runtime/locks.h"
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Visits a file's lines, without their ends. A file that cannot be read has none.
static void for_each_line(const char *path, void (*visit)(char *line, void *user), void *user) {
  char line[PATH_MAX];
  FILE *file = fopen(path, "re");
  if (!file) return;
  while (fgets(line, sizeof line, file)) {
    char *rest = line;
    visit(strsep(&rest, "\n"), user);
  }
  fclose(file);
}

// --- Affinity ------------------------------------------------------------------------------------

static int count_of(const tk_processors *p) { return CPU_COUNT_S(sizeof *p, p->sets); }

// OpenMP makes its places from the mask that the process had before it pinned anything, so they
// keep to a `taskset`. A mask that is not a place is the program's own choice, and stays.
static void widen_to_places(void *openmp, tk_processors *mask) {
  int (*count_places)(void) = (int (*)(void))dlsym(openmp, "omp_get_num_places");
  int (*count_members)(int) = (int (*)(int))dlsym(openmp, "omp_get_place_num_procs");
  void (*list_members)(int, int *) = (void (*)(int, int *))dlsym(openmp, "omp_get_place_proc_ids");
  if (!count_places || !count_members || !list_members) return;
  tk_processors all = {0};
  bool is_a_place = false;
  for (int place = count_places(); place--;) {
    int members[TK_MAX_THREADS], count = count_members(place), shared = 0;
    if (count > TK_MAX_THREADS) return;
    list_members(place, members);
    for (int m = 0; m < count; m++) {
      CPU_SET_S(members[m], sizeof all, all.sets);
      shared += CPU_ISSET_S(members[m], sizeof *mask, mask->sets);
    }
    is_a_place |= shared == count && shared == count_of(mask);
  }
  if (is_a_place) *mask = all;
}

// Python's packages each bring a private OpenMP, under names such as libgomp-a34b3233.so.1.
static void ask_if_openmp(char *mapping, void *mask) {
  const char *path = strchr(mapping, '/');
  if (!path || !strstr(strrchr(path, '/'), "omp")) return;
  tk_delay_forks();
  void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  tk_allow_forks();
  if (!library) return;
  widen_to_places(library, mask);
  tk_delay_forks();
  dlclose(library);
  tk_allow_forks();
}

static bool openmp_may_pin(void) {
  return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") ||
         getenv("KMP_AFFINITY");
}

int tk_find_processors(tk_processors *processors) {
  if (sched_getaffinity(0, sizeof *processors, processors->sets)) return 0;
  if (openmp_may_pin() && count_of(processors) < sysconf(_SC_NPROCESSORS_ONLN))
    for_each_line("/proc/self/maps", ask_if_openmp, processors);
  return count_of(processors);
}

// --- Quotas --------------------------------------------------------------------------------------
// /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says
// which part of that hierarchy is mounted where. Any group on the way up may have a quota.
//   cgroup      4:cpu,cpuacct:/pods/a/job
//   mountinfo   37 36 0:33 /pods/a /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct
//   groups      /sys/fs/cgroup/cpu/job, then /sys/fs/cgroup/cpu

typedef struct {
  const char *group;
  bool is_v2;
  int most;
} quota_search;

// Whether a list such as "rw,cpu,cpuacct" has "cpu".
static bool lists_cpu(char *list) {
  while (list)
    if (strcmp(strsep(&list, ","), "cpu") == 0) return true;
  return false;
}

// "max 100000" gives no quota, and neither does "-1".
static void parse_numbers(char *line, void *user) {
  long *numbers = user;
  numbers[0] = strtol(line, &line, 10);
  numbers[1] = strtol(line, &line, 10);
}

static void obey_group(quota_search *s, char *folder, char *end) {
  long numbers[3] = {0};                                     // the quota and its period
  strcpy(end, s->is_v2 ? "/cpu.max" : "/cpu.cfs_quota_us");  // NOLINT(*insecureAPI.strcpy)
  for_each_line(folder, parse_numbers, numbers);
  if (numbers[0] <= 0) return;
  strcpy(end, "/cpu.cfs_period_us");  // NOLINT(*insecureAPI.strcpy)
  if (!s->is_v2) for_each_line(folder, parse_numbers, numbers + 1);
  if (numbers[1] > 0 && (numbers[0] - 1) / numbers[1] < s->most)
    s->most = (int)((numbers[0] - 1) / numbers[1]) + 1;
}

static void obey_mount(char *line, void *user) {
  enum { ROOT_FIELD = 3, NAME_ROOM = 32 };
  quota_search *s = user;
  char *type = strstr(line, s->is_v2 ? " - cgroup2 " : " - cgroup ");
  if (!type || !(s->is_v2 || lists_cpu(strrchr(type, ' ') + 1))) return;
  for (int field = 0; field < ROOT_FIELD; field++) strsep(&line, " ");
  const char *root = strsep(&line, " "), *point = strsep(&line, " ");
  if (!point) return;
  size_t hidden = root[1] ? strlen(root) : 0;
  // Where the names do not agree, as across namespaces, the mount is taken to be the group itself.
  const char *below = strncmp(s->group, root, hidden) ? "" : s->group + hidden;
  char folder[PATH_MAX + NAME_ROOM];
  int length = snprintf(folder, PATH_MAX, "%s%s/", point, below);
  if (length >= PATH_MAX) return;
  for (char *end = folder + length; end-- > folder + strlen(point);)
    if (*end == '/' && end[-1] != '/') obey_group(s, folder, end);
}

static void obey_hierarchy(char *line, void *user) {
  quota_search *s = user;
  strsep(&line, ":");
  char *controllers = strsep(&line, ":");
  if (!line) return;
  s->group = line;
  s->is_v2 = !*controllers;
  if (s->is_v2 || lists_cpu(controllers)) for_each_line("/proc/self/mountinfo", obey_mount, s);
}

int tk_limit_to_quota(int most) {
  quota_search search = {.most = most};
  if (most > 1) for_each_line("/proc/self/cgroup", obey_hierarchy, &search);
  return search.most;
}
