// Registers a dialect whose ops are described by a C table, and lends it MLIR's parser and printer.
#include "capi/bridge.h"
#include "capi/bridge_internal.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>
#include <mlir/Parser/Parser.h>

using namespace mlir;

struct tk_parser {
  OpAsmParser &parser;
  OperationState &state;
  bool ok = true;

  bool check(ParseResult result) { return ok = ok && succeeded(result); }
  bool accepted(OptionalParseResult result) { return result.has_value() && check(*result); }
};

struct tk_printer {
  OpAsmPrinter &printer;
};

namespace {

struct NamedTypeStorage : TypeStorage {
  using KeyTy = StringAttr;
  KeyTy key;

  explicit NamedTypeStorage(KeyTy name) : key(name) {}
  bool operator==(KeyTy other) const { return key == other; }
  static NamedTypeStorage *construct(TypeStorageAllocator &allocator, KeyTy name) {
    return new (allocator.allocate<NamedTypeStorage>()) NamedTypeStorage(name);
  }
};

struct NamedType : Type::TypeBase<NamedType, Type, NamedTypeStorage> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NamedType)
  using Base::Base;
  static constexpr StringLiteral name = "tk.named";
  StringRef mnemonic() const { return getImpl()->key; }
};

// The address of a C record serves as the TypeID of what it describes, and so leads back to it.
const tk_op_info *infoOf(Operation *op) {
  return static_cast<const tk_op_info *>(op->getName().getTypeID().getAsOpaquePointer());
}

const tk_dialect_info *hooksOf(Dialect *dialect) {
  return static_cast<const tk_dialect_info *>(dialect->getTypeID().getAsOpaquePointer());
}

struct Effects : MemoryEffectOpInterface::FallbackModel<Effects> {
  void getEffects(Operation *op, SmallVectorImpl<MemoryEffects::EffectInstance> &effects) const {
    unsigned traits = infoOf(op)->traits;
    if (traits & TK_READS) effects.emplace_back(MemoryEffects::Read::get());
    if (traits & TK_WRITES) effects.emplace_back(MemoryEffects::Write::get());
    if (traits & TK_ALLOCATES)
      effects.emplace_back(MemoryEffects::Allocate::get(), op->getResult(0));
  }
};

struct Speculatable : ConditionallySpeculatable::FallbackModel<Speculatable> {
  Speculation::Speculatability getSpeculatability(Operation *) const {
    return Speculation::Speculatable;
  }
};

struct ResultNames : OpAsmOpInterface::FallbackModel<ResultNames> {
  void getAsmResultNames(Operation *op, OpAsmSetValueNameFn setName) const {
    for (Value result : op->getResults()) {
      char name[48] = "";
      hooksOf(op->getDialect())->name_result(infoOf(op), wrap(result), name, sizeof name);
      if (name[0]) setName(result, name);
    }
  }
  void getAsmBlockArgumentNames(Operation *, Region &, OpAsmSetValueNameFn) const {}
  void getAsmBlockNames(Operation *, OpAsmSetBlockNameFn) const {}
  static StringRef getDefaultDialect() { return ""; }
};

struct TableOp final : OperationName::Impl {
  const tk_op_info *info;

  TableOp(const tk_op_info *op, Dialect *owner)
      : Impl(op->name, owner, TypeID::getFromOpaquePointer(op), {}), info(op) {
    interfaceMap.insertModels<ResultNames>();
    if (op->traits & (TK_PURE | TK_READS | TK_WRITES | TK_ALLOCATES))
      interfaceMap.insertModels<Effects>();
    if (op->traits & TK_PURE) interfaceMap.insertModels<Speculatable>();
  }

  bool hasTrait(TypeID id) override {
    static const tk_trait terminator("mlir::OpTrait::IsTerminator"),
        noTerminator("mlir::OpTrait::NoTerminator"),
        recursive("mlir::OpTrait::HasRecursiveMemoryEffects"),
        singleBlock("mlir::OpTrait::SingleBlock");
    if (terminator.is(id)) return info->traits & TK_TERMINATOR;
    if (noTerminator.is(id)) return info->traits & TK_NO_TERMINATOR;
    if (recursive.is(id)) return info->traits & TK_RECURSIVE;
    return singleBlock.is(id);
  }

  OperationName::ParseAssemblyFn getParseAssemblyFn() override {
    return [this](OpAsmParser &parser, OperationState &state) {
      tk_parser p{parser, state};
      hooksOf(dialect)->parse(info, &p);
      return p.ok ? parser.parseOptionalAttrDictWithKeyword(state.attributes) : failure();
    };
  }

  void printAssembly(Operation *op, OpAsmPrinter &printer, StringRef) override {
    printer << info->name;
    tk_printer p{printer};
    hooksOf(dialect)->print(info, &p, wrap(op));
    SmallVector<NamedAttribute> others;
    for (NamedAttribute attribute : op->getAttrs())
      if (!hooksOf(dialect)->prints_attribute(info, attribute.getName().data()))
        others.push_back(attribute);
    printer.printOptionalAttrDictWithKeyword(others);
  }

  LogicalResult verifyInvariants(Operation *op) override {
    return success(hooksOf(dialect)->verify_form(info, wrap(op)));
  }
  LogicalResult verifyRegionInvariants(Operation *op) override {
    return success(hooksOf(dialect)->verify(info, wrap(op)));
  }

  // The ops do not fold, and keep their attributes in the dictionary rather than in properties.
  using Error = function_ref<InFlightDiagnostic()>;
  LogicalResult foldHook(Operation *, ArrayRef<Attribute>,
                         SmallVectorImpl<OpFoldResult> &) override {
    return failure();
  }
  void getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) override {}
  void populateDefaultAttrs(const OperationName &, NamedAttrList &) override {}
  std::optional<Attribute> getInherentAttr(Operation *, StringRef) override { return {}; }
  void setInherentAttr(Operation *op, StringAttr key, Attribute value) override {
    op->setDiscardableAttr(key, value);
  }
  void populateInherentAttrs(Operation *, NamedAttrList &) override {}
  LogicalResult verifyInherentAttrs(OperationName, NamedAttrList &, Error) override {
    return success();
  }
  int getOpPropertyByteSize() override { return 0; }
  void initProperties(OperationName, OpaqueProperties, OpaqueProperties) override {}
  void deleteProperties(OpaqueProperties) override {}
  void populateDefaultProperties(OperationName, OpaqueProperties) override {}
  LogicalResult setPropertiesFromAttr(OperationName, OpaqueProperties, Attribute,
                                      Error error) override {
    return error() << "this op has no properties";
  }
  Attribute getPropertiesAsAttr(Operation *) override { return {}; }
  void copyProperties(OpaqueProperties, OpaqueProperties) override {}
  bool compareProperties(OpaqueProperties, OpaqueProperties) override { return true; }
  llvm::hash_code hashProperties(OpaqueProperties) override { return {0}; }
};

struct TableDialect final : Dialect {
  const tk_dialect_info *hooks;

  TableDialect(const tk_dialect_info *info, MLIRContext *owner)
      : Dialect(info->name, owner, TypeID::getFromOpaquePointer(info)), hooks(info) {
    if (info->types[0]) addTypes<NamedType>();
    tk_bridge_keep_patterns(this);
    for (int i = 0; const tk_op_info *op = info->op(i); i++)
      RegisteredOperationName::insert(std::make_unique<TableOp>(op, this), {});
  }

  Type parseType(DialectAsmParser &parser) const override {
    for (const char *const *type = hooks->types; *type; type++)
      if (succeeded(parser.parseOptionalKeyword(*type)))
        return unwrap(tk_bridge_named_type(wrap(getContext()), *type));
    parser.emitError(parser.getNameLoc()) << "unknown " << hooks->name << " type";
    return {};
  }
  void printType(Type type, DialectAsmPrinter &printer) const override {
    printer << cast<NamedType>(type).mnemonic();
  }

  LogicalResult verifyAttribute(Operation *op, int argument, NamedAttribute attribute) const {
    return success(hooks->verify_attribute(wrap(op), argument, attribute.getName().data(),
                                           wrap(attribute.getValue())));
  }
  LogicalResult verifyOperationAttribute(Operation *op, NamedAttribute attribute) override {
    return verifyAttribute(op, -1, attribute);
  }
  LogicalResult verifyRegionArgAttribute(Operation *op, unsigned, unsigned argument,
                                         NamedAttribute attribute) override {
    return verifyAttribute(op, static_cast<int>(argument), attribute);
  }
  LogicalResult verifyRegionResultAttribute(Operation *op, unsigned, unsigned,
                                            NamedAttribute attribute) override {
    return verifyAttribute(op, -1, attribute);
  }
};

OpAsmParser::UnresolvedOperand unresolved(tk_ssa_name name) {
  return {SMLoc::getFromPointer(name.place), unwrap(name.text), name.number};
}

}  // namespace

void tk_bridge_add_dialect(MlirDialectRegistry registry, const tk_dialect_info *dialect) {
  TypeID id = TypeID::getFromOpaquePointer(dialect);
  unwrap(registry)->insert(id, dialect->name, [=](MLIRContext *context) {
    return context->getOrLoadDialect(
        dialect->name, id, [=] { return std::make_unique<TableDialect>(dialect, context); });
  });
}

MlirType tk_bridge_named_type(MlirContext context, const char *name) {
  return wrap(NamedType::get(unwrap(context), StringAttr::get(unwrap(context), name)));
}

MlirContext tk_parser_context(tk_parser *p) { return wrap(p->parser.getContext()); }
bool tk_parser_ok(tk_parser *p) { return p->ok; }
int tk_parser_result_count(tk_parser *p) { return static_cast<int>(p->parser.getNumResults()); }

// A token that is missing at the end of a line is reported on its op's line, not on the next.
void tk_parser_fail(tk_parser *p, const char *message) {
  if (!p->ok) return;
  const char *start = p->parser.getNameLoc().getPointer();
  const char *next = p->parser.getCurrentLocation().getPointer();
  StringRef read(start, static_cast<size_t>(next - start));
  StringRef line = read.substr(read.rfind('\n') + 1);
  p->check(p->parser.emitError(SMLoc::getFromPointer(line.trim().empty() ? start : next), message));
}

bool tk_accept(tk_parser *p, const char *token) {
  if (!p->ok) return false;
  switch (token[0]) {
  case '(': return succeeded(p->parser.parseOptionalLParen());
  case ')': return succeeded(p->parser.parseOptionalRParen());
  case '[': return succeeded(p->parser.parseOptionalLSquare());
  case ']': return succeeded(p->parser.parseOptionalRSquare());
  case ',': return succeeded(p->parser.parseOptionalComma());
  case ':': return succeeded(p->parser.parseOptionalColon());
  case '=': return succeeded(p->parser.parseOptionalEqual());
  case '<': return succeeded(p->parser.parseOptionalLess());
  case '>': return succeeded(p->parser.parseOptionalGreater());
  case '-': return succeeded(p->parser.parseOptionalArrow());
  default: return succeeded(p->parser.parseOptionalKeyword(token));
  }
}

bool tk_accept_integer(tk_parser *p, int64_t *value) {
  return p->ok && p->accepted(p->parser.parseOptionalInteger(*value));
}

bool tk_accept_name(tk_parser *p, tk_ssa_name *name) {
  OpAsmParser::UnresolvedOperand operand;
  if (!p->ok || !p->accepted(p->parser.parseOptionalOperand(operand))) return false;
  *name = {operand.location.getPointer(), wrap(operand.name), operand.number};
  return true;
}

bool tk_accept_keyword(tk_parser *p, MlirAttribute *string) {
  StringRef text;
  if (!p->ok || failed(p->parser.parseOptionalKeyword(&text))) return false;
  *string = wrap(Attribute(p->parser.getBuilder().getStringAttr(text)));
  return true;
}

bool tk_accept_string(tk_parser *p, MlirAttribute *string) {
  std::string text;
  if (!p->ok || failed(p->parser.parseOptionalString(&text))) return false;
  *string = wrap(Attribute(p->parser.getBuilder().getStringAttr(text)));
  return true;
}

bool tk_accept_symbol(tk_parser *p, MlirAttribute *reference) {
  StringAttr name;
  if (!p->ok || failed(p->parser.parseOptionalSymbolName(name))) return false;
  *reference = wrap(Attribute(FlatSymbolRefAttr::get(name)));
  return true;
}

MlirType tk_parse_type(tk_parser *p) {
  Type type;
  if (p->ok) p->check(p->parser.parseType(type));
  return wrap(type);
}

MlirAttribute tk_parse_attribute(tk_parser *p) {
  Attribute attribute;
  if (p->ok) p->check(p->parser.parseAttribute(attribute));
  return wrap(attribute);
}

void tk_parse_attributes(tk_parser *p) {
  if (p->ok) p->check(p->parser.parseOptionalAttrDict(p->state.attributes));
}

void tk_parsed_operand(tk_parser *p, tk_ssa_name name, MlirType type) {
  if (p->ok) p->check(p->parser.resolveOperand(unresolved(name), unwrap(type), p->state.operands));
}

void tk_parsed_result(tk_parser *p, MlirType type) {
  if (p->ok) p->state.addTypes(unwrap(type));
}

void tk_parsed_attribute(tk_parser *p, const char *name, MlirAttribute value) {
  if (p->ok) p->state.addAttribute(name, unwrap(value));
}

void tk_parse_region(tk_parser *p, const tk_ssa_name *names, int count, MlirType type) {
  if (!p->ok) return;
  SmallVector<OpAsmParser::Argument> arguments;
  for (int i = 0; i < count; i++) arguments.push_back({unresolved(names[i]), unwrap(type), {}, {}});
  Region *region = p->state.addRegion();
  if (p->check(p->parser.parseRegion(*region, arguments)) && region->empty())
    region->emplaceBlock();
}

void tk_parsed_empty_region(tk_parser *p) { p->state.addRegion(); }

void tk_print_text(tk_printer *p, const char *text) { p->printer << text; }
void tk_print_value(tk_printer *p, MlirValue value) { p->printer << unwrap(value); }
void tk_print_type(tk_printer *p, MlirType type) { p->printer << unwrap(type); }
void tk_print_attribute(tk_printer *p, MlirAttribute attribute) { p->printer << unwrap(attribute); }
void tk_print_region(tk_printer *p, MlirRegion region, bool with_arguments) {
  p->printer.printRegion(*unwrap(region), with_arguments);
}

MlirModule tk_bridge_parse(MlirContext context, MlirStringRef source, const char *name) {
  auto files = std::make_shared<llvm::SourceMgr>();
  files->AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(unwrap(source), name, false), {});
  return wrap(parseSourceFile<ModuleOp>(files, unwrap(context)).release());
}

bool tk_has_no_effects(MlirOperation op) { return isMemoryEffectFree(unwrap(op)); }

void tk_emit_error_with_note(MlirLocation at, const char *error, MlirLocation note_at,
                             const char *note) {
  emitError(unwrap(at), error).attachNote(unwrap(note_at)) << note;
}

void tk_emit_warning(MlirLocation at, const char *warning) { emitWarning(unwrap(at), warning); }
