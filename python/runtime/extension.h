// tkernel._runtime: the parts of libtkrt that ctypes would make slow or unsafe. Those are calls,
// tensors and callbacks. A function that gives false or NULL has set a Python exception.
#ifndef TK_PYTHON_EXTENSION_H
#define TK_PYTHON_EXTENSION_H

#include <Python.h>

#include "base/elements.h"
#include "base/nibbles.h"

#include <stdlib.h>
#include <string.h>
#include <tk/dlpack.h>

// --- Reaching the rest of the package ------------------------------------------------------------

// Calls a function of a Python module. `format` is Py_BuildValue's, for a tuple.
TK_GIVE PyObject *tk_py_invoke(const char *module, const char *function, const char *format, ...);
// Raises a failure as the exception for its code.
bool tk_py_check(TK_TAKE tk_status status);
// Gives the exception that is set, with its traceback, and clears it; and the reverse.
TK_GIVE PyObject *tk_py_catch(void);
void tk_py_raise(TK_TAKE PyObject *exception);

#define tk_py_refuse(...) tk_py_check(tk_status_create(TK_INVALID_ARGUMENT, __VA_ARGS__))

// --- Loans ---------------------------------------------------------------------------------------

enum { TK_PY_MAX_RANK = TK_MAX_RANK + 1 };  // the lanes of a vector may be one more

// How the lender of a GPU's memory orders its work.
typedef enum {
  TK_PY_OWN_STREAM,      // it is tk itself, on its current stream
  TK_PY_LENDERS_STREAM,  // on a current stream of its own, which a call follows
  TK_PY_UNKNOWN_STREAM,  // nobody knows, so the work must be over when the loan ends
} tk_py_ordering;

typedef enum {
  TK_PY_SHARE,
  TK_PY_READ,  // only briefly, so a copy would do
  TK_PY_WRITE,
} tk_py_use;

// An object's memory, in place. A loan must not be moved, since its tensor points into it.
typedef struct {
  DLTensor tensor;
  bool is_read_only;
  tk_py_use use;
  // Where the memory is PyTorch's: its tensor, and the pair from tkernel.lenders.terms_of.
  PyObject *watched, *hooks;
  tk_py_ordering ordering;
  tk_device *gpu;  // NULL unless the device has streams
  void *stream;    // on which the memory is ready
  // At most one of these three keeps the memory.
  Py_buffer buffer;
  struct DLManagedTensorVersioned *versioned;
  DLManagedTensor *legacy;
  int64_t strides[TK_PY_MAX_RANK];
  void *copy;        // of a buffer whose strides are not whole elements, or of `padded`
  tk_padded padded;  // 4-bit elements with a byte each; its origin is NULL if there are none
} tk_py_loan;

// The object must outlive the loan. After a failure there is nothing to give back.
bool tk_py_borrow(PyObject *object, tk_py_use use, tk_py_loan *loan);
// Tells the lenders of written memory that it has changed.
bool tk_py_note_writes(const tk_py_loan *loans, size_t count);
void tk_py_give_back(tk_py_loan *loan);
bool tk_py_borrow_buffer(PyObject *object, tk_py_loan *loan);
// For a tensor that has a byte for each 4-bit element: lends a packed copy instead, which goes back
// into it at the end of a loan for writing.
bool tk_py_lend_packed(tk_py_loan *loan);

// These bracket work on tk's current streams, and order it with the lenders'. They need no GIL.
// The second passes `status` on, if that is a failure.
tk_status tk_py_before_use(const tk_py_loan *loans, size_t count);
tk_status tk_py_after_use(const tk_py_loan *loans, size_t count, TK_TAKE tk_status status);

#define TK_PY_CAPSULE "dltensor_versioned"
#define TK_PY_LEGACY_CAPSULE "dltensor"

// --- Tensors -------------------------------------------------------------------------------------

// The base of tkernel.Tensor.
typedef struct {
  PyObject ob_base;
  DLTensor tensor;
  bool is_read_only, has_expired;
  size_t capsules;  // through which other libraries hold the memory
  int64_t shape[TK_PY_MAX_RANK], strides[TK_PY_MAX_RANK];
  // What keeps the memory: tk's own allocation, a loan from `owner`, or `owner` alone.
  DLTensor *allocation;
  tk_py_loan *loan;
  PyObject *owner;
} tk_py_view;

extern PyType_Spec tk_py_view_spec;
extern PyTypeObject *tk_py_view_type;

// `type` is a subclass of the view. `owner` may be NULL.
TK_GIVE tk_py_view *tk_py_new_view(PyObject *type, const DLTensor *tensor, PyObject *owner);
bool tk_py_check_alive(const tk_py_view *view);
TK_GIVE PyObject *tk_py_make_capsule(PyObject *view, PyObject *arguments);
// The address of the tk_device that takes a view, or the tensor in an unused capsule.
TK_GIVE PyObject *tk_py_device_of(PyObject *module, PyObject *object);

// --- Calls and callbacks -------------------------------------------------------------------------

// The base of tkernel.Function.
extern PyType_Spec tk_py_callable_spec;

// A call from Python, as the callbacks within it see it.
typedef struct {
  PyObject *arguments;
  PyObject *exception;  // that a callback raised
  const tk_py_loan *loans;
  size_t loan_count;
} tk_py_call;

extern _Thread_local tk_py_call *tk_py_current_call;

// Takes an int or a float as it is, and anything else that tkernel.lenders can make one of.
bool tk_py_to_scalar(PyObject *object, const DLDataType *type, tk_arg *arg);
TK_GIVE PyObject *tk_py_set_callback(PyObject *module, PyObject *arguments);

#endif
