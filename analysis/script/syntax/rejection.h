#pragma once

#include <exception>
#include <string>
#include <utility>

#include "analysis/base/origin.h"

namespace heddle::syntax {

/// Why a statement becomes an `ErrorStmt`. Thrown while it is converted.
struct Rejection : std::exception {
  enum class Kind : uint8_t {
    Invalid,
    Incomplete,  ///< It lacks a later part. If the next line is broken, that line is the cause.
    TooDeep,     ///< It may well be Python.
  };

  Rejection(Origin where, std::string what, std::string remedy = "", Kind why = Kind::Invalid)
      : origin(where), message(std::move(what)), help(std::move(remedy)), kind(why) {}

  Origin origin;
  std::string message;
  std::string help;
  Kind kind;
};

}  // namespace heddle::syntax
