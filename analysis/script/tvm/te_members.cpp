// What a script can read of a TE schedule and of its stages.

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/te_schedule.h"
#include "analysis/script/tvm/te_values.h"

namespace heddle::tvm {
namespace {

/// The members that TVM has, or has had, and that are not modelled. None of them changes the schedule.
constexpr std::array kOtherMembers =
    std::to_array<std::string_view>({"handle", "same_as", "attach_sch", "axis_separators", "keep_schedule_record",
                                     "layout_transforms", "primitive_record", "schedule_record", "store_predicate"});

/// TVM's numbers for the marks of an axis, in the order of ir::LoopKind, and for a tensorized one.
constexpr std::array<int64_t, 4> kMarkTypes = {0, 7, 6, 5};
constexpr int64_t kTensorized = 8;
/// TVM's numbers for the kinds of attachment, in the order of te::Attachment::Kind.
constexpr std::array<int64_t, 4> kAttachTypes = {1, 2, 4, 5};

Value wrap_stages(Interpreter& vm, TeScheduleValue& schedule, const std::vector<te::StageId>& ids) {
  Values stages;
  for (const te::StageId id : ids) stages.emplace_back(vm.make<StageValue>(schedule, id));
  return vm.list(std::move(stages));
}

Value record_of(Interpreter& vm, const te::Relation& relation) {
  const Value whole = wrap(vm, relation.whole);
  if (relation.kind == te::Relation::Kind::Singleton)
    return vm.make<Record>("Singleton", Record::Fields{{"iter", whole}});
  Record::Fields fields = {{"outer", wrap(vm, relation.outer)}, {"inner", wrap(vm, relation.inner)}};
  if (relation.kind == te::Relation::Kind::Fuse) {
    fields.emplace_back("fused", whole);
    return vm.make<Record>("Fuse", std::move(fields));
  }
  const auto or_none = [&](const ir::Expr& count) { return count.defined() ? wrap(vm, count) : Value(); };
  fields.insert(fields.end(),
                {{"parent", whole}, {"factor", or_none(relation.factor)}, {"nparts", or_none(relation.parts)}});
  return vm.make<Record>("Split", std::move(fields));
}

Value record_of(Interpreter& vm, const te::AxisMarks& marks) {
  Values keys;
  for (const te::Pragma& pragma : marks.pragmas) keys.push_back(wrap(vm, ir::string_literal(pragma.key)));
  const int64_t type = marks.intrinsic != nullptr ? kTensorized : kMarkTypes.at(static_cast<size_t>(marks.kind));
  return vm.make<Record>(
      "IterVarAttr",
      Record::Fields{{"iter_type", Value::integer(type)},
                     {"bind_thread", marks.thread ? wrap(vm, *marks.thread) : Value()},
                     {"tensor_intrin", marks.intrinsic != nullptr ? vm.make<IntrinsicValue>(marks.intrinsic) : Value()},
                     {"pragma_keys", vm.list(std::move(keys))},
                     {"dim_align_factor", Value::integer(marks.align_factor)},
                     {"dim_align_offset", Value::integer(marks.align_offset)}});
}

using Property = std::pair<std::string_view, Value (*)(Interpreter&, TeScheduleValue&, const te::Stage&)>;

Value operation_or_none(Interpreter& vm, const te::Operation* op) {
  return op != nullptr ? vm.make<OperationValue>(*op) : Value();
}

// clang-format off
constexpr std::array kStageProperties = std::to_array<Property>({
    {"op", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) { return operation_or_none(vm, stage.op); }},
    {"origin_op", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) {
       return operation_or_none(vm, stage.original); }},
    {"leaf_iter_vars", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) {
       return wrap_loops(vm, stage.leaves, stage.op); }},
    {"all_iter_vars", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) {
       return wrap_loops(vm, stage.axes, stage.op); }},
    {"relations", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) {
       Values relations;
       for (const te::Relation& relation : stage.relations) relations.push_back(record_of(vm, relation));
       return vm.list(std::move(relations)); }},
    {"iter_var_attrs", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) -> Value {
       python::Dict* all = vm.dict();
       for (const te::AxisMarks& marks : stage.marks) all->insert(vm, wrap(vm, marks.axis), record_of(vm, marks));
       return all; }},
    {"scope", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) { return vm.string(stage.scope); }},
    {"is_output", [](Interpreter&, TeScheduleValue&, const te::Stage& stage) { return Value::boolean(stage.is_output); }},
    {"group", [](Interpreter& vm, TeScheduleValue& owner, const te::Stage& stage) {
       return stage.group ? vm.make<StageValue>(owner, *stage.group) : Value(); }},
    {"num_child_stages", [](Interpreter&, TeScheduleValue& owner, const te::Stage& stage) {
       const std::vector<te::StageId> groups = owner.state.groups();
       const auto group = llvm::find_if(groups, [&](te::StageId id) { return &owner.state[id] == &stage; });
       const auto is_child = [&](te::StageId id) { return group != groups.end() && owner.state.is_in(id, *group); };
       return Value::integer(llvm::count_if(owner.state.stages(), is_child)); }},
    {"attach_type", [](Interpreter&, TeScheduleValue&, const te::Stage& stage) {
       return Value::integer(kAttachTypes.at(static_cast<size_t>(stage.attachment.kind))); }},
    {"attach_stage", [](Interpreter& vm, TeScheduleValue& owner, const te::Stage& stage) {
       const bool is_attached = stage.attachment.kind >= te::Attachment::Kind::At;
       return is_attached ? vm.make<StageValue>(owner, stage.attachment.stage) : Value(); }},
    {"attach_ivar", [](Interpreter& vm, TeScheduleValue&, const te::Stage& stage) {
       return stage.attachment.kind == te::Attachment::Kind::At ? wrap(vm, stage.attachment.axis) : Value(); }},
});
// clang-format on

/// A member that is neither a method nor one of `names`.
Value other_member(Interpreter& vm, TeScheduleValue& schedule, const python::Object& object, std::string_view name,
                   std::span<const TeMethod> methods, std::vector<std::string> names) {
  if (name.starts_with('_') || is_one_of(name, kOtherMembers)) return opaque_attribute(vm, object, name);
  for (const TeMethod& row : methods) names.emplace_back(row.name());
  return schedule.no_such_member(vm, &object == &schedule ? "a TE schedule" : "a stage", name, names);
}

}  // namespace

std::optional<Value> TeScheduleValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (const std::optional<Value> bound = bind(vm, te_schedule_methods(), "te.Schedule", name)) return bound;
  if (stopped_by() != nullptr) return vm.derive(*stopped_by());
  if (name == "stages") return wrap_stages(vm, *this, state.stages());
  if (name == "groups") return wrap_stages(vm, *this, state.groups());
  if (name == "stage_map") return this;
  if (name != "outputs") {
    return other_member(vm, *this, *this, name, te_schedule_methods(), {"stages", "groups", "stage_map", "outputs"});
  }
  Values outputs;
  for (const te::StageId id : state.stages()) {
    if (state[id].is_output) outputs.push_back(operation_or_none(vm, state[id].original));
  }
  return vm.list(std::move(outputs));
}

std::optional<Value> TeScheduleValue::get_item(Interpreter& vm, Value index) {
  // Whatever is done to a stage that is not known may change any stage.
  const Effect effect = index.unknown() != nullptr ? Effect::Changes : Effect::Reads;
  return follow(vm, effect, [&]() -> Value {
    const te::Operation* op = as_operation(known(index));
    if (op == nullptr) {
      raise(vm, "ValueError",
            {.rule = "invalid-argument",
             .message = concat("a stage is named by a tensor or an operation, not by a ", python::type_name(index)),
             .origin = vm.origin()});
    }
    try {
      return vm.make<StageValue>(*this, state.stage_of(*op, vm.origin()));
    } catch (const te::Refusal& refusal) {
      raise(vm, "ValueError", refusal.diagnostic());
    }
  });
}

std::optional<python::Truth> TeScheduleValue::contains(Interpreter&, Value item) {
  if (stopped_by() != nullptr) return stopped_by();
  const te::Operation* op = as_operation(item);
  return op != nullptr && state.find(*op).has_value();
}

std::optional<Value> StageValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (const std::optional<Value> bound = owner.bind(vm, te_stage_methods(), "Stage", name, id)) return bound;
  if (owner.stopped_by() != nullptr) return vm.derive(*owner.stopped_by());
  std::vector<std::string> names;
  for (const Property& property : kStageProperties) {
    if (property.first == name) return property.second(vm, owner, owner.state[id]);
    names.emplace_back(property.first);
  }
  return other_member(vm, owner, *this, name, te_stage_methods(), std::move(names));
}

std::optional<Value> StageValue::compare(Interpreter&, python::CompareOp op, Value other) {
  const auto* right = other.as<StageValue>();
  return identity(op, right != nullptr && &right->owner == &owner && right->id == id);
}

std::optional<std::string> StageValue::key(Interpreter&) { return concat("stage:", owner.serial(), ":", id); }

}  // namespace heddle::tvm
