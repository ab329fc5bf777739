// A kernel's parameters, and where its shared and local storage lie.
#include "base/lowering.h"
#include "sim/tensor_map.h"
#include "sim/translate.h"

#include <stdlib.h>

enum { SHARED_ADDRESS_SPACE = 3, MAX_LOCAL_BYTES = 512 * 1024 };

static int add_storage(sim_translator *t, sim_storage storage) {
  int number = t->kernel->storage.count;
  storage.slot = sim_number(t, (uint64_t)number);
  storage.unit = sizeof(uint64_t);
  TK_PUSH(t->lasting, t->kernel->storage, storage);
  return number;
}

static LLVMAttributeRef promise(LLVMValueRef function, unsigned parameter, const char *name) {
  return LLVMGetEnumAttributeAtIndex(function, parameter + 1,
                                     LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

static int add_buffer(sim_translator *t, LLVMValueRef function, unsigned n) {
  const char *name = sim_name(LLVMGetParam(function, n));
  LLVMAttributeRef align = promise(function, n, "align");
  return add_storage(t, (sim_storage){name[0] ? tk_format(t->lasting, "%s", name)
                                              : tk_format(t->lasting, "the kernel's buffer %u", n),
                                      SIM_GLOBAL, .no_alias = promise(function, n, "noalias"),
                                      .read_only = promise(function, n, "readonly"),
                                      .alignment = align ? LLVMGetEnumAttributeValue(align) : 0});
}

// The pointer's own storage is unknown, so no ordinary access can reach the tensor through it.
static int add_map(sim_translator *t, LLVMValueRef function, unsigned n) {
  LLVMTypeRef type = LLVMGetTypeAttributeValue(promise(function, n, "byval"));
  if (LLVMABISizeOfType(t->layout, type) != TK_SIM_TENSOR_MAP_BYTES)
    sim_refuse(t, "parameter %u, which is passed by value and is no tensor map", n);
  static const char constant[] = "nvvm.grid_constant";
  if (!LLVMGetStringAttributeAtIndex(function, n + 1, constant, sizeof constant - 1))
    sim_refuse(t, "parameter %u, a tensor map that is not grid_constant", n);
  return add_storage(
      t, (sim_storage){tk_format(t->lasting, "the tensor of parameter %u", n), SIM_GLOBAL});
}

void sim_declare_parameters(sim_translator *t, LLVMValueRef function) {
  sim_kernel *kernel = t->kernel;
  unsigned count = LLVMCountParams(function);
  add_storage(t, (sim_storage){"nothing"});  // SIM_ANY_STORAGE
  if (count > TK_MAX_KERNEL_ARGUMENTS) {
    sim_refuse(t, "a kernel with %u parameters", count);
    return;
  }
  size_t *sizes = TK_NEW(t->lasting, size_t, count);
  for (unsigned n = 0; n < count; n++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, n));
    sim_value value = sim_fresh(t, 1);
    sim_parameter parameter = {value.items[0], sim_type_of(type)};
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind) {
      if (promise(function, n, "byval"))
        parameter.map = add_map(t, function, n);
      else
        parameter.storage = add_buffer(t, function, n);
      sim_append(t, &value, SIM_SLOTS(sim_number(t, (uint64_t)parameter.storage)));
    } else if (!parameter.type.bits || sim_element_count(type) > 1) {
      sim_refuse(t, "parameter %u, which is neither a pointer nor a scalar", n);
    }
    sizes[n] = parameter.map ? TK_SIM_TENSOR_MAP_BYTES : (size_t)sim_bytes(parameter.type);
    TK_PUSH(t->lasting, kernel->parameters, parameter);
    sim_define(t, LLVMGetParam(function, n), value);
  }
  kernel->info.parameter_count = count;
  kernel->info.parameter_sizes = sizes;
}

// An odd multiple of the alignment, so that an access which counts on more is caught.
static uint64_t place(uint64_t *span, uint64_t size, uint64_t alignment) {
  uint64_t offset = ((*span + alignment - 1) / alignment | 1) * alignment;
  *span = offset + size;
  return offset;
}

static const char *next_name(sim_translator *t, sim_space space, const char *kind) {
  int number = 0;
  TK_EACH (storage, t->kernel->storage) number += storage.space == space;
  return tk_format(t->lasting, "%s storage %d", kind, number);
}

static sim_value pointer_to(sim_translator *t, sim_slot address, sim_storage storage) {
  return sim_copy(t, SIM_SLOTS(address, sim_number(t, (uint64_t)add_storage(t, storage))));
}

// Until sim_place_dynamic, the parts' offsets count from the first of the launch's bytes.
static void declare_dynamic(sim_translator *t, uint64_t alignment) {
  t->dynamic_alignment = alignment;
  t->dynamic_address = sim_fresh(t, 1).items[0];
  const char *parts = sim_kernel_attribute(t, TK_LOWERING_SHARED_PARTS);
  if (!parts[0])
    add_storage(t, (sim_storage){"dynamic shared storage", SIM_SHARED, .is_dynamic = true});
  for (char *next; parts[0]; parts = next + (*next != '\0')) {
    uint64_t offset = strtoull(parts, &next, 10),
             size = strtoull(next + (*next != '\0'), &next, 10);
    add_storage(t,
                (sim_storage){next_name(t, SIM_SHARED, "shared"), SIM_SHARED, offset, size, true});
  }
}

sim_slot sim_dynamic_part(sim_translator *t, int64_t offset) {
  sim_slot found = sim_number(t, SIM_ANY_STORAGE);
  TK_EACH (part, t->kernel->storage)
    if (part.is_dynamic && (!part.offset || (int64_t)part.offset <= offset)) found = part.slot;
  return found;
}

void sim_place_dynamic(sim_translator *t) {
  sim_kernel *kernel = t->kernel;
  if (!t->dynamic_alignment) return;
  uint64_t span = kernel->shared_span;
  kernel->dynamic_offset = place(&span, 0, t->dynamic_alignment);
  TK_PUSH(t->lasting, kernel->constants,
          (sim_constant){t->dynamic_address, SIM_SHARED_BASE + kernel->dynamic_offset});
  TK_EACH (part, kernel->storage)
    if (part.is_dynamic) kernel->storage.items[part_at].offset += kernel->dynamic_offset;
}

sim_value sim_declare_global(sim_translator *t, LLVMValueRef global) {
  if (LLVMGetPointerAddressSpace(LLVMTypeOf(global)) != SHARED_ADDRESS_SPACE)
    return sim_refuse(t, "the global '%s', which is not in shared memory", sim_name(global));
  sim_kernel *kernel = t->kernel;
  uint64_t alignment = LLVMPreferredAlignmentOfGlobal(t->layout, global);
  if (LLVMIsDeclaration(global)) {
    if (!t->dynamic_alignment) declare_dynamic(t, alignment);
    return sim_copy(t, SIM_SLOTS(t->dynamic_address, sim_dynamic_part(t, 0)));
  }
  sim_storage storage = {next_name(t, SIM_SHARED, "shared"), SIM_SHARED,
                         .size = LLVMABISizeOfType(t->layout, LLVMGlobalGetValueType(global))};
  storage.offset = place(&kernel->shared_span, storage.size, alignment);
  kernel->info.static_shared_bytes += storage.size;
  return pointer_to(t, sim_number(t, SIM_SHARED_BASE + storage.offset), storage);
}

sim_value sim_declare_alloca(sim_translator *t, LLVMValueRef alloca) {
  LLVMValueRef count = LLVMGetOperand(alloca, 0);
  if (!LLVMIsAConstantInt(count)) return sim_refuse(t, "local storage of a size that varies");
  sim_storage storage = {next_name(t, SIM_LOCAL, "local"), SIM_LOCAL};
  if (__builtin_mul_overflow(LLVMConstIntGetZExtValue(count),
                             LLVMABISizeOfType(t->layout, LLVMGetAllocatedType(alloca)),
                             &storage.size) ||
      storage.size > MAX_LOCAL_BYTES || t->kernel->local_span + storage.size > MAX_LOCAL_BYTES)
    return sim_refuse(t, "more than %d bytes of local storage", MAX_LOCAL_BYTES);
  storage.offset = place(&t->kernel->local_span, storage.size, LLVMGetAlignment(alloca));
  return pointer_to(t, sim_number(t, SIM_LOCAL_BASE + storage.offset), storage);
}

// A pointer whose storage is not fixed may be into any of them.
static void note_access(sim_kernel *kernel, sim_instruction *in) {
  TK_EACH (storage, kernel->storage)
    if (storage.slot == in->slots[in->result_count + SIM_STORAGE]) in->storage = storage_at;
  for (int n = 0; n < kernel->storage.count; n++) {
    sim_storage *storage = &kernel->storage.items[n];
    if (in->storage != SIM_ANY_STORAGE && in->storage != n) continue;
    storage->has_narrow_atomics |= in->is_narrow && storage->space == SIM_GLOBAL;
    storage->is_written |= in->step != sim_load && in->step != sim_load_prefix;
    if (sim_bytes(in->type) < storage->unit) storage->unit = sim_bytes(in->type);
  }
}

// Likewise a store whose map is not fixed may be through any of them.
static void note_tma_store(sim_kernel *kernel, const sim_instruction *in) {
  sim_slot map = in->slots[2];
  bool is_fixed = false;
  TK_EACH (parameter, kernel->parameters) is_fixed |= parameter.slot == map;
  TK_EACH (parameter, kernel->parameters)
    if (parameter.map && (!is_fixed || parameter.slot == map))
      TK_AT(kernel->storage, parameter.map).is_written = true;
}

void sim_note_accesses(sim_kernel *kernel) {
  TK_EACH (in, kernel->code) {
    if (in.is_access) note_access(kernel, &kernel->code.items[in_at]);
    if (in.step == sim_tma_store) note_tma_store(kernel, &in);
  }
}
