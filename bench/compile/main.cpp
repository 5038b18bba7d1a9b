// What a pool costs a build: time, beyond that of the standard headers that it includes, and code.
#include <cstdlib>
#include <fstream>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/measure.hpp"
#include "support/process.hpp"

namespace bench {
namespace {

void compile(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {BENCH_COMPILER, "-std=c++20", "-I", BENCH_INCLUDE});
  process{arguments}.finish();
}

/// The `#include <...>` lines that the preprocessor obeys inside lendpool's own headers.
std::set<std::string> standard_includes(const std::string& program) {
  const std::string path = BENCH_SCRATCH "/program.ii";
  compile({"-E", "-dI", program, "-o", path});
  std::ifstream preprocessed{path};
  std::set<std::string> includes;
  bool in_lendpool = false;
  for (std::string line; std::getline(preprocessed, line);) {
    if (line.starts_with("# ")) {
      in_lendpool = line.find("\"" BENCH_INCLUDE "/") != std::string::npos;
    } else if (in_lendpool && line.starts_with("#include <") &&
               !line.starts_with("#include <lendpool/")) {
      includes.insert(line);
    }
  }
  if (includes.empty()) throw std::runtime_error("found no standard headers in " + path);
  return includes;
}

std::string write_baseline(const std::string& program) {
  std::string path = BENCH_SCRATCH "/standard_headers.cpp";
  std::ofstream source{path};
  for (const std::string& line : standard_includes(program)) source << line << '\n';
  source << "int main() {}" << std::endl;
  if (!source) throw std::runtime_error("cannot write " + path);
  return path;
}

contender compiling(const std::string& name, const std::string& source, const std::string& level) {
  const std::string output = BENCH_SCRATCH "/compiled.o";
  return {name, [=] {
            const auto build = [&] { compile({level, "-c", source, "-o", output}); };
            return std::vector{time_of(build).count()};
          }};
}

/// The "text" that `size` reports for the linked program: its code, constants and unwinding tables.
double kilobytes_of_code(const std::string& source) {
  const std::string program = BENCH_SCRATCH "/linked";
  compile({"-Os", "-pthread", source, "-o", program});
  process size{{"size", program}};
  size.read_line();  // The headings.
  const double bytes = std::stod(size.read_line());
  size.finish();
  return bytes / 1000;
}

void rows(report& out) {
  // Where the compiler is a link to ccache, a repeated compile would take no time.
  setenv("CCACHE_DISABLE", "1", 1);
  const auto row = [&](const std::string& name, const char* source, const char* level) {
    if (!out.wants(name)) return;
    const contender baseline =
        compiling("its standard headers alone", write_baseline(source), level);
    out.add({name,
             "seconds",
             medians(out, {compiling("lendpool", source, level), baseline})[0],
             {{bound::at_most, 3, {baseline.name}}}});
  };
  const char* const uses_object_pool = BENCH_SOURCES "/uses_object_pool.cpp";
  row("compile a small program at -O0", BENCH_SOURCES "/uses_pool.cpp", "-O0");
  row("compile a small program at -O2", BENCH_SOURCES "/uses_pool.cpp", "-O2");
  row("compile a file that only borrows at -O2", BENCH_SOURCES "/only_borrows.cpp", "-O2");
  row("compile a minimal object_pool program at -O2", uses_object_pool, "-O2");

  if (const char* name = "code of a minimal object_pool program at -Os"; out.wants(name)) {
    out.add(
        {name, "kB", {{"lendpool", kilobytes_of_code(uses_object_pool)}}, {{bound::at_most, 35}}});
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_suite("compile", argc, argv, bench::rows); }
