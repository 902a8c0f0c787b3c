#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace pleat {

/// What a candidate may be, other than a source. In the order that they are listed in.
enum class Flag { interference, undispersed, transient, echo, noise };
constexpr std::array<std::string_view, 5> kFlagWords{"interference", "undispersed", "transient",
                                                     "echo", "noise"};

enum class Reason {
  unstated,
  on_line,
  peaks_at_dm_0,  // only in stored results
  undispersed,
  narrowband,
  far_beams,
  recurs,
  few_pulses,
  one_epoch,
  explained,
  unconfirmed,
  chance
};

struct Doubt {
  Reason reason;
  Flag flag;
  std::string_view text;

  [[nodiscard]] constexpr std::string_view word() const {
    return kFlagWords.at(static_cast<std::size_t>(flag));
  }
};

/// Results store only one reason, so the first of each flag stands for one that is not stored.
constexpr std::array<Doubt, 12> kDoubts{
    {{Reason::unstated, Flag::interference, ""},
     {Reason::on_line, Flag::interference, "on a line"},
     {Reason::peaks_at_dm_0, Flag::interference, "undispersed"},
     {Reason::narrowband, Flag::interference, "narrowband"},
     {Reason::far_beams, Flag::interference, "in beams far apart"},
     {Reason::recurs, Flag::interference, "in unrelated pointings"},
     {Reason::undispersed, Flag::undispersed, "DM as low as 0"},
     {Reason::few_pulses, Flag::transient, "one or two pulses"},
     {Reason::one_epoch, Flag::transient, "in one epoch"},
     {Reason::explained, Flag::echo, "explained by a brighter candidate"},
     {Reason::unconfirmed, Flag::echo, "not in its fold"},
     {Reason::chance, Flag::noise, "within chance"}}};

/// What speaks against a candidate: at most one reason for each flag.
class Verdict {
 public:
  /// In place of any other reason for the same flag.
  [[nodiscard]] Verdict with(Reason reason) const {
    Verdict other = *this;
    other.reasons_.at(static_cast<std::size_t>(doubt_of(reason).flag)) = reason;
    return other;
  }

  [[nodiscard]] Verdict without(Flag flag) const {
    Verdict other = *this;
    other.reasons_.at(static_cast<std::size_t>(flag)).reset();
    return other;
  }

  [[nodiscard]] bool has(Flag flag) const {
    return reasons_.at(static_cast<std::size_t>(flag)).has_value();
  }
  [[nodiscard]] bool has(Reason reason) const { return std::ranges::count(reasons_, reason) > 0; }
  [[nodiscard]] bool is_clear() const { return *this == Verdict(); }

  [[nodiscard]] std::vector<Doubt> doubts() const {
    std::vector<Doubt> all;
    for (const std::optional<Reason>& reason : reasons_) {
      if (reason) all.push_back(doubt_of(*reason));
    }
    return all;
  }
  /// Of the first flag, or empty.
  [[nodiscard]] std::string_view reason() const { return is_clear() ? "" : doubts().front().text; }

  friend bool operator==(const Verdict&, const Verdict&) = default;

 private:
  static const Doubt& doubt_of(Reason reason) {
    return *std::ranges::find(kDoubts, reason, &Doubt::reason);
  }

  std::array<std::optional<Reason>, kFlagWords.size()> reasons_;
};

}  // namespace pleat
