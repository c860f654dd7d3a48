#include "server/lsp/log.h"

#include <array>
#include <memory>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "server/report/display.h"

namespace heddle::server::lsp {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance("heddle", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return instance;
}

}  // namespace

void log_verbosely() { logger().set_level(spdlog::level::debug); }

void log(LogLevel level, std::string_view message) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  const std::string text = printable(message);
  logger().log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(text));
}

}  // namespace heddle::server::lsp
