#include "io/elements.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <vector>

#include "base/long_call.h"
#include "core/views.h"
#include "cpu/thread_pool.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

constexpr int64_t kStagingBytes = int64_t{8} << 20;
constexpr size_t kPartBytes = size_t{2} << 20;  // A huge page.

std::span<std::byte> BytesOf(const Array& contiguous) {
  return {contiguous.data(), static_cast<size_t>(contiguous.bytes())};
}

bool HoldsValues(const Array& array) { return array.size() > 0 && !array.device().is_meta(); }

bool IsPlainMemory(const Array& array) { return array.device().is_cpu() && array.is_contiguous(); }

// Visits views that fit the staging memory, and that cover the array in row-major order.
void ForEachPiece(const Array& array, const std::function<void(const Array&)>& visit) {
  if (array.bytes() <= kStagingBytes) return visit(array);
  const int64_t rows = array.shape()[0];
  const int64_t step = kStagingBytes / (array.bytes() / rows);
  for (int64_t row = 0; row < rows; row += std::max<int64_t>(step, 1)) {
    if (step == 0) {
      ForEachPiece(SelectAt(array, 0, row), visit);
    } else {
      visit(SliceAxis(array, 0, {.start = row, .stop = row + step}));
    }
  }
}

Array ReverseAxes(const Array& array) {
  Dims axes;
  for (int axis = array.ndim(); axis-- > 0;) axes.push_back(axis);
  return PermuteDims(array, axes);
}

Array InStoredOrder(const ReadTask& task) {
  return task.stored->is_column_major ? ReverseAxes(task.array) : task.array;
}

// Zero if the elements can be read straight into the array.
int64_t StagingBytesFor(const ReadTask& task) {
  if (!HoldsValues(task.array)) return 0;
  if (IsPlainMemory(InStoredOrder(task)) && !task.stored->is_big_endian) return 0;
  return std::min(task.array.bytes(), kStagingBytes);
}

void SwapByteOrder(const Array& contiguous) {
  const int64_t width = ItemSize(RealType(contiguous.dtype()));
  for (int64_t i = 0; i < contiguous.bytes(); i += width) {
    std::reverse(contiguous.data() + i, contiguous.data() + i + width);
  }
}

}  // namespace

void WriteElements(const Array& array, ByteSink& sink) {
  if (array.size() == 0) return;
  if (IsPlainMemory(array)) return sink.Write(BytesOf(array));
  ForEachPiece(array, [&](const Array& piece) {
    sink.Write(BytesOf(CopyOf(piece, piece.dtype(), Device())));
  });
}

ElementReader::ElementReader(std::span<const ReadTask> tasks) : rounds_(1) {
  int64_t staging_bytes = 0;
  for (const ReadTask& task : tasks) staging_bytes = std::max(staging_bytes, StagingBytesFor(task));
  staging_ = Array(Dims{staging_bytes}, kDTypeOf<uint8_t>, Device());

  std::map<std::byte*, std::byte*> ranges;  // The last round's memory, which must not overlap.
  const auto next_round = [&] {
    rounds_.emplace_back();
    ranges.clear();
  };
  const auto add = [&](int64_t offset, std::span<std::byte> bytes) {
    const auto after = ranges.lower_bound(bytes.data() + bytes.size());
    if (after != ranges.begin() && std::less()(bytes.data(), std::prev(after)->second))
      next_round();
    ranges[bytes.data()] = bytes.data() + bytes.size();
    for (size_t done = 0; done < bytes.size(); done += kPartBytes) {
      rounds_.back().parts.push_back(
          {offset + static_cast<int64_t>(done),
           bytes.subspan(done, std::min(kPartBytes, bytes.size() - done))});
    }
    rounds_.back().bytes += bytes.size();
  };
  for (const ReadTask& task : tasks) {
    if (!HoldsValues(task.array)) continue;
    int64_t offset = task.stored->offset;
    if (StagingBytesFor(task) == 0) {
      add(offset, BytesOf(InStoredOrder(task)));
      continue;
    }
    ForEachPiece(InStoredOrder(task), [&](const Array& piece) {
      const Array staged = BorrowHost(staging_.data(), piece.shape(), piece.dtype());
      add(std::exchange(offset, offset + piece.bytes()), BytesOf(staged));
      rounds_.back().staged = staged;
      rounds_.back().piece = piece;
      rounds_.back().is_big_endian = task.stored->is_big_endian;
      next_round();
    });
  }
  for (Round& round : rounds_) std::ranges::sort(round.parts, {}, &Part::offset);
}

void ElementReader::Run(const ByteSource& source) const {
  AnnounceLongCall();
  for (const Round& round : rounds_) {
    ReadParts(source, round);
    if (round.is_big_endian) SwapByteOrder(round.staged);
    if (!round.piece.is_none()) Copy(round.piece, round.staged);
  }
  source.RequireUnchanged();
}

// On the pool's threads: from the system's cache, the time goes to copying and to the first touch
// of new pages.
void ElementReader::ReadParts(const ByteSource& source, const Round& round) {
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const int64_t count = std::ssize(round.parts);
  cpu::ParallelFor(count, round.bytes < kPartBytes ? count + 1 : 1,
                   [&](int64_t begin, int64_t end) {
                     try {
                       for (int64_t i = begin; i < end && !has_failed; ++i) {
                         source.Read(round.parts[i].offset, round.parts[i].bytes);
                       }
                     } catch (...) {
                       if (!has_failed.exchange(true)) failure = std::current_exception();
                     }
                   });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ndforge
