#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "codegen/launch/plan.h"

/// A formula is integer arithmetic over the launcher's sizes and scalars, which the host computes exactly.
namespace heddle::codegen::launch {

/// The name of an operator in manifests and headers: "add", "floor_div". Empty if no formula has it.
std::string_view operator_name(ir::Op op);

bool is_formula(const ir::Expr& expr, std::span<const ir::Var> scalars);

/// The greatest values that the kernels' int32 arithmetic reaches, where they depend on the scalars; none is evidently
/// below another. A least value `x` appears as `-1 - x`.
std::vector<ir::Expr> int32_limits(const Plan& plan, const arith::Facts& sizes);

}  // namespace heddle::codegen::launch
