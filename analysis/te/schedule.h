#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/te/tensor.h"

namespace heddle::te {

/// A stage or a group. It stays valid in every later state of its schedule, and in copies.
using StageId = size_t;

/// How a schedule made new axes of old ones.
struct Relation {
  enum class Kind : uint8_t { Split, Fuse, Singleton };

  Kind kind = Kind::Split;
  Axis whole;  ///< The parent of a split; the result of a fuse; the loop of extent 1 that `fuse()` adds.
  Axis outer;  ///< None, like `inner`, for a singleton.
  Axis inner;
  ir::Expr factor;  ///< A split has either this or `parts`.
  ir::Expr parts;
  bool guarded = true;  ///< False with `disable_predication`.
  Origin origin;
};

struct Pragma {
  std::string key;
  ir::Expr value;  ///< May be none.
};

/// What has been asked for one axis of a stage.
struct AxisMarks {
  Axis axis;
  ir::LoopKind kind = ir::LoopKind::Serial;  ///< Never Thread: see `thread`.
  std::optional<Axis> thread;
  std::shared_ptr<const Intrinsic> intrinsic;
  std::vector<Pragma> pragmas;
  int64_t align_factor = 0;  ///< 0 without `storage_align`.
  int64_t align_offset = 0;
  Origin origin;  ///< The last call that set `kind`, `thread` or `intrinsic`.
};

struct Prefetch {
  ir::Buffer tensor;
  Axis axis;
  Origin origin;
};

/// Where a stage or a group is computed.
struct Attachment {
  /// `Root` is the root of the stage's group, if it has one. `Scan` is the time loop of the scan `stage`.
  enum class Kind : uint8_t { Root, Inline, At, Scan };

  Kind kind = Kind::Root;
  StageId stage = 0;
  Axis axis;  ///< For `At`.
  Origin origin;
};

/// The schedule of one operation, or a group of stages.
struct Stage {
  const Operation* original = nullptr;  ///< As the script or a primitive made it. Null for a group.
  const Operation* op = nullptr;        ///< As caches and `rfactor` have changed it. It has the same buffers.
  std::vector<Axis> axes;               ///< All that it has had: TVM's `all_iter_vars`.
  std::vector<Axis> leaves;             ///< Its loops, outermost first, `env_threads` included.
  std::vector<Relation> relations;
  std::vector<AxisMarks> marks;
  Attachment attachment;
  std::optional<StageId> group;
  std::string scope;  ///< Empty if it follows from the threads around the stage.
  ir::Expr store_predicate;
  std::optional<Origin> double_buffer;  ///< The call.
  std::vector<Prefetch> prefetches;
  /// If `rfactor` made the stage: a split or fuse of the other axes, which it has dropped.
  std::optional<Origin> lost_relation;
  bool is_output = false;

  bool is_group() const { return original == nullptr; }
  /// "group" for a group.
  std::string name() const { return is_group() ? "group" : original->name; }
  /// Null if nothing has been asked for the axis.
  const AxisMarks* marks_of(const Axis& axis) const;
};

/// A TE schedule. It is a value: a copy costs a pointer for each stage, and later calls do not change it. The functions
/// of primitives.h change one.
class Schedule {
 public:
  /// `te.create_schedule`. Throws Refusal for a scan whose update does not depend on its state or inputs.
  Schedule(Graph graph, std::span<const Operation* const> outputs, Origin origin);

  const Stage& operator[](StageId id) const { return *stages_[id]; }
  /// The stage of an operation, in its original form or any later one. Empty if the schedule has none.
  std::optional<StageId> find(const Operation& op) const { return find(op.outputs[0]); }
  std::optional<StageId> find(const ir::Buffer& output) const;
  /// The same, but throws Refusal.
  StageId stage_of(const Operation& op, Origin origin) const;

  /// Without the groups; producers first.
  const std::vector<StageId>& stages() const { return order_; }
  std::vector<StageId> groups() const;
  /// Whether the stage or group is in `group`, directly or not.
  bool is_in(StageId id, StageId group) const;
  /// One more than the greatest id.
  size_t size() const { return stages_.size(); }
  Origin origin() const { return origin_; }

  // For the primitives.

  Graph& graph() { return graph_; }
  void set(StageId id, Stage stage);
  /// Adds a stage at that position of `stages()`, or a group.
  StageId add(Stage stage, size_t position = 0);

 private:
  Graph graph_;
  std::vector<std::shared_ptr<const Stage>> stages_;
  std::vector<StageId> order_;
  Origin origin_;
};

/// The stage of an operation that nothing has been asked of.
Stage plain_stage(const Operation& op);

}  // namespace heddle::te
