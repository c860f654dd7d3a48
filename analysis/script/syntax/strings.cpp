#include "analysis/base/text.h"
#include "analysis/script/syntax/converter.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::syntax {
namespace {

/// The text that `{x=}` prints before the value: its source without the comments.
std::string echoed(std::string_view text, Origin field) {
  std::string result;
  uint32_t at = field.begin;
  const auto add_gap = [&](uint32_t end) {
    for (bool in_comment = false; at < end; ++at) {
      in_comment = text[at] == '#' || (in_comment && text[at] != '\n' && text[at] != '\r');
      if (!in_comment) result += text[at];
    }
  };
  for (const Token& token : tokenize(text, field)) {
    add_gap(token.origin.begin);
    result += token.text;
    at = token.origin.end;
  }
  add_gap(field.end);
  return decode_text(result, field, StringStyle("r'"));  // Only for its line breaks.
}

}  // namespace

/// The parts of an f-string so far.
struct Converter::Parts {
  Exprs items;
  Constant* open_text = nullptr;  ///< The last item, if it is text.
};

/// A string, an f-string, or several side by side.
const Expr* Converter::strings(const TreeNode& node) {
  const std::vector<const TreeNode*> pieces = node.type == "concatenation" ? node.named_children() : std::vector{&node};
  const bool is_bytes = StringStyle(text(node.origin)).is_bytes;
  bool is_formatted = false;
  Parts parts;
  for (const TreeNode* piece : pieces) {
    const StringStyle style(text(piece->origin));
    if (style.is_bytes != is_bytes) throw Rejection(piece->origin, "cannot join bytes and a string");
    is_formatted |= style.is_formatted;
    if (style.is_formatted) {
      add_formatted(*piece, style, parts);
      continue;
    }
    Origin inside = piece->origin;
    inside.begin += style.prefix_size + style.quote_size;
    inside.end -= style.quote_size;
    add_text(decode_text(text(inside), inside, style), piece->origin, parts);
  }
  if (is_formatted) {
    auto* result = make<FormattedString>(node.origin);
    result->parts = std::move(parts.items);
    return result;
  }
  Constant* result = parts.open_text == nullptr ? make<Constant>(node.origin) : parts.open_text;
  result->origin = node.origin;
  result->type = is_bytes ? Constant::Type::Bytes : Constant::Type::String;
  return result;
}

void Converter::add_text(std::string_view text, Origin origin, Parts& parts) {
  if (text.empty()) return;
  if (parts.open_text == nullptr) {
    parts.open_text = make<Constant>(origin);
    parts.open_text->type = Constant::Type::String;
    parts.items.push_back(parts.open_text);
  }
  parts.open_text->text += text;
  parts.open_text->origin.end = origin.end;
}

/// Adds the text and the fields of an f-string or of a format spec.
void Converter::add_formatted(const TreeNode& node, const StringStyle& style, Parts& parts) {
  for (const TreeNode* item = node.first_child; item != nullptr; item = item->next) {
    if (item->type == "interpolation") add_field(*item, style, parts);
    if (item->type == "string_content")
      add_text(decode_text(text(item->origin), item->origin, style), item->origin, parts);
  }
}

void Converter::add_field(const TreeNode& node, const StringStyle& style, Parts& parts) {
  const Level level(*this, node, 2);
  auto* field = make<FormattedValue>(node.origin);
  field->value = value(node.at("value"));
  if (const TreeNode* spec = node.find("spec")) {
    Parts inner;
    add_formatted(*spec, style, inner);
    auto* formatted = make<FormattedString>(spec->origin);
    formatted->parts = std::move(inner.items);
    field->spec = formatted;
  }
  if (const TreeNode* echo = node.find("echo")) {
    const Origin shown{node.origin.begin + 1, echo->next->origin.begin, node.origin.file};
    add_text(echoed(text_, shown), shown, parts);
    if (field->spec == nullptr) field->conversion = 'r';
  }
  if (const TreeNode* conversion = node.find("conversion")) {
    const std::string_view spelling = text(conversion->origin);
    if (!is_one_of(spelling, "!r !s !a")) {
      throw Rejection(conversion->origin, concat("invalid conversion ", quote(spelling)), "write !r, !s or !a");
    }
    field->conversion = spelling[1];
  }
  parts.items.push_back(field);
  parts.open_text = nullptr;
}

}  // namespace heddle::syntax
