#pragma once

#include <set>
#include <utility>
#include <vector>

#include "analysis/driver/excerpt.h"
#include "analysis/driver/outline.h"

namespace heddle::driver {

/// Pieces that can be analyzed as a file of their own. It has some pieces to itself, and shares with other slices the
/// imports, and the constants, helpers and programs that it needs.
struct Slice {
  size_t root = 0;  ///< One of its own pieces.
  std::vector<size_t> pieces;
  Excerpt excerpt;
};

/// What only analyzing the slices shows about their pieces.
struct Ties {
  std::set<size_t> unshared;
  std::set<size_t> late;  ///< Their functions may run after the module has.
  std::set<std::pair<size_t, size_t>> joined;

  bool operator==(const Ties&) const = default;
};

/// Cuts a file wherever no name leads across. The first slice has no root, and holds just what all of them have. There
/// are none if the file cannot be cut, or if that would save little.
std::vector<Slice> cut_into_slices(const std::vector<Piece>& pieces, Ties ties);

}  // namespace heddle::driver
