// The result of a query.
#pragma once

#include <atomic>
#include <cstddef>
#include <iterator>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "conversions.hpp"

namespace lendpool::odbc {
namespace detail {

class executor;

/// Results, statements and guards share this, and work only until the loan is over.
struct loan {
  /// Held while a guard ends its transaction, since the loan may end on another thread.
  std::mutex mutex;
  std::atomic<bool> over = false;
};

inline void require_running(const loan* current) {
  if (current == nullptr) throw sql_error("HY010", "this is closed, or was moved from");
  if (!current->over.load(std::memory_order_relaxed)) return;
  throw sql_error("HY010", "this outlived its lease: the connection has been returned");
}

}  // namespace detail

/// What a column can be read as. Only an optional can take NULL. A `std::string_view` is valid
/// until the next row.
template <class T>
concept column_value = detail::plain_value<T> || detail::optional_value<T>;

/// The current row of a result. Columns count from 0, and can be read in any order and again.
/// A value that does not fit its type exactly is an error.
class row {
 public:
  template <column_value T>
  T get(std::size_t column) const {
    if constexpr (detail::optional_value<T>) {
      return is_null(column) ? T{} : T{get<typename T::value_type>(column)};
    } else {
      const detail::result::field& f = field_at(column);
      const detail::column& c = result_.columns[column];
      if (f.length >= 0) return detail::convert<T>(c, f.text);
      if (f.length == SQL_NULL_DATA)
        refuse_value(c, "22002", "is NULL: read it as a std::optional");
      refuse_value(c, "22007", "holds a value that the driver changes: cast it to text");
    }
  }

  template <column_value T>
  T get(std::string_view name) const {
    return get<T>(column_named(name));
  }

  bool is_null(std::size_t column) const { return field_at(column).length == SQL_NULL_DATA; }
  std::size_t columns() const noexcept { return result_.columns.size(); }
  const std::string& column_name(std::size_t column) const {
    require_column(column);
    return result_.columns[column].name;
  }

  /// The first column with this name, or failing that with this name in another letter case.
  std::size_t column_named(std::string_view name) const {
    for (std::size_t i = 0; i < columns(); ++i) {
      if (column_name(i) == name) return i;
    }
    std::string known;
    for (std::size_t i = 0; i < columns(); ++i) {
      if (detail::lower(column_name(i)) == detail::lower(name)) return i;
      known += (i == 0 ? "" : ", ") + column_name(i);
    }
    throw sql_error("42S22", "there is no column \"" + std::string(name) + "\", only " + known);
  }

 private:
  friend class rows;
  friend class detail::executor;

  row(std::shared_ptr<detail::loan> loan, detail::result found)
      : loan_(std::move(loan)), result_(std::move(found)) {}
  row(row&&) noexcept = default;
  row& operator=(row&&) noexcept = default;

  void require_column(std::size_t column) const {
    if (column < columns()) return;
    throw sql_error("07009", "there is no column " + std::to_string(column) + ": the result has " +
                                 std::to_string(columns()) + ", counted from 0");
  }

  const detail::result::field& field_at(std::size_t column) const {
    detail::require_running(loan_.get());
    if (result_.row.empty()) throw sql_error("24000", "the result is not on a row");
    require_column(column);
    return result_.row[column];
  }

  std::shared_ptr<detail::loan> loan_;
  detail::result result_;
};

/// Rows, read once and in order: with `next()` and `get`, or in a range-for loop. Once its lease
/// has ended it only throws, and it is safe to destroy on any thread.
class [[nodiscard]] rows : public row {
 public:
  /// Moves to the next row, at first to the first. False if there is none.
  bool next() {
    detail::require_running(loan_.get());
    return result_.next();
  }

  /// Frees the result's memory now.
  void close() noexcept { const rows closing{std::move(*this)}; }

  class iterator {
   public:
    using value_type = row;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    explicit iterator(rows& source) : rows_(&source) {}
    const row& operator*() const noexcept { return *rows_; }
    const row* operator->() const noexcept { return rows_; }
    iterator& operator++() {
      rows_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const noexcept { return rows_->result_.row.empty(); }

   private:
    rows* rows_ = nullptr;
  };

  /// Starts with the row after the current one.
  iterator begin() { return ++iterator{*this}; }
  std::default_sentinel_t end() const noexcept { return {}; }

 private:
  using row::row;
};

}  // namespace lendpool::odbc
