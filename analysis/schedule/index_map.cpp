#include "analysis/schedule/index_map.h"

#include "analysis/arith/iter_map.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::schedule {
namespace {

using ir::Expr;

/// The expression over the indices. Literals become as narrow as they can, and widen again as they are combined.
Expr instantiate(const Expr& expr, const ir::VarMap& indices) {
  if (expr.is(ir::Op::Var)) return indices.contains(expr.var()) ? indices.at(expr.var()) : expr;
  if (expr.is(ir::Op::Int) && expr.type().is_index()) return *expr.as_int();
  return ir::map_operands(expr, [&](const Expr& operand) { return instantiate(operand, indices); });
}

}  // namespace

std::vector<Expr> IndexMap::operator()(std::span<const Expr> indices) const {
  ir::VarMap values;
  ir::Type widest = ir::kInt32;
  for (size_t i = 0; i < inputs.size(); ++i) {
    values[inputs[i]] = indices[i];
    if (indices[i].type() == ir::kInt64) widest = ir::kInt64;
  }
  std::vector<Expr> result;
  for (const Expr& output : outputs) {
    const Expr index = instantiate(output, values);
    result.push_back(index.is(ir::Op::Int) && widest.holds(*index.as_int()) ? ir::cast(widest, index) : index);
  }
  return result;
}

std::string to_string(const IndexMap& map) {
  return concat("lambda ", join(map.inputs, ", "), ": (", join(map.outputs, ", "),
                map.outputs.size() == 1 ? ",)" : ")");
}

std::optional<IndexMap> derive_inverse(const IndexMap& map, const arith::Facts& facts, arith::Prover& prover) {
  const auto digits = arith::IterMap::detect(map.outputs, map.inputs, {}, facts);
  if (!digits || !digits->inverse_is_exact(prover)) return std::nullopt;
  IndexMap inverse;
  for (const Expr& output : map.outputs)
    inverse.inputs.emplace_back(concat("axis", inverse.inputs.size()), output.type());
  ir::VarMap values = digits->inverse(std::vector<Expr>(inverse.inputs.begin(), inverse.inputs.end()));
  for (size_t i = 0; i < map.outputs.size(); ++i) {
    // An input that is passed through comes back as itself, even if it has one value.
    if (map.outputs[i].is(ir::Op::Var)) values[map.outputs[i].var()] = inverse.inputs[i];
  }
  for (const ir::Var& input : map.inputs) inverse.outputs.push_back(values.at(input));
  return inverse;
}

ir::Type index_type_of(const ir::Block& block) {
  if (!block.iters.empty()) return block.iters.front().var.type();
  for (const auto* regions : {&block.reads, &block.writes}) {
    for (const ir::Region& region : *regions) {
      if (!region.ranges.empty()) return region.ranges.front().min.type();
    }
  }
  return ir::kInt64;
}

}  // namespace heddle::schedule
