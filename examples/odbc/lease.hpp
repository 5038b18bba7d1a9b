// The use of one connection.
#pragma once

#include <memory>
#include <stop_token>
#include <utility>

#include <lendpool/lease.hpp>

#include "connection.hpp"

namespace lendpool::odbc {

/// A connection from a pool, or one of its own. It tells the pool what errors have shown of the
/// connection's health. It may be ended on any thread, and may outlive its data source.
class [[nodiscard]] lease {
 public:
  lease() noexcept = default;
  explicit lease(lendpool::lease<connection> pooled) noexcept : pooled_(std::move(pooled)) {}
  explicit lease(std::unique_ptr<connection> own) noexcept : own_(std::move(own)) {}
  lease(lease&&) noexcept = default;
  lease& operator=(lease other) noexcept {
    std::swap(pooled_, other.pooled_);
    std::swap(own_, other.own_);
    has_token_ = other.has_token_;
    return *this;
  }
  ~lease() { release(); }

  explicit operator bool() const noexcept { return pooled_ || own_; }
  connection* operator->() const {
    if (!*this) throw sql_error("08003", "this lease holds no connection");
    if (!pooled_) return own_.get();
    // Each loan has its own token. Asking takes the pool's lock, so it waits for the first use.
    if (!std::exchange(has_token_, true)) pooled_->transactions_.fail_after(pooled_.stop_token());
    return &*pooled_;
  }
  connection& operator*() const& { return *operator->(); }
  /// The reference would outlive a temporary lease, and so reach someone else's connection.
  connection& operator*() const&& = delete;

  /// Returns the connection now, or closes one that has no pool.
  void release() noexcept {
    if (pooled_ && pooled_->link_.state() != detail::health::sound) [[unlikely]] {
      report_doubt();
    }
    pooled_.release();
    own_.reset();
  }

  /// Closes the connection instead of returning it.
  void discard() noexcept {
    own_.reset();
    if (pooled_) pooled_->db_.end_loan();
    pooled_.discard();
  }

  /// Also makes the pool probe its other connections. It is for failures on the native handle.
  void report_broken() noexcept {
    if (*this) (pooled_ ? *pooled_ : *own_).link_.mark_broken();
    own_.reset();
    if (pooled_) pooled_->db_.end_loan();
    pooled_.report_broken();
  }

  /// Fires when this connection's endpoint is marked down. Its statements then fail.
  std::stop_token stop_token() const { return pooled_.stop_token(); }

 private:
  [[gnu::noinline]] void report_doubt() noexcept {
    detail::link& link = pooled_->link_;
    if (link.broken()) return report_broken();
    link.clear_suspicion();  // The pool's probe has a deadline, and one here would not.
    pooled_.report_suspect();
  }

  lendpool::lease<connection> pooled_;
  std::unique_ptr<connection> own_;
  mutable bool has_token_ = false;
};

}  // namespace lendpool::odbc
