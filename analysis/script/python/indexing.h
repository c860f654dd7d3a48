#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analysis/script/python/containers.h"

/// Python's rules for subscripts of sequences. Each result is empty if the subscript is not known.
namespace heddle::python {

/// The position that `index` names. Raises IndexError or TypeError, with the `type` of the sequence in the message.
std::optional<size_t> position_in(Interpreter& vm, Value index, int64_t size, std::string_view type);

/// The positions that a slice selects.
struct Stride {
  int64_t at(int64_t i) const { return start + i * step; }

  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;
};
std::optional<Stride> stride_in(Interpreter& vm, const Slice& slice, int64_t size);

/// How often `sequence * count` repeats a sequence of `size` elements. Counts the result against the limits.
std::optional<int64_t> repetitions(Interpreter& vm, Value count, size_t size);

}  // namespace heddle::python
