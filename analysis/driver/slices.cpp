#include "analysis/driver/slices.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

namespace heddle::driver {
namespace {

/// Names that are followed, before the file is left whole.
constexpr size_t kMaxSteps = 2'000'000;
/// All slices together may be so many times as long as the file, and one of them may be this share of it.
constexpr size_t kMaxRepetition = 32;
constexpr double kMaxShare = 0.8;

/// The commonest of the builtins, which a statement that did not parse leaves as they are.
bool is_builtin(Symbol symbol) {
  constexpr std::array kNames = {"range", "print", "len", "int", "float", "list", "tuple", "min", "max", "zip", "str"};
  return llvm::any_of(kNames, [&](const char* name) { return symbol_for(name) == symbol; });
}

void add_to(Symbols& set, const Symbols& more) {
  if (more.empty() || std::includes(set.begin(), set.end(), more.begin(), more.end())) return;
  Symbols both;
  std::set_union(set.begin(), set.end(), more.begin(), more.end(), std::back_inserter(both));
  set = std::move(both);
}

enum class Role : uint8_t { Everywhere, Shared, Own };

/// Goes through the pieces in order, and links each to those that may have bound the names that it reads. Linked pieces
/// that may hold state form a group, which is the core of one slice.
class Linker {
 public:
  Linker(const std::vector<Piece>& pieces, Ties& ties) : pieces_(pieces), ties_(ties), nodes_(pieces.size()) {
    const bool has_registry = llvm::any_of(pieces, [](const Piece& piece) { return piece.usage.registers; }) &&
                              llvm::any_of(pieces, [](const Piece& piece) { return piece.usage.tensorizes; });
    std::optional<size_t> registry;
    for (size_t i = 0; i < pieces.size(); ++i) {
      const Usage& usage = pieces[i].usage;
      nodes_[i].leader = i;
      nodes_[i].role = usage.kind == Usage::Kind::Other ? Role::Own : Role::Shared;
      if (usage.kind == Usage::Kind::Import) {
        nodes_[i].role = Role::Everywhere;
      } else if (has_registry && (usage.registers || usage.tensorizes)) {
        if (!registry) registry = i;
        ties.joined.emplace(*registry, i);
      }
      is_whole_ |= usage.reaches_all;
    }
    for (const size_t piece : ties.unshared) unshare(piece);
    for (const auto& [one, other] : ties.joined) {
      unshare(one);
      unshare(other);
      unite(one, other);
    }
  }

  /// False if it found a piece that must not be shared after it had been, and added that to the ties.
  bool link() {
    const size_t known = ties_.unshared.size();
    size_t head = 0;
    for (size_t i = 0; i < pieces_.size() && !is_whole_; ++i) {
      if (pieces_[i].is_under_head) {
        depend(i, head);
      } else {
        head = i;
      }
      run(i);
    }
    std::vector<size_t> late(ties_.late.begin(), ties_.late.end());
    for (size_t i = 0; i < pieces_.size(); ++i) {
      const Usage& usage = pieces_[i].usage;
      if (usage.has_function && usage.kind != Usage::Kind::Program && !nodes_[i].is_needed) late.push_back(i);
    }
    for (const size_t piece : late) read(piece, nodes_[find(piece)].carried);
    return is_whole_ || ties_.unshared.size() == known;
  }

  std::vector<Slice> slices() {
    if (is_whole_) return {};
    std::vector<std::vector<size_t>> groups(pieces_.size());
    for (size_t i = 0; i < pieces_.size(); ++i) {
      if (nodes_[i].role == Role::Everywhere) everywhere_.push_back(i);
      if (nodes_[i].role == Role::Own) groups[find(i)].push_back(i);
    }
    add_slice({});
    const auto is_own = [&](size_t piece) { return nodes_[piece].role == Role::Own; };
    const auto has_function = [&](size_t piece) { return pieces_[piece].usage.has_function; };
    if (llvm::any_of(slices_[0].pieces, is_own) || llvm::any_of(slices_[0].pieces, has_function)) return {};
    for (std::vector<size_t>& group : groups) {
      if (!group.empty()) add_slice(std::move(group));
    }
    // Then what no slice needs; and last, helpers that only each other need.
    for (const bool needed : {false, true}) {
      for (size_t i = 0; i < pieces_.size(); ++i) {
        if (nodes_[i].last_slice == 0 && nodes_[i].is_needed == needed) add_slice({i});
      }
    }
    return is_whole_ ? std::vector<Slice>() : std::move(slices_);
  }

 private:
  struct Node {
    Role role = Role::Own;
    size_t leader = 0;
    /// Of a group's leader: what the functions among its values read. Whoever gets at them may call them.
    Symbols carried;
    llvm::SmallVector<size_t, 4> needs;  ///< Outside its group.
    bool is_needed = false;
    size_t last_reading = 0;
    size_t last_slice = 0;  ///< Counting from 1.
  };

  size_t find(size_t piece) {
    while (nodes_[piece].leader != piece) piece = nodes_[piece].leader = nodes_[nodes_[piece].leader].leader;
    return piece;
  }

  void unite(size_t one, size_t other) {
    one = find(one);
    other = find(other);
    if (one == other) return;
    add_to(nodes_[other].carried, std::exchange(nodes_[one].carried, {}));
    nodes_[other].last_reading = std::min(nodes_[other].last_reading, nodes_[one].last_reading);
    nodes_[one].leader = other;
  }

  void unshare(size_t piece) {
    Node& node = nodes_[piece];
    if (node.role == Role::Own) return;
    is_whole_ |= node.role == Role::Everywhere;
    if (node.is_needed) ties_.unshared.insert(piece);
    node.role = Role::Own;
  }

  void depend(size_t piece, size_t binder) {
    if (piece == binder) return;
    nodes_[binder].is_needed = true;
    if (nodes_[binder].role == Role::Own) {
      unshare(piece);
      unite(piece, binder);
    } else if (!llvm::is_contained(nodes_[piece].needs, binder)) {
      nodes_[piece].needs.push_back(binder);
    }
  }

  /// Reads the names as they are bound now, and those that their values may go on to read.
  void read(size_t piece, Symbols pending) {
    ++reading_;
    while (!pending.empty() && !is_whole_) {
      const auto found = names_.find(pending.back());
      pending.pop_back();
      is_whole_ |= ++steps_ > kMaxSteps;
      if (found == names_.end() || std::exchange(found->second.last_reading, reading_) == reading_) continue;
      for (const size_t binder : found->second.binders) {
        Node& group = nodes_[find(binder)];
        if (std::exchange(group.last_reading, reading_) != reading_) {
          llvm::append_range(pending, group.carried);
          add_to(nodes_[find(piece)].carried, group.carried);
        }
        depend(piece, binder);
      }
      steps_ += found->second.binders.size();
    }
  }

  void run(size_t piece) {
    const Usage& usage = pieces_[piece].usage;
    add_to(nodes_[find(piece)].carried, usage.deferred);
    for (const Symbol name : usage.changes) {
      for (const size_t binder : names_[name].binders) {
        if (nodes_[binder].role == Role::Everywhere) {
          nodes_[piece].role = Role::Everywhere;
          is_whole_ |= find(piece) != piece;
        } else {
          unshare(binder);
        }
      }
    }
    read(piece, usage.reads);
    for (const Symbol name : usage.rebinds) names_[name].binders.clear();
    for (const Symbol name : usage.binds) names_[name].binders.push_back(piece);
    for (const Symbol name : usage.garbled) {
      auto& binders = names_[name].binders;
      const auto lasts = [&](size_t binder) {
        return pieces_[binder].usage.kind == Usage::Kind::Import || pieces_[binder].usage.kind == Usage::Kind::Helper;
      };
      if (binders.empty() ? !is_builtin(name) : !llvm::all_of(binders, lasts)) binders.push_back(piece);
    }
  }

  void add_slice(std::vector<size_t> pending) {
    if (is_whole_) return;
    Slice& slice = slices_.emplace_back(Slice{.root = pending.empty() ? 0 : pending[0]});
    llvm::append_range(pending, everywhere_);
    while (!pending.empty()) {
      const size_t piece = pending.back();
      pending.pop_back();
      if (std::exchange(nodes_[piece].last_slice, slices_.size()) == slices_.size()) continue;
      slice.pieces.push_back(piece);
      llvm::append_range(pending, nodes_[piece].needs);
    }
    std::sort(slice.pieces.begin(), slice.pieces.end());
    size_t bytes = 0;
    for (const size_t piece : slice.pieces) {
      slice.excerpt.append(pieces_[piece].lines);
      bytes += pieces_[piece].lines.end - pieces_[piece].lines.begin;
    }
    const size_t file = pieces_.back().lines.end;
    bytes_ += bytes;
    is_whole_ |= bytes_ > kMaxRepetition * file || static_cast<double>(bytes) > kMaxShare * static_cast<double>(file);
  }

  struct Binding {
    llvm::SmallVector<size_t, 2> binders;
    size_t last_reading = 0;
  };

  const std::vector<Piece>& pieces_;
  Ties& ties_;
  std::vector<Node> nodes_;
  std::unordered_map<Symbol, Binding> names_;
  std::vector<size_t> everywhere_;
  std::vector<Slice> slices_;
  size_t reading_ = 0;
  size_t steps_ = 0;
  size_t bytes_ = 0;
  bool is_whole_ = false;
};

}  // namespace

std::vector<Slice> cut_into_slices(const std::vector<Piece>& pieces, Ties ties) {
  constexpr int kMaxPasses = 8;
  for (int pass = 0; pass < kMaxPasses && !pieces.empty(); ++pass) {
    Linker linker(pieces, ties);
    if (linker.link()) return linker.slices();
  }
  return {};
}

}  // namespace heddle::driver
