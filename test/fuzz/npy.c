// A .npy file is refused with a message, or can be written and read again unchanged.
#include "tools/tk-run/arrays/npy.h"
#include "test/fuzz/fuzz.h"

static tk_status read_bytes(const void *bytes, size_t size, array *a) {
  FILE *file = fmemopen((void *)bytes, size, "rb");
  assert(file);
  tk_status status = npy_read(file, a);
  fclose(file);
  return status;
}

static void check_round_trip(const array *a) {
  char *bytes = malloc(NPY_HEADER_SIZE + array_bytes(a));
  assert(bytes);
  size_t start = npy_header(a, bytes);
  memcpy(bytes + start, a->data, array_bytes(a));
  array again = {0};
  tk_status status = read_bytes(bytes, start + array_bytes(a), &again);
  assert(!status && again.rank == a->rank && array_bytes(&again) == array_bytes(a));
  assert(memcmp(again.data, a->data, array_bytes(a)) == 0);
  array_free(&again);
  free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  array a = {0};
  tk_status status = read_bytes(data, size, &a);
  assert(!status || tk_status_message(status)[0]);
  if (!status) check_round_trip(&a);
  tk_status_free(status);
  array_free(&a);
  return 0;
}
