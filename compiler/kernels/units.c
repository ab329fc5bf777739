// A unit is a connected part of the graph of references among definitions:
//   @a calls @a.blocks, which calls @expf      =>  {@a, @a.blocks, @expf}
//   @b calls @b.blocks, which calls @expf          {@b, @b.blocks, @expf}
#include "compiler/kernels/units.h"

#include "base/map.h"

typedef struct symbol {
  MlirOperation op;
  struct symbol *leader;  // an earlier definition of the same unit; NULL in its first
  tk_ops declarations;    // those that it refers to
  int unit;
} symbol;

// Each unit that uses one gets a copy.
static bool is_declaration(MlirOperation op) {
  return tk_is(op, "llvm.func") ? !tk_body(op).ptr : tk_region_count(op) == 0;
}

static symbol *first_of_unit(symbol *s) {
  while (s->leader) s = s->leader;
  return s;
}

static void join(symbol *a, symbol *b) {
  a = first_of_unit(a);
  b = first_of_unit(b);
  if (a < b) b->leader = a;
  if (b < a) a->leader = b;
}

// "" if the op refers to no symbol.
static const char *name_used_by(MlirOperation op) {
  if (tk_is(op, "llvm.call") || tk_is(op, "spirv.FunctionCall")) return tk_string_of(op, "callee");
  if (tk_is(op, "llvm.mlir.addressof")) return tk_string_of(op, "global_name");
  if (tk_is(op, "spirv.mlir.addressof")) return tk_string_of(op, "variable");
  return tk_is(op, "spirv.mlir.referenceof") ? tk_string_of(op, "spec_const") : "";
}

// MLIR keeps one copy of each name, so its address identifies it.
static void follow_references(tk_arena *arena, const tk_map *by_name, symbol *from) {
  tk_ops ops = tk_collect(arena, from->op, NULL);
  TK_EACH (op, ops) {
    const char *name = name_used_by(op);
    symbol *to = name[0] ? tk_map_get(by_name, name) : NULL;
    if (to && is_declaration(to->op))
      TK_PUSH(arena, from->declarations, to->op);
    else if (to)
      join(from, to);
  }
}

static void add_once(tk_arena *arena, tk_ops *ops, MlirOperation op) {
  TK_EACH (other, *ops)
    if (other.ptr == op.ptr) return;
  TK_PUSH(arena, *ops, op);
}

tk_units tk_find_units(tk_arena *arena, MlirOperation kernels) {
  TK_LIST(symbol) symbols = {0};
  TK_EACH_OP (op, tk_body(kernels)) TK_PUSH(arena, symbols, (symbol){op});
  tk_map by_name = {0};
  TK_EACH (s, symbols)
    tk_map_put(arena, &by_name, tk_string_of(s.op, "sym_name"), &TK_AT(symbols, s_at));
  for (int i = 0; i < symbols.count; i++) follow_references(arena, &by_name, &TK_AT(symbols, i));

  tk_units units = {0};
  for (int i = 0; i < symbols.count; i++) {
    symbol *s = &TK_AT(symbols, i);
    if (is_declaration(s->op)) continue;
    s->unit = s->leader ? first_of_unit(s)->unit : units.count;
    if (!s->leader) TK_PUSH(arena, units, (tk_unit){s->op});
    tk_unit *unit = &TK_AT(units, s->unit);
    TK_EACH (declaration, s->declarations) add_once(arena, &unit->symbols, declaration);
    TK_PUSH(arena, unit->symbols, s->op);
  }
  return units;
}

MlirModule tk_copy_unit(tk_unit unit) {
  MlirOperation kernels = tk_parent(unit.kernel);
  MlirBlock body = mlirBlockCreate(0, NULL, NULL);
  TK_EACH (op, unit.symbols) mlirBlockAppendOwnedOperation(body, mlirOperationClone(op));
  MlirRegion region = mlirRegionCreate();
  mlirRegionAppendOwnedBlock(region, body);
  MlirOperationState state = mlirOperationStateGet(tk_ref("gpu.module"), tk_loc(kernels));
  mlirOperationStateAddOwnedRegions(&state, 1, &region);
  for (int i = 0; i < mlirOperationGetNumAttributes(kernels); i++) {
    MlirNamedAttribute attribute = mlirOperationGetAttribute(kernels, i);
    mlirOperationStateAddAttributes(&state, 1, &attribute);
  }
  MlirModule copy = mlirModuleCreateEmpty(tk_loc(kernels));
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(copy), mlirOperationCreate(&state));
  return copy;
}
