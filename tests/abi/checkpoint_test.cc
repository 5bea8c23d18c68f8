// The checkpoint calls. The formats themselves meet their reference readers in tests/python.
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <span>

#include "support/support.h"

namespace ndforge::test {
namespace {

using namespace std::string_literals;
using testing::StrEq;

using Checkpoint = Owned<NDFCheckpoint, NDFCheckpointFree>;

// What MXNDArrayLoad gives.
struct Loaded {
  explicit Loaded(const std::string& path) {
    mx_uint count = 0;
    mx_uint num_names = 0;
    NDArrayHandle* handles = nullptr;
    const char** texts = nullptr;
    Check(MXNDArrayLoad(path.c_str(), &count, &handles, &num_names, &texts));
    for (NDArrayHandle handle : std::span(handles, count)) arrays.emplace_back(handle);
    names.assign(texts, texts + num_names);
  }

  std::vector<Array> arrays;
  std::vector<std::string> names;
};

class CheckpointTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string PathOf(std::string_view file) const { return folder_ / file; }

  // "权重" is [[0, 3], [1, 4], [2, 5]], and "bias" is [0, 1].
  Checkpoint SaveAndOpen(NDFDevice device = kCpu) const {
    const std::string path = PathOf("données_模型.safetensors");
    const Array weight = Transpose(Iota({2, 3}, NDF_FLOAT16, device));
    const Array bias = Iota({2}, NDF_INT64, device);
    const std::array arrays = {weight.get(), bias.get()};
    const char* key = "epoch";
    const char* value = "3";
    Check(NDFCheckpointSave(path.c_str(), 2, kNames.data(), arrays.data(), 1, &key, &value));
    return Checkpoint(Get<NDFCheckpointHandle>(NDFCheckpointOpen, path.c_str()));
  }

  static constexpr std::array kNames = {"权重", "bias"};

 private:
  std::filesystem::path folder_ = testing::TempDir() + fmt::format("ndforge-{}", getpid());
};

TEST_F(CheckpointTest, ListsArraysAndMetadata) {
  const Checkpoint checkpoint = SaveAndOpen();
  int count = 0;
  const NDFCheckpointEntry* entries = nullptr;
  const char* const* keys = nullptr;
  const char* const* values = nullptr;

  Check(NDFCheckpointList(checkpoint, &count, &entries));
  ASSERT_EQ(count, 2);
  EXPECT_STREQ(entries[0].name, "权重");
  EXPECT_STREQ(entries[0].type_name, "float16");
  EXPECT_THAT(std::span(entries[0].shape, entries[0].ndim), ElementsAre(3, 2));
  EXPECT_EQ(entries[1].dtype, NDF_INT64);

  Check(NDFCheckpointGetMetadata(checkpoint, &count, &keys, &values));
  EXPECT_THAT(std::span(keys, count), ElementsAre(StrEq("epoch")));
  EXPECT_THAT(std::span(values, count), ElementsAre(StrEq("3")));
}

TEST_F(CheckpointTest, ReadsIntoNewAndExistingArraysOnAnyDevice) {
  for (const NDFDevice device : Devices()) {
    const Array existing = Transpose(Empty({2, 3}, NDF_FLOAT16, device));
    std::array<NDArrayHandle, 2> arrays = {existing, nullptr};

    Check(NDFCheckpointRead(SaveAndOpen(device), 2, kNames.data(), device, arrays.data()));

    EXPECT_EQ(arrays[0], existing.get());
    EXPECT_THAT(existing, HasValues({0, 3, 1, 4, 2, 5}));
    EXPECT_THAT(Array(arrays[1]), AllOf(IsArray({2}, NDF_INT64, device), HasValues({0, 1})));
  }
}

TEST_F(CheckpointTest, AFailedReadGivesNoArray) {
  const Array misshapen = Filled(9, {3}, NDF_INT64);
  std::array<NDArrayHandle, 2> arrays = {nullptr, misshapen};

  EXPECT_THAT(
      NDFCheckpointRead(SaveAndOpen(), 2, kNames.data(), kCpu, arrays.data()),
      FailsWith(NDF_INVALID_ARGUMENT, {R"(.safetensors": "bias": it is stored with shape (2,))"}));

  EXPECT_EQ(arrays[0], nullptr);
  EXPECT_THAT(misshapen, HasValues({9, 9, 9}));
}

TEST_F(CheckpointTest, AFileCutShortDuringTheReadIsAnError) {
  static std::string path;
  path = PathOf("a.npy");
  const Array large = Filled(1, {4 << 20});
  NDArrayHandle array = large;
  Check(NDFCheckpointSave(path.c_str(), 1, nullptr, &array, 0, nullptr, nullptr));
  const Checkpoint checkpoint(Get<NDFCheckpointHandle>(NDFCheckpointOpen, path.c_str()));
  const char* name = "arr_0";
  array = nullptr;

  // The hook runs after the checks, and before the elements are read.
  Check(NDFSetLongCallHook([] { std::filesystem::resize_file(path, 9 << 20); }));
  const int status = NDFCheckpointRead(checkpoint, 1, &name, kCpu, &array);
  Check(NDFSetLongCallHook(nullptr));

  EXPECT_THAT(status, FailsWith(NDF_FILE_ERROR, {path, "truncated while it was being read"}));
  EXPECT_EQ(array, nullptr);
}

TEST_F(CheckpointTest, GivenArraysAreWrittenLastAndTheErrorSaysIfThatBegan) {
  static std::string path;
  static int calls_to_skip;
  path = PathOf("a.params");
  calls_to_skip = 0;
  const std::array names = {"early", "late"};
  const Array stored = Filled(1, {4 << 10});
  const std::array saved = {stored.get(), stored.get()};
  const auto read_while_cut = [&](std::array<NDArrayHandle, 2> arrays) {
    Check(NDFCheckpointSave(path.c_str(), 2, names.data(), saved.data(), 0, nullptr, nullptr));
    const Checkpoint checkpoint(Get<NDFCheckpointHandle>(NDFCheckpointOpen, path.c_str()));
    Check(NDFSetLongCallHook([] {
      if (calls_to_skip-- <= 0) std::filesystem::resize_file(path, 24 << 10);
    }));
    const int status = NDFCheckpointRead(checkpoint, 2, names.data(), kCpu, arrays.data());
    Check(NDFSetLongCallHook(nullptr));
    return status;
  };
  const Array given = Filled(9, {4 << 10});

  EXPECT_THAT(read_while_cut({given, nullptr}),
              FailsWith(NDF_FILE_ERROR, {R"(.params": the file was truncated)"}));
  EXPECT_THAT(given, HasValues(std::vector<double>(4 << 10, 9)));
  EXPECT_THAT(read_while_cut({nullptr, given}),
              FailsWith(NDF_FILE_ERROR, {R"(.params": the file has been changed)"}));
  EXPECT_THAT(given, HasValues(std::vector<double>(4 << 10, 9)));
  calls_to_skip = 1;  // The file is whole until the given array's turn.
  EXPECT_THAT(read_while_cut({nullptr, given}),
              FailsWith(NDF_FILE_ERROR, {"may be partly written: the file was truncated"}));
}

TEST_F(CheckpointTest, BackwardRefusesAValueThatAFileOrAPlanOverwrote) {
  const char* name = "w";
  const std::string path = PathOf("a.safetensors");
  const Owned<NDFPlan, NDFPlanFree> plan(Get<NDFPlanHandle>(NDFPlanCreate, 0));
  Check(NDFPlanDeclare(plan, name, nullptr, 0, NDF_FLOAT32));
  Check(NDFPlanSetFiller(plan, name, "normal", 0, nullptr, nullptr));
  Check(NDFPlanMaterializeToFile(plan, path.c_str(), 0, nullptr, nullptr, nullptr, nullptr));
  const Checkpoint checkpoint(Get<NDFCheckpointHandle>(NDFCheckpointOpen, path.c_str()));

  for (const bool is_from_file : {true, false}) {
    const Array weight = Filled(2, {});
    NDArrayHandle handle = weight;
    Check(NDFArraySetRequiresGrad(weight, 1));
    const Array loss = Invoke("math.sin", {{"x", weight}});

    Check(is_from_file ? NDFCheckpointRead(checkpoint, 1, &name, kCpu, &handle)
                       : NDFPlanMaterialize(plan, 1, &name, &handle, nullptr, nullptr, nullptr));

    EXPECT_THAT(NDFBackward(loss, nullptr, 0), FailsWith(NDF_INVALID_ARGUMENT, {"overwritten"}));
  }
}

TEST_F(CheckpointTest, RefusesBadArguments) {
  const std::string path = PathOf("a.safetensors");
  const Array x = Iota({2});
  const Array none = GetArray(MXNDArrayCreateNone);
  const auto save = [&](std::array<const char*, 2> names, NDArrayHandle second, int pairs = 0) {
    const std::array arrays = {x.get(), second};
    const std::array keys = {"k", "k"};
    return NDFCheckpointSave(path.c_str(), 2, names.data(), arrays.data(), pairs, keys.data(),
                             keys.data());
  };

  EXPECT_THAT(save({"a", "a"}, x),
              FailsWith(NDF_INVALID_ARGUMENT, {R"(the name "a" is given twice)"}));
  EXPECT_THAT(save({"a", "\xff"}, x), FailsWith(NDF_INVALID_ARGUMENT, {"is not UTF-8"}));
  EXPECT_THAT(save({"a", nullptr}, x), FailsWith(NDF_INVALID_ARGUMENT, {"a name is NULL"}));
  EXPECT_THAT(save({"a", "b"}, nullptr),
              FailsWith(NDF_INVALID_ARGUMENT, {R"("b" must be an array)"}));
  EXPECT_THAT(save({"a", "b"}, none), FailsWith(NDF_INVALID_ARGUMENT, {R"("b" is a none array)"}));
  EXPECT_THAT(save({"a", "b"}, x, 2),
              FailsWith(NDF_INVALID_ARGUMENT, {R"(key "k" is given twice)"}));
  EXPECT_THAT(NDFCheckpointFree(reinterpret_cast<NDFCheckpointHandle>(x.get())),
              FailsWith(NDF_INVALID_ARGUMENT, {"must be a checkpoint handle"}));
  NDFCheckpointHandle checkpoint = nullptr;
  EXPECT_THAT(NDFCheckpointOpen(path.c_str(), &checkpoint), FailsWith(NDF_FILE_NOT_FOUND, {path}));
  EXPECT_EQ(NDFGetLastErrno(), ENOENT);
  EXPECT_EQ(NDFGetLastErrorPath(), path);
  EXPECT_EQ(NDFCheckpointOpen(nullptr, &checkpoint), -1);
  EXPECT_EQ(NDFGetLastErrno(), 0);
  EXPECT_STREQ(NDFGetLastErrorPath(), "");
}

TEST_F(CheckpointTest, MXNetsCallsKeepNoneArraysAndRepeatedNames) {
  const std::string path = PathOf("données_模型.best");
  const Array matrix = Transpose(Iota({2, 3}));
  const Array none = GetArray(MXNDArrayCreateNone);
  std::array arrays = {matrix.get(), none.get()};
  std::array names = {"权重", "权重"};

  Check(MXNDArraySave(path.c_str(), 2, arrays.data(), names.data()));
  const Loaded named(path);
  Check(MXNDArraySave(path.c_str(), 1, arrays.data(), nullptr));
  const Loaded unnamed(path);

  EXPECT_THAT(named.names, ElementsAre("权重", "权重"));
  ASSERT_EQ(named.arrays.size(), 2);
  EXPECT_THAT(named.arrays[0], HasValues({0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(named.arrays[1].info().dtype, -1);
  EXPECT_THAT(unnamed.names, ElementsAre());
  EXPECT_THAT(unnamed.arrays, ElementsAre(IsArray({3, 2}, NDF_FLOAT32, kCpu)));
}

TEST_F(CheckpointTest, MXNDArrayLoadReadsEveryRecordVersion) {
  const auto word = [](char low) { return low + std::string(3, '\0'); };
  const auto wide = [&](char low) { return word(low) + word(0); };
  const std::string shape = word(1) + wide(2);
  for (const std::string& head :
       {word(1) + word(2), "\xc8\xfa\x93\xf9" + shape, "\xc9\xfa\x93\xf9" + word(0) + shape,
        "\xca\xfa\x93\xf9" + word(0) + shape}) {
    std::ofstream(PathOf("a")) << "\x12\x01\0\0"s << word(0) << wide(0) << wide(1) << head
                               << word(NDF_CUDA) << word(3) << word(NDF_UINT8) << "\x07\x09"
                               << wide(1) << wide(6) << "权重";

    const Loaded loaded(PathOf("a"));

    EXPECT_THAT(loaded.names, ElementsAre("权重"));
    EXPECT_THAT(loaded.arrays,
                ElementsAre(AllOf(IsArray({2}, NDF_UINT8, kCpu), HasValues({7, 9}))));
  }
}

}  // namespace
}  // namespace ndforge::test
