#include "server/lsp/server.h"

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "analysis/base/text.h"
#include "server/failure.h"
#include "server/lsp/document.h"
#include "server/lsp/log.h"
#include "server/lsp/scheduler.h"
#include "server/lsp/transport.h"
#include "server/script.h"
#include "server/system/streams.h"

namespace heddle::server::lsp {
namespace {

using Json = nlohmann::ordered_json;

enum class ErrorCode : int16_t {
  ParseError = -32700,
  InvalidRequest = -32600,
  MethodNotFound = -32601,
  InvalidParams = -32602,
  ServerNotInitialized = -32002,
};

struct ProtocolError : std::runtime_error {
  ProtocolError(ErrorCode kind, const std::string& message) : std::runtime_error(message), code(kind) {}

  ErrorCode code;
};

constexpr int kIncrementalSync = 2;
constexpr int kErrorMessage = 1;
/// No message of the protocol comes near this, and copying a value recurses through it.
constexpr int kMaxJsonDepth = 128;

/// The member `name`, or null.
const Json& member(const Json& object, const char* name) {
  static const Json kNull;
  return object.contains(name) ? object[name] : kNull;
}

Position position_from(const Json& position) {
  const auto from_zero = [&](const char* name) {
    return static_cast<uint32_t>(std::clamp<double>(position.at(name).get<double>(), 0, INT32_MAX)) + 1;
  };
  return {from_zero("line"), from_zero("character")};
}

Json range_json(const Range& range) {
  const auto json_of = [](Position at) { return Json{{"line", at.line - 1}, {"character", at.column - 1}}; };
  return {{"start", json_of(range.start)}, {"end", json_of(range.end)}};
}

Json finding_json(const Finding& finding, const std::string& uri) {
  constexpr std::array kErrorWarningHint = {1, 2, 4};
  Json related = Json::array();
  for (const Finding::Related& note : finding.related) {
    related.push_back({{"location", {{"uri", uri}, {"range", range_json(note.range)}}}, {"message", note.message}});
  }
  return {{"range", range_json(finding.range)},
          {"severity", kErrorWarningHint[static_cast<size_t>(finding.severity)]},
          {"code", finding.rule},
          {"source", "heddle"},
          {"message", finding.message},
          {"relatedInformation", std::move(related)}};
}

Json parse_message(Frame frame) {
  if (!frame.problem.empty()) throw ProtocolError(ErrorCode::ParseError, frame.problem);
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMaxJsonDepth) throw ProtocolError(ErrorCode::ParseError, "the message is nested too deeply");
    return true;
  };
  Json message = Json::parse(without_lone_surrogates(std::move(frame.body)), limit_depth, /*allow_exceptions=*/false);
  if (message.is_discarded()) throw ProtocolError(ErrorCode::ParseError, "the message is not valid JSON");
  return message;
}

/// The protocol's state, and the translation between its messages and the calls of document.h.
class Session {
 public:
  explicit Session(driver::Options options) : options_(std::move(options)) {}

  bool has_exited() const { return exited_; }
  bool was_shut_down() const { return phase_ == Phase::ShutDown; }

  void receive(Frame frame) {
    Json id;
    bool wants_answer = true;
    const auto refuse = [&](ErrorCode code, const char* reason) {
      log(code == ErrorCode::MethodNotFound ? LogLevel::Debug : LogLevel::Warning, reason);
      if (wants_answer) send({{"id", id}, {"error", {{"code", code}, {"message", reason}}}});
    };
    try {
      const Json message = parse_message(std::move(frame));
      const Json& method = member(message, "method");
      if (method.is_null() && (message.contains("result") || message.contains("error"))) return;  // A response.
      if (const Json& given = member(message, "id"); given.is_number() || given.is_string()) id = given;
      if (!method.is_string() || (id.is_null() && message.contains("id"))) {
        throw ProtocolError(ErrorCode::InvalidRequest, "the message is neither a request nor a notification");
      }
      wants_answer = !id.is_null();
      dispatch(method.get<std::string>(), id, member(message, "params"));
    } catch (const ProtocolError& error) {
      refuse(error.code, error.what());
    } catch (const Json::exception& error) {
      refuse(ErrorCode::InvalidParams, error.what());
    }
  }

 private:
  enum class Phase : uint8_t { Starting, Running, ShutDown };

  struct Handler {
    std::string_view method;
    bool is_request = false;
    void (Session::*handle)(const Json& id, const Json& params) = nullptr;
  };

  void dispatch(const std::string& method, const Json& id, const Json& params) {
    static constexpr std::array<Handler, 5> kHandlers{{
        {"initialize", true, &Session::initialize},
        {"shutdown", true, &Session::shut_down},
        {"textDocument/didOpen", false, &Session::open},
        {"textDocument/didChange", false, &Session::change},
        {"textDocument/didClose", false, &Session::close},
    }};
    log(LogLevel::Debug, "received " + method);
    exited_ = method == "exit";
    if (exited_) return;
    if (phase_ == Phase::ShutDown) throw ProtocolError(ErrorCode::InvalidRequest, method + " came after shutdown");
    if (phase_ == Phase::Starting && method != "initialize") {
      throw ProtocolError(ErrorCode::ServerNotInitialized, method + " came before initialize");
    }
    for (const Handler& handler : kHandlers) {
      if (handler.method == method && handler.is_request != id.is_null()) return (this->*handler.handle)(id, params);
    }
    throw ProtocolError(ErrorCode::MethodNotFound, "Heddle does not handle " + method);
  }

  void initialize(const Json& id, const Json& params) {
    if (phase_ != Phase::Starting) throw ProtocolError(ErrorCode::InvalidRequest, "initialize came twice");
    phase_ = Phase::Running;
    const Json capabilities{{"positionEncoding", "utf-16"},
                            {"textDocumentSync", {{"openClose", true}, {"change", kIncrementalSync}}}};
    send({{"id", id},
          {"result",
           {{"capabilities", capabilities}, {"serverInfo", {{"name", "heddle"}, {"version", HEDDLE_VERSION}}}}}});
    for (const auto& setting : member(params, "initializationOptions").items()) {
      try {
        apply_setting(setting.key(), setting.value());
      } catch (const Failure& failure) {
        notify("window/showMessage",
               {{"type", kErrorMessage}, {"message", concat("Heddle ignores a setting: ", failure.what())}});
      }
    }
  }

  void apply_setting(const std::string& name, const Json& value) {
    if (name != "tvm-version" && name != "arch") {
      throw Failure(concat("unknown setting ", quote(name), "; the choices are tvm-version, arch"));
    }
    if (value.is_null()) return;
    if (!value.is_string()) throw Failure(name + " must be a string");  // As a number, 0.20 would be 0.2.
    if (name == "arch") {
      options_.arch = arch_setting(value.get<std::string>());
    } else {
      options_.release = release_setting(value.get<std::string>());
    }
  }

  void shut_down(const Json& id, const Json& /*params*/) {
    scheduler_.drain();
    phase_ = Phase::ShutDown;
    send({{"id", id}, {"result", nullptr}});
  }

  void open(const Json& /*id*/, const Json& params) {
    const Json& item = params.at("textDocument");
    update({item.at("uri").get<std::string>(), item.at("version").get<int64_t>(), item.at("text").get<std::string>()});
  }

  /// Edits a copy, so that a malformed change leaves the document as it was.
  void change(const Json& /*id*/, const Json& params) {
    Document document = find_document(params);
    document.version = params.at("textDocument").at("version").get<int64_t>();
    for (const Json& edit : params.at("contentChanges")) {
      std::optional<Range> range;
      if (const Json& given = member(edit, "range"); !given.is_null()) {
        range = {position_from(given.at("start")), position_from(given.at("end"))};
      }
      document.edit(range, edit.at("text").get<std::string>());
    }
    update(document);
  }

  void close(const Json& /*id*/, const Json& params) {
    const std::string uri = find_document(params).uri;
    documents_.erase(uri);
    scheduler_.cancel(uri);
    notify("textDocument/publishDiagnostics", {{"uri", uri}, {"diagnostics", Json::array()}});
  }

  const Document& find_document(const Json& params) const {
    const auto uri = params.at("textDocument").at("uri").get<std::string>();
    const auto found = documents_.find(uri);
    if (found == documents_.end()) throw ProtocolError(ErrorCode::InvalidParams, uri + " is not open");
    return found->second;
  }

  void update(const Document& document) {
    documents_[document.uri] = document;
    scheduler_.submit(document.uri, [this, document, options = options_]() -> Scheduler::Delivery {
      log(LogLevel::Debug, concat("analyzing version ", document.version, " of ", document.uri));
      Json params{{"uri", document.uri}, {"version", document.version}, {"diagnostics", Json::array()}};
      for (const Finding& finding : diagnose(document, options)) {
        params["diagnostics"].push_back(finding_json(finding, document.uri));
      }
      return [this, params = std::move(params)] { notify("textDocument/publishDiagnostics", params); };
    });
  }

  void notify(std::string_view method, const Json& params) { send({{"method", method}, {"params", params}}); }

  /// Both threads send. If the client has gone, the reading one sees the end of its input and stops.
  void send(Json message) {
    message["jsonrpc"] = "2.0";
    const std::string bytes = framed(message.dump(-1, ' ', false, Json::error_handler_t::replace));
    const std::lock_guard lock(output_mutex_);
    if (write_all(STDOUT_FILENO, bytes) != 0) log(LogLevel::Error, "cannot write to the client");
  }

  driver::Options options_;
  Phase phase_ = Phase::Starting;
  bool exited_ = false;
  std::map<std::string, Document> documents_;
  std::mutex output_mutex_;
  Scheduler scheduler_;  ///< Last, since its jobs use the others.
};

}  // namespace

bool serve(const driver::Options& options, bool verbose) {
  if (verbose) log_verbosely();
  log(LogLevel::Info, "Heddle " HEDDLE_VERSION " is serving on standard input and output");
  Session session(options);
  while (!session.has_exited()) {
    std::optional<Frame> frame = read_frame(*std::cin.rdbuf());
    if (!frame) break;
    session.receive(std::move(*frame));
  }
  return session.was_shut_down();
}

}  // namespace heddle::server::lsp
