#include "analysis/script/python/mutable.h"

#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {
constexpr size_t kLargestUnindexed = 12;
}

size_t Table::position_of(const std::string& name) const {
  if (!index_.empty()) {
    const auto found = index_.find(name);
    return found != index_.end() ? found->second : size();
  }
  size_t position = 0;
  while (position < size() && entries_[position].name != name) ++position;
  return position;
}

const Value* Table::find(const std::string& name) const {
  const size_t position = position_of(name);
  return position < size() ? &entries_[position].value : nullptr;
}

void Table::set(const std::string& name, Value value, Value key) {
  if (const size_t position = position_of(name); position < size()) {
    entries_[position].value = value;
    return;
  }
  entries_.push_back({name, value, key});
  if (index_.empty() && size() <= kLargestUnindexed) return;
  for (size_t position = index_.size(); position < size(); ++position) index_[entries_[position].name] = position;
}

bool Table::erase(const std::string& name) {
  const size_t position = position_of(name);
  if (position == size()) return false;
  index_.erase(name);
  for (auto& indexed : index_) indexed.second -= indexed.second > position ? 1 : 0;
  entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(position));
  return true;
}

Mutable::State& Mutable::edit(Interpreter& vm) {
  vm.runtime().timeline.save(*this);
  return state_;
}

void Mutable::lose(Interpreter& vm, const Unknown& cause) {
  if (lost_ != nullptr) return;
  Values held;
  references(held);
  edit(vm);
  lost_ = vm.derive(cause, held);
}

void Mutable::references(Values& out) const {
  out.insert(out.end(), state_.items.begin(), state_.items.end());
  for (const Table::Entry& entry : state_.table) out.insert(out.end(), {entry.key, entry.value});
}

}  // namespace heddle::python
