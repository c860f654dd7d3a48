#include "analysis/script/tvm/entries.h"

#include <array>
#include <set>
#include <unordered_map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/contain.h"
#include "analysis/base/text.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/syntax/names.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/arguments.h"
#include "analysis/script/tvm/assumptions.h"
#include "analysis/script/tvm/invocation.h"
#include "analysis/script/tvm/mentions.h"
#include "analysis/script/tvm/schedule.h"
#include "analysis/script/tvm/testing.h"
#include "analysis/script/tvm/wants.h"

namespace heddle::tvm {
namespace {

/// Each entry has its own allowance of steps. After so many have used theirs up, the others are not run.
constexpr int kMaxExhausted = 3;
constexpr size_t kMaxEntries = 4096;

/// The names by which a function shows that it may make a schedule or a kernel.
constexpr std::array kMakers =
    std::to_array<std::string_view>({"Schedule", "prim_func", "ir_module", "build", "compile", "from_source",
                                     "create_prim_func", "create_schedule", "tune_tir"});

/// The words of a text, as far as they could be names.
std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_letter)) != text.end();) {
    const auto* const end = std::find_if_not(at, text.end(), is_letter);
    words.emplace_back(at, static_cast<size_t>(end - at));
    at = end;
  }
  return words;
}

/// The functions of an imported file are its own entries, not the importer's.
bool is_imported(const python::Function& function) { return function.origin().file != 0; }

/// The `unittest.TestCase` whose body defines the function, or null.
python::Class* test_case_of(const python::Function& function) {
  if (function.scope().kind() != python::Scope::Kind::Class) return nullptr;
  auto* type = function.scope().find("__class__").value_or(Value()).as<python::Class>();
  return type != nullptr && python::is_test_case(*type) ? type : nullptr;
}

bool is_test(const python::Function& function) {
  return function.name().starts_with(test_case_of(function) != nullptr ? "test" : "test_") &&
         function.scope().kind() != python::Scope::Kind::Function &&
         !has_mark(function.decorators, Mark::Kind::Fixture);
}

constexpr auto kRunHooks = std::to_array<std::string_view>({"run", "__call__", "__test__", "__unittest_skip__"});

/// Whether unittest surely runs the test on an instance of this very class, with nothing patched.
bool runs_as_written(const python::Function& test, const python::Class& type) {
  const auto is_mark = [](Value decorator) {
    return decorator.as<Mark>() != nullptr || (decorator.unknown() != nullptr && decorator.unknown()->only_reads);
  };
  const auto is_known = [&](const python::Class* each) {
    const auto changes_the_run = [&](const python::Table::Entry& member) {
      const auto* method = member.value.as<python::Function>();
      return member.name.starts_with("setup_") || is_one_of(member.name, kRunHooks) ||
             (member.name == "__init__" && (method == nullptr || method->parameters().size() > 2)) ||
             (each != &type && member.name.starts_with("test")) ||
             (method != nullptr && has_mark(method->decorators, Mark::Kind::Fixture));
    };
    return each->definition == nullptr ||
           (each->definition->decorators.empty() && llvm::none_of(each->members(), changes_the_run));
  };
  const bool is_found = test.scope().module().find(type.name()).value_or(Value()).as<python::Class>() == &type;
  return is_found && python::is_leaf_test_case(type) && llvm::all_of(type.lineage(), is_known) &&
         test.parameters().size() == 1 && llvm::all_of(test.decorators, is_mark);
}

class Entries {
 public:
  explicit Entries(Run& run) : run_(run) {}

  void run_module(const syntax::Module& module, python::Importer* importer) {
    python::Scope& scope = run_.vm.make_module("__main__");
    if (importer != nullptr) importer->attach(run_.vm, scope);
    run_.begin_entry("<module>", {});
    const bool ended = evaluate([&] {
      import_commented(module, scope);
      run_.vm.execute(module.body, scope);
    });
    if (!ended) scope.opened_by = run_.vm.make<Unknown>("the module did not run to its end", Origin());
    run_.end_entry();
    run_.footprint.ends = ended;
    if (!ended) run_.footprint.writes.emplace("names");
    run_.footprint.is_open = scope.opened_by != nullptr;
    add_load(run_.vm.runtime().steps, run_.vm.limits().steps);
    add_load(run_.vm.runtime().bytes, run_.vm.limits().bytes);
    for (const python::Function* function : run_.functions) {
      if (run_.called.contains(function->definition()) || is_imported(*function)) continue;
      run_.footprint.uncalled.push_back(function->origin());
    }
  }

  void run_tests() {
    std::vector<python::Function*> tests = run_.functions;
    std::erase_if(tests, [](const python::Function* each) { return !is_test(*each) || is_imported(*each); });
    // Those of a test case run in order of name.
    for (auto first = tests.begin(); first != tests.end();) {
      const python::Class* type = test_case_of(**first);
      const auto end = std::find_if(first, tests.end(), [&](const auto* each) { return test_case_of(*each) != type; });
      const auto is_before = [](const auto* one, const auto* other) { return one->name() < other->name(); };
      if (type != nullptr) std::stable_sort(first, end, is_before);
      first = end;
    }
    for (python::Function* test : tests) run_function(*test);
  }

  /// Running a function may define more of them, and call others, which are then no entries.
  void run_uncalled() {
    for (size_t done = 0; done < run_.functions.size();) {
      const std::vector<python::Function*> batch(run_.functions.begin() + static_cast<ptrdiff_t>(done),
                                                 run_.functions.end());
      done = run_.functions.size();
      for (python::Function* function : makers_among(batch)) {
        if (!run_.called.contains(function->definition())) run_function(*function);
      }
      // What the user gives values is meant to be checked with them, unless it has had others.
      for (python::Function* function : batch) {
        const bool was_run = llvm::is_contained(run_.footprint.entered, function->origin()) ||
                             run_.called_with_values.contains(function->definition());
        if (!was_run && run_.assumptions->are_above(*function)) run_function(*function);
      }
    }
  }

  void finish() {
    add_load(count_, kMaxEntries);
    add_load(exhausted_, kMaxExhausted);
    // What was never run would have been, had it mentioned a maker.
    for (const python::Function* function : run_.functions) {
      const bool was_run = run_.called.contains(function->definition()) ||
                           llvm::is_contained(run_.footprint.entered, function->origin());
      if (was_run || is_imported(*function)) continue;
      const std::string text = syntax::normal_names(run_.source.text(function->origin()));
      for (const std::string_view word : words_of(text)) run_.footprint.reads.insert(concat("maker ", word));
    }
  }

 private:
  void add_load(uint64_t used, uint64_t limit) {
    run_.footprint.load = std::max(run_.footprint.load, static_cast<double>(used) / static_cast<double>(limit));
  }

  /// TVM prints a program with its imports as comments. In a file that imports nothing else, they count.
  void import_commented(const syntax::Module& module, python::Scope& scope) {
    static constexpr std::string_view kStart = "# from tvm.script import ";
    const auto is_import = [](const syntax::Stmt* stmt) {
      return stmt->as<syntax::Import>() != nullptr || stmt->as<syntax::ImportFrom>() != nullptr;
    };
    if (module.body.empty() || std::any_of(module.body.begin(), module.body.end(), is_import)) return;
    for (uint32_t number = 1; number < run_.source.position(module.body[0]->origin.begin).line; ++number) {
      const std::string_view line = run_.source.line(number);
      if (!line.starts_with(kStart)) continue;
      const std::vector<std::string_view> words = words_of(line.substr(kStart.size()));
      if (words.size() != 3 || words[1] != "as") continue;
      scope.set(run_.vm, std::string(words[2]), run_.vm.import_module(concat("tvm.script.", words[0])));
    }
  }

  /// The functions that mention a maker, or a function that does. Each comes before those that it mentions.
  std::vector<python::Function*> makers_among(const std::vector<python::Function*>& functions) {
    std::unordered_map<std::string_view, std::vector<size_t>> mentioned_by;
    std::vector<size_t> seeds;
    std::vector<std::string> texts(functions.size());
    for (size_t i = 0; i < functions.size(); ++i) {
      texts[i] = syntax::normal_names(run_.text(functions[i]->definition()->origin));
      const std::vector<std::string_view> words = words_of(texts[i]);
      const std::unordered_set<std::string_view> distinct(words.begin(), words.end());
      for (const std::string_view word : distinct) mentioned_by[word].push_back(i);
      if (makes_directly(*functions[i], distinct)) seeds.push_back(i);
    }
    // A walk from callee to caller, which lists each function once all its callers are listed.
    std::vector<python::Function*> order;
    std::vector<bool> seen(functions.size());
    std::vector<std::pair<size_t, size_t>> path;
    for (const size_t seed : seeds) {
      if (!seen[seed]) path.emplace_back(seed, 0);
      seen[seed] = true;
      while (!path.empty()) {
        const size_t callee = path.back().first;
        const std::vector<size_t>& callers = mentioned_by[functions[callee]->definition()->name.text];
        if (const size_t next = path.back().second++; next >= callers.size()) {
          order.push_back(functions[callee]);
          path.pop_back();
        } else if (!seen[callers[next]]) {
          seen[callers[next]] = true;
          path.emplace_back(callers[next], 0);
        }
      }
    }
    for (const python::Function* maker : order) {
      if (!is_imported(*maker)) run_.footprint.writes.insert("maker " + maker->name());
    }
    std::erase_if(order, [](const python::Function* function) { return is_test(*function) || is_imported(*function); });
    return order;
  }

  static bool makes_directly(const python::Function& function, const std::unordered_set<std::string_view>& words) {
    if (std::any_of(words.begin(), words.end(), only_schedules_have)) return true;
    bool reaches_tvm = words.contains("tvm");
    for (const Value value : function.captured()) {
      const auto* api = value.as<Api>();
      reaches_tvm |= api != nullptr || (value.unknown() != nullptr && value.unknown()->path.starts_with("tvm"));
      if (api != nullptr && is_one_of(api->meaning().substr(api->meaning().rfind('.') + 1), kMakers)) return true;
    }
    const auto is_mentioned = [&](std::string_view maker) { return words.contains(maker); };
    return words.contains("create_schedule") ||
           (reaches_tvm && std::any_of(kMakers.begin(), kMakers.end(), is_mentioned));
  }

  void run_function(python::Function& function) {
    const syntax::Identifier& name = function.definition()->name;
    run_.footprint.entered.push_back(function.origin());
    run_.footprint.reads.emplace("names");
    run_.vm.reset_counts();
    ParameterSets all = parameter_sets(run_, function);
    for (ParameterSet& set : all.sets) {
      run_.begin_entry(set.id.empty() ? name.text : concat(name.text, "[", set.id, "]"), name.origin);
      const bool is_over_limit = exhausted_ >= kMaxExhausted || ++count_ > kMaxEntries;
      if (set.skipped || is_over_limit) {
        pass_over(quote(name.text),
                  is_over_limit ? "the file takes too much work" : "it is marked to be skipped or to fail");
      } else {
        evaluate([&] {
          run_.wants->resume(function);
          python::Class* type = is_test(function) ? test_case_of(function) : nullptr;
          if (open_case_ != nullptr && open_case_ != type) {
            run_.vm.call(python::get_attribute(run_.vm, std::exchange(open_case_, nullptr), "tearDownClass"));
          }
          if (type != nullptr && runs_as_written(function, *type)) return run_in_case(function, *type, set);
          call_with(run_, function, set);
        });
      }
      if (all.truncated && &set == &all.sets.back())
        pass_over("the rest of this test", "it has too many parameter sets");
      run_.end_entry();
      if (!is_test(function)) run_.drop_entry_if_idle();
      if (is_over_limit) break;
    }
  }

  void run_in_case(python::Function& test, python::Class& type, ParameterSet& set) {
    Interpreter& vm = run_.vm;
    const auto call_method = [&](Value owner, const char* name) { vm.call(python::get_attribute(vm, owner, name)); };
    python::Scope& module = test.scope().module();
    if (const std::optional<Value> set_up = module.find("setUpModule"); set_up && !prepared_.contains(&module)) {
      vm.call(*set_up);
      prepared_.insert(&module);
    }
    if (open_case_ != &type) call_method(&type, "setUpClass");
    open_case_ = &type;
    const Value self = vm.call(&type, {vm.string(test.name())});
    set.values[test.parameters()[0].name.text] = self;
    call_method(self, "setUp");
    try {
      call_with(run_, test, set);
    } catch (const python::Exception&) {
      call_method(self, "tearDown");
      throw;
    }
    call_method(self, "tearDown");
  }

  void pass_over(std::string_view what, std::string reason) {
    run_.not_analyzed(what, *run_.vm.make<Unknown>(std::move(reason), run_.entry().origin));
  }

  /// Whether the body ran to its end.
  bool evaluate(llvm::function_ref<void()> body) {
    try {
      body();
      return true;
    } catch (const python::Exception& exception) {
      run_.vm.reset_counts();
      if (exception.type == "SystemExit") return false;
      Unknown* cause = run_.report_uncaught(exception);
      // Where one of TVM's errors escapes a `try`, the schedule is left in the middle of its way.
      if (exception.diagnostic || run_.entry().status != Status::Raises) run_.stop_schedules(*cause);
    } catch (const LimitExceeded& limit) {
      ++exhausted_;
      run_.vm.reset_counts();
      Unknown* cause = run_.limit_passed(limit);
      run_.not_analyzed(concat("the rest of ", run_.entry().name), *cause);
      run_.stop_schedules(*cause);
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception&) {
      run_.vm.reset_counts();
      run_.report(internal_error(concat("the rest of ", run_.entry().name), describe_exception(), run_.entry().origin));
      Unknown* cause = run_.vm.make<Unknown>("Heddle failed", run_.entry().origin);
      run_.not_analyzed(concat("the rest of ", run_.entry().name), *cause);
      run_.stop_schedules(*cause);
    }
    return false;
  }

  Run& run_;
  std::set<const python::Object*> prepared_;  ///< The modules whose set-up has run to its end.
  python::Class* open_case_ = nullptr;        ///< The class that has been set up, and not torn down.
  int exhausted_ = 0;
  size_t count_ = 0;
};

}  // namespace

void run_entries(Run& run, const syntax::Module& module, python::Importer* importer) {
  Entries entries(run);
  entries.run_module(module, importer);
  entries.run_tests();
  entries.run_uncalled();
  entries.finish();
}

void run_module(Run& run, const syntax::Module& module, python::Importer* importer) {
  Entries(run).run_module(module, importer);
}

}  // namespace heddle::tvm
