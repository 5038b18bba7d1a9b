// The controls of a driver that follows ODBC to the letter, and by default claims to be alive.
#pragma once

#include <mutex>
#include <string>

struct fake_database {
  std::mutex mutex;
  std::string name = "Fake";
  /// Connections made before the last change of this get no answers.
  int restarts = 0;
  /// Whether those connections say that they are dead.
  bool admits_death = false;
  /// The SQLSTATE and the message of their failures, and of the statement "FAIL".
  std::string state = "HY000", message = "it went wrong";
  /// The one value of every result.
  std::string value = "1";
  /// Results that are only a count, before the one with that value.
  int counts_first = 0;
  /// Statements, bound values, transaction ends and attribute changes, each followed by `;`.
  std::string log;
};
