// A call from Python: borrow the arguments, then leave the GIL and run on the lenders' stream.
#include "python/runtime/extension.h"

typedef struct {
  PyObject ob_base;
  const tk_function *function;  // the subclass keeps its module loaded
  const tk_signature *signature;
} callable;

enum { STACK_PARAMETERS = 64 };

typedef struct {
  tk_arg *args;
  tk_py_loan *loans;
  size_t loan_count;
  tk_function **bound;  // if the arguments are to be bound, where None leaves one out
} converted;

_Thread_local tk_py_call *tk_py_current_call;

static bool to_integer(PyObject *object, const DLDataType *type, tk_arg *arg) {
  int overflow;
  *arg = tk_arg_int(PyLong_AsLongLongAndOverflow(object, &overflow));
  if (!overflow) return true;
  if (type && tk_element_is_float(tk_dlpack_element(type->code, type->bits))) {
    *arg = tk_arg_float(PyLong_AsDouble(object));
    return !PyErr_Occurred();
  }
  // Its bits would pass for a small negative number of a narrower type.
  if (type && type->bits == 64) {
    *arg = tk_arg_int((int64_t)PyLong_AsUnsignedLongLong(object));
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
  }
  char name[TK_TYPE_NAME_SIZE];
  return tk_py_refuse("the integer does not fit in %s", type ? tk_type_name(*type, name) : "i64");
}

static bool to_number(PyObject *object, const DLDataType *type, tk_arg *arg) {
  if (PyLong_Check(object)) return to_integer(object, type, arg);
  *arg = tk_arg_float(PyFloat_AsDouble(object));
  return !PyErr_Occurred();
}

bool tk_py_to_scalar(PyObject *object, const DLDataType *type, tk_arg *arg) {
  if (PyLong_Check(object) || PyFloat_Check(object)) return to_number(object, type, arg);
  PyObject *number = tk_py_invoke("tkernel.lenders", "number_of", "(O)", object);
  bool ok = number && to_number(number, type, arg);
  Py_XDECREF(number);
  return ok;
}

static bool convert(PyObject *object, const tk_parameter *parameter, tk_arg *arg, converted *c) {
  if (c->bound && object == Py_None) {
    *arg = tk_arg_none();
    return true;
  }
  if (!parameter->is_tensor) return tk_py_to_scalar(object, &parameter->type, arg);
  tk_py_loan *loan = &c->loans[c->loan_count];
  bool is_written = parameter->access & TK_ACCESS_WRITE;
  if (!tk_py_borrow(object, is_written ? TK_PY_WRITE : TK_PY_READ, loan)) return false;
  c->loan_count++;
  *arg = tk_arg_tensor(&loan->tensor);
  if (c->bound && is_written && loan->padded.origin)
    return tk_py_refuse(
        "it is written, but only a packed copy of it could be bound; bind a tkernel.tensor");
  return !(loan->is_read_only && is_written) ||
         tk_py_refuse("it is written, but the array is read-only");
}

// Gives the exception, or NULL.
static PyObject *convert_all(const tk_signature *signature, PyObject *arguments, converted *c) {
  for (size_t p = 0; p < signature->parameter_count; p++) {
    const tk_parameter *parameter = &signature->parameters[p];
    if (convert(PyTuple_GetItem(arguments, (Py_ssize_t)p), parameter, &c->args[p], c)) continue;
    PyObject *blamed = tk_py_invoke("tkernel.errors", "blame", "(Nyny)", tk_py_catch(),
                                    signature->name, (Py_ssize_t)p, parameter->name);
    return blamed ? blamed : tk_py_catch();
  }
  return NULL;
}

static tk_status call_in_order(const tk_function *function, const converted *c, size_t count) {
  tk_status status = tk_py_before_use(c->loans, c->loan_count);
  if (!status)
    status =
        c->bound ? tk_bind(function, c->args, count, c->bound) : tk_call(function, c->args, count);
  return tk_py_after_use(c->loans, c->loan_count, status);
}

static tk_status call_on_stream(const tk_function *function, const converted *c, size_t count) {
  for (const tk_py_loan *loan = c->loans; loan < c->loans + c->loan_count; loan++) {
    if (!loan->gpu || loan->ordering != TK_PY_LENDERS_STREAM) continue;
    void *before = tk_stream_current(loan->gpu);
    tk_status status = tk_stream_use(loan->gpu, loan->stream);
    if (!status) status = call_in_order(function, c, count);
    tk_status_free(tk_stream_use(loan->gpu, before));
    return status;
  }
  return call_in_order(function, c, count);
}

static bool convert_and_call(const callable *self, PyObject *arguments, size_t count, converted c) {
  tk_py_call this_call = {arguments};
  tk_status status = TK_OK;
  // The runtime refuses a wrong count before it reads any argument.
  if (count == self->signature->parameter_count)
    this_call.exception = convert_all(self->signature, arguments, &c);
  if (!this_call.exception) {
    tk_py_call **current = &tk_py_current_call, *outer = *current;
    PyThreadState *thread = PyEval_SaveThread();
    this_call.loans = c.loans, this_call.loan_count = c.loan_count;
    *current = &this_call;
    status = call_on_stream(self->function, &c, count);
    *current = outer;
    PyEval_RestoreThread(thread);
    // Even a call that failed may have written.
    if (!c.bound && !tk_py_note_writes(c.loans, c.loan_count)) {
      Py_XDECREF(this_call.exception);
      this_call.exception = tk_py_catch();
    }
  }
  for (size_t n = 0; n < c.loan_count; n++) tk_py_give_back(&c.loans[n]);
  if (!this_call.exception) return tk_py_check(status);
  tk_status_free(status);
  tk_py_raise(this_call.exception);
  return false;
}

static bool call_or_bind(const callable *self, PyObject *arguments, tk_function **bound) {
  size_t count = (size_t)PyTuple_Size(arguments);
  tk_arg args[STACK_PARAMETERS];
  tk_py_loan loans[STACK_PARAMETERS];
  if (count <= STACK_PARAMETERS)
    return convert_and_call(self, arguments, count, (converted){args, loans, 0, bound});
  converted c = {PyMem_Malloc(count * sizeof *c.args), PyMem_Malloc(count * sizeof *c.loans), 0,
                 bound};
  bool ok =
      c.args && c.loans ? convert_and_call(self, arguments, count, c) : PyErr_NoMemory() != NULL;
  PyMem_Free(c.args);
  PyMem_Free(c.loans);
  return ok;
}

static PyObject *call(PyObject *object, PyObject *arguments, PyObject *keywords) {
  const callable *self = (callable *)object;
  if (keywords && PyDict_Size(keywords)) {
    tk_py_refuse("calling %s: arguments are passed by position", self->signature->name);
    return NULL;
  }
  return call_or_bind(self, arguments, NULL) ? Py_NewRef(Py_None) : NULL;
}

// Gives the address of a function, for tk_function_destroy.
static PyObject *bind(PyObject *object, PyObject *arguments) {
  tk_function *bound = NULL;
  PyObject *address =
      call_or_bind((callable *)object, arguments, &bound) ? PyLong_FromVoidPtr(bound) : NULL;
  if (!address) tk_function_destroy(bound);
  return address;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *address, *owner;
  if (!PyArg_ParseTuple(arguments, "O!O", &PyLong_Type, &address, &owner)) return NULL;
  callable *self = (callable *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->function = PyLong_AsVoidPtr(address);
  self->signature = tk_function_signature(self->function);
  return &self->ob_base;
}

static PyObject *describe_parameter(const tk_parameter *parameter) {
  PyObject *shape = parameter->is_tensor ? PyTuple_New(parameter->rank) : Py_NewRef(Py_None);
  for (int32_t d = 0; shape && d < parameter->rank; d++) {
    const tk_dimension *dimension = &parameter->dimensions[d];
    PyObject *extent = dimension->extent == TK_EXTENT_DYNAMIC
                           ? PyUnicode_DecodeFSDefault(dimension->text)
                           : PyLong_FromLongLong(dimension->extent);
    if (!extent || PyTuple_SetItem(shape, d, extent)) Py_CLEAR(shape);
  }
  char type[TK_TYPE_NAME_SIZE];
  return Py_BuildValue("(NsNNN)", PyUnicode_DecodeFSDefault(parameter->name),
                       tk_type_name(parameter->type, type), shape,
                       PyBool_FromLong(parameter->access & TK_ACCESS_READ),
                       PyBool_FromLong(parameter->access & TK_ACCESS_WRITE));
}

static PyObject *describe(PyObject *object, PyObject *nothing) {
  (void)nothing;
  const tk_signature *signature = ((callable *)object)->signature;
  PyObject *parameters = PyTuple_New((Py_ssize_t)signature->parameter_count);
  for (size_t p = 0; parameters && p < signature->parameter_count; p++) {
    PyObject *parameter = describe_parameter(&signature->parameters[p]);
    if (!parameter || PyTuple_SetItem(parameters, (Py_ssize_t)p, parameter)) Py_CLEAR(parameters);
  }
  return Py_BuildValue("(NN)", PyUnicode_DecodeFSDefault(signature->name), parameters);
}

static PyMethodDef methods[] = {
    {"_describe", describe, METH_NOARGS}, {"_bind", bind, METH_VARARGS}, {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_call, call}, {Py_tp_methods, methods}, {0}};
PyType_Spec tk_py_callable_spec = {"tkernel._runtime.Callable", sizeof(callable), 0,
                                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
