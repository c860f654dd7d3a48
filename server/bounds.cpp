#include "server/bounds.h"

#include <algorithm>
#include <array>

#include <llvm/Support/MathExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/te/bounds.h"
#include "server/failure.h"
#include "server/report/display.h"

namespace heddle::server {
namespace {

using Row = std::array<std::string, 5>;

/// The numbers are multiplied in 64 bits, and the symbolic sizes stay as they are written.
std::string bytes_of(const ir::Buffer& buffer) {
  // With strides, the first dimension spans all the others and their padding.
  const bool has_strides = !buffer->shape.empty() && buffer->strides.size() == buffer->shape.size();
  std::vector<std::string> factors;
  int64_t number = buffer->type.bytes();
  for (const ir::Expr& extent : has_strides ? std::vector{buffer->shape[0], buffer->strides[0]} : buffer->shape) {
    if (int64_t product = 0; extent.as_int() && llvm::MulOverflow(number, *extent.as_int(), product) == 0) {
      number = product;
    } else {
      factors.push_back(extent.operands().empty() ? to_string(extent) : concat("(", extent, ")"));
    }
  }
  factors.push_back(concat(number));
  return join(factors, " * ");
}

Row row_of(const ir::Buffer& buffer, std::string place) {
  return {buffer->name, buffer->scope, std::move(place), concat(buffer->type, "[", join(buffer->shape, ", "), "]"),
          bytes_of(buffer)};
}

void add_allocations(const ir::Stmt& stmt, const std::string& place, std::vector<Row>& rows) {
  if (const auto* allocation = stmt.as<ir::Allocate>()) rows.push_back(row_of(allocation->buffer, place));
  const auto* loop = stmt.as<ir::For>();
  ir::for_each_child(stmt, [&](const ir::Stmt& child) {
    add_allocations(child, loop != nullptr ? concat("in ", loop->var.name()) : place, rows);
  });
}

std::string table_of(const ir::Function& placed) {
  std::vector<Row> rows = {{"buffer", "scope", "place", "shape", "bytes"}};
  for (const ir::Param& param : placed.params) {
    if (param.buffer.defined()) rows.push_back(row_of(param.buffer, "argument"));
  }
  add_allocations(placed.body, "root", rows);
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row.at(i) = printable(row.at(i));
      widths.at(i) = std::max(widths.at(i), row.at(i).size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text += row.at(i) + std::string(widths.at(i) + 2 - row.at(i).size(), ' ');
    text += row.back() + "\n";
  }
  return text;
}

}  // namespace

std::string bounds_text(const State& state, arith::Prover& prover, Release release) {
  const auto& te_states = state.subject->te_states;
  return te_states.empty() ? bounds_text(state.module(), prover, release) : bounds_text(*te_states[state.steps]);
}

std::string bounds_text(const te::Schedule& schedule) { return te::to_string(te::infer_bounds(schedule)); }

std::string bounds_text(const ir::Module& module, arith::Prover& prover, Release release) {
  return join(module.functions, "\n", [&](const ir::Function& function) {
    const lower::Lowered lowered = lower::lower(function, prover, release);
    if (!lowered.placed) {
      throw Failure(concat("the buffers of ", function.name, " cannot be placed in this state",
                           lowered.diagnostics.empty() ? "" : ": " + lowered.diagnostics.front().message));
    }
    return (module.functions.size() > 1 ? printable(concat("# ", function.name)) + "\n" : "") +
           table_of(*lowered.placed);
  });
}

}  // namespace heddle::server
