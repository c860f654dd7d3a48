#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/te/schedule.h"

/// What a stage's splits and fuses say about its axes. An axis's *offset* is its value less the start of its range, so
/// every loop runs from 0.
namespace heddle::te {

/// By the variable of an axis. For look-up only.
using Ranges = std::unordered_map<ir::Var, ir::Range>;

/// That the variables in the shapes and split factors of the schedule are at least 1.
arith::Facts facts_of(const Schedule& schedule);

/// The axes of the stage's operation that `axis` was made of.
std::vector<Axis> roots_of(const Stage& stage, const Axis& axis);

/// The loop that has taken the place of `axis`: the inner part of a split, the result of a fuse of which it was the
/// inner part.
Axis successor_of(const Stage& stage, Axis axis);

/// Adds the range of each axis that was made of axes which have one. A product that its type cannot hold is an int64.
void pass_ranges_down(const Stage& stage, Ranges& ranges, const arith::Facts& facts);

/// Adds the offset of each axis whose parts have one. An offset that is there already stays.
void pass_offsets_up(const Stage& stage, const Ranges& ranges, ir::VarMap& offsets);
/// Adds the offset of each axis that was made of axes which have one.
void pass_offsets_down(const Stage& stage, const Ranges& ranges, ir::VarMap& offsets);

/// The value of each axis that has an offset.
ir::VarMap values_of(const Ranges& ranges, const ir::VarMap& offsets);

/// `offset < extent` for each split axis that has an offset and that its parts may overrun, with the split's origin.
/// `facts` has the ranges of the offsets' variables.
std::vector<ir::Expr> split_guards(const Stage& stage, const Ranges& ranges, const ir::VarMap& offsets,
                                   const arith::Facts& facts);

}  // namespace heddle::te
