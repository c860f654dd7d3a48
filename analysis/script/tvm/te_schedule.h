#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/script/tvm/followed.h"
#include "analysis/script/tvm/models.h"
#include "analysis/te/primitives.h"
#include "analysis/te/translate.h"

/// TE's Schedule and Stage as Python values.
namespace heddle::tvm {

class TeScheduleValue;

/// A call of a method of a TE schedule or of one of its stages, with readers for its arguments.
class TeCall : public Invocation {
 public:
  TeCall(TeScheduleValue& receiver, te::StageId stage, python::Call& made, std::string_view signature,
         std::string_view member);

  te::Axis axis(std::string_view parameter) const { return axis(parameter, args[parameter]); }
  std::vector<te::Axis> axes(std::string_view parameter, const Values& values) const;
  /// A split's factor, or its number of parts.
  ir::Expr factor(std::string_view parameter) const;

  TeScheduleValue& self;
  te::Call on;

 private:
  te::Axis axis(std::string_view parameter, Value value) const;
};

struct TeMethod {
  std::string_view signature;
  Value (*body)(TeCall&) = nullptr;
  Followed::Effect effect = Followed::Effect::Changes;

  std::string_view name() const { return signature.substr(0, signature.find('(')); }
};

std::span<const TeMethod> te_schedule_methods();
std::span<const TeMethod> te_stage_methods();

/// A lowered state, and what is left for a build to refuse.
struct TeLowering {
  Subject subject;
  Diagnostics errors;
  std::vector<te::Quirk> quirks;
};

class TeScheduleValue final : public Followed {
 public:
  TeScheduleValue(te::Schedule start, Origin origin);

  /// A schedule that goes its own way from here.
  TeScheduleValue* copy(Interpreter& vm) const;

  /// Like `follow`, for a body that calls the functions of `te`.
  Value engage(Interpreter& vm, Effect effect, llvm::function_ref<Value()> body);
  /// The method of that name, bound to this schedule and the stage. Empty if `methods` has none. `owner` is "Stage".
  std::optional<Value> bind(Interpreter& vm, std::span<const TeMethod> methods, std::string_view owner,
                            std::string_view name, te::StageId stage = 0);

  /// What `tvm.lower` and `tvm.build` make of the present state. Raises where they would. Unless the subject is built,
  /// it is checked only if this state stays the last: an earlier one that is printed need not be a right program yet.
  TeLowering lower(Run& run, const te::Signature& signature);
  /// The state of `subject` needs no check of its own, as it is built. For null, the present one is expected to fail.
  void built(const Subject* subject);
  void add_subjects(Run& run) override;
  size_t step_count() const override { return moments_.size() - 1; }
  Track track() const override;

  std::string type_name() const override { return "te.Schedule"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<python::Truth> contains(Interpreter& vm, Value item) override;

  te::Schedule state;
  bool has_layouts = false;  ///< Whether `transform_layout` was called. Its loops are followed, and its buffers not.

 private:
  /// A state, and the call that led to it. Copies of a schedule share those that they have in common.
  struct Moment {
    std::string primitive;
    Origin origin;
    std::shared_ptr<const te::Schedule> schedule;
    std::vector<te::Signature> lowered;  ///< Of each `tvm.lower` of it, unless it was built afterwards.
    bool is_checked = false;
  };

  void record(std::string_view primitive, Origin origin);
  /// Throws Unmodelled where what is found in the function may not be so in TVM's.
  void require_certain(Run& run, const te::Translation& translation) const;
  Subject make_subject(const te::Signature& signature, ir::Function latest) const;
  /// Without a signature, the function takes the placeholders and the outputs.
  void add_last_state(Run& run, const te::Signature* lowered);

  std::vector<std::shared_ptr<Moment>> moments_;
  std::optional<Fallback> fallback_;  ///< The configuration that its steps may depend on.
  bool has_global_barrier_ = false;
};

/// A stage or a group.
class StageValue final : public python::Object {
 public:
  StageValue(TeScheduleValue& schedule, te::StageId number) : owner(schedule), id(number) {}

  std::string type_name() const override { return "Stage"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp op, Value other) override;
  std::optional<std::string> key(Interpreter& vm) override;
  void references(Values& out) const override { out.emplace_back(&owner); }

  TeScheduleValue& owner;
  const te::StageId id;
};

/// Raises the first of the errors for which TVM would, with a note at the call at hand.
void raise_first(Interpreter& vm, const Diagnostics& errors);

/// Warns of the quirks of lowering, or of building, that the script's release has. Raises if the script may catch that.
void meet_quirks(Run& run, std::span<const te::Quirk> quirks, bool builds);

/// `tvm.lower` of a TE schedule.
Value lower_schedule(Invocation& in, TeScheduleValue& schedule);
/// Whether `tvm.build` is given a TE schedule, or what `tvm.lower` made of some.
bool is_te_input(Value inputs);
/// Makes subjects of such input. `build` is empty where the build is expected to fail.
void build_te_input(Invocation& in, Value inputs, const std::optional<BuildCall>& build);

}  // namespace heddle::tvm
