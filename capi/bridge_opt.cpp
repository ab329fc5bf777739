// Runs mlir-opt, but leaves its files to the caller. Its own main deletes the output of a run that
// fails, even if that is the input.
#include "capi/bridge.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/MemoryBuffer.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>
#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/Target/LLVMIR/Dialect/All.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

using namespace mlir;

struct tk_opt_job {
  DialectRegistry &registry;
  MlirOptMainConfig config;
  std::unique_ptr<llvm::MemoryBuffer> file;
};

namespace {
// Drops all that follows a failure.
struct SinkStream final : raw_ostream {
  function_ref<bool(const char *, size_t)> sink;
  uint64_t position = 0;
  bool ok = true;

  explicit SinkStream(function_ref<bool(const char *, size_t)> to) : sink(to) {
    SetBufferSize(1 << 16);
  }
  void write_impl(const char *data, size_t size) override {
    ok = ok && sink(data, size);
    position += size;
  }
  uint64_t current_pos() const override { return position; }
};
}  // namespace

bool tk_bridge_opt_main(int argc, char **argv, const char *title, MlirDialectRegistry registry,
                        tk_opt_body body, const void *user) {
  registerAllDialects(*unwrap(registry));
  registerAllExtensions(*unwrap(registry));
  registerAllGPUToLLVMIRTranslations(*unwrap(registry));
  auto [input, output] = registerAndParseCLIOptions(argc, argv, title, *unwrap(registry));
  llvm::InitLLVM handlers(argc, argv);
  tk_opt_job job{*unwrap(registry), MlirOptMainConfig::createFromCLOptions(), nullptr};
  if (!job.config.shouldShowDialects() && !job.config.shouldListPasses())
    return body(user, &job, input.c_str(), output.c_str());
  return succeeded(
      MlirOptMain(llvm::outs(), llvm::MemoryBuffer::getMemBuffer(""), job.registry, job.config));
}

bool tk_bridge_opt_run(tk_opt_job *job, MlirStringRef source, const char *name,
                       bool (*write)(void *user, const void *data, size_t size), void *user) {
  auto sink = [&](const char *data, size_t size) { return write(user, data, size); };
  SinkStream stream(sink);
  auto buffer = llvm::MemoryBuffer::getMemBuffer(unwrap(source), name, false);
  bool ok = succeeded(MlirOptMain(stream, std::move(buffer), job->registry, job->config));
  stream.flush();
  return ok && stream.ok;
}

bool tk_bridge_opt_read(tk_opt_job *job, const char *path, MlirStringRef *contents) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file) {
    llvm::errs() << "error: cannot read " << path << ": " << file.getError().message() << "\n";
    return false;
  }
  job->file = std::move(*file);
  *contents = wrap(job->file->getBuffer());
  return true;
}

static std::error_code writeFile(StringRef path, StringRef contents) {
  namespace fs = llvm::sys::fs;
  SmallString<256> target;
  bool exists = path != "-" && fs::exists(path);
  if (exists && (!fs::is_regular_file(path) || fs::real_path(path, target))) {
    std::error_code error;
    llvm::raw_fd_ostream device(path, error);
    if (error) return error;
    (device << contents).flush();
    error = device.error();
    device.clear_error();
    return error;
  }
  return llvm::errorToErrorCode(
      llvm::writeToOutput(exists ? target.str() : path, [&](raw_ostream &stream) {
        stream << contents;
        return llvm::Error::success();
      }));
}

bool tk_bridge_write_file(const char *path, MlirStringRef contents) {
  std::error_code error = writeFile(path, unwrap(contents));
  if (error) llvm::errs() << "error: cannot write " << path << ": " << error.message() << "\n";
  return !error;
}
