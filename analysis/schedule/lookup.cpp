#include <algorithm>

#include "analysis/base/suggest.h"
#include "analysis/base/text.h"
#include "analysis/schedule/call.h"
#include "analysis/schedule/locate.h"
#include "analysis/schedule/primitives.h"
#include "analysis/schedule/scope.h"

namespace heddle::schedule {
namespace {

/// What to do about a name that is not among `names`.
std::string suggest_or_list(std::string_view name, std::span<const std::string> names, std::string_view nouns) {
  constexpr size_t kMostListed = 8;
  if (names.empty()) return concat("there are no ", nouns);
  return suggest(name, names,
                 concat("the ", nouns, " are ", join(names.first(std::min(names.size(), kMostListed)), ", ", quote),
                        names.size() > kMostListed ? " and others" : ""));
}

size_t function_named(const Schedule& schedule, Origin call, std::string_view name) {
  std::vector<std::string> names;
  for (const ir::Function& function : schedule.module().functions) {
    if (function.name == name) return names.size();
    names.push_back(function.name);
  }
  refuse(call, {.rule = "unknown-function",
                .message = concat("the module has no function named ", quote(name)),
                .help = suggest_or_list(name, names, "functions"),
                .raises = Refusal::Raises::ValueError});
}

size_t working_function(const Schedule& schedule, Origin call) {
  if (const auto function = schedule.working_function()) return *function;
  refuse(call, {.rule = "unknown-function",
                .message = concat("the module has ", count_of(std::ssize(schedule.module().functions), "function"),
                                  ", and none is named \"main\""),
                .help = "choose one with work_on, or pass func_name",
                .raises = Refusal::Raises::ValueError});
}

std::vector<BlockSite> blocks_of(const ir::Function& function, ir::Sought sought = ir::kAnySite) {
  std::vector<BlockSite> blocks = all_blocks_under({function.body}, sought);
  if (function.body.as<ir::Block>() != nullptr) blocks.insert(blocks.begin(), BlockSite({function.body}));
  return blocks;
}

/// The step after which the function has had no block of that name, if it once had one.
const Step* step_that_removed(const History& history, size_t function, std::string_view name) {
  auto has_name = [&](const ir::Function& state) {
    return ir::contains(state.body, ir::blocks_named(name), [&](const ir::Stmt& stmt) {
      return stmt.as<ir::Block>() != nullptr && stmt.as<ir::Block>()->label.name() == name;
    });
  };
  const Step* remover = nullptr;
  bool had = has_name(history.initial.functions[function]);
  for (const Step& step : history.steps) {
    if (step.function != function) continue;
    const bool has = has_name(*step.after);
    if (had && !has) remover = &step;
    had = has;
  }
  return remover;
}

[[noreturn]] void refuse_unknown(const Schedule& schedule, Origin call, size_t function, std::string_view name) {
  std::vector<std::string> names;
  for (const BlockSite& block : blocks_of(schedule.module().functions[function])) names.push_back(block->label.name());
  Fault fault{.rule = "unknown-block",
              .message = concat("there is no block named ", quote(name)),
              .help = suggest_or_list(name, names, "blocks")};
  if (const Step* step = step_that_removed(schedule.history(), function, name)) {
    fault.notes.push_back({concat("there was one until this ", step->primitive), step->origin});
  }
  refuse(call, std::move(fault));
}

std::vector<BlockHandle> handles(const std::vector<BlockSite>& blocks, size_t function, Origin call) {
  std::vector<BlockHandle> result;
  result.reserve(blocks.size());
  for (const BlockSite& block : blocks) result.push_back({function, block->label, call});
  return result;
}

}  // namespace

void work_on(Schedule& schedule, Origin call, std::string_view func_name) {
  schedule.work_on(function_named(schedule, call, func_name));
}

BlockHandle get_block(const Schedule& schedule, Origin call, std::string_view name,
                      const std::optional<std::string>& func_name) {
  const size_t function = func_name ? function_named(schedule, call, *func_name) : working_function(schedule, call);
  std::vector<BlockSite> found = blocks_of(schedule.module().functions[function], ir::blocks_named(name));
  std::erase_if(found, [&](const BlockSite& block) { return block->label.name() != name; });
  if (found.size() == 1) return {function, found.front()->label, call};
  if (found.empty()) refuse_unknown(schedule, call, function, name);
  refuse(call, {.rule = "ambiguous-block",
                .message = concat(found.size(), " blocks are named ", quote(name)),
                .help = "give them different names, or reach the block with get_child_blocks or get_producers",
                .notes = notes_at(found, "is here")});
}

std::vector<LoopHandle> get_loops(const Schedule& schedule, Origin call, const BlockHandle& block) {
  std::vector<LoopHandle> result;
  for (const LoopSite& loop : loops_around(locate(schedule, call, block))) {
    result.push_back({block.function, loop->var, call});
  }
  return result;
}

std::vector<BlockHandle> get_child_blocks(const Schedule& schedule, Origin call, const BlockHandle& block) {
  return handles(blocks_under(locate(schedule, call, block).path()), block.function, call);
}

std::vector<BlockHandle> get_child_blocks(const Schedule& schedule, Origin call, const LoopHandle& loop) {
  return handles(blocks_under(locate(schedule, call, loop).path()), loop.function, call);
}

std::vector<BlockHandle> get_producers(const Schedule& schedule, Origin call, const BlockHandle& block) {
  const BlockSite site = locate(schedule, call, block);
  return handles(Scope::around(site, call).producers(*site), block.function, call);
}

std::vector<BlockHandle> get_consumers(const Schedule& schedule, Origin call, const BlockHandle& block) {
  const BlockSite site = locate(schedule, call, block);
  return handles(Scope::around(site, call).consumers(*site), block.function, call);
}

std::vector<BlockHandle> get_output_blocks(const Schedule& schedule, Origin call, const BlockHandle& scope_block) {
  std::vector<BlockSite> blocks = all_blocks_under(locate(schedule, call, scope_block).path());
  std::erase_if(blocks,
                [&](const BlockSite& block) { return !Scope::around(block, call).output_of(*block).defined(); });
  return handles(blocks, scope_block.function, call);
}

ir::Stmt get(const Schedule& schedule, Origin call, const BlockHandle& block) {
  return locate(schedule, call, block).path().back();
}

ir::Stmt get(const Schedule& schedule, Origin call, const LoopHandle& loop) {
  return locate(schedule, call, loop).path().back();
}

}  // namespace heddle::schedule
