#include "tests/codegen/programs.h"

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <gtest/gtest.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"

namespace heddle::codegen::test {

ir::Type type(std::string_view name) { return ir::parse_type(name).value(); }

Buffer buffer(std::string name, ir::Type type, std::vector<Expr> shape, std::string scope) {
  return Buffer({.name = std::move(name), .type = type, .shape = std::move(shape), .scope = std::move(scope)});
}

Expr at(const Buffer& buffer, const Expr& index) { return ir::load(buffer, std::array{index}, kHere); }

Stmt set(const Buffer& buffer, const Expr& index, const Expr& value) {
  return ir::Store{buffer, {index}, value, kHere};
}

Stmt loop(const Var& var, const Expr& extent, Stmt body) {
  return ir::For{.var = var, .range = range_to(extent), .body = std::move(body), .origin = kHere};
}

Expr intrinsic(const std::string& name, const std::vector<Expr>& arguments) {
  const ir::Type first = arguments[0].type();
  return ir::call(name, name.starts_with("is") ? ir::kBool.with_lanes(first.lanes) : first, arguments, kHere);
}

Pair threads(const std::vector<Buffer>& buffers, const Var& i, const Expr& count, const Stmt& body) {
  Pair pair{{.name = "f", .body = loop(i, count, body)}, {.name = "f"}};
  for (const Buffer& buffer : buffers) {
    pair.function.params.push_back({Var(buffer->name + "_handle", ir::kHandle), buffer});
    pair.program.arguments.push_back({pair.function.params.back(), buffer});
  }
  pair.program.scalars = ir::sizes_of(pair.function);
  lower::Kernel kernel{
      .name = "f_kernel", .buffers = buffers, .scalars = pair.program.scalars, .body = body, .bound = true};
  kernel.block[0] = {i, count};
  pair.program.kernels = {kernel};
  return pair;
}

Pair two_stages() {
  const Var n("n");
  const Var i("i");
  const Var block("block");
  const Var thread("thread");
  const Buffer x = buffer("X", ir::kFloat32, {n * 4});
  const Buffer y = buffer("Y", ir::kFloat32, {n * 4});
  const Buffer middle = buffer("middle", ir::kFloat32, {n * 4});
  const Buffer tile = buffer("tile", ir::kFloat32, {128}, "shared.dyn");
  const auto lanes = [](const Expr& vector) { return ramp(vector * 4, 1, 4); };
  const auto if_inside = [&](const Expr& own, Stmt body) { return guarded(lt(block * 32 + own, n), std::move(body)); };
  Pair pair = threads({x, y}, i, n * 4, set(y, i, at(x, i) + 1));
  pair.program.name = "two_stages";
  pair.program.workspace = {middle};
  const Expr own = lanes(block * 32 + thread);
  const Expr other = 31 - thread;
  lower::Kernel first{.name = "first", .buffers = {x, middle}, .scalars = {n}, .bound = true};
  first.block[0] = {thread, 32};
  lower::Kernel second = first;
  first.grid[0] = second.grid[1] = {block, ceil_div(n, 32)};
  first.body = if_inside(thread, set(middle, own, at(x, own) + 1));
  second.name = "second";
  second.buffers = {y, middle};
  second.shared = {tile};
  second.body =
      ir::sequence({if_inside(thread, set(tile, lanes(thread), at(middle, own))), ir::Barrier{.origin = kHere},
                    if_inside(other, set(y, lanes(block * 32 + other), at(tile, lanes(other))))});
  pair.program.kernels = {first, second};
  return pair;
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "nothing was refused";
}

Folder::Folder() : path_(testing::TempDir() + "heddle-XXXXXX") { EXPECT_NE(mkdtemp(path_.data()), nullptr); }

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Folder::write(const std::string& name, const std::string& bytes) const {
  const std::filesystem::path file = path_ + "/" + name;
  create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
}

std::string Folder::shell(const std::string& command) const {
  const int status = std::system(concat("cd '", path_, "' && (", command, ") > output 2>&1").c_str());
  std::ostringstream output;
  output << std::ifstream(path_ + "/output").rdbuf();
  EXPECT_EQ(status, 0) << command << '\n' << output.str();
  return output.str();
}

Build build_source(const lower::Program& program) { return build(program, {{"sm_80"}, {.loader_path = false}}); }

void expect_compiles(const lower::Program& program, std::string* ptx) {
  const Build built = build(program, {.archs = {"sm_80"}});
  if (built.status == Build::Status::NoCompiler) GTEST_SKIP() << built.message;
  ASSERT_EQ(built.status, Build::Status::Built) << built.message;
  EXPECT_TRUE(built.files.back().bytes.starts_with("\177ELF"));
  if (ptx != nullptr) *ptx = built.files[3].bytes;
}

}  // namespace heddle::codegen::test
