// The methods of TE's Schedule and Stage.

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/index_map.h"
#include "analysis/script/tvm/te_schedule.h"
#include "analysis/script/tvm/te_values.h"
#include "analysis/te/layout.h"

namespace heddle::tvm {
namespace {

using ir::LoopKind;

/// A method that gives None, of one that gives nothing.
template <void (*Body)(TeCall&)>
Value step(TeCall& in) {
  Body(in);
  return {};
}

template <void (*Primitive)(const te::Call&)>
Value plain(TeCall& in) {
  Primitive(in.on);
  return {};
}

Value axes_tuple(Interpreter& vm, std::span<const te::Axis> axes) {
  return vm.tuple(*wrap_axes(vm, axes).as_sequence());
}

// Stages.

Value split(TeCall& in) {
  if (in.has("factor") == in.has("nparts")) {
    // One that is unknown may be None.
    known(in.args["factor"]);
    known(in.args["nparts"]);
    raise(in.vm, "ValueError",
          {.rule = "invalid-argument",
           .message = in.has("factor") ? "split takes a factor or nparts, not both" : "split needs a factor or nparts",
           .origin = in.call.origin});
  }
  const te::SplitBy by = in.has("factor") ? te::SplitBy::Factor : te::SplitBy::Parts;
  const te::Axis parent = in.axis("parent");
  const ir::Expr count = in.factor(in.has("factor") ? "factor" : "nparts");
  return axes_tuple(in.vm, te::split(in.on, parent, by, count, !in.flag("disable_predication", false)));
}

Value tile(TeCall& in) {
  const std::array axes = {in.axis("x_parent"), in.axis("y_parent")};
  const std::array factors = {in.factor("x_factor"), in.factor("y_factor")};
  return axes_tuple(in.vm, te::tile(in.on, axes[0], axes[1], factors[0], factors[1]));
}

Value fuse(TeCall& in) { return wrap(in.vm, te::fuse(in.on, in.axes("args", python::values_of(in.args.rest)))); }

void reorder(TeCall& in) { te::reorder(in.on, in.axes("args", python::values_of(in.args.rest))); }

void bind(TeCall& in) {
  const te::Axis axis = in.axis("ivar");
  if (const std::string* tag = in["thread_ivar"].as_string()) {
    mistake(
        in.vm, "invalid-argument", "bind takes a thread axis, not its name", in.args.origin("thread_ivar"),
        concat("write ", in.run.releases.accepted().newest() > 6 ? "te" : "tvm", ".thread_axis(", quote(*tag), ")"));
  }
  te::bind(in.on, axis, in.axis("thread_ivar"));
}

void env_threads(TeCall& in) { te::env_threads(in.on, in.axes("threads", in.list("threads"))); }

template <LoopKind Kind>
void mark(TeCall& in) {
  te::set_loop_kind(in.on, in.axis("var"), Kind);
}

void pragma(TeCall& in) {
  const std::string key = in.text("pragma_type");
  if (key == "debug_skip_region") unmodelled(in.vm, "a pragma that skips a loop");
  // The code that these hand to the compiler is often made by a tool, and so unknown.
  const bool has_value = in.has("pragma_value") && key != "import_llvm" &&
                         (key != "import_c" || in.args["pragma_value"].as_string() != nullptr);
  te::pragma(in.on, in.axis("var"), {key, has_value ? in.expr("pragma_value") : ir::Expr()});
}

void tensorize(TeCall& in) {
  const auto* intrinsic = in["tensor_intrin"].as<IntrinsicValue>();
  if (intrinsic == nullptr) in.wrong("tensor_intrin", in["tensor_intrin"], "made by decl_tensor_intrin");
  const te::Operation* op = in.on.schedule[in.on.stage].op;
  if (op != nullptr && op->external.is_hybrid) unmodelled(in.vm, "tensorize in a hybrid script");
  te::tensorize(in.on, in.axis("var"), intrinsic->intrinsic);
}

void storage_align(TeCall& in) {
  for (const std::string_view number : {"factor", "offset"}) in.run.needs_value(in.expr(number));
  te::storage_align(in.on, in.axis("axis"), in.integer("factor"), in.integer("offset"));
}

void prefetch(TeCall& in) {
  const te::Tensor tensor = tensor_argument(in, "tensor");
  te::prefetch(in.on, tensor, in.axis("var"));
}

void set_scope(TeCall& in) { te::set_scope(in.on, in.text("scope")); }

void set_store_predicate(TeCall& in) { te::set_store_predicate(in.on, to_condition(in.vm, in["predicate"])); }

void compute_at(TeCall& in) {
  const auto* parent = in["parent"].as<StageValue>();
  if (parent == nullptr && as_operation(in["parent"]) != nullptr) {
    mistake(in.vm, "invalid-argument", "compute_at takes a stage, not a tensor or an operation",
            in.args.origin("parent"),
            concat("look its stage up in the schedule, as in s[", in.run.text(in.args.origin("parent")), "]"));
  }
  if (parent == nullptr) in.wrong("parent", in["parent"], "a stage");
  if (&parent->owner != &in.self) unmodelled(in.vm, "compute_at a stage of another schedule");
  const te::Operation* host = in.on.schedule[parent->id].op;
  if (host != nullptr && host->external.is_hybrid) unmodelled(in.vm, "compute_at a loop of a hybrid script");
  te::compute_at(in.on, parent->id, in.axis("scope"));
}

/// Gives the new loops, of which a placeholder has none.
Value transform_stage_layout(TeCall& in) {
  const te::Operation* op = in.on.schedule[in.on.stage].op;
  const bool is_compute = op != nullptr && op->kind == te::OperationKind::Compute;
  if (!is_compute && (op == nullptr || !op->is_placeholder())) unmodelled(in.vm, "transform_layout of such a stage");
  const size_t rank = op->outputs.front()->shape.size();
  const schedule::IndexMap map = index_map_argument(in, "mapping_function", {rank, ir::kInt32, true});
  const std::optional<std::vector<te::Axis>> loops =
      is_compute ? te::follow_layout(in.on, map.inputs, map.outputs) : std::nullopt;
  if (is_compute ? !loops : map.inputs.size() != rank) {
    unmodelled(in.vm, "transform_layout that does more than split evenly, fuse and reorder untouched axes");
  }
  in.self.has_layouts = true;
  return loops ? wrap_axes(in.vm, *loops) : Value();
}

Value not_modelled(TeCall& in) { unmodelled(in.vm, concat("Stage.", in.name)); }

constexpr std::array kStageMethods = std::to_array<TeMethod>({
    {"split(parent, factor=, nparts=, disable_predication=)", split},
    {"tile(x_parent, y_parent, x_factor, y_factor)", tile},
    {"fuse(*args)", fuse},
    {"reorder(*args)", step<reorder>},
    {"bind(ivar, thread_ivar)", step<bind>},
    {"env_threads(threads)", step<env_threads>},
    {"vectorize(var)", step<mark<LoopKind::Vectorized>>},
    {"unroll(var)", step<mark<LoopKind::Unrolled>>},
    {"parallel(var)", step<mark<LoopKind::Parallel>>},
    {"pragma(var, pragma_type, pragma_value=)", step<pragma>},
    {"tensorize(var, tensor_intrin)", step<tensorize>},
    {"storage_align(axis, factor, offset)", step<storage_align>},
    {"prefetch(tensor, var, offset)", step<prefetch>},
    {"double_buffer()", plain<te::double_buffer>},
    {"set_scope(scope)", step<set_scope>},
    {"set_store_predicate(predicate)", step<set_store_predicate>},
    {"compute_at(parent, scope)", step<compute_at>},
    {"compute_inline()", plain<te::compute_inline>},
    {"compute_root()", plain<te::compute_root>},
    {"rolling_buffer()", not_modelled},
    {"transform_layout(mapping_function)", transform_stage_layout},
    {"opengl()", not_modelled},
});

// Schedules.

Value cache_read(TeCall& in) {
  const te::Tensor tensor = tensor_argument(in, "tensor");
  const std::string scope = in.text("scope");
  std::vector<const te::Operation*> readers;
  for (const Value reader : in.list("readers")) {
    readers.push_back(as_operation(known(reader)));
    if (readers.back() == nullptr) in.wrong("readers", reader, "tensors or operations");
  }
  return wrap(in.vm, te::cache_read(in.on.schedule, tensor, scope, readers, in.call.origin));
}

/// All outputs of the operation, of which a cache was asked for one. That is harmless if only the first is used.
std::vector<te::Tensor> with_siblings(TeCall& in, const te::Tensor& given) {
  const te::Operation& op = *given.op;
  const auto is_lost = [&](const te::Tensor& input) {
    return input.index > 0 && input.op->outputs[0] == op.outputs[0];
  };
  const auto needs_it = [&](te::StageId id) { return llvm::any_of(in.on.schedule[id].op->inputs, is_lost); };
  const bool is_wrong = given.index > 0 || llvm::any_of(in.on.schedule.stages(), needs_it);
  in.run.report({.rule = "invalid-argument",
                 .severity = is_wrong ? Severity::Error : Severity::Warning,
                 .message = concat("after a cache_write of one of its ", op.outputs.size(), " outputs, TVM's ",
                                   quote(op.name), " writes only the first"),
                 .origin = in.call.origin,
                 .help = "pass a list of all its outputs"});
  in.self.faulty |= is_wrong;
  std::vector<te::Tensor> all;
  while (all.size() < op.outputs.size()) all.push_back({&op, all.size()});
  return all;
}

Value cache_write(TeCall& in) {
  std::vector<te::Tensor> tensors = tensor_arguments(in, "tensor");
  if (tensors.empty()) in.wrong("tensor", in["tensor"], "a tensor");
  if (in["tensor"].as_sequence() == nullptr && tensors[0].op->outputs.size() > 1)
    tensors = with_siblings(in, tensors[0]);
  const std::vector<te::Tensor> caches = te::cache_write(in.on.schedule, tensors, in.text("scope"), in.call.origin);
  return in["tensor"].as_sequence() != nullptr ? wrap_tensors(in.vm, caches) : wrap(in.vm, caches.front());
}

Value rfactor(TeCall& in) {
  const te::Tensor tensor = tensor_argument(in, "tensor");
  const te::Axis axis = in.axis("axis");
  const std::vector<te::Tensor> parts =
      te::rfactor(in.on.schedule, tensor, axis, in.integer("factor_axis"), in.call.origin);
  return parts.size() == 1 ? wrap(in.vm, parts.front()) : wrap_tensors(in.vm, parts);
}

Value create_group(TeCall& in) {
  const std::vector<te::Tensor> outputs = tensor_arguments(in, "outputs");
  const std::vector<te::Tensor> inputs = tensor_arguments(in, "inputs");
  return in.vm.make<StageValue>(
      in.self, te::create_group(in.on.schedule, outputs, inputs, in.flag("include_inputs", false), in.call.origin));
}

constexpr std::array kScheduleMethods = std::to_array<TeMethod>({
    {"cache_read(tensor, scope, readers)", cache_read},
    {"cache_write(tensor, scope)", cache_write},
    {"rfactor(tensor, axis, factor_axis=)", rfactor},
    {"create_group(outputs, inputs, include_inputs=)", create_group},
    {"normalize()", [](TeCall& in) -> Value { return in.self.copy(in.vm); }, Followed::Effect::Reads},
});

}  // namespace

std::span<const TeMethod> te_schedule_methods() { return kScheduleMethods; }

std::span<const TeMethod> te_stage_methods() { return kStageMethods; }

TeCall::TeCall(TeScheduleValue& receiver, te::StageId stage, python::Call& made, std::string_view signature,
               std::string_view member)
    : Invocation(made, signature, member), self(receiver), on{receiver.state, stage, made.origin} {}

te::Axis TeCall::axis(std::string_view parameter, Value value) const {
  const auto* held = known(value).as<AxisValue>();
  if (held == nullptr) wrong(parameter, value, "an axis");
  return held->axis;
}

std::vector<te::Axis> TeCall::axes(std::string_view parameter, const Values& values) const {
  std::vector<te::Axis> all;
  for (const Value value : values) all.push_back(axis(parameter, value));
  return all;
}

ir::Expr TeCall::factor(std::string_view parameter) const {
  ir::Expr count = to_integer(vm, (*this)[parameter], "a factor");
  run.needs_value(count);
  return count;
}

}  // namespace heddle::tvm
