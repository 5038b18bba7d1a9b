// A storage that trades a system call, now and then, for the last nanoseconds of each loan.
#pragma once

#include "../detail/cache/biased_entry.hpp"
#include "storage.hpp"

namespace lendpool {

/// An `affine_storage` in which a thread that has made thousands of hits in a row borrows and
/// returns with no atomic read-modify-write instruction. Whoever next needs that thread's objects
/// calls Linux's `membarrier`, which briefly interrupts every running thread of the process.
///
/// Constructing the pool registers the process for that call. Where the call is missing or refused,
/// then or later, the pool works as with `affine_storage`. It is not for a `keyed_pool`.
class biased_storage : public affine_storage {
 public:
  /// For the library's own use. The count is a prime, so that a thread that uses several pools in
  /// turn does not always reach it in the same pool.
  using shard_entry = detail::biased_entry<8191>;
};

}  // namespace lendpool
