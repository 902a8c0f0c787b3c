#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pleat {

/// What a candidate may be, other than a source. In the order that they are listed in.
enum class Flag { interference, undispersed, transient, echo, noise, pulsar };
constexpr std::array<std::string_view, 6> kFlagWords{"interference", "undispersed", "transient",
                                                     "echo",         "noise",       "pulsar"};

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
  alias,
  chance,
  of_pulsar  // only for a burst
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
constexpr std::array<Doubt, 14> kDoubts{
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
     {Reason::alias, Flag::echo, "an alias of a likelier period"},
     {Reason::chance, Flag::noise, "within chance"},
     {Reason::of_pulsar, Flag::pulsar, "one of a pulsar's pulses"}}};

/// What speaks against a candidate: at most one reason for each flag.
class Verdict {
 public:
  /// In place of any other reason for the same flag.
  [[nodiscard]] Verdict with(Reason reason) const {
    Verdict other = *this;
    other.reasons_.at(static_cast<std::size_t>(doubt_of(reason).flag)) = reason;
    return other;
  }

  /// Undoes words(). A flag gets its first reason, unless it has one.
  [[nodiscard]] Verdict with_words(std::string_view words) const {
    Verdict other = *this;
    for (const Doubt& doubt : kDoubts) {
      if (words.find(doubt.word()) != std::string::npos && !other.has(doubt.flag))
        other = other.with(doubt.reason);
    }
    return other;
  }
  /// Undoes reason(), once it has its flags. Any other text changes nothing.
  [[nodiscard]] Verdict with_text(std::string_view text) const {
    const auto* doubt = std::ranges::find_if(
        kDoubts, [&](const Doubt& own) { return own.text == text && has(own.flag); });
    return doubt != kDoubts.end() ? with(doubt->reason) : *this;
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
  /// The flags' words, with spaces between them.
  [[nodiscard]] std::string words() const {
    std::string all;
    for (const Doubt& doubt : doubts()) all.append(all.empty() ? "" : " ").append(doubt.word());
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
