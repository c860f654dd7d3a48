#pragma once

#include <memory>

#include "analysis/proof/races.h"
#include "analysis/rules/rule.h"

/// What the rules that rest on analysis/proof share.
namespace heddle::rules {

/// Where a function's buffers are taken to live.
enum class Allocation : uint8_t {
  Declared,  ///< Where the function says, which is what it means.
  Placed,    ///< Where TVM puts them, which is what it does.
};

/// The models of one state, each made when first asked for.
class Proofs {
 public:
  static Proofs& of(State& state);

  /// Throws proof::Unmodelled.
  proof::Program& program(Allocation allocation, proof::Threads threads = proof::Threads::Launched);
  /// The placed one, with each reduction across threads in the order of a tree, as TVM has it.
  proof::Program& program_in_real_order();
  const std::vector<proof::Race>& races(State& state);
  /// What a proof lacks, if a reduction across threads has a reducer that is not known to take terms in any order.
  std::optional<Fault> unproved_reducer();

  explicit Proofs(const ir::Function& function, Release release, arith::Prover& prover)
      : function_(function), release_(release), prover_(prover) {}

 private:
  std::unique_ptr<proof::Program> make(ir::Function function, Allocation allocation, proof::Threads threads) const;

  ir::Function function_;
  Release release_;
  arith::Prover& prover_;
  std::array<std::unique_ptr<proof::Program>, 4> programs_;
  std::unique_ptr<proof::Program> in_real_order_;
  std::unique_ptr<proof::Program> synchronized_;
  std::optional<std::vector<proof::Race>> races_;
};

/// An `unproved` hint: "could not prove " and the clause.
Fault unproved(const std::string& clause, Origin origin);

/// "B[3, 4]".
std::string element_name(const ir::Buffer& buffer, const proof::Element& element);

/// Adds an instance's loops to the fault's witness, and to the loops whose calls get notes.
void add_instance(Fault& fault, arith::Assignment& witness, const proof::Site& site, const proof::Point& point);

}  // namespace heddle::rules
