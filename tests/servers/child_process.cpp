#include "child_process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <future>
#include <sstream>
#include <stdexcept>

#include "eventually.hpp"
#include "programs.hpp"
#include "temp_folder.hpp"

namespace servers {
namespace {

bool drop_privileges() {
  return ::setgroups(0, nullptr) == 0 && ::setgid(unprivileged_id) == 0 &&
         ::setuid(unprivileged_id) == 0;
}

// Runs between fork and exec, so it must not allocate or lock.
[[noreturn]] void become(const command& what, char* const* argv, int output, pid_t parent) {
  const bool prepared = ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
                        ::dup2(output, STDOUT_FILENO) >= 0 && ::dup2(output, STDERR_FILENO) >= 0 &&
                        ::chdir("/") == 0 &&
                        (!what.unprivileged || !we_are_root() || drop_privileges()) &&
                        // A change of user clears this signal, so it is set last.
                        ::prctl(PR_SET_PDEATHSIG, what.quit_signal) == 0 && ::getppid() == parent;
  if (prepared) ::execvp(argv[0], argv);
  constexpr std::string_view complaint = "the program is missing, or cannot be run\n";
  ::_exit(::write(output, complaint.data(), complaint.size()) < 0 ? 126 : 127);
}

std::string proc(pid_t pid, const std::string& file) {
  return read_file("/proc/" + std::to_string(pid) + '/' + file);
}

bool has_state(pid_t pid, char state) {
  return proc(pid, "status").find(std::string("State:\t") + state) != std::string::npos;
}

}  // namespace

child_process::child_process(const command& what)
    : name_(find_program(what.words.at(0))),
      quit_signal_(what.quit_signal),
      output_(checked(::memfd_create("output", MFD_CLOEXEC), "memfd_create")) {
  checked(::fcntl(output_.get(), F_SETFL, O_APPEND), "fcntl");
  std::vector<char*> argv;
  argv.reserve(what.words.size() + 1);
  for (const std::string& word : what.words) argv.push_back(const_cast<char*>(word.c_str()));
  argv[0] = name_.data();
  argv.push_back(nullptr);

  std::promise<pid_t> forked;
  std::future<pid_t> child = forked.get_future();
  parent_ = std::thread([this, &what, &argv, forked = std::move(forked)]() mutable {
    const pid_t parent = ::getpid();
    const pid_t pid = ::fork();
    if (pid == 0) become(what, argv.data(), output_.get(), parent);
    forked.set_value(pid);
    siginfo_t end{};
    while (pid > 0 && ::waitid(P_PID, static_cast<id_t>(pid), &end, WEXITED | WNOWAIT) < 0) {
      if (errno != EINTR) break;
    }
    status_ = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
    ended_ = true;
  });
  pid_ = child.get();
  if (pid_ < 0) {
    parent_.join();
    throw std::runtime_error("cannot fork to run " + name_);
  }
}

child_process::~child_process() {
  stop(quit_signal_);
  ::waitpid(pid_, nullptr, 0);
}

std::string child_process::output() const {
  return read_file("/proc/self/fd/" + std::to_string(output_.get()));
}

void child_process::wait_until(const std::function<bool()>& ready) const {
  if (eventually([&] { return !running() || ready(); }) && running()) return;
  throw std::runtime_error(name_ + (running() ? " is not ready:\n" : " has ended:\n") + output());
}

int child_process::wait() {
  if (parent_.joinable()) parent_.join();
  return status_;
}

void child_process::signal(int number) const { ::kill(pid_, number); }

void child_process::stop(int number) {
  signal(number);
  if (!eventually([&] { return !running(); })) kill();
  wait();
}

void child_process::kill() {
  // While it is paused it neither starts nor reaps a child, so the listed pids stay its own.
  signal(SIGSTOP);
  if (eventually([&] { return !running() || has_state(pid_, 'T'); })) {
    std::istringstream listed{proc(pid_, "task/" + std::to_string(pid_) + "/children")};
    std::vector<pid_t> children;
    for (pid_t child = 0; listed >> child;) children.push_back(child);
    for (const pid_t child : children) ::kill(child, SIGKILL);
    for (const pid_t child : children) {
      static_cast<void>(eventually([&] { return has_state(child, 'Z'); }));
    }
  }
  signal(SIGKILL);
  wait();
}

std::string run(std::vector<std::string> words) {
  const command what{.words = std::move(words)};
  child_process child{what};
  const int status = child.wait();
  std::string output = child.output();
  if (status != 0) {
    throw std::runtime_error(what.words[0] + " ended with status " + std::to_string(status) +
                             ":\n" + output);
  }
  if (output.ends_with('\n')) output.pop_back();
  return output;
}

}  // namespace servers
