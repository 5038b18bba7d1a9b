// Futures and promises, and ways to combine them.
#pragma once

#include "future/async_function.hpp"
#include "future/combinators.hpp"
#include "future/future.hpp"
#include "future/promise.hpp"
