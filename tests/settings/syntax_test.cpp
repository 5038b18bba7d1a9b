#include "reading.hpp"

namespace settings_tests {

TEST_CASE("an entry is read however it is laid out") {
  for (const char* text :
       {"maximumPoolSize=24", "maximumPoolSize:24", "maximumPoolSize 24", "maximumPoolSize\t24",
        "  maximumPoolSize \t= \f24 \t\n", "maximumPoolSize=24\r\n", "#\rmaximumPoolSize=24\r",
        "\xEF\xBB\xBFmaximumPoolSize=24", "#\n\xEF\xBB\xBFmaximumPoolSize=24", "MAXIMUMPOOLSIZE=24",
        "maximum-pool-size=24", "MAXIMUM_POOL_SIZE=+24", "maximum\\\r\n   PoolSize=2\\\n\t4",
        "maximumPoolSize=24\\", " \\\n#old=1\\\nmaximumPoolSize=24",
        R"(\u006daximumPoolSize=\u00324)",
        "# a comment is not continued \\\nmaximumPoolSize=24\n ! maximumPoolSize=1\n\n"}) {
    INFO(text);
    CHECK(changes(read(hikari, text)) == "max_size=24");
  }
}

TEST_CASE("a file without entries gives the defaults") {
  for (const dialect names : {hikari, dbcp, druid, native}) {
    CHECK(changes(read(names, "")).empty());
    CHECK(changes(read(names, "\xEF\xBB\xBF# nothing\n\n")).empty());
  }
}

TEST_CASE("text comes back as Java would read it, in UTF-8") {
  const auto sql = [](const std::string& value) {
    return driver_text(read(hikari, "connectionInitSql=" + value), "init_sql");
  };
  CHECK(sql(R"(a\tb\nc\\d\=e\:f\q)") == "a\tb\nc\\d=e:fq");
  CHECK(sql(R"(\u00e9\u20AC\uD83D\uDE00)") == "\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80");
  CHECK(sql("\xC3\xA9 # 'x' = $y") == "\xC3\xA9 # 'x' = $y");
  CHECK(sql("a \\\n  # b") == "a # b");
  CHECK(sql("a\\\\\nreadOnly=true") == "a\\");
  CHECK(sql("\\ a\\u0020  ") == " a ");
}

TEST_CASE("a no-break space around a key or value is a space") {
  const std::string gap = "\xC2\xA0";
  const std::string name = "x" + gap + "y";
  CHECK(read(native, gap + "name" + gap + " =" + gap + name + gap).pool.name == name);
}

TEST_CASE("only a password keeps its trailing spaces") {
  const settings s = read(hikari, "username=me  \npassword=pass  \n");
  CHECK(driver_text(s, "user") == "me");
  CHECK(driver_text(s, "password") == "pass  ");
}

TEST_CASE("a backslash that would lose text is refused") {
  check_refused(hikari, R"(password=c:\users)", 1, {"four hexadecimal digits"});
  check_refused(hikari, R"(password=\u12)", 1, {"four hexadecimal digits"});
  check_refused(hikari, R"(password=\uD83Dx)", 1, {"surrogate"});
  check_refused(hikari, R"(password=\uDE00\uDE00)", 1, {"surrogate"});
  check_refused(hikari, R"(password=a\u0000b)", 1, {"NUL"});
  check_refused(hikari, "connectionInitSql=a\\\nb\\ \nc", 2, {"a space follows"});
  check_refused(native, R"(connection_string=Server=db\sales)", 1, {"backslash"});
}

TEST_CASE("line numbers count comments, continuations and every kind of line end") {
  check_refused(hikari, "# one\r\nconnectionInitSql=a\\\r\n b\r\rminimumIdle=x", 5, {"line 5"});
}

TEST_CASE("other formats are refused by name") {
  check_refused(hikari, "hikari:\n  maximum-pool-size: 5\n", 2, {"YAML"});
  check_refused(hikari, "[main]\nmaximumPoolSize=5\n", 1, {"INI"});
  check_refused(hikari, "{\"maximumPoolSize\": 5}", 1, {"JSON"});
  check_refused(hikari, std::string("\xFF\xFEm\0=\0", 6), 0, {"UTF-16"});
}

TEST_CASE("a stream that cannot be read is an error, not the defaults") {
  std::ifstream missing(LENDPOOL_SOURCE_DIR "/no such file");
  CHECK_THROWS_AS(read_settings(missing, hikari), settings_error);

  struct failing : std::streambuf {
    int_type underflow() override { throw std::runtime_error("disk"); }
  } buffer;
  std::istream broken(&buffer);
  CHECK_THROWS_AS(read_settings(broken, hikari), settings_error);
}

TEST_CASE("a stream with an exception mask is read to its end") {
  std::istringstream input("max_size=3");
  input.exceptions(std::ios::failbit | std::ios::badbit);
  CHECK(read_settings(input, native).pool.max_size == 3);
}

TEST_CASE("input past 1 MiB is refused, even if it never ends") {
  std::string text = "max_size=3\n#";
  text.resize(mebibyte, 'x');
  CHECK(read(native, text).pool.max_size == 3);
  check_refused(native, text + 'x', 0, {"1 MiB"});

  struct endless : std::streambuf {
    char byte = '#';
    int_type underflow() override {
      setg(&byte, &byte, &byte + 1);
      return byte;
    }
  } buffer;
  std::istream input(&buffer);
  CHECK_THROWS_AS(read_settings(input, native), settings_error);
}

TEST_CASE("a megabyte in one entry is read or refused whole") {
  const std::size_t size = mebibyte - 64;
  CHECK(driver_text(read(native, "init_sql=" + repeated("x\\\n", size)), "init_sql").size() ==
        size / 3);
  check_refused(native, "keep_alive=" + repeated("9", size) + "s", 1, {"too many digits"});
  CHECK(read(native, "name=" + repeated("${", size)).pool.name.size() == size);
  check_refused(native, repeated("a.", size) + "=1", 1, {"longer than 512"});
}

}  // namespace settings_tests
