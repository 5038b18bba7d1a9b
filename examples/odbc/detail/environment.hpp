// The driver manager.
#pragma once

#include <dlfcn.h>
#include <sql.h>
#include <sqlext.h>

#include <array>
#include <clocale>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "../sql_error.hpp"
#include "text.hpp"

namespace lendpool::odbc::detail {

// ODBC's signatures have no const, no char, and no integer attributes.
inline SQLCHAR* sql_chars(const char* text) {
  return reinterpret_cast<SQLCHAR*>(const_cast<char*>(text));
}
inline SQLPOINTER sql_value(std::uintptr_t number) {
  return reinterpret_cast<SQLPOINTER>(number);  // NOLINT(performance-no-int-to-ptr)
}

template <SQLSMALLINT Type>
struct free_handle {
  void operator()(SQLHANDLE handle) const noexcept { SQLFreeHandle(Type, handle); }
};

/// Every connection shares this handle, so that it outlives them all.
using environment = std::shared_ptr<void>;

inline environment new_environment() {
  SQLHENV made = SQL_NULL_HENV;
  if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &made))) {
    throw sql_error("HY001", "the driver manager cannot start");
  }
  SQLSetEnvAttr(made, SQL_ATTR_ODBC_VERSION, sql_value(SQL_OV_ODBC3), 0);
  return {made, free_handle<SQL_HANDLE_ENV>{}};
}

/// While this lives, the calling thread has the C locale. Drivers write and read numbers with the
/// locale's decimal mark, which may be a comma.
class c_locale_scope {
 public:
  explicit c_locale_scope(bool wanted) noexcept {
    static const locale_t c_locale = ::newlocale(LC_ALL_MASK, "C", locale_t{});
    if (wanted) before_ = ::uselocale(c_locale);
  }
  c_locale_scope(const c_locale_scope&) = delete;
  c_locale_scope& operator=(const c_locale_scope&) = delete;
  ~c_locale_scope() { ::uselocale(before_); }

 private:
  locale_t before_{};  // With none, `uselocale` changes nothing.
};

/// A value from one of unixODBC's files, which only its installer library can read. It is empty
/// with another driver manager.
inline std::string ini_value(const char* file, const std::string& section, const char* key) {
  static void* const installer = ::dlopen("libodbcinst.so.2", RTLD_LAZY | RTLD_LOCAL);
  using reader = int (*)(const char*, const char*, const char*, char*, int, const char*);
  const auto read = reinterpret_cast<reader>(
      installer != nullptr ? ::dlsym(installer, "SQLGetPrivateProfileString") : nullptr);
  std::array<char, 4096> value{};
  if (read != nullptr) read(section.c_str(), key, "", value.data(), value.size(), file);
  return value.data();
}

/// With unixODBC's pooling on, closing a connection keeps it, and hands it out again as new, open
/// transaction included. unixODBC ignores `SQL_ATTR_CONNECTION_POOLING`.
inline void refuse_driver_manager_pooling() {
  const std::string pooling = lower(ini_value("ODBCINST.INI", "ODBC", "Pooling"));
  if (pooling.starts_with('1') || pooling.starts_with('y') || pooling.starts_with("on")) {
    throw sql_error("HY000",
                    "unixODBC's own pooling is on, and would bring discarded connections back: set "
                    "Pooling=No in odbcinst.ini, or point ODBCSYSINI at a copy that does");
  }
}

}  // namespace lendpool::odbc::detail
