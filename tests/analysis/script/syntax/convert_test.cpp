#include <gtest/gtest.h>

#include "tests/analysis/script/syntax/support.h"

namespace heddle::syntax {
namespace {

void expect_statements(const std::vector<Example>& examples) {
  for (const Example& example : examples) {
    EXPECT_EQ(errors_in(example.text), "") << example.text;
    EXPECT_EQ(dump_text(example.text), example.expected) << example.text;
  }
}

void expect_expressions(std::vector<Example> examples) {
  for (Example& example : examples) example.expected = concat("(do ", example.expected, ")");
  expect_statements(examples);
}

TEST(Convert, NamesAreNormalized) {
  for (const auto& [written, meant] : std::vector<Example>{
           {"\uFB01t = \u00B5.\uFF58(e\u0301=1)", "fit = \u03BC.x(\u00E9=1)"},
           {"from \uFF41.\uFF42 import \uFF43 as \uFF44", "from a.b import c as d"},
           {"def \uFF46(\uFF41, *\uFF42):\n  global \uFF43", "def f(a, *b):\n  global c"},
           {"match a:\n  case B(\uFF43=\uFF44): pass", "match a:\n  case B(c=d): pass"},
           {"a\u0323\u0307 + a\u0307\u0323 + \u1100\u1161", "\u1EA1\u0307 + \u1EA1\u0307 + \uAC00"},
           {"\uFF21\uFF3F\uFF11 = = 1", "A_1 = = 1"},
       }) {
    EXPECT_EQ(dump_text(written), dump_text(meant)) << written;
  }
  EXPECT_NE(dump_text("'\uFB01'"), dump_text("'fi'"));
  EXPECT_EQ(errors_in("\uFF49\uFF46 = a" + repeated("\u0307\u0323", 100'000)), "");
  EXPECT_EQ(errors_in("\uFB01 = = 1"), errors_in("f = = 1"));
  EXPECT_EQ(parse_text("\uFB01").module.body[0]->origin.end, 3U);
}

TEST(Convert, Operators) {
  expect_expressions({
      {"a | b ^ c & d << e + f * g", "(| a (^ b (& c (<< d (+ e (* f g))))))"},
      {"a - b - c // d % e @ f / g >> h", "(>> (- (- a b) (/ (@ (% (// c d) e) f) g)) h)"},
      {"-a ** ~b ** +c * d", "(* (- (** a (~ (** b (+ c))))) d)"},
      {"a or b or c and not d", "(or [a b (and [c (not d)])])"},
      {"(a or b) or c", "(or [(or [a b]) c])"},
      {"a < b <= c not in d is not e != f", "(compare a [< <= not-in is-not !=] [b c d e f])"},
      {"a if b else c if d else lambda: e", "(? b a (? d c (lambda [] e)))"},
      {"(n := await a.b ** 2)", "(:= n (** (await (. a b)) 2))"},
  });
}

TEST(Convert, CallsSubscriptsAndDisplays) {
  expect_expressions({
      {"f(a, k=1, *b, **c)", "(call f [a (star b)] [(= k 1) (= - c)])"},
      {"f(x for x in a)", "(call f [(generator x - [(for x a [])])] [])"},
      {"a[i][::2, j:][k,][*s]",
       "(index (index (index (index a i) (tuple [(slice - - 2) (slice j - -)])) (tuple [k])) (tuple [(star s)]))"},
      {"(), [*a], {b}, {c: d, **e}", "(tuple [(tuple []) (list [(star a)]) (set [b]) (dict [c -] [d e])])"},
      {"{k: v for k, v in a if k if v for _ in b}", "(dict-of k v [(for (tuple [k v]) a [k v]) (for _ b [])])"},
      {"lambda a, /, b=1, *c, d, **e: (yield)",
       "(lambda [(only a - -) (arg b - 1) (* c - -) (key d - -) (** e - -)] (yield -))"},
  });
}

TEST(Convert, Numbers) {
  expect_expressions({
      {"1_000, 0xfF, 0o17, 0B1_1, 00", "(tuple [1000 255 15 3 0])"},
      {"9223372036854775807, 9223372036854775808, 0xFFFFFFFFFFFFFFFF", "(tuple [9223372036854775807 big big])"},
      {"1., .5, 1_0e-1, 09.5, 2j, 1e999, 1e-999", "(tuple [1f 0.5f 1f 9.5f 2j inff 0f])"},
      {"True, False, None, ...", "(tuple [True False None ...])"},
  });
}

TEST(Convert, Strings) {
  expect_expressions({
      {R"("a" 'b' """c"d""" '')", R"('abc"d')"},
      {R"("\t\101\x41\u00e9\U0001F600\q\ud800")", R"('%09AA%C3%A9%F0%9F%98%80\q%EF%BF%BD')"},
      {R"(r"\n\"" R'\\')", R"('\n\"\\')"},
      {R"(b"\xff\u00e9" Rb"\n")", R"(b'%FF\u00e9\n')"},
      {"'a\\\r\nb' '''c\r\nd\re'''", "'abc%0Ad%0Ae'"},
      {R"("a" f"{{b{c}" "d" f"")", "(f ['a{b' (field c - -) 'd'])"},
      {R"(f"{a!s:>{w}}{b = }{c=:3}")",
       "(f [(field a s (f ['>' (field w - -)])) 'b = ' (field b r -) 'c=' (field c - (f ['3']))])"},
      {R"(f"{f"{d["k"]}"}" rf"\{a}")", R"((f [(field (f [(field (index d 'k') - -)]) - -) '\' (field a - -)]))"},
      {"f'{a=# why\n}'", "(f ['a=%0A' (field a r -)])"},
      {R"(f"\N{EM DASH}")", R"((f ['\N{EM DASH}']))"},
  });
}

TEST(Convert, Statements) {
  expect_statements({
      {"a = b, *c = d; e //= 2; f: int", "(= [a (tuple [b (star c)])] d) (//= e 2) (: f int -)"},
      {"type A[T] = B; type = 1", "(= [A] (lambda [] B)) (= [type] 1)"},
      {"import a . b as c\nfrom ...d import *", "(import [(as a.b c)]) (from 3 d [(as * -)])"},
      {"del a, b.c; assert a, b; raise a from b; global a", "(del [a (. b c)]) (assert a b) (raise a b) (global [a])"},
      {"if a: b\nelif c: d\nelse: e", "(if a [(do b)] [(if c [(do d)] [(do e)])])"},
      {"while a: break\nelse: b\nfor i in a: continue", "(while a [(break)] [(do b)]) (for i a [(continue)] [])"},
      {"with (a, b): c\nwith (a, b) as d: c",
       "(with [(as a -) (as b -)] [(do c)]) (with [(as (tuple [a b]) d)] [(do c)])"},
      {"try: a\nexcept* E as e: b\nfinally: c", "(try* [(do a)] [(except E e [(do b)])] [] [(do c)])"},
      {"@a\n@b\nasync def f[T](x: T = 1) -> T: return", "(async-def [a b] f [T] [(arg x T 1)] T [(return -)])"},
      {"class A(B, m=C): pass", "(class [] A [] [B] [(= m C)] [(pass)])"},
      {"match a:\n case P(-1, k=[*_]) | {A.B: _} if b: c",
       "(match a [(case (or - - [] [] [(class P - [] [k] [(value (- 1) - [] [] []) (sequence - - [] [] [(star - - [] "
       "[] "
       "[])])]) (mapping - - [(. A B)] [] [(as - - [] [] [])])]) b [(do c)])])"},
  });
}

TEST(Convert, LineEndsAndIndentation) {
  for (const char* text :
       {"if a:\n  b\nc", "if a:\r\n  b\r\nc\r\n", "if a:\r  b\r\rc\r", "if a:\n\tb\n\fc\n  ",
        "\n\nif \\\r\n a:  # x\n# y\n\n  b\n # z\n\\\n\nc # w", "if a:\n  \\\n b\nc", "if (\na):\n b\nc"}) {
    expect_statements({{text, "(if a [(do b)] []) (do c)"}});
  }
  expect_statements({{"", ""}, {"  # only\n\n", ""}});
}

TEST(Convert, AcceptsWhatOnlyLooksUnclosed) {
  expect_statements({
      {"if a:\n    x = [i\nfor i in b\nif i\n]", "(if a [(= [x] (list-of i - [(for i b [i])]))] [])"},
      {"f(\nk=1,\n)", "(do (call f [] [(= k 1)]))"},
      {"x = '''\ndef f():\n'''\ny = '''a'''", "(= [x] '%0Adef f():%0A') (= [y] 'a')"},
      {"x = '''\n'''if a else \"'''\"", "(= [x] (? a '%0A' '%27%27%27'))"},
  });
}

TEST(Convert, KeepsOriginsAndComments) {
  const Parsed parsed = parse(Source("", "# é\n@d\ndef f():\n  (a) + b  # two\n\n"), /*file=*/3);
  ASSERT_EQ(parsed.module.body.size(), 1U);
  EXPECT_EQ(dump(*parsed.module.body[0], /*origins=*/true),
            "(def [d@6:7] f [] [] - [(do (+ a@20:21 b@25:26)@19:26)@19:26])@8:26");
  EXPECT_EQ(parsed.module.body[0]->origin.file, 3U);
  ASSERT_EQ(parsed.module.comments.size(), 2U);
  EXPECT_EQ(parsed.module.comments[0].text, "# é");
  EXPECT_EQ(parsed.module.comments[1].origin, (Origin{28, 33, 3}));
}

}  // namespace
}  // namespace heddle::syntax
