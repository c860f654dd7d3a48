// Follows brackets, strings and the fields of f-strings through text, an item at a time. Tokens, the look ahead and the
// skipping of broken lines all take their steps here, so they agree on where a line ends.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "line.h"
#include "tree_sitter/parser.h"

enum { kEnd = -1, kWordSize = 10 };

typedef struct {
  TSLexer* lexer;
  uint32_t offset;       ///< How many characters were read.
  char word[kWordSize];  ///< The last word read, cut short if it is longer than any keyword.
} Cursor;

/// Something that is open: one of these kinds, and for the last three the flags of the string.
enum { Paren, Square, Curly, Field, Spec, String, kKindMask = 7 };
enum { kDoubleQuote = 8, kLong = 16, kRaw = 32, kFormatted = 64 };

typedef struct {
  uint8_t brackets;  ///< All but the strings.
  uint8_t strings;
  uint8_t open[kHeddleMaxBrackets + kHeddleMaxStrings];
} Nesting;

typedef enum {
  ItemOther,
  ItemBlank,  ///< A space, a comment, or a backslash that joins lines.
  ItemWord,
  ItemLineBreak,
  ItemOpen,
  ItemClose,
  ItemText,
  ItemSpecStart,
  // These are faults.
  ItemUnclosed,
  ItemUnmatched,
  ItemSingleBrace,
  ItemTooNested,
} Item;

static inline int32_t peek(const Cursor* cursor) {
  const int32_t c = cursor->lexer->lookahead;
  if (c < 0) return 0xFFFD;  // Not UTF-8.
  return c == 0 && cursor->lexer->eof(cursor->lexer) ? kEnd : c;
}

static inline void advance(Cursor* cursor) {
  cursor->lexer->advance(cursor->lexer, false);
  cursor->offset++;
}

static inline void mark_end(Cursor* cursor) { cursor->lexer->mark_end(cursor->lexer); }

static inline bool accept(Cursor* cursor, int32_t c) {
  if (cursor->lexer->lookahead != c) return false;
  advance(cursor);
  return true;
}

static inline bool accept_line_break(Cursor* cursor) {
  const bool carriage_return = accept(cursor, '\r');
  return accept(cursor, '\n') || carriage_return;
}

static inline bool is_space(int32_t c) { return c == ' ' || c == '\t' || c == '\f'; }
static inline bool is_line_break(int32_t c) { return c == '\n' || c == '\r'; }
static inline bool is_line_end(int32_t c) { return is_line_break(c) || c == kEnd; }
static inline bool is_quote(int32_t c) { return c == '"' || c == '\''; }
static inline bool is_closer(int32_t c) { return c == ')' || c == ']' || c == '}'; }
static inline bool is_word(int32_t c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || (c >= '0' && c <= '9') || c == '_' || c >= 128;
}

static inline void finish_line(Cursor* cursor) {
  while (!is_line_end(peek(cursor))) advance(cursor);
}

static inline unsigned depth_of(const Nesting* nesting) { return nesting->brackets + nesting->strings; }
static inline uint8_t top_of(const Nesting* nesting) {
  return depth_of(nesting) == 0 ? Paren : nesting->open[depth_of(nesting) - 1];
}
static inline uint8_t kind_of(uint8_t open) { return open & kKindMask; }
static inline uint8_t with_kind(uint8_t open, uint8_t kind) { return (uint8_t)((open & ~kKindMask) | kind); }
static inline bool in_text(const Nesting* nesting) { return kind_of(top_of(nesting)) >= Spec; }
static inline void close_all(Nesting* nesting) { nesting->brackets = nesting->strings = 0; }

static inline Item push(Nesting* nesting, uint8_t open) {
  const bool is_string = kind_of(open) == String;
  uint8_t* count = is_string ? &nesting->strings : &nesting->brackets;
  if (*count == (is_string ? kHeddleMaxStrings : kHeddleMaxBrackets)) return ItemTooNested;
  nesting->open[depth_of(nesting)] = open;
  ++*count;
  return ItemOpen;
}

static inline Item pop(Nesting* nesting) {
  --*(kind_of(top_of(nesting)) == String ? &nesting->strings : &nesting->brackets);
  return ItemClose;
}

static inline void change_top(Nesting* nesting, uint8_t kind) {
  nesting->open[depth_of(nesting) - 1] = with_kind(top_of(nesting), kind);
}

/// A line break ends the format spec of a short string, and its field goes on.
static inline void end_broken_spec(const Cursor* cursor, Nesting* nesting) {
  const uint8_t top = top_of(nesting);
  if (kind_of(top) == Spec && !(top & kLong) && is_line_break(peek(cursor))) change_top(nesting, Field);
}

static inline void read_word(Cursor* cursor) {
  unsigned length = 0;
  for (int32_t c = peek(cursor); is_word(c); c = peek(cursor)) {
    if (length + 1 < kWordSize) cursor->word[length++] = c < 128 ? (char)c : '?';
    advance(cursor);
  }
  cursor->word[length] = 0;
}

/// The flags that `word` gives a string right after it, or -1 if it is no prefix.
static inline int prefix_flags(const char* word) {
  static const struct {
    char letters[3];
    int flags;
  } kPrefixes[] = {{"u", 0},
                   {"b", 0},
                   {"r", kRaw},
                   {"br", kRaw},
                   {"rb", kRaw},
                   {"f", kFormatted},
                   {"fr", kFormatted | kRaw},
                   {"rf", kFormatted | kRaw}};
  if (word[0] == 0 || (word[1] != 0 && word[2] != 0)) return -1;
  const char lower[3] = {(char)(word[0] | 32), (char)(word[1] == 0 ? 0 : word[1] | 32), 0};
  for (unsigned i = 0; i < sizeof kPrefixes / sizeof *kPrefixes; ++i) {
    if (strcmp(lower, kPrefixes[i].letters) == 0) return kPrefixes[i].flags;
  }
  return -1;
}

/// Reads the opening quotes. An empty short string is read whole, and is `ItemOther`.
static inline Item open_string(Cursor* cursor, Nesting* nesting, int flags) {
  const int32_t quote = peek(cursor);
  advance(cursor);
  if (accept(cursor, quote)) {
    if (!accept(cursor, quote)) return ItemOther;
    flags |= kLong;
  }
  return push(nesting, (uint8_t)(String | flags | (quote == '"' ? kDoubleQuote : 0)));
}

/// Reads what follows a backslash in a string.
static inline void read_escape(Cursor* cursor, uint8_t string) {
  const int32_t c = peek(cursor);
  if (c == kEnd || accept_line_break(cursor) || ((string & kFormatted) && (c == '{' || c == '}'))) return;
  advance(cursor);
  if (c == 'N' && !(string & kRaw) && accept(cursor, '{')) {
    while (is_word(peek(cursor)) || peek(cursor) == ' ' || peek(cursor) == '-') advance(cursor);
    accept(cursor, '}');
  }
}

static inline Item step_in_text(Cursor* cursor, Nesting* nesting) {
  const uint8_t top = top_of(nesting);
  const bool in_spec = kind_of(top) == Spec;
  const int32_t c = peek(cursor);
  if (c == kEnd || (is_line_break(c) && !(top & kLong))) return ItemUnclosed;
  advance(cursor);
  if (c == '\\') {
    read_escape(cursor, top);
  } else if (c == ((top & kDoubleQuote) ? '"' : '\'')) {
    if (!(top & kLong) || (accept(cursor, c) && accept(cursor, c))) return in_spec ? ItemUnclosed : pop(nesting);
  } else if ((top & kFormatted) && (c == '{' || c == '}') && (in_spec || !accept(cursor, c))) {
    if (c == '{') return push(nesting, with_kind(top, Field));
    return in_spec ? pop(nesting) : ItemSingleBrace;
  }
  return ItemText;
}

/// A backslash in code hides a quote, as it would in a string. Else each `\"""` would open a string that never ends.
static inline void read_stray_escape(Cursor* cursor) {
  if (is_quote(peek(cursor)) || peek(cursor) == '\\') advance(cursor);
}

static inline Item close_bracket(Nesting* nesting, int32_t closer) {
  return depth_of(nesting) > 0 && ")]}}"[kind_of(top_of(nesting))] == closer ? pop(nesting) : ItemUnmatched;
}

static inline Item step_in_code(Cursor* cursor, Nesting* nesting) {
  const int32_t c = peek(cursor);
  if (c == kEnd) return ItemUnclosed;
  if (is_word(c)) {
    read_word(cursor);
    const int flags = is_quote(peek(cursor)) ? prefix_flags(cursor->word) : -1;
    return flags < 0 ? ItemWord : open_string(cursor, nesting, flags);
  }
  if (is_quote(c)) return open_string(cursor, nesting, 0);
  if (accept_line_break(cursor)) return ItemLineBreak;
  advance(cursor);
  if (c == '#') finish_line(cursor);
  if (c == '#' || is_space(c) || (c == '\\' && accept_line_break(cursor))) return ItemBlank;
  if (c == '\\') read_stray_escape(cursor);
  if (c == '(' || c == '[' || c == '{') return push(nesting, c == '(' ? Paren : c == '[' ? Square : Curly);
  if (is_closer(c)) return close_bracket(nesting, c);
  if (c != ':' || kind_of(top_of(nesting)) != Field) return ItemOther;
  change_top(nesting, Spec);
  return ItemSpecStart;
}

/// Reads one item. Only `ItemUnclosed` may read nothing.
static inline Item step(Cursor* cursor, Nesting* nesting) {
  end_broken_spec(cursor, nesting);
  return in_text(nesting) ? step_in_text(cursor, nesting) : step_in_code(cursor, nesting);
}

static inline bool is_fault(Item item) { return item >= ItemUnclosed; }

/// The column after a character of indentation.
static inline uint32_t column_after(uint32_t column, int32_t space) {
  if (space == '\t') return column / 8 * 8 + 8;
  return space == ' ' ? column + 1 : 0;
}

/// From the start of a line, passes blank lines, and gives the indentation of the next comment or code.
/// With `mark`, the current token grows to take in those lines.
static inline uint32_t read_blank_lines(Cursor* cursor, bool mark) {
  uint32_t column = 0;
  uint32_t joined_at = 0;  // Indentation does not go on after a backslash.
  for (;;) {
    const int32_t c = peek(cursor);
    if (is_space(c)) {
      column = column_after(column, c);
      advance(cursor);
    } else if (accept_line_break(cursor)) {
      column = joined_at = 0;
      if (mark) mark_end(cursor);
    } else if (accept(cursor, '\\')) {
      if (joined_at == 0) joined_at = column;
      if (accept_line_break(cursor)) continue;
      read_stray_escape(cursor);
      return column;
    } else {
      return c == kEnd ? 0 : joined_at != 0 ? joined_at : column;
    }
  }
}

/// Passes blank lines and comments, and gives the indentation of the next code.
static inline uint32_t read_indentation(Cursor* cursor) {
  for (;;) {
    const uint32_t column = read_blank_lines(cursor, false);
    if (peek(cursor) != '#') return column;
    finish_line(cursor);
  }
}
