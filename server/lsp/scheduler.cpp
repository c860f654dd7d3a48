#include "server/lsp/scheduler.h"

#include <utility>

namespace heddle::server::lsp {

Scheduler::Scheduler() : thread_([this] { work(); }) {}

Scheduler::~Scheduler() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wanted_.reset();
  changed_.notify_all();
}

void Scheduler::submit(const std::string& uri, Job job) {
  cancel(uri);
  const std::lock_guard lock(mutex_);
  waiting_.push_back({uri, std::move(job)});
  changed_.notify_all();
}

void Scheduler::cancel(const std::string& uri) {
  const std::lock_guard lock(mutex_);
  std::erase_if(waiting_, [&](const Task& task) { return task.uri == uri; });
  if (wanted_ == uri) wanted_.reset();
}

void Scheduler::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return waiting_.empty() && !wanted_; });
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const Task task = std::move(waiting_.front());
    waiting_.pop_front();
    wanted_ = task.uri;

    lock.unlock();
    const Delivery deliver = task.job();
    lock.lock();

    if (wanted_) deliver();
    wanted_.reset();
    changed_.notify_all();
  }
}

}  // namespace heddle::server::lsp
