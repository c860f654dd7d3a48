// What the scanner learns about a logical line by looking ahead, for programs that explain syntax errors.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// CPython's limits.
enum { kHeddleMaxBrackets = 200, kHeddleMaxStrings = 150, kHeddleMaxIndents = 100 };

/// Python refuses far fewer that nest. The runtime corrupts its memory if it gives up with 65,536 nodes on its stack.
enum { kHeddleMaxOperators = 10000 };

/// Why a line cannot be split into tokens. Each of these is an error in Python too.
typedef enum {
  HeddleNoFault,
  HeddleUnclosedBracket,
  HeddleUnmatchedBracket,
  HeddleUnterminatedString,
  HeddleUnterminatedLongString,
  HeddleSingleBrace,  ///< A lone `}` in the text of an f-string.
  HeddleTooNested,
  HeddleTooManyOperators,
} HeddleFault;

typedef struct {
  HeddleFault fault;
  uint32_t offset;  ///< Of the fault; if there is none, of the end of the line.
} HeddleLine;

/// Surveys the logical line that starts at `text`, in column `indent`. `looks` counts the looks to the end of the file,
/// which are rationed: it starts at 0, and is kept from one line of a file to the next.
HeddleLine heddle_survey_line(const char* text, uint32_t length, uint32_t indent, uint8_t* looks);

#ifdef __cplusplus
}
#endif
