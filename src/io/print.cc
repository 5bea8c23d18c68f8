#include "io/print.h"

#include <vector>

#include "base/error.h"
#include "core/views.h"
#include "io/print_numbers.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

constexpr int64_t kMaxShownInFull = 1000;
constexpr int64_t kShownAtEachEnd = 3;
constexpr int64_t kMaxShown = 1'000'000;  // Many short axes are never cut.
constexpr int kLineWidth = 75;

class Printer {
 public:
  explicit Printer(const Array& array) : array_(array) {}

  std::string Print(int indent) {
    int64_t shown = 1;
    for (const int64_t size : array_.shape()) shown *= IsCut(size) ? 2 * kShownAtEachEnd : size;
    if (shown > kMaxShown) return "[...]";
    Collect(array_);
    texts_ = PrintAligned(bytes_, array_.dtype());
    if (array_.ndim() == 0) return texts_[0].substr(texts_[0].find_first_not_of(' '));
    column_ = indent;
    WriteAxis(0, indent + 1);
    return std::move(out_);
  }

 private:
  bool IsCut(int64_t size) const {
    return array_.size() > kMaxShownInFull && size > 2 * kShownAtEachEnd;
  }

  // Fetches only what is shown, so that a huge array on a GPU prints at once.
  void Collect(const Array& part) {
    if (std::ranges::none_of(part.shape(), [&](int64_t size) { return IsCut(size); })) {
      bytes_.resize(bytes_.size() + part.bytes());
      Copy(BorrowHost(&*(bytes_.end() - part.bytes()), part.shape(), part.dtype()), part);
      return;
    }
    const int64_t size = part.shape()[0];
    for (int64_t i = 0; i < size; ++i) {
      if (IsCut(size) && i == kShownAtEachEnd) i = size - kShownAtEachEnd;
      Collect(SelectAt(part, 0, i));
    }
  }

  void Write(std::string_view text) {
    out_ += text;
    column_ += static_cast<int>(text.size());
  }

  void NewLine(int count, int indent) {
    out_.append(count, '\n').append(indent, ' ');
    column_ = indent;
  }

  void WriteAxis(int axis, int indent) {
    const int64_t size = array_.shape()[axis];
    const int axes_inside = array_.ndim() - 1 - axis;
    const int64_t items = IsCut(size) ? 2 * kShownAtEachEnd + 1 : size;
    Write("[");
    for (int64_t i = 0; i < items; ++i) {
      const bool is_gap = IsCut(size) && i == kShownAtEachEnd;
      const std::string_view word = is_gap ? "..." : std::string_view(texts_[next_]);
      if (i > 0) {
        Write(",");
        // Each line leaves room for the brackets that may close it.
        const bool fits = column_ + 1 + std::ssize(word) <= kLineWidth - array_.ndim();
        axes_inside == 0 && fits ? Write(" ") : NewLine(std::max(axes_inside, 1), indent);
      }
      if (is_gap || axes_inside == 0) {
        Write(word);
        next_ += is_gap ? 0 : 1;
      } else {
        WriteAxis(axis + 1, indent + 1);
      }
    }
    Write("]");
  }

  const Array& array_;
  std::vector<std::byte> bytes_;
  std::vector<std::string> texts_;
  size_t next_ = 0;
  std::string out_;
  int column_ = 0;
};

}  // namespace

std::string Print(const Array& array, int indent) {
  if (indent < 0 || indent > kLineWidth) {
    Refuse("indent must be from 0 to {}, but is {}", kLineWidth, indent);
  }
  if (array.device().is_meta()) return "...";
  return array.size() == 0 ? "[]" : Printer(array).Print(indent);
}

}  // namespace ndforge
