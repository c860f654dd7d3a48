#pragma once

#include "analysis/driver/analyze.h"

/// What an editor shows, as plain calls on a kept analysis. They take and give byte offsets, and know no protocol.
namespace heddle::ide {

/// A text, and its analysis with a trace. The text may be only a part of the user's file, so no result of a feature
/// names a line by its number. Use one from one thread at a time.
struct File {
  const Source& source;
  const driver::Analysis& analysis;
  const driver::Options& options;
};

}  // namespace heddle::ide
