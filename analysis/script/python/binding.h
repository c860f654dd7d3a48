#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/script/python/call.h"

/// How arguments find their parameters, for the script's functions and native ones alike.
namespace heddle::python {

struct Signature {
  struct Slot {
    std::string_view name;
    syntax::Parameter::Kind kind = syntax::Parameter::Kind::Positional;
    bool optional = false;
  };

  /// Reads the notation of `Call::bind`. The result points into `text`.
  static Signature parse(std::string_view text);

  std::string_view name;
  std::vector<Slot> slots;
};

struct Matched {
  std::vector<const Argument*> slots;  ///< One for each of the signature's; null where nothing was given.
  Arguments rest;
  Arguments extra;
  std::string error;  ///< The message of Python's TypeError, if the arguments do not fit.
};

Matched match_arguments(const Signature& signature, const Call& call);

/// The same call with one more argument in front.
Call with_receiver(const Call& call, Value self);

}  // namespace heddle::python
