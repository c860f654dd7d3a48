#include "analysis/ide/inlay.h"

#include <map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/hints/script.h"
#include "analysis/ide/finished.h"
#include "analysis/ide/loops.h"
#include "analysis/ide/markdown.h"

namespace heddle::ide {
namespace {

/// Of the different values that a place has.
constexpr size_t kMostShown = 3;
constexpr size_t kWidest = 56;

class Hinter {
 public:
  Hinter(const File& file, uint32_t begin, uint32_t end)
      : file_(file), begin_(begin), end_(end), loops_(file), script_(file.source) {}

  std::vector<InlayHint> run() {
    for (const tvm::Sighting& sighting : file_.analysis.trace->sightings) {
      if (!sighting.moment || !is_wanted(sighting.origin)) continue;
      if (sighting.is_assignment) {
        add(sighting.origin.end, ": ", [&] { return extents_of(sighting); });
      } else {
        add_free_factor(sighting);
      }
    }
    for (const Finished& finished : all_finished(file_)) {
      add_caches(finished);
      if (const Origin place = launch_place(finished); is_wanted(place) && !finished.is_cut_short())
        add_launches(finished, place);
    }
    std::vector<InlayHint> hints;
    for (const auto& [offset, place] : places_) {
      const auto shown = std::span(place.values).first(std::min(place.values.size(), kMostShown));
      hints.push_back({offset,
                       concat(place.prefix, join(shown, " | "), shown.size() < place.values.size() ? " | …" : ""),
                       place.prefix != ": "});
    }
    return hints;
  }

 private:
  struct Place {
    std::string_view prefix;
    std::vector<std::string> values;
  };

  bool is_wanted(Origin origin) const {
    return origin.known() && origin.file == 0 && origin.end >= begin_ && origin.begin <= end_;
  }

  void add(uint32_t offset, std::string_view prefix, llvm::function_ref<std::string()> make) {
    const std::string value = offset >= begin_ && offset <= end_ ? one_line(within_limits(make), kWidest) : "";
    if (value.empty()) return;
    std::vector<std::string>& values = places_.try_emplace(offset, Place{prefix}).first->second.values;
    if (!llvm::is_contained(values, value)) values.push_back(value);
  }

  /// TE infers its extents when the schedule is finished, so a later `compute_at` counts.
  std::string extent_of(const tvm::Thing& thing, tvm::Moment moment) {
    const bool is_axis = std::holds_alternative<te::Axis>(thing);
    if (!is_axis && !std::holds_alternative<schedule::LoopHandle>(thing)) return "";
    std::optional<Loop> loop = is_axis ? loops_.find(variable_of(thing), end_of(file_, moment)) : std::nullopt;
    if (!loop) loop = loops_.find(variable_of(thing), moment);
    return loop ? to_string(loop->range.extent) : "";
  }

  std::string extents_of(const tvm::Sighting& sighting) {
    std::vector<std::string> extents;
    for (const tvm::Thing& thing : sighting.things) extents.push_back(extent_of(thing, *sighting.moment));
    if (llvm::is_contained(extents, "")) return "";
    return sighting.is_list ? concat("[", join(extents, ", "), "]") : extents[0];
  }

  const tvm::MethodCall* call_at(Origin origin) const {
    const std::vector<tvm::MethodCall>& calls = file_.analysis.trace->calls;
    const auto found = llvm::find_if(calls, [&](const tvm::MethodCall& call) { return call.origin == origin; });
    return found != calls.end() ? &*found : nullptr;
  }

  /// The factors of a split, if they are written out in its call.
  syntax::Exprs factors_at(Origin origin) {
    const std::vector<const syntax::Call*> calls = script_.around<syntax::Call>(origin);
    if (calls.empty()) return {};
    const syntax::Expr* factors = calls[0]->arguments.size() > 1 ? calls[0]->arguments[1] : nullptr;
    for (const syntax::Keyword& keyword : calls[0]->keywords) {
      if (keyword.name.text == "factors") factors = keyword.value;
    }
    const auto* list = factors != nullptr ? factors->as<syntax::Sequence>() : nullptr;
    return list != nullptr ? list->elements : syntax::Exprs();
  }

  void add_free_factor(const tvm::Sighting& result) {
    if (!result.is_list || file_.source.text(result.origin).find("None") == std::string_view::npos) return;
    if (const tvm::MethodCall* call = call_at(result.origin); call == nullptr || call->method != "split") return;
    const syntax::Exprs factors = factors_at(result.origin);
    const auto is_starred = [](const syntax::Expr* factor) { return factor->kind == syntax::ExprKind::Starred; };
    const auto none = llvm::find_if(factors, [](const syntax::Expr* factor) {
      return factor->as<syntax::Constant>() != nullptr &&
             factor->as<syntax::Constant>()->type == syntax::Constant::Type::None;
    });
    if (none == factors.end()) return;
    const bool counts_back = std::any_of(factors.begin(), none, is_starred);
    const ptrdiff_t index = counts_back ? std::ssize(result.things) - (factors.end() - none) : none - factors.begin();
    if ((counts_back && std::any_of(none, factors.end(), is_starred)) || index < 0 ||
        index >= std::ssize(result.things))
      return;
    add((*none)->origin.end, "= ", [&] { return extent_of(result.things[index], *result.moment); });
  }

  void add_caches(const Finished& finished) {
    const auto is_shown = [&](const schedule::Step& step) { return is_wanted(step.origin); };
    if (llvm::none_of(finished.subject->history.steps, is_shown)) return;
    for (const Placed& placed : within_limits([&] { return placed_buffers(finished); })) {
      const ir::Buffer& buffer = placed.buffer;
      if (!is_wanted(buffer->origin) || call_at(buffer->origin) == nullptr) continue;
      add(buffer->origin.end, "", [&] {
        return concat(
            "[", join(buffer->shape, ", "), "], ",
            placed.kernel_bytes > 0 ? grouped(placed.kernel_bytes) + " bytes with its copies" : size_of(buffer));
      });
    }
  }

  void add_launches(const Finished& finished, Origin place) {
    for (const lower::Kernel& kernel : finished.kernels()) {
      if (!kernel.bound || !finished.is_for_gpu()) continue;
      add(place.end, "", [&] {
        const int64_t shared = shared_bytes(finished, kernel, false) + shared_bytes(finished, kernel, true);
        return concat("grid ", shape_of(kernel.grid), ", block ", shape_of(kernel.block),
                      shared == 0 || has_symbolic_shared(kernel) ? "" : concat(", ", grouped(shared), " bytes shared"));
      });
    }
  }

  const File& file_;
  uint32_t begin_;
  uint32_t end_;
  Loops loops_;
  hints::Script script_;
  std::map<uint32_t, Place> places_;
};

}  // namespace

std::vector<InlayHint> inlay_hints(const File& file, uint32_t begin, uint32_t end) {
  return file.analysis.trace != nullptr ? Hinter(file, begin, end).run() : std::vector<InlayHint>();
}

}  // namespace heddle::ide
