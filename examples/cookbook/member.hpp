// A pool as a member of a class.
#pragma once

#include <iomanip>
#include <lendpool/object_pool.hpp>
#include <locale>
#include <sstream>
#include <string>

class price_printer {
 public:
  explicit price_printer(const std::locale& locale)
      : streams_{[locale] {  // A copy, and not `this`: a price_printer can be moved.
          std::ostringstream stream;
          stream.imbue(locale);
          stream << std::fixed << std::setprecision(2);
          return stream;
        }} {}

  /// Any number of threads may call this at once.
  std::string print(double price) const {
    const auto stream = streams_.acquire();
    *stream << price;
    return std::move(*stream).str();  // This leaves the stream empty.
  }

 private:
  mutable lendpool::object_pool<std::ostringstream> streams_;
};
