#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "server/system/thread.h"

namespace heddle::server::lsp {

/// Runs jobs one at a time on a thread of its own, so that reading never waits for analysis. Each document has at most
/// one job that counts: an older one is not started, or if it has been, its result is not delivered.
class Scheduler {
 public:
  /// A job does its work, and returns what delivers the result. Neither may throw.
  using Delivery = std::function<void()>;
  using Job = std::function<Delivery()>;

  Scheduler();
  /// Drops all jobs, and waits for the one that is running.
  ~Scheduler();

  void submit(const std::string& uri, Job job);
  /// Once this returns, nothing submitted for `uri` is delivered.
  void cancel(const std::string& uri);
  /// Waits until every job is delivered or dropped.
  void drain();

 private:
  struct Task {
    std::string uri;
    Job job;
  };

  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> waiting_;
  std::optional<std::string> wanted_;  ///< The document of the running job, while its result is still wanted.
  bool stopping_ = false;
  AnalysisThread thread_;  ///< Last, so that it starts after the others and ends before them.
};

}  // namespace heddle::server::lsp
