#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "analysis/ir/build.h"
#include "codegen/build.h"
#include "codegen/run.h"

/// Programs that are put together by hand, so that a test can break what lowering never would.
namespace heddle::codegen::test {

using ir::Buffer;
using ir::Expr;
using ir::Stmt;
using ir::Var;

inline constexpr Origin kHere{10, 20};

ir::Type type(std::string_view name);
Buffer buffer(std::string name, ir::Type type, std::vector<Expr> shape, std::string scope = "global");
Expr at(const Buffer& buffer, const Expr& index);
Stmt set(const Buffer& buffer, const Expr& index, const Expr& value);
Stmt loop(const Var& var, const Expr& extent, Stmt body);
Expr intrinsic(const std::string& name, const std::vector<Expr>& arguments);

struct Pair {
  ir::Function function;
  lower::Program program;

  RunResult run(const RunOptions& options = {}) const { return codegen::run(function, program, options); }
  lower::Kernel& kernel() { return program.kernels.front(); }
};

/// One block of `count` threads `i` that run `body`, over flat buffers. The function does so in a loop.
Pair threads(const std::vector<Buffer>& buffers, const Var& i, const Expr& count, const Stmt& body);

/// Y = X + 1 over `n` vectors of 4 floats, through workspace. The second kernel uses blockIdx.y, and reverses each
/// block's vectors twice in dynamic shared memory.
Pair two_stages();

template <class T>
Array array(ir::Type type, const std::vector<T>& values) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
  return {type, {std::ssize(values)}, {bytes, bytes + values.size() * sizeof(T)}};
}

template <class T>
std::vector<T> elements(const Array& array) {
  std::vector<T> values(array.size());
  std::memcpy(values.data(), array.bytes.data(), array.bytes.size());
  return values;
}

/// The message of the InputError that `work` throws.
std::string refusal(const std::function<void()>& work);

/// A temporary folder, which goes with all that is in it.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  ~Folder();

  const std::string& path() const { return path_; }
  void write(const std::string& name, const std::string& bytes) const;
  /// Runs a command there, expects it to succeed, and returns its output.
  std::string shell(const std::string& command) const;

 private:
  std::string path_;
};

/// The files of a build without NVRTC.
Build build_source(const lower::Program& program);

/// Compiles the emitted CUDA for the host and launches it as its manifest says. Expects each written buffer to come out
/// as in the simulator; floats may differ in the last places. `options` has an array for each buffer that is read.
void expect_same_on_host(const Pair& pair, RunOptions options);

/// Builds with NVRTC for sm_80 and returns the PTX. Skips the test without NVRTC.
void expect_compiles(const lower::Program& program, std::string* ptx = nullptr);

}  // namespace heddle::codegen::test
