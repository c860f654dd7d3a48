#pragma once

#include <cstddef>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>

/// The base protocol: messages behind a Content-Length header.
namespace heddle::server::lsp {

/// Room for the longest script that is analyzed, with every character escaped.
inline constexpr size_t kMaxMessageBytes = size_t{64} << 20;

struct Frame {
  std::string body;
  std::string problem;  ///< If not empty, why there is no body. The stream can still be read on.
};

/// Waits for the next message. Empty at the end of the input, also in the middle of a message.
std::optional<Frame> read_frame(std::streambuf& input, size_t limit = kMaxMessageBytes);

/// `body` behind its header.
std::string framed(std::string_view body);

/// JSON text with `\ufffd` for each escape of half a surrogate pair. An editor's buffer can hold those, and refusing
/// its change would leave the server with another text than the editor has.
std::string without_lone_surrogates(std::string json);

}  // namespace heddle::server::lsp
