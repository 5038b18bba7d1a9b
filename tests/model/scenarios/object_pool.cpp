// Borrowers that make their own objects, through a whole object_pool.
#include "rig.hpp"

#include <lendpool/object_pool.hpp>

#include "../../support/eager_bias.hpp"

namespace model {
namespace {

/// Runs `work` on a pool that has no more than `most` objects at once, and destroys the pool.
template <class Storage, class Work>
void with_object_pool(std::size_t max_size, unsigned most, Work work) {
  objects = {most, 0, 0};
  lendpool::detail::threads_numbered = 0;
  {
    lendpool::object_pool<object, Storage> lender{make_object{},
                                                  {.max_size = max_size, .acquire_timeout = never}};
    // With a biased storage, this thread now keeps its shard.
    for (int loans = 0; loans < 4; ++loans) lender.acquire()->use();
    work(lender);
    expect(lender.stats().leased == 0, "a slot was lost");
  }
  expect(objects.destroyed == objects.made, "an object was never destroyed");
}

void use_or_discard(lease loan) {
  loan->use();
  if (choose(3) == 0) loan.discard();
}

template <class Storage>
void nobody_is_refused_without_a_limit() {
  with_object_pool<Storage>(lendpool::unlimited, 3, [](auto& lender) {
    const auto borrower = [&] {
      for (int loans = 0; loans < 3; ++loans) {
        auto loan = lender.try_acquire();
        expect(loan.has_value(), "a pool with room refused a borrower");
        use_or_discard(*std::move(loan));
      }
    };
    together(borrower, borrower, borrower);
  });
}
const scenario objects_1{"object_pool: with no limit, nobody is refused", 500, 0,
                         nobody_is_refused_without_a_limit<lendpool::affine_storage>};
const scenario objects_2{"object_pool: with no limit and biased shards, nobody is refused", 500, 0,
                         nobody_is_refused_without_a_limit<eagerly_biased_storage<>>};

template <class Storage>
void waiters_get_objects_or_room() {
  const unsigned limit = 1 + choose(2);
  with_object_pool<Storage>(limit, limit, [](auto& lender) {
    const auto borrower = [&] {
      for (int loans = 0; loans < 2; ++loans) use_or_discard(lender.acquire());
    };
    together(borrower, borrower, borrower);
  });
}
const scenario objects_3{"object_pool: each waiter gets an object, or room for one", 500, 0,
                         waiters_get_objects_or_room<lendpool::affine_storage>};
const scenario objects_4{"object_pool: the same with biased shards", 500, 0,
                         waiters_get_objects_or_room<eagerly_biased_storage<>>};

}  // namespace
}  // namespace model
