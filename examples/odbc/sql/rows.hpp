// The result of a query.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "conversions.hpp"
#include "cursor.hpp"
#include "loan.hpp"
#include "transactions.hpp"

namespace lendpool::odbc {

namespace detail {
class executor;
}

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
    const detail::cell& c = value_at(column);
    if constexpr (detail::optional_value<T>) {
      return c.is_null() ? T{} : T{detail::convert<typename T::value_type>(c)};
    } else {
      if (c.is_null()) detail::refuse_value(c, "22002", "is NULL: read it as a std::optional");
      return detail::convert<T>(c);
    }
  }

  template <column_value T>
  T get(std::string_view name) const {
    return get<T>(column_named(name));
  }

  bool is_null(std::size_t column) const { return value_at(column).is_null(); }
  std::size_t columns() const noexcept { return result_ ? result_->cells().size() : 0; }
  const std::string& column_name(std::size_t column) const { return cell_at(column).name; }

  /// The first column with this name, or failing that with this name in another letter case.
  std::size_t column_named(std::string_view name) const {
    for (std::size_t i = 0; i < columns(); ++i) {
      if (cell_at(i).name == name) return i;
    }
    std::string known;
    for (std::size_t i = 0; i < columns(); ++i) {
      if (detail::lower(cell_at(i).name) == detail::lower(name)) return i;
      known += (i == 0 ? "" : ", ") + cell_at(i).name;
    }
    throw sql_error("42S22", "there is no column \"" + std::string(name) + "\", only " + known);
  }

 private:
  friend class rows;

  row(std::shared_ptr<detail::loan> loan, std::shared_ptr<detail::cursor> result) noexcept
      : loan_(std::move(loan)), result_(std::move(result)) {}
  row(row&&) noexcept = default;
  row& operator=(row&&) noexcept = default;

  detail::loan& loan() const {
    if (!loan_) throw sql_error("HY010", "this result is closed");
    return *loan_;
  }

  const detail::cell& cell_at(std::size_t column) const {
    if (column < columns()) return result_->cells()[column];
    throw sql_error("07009", "there is no column " + std::to_string(column) + ": the result has " +
                                 std::to_string(columns()) + ", counted from 0");
  }

  const detail::cell& value_at(std::size_t column) const {
    loan().require_running();
    if (!on_row_) throw sql_error("24000", "the result is not on a row");
    return cell_at(column);
  }

  std::shared_ptr<detail::loan> loan_;
  std::shared_ptr<detail::cursor> result_;
  bool on_row_ = false;
};

/// Rows, read once and in order: with `next()` and `get`, or in a range-for loop. Once its lease
/// has ended it only throws, and it is safe to destroy on any thread.
class [[nodiscard]] rows : public row {
 public:
  rows(rows&&) noexcept = default;
  rows& operator=(rows other) noexcept {
    close();
    transactions_ = other.transactions_;
    ended_ = other.ended_;
    row::operator=(std::move(other));
    return *this;
  }
  ~rows() { close(); }

  /// Moves to the next row, at first to the first. False if there is none.
  bool next() {
    on_row_ = false;
    on_row_ = loan().use(
        [this] { return !ended_ && transactions_->watch([this] { return result_->next(); }); });
    ended_ = !on_row_;
    return on_row_;
  }

  /// Frees the driver's copy of the result now.
  void close() noexcept {
    if (result_) loan_->use_if_running([this] { result_->close(); });
    result_.reset();
    loan_.reset();
  }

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
    bool operator==(std::default_sentinel_t) const noexcept { return rows_->ended_; }

   private:
    rows* rows_ = nullptr;
  };

  /// Starts with the row after the current one.
  iterator begin() { return ++iterator{*this}; }
  std::default_sentinel_t end() const noexcept { return {}; }

 private:
  friend class detail::executor;

  rows(std::shared_ptr<detail::loan> loan, std::shared_ptr<detail::cursor> result,
       detail::transactions& transactions)
      : row(std::move(loan), std::move(result)), transactions_(&transactions) {}

  detail::transactions* transactions_;
  bool ended_ = false;
};

}  // namespace lendpool::odbc
