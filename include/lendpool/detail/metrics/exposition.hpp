// The syntax of Prometheus's text format. It does not depend on the locale or on stream flags.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>

#include "../../histogram.hpp"

namespace lendpool::detail {

/// `name="value"`, for a value that is valid UTF-8.
inline std::string label(std::string_view name, std::string_view value) {
  std::string written{name};
  written += "=\"";
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') written += '\\';
    written += c == '\n' ? 'n' : c;
  }
  return written += '"';
}

class exposition {
 public:
  explicit exposition(std::ostream& out) : out_(out) { buffer_.reserve(2 * flush_at); }

  /// A family's header is written with its first sample. Its name shows whether it is a counter.
  void begin_family(std::string_view prefix, std::string_view name, std::string_view help,
                    bool is_histogram = false) {
    family_.assign(prefix).append(name);
    const char* type = is_histogram ? "histogram" : name.ends_with("_total") ? "counter" : "gauge";
    header_.assign("# HELP ").append(family_).append(" ").append(help);
    header_.append("\n# TYPE ").append(family_).append(" ").append(type).append("\n");
  }

  /// `extra` is empty or one more label.
  void sample(std::string_view labels, std::string_view extra, std::uint64_t value) {
    line("", labels, extra, number{value}.text());
  }
  void limit(std::string_view labels, std::size_t value) {
    value == unlimited ? line("", labels, "", "+Inf") : sample(labels, "", value);
  }

  void distribution(std::string_view labels, const histogram& h) {
    std::uint64_t seen = 0;
    std::size_t bucket = 0;
    for (const auto& [bound, le] : exported_bounds) {
      for (; bucket < bucket_count && bucket_bounds[bucket] <= bound; ++bucket) {
        seen += h.count_in(bucket);
      }
      line("_bucket", labels, le, number{seen}.text());
    }
    line("_sum", labels, "", number{h.sum().count()}.text());
    line("_count", labels, "", number{seen}.text());
  }

  void flush() {
    out_.write(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
    buffer_.clear();
  }

 private:
  static constexpr std::size_t flush_at = 32768;

  struct exported_bound {
    ticks bound;
    std::string_view label;
  };
  /// Each of these bounds is a bound of `histogram` too, so the counts are exact.
  static constexpr exported_bound exported_bounds[] = {
      {0, R"(le="0")"},
      {1'000, R"(le="1e-06")"},
      {10'000, R"(le="1e-05")"},
      {100'000, R"(le="0.0001")"},
      {250'000, R"(le="0.00025")"},
      {500'000, R"(le="0.0005")"},
      {millisecond, R"(le="0.001")"},
      {2'500'000, R"(le="0.0025")"},
      {5 * millisecond, R"(le="0.005")"},
      {10 * millisecond, R"(le="0.01")"},
      {25 * millisecond, R"(le="0.025")"},
      {50 * millisecond, R"(le="0.05")"},
      {100 * millisecond, R"(le="0.1")"},
      {250 * millisecond, R"(le="0.25")"},
      {500 * millisecond, R"(le="0.5")"},
      {second, R"(le="1")"},
      {2'500 * millisecond, R"(le="2.5")"},
      {5 * second, R"(le="5")"},
      {10 * second, R"(le="10")"},
      {25 * second, R"(le="25")"},
      {50 * second, R"(le="50")"},
      {100 * second, R"(le="100")"},
      {forever, R"(le="+Inf")"},
  };

  class number {
   public:
    template <class N>
    explicit number(N value) noexcept
        : end_(std::to_chars(digits_, digits_ + sizeof digits_, value).ptr) {}
    std::string_view text() const noexcept { return {digits_, end_}; }

   private:
    char digits_[32];
    const char* end_;
  };

  void line(std::string_view suffix, std::string_view labels, std::string_view extra,
            std::string_view value) {
    if (!header_.empty()) buffer_ += header_;
    header_.clear();
    buffer_.append(family_).append(suffix) += '{';
    buffer_ += labels;
    if (!extra.empty()) (buffer_ += ',') += extra;
    buffer_.append("} ").append(value) += '\n';
    if (buffer_.size() >= flush_at) flush();
  }

  std::ostream& out_;
  std::string buffer_;
  std::string family_;
  std::string header_;
};

}  // namespace lendpool::detail
