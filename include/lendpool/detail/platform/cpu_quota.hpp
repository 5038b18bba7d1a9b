// The share of the processors that a container gives the process.
#pragma once

#include "compiler.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#if LENDPOOL_LINUX
#include <cstdio>
#include <cstdlib>
#include <string_view>
#endif

namespace lendpool::detail {

inline constexpr std::size_t no_cpu_quota = SIZE_MAX;

#if LENDPOOL_LINUX

/// Reads the CPU quota of Linux's control groups, of version 1 or 2. It allocates nothing itself.
class cgroup_reader {
 public:
  /// `mount` is the folder in which the groups are mounted.
  explicit cgroup_reader(const char* mount) noexcept : mount_(mount) {}

  /// The lowest quota among the groups that the file `membership` lists, and those above them.
  std::size_t quota(const char* membership) const noexcept {
    std::FILE* file = std::fopen(membership, "re");
    if (!file) return no_cpu_quota;
    std::size_t lowest = no_cpu_quota;
    for (char line[longest_path]; std::fgets(line, sizeof line, file);) {
      lowest = (std::min)(lowest, quota_of_line(line));
    }
    std::fclose(file);
    return lowest;
  }

 private:
  static constexpr std::size_t longest_path = 4096;

  struct two_numbers {
    long first = 0;
    long second = 0;
  };

  /// A line is "id:controllers:group". Version 2 names no controller.
  std::size_t quota_of_line(std::string_view line) const noexcept {
    line = line.substr(0, line.find('\n'));
    take_until(':', line);
    std::string_view controllers = take_until(':', line);
    if (controllers.empty()) return quota_from(line, 2);
    while (!controllers.empty()) {
      if (take_until(',', controllers) == "cpu") return quota_from(line, 1);
    }
    return no_cpu_quota;
  }

  /// A container may see its own group at the top of the mount, so a missing folder ends nothing.
  std::size_t quota_from(std::string_view group, int version) const noexcept {
    std::size_t lowest = quota_of_group({}, version);
    for (; group.size() > 1 && group.front() == '/'; group = group.substr(0, group.rfind('/'))) {
      lowest = (std::min)(lowest, quota_of_group(group, version));
    }
    return lowest;
  }

  /// A group may run for so long in each period. One that has no limit says "max" or -1.
  std::size_t quota_of_group(std::string_view group, int version) const noexcept {
    const auto [time, period] = version == 2
                                    ? read("", group, "cpu.max")
                                    : two_numbers{read("/cpu", group, "cpu.cfs_quota_us").first,
                                                  read("/cpu", group, "cpu.cfs_period_us").first};
    if (time <= 0 || period <= 0) return no_cpu_quota;
    return static_cast<std::size_t>((time - 1) / period + 1);
  }

  /// What is missing, or is not a number, reads as 0.
  two_numbers read(const char* controller, std::string_view group,
                   const char* name) const noexcept {
    char path[2 * longest_path];
    std::snprintf(path, sizeof path, "%s%s%.*s/%s", mount_, controller,
                  static_cast<int>(group.size()), group.empty() ? "" : group.data(), name);
    std::FILE* file = std::fopen(path, "re");
    if (!file) return {};
    two_numbers found;
    if (char text[64]; std::fgets(text, sizeof text, file)) {
      char* rest = nullptr;
      found.first = std::strtol(text, &rest, 10);
      found.second = std::strtol(rest, nullptr, 10);
    }
    std::fclose(file);
    return found;
  }

  /// Removes the start of `text`, through the first `separator`, and returns it without that.
  static std::string_view take_until(char separator, std::string_view& text) noexcept {
    const std::string_view start = text.substr(0, text.find(separator));
    text.remove_prefix((std::min)(start.size() + 1, text.size()));
    return start;
  }

  const char* mount_;
};

#endif

/// How many processors the process may keep busy, rounded up, or `no_cpu_quota`.
inline std::size_t cpu_quota() noexcept {
#if LENDPOOL_LINUX
  return cgroup_reader{"/sys/fs/cgroup"}.quota("/proc/self/cgroup");
#else
  return no_cpu_quota;
#endif
}

}  // namespace lendpool::detail
