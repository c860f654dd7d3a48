#include "tests/codegen/host.h"

#include <cmath>
#include <fstream>
#include <map>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "analysis/base/text.h"
#include "codegen/scalar.h"
#include "tests/codegen/host/translate.h"

namespace heddle::codegen::test {
namespace {

using Json = nlohmann::json;

std::string prefix_of(size_t position) { return concat("run", position, '_'); }

/// A user of the manifest, as docs/kernels.md describes it. host/job.h reads what this writes.
class Job {
 public:
  explicit Job(const Folder& folder) : folder_(folder) {}

  void add_scalar(const std::string& id, ir::Type type, Scalar value) {
    std::vector<uint8_t> bytes(type.bytes());
    write_element(bytes.data(), 0, type, value);
    scalars_[id] = value.integer;
    add(id, bytes, 0, false);
  }

  void add(const std::string& id, const std::vector<uint8_t>& bytes, int offset = 0, bool is_buffer = true) {
    folder_.write(concat(positions_.size()), {bytes.begin(), bytes.end()});
    positions_.emplace(id, positions_.size());
    values_ += concat(bytes.size(), ' ', offset, is_buffer ? " 1\n" : " 0\n");
  }

  void launch(const std::string& prefix, const Json& kernel) {
    launches_ += prefix + kernel["symbol"].get<std::string>();
    for (const char* level : {"grid", "block"}) {
      for (const Json& extent : kernel[level]) launches_ += concat(' ', evaluate(extent));
    }
    launches_ += concat(' ', evaluate(kernel["dynamic_shared_bytes"]), ' ', kernel["parameters"].size());
    for (const Json& id : kernel["parameters"]) launches_ += concat(' ', positions_.at(id));
    launches_ += '\n';
  }

  void run() const {
    folder_.write("job", concat(positions_.size(), '\n', values_, launches_));
    folder_.shell("./kernels < job");
  }

  void read(const std::string& id, std::vector<uint8_t>& bytes) const {
    std::ifstream(concat(folder_.path(), '/', positions_.at(id)), std::ios::binary)
        .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  }

  int64_t evaluate(const Json& formula) const {
    if (formula.is_number()) return formula;
    if (formula.is_string()) return scalars_.at(formula);
    const int64_t a = evaluate(formula[1]);
    const int64_t b = evaluate(formula[2]);
    const int64_t rest = b > 0 ? (a % b + b) % b : 0;
    const std::map<std::string, int64_t> results = {
        {"add", a + b},      {"sub", a - b},          {"mul", a * b},         {"floor_div", b > 0 ? (a - rest) / b : 0},
        {"floor_mod", rest}, {"min", std::min(a, b)}, {"max", std::max(a, b)}};
    return results.at(formula[0]);
  }

 private:
  const Folder& folder_;
  std::map<std::string, int64_t> scalars_;
  std::map<std::string, size_t> positions_;
  std::string values_;
  std::string launches_;
};

bool is_close(Scalar a, Scalar b, ir::Type type) {
  if (!type.is_float()) return a.integer == b.integer;
  if (!std::isfinite(a.real)) return a.real == b.real || (std::isnan(a.real) && std::isnan(b.real));
  return std::fabs(a.real - b.real) <= (type.bits > 16 ? 4 * spacing(a.real, type) : 0);
}

}  // namespace

Host::Host(std::vector<const lower::Program*> programs, const std::function<void(std::string&)>& edit)
    : programs_(std::move(programs)) {
  std::string source = concat(kHostIncludes, "#include \"tests/codegen/host/job.h\"\n");
  for (const lower::Program* program : programs_) {
    Build built = build_source(*program);
    if (!built.diagnostics.empty()) throw std::runtime_error(concat(program->name, ": ", built.diagnostics[0].message));
    if (edit) edit(built.files[0].bytes);
    source += host_kernels(built.files[0].bytes, prefix_of(manifests_.size()));
    manifests_.push_back(built.files[2].bytes);
  }
  folder_.write("kernels.cpp", source);
  folder_.shell(concat(HEDDLE_CXX " ", kHostFlags, " -fsanitize=address -rdynamic",
                       " -I'" HEDDLE_SOURCE_DIR "' kernels.cpp -ldl -o kernels"));
}

Launcher Host::launcher(size_t position, Pointers pointers) const {
  return [this, position, pointers](const std::vector<std::pair<ir::Var, Scalar>>& scalars,
                                    std::span<std::vector<uint8_t>> memories) {
    const lower::Program& program = *programs_[position];
    const Json manifest = Json::parse(manifests_[position]);
    Job job(folder_);
    std::vector<std::pair<std::string, std::vector<uint8_t>*>> buffers;
    for (const Json& argument : manifest["arguments"]) {
      const std::string name = argument["name"];
      for (const auto& [var, value] : scalars) {
        if (argument["kind"] != "buffer" && var.name() == name) job.add_scalar(argument["id"], var.type(), value);
      }
      for (size_t i = 0; argument["kind"] == "buffer" && i < memories.size(); ++i) {
        const ir::Buffer& flat = program.arguments[i].flat;
        if (flat.defined() && flat->name == name) {
          buffers.emplace_back(argument["id"], &memories[i]);
          job.add(argument["id"], memories[i],
                  pointers == Pointers::BarelyAligned ? argument["alignment"].get<int>() : 0);
        }
      }
    }
    for (const Json& buffer : manifest["workspace"]["buffers"]) {
      job.add(buffer["id"], std::vector<uint8_t>(job.evaluate(buffer["bytes"]), UINT8_MAX));
    }
    for (const Json& kernel : manifest["kernels"]) job.launch(prefix_of(position), kernel);
    job.run();
    for (const auto& [id, memory] : buffers) job.read(id, *memory);
  };
}

void expect_same_on_host(const Pair& pair, RunOptions options) {
  const RunResult first = pair.run(options);
  ASSERT_EQ(first.status, RunResult::Status::Matches)
      << (first.diagnostics.empty() ? first.message : first.diagnostics[0].message)
      << (first.mismatch ? to_string(*first.mismatch) : "");
  const Host host({&pair.program});
  options.outputs = first.written;
  expect_as_simulated(pair, std::move(options), host.launcher(0));
}

void expect_as_simulated(const Pair& pair, RunOptions options, Launcher launcher) {
  options.launcher = nullptr;
  const RunResult simulated = pair.run(options);
  ASSERT_EQ(simulated.outputs.size(), options.outputs.size());
  options.launcher = std::move(launcher);
  const RunResult compiled = pair.run(options);
  for (size_t output = 0; output < options.outputs.size(); ++output) {
    const Array& array = simulated.outputs[output];
    for (int64_t i = 0; i < array.size(); ++i) {
      const Scalar expected = read_element(array.bytes.data(), i, array.type);
      const Scalar got = read_element(compiled.outputs.at(output).bytes.data(), i, array.type);
      if (is_close(expected, got, array.type)) continue;
      ADD_FAILURE() << options.outputs[output] << " at " << i << ": simulated " << to_string(expected, array.type)
                    << ", compiled " << to_string(got, array.type);
      break;
    }
  }
}

}  // namespace heddle::codegen::test
