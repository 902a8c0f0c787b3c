#pragma once

#include "backend/cpu/method_search.hpp"

namespace pleat::cpu {

/// For ranges that share one spectrum. Keeps references to the plan and the usage.
std::unique_ptr<MethodSearch> make_fourier_search(const Plan& plan, const Usage& usage,
                                                  const Layout& layout);

Count fourier_search_bytes(const Plan& plan, const Layout& layout);

}  // namespace pleat::cpu
