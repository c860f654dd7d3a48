#pragma once

#include <random>

#include "codegen/run.h"
#include "codegen/sim/compile.h"
#include "codegen/sim/machine.h"

/// From what the user gave to the values and memory of a run. These functions throw InputError.
namespace heddle::codegen::sim {

/// The position of the buffer argument that has this name, or whose handle has.
size_t find_buffer(const lower::Program& program, const std::string& name);

/// A value for each of the program's scalars: the one given, else that which the inputs' shapes need, else the
/// witness's, else for a stride or an offset that of a dense array.
Bindings bind_scalars(const lower::Program& program, const RunOptions& options);

/// Where the elements of an argument lie in its memory. The lanes of a vector type are a last dimension.
struct Layout {
  ir::Type type;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;

  Layout(const ir::Buffer& buffer, const Bindings& bindings);

  Layout part(const Patch& patch) const;
  /// The memory that the elements reach.
  double bytes() const;
  void scatter(const Array& array, Bytes& memory) const;
  Array gather(const Bytes& memory) const;
};

/// Throws unless `array` has the argument's type and shape. An array of float32 may stand for one of bfloat16.
void check_input(const std::string& name, const Array& array, const Layout& layout);

/// The inputs that are not given: floats from -1 to 1, and integers from 0 to 7.
class RandomData {
 public:
  /// None is 0 or less, if that would make the results of `body` mostly NaN, or be divided by.
  RandomData(const ir::Stmt& body, const RunOptions& options);

  Scalar value(uint64_t bits, ir::Type type) const;
  void fill(Bytes& memory, ir::Type type, std::mt19937_64& chance) const;

 private:
  bool is_positive_;
  bool has_ties_;
  double magnitude_;
};

}  // namespace heddle::codegen::sim
