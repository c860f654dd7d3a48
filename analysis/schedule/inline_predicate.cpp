#include "analysis/schedule/inline_predicate.h"

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"

namespace heddle::schedule {
namespace {

/// These always replace the producer's predicate.
constexpr Releases kReplacing = Releases::between(8, 10);
/// These refuse the call unless the new predicate implies the old.
constexpr Releases kRefusing = Releases::between(11, 12);
/// These first drop from the new predicate what the declared domains imply, and replace the old one if any is left.
constexpr Releases kSimplifying = Releases::since(13);

/// The parts of a conjunction that the facts are not proved to imply.
ir::Expr beyond(const ir::Expr& condition, const arith::Facts& facts, arith::Prover& prover) {
  std::vector<ir::Expr> parts = ir::conjuncts(condition);
  std::erase_if(parts, [&](const ir::Expr& part) { return prover.prove(part, facts).proved(); });
  return ir::all_of(parts);
}

/// The first iteration, in the order of the loops, at which the claim fails; `witness` is any such iteration.
arith::Assignment first_witness(const ir::Expr& claim, arith::Facts facts, arith::Assignment witness,
                                arith::Prover& prover) {
  for (size_t i = 0; i < witness.size(); ++i) {
    const ir::Var var = witness[i].first;
    for (int64_t least = 0; least < witness[i].second;) {
      const int64_t middle = least + (witness[i].second - least) / 2;
      arith::Verdict smaller = prover.prove(claim, facts.assuming(ir::le(var, middle)));
      if (smaller.refuted() && smaller.witness.size() == witness.size() && smaller.witness[i].first == var) {
        witness = std::move(smaller.witness);
      } else {
        least = middle + 1;
      }
    }
    facts = facts.assuming(ir::eq(var, witness[i].second));
  }
  return witness;
}

/// The fault of guarding the merged block by `guard` alone, if that lets it run where the producer does not.
std::optional<Fault> lost_under(Call& call, const ir::Expr& guard, const arith::Facts& facts, const ir::Block& producer,
                                const ir::Block& consumer) {
  const arith::Facts guarded = facts.assuming(guard);
  const auto witness = call.counterexample(producer.predicate, guarded,
                                           concat("the inlined block keeps to the predicate of ", named(producer)));
  if (!witness) return std::nullopt;
  const std::string where = guard.is_true() ? "in every iteration" : concat("where ", guard);
  return Fault{.rule = "inline-predicate",
               .message = concat("inlining ", named(consumer), " loses the predicate of ", named(producer)),
               .help = concat("attach ", named(consumer), " with reverse_compute_at, which keeps both predicates"),
               .notes = {{concat(named(producer), " runs only where ", producer.predicate),
                          producer.predicate.origin().or_else(producer.origin)},
                         {concat("the inlined block would run ", where, ", which does not imply that"), {}}},
               .witness = first_witness(producer.predicate, guarded, *witness, call.prover())};
}

void report_by_release(Call& call, Fault fault, bool simplifying_keeps) {
  const Releases in_force = call.releases();
  if (in_force.within(kRefusing)) {
    fault.notes.push_back({concat("TVM ", kRefusing, " refuse the call"), {}});
    call.refuse(std::move(fault));
  }
  const Releases keeping = simplifying_keeps ? in_force & kSimplifying : Releases();
  if (keeping.empty()) {
    call.report(Severity::Error, std::move(fault));
    return;
  }
  const Releases failing = keeping == in_force ? kReplacing | kRefusing : in_force - keeping;
  std::vector<std::string> outcomes;
  if (!(failing & kReplacing).empty()) outcomes.push_back(concat(failing & kReplacing, " lose it"));
  if (!(failing & kRefusing).empty()) outcomes.push_back(concat(failing & kRefusing, " refuse the call"));
  fault.message += concat(" in TVM ", failing);
  fault.notes.push_back({concat("TVM ", keeping, " happens to keep the predicate; ", join(outcomes, ", and ")), {}});
  call.report(Severity::Warning, std::move(fault));
}

}  // namespace

ir::Expr check_inline_predicate(Call& call, const BlockSite& producer, const ir::Block& consumer,
                                const ir::Expr& in_range) {
  arith::Prover& prover = call.prover();
  const arith::Facts ranges = ranges_at(call.function(), producer.path());
  auto over_loops = [&](const ir::Expr& condition) {
    std::vector<ir::Expr> parts = ir::conjuncts(ir::substitute(condition, ir::bindings_of(*producer)));
    for (ir::Expr& part : parts) part = arith::simplify(part, ranges);
    return beyond(ir::all_of(parts), ranges, prover);
  };
  ir::Expr guard = over_loops(in_range);
  if (ir::predicate_of(*producer).is_true()) return guard;

  const arith::Facts facts = access::facts_at(call.function(), producer.path());
  const ir::Expr simplified = beyond(in_range, with_domains(ranges, *producer), prover);
  if (auto fault = lost_under(call, guard, facts, *producer, consumer)) {
    report_by_release(call, std::move(*fault), simplified.is_true());
  } else if (const Releases careless = call.releases() & kSimplifying; !careless.empty() && !simplified.is_true()) {
    // The call is legal, but the part of the guard that made it so may be the part that TVM drops.
    if (auto dropped = lost_under(call, over_loops(simplified), facts, *producer, consumer)) {
      dropped->message += concat(" in TVM ", careless);
      dropped->notes.push_back({concat("the call is legal, but TVM leaves out a part of the guard ", guard), {}});
      call.report(Severity::Warning, std::move(*dropped));
    }
  }
  return beyond(guard, ranges.assuming(producer->predicate), prover);
}

}  // namespace heddle::schedule
