#pragma once

conn log_in(const std::string& password, const lendpool::context& c);
