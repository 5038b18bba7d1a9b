// Short names for the parts of Boost that the client uses.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/error.hpp>
#include <boost/system/system_error.hpp>

namespace lendpool::http {

namespace beast = boost::beast;
namespace net = boost::asio;
using boost::system::error_code;
using boost::system::system_error;
using net::ip::tcp;

}  // namespace lendpool::http
