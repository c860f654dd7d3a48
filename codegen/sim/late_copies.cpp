#include "codegen/sim/late_copies.h"

#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/async_copies.h"

namespace heddle::codegen::sim {

using namespace ir;

namespace {

/// A thread's copies of one width into one buffer that have not landed, in a ring.
struct Queue {
  Buffer target;
  int lanes = 1;
  int64_t room = 0;
  Buffer ends;     ///< How many have landed, and how many have started.
  Buffer groups;   ///< For each copy.
  Buffer indices;  ///< For each copy, where it goes.
  Buffer values;   ///< `lanes` for each copy, and as many again that nothing writes.

  Expr vector_at(const Expr& first) const {
    return lanes == 1 ? first : ramp(first, int_literal(1, first.type()), lanes);
  }
};

Buffer local(const std::string& name, Type type, int64_t length) {
  return Buffer({.name = name, .type = type, .shape = {length}, .scope = "local"});
}

Expr at(const Buffer& buffer, const Expr& index) { return load(buffer, {&index, 1}); }

Stmt set(const Buffer& buffer, const Expr& index, const Expr& value, Origin origin = {}) {
  return Store{buffer, {index}, value, origin};
}

Stmt count_up(const Buffer& buffer, int index) { return set(buffer, index, at(buffer, index) + 1); }

class Delayer {
 public:
  explicit Delayer(bool is_watched) : is_watched_(is_watched) {}

  Stmt run(const Stmt& body) {
    int64_t groups = 0;
    walk(body, [&](const Stmt& stmt) { groups = std::max(groups, lower::as_wait(stmt).value_or(-2) + 2); });
    survey(body, 0);
    for (Queue& queue : queues_) {
      queue.room *= std::max<int64_t>(groups, 1);
      queue.ends = local("ends", kInt64, 2);
      queue.groups = local("groups", kInt64, queue.room);
      queue.indices = local("indices", kInt64, queue.room);
      queue.values = local(queue.target->name, queue.target->type, (queue.room + 1) * queue.lanes);
    }
    Stmt result = visit(body, false);
    if (result.same(body)) return body;
    const Expr zero = int_literal(0, kInt64);
    for (const Queue& queue : queues_) {
      result = sequence({set(queue.ends, 0, zero), set(queue.ends, 1, zero), result});
      for (const Buffer& buffer : {queue.ends, queue.groups, queue.indices, queue.values})
        result = Allocate{buffer, result};
    }
    return Allocate{committed_, sequence({set(committed_, 0, zero), result})};
  }

 private:
  /// Null unless the statement is a copy that one instruction can make.
  Queue* queue_of(const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store == nullptr || !lower::as_async_copy(*store)) return nullptr;
    const int lanes = store->indices[0].type().lanes;
    const auto found = llvm::find_if(
        queues_, [&](const Queue& queue) { return queue.target == store->buffer && queue.lanes == lanes; });
    return found != queues_.end() ? &*found : &queues_.emplace_back(Queue{store->buffer, lanes});
  }

  /// Counts the copies that one group can have. `runs` is how often the statement runs in its mark; 0 outside one.
  void survey(const Stmt& stmt, int64_t runs) {
    constexpr int64_t kMostRuns = 1 << 14;
    if (lower::is_async(stmt)) runs = 1;
    if (const auto* loop = stmt.as<For>()) {
      runs = std::min(runs * std::clamp<int64_t>(arith::bounds_of(loop->range.extent).hi, 1, kMostRuns), kMostRuns);
    }
    if (Queue* queue = runs > 0 ? queue_of(stmt) : nullptr) queue->room = std::min(queue->room + runs, kMostRuns);
    for_each_child(stmt, [&](const Stmt& child) { survey(child, runs); });
  }

  Stmt visit(const Stmt& stmt, bool is_marked) {
    if (const Queue* queue = is_marked ? queue_of(stmt) : nullptr) return start(*stmt.as<Store>(), *queue);
    if (lower::is_commit(stmt)) return count_up(committed_, 0);
    if (const std::optional<int64_t> pending = lower::as_wait(stmt)) {
      std::vector<Stmt> stmts;
      for (const Queue& queue : queues_) {
        const Expr is_due = lt(at(queue.groups, oldest(queue)), at(committed_, 0) - *pending);
        const Expr goes_on = if_then_else(lt(at(queue.ends, 0), at(queue.ends, 1)), is_due, bool_literal(false));
        stmts.emplace_back(While{goes_on, land(queue, stmt.origin()), stmt.origin()});
      }
      return sequence(stmts);
    }
    return map_children(stmt, [&](const Stmt& child) { return visit(child, is_marked || lower::is_async(stmt)); });
  }

  static Expr oldest(const Queue& queue) { return floor_mod(at(queue.ends, 0), queue.room); }

  static Stmt land(const Queue& queue, Origin origin) {
    const Expr value = at(queue.values, queue.vector_at(oldest(queue) * queue.lanes));
    return sequence(
        {set(queue.target, queue.vector_at(at(queue.indices, oldest(queue))), value, origin), count_up(queue.ends, 0)});
  }

  /// If the ring is full, its oldest copy lands first, as any copy may.
  Stmt start(const Store& copy, const Queue& queue) const {
    const Expr slot = floor_mod(at(queue.ends, 1), queue.room);
    const Expr held = queue.vector_at(slot * queue.lanes);
    const Expr& index = copy.indices[0];
    const Expr meanwhile = at(queue.values, is_watched_ ? held : queue.vector_at(queue.room * queue.lanes));
    return sequence({guarded(eq(at(queue.ends, 1) - at(queue.ends, 0), queue.room), land(queue, copy.origin)),
                     set(queue.values, held, copy.value, copy.origin), set(copy.buffer, index, meanwhile, copy.origin),
                     set(queue.indices, slot, cast(kInt64, queue.lanes == 1 ? index : index[0]), copy.origin),
                     set(queue.groups, slot, at(committed_, 0)), count_up(queue.ends, 1)});
  }

  bool is_watched_;
  Buffer committed_ = local("committed", kInt64, 1);  ///< How many groups the thread has made.
  std::vector<Queue> queues_;
};

}  // namespace

Stmt with_late_copies(const Stmt& body, bool is_watched) { return Delayer(is_watched).run(body); }

}  // namespace heddle::codegen::sim
