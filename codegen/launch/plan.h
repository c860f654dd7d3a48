#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/lower/program.h"
#include "codegen/effects.h"

/// How a program is called. The source, the header and the manifest are all written from this, so they agree.
namespace heddle::codegen::launch {

/// Of the workspace, and of each buffer in it.
inline constexpr int64_t kWorkspaceAlignment = 256;

struct Parameter {
  enum class Kind : uint8_t { Buffer, Size, Scalar, Workspace };

  Kind kind = Kind::Buffer;
  std::string id;  ///< A C identifier, unlike the others.
  ir::Param declared;
  ir::Buffer flat;
  Use use;

  const std::string& name() const { return flat.defined() ? declared.buffer->name : declared.var.name(); }
  ir::Type type() const { return flat.defined() ? flat->type : declared.var.type(); }
  int alignment() const { return std::max(use.widest_bytes, type().bytes()); }
};

struct Shared {
  ir::Buffer buffer;
  ir::Expr offset;  ///< A formula, in bytes. None for a static array of its own.
};

struct Launch {
  const lower::Kernel* kernel = nullptr;
  std::string symbol;
  std::vector<std::string> parameters;  ///< Their ids.
  std::optional<int64_t> threads;       ///< In a block, if that is a constant.
  std::vector<Shared> shared;
  int64_t static_shared_bytes = 0;
  ir::Expr dynamic_shared_bytes = 0;  ///< A formula.
  arith::Facts facts;                 ///< At the top of the body.
};

struct Plan {
  const lower::Program* program = nullptr;
  std::string name;
  /// The launcher's: the function's own in order, and then the sizes that are not among those.
  std::vector<Parameter> parameters;
  std::vector<Parameter> workspace;
  std::vector<Launch> launches;
  /// Formulas that must not exceed the largest int32, or an index would overflow.
  std::vector<ir::Expr> int32_limits;
  std::unordered_map<ir::Var, std::string> ids;
};

/// The plan points into `program`. Throws Fault.
Plan make_plan(const lower::Program& program);

/// The elements of a shared or local array, at least 1. Throws Fault unless that is a constant.
int64_t constant_length(const ir::Buffer& buffer, Origin origin);

}  // namespace heddle::codegen::launch
