#include <gmock/gmock.h>
#include <sys/stat.h>

#include "analysis/base/source.h"
#include "server/failure.h"
#include "server/files/decode.h"
#include "server/files/discover.h"
#include "server/files/disk.h"
#include "tests/server/support.h"

namespace heddle::server {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

std::string text_of(std::string_view bytes) {
  const Decoded decoded = decode_file(bytes);
  return decoded.problem ? decoded.problem->message : decoded.text;
}

void expect_refused(std::string_view bytes, Position position, const std::string& message) {
  const Decoded decoded = decode_file(bytes);
  ASSERT_TRUE(decoded.problem) << message;
  EXPECT_EQ(decoded.problem->rule, "syntax-error");
  EXPECT_THAT(decoded.problem->message, HasSubstr(message));
  EXPECT_EQ(Source("", decoded.text).position(decoded.problem->origin.begin), position) << message;
}

TEST(Decode, DropsTheByteOrderMarkAndKeepsLineEndings) {
  EXPECT_EQ(text_of("\xEF\xBB\xBFx = 'é'\r\ny\r"), "x = 'é'\r\ny\r");
  EXPECT_EQ(text_of(""), "");
}

TEST(Decode, FollowsTheCodingLine) {
  EXPECT_THAT(text_of("# -*- coding: latin-1 -*-\n'\xE9'"), EndsWith("'é'"));
  EXPECT_THAT(text_of("# coding: iso-latin-1-unix\n'\xE9'"), EndsWith("'é'"));
  EXPECT_THAT(text_of("#!/bin/python\r\n# vim: fileencoding=cp1252\r\n'\x80'"), EndsWith("'€'"));
  EXPECT_THAT(text_of("\r# coding=GBK\r'\xD6\xD0'"), EndsWith("'中'"));
  EXPECT_THAT(text_of("# coding: shift_jis\n'\x82\xA0\\n'"), EndsWith("'あ\\n'"));
  EXPECT_THAT(text_of("\xEF\xBB\xBF# coding: UTF_8\n'é'"), EndsWith("'é'"));
}

TEST(Decode, ConvertsMoreThanOneChunk) {
  const std::string line = "# coding: latin-1\n";
  EXPECT_EQ(text_of(line + std::string(5000, '\xE9')).size(), line.size() + 10000);
}

TEST(Decode, AnEditorsTextIsNotDecodedTwice) {
  EXPECT_THAT(decode_text("# coding: latin-1\n'é'").text, EndsWith("'é'"));
}

TEST(Decode, LocatesWhatPythonRefuses) {
  expect_refused("x = 1\n'é\xE9'", {2, 3}, "0xE9 is not valid UTF-8");
  expect_refused("x = 1\n# coding: latin-1\n\xE9", {3, 1}, "UTF-8");
  expect_refused("\n\n# coding: latin-1\n\xE9", {4, 1}, "UTF-8");
  expect_refused("'\xED\xA0\x80'", {1, 2}, "0xED");
  expect_refused("# \xF0\x9F", {1, 3}, "0xF0");
  expect_refused("# coding: ascii\n'\xE9'", {2, 2}, "not valid ascii");
  expect_refused("# é coding: klingon\n", {1, 13}, "unknown encoding \"klingon\"");
  expect_refused("\xEF\xBB\xBF# coding: latin-1\n", {1, 11}, "byte order mark");
  expect_refused("x\ry = \0"s, {2, 5}, "NUL");
  expect_refused("\xFF\xFEx\0"s, {1, 1}, "UTF-16");
}

TEST(Decode, NamesTheSizeLimit) {
  EXPECT_FALSE(decode_file(std::string(kMaxScriptBytes, '\n')).problem);
  EXPECT_THAT(text_of(std::string(kMaxScriptBytes, '\n') + "\xC3"), HasSubstr("limit of 8 MiB"));
}

using Files = InFolder;

TEST_F(Files, AreFoundInOrderAndOnce) {
  for (const char* path :
       {"b.py", "a/z.py", "a/notes.txt", ".git/x.py", ".x.py", "venv/x.py", "env/pyvenv.cfg", "env/x.py"}) {
    write(path, "");
  }
  fs::create_directory_symlink("..", "a/loop");
  fs::create_symlink("b.py", "c.py");
  ASSERT_EQ(mkfifo("pipe.py", 0600), 0);
  EXPECT_THAT(discover(std::vector{"."s}).files, ElementsAre("a/z.py", "b.py"));
  EXPECT_THAT(discover(std::vector{"venv"s, "a/notes.txt"s, "gone.py"s, "./venv/x.py"s}).files,
              ElementsAre("venv/x.py", "a/notes.txt", "gone.py"));
}

TEST_F(Files, AreReadUpToALimit) {
  write("a", "abcdef");
  EXPECT_EQ(read_file("a", 6), "abcdef");
  EXPECT_EQ(read_file("a", 2), "abc");
  EXPECT_THROW(read_file(".", 2), Failure);
}

TEST_F(Files, AreReplacedAllOrNone) {
  write("a", "old");
  write("stale", "old");
  const std::vector obsolete = {"stale"s};
  EXPECT_THROW(replace_files(std::vector<OutputFile>{{"a", "new"}, {"missing/b", "new"}}, obsolete), Failure);
  EXPECT_THAT(list("."), ElementsAre("a", "stale"));
  EXPECT_EQ(read("a"), "old");

  replace_files(std::vector<OutputFile>{{"a", "new"}, {"b", "new"}}, obsolete);
  EXPECT_THAT(list("."), ElementsAre("a", "b"));
  EXPECT_EQ(read("a"), "new");
}

TEST_F(Files, AreWrittenThroughALink) {
  write("real", "old");
  fs::create_symlink("real", "link");
  replace_files(std::vector<OutputFile>{{"link", "new"}});
  EXPECT_EQ(read("real"), "new");
}

}  // namespace
}  // namespace heddle::server
