// Another program, for as long as a test needs it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "posix.hpp"

namespace servers {

struct command {
  /// The program and its arguments. No shell sees them. A program without a path is looked for by
  /// `find_program`, and then in PATH.
  std::vector<std::string> words{};
  /// Ends the program and its children at once. It is also sent if this process dies.
  int quit_signal = SIGKILL;
  /// Under root, run as `unprivileged_id`.
  bool unprivileged = true;
};

/// Runs a command in `/`, with no input, and keeps its output. Use it from one thread at a time.
class child_process {
 public:
  explicit child_process(const command& what);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  /// Stops it with the command's `quit_signal`.
  ~child_process();

  pid_t pid() const { return pid_; }
  bool running() const { return !ended_; }
  /// Its standard output and error so far.
  std::string output() const;

  /// Polls `ready`. Throws, with the output, if the program ends first or takes too long.
  void wait_until(const std::function<bool()>& ready) const;
  /// Waits for its end. Returns its exit code, or 128 plus the signal that ended it.
  int wait();
  void signal(int number) const;
  /// Signals it and waits for its end. Kills it if it does not obey.
  void stop(int number);
  /// Ends it and its children with no warning, as a power cut would.
  void kill();

 private:
  std::string name_;
  int quit_signal_;
  descriptor output_;
  pid_t pid_ = 0;
  int status_ = 0;
  std::atomic<bool> ended_ = false;
  // The kernel sends the parent-death signal when the thread that forked ends, so that thread
  // stays for the child's life. It leaves the child unreaped, which keeps the pid ours to signal.
  std::thread parent_;
};

/// Runs a program to its end, and returns its output without the last newline.
/// Throws, with the output, if it fails.
std::string run(std::vector<std::string> words);

}  // namespace servers
