#pragma once

#include <map>
#include <memory>
#include <optional>

#include "analysis/proof/instances.h"

/// Which store each read sees, and so what each store means: its value as a function of the element that it writes.
///
/// A definition loads from the function's parameters, for what they held at the start, and from *versions*: buffers
/// that stand for what one statement stores. What could not be shown is `unknown`, which equals nothing.
namespace heddle::proof {

/// The terms of a reduction, each folded exactly once.
struct Fold {
  std::vector<ir::Var> vars;
  std::vector<ir::Range> box;
  ir::Expr where;  ///< Which points of the box have a term.
  /// The state, of which the first part is the statement's value: its variables, first values and next values.
  std::vector<ir::Var> accumulators;
  std::vector<ir::Expr> starts;
  std::vector<ir::Expr> steps;
  std::vector<const Statement*> parts;  ///< Which stores each.
};

struct Definition {
  const Statement* statement = nullptr;
  std::vector<ir::Var> element;
  arith::Facts facts;  ///< The element is within the buffer's shape.
  ir::Expr value;      ///< None for a fold.
  std::optional<Fold> fold;
};

/// Something that a proof could not show, and where to look for a counterexample.
struct Doubt {
  std::string what;  ///< A clause: "this read of "B" finds it written".
  Origin origin;
  ir::Buffer buffer;
  std::vector<ir::Expr> element;  ///< Of `buffer`: the one that may come out wrong.
  ir::Expr claim;                 ///< What does not hold there.
  arith::Facts facts;
};

ir::Expr unknown(ir::Type type);

class Flow {
 public:
  Flow(const Model& model, Instances& instances);
  ~Flow();

  /// What an element of a parameter holds when the function ends. `facts` say that it is within the shape.
  ir::Expr final_value(const ir::Buffer& parameter, std::span<const ir::Expr> element, const arith::Facts& facts);

  const Definition& define(const Statement& statement);
  /// Null for a buffer that is no version.
  const Definition* definition_of(const ir::Buffer& version);

  /// A condition that holds for each element that the statement writes, and seldom for others.
  ir::Expr domain_of(const Statement& statement, std::span<const ir::Expr> element);

  /// Whether a fold takes its terms in the order of its variables.
  bool is_in_order(const Statement& statement);

  /// Whether the read finds its element written, by whichever store. This asks less than a definition does.
  bool is_written(const Read& read);

  const std::vector<Doubt>& doubts() const { return doubts_; }

 private:
  struct Frame;
  struct Source;
  struct Accumulation;

  // flow.cpp
  Frame& frame_of(const Statement& statement);
  bool is_faithful(Frame& frame);
  ir::Expr in_frame(const Frame& frame, const ir::Expr& over_axes) const;
  const Solution& instance_of(Frame& frame);
  ir::Expr value_of(Frame& frame, ir::VarMap results);
  ir::Expr version(const Statement& statement, std::span<const ir::Expr> element);
  void doubt(std::string what, const Access& place, const Access& outcome, ir::Expr claim, arith::Facts facts);

  // sources.cpp
  Source resolve(const Access& read, std::span<const ir::Expr> element, Frame& frame, size_t deepest);
  std::optional<Source> try_sources(std::span<const Statement* const> stores, const Access& read,
                                    std::span<const ir::Expr> element, Frame& frame, size_t deepest);
  ir::Expr when_seen(const Statement& store, const Access& read, std::span<const ir::Expr> element, Frame& frame);
  std::optional<size_t> covering_depth(const Statement& store, const Access& read, size_t deepest,
                                       const arith::Facts& facts);
  bool stays_last(const Statement& store, const Access& read, size_t depth, const arith::Facts& facts,
                  const Frame& frame);
  bool holds(const arith::Verdict& verdict, std::string_view what, const Access& read, const Frame& frame,
             const arith::Facts& facts);

  // folds.cpp
  const Accumulation* accumulation_of(const Statement& statement);
  bool accumulate(Frame& frame, Accumulation& accumulation);
  bool takes_each_term_once(Frame& frame, Accumulation& accumulation);
  bool always_finishes(const Statement& start, const Statement& update);
  std::optional<Fold> fold_of(Frame& frame);

  const Model& model_;
  Instances& instances_;
  std::unordered_map<const Statement*, std::unique_ptr<Frame>> frames_;
  std::unordered_map<ir::Buffer, const Statement*> versions_;
  std::vector<Doubt> doubts_;
};

}  // namespace heddle::proof
