#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analysis/driver/analyze.h"

namespace heddle::server {

std::string_view name_of(tvm::Status status);
std::string_view name_of(driver::Proof proof);

/// The counts that end a text report.
class Summary {
 public:
  void add(const driver::Analysis& analysis);

  int count(Severity severity) const { return findings_[static_cast<size_t>(severity)]; }

  /// Two lines: the findings, then the schedules proved, faulty and only partly checked. `hidden_hints` is how many of
  /// the hints the report left out.
  std::string text(int hidden_hints) const;

 private:
  void add_schedules(const driver::Entry& entry);

  int files_ = 0;
  std::array<int, 3> findings_{};
  int proved_ = 0;
  int faulty_ = 0;
  int partly_checked_ = 0;
};

}  // namespace heddle::server
