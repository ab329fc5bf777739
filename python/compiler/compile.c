// tkernel._compiler: tk_compile, without the GIL. Importing it loads libtkcompiler and MLIR.
#include <Python.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <tk/compiler.h>
#include <unistd.h>

static void collect(void *stream, const char *message) { fputs(message, stream); }

typedef struct {
  int descriptor, error;
} output_file;

static bool write_part(void *user, const void *data, size_t size) {
  output_file *file = user;
  for (size_t done = 0; done < size && !file->error;) {
    ssize_t count = write(file->descriptor, (const char *)data + done, size - done);
    if (count >= 0)
      done += (size_t)count;
    else if (errno != EINTR)
      file->error = errno;
  }
  return !file->error;
}

// Gives whether it succeeded, and the messages.
static PyObject *run(const tk_source *source, tk_compile_options options, output_file file) {
  char *messages = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&messages, &size);
  if (!stream) return PyErr_NoMemory();
  options.report = collect;
  options.user = stream;
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = tk_compile_to(source, &options, (tk_sink){write_part, &file});
  PyEval_RestoreThread(thread);
  PyObject *result = NULL;
  bool has_messages = fclose(stream) == 0;
  errno = file.error;
  if (!has_messages)
    PyErr_NoMemory();
  else if (file.error)
    PyErr_SetFromErrno(PyExc_OSError);
  else
    result = Py_BuildValue("(Ny#)", PyBool_FromLong(ok), messages, (Py_ssize_t)size);
  free(messages);
  return result;
}

// They last as long as the tuple. NULL after an error.
static const char **strings_of(PyObject *tuple, size_t *count) {
  *count = (size_t)PyTuple_Size(tuple);
  const char **strings = (const char **)PyMem_Calloc(*count, sizeof *strings);
  if (!strings) PyErr_NoMemory();
  for (size_t n = 0; strings && n < *count; n++) {
    if (PyArg_Parse(PyTuple_GetItem(tuple, (Py_ssize_t)n), "s", &strings[n])) continue;
    PyMem_Free((void *)strings);
    return NULL;
  }
  return strings;
}

static PyObject *compile(PyObject *module, PyObject *arguments) {
  (void)module;
  tk_compile_options options = {0};
  output_file file = {0};
  Py_buffer text;
  const char *name;
  PyObject *targets, *bound;
  int is_mapped, bounds_checks, defer, no_device, system_lib, debug, strip, cache, lazy;
  if (!PyArg_ParseTuple(arguments, "iy*pyO!O!szzpppppppp", &file.descriptor, &text, &is_mapped,
                        &name, &PyTuple_Type, &targets, &PyTuple_Type, &bound, &options.emit,
                        &options.host, &options.cc, &bounds_checks, &defer, &no_device, &system_lib,
                        &debug, &strip, &cache, &lazy))
    return NULL;
  tk_source source = {name, text.buf, (size_t)text.len, is_mapped};
  options.bounds_checks = bounds_checks;
  options.defer = defer;
  options.no_device = no_device;
  options.system_lib = system_lib;
  options.debug = debug;
  options.strip = strip;
  options.cache = cache;
  options.lazy = lazy;
  options.progress = true;
  options.targets = strings_of(targets, &options.target_count);
  if (options.targets) options.bound = strings_of(bound, &options.bound_count);
  PyObject *result = options.bound ? run(&source, options, file) : NULL;
  PyMem_Free((void *)options.targets);
  PyMem_Free((void *)options.bound);
  PyBuffer_Release(&text);
  return result;
}

static PyObject *toolchain(PyObject *module, PyObject *argument) {
  (void)module;
  const char *target;
  if (!PyArg_Parse(argument, "s", &target)) return NULL;
  char *text = tk_compile_toolchain(target);
  PyObject *result = PyBytes_FromString(text ? text : "");
  free(text);
  return result;
}

static PyMethodDef functions[] = {
    {"compile", compile, METH_VARARGS}, {"toolchain", toolchain, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tkernel._compiler", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__compiler(void);

PyMODINIT_FUNC PyInit__compiler(void) { return PyModule_Create(&definition); }
