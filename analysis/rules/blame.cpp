#include "analysis/rules/blame.h"

#include <algorithm>
#include <array>
#include <map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"

namespace heddle::rules {
namespace {

using schedule::Step;

/// The states of a TE schedule are costly to make, so only those beside these calls are looked at for notes.
constexpr std::array kPlacing =
    std::to_array<std::string_view>({"compute_at", "reverse_compute_at", "compute_root", "set_scope"});
constexpr std::array kBinding = std::to_array<std::string_view>({"bind", "parallel", "vectorize"});

/// The states of one function. State n is the one after n steps.
class Timeline {
 public:
  Timeline(const schedule::History& history, size_t function) : initial_(history.initial.functions[function]) {
    for (const Step& step : history.steps) {
      if (step.function == function) steps_.push_back(&step);
    }
  }

  size_t last() const { return steps_.size(); }
  const ir::Function& state(size_t n) const { return n == 0 ? initial_ : *steps_[n - 1]->after; }
  const Step& step_to(size_t n) const { return *steps_[n - 1]; }

  /// The states that a call of one of these primitives led to.
  std::vector<size_t> states_after(std::span<const std::string_view> primitives) const {
    std::vector<size_t> states;
    for (size_t n = 1; n <= last(); ++n) {
      if (llvm::is_contained(primitives, step_to(n).primitive)) states.push_back(n);
    }
    return states;
  }

  /// The state that the call at `origin` first led to; 0 if there is no such call.
  size_t state_made_at(Origin origin) const {
    const auto found = llvm::find_if(steps_, [&](const Step* step) { return step->origin == origin; });
    return found == steps_.end() ? 0 : found - steps_.begin() + 1;
  }

 private:
  const ir::Function& initial_;
  std::vector<const Step*> steps_;
};

/// Gallops back from the last state, since most faults come late, and then halves.
std::optional<size_t> first_faulty(const Timeline& timeline, HasFault has_fault) {
  size_t faulty = timeline.last();
  size_t floor = 0;  // No state below it is the answer.
  while (floor < faulty) {
    const size_t stride = std::max<size_t>(timeline.last() - faulty, 1);
    const size_t probe = floor == 0 ? faulty - std::min(stride, faulty) : (floor + faulty) / 2;
    const std::optional<bool> is_faulty = has_fault(timeline.state(probe));
    if (!is_faulty) return std::nullopt;
    if (*is_faulty) {
      faulty = probe;
    } else {
      floor = probe + 1;
    }
  }
  return faulty;
}

/// Where a buffer stands. Loops are named, since a call that places a stage may make them anew.
struct Placement {
  ir::Buffer buffer;
  std::vector<std::string> around_all;  ///< The loops that hold every access.
  std::vector<std::string> around_stores;
};
using Placements = std::map<std::string, Placement>;

/// A store, a load or a match. `node` tells it from the others.
struct Mention {
  const ir::Buffer& buffer;
  const void* node;
  bool stores = false;
};

/// Those of the statement itself.
void for_each_mention(const ir::Stmt& stmt, llvm::function_ref<void(const Mention&)> visit) {
  if (const auto* store = stmt.as<ir::Store>()) visit({store->buffer, store, true});
  if (const auto* block = stmt.as<ir::Block>()) {
    for (const ir::Match& match : block->matches) visit({match.source.buffer, &match});
  }
  ir::for_each_expr(stmt, [&](const ir::Expr& root) {
    ir::walk(root, [&](const ir::Expr& expr) {
      if (expr.is(ir::Op::Load)) visit({expr.buffer(), expr.node()});
    });
  });
}

void find_placements(const ir::Stmt& stmt, std::string_view only, std::vector<std::string>& loops,
                     Placements& placements) {
  for_each_mention(stmt, [&](const Mention& mention) {
    const ir::Buffer& buffer = mention.buffer;
    if (!only.empty() && buffer->name != only) return;
    Placement& placement = placements.try_emplace(buffer->name, Placement{buffer, loops, {}}).first->second;
    std::vector<std::string>& all = placement.around_all;
    all.erase(std::mismatch(all.begin(), all.end(), loops.begin(), loops.end()).first, all.end());
    if (mention.stores) llvm::append_range(placement.around_stores, loops);
  });
  const auto* loop = stmt.as<ir::For>();
  if (loop != nullptr) loops.push_back(loop->var.name());
  ir::for_each_child(stmt, [&](const ir::Stmt& child) { find_placements(child, only, loops, placements); });
  if (loop != nullptr) loops.pop_back();
}

/// Of the buffer that is named, or of all.
Placements placements_in(const ir::Function& function, std::string_view only = {}) {
  Placements placements;
  std::vector<std::string> loops;
  find_placements(function.body, only, loops, placements);
  return placements;
}

/// A note, and the state that its call led to.
using DatedNotes = std::multimap<size_t, std::string>;

/// That of the buffer before step `n`, which may have renamed it: TensorIR's set_scope does.
std::optional<Placement> placement_before(const std::string& name, const Timeline& timeline, size_t n) {
  if (const Placements own = placements_in(timeline.state(n - 1), name); own.contains(name)) return own.at(name);
  const Placements after = placements_in(timeline.state(n));
  for (const auto& [other, placement] : placements_in(timeline.state(n - 1))) {
    if (!after.contains(other)) return placement;
  }
  return std::nullopt;
}

/// Adds the mentions of the buffer, with each loop's variable before and after those in it.
void follow(const ir::Stmt& stmt, const ir::Buffer& buffer, std::vector<const void*>& trail) {
  const size_t start = trail.size();
  const auto* loop = stmt.as<ir::For>();
  for_each_mention(stmt, [&](const Mention& mention) {
    if (mention.buffer == buffer) trail.push_back(mention.node);
  });
  ir::for_each_child(stmt, ir::mentions_of(buffer), [&](const ir::Stmt& child) { follow(child, buffer, trail); });
  if (loop == nullptr || trail.size() == start) return;
  trail.insert(trail.begin() + static_cast<ptrdiff_t>(start), loop->var.node());
  trail.push_back(loop->var.node());
}

/// Whether the step is known to have left the buffer's accesses where they were, under the same loops.
bool leaves_alone(const ir::Buffer& buffer, const ir::Function& before, const ir::Function& after) {
  const auto trail_in = [&](const ir::Function& function) {
    std::vector<const void*> trail;
    follow(function.body, buffer, trail);
    return trail;
  };
  const std::vector<const void*> trail = trail_in(after);
  return !trail.empty() && trail == trail_in(before);
}

/// Follows the buffer back through the calls that placed or scoped it, to the one that made it.
void trace(const ir::Buffer& buffer, const Timeline& timeline, DatedNotes& notes) {
  ir::Buffer current = buffer;
  size_t made = timeline.state_made_at(buffer->origin);
  const std::vector<size_t> states = timeline.states_after(kPlacing);
  for (const size_t n : llvm::reverse(states)) {
    if (n < made) break;
    if (leaves_alone(current, timeline.state(n - 1), timeline.state(n))) continue;
    const Placements after = placements_in(timeline.state(n), current->name);
    if (!after.contains(current->name)) break;
    const Placement& now = after.at(current->name);
    const std::optional<Placement> then = placement_before(current->name, timeline, n);
    if (!then) break;
    if (now.buffer->scope != then->buffer->scope) {
      notes.emplace(n, concat("gave ", quote(buffer->name), " the scope ", quote(now.buffer->scope)));
    } else if (now.around_all != then->around_all || now.around_stores != then->around_stores) {
      notes.emplace(n, concat("placed ", quote(buffer->name)));
    }
    current = then->buffer;
    made = timeline.state_made_at(current->origin);
  }
  notes.emplace(made, concat("made ", quote(buffer->name)));
}

const ir::For* loop_in(const ir::Function& function, const ir::Var& var) {
  const ir::Path path = ir::find_loop(function.body, var);
  return path.empty() ? nullptr : path.back().as<ir::For>();
}

/// The first state in which the loop is of the kind that it has in the last; 0 if no call made it so.
size_t state_bound_in(const ir::For& loop, const Timeline& timeline) {
  const size_t made = timeline.state_made_at(loop.origin);
  const auto is_as_last = [&](size_t n) {
    const ir::For* earlier = n < made ? nullptr : loop_in(timeline.state(n), loop.var);
    return earlier != nullptr && earlier->kind == loop.kind && earlier->thread == loop.thread;
  };
  const std::vector<size_t> states = timeline.states_after(kBinding);
  const auto bound = llvm::partition_point(states, [&](size_t n) { return !is_as_last(n); });
  return bound == states.end() || is_as_last(0) ? 0 : *bound;
}

void trace(const ir::Var& var, const Timeline& timeline, DatedNotes& notes) {
  const ir::For* loop = loop_in(timeline.state(timeline.last()), var);
  if (loop == nullptr) return;
  const std::string name = quote(var.name());
  notes.emplace(timeline.state_made_at(loop->origin), concat("made the loop ", name));
  if (loop->kind == ir::LoopKind::Serial || loop->kind == ir::LoopKind::Unrolled) return;
  notes.emplace(state_bound_in(*loop, timeline), loop->thread.empty()
                                                     ? concat("runs the iterations of ", name, " at once")
                                                     : concat("put ", name, " on ", loop->thread));
}

void add_note(Diagnostic& diagnostic, Note note) {
  if (note.origin.known() && note.origin != diagnostic.origin && !llvm::is_contained(diagnostic.notes, note)) {
    diagnostic.notes.push_back(std::move(note));
  }
}

}  // namespace

bool blame(Fault& fault, const schedule::History& history, size_t function, HasFault has_fault) {
  const Timeline timeline(history, function);
  Diagnostic& diagnostic = fault.diagnostic;
  const std::optional<size_t> found = first_faulty(timeline, has_fault);
  if (!found) {
    if (has_fault(timeline.state(0)) == true) return false;
    diagnostic.notes.push_back({"a schedule call brought this in, which is named once there are fewer such errors"});
    return true;
  }
  const size_t first = *found;
  const Origin shown = diagnostic.origin;
  if (first > 0) diagnostic.origin = timeline.step_to(first).origin;

  DatedNotes notes;
  for (const ir::Buffer& buffer : fault.buffers) trace(buffer, timeline, notes);
  for (const ir::Var& loop : fault.loops) trace(loop, timeline, notes);
  notes.erase(0);
  for (auto call = notes.begin(); call != notes.end();) {
    const Step& step = timeline.step_to(call->first);
    std::vector<std::string> deeds;
    for (const auto end = notes.upper_bound(call->first); call != end; ++call) {
      if (!llvm::is_contained(deeds, call->second)) deeds.push_back(call->second);
    }
    add_note(diagnostic, {concat("this ", step.primitive, " ", join(deeds, ", and ")), step.origin});
  }
  if (llvm::none_of(diagnostic.notes, [&](const Note& note) { return note.origin == shown; })) {
    add_note(diagnostic, {"it shows here", shown});
  }
  return first > 0;
}

const Step* binding_call(const ir::For& loop, const schedule::History& history, size_t function) {
  const Timeline timeline(history, function);
  const size_t state = state_bound_in(loop, timeline);
  return state == 0 ? nullptr : &timeline.step_to(state);
}

}  // namespace heddle::rules
