#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/init/initializer.h"

namespace ndforge {

// An initializer whose settings are fixed, and can be stored and compared.
class BoundInitializer {
 public:
  struct Setting {
    const NDFArgInfo* arg;
    // None, a number, a list of axes, or the name of a choice.
    std::variant<std::monostate, Scalar, Dims, std::string_view> value;
    std::string_view text;  // Empty unless it was given as text.
  };

  BoundInitializer(const Op& op, Values args);

  // `preset` has what `args` leave out. See init::New().
  explicit BoundInitializer(std::unique_ptr<Initializer> preset, Values args = {});

  const Op& op() const { return *initializer_->op; }
  const Initializer& initializer() const { return *initializer_; }
  std::vector<Setting> settings() const;

  // The same op with the same settings, however their numbers are written.
  bool operator==(const BoundInitializer& other) const;

 private:
  void NoteSpelling(Values args);

  std::unique_ptr<Initializer> initializer_;
  // How the arguments were spelled, which a stored plan keeps.
  std::vector<std::string> texts_;
  ArgSet is_unbracketed_;
};

using SharedInitializer = std::shared_ptr<const BoundInitializer>;

// False for what comes with each weight instead: the generator and the shard.
bool IsSetting(const NDFArgInfo& arg);

}  // namespace ndforge
