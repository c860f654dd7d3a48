/// `out-of-bounds`: a load or store whose index is outside the shape that its buffer declares.

#include <algorithm>
#include <map>

#include "analysis/access/accesses.h"
#include "analysis/access/context.h"
#include "analysis/access/regions.h"
#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/visit.h"
#include "analysis/rules/pages/pages.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

// clang-format off
constexpr std::array kOutOfBoundPages = std::to_array<RuleInfo>({
    {"out-of-bounds", Severity::Error, "An access is outside its buffer",
     "Each index must stay within its own dimension. The witness is an iteration at which one does not. If the "
     "unscheduled program has the fault at only some sizes, it is a warning. So is a read on the side that a `Select` does not take, unless it is vectorized.",
     &kImports, R"py(
A = te.placeholder((64,), name="A")
B = te.compute((64,), lambda i: A[i + 1] - A[i], name="B")
te.create_prim_func([A, B])
)py"},
    {"division-by-zero", Severity::Error, "An integer is divided by zero",
     "`heddle check` finds it in an index, and `heddle run` anywhere in integer arithmetic. The witness is an "
     "iteration at which the divisor is 0.",
     &kImports, R"py(
A = te.placeholder((64,), name="A")
B = te.compute((64,), lambda i: A[63 // i], name="B")
te.create_prim_func([A, B])
)py"},
});
// clang-format on

using access::Access;
using ir::Expr;

/// The element at the witness, with the index itself for a dimension that the witness does not settle.
std::string element_at(const ir::Buffer& buffer, std::span<const Expr> indices, const arith::Assignment& witness) {
  const auto show = [&](const Expr& index) {
    const std::optional<int64_t> value = arith::evaluate(index, witness);
    return value ? concat(*value) : concat(index);
  };
  return concat(buffer->name, "[", join(indices, ", ", show), "]");
}

/// A dimension whose index is data does not hide a fault in another.
arith::Verdict stays_inside(const Access& access, arith::Prover& prover) {
  const ir::Region touched = ir::point_region(access.buffer, access.indices);
  arith::Verdict result{arith::Truth::Proved};
  for (size_t i = 0; i < access.indices.size(); ++i) {
    ir::Range range = touched.ranges[i];
    if (!range.min.type().is_index()) range = {ir::cast(ir::kInt64, range.min), ir::cast(ir::kInt64, range.extent)};
    const Expr claim = arith::within(range, ir::range_to(access.buffer->shape[i]));
    arith::Verdict verdict = prover.prove(claim, access.facts);
    if (verdict.refuted()) {
      // For a witness that names the whole element.
      Expr whole = claim;
      for (const Expr& index : access.indices) {
        if (ir::is_pure(index) && index.type().is_index()) whole = ir::logical_or(whole, ir::lt(index, index));
      }
      const arith::Verdict fuller = prover.prove(whole, access.facts);
      return fuller.refuted() ? fuller : verdict;
    }
    if (!verdict.proved()) result = std::move(verdict);
  }
  return result;
}

/// The bounds of an index take its divisors not to be zero.
void check_divisors(const Access& access, arith::Prover& prover, Faults& faults) {
  for (const Expr& index : access.indices) {
    ir::walk(index, [&](const Expr& part) {
      if (part.op() < ir::Op::Div || part.op() > ir::Op::FloorMod || !part.type().is_index() || part[1].is(ir::Op::Int))
        return;
      const arith::Verdict verdict = prover.prove(ir::ne(part[1], 0), access.facts);
      if (!verdict.refuted()) return;
      faults.push_back({.diagnostic = {.rule = "division-by-zero",
                                       .message = concat("the index ", index, " divides by zero"),
                                       .origin = access.origin,
                                       .witness = arith::describe(verdict.witness)},
                        .key = "divisor"});
    });
  }
}

Fault describe(const Access& access, const arith::Verdict& verdict) {
  const std::string_view verb = access.kind == access::AccessKind::Read ? "read" : "write";
  const std::string name = quote(access.buffer->name);
  Fault fault{.diagnostic = {.origin = access.origin}, .key = concat(verb, name), .buffers = {access.buffer}};
  Diagnostic& diagnostic = fault.diagnostic;
  if (!verdict.refuted()) {
    diagnostic.rule = "unproved";
    diagnostic.severity = Severity::Hint;
    diagnostic.message = concat("could not prove that this ", verb, " stays inside ", name);
    return fault;
  }
  diagnostic.rule = "out-of-bounds";
  diagnostic.message = concat("a ", verb, " of ", element_at(access.buffer, access.indices, verdict.witness),
                              " is outside ", name, ", whose shape is (", join(access.buffer->shape, ", "), ")");
  diagnostic.notes.push_back({concat("the index is [", join(access.indices, ", "), "]"), access.origin});
  diagnostic.witness = arith::describe(verdict.witness);
  return fault;
}

/// The fault of an access that overruns, as seen from where a `Select` takes its side.
Fault describe_selected(Access access, const arith::Verdict& overrun, arith::Prover& prover) {
  access.facts = access.facts.assuming(access.selected);
  if (const arith::Verdict taken = stays_inside(access, prover); taken.refuted()) return describe(access, taken);
  Fault fault = describe(access, overrun);
  fault.key += " unselected";
  fault.diagnostic.severity = Severity::Warning;
  fault.diagnostic.notes.push_back(
      {"the Select may not take this side there, but evaluates both once it is vectorized"});
  fault.diagnostic.help = "write if_then_else, which evaluates only the side that it takes";
  return fault;
}

/// Whether the function may end early, so that a statement is not known to be reached.
bool may_return(const ir::Function& function) {
  static constexpr std::array kExits =
      std::to_array<std::string_view>({"ret", "thread_return", "break_loop", "continue_loop"});
  bool found = false;
  ir::walk_exprs(function.body, [&](const Expr& expr) {
    found = found || (expr.is(ir::Op::Call) && std::find(kExits.begin(), kExits.end(), expr.name()) != kExits.end());
  });
  return found;
}

/// Visits the access as written, and as one to each buffer that it is a view of. A tensor intrinsic reaches all of its
/// tiles.
void through_views(const Access& access, llvm::function_ref<void(const Access&)> visit) {
  const bool is_opaque = access.kind == access::AccessKind::Opaque;
  if (!is_opaque) visit(access);
  for (auto step = access.path.rbegin(); step != access.path.rend(); ++step) {
    const auto* block = step->as<ir::Block>();
    if (block == nullptr || (is_opaque && !block->description)) continue;
    for (const ir::Match& match : block->matches) {
      if (match.buffer != access.buffer || match.source.buffer == access.buffer) continue;
      Access source = access;
      source.buffer = match.source.buffer;
      if (is_opaque) {
        source.kind = access::find_region(block->writes, source.buffer) != nullptr ? access::AccessKind::Write
                                                                                   : access::AccessKind::Read;
        for (const ir::Range& range : match.source.ranges) source.indices.push_back(range.min + range.extent - 1);
      } else {
        source.indices = access::source_indices(match, access.indices);
      }
      for (Expr& index : source.indices) index = arith::simplify(index, access.facts);
      return through_views(source, visit);
    }
  }
}

bool has_error(const Faults& faults) {
  return std::any_of(faults.begin(), faults.end(),
                     [](const Fault& fault) { return fault.diagnostic.severity == Severity::Error; });
}

/// Tells whether the schedule brought in an overrun that the buffer has room for where it is really allocated, and that
/// is not seen to harm the result.
class Harmless {
 public:
  explicit Harmless(State& state) : state_(state) {}

  bool operator()(const Access& access) {
    if (ir::is_parameter(state_.function(), access.buffer) || !state_.lowered().placed) return false;
    bool fits = true;
    for (const Access& placed : placed_accesses(access.buffer->name)) {
      fits = fits && stays_inside(placed, state_.prover()).proved();
    }
    if (!fits || !state_.is_scheduled()) return false;
    if (!is_right_) is_right_ = !has_error(check_bounds(*state_.reference.state)) && !has_error(check_result(state_));
    return *is_right_;
  }

 private:
  const std::vector<Access>& placed_accesses(const std::string& buffer) {
    if (placed_.empty()) {
      access::for_each_access(state_.lowered().placed->body, access::facts_of(state_.function()),
                              [&](const Access& placed) {
                                if (placed.kind != access::AccessKind::Opaque)
                                  placed_[placed.buffer->name].emplace_back(placed).path = {};
                              });
    }
    return placed_[buffer];
  }

  State& state_;
  std::map<std::string, std::vector<Access>> placed_;  ///< By the names of their buffers.
  std::optional<bool> is_right_;
};

}  // namespace

const Pages kBoundsPages = kOutOfBoundPages;

Faults check_bounds(State& state) {
  const ir::Function& function = state.function();
  const arith::Facts facts = access::facts_of(function);
  Faults faults;
  Harmless is_harmless(state);
  const auto check = [&](const Access& access) {
    check_divisors(access, state.prover(), faults);
    const arith::Verdict verdict = stays_inside(access, state.prover());
    if (verdict.proved()) return;
    const bool is_selected = verdict.refuted() && access.selected.defined();
    Fault fault = is_selected ? describe_selected(access, verdict, state.prover()) : describe(access, verdict);
    const auto repeats = [&](const Fault& other) {
      return other.key == fault.key && other.diagnostic.rule == fault.diagnostic.rule;
    };
    if (std::any_of(faults.begin(), faults.end(), repeats)) return;
    if (fault.diagnostic.severity == Severity::Error && is_harmless(access)) {
      fault.diagnostic.severity = Severity::Warning;
      fault.diagnostic.notes.push_back({"the buffer happens to have room for it where it is allocated"});
    }
    faults.push_back(std::move(fault));
  };
  access::for_each_access(function.body, may_return(function) ? facts.incomplete() : facts,
                          [&](const Access& access) { through_views(access, check); });
  const auto is_error = [](const Fault& fault) { return fault.diagnostic.severity == Severity::Error; };
  if (has_error(faults)) std::erase_if(faults, std::not_fn(is_error));
  return faults;
}

}  // namespace heddle::rules
