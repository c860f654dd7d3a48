// The primitives that only change annotations.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/schedule/buffers.h"
#include "analysis/schedule/loop_primitives.h"

namespace heddle::schedule {
namespace {

constexpr std::string_view kAlignments = "buffer_dim_align";

/// Commits `edit(call, node)`, which changes a copy of the block or the loop.
template <class Edit>
void edit_node(Schedule& schedule, const char* primitive, Origin origin, const BlockOrLoop& target, const Edit& edit) {
  const auto apply = [&](const auto& handle) {
    Call call(schedule, primitive, origin, handle.function);
    const auto site = call.locate(handle);
    auto node = *site;
    edit(call, node);
    call.commit(ir::replace_at(site.path(), std::move(node)));
  };
  std::visit(apply, target);
}

bool same_value(const ir::AttrValue& a, const ir::AttrValue& b) {
  if (a.scalar.defined() && b.scalar.defined()) return ir::equal(a.scalar, b.scalar);
  return a.scalar.defined() == b.scalar.defined() && a.keys == b.keys &&
         std::equal(a.items.begin(), a.items.end(), b.items.begin(), b.items.end(), same_value);
}

/// With the axis counted from the front, and the offset reduced.
Alignment normalized(const Call& call, const ir::Buffer& buffer, Alignment alignment) {
  const int64_t rank = std::ssize(buffer->shape);
  if (alignment.axis < -rank || alignment.axis >= rank) {
    call.refuse(
        {.rule = "invalid-alignment",
         .message = concat(named(buffer), " has ", count_of(rank, "dimension"), ", so it has no axis ", alignment.axis),
         .help = "axis -2 pads the rows"});
  }
  if (alignment.factor < 1) {
    call.refuse({.rule = "invalid-alignment",
                 .message = concat("cannot align ", named(buffer), " by ", alignment.factor, ": a factor is positive"),
                 .help = "the stride becomes a multiple of the factor, plus the offset"});
  }
  return {(alignment.axis + rank) % rank, alignment.factor, alignment.offset % alignment.factor};
}

/// Each rule is (index of the written buffer, axis, factor, offset).
void require_rules(const Call& call, const ir::Block& block, const ir::AttrValue& rules) {
  const auto is_rule = [](const ir::AttrValue& rule) {
    const auto is_number = [](const ir::AttrValue& field) { return field.scalar.is(ir::Op::Int); };
    return rule.items.size() == 4 && std::all_of(rule.items.begin(), rule.items.end(), is_number);
  };
  if (!rules.scalar.defined() && std::all_of(rules.items.begin(), rules.items.end(), is_rule)) return;
  call.refuse({.rule = "invalid-alignment",
               .message = concat("the annotation ", quote(kAlignments), " of ", named(block), " is malformed"),
               .help = "write it as a list of [buffer index, axis, factor, offset]",
               .notes = {{concat(named(block), " is here"), block.origin}}});
}

}  // namespace

void annotate(Schedule& schedule, Origin origin, const BlockOrLoop& target, const std::string& key,
              const ir::AttrValue& value) {
  edit_node(schedule, "annotate", origin, target, [&](Call& call, auto& node) {
    if (same_value(node.annotations.emplace(key, value).first->second, value)) return;
    call.report(Severity::Warning,
                {.rule = "ignored-annotation",
                 .message = concat(named(node), " has another value for ", quote(key), " already, and TVM keeps that"),
                 .help = "call unannotate first"});
  });
}

void unannotate(Schedule& schedule, Origin origin, const BlockOrLoop& target, const std::string& key) {
  edit_node(schedule, "unannotate", origin, target, [&](const Call& call, auto& node) {
    if (node.annotations.erase(key) > 0) return;
    const std::string keys = join(node.annotations, ", ", [](const auto& pair) { return quote(pair.first); });
    call.refuse({.rule = "unknown-annotation",
                 .message = concat(named(node), " has no annotation ", quote(key)),
                 .help = keys.empty() ? "it has none at all, so leave out the call" : concat("it has ", keys),
                 .raises = Refusal::Raises::IndexError});
  });
}

void storage_align(Schedule& schedule, Origin origin, const BlockHandle& handle, int64_t write_buffer,
                   Alignment alignment) {
  Call call(schedule, "storage_align", origin, handle.function);
  const BlockSite site = call.locate(handle);
  const ir::Buffer buffer = choose_buffer(call, *site, Side::Writes, write_buffer);
  alignment = normalized(call, buffer, alignment);
  require_allocated(call, site, buffer);

  ir::Block block = *site;
  ir::AttrValue& rules = block.annotations[std::string(kAlignments)];
  require_rules(call, block, rules);
  auto rule = std::find_if(rules.items.begin(), rules.items.end(), [&](const ir::AttrValue& earlier) {
    return earlier.items[0].scalar.is_int(write_buffer) && earlier.items[1].scalar.is_int(alignment.axis);
  });
  if (rule == rules.items.end()) rule = rules.items.emplace(rule);
  rule->items = {{write_buffer}, {alignment.axis}, {alignment.factor}, {alignment.offset}};
  call.commit(ir::replace_at(site.path(), std::move(block)));
}

}  // namespace heddle::schedule
