// The engine of `object_pool` and `pool_of`: that of `pool`, but its callers make the objects.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <memory_resource>
#include <utility>

#include "../../object_pool_options.hpp"
#include "../runtime/caller_creates.hpp"
#include "../runtime/object_executor.hpp"
#include "pool_engine.hpp"

namespace lendpool::detail {

/// The part of an `object_engine` that a pool can use without knowing the factory's type. To the
/// acquire forms it looks like an engine.
template <class T, class Preference>
class object_engine_view {
 public:
  using value_type = T;
  using preference_type = Preference;
  /// It is not known here, so the answer is the safe one.
  static constexpr bool validates_loans = true;

  object_engine_view(engine_base& e, subpool& p, object_maker& maker) noexcept
      : engine_(&e), subpool_(&p), maker_(&maker) {}

  explicit operator engine_base&() const noexcept { return *engine_; }
  runtime& rt() const noexcept { return engine_->rt(); }
  subpool& objects() const noexcept { return *subpool_; }
  object_maker& maker() const noexcept { return *maker_; }

  LENDPOOL_INLINE attempt try_lend(bool accepts_stale, source_location site) const noexcept {
    return engine_->lend_idle(*subpool_, accepts_stale, site);
  }
  /// Returns null, and sets `error`, in the child of a fork.
  subpool* subpool_for(maybe_error& error) const noexcept {
    if (!engine_->forked()) return subpool_;
    error = fork_error(rt());
    return nullptr;
  }

  /// Throws what a hook threw, if that is why the call failed.
  static void throw_cause(const acquire_error& error) {
    if (const std::exception_ptr cause = error.cause()) std::rethrow_exception(cause);
  }

 private:
  engine_base* engine_;
  subpool* subpool_;
  object_maker* maker_;
};

/// Without a clock, nothing can say that a probe is not due. So it runs with every check.
template <class Validator, class T>
struct probe_on_every_loan {
  using is_lendpool_internal = void;

  bool check(T& object, const context& c) {
    return detail::accepts<checker<Validator>>(validator, c, object) &&
           detail::accepts<probe_hook>(validator, c, object);
  }

  Validator validator;
};

template <class Validator, class T>
using clockless_validator =
    std::conditional_t<has_probe<Validator, T>, probe_on_every_loan<Validator, T>, Validator>;

inline slot_memory memory_of(std::pmr::memory_resource* resource) noexcept {
  using std::pmr::memory_resource;
  if (!resource) return {};
  return {resource,
          [](void* from, std::size_t bytes, std::size_t alignment) noexcept {
            void* memory = nullptr;
            thrown_by(
                [&] { memory = static_cast<memory_resource*>(from)->allocate(bytes, alignment); });
            return memory;
          },
          [](void* from, void* memory, std::size_t bytes, std::size_t alignment) noexcept {
            static_cast<memory_resource*>(from)->deallocate(memory, bytes, alignment);
          }};
}

/// Moves out of `o`, apart from `memory`. `capacity` is the storage's `fixed_capacity`, or zero.
inline options options_from(object_pool_options& o, std::size_t capacity) noexcept {
  options all;
  all.name = std::move(o.name);
  all.max_size = capacity > 0 && o.max_size == unlimited ? capacity : o.max_size;
  all.max_idle = o.max_idle;
  all.acquire_timeout = o.acquire_timeout;
  all.create_timeout = all.hook_timeout = never;
  all.threading = threading::none;
  all.observer = std::move(o.observer);
  all.clock = std::move(o.clock);
  return all;
}

/// The counterpart of `made_by_jobs`.
struct made_by_callers {
  static constexpr bool has_backend = false;

  static std::unique_ptr<pool_executor> make_executor(runtime& rt) {
    return std::make_unique<object_executor>(rt);
  }
};

template <class Factory, class Validator, class Storage>
class object_engine final
    : public pool_engine<Factory, clockless_validator<Validator, made_by<Factory>>, no_eviction,
                         Storage, made_by_callers>,
      borrower_hooks {
  using T = made_by<Factory>;
  using base = pool_engine<Factory, clockless_validator<Validator, T>, no_eviction, Storage,
                           made_by_callers>;
  static_assert(hooks_are_in_place<Factory, Validator, T>());

 public:
  using view = object_engine_view<T, preference_of<Storage>>;

  /// Throws `options_error` if a setting is bad.
  LENDPOOL_NOINLINE static view make(creation by, Factory& factory, object_pool_options& settings,
                                     Validator& validator, Storage& storage) {
    auto* e = new object_engine{by, factory, settings, validator, storage};
    e->start();
    return {*e, e->only_subpool(), *e};
  }

 private:
  object_engine(creation by, Factory& factory, object_pool_options& settings, Validator& validator,
                Storage& storage)
      : base(std::move(factory), options_from(settings, fixed_capacity_of<Storage>()),
             clockless_validator<Validator, T>{std::move(validator)}, no_eviction{},
             std::move(storage), {by, memory_of(settings.memory)}) {}

  slot* wait_for_slot(subpool& p, const acquire_request& request,
                      maybe_error& error) noexcept override {
    return detail::create_or_wait(this->rt(), p, *this, request, error);
  }

  maybe_error make_object(slot& s) noexcept override {
    maybe_error failure;
    if (const auto thrown = thrown_by([&] { this->construct(s, context{}, failure); })) {
      failure = hook_failure("create", thrown);
    }
    return failure;
  }

  bool finish_idle_loan(slot& s, source_location site) noexcept override {
    const attempt got = this->finish_loan(s, site);
    // The wait that calls this has a reference of its own.
    adopt_reference(this->rt(), got.started).reset();
    return got.slot != nullptr;
  }

  maybe_error check_new_object(slot& s) noexcept override {
    std::exception_ptr thrown;
    if (const char* hook = this->failing_hook(s, thrown)) return hook_failure(hook, thrown);
    return std::nullopt;
  }
};

}  // namespace lendpool::detail
