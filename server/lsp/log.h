#pragma once

#include <cstdint>
#include <string_view>

/// The server's log, on standard error. Standard output belongs to the protocol.
namespace heddle::server::lsp {

enum class LogLevel : uint8_t { Debug, Info, Warning, Error };

/// Lets Debug messages through too.
void log_verbosely();

void log(LogLevel level, std::string_view message);

}  // namespace heddle::server::lsp
