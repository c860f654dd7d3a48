#pragma once

#include <optional>
#include <string_view>

#include "analysis/schedule/index_map.h"
#include "analysis/script/tvm/invocation.h"

/// TVM's IndexMap as a Python value, and the functions that scripts pass for one.
namespace heddle::tvm {

class IndexMapValue final : public python::Object {
 public:
  explicit IndexMapValue(schedule::IndexMap held) : map(std::move(held)) {}

  std::string type_name() const override { return "IndexMap"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;

  const schedule::IndexMap map;
};

/// How a Python function is made into an index map.
struct MapReading {
  std::optional<size_t> rank;  ///< How many indices there are, for a function that takes `*indices`.
  ir::Type type = ir::kInt64;  ///< Of the variables that it is called with.
  bool separators = false;     ///< Whether it may return AXIS_SEPARATOR.
};

/// The argument as an index map: an IndexMap, or a function, which is called once with a variable for each parameter.
schedule::IndexMap index_map_argument(const Invocation& in, std::string_view parameter, const MapReading& reading);

}  // namespace heddle::tvm
