#include "postgres.hpp"

#include <sys/shm.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "programs.hpp"

namespace servers {
namespace {

// Debian keeps each version's server programs off the PATH, and its pg_config may name a version
// of which only the client is installed.
std::string find_postgres_programs() {
  namespace fs = std::filesystem;
  fs::path newest;
  const auto version = [](const fs::path& folder) {
    return std::strtol(folder.filename().c_str(), nullptr, 10);
  };
  const fs::path versions = root_of("postgresql") / "usr/lib/postgresql";
  std::error_code not_debian;
  for (const fs::path& folder : fs::directory_iterator{versions, not_debian}) {
    if (fs::exists(folder / "bin/initdb") && version(folder) > version(newest)) newest = folder;
  }
  return newest.empty() ? run({"pg_config", "--bindir"}) : (newest / "bin").string();
}

std::string postgres_program(const char* name) {
  static const std::string folder = find_postgres_programs();
  return folder + '/' + name;
}

constexpr const char* postgres_settings = R"(
listen_addresses = '127.0.0.1'
max_connections = 150
shared_buffers = 16MB
fsync = off
autovacuum = off
timezone = 'UTC'
password_encryption = 'scram-sha-256'
dynamic_shared_memory_type = mmap  # A killed server leaves nothing outside its folder.
)";

// The local socket is inside the private folder.
constexpr const char* postgres_access = R"(
local all         postgres              trust
local replication postgres              trust
host  app         guest    127.0.0.1/32 trust
host  app         all      127.0.0.1/32 scram-sha-256
)";

// initdb is slow, so it runs once and each cluster is a copy.
struct blank_cluster {
  temp_folder folder;

  blank_cluster() {
    run({postgres_program("initdb"), "--pgdata", folder / "data", "--username=postgres",
         "--auth=reject", "--encoding=UTF8", "--locale=C", "--wal-segsize=1", "--no-sync"});
    folder.write("data/postgresql.conf", postgres_settings);
    folder.write("data/pg_hba.conf", postgres_access);
    // Renaming a database is much quicker than copying one.
    const std::string script = folder.write(
        "setup.sql", std::string("CREATE ROLE app LOGIN PASSWORD '") + postgres::password + "'\n" +
                         "CREATE ROLE guest LOGIN\n"
                         "ALTER DATABASE postgres RENAME TO app\n"
                         "ALTER DATABASE app OWNER TO app\n");
    run({"sh", "-c", R"("$0" --single -D "$1" -c exit_on_error=on template1 <"$2")",
         postgres_program("postgres"), folder / "data", script});
  }
};

// The lines of postmaster.pid, in which the server reports on itself.
struct postmaster_report {
  std::string pid, shared_memory, status;

  explicit postmaster_report(const std::string& data) {
    std::istringstream lines{read_file(data + "/postmaster.pid")};
    std::getline(lines, pid);
    for (int line = 2; line <= 7; ++line) std::getline(lines, shared_memory);
    lines >> status;
  }
};

}  // namespace

postgres::postgres() {
  static const blank_cluster blank;
  run({"cp", "-a", blank.folder / "data", data()});
  start();
}

postgres::postgres(standby_of source) {
  run({postgres_program("pg_basebackup"), "--pgdata", data(), "--host",
       source.primary.folder_.path(), "--port", std::to_string(source.primary.port()),
       "--username=postgres", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"});
  start();
  wait_for_row("SELECT 1 FROM pg_stat_wal_receiver WHERE status = 'streaming'");
}

std::string postgres::address(int port) {
  return "host=127.0.0.1 port=" + std::to_string(port) +
         " dbname=app user=app sslmode=disable gssencmode=disable";
}

void postgres::start() {
  if (server_ && server_->running()) throw std::logic_error("PostgreSQL is already running");
  server_.emplace(command{.words = {postgres_program("postgres"), "-D", data(), "-k",
                                    folder_.path(), "-p", std::to_string(port())},
                          .quit_signal = SIGQUIT});
  server_->wait_until([&] {
    const postmaster_report report{data()};
    return report.pid == std::to_string(server_->pid()) && report.status == "ready";
  });
}

void postgres::stop() { server_->stop(SIGINT); }

void postgres::restart() {
  stop();
  start();
}

void postgres::kill() {
  const postmaster_report report{data()};
  server_->kill();
  // Its System V segment would stay until the machine restarts.
  std::istringstream segment{report.shared_memory};
  long key = 0;
  if (int id = 0; segment >> key >> id) ::shmctl(id, IPC_RMID, nullptr);
}

void postgres::promote() const {
  sql("SELECT pg_promote(wait => false)");
  wait_for_row("SELECT 1 WHERE NOT pg_is_in_recovery()");
}

void postgres::replicate_synchronously() const {
  sql("ALTER SYSTEM SET synchronous_standby_names = '*'");
  sql("SELECT pg_reload_conf()");
  wait_for_row("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'");
  // Sessions learn of the setting from the checkpointer, which has read it once it has done this.
  sql("CHECKPOINT");
}

std::string postgres::sql(const std::string& statement) const {
  try {
    return run({postgres_program("psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only",
                "--host", folder_.path(), "--port", std::to_string(port()), "--username=postgres",
                "--dbname=app", "--command", statement});
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + ("The server's log:\n" + log()));
  }
}

void postgres::wait_for_row(const std::string& query) const {
  server_->wait_until([&] { return !sql(query).empty(); });
}

}  // namespace servers
