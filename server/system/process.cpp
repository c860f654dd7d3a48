#include "server/system/process.h"

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/base/text.h"
#include "server/failure.h"

namespace heddle::server {
namespace {

/// How long a cancellation may go unnoticed.
constexpr int kPollMilliseconds = 50;

[[noreturn]] void fail(int error) { throw Failure(concat("cannot start a process: ", std::strerror(error))); }

pid_t spawn(Invocation invocation, int output) {
  std::string name = "heddle";
  std::vector<char*> arguments{name.data()};
  for (std::string& argument : invocation.arguments) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  std::vector<char*> environment;
  environment.reserve(invocation.environment.size());
  for (std::string& variable : invocation.environment) environment.push_back(variable.data());
  for (char** inherited = environ; *inherited != nullptr; ++inherited) environment.push_back(*inherited);
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  pid_t child = 0;
  // This link still leads to the running program after an upgrade has replaced its file.
  const int error = posix_spawn(&child, "/proc/self/exe", &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(error);
  return child;
}

void read_lines(int input, Cancellation cancellation, const std::function<void(std::string_view)>& take_line) {
  std::string line;
  std::array<char, 4096> chunk{};
  while (true) {
    cancellation.check();
    pollfd readable{.fd = input, .events = POLLIN};
    if (poll(&readable, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t count = read(input, chunk.data(), chunk.size());
    if (count <= 0) break;
    for (const char byte : std::string_view(chunk.data(), count)) {
      if (byte == '\n') {
        take_line(std::exchange(line, ""));
      } else {
        line += byte;
      }
    }
  }
  if (!line.empty()) take_line(line);
}

std::optional<int> wait_for(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child || !WIFEXITED(status)) return std::nullopt;
  return WEXITSTATUS(status);
}

}  // namespace

std::optional<int> run_self(const Invocation& invocation, Cancellation cancellation,
                            const std::function<void(std::string_view)>& take_line) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail(errno);
  const auto close_input = llvm::make_scope_exit([&] { close(ends[0]); });
  pid_t child = 0;
  {
    const auto close_output = llvm::make_scope_exit([&] { close(ends[1]); });
    child = spawn(invocation, ends[1]);
  }
  try {
    read_lines(ends[0], cancellation, take_line);
  } catch (...) {
    kill(child, SIGKILL);
    wait_for(child);
    throw;
  }
  return wait_for(child);
}

void end_with(int64_t process) {
  const auto exists = [process] { return kill(static_cast<pid_t>(process), 0) == 0 || errno != ESRCH; };
  if (process <= 0 || process > INT32_MAX || !exists()) return;
  // Signals are for the other threads, which hold them back while a file is half written.
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &former);
  const auto restore = llvm::make_scope_exit([&] { pthread_sigmask(SIG_SETMASK, &former, nullptr); });
  std::thread([exists] {
    while (exists()) std::this_thread::sleep_for(std::chrono::seconds(1));
    kill(getpid(), SIGTERM);
  }).detach();
}

}  // namespace heddle::server
