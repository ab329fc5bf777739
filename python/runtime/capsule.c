// Lends a view to another library, in either of DLPack's capsules.
#include "python/runtime/extension.h"

typedef struct DLManagedTensorVersioned versioned_tensor;

// A consumer may let go on any thread, and even after the interpreter is gone.
static void release(TK_TAKE PyObject *view) {
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  ((tk_py_view *)view)->capsules--;
  Py_DECREF(view);
  PyGILState_Release(state);
}

static void delete_versioned(versioned_tensor *managed) {
  release(managed->manager_ctx);
  free(managed);
}

static void delete_legacy(DLManagedTensor *managed) {
  release(managed->manager_ctx);
  free(managed);
}

// A consumer that takes the tensor renames the capsule.
static void delete_if_unused(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, TK_PY_CAPSULE))
    delete_versioned(PyCapsule_GetPointer(capsule, TK_PY_CAPSULE));
  if (PyCapsule_IsValid(capsule, TK_PY_LEGACY_CAPSULE))
    delete_legacy(PyCapsule_GetPointer(capsule, TK_PY_LEGACY_CAPSULE));
}

static PyObject *wrap(PyObject *view, const void *managed, size_t size, const char *name) {
  void *copy = malloc(size);
  if (!copy) return PyErr_NoMemory();
  PyObject *capsule = PyCapsule_New(memcpy(copy, managed, size), name, delete_if_unused);
  if (capsule)
    ((tk_py_view *)Py_NewRef(view))->capsules++;
  else
    free(copy);
  return capsule;
}

PyObject *tk_py_make_capsule(PyObject *view, PyObject *arguments) {
  const tk_py_view *lent = (tk_py_view *)view;
  int is_versioned, is_copy;
  if (!PyArg_ParseTuple(arguments, "pp", &is_versioned, &is_copy) || !tk_py_check_alive(lent))
    return NULL;
  if (is_versioned) {
    uint64_t flags = (lent->is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                     (is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
    versioned_tensor managed = {{1, 0}, view, delete_versioned, flags, lent->tensor};
    return wrap(view, &managed, sizeof managed, TK_PY_CAPSULE);
  }
  if (lent->is_read_only)
    return PyErr_Format(PyExc_BufferError, "legacy DLPack cannot say that a tensor is read-only");
  DLManagedTensor managed = {lent->tensor, view, delete_legacy};
  return wrap(view, &managed, sizeof managed, TK_PY_LEGACY_CAPSULE);
}

static const DLTensor *tensor_in(PyObject *object) {
  if (PyObject_TypeCheck(object, tk_py_view_type)) return &((tk_py_view *)object)->tensor;
  if (PyCapsule_IsValid(object, TK_PY_LEGACY_CAPSULE))
    return &((DLManagedTensor *)PyCapsule_GetPointer(object, TK_PY_LEGACY_CAPSULE))->dl_tensor;
  if (!PyCapsule_IsValid(object, TK_PY_CAPSULE)) return NULL;
  const versioned_tensor *managed = PyCapsule_GetPointer(object, TK_PY_CAPSULE);
  return managed->version.major == 1 ? &managed->dl_tensor : NULL;
}

PyObject *tk_py_device_of(PyObject *module, PyObject *object) {
  (void)module;
  const DLTensor *tensor = tensor_in(object);
  tk_device *device = NULL;
  bool ok = tensor ? tk_py_check(tk_tensor_device(tensor, &device))
                   : tk_py_refuse("its __dlpack__ gave no unused DLPack capsule of version 1");
  return ok ? PyLong_FromVoidPtr(device) : NULL;
}
