#include "codegen/inspect.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"
#include "codegen/effects.h"
#include "codegen/sim/arguments.h"
#include "codegen/sim/shadow.h"
#include "codegen/sim/simulate.h"
#include "codegen/sim/slice.h"
#include "codegen/sim/specialize.h"

namespace heddle::codegen {
namespace {

using sim::Memory;
using sim::Shadow;
using sim::Storage;

/// Single elements are compared first, if comparing all would take more than one part in this many of the limit.
constexpr double kSliceShare = 4;

/// The same bits for the same seed, unlike those of its neighbours.
uint64_t scramble(uint64_t seed) {
  constexpr uint64_t kOddBits = 0x9e37'79b9'7f4a'7c15;
  for (int round = 0; round < 3; ++round) seed = ((seed + 1) ^ (seed >> 31)) * kOddBits;
  return seed;
}

/// `C[3, 4]`, from an offset in the memory of `C`. The offset itself, if the buffer's strides do not tell its indices.
std::string element_name(const ir::Buffer& buffer, const sim::Bindings& bindings, int64_t offset) {
  const auto is_fixed = [&](const ir::Expr& expr) { return sim::try_evaluate(expr, bindings).value_or(0) > 0; };
  std::vector<int64_t> indices;
  if (llvm::all_of(buffer->shape, is_fixed) && llvm::all_of(buffer->strides, is_fixed)) {
    const sim::Layout layout(buffer, bindings);
    int64_t rest = offset - layout.offset;
    for (const int64_t stride : layout.strides) {
      indices.push_back(rest / stride);
      rest %= stride;
    }
    if (std::is_sorted(layout.strides.rbegin(), layout.strides.rend()) && rest == 0) {
      return concat(buffer->name, "[", indices.empty() ? "()" : join(indices, ", "), "]");
    }
  }
  return concat("element ", offset, " of ", quote(buffer->name));
}

bool launches_threads(const ir::Stmt& stmt) {
  const auto* loop = stmt.as<ir::For>();
  const std::optional<ir::ThreadAxis> axis = loop != nullptr ? thread_axis_of(*loop) : std::nullopt;
  return axis && axis->level != ir::ThreadLevel::Virtual;
}

bool allocates_unsized_shared(const ir::Stmt& stmt) {
  const auto* allocate = stmt.as<ir::Allocate>();
  return allocate != nullptr && lower::is_shared(allocate->buffer) && !lower::span_of(allocate->buffer).as_int();
}

/// Lowering moves global buffers out of their loops, which hides that one iteration does not need another's.
lower::Program as_one_kernel(const ir::Function& placed) {
  lower::Views views;
  lower::Program program = lower::declare_program(placed, {}, views);
  lower::Kernel kernel{.body = lower::redirect(placed.body, views), .origin = placed.origin};
  for (const lower::Argument& argument : program.arguments) {
    if (argument.flat.defined()) kernel.buffers.push_back(argument.flat);
  }
  program.kernels = {std::move(kernel)};
  return program;
}

RunResult run_within_limits(const ir::Function& unscheduled, const lower::Program& program, RunOptions options) {
  options.sample_operations = HUGE_VAL;  // A sample that matches would pass for a clean run.
  try {
    return run(unscheduled, program, options);
  } catch (const InputError& error) {
    throw sim::Inconclusive(error.what());
  }
}

class Inspector {
 public:
  Inspector(const ir::Function& placed, const lower::Program& program, bool has_kernels, const InspectOptions& options)
      : placed_(placed),
        program_(program),
        has_kernels_(has_kernels),
        options_(options),
        witness_(options.run.witness.value_or(std::vector<WitnessValue>())),
        data_(placed.body, options.run),
        has_threads_(ir::contains(placed.body, launches_threads)),
        has_barriers_(ir::contains(placed.body, [](const ir::Stmt& stmt) { return stmt.as<ir::Barrier>(); })) {}

  Inspection inspect(const ir::Function& unscheduled) && {
    attempt("its arguments", [&] { read_arguments(); });
    if (!inspection_.gaps.empty()) return std::move(inspection_);
    const std::vector<ir::Var> sizes = sizes_of(program_);
    const bool is_empty = llvm::any_of(bindings_, [&](const auto& bound) {
      return bound.second.integer == 0 && llvm::is_contained(sizes, bound.first);
    });
    if (!is_empty) watch();
    if (!has_kernels_ || !options_.compares) return std::move(inspection_);
    // A witness says where to look.
    const double few = witness_.empty() ? options_.run.max_operations / kSliceShare : options_.sample_operations;
    if (operations_ > few) try_sample([&] { compare_elements(unscheduled); });
    attempt("the result", [&] { compare(unscheduled); });
    return std::move(inspection_);
  }

 private:
  /// Does the work unless a fault has shown, and notes how it ends.
  void attempt(std::string_view what, llvm::function_ref<void()> work) {
    if (inspection_.fault) return;
    try {
      std::optional<Diagnostic> fault = catch_fault(program_.origin, work);
      if (fault && fault->rule == kUnsupported) throw sim::Inconclusive(fault->message);
      inspection_.fault = std::move(fault);
    } catch (const sim::Inconclusive& reason) {
      inspection_.gaps.push_back(concat(what, " could not be checked: ", reason.what()));
    }
  }

  void read_arguments() {
    for (const std::string& name : options_.run.outputs) sim::find_buffer(program_, name);
    bindings_ = sim::bind_scalars(program_, options_.run);
    for (const auto& [var, value] : bindings_)
      inspection_.values.emplace_back(var.name(), to_string(value, var.type()));
    inputs_.resize(program_.arguments.size());
    for (const auto& [name, array] : options_.run.inputs) {
      const size_t position = sim::find_buffer(program_, name);
      const sim::Layout layout(program_.arguments[position].declared.buffer, bindings_);
      sim::check_input(name, array, layout);
      inputs_[position].resize(static_cast<size_t>(layout.bytes()));
      layout.scatter(array, inputs_[position]);
    }
  }

  /// What stands outside every bound loop is run by the host.
  static void refuse_host_work(const ir::Stmt& stmt) {
    if (launches_threads(stmt)) return;
    const auto* store = stmt.as<ir::Store>();
    const auto is_global = [](const ir::Buffer& buffer) {
      return ir::parse_storage(buffer->scope) == ir::Storage::Global;
    };
    const auto loads_global = [&](const ir::Expr& expr) { return expr.is(ir::Op::Load) && is_global(expr.buffer()); };
    if (store != nullptr && (is_global(store->buffer) || ir::contains(store->value, loads_global))) {
      throw Fault({.rule = "unbound-kernel",
                   .message = "the host would run this, and it cannot reach the GPU's memory",
                   .origin = stmt.origin()});
    }
    ir::for_each_child(stmt, refuse_host_work);
  }

  /// A kernel without threads keeps shared memory of symbolic size in the workspace, where it would escape the limit.
  void check_launches_at_sizes() const {
    if (program_.workspace.empty()) return;
    for (const lower::Kernel& kernel : sim::lower_at(placed_, bindings_).value_or(lower::Program()).kernels) {
      sim::check_launch(sim::compile_kernel(kernel, bindings_), *options_.arch);
    }
  }

  void watch() {
    if (options_.must_bind) attempt("the launches", [&] { refuse_host_work(placed_.body); });
    if (options_.arch != nullptr && ir::contains(placed_.body, allocates_unsized_shared)) {
      attempt("the launches", [&] { check_launches_at_sizes(); });
    }
    std::optional<sim::Code> loops;
    attempt("the loops", [&] { loops = sim::compile_placed(placed_, bindings_); });
    operations_ = loops ? loops->operations : 0;
    attempt("the kernels", [&] {
      std::vector<sim::KernelCode> kernels;
      for (const lower::Kernel& kernel : program_.kernels) {
        kernels.push_back(sim::compile_kernel(kernel, bindings_, /*is_watched=*/true));
        operations_ = std::max(operations_, cost_of(kernels.back()).operations);
        if (options_.arch != nullptr) sim::check_launch(kernels.back(), *options_.arch);
      }
      kernels_ = std::move(kernels);
    });
    if (operations_ > options_.sample_operations) {
      try_sample([&] { run_loops(sim::compile_placed(placed_, bindings_, &witness_), true); });
      try_sample([&] { run_kernels(true); });
    }
    if (operations_ > options_.max_operations) {
      inspection_.gaps.emplace_back("at these sizes, only a sample of it was run under shadow memory");
      return;
    }
    if (loops) attempt("the loops", [&] { run_loops(*loops, false); });
    attempt("the kernels", [&] { run_kernels(false); });
  }

  /// A sample can show a fault, but its end says nothing.
  void try_sample(llvm::function_ref<void()> work) {
    const size_t gaps = inspection_.gaps.size();
    attempt("a sample", work);
    inspection_.gaps.resize(gaps);
    if (inspection_.fault && inspection_.fault->rule == "runaway-loop") inspection_.fault.reset();
  }

  sim::Meter meter(bool is_sample, double estimate) const {
    const auto report = [this, estimate](double spent) {
      if (options_.run.progress) options_.run.progress("under shadow memory", std::min(1.0, spent / estimate));
    };
    return {is_sample ? options_.sample_operations : options_.run.max_operations, report};
  }

  /// The threads of the placed function run one after another, without the barriers that lowering adds. What they
  /// would hand each other is unknown here, and left to the run of the kernels.
  void run_loops(const sim::Code& code, bool is_sample) {
    const auto furnish = [&](const Memory& memory, Storage& storage) {
      describe(memory, storage);
      const ir::Storage scope = ir::parse_storage(memory.buffer->scope).value_or(ir::Storage::Global);
      storage.is_in_step =
          scope == ir::Storage::Shared || scope == ir::Storage::Warp || (has_barriers_ && scope == ir::Storage::Global);
      if (!memory.is_private && !code.stores_to(memory)) return;
      if (is_sample || (has_threads_ && storage.is_in_step)) {
        storage.known_from = sim::kUnknown;
      } else if (has_threads_ && memory.is_private) {
        storage.known_from = 1;
      }
    };
    Shadow::watch(options_.run.max_bytes, furnish, [&](Shadow& shadow) {
      sim::Meter counted = meter(is_sample, code.operations);
      sim::Thread(code, {}, &shadow).resume(counted);
      shadow.check_results();
    });
  }

  void run_kernels(bool is_sample) {
    double operations = 0;
    for (const sim::KernelCode& kernel : kernels_) operations += cost_of(kernel).operations;
    const auto furnish = [&](const Memory& memory, Storage& storage) { describe(memory, storage); };
    Shadow::watch(options_.run.max_bytes, furnish, [&](Shadow& shadow) {
      sim::Meter counted = meter(is_sample, operations);
      for (const sim::KernelCode& kernel : kernels_) {
        // Half of the sample's work is shared out; the rest is for a kernel whose one block is over its share.
        const double share = options_.sample_operations / 2 / static_cast<double>(kernels_.size());
        sim::launch(kernel, shadow, counted, witness_, is_sample ? share : HUGE_VAL);
      }
      shadow.check_results();
    });
  }

  void describe(const Memory& memory, Storage& storage) const {
    const auto argument = llvm::find_if(program_.arguments, [&](const lower::Argument& each) {
      return each.flat == memory.buffer || each.declared.buffer == memory.buffer;
    });
    const ir::Buffer declared = argument != program_.arguments.end() ? argument->declared.buffer : ir::Buffer();
    storage.name = [this, memory, declared](int64_t offset) {
      return element_name(declared.defined() ? declared : shaped_like(memory), bindings_, offset);
    };
    if (!declared.defined()) return;
    const auto position = static_cast<uint64_t>(argument - program_.arguments.begin());
    const uint64_t seed = scramble(scramble(options_.run.seed) + position);
    storage.contents = [this, &given = inputs_[position], seed, type = declared->type.element()](int64_t index) {
      if (index < std::ssize(given) / type.bytes()) return read_element(given.data(), index, type);
      return data_.value(scramble(seed + index), type);
    };
  }

  /// The placed buffer that a kernel's flat one stands for, if it has the same elements.
  ir::Buffer shaped_like(const Memory& memory) const {
    ir::Buffer found = memory.buffer;
    ir::walk(placed_.body, [&](const ir::Stmt& stmt) {
      const auto* allocate = stmt.as<ir::Allocate>();
      if (allocate == nullptr || allocate->buffer->name != memory.buffer->name) return;
      const ir::Expr length = lower::flat_view(allocate->buffer).target->shape[0];
      if (sim::try_evaluate(length, bindings_) == memory.elements) found = allocate->buffer;
    });
    return found;
  }

  void compare(const ir::Function& unscheduled) {
    const RunResult& result = inspection_.result = run_within_limits(unscheduled, program_, options_.run);
    if (result.status == RunResult::Status::Uncompared && options_.needs_reference)
      throw sim::Inconclusive(result.message);
    if (result.status == RunResult::Status::Faulted) throw Fault(result.diagnostics.front());
    if (result.mismatch) report(*result.mismatch);
  }

  /// Of each argument that is written: the witness's element or else the first, the last, and one in between.
  std::vector<Patch> telling_elements(const ir::Function& unscheduled) const {
    std::vector<Patch> elements;
    const Effects effects(unscheduled.body);
    for (size_t position = 0; position < std::min(unscheduled.params.size(), program_.arguments.size()); ++position) {
      const ir::Buffer& buffer = program_.arguments[position].declared.buffer;
      if (!buffer.defined() || !effects.of(unscheduled.params[position].buffer).written) continue;
      const std::vector<int64_t> shape = sim::Layout(buffer, bindings_).shape;
      std::vector own(3, Patch{position, {}, std::vector<int64_t>(shape.size(), 1)});
      for (const int64_t extent : shape) {
        const std::string name = concat(buffer->name, ".axis", own[0].first.size());
        const auto given = llvm::find_if(witness_, [&](const WitnessValue& each) { return each.name == name; });
        own[0].first.push_back(given != witness_.end() ? std::clamp<int64_t>(given->value, 0, extent - 1) : 0);
        own[1].first.push_back(extent - 1);
        own[2].first.push_back(static_cast<int64_t>(scramble(own[2].first.size()) % extent));
      }
      llvm::append_range(elements, own);
    }
    return elements;
  }

  void compare_elements(const ir::Function& unscheduled) const {
    RunOptions options = options_.run;
    const lower::Program program = has_threads_ || has_barriers_ ? program_ : as_one_kernel(placed_);
    for (const Patch& element : telling_elements(unscheduled)) {
      const std::optional<ir::Function> function = sim::slice(unscheduled, bindings_, element);
      const std::optional<lower::Program> kernels = function ? sim::slice(program, bindings_, element) : std::nullopt;
      if (!kernels) continue;
      options.only = element;
      const RunResult result = run_within_limits(*function, *kernels, options);
      if (result.mismatch) report(*result.mismatch);
    }
  }

  [[noreturn]] void report(const Mismatch& mismatch) const {
    const ir::Buffer& output = program_.arguments[sim::find_buffer(program_, mismatch.buffer)].declared.buffer;
    throw Fault({.rule = "changes-result", .message = to_string(mismatch), .origin = output->origin});
  }

  const ir::Function& placed_;
  const lower::Program& program_;
  bool has_kernels_;
  const InspectOptions& options_;
  std::vector<WitnessValue> witness_;
  sim::RandomData data_;
  bool has_threads_;
  bool has_barriers_;
  sim::Bindings bindings_;
  std::vector<sim::Bytes> inputs_;  ///< For each argument; empty unless it is given.
  std::vector<sim::KernelCode> kernels_;
  double operations_ = 0;  ///< Of the placed function or of a kernel, whichever is most.
  Inspection inspection_;
};

}  // namespace

Inspection inspect(const ir::Function& unscheduled, const lower::Lowered& lowered, const InspectOptions& options) {
  const std::string reason = lowered.diagnostics.empty() ? "Heddle could not lower it" : lowered.diagnostics[0].message;
  if (!lowered.placed) return {.gaps = {reason}};
  if (const std::optional<lower::Program>& program = lowered.program ? lowered.program : lowered.faulty) {
    return Inspector(*lowered.placed, *program, true, options).inspect(unscheduled);
  }
  try {
    lower::Views views;
    const lower::Program arguments = lower::declare_program(*lowered.placed, {}, views);
    Inspection inspection = Inspector(*lowered.placed, arguments, false, options).inspect(unscheduled);
    if (inspection.fault) return inspection;
    const std::optional<lower::Program> special =
        inspection.gaps.empty() ? sim::lower_at(*lowered.placed, sim::bind_scalars(arguments, options.run))
                                : std::nullopt;
    if (special) return Inspector(*lowered.placed, *special, true, options).inspect(unscheduled);
    inspection.gaps.push_back("its kernels could not be checked: " + reason);
    return inspection;
  } catch (const lower::Refusal& refusal) {
    return {.gaps = {refusal.what()}};
  }
}

}  // namespace heddle::codegen
