#include <string>
#include <vector>

#include "server/cli/commands.h"
#include "server/system/thread.h"

int main(int argc, char** argv) {
  heddle::server::handle_signals();
  const std::vector<std::string> words(argv + (argc > 0 ? 1 : 0), argv + argc);
  return static_cast<int>(heddle::server::run_command_line(words));
}
