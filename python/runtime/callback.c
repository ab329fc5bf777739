// Runs a Python function for tk.call, and carries its exception back to the Python caller.
#include "python/runtime/extension.h"

#include <time.h>

// A tensor holds the call's arguments, so an array made from it cannot outlive a parameter.
static PyObject *to_object(const tk_arg *arg, PyObject *tensor_type, const tk_py_call *call) {
  switch (arg->kind) {
  case TK_ARG_TENSOR:
    return (PyObject *)tk_py_new_view(tensor_type, arg->as.tensor, call ? call->arguments : NULL);
  case TK_ARG_INT: return PyLong_FromLongLong(arg->as.integer);
  case TK_ARG_FLOAT: return PyFloat_FromDouble(arg->as.real);
  default: return tk_py_invoke("ctypes", "c_void_p", "(N)", PyLong_FromVoidPtr(arg->as.pointer));
  }
}

static bool take_result(PyObject *result, tk_arg *arg) {
  PyObject *pair = tk_py_invoke("tkernel.callbacks", "result_of", "(O)", result), *number;
  int is_pointer;
  bool ok = pair && PyArg_ParseTuple(pair, "Op", &number, &is_pointer);
  if (ok && is_pointer) *arg = tk_arg_pointer(PyLong_AsVoidPtr(number));
  if (ok && !is_pointer && number != Py_None) ok = tk_py_to_scalar(number, NULL, arg);
  Py_XDECREF(pair);
  return ok;
}

static bool holds_start_of(const DLTensor *whole, const DLTensor *part) {
  int64_t size = (int64_t)whole->dtype.bits / 8 * whole->dtype.lanes, low = 0, high = 0;
  int64_t packed = 1;
  for (int32_t d = whole->ndim - 1; d >= 0; d--)
    if (!whole->shape[d]) return false;
  for (int32_t d = whole->ndim - 1; d >= 0; packed *= whole->shape[d--]) {
    int64_t reach = (whole->shape[d] - 1) * (whole->strides ? whole->strides[d] : packed);
    *(reach < 0 ? &low : &high) += reach * size;
  }
  int64_t offset = (int64_t)((uintptr_t)part->data + part->byte_offset - (uintptr_t)whole->data -
                             whole->byte_offset);
  return low <= offset && offset < high + size;
}

static bool outlasts_call(const tk_py_view *view, const tk_py_call *call) {
  for (size_t n = 0; call && n < call->loan_count; n++)
    if (!call->loans[n].copy && holds_start_of(&call->loans[n].tensor, &view->tensor)) return true;
  return false;
}

// An array that was kept would show the data of later calls. One that is merely not yet freed may
// be in a cycle, or with a thread of its library.
static bool check_given_back(const tk_py_view *view, const tk_py_call *call, size_t operand) {
  enum { MILLISECONDS = 200 };
  if (!view->capsules || outlasts_call(view, call)) return true;
  for (int waited = 0; view->capsules && waited < MILLISECONDS; waited++) {
    if (waited == 1) PyGC_Collect();
    PyThreadState *thread = PyEval_SaveThread();
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    PyEval_RestoreThread(thread);
  }
  return !view->capsules ||
         tk_py_refuse("a callback kept an array on the memory of its operand %zu, which lasts only "
                      "until it returns; keep a copy instead",
                      operand);
}

// `user` is a tuple of the function and the type of tensors.
static bool invoke(PyObject *user, tk_invocation *invocation, const tk_py_call *call) {
  PyObject *arguments = PyTuple_New((Py_ssize_t)invocation->count);
  for (size_t n = 0; arguments && n < invocation->count; n++) {
    PyObject *object = to_object(&invocation->args[n], PyTuple_GetItem(user, 1), call);
    if (!object || PyTuple_SetItem(arguments, (Py_ssize_t)n, object)) Py_CLEAR(arguments);
  }
  if (!arguments) return false;
  PyObject *result = PyObject_CallObject(PyTuple_GetItem(user, 0), arguments);
  bool ok = result && take_result(result, &invocation->result);
  Py_XDECREF(result);
  for (size_t n = 0; n < invocation->count; n++) {
    if (invocation->args[n].kind != TK_ARG_TENSOR) continue;
    tk_py_view *view = (tk_py_view *)PyTuple_GetItem(arguments, (Py_ssize_t)n);
    view->has_expired = true;
    ok = ok && check_given_back(view, call, n);
  }
  Py_DECREF(arguments);
  return ok;
}

// A caller in another language gets only the exception's words.
static tk_status report(tk_py_call *call) {
  PyObject *exception = tk_py_catch(), *words = PyObject_Repr(exception);
  const char *text = words ? PyUnicode_AsUTF8AndSize(words, NULL) : NULL;
  PyErr_Clear();
  tk_status status = tk_status_create(TK_DEVICE_ERROR, "raised %s", text ? text : "an exception");
  Py_XDECREF(words);
  if (call && !call->exception)
    call->exception = exception;
  else
    Py_DECREF(exception);
  return status;
}

static tk_status run(void *user, tk_invocation *invocation) {
  if (!Py_IsInitialized()) return tk_status_create(TK_UNAVAILABLE, "Python has shut down");
  PyGILState_STATE state = PyGILState_Ensure();
  tk_py_call *call = tk_py_current_call;
  tk_py_current_call = NULL;  // the function may reach a kernel by some other way than ours
  tk_status status = invoke(user, invocation, call) ? TK_OK : report(call);
  tk_py_current_call = call;
  PyGILState_Release(state);
  return status;
}

static void destroy(void *user) {
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF((PyObject *)user);
  PyGILState_Release(state);
}

PyObject *tk_py_set_callback(PyObject *module, PyObject *arguments) {
  (void)module;
  const char *name;
  PyObject *function, *tensor_type;
  int only_queues;
  if (!PyArg_ParseTuple(arguments, "sOO!p", &name, &function, &PyType_Type, &tensor_type,
                        &only_queues))
    return NULL;
  PyObject *user = PyTuple_Pack(2, function, tensor_type);
  if (!user) return NULL;
  if (tk_py_check(tk_callback_set(name, &(tk_callback){run, user, destroy, only_queues})))
    return Py_NewRef(Py_None);
  Py_DECREF(user);
  return NULL;
}
