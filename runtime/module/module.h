// A module in memory. Loading verifies all of it, so the rest of the runtime checks none of it.
#ifndef TK_RUNTIME_MODULE_MODULE_H
#define TK_RUNTIME_MODULE_MODULE_H

#include "runtime/drivers/driver.h"
#include "runtime/module/constants.h"
#include "runtime/module/expression.h"
#include "runtime/module/statics.h"
#include <tk/export.h>

// Where a size gets its value: an extent of a tensor, or a scalar if `dimension` is negative.
typedef struct {
  int16_t parameter, dimension;
} tk_size_origin;

// What the call checks need of a parameter, beyond its tk_parameter.
typedef struct {
  uint64_t in_place;  // a bit for each of the first parameters
  const uint16_t *more_in_place;
  uint32_t more_in_place_count;
  const tk_expression *extents;
} tk_parameter_rules;

struct tk_function {
  tk_signature signature;
  const tk_parameter_rules *rules;
  const tk_size_origin *origins;
  const uint16_t *written;  // the tensors that it writes
  size_t written_count;
  size_t first_tensor;  // or the count of parameters
  bool is_plain;        // tk_has_plain_signature
  tk_expression flops;
  tk_module *module;
  size_t index;
  struct tk_bound *bound;  // if tk_bind made it. It then has no `written` and no `origins`
};

// The type that a program gives one of its callbacks.
typedef struct {
  const char *name;
  const tk_value_record *arguments;
  size_t argument_count;
  DLDataType result;  // has no bits if there is none
} tk_callback_type;

typedef struct {
  const tk_instruction *instructions;
  size_t instruction_count;
  const uint16_t *operands;
  size_t operand_count;
  const char *const *messages;
  size_t message_count;
  const tk_callback_type *callbacks;
  size_t callback_count;
  size_t register_count, temporary_count;
  const tk_instruction *faults;  // its TK_OP_FAULTS, or NULL
  bool uses_state;
  bool updates_statics;  // it stores to a static slot outside every tk.once
  bool may_refuse_after_launch;
  bool is_rehearsed_in_part;
  tk_host_program *native;        // an export's, which runs in place of the instructions
  const bool *uses;               // for each parameter: whether an instruction takes its buffer
  const struct tk_setup *setups;  // one for each level, or NULL
} tk_program;

typedef struct tk_setup {
  tk_program program;  // may have no instructions
  const int64_t *kept;
  size_t kept_count;
} tk_setup;

typedef struct {
  tk_image image;
  tk_program *programs;        // one for each function; NULL if deferred
  _Atomic tk_image_form form;  // an import sets the code, and then this, under TK_LOCK_IMAGES
  uint32_t options;
  uint32_t nest_count;  // of a lazy image
  uint64_t stamp;
} tk_target;

// The last call that used the module's state on a device.
typedef struct tk_state_user {
  tk_static turn;    // guards the rest
  uintptr_t stream;  // these two are of its tk_stream_identity
  uint64_t serial;
  bool has_queued;
} tk_state_user;

// The module's code for one device, loaded.
typedef struct tk_binding {
  struct tk_binding *next;
  tk_device *device;
  const tk_target *target;
  void *code;                             // the driver's; NULL if the image is lazy or empty
  struct tk_supplied *_Atomic *supplied;  // for each kernel; only a lazy image's are set
  tk_module *module;
  tk_module *finished;                  // holds the target, if that was compiled for this binding
  tk_module *holder;                    // of the target: that one, or the module itself
  struct tk_resident *residents;        // one for each of the holder's constants
  struct tk_preparation *preparations;  // one for each function
  tk_static *onces;  // one for each static slot; only those that are per device are used
  tk_state_user state_user;
} tk_binding;

struct tk_module {
  const unsigned char *bytes;  // the header and the records
  size_t size;
  uint32_t version;
  tk_module_file file;
  tk_constant *constants;
  size_t constant_count;
  const char *prefix;
  tk_function *functions;
  size_t function_count;
  tk_target *targets;
  size_t target_count;
  _Atomic DLDevice default_device;  // of a call with no tensors
  tk_static *statics;
  size_t static_count;
  tk_static statics_turn;
  tk_binding *_Atomic bindings;  // only grows, under TK_LOCK_IMAGES; the newest come first
  tk_module *next_registered;    // under TK_LOCK_REGISTRY
  struct tk_allocation *allocations;
  void *library;           // the export that it was loaded from, or NULL
  bool belongs_to_export;  // which alone may destroy it
};

// Finds or loads the module's code for a device.
tk_status tk_module_bind(tk_module *module, tk_device *device, const tk_binding **binding);
// Binds a module's next generation, unless another thread has. Calls under way keep the old one.
tk_status tk_replace_binding(const tk_binding *old, const void *bytes, size_t size);
// Under TK_LOCK_IMAGES.
tk_status tk_load_image(tk_device *device, const tk_image *image, void **code);
void tk_module_unbind_all(tk_module *module);
// Loads an export's module, whose constants it uses in place.
tk_status tk_module_load_in_place(const void *bytes, size_t size, TK_GIVE tk_module **module);

// Gives a hook of the compiler that the process has loaded, or NULL. Forks wait until it is left.
void *tk_enter_compiler(const char *hook, void **library);
void tk_leave_compiler(void *library);
// Loads what the compiler has made to stand in for `module`. The caller destroys it, even on
// failure.
tk_status tk_load_finished(const tk_module *module, const void *bytes, size_t size,
                           TK_GIVE tk_module **finished);
// Whatever the outcome, the caller destroys `finished`. It must hold no lock.
tk_status tk_finish_target(const tk_module *module, const tk_target *deferred,
                           const tk_device *device, TK_GIVE tk_module **finished);
// The refusal of a host half.
TK_GIVE tk_status tk_lacks_code(const tk_target *target);

void tk_registry_remove(const tk_module *module);

#endif
