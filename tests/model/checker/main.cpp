// Usage: model [--effort N] [--only TEXT] [--weaken]
// Searches each scenario. Effort multiplies the random runs, and from 10 up adds a preemption.
// With --weaken, it then weakens each memory order in turn, and drops each fence and each write
// that guards a shard. A search must fail for every one.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <tuple>

#include "machine.hpp"

namespace model {
namespace {

namespace fs = std::filesystem;

/// Shared with the processes that search.
struct findings {
  site sites[1024];
  verdict last;
};
findings* found = nullptr;
std::uint64_t scenario_bit = 0;
weakening active;
unsigned effort = 1;
std::uint64_t total_runs = 0;

verdict search_apart(std::size_t index, const search& how, const weakening& weakened = {}) {
  std::fflush(stdout);
  found->last = {false, 0, "the search crashed"};
  const pid_t child = fork();
  if (child == 0) {
    scenario_bit = weakened.where ? 0 : std::uint64_t{1} << index;
    active = weakened;
    found->last = explore(scenarios()[index], how);
    std::fflush(stdout);
    _exit(0);
  }
  if (child < 0 || waitpid(child, nullptr, 0) != child) throw std::runtime_error{"cannot fork"};
  return found->last;
}

bool check(std::size_t index) {
  const scenario& s = scenarios()[index];
  std::printf("%s\n", s.name);
  const auto passes = [&](const search& how, const std::string& kind) {
    const verdict v = search_apart(index, how);
    total_runs += v.runs;
    std::printf("  %9" PRIu64 " %s%s%s\n", v.runs, kind.c_str(),
                v.passed ? "" : ": FAILED: ", v.why);
    return v.passed;
  };
  if (!passes({std::uint64_t{s.random_runs} * effort, 0, true}, "random runs")) return false;
  const unsigned bound = s.preemptions + (effort >= 10 ? 1 : 0);
  return s.preemptions == 0 ||
         passes({0, bound, true}, "runs: all with up to " + std::to_string(bound) + " preemptions");
}

std::string name_of(std::memory_order order) {
  constexpr const char* names[] = {"relaxed", "consume", "acquire",
                                   "release", "acq_rel", "seq_cst"};
  return names[static_cast<int>(order)];
}

std::string function_of(const site& s) { return {s.at.function, std::strcspn(s.at.function, "<")}; }

std::string describe(const weakening& w) {
  constexpr const char* kinds[] = {"load", "store", "modify", "light fence", "heavy fence"};
  const site& s = *w.where;
  return fs::path{s.at.file}.filename().string() + " " + function_of(s) + ": " +
         kinds[static_cast<int>(s.kind)] + " " +
         (w.dropped ? "dropped" : name_of(s.order) + " to " + name_of(w.order));
}

/// Whether the site writes a shard's flag, or a part of a `bias_record`.
bool guards_a_shard(const site& s) {
  const fs::path header = fs::path{s.at.file}.filename();
  return s.kind != operation::load && (header == "shard.hpp" || header == "bias_record.hpp");
}

/// The orders one step weaker, and relaxed order. A fence, or a write that guards a shard, is lost.
std::vector<weakening> weakenings_of(const site& s) {
  using enum std::memory_order;
  if (s.kind == operation::light_fence || s.kind == operation::heavy_fence) {
    return {{&s, s.order, true}};
  }
  std::vector<weakening> all;
  if (s.order == acq_rel) all = {{&s, acquire}, {&s, release}};
  if (s.order == seq_cst) {
    all = {{&s, s.kind == operation::load    ? acquire
                : s.kind == operation::store ? release
                                             : acq_rel}};
  }
  if (s.order != relaxed) all.push_back({&s, relaxed});
  if (guards_a_shard(s)) all.push_back({&s, s.order, true});
  return all;
}

void print_result(const char* result, const weakening& w, const std::string& detail) {
  std::printf("%-9s %s (line %u)\n            %s\n", result, describe(w).c_str(), w.where->at.line,
              detail.c_str());
}

/// Tries short searches first, in every scenario that reaches the site.
bool is_caught(const weakening& w) {
  constexpr std::uint64_t most_effort = 16;
  for (std::uint64_t sixty_fourths = 1; sixty_fourths <= 64 * most_effort; sixty_fourths *= 4) {
    for (std::size_t i = 0; i < scenarios().size(); ++i) {
      if ((w.where->reached_by >> i & 1) == 0) continue;
      const verdict v = search_apart(i, {scenarios()[i].random_runs * sixty_fourths / 64 + 1}, w);
      // A crash may be the checker's own.
      if (v.passed || v.runs == 0 || std::strstr(v.why, too_many_threads)) continue;
      print_result("caught", w,
                   v.why + (", in run " + std::to_string(v.runs)) + " of " + scenarios()[i].name);
      return true;
    }
  }
  print_result("FAILED", w, "nothing catches it: write a scenario, or weaken the code");
  return false;
}

/// The headers all of whose orders must be reached and weakened.
std::vector<fs::path> covered_headers() {
  const fs::path detail = fs::path{LENDPOOL_INCLUDE_DIR} / "lendpool/detail";
  std::vector<fs::path> all{fs::directory_iterator{detail / "tasks"}, fs::directory_iterator{}};
  all.insert(all.end(), fs::directory_iterator{detail / "future"}, fs::directory_iterator{});
  all.insert(all.end(), fs::directory_iterator{detail / "cache"}, fs::directory_iterator{});
  for (const char* one :
       {"platform/wakeup.hpp", "support/ref_counted.hpp", "support/spin_lock.hpp"}) {
    all.push_back(detail / one);
  }
  std::sort(all.begin(), all.end());
  return all;
}

std::vector<const site*> sites_in(const fs::path& header) {
  std::vector<const site*> all;
  for (const site& s : found->sites) {
    if (s.reached_by != 0 && fs::equivalent(s.at.file, header)) all.push_back(&s);
  }
  std::sort(all.begin(), all.end(), [](const site* a, const site* b) {
    return std::tie(a->at.line, a->at.column, a->order) <
           std::tie(b->at.line, b->at.column, b->order);
  });
  return all;
}

/// Compares the orders and fences in the header's text with those that ran.
bool all_reached(const fs::path& header, const std::vector<const site*>& sites) {
  std::ptrdiff_t written = 0;
  std::ifstream text{header};
  for (std::string line; std::getline(text, line);) {
    for (const char* mark :
         {"order_acq", "order_release", "order_seq_cst", " light_fence()", "!heavy_fence()"}) {
      for (std::size_t at = 0; (at = line.find(mark, at)) != std::string::npos; ++at) ++written;
    }
  }
  const auto reached = std::count_if(sites.begin(), sites.end(), [](const site* s) {
    return s->order != std::memory_order_relaxed;
  });
  if (reached == written) return true;
  std::printf("FAILED    %s has %td orders and fences, and the scenarios reach %td, on lines",
              header.filename().c_str(), written, reached);
  for (const site* s : sites) {
    if (s->order != std::memory_order_relaxed) std::printf(" %u", s->at.line);
  }
  std::printf("\n");
  return false;
}

bool weaken_all() {
  unsigned tried = 0, caught = 0, unreached = 0;
  for (const fs::path& header : covered_headers()) {
    const std::vector<const site*> sites = sites_in(header);
    if (!all_reached(header, sites)) ++unreached;
    for (const site* s : sites) {
      for (const weakening& w : weakenings_of(*s)) {
        ++tried;
        if (is_caught(w)) ++caught;
      }
    }
  }
  std::printf("%u of %u weakenings caught\n", caught, tried);
  return caught == tried && unreached == 0;
}

}  // namespace

scenario::scenario(const char* name, unsigned random_runs, unsigned preemptions, void (*body)())
    : name(name), random_runs(random_runs), preemptions(preemptions), body(body) {
  scenarios().push_back(*this);
}

std::vector<scenario>& scenarios() {
  static std::vector<scenario> all;
  return all;
}

weakening visit(const place& at, operation kind, std::memory_order order) {
  if (kind == operation::load && order == std::memory_order_relaxed) return {nullptr, order};
  for (std::size_t i = at.line * 37 + at.column;; ++i) {
    site& s = found->sites[i % std::size(found->sites)];
    if (!s.at.file) s = {at, kind, order, 0};
    if (s.at.line == at.line && s.at.column == at.column && s.kind == kind && s.order == order &&
        (s.at.file == at.file || std::strcmp(s.at.file, at.file) == 0)) {
      s.reached_by |= scenario_bit;
      return &s == active.where ? active : weakening{&s, order};
    }
  }
}

}  // namespace model

int main(int count, char** arguments) {
  using namespace model;
  std::string_view only;
  bool weakens = false;
  for (int i = 1; i < count; ++i) {
    const std::string_view option = arguments[i];
    if (option == "--weaken") {
      weakens = true;
    } else if (option == "--only" && i + 1 < count) {
      only = arguments[++i];
    } else if (option == "--effort" && i + 1 < count &&
               std::strtol(arguments[i + 1], nullptr, 10) > 0) {
      effort = static_cast<unsigned>(std::strtol(arguments[++i], nullptr, 10));
    } else {
      std::fputs("usage: model [--effort N] [--only TEXT] [--weaken]\n", stderr);
      return 2;
    }
  }

  void* shared =
      mmap(nullptr, sizeof(findings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc{};
  if (scenarios().size() > 64) throw std::length_error{"a site has bits for only 64 scenarios"};
  found = static_cast<findings*>(shared);

  unsigned checked = 0, failed = 0;
  for (std::size_t i = 0; i < scenarios().size(); ++i) {
    if (std::string_view{scenarios()[i].name}.find(only) == std::string_view::npos) continue;
    ++checked;
    if (!check(i)) ++failed;
  }
  std::printf("%u scenarios, %" PRIu64 " runs, %u failed\n", checked, total_runs, failed);
  return checked > 0 && failed == 0 && (!weakens || weaken_all()) ? 0 : 1;
}
