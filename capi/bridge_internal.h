// What the bridge's C++ files share.
#ifndef TK_CAPI_BRIDGE_INTERNAL_H
#define TK_CAPI_BRIDGE_INTERNAL_H

#include <mlir/IR/Dialect.h>

// A trait's TypeID comes from its type's name, which GCC and Clang spell differently, and libMLIR
// need not have been built by the compiler that builds the bridge.
struct tk_trait : mlir::detail::FallbackTypeIDResolver {
  std::string spellings[2];  // MLIR holds on to these
  mlir::TypeID clang, gcc;

  explicit tk_trait(const std::string &name)
      : spellings{name + "<Empty>", name + "<mlir::TypeID::get<" + name + ">()::Empty>"},
        clang(registerImplicitTypeID(spellings[0])), gcc(registerImplicitTypeID(spellings[1])) {}
  bool is(mlir::TypeID id) const { return id == clang || id == gcc; }
  bool of(mlir::OperationName op) const { return op.hasTrait(clang) || op.hasTrait(gcc); }
};

// Has the dialect hold what tk_bridge_tidy knows of its context's ops, for as long as that lasts.
void tk_bridge_keep_patterns(mlir::Dialect *dialect);

#endif
