#pragma once

#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/ir/visit.h"

/// The address arithmetic that the CUDA compiler would repeat, written so that it is done once.
namespace heddle::codegen::cuda {

/// Computes ahead of each loop those parts of its indices and guards that have a division, and are the same in each of
/// its trips. What differs along an unrolled loop inside goes into an array.
ir::Stmt hoist_divisions(const ir::Stmt& body, const arith::Facts& facts);

/// The name of `&buffer[first]`.
struct Window {
  ir::Buffer pointer;
  ir::Buffer buffer;
  ir::Expr first;
};

struct Terms {
  ir::Expr chosen;
  ir::Expr rest;
};

/// A sum as the terms that pass the test, and the others.
Terms split(const ir::Expr& sum, ir::ExprTest test);

/// If the statement is an unrolled loop, rewrites those of its accesses that lie at constant distances from an address
/// that is known before it. They go through windows, which are added to `windows`, and the distances become
/// immediates. No window looks into another.
ir::Stmt through_windows(const ir::Stmt& stmt, const arith::Facts& facts, std::vector<Window>& windows);

}  // namespace heddle::codegen::cuda
