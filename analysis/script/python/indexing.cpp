#include "analysis/script/python/indexing.h"

#include <algorithm>
#include <limits>

#include "analysis/base/text.h"
#include "analysis/script/python/interpreter.h"
#include "analysis/script/python/operations.h"

namespace heddle::python {

std::optional<size_t> position_in(Interpreter& vm, Value index, int64_t size, std::string_view type) {
  const std::optional<int64_t> position = to_index(vm, index);
  if (!position) {
    if (is_plain(index))
      vm.raise("TypeError", concat(type, " indices must be integers or slices, not ", type_name(index)));
    return {};
  }
  if (*position < -size || *position >= size) vm.raise("IndexError", concat(type, " index out of range"));
  return *position < 0 ? *position + size : *position;
}

std::optional<Stride> stride_in(Interpreter& vm, const Slice& slice, int64_t size) {
  const std::optional<int64_t> step = slice.step.is_none() ? 1 : to_index(vm, slice.step);
  if (!step || *step == std::numeric_limits<int64_t>::min()) return {};
  if (*step == 0) vm.raise("ValueError", "slice step cannot be zero");
  const int64_t first = *step > 0 ? 0 : -1;
  const int64_t last = first + size;
  const auto bound = [&](Value given, int64_t fallback) -> std::optional<int64_t> {
    if (given.is_none()) return fallback;
    const std::optional<int64_t> position = to_index(vm, given);
    if (!position) return {};
    return std::clamp(*position < 0 ? *position + size : *position, first, last);
  };
  const std::optional<int64_t> start = bound(slice.lower, *step > 0 ? first : last);
  const std::optional<int64_t> stop = bound(slice.upper, *step > 0 ? last : first);
  if (!start || !stop) return {};
  return Stride{*start, *step, static_cast<int64_t>(Range(*start, *stop, *step).size())};
}

std::optional<int64_t> repetitions(Interpreter& vm, Value count, size_t size) {
  const std::optional<int64_t> times = to_index(vm, count);
  if (!times) return {};
  if (*times <= 0 || size == 0) return 0;
  vm.count_size(*times, 0);
  vm.count_size(*times * size, 0);
  return times;
}

}  // namespace heddle::python
