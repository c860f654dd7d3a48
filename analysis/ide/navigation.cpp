#include "analysis/ide/navigation.h"

#include <map>
#include <tuple>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/hints/script.h"
#include "analysis/ide/lookup.h"
#include "analysis/ir/visit.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::ide {
namespace {

using hints::encloses;

/// A block, loop or buffer, known by what made it: so it is the same in each schedule and at each visit.
struct Target {
  Origin origin;
  std::string name;

  bool operator==(const Target&) const = default;
};

Target target_of(const ir::Buffer& buffer) { return {buffer->origin, buffer->name}; }

void for_each_block(const ir::Stmt& root, llvm::function_ref<void(const ir::Block&)> visit) {
  ir::walk(root, [&](const ir::Stmt& stmt) {
    if (const auto* block = stmt.as<ir::Block>()) visit(*block);
  });
}

std::vector<Origin> in_order(std::vector<Origin> origins) {
  std::erase_if(origins, [](Origin origin) { return !origin.known(); });
  llvm::sort(origins,
             [](Origin a, Origin b) { return std::tie(a.file, a.begin, a.end) < std::tie(b.file, b.begin, b.end); });
  origins.erase(std::unique(origins.begin(), origins.end()), origins.end());
  return origins;
}

/// The functions that the script defines, before any step.
std::vector<const ir::Function*> programs_of(const File& file) {
  std::vector<const ir::Function*> programs;
  for (const driver::Entry& entry : file.analysis.entries) {
    for (const tvm::Subject& subject : entry.replay.subjects) {
      if (!subject.te_states.empty()) continue;
      for (const ir::Function& function : subject.history.initial.functions) programs.push_back(&function);
    }
  }
  return programs;
}

struct Use {
  Origin origin;
  Target target;
  bool is_definition = false;
};

/// Every place that stands for a target.
class Index {
 public:
  explicit Index(const File& file) : file_(file), trace_(*file.analysis.trace), script_(file.source) {
    for (const syntax::Constant* constant : script_.inside<syntax::Constant>({0, UINT32_MAX})) {
      if (constant->type == syntax::Constant::Type::String) strings_.emplace(constant->origin.begin, constant);
    }
    for (const ir::Function* program : programs_of(file)) {
      for_each_block(program->body, [&](const ir::Block& block) { add_named({block.origin, block.label.name()}); });
    }
    for (const tvm::Sighting& sighting : trace_.sightings) add_sighting(sighting);
    for (const tvm::MethodCall& call : trace_.calls) add_buffer_names(call);
  }

  const std::vector<Use>& uses() const { return uses_; }

  /// Those of the smallest use at the offset.
  std::vector<Target> targets_at(uint32_t offset) const {
    std::vector<Target> targets;
    Origin best;
    for (const Use& use : uses_) {
      if (!covers(use.origin, offset)) continue;
      if (!best.known() || length_of(use.origin) < length_of(best)) {
        best = use.origin;
        targets.clear();
      }
      if (use.origin == best && !llvm::is_contained(targets, use.target)) targets.push_back(use.target);
    }
    return targets;
  }

 private:
  /// The strings within `place` that say the name.
  void add_strings(Origin place, const std::string& name, const Target& target, bool is_definition) {
    for (auto at = strings_.lower_bound(place.begin); at != strings_.end() && at->first < place.end; ++at) {
      if (place.file == 0 && at->second->text == name) uses_.push_back({at->second->origin, target, is_definition});
    }
  }

  void add_named(const Target& target) { add_strings(target.origin, target.name, target, true); }

  /// As it was first: a block may be renamed, or gone.
  Target first_form(const schedule::BlockHandle& handle, tvm::Moment moment) {
    const auto known = llvm::find_if(blocks_, [&](const auto& entry) { return entry.first == handle.label; });
    if (known != blocks_.end()) return known->second;
    const schedule::History& history = trace_.tracks[moment.track].history;
    ir::Path path;
    if (handle.function < history.initial.functions.size()) {
      path = ir::find_block(history.initial.functions[handle.function].body, handle.label);
    }
    for (size_t i = 0; path.empty() && i < history.steps.size(); ++i) {
      path = ir::find_block(history.steps[i].after->body, handle.label);
    }
    const auto* block = path.empty() ? nullptr : path.back().as<ir::Block>();
    return blocks_.emplace_back(handle.label, block != nullptr ? Target{block->origin, block->label.name()} : Target())
        .second;
  }

  Target target_in(const tvm::Sighting& sighting) {
    const tvm::Thing& thing = sighting.things[0];
    const auto of_var = [](const ir::Var& var) { return Target{var.origin(), var.name()}; };
    if (const auto* loop = std::get_if<schedule::LoopHandle>(&thing)) return of_var(loop->var);
    if (const auto* axis = std::get_if<te::Axis>(&thing)) return of_var(axis->var);
    if (const auto* buffer = std::get_if<ir::Buffer>(&thing)) return target_of(*buffer);
    if (const auto* tensor = std::get_if<te::Tensor>(&thing)) return {tensor->op->origin, tensor->op->name};
    if (!sighting.moment) return {};
    if (const auto* block = std::get_if<schedule::BlockHandle>(&thing)) return first_form(*block, *sighting.moment);
    const auto* stage = std::get_if<tvm::Stage>(&thing);
    const te::Schedule* schedule = te_schedule_at(file_, *sighting.moment);
    if (stage == nullptr || schedule == nullptr || stage->id >= schedule->size()) return {};
    const te::Operation* op = (*schedule)[stage->id].original;
    return op != nullptr ? Target{op->origin, op->name} : Target();
  }

  void add_sighting(const tvm::Sighting& sighting) {
    const Target target = sighting.is_list || sighting.origin.file != 0 ? Target() : target_in(sighting);
    const std::string_view text = target.origin.known() ? file_.source.text(sighting.origin) : "";
    if (text.empty()) return;
    const auto* block = std::get_if<schedule::BlockHandle>(sighting.things.data());
    const bool is_call = text.ends_with(')');
    if (is_call && sighting.origin == target.origin) {
      add_named(target);
    } else if (is_call && block != nullptr) {
      add_strings(sighting.origin, block->label.name(), target, false);
    } else if (!is_call && !is_stage_of_name(sighting, text)) {
      uses_.push_back({sighting.origin, target});
    }
  }

  /// In `s[C]`, the tensor is the use.
  static bool is_stage_of_name(const tvm::Sighting& sighting, std::string_view text) {
    return std::holds_alternative<tvm::Stage>(sighting.things[0]) && text.ends_with(']');
  }

  void add_buffer_names(const tvm::MethodCall& call) {
    if (!syntax::is_one_of(call.method,
                           "cache_read cache_write cache_inplace reindex transform_layout set_scope "
                           "set_axis_separator")) {
      return;
    }
    const std::vector<const syntax::Call*> written = script_.around<syntax::Call>(call.origin);
    if (written.empty() || te_schedule_at(file_, call.before) != nullptr) return;
    syntax::Exprs arguments = written[0]->arguments;
    for (const syntax::Keyword& keyword : written[0]->keywords) arguments.push_back(keyword.value);
    if (arguments.size() < 2 || arguments[1]->as<syntax::Constant>() == nullptr) return;
    const ir::Module module = module_at(file_, call.before).value_or(ir::Module());
    for (const ir::Function& function : module.functions) {
      for_each_block(function.body, [&](const ir::Block& block) {
        for (const ir::Region& region : llvm::concat<const ir::Region>(block.reads, block.writes)) {
          add_strings(arguments[1]->origin, region.buffer->name, target_of(region.buffer), false);
        }
      });
    }
  }

  const File& file_;
  const tvm::Trace& trace_;
  hints::Script script_;
  std::map<uint32_t, const syntax::Constant*> strings_;
  std::vector<std::pair<ir::Label, Target>> blocks_;
  std::vector<Use> uses_;
};

// Symbols.

void add_symbol(std::vector<Symbol>& symbols, Symbol symbol) {
  const auto is_same = [&](const Symbol& other) { return other.origin == symbol.origin && other.name == symbol.name; };
  if (!symbol.origin.known() || symbol.origin.file != 0 || symbol.name.empty() || llvm::any_of(symbols, is_same))
    return;
  if (!encloses(symbol.origin, symbol.selection)) symbol.selection = symbol.origin;
  const auto later = [&](const Symbol& other) { return other.origin.begin > symbol.origin.begin; };
  symbols.insert(llvm::find_if(symbols, later), std::move(symbol));
}

/// The extents of its iterators.
std::string shape_of(const ir::Block& block) {
  std::string shape;
  for (const ir::BlockIter& iter : block.iters) {
    shape +=
        concat(shape.empty() ? "" : " x ", iter.domain.extent, iter.kind == ir::IterKind::Reduce ? " (reduce)" : "");
  }
  return shape;
}

void add_blocks(hints::Script& script, const ir::Stmt& stmt, Symbol& parent) {
  ir::for_each_child(stmt, [&](const ir::Stmt& child) {
    const auto* block = child.as<ir::Block>();
    if (block == nullptr || !encloses(parent.origin, block->origin)) return add_blocks(script, child, parent);
    const std::vector<const syntax::With*> around = script.around<syntax::With>(block->origin);
    const bool has_body = !around.empty() && encloses(parent.origin, around[0]->origin);
    Symbol symbol{Symbol::Kind::Block, block->label.name(), shape_of(*block),
                  has_body ? around[0]->origin : block->origin, block->origin};
    add_blocks(script, child, symbol);
    add_symbol(parent.children, std::move(symbol));
  });
}

const syntax::FunctionDef* function_around(hints::Script& script, Origin origin) {
  const std::vector<const syntax::FunctionDef*> around = script.around<syntax::FunctionDef>(origin);
  return around.empty() ? nullptr : around[0];
}

/// From its creation to the last step that the same function takes.
Symbol schedule_symbol(const File& file, hints::Script& script, size_t track) {
  const tvm::Trace& trace = *file.analysis.trace;
  const tvm::Track& own = trace.tracks[track];
  Symbol symbol{Symbol::Kind::Schedule, "schedule",
                concat("schedule, ", count_of(std::ssize(own.history.steps), "step")), own.origin, own.origin};
  for (const syntax::Assign* assign : script.around<syntax::Assign>(own.origin)) {
    symbol.name = file.source.text(assign->targets[0]->origin);
    symbol.origin = assign->origin;
    symbol.selection = assign->targets[0]->origin;
  }
  const syntax::FunctionDef* home = function_around(script, own.origin);
  for (const tvm::MethodCall& call : llvm::concat<const tvm::MethodCall>(trace.calls, trace.helpers)) {
    const bool is_its = call.before.track == track && call.origin.file == 0 && call.origin.begin >= own.origin.end;
    if (!is_its || function_around(script, call.origin) != home) continue;
    symbol.origin.end = std::max(symbol.origin.end, call.origin.end);
    if (call.steps_after == call.before.steps || !own.te_states.empty()) continue;
    const ir::Module before = own.history.after(call.before.steps);
    const ir::Module after = own.history.after(call.steps_after);
    for (size_t i = 0; i < after.functions.size(); ++i) {
      for_each_block(after.functions[i].body, [&](const ir::Block& block) {
        if (!ir::find_block(before.functions[i].body, block.label).empty()) return;
        add_symbol(symbol.children, {Symbol::Kind::Block, block.label.name(), shape_of(block), call.origin});
      });
    }
  }
  return symbol;
}

}  // namespace

std::vector<Origin> definitions(const File& file, uint32_t offset) {
  if (file.analysis.trace == nullptr) return {};
  std::vector<Origin> origins;
  for (const Target& target : Index(file).targets_at(offset)) origins.push_back(target.origin);
  return in_order(std::move(origins));
}

std::vector<Origin> references(const File& file, uint32_t offset, bool with_definition) {
  if (file.analysis.trace == nullptr) return {};
  const Index index(file);
  std::vector<Origin> origins;
  for (const Target& target : index.targets_at(offset)) {
    bool is_defined = false;
    for (const Use& use : index.uses()) {
      if (use.target != target) continue;
      const bool defines = use.is_definition || use.origin == target.origin;
      if (with_definition || !defines) origins.push_back(use.origin);
      is_defined = is_defined || defines;
    }
    if (with_definition && !is_defined) origins.push_back(target.origin);
  }
  return in_order(std::move(origins));
}

std::vector<Symbol> symbols(const File& file) {
  const tvm::Trace* trace = file.analysis.trace.get();
  if (trace == nullptr) return {};
  hints::Script script(file.source);
  std::vector<Symbol> found;
  for (const ir::Function* program : programs_of(file)) {
    const syntax::FunctionDef* written = function_around(script, program->origin);
    if (written == nullptr || program->origin.begin > written->name.origin.begin) continue;  // Made by a call.
    Symbol symbol{Symbol::Kind::Program, written->name.text, "program", written->origin, written->name.origin};
    add_blocks(script, program->body, symbol);
    add_symbol(found, std::move(symbol));
  }
  for (const tvm::Sighting& sighting : trace->sightings) {
    const auto* tensor = std::get_if<te::Tensor>(sighting.things.data());
    if (tensor == nullptr || tensor->op->is_placeholder() || tensor->op->origin != sighting.origin) continue;
    add_symbol(found, {Symbol::Kind::Block, tensor->op->name, join(tensor->buffer()->shape, " x "), sighting.origin});
  }
  for (size_t track = 0; track < trace->tracks.size(); ++track) add_symbol(found, schedule_symbol(file, script, track));
  return found;
}

}  // namespace heddle::ide
