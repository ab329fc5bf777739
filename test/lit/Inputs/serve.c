// Loads modules and calls them for aarch64.py, from another machine or an emulator. All messages
// are 64-bit words on standard input and output, and bytes follow their count.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tk/runtime.h>

enum { LOAD, CALL, SET_CALLBACK, REMOVE_CALLBACK, RETURN };  // requests
enum { DONE, CALLBACK };                                     // replies
enum { MOST_ARGUMENTS = 64, MOST_DIMENSIONS = 16, MOST_BYTES = 1 << 30 };

static void get(void *data, size_t size) {
  if (size && fread(data, size, 1, stdin) != 1) exit(0);
}

static int64_t get_word(void) {
  int64_t word = 0;
  get(&word, sizeof word);
  return word;
}

static size_t get_count(int64_t most) {
  int64_t count = get_word();
  if (count < 0 || count > most) abort();
  return (size_t)count;
}

// A NUL follows them.
static char *get_bytes(size_t *size) {
  *size = get_count(MOST_BYTES);
  char *bytes = calloc(*size + 1, 1);
  if (!bytes) abort();
  get(bytes, *size);
  return bytes;
}

static void put_word(int64_t word) { fwrite(&word, sizeof word, 1, stdout); }

static void put_bytes(const void *bytes, size_t size) {
  put_word((int64_t)size);
  fwrite(bytes, 1, size, stdout);
}

static void put_status(tk_status status) {
  const char *message = status ? tk_status_message(status) : "";
  put_word(DONE);
  put_bytes(message, strlen(message));
  tk_status_free(status);
}

static void load(void) {
  size_t size;
  char *bytes = get_bytes(&size);
  tk_module *module = NULL;
  put_status(tk_module_load_bytes(bytes, size, &module));
  put_bytes((const void *)&module, sizeof(tk_module *));
  free(bytes);
}

// Tensors lie in blocks of memory, which go back after the call.
static void call(void) {
  tk_module *module = NULL;
  get((void *)&module, sizeof(tk_module *));
  size_t length, sizes[MOST_ARGUMENTS];
  char *name = get_bytes(&length), *blocks[MOST_ARGUMENTS];
  int64_t block_count = (int64_t)get_count(MOST_ARGUMENTS),
          shapes[MOST_ARGUMENTS][2][MOST_DIMENSIONS];
  for (int64_t i = 0; i < block_count; i++) blocks[i] = get_bytes(&sizes[i]);
  size_t count = get_count(MOST_ARGUMENTS);
  tk_arg args[MOST_ARGUMENTS];
  DLTensor tensors[MOST_ARGUMENTS];
  for (size_t i = 0; i < count; i++) {
    get(&args[i], sizeof args[i]);
    if (args[i].kind != TK_ARG_TENSOR) continue;
    int64_t block = get_word();
    get(&tensors[i], sizeof tensors[i]);
    tensors[i].data = block >= 0 && block < block_count ? blocks[block] : NULL;
    get(tensors[i].shape = shapes[i][0], (size_t)tensors[i].ndim * sizeof(int64_t));
    get(tensors[i].strides = shapes[i][1], (size_t)tensors[i].ndim * sizeof(int64_t));
    args[i].as.tensor = &tensors[i];
  }
  const tk_function *function;
  tk_status status = tk_module_find(module, length ? name : NULL, &function);
  put_status(status ? status : tk_call(function, args, count));
  for (int64_t i = 0; i < block_count; i++) {
    put_bytes(blocks[i], sizes[i]);
    free(blocks[i]);
  }
  free(name);
}

static size_t span_of(const DLTensor *tensor) {
  int64_t elements = 1;
  for (int d = 0; d < tensor->ndim; d++) {
    if (tensor->shape[d] == 0) return 0;
    elements += (tensor->shape[d] - 1) * tensor->strides[d];
  }
  return (size_t)elements * tensor->dtype.bits / 8 * tensor->dtype.lanes;
}

static void serve(void);

// The answer has the bits that the callback flipped, since its tensors may overlap.
static tk_status forward(void *name, tk_invocation *invocation) {
  put_word(CALLBACK);
  put_bytes(name, strlen(name));
  put_word((int64_t)invocation->count);
  for (size_t i = 0; i < invocation->count; i++) {
    put_bytes(&invocation->args[i], sizeof(tk_arg));
    if (invocation->args[i].kind != TK_ARG_TENSOR) continue;
    const DLTensor *tensor = invocation->args[i].as.tensor;
    put_bytes(tensor, sizeof *tensor);
    put_bytes(tensor->shape, (size_t)tensor->ndim * sizeof(int64_t));
    put_bytes(tensor->strides, (size_t)tensor->ndim * sizeof(int64_t));
    put_bytes((char *)tensor->data + tensor->byte_offset, span_of(tensor));
  }
  serve();
  size_t size;
  for (size_t i = 0; i < invocation->count; i++) {
    if (invocation->args[i].kind != TK_ARG_TENSOR) continue;
    const DLTensor *tensor = invocation->args[i].as.tensor;
    char *flipped = get_bytes(&size), *data = (char *)tensor->data + tensor->byte_offset;
    for (size_t at = 0; at < size; at++) data[at] = (char)(data[at] ^ flipped[at]);
    free(flipped);
  }
  get(&invocation->result, sizeof invocation->result);
  char *failure = get_bytes(&size);
  tk_status status = size ? tk_status_create(TK_INVALID_ARGUMENT, "%s", failure) : TK_OK;
  free(failure);
  return status;
}

static void change_callback(int64_t request) {
  size_t size;
  char *name = get_bytes(&size);
  if (request == SET_CALLBACK) {
    put_status(tk_callback_set(name, &(tk_callback){forward, name, free, false}));
    return;
  }
  put_status(tk_callback_remove(name));
  free(name);
}

// Until a callback returns. One may make calls of its own first.
static void serve(void) {
  for (int64_t request; fflush(stdout), (request = get_word()) != RETURN;) {
    if (request == LOAD)
      load();
    else if (request == CALL)
      call();
    else
      change_callback(request);
  }
}

int main(void) { serve(); }
