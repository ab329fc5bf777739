// Locations and the messages of run-time checks are numbered as they first appear:
//   cf.assert %ok, "the load at f.mlir:7 ..." loc("f.mlir":7:3)
//     =>  cf.assert %ok, "<placeholder>1" loc("<placeholder>":0:0)
// Passes copy both as they are, but may wrap or fuse locations.
#include "compiler/groups/placeholders.h"

#define PLACEHOLDER "<placeholder>"

typedef struct {
  MlirLocation (*location)(tk_placeholders *, MlirLocation);
  MlirAttribute (*message)(tk_placeholders *, MlirAttribute);
} exchange;

static void pair(tk_placeholders *p, const void *original, const void *placeholder) {
  tk_map_put(p->arena, &p->placeholders, original, placeholder);
  tk_map_put(p->arena, &p->originals, placeholder, original);
}

// An unknown location stays, since fusing drops it.
static MlirLocation hide_location(tk_placeholders *p, MlirLocation at) {
  if (mlirLocationEqual(at, mlirLocationUnknownGet(p->context))) return at;
  if (!tk_map_get(&p->placeholders, at.ptr))
    pair(p, at.ptr,
         mlirLocationFileLineColGet(p->context, tk_ref(PLACEHOLDER),
                                    (unsigned)p->placeholders.count, 0)
             .ptr);
  return (MlirLocation){tk_map_get(&p->placeholders, at.ptr)};
}

static MlirAttribute hide_message(tk_placeholders *p, MlirAttribute message) {
  if (!tk_map_get(&p->placeholders, message.ptr))
    pair(p, message.ptr,
         tk_string_attr(p->context, tk_format(p->arena, PLACEHOLDER "%zu", p->placeholders.count))
             .ptr);
  return (MlirAttribute){tk_map_get(&p->placeholders, message.ptr)};
}

static MlirLocation restore_location(tk_placeholders *p, MlirLocation at);

static MlirLocation restore_parts(tk_placeholders *p, MlirLocation at) {
  if (mlirLocationIsAName(at))
    return mlirLocationNameGet(p->context, mlirIdentifierStr(mlirLocationNameGetName(at)),
                               restore_location(p, mlirLocationNameGetChildLoc(at)));
  if (mlirLocationIsACallSite(at))
    return mlirLocationCallSiteGet(restore_location(p, mlirLocationCallSiteGetCallee(at)),
                                   restore_location(p, mlirLocationCallSiteGetCaller(at)));
  if (!mlirLocationIsAFused(at)) return at;
  int count = (int)mlirLocationFusedGetNumLocations(at);
  MlirLocation *parts = TK_NEW(p->arena, MlirLocation, count);
  mlirLocationFusedGetLocations(at, parts);
  for (int i = 0; i < count; i++) parts[i] = restore_location(p, parts[i]);
  return mlirLocationFusedGet(p->context, count, parts, mlirLocationFusedGetMetadata(at));
}

static MlirLocation restore_location(tk_placeholders *p, MlirLocation at) {
  MlirLocation original = {tk_map_get(&p->originals, at.ptr)};
  if (original.ptr) return original;
  original = restore_parts(p, at);
  tk_map_put(p->arena, &p->originals, at.ptr, original.ptr);
  return original;
}

static MlirAttribute restore_message(tk_placeholders *p, MlirAttribute message) {
  MlirAttribute original = {tk_map_get(&p->originals, message.ptr)};
  return original.ptr ? original : message;
}

static void exchange_messages(tk_placeholders *p, const exchange *x, MlirOperation op) {
  if (tk_is(op, "cf.assert")) tk_set(op, "msg", x->message(p, tk_attribute(op, "msg")));
  if (!tk_is(op, "tk.sites")) return;
  MlirAttribute old = tk_attribute(op, "messages");
  int count = (int)mlirArrayAttrGetNumElements(old);
  MlirAttribute *messages = TK_NEW(p->arena, MlirAttribute, count);
  for (int i = 0; i < count; i++) messages[i] = x->message(p, mlirArrayAttrGetElement(old, i));
  tk_set(op, "messages", mlirArrayAttrGet(p->context, count, messages));
}

static void exchange_all(tk_placeholders *p, const exchange *x, MlirOperation op) {
  mlirOperationSetLocation(op, x->location(p, tk_loc(op)));
  exchange_messages(p, x, op);
  for (int region = 0; region < tk_region_count(op); region++)
    for (MlirBlock block = tk_block(op, region); block.ptr;
         block = mlirBlockGetNextInRegion(block)) {
      for (int i = 0; i < tk_argument_count(block); i++) {
        MlirValue argument = tk_argument(block, i);
        mlirBlockArgumentSetLocation(argument, x->location(p, mlirValueGetLocation(argument)));
      }
      TK_EACH_OP (inner, block) exchange_all(p, x, inner);
    }
}

void tk_put_placeholders(tk_placeholders *p, MlirOperation root) {
  exchange_all(p, &(exchange){hide_location, hide_message}, root);
}

void tk_restore_originals(tk_placeholders *p, MlirOperation root) {
  exchange_all(p, &(exchange){restore_location, restore_message}, root);
}

bool tk_quotes_placeholder(tk_bytes bytecode) {
  return memmem(bytecode.items, (size_t)bytecode.count, PLACEHOLDER ":", strlen(PLACEHOLDER ":"));
}
