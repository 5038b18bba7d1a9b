#pragma once

#include <map>

void set_timeout(lendpool::duration timeout);
std::string read_secret(const char* path);
