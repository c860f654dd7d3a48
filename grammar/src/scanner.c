// The tokens that depend on what came before: line ends, indentation, brackets and the parts of f-strings.
//
// Each line end surveys the line that follows. A line whose brackets or strings do not close becomes one `Skipped`
// token, which no rule accepts. After any other error the parser is offered only closing brackets and line ends to
// resume at. So an error stays in its own statement.

#include <stdlib.h>

#include "survey.h"

/// In the order of `externals` in grammar.js.
typedef enum {
  Newline,
  Indent,
  Dedent,
  Comment,
  CommentEnd,
  MatchKeyword,
  OpenParen,  // Then "[" and "{".
  CloseParen = OpenParen + 3,
  StringStart = CloseParen + 3,
  StringContent,
  StringEnd,
  SpecColon,
  Skipped,
} Token;

/// What is due at the next token.
typedef enum { DueFirstLine, DueNothing, DueMatch, DueBrokenLine, DueRunawayString, DueEndOfFile } Due;

/// Where the scanner is among the comments between two lines.
typedef enum { NoGap, GapBeforeComment, GapAfterComment } Gap;

typedef struct {
  uint8_t due;
  uint8_t gap;
  uint8_t looks;
  uint8_t toll;     ///< See `scan_toll`.
  uint8_t levels;   ///< How many blocks are open.
  uint32_t indent;  ///< Of the current line, or between lines of the next.
  uint32_t indents[kHeddleMaxIndents];
  Nesting nesting;
} Scanner;

enum { HeaderSize = 7, Toll = 24, MaxNumberSize = 5 };
_Static_assert(HeaderSize + MaxNumberSize * (1 + kHeddleMaxIndents) + sizeof(Nesting) <=
                   TREE_SITTER_SERIALIZATION_BUFFER_SIZE,
               "the largest state must fit the runtime's buffer");

static const uint32_t kOneLine = UINT32_MAX;

static uint32_t block_indent(const Scanner* scanner) {
  return scanner->levels == 0 ? 0 : scanner->indents[scanner->levels - 1];
}

static void skip(Cursor* cursor) { cursor->lexer->advance(cursor->lexer, true); }

static bool emit(Cursor* cursor, int token) {
  cursor->lexer->result_symbol = (TSSymbol)token;
  return true;
}

/// Takes in the line break at the cursor and the blank lines after it. Gives the indentation of what follows.
static uint32_t scan_line_breaks(Scanner* scanner, Cursor* cursor) {
  mark_end(cursor);
  const uint32_t column = read_blank_lines(cursor, true);
  scanner->gap = peek(cursor) == '#' ? GapBeforeComment : NoGap;
  return column;
}

/// Ends a line at the cursor, and surveys the next.
static bool scan_newline(Scanner* scanner, Cursor* cursor) {
  scanner->indent = scan_line_breaks(scanner, cursor);
  if (scanner->gap != NoGap) scanner->indent = read_indentation(cursor);
  if (peek(cursor) == kEnd) {
    scanner->due = DueEndOfFile;
    return emit(cursor, Newline);
  }
  const Survey next = survey(cursor, scanner->indent, &scanner->looks);
  if (next.line.fault == HeddleNoFault) {
    scanner->due = next.is_match ? DueMatch : DueNothing;
  } else {
    scanner->due = next.line.fault == HeddleUnterminatedLongString ? DueRunawayString : DueBrokenLine;
  }
  if (scanner->indent > block_indent(scanner) && scanner->levels + 1 == kHeddleMaxIndents) {
    scanner->indent = block_indent(scanner);
    scanner->due = DueBrokenLine;
  }
  return emit(cursor, Newline);
}

/// A comment, with those on the next lines that are in `column` or deeper. They are one token because the runtime
/// corrupts its memory when a node has more than 65,535 children.
static bool scan_comment(Cursor* cursor, uint32_t column) {
  do {
    finish_line(cursor);
    mark_end(cursor);
  } while (column != kOneLine && read_blank_lines(cursor, false) >= column && peek(cursor) == '#');
  return emit(cursor, Comment);
}

/// Opens or closes a block. A line that dedents to no open level closes the deeper ones, and then opens a stray block.
static bool scan_indentation(Scanner* scanner, Cursor* cursor) {
  if (scanner->indent > block_indent(scanner)) {
    scanner->indents[scanner->levels++] = scanner->indent;
    return emit(cursor, Indent);
  }
  scanner->levels--;
  return emit(cursor, Dedent);
}

/// The next token among the comments between two lines. A block keeps the comments that are as deep as it is.
static bool scan_gap(Scanner* scanner, Cursor* cursor) {
  if (scanner->gap == GapAfterComment) {
    scan_line_breaks(scanner, cursor);
    return emit(cursor, CommentEnd);
  }
  mark_end(cursor);
  uint32_t column = 0;
  for (; peek(cursor) != '#' && peek(cursor) != kEnd; skip(cursor)) column = column_after(column, peek(cursor));
  const uint32_t block = block_indent(scanner);
  if (scanner->indent > block || (scanner->indent < block && column < block)) return scan_indentation(scanner, cursor);
  scanner->gap = GapAfterComment;
  return scan_comment(cursor, scanner->indent < block ? block : 0);
}

/// Skips a line that does not close, with the deeper lines after it unless they are the body of a header.
static bool scan_broken_line(Scanner* scanner, Cursor* cursor) {
  Nesting nesting;
  bool is_first = true;
  bool is_header;
  do {
    close_all(&nesting);
    is_header = false;
    // Whole long strings are passed, unless one of them is the fault.
    while (!is_line_end(peek(cursor)) || (in_text(&nesting) && scanner->due != DueRunawayString)) {
      const int32_t first = peek(cursor);
      const Item item = step(cursor, &nesting);
      if (item == ItemUnclosed || item == ItemTooNested) close_all(&nesting);
      if (item != ItemBlank) is_header = is_first && first == ':';
    }
    mark_end(cursor);
    is_first = false;
  } while ((read_indentation(cursor) > scanner->indent && !is_header) || is_closer(peek(cursor)));
  scanner->due = DueNothing;
  return emit(cursor, Skipped);
}

/// After an error, skips to the bracket that closes around it, or to the end of the line.
static bool scan_skipped(Scanner* scanner, Cursor* cursor) {
  Nesting* nesting = &scanner->nesting;
  const unsigned depth = depth_of(nesting);
  for (bool is_first = true; peek(cursor) != kEnd; is_first = false) {
    const int32_t c = peek(cursor);
    if (depth_of(nesting) == 0 && (is_line_break(c) || c == '#')) break;
    if (!is_first && is_closer(c) && depth_of(nesting) <= depth && nesting->strings == 0) break;
    if (is_fault(step(cursor, nesting))) close_all(nesting);
    if (!is_space(c)) mark_end(cursor);
  }
  if (peek(cursor) == kEnd) close_all(nesting);
  return emit(cursor, Skipped);
}

/// The parser tries several recoveries and keeps the cheapest. To skip a whole line costs it less than a second error,
/// so it would swallow the good lines between two bad ones. Therefore a recovery that has skipped a line end, instead
/// of resuming there, is made to skip a run of empty tokens too, and loses.
static bool scan_toll(Scanner* scanner, Cursor* cursor) {
  scanner->toll--;
  return emit(cursor, StringEnd);
}

/// The next token in the text of an f-string or of a format spec.
static bool scan_text(Nesting* nesting, Cursor* cursor) {
  const int32_t first = peek(cursor);
  const Item item = step_in_text(cursor, nesting);
  if (item == ItemOpen) return emit(cursor, OpenParen + Curly);
  if (item == ItemClose) return emit(cursor, first == '}' ? CloseParen + Curly : StringEnd);
  if (item != ItemText) return false;
  const uint8_t brackets = nesting->brackets;
  const uint8_t strings = nesting->strings;
  do {
    mark_end(cursor);
  } while (step_in_text(cursor, nesting) == ItemText);
  nesting->brackets = brackets;  // The item that ended the text is the next token.
  nesting->strings = strings;
  return emit(cursor, StringContent);
}

static bool scan_string_start(Nesting* nesting, Cursor* cursor) {
  read_word(cursor);
  const int32_t quote = peek(cursor);
  const int flags = is_quote(quote) ? prefix_flags(cursor->word) : -1;
  if (flags < 0 || !(flags & kFormatted)) return false;
  advance(cursor);
  mark_end(cursor);
  const bool has_second = accept(cursor, quote);
  const bool is_long = has_second && accept(cursor, quote);
  if (is_long) mark_end(cursor);
  const int string = String | flags | (is_long ? kLong : 0) | (quote == '"' ? kDoubleQuote : 0);
  return push(nesting, (uint8_t)string) == ItemOpen && emit(cursor, StringStart);
}

static bool scan_punctuation(Nesting* nesting, Cursor* cursor) {
  const int32_t c = peek(cursor);
  const int kind = c == '(' || c == ')' ? Paren : c == '[' || c == ']' ? Square : Curly;
  const Item item = step_in_code(cursor, nesting);
  if (item == ItemSpecStart) return emit(cursor, SpecColon);
  if (item == ItemOpen) return emit(cursor, OpenParen + kind);
  return item == ItemClose && emit(cursor, CloseParen + kind);
}

/// Passes what lies between tokens. False at a backslash that joins no lines.
static bool skip_blanks(Cursor* cursor, bool line_breaks) {
  for (;;) {
    const int32_t c = peek(cursor);
    if (!is_space(c) && c != '\\' && !(line_breaks && is_line_break(c))) return true;
    if (accept(cursor, '\\')) {
      if (!is_line_break(peek(cursor))) return false;
      if (peek(cursor) == '\r') skip(cursor);
      if (peek(cursor) == '\n') skip(cursor);
    } else {
      skip(cursor);
    }
  }
}

static bool scan(Scanner* scanner, Cursor* cursor, const bool* valid) {
  Nesting* nesting = &scanner->nesting;
  const bool recovering = valid[Skipped];  // Only then does the parser call every token valid.
  if (scanner->due == DueFirstLine) return scan_newline(scanner, cursor);
  if (scanner->toll > 0 && recovering) return scan_toll(scanner, cursor);
  if (scanner->gap != NoGap) return scan_gap(scanner, cursor);
  if (scanner->indent != block_indent(scanner)) return scan_indentation(scanner, cursor);
  end_broken_spec(cursor, nesting);
  if (in_text(nesting) && peek(cursor) != kEnd) {
    return recovering ? scan_skipped(scanner, cursor) : scan_text(nesting, cursor);
  }

  const bool is_clean = skip_blanks(cursor, depth_of(nesting) > 0);
  const int32_t c = peek(cursor);
  if (scanner->due == DueBrokenLine || scanner->due == DueRunawayString) return scan_broken_line(scanner, cursor);
  if (!is_clean) return recovering && scan_skipped(scanner, cursor);
  if (c == '#') return scan_comment(cursor, depth_of(nesting) > 0 ? 0 : kOneLine);
  if (is_line_end(c)) {
    close_all(nesting);
    scanner->toll = recovering || !valid[Newline] ? Toll : 0;
    return scanner->due != DueEndOfFile && scan_newline(scanner, cursor);
  }
  if (scanner->due == DueMatch) {
    scanner->due = DueNothing;
    read_word(cursor);
    return emit(cursor, MatchKeyword);
  }
  if (recovering && !(is_closer(c) && depth_of(nesting) > 0)) return scan_skipped(scanner, cursor);
  if ((c | 32) == 'f' || (c | 32) == 'r') return scan_string_start(nesting, cursor);
  return (c == '(' || c == '[' || c == '{' || c == ':' || is_closer(c)) && scan_punctuation(nesting, cursor);
}

/// Seven bits a byte: the runtime keeps a small state without allocating.
static uint8_t* write_number(uint8_t* out, uint32_t number) {
  for (; number >= 128; number >>= 7) *out++ = (uint8_t)(number | 128);
  *out++ = (uint8_t)number;
  return out;
}

static const uint8_t* read_number(const uint8_t* in, uint32_t* number) {
  *number = 0;
  for (unsigned shift = 0;; shift += 7) {
    *number |= (uint32_t)(*in & 127) << shift;
    if (*in++ < 128) return in;
  }
}

void* tree_sitter_heddle_external_scanner_create(void) { return calloc(1, sizeof(Scanner)); }

void tree_sitter_heddle_external_scanner_destroy(void* payload) { free(payload); }

unsigned tree_sitter_heddle_external_scanner_serialize(void* payload, char* buffer) {
  const Scanner* scanner = payload;
  const Nesting* nesting = &scanner->nesting;
  const uint8_t header[HeaderSize] = {scanner->due,    scanner->gap,      scanner->looks,  scanner->toll,
                                      scanner->levels, nesting->brackets, nesting->strings};
  memcpy(buffer, header, HeaderSize);
  uint8_t* out = write_number((uint8_t*)buffer + HeaderSize, scanner->indent);
  for (unsigned i = 0; i < scanner->levels; ++i) out = write_number(out, scanner->indents[i]);
  for (unsigned i = 0; i < depth_of(nesting); ++i) *out++ = nesting->open[i];
  return (unsigned)(out - (uint8_t*)buffer);
}

void tree_sitter_heddle_external_scanner_deserialize(void* payload, const char* buffer, unsigned length) {
  static const uint8_t kInitial[HeaderSize + 1] = {DueFirstLine};
  Scanner* scanner = payload;
  Nesting* nesting = &scanner->nesting;
  const uint8_t* in = length == 0 ? kInitial : (const uint8_t*)buffer;
  scanner->due = *in++;
  scanner->gap = *in++;
  scanner->looks = *in++;
  scanner->toll = *in++;
  scanner->levels = *in++;
  nesting->brackets = *in++;
  nesting->strings = *in++;
  in = read_number(in, &scanner->indent);
  for (unsigned i = 0; i < scanner->levels; ++i) in = read_number(in, &scanner->indents[i]);
  for (unsigned i = 0; i < depth_of(nesting); ++i) nesting->open[i] = *in++;
}

bool tree_sitter_heddle_external_scanner_scan(void* payload, TSLexer* lexer, const bool* valid_symbols) {
  Cursor cursor = {.lexer = lexer};
  return scan(payload, &cursor, valid_symbols);
}

/// Reads bytes from memory, in place of the runtime's lexer.
typedef struct {
  TSLexer lexer;
  const char* next;
  const char* end;
} MemoryLexer;

static bool memory_eof(const TSLexer* lexer) {
  const MemoryLexer* memory = (const MemoryLexer*)lexer;
  return memory->next == memory->end;
}

static void memory_load(MemoryLexer* memory) {
  memory->lexer.lookahead = memory_eof(&memory->lexer) ? 0 : (unsigned char)*memory->next;
}

static void memory_advance(TSLexer* lexer, bool is_skipped) {
  (void)is_skipped;
  MemoryLexer* memory = (MemoryLexer*)lexer;
  memory->next++;
  memory_load(memory);
}

HeddleLine heddle_survey_line(const char* text, uint32_t length, uint32_t indent, uint8_t* looks) {
  MemoryLexer memory = {{.advance = memory_advance, .eof = memory_eof}, text, text + length};
  memory_load(&memory);
  Cursor cursor = {.lexer = &memory.lexer};
  return survey(&cursor, indent, looks).line;
}
