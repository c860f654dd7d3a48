#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "analysis/te/tensor.h"

/// The few operators of TVM's library TOPI that are modelled, with its names for their tensors and axes.
namespace heddle::te {

/// A tensor, or a scalar that stands for a tensor of any shape.
using Input = std::variant<Tensor, ir::Expr>;

/// `a op b` for each element, where shapes broadcast as in NumPy. Empty if sizes that have to agree are symbolic and
/// not evidently equal; throws ir::TypeError if they are different numbers.
std::optional<Tensor> elementwise(Graph& graph, std::string name, ir::Op op, const Input& a, const Input& b,
                                  Origin origin);

/// Which dimensions of a tensor are reduced.
struct Collapse {
  std::vector<bool> reduced;  ///< One for each dimension.
  bool keep_dimensions = false;
};

/// Folds the dimensions with a reducer of one value.
Tensor fold(Graph& graph, const Tensor& source, const Collapse& collapse, Reducer reducer, Origin origin);

/// The flat position, within the dimensions, of the first or the last greatest (`ir::Op::Max`) or least (`Min`)
/// element. Empty where `plain_reducer` is.
std::optional<Tensor> position_of_extreme(Graph& graph, const Tensor& source, const Collapse& collapse, ir::Op op,
                                          bool last, Origin origin);

}  // namespace heddle::te
