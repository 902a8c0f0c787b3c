#pragma once

#include <sys/mman.h>

#include <memory>
#include <new>

#include "base/numbers.hpp"

namespace pleat {

/// Floats in a cache line. The vector code uses no vector wider than this.
constexpr Count kLine = 16;

/// An array that starts on a page. It is not initialised, so each page is first touched by
/// the thread that uses it.
template <typename T>
class Scratch {
 public:
  explicit Scratch(Count size)
      : values_(static_cast<T*>(::operator new(bytes_of<T>(size), kAlignment))) {
    // Long folds read many rows that lie far apart. If huge pages are refused, they are just
    // slower.
    if (bytes_of<T>(size) >= kMebibyte) madvise(data(), bytes_of<T>(size), MADV_HUGEPAGE);
  }

  [[nodiscard]] T* data() const { return values_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{4096};
  struct Release {
    void operator()(T* values) const { ::operator delete(values, kAlignment); }
  };
  std::unique_ptr<T, Release> values_;
};

}  // namespace pleat
