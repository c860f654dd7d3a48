#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/script/python/object.h"

namespace heddle::python {

/// A map in order of insertion: the variables of a scope, or the entries of a dict or set under `Object::key`.
class Table {
 public:
  struct Entry {
    std::string name;
    Value value;
    Value key;  ///< In a dict or a set.
  };

  const Value* find(const std::string& name) const;
  void set(const std::string& name, Value value, Value key = {});
  bool erase(const std::string& name);

  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  const Entry& operator[](size_t position) const { return entries_[position]; }

 private:
  size_t position_of(const std::string& name) const;

  std::vector<Entry> entries_;
  std::unordered_map<std::string, size_t> index_;  ///< Empty while the table is small.
};

/// The evaluator's own objects that can change. All that changes is in one `State`, so that a branch on an unknown can
/// set it back and merge it.
class Mutable : public Object {
 public:
  struct State {
    Values items;
    Table table;
    size_t position = 0;
  };

  const State& state() const { return state_; }
  /// The state, for a change that is about to be made.
  State& edit(Interpreter& vm);
  /// Turns this object into an unknown that may hold what it held.
  void lose(Interpreter& vm, const Unknown& cause);

  void references(Values& out) const override;
  void escaped(Interpreter& vm, Unknown& cause) override { lose(vm, cause); }

 protected:
  /// What a name holds after a merge if only one side had it. Empty if the whole object is then lost.
  virtual std::optional<Value> merge_one_sided(Interpreter&, Value, const Unknown& /*cause*/) { return {}; }

  State state_;

 private:
  friend class Timeline;

  uint64_t saved_until_ = 0;  ///< Snapshots up to this one have their copy.
};

}  // namespace heddle::python
