#pragma once

conn log_in(const std::string& password, const lendpool::context& c);

struct tenant_conn {
  const std::string& schema() const;
  void set_schema(const std::string& name);
};
