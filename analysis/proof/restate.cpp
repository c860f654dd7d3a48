#include "analysis/proof/restate.h"

#include <algorithm>
#include <utility>

#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::proof {
namespace {

using Group = std::vector<const Statement*>;

/// Whether the statement stores to the same elements in each iteration of the loop.
bool repeats(const Statement& statement, const Loop& loop) {
  const auto uses = [&](const ir::Expr& expr) { return ir::uses(expr, loop.var); };
  const auto bounds = [&](const Loop* inner) { return uses(inner->range.min) || uses(inner->range.extent); };
  const Loops inside = running(statement.site, {});
  return !uses(statement.site.guard) && std::none_of(statement.indices.begin(), statement.indices.end(), uses) &&
         std::none_of(inside.begin(), inside.end(), bounds);
}

bool reads(const Statement& statement, const Read& read) {
  return std::find(statement.reads.begin(), statement.reads.end(), &read) != statement.reads.end();
}

/// The statements in the loop that repeat, and whose values are read there only by each other and afresh.
Group repeated_in(const Model& model, const Loop& loop, Instances& instances) {
  Group group;
  std::vector<ir::Buffer> kept;
  for (const Statement& statement : model.statements) {
    if (has(statement.site.loops, &loop))
      repeats(statement, loop) ? group.push_back(&statement) : kept.push_back(statement.buffer);
  }
  const size_t depth = loop.slot - kAxisSlots + 1;
  const auto is_fresh = [&](const Read& read) {
    const auto covers = [&](const Statement* store) {
      for (size_t inner = depth; store->buffer == read.buffer && inner <= common_depth(store->site, read.site);
           ++inner) {
        if (instances.prover().prove(instances.covers(*store, read, inner, read.site.facts), read.site.facts).proved())
          return true;
      }
      return false;
    };
    const auto is_outsider = [&](const Statement& it) {
      return reads(it, read) && std::find(group.begin(), group.end(), &it) == group.end();
    };
    return std::none_of(model.statements.begin(), model.statements.end(), is_outsider) &&
           (read.home.depth >= depth || std::any_of(group.begin(), group.end(), covers));
  };
  for (size_t before = SIZE_MAX; before != group.size();) {
    before = group.size();
    for (const Read& read : model.reads) {
      const auto stores_it = [&](const Statement* store) { return store->buffer == read.buffer; };
      if (has(read.site.loops, &loop) && std::any_of(group.begin(), group.end(), stores_it) && !is_fresh(read))
        kept.push_back(read.buffer);
    }
    std::erase_if(group,
                  [&](const Statement* it) { return std::find(kept.begin(), kept.end(), it->buffer) != kept.end(); });
  }
  return group;
}

/// A loop that tells the copies of the statement's buffer apart, and that an axis outside its element depends on.
const Loop* hidden_loop(const Model& model, const Statement& statement) {
  const Loops inside = running(statement.site, statement.home);
  const auto is_in_element = [&](const ir::Var& var) {
    return std::any_of(statement.written.begin(), statement.written.end(),
                       [&](const ir::Expr& index) { return ir::uses(index, var); });
  };
  const auto varies = [&](const ir::Expr& part) {
    return part.is(ir::Op::Var) && model.facts.find(part.var()) == nullptr;
  };
  for (const Loop* loop : running(statement.site, {})) {
    const auto indexes = [&](const ir::Expr& index) { return ir::uses(index, loop->var); };
    if (has(inside, loop) || !loop->range.min.is_int(0) || ir::contains(loop->range.extent, varies) ||
        std::any_of(statement.indices.begin(), statement.indices.end(), indexes))
      continue;
    const auto depends = [&](const Axis& axis) { return !is_in_element(axis.var) && indexes(axis.value); };
    if (std::any_of(statement.axes.begin(), statement.axes.end(), depends)) return loop;
  }
  return nullptr;
}

void add_dimension(Model& model, const ir::Buffer& buffer, const Loop& loop) {
  ir::BufferInfo info = *buffer;
  info.shape.insert(info.shape.begin(), loop.range.extent);
  const ir::Buffer wider(std::move(info));
  const auto widen = [&](Access& access) {
    if (access.buffer != buffer) return;
    access.buffer = wider;
    access.indices.insert(access.indices.begin(), loop.var);
    access.written.insert(access.written.begin(), loop.var);
  };
  model.stores[wider] = std::exchange(model.stores[buffer], {});
  std::for_each(model.reads.begin(), model.reads.end(), widen);
  for (Statement& statement : model.statements) {
    widen(statement);
    const auto is_wider = [&](const Access* access) { return access->buffer == wider; };
    const auto is_loop = [&](const Axis& axis) { return axis.var == loop.var; };
    const bool uses_it = is_wider(&statement) || std::any_of(statement.reads.begin(), statement.reads.end(), is_wider);
    if (uses_it && std::none_of(statement.axes.begin(), statement.axes.end(), is_loop))
      statement.axes.push_back({loop.var, loop.range, loop.var});
  }
}

}  // namespace

bool number_copies(Model& model) {
  bool numbered = false;
  // In the order of the text, since a reader's own buffer may need the loop in its turn.
  for (const Statement& statement : model.statements) {
    while (const Loop* loop = hidden_loop(model, statement)) {
      const auto is_elsewhere = [&](const Access& it) {
        return it.buffer == statement.buffer && !has(running(it.site, {}), loop);
      };
      if (std::any_of(model.reads.begin(), model.reads.end(), is_elsewhere) ||
          std::any_of(model.statements.begin(), model.statements.end(), is_elsewhere))
        break;
      add_dimension(model, ir::Buffer(statement.buffer), *loop);
      numbered = true;
    }
  }
  return numbered;
}

bool drop_overwritten(Model& model, arith::Prover& prover) {
  bool dropped = false;
  for (const Loop& loop : model.loops) {
    if (loop.kind != Loop::Kind::Serial) continue;
    Instances instances(prover);
    const Group group = repeated_in(model, loop, instances);
    const ir::Expr is_last = ir::eq(loop.var, loop.range.min + loop.range.extent - 1);
    const auto narrow = [&](Site& site) {
      site.guard = ir::logical_and(site.guard, is_last);
      site.facts = site.facts.assuming(is_last);
    };
    for (Statement& statement : model.statements) {
      if (std::find(group.begin(), group.end(), &statement) != group.end()) narrow(statement.site);
    }
    for (Read& read : model.reads) {
      const auto is_for_group = [&](const Statement& it) {
        return !reads(it, read) || std::find(group.begin(), group.end(), &it) != group.end();
      };
      if (has(read.site.loops, &loop) && std::all_of(model.statements.begin(), model.statements.end(), is_for_group))
        narrow(read.site);
    }
    dropped = dropped || !group.empty();
  }
  return dropped;
}

}  // namespace heddle::proof
