// Keeping the host's signals away from the library's threads.
#pragma once

#include "compiler.hpp"

#if LENDPOOL_POSIX
#include <pthread.h>
#include <csignal>
#include <initializer_list>
#endif

namespace lendpool::detail {

/// Blocks the asynchronous signals on the calling thread for as long as it lives. A thread that is
/// started meanwhile inherits the mask, and so has no moment in which it could take a signal.
class blocked_signals {
 public:
  blocked_signals(const blocked_signals&) = delete;
  blocked_signals& operator=(const blocked_signals&) = delete;

#if LENDPOOL_POSIX
  blocked_signals() noexcept {
    sigset_t blocked;
    sigfillset(&blocked);
    // A thread raises these by its own fault, and the host's crash handlers must see them.
    for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
      sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  ~blocked_signals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
#else
  blocked_signals() noexcept = default;
#endif
};

}  // namespace lendpool::detail
