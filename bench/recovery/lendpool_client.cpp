// lendpool with the failover example's policies and settings.
#include <algorithm>
#include <functional>
#include <latch>
#include <lendpool/policy/failover.hpp>
#include <lendpool/pool.hpp>
#include <mutex>
#include <set>
#include <thread>

#include "client.hpp"
#include "failover/policies.hpp"
#include "servers/postgres.hpp"

namespace recovery {
namespace {

using std::chrono::steady_clock;
using pg_lease = lendpool::lease<pg::connection>;

class ours final : public client {
 public:
  explicit ours(bool probe_every_loan) : probe_every_loan_(probe_every_loan) {}

  void open(const pool_shape& shape) override {
    lendpool::options settings{.max_size = static_cast<std::size_t>(shape.max_size),
                               .min_idle = static_cast<std::size_t>(shape.min_idle),
                               .acquire_timeout = shape.timeout};
    settings = pg::with_room_for_silence(settings);
    if (probe_every_loan_) settings.probe_after = std::chrono::seconds{0};
    std::vector<pg::server> hosts;
    hosts.reserve(shape.ports.size());
    for (const int port : shape.ports) {
      hosts.push_back({std::to_string(port), servers::postgres::address(port) + " user=guest"});
    }
    const pg::connections factory{std::make_shared<pg::secret>("")};
    if (hosts.size() == 1) {
      open_pool(pg::connections_to{hosts[0], factory}, settings);
    } else {
      const auto pool = open_pool(lendpool::failover{hosts, factory}, settings);
      mark_down_ = [pool, first = hosts[0]] { pool->endpoints().mark_down(first); };
    }
    forget();
  }

  void use(int count) override {
    std::vector<pg_lease> held;
    while (std::ssize(held) < count) held.push_back(acquire_().value());
    for (const pg_lease& c : held) c->run("SELECT 1");
  }

  void start(const load& work) override {
    record([&] { seen_.callers_left += work.callers; });
    const auto together = std::make_shared<std::latch>(work.callers);
    for (int i = 0; i < work.callers; ++i) {
      callers_.emplace_back([this, work, together](const std::stop_token& stop) {
        together->arrive_and_wait();
        for (int calls = 0; calls != work.calls_each && !stop.stop_requested(); ++calls) {
          call(work);
          std::this_thread::sleep_for(std::chrono::milliseconds{5});
        }
        record([&] { --seen_.callers_left; });
      });
    }
  }

  outcomes so_far() override {
    const std::lock_guard lock{mutex_};
    if (!waiting_since_.empty()) note_wait(steady_clock::now() - *waiting_since_.begin());
    return seen_;
  }

  void forget() override {
    record([&] { seen_ = {.callers_left = seen_.callers_left}; });
  }

  void mark_first_host_down() override { mark_down_(); }

  void close() override {
    for (std::jthread& caller : callers_) caller.request_stop();
    callers_.clear();
    acquire_ = nullptr;
    mark_down_ = nullptr;
  }

 private:
  template <class Factory>
  std::shared_ptr<lendpool::pool<Factory, pg::writable>> open_pool(
      Factory factory, const lendpool::options& settings) {
    auto pool = std::make_shared<lendpool::pool<Factory, pg::writable>>(std::move(factory),
                                                                        settings, pg::writable{});
    if (settings.min_idle > 0) pool->warm_up(acquire_timeout);
    acquire_ = [pool] { return pool->try_acquire_for(pool->acquire_timeout()); };
    return pool;
  }

  void call(const load& work) {
    const std::string query = work.query.count() > 0
                                  ? "SELECT pg_sleep(" + std::to_string(work.query.count()) + ")"
                                  : "SELECT 1";
    const auto asked = steady_clock::now();
    record([&] { waiting_since_.insert(asked); });
    auto c = acquire_();
    const auto answered = steady_clock::now();
    record([&] {
      waiting_since_.erase(waiting_since_.find(asked));
      note_wait(answered - asked);
      if (!c) ++seen_.refused;
    });
    if (!c) return;
    try {
      (*c)->run(query.c_str());
    } catch (const pg::connection_error&) {
      c->report_broken();
      return record([&] { ++seen_.dead; });
    }
    record([&] {
      if (++seen_.served == 1) seen_.first_success = steady_clock::now().time_since_epoch();
    });
    std::this_thread::sleep_for(work.hold);
  }

  void record(const std::function<void()>& change) {
    const std::lock_guard lock{mutex_};
    change();
  }

  void note_wait(bench::seconds wait) { seen_.worst_wait = std::max(seen_.worst_wait, wait); }

  const bool probe_every_loan_;
  std::function<lendpool::result<pg_lease>()> acquire_;  // Owns the pool.
  std::function<void()> mark_down_;
  std::mutex mutex_;  // Guards seen_ and waiting_since_.
  outcomes seen_;
  std::multiset<steady_clock::time_point> waiting_since_;
  std::vector<std::jthread> callers_;
};

}  // namespace

std::unique_ptr<client> lendpool_client(bool probe_every_loan) {
  return std::make_unique<ours>(probe_every_loan);
}

}  // namespace recovery
