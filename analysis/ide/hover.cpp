#include "analysis/ide/hover.h"

#include <cctype>
#include <functional>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ide/hover_parts.h"
#include "analysis/ide/loops.h"
#include "analysis/ide/markdown.h"
#include "analysis/ir/visit.h"

namespace heddle::ide {
namespace {

/// Something that covers the offset, with a text for each time that it was reached.
struct Candidate {
  Origin origin;
  std::function<std::vector<std::string>()> describe;
  bool hides_larger = false;  ///< Whether the place is silent if this is.
};

template <class Visit, class Describe>
Candidate candidate(Origin origin, std::vector<Visit> visits, Describe describe) {
  return {origin, [visits = std::move(visits), describe] {
            std::vector<std::string> texts;
            for (const Visit& visit : visits) texts.push_back(within_limits([&] { return describe(visit); }));
            return texts;
          }};
}

std::string describe_item(const File& file, const tvm::Sighting& sighting, const tvm::Thing& thing) {
  if (const ir::Var var = variable_of(thing); var.defined()) return describe_variable(file, var, sighting.moment, true);
  if (const auto* block = std::get_if<schedule::BlockHandle>(&thing)) return "**block** " + code(block->label.name());
  const ir::Buffer buffer = buffer_of(thing);
  return buffer.defined() ? "**buffer** " + code(buffer->name) : "";
}

std::string describe_sighting(const File& file, const tvm::Sighting& sighting) {
  const tvm::Thing& thing = sighting.things[0];
  if (sighting.things.size() > 1) {
    std::vector<std::string> items;
    for (const tvm::Thing& item : sighting.things) items.push_back(describe_item(file, sighting, item));
    return llvm::is_contained(items, "") ? "" : "- " + join(items, "\n- ");
  }
  if (const ir::Var var = variable_of(thing); var.defined())
    return describe_variable(file, var, sighting.moment, false);
  if (const ir::Buffer buffer = buffer_of(thing); buffer.defined()) {
    const std::vector<Finished> ends = finished_with(file, sighting);
    // An annotation such as `T.Buffer(...)` is only the pattern of a buffer.
    const bool is_pattern =
        ends.empty() && std::holds_alternative<ir::Buffer>(thing) && file.source.text(sighting.origin).ends_with(')');
    return is_pattern ? "" : describe_buffer(buffer, ends);
  }
  if (const auto* expr = std::get_if<ir::Expr>(&thing)) {
    return expr->is(ir::Op::Load) && expr->origin() == sighting.origin ? describe_element(file, *expr) : "";
  }
  if (!sighting.moment) return "";
  if (std::holds_alternative<tvm::WholeSchedule>(thing)) return describe_schedule(file, *sighting.moment);
  const std::optional<ir::Module> module = module_at(file, *sighting.moment);
  return module ? describe_block(*module, thing, te_schedule_at(file, *sighting.moment), finished_with(file, sighting))
                : "";
}

/// Those of `s[B]` where the offset is on the tensor, and else the smallest.
std::vector<const tvm::Sighting*> focused_sightings(const File& file, uint32_t offset) {
  std::vector<const tvm::Sighting*> smallest = sightings_at(file, offset);
  std::vector<const tvm::Sighting*> stages;
  for (const tvm::Sighting& sighting : file.analysis.trace->sightings) {
    if (covers(sighting.origin, offset) && std::holds_alternative<tvm::Stage>(sighting.things[0]) &&
        file.source.text(sighting.origin).ends_with(']') && (stages.empty() || stages[0]->origin == sighting.origin)) {
      stages.push_back(&sighting);
    }
  }
  return stages.empty() ? smallest : stages;
}

void add_traced(const File& file, uint32_t offset, std::vector<Candidate>& candidates) {
  for (const auto& calls : {calls_at(file, offset), helpers_at(file, offset)}) {
    if (calls.empty()) continue;
    candidates.push_back(candidate(calls[0]->origin, calls,
                                   [&file](const tvm::MethodCall* call) { return describe_call(file, *call); }));
  }
  const std::vector<const tvm::Sighting*> sightings = focused_sightings(file, offset);
  if (sightings.empty()) return;
  candidates.push_back(candidate(sightings[0]->origin, sightings,
                                 [&file](const tvm::Sighting* each) { return describe_sighting(file, *each); }));
  const auto* expr = std::get_if<ir::Expr>(sightings[0]->things.data());
  candidates.back().hides_larger = expr != nullptr && expr->is(ir::Op::Int);
}

/// The build calls, and the `T.block(...)` of a function's text.
void add_checked(const File& file, uint32_t offset, std::vector<Candidate>& candidates) {
  std::vector<Finished> built;
  std::vector<std::pair<Finished, schedule::BlockHandle>> written;
  for (const Finished& finished : all_finished(file)) {
    const Origin launch = launch_place(finished);
    if (covers(launch, offset) && (built.empty() || launch == launch_place(built[0]))) built.push_back(finished);
    if (!finished.subject->te_states.empty()) continue;
    ir::walk(finished.checked->unscheduled.body, [&](const ir::Stmt& stmt) {
      const auto* block = stmt.as<ir::Block>();
      if (block != nullptr && block->origin != finished.checked->unscheduled.origin && covers(block->origin, offset) &&
          written.size() < tvm::Trace::kMaxVisits) {
        written.emplace_back(finished, schedule::BlockHandle{0, block->label, block->origin});
      }
    });
  }
  if (!built.empty()) candidates.push_back(candidate(launch_place(built[0]), built, describe_launch));
  if (written.empty()) return;
  candidates.push_back(candidate(written[0].second.origin, written, [](const auto& visit) {
    return describe_block({{visit.first.checked->unscheduled}}, visit.second, nullptr, {&visit.first, 1});
  }));
}

/// The parameters of a TVMScript function, which Python neither evaluates nor assigns to.
void add_parameters(const File& file, uint32_t offset, std::vector<Candidate>& candidates) {
  std::vector<tvm::Sighting> found;
  for (const Finished& finished : all_finished(file)) {
    for (const ir::Param& param : finished.checked->unscheduled.params) {
      const ir::Buffer& buffer = param.buffer;
      if (buffer.defined() && covers(buffer->origin, offset) && file.source.text(buffer->origin) == buffer->name &&
          found.size() < tvm::Trace::kMaxVisits) {
        found.push_back({.origin = buffer->origin, .things = {buffer}});
      }
    }
  }
  if (found.empty()) return;
  candidates.push_back(
      candidate(found[0].origin, found, [&file](const tvm::Sighting& each) { return describe_sighting(file, each); }));
}

/// Each distinct text once, under the numbers of its visits.
std::string of_all_visits(const std::vector<std::string>& texts) {
  std::vector<std::pair<std::string, std::vector<size_t>>> distinct;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (texts[i].empty()) continue;
    const auto known = llvm::find_if(distinct, [&](const auto& each) { return each.first == texts[i]; });
    (known != distinct.end() ? *known : distinct.emplace_back(texts[i], std::vector<size_t>())).second.push_back(i + 1);
  }
  if (distinct.empty()) return "";
  const std::string all =
      distinct.size() == 1 ? distinct[0].first : join(distinct, "\n\n---\n\n", [&](const auto& each) {
        return concat("*", join(each.second, ", "), " of ", texts.size(), "*\n\n", each.first);
      });
  return texts.size() == tvm::Trace::kMaxVisits
             ? concat(all, "\n\n*Visits after the first ", texts.size(), " are not shown.*")
             : all;
}

bool touches_a_word(std::string_view text, uint32_t offset) {
  const auto is_blank = [&](size_t at) {
    return at >= text.size() || std::isspace(static_cast<unsigned char>(text[at])) != 0;
  };
  return !is_blank(offset) || (offset > 0 && !is_blank(offset - 1));
}

}  // namespace

std::optional<Hover> hover(const File& file, uint32_t offset) {
  if (file.analysis.trace == nullptr || !touches_a_word(file.source.text(), offset)) return {};
  std::vector<Candidate> candidates;
  add_traced(file, offset, candidates);
  add_checked(file, offset, candidates);
  add_parameters(file, offset, candidates);
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return length_of(a.origin) < length_of(b.origin); });
  for (const Candidate& each : candidates) {
    if (std::string markdown = of_all_visits(each.describe()); !markdown.empty())
      return Hover{each.origin, std::move(markdown)};
    if (each.hides_larger) break;
  }
  return {};
}

}  // namespace heddle::ide
