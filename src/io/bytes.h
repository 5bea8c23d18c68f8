// Where the formats get and put their bytes, so that none of them needs a file.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/os.h"

namespace ndforge {

static_assert(std::endian::native == std::endian::little, "the formats copy numbers as they are");

// Threads may read one at once.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual int64_t size() const = 0;

  // Fails unless all of the bytes are there.
  virtual void Read(int64_t offset, std::span<std::byte> bytes) const = 0;

  // Fails if the bytes may have changed since the source was opened.
  virtual void RequireUnchanged() const {}
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::span<const std::byte> borrowed) : bytes_(borrowed) {}

  int64_t size() const override { return std::ssize(bytes_); }
  void Read(int64_t offset, std::span<std::byte> bytes) const override;

 private:
  std::span<const std::byte> bytes_;
};

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::string& path) : file_(path) {}

  int64_t size() const override { return file_.size(); }
  void Read(int64_t offset, std::span<std::byte> bytes) const override {
    file_.Read(offset, bytes);
  }
  void RequireUnchanged() const override { file_.RequireUnchanged(); }

 private:
  os::InputFile file_;
};

// Fails unless a source of `size` bytes has `count` of them at `offset`. `what` they are.
void RequireBytes(int64_t size, int64_t offset, uint64_t count, std::string_view what);

// Reads a source from its start. Every length is checked before anything is allocated for it.
class ByteReader {
 public:
  explicit ByteReader(const ByteSource& source) : source_(source), size_(source.size()) {}

  int64_t position() const { return position_; }
  int64_t remaining() const { return size_ - position_; }

  template <class Number>
  Number Read(std::string_view what) {
    Number number{};
    Take(sizeof(number), what).copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  }

  // The result lasts until the next call.
  std::string_view Take(uint64_t count, std::string_view what);

  void Skip(uint64_t count, std::string_view what);
  void RequireEnd() const;

 private:
  const ByteSource& source_;
  int64_t size_;
  int64_t position_ = 0;
  std::string buffer_;
  int64_t buffer_start_ = 0;
};

class ByteSink {
 public:
  virtual ~ByteSink() = default;

  virtual void Write(std::span<const std::byte> bytes) = 0;

  void WriteText(std::string_view text) { Write(std::as_bytes(std::span(text))); }

  template <class Number>
  void WriteNumber(Number number) {
    Write(std::as_bytes(std::span(&number, 1)));
  }
};

class MemorySink final : public ByteSink {
 public:
  void Write(std::span<const std::byte> bytes) override;

  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

// Replaces a file on Commit(), as os::ReplacementFile does. It gathers small writes.
class FileSink final : public ByteSink {
 public:
  explicit FileSink(const std::string& path) : file_(path) {}

  void Write(std::span<const std::byte> bytes) override;
  void Commit();

 private:
  void Flush();

  os::ReplacementFile file_;
  MemorySink pending_;
};

}  // namespace ndforge
