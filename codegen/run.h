#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/lower/program.h"
#include "codegen/array.h"
#include "codegen/error.h"
#include "codegen/scalar.h"

/// Runs a program, in the simulator or on a device, and compares it with the function that it was scheduled from.
namespace heddle::codegen {

/// A box of the elements of an argument.
struct Patch {
  size_t argument = 0;  ///< Its position.
  std::vector<int64_t> first;
  std::vector<int64_t> shape;
};

/// Runs the kernels in place of the simulator. `scalars` has each of the program's, in any order. `memories` has one
/// for each argument, empty for a scalar: the bytes of its flat buffer, with pure outputs poisoned. Those that the
/// kernels write must come back with their final contents. It is not called if a size of 0 leaves nothing to do.
using Launcher = std::function<void(const std::vector<std::pair<ir::Var, Scalar>>& scalars,
                                    std::span<std::vector<uint8_t>> memories)>;

struct RunOptions {
  /// Sizes and scalar parameters by name, each with its value as the user typed it: {"n", "70"}, {"alpha", "0.5"}.
  std::vector<std::pair<std::string, std::string>> values;
  /// By the name of a buffer or of its handle. Their shapes give the sizes that `values` does not.
  std::vector<std::pair<std::string, Array>> inputs;
  /// The buffers or handles whose final contents the caller wants. They are looked up before anything runs.
  std::vector<std::string> outputs;
  /// For a replay: the values of the scalars that are still not given. One that it leaves out gets an arbitrary value.
  std::optional<std::vector<WitnessValue>> witness;
  std::optional<Patch> only;       ///< What to compare, if not all.
  uint64_t seed = 0;               ///< For the inputs that are not given.
  bool has_ties = false;           ///< Whether their floats are to take only a few values, so that many are equal.
  double magnitude = 1;            ///< What their floats are multiplied by.
  bool changes_precision = false;  ///< Whether the schedule gave a buffer another type, so that results may differ.
  /// If there is one, nothing is simulated.
  Launcher launcher;

  int64_t max_bytes = int64_t{4} << 30;  ///< Of simulated memory, both runs together.
  double max_operations = 2e11;          ///< Of each run: some minutes.
  /// A reference of more operations than this runs only for the edges of each output and a seeded sample, where it can.
  /// A simulation does so from ten times as many, unless `outputs` asks for what it writes.
  double sample_operations = 3e8;
  /// Called every few million operations with "simulating" or "running the reference", and the part done, from 0 to 1.
  std::function<void(std::string_view phase, double done)> progress;
};

/// The first wrong element of an output.
struct Mismatch {
  std::string buffer;
  std::vector<int64_t> index;
  std::string expected;
  std::string got;
  int64_t count = 0;          ///< How many of the buffer's elements are wrong,
  int64_t total = 0;          ///< of how many,
  bool is_of_sample = false;  ///< which are only those around it.
};

/// `C[3, 4] is 1.5, but the unscheduled program gives 2 (12 of 65536 elements differ)`, without the count if only
/// one was compared.
std::string to_string(const Mismatch& mismatch);

struct RunResult {
  enum class Status : uint8_t {
    Matches,     ///< Every written argument agrees with the reference.
    Differs,     ///< See `mismatch`.
    Uncompared,  ///< The program ran, but there is no reference; `message` says why.
    Faulted,     ///< The simulation stopped; `diagnostics` has a located error, and there are no outputs.
  };

  Status status = Status::Faulted;
  std::vector<Array> outputs;        ///< One for each of `RunOptions::outputs`.
  std::vector<std::string> written;  ///< The names of the arguments that either side writes, which are those compared.
  int64_t elements = 0;              ///< Their elements,
  int64_t compared = 0;              ///< and how many of those were compared: fewer if that was a sample.
  double seconds = 0;                ///< The processor time of the simulation alone.
  std::vector<std::pair<std::string, std::string>> values;  ///< Each size and scalar, with the value that it had.
  std::optional<Mismatch> mismatch;
  Diagnostics diagnostics;
  std::string message;
};

/// Throws InputError for options that do not fit the program, and for work or memory beyond their limits.
RunResult run(const ir::Function& unscheduled, const lower::Program& program, const RunOptions& options);

}  // namespace heddle::codegen
