// Looks over a logical line before it is parsed, to see whether its brackets and strings close.
//
// A fault is only ever found in text that Python rejects. Guesses decide just which line takes the blame.
//
// The time is linear. A survey gives up after kHeddleMaxBrackets open brackets, so at most that many pass over any one
// line, and no more than kMaxLooks go on to the end of the file.
#pragma once

#include "nesting.h"

enum { kMaxLooks = 8 };

typedef struct {
  HeddleLine line;
  bool is_match;  ///< It starts with `match` and ends with a colon, as only a match statement can.
} Survey;

/// What a survey remembers on its way.
typedef struct {
  Nesting nesting;
  uint32_t opened_at[kHeddleMaxBrackets + kHeddleMaxStrings];
  uint16_t operators[kHeddleMaxBrackets + kHeddleMaxStrings + 1];  ///< That nest, at each depth.
  bool in_parameters;
  int32_t last;        ///< The first character of the last item that was not blank.
  bool crossed_lines;  ///< Whether the last string has a line break in it.
  HeddleLine suspect;  ///< The first bracket or string that seemed to run on into other statements.
} Trail;

static inline bool is_sign(int32_t c) { return c == '+' || c == '-' || c == '~' || c == '*'; }

/// Whether `word` is a keyword that no expression contains.
static inline bool starts_statement(const char* word) {
  static const char* const kWords[] = {"assert", "break",  "class",   "continue", "def",    "del",
                                       "elif",   "except", "finally", "global",   "import", "nonlocal",
                                       "pass",   "raise",  "return",  "try",      "while",  "with"};
  for (unsigned i = 0; i < sizeof kWords / sizeof *kWords; ++i) {
    if (word[0] == kWords[i][0] && strcmp(word, kWords[i]) == 0) return true;
  }
  return false;
}

/// Blames what is open. In the field of an f-string, the quote that was meant to end the string opens another.
static inline HeddleLine unclosed(const Trail* trail) {
  unsigned index = depth_of(&trail->nesting) - 1;
  const uint8_t* open = trail->nesting.open;
  if (index > 0 && kind_of(open[index]) == String && kind_of(open[index - 1]) == Field) --index;
  HeddleFault fault = HeddleUnclosedBracket;
  if (kind_of(open[index]) == String) {
    fault = (open[index] & kLong) ? HeddleUnterminatedLongString : HeddleUnterminatedString;
  }
  return (HeddleLine){fault, trail->opened_at[index]};
}

static inline HeddleLine blame(const Trail* trail, Item item, uint32_t offset) {
  if (trail->suspect.fault != HeddleNoFault) return trail->suspect;
  if (item == ItemUnmatched) return (HeddleLine){HeddleUnmatchedBracket, offset};
  if (item == ItemSingleBrace) return (HeddleLine){HeddleSingleBrace, offset};
  return item == ItemTooNested ? (HeddleLine){HeddleTooNested, offset} : unclosed(trail);
}

static inline void suspect(Trail* trail, HeddleLine line) {
  if (trail->suspect.fault == HeddleNoFault) trail->suspect = line;
}

/// Whether the quotes that just closed a long string look more like the start of one.
static inline bool closed_by_opener(const Trail* trail, int32_t next) {
  const int32_t last = trail->last;
  return trail->crossed_lines && (is_word(next) || last == ':' || last == '=' || last == '(' || last == ',');
}

/// Whether every string from here to the end of the file ends. They do not if one took its closer from the next.
static inline bool strings_end(Cursor* cursor, Nesting* nesting) {
  while (peek(cursor) != kEnd || in_text(nesting)) {
    const Item item = step(cursor, nesting);
    if (item == ItemUnclosed) return false;
    if (item == ItemTooNested) close_all(nesting);
  }
  return true;
}

static inline void follow(Trail* trail, Item item, int32_t first, uint32_t offset, int32_t next) {
  const unsigned depth = depth_of(&trail->nesting);
  if (item == ItemOpen) {
    trail->opened_at[depth - 1] = offset;
    if (kind_of(top_of(&trail->nesting)) == String) trail->crossed_lines = false;
  } else if (item == ItemClose && is_quote(first) && closed_by_opener(trail, next)) {
    suspect(trail, (HeddleLine){HeddleUnterminatedLongString, trail->opened_at[depth]});
  } else if (item == ItemText && is_line_break(first)) {
    trail->crossed_lines = true;
  }
  const bool is_prefix = item == ItemText && is_quote(next) && (first == 'r' || first == 'f');
  if (item != ItemBlank && !is_space(first) && !is_line_break(first) && !is_prefix) trail->last = first;
}

/// Whether the item is an operator that waits for what follows it, as those of `--x`, `x**y` and `lambda: x` do.
static inline bool nests(const Trail* trail, Item item, int32_t first, const char* word) {
  if (item == ItemWord) {
    return strcmp(word, "lambda") == 0 || strcmp(word, "else") == 0 || strcmp(word, "not") == 0 ||
           strcmp(word, "await") == 0;
  }
  return item == ItemOther && is_sign(first) && is_sign(trail->last);
}

/// Counts the operators that nest since the last comma, but for one between a lambda's parameters, in each bracket.
static inline bool has_too_many_operators(Trail* trail, Item item, int32_t first, const char* word) {
  const unsigned depth = depth_of(&trail->nesting);
  if (item == ItemOpen) trail->operators[depth] = trail->operators[depth - 1];
  if (item == ItemWord && strcmp(word, "lambda") == 0) trail->in_parameters = true;
  if (item == ItemOther && first == ':') trail->in_parameters = false;
  if (item == ItemOther && (first == ',' || first == ';') && !trail->in_parameters) {
    trail->operators[depth] = depth == 0 ? 0 : trail->operators[depth - 1];
  }
  return nests(trail, item, first, word) && ++trail->operators[depth] > kHeddleMaxOperators;
}

/// Surveys the line whose first token is at the cursor, in column `indent`.
static inline Survey survey(Cursor* cursor, uint32_t indent, uint8_t* looks) {
  Trail trail;
  close_all(&trail.nesting);
  trail.operators[0] = 0;
  trail.in_parameters = false;
  trail.last = 0;
  trail.crossed_lines = false;
  trail.suspect = (HeddleLine){HeddleNoFault, 0};
  bool starts_with_match = false;
  bool starts_line = false;
  while (depth_of(&trail.nesting) > 0 || !is_line_end(peek(cursor))) {
    const uint32_t offset = cursor->offset;
    const int32_t first = peek(cursor);
    const Item item = step(cursor, &trail.nesting);
    if (is_fault(item) || (starts_line && item == ItemWord && starts_statement(cursor->word))) {
      return (Survey){blame(&trail, item, offset), false};
    }
    if (has_too_many_operators(&trail, item, first, cursor->word)) {
      return (Survey){{HeddleTooManyOperators, offset}, false};
    }
    if (item == ItemWord && trail.last == 0) starts_with_match = strcmp(cursor->word, "match") == 0;
    follow(&trail, item, first, offset, peek(cursor));
    starts_line = item == ItemLineBreak;
    if (starts_line && read_indentation(cursor) <= indent && !is_closer(peek(cursor)))
      suspect(&trail, unclosed(&trail));
  }
  const Survey result = {{HeddleNoFault, cursor->offset}, starts_with_match && trail.last == ':'};
  if (trail.suspect.fault != HeddleUnterminatedLongString || *looks >= kMaxLooks) return result;
  ++*looks;
  if (!strings_end(cursor, &trail.nesting)) return (Survey){trail.suspect, false};
  *looks = kMaxLooks;  // No later look could find anything.
  return result;
}
