#include "capi/bytecode.h"

#include <llvm/Support/MemoryBufferRef.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>

using namespace mlir;

MlirOperation tk_bridge_read_bytecode(MlirContext context, MlirStringRef bytes) {
  Block block;
  ParserConfig config(unwrap(context), /*verifyAfterParse=*/false);
  if (failed(readBytecodeFile(llvm::MemoryBufferRef(unwrap(bytes), "<job>"), &block, config)) ||
      !llvm::hasSingleElement(block))
    return {nullptr};
  Operation *op = &block.front();
  op->remove();
  return wrap(op);
}
