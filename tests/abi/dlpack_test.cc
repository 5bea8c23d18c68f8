// Exchanging arrays through DLPack, in its versioned and its older form.
#include <functional>
#include <memory>

#include "support/dlpack_producer.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

template <class Managed>
struct RunDeleter {
  void operator()(Managed* tensor) const { tensor->deleter(tensor); }
};

template <class Managed = DLManagedTensorVersioned>
auto Export(const Array& array) {
  using Owner = std::unique_ptr<Managed, RunDeleter<Managed>>;
  if constexpr (Producer<Managed>::kVersioned) {
    return Owner(Get<Managed*>(NDFArrayToDLPack, array));
  } else {
    return Owner(Get<Managed*>(MXNDArrayToDLPack, array));
  }
}

Array Import(DLManagedTensorVersioned* tensor) { return GetArray(NDFArrayFromDLPack, tensor); }
Array Import(DLManagedTensor* tensor) { return GetArray(MXNDArrayFromDLPack, tensor); }

template <class Managed>
class DLPackTest : public testing::Test {};

using BothForms = testing::Types<DLManagedTensorVersioned, DLManagedTensor>;
TYPED_TEST_SUITE(DLPackTest, BothForms);

TYPED_TEST(DLPackTest, AnImportSharesTheProducersMemory) {
  Producer<TypeParam> producer({0, 1, 2, 3, 4, 5}, {3, 2}, {1, 3});
  const Array x = producer.Import();
  EXPECT_THAT(x, AllOf(IsArray({3, 2}, NDF_FLOAT32, kCpu), HasValues({0, 3, 1, 4, 2, 5})));

  Invoke("array.zeros", {}, Slice(x, 0, 1, 2));

  EXPECT_THAT(producer.elements, ElementsAre(0, 0, 2, 3, 0, 5));
}

TYPED_TEST(DLPackTest, NullStridesMeanRowMajor) {
  Producer<TypeParam> producer({0, 1, 2, 3, 4, 5}, {2, 3});

  EXPECT_THAT(producer.Import().strides(), ElementsAre(3, 1));
}

TYPED_TEST(DLPackTest, ANegativeStrideReadsBackwards) {
  Producer<TypeParam> producer({0, 1, 2, 3}, {4}, {-1});
  producer.managed.dl_tensor.data = &producer.elements[3];

  EXPECT_THAT(producer.Import(), HasValues({3, 2, 1, 0}));
}

TYPED_TEST(DLPackTest, TheByteOffsetCounts) {
  Producer<TypeParam> producer({0, 1, 2, 3, 4, 5}, {4});
  producer.managed.dl_tensor.byte_offset = 8;

  EXPECT_THAT(producer.Import(), HasValues({2, 3, 4, 5}));
}

TYPED_TEST(DLPackTest, DataNeedsOnlyItsElementsAlignment) {
  Producer<TypeParam> producer(std::vector<float>(1001), {1000});
  producer.managed.dl_tensor.data = &producer.elements[1];

  EXPECT_THAT(Invoke("random.normal", {{"generator", Generator(1)}}, producer.Import()),
              HasBytes(reference::Normal({.seed = 1}, NDF_FLOAT32, 1000)));
}

TYPED_TEST(DLPackTest, AnEmptyTensorMayHaveNullData) {
  Producer<TypeParam> producer({}, {0, 3});
  producer.managed.dl_tensor.data = nullptr;

  EXPECT_THAT(Invoke("init.ones", {}, producer.Import()), IsArray({0, 3}, NDF_FLOAT32, kCpu));
}

TYPED_TEST(DLPackTest, ABroadcastTensorCanBeReadButNotWritten) {
  Producer<TypeParam> producer({1, 2}, {2, 2}, {0, 1});
  const Array x = producer.Import();

  EXPECT_THAT(TryInvoke("random.normal", {}, x), FailsWith(NDF_INVALID_ARGUMENT, {"out"}));
  EXPECT_THAT(x, HasValues({1, 2, 1, 2}));
}

TYPED_TEST(DLPackTest, TwoImportsOfOneBufferAreSeenToOverlap) {
  Producer<TypeParam> whole({0, 1, 2, 3}, {2, 2});
  Producer<TypeParam> transposed({}, {2, 2}, {1, 2});
  transposed.managed.dl_tensor.data = whole.elements.data();

  Invoke("array.copy", {{"x", transposed.Import()}}, whole.Import());

  EXPECT_THAT(whole.elements, ElementsAre(0, 2, 1, 3));
}

TYPED_TEST(DLPackTest, EveryDTypeShapeAndDeviceRoundTripsWithoutACopy) {
  for (const NDFDevice device : Devices()) {
    for (const NDFDType dtype : kAllDTypes) {
      for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{2, 3}}) {
        const Array x = Transpose(Iota(shape, dtype, device));
        auto tensor = Export<TypeParam>(x);
        EXPECT_TRUE(shape.empty() || tensor->dl_tensor.strides != nullptr);

        const Array back = Import(tensor.release());

        EXPECT_THAT(back, AllOf(IsArray(x.shape(), dtype, device), HasBytes(ToBytes(x))));
        EXPECT_TRUE(x.size() == 0 || back.info().data == x.info().data);
      }
    }
  }
}

TYPED_TEST(DLPackTest, AnExportUsesDLPacksCodes) {
  const std::vector<std::pair<DLDataTypeCode, std::vector<NDFDType>>> families = {
      {kDLBool, {NDF_BOOL}},
      {kDLInt, {NDF_INT8, NDF_INT16, NDF_INT32, NDF_INT64}},
      {kDLUInt, {NDF_UINT8, NDF_UINT16, NDF_UINT32, NDF_UINT64}},
      {kDLFloat, {NDF_FLOAT16, NDF_FLOAT32, NDF_FLOAT64}},
      {kDLBfloat, {NDF_BFLOAT16}},
      {kDLComplex, {NDF_COMPLEX64, NDF_COMPLEX128}}};

  for (const auto& [code, dtypes] : families) {
    for (const NDFDType dtype : dtypes) {
      EXPECT_THAT(Export<TypeParam>(Empty({1}, dtype))->dl_tensor.dtype,
                  testing::FieldsAre(code, 8 * SizeOf(dtype), 1));
    }
  }
  const NDFDevice last = Devices().back();
  EXPECT_THAT(Export<TypeParam>(Empty({1}))->dl_tensor.device, testing::FieldsAre(kDLCPU, 0));
  EXPECT_THAT(Export<TypeParam>(Empty({1}, NDF_FLOAT32, last))->dl_tensor.device,
              testing::FieldsAre(kDLCUDA, last.id));
}

TYPED_TEST(DLPackTest, AnExportOutlivesItsSource) {
  const auto managed = Export<TypeParam>(Slice(Iota({256, 256}), 1, 1, 256, 128));
  const Array would_reuse_the_buffer = Filled(-1, {256, 256});

  const DLTensor& tensor = managed->dl_tensor;
  ASSERT_EQ(tensor.ndim, 2);
  EXPECT_THAT(Shape(tensor.shape, tensor.shape + 2), ElementsAre(256, 2));
  EXPECT_THAT(Shape(tensor.strides, tensor.strides + 2), ElementsAre(256, 128));
  const float* first =
      static_cast<const float*>(tensor.data) + (tensor.byte_offset / sizeof(float));
  EXPECT_EQ(first[256 + 128], 385);
}

TYPED_TEST(DLPackTest, TheDeleterRunsOnceAfterTheLastViewAndExport) {
  Producer<TypeParam> producer({0, 1}, {2});
  Array view = Slice(producer.Import(), 0, 0, 1);
  EXPECT_EQ(producer.deletions, 0);
  auto dropped = Export<TypeParam>(view);
  Array consumer = Import(Export<TypeParam>(view).release());

  view = Array();
  dropped.reset();
  EXPECT_EQ(producer.deletions, 0);
  consumer = Array();
  EXPECT_EQ(producer.deletions, 1);
}

TYPED_TEST(DLPackTest, ATensorMayHaveNoDeleter) {
  Producer<TypeParam> producer({5}, {1});
  producer.managed.deleter = nullptr;

  EXPECT_THAT(producer.Import(), HasValues({5}));
}

TYPED_TEST(DLPackTest, ARejectedTensorIsDeletedOnce) {
  struct Case {
    std::function<void(DLTensor&)> spoil;
    NDFErrorKind kind;
    std::string phrase;
  };
  const std::vector<Case> cases = {
      {[](DLTensor& t) { t.dtype.lanes = 4; }, NDF_UNSUPPORTED, "dtype"},
      {[](DLTensor& t) { t.dtype.bits = 128; }, NDF_UNSUPPORTED, "128"},
      {[](DLTensor& t) { t.dtype = {kDLFloat8_e4m3, 8, 1}; }, NDF_UNSUPPORTED, "dtype"},
      {[](DLTensor& t) { t.device.device_type = kDLMetal; }, NDF_UNSUPPORTED, "device"},
      {[](DLTensor& t) { t.byte_offset = 2; }, NDF_UNSUPPORTED, "align"},
      {[](DLTensor& t) { t.ndim = -1; }, NDF_INVALID_ARGUMENT, "-1"},
      {[](DLTensor& t) { t.shape = nullptr; }, NDF_INVALID_ARGUMENT, "shape"},
      {[](DLTensor& t) { t.shape[0] = -2; }, NDF_INVALID_ARGUMENT, "-2"},
      {[](DLTensor& t) { t.shape[0] = INT64_MAX; }, NDF_INVALID_ARGUMENT, "shape"},
      {[](DLTensor& t) { t.strides[0] = INT64_MAX; }, NDF_INVALID_ARGUMENT, "strides"},
      {[](DLTensor& t) { t.data = nullptr; }, NDF_INVALID_ARGUMENT, "data"}};

  for (const Case& c : cases) {
    Producer<TypeParam> producer({0, 1, 2}, {2}, {1});
    c.spoil(producer.managed.dl_tensor);
    NDArrayHandle out = nullptr;

    EXPECT_THAT(producer.TryImport(&out), FailsWith(c.kind, {c.phrase}));
    EXPECT_EQ(out, nullptr);
    EXPECT_EQ(producer.deletions, 1) << c.phrase;
  }
  Producer<TypeParam> valid({0}, {1});
  EXPECT_THAT(valid.TryImport(nullptr), FailsWith(NDF_INVALID_ARGUMENT, {"out"}));
  EXPECT_EQ(valid.deletions, 1);
}

TEST(VersionedDLPackTest, ANewerMinorVersionIsTakenAndANewerMajorOneIsNot) {
  Producer minor({5}, {1});
  minor.managed.version = {1, 99};
  Producer major({5}, {1});
  major.managed.version = {2, 0};
  NDArrayHandle out = nullptr;

  EXPECT_THAT(minor.Import(), HasValues({5}));
  EXPECT_THAT(major.TryImport(&out), FailsWith(NDF_UNSUPPORTED, {"version", "2"}));
  EXPECT_EQ(major.deletions, 1);
  EXPECT_EQ(Export(Empty({1}))->version.major, 1);
}

TEST(VersionedDLPackTest, AReadOnlyTensorAndItsViewsRefuseEveryWrite) {
  Producer producer({0, 1, 2, 3}, {2, 2});
  producer.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  const Array x = producer.Import();
  const auto refused = FailsWith(NDF_INVALID_ARGUMENT, {"read-only"});

  for (const Array& view : {x, Transpose(x), Slice(x, 0, 0, 1), GetArray(MXNDArrayAt, x, 1),
                            Invoke("array.reshape", {{"x", x}, {"shape", 4}})}) {
    const Array writable = Filled(1, view.shape());
    const Arguments step = {{"weight", writable}, {"grad", Filled(1, view.shape())}};
    DLManagedTensor* unflagged = nullptr;

    EXPECT_THAT(TryInvoke("random.normal", {}, view), refused);
    EXPECT_THAT(TryInvoke("init.ones", {}, view), refused);
    EXPECT_THAT(TryInvoke("array.copy", {{"x", writable}}, view), refused);
    EXPECT_THAT(TryInvoke("optim.sgd", step + Arguments{{"weight", view}}), refused);
    EXPECT_THAT(TryInvoke("optim.sgd", step + Arguments{{"state", view}, {"momentum", 0.5}}),
                refused);
    EXPECT_THAT(InvokeFunction("_set_value", {}, view, {1}), refused);
    EXPECT_THAT(MXNDArraySyncCopyFromCPU(view, writable.info().data, view.size()), refused);
    EXPECT_THAT(MXNDArrayToDLPack(view, &unflagged), FailsWith(NDF_UNSUPPORTED, {"read-only"}));
    EXPECT_TRUE(view.info().is_read_only);
    const auto exported = Export(view);
    EXPECT_EQ(exported->flags, DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED);
    *static_cast<float*>(exported->dl_tensor.data) = 9;  // As PyTorch would allow.
  }
  EXPECT_THAT(producer.elements, ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(Export(Invoke("array.copy", {{"x", x}}))->flags, 0);
}

TEST(LegacyDLPackTest, CallDeleterReleasesAnExport) {
  Producer<DLManagedTensor> producer({0}, {1});
  DLManagedTensor* tensor = Export<DLManagedTensor>(producer.Import()).release();
  EXPECT_EQ(producer.deletions, 0);

  Check(MXNDArrayCallDLPackDeleter(tensor));

  EXPECT_EQ(producer.deletions, 1);
}

}  // namespace
}  // namespace ndforge::test
