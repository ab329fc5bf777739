// The extension's module, and its ways to reach the Python half of the package.
#include "python/runtime/extension.h"

#include <dlfcn.h>

PyTypeObject *tk_py_view_type;

PyObject *tk_py_invoke(const char *module, const char *function, const char *format, ...) {
  va_list values;
  va_start(values, format);
  PyObject *arguments = Py_VaBuildValue(format, values);
  va_end(values);
  PyObject *home = arguments ? PyImport_ImportModule(module) : NULL;
  PyObject *callable = home ? PyObject_GetAttrString(home, function) : NULL;
  PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
  Py_XDECREF(callable);
  Py_XDECREF(home);
  Py_XDECREF(arguments);
  return result;
}

PyObject *tk_py_catch(void) {
  PyObject *type, *exception, *traceback;
  PyErr_Fetch(&type, &exception, &traceback);
  PyErr_NormalizeException(&type, &exception, &traceback);
  if (traceback) PyException_SetTraceback(exception, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return exception;
}

void tk_py_raise(PyObject *exception) {
  if (!exception) return;  // making it failed, and raised another
  PyErr_Restore(PyObject_Type(exception), exception, PyException_GetTraceback(exception));
}

bool tk_py_check(tk_status status) {
  if (!status) return true;
  tk_py_raise(tk_py_invoke("tkernel.errors", "from_status", "(iy)", (int)tk_status_code(status),
                           tk_status_message(status)));
  tk_status_free(status);
  return false;
}

static PyObject *library_path(PyObject *module, PyObject *nothing) {
  (void)module, (void)nothing;
  Dl_info found;
  if (dladdr((void *)tk_call, &found)) return PyUnicode_DecodeFSDefault(found.dli_fname);
  return PyErr_Format(PyExc_ImportError, "libtkrt is in no file");
}

static PyObject *element_types(PyObject *module, PyObject *nothing) {
  (void)module, (void)nothing;
  PyObject *rows = PyTuple_New(TK_ELEMENT_COUNT);
  for (int id = 0; rows && id < TK_ELEMENT_COUNT; id++) {
    const tk_element *e = &tk_elements[id];
    PyObject *row = Py_BuildValue("(sii)", e->name, e->code, e->bits);
    if (!row || PyTuple_SetItem(rows, id, row)) Py_CLEAR(rows);
  }
  return rows;
}

static PyObject *float_bits(PyObject *module, PyObject *arguments) {
  (void)module;
  int code, bits;
  double value;
  if (!PyArg_ParseTuple(arguments, "iid", &code, &bits, &value)) return NULL;
  const tk_element *element = tk_dlpack_element(code, bits);
  if (!tk_element_is_float(element)) return PyErr_Format(PyExc_ValueError, "expected a float type");
  return PyLong_FromUnsignedLongLong(tk_encode_float(element, value));
}

static PyMethodDef functions[] = {
    {"element_types", element_types, METH_NOARGS},      {"float_bits", float_bits, METH_VARARGS},
    {"library_path", library_path, METH_NOARGS},        {"device_of", tk_py_device_of, METH_O},
    {"set_callback", tk_py_set_callback, METH_VARARGS}, {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tkernel._runtime", .m_size = -1,
                                 .m_methods = functions};

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
  PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
  return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__runtime(void);

PyMODINIT_FUNC PyInit__runtime(void) {
  PyObject *module = PyModule_Create(&definition);
  if (!module) return NULL;
  tk_py_view_type = add_type(module, &tk_py_view_spec);
  if (tk_py_view_type && add_type(module, &tk_py_callable_spec) &&
      PyModule_AddStringConstant(module, "version", TK_VERSION) == 0)
    return module;
  Py_DECREF(module);
  return NULL;
}
