// TE's operations other than te.compute: scans, external ones and tensor intrinsics. And the scopes that affect them.

#include <array>

#include <llvm/ADT/ScopeExit.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/nodes.h"
#include "analysis/script/tvm/te_values.h"

namespace heddle::tvm {
namespace {

/// Gives a setting of the run another value within `with`, or within a function that it decorates.
template <class Setting>
class Override final : public python::Object {
 public:
  Override(Setting& setting, Setting value) : setting_(setting), value_(std::move(value)) {}

  std::string type_name() const override { return "scope"; }
  std::optional<Value> enter(Interpreter&) override {
    outer_.push_back(std::exchange(setting_, value_));
    return this;
  }
  python::Truth exit(Interpreter&, const python::Exception*) override {
    if (!outer_.empty()) {
      setting_ = std::move(outer_.back());
      outer_.pop_back();
    }
    return false;
  }
  std::optional<Value> call(python::Call& decoration) override {
    const Value function = decoration.bind("decorator(function)")["function"];
    const auto within = [this, function](python::Call& made) {
      enter(made.vm);
      const auto leave = llvm::make_scope_exit([&] { exit(made.vm, nullptr); });
      return made.vm.call(function, made);
    };
    return decoration.vm.function("decorated", within, function);
  }

 private:
  Setting& setting_;
  Setting value_;
  std::vector<Setting> outer_;
};

Value tag_scope(Invocation& in) { return in.vm.make<Override<std::string>>(in.run.tag, in.text("tag")); }

/// Whether an option may be set: as a keyword of `build_config`, or in the `config` of a PassContext.
bool may_be_set(const Invocation& in, std::string_view option) {
  const auto* config = in.args["config"].as<python::Dict>();
  const Value value =
      config != nullptr ? config->find(in.vm, in.vm.string(concat("tir.", option))).value_or(Value()) : in.args[option];
  return !python::truth(in.vm, value).no();
}

/// Most options of TVM's passes change nothing that is checked.
Value pass_options(Invocation& in) {
  if (may_be_set(in, "add_lower_pass")) {
    in.run.not_checked("what the added passes do", *in.run.opaque("a script's own lowering pass is not run"));
  }
  return in.vm.make<Override<PassOptions>>(
      in.run.passes, PassOptions{in.integer("offset_factor"), may_be_set(in, "detect_global_barrier")});
}

Value scan(Invocation& in) {
  te::Scan parts{tensor_arguments(in, "init"), tensor_arguments(in, "update"),
                 tensor_arguments(in, "state_placeholder"),
                 in.has("inputs") ? tensor_arguments(in, "inputs") : std::vector<te::Tensor>()};
  if (parts.init.empty() || parts.init.size() != parts.update.size() || parts.init.size() != parts.state.size()) {
    mistake(in.vm, "invalid-argument", "a scan needs one init and one update for each state");
  }
  return wrap_outputs(in.vm, in.run.tensors.scan(head_of(in, "scan"), std::move(parts)));
}

// Statements over buffers.

ir::Buffer buffer_argument(const Invocation& in, std::string_view parameter, Value value) {
  const auto* buffer = known(value).as<BufferValue>();
  if (buffer == nullptr) in.wrong(parameter, value, "buffers");
  return buffer->storage;
}

/// Calls `fcompute` with the buffers of the inputs, those of the outputs, and `more`.
Value call_with_buffers(Invocation& in, const std::vector<ir::Buffer>& buffers, size_t inputs, Values more = {}) {
  const auto middle = buffers.begin() + static_cast<ptrdiff_t>(inputs);
  more.insert(more.begin(), {wrap_all(in.vm, std::vector(buffers.begin(), middle)),
                             wrap_all(in.vm, std::vector(middle, buffers.end()))});
  return known(in.vm.call(in["fcompute"], more));
}

std::vector<ir::Buffer> given_buffers(const Invocation& in, std::string_view parameter, size_t count) {
  std::vector<ir::Buffer> buffers;
  for (const Value item : in.list(parameter)) buffers.push_back(buffer_argument(in, parameter, item));
  if (buffers.size() != count) {
    mistake(in.vm, "invalid-argument",
            concat(quote(parameter), " has ", count_of(std::ssize(buffers), "buffer"), ", for ",
                   count_of(static_cast<long long>(count), "tensor")),
            in.args.origin(parameter));
  }
  return buffers;
}

std::vector<ir::Buffer> external_outputs(Invocation& in, const std::vector<te::Tensor>& inputs,
                                         const std::string& name) {
  Values shapes = in.list("shape");
  if (shapes.empty() || known(shapes[0]).as_sequence() == nullptr) shapes = {in.vm.list(shapes)};
  if (in.has("out_buffers")) return given_buffers(in, "out_buffers", shapes.size());
  const auto differs = [&](const te::Tensor& input) { return input.buffer()->type != inputs[0].buffer()->type; };
  if (!in.has("dtype") && (inputs.empty() || std::any_of(inputs.begin(), inputs.end(), differs))) {
    mistake(in.vm, "invalid-argument", "the inputs do not tell the type of the result", {}, "give it with dtype=");
  }
  const Values types = in.has("dtype") ? in.list("dtype") : Values();
  if (in.has("dtype") && types.size() != shapes.size()) unmodelled(in.vm, "another number of types than of shapes");
  std::vector<ir::Buffer> buffers;
  for (const Value shape : shapes) {
    const ir::Type type = types.empty() ? inputs[0].buffer()->type : to_type(in.vm, types[buffers.size()]);
    buffers.emplace_back(
        ir::BufferInfo{.name = name, .type = type, .shape = to_extents(in.vm, shape), .origin = in.call.origin});
  }
  return buffers;
}

Value external(Invocation& in) {
  te::Definition head = head_of(in, "extern");
  te::Extern parts{.inputs = tensor_arguments(in, "inputs")};
  for (const te::Tensor& input : parts.inputs) parts.buffers.emplace_back(*input.buffer());
  if (in.has("in_buffers")) parts.buffers = given_buffers(in, "in_buffers", parts.inputs.size());
  for (const ir::Buffer& output : external_outputs(in, parts.inputs, head.name)) parts.buffers.push_back(output);
  parts.body = to_statement(in.vm, call_with_buffers(in, parts.buffers, parts.inputs.size()));
  return wrap_outputs(in.vm, in.run.tensors.external(std::move(head), std::move(parts)));
}

/// The buffer of one of an intrinsic's tensors that `binds` does not name.
ir::Buffer default_buffer(Invocation& in, const te::Tensor& tensor) {
  python::Arguments options;
  if (const auto* given = in["default_buffer_params"].as<python::Dict>()) {
    for (const auto& entry : given->entries()) {
      if (entry.key.as_string() == nullptr) in.wrong("default_buffer_params", entry.key, "keyed by names");
      options.push_back({entry.value, in.args.origin("default_buffer_params"), *entry.key.as_string()});
    }
  } else {
    options.push_back({Value::integer(in.run.passes.offset_factor), in.call.origin, "offset_factor"});
  }
  const ir::Buffer& like = tensor.buffer();
  const Value declared = in.vm.call(
      in.vm.make<Api>("tir.decl_buffer", "decl_buffer", Releases::all()),
      {wrap_all(in.vm, like->shape), in.vm.string(to_string(like->type)), in.vm.string(tensor.op->name)}, options);
  return buffer_argument(in, "default_buffer_params", declared);
}

std::vector<ir::Buffer> intrinsic_buffers(Invocation& in, const te::Operation& op) {
  std::vector<te::Tensor> tensors = op.inputs;
  for (const te::Tensor& input : tensors) {
    if (input.op->is_placeholder()) continue;
    mistake(in.vm, "invalid-intrinsic",
            concat("an intrinsic reads only placeholders, but ", quote(input.buffer()->name), " is computed"),
            in.args.origin("op"), concat("write its expression into that of ", quote(op.name)));
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) tensors.push_back({&op, i});
  const auto binds = binds_argument(in);
  std::vector<ir::Buffer> buffers;
  for (const te::Tensor& tensor : tensors) {
    const auto bound = std::find_if(binds.begin(), binds.end(), [&](const auto& pair) { return pair.first == tensor; });
    buffers.push_back(bound != binds.end() ? bound->second : default_buffer(in, tensor));
  }
  return buffers;
}

Value declare_intrinsic(Invocation& in) {
  if (in["op"].as<OperationValue>() == nullptr) in.wrong("op", in["op"], "an operation");
  const te::Operation& op = *as_operation(in["op"]);
  if (op.kind != te::OperationKind::Compute) unmodelled(in.vm, "an intrinsic of what te.compute did not make");
  te::Intrinsic intrinsic{.name = in.text("name", "tensor_intrin"),
                          .op = &op,
                          .buffers = intrinsic_buffers(in, op),
                          .origin = in.call.origin};
  for (const ir::Expr& scalar :
       in.has("scalar_params") ? to_exprs(in.vm, in["scalar_params"]) : std::vector<ir::Expr>()) {
    if (!scalar.is(ir::Op::Var)) in.wrong("scalar_params", wrap(in.vm, scalar), "variables");
    intrinsic.scalars.push_back(scalar.var());
  }
  const Value made = call_with_buffers(in, intrinsic.buffers, op.inputs.size(),
                                       intrinsic.scalars.empty() ? Values() : Values{in["scalar_params"]});
  Values parts = made.as_sequence() != nullptr ? *made.as_sequence() : Values{made};
  const std::array places = {&intrinsic.body, &intrinsic.reset, &intrinsic.update};
  if (parts.size() > places.size() && !in.run.releases.newest_is_since(7)) {
    // Arguments were not counted then.
    in.run.report({.rule = "ignored-argument",
                   .severity = Severity::Warning,
                   .message = "TVM takes a body, a reset and an update from this function, and ignores the rest",
                   .origin = in.args.origin("fcompute"),
                   .help = "move the further statements into those three"});
    parts.resize(places.size());
  }
  if (made.is_none() || parts.size() > places.size()) {
    mistake(in.vm, "invalid-intrinsic", "the function must give a statement, or a body, a reset and an update",
            in.args.origin("fcompute"));
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].is_none()) *places.at(i) = to_statement(in.vm, parts[i]);
  }
  return in.vm.make<IntrinsicValue>(std::make_shared<const te::Intrinsic>(std::move(intrinsic)));
}

constexpr std::array kTeOperationBindings = std::to_array<Binding>({
    {"te.scan(init, update, state_placeholder, inputs=, name=, tag=, attrs=)", scan},
    {"te.extern(shape, inputs, fcompute, name=, dtype=, in_buffers=, out_buffers=, tag=, attrs=)", external},
    {"te.decl_tensor_intrin(op, fcompute, name=, binds=, scalar_params=, default_buffer_params=)", declare_intrinsic},
    {"te.tag_scope(tag)", tag_scope},
    {"tvm.build_config(*, offset_factor=, add_lower_pass=, detect_global_barrier=, **options)", pass_options},
    {"tvm.transform.PassContext(opt_level=, required_pass=, disabled_pass=, instruments=, config=, **options)",
     pass_options},
});

}  // namespace

std::span<const Binding> te_operation_bindings() { return kTeOperationBindings; }

std::optional<Value> IntrinsicValue::get_attribute(Interpreter& vm, std::string_view name) {
  const auto or_none = [&](const ir::Stmt& stmt) { return stmt.defined() ? wrap(vm, stmt) : Value(); };
  if (name == "name") return vm.string(intrinsic->name);
  if (name == "op") return vm.make<OperationValue>(*intrinsic->op);
  if (name == "inputs") return wrap_tensors(vm, intrinsic->op->inputs);
  if (name == "buffers") return wrap_all(vm, intrinsic->buffers);
  if (name == "scalar_params") return wrap_all(vm, intrinsic->scalars);
  if (name == "body") return or_none(intrinsic->body);
  if (name == "reduce_init") return or_none(intrinsic->reset);
  return name == "reduce_update" ? or_none(intrinsic->update) : opaque_attribute(vm, *this, name);
}

std::optional<Value> IntrinsicValue::compare(Interpreter&, python::CompareOp op, Value other) {
  return identity(op, other.as<IntrinsicValue>() != nullptr && other.as<IntrinsicValue>()->intrinsic == intrinsic);
}

std::optional<Value> IntrinsicValue::call(python::Call& call) {
  return attempt(call.vm, [&]() -> Value {
    const Invocation in(call, "intrinsic(*args, reduce_axis=)", "intrinsic");
    te::IntrinsicCall use{.intrinsic = intrinsic};
    for (const python::Argument& argument : in.args.rest) {
      const auto* element = known(argument.value).as<ExprValue>();
      if (argument.value.as<RegionValue>() != nullptr || (element != nullptr && element->expr.is(ir::Op::Load))) {
        use.regions.push_back(to_region(in.vm, argument.value));
      } else {
        use.scalars.push_back(to_expr(in.vm, argument.value));
      }
    }
    if (in.has("reduce_axis")) use.reduce_axes = reduce_axes_argument(in, "reduce_axis");
    return in.vm.make<IntrinsicCallValue>(std::move(use));
  });
}

}  // namespace heddle::tvm
