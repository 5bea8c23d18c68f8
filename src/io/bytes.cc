#include "io/bytes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ndforge {

void MemorySource::Read(int64_t offset, std::span<std::byte> bytes) const {
  RequireBytes(size(), offset, bytes.size(), "the data");
  std::ranges::copy(bytes_.subspan(offset, bytes.size()), bytes.begin());
}

void RequireBytes(int64_t size, int64_t offset, uint64_t count, std::string_view what) {
  if (offset <= size && std::cmp_less_equal(count, size - offset)) return;
  Refuse("truncated or corrupt: {} needs {} bytes at offset {}, but the file has {} in all", what,
         count, offset, size);
}

std::string_view ByteReader::Take(uint64_t count, std::string_view what) {
  constexpr int64_t kReadAhead = 4096;
  const int64_t start = position_;
  Skip(count, what);
  if (position_ > buffer_start_ + std::ssize(buffer_)) {
    buffer_start_ = start;
    buffer_.resize(std::clamp(kReadAhead, position_ - start, size_ - start));
    source_.Read(start, std::as_writable_bytes(std::span(buffer_)));
  }
  return std::string_view(buffer_).substr(start - buffer_start_, count);
}

void ByteReader::Skip(uint64_t count, std::string_view what) {
  RequireBytes(size_, position_, count, what);
  position_ += static_cast<int64_t>(count);
}

void ByteReader::RequireEnd() const {
  if (remaining() == 0) return;
  Refuse("the contents end at offset {}, but the file has {} more bytes", position_, remaining());
}

void MemorySink::Write(std::span<const std::byte> bytes) {
  bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void FileSink::Write(std::span<const std::byte> bytes) {
  constexpr size_t kMaxPending = size_t{256} << 10;
  if (pending_.bytes().size() + bytes.size() > kMaxPending) Flush();
  if (bytes.size() > kMaxPending) return file_.Write(bytes);
  pending_.Write(bytes);
}

void FileSink::Commit() {
  Flush();
  file_.Commit();
}

void FileSink::Flush() {
  file_.Write(std::as_bytes(std::span(pending_.bytes())));
  pending_.bytes().clear();
}

}  // namespace ndforge
