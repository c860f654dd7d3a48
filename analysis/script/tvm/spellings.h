#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/script/tvm/run.h"

/// The names that TVM has had for the same things, and the releases that accept each.
namespace heddle::tvm {

struct Spelling {
  /// A member, after the meaning of its owner: "T.block". Or a keyword: "T.prim_func(s_tir=)". Or a form, in words.
  std::string_view written;
  Releases releases = Releases::all();
  /// The namespace or binding that it names, if that is not `written` itself.
  std::string_view same_as = {};
  /// What to do in the other releases, where they have no other spelling of the same meaning.
  std::string_view advice = {};

  std::string_view meaning() const { return same_as.empty() ? written : same_as; }
};

std::span<const Spelling> spellings();

/// The row for what is written, as a member of something that `owner` releases have. Null if all releases agree on it.
const Spelling* find_spelling(std::string_view written, Releases owner = Releases::all());

/// Takes note that the script relies on a spelling. That narrows the releases; but if the user has set one that lacks
/// it, it is an error, which is raised as `exception` where the script can catch that.
void use_spelling(Run& run, const Spelling& spelling, Origin origin, std::string_view exception);
void use_spelling(Run& run, std::string_view written, Origin origin);

inline constexpr std::string_view kBlocksWithoutSTir = "a function with blocks and without s_tir=True";
inline constexpr std::string_view kTargetOptionsInString = "a target string with options";
inline constexpr std::string_view kBuildWithArguments = "tvm.build with a list of arguments";
inline constexpr std::string_view kBuildWithTargetSecond = "tvm.build with the target as its second argument";

}  // namespace heddle::tvm
