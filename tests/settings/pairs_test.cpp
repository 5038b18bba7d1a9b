#include <map>
#include <vector>

#include "reading.hpp"

namespace settings_tests {

std::string refusal_of(const std::vector<settings_pair>& pairs) {
  try {
    static_cast<void>(read_settings(pairs, dbcp));
  } catch (const settings_error& error) {
    return error.what();
  }
  return "accepted";
}

TEST_CASE("any range of pairs can be read") {
  const std::map<std::string, std::string> map{{"db.maxTotal", "${app.size}"}, {"app.size", "3"}};
  CHECK(changes(read_settings(map, dbcp)) == "max_size=3");
  const std::pair<const char*, std::string_view> array[] = {{"a.maxTotal", "1"},
                                                            {"b.maxTotal", "2"}};
  CHECK(changes(read_settings(array, dbcp, "b")) == "max_size=2");
  CHECK(changes(read_settings({{"max_size", "4"}, {" max_size ", "5\n"}}, native)) == "max_size=5");
  CHECK(changes(read_settings(std::vector<settings_pair>{}, native)).empty());
  STATIC_REQUIRE(!settings_range<std::string>);
}

TEST_CASE("the text of a pair is taken as it is") {
  const std::string password = " a\\b\\u0041#\n= ";
  CHECK(driver_text(read_settings({{"password", password}}, native), "password") == password);
}

TEST_CASE("an error in a pair names its key, and its line if it has one") {
  CHECK(contains(refusal_of({{"maxTotal", "x", 7}}), "settings, line 7: maxTotal must be"));
  CHECK(contains(refusal_of({{"url", "x"}, {"maxFrob", ""}}), "settings: maxFrob is not"));
  CHECK(refusal_of({{"maxTotal", "1"}, {"minIdle", "2"}}).ends_with("must not exceed maxTotal"));
  CHECK(refusal_of({{"a.maxTotal", "1"}, {"b.maxTotal", "2"}}).ends_with(R"("a", "b")"));
}

TEST_CASE("pairs have the limits of a file") {
  CHECK(contains(refusal_of({{"password", std::string("a\0b", 3)}}), "password has a NUL"));
  CHECK(contains(refusal_of({{std::string(513, 'k'), ""}}), "512"));
  CHECK(contains(refusal_of({{"password", std::string(mebibyte, 'x')}}), "1 MiB"));
}

}  // namespace settings_tests
