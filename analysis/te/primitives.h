#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/te/refusal.h"
#include "analysis/te/schedule.h"

/// TE's scheduling primitives. Each changes the schedule, or throws Refusal or LimitExceeded and leaves it as it was.
/// What TVM only finds when it lowers is found by `infer_bounds` and `translate`. `normalize` is a copy of the
/// schedule.
namespace heddle::te {

/// A call of a method of a stage or group.
struct Call {
  Schedule& schedule;
  StageId stage = 0;
  Origin origin;
};

// Loops.

enum class SplitBy : uint8_t { Factor, Parts };

/// Returns the outer and the inner axis.
std::array<Axis, 2> split(const Call& call, const Axis& axis, SplitBy by, const ir::Expr& count, bool guarded = true);
/// Returns the two outer axes, then the two inner ones.
std::array<Axis, 4> tile(const Call& call, const Axis& x, const Axis& y, const ir::Expr& x_factor,
                         const ir::Expr& y_factor);
/// Of no axes, adds an outermost loop of extent 1.
Axis fuse(const Call& call, std::span<const Axis> axes);
void reorder(const Call& call, std::span<const Axis> order);

// Marks.

void bind(const Call& call, const Axis& axis, const Axis& thread);
void env_threads(const Call& call, std::span<const Axis> threads);
/// `vectorize`, `unroll` and `parallel`.
void set_loop_kind(const Call& call, const Axis& axis, ir::LoopKind kind);
void pragma(const Call& call, const Axis& axis, Pragma pragma);
void tensorize(const Call& call, const Axis& axis, std::shared_ptr<const Intrinsic> intrinsic);
void storage_align(const Call& call, const Axis& axis, int64_t factor, int64_t offset);
/// Checks the axis, and has no other effect.
void prefetch(const Call& call, const Tensor& tensor, const Axis& axis);
void double_buffer(const Call& call);
void set_scope(const Call& call, std::string scope);
void set_store_predicate(const Call& call, const ir::Expr& predicate);

// Places.

void compute_at(const Call& call, StageId parent, const Axis& axis);
void compute_inline(const Call& call);
void compute_root(const Call& call);
StageId create_group(Schedule& schedule, std::span<const Tensor> outputs, std::span<const Tensor> inputs,
                     bool include_inputs, Origin origin);

// New stages.

Tensor cache_read(Schedule& schedule, const Tensor& tensor, const std::string& scope,
                  std::span<const Operation* const> readers, Origin origin);
/// The tensors are all the outputs of one operation. Returns a cache for each.
std::vector<Tensor> cache_write(Schedule& schedule, std::span<const Tensor> tensors, const std::string& scope,
                                Origin origin);
/// Returns the partial results, one for each output of the tensor's operation.
std::vector<Tensor> rfactor(Schedule& schedule, const Tensor& tensor, const Axis& axis, int64_t factor_axis,
                            Origin origin);

}  // namespace heddle::te
