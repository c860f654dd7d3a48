#include "analysis/ir/compare.h"

#include <array>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/dispatch.h"
#include "analysis/ir/print_expr.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::ir {
namespace {

/// The statements of a suite as they are written: what follows a let or an allocation stands beside it.
void append_lines(const Stmt& stmt, std::vector<Stmt>& lines) {
  for (const Stmt& part : statements_of(stmt)) {
    const auto* evaluate = part.as<Evaluate>();
    if (evaluate == nullptr || !evaluate->value.is_int(0)) lines.push_back(part);
    if (const auto* let = part.as<Let>()) append_lines(let->body, lines);
    if (const auto* allocate = part.as<Allocate>()) append_lines(allocate->body, lines);
  }
}

std::string describe(const Stmt& stmt) {
  static constexpr std::array kKinds = {
      "",         "", "", "an if", "", "a let", "an allocation", "a while loop", "a call", "an assert", "an attribute",
      "a barrier"};
  if (const auto* loop = stmt.as<For>()) return "loop " + quote(loop->var.name());
  if (const auto* block = stmt.as<Block>()) return "block " + quote(block->label.name());
  if (const auto* store = stmt.as<Store>()) return "a store to " + quote(store->buffer->name);
  return kKinds.at(static_cast<size_t>(stmt.kind()));
}

/// Walks both functions in step, pairing the variables and buffers that they define. Each `same` records what it finds
/// different.
class Comparer {
 public:
  explicit Comparer(SameValue same_value) : same_value_(same_value) {}

  std::optional<std::string> compare(const Function& a, const Function& b) {
    const auto same_param = [&](const Param& x, const Param& y) {
      return define(x.var, y.var) && check(x.buffer.defined(), y.buffer.defined(), "whether a parameter is a buffer") &&
             (!x.buffer.defined() || define(x.buffer, y.buffer));
    };
    if (pairwise(a.params, b.params, "parameters", same_param) && same(a.attrs, b.attrs)) same(a.body, b.body);
    return difference_;
  }

 private:
  bool differ(std::string_view what, const std::string& a, const std::string& b) {
    const std::string where = path_.empty() ? "" : concat("in ", describe(path_.back()), ", ");
    difference_ = concat(where, what, " is ", a, " on one side and ", b, " on the other");
    return false;
  }

  template <class Value>
  bool check(const Value& a, const Value& b, std::string_view what) {
    return a == b || differ(what, concat(a), concat(b));
  }

  template <class Items, class Same>
  bool pairwise(const Items& a, const Items& b, std::string_view what, const Same& same_item) {
    return check(a.size(), b.size(), concat("the number of ", what)) &&
           std::equal(a.begin(), a.end(), b.begin(), same_item);
  }

  bool define(const Var& a, const Var& b) {
    vars_[b] = a;
    partners_[a] = b;
    return check(a.type(), b.type(), concat("the type of ", quote(a.name())));
  }

  bool define(const Buffer& a, const Buffer& b) {
    buffers_[b] = a;
    const auto of = [&](std::string_view part) { return concat("the ", part, " of ", quote(a->name)); };
    const auto offset = [](const Buffer& buffer) { return buffer->elem_offset.defined() ? buffer->elem_offset : 0; };
    return check(a->type, b->type, of("type")) && check(a->scope, b->scope, of("scope")) &&
           check(join(a->axis_separators, ", "), join(b->axis_separators, ", "), of("axis separator list")) &&
           same(a->shape, b->shape, of("shape")) && same(a->strides, b->strides, of("strides")) &&
           same(offset(a), offset(b), of("offset"));
  }

  bool paired(const Buffer& a, const Buffer& b) const {
    const auto found = buffers_.find(b);
    return (found == buffers_.end() ? b : found->second) == a;
  }

  /// Variables that nothing defines, such as sizes, are paired where they first meet.
  bool paired(const Var& a, const Var& b) {
    if (const auto found = vars_.find(b); found != vars_.end()) return found->second.same(a);
    return !partners_.contains(a) && define(a, b);
  }

  bool matches(const Expr& a, const Expr& b) {
    if (matches_in_form(a, b)) return true;
    const auto is_number = [](Type type) { return type.is_scalar() && (type.is_integer() || type.is_bool()); };
    if (!same_value_ || !is_number(a.type()) || !is_number(b.type()) || a.type().is_bool() != b.type().is_bool()) {
      return false;
    }
    return depth_ == 0 && same_value_(a, replace_buffers(substitute(b, vars_), buffers_), path_);
  }

  bool matches_in_form(const Expr& a, const Expr& b) {
    if (a.op() != b.op() || a.type() != b.type() || a.operands().size() != b.operands().size()) return false;
    if (a.is(Op::Var)) return paired(a.var(), b.var());
    if (a.is(Op::Float) && a.type().bits <= 32) {
      return equal(a, b) || static_cast<float>(a.float_value()) == static_cast<float>(b.float_value());
    }
    if ((a.is(Op::Load) || a.is(Op::Pointer)) && !paired(a.buffer(), b.buffer())) return false;
    if ((a.is(Op::Call) || a.is(Op::String)) && a.name() != b.name()) return false;
    if ((a.is(Op::Int) || a.is(Op::Float)) && !equal(a, b)) return false;
    // Values are compared for whole index expressions and conditions, not again for each of their parts.
    const bool is_arithmetic = (a.type().is_integer() || a.type().is_bool()) && !a.is(Op::Load) && !a.is(Op::Call);
    const int outer_depth = std::exchange(depth_, is_arithmetic && !contains(a, is_load) ? depth_ + 1 : 0);
    const bool result = std::equal(a.operands().begin(), a.operands().end(), b.operands().begin(),
                                   [&](const Expr& x, const Expr& y) { return matches(x, y); });
    depth_ = outer_depth;
    return result;
  }

  static bool is_load(const Expr& expr) { return expr.is(Op::Load); }

  bool same(const Expr& a, const Expr& b, std::string_view what) {
    return matches(a, b) || differ(what, to_string(a), to_string(b));
  }

  bool same(const std::vector<Expr>& a, const std::vector<Expr>& b, std::string_view what) {
    const auto match = [&](const Expr& x, const Expr& y) { return matches(x, y); };
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), match) ||
           differ(what, concat("[", join(a, ", "), "]"), concat("[", join(b, ", "), "]"));
  }

  bool same(const Range& a, const Range& b, const Var& var) {
    return same(a.min, b.min, "the start of " + quote(var.name())) &&
           same(a.extent, b.extent, "the extent of " + quote(var.name()));
  }

  bool same(const Region& a, const Region& b, std::string_view what) {
    const auto match = [&](const Range& x, const Range& y) {
      return matches(x.min, y.min) && matches(x.extent, y.extent);
    };
    return (paired(a.buffer, b.buffer) &&
            std::equal(a.ranges.begin(), a.ranges.end(), b.ranges.begin(), b.ranges.end(), match)) ||
           differ(what, to_string(a), to_string(b));
  }

  /// `True` is 1, as in TVM.
  bool matches(const AttrValue& a, const AttrValue& b) {
    if (a.scalar.defined() != b.scalar.defined() || a.keys != b.keys) return false;
    if (a.scalar.is(Op::Int)) return a.scalar.as_int() == b.scalar.as_int();
    if (a.scalar.defined()) return matches(a.scalar, b.scalar);
    return std::equal(a.items.begin(), a.items.end(), b.items.begin(), b.items.end(),
                      [&](const AttrValue& x, const AttrValue& y) { return matches(x, y); });
  }

  bool same(const Attrs& a, const Attrs& b) {
    const auto match = [&](const auto& x, const auto& y) { return x.first == y.first && matches(x.second, y.second); };
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), match) ||
           differ("the attribute list", ExprPrinter(nullptr).attrs(a), ExprPrinter(nullptr).attrs(b));
  }

  bool same(const Stmt& a, const Stmt& b) {
    std::vector<Stmt> lines_a;
    std::vector<Stmt> lines_b;
    append_lines(a, lines_a);
    append_lines(b, lines_b);
    return pairwise(lines_a, lines_b, "statements", [&](const Stmt& x, const Stmt& y) {
      if (x.kind() != y.kind()) return differ("a statement", describe(x), describe(y));
      path_.push_back(x);
      const bool result = dispatch(x, [&]<class Node>(const Node& node) { return same_node(node, *y.as<Node>()); });
      path_.pop_back();
      return result;
    });
  }

  bool same_node(const For& a, const For& b) {
    static constexpr std::array kKinds = {"serial", "parallel", "vectorized", "unrolled"};
    const auto kind = [](const For& loop) {
      return loop.kind == LoopKind::Thread ? loop.thread : kKinds.at(static_cast<size_t>(loop.kind));
    };
    return same(a.range, b.range, a.var) && define(a.var, b.var) && check(kind(a), kind(b), "the kind") &&
           same(a.annotations, b.annotations) && same(a.body, b.body);
  }

  bool same_node(const Block& a, const Block& b) {
    static constexpr std::array kKinds = std::to_array<std::string_view>({"spatial", "reduce", "scan", "opaque"});
    const auto kind = [](const BlockIter& iter) { return kKinds.at(static_cast<size_t>(iter.kind)); };
    const auto same_iter = [&](const BlockIter& x, const BlockIter& y) {
      return check(kind(x), kind(y), "the kind of " + quote(x.var.name())) && same(x.domain, y.domain, x.var) &&
             same(x.value, y.value, "the binding of " + quote(x.var.name())) && define(x.var, y.var);
    };
    const auto same_match = [&](const Match& x, const Match& y) {
      return same(x.source, y.source, "a matched region") && define(x.buffer, y.buffer);
    };
    return pairwise(a.iters, b.iters, "iterators", same_iter) &&
           same(predicate_of(a), predicate_of(b), "the predicate") &&
           pairwise(a.allocations, b.allocations, "allocations",
                    [&](const auto& x, const auto& y) { return define(x, y); }) &&
           pairwise(a.matches, b.matches, "matched buffers", same_match) &&
           pairwise(a.reads, b.reads, "reads", [&](const auto& x, const auto& y) { return same(x, y, "a read"); }) &&
           pairwise(a.writes, b.writes, "writes",
                    [&](const auto& x, const auto& y) { return same(x, y, "a write"); }) &&
           same(a.annotations, b.annotations) && same(a.init, b.init) && same(a.body, b.body);
  }

  bool same_node(const Store& a, const Store& b) {
    return (paired(a.buffer, b.buffer) || differ("the buffer", quote(a.buffer->name), quote(b.buffer->name))) &&
           same(a.indices, b.indices, "the index") && same(a.value, b.value, "the value");
  }

  bool same_node(const If& a, const If& b) {
    return same(a.condition, b.condition, "the condition") && same(a.then_body, b.then_body) &&
           same(a.else_body, b.else_body);
  }

  bool same_node(const While& a, const While& b) {
    return same(a.condition, b.condition, "the condition") && same(a.body, b.body);
  }
  bool same_node(const Attr& a, const Attr& b) {
    return check(a.key, b.key, "the key") && same(a.value, b.value, "the value") && same(a.body, b.body);
  }
  bool same_node(const Let& a, const Let& b) { return same(a.value, b.value, "the value") && define(a.var, b.var); }
  bool same_node(const Allocate& a, const Allocate& b) { return define(a.buffer, b.buffer); }
  bool same_node(const Evaluate& a, const Evaluate& b) { return same(a.value, b.value, "the call"); }
  bool same_node(const Assert& a, const Assert& b) { return same(a.condition, b.condition, "the condition"); }
  bool same_node(const Barrier& a, const Barrier& b) { return check(a.scope, b.scope, "the scope"); }
  bool same_node(const Seq& a, const Seq& b) { return same(Stmt(a), Stmt(b)); }

  SameValue same_value_;
  VarMap vars_;      ///< From the second function's to the first's.
  VarMap partners_;  ///< The other way.
  BufferMap buffers_;
  Path path_;
  int depth_ = 0;  ///< How far inside an index expression or condition the comparison is.
  std::optional<std::string> difference_;
};

}  // namespace

std::optional<std::string> difference(const Function& a, const Function& b, SameValue same_value) {
  return Comparer(same_value).compare(a, b);
}

}  // namespace heddle::ir
