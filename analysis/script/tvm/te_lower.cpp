// The functions that make a TE schedule, and those that take a whole one: InferBound, lower and build.

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/te_schedule.h"
#include "analysis/script/tvm/te_values.h"
#include "analysis/te/bounds.h"

namespace heddle::tvm {
namespace {

using Effect = Followed::Effect;

constexpr uint64_t kStepsPerStage = 500;

Value create_schedule(Invocation& in) {
  std::vector<const te::Operation*> outputs;
  try {
    for (const Value item : in.list("ops")) {
      if (as_tensor(item) != nullptr) {
        mistake(in.vm, "invalid-argument", "create_schedule takes operations, not tensors", in.args.origin("ops"),
                concat("pass the \"op\" of ", quote(as_tensor(item)->buffer()->name)));
      }
      outputs.push_back(as_operation(known(item)));
      if (outputs.back() == nullptr) in.wrong("ops", item, "operations");
    }
  } catch (const Unmodelled& failure) {
    in.run.not_analyzed("this schedule", *failure.cause);
    throw;
  }
  auto* created = in.vm.make<TeScheduleValue>(te::Schedule(in.run.tensors, outputs, in.call.origin), in.call.origin);
  in.vm.count_steps(kStepsPerStage * created->state.size());
  in.vm.touch(*created);  // A loop that makes schedules is not idle.
  in.run.changed(*created);
  return created;
}

TeScheduleValue& schedule_argument(const Invocation& in) {
  auto* schedule = in["sch"].as<TeScheduleValue>();
  if (schedule == nullptr) in.wrong("sch", in["sch"], "a TE schedule");
  return *schedule;
}

/// Whether it reads each tensor at exactly its own axes.
bool is_elementwise(const te::Operation& op) {
  const auto is_own = [](const ir::Expr& index, const te::Axis& axis) { return index.same(axis.var); };
  const auto is_moved = [&](const ir::Expr& part) {
    return part.is(ir::Op::Load) &&
           !std::equal(part.operands().begin(), part.operands().end(), op.axes.begin(), op.axes.end(), is_own);
  };
  return std::none_of(op.values.begin(), op.values.end(),
                      [&](const ir::Expr& value) { return ir::contains(value, is_moved); });
}

/// Inlines each computation that reduces nothing, is no output, and has not been scheduled.
template <bool OnlyElementwise>
Value inline_all(Invocation& in) {
  TeScheduleValue& schedule = schedule_argument(in);
  for (const te::StageId id : std::vector(schedule.state.stages())) {
    const te::Stage& stage = schedule.state[id];
    if (stage.op->kind == te::OperationKind::Compute && !stage.op->reduction && !stage.is_output &&
        stage.leaves == stage.axes && stage.attachment.kind == te::Attachment::Kind::Root &&
        (!OnlyElementwise || is_elementwise(*stage.op))) {
      in.vm.call(*schedule.bind(in.vm, te_stage_methods(), "Stage", "compute_inline", id));
    }
  }
  return {};
}

/// The function stays as it is, whether this decorates it with a name or without.
Value register_workload(Invocation& in) {
  if (in.has("f") || in.args["func_name"].as_string() == nullptr) return in.args[in.has("f") ? "f" : "func_name"];
  return method(in.vm, "register(function)", [](const Invocation& use) { return use.args["function"]; });
}

// Bounds.

/// What `InferBound` gives.
class BoundsValue final : public python::Object {
 public:
  explicit BoundsValue(te::Bounds bounds) : bounds_(std::move(bounds)) {}

  std::string type_name() const override { return "Map"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    return opaque_attribute(vm, *this, name);
  }
  std::optional<Value> get_item(Interpreter& vm, Value index) override {
    return attempt(vm, [&] {
      if (const std::optional<ir::Range> range = find(known(index))) return wrap(vm, *range);
      unmodelled(vm, "the bound of what is no axis of a stage");
    });
  }
  std::optional<python::Truth> contains(Interpreter& vm, Value item) override {
    if (find(item)) return true;
    return Run::of(vm).opaque("the axes that have no bound are not modelled");
  }

 private:
  std::optional<ir::Range> find(Value key) const {
    return key.as<AxisValue>() != nullptr ? bounds_.find(key.as<AxisValue>()->axis) : std::nullopt;
  }

  te::Bounds bounds_;
};

void remember_signs(Run& run, const te::Bounds& bounds) {
  for (const te::StageBounds& stage : bounds.stages) {
    for (const te::AxisBound& bound : stage.axes) {
      run.least_values[bound.axis.var] = bound.range.min.is_int(0) ? std::optional(0) : std::nullopt;
    }
  }
  for (const te::StageBounds& stage : bounds.stages) {
    for (const te::AxisBound& bound : stage.axes) {
      for (const ir::Var& size : ir::vars_of(bound.range.extent)) run.least_values.emplace(size, 1);
    }
  }
}

Value infer_bound(Invocation& in) {
  TeScheduleValue& schedule = schedule_argument(in);
  return schedule.engage(in.vm, Effect::Reads, [&]() -> Value {
    in.vm.count_steps(kStepsPerStage * schedule.state.size());
    te::Bounds bounds = te::infer_bounds(schedule.state);
    if (!bounds.errors.empty() && in.run.may_catch()) schedule.built(nullptr);
    raise_first(in.vm, bounds.errors);
    remember_signs(in.run, bounds);
    return in.vm.make<BoundsValue>(std::move(bounds));
  });
}

// Lowering and building.

/// What `tvm.lower` gives. TVM's passes have been over it, so nothing is known of its statements.
class LoweredValue final : public python::Object {
 public:
  LoweredValue(TeScheduleValue& owner, TeLowering made) : schedule(owner), lowering(std::move(made)) {}

  std::string type_name() const override { return "IRModule"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    Value member = opaque_attribute(vm, *this, name);
    if (name.starts_with("update")) lost_ = member.unknown();
    return member;
  }
  std::optional<Value> get_item(Interpreter& vm, Value) override { return opaque_attribute(vm, *this, "functions"); }
  bool set_item(Interpreter& vm, Value, Value) override {
    lost_ = Run::of(vm).opaque("this change to a module is not modelled");
    return true;
  }

  TeScheduleValue& schedule;
  const TeLowering lowering;
};

te::Parameter parameter_of(const Invocation& in, std::string_view list, Value item) {
  const auto* scalar = known(item).as<ExprValue>();
  if (scalar != nullptr && scalar->expr.is(ir::Op::Var)) return scalar->expr.var();
  if (const auto* buffer = item.as<BufferValue>()) return buffer->storage;
  if (as_tensor(item) == nullptr) in.wrong(list, item, "tensors, buffers and variables");
  return *as_tensor(item);
}

std::vector<te::Parameter> parameters_of(const Invocation& in, std::string_view list = "args") {
  if (in[list].as_sequence() == nullptr) in.wrong(list, in[list], "the list of the function's arguments");
  std::vector<te::Parameter> parameters;
  for (const Value item : in.list(list)) parameters.push_back(parameter_of(in, list, item));
  return parameters;
}

/// `tvm.lower` leaves a scalar free that is not among the arguments; here it becomes a further one. A build needs all.
TeLowering lower(Invocation& in, TeScheduleValue& schedule, bool builds) {
  // A name that is not known changes nothing that is checked.
  const std::string* name = in.args["name"].as_string();
  const std::string fallback = builds ? "default_function" : "main";
  const te::Signature signature =
      te::make_signature(name != nullptr ? *name : fallback, parameters_of(in), binds_argument(in), in.call.origin);
  TeLowering lowering = schedule.lower(in.run, signature);
  const std::vector<ir::Param> params = lowering.subject.history.latest().functions[0].params;
  for (const ir::Param& added : std::span(params).subspan(signature.head.params.size())) {
    if (!builds || in.run.is_assumed(added.var)) continue;
    raise(in.vm, "InternalError",
          {.rule = "invalid-argument",
           .message = concat("the variable ", quote(added.var.name()), " is used, but is not among the arguments"),
           .origin = in.args.origin("args"),
           .notes = {{"it is made here", added.var.origin()}},
           .help = "add it to the list"});
  }
  return lowering;
}

bool stands_for(Value value, const te::Parameter& parameter) {
  if (const auto* scalar = value.as<ExprValue>())
    return scalar->expr.is(ir::Op::Var) && parameter == te::Parameter(scalar->expr.var());
  return as_tensor(value) != nullptr && parameter == te::Parameter(*as_tensor(value));
}

/// `te.hybrid.build` gives a hybrid function that does what the schedule does.
Value as_hybrid_function(Invocation& in) {
  TeScheduleValue& schedule = schedule_argument(in);
  return schedule.engage(in.vm, Effect::Reads, [&] {
    const std::string name = in.text("name", "hybrid_func");
    const std::vector<te::Parameter> inputs = parameters_of(in, "inputs");
    const auto is_buffer = [](const te::Parameter& input) { return std::holds_alternative<ir::Buffer>(input); };
    if (llvm::any_of(inputs, is_buffer)) unmodelled(in.vm, "a buffer as a hybrid function's input");
    std::vector<te::Parameter> all = inputs;
    llvm::append_range(all, tensor_arguments(in, "outputs"));
    const te::Signature signature = te::make_signature(name, all, {}, in.call.origin);
    const ir::Function function = te::translate(schedule.state, signature).function;
    if (function.params.size() != all.size()) unmodelled(in.vm, "a hybrid function that lacks an argument");
    te::Extern parts{.body = function.body, .is_hybrid = true};
    for (size_t i = 0; i < all.size(); ++i) {
      if (function.params[i].buffer.defined()) parts.buffers.push_back(function.params[i].buffer);
      if (i < inputs.size() && function.params[i].buffer.defined())
        parts.inputs.push_back(std::get<te::Tensor>(all[i]));
    }
    return in.vm.function(name, [=](python::Call& call) -> Value {
      if (Unknown* data = call.unknown()) return call.vm.derive(*data);
      return attempt(call.vm, [&] {
        const Values given = call.values();
        if (!std::equal(given.begin(), given.end(), inputs.begin(), inputs.end(), stands_for)) {
          unmodelled(call.vm, "a built hybrid function with other arguments than its own");
        }
        return wrap_hybrid_outputs(call.vm, Run::of(call.vm).tensors.external(
                                                {.name = name, .tag = "HybridOp", .origin = call.origin}, parts));
      });
    });
  });
}

Values parts_of(Value inputs) { return inputs.as_sequence() != nullptr ? *inputs.as_sequence() : Values{inputs}; }

constexpr std::array kTeLowerBindings = std::to_array<Binding>({
    {"te.create_schedule(ops)", create_schedule},
    {"te.hybrid.build(sch, inputs, outputs, name=)", as_hybrid_function},
    {"te.schedule.InferBound(sch)", infer_bound},
    {"te.schedule.AutoInlineInjective(sch)", inline_all<false>},
    {"te.schedule.AutoInlineElemWise(sch)", inline_all<true>},
    {"tvm.auto_scheduler.register_workload(func_name, f=, override=)", register_workload},
});

}  // namespace

std::span<const Binding> te_schedule_bindings() { return kTeLowerBindings; }

Value lower_schedule(Invocation& in, TeScheduleValue& schedule) {
  return schedule.engage(in.vm, Effect::Reads,
                         [&]() -> Value { return in.vm.make<LoweredValue>(schedule, lower(in, schedule, false)); });
}

bool is_te_input(Value inputs) {
  const Values parts = parts_of(inputs);
  const auto is_lowered = [](Value part) { return part.as<LoweredValue>() != nullptr; };
  return inputs.as<TeScheduleValue>() != nullptr ||
         (!parts.empty() && std::all_of(parts.begin(), parts.end(), is_lowered));
}

void build_te_input(Invocation& in, Value inputs, const std::optional<BuildCall>& build) {
  const auto add = [&](TeScheduleValue& schedule, TeLowering lowering) {
    Subject& subject = lowering.subject;
    schedule.built(&subject);
    raise_first(in.vm, lowering.errors);
    meet_quirks(in.run, lowering.quirks, /*builds=*/true);
    subject.build = build;
    if (build) in.run.add_subject(std::move(subject));
    return Value();
  };
  if (auto* schedule = inputs.as<TeScheduleValue>()) {
    if (!build) schedule->built(nullptr);
    const Value done =
        schedule->engage(in.vm, Effect::Reads, [&] { return add(*schedule, lower(in, *schedule, true)); });
    if (done.unknown() != nullptr) in.run.not_analyzed("this build", *done.unknown());
    known(done);
    return;
  }
  for (const Value part : parts_of(inputs)) add(part.as<LoweredValue>()->schedule, part.as<LoweredValue>()->lowering);
}

}  // namespace heddle::tvm
