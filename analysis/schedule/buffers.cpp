#include "analysis/schedule/buffers.h"

#include <algorithm>
#include <array>

#include "analysis/access/regions.h"
#include "analysis/base/suggest.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/thread_names.h"

namespace heddle::schedule {
namespace {

/// Of a buffer that the block both reads and writes, TVM takes the name for the write and the object for the read.
void require_one_meaning(const Call& call, const ir::Block& block, Side side, const BufferChoice& choice,
                         const ir::Buffer& buffer, int64_t index) {
  const bool by_name = std::holds_alternative<std::string>(choice);
  const Side taken = by_name ? Side::Writes : Side::Reads;
  if (std::holds_alternative<int64_t>(choice) || taken == side) return;
  if (access::find_region(regions_of(block, taken), buffer) == nullptr) return;
  call.refuse({.rule = "unknown-buffer",
               .message = concat(named(block), " both reads and writes ", named(buffer), ", and TVM takes ",
                                 by_name ? "its name for the write" : "the buffer itself for the read"),
               .help = concat("pass the index ", index),
               .raises = Refusal::Raises::InternalError});
}

}  // namespace

ir::Buffer choose_buffer(const Call& call, const ir::Block& block, Side side, const BufferChoice& choice) {
  const std::vector<ir::Region>& regions = regions_of(block, side);
  std::vector<std::string> listing;
  for (const ir::Region& region : regions) {
    const ir::Buffer& buffer = region.buffer;
    const auto index = static_cast<int64_t>(listing.size());
    if (choice == BufferChoice(index) || choice == BufferChoice(buffer->name) || choice == BufferChoice(buffer)) {
      require_one_meaning(call, block, side, choice, buffer, index);
      return buffer;
    }
    listing.push_back(concat(index, " for ", named(buffer)));
  }

  const std::string verb = concat(" ", side, " ");
  Fault fault{.rule = "unknown-buffer",
              .help = regions.empty() ? "choose another block" : concat("pass ", join(listing, ", "))};
  if (const auto* index = std::get_if<int64_t>(&choice)) {
    fault.message =
        concat(named(block), verb, count_of(std::ssize(regions), "buffer"), ", so none has the index ", *index);
  } else {
    const auto* name = std::get_if<std::string>(&choice);
    fault.message = concat(named(block), verb, "no buffer named ",
                           name != nullptr ? quote(*name) : named(std::get<ir::Buffer>(choice)));
    fault.raises = Refusal::Raises::InternalError;
  }
  call.refuse(std::move(fault));
}

std::string checked_scope(const Call& call, std::string_view storage_scope) {
  if (storage_scope.empty()) return "global";
  if (ir::parse_storage(storage_scope)) return std::string(storage_scope);

  call.refuse({.rule = "unknown-scope",
               .message = concat("there is no storage scope named ", quote(storage_scope)),
               .help = suggest(storage_scope, ir::kUsualScopes,
                               concat("the usual scopes are ", join(ir::kUsualScopes, ", ")))});
}

ir::BufferInfo in_scope(const Call& call, const ir::Buffer& buffer, std::string_view storage_scope) {
  ir::BufferInfo info = *buffer;
  info.name = concat(buffer->name, "_", storage_scope);
  info.scope = checked_scope(call, storage_scope);
  info.origin = call.origin();
  return info;
}

ir::Label require_allocated(const Call& call, const BlockSite& block, const ir::Buffer& buffer) {
  for (const ir::Stmt& stmt : block.path()) {
    const auto* owner = stmt.as<ir::Block>();
    if (owner != nullptr && owner->allocations.contains(buffer)) {
      return owner->label;
    }
  }
  call.refuse({.rule = "not-allocated",
               .message = concat(
                   call.primitive(), " cannot change ", named(buffer), ", which ",
                   ir::is_parameter(call.function(), buffer) ? "is a parameter of the function" : "no block allocates"),
               .help = "use cache_write, which computes into a new buffer and copies that back",
               .notes = {{concat(named(buffer), " is declared here"), buffer->origin}}});
}

void require_not_rolled(const Call& call, const ir::Block& reader) {
  for (size_t i = 0, end = call.steps_until_last("rolling_buffer"); i < end; ++i) {
    const Step& step = call.step(i);
    if (step.primitive != "rolling_buffer") continue;
    for (const ir::Region& read : reader.reads) {
      if (read.buffer->origin != step.origin) continue;
      call.refuse({.rule = "region-not-covered",
                   .message = concat(call.primitive(), " needs every read to be covered, but ", named(reader),
                                     " reads elements of ", named(read.buffer), " that earlier windows wrote"),
                   .help = concat("call ", call.primitive(), " before rolling_buffer"),
                   .notes = {{concat(named(read.buffer), " is rolled here"), step.origin}}});
    }
  }
}

ir::Stmt move_indices(const ir::Stmt& root, const ir::Buffer& buffer,
                      llvm::function_ref<ir::Expr(size_t, const ir::Expr&)> move) {
  const auto moved = [&](std::span<const ir::Expr> indices) {
    std::vector<ir::Expr> result;
    for (const ir::Expr& index : indices) result.push_back(move(result.size(), index));
    return result;
  };
  const auto move_region = [&](ir::Region& region) {
    if (region.buffer != buffer) return;
    for (size_t i = 0; i < region.ranges.size(); ++i) region.ranges[i].min = move(i, region.ranges[i].min);
  };
  const ir::Stmt loads_moved = ir::rewrite_exprs(root, [&](const ir::Expr& expr) {
    return expr.is(ir::Op::Load) && expr.buffer() == buffer ? ir::with_operands(expr, moved(expr.operands())) : expr;
  });
  return ir::rewrite(loads_moved, [&](const ir::Stmt& stmt) -> ir::Stmt {
    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && store->buffer == buffer) {
      return ir::Store{buffer, moved(store->indices), store->value, store->origin};
    }
    if (stmt.as<ir::Block>() == nullptr) return stmt;
    ir::Block block = *stmt.as<ir::Block>();
    std::for_each(block.reads.begin(), block.reads.end(), move_region);
    std::for_each(block.writes.begin(), block.writes.end(), move_region);
    for (ir::Match& match : block.matches) move_region(match.source);
    return block;
  });
}

}  // namespace heddle::schedule
