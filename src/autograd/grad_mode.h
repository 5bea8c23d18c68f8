// What a call from C++ does about gradients. It is apart from GradEnabled(), the user's switch.
#pragma once

#include <cstdint>
#include <utility>

namespace ndforge {

enum class GradMode : uint8_t {
  kBypass,  // Nothing, as inside an op that has its own gradient, or in a plain backward pass.
  kNoGrad,  // Its result is a constant, even if it is a view.
  kRecord,
};

inline constinit thread_local GradMode grad_mode = GradMode::kBypass;

inline bool IsRecording() { return grad_mode == GradMode::kRecord; }

class GradModeScope {
 public:
  explicit GradModeScope(GradMode mode) : previous_(std::exchange(grad_mode, mode)) {}
  ~GradModeScope() { grad_mode = previous_; }
  GradModeScope(const GradModeScope&) = delete;
  GradModeScope& operator=(const GradModeScope&) = delete;

 private:
  GradMode previous_;
};

}  // namespace ndforge
