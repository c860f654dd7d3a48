// Targets, and the calls that build for them.

#include "analysis/ir/build.h"

#include <array>

#include "analysis/base/text.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/program.h"
#include "analysis/script/tvm/schedule.h"
#include "analysis/script/tvm/spellings.h"
#include "analysis/script/tvm/target.h"
#include "analysis/script/tvm/te_schedule.h"

namespace heddle::tvm {
namespace {

/// The architecture of NVIDIA's tags, by a part of the name. The first that matches counts.
constexpr std::array kTags = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"-b100", "sm_100"},
    {"-h100", "sm_90"},
    {"-a100", "sm_80"},
    {"-a30", "sm_80"},
    {"-a10", "sm_86"},
    {"-a40", "sm_86"},
    {"rtx-a", "sm_86"},
    {"-v100", "sm_70"},
    {"titan-v", "sm_70"},
    {"-t4", "sm_75"},
    {"-l4", "sm_89"},
    {"rtx-20", "sm_75"},
    {"rtx-30", "sm_86"},
    {"rtx-40", "sm_89"},
    {"rtx-50", "sm_120"},
    {"-orin", "sm_87"},
    {"-xavier", "sm_72"},
});

/// What TVM takes for any CUDA target.
constexpr std::array kCudaLimits =
    std::to_array<std::pair<std::string_view, int64_t>>({{"max_num_threads", 1024}, {"thread_warp_size", 32}});

/// The word that follows `key` in "cuda -arch=sm_80" or in `{"arch": "sm_80"}`; empty if there is none.
std::string word_after(std::string_view text, std::string_view key) {
  const size_t found = text.find(key);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + key.size());
  text.remove_prefix(std::min(text.find_first_not_of("\"=: "), text.size()));
  return std::string(text.substr(0, text.find_first_of("\" ,}")));
}

constexpr std::array kCustomOptions = std::to_array<const char*>({"keys", "max_num_threads", "thread_warp_size"});

BuildCall parse_plain_target(std::string_view text) {
  if (text.starts_with("nvidia/")) {
    const auto* const tag = std::find_if(
        kTags.begin(), kTags.end(), [&](const auto& row) { return text.find(row.first) != std::string_view::npos; });
    return {.target = "cuda", .arch = tag == kTags.end() ? "" : std::string(tag->second)};
  }
  const std::string kind = word_after(text, text.starts_with('{') ? "\"kind" : "");
  return {.target = kind, .arch = kind == "cuda" ? word_after(text, "arch") : ""};
}

BuildCall parse_target(std::string_view text) {
  BuildCall target = parse_plain_target(text);
  for (const char* option : kCustomOptions) target.is_customized |= text.find(option) != std::string_view::npos;
  return target;
}

std::string text_under(Interpreter& vm, const python::Dict& dict, const std::string& key) {
  const std::string* text = dict.find(vm, vm.string(key)).value_or(Value()).as_string();
  return text != nullptr ? *text : "";
}

/// Has no kind where the value does not tell.
BuildCall to_target(Invocation& in, std::string_view parameter) {
  const Value value = in.args[parameter];
  if (const auto* target = value.as<TargetValue>()) return target->target;
  if (const std::string* text = value.as_string()) {
    if (text->find(" -") != std::string::npos) use_spelling(in.run, kTargetOptionsInString, in.args.origin(parameter));
    return parse_target(*text);
  }
  const auto* dict = value.as<python::Dict>();
  if (dict == nullptr) return {};
  const std::string kind = text_under(in.vm, *dict, "kind");
  BuildCall target = parse_target(kind.empty() ? text_under(in.vm, *dict, "tag") : kind);
  if (const std::string arch = text_under(in.vm, *dict, "arch"); target.target == "cuda" && !arch.empty()) {
    target.arch = arch;
  }
  for (const char* option : kCustomOptions) target.is_customized |= dict->find(in.vm, in.vm.string(option)).has_value();
  return target;
}

/// Where the call names none: that of the `with` around it, else that of the program, else the CPU.
BuildCall default_target(const Run& run, const ir::Module& module) {
  if (!run.targets.empty()) return run.targets.back();
  for (const ir::Function& function : module.functions) {
    const auto found = function.attrs.find("target");
    if (found != function.attrs.end() && found->second.scalar.is(ir::Op::String)) {
      return parse_target(found->second.scalar.name());
    }
  }
  return {.target = "llvm"};
}

/// What a build gives. It is there, and nothing else is known of it.
class Kernel final : public python::Object {
 public:
  std::string type_name() const override { return "Module"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view) override { return not_run(vm); }
  std::optional<Value> get_item(Interpreter& vm, Value) override { return not_run(vm); }
  std::optional<Value> call(python::Call& call) override { return call.vm.call(not_run(call.vm), call); }

 private:
  static Unknown* not_run(Interpreter& vm) {
    Unknown* unknown = vm.unknown("a built kernel is not run");
    unknown->only_reads = true;
    return unknown;
  }
};

/// The call with its target. Empty inside `pytest.raises`, where whatever is wrong with a build is expected.
std::optional<BuildCall> describe_build(const Invocation& in, const std::optional<BuildCall>& named,
                                        const ir::Module& module) {
  if (in.run.expectations > 0) return {};
  BuildCall build = named.value_or(default_target(in.run, module));
  build.origin = in.call.origin;
  return build;
}

void build_program(Invocation& in, std::string_view program_parameter, const std::optional<BuildCall>& named) {
  Program* program = &program_argument(in, program_parameter, "this build");
  if (const std::string* name = in.args["name"].as_string(); name != nullptr && !program->is_module()) {
    program = program->with_attributes(in.vm, {{"global_symbol", {ir::string_literal(*name)}}});
  }
  program->use();
  in.vm.hazard();
  ScheduleValue* schedule = program->snapshot.schedule;
  if (program->snapshot.steps) schedule->built(*program->snapshot.steps);
  if (std::optional<BuildCall> build = describe_build(in, named, program->history().initial)) {
    const bool has_barrier = in.run.passes.global_barrier;
    if (has_barrier) in.run.not_checked("this build", *in.run.opaque("a barrier between blocks is not modelled"));
    in.run.add_subject({.history = program->history(),
                        .origin = schedule != nullptr ? schedule->origin() : program->origin(),
                        .has_schedule = schedule != nullptr,
                        .build = std::move(build),
                        .partial = has_barrier,
                        .faulty = program->snapshot.faulty});
  }
}

Value build_for(Invocation& in, std::string_view program_parameter, std::string_view target_parameter) {
  const std::optional<BuildCall> named =
      in.has(target_parameter) ? std::optional(to_target(in, target_parameter)) : std::nullopt;
  if (const Value inputs = in.args[program_parameter]; is_te_input(inputs)) {
    build_te_input(in, inputs, describe_build(in, named, {}));
  } else {
    build_program(in, program_parameter, named);
  }
  auto* kernel = in.vm.make<Kernel>();
  in.vm.touch(*kernel);  // A loop that builds is not idle.
  return kernel;
}

/// The second argument was the list of arguments until 0.19, and has been the target since.
Value build(Invocation& in) {
  const bool has_second = in.call.positional.size() > 1;
  const Value second = in.args["args"];
  const bool is_target =
      second.as_string() != nullptr || second.as<TargetValue>() != nullptr || second.as<python::Dict>() != nullptr;
  const std::string_view program = in.has("mod") ? "mod" : "inputs";
  if (second.as_sequence() != nullptr || (has_second && !is_target && in.has("target"))) {
    use_spelling(in.run, kBuildWithArguments, in.args.origin("args"));
    return build_for(in, program, "target");
  }
  if (!has_second || in.args.find("target") != nullptr) return build_for(in, program, "target");
  if (is_target) in.run.releases.narrow(find_spelling(kBuildWithTargetSecond)->releases);
  return build_for(in, program, in.run.releases.newest_is_since(20) ? "args" : "target");
}

/// Of TensorIR it gives nothing that is followed, and leaves the program as it is.
Value lower(Invocation& in) {
  const Value input = in.args[in.has("sch") ? "sch" : "inp"];
  if (auto* schedule = input.as<TeScheduleValue>()) return lower_schedule(in, *schedule);
  Unknown* lowered =
      input.unknown() != nullptr ? in.vm.derive(*input.unknown()) : in.vm.unknown("tvm.lower is not modelled");
  lowered->only_reads = true;
  return lowered;
}

/// The limits that TVM gives to "cuda" and to NVIDIA's tags, unless the script sets options other than the
/// architecture.
Value attributes_of(Interpreter& vm, Value written, const BuildCall& target) {
  if (const auto* other = written.as<TargetValue>()) return other->attributes;
  const std::string* text = written.as_string();
  const auto* dict = written.as<python::Dict>();
  const bool is_tag = text != nullptr && text->starts_with("nvidia/") &&
                      text->find_first_of(" ") == std::string::npos && text->find("jetson") == std::string::npos &&
                      !target.arch.empty();
  const bool is_plain = text != nullptr ? *text == "cuda" || *text == "cuda -arch=" + target.arch
                                        : dict != nullptr && text_under(vm, *dict, "kind") == "cuda" &&
                                              dict->entries().size() == (target.arch.empty() ? 1 : 2);
  if (!is_tag && !is_plain) return {};
  python::Dict* attributes = vm.dict();
  const auto set = [&](const char* name, Value value) { attributes->insert(vm, vm.string(name), value); };
  set("arch", target.arch.empty() ? vm.unknown("the GPU decides the architecture") : vm.string(target.arch));
  set("max_num_threads", Value::integer(1024));
  set("thread_warp_size", Value::integer(32));
  if (!is_tag) return attributes;
  set("max_threads_per_block", Value::integer(1024));
  set("max_shared_memory_per_block", Value::integer(49152));
  set("registers_per_block", Value::integer(65536));
  set("l2_cache_size_bytes", vm.unknown("the size of the L2 cache is not modelled"));
  return attributes;
}

Value make_target(Invocation& in) {
  const std::string_view parameter = in.has("target") ? "target" : "tag_or_str_or_dict";
  auto* made = in.vm.make<TargetValue>(to_target(in, parameter));
  made->attributes = attributes_of(in.vm, in.args[parameter], made->target);
  return made;
}

Value cuda_target(Invocation& in) {
  const std::string* arch = in.args["arch"].as_string();
  const std::string* options = in.args["options"].as_string();
  return in.vm.make<TargetValue>(BuildCall{
      .target = "cuda", .arch = arch != nullptr ? *arch : word_after(options != nullptr ? *options : "", "arch")});
}

/// A function that nothing calls may be meant for any target.
Value current_target(Invocation& in) {
  if (in.run.targets.empty()) unmodelled(in.vm, "the current target outside any \"with target\"");
  return in.vm.make<TargetValue>(in.run.targets.back());
}

constexpr std::array kBuildBindings = std::to_array<Binding>({
    {"tvm.build(inputs=, args=, target=, target_host=, *rest, mod=, name=, binds=, **options)", build},
    {"tvm.lower(inp=, args=, name=, binds=, simple_mode=, *, sch=)", lower},
    {"tvm.compile(mod, target=, *rest, **options)", [](Invocation& in) { return build_for(in, "mod", "target"); }},
    {"tvm.target.Target(target=, host=, *, tag_or_str_or_dict=, **options)", make_target},
    {"tvm.target.Target.current(allow_none=)", current_target},
    {"T.target(target=, host=, **options)", make_target},
    {"tvm.target.cuda(model=, arch=, options=)", cuda_target},
});

}  // namespace

std::span<const Binding> build_bindings() { return kBuildBindings; }

std::optional<Value> TargetValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "kind" && !target.target.empty()) {
    return vm.make<Record>("TargetKind", Record::Fields{{"name", vm.string(target.target)}});
  }
  if (name == "target_name" && !target.target.empty()) return vm.string(target.target);
  const bool is_plain_cuda = target.target == "cuda" && !target.is_customized;
  if (name == "keys" && is_plain_cuda) return vm.list({vm.string("cuda"), vm.string("gpu")});
  for (const auto& [limit, value] : kCudaLimits) {
    if (name == limit && is_plain_cuda) return Value::integer(value);
  }
  if (name == "arch" && !target.arch.empty()) return vm.string(target.arch);
  if (name == "attrs" && !attributes.is_none()) return attributes;
  if (name == "max_num_threads" || name == "thread_warp_size") {
    if (const auto* limits = attributes.as<python::Dict>()) return limits->find(vm, vm.string(std::string(name)));
  }
  if (name == "with_host") return vm.function("with_host", [this](python::Call&) -> Value { return this; });
  return {};
}

std::optional<Value> TargetValue::enter(Interpreter& vm) {
  Run::of(vm).targets.push_back(target);
  return this;
}

python::Truth TargetValue::exit(Interpreter& vm, const python::Exception*) {
  if (std::vector<BuildCall>& open = Run::of(vm).targets; !open.empty()) open.pop_back();
  return false;
}

}  // namespace heddle::tvm
