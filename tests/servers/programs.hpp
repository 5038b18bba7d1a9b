// Finds the servers' programs. `.ci/need-packages` unpacks a server's packages into a folder of
// .build/servers, unless the system has that server already.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

#include "child_process.hpp"
#include "temp_folder.hpp"

namespace servers {

inline std::filesystem::path unpacked_servers() {
  return std::filesystem::path{__FILE__}.parent_path() / "../../.build/servers";
}

/// The folder that stands for `/` in the paths of a server's files.
///
/// Under root it is a temporary copy, because servers then run as `unprivileged_id`, who may not be
/// allowed into the checkout.
inline std::filesystem::path root_of(const std::string& server) {
  std::filesystem::path unpacked = unpacked_servers() / server;
  if (!exists(unpacked)) return "/";
  if (!we_are_root()) return unpacked;

  static std::mutex mutex;
  static std::map<std::string, temp_folder> copies;
  const std::lock_guard lock{mutex};
  const auto [copy, is_new] = copies.try_emplace(server);
  const std::string& folder = copy->second.path();
  if (is_new) {
    child_process cp{{.words = {"cp", "-a", unpacked / ".", folder}, .unprivileged = false}};
    if (cp.wait() != 0) throw std::runtime_error("cannot copy " + server + ":\n" + cp.output());
  }
  return folder;
}

/// The path of an unpacked program, or of one in /usr/sbin, which Debian leaves off a user's PATH.
/// Any other name is returned as it is.
inline std::string find_program(const std::string& name) {
  namespace fs = std::filesystem;
  if (name.find('/') != std::string::npos) return name;
  std::error_code none_unpacked;
  for (const fs::path& server : fs::directory_iterator{unpacked_servers(), none_unpacked}) {
    for (const char* folder : {"usr/bin", "usr/sbin"}) {
      if (exists(server / folder / name)) return root_of(server.filename()) / folder / name;
    }
  }
  return fs::exists("/usr/sbin/" + name) ? "/usr/sbin/" + name : name;
}

}  // namespace servers
