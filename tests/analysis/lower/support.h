#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "analysis/ir/build.h"
#include "analysis/lower/lower.h"

/// A short way to write small programs, and to read what they are lowered to.
namespace heddle::lower::test {

using namespace ir;  // NOLINT(*-using-namespace): the tests are written in the IR's words
using testing::ElementsAre;
using testing::HasSubstr;
using Stmts = std::vector<Stmt>;

/// A buffer that can be indexed: `a(i, j)`.
struct Array : Buffer {
  Array(std::string name, std::vector<Expr> shape, std::string scope = "global", Type type = kFloat32);
  explicit Array(BufferInfo info) : Buffer(std::move(info)) {}

  template <class... Indices>
  Expr operator()(const Indices&... indices) const {
    return load(*this, std::vector<Expr>{Expr(indices)...});
  }
};

/// Stores to the element that `element` loads.
Stmt set(const Expr& element, const Expr& value);
Stmt loop(const Var& var, const Expr& extent, const Stmts& body, LoopKind kind = LoopKind::Serial);
Stmt bound(const Var& var, const Expr& extent, const std::string& axis, const Stmts& body);
Stmt when(const Expr& condition, const Stmts& body);
/// A block with a predicate and no iterators.
Stmt where(const Expr& predicate, const Stmts& body);
/// A block that folds `term` into `element` as `index` runs up to `extent`.
Stmt reduce(const Expr& element, Op op, const Expr& term, const Expr& index, const Expr& extent,
            const Expr& predicate = {});

Lowered lowered(const std::vector<Buffer>& arguments, const std::vector<Buffer>& allocations, const Stmts& body,
                Release release = kNewestRelease);

/// A statement on one line: "for i < 4 { A[i] = 0.0; barrier }".
std::string outline(const Stmt& stmt);
/// The outline of the only kernel; else what stands in its place.
std::string body_of(const Lowered& lowered);
/// The kernel's barriers and the buffers that it stores to, with the braces of loops and branches: "{ S | B }".
std::string skeleton_of(const Lowered& lowered);
/// "error divergent-barrier", for each diagnostic.
std::vector<std::string> findings_of(const Lowered& lowered);
/// "4 x 8": the shape of that buffer after placement.
std::string placed_shape(const Lowered& lowered, const std::string& name);

/// Has the variables that the tests use.
struct LowerTest : testing::Test {
  Var i{"i"}, j{"j"}, k{"k"}, n{"n"}, m{"m"}, b{"b"}, t{"t"}, u{"u"}, y{"y"}, v{"v"};
};

}  // namespace heddle::lower::test
