#include "analysis/ide/access_map.h"

#include <map>
#include <numeric>

#include <llvm/ADT/STLExtras.h>

#include "analysis/ide/finished.h"
#include "analysis/ide/markdown.h"
#include "analysis/lower/edit.h"

namespace heddle::ide {
namespace {

using Accesses = std::vector<const Access*>;

AccessMap map_of(const Access& access) {
  const rules::WarpAccess& warp = access.warp;
  AccessMap map{
      one_line(warp.buffer->name), warp.buffer->scope, lower::is_shared(warp.buffer), warp.writes, access.summary,
      warp.buffer->type.bytes()};
  // `where` has the thread of the first lane that takes part.
  const auto value = [&](const ir::Expr& expr) {
    return expr.defined() ? arith::evaluate(expr, warp.where).value_or(0) : 0;
  };
  std::array<int64_t, 3> extents{};
  int64_t threads = 1;
  int64_t known_thread = 0;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    extents.at(axis) = std::max<int64_t>(value(access.threads.at(axis).extent), 1);
    known_thread += value(access.threads.at(axis).index) * threads;
    threads *= extents.at(axis);
  }
  const int64_t first = known_thread - known_thread % rules::kWarpLanes;
  for (int number = 0; number < rules::kWarpLanes && first + number < threads; ++number) {
    const int64_t thread = first + number;
    Lane& lane = map.lanes.emplace_back(
        Lane{number, {thread % extents[0], thread / extents[0] % extents[1], thread / extents[0] / extents[1]}});
    const std::optional<int64_t>& element = warp.elements.at(number);
    if (!element) continue;
    lane.active = true;
    lane.elements.resize(warp.width);
    std::iota(lane.elements.begin(), lane.elements.end(), *element);
    lane.byte = *element * map.element_bytes;
    lane.unit = map.is_shared ? lane.byte / rules::kBankBytes % rules::kBanks : lane.byte / rules::kSectorBytes;
  }
  return map;
}

/// Traces each function's accesses once, and only if the place has to do with it.
class Finder {
 public:
  explicit Finder(const File& file) : file_(file) {}

  Accesses at(uint32_t offset) {
    const std::vector<const tvm::Sighting*> sightings = sightings_at(file_, offset);
    // The call that makes a cache stands for all of its accesses, and not only for its block's.
    const bool is_handle = !sightings.empty() && !file_.source.text(sightings[0]->origin).ends_with(')') &&
                           std::holds_alternative<schedule::BlockHandle>(sightings[0]->things[0]);
    Accesses found = is_handle ? Accesses() : written_at(offset);
    if (!found.empty()) return found;
    for (const tvm::Sighting* sighting : sightings) add_seen(*sighting, found);
    return found.empty() ? on_line(line_at(file_, offset)) : found;
  }

 private:
  const std::vector<Access>& accesses(const Finished& finished) {
    const auto [found, is_new] = traced_.try_emplace(finished.checked);
    if (is_new) found->second = within_limits([&] { return accesses_of(finished); });
    return found->second;
  }

  /// The accesses of the functions that have a statement or a load at such a place.
  Accesses near(llvm::function_ref<bool(Origin)> is_there) {
    Accesses all;
    for (const Finished& finished : all_finished(file_)) {
      if (!has_access(finished.checked->scheduled, is_there)) continue;
      for (const Access& access : accesses(finished)) all.push_back(&access);
    }
    return all;
  }

  /// Those that the smallest piece of text around the offset makes, and all to the cache that it makes.
  Accesses written_at(uint32_t offset) {
    Accesses all = near([&](Origin origin) { return covers(origin, offset); });
    Origin smallest;
    for (const Access* access : all) {
      const Origin origin = access->warp.origin;
      if (covers(origin, offset) && (!smallest.known() || length_of(origin) < length_of(smallest))) smallest = origin;
    }
    std::erase_if(all, [&](const Access* access) {
      return !smallest.known() || (access->warp.origin != smallest && access->warp.buffer->origin != smallest);
    });
    return all;
  }

  void add_seen(const tvm::Sighting& sighting, Accesses& found) {
    const te::Schedule* schedule = sighting.moment ? te_schedule_at(file_, *sighting.moment) : nullptr;
    for (const Finished& finished : finished_with(file_, sighting)) {
      for (const tvm::Thing& thing : sighting.things) {
        const ir::Buffer buffer = buffer_of(thing);
        const std::vector<ir::Label> blocks =
            buffer.defined() ? std::vector<ir::Label>() : blocks_of(finished.checked->scheduled, thing, schedule);
        if (!buffer.defined() && blocks.empty()) continue;
        for (const Access& access : accesses(finished)) {
          if (buffer.defined() ? is_same_buffer(access.warp.buffer, buffer) : access.is_made_by(blocks))
            found.push_back(&access);
        }
      }
    }
  }

  Accesses on_line(Origin line) {
    const auto is_on_it = [&](Origin origin) {
      return origin.known() && origin.file == 0 && covers(line, origin.begin);
    };
    Accesses found = near(is_on_it);
    std::erase_if(found, [&](const Access* access) { return !is_on_it(access->warp.origin); });
    if (!found.empty()) return found;
    // A loop holds much, so it counts only where nothing else does.
    for (const bool wants_loops : {false, true}) {
      for (const tvm::Sighting& sighting : file_.analysis.trace->sightings) {
        const bool is_loop = std::holds_alternative<schedule::LoopHandle>(sighting.things[0]);
        if (is_on_it(sighting.origin) && is_loop == wants_loops) add_seen(sighting, found);
      }
      if (!found.empty()) break;
    }
    return found;
  }

  const File& file_;
  std::map<const driver::Checked*, std::vector<Access>> traced_;
};

}  // namespace

std::vector<AccessMap> access_maps(const File& file, uint32_t offset) {
  if (file.analysis.trace == nullptr) return {};
  Finder finder(file);
  std::vector<AccessMap> maps;
  for (const Access* access : finder.at(offset)) {
    if (AccessMap map = map_of(*access); !llvm::is_contained(maps, map)) maps.push_back(std::move(map));
  }
  return maps;
}

}  // namespace heddle::ide
