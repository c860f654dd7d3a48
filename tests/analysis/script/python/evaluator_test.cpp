#include <gtest/gtest.h>

#include "tests/analysis/script/python/script.h"

namespace heddle::python {
namespace {

/// A script, and what `r` is at its end, or how it ends.
struct Case {
  std::string script;
  std::string expected;
};

void expect(const std::vector<Case>& cases, Limits limits = {.idle_loop_steps = 5000}) {
  for (const Case& row : cases) EXPECT_EQ(Script(row.script, limits)["r"], row.expected) << row.script.substr(0, 500);
}

TEST(Unknowns, SpreadThroughOperations) {
  expect({
      {"r = [u + 1, u.a.b(), u[0], -u, f'{u}', len(u), u is None, max(u, 1)]", "[?, ?, ?, ?, ?, ?, ?, ?]"},
      {"a, *b = u\nr = [a, b, len([u, u]), (u, 2)[1], [1, u] == [2, u], 1 in [u, 1]]", "[?, ?, 2, 2, False, True]"},
      {"r = [2**63, 9**9**9**9, 1 << 64, -(-2**62 * 2), 10**30]", "[?, ?, ?, ?, ?]"},
      {"import math\nr = [math.nextafter(1, 2), 'a'.casefold(), id(1), [].nope, len(1, 2)]", "[?, ?, ?, ?, ?]"},
      {"r = list({'a', 'b'})", "[?, ?]"},
      {"from elsewhere import *\nr = [anything, len('a')]", "[?, 1]"},
      {"exec('a = 1')\nr = a", "?"},
      {"\u00B5 = 1\nexec('\u00B5 = 2')\nr = \u03BC", "?"},
      {"a, s = 1, Native()\nexec('a = s.change()')\nr = [a, s]", "[?, partial]"},
      {"class A(u): pass\nr = [A(1).x, isinstance(A(), A)]", "[?, True]"},
      {"r = 0\nif u and False: r = 1", "0"},
  });
}

TEST(Guesses, KeepWhatBothSidesAgreeOn) {
  expect({
      {"a = b = 1\nif u: a = 2; c = 'x'\nelse: c = 'x'\nr = [a, b, c]", "[?, 1, 'x']"},
      {"a = 1\nif u: a = 2\nelse: r = a", "1"},
      {"a, b, c = [1], [1, 2], [1]\nif u: a.append(2); b[0] = 5\nr = [a, b, c]", "[?, [?, 2], [1]]"},
      {"d = {'a': 1, 'b': 2}\nif u: d['a'] = 3\nr = [d['a'], d['b']]", "[?, 2]"},
      {"d = {}\nif u: d['a'] = 3\nr = ['a' in d, d['b']]", "[?, ?]"},
      {"class A: pass\na = A(); a.x = 1\nif u: a.y = 2\nr = [a.x, a.y]", "[1, ?]"},
      {"r = [1 if u else 1, 1 if u else 2, u or 3, (1, 2) if u else (1, 3)]", "[1, ?, ?, [1, ?]]"},
      {"r = [[i for i in range(3) if u], [i for i in u], list(i for i in range(3) if u)]", "[?, ?, ?]"},
      {"match u:\n case [a]: r = 1\n case _: r = 2", "?"},
  });
}

TEST(Guesses, CoverAnyNumberOfRounds) {
  expect({
      {"a = b = c = d = 0\nfor i in u: a = b; b = c; c = 1\nr = [a, b, c, d]", "[?, ?, ?, 0]"},
      {"n = 0\nwhile u: n += 1\nr = n", "?"},
      {"n = 0\nwhile True:\n n += 1\n if u: break\nr = n", "?"},
      {"n = m = 0\nfor i in range(3):\n m += 1\n if u: continue\n n += 1\nr = [n, m]", "[?, 3]"},
      {"r = 0\nfor i in range(3):\n if u: break\nelse: r = 1", "?"},
      {"def f():\n for i in u: return 1\n return 2\nr = f()", "?"},
      {"def f(n): return 1 if n < 2 else f(n - 1) + f(n - 2)\nr = f(u)", "?"},
  });
}

TEST(Guesses, RaiseNothing) {
  expect({
      {"r = 1\nif u: r = [][0]", "1"},
      {"for i in u: 1 // 0\nr = 1", "1"},
      {"def f():\n if u: return 1\n raise ValueError()\nr = f()", "1"},
      {"def f():\n if u: return\n raise ValueError()\nr = f()", "None"},
      {"def f():\n if u: return 1\n return [][0]\nr = f()", "1"},
      {"if u: [][0]\nelse: raise KeyError()", "perhaps KeyError: "},
      {"try: u(); r = 1\nexcept OSError: r = 2", "?"},
      {"try:\n if u: raise KeyError()\n r = 1\nexcept KeyError: r = 2", "?"},
      {"try: r = 1\nexcept OSError: r = 2", "1"},
      {"r = 1\ntry: u(); r = 2\nexcept OSError: pass", "?"},
      {"try: u(); raise KeyError()\nexcept OSError: r = 1", "1"},
      {"try: u()\nexcept OSError: r = 1\nelse: assert False", "1"},
      {"try: print(); [][0]\nexcept OSError: pass", "IndexError: list index out of range"},
      {"try: u.field; assert False\nexcept AttributeError: r = 1", "1"},
      {"try: u + 1; assert False\nexcept TypeError: r = 1", "1"},
      {"try: from elsewhere import a; r = 1\nexcept ImportError: r = None", "1"},
      {"with u(): [][0]; a = 1\nr = a", "?"},
      {"r = any(1 // i for i in [1, 0])", "True"},
  });
}

TEST(Guesses, ReachNatives) {
  expect({
      {"r = Native()\nif u: r.change()", "partial"},
      {"r = Native()\nfor i in u: r.change()", "partial"},
      {"r = Native()\nfor i in range(2):\n if u: continue\n r.change()", "partial"},
      {"if u: r = Native(); r.change()\nr.change()", "2 changes"},
      {"r = Native()\nalias = r if u else None", "0 changes"},
      {"r = Native()\nalias = r if u else None\nalias.change()", "partial"},
      {"r = Native()\n[r, 1][u].change()", "partial"},
      {"r = Native()\nr.change(*u)", "partial"},
      {"r = Native()\nlist(map(r.change, u))", "partial"},
      {"r = Native()\nlist(r.change() for i in range(2))", "2 changes"},
      {"r = Native()\nnext(r.change() for i in range(2))", "partial"},
  });
}

TEST(Guards, DoNotTaintWhatFollows) {
  expect({
      {"import sys\nr = Native()\nif not u: sys.exit(1)\nr.change()", "1 changes"},
      {"r = Native()\nif u: raise OSError()\nelse: r.change()", "1 changes"},
      {"def f():\n s = Native()\n if u: return\n s.change()\n raise_this = [][0]\nf()",
       "IndexError: list index out of range"},
      {"r = Native()\ndef f():\n s = Native()\n if u: return\n s.change()\n assert str(s) == '1 changes'\nf()",
       "0 changes"},
      {"r = Native()\ndef f():\n if u: return\n r.change()\nf()", "partial"},
      {"r = []\ndef f():\n if u: return\n r.append(1)\nf()", "?"},
  });
}

TEST(Escapes, FollowWhatIsHandedOver) {
  expect({
      {"r = 0\ndef items():\n global r\n yield 1\n r = 1\nu(items())", "?"},
      {"class A(u):\n field: int = None\n size = 4\na = A(field=1)\nr = [a.field, a.size]", "[?, 4]"},
      {"s = Native(); a = [{'k': s}]\nu(a)\nr = [s, a]", "[partial, ?]"},
      {"r = Native()\nu(lambda: r.change())", "partial"},
      {"r = Native()\ndef f():\n r = 1\n return r\nu(f)", "0 changes"},
      {"r = 1\ndef f():\n global r\n r = 2\nu(f)", "?"},
      {"r = Native()\nu.field = r", "partial"},
      {"r = Native()\nu(r.change() for i in range(2))", "partial"},
      {"import numpy as np, os\nr = [Native(), 1]\nprint(r); np.zeros(r).reshape(r); os.path.join(r)",
       "[0 changes, 1]"},
      {"a, b, c = [1], [2], [3]\ndef f(): b[0] = a[0]; c.clear()\nu(f)\nr = [a, b, c]", "[[1], ?, ?]"},
      {"from tqdm import tqdm\nr = Native()\nfor s in tqdm([r]): s.change()", "1 changes"},
      {"from tqdm.auto import trange\nbar = trange(3, desc='')\nbar.update()\n"
       "r = [i for i in bar]",
       "[0, 1, 2]"},
      {"import logging\nclass A: log = logging.getLogger()\nr = Native()\nA().log.info(r)", "0 changes"},
      {"r = 0\ntry: from local import *\nexcept ImportError: pass", "?"},
      {"r = 0\nfrom library import *", "0"},
      {"r = 0\nexec(open('settings').read())", "?"},
      {"r = 0\nglobals().update(u)", "?"},
      {"r = 0\nglobals()[u] = 1", "?"},
      {"r = 0\nglobals()['r'] += 2", "2"},
      {"from random import shuffle\nr = [1, 2]\nshuffle(r)", "?"},
  });
}

TEST(Inputs, AreUnknownWhereTheyAreNeeded) {
  const std::string head = "import argparse, os, sys\np = argparse.ArgumentParser()\n";
  const std::string parsed = head +
                             "p.add_argument('--n', type=int)\np.add_argument('--go', action='store_true')\n"
                             "a = p.parse_args()\nr = Native()\n";
  expect({
      {head + "p.add_argument('m')\np.add_argument('--n', required=True)\np.add_argument('--k', default=2)\n"
              "a = p.parse_args()\nr = [a.m, a.n is None, a.k]",
       "[?, ?, 2]"},
      {parsed + "r = [a.n * 2, [i for i in a.n], f'{a.n}' is None, {1: 2}.get(a.n) is None]", "[?, ?, ?, ?]"},
      {head + "m, n = sys.argv[1:]\nr = [m is None, sys.argv[1], os.environ['A'] is None, os.getenv('A') + 'x']",
       "[?, ?, ?, ?]"},
      {head + "p.add_argument('--n', default=1)\nr = [p.parse_args(x) for x in (['-h'], ['x'], ['--n'], [u])]",
       "[?, ?, ?, ?]"},
      {head + "p.add_argument('--n', default=1)\nu(p)\nr = p.parse_args()", "?"},
      {head + "p.add_argument('--n', default=1)\nsys.argv.append('--n=2')\nr = p.parse_args()", "?"},
      {head + "p.add_argument('--n', default=1)\na = p.parse_args()\nvars(a).update(u)\nr = a.n", "?"},
      {head + "s = p.add_subparsers()\nfor n in 1, 2: s.add_parser(str(n)).set_defaults(n=n, k=3)\n"
              "a = p.parse_args()\nr = [a.n, a.k, a.other]",
       "[?, 3, ?]"},
      {head + "if u: os.environ['A'] = '1'\nr = [os.getenv('A', '2'), os.getenv('B', '2')]", "[?, '2']"},
      {head + "os.environ[u] = '1'\nr = os.getenv('A', '2')", "?"},
      {parsed + "if len(sys.argv) < 2: sys.exit(1)\nr.change()", "1 changes"},
      {parsed + "if a.n is None: p.error('no n')\nif not a.go: raise ValueError()\nr.change()", "1 changes"},
      {parsed + "assert 'A' in os.environ and len(sys.argv) == 3\nr.change()", "1 changes"},
      {head + "p.add_argument('--n', default=[])\na = p.parse_args()\nassert a.n\nr = a.n[0]", "?"},
      {head + "p.add_argument('--n', default=1).default = 2\nr = p.parse_args().n", "2"},
      {head + "p.add_argument('--n', default='1').type = int\nr = p.parse_args().n", "?"},
      {parsed + "if a.n or a.go: r.change()", "0 changes"},
  });
}

TEST(Arrays, KeepTheirShapeToThemselves) {
  const std::string head = "import numpy as np\na = np.zeros((2, 3))\n";
  expect({
      {head + "x, y = a\nr = [a[0].shape, (a + a).shape, x.shape, a == None, np.zeros(u).shape]", "[?, ?, ?, ?, ?]"},
      {head + "b = a.copy()\na.shape = (6,)\nb.resize(1)\nr = [a.shape, b.shape]", "[?, ?]"},
      {head + "r = [np.random.rand().shape, np.prod([[1, 2]]), np.log2(0), np.mod(1, 0), np.max(a)]",
       "[?, ?, ?, ?, ?]"},
      {head + "a, b, c, d = [np.arange(3) for i in range(4)]\na[0] = 5\nb += 1\nc[1:][0] = 5\nnp.random.shuffle(d)\n"
              "r = [a[0], b[0], c[1], d[0], (np.arange(3) // 0)[0], (np.arange(3) / 2)[1]]",
       "[?, ?, ?, ?, ?, ?]"},
      {head + "r = [2, 3]\nnp.prod(r, axis=0)\nnp.zeros(r).tofile(r)", "[2, 3]"},
  });
}

TEST(Exceptions, SayWhatPythonSays) {
  expect({
      {"missing", "NameError: name 'missing' is not defined"},
      {"a, b = 1, 2, 3", "ValueError: too many values to unpack (expected 2)"},
      {"a, b, *c = [1]", "ValueError: not enough values to unpack (expected at least 2, got 1)"},
      {"def f(a, b, c): pass\nf()", "TypeError: f() missing 3 required positional arguments: 'a', 'b', and 'c'"},
      {"def f(a, b=1): pass\nf(1, 2, 3)", "TypeError: f() takes from 1 to 2 positional arguments but 3 were given"},
      {"Native().change(1, amount=2)", "TypeError: change() got multiple values for argument 'amount'"},
      {"Native().change(size=2)", "TypeError: change() got an unexpected keyword argument 'size'"},
      {"range(4 / 2)", "TypeError: 'float' object cannot be interpreted as an integer"},
      {"{'a': 1}['b']", "KeyError: 'b'"},
      {"assert 1 > 2, 'why'", "AssertionError: why"},
  });
}

TEST(Exceptions, CarryTheirPlaceStackAndPayload) {
  const Script script("def f():\n try: Native().change(refuse=123)\n except ValueError as e: raise e\nf()");
  ASSERT_TRUE(script.raised && script.raised->diagnostic);
  EXPECT_EQ(script.raised->diagnostic->rule, "refused");
  EXPECT_EQ(script.text(script.raised->origin), "123");
  ASSERT_EQ(script.raised->stack.size(), 1U);
  EXPECT_EQ(script.text(script.raised->stack.front().origin), "f()");
}

TEST(Host, HearsOfAssertionsAndCalls) {
  const Script script("def f(): assert 1\ndef g(): pass\nf()\nassert u\nif u: assert 1 > 2\nassert 1 > 2");
  const decltype(script.assertions) expected = {
      {1, Outcome::Held}, {4, Outcome::Undecided}, {5, Outcome::Undecided}, {6, Outcome::Failed}};
  EXPECT_EQ(script.assertions, expected);
  EXPECT_EQ(script.called, std::vector<std::string>{"f"});
}

TEST(Host, HearsOfNoFailureThatAnUnseenExceptionMayHaveSkipped) {
  for (const char* text : {"try: u(); assert 1 > 2\nexcept OSError: pass", "with u(): assert 1 > 2"}) {
    const Script script(text);
    ASSERT_EQ(script.assertions.size(), 1U);
    EXPECT_EQ(script.assertions.front().second, Outcome::Undecided);
    EXPECT_FALSE(script.raised);
  }
}

TEST(Host, BuildsSymbolicValuesAndLearnsTargets) {
  expect({
      {"a = Symbol('a')\nr = [0 <= a < 4, not a or 1 - a or 2, 1 if a else 2, True and a]",
       "[and(ge(a 0) lt(a 4)), or(or(not(a) sub(1 a)) 2), if(a 1 2), a]"},
      {"outer, inner = Native().change()\nr = [outer, inner]", "['outer', 'inner']"},
  });
}

TEST(BrokenStatements, SpoilOnlyWhatTheyMention) {
  expect({
      {"import math\ns = alias = Native()\nt = Native()\na = s.change(math 1)\nr = [a, alias, t, math.floor(1.5)]",
       "[?, partial, 0 changes, 1]"},
      {"def f():\n return 1 1\nr = f().size", "?"},
  });
}

TEST(Limits, AbandonIdleLoops) {
  expect({
      {"s = Native(); k = 5; n = 0\nfor i in range(1024):\n for j in range(1024):\n  for l in range(1024): u[i] += 1; "
       "n += 1\n"
       "s.change()\nr = [s, k, n]",
       "[1 changes, 5, ?]"},
      {"r = Native()\nfor i in range(3):\n r.change()\n for j in range(10**9): pass", "3 changes"},
      {"r = Native()\nfor i in range(3000): r.change()", "3000 changes"},
      {"r = Native()\nfor i in range(10**9):\n if i == 10**8: r.change()", "partial"},
      {"r = [sum(range(10**15)), 0.5 in range(10**15), all(range(1, 10**15))]", "[?, ?, ?]"},
  });
}

TEST(Library, LeavesUnknownWhatAnEnumerationMayDoOtherwise) {
  expect({
      {"import enum\nclass A(str, enum.Enum): X = 'x'\nr = [f'{A.X}', f'{A.X:>4}', '%s' % A.X]", "[?, ?, ?]"},
      {"import enum\nclass A(str, enum.Enum): X = 1\nr = A.X", "?"},
      {"import enum\nclass A(enum.IntEnum):\n X = 1\n def __add__(self, other): return 0\nr = A.X + 1", "?"},
  });
}

TEST(Library, LosesADequeThatChangesUnseen) {
  expect({
      {"from collections import deque\na, b, c, d = [deque([1, 2]) for i in range(4)]\n"
       "if u: a.pop()\nb.rotate()\ne = c\ne += [1]\nd.extend(u)\nr = [a[0], b[0], len(c), len(d)]",
       "[?, ?, ?, ?]"},
      {"from collections import deque\ns = Native()\nu(deque([s]))\nr = s", "partial"},
  });
}

TEST(Library, LeavesOtherJsonUnknown) {
  expect({
      {"import json\nr = [json.loads(s) for s in ['', '01', '[1,]', '{1: 2}', '\"a', '\"\\\\', '1.', 'NaN', u]]",
       "[?, ?, ?, ?, ?, ?, ?, ?, ?]"},
      {"import json\na = []\na.append(a)\nr = [json.dumps(v) for v in [a, [u], {1}, '\\x7f', {(): 1}]]",
       "[?, ?, ?, ?, ?]"},
      {"import json\nr = [[1], Native()]\nu(json.dumps(r, indent=2))\nr = r[0]", "[1]"},
  });
}

TEST(Library, LeavesOptionsUnknownThatMayBeGiven) {
  expect({
      {"import optparse\np = optparse.OptionParser()\np.add_option('-n', default=1)\nr = p.parse_args(['-n2'])[0].n",
       "?"},
      {"from absl import flags\nflags.DEFINE_integer('n', 1, '')\nflags.FLAGS(['a', '--n=2'])\nr = flags.FLAGS.n", "?"},
      {"from absl import flags\nflags.set_default(flags.DEFINE_integer('n', 1, ''), 2)\nr = flags.FLAGS.n", "?"},
      {"import click\nr = 0\n@click.command()\n@click.option('-n', default=1, callback=u)\n"
       "def f(n):\n global r\n r = n\ntry: f()\nexcept SystemExit: pass",
       "?"},
      {"import click\n@click.command()\n@click.option('-n', default=1)\ndef f(context, n): pass\nr = f()", "?"},
  });
}

TEST(Library, LeavesAParserOfItsOwnUnknown) {
  expect({
      {"import argparse\nclass P(argparse.ArgumentParser):\n def parse_known_args(self, *a): return u\n"
       "p = P()\np.add_argument('-n', default=1)\nr = p.parse_args().n",
       "?"},
  });
}

TEST(Limits, AreNamed) {
  const std::string deep = "calls or values nest more than 1500 levels deep";
  const std::string large = "a value has more than 1048576 elements";
  expect({
      {"[1] * 10**11", large},
      {"s = 'a'\nwhile True: s += s", large},
      {"f'{1:2000000000}'", large},
      {"{('a' * 10**6,) * 10**6: 1}", large},
      {"while True: pass", "a loop never ends"},
      {"def f(): f()\nf()", deep},
      {"def f():\n for i in [1]:\n  try:\n   if u or 1: [list(f() for j in [1]) for k in [1]]\n  finally: pass\nf()",
       "unbound"},
      {"def f(): return sorted([1], key=lambda x: list(f() for j in [1]))\nf()", deep},
      {"class A:\n def __getattr__(self, name): return self.other\nA().x", deep},
      {"a = []; a.append(a); repr(a)", deep},
      {"a = []; a.append(a); b = []; b.append(b); a == b", deep},
  });
  expect({{"s = Native()\nwhile True: s.change()", "evaluation takes more than 9000 steps"}}, {.steps = 9000});
  expect({{"a = [[0] * 1000 for i in range(99)]", "values take more than 500000 bytes"}}, {.bytes = 500000});
  const std::string head = "import argparse, itertools\nlists, words = [[0] * 1000] * 999, ['-' * 1000] * 999\n";
  for (const char* copying : {"itertools.product(*lists)", "argparse.ArgumentParser().add_argument(*words)"}) {
    expect({{head + copying, "values take more than 500000 bytes"}}, {.bytes = 500000});
  }
  expect({{"r = len(next(zip(*[[0] * 10**6] * 10**5)))", "100000"}});
  expect({{"a = ()\nfor i in range(30000): a = (a,)\nu(a)\nr = len(a)", "1"}}, {.idle_loop_steps = 1000000});
}

}  // namespace
}  // namespace heddle::python
