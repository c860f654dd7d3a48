#include "server/lsp/server.h"

#include <iostream>
#include <utility>
#include <vector>

#include "analysis/base/text.h"
#include "server/failure.h"
#include "server/lsp/features.h"
#include "server/lsp/log.h"
#include "server/lsp/service.h"
#include "server/lsp/sync.h"
#include "server/script.h"
#include "server/system/process.h"

namespace heddle::server::lsp {
namespace {

constexpr int kIncrementalSync = 2;

Json server_capabilities(const Json& client) {
  const Json python_cells{{"notebook", "*"}, {"cells", Json::array({{{"language", "python"}}})}};
  Json capabilities{{"positionEncoding", "utf-16"},
                    {"textDocumentSync", {{"openClose", true}, {"change", kIncrementalSync}, {"save", true}}},
                    {"notebookDocumentSync", {{"notebookSelector", Json::array({python_cells})}}},
                    {"executeCommandProvider",
                     {{"commands", Json::array({kBuildCommand, kRunCommand})}, {"workDoneProgress", true}}}};
  capabilities.update(feature_capabilities(client));
  return capabilities;
}

/// Asks to be told when files or settings change, as far as the client can be asked.
void register_interests(const Json& client) {
  Json registrations = Json::array();
  if (member(client, "workspace/didChangeWatchedFiles/dynamicRegistration") == true) {
    Json watchers = Json::array();
    for (const char* glob : {"**/*.py", "**/heddle.toml", "**/pyproject.toml"})
      watchers.push_back({{"globPattern", glob}});
    registrations.push_back({{"id", "files"},
                             {"method", "workspace/didChangeWatchedFiles"},
                             {"registerOptions", {{"watchers", watchers}}}});
  }
  if (member(client, "workspace/didChangeConfiguration/dynamicRegistration") == true &&
      member(client, "workspace/configuration") == true) {
    registrations.push_back({{"id", "settings"}, {"method", "workspace/didChangeConfiguration"}});
  }
  if (!registrations.empty()) ask("client/registerCapability", {{"registrations", registrations}});
}

/// The protocol's phases and the client's settings, and the way of each message to what handles it.
class Session {
 public:
  Session(const driver::Options& flags, std::optional<std::string> config_path)
      : flags_(flags), options_(flags), config_path_(std::move(config_path)) {}

  bool has_exited() const { return exited_; }
  bool was_shut_down() const { return phase_ == Phase::ShutDown; }

  void receive(Frame frame) {
    Json id;
    bool wants_answer = true;
    try {
      const Json message = parse_message(std::move(frame));
      const Json& method = member(message, "method");
      if (method.is_null() && (message.contains("result") || message.contains("error"))) return take_response(message);
      if (const Json& given = member(message, "id"); given.is_number() || given.is_string()) id = given;
      if (!method.is_string() || (id.is_null() && message.contains("id"))) {
        throw ProtocolError(ErrorCode::InvalidRequest, "the message is neither a request nor a notification");
      }
      wants_answer = !id.is_null();
      dispatch(method.get<std::string>(), id, member(message, "params"));
    } catch (const std::exception&) {
      const ProtocolError error = current_error();
      log(error.code == ErrorCode::MethodNotFound ? LogLevel::Debug : LogLevel::Warning, error.what());
      if (wants_answer) refuse(id, error);
    }
  }

 private:
  enum class Phase : uint8_t { Starting, Running, ShutDown };

  void dispatch(const std::string& method, const Json& id, const Json& params) {
    log(LogLevel::Debug, "received " + method);
    exited_ = method == "exit";
    if (exited_) return;
    if (phase_ == Phase::ShutDown) throw ProtocolError(ErrorCode::InvalidRequest, method + " came after shutdown");
    if (method == "initialize" && !id.is_null()) return initialize(id, params);
    if (!service_) throw ProtocolError(ErrorCode::ServerNotInitialized, method + " came before initialize");
    if (!(id.is_null() ? take_notification(*service_, method, params) : take_request(*service_, method, id, params))) {
      throw ProtocolError(ErrorCode::MethodNotFound, "Heddle does not handle " + method);
    }
  }

  /// These two return whether the method is known.
  bool take_request(Service& service, const std::string& method, const Json& id, const Json& params) {
    if (method == "shutdown") {
      service.finish();
      phase_ = Phase::ShutDown;
      respond(id, nullptr);
      return true;
    }
    if (method == "workspace/executeCommand") {
      service.execute(id, params);
      return true;
    }
    for (const Feature& feature : features()) {
      if (feature.method != method) continue;
      service.query(feature, id, params);
      return true;
    }
    return false;
  }

  bool take_notification(Service& service, const std::string& method, const Json& params) {
    if (const std::optional<Change> change = change_from(method, params, service.documents())) {
      service.apply(*change);
    } else if (method == "$/cancelRequest") {
      service.cancel(&Pending::id, params.at("id"));
    } else if (method == "window/workDoneProgress/cancel") {
      service.cancel(&Pending::token, params.at("token"));
    } else if (method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles") {
      service.reload(options_);
    } else if (method == "workspace/didChangeConfiguration") {
      change_configuration(member(params, "settings/heddle"));
      service.reload(options_);
    } else if (method == "initialized") {
      register_interests(capabilities_);
      ask_for_settings();
    } else {
      return false;
    }
    return true;
  }

  void take_response(const Json& message) {
    if (phase_ != Phase::Running || std::erase(settings_requests_, member(message, "id")) == 0) return;
    const auto before = std::pair(options_.release, options_.arch);
    for (const Json& section : member(message, "result")) {
      options_ = initial_options_;  // The answer is the whole section, so what it lacks has been removed.
      apply_settings(section, /*has_others=*/true);
    }
    if (before != std::pair(options_.release, options_.arch)) service_->reload(options_);
  }

  void initialize(const Json& id, const Json& params) {
    if (phase_ != Phase::Starting) throw ProtocolError(ErrorCode::InvalidRequest, "initialize came twice");
    capabilities_ = member(params, "capabilities");
    if (const Json& parent = member(params, "processId"); parent.is_number_integer()) end_with(parent.get<int64_t>());
    service_.emplace(capabilities_, config_path_);
    phase_ = Phase::Running;
    respond(id, {{"capabilities", server_capabilities(capabilities_)},
                 {"serverInfo", {{"name", "heddle"}, {"version", HEDDLE_VERSION}}}});
    apply_settings(member(params, "initializationOptions"), /*has_others=*/false);
    initial_options_ = options_;
    service_->reload(options_);
  }

  /// Some clients never send their settings, or say only that they have changed.
  void ask_for_settings() {
    if (member(capabilities_, "workspace/configuration") != true) return;
    settings_requests_.emplace_back(
        ask("workspace/configuration", {{"items", Json::array({{{"section", "heddle"}}})}}));
  }

  void change_configuration(const Json& section) {
    if (section.is_null()) return ask_for_settings();
    settings_requests_.clear();  // Their answers may be older than this.
    apply_settings(section, /*has_others=*/true);
  }

  /// The section "heddle" also has the settings of the editor's own extension, and VS Code's spells one its own way.
  void apply_settings(const Json& settings, bool has_others) {
    for (const auto& setting : settings.items()) {
      try {
        const bool is_alias = has_others && setting.key() == "tvmVersion" && !settings.contains("tvm-version");
        if (!apply_setting(is_alias ? "tvm-version" : setting.key(), setting.value()) && !has_others) {
          throw Failure(concat("unknown setting ", quote(setting.key()), "; the choices are tvm-version, arch"));
        }
      } catch (const Failure& failure) {
        show_error(concat("Heddle ignores a setting: ", failure.what()));
      }
    }
  }

  /// Returns whether there is such a setting.
  bool apply_setting(const std::string& name, const Json& value) {
    if (name != "tvm-version" && name != "arch") return false;
    if (!value.is_null() && !value.is_string()) throw Failure(name + " must be a string");  // 0.20 would be 0.2.
    const bool is_unset = value.is_null() || value.get<std::string>().empty();
    if (name == "arch") {
      options_.arch = is_unset ? flags_.arch : arch_setting(value.get<std::string>());
    } else {
      options_.release = is_unset ? flags_.release : release_setting(value.get<std::string>());
    }
    return true;
  }

  const driver::Options flags_;
  driver::Options initial_options_;  ///< With the settings that `initialize` brought.
  driver::Options options_;
  std::optional<std::string> config_path_;
  Json capabilities_;
  std::vector<Json> settings_requests_;  ///< The ids of those whose answers are awaited.
  Phase phase_ = Phase::Starting;
  bool exited_ = false;
  std::optional<Service> service_;
};

}  // namespace

bool serve(const driver::Options& flags, const std::optional<std::string>& config_path, bool verbose) {
  if (verbose) log_verbosely();
  log(LogLevel::Info, "Heddle " HEDDLE_VERSION " is serving on standard input and output");
  Session session(flags, config_path);
  while (!session.has_exited()) {
    std::optional<Frame> frame = read_frame(*std::cin.rdbuf());
    if (!frame) break;
    session.receive(std::move(*frame));
  }
  return session.was_shut_down();
}

}  // namespace heddle::server::lsp
