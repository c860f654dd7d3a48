#include "analysis/driver/merge.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <llvm/ADT/STLExtras.h>

#include "analysis/script/syntax/tokens.h"

namespace heddle::driver {
namespace {

/// These hints must hold in every function that their line makes.
constexpr std::string_view kUnanimousHints = "redundant-guard simplifiable-condition";
/// Of these a place has one, whatever the messages.
constexpr std::string_view kSingleHints = "redundant-guard simplifiable-condition invariant-guard tail-guard unit-loop";

auto identity(const Diagnostic& d) { return std::tie(d.origin.file, d.origin.begin, d.origin.end, d.rule, d.message); }

/// Of two that say the same, whether `a` is the one to keep. Only where neither is does it matter which came first.
bool outranks(const Diagnostic& a, const Diagnostic& b) {
  if (a.severity != b.severity) return a.severity < b.severity;
  const auto place = [](const Note& note) { return note.origin.file == 0 ? note.origin.begin : 0; };
  for (size_t i = 0; i < std::min(a.notes.size(), b.notes.size()); ++i) {
    if (place(a.notes[i]) != place(b.notes[i])) return place(a.notes[i]) < place(b.notes[i]);
  }
  if (a.notes.size() != b.notes.size()) return a.notes.size() > b.notes.size();
  return a.severity == Severity::Hint && a.help > b.help;
}

bool is_abroad(const Diagnostic& diagnostic) {
  return llvm::any_of(diagnostic.notes, [](const Note& note) { return note.origin.file != 0; });
}

std::vector<std::string_view> files_found(const Analysis& analysis) {
  std::vector<std::string_view> paths;
  for (const auto& [path, file] : analysis.imports.lookups) {
    if (file) paths.push_back(path);
  }
  return paths;
}

/// Whether those who import the file have no way to meet in it.
bool is_stateless(const Source& file) {
  Outline outline;
  outline.update(file.text());
  return llvm::all_of(outline.pieces(), [](const Piece& piece) {
    const Usage& usage = piece.usage;
    const bool may_keep = usage.kind == Usage::Kind::Other && !usage.binds.empty();
    return piece.is_under_head || !(may_keep || usage.reaches_all || usage.registers || !usage.changes.empty());
  });
}

class Merger {
 public:
  Merger(const Outline& outline, std::span<const Slice> slices, std::span<const Analysis* const> analyses, Ties& ties,
         Imports& imports)
      : outline_(outline),
        slices_(slices),
        analyses_(analyses),
        ties_(ties),
        imports_(imports),
        users_(outline.pieces().size()) {
    for (const Slice& slice : slices) {
      for (const size_t piece : slice.pieces) ++users_[piece];
    }
  }

  std::optional<Diagnostics> run() && {
    double load = 0;
    for (size_t slice = 0; slice < slices_.size(); ++slice) {
      const tvm::Footprint& footprint = analyses_[slice]->footprint;
      if (footprint.ends && footprint.is_open != analyses_[0]->footprint.is_open) return std::nullopt;
      if (files_found(*analyses_[slice]) != files_found(*analyses_[0])) return std::nullopt;
      if (!footprint.ends) review_end(slice);
      load += footprint.load;
      review_entries(slice);
      collect_diagnostics(slice);
    }
    review_unused_programs();
    review_state();
    review_shared_diagnostics();
    sort_diagnostics(all_);
    if (is_whole_ || load >= 1 || !has_same_syntax_errors()) return std::nullopt;
    return std::move(all_);
  }

 private:
  /// What one slice says of a shared piece.
  struct Voice {
    size_t slice = 0;
    Diagnostic diagnostic;
  };

  size_t piece_of(size_t slice, Origin origin) const {
    return outline_.piece_at(slices_[slice].excerpt.to_file(analyses_[slice]->imports.site_of(origin).begin));
  }

  void unshare(size_t piece) {
    if (users_[piece] > 1) ties_.unshared.insert(piece);
  }

  void join(size_t one, size_t other) {
    if (one == other) return;
    is_whole_ |= one == 0 || other == 0;
    ties_.joined.emplace(slices_[one].root, slices_[other].root);
  }

  /// What one slice leaves unused is checked for its own sake, although another slice may use it.
  void review_entries(size_t slice) {
    const Analysis& analysis = *analyses_[slice];
    for (const Origin function : analysis.footprint.uncalled) ties_.late.insert(piece_of(slice, function));
    for (const Origin function : analysis.footprint.entered) unshare(piece_of(slice, function));
    for (const Entry& entry : analysis.entries) {
      for (const tvm::Subject& subject : entry.replay.subjects) {
        if (subject.has_schedule || subject.build) continue;
        const size_t piece = piece_of(slice, subject.origin);
        if (outline_.pieces()[piece].usage.kind == Usage::Kind::Program) unused_[piece].insert(slice);
      }
    }
  }

  void review_unused_programs() {
    for (const auto& [piece, idlers] : unused_) {
      size_t user = 0;
      while (user < slices_.size() && (idlers.contains(user) || !llvm::is_contained(slices_[user].pieces, piece)))
        ++user;
      for (const size_t idler : idlers) join(user < slices_.size() ? user : *idlers.begin(), idler);
    }
  }

  /// What follows the place where a slice stops the module is not run.
  void review_end(size_t slice) {
    const std::vector<size_t>& pieces = slices_[slice].pieces;
    const auto first = llvm::find_if(pieces, [&](size_t piece) { return users_[piece] == 1; });
    // If two stop it, the place may be one that they share.
    is_whole_ |= std::exchange(is_stopped_, true) || first == pieces.end();
    for (size_t other = 0; other < slices_.size() && !is_whole_; ++other) {
      if (slices_[other].pieces.back() >= *first) join(slice, other);
    }
  }

  void review_state() {
    std::map<std::string_view, std::vector<size_t>> writers;
    for (size_t slice = 0; slice < slices_.size(); ++slice) {
      for (const std::string& label : analyses_[slice]->footprint.writes) writers[label].push_back(slice);
    }
    for (size_t slice = 0; slice < slices_.size(); ++slice) {
      for (const std::string& label : analyses_[slice]->footprint.reads) {
        const auto found = writers.find(label);
        if (found == writers.end()) continue;
        for (const size_t writer : found->second) join(slice, writer);
        found->second.resize(1);
      }
    }
  }

  /// One number for each imported file, whichever slice has read it.
  uint32_t number_of(const Imports& own, Origin origin) {
    const std::string& path = own.source_of(origin)->path();
    const auto found = llvm::find_if(analyses_[0]->imports.lookups, [&](const auto& lookup) {
      return lookup.second && lookup.second->source->path() == path;
    });
    return imports_.number(found->second->source, {});
  }

  void collect_diagnostics(size_t slice) {
    const Excerpt& excerpt = slices_[slice].excerpt;
    for (const Diagnostic& diagnostic : analyses_[slice]->diagnostics) {
      for (const Fix& fix : diagnostic.fixes) {
        for (const Edit& edit : fix.edits) {
          const Origin moved = excerpt.to_file(edit.origin);
          is_whole_ |= moved.end - moved.begin != edit.origin.end - edit.origin.begin;
          // This fix was tried on the one slice only.
          if (diagnostic.rule == "partial-warp") unshare(outline_.piece_at(moved.begin));
        }
      }
      Diagnostic moved = excerpt.to_file(diagnostic);
      for (Note& note : moved.notes) {
        if (note.origin.file != 0) note.origin.file = number_of(analyses_[slice]->imports, note.origin);
      }
      if (moved.origin.known() && users_[outline_.piece_at(moved.origin.begin)] == 1) {
        all_.push_back(std::move(moved));
        continue;
      }
      const std::string message = syntax::is_one_of(moved.rule, kSingleHints) && !is_abroad(moved) ? "" : moved.message;
      std::vector<Voice>& voices = shared_[{moved.origin.begin, moved.origin.end, moved.rule, message}];
      voices.push_back({slice, std::move(moved)});
    }
  }

  /// Where slices say the same of a shared piece in different ways, the whole file may go by which came first.
  void review_shared_diagnostics() {
    for (const auto& [key, voices] : shared_) {
      const Voice& best = *std::min_element(voices.begin(), voices.end(), prevails);
      const size_t piece = outline_.piece_at(best.diagnostic.origin.begin);
      // A line here may stand for several of an imported file.
      const std::string_view unanimous = is_abroad(best.diagnostic) ? kSingleHints : kUnanimousHints;
      if (syntax::is_one_of(best.diagnostic.rule, unanimous) && voices.size() != users_[piece]) unshare(piece);
      for (const Voice& voice : voices) {
        if (voice.diagnostic != best.diagnostic && !prevails(best, voice)) join(best.slice, voice.slice);
      }
      all_.push_back(best.diagnostic);
    }
  }

  /// Whether the whole file says just `a`, in whichever order it comes to the two.
  static bool prevails(const Voice& a, const Voice& b) {
    const Diagnostic& one = a.diagnostic;
    if (syntax::is_one_of(one.rule, kUnanimousHints)) return false;
    if (!syntax::is_one_of(one.rule, kSingleHints)) return outranks(one, b.diagnostic);
    return one.message < b.diagnostic.message && one.fixes == b.diagnostic.fixes;
  }

  /// The parser may recover in another way where other statements follow.
  bool has_same_syntax_errors() const {
    std::vector<Origin> errors;
    for (const Diagnostic& diagnostic : all_) {
      if (diagnostic.rule == "syntax-error") errors.push_back(diagnostic.origin);
    }
    return errors == outline_.errors();
  }

  const Outline& outline_;
  std::span<const Slice> slices_;
  std::span<const Analysis* const> analyses_;
  Ties& ties_;
  Imports& imports_;
  std::vector<size_t> users_;                  ///< How many slices have each piece.
  std::map<size_t, std::set<size_t>> unused_;  ///< The programs that slices have and do not use, with those slices.
  Diagnostics all_;
  std::map<std::tuple<uint32_t, uint32_t, std::string, std::string>, std::vector<Voice>> shared_;
  bool is_stopped_ = false;
  bool is_whole_ = false;
};

}  // namespace

void sort_diagnostics(Diagnostics& all) {
  std::stable_sort(all.begin(), all.end(), [](const Diagnostic& a, const Diagnostic& b) {
    return identity(a) != identity(b) ? identity(a) < identity(b) : outranks(a, b);
  });
  const auto repeats = [](const Diagnostic& a, const Diagnostic& b) { return identity(a) == identity(b); };
  all.erase(std::unique(all.begin(), all.end(), repeats), all.end());
}

bool is_common_ground(const Analysis& analysis) {
  const auto is_harmless = [](const auto& lookup) { return !lookup.second || is_stateless(*lookup.second->source); };
  return analysis.entries.size() == 1 && analysis.entries[0].replay.subjects.empty() && analysis.footprint.ends &&
         analysis.footprint.writes.empty() && llvm::all_of(analysis.imports.lookups, is_harmless);
}

std::optional<Diagnostics> merge(const Outline& outline, std::span<const Slice> slices,
                                 std::span<const Analysis* const> analyses, Ties& ties, Imports& imports) {
  return Merger(outline, slices, analyses, ties, imports).run();
}

}  // namespace heddle::driver
