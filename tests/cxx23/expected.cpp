#include <any>
#include <lendpool/expected.hpp>
#include <lendpool/pool.hpp>
#include <string>

#include "support/catch.hpp"

TEST_CASE("a lease moves into a std::expected, and goes back when that ends") {
  lendpool::pool words{[] { return std::string{"word"}; }, {.max_size = 1}};
  words.warm_up(1, lendpool::never);
  {
    auto first = lendpool::to_expected(words.try_acquire());
    REQUIRE(first.has_value());
    CHECK(first.transform([](auto& word) { return word->size(); }).value() == 4);
    CHECK(words.stats().leased == 1);

    const auto second = lendpool::to_expected(words.try_acquire());
    REQUIRE(!second.has_value());
    CHECK(second.error().reason() == lendpool::errc::exhausted);
  }
  CHECK(words.stats().leased == 0);
}

TEST_CASE("converting a named result copies it") {
  const lendpool::result<std::string> text{"kept"};
  CHECK(lendpool::to_expected(text).value() == "kept");
  CHECK(*text == "kept");
}

TEST_CASE("a result without a value converts") {
  CHECK(lendpool::to_expected(lendpool::result<void>{}).has_value());
  const auto failed = lendpool::to_expected(lendpool::result<void>{lendpool::failure("down")});
  REQUIRE(!failed.has_value());
  CHECK(std::string{failed.error().what()} == "down");
}

TEST_CASE("an error is never taken for the value, nor the value for success") {
  CHECK(!lendpool::to_expected(lendpool::result<bool>{false}).value());
  CHECK(!lendpool::to_expected(lendpool::result<bool>{lendpool::failure("down")}).has_value());
  CHECK(!lendpool::to_expected(lendpool::result<std::any>{lendpool::failure("down")}).has_value());
}

TEST_CASE("a future's outcome converts, with its fault") {
  CHECK(lendpool::to_expected(lendpool::outcome<int>{7}).value() == 7);
  CHECK(lendpool::to_expected(lendpool::outcome<void>{}).has_value());
  const lendpool::fault down{lendpool::failure("down")};
  const auto failed = lendpool::to_expected(lendpool::outcome<int>{down});
  REQUIRE(!failed.has_value());
  CHECK(failed.error().message() == "down");
}
