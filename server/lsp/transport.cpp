#include "server/lsp/transport.h"

#include <algorithm>
#include <array>

#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"

namespace heddle::server::lsp {
namespace {

constexpr size_t kMaxHeaderBytes = 1024;

/// A line in lower case, without its ending. Of a very long one it keeps the end, where a header would be.
std::optional<std::string> read_line(std::streambuf& input) {
  std::string line;
  for (int byte = input.sbumpc(); byte != '\n'; byte = input.sbumpc()) {
    if (byte == std::streambuf::traits_type::eof()) return std::nullopt;
    if (line.size() == 2 * kMaxHeaderBytes) line.erase(0, kMaxHeaderBytes);
    line += static_cast<char>(byte);
  }
  return llvm::StringRef(line).rtrim().lower();
}

/// Reads `count` bytes, into `kept` if there is one. Returns whether there were that many.
bool read_bytes(std::streambuf& input, size_t count, std::string* kept) {
  std::array<char, 1 << 16> chunk{};
  while (count > 0) {
    const auto wanted = static_cast<std::streamsize>(std::min(count, chunk.size()));
    if (input.sgetn(chunk.data(), wanted) != wanted) return false;
    if (kept != nullptr) kept->append(chunk.data(), wanted);
    count -= wanted;
  }
  return true;
}

/// The code unit of the `\uXXXX` at `offset`, or 0.
unsigned escaped_unit(const std::string& json, size_t offset) {
  llvm::StringRef rest = llvm::StringRef(json).substr(offset, 6);
  unsigned unit = 0;
  return rest.consume_front("\\u") && !rest.getAsInteger(16, unit) ? unit : 0;
}

}  // namespace

std::optional<Frame> read_frame(std::streambuf& input, size_t limit) {
  std::optional<size_t> length;
  Frame frame;
  for (bool started = false;;) {
    const std::optional<std::string> line = read_line(input);
    if (!line) return std::nullopt;
    if (line->empty() && started) break;
    started = started || !line->empty();
    // The header may follow the remains of a message whose length was wrong or missing.
    const llvm::StringRef value = llvm::StringRef(*line).rsplit("content-length:").second;
    if (size_t number = 0; !value.trim().getAsInteger(10, number)) length = number;
    const llvm::StringRef charset = llvm::StringRef(*line).split("charset=").second.split(';').first.trim("\" ");
    if (line->starts_with("content-type:") && !charset.empty() && charset != "utf-8" && charset != "utf8") {
      frame.problem = "the message's charset is not utf-8";
    }
  }
  if (!length) return Frame{.problem = "the message has no valid Content-Length header"};

  if (*length > limit) frame.problem = concat("the message has ", *length, " bytes, and the limit is ", limit);
  if (!read_bytes(input, *length, frame.problem.empty() ? &frame.body : nullptr)) return std::nullopt;
  return frame;
}

std::string framed(std::string_view body) { return concat("Content-Length: ", body.size(), "\r\n\r\n", body); }

std::string without_lone_surrogates(std::string json) {
  constexpr unsigned kHalfMask = 0xFC00;
  constexpr unsigned kHigh = 0xD800;
  constexpr unsigned kLow = 0xDC00;
  for (size_t at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    const unsigned half = escaped_unit(json, at) & kHalfMask;
    if (half == kHigh && (escaped_unit(json, at + 6) & kHalfMask) == kLow) {
      at += 6;
    } else if (half == kHigh || half == kLow) {
      json.replace(at, 6, "\\ufffd");
    }
  }
  return json;
}

}  // namespace heddle::server::lsp
