#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/lsp/workspace.h"

namespace heddle::server::lsp {

/// `heddle build` or `heddle run` on what the editor has. It runs as a child process on a copy of the script and its
/// imports, so that it can be stopped at any moment, and a kernel that crashes does not take the server with it.
class Command {
 public:
  struct Order {
    bool builds = false;
    std::optional<std::string> kernel;
    std::optional<std::string> output_folder;  ///< Absolute, or from the script's folder.
    std::vector<std::string> values;           ///< For a run, as `--set` takes them.
  };
  struct Outcome {
    bool ok = false;
    std::string output;  ///< What the command line would show.
  };

  /// Takes all that it needs, so that another thread can execute it. Throws a Failure.
  Command(const Order& order, const Analyzed& analyzed, const Snapshot& snapshot);

  /// `progress` gets a line of text about what is going on. Throws Cancelled or a Failure.
  Outcome execute(Cancellation cancellation, const std::function<void(std::string_view)>& progress) const;

 private:
  std::vector<std::string> arguments_;
  std::string script_path_;
  std::string config_path_;
  std::map<std::string, std::string> files_;  ///< Their bytes, by absolute path.
};

}  // namespace heddle::server::lsp
