#include "analysis/schedule/description.h"

#include <algorithm>
#include <array>

#include "analysis/access/regions.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"

namespace heddle::schedule {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;

std::string shown(const ir::For& loop) {
  static constexpr std::array kKinds = {"range", "parallel", "vectorized", "unroll", "thread_binding"};
  const std::string start = loop.range.min.is_int(0) ? "" : concat(loop.range.min, ", ");
  return concat("for ", loop.var.name(), " in ", kKinds.at(static_cast<size_t>(loop.kind)), "(", start,
                loop.range.min + loop.range.extent, loop.thread.empty() ? "" : ", " + quote(loop.thread), ")");
}

std::string shown(const ir::BlockIter& iter) {
  static constexpr std::array kKinds = {"spatial", "reduce", "scan", "opaque"};
  return concat(iter.var.name(), " = ", kKinds.at(static_cast<size_t>(iter.kind)), "(", iter.domain.extent, ", ",
                iter.value, ")");
}

Expr place_of(const ir::Store& store) { return ir::load(store.buffer, store.indices, store.origin); }

std::string shown(const Stmt& stmt) {
  if (const auto* loop = stmt.as<ir::For>()) return shown(*loop);
  if (const auto* block = stmt.as<ir::Block>()) return "block " + named(*block);
  if (const auto* store = stmt.as<ir::Store>()) return concat(place_of(*store), " = ", store->value);
  if (const auto* branch = stmt.as<ir::If>()) return concat("if ", branch->condition);
  if (const auto* let = stmt.as<ir::Let>()) return concat(let->var.name(), " = ", let->value);
  if (const auto* call = stmt.as<ir::Evaluate>()) return to_string(call->value);
  if (const auto* sequence = stmt.as<ir::Seq>()) return count_of(std::ssize(sequence->stmts), "statement");
  return "another kind of statement";
}

std::string shown(std::span<const ir::Region> regions) { return regions.empty() ? "nothing" : join(regions, ", "); }

bool same_attribute(const ir::AttrValue& a, const ir::AttrValue& b) {
  if (a.scalar.defined() || b.scalar.defined())
    return a.scalar.defined() && b.scalar.defined() && equal(a.scalar, b.scalar);
  return std::equal(a.items.begin(), a.items.end(), b.items.begin(), b.items.end(), same_attribute);
}

/// Walks the block and the description in step. In each pair of arguments the program's part comes first.
class Matcher {
 public:
  Matcher(Call& call, const ir::Block& block, const TensorIntrinsic& intrinsic, arith::Facts facts)
      : call_(call), block_(block), intrinsic_(intrinsic), facts_(std::move(facts)) {}

  std::vector<Operand> run() {
    const ir::Block& root = *intrinsic_.description.body.as<ir::Block>();
    match_contents(block_, root);
    return std::move(operands_);
  }

 private:
  [[noreturn]] void differ(std::string what, std::string ours, std::string theirs, std::string help = {}) const {
    call_.refuse(mismatch(block_, intrinsic_,
                          {std::move(what), std::move(ours), std::move(theirs), ours_, theirs_, std::move(help)}));
  }

  /// The description's expression, over the program's variables and in their types.
  Expr translated(const Expr& expr) const {
    return ir::rewrite(expr, [&](const Expr& part) {
      const auto found = part.is(Op::Var) ? vars_.find(part.var()) : vars_.end();
      return found == vars_.end() ? part : found->second;
    });
  }

  bool same_index(const Expr& ours, const Expr& theirs) {
    if (!ir::is_pure(ours) || !ir::is_pure(theirs) || !ours.type().is_scalar() || !theirs.type().is_scalar()) {
      return same_form(arith::simplify(ours, facts_), theirs);
    }
    const Expr wanted = translated(theirs);
    if (arith::evidently_equal(ours, wanted, facts_)) return true;
    // TVM asks for a proof as well, and finds fewer.
    return call_.prover().prove(ir::eq(ours, wanted), facts_).proved();
  }

  bool same_form(const Expr& ours, const Expr& theirs) {
    if (ours.op() != theirs.op() || (ours.type() != theirs.type() && !ours.is(Op::Load))) return false;
    if (ours.is(Op::Load)) match_access(ours, theirs);
    if (ours.is(Op::Pointer)) pair(ours.buffer(), theirs.buffer());
    if (ours.is(Op::Load) || ours.is(Op::Pointer)) return true;
    if (ours.is(Op::Call) && ours.name() != theirs.name()) return false;
    if (ours.is(Op::Let)) vars_[theirs[0].var()] = ours[0];
    if (ours.operands().empty() && !ours.is(Op::Call)) return ir::equal(ours, translated(theirs));
    return std::equal(ours.operands().begin(), ours.operands().end(), theirs.operands().begin(),
                      theirs.operands().end(), [&](const Expr& a, const Expr& b) { return same_value(a, b); });
  }

  bool same_value(const Expr& ours, const Expr& theirs) {
    const auto is_index = [](const Expr& expr) { return expr.type().is_index() && ir::is_pure(expr); };
    return is_index(ours) && is_index(theirs) ? same_index(ours, theirs) : same_form(ours, theirs);
  }

  /// The operand in which the two buffers meet.
  Operand pair(const ir::Buffer& ours, const ir::Buffer& theirs) {
    for (const Operand& operand : operands_) {
      if (operand.described == theirs && operand.tile.buffer == ours) return operand;
      if (operand.described != theirs && operand.tile.buffer != ours) continue;
      differ("which buffer is used", named(ours), named(theirs),
             concat(named(operand.described), " already stands for ", named(operand.tile.buffer),
                    "; use the buffers in the description's order, each for one operand"));
    }
    const auto of = [&](std::string_view property) { return concat("the ", property, " of ", named(ours)); };
    if (ours->type != theirs->type) {
      differ(of("type"), to_string(ours->type), to_string(theirs->type),
             concat("choose an intrinsic for ", ours->type));
    }
    if (ours->scope != theirs->scope) {
      differ(of("scope"), quote(ours->scope), quote(theirs->scope),
             concat("stage ", named(ours), " in ", quote(theirs->scope), " with cache_read or cache_write"));
    }
    if (ours->shape.size() < theirs->shape.size()) {
      differ(of("number of dimensions"), concat(ours->shape.size()), concat(theirs->shape.size()),
             concat("give ", named(ours), " more with transform_layout"));
    }
    const ir::Region* tile = access::find_region(block_.writes, ours);
    if (tile == nullptr) tile = access::find_region(block_.reads, ours);
    operands_.push_back({theirs, tile != nullptr ? *tile : ir::whole_region(ours)});
    return operands_.back();
  }

  void match_access(const Expr& ours, const Expr& theirs) {
    const Operand operand = pair(ours.buffer(), theirs.buffer());
    const size_t leading = ours.operands().size() - theirs.operands().size();
    std::vector<Expr> within;
    bool same = true;
    for (size_t i = 0; i < ours.operands().size(); ++i) {
      within.push_back(ours[i] - operand.tile.ranges[i].min);
      same = same && same_index(within.back(), i < leading ? Expr(0) : theirs[i - leading]);
    }
    if (same) return;
    // Both over the program's loops, so that they can be compared.
    const auto element = [&](const ir::Buffer& buffer, std::span<const Expr> indices) {
      const auto plain = [&](const Expr& index) { return arith::simplify(translated(index), facts_); };
      return concat(buffer->name, "[", join(indices, ", ", plain), "]");
    };
    differ(concat("the place within the tile of ", named(ours.buffer())), element(ours.buffer(), within),
           element(theirs.buffer(), theirs.operands()),
           "choose an intrinsic for this layout, or change it with transform_layout");
  }

  bool same_region(const ir::Region& ours, const ir::Region& theirs) {
    const auto is_pair = [&](const Operand& o) { return o.described == theirs.buffer && o.tile.buffer != ours.buffer; };
    if (std::any_of(operands_.begin(), operands_.end(), is_pair)) return false;
    const Operand operand = pair(ours.buffer, theirs.buffer);
    const size_t leading = ours.ranges.size() - theirs.ranges.size();
    for (size_t i = 0; i < ours.ranges.size(); ++i) {
      const ir::Range wanted = i < leading ? ir::range_to(1) : theirs.ranges[i - leading];
      if (!same_index(ours.ranges[i].extent, wanted.extent)) return false;
      if (!same_index(ours.ranges[i].min - operand.tile.ranges[i].min, wanted.min)) return false;
    }
    return true;
  }

  void match_regions(const ir::Block& ours, const ir::Block& theirs) {
    for (const auto regions : {&ir::Block::writes, &ir::Block::reads}) {
      const std::vector<ir::Region>& a = ours.*regions;
      const std::vector<ir::Region>& b = theirs.*regions;
      const auto same = [&](const ir::Region& x, const ir::Region& y) { return same_region(x, y); };
      if (std::equal(a.begin(), a.end(), b.begin(), b.end(), same)) continue;
      const bool is_reads = regions == &ir::Block::reads;
      differ(concat("what ", named(ours), is_reads ? " reads" : " writes"), shown(a), shown(b),
             is_reads && ours.init.defined()
                 ? "take the init out with decompose_reduction first"
                 : "T.reads and T.writes of the description must give the same regions, in the same order");
    }
  }

  void match_contents(const ir::Block& ours, const ir::Block& theirs) {
    ours_ = ours.origin;
    theirs_ = theirs.origin;
    if (ours.allocations.size() != theirs.allocations.size()) {
      differ(concat("what ", named(ours), " allocates"), count_of(std::ssize(ours.allocations), "buffer"),
             count_of(std::ssize(theirs.allocations), "buffer"));
    }
    // The body is first, since a difference in the regions is most often a consequence of one there.
    match(ours.body, theirs.body);
    ours_ = ours.origin;
    theirs_ = theirs.origin;
    match_regions(ours, theirs);
  }

  void match_block(const ir::Block& ours, const ir::Block& theirs) {
    const auto differ_in_iterators = [&] {
      const auto all = [](const ir::Block& block) {
        return join(block.iters, "; ", [](const ir::BlockIter& iter) { return shown(iter); });
      };
      differ("the iterators", all(ours), all(theirs), "put the loops and the iterators in the description's order");
    };
    if (ours.iters.size() != theirs.iters.size()) differ_in_iterators();
    for (size_t i = 0; i < ours.iters.size(); ++i) {
      const ir::BlockIter& a = ours.iters[i];
      const ir::BlockIter& b = theirs.iters[i];
      if (a.kind != b.kind || !same_index(a.value, b.value)) differ_in_iterators();
      vars_[b.var] = a.var;
      facts_ = facts_.with_value(a.var, a.value);
    }
    const Expr predicate = ir::predicate_of(ours);
    if (!same_value(predicate, ir::predicate_of(theirs))) {
      differ("the predicate", to_string(predicate), to_string(ir::predicate_of(theirs)),
             "split by factors that divide the extents, or pad them");
    }
    if (ours.init.defined() && theirs.init.defined()) match(ours.init, theirs.init);
    if (ours.init.defined() && !theirs.init.defined()) {
      differ("the init", shown(ours.init), "none", "take the init out with decompose_reduction first");
    }
    const auto same_view = [&](const ir::Match& a, const ir::Match& b) {
      pair(a.buffer, b.buffer);
      return same_region(a.source, b.source);
    };
    if (!std::equal(ours.matches.begin(), ours.matches.end(), theirs.matches.begin(), theirs.matches.end(),
                    same_view)) {
      const auto all = [](const ir::Block& block) {
        return concat("[", join(block.matches, ", ", [](const ir::Match& view) { return view.source; }), "]");
      };
      differ("the matched regions", all(ours), all(theirs));
    }
    match_contents(ours, theirs);
  }

  void match_loop(const ir::For& ours, const ir::For& theirs) {
    if (!same_index(ours.range.min, theirs.range.min) || !same_index(ours.range.extent, theirs.range.extent)) {
      differ("the extent of a loop", shown(ours), shown(theirs),
             concat("split and reorder, so that the loop in the place of ", named(ours), " has ", theirs.range.extent,
                    " iterations"));
    }
    if (ours.kind != theirs.kind || ours.thread != theirs.thread) {
      differ("the kind of a loop", shown(ours), shown(theirs), concat("give ", named(ours), " the description's kind"));
    }
    const auto same = [](const auto& a, const auto& b) {
      return a.first == b.first && same_attribute(a.second, b.second);
    };
    if (!std::equal(ours.annotations.begin(), ours.annotations.end(), theirs.annotations.begin(),
                    theirs.annotations.end(), same)) {
      const auto keys = [](const ir::For& loop) {
        return concat("{", join(loop.annotations, ", ", [](const auto& entry) { return quote(entry.first); }), "}");
      };
      differ(concat("the annotations of ", named(ours)), keys(ours), keys(theirs), "annotate a loop further out");
    }
    vars_[theirs.var] = ours.var;
    facts_ = facts_.with_range(ours.var, ours.range);
    match(ours.body, theirs.body);
  }

  void match(const Stmt& ours, const Stmt& theirs) {
    ours_ = ours.origin();
    theirs_ = theirs.origin();
    if (ours.kind() != theirs.kind()) {
      differ("the loop nest", shown(ours), shown(theirs),
             "tensorize at a loop that has the description's loops under it");
    }
    if (const auto* loop = ours.as<ir::For>()) return match_loop(*loop, *theirs.as<ir::For>());
    if (const auto* block = ours.as<ir::Block>()) return match_block(*block, *theirs.as<ir::Block>());
    if (const auto* store = ours.as<ir::Store>()) match_access(place_of(*store), place_of(*theirs.as<ir::Store>()));
    if (const auto* let = ours.as<ir::Let>()) vars_[theirs.as<ir::Let>()->var] = let->var;

    const auto parts = [](const Stmt& stmt) {
      std::pair<std::vector<Expr>, std::vector<Stmt>> result;
      ir::for_each_expr(stmt, [&](const Expr& expr) { result.first.push_back(expr); });
      if (const auto* store = stmt.as<ir::Store>()) result.first = {store->value};
      ir::for_each_child(stmt, [&](const Stmt& child) { result.second.push_back(child); });
      return result;
    };
    const auto [our_exprs, our_children] = parts(ours);
    const auto [their_exprs, their_children] = parts(theirs);
    const auto same = [&](const Expr& a, const Expr& b) { return same_value(a, b); };
    if (our_children.size() != their_children.size() ||
        !std::equal(our_exprs.begin(), our_exprs.end(), their_exprs.begin(), their_exprs.end(), same)) {
      differ("what is computed", shown(ours), shown(theirs),
             "write the same operations and casts as the description, in the same order");
    }
    for (size_t i = 0; i < our_children.size(); ++i) match(our_children[i], their_children[i]);
  }

  Call& call_;
  const ir::Block& block_;
  const TensorIntrinsic& intrinsic_;
  arith::Facts facts_;
  ir::VarMap vars_;  ///< From the description's variables to the program's.
  std::vector<Operand> operands_;
  Origin ours_;  ///< Of the statements at hand.
  Origin theirs_;
};

}  // namespace

Fault mismatch(const ir::Block& block, const TensorIntrinsic& intrinsic, Difference difference) {
  return {.rule = "tensorize-mismatch",
          .message = concat(named(block), " differs from ", quote(intrinsic.name), " in ", difference.what, ": ",
                            difference.ours, " against ", difference.theirs),
          .help = std::move(difference.help),
          .notes = {{"the program has:   " + difference.ours, difference.our_origin},
                    {"the intrinsic has: " + difference.theirs, difference.their_origin}}};
}

std::vector<Operand> match_description(Call& call, const ir::Block& block, const TensorIntrinsic& intrinsic,
                                       const arith::Facts& facts) {
  return Matcher(call, block, intrinsic, facts).run();
}

}  // namespace heddle::schedule
