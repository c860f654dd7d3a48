#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "analysis/base/origin.h"

struct TSLanguage;
extern "C" const TSLanguage* tree_sitter_heddle();

namespace heddle::syntax {

/// A node of the grammar. It ends with its last token, not with the comments or the line break after that.
struct TreeNode {
  std::string_view type;
  std::string_view field;  ///< Its role in its parent. May be empty.
  Origin origin;
  bool is_named = false;
  bool is_missing = false;
  bool has_error = false;  ///< Whether it is, or holds, an error or a missing token.
  TreeNode* first_child = nullptr;
  TreeNode* last_child = nullptr;
  TreeNode* previous = nullptr;
  TreeNode* next = nullptr;

  /// The first child in a role, or null.
  const TreeNode* find(std::string_view role) const;
  /// The child in a role that the grammar requires.
  const TreeNode& at(std::string_view role) const;
  std::vector<const TreeNode*> all(std::string_view role) const;
  std::vector<const TreeNode*> named_children() const;
  bool has_token(std::string_view token) const;
};

/// What Tree-sitter makes of a text, copied out in one pass that does not recurse.
class Tree {
 public:
  Tree(std::string_view text, uint32_t file);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  const TreeNode& root() const { return nodes_.front(); }
  /// Comments are no one's children.
  const std::vector<Origin>& comments() const { return comments_; }

 private:
  std::deque<TreeNode> nodes_;
  std::vector<Origin> comments_;
};

/// The first place where `node` did not parse, leaving out its blocks, which recover by themselves. May be null.
const TreeNode* first_error(const TreeNode& node);

}  // namespace heddle::syntax
