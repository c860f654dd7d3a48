#include <future>
#include <sstream>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "server/lsp/document.h"
#include "server/lsp/scheduler.h"
#include "server/lsp/transport.h"
#include "tests/server/support.h"

namespace heddle::server::lsp {
namespace {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Transport, ReadsOnAfterBadMessages) {
  std::stringbuf input("content-length: 2\r\nContent-Type: x\r\n\r\n{}" + framed("too long") +
                       "Content-Length: x\r\n\r\njunk" + framed("[]") + "Content-Length: 4\r\n\r\n[");
  EXPECT_EQ(read_frame(input, 4).value().body, "{}");
  EXPECT_THAT(read_frame(input, 4).value().problem, HasSubstr("the limit is 4"));
  EXPECT_THAT(read_frame(input, 4).value().problem, HasSubstr("Content-Length"));
  EXPECT_EQ(read_frame(input, 4).value().body, "[]");
  EXPECT_FALSE(read_frame(input, 4));
}

TEST(Transport, MendsOnlyLoneSurrogates) {
  EXPECT_EQ(without_lone_surrogates(R"(\ud83d\ude00 \ud83d \ude00 \\ud83d \)"),
            R"(\ud83d\ude00 \ufffd \ufffd \\ud83d \)");
}

TEST(Document, EditsInUtf16Units) {
  Document document{.text = "😀ab\r\ncd"};
  document.edit(Range{{1, 3}, {1, 4}}, "é");
  EXPECT_EQ(document.text, "😀éb\r\ncd");
  document.edit(Range{{1, 99}, {2, 2}}, "");
  document.edit(Range{{9, 1}, {9, 1}}, "!");
  EXPECT_EQ(document.text, "😀ébd!");
}

TEST(Document, CountsAByteOrderMarkAsTheEditorDoes) {
  const std::vector<Finding> findings = diagnose({.text = std::string("\xEF\xBB\xBFx\0", 5)}, {});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].range, (Range{{1, 3}, {1, 4}}));
}

TEST(Scheduler, DropsStaleWork) {
  std::vector<std::string> events;
  std::promise<void> started;
  std::promise<void> released;
  const auto job = [&](const std::string& name) {
    return [&, name]() -> Scheduler::Delivery {
      events.push_back("ran " + name);
      return [&, name] { events.push_back("delivered " + name); };
    };
  };
  Scheduler scheduler;
  scheduler.submit("a", [&] {
    started.set_value();
    released.get_future().wait();
    return job("a1")();
  });
  started.get_future().wait();
  scheduler.submit("a", job("a2"));
  scheduler.submit("b", job("b1"));
  scheduler.submit("a", job("a3"));
  scheduler.cancel("b");
  released.set_value();
  scheduler.drain();
  EXPECT_THAT(events, ElementsAre("ran a1", "ran a3", "delivered a3"));
}

const std::string kUri = "file:///a.py";

std::string request(int id, const std::string& method, const Json& params = Json::object()) {
  return framed(Json{{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}}.dump());
}

std::string notification(const std::string& method, const Json& params = Json::object()) {
  return framed(Json{{"jsonrpc", "2.0"}, {"method", method}, {"params", params}}.dump());
}

std::string did_open(const std::string& text) {
  return notification("textDocument/didOpen", {{"textDocument", {{"uri", kUri}, {"version", 1}, {"text", text}}}});
}

std::string did_change(int version, const Json& change) {
  return notification("textDocument/didChange", {{"textDocument", {{"uri", kUri}, {"version", version}}},
                                                 {"contentChanges", Json::array({change})}});
}

const std::string kStart = request(1, "initialize") + notification("initialized");
const std::string kEnd = request(99, "shutdown") + notification("exit");

class Lsp : public InFolder {
 protected:
  /// All that the server says to `input`. Its output must be nothing but messages.
  std::vector<Json> converse(const std::string& input, int status = 0) const {
    write("input", input);
    const Outcome done = heddle("lsp --verbose <input");
    EXPECT_EQ(done.status, status) << done.err;
    std::stringbuf output(done.out);
    std::vector<Json> messages;
    std::string again;
    while (const std::optional<Frame> frame = read_frame(output)) {
      messages.push_back(Json::parse(frame->body));
      again += framed(frame->body);
    }
    EXPECT_EQ(again, done.out);
    return messages;
  }

  /// The last thing that it publishes.
  Json published(const std::string& input) const {
    const std::vector<Json> messages = converse(input + kEnd);
    return messages.at(messages.size() - 2).at("params");
  }
};

TEST_F(Lsp, PublishesWhatCheckReports) {
  std::string text;
  for (const char byte : kScale + kBind + "x = '😀'; sch.unroll(outer)\n")
    text += byte == '\n' ? "\r\n" : std::string(1, byte);
  const Json range{{"start", {{"line", 20}, {"character", 21}}}, {"end", {{"line", 20}, {"character", 26}}}};
  const Json params = published(kStart + did_open("") + did_change(2, {{"text", text}}) +
                                did_change(7, {{"range", range}, {"text", "i"}}));
  EXPECT_EQ(params["version"], 7);

  write("a.py", text.replace(text.rfind("outer"), 5, "i"));
  const Json checked = Json::parse(heddle("check a.py --output-format json").out)["files"][0]["diagnostics"];
  ASSERT_EQ(params["diagnostics"].size(), checked.size());
  const auto converted = [](const Json& position) {  // The emoji on the last line takes two units.
    const int line = position["line"];
    return Json{{"line", line - 1}, {"character", position["column"].get<int>() - (line == 21 ? 0 : 1)}};
  };
  for (size_t i = 0; i < checked.size(); ++i) {
    const Json& found = params["diagnostics"][i];
    EXPECT_EQ(found["code"], checked[i]["rule"]);
    EXPECT_THAT(found["message"].get<std::string>(), testing::StartsWith(checked[i]["message"].get<std::string>()));
    EXPECT_EQ(found["range"], (Json{{"start", converted(checked[i]["start"])}, {"end", converted(checked[i]["end"])}}));
  }
  const Json& stale = params["diagnostics"].back();
  EXPECT_EQ(stale["code"], "stale-handle");
  EXPECT_EQ(stale["severity"], 1);
  EXPECT_THAT(stale["relatedInformation"].dump(), HasSubstr("\"line\":17"));
}

TEST_F(Lsp, ClearsDiagnosticsOnClose) {
  const std::string close = notification("textDocument/didClose", {{"textDocument", {{"uri", kUri}}}});
  EXPECT_EQ(published(kStart + did_open("f(\n")).at("diagnostics").at(0)["code"], "syntax-error");
  EXPECT_EQ(published(kStart + did_open("f(\n") + close).at("diagnostics"), Json::array());
}

TEST_F(Lsp, TakesSettingsFromTheClient) {
  const auto start = [](const Json& settings) {
    return request(1, "initialize", {{"initializationOptions", settings}});
  };
  const std::string open = did_open(kScale + "sch.get_sblock(\"double\")\n");
  write("a.py", kScale + "sch.get_sblock(\"double\")\n");
  const Json checked =
      Json::parse(heddle("check --tvm-version 0.19 --output-format json").out)["files"][0]["diagnostics"];
  EXPECT_THAT(published(start({{"tvm-version", "0.19"}}) + open).at("diagnostics").at(0)["message"].get<std::string>(),
              testing::StartsWith(checked.at(0)["message"].get<std::string>()));
  EXPECT_THAT(published(start({{"arch", "sm_1"}}))["message"].get<std::string>(), HasSubstr("unknown architecture"));
}

TEST_F(Lsp, AnswersMalformedMessagesAndLivesOn) {
  const std::vector<Json> messages =
      converse(request(0, "shutdown") + kStart + framed("{") + framed("[]") + framed(std::string(100000, '[')) +
               request(2, "textDocument/nothing") + notification("$/nothing") + notification("textDocument/didOpen") +
               did_change(2, {{"text", ""}}) + request(3, "initialize") + request(4, "shutdown") + kEnd);
  std::vector<std::string> answers;
  for (Json message : messages) answers.push_back(message["id"].dump() + " " + message["error"]["code"].dump());
  EXPECT_THAT(answers, ElementsAre("0 -32002", "1 null", "null -32700", "null -32600", "null -32700", "2 -32601",
                                   "3 -32600", "4 null", "99 -32600"));
}

TEST_F(Lsp, FailsIfItEndsWithoutShutdown) {
  EXPECT_EQ(converse(kStart + notification("exit"), 1).size(), 1);
  EXPECT_EQ(converse(kStart, 1).size(), 1);
}

}  // namespace
}  // namespace heddle::server::lsp
