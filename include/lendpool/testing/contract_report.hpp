// What a contract check found.
#pragma once

#include <algorithm>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

namespace lendpool::testing {

/// The ways in which a policy broke its contract, each said once.
class [[nodiscard]] contract_report {
 public:
  /// Whether the check found no breach.
  bool passed() const noexcept { return breaches_.empty(); }
  /// The same as `passed()`.
  explicit operator bool() const noexcept { return passed(); }
  /// Each breach, as a sentence.
  const std::vector<std::string>& breaches() const noexcept { return breaches_; }

  /// One line for each breach.
  std::string text() const {
    std::string lines;
    for (const std::string& breach : breaches_) lines.append(breach).push_back('\n');
    return lines;
  }
  /// Writes `text()`.
  friend std::ostream& operator<<(std::ostream& out, const contract_report& report) {
    return out << report.text();
  }

  /// Records a breach, unless the report has it already.
  void add(std::string breach) {
    if (std::find(breaches_.begin(), breaches_.end(), breach) == breaches_.end()) {
      breaches_.push_back(std::move(breach));
    }
  }

 private:
  std::vector<std::string> breaches_;
};

}  // namespace lendpool::testing
