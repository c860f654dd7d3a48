#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/lsp/features.h"
#include "server/lsp/scheduler.h"
#include "server/lsp/sync.h"

namespace heddle::server::lsp {

inline constexpr std::string_view kBuildCommand = "heddle.server.build";
inline constexpr std::string_view kRunCommand = "heddle.server.run";

/// Turns changes and requests into jobs for the thread that analyzes. Its public functions are for the thread that
/// reads, and none but `finish` waits.
class Service {
 public:
  Service(Json capabilities, std::optional<std::string> config_path);
  ~Service();

  const Documents& documents() const { return snapshot_->documents; }

  /// Requests about the document's former text get ContentModified, but for those that outlive edits.
  void apply(const Change& change);
  /// Checks every document again, since the settings or something on disk may have changed.
  void reload(const driver::Options& options);

  void query(const Feature& feature, const Json& id, const Json& params);
  void execute(const Json& id, const Json& params);
  /// Cancels the request that has this id or token.
  void cancel(const Json& (Pending::*key)() const, const Json& value);

  /// Stops the commands, and waits until all else is answered and published.
  void finish();

 private:
  using Work = std::function<void(const std::shared_ptr<Pending>&, const Analyzed&, const Snapshot&)>;
  enum class Lifetime : uint8_t { UntilEdit, UntilAnswer, UntilShutdown };

  struct Open {
    std::shared_ptr<Pending> request;
    std::string uri;  ///< Of the document.
    Lifetime lifetime = Lifetime::UntilEdit;
  };

  /// `first` is checked before the other documents.
  void advance(Snapshot next, const std::string& first);
  void submit(const std::string& cell_uri, Lifetime lifetime, const Json& id, const Json& params, Work work);

  /// On the thread that analyzes. Publishes what is new, unless the editor has moved on.
  const Analyzed& analyze(const std::shared_ptr<const Snapshot>& snapshot, const std::string& uri,
                          Cancellation cancellation);

  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<Open> open_;
  std::atomic<const Snapshot*> latest_ = nullptr;

  // These belong to the thread that analyzes.
  Workspace workspace_;
  Publisher publisher_;
  std::vector<std::future<void>> commands_;

  Scheduler scheduler_;  ///< Last, since its jobs use the others.
};

}  // namespace heddle::server::lsp
