#pragma once

#include <functional>
#include <string>

#include <pthread.h>

namespace heddle::server {

/// A thread with several times the stack that analysis needs, whatever `ulimit -s` says. The destructor waits for it.
class AnalysisThread {
 public:
  /// `work` must not throw.
  explicit AnalysisThread(std::function<void()> work);
  AnalysisThread(const AnalysisThread&) = delete;
  AnalysisThread& operator=(const AnalysisThread&) = delete;
  ~AnalysisThread();

 private:
  std::function<void()> work_;
  pthread_t thread_{};
};

/// Makes a failed write an error to report instead of a signal, and a crash a message with exit status 2.
void handle_signals();

/// While it lives, the message for a crash on this thread names `subject`.
class CrashContext {
 public:
  explicit CrashContext(std::string subject);
  CrashContext(const CrashContext&) = delete;
  CrashContext& operator=(const CrashContext&) = delete;
  ~CrashContext();

 private:
  std::string subject_;
  const std::string* outer_;
};

}  // namespace heddle::server
