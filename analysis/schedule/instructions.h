#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/schedule/tensor_primitives.h"

/// The tensor intrinsics that come with TVM, as rows of shapes, types, scopes and layouts.
namespace heddle::schedule {

/// A tile that an instruction reads or writes.
struct Tile {
  /// For each dimension, the loop that runs along it: 'i', 'j' or 'k' of a product, or '0' for a single element.
  std::string axes;
  ir::Type type;
  std::string scope;  ///< In "warp", the elements are dealt out to the lanes: see `access::lane_and_slot`.
};

/// By its number of tiles, it fills one with zeros, copies the first to the second, or adds the product of the first
/// two to the third.
struct Instruction {
  std::array<int, 3> extents{};  ///< Of i, j and k.
  std::vector<Tile> tiles;
  bool by_element = false;  ///< Whether the lanes store their sums in a plain loop, and not by a call.
};

struct BuiltinIntrinsic {
  std::string name;
  std::string constant;  ///< The name of the Python variable that holds the name; empty if there is none.
  Releases releases;
  Instruction instruction;
};

/// A name occurs once, a constant once for each name that it has held.
std::span<const BuiltinIntrinsic> builtin_intrinsics();

/// The instructions of the tensor cores get their calls. For the others, the description stands in for those.
TensorIntrinsic make_intrinsic(std::string name, const Instruction& instruction);

/// How the names of wmma intrinsics, or else of mma intrinsics, write a type: "s8" or "i8".
std::string abbreviation(ir::Type type, bool is_wmma);
/// How they write a scope: "shared_dyn".
std::string abbreviation(std::string scope);

}  // namespace heddle::schedule
