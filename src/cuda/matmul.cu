// Matrix products. Every way of sharing out a real one here gives the bits that the CPU does.
#include "backend/matmul.h"

#include <cstdlib>
#include <string_view>
#include <utility>

#include "cuda/cublas.h"
#include "cuda/gemm_tile.h"
#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "cuda/layout.h"

namespace ndforge::cuda {
namespace {

// About the blocks of threads that keep a large GPU busy.
constexpr int64_t kBusyBlocks = 128;

// A task as a kernel's parameter. Here c may be transposed.
template <class T>
struct Problem {
  struct Matrices {
    FactorLines<T> a;
    FactorLines<T> b;
    T* c;
  };

  struct Index {
    int64_t matrix;
    int64_t row;
    int64_t col;
  };

  explicit Problem(const MatmulTask& task)
      : p(task.product),
        matrices(task.batch.size),
        rows(p.m),
        cols(p.n),
        batch(task.batch, task.batch.ndim),
        bias(reinterpret_cast<const T*>(task.bias)) {
    for (int k = 0; k < MatmulTask::kOperands; ++k) data[k] = task.batch.operands[k].data;
  }

  // The problem of c's transpose.
  Problem Transposed() const {
    Problem turned = *this;
    turned.p = {p.n, p.m, p.k, p.b.Transposed(), p.a.Transposed(), p.c.Transposed()};
    std::swap(turned.rows, turned.cols);
    return turned;
  }

  NDF_INLINE int64_t size() const { return matrices * p.m * p.n; }

  NDF_INLINE Index IndexOf(int64_t element) const {
    const int64_t line = cols.Quotient(element);
    const int64_t matrix = rows.Quotient(line);
    return {matrix, line - matrix * p.m, element - line * p.n};
  }

  NDF_INLINE Matrices MatricesAt(int64_t matrix) const {
    const auto offsets = batch.OffsetsOf(matrix);
    const auto at = [&](int k) { return reinterpret_cast<T*>(data[k] + offsets[k]); };
    T* const a = at(MatmulTask::kA);
    T* const b = at(MatmulTask::kB);
    return {{p.c.is_transposed ? b : a, p.m, p.a},
            {p.c.is_transposed ? a : b, p.n, p.b.Transposed()},
            at(MatmulTask::kC)};
  }

  // The epilogue.
  NDF_INLINE T Finish(T total, int64_t row, int64_t col) const {
    return bias == nullptr ? total : AddSum(total, bias[p.c.is_transposed ? row : col]);
  }

  Product p;
  int64_t matrices;
  Divisor rows;
  Divisor cols;
  std::array<std::byte*, MatmulTask::kOperands> data;
  Layout<MatmulTask::kOperands> batch;
  const T* bias;
};

// What one launch sums: all of k into c, or some blocks of k into a row-major result for each.
template <class T>
struct Round {
  NDF_INLINE int64_t Begin(int64_t part) const { return (first_block + part) * kProductBlock; }
  NDF_INLINE int64_t End(int64_t part, int64_t k) const {
    return sums == nullptr ? k : std::min(Begin(part + 1), k);
  }

  T* sums = nullptr;
  int64_t first_block = 0;
  int64_t parts = 1;
};

// A thread for each element: for integers, and for matrices that would leave a tile nearly empty.
template <class T>
struct MultiplyElements {
  static int64_t BlocksOf(const Problem<T>& problem) {
    return DivideUp(problem.size(), kThreadsPerBlock);
  }

  static Status Start(Queue queue, const Problem<T>& problem, const Round<T>& round) {
    return LaunchEach(queue, round.parts * problem.size(),
                      MultiplyElements{problem, round, Divisor(problem.size())});
  }

  NDF_INLINE void operator()(int64_t index) const {
    const Product& p = problem.p;
    const int64_t part = elements.Quotient(index);
    const auto [matrix, row, col] = problem.IndexOf(index - part * elements.value());
    const auto [a, b, c] = problem.MatricesAt(matrix);
    const int64_t begin = round.Begin(part);
    const T total = DotProduct(a.data + p.a.OffsetOf(row, begin), p.a.col_stride(),
                               b.data + p.b.OffsetOf(begin, col), p.b.row_stride(),
                               round.End(part, p.k) - begin);
    if (round.sums != nullptr) {
      round.sums[index] = total;
    } else {
      c[p.c.OffsetOf(row, col)] = problem.Finish(total, row, col);
    }
  }

  Problem<T> problem;
  Round<T> round;
  Divisor elements;
};

// A block of threads for each tile.
template <class T, class Tile>
struct MultiplyTiles {
  using Shared = Tile::Shared;

  static int64_t BlocksOf(const Problem<T>& problem) {
    return problem.matrices * DivideUp(problem.p.m, Tile::kRows) *
           DivideUp(problem.p.n, Tile::kCols);
  }

  static Status Start(Queue queue, const Problem<T>& problem, const Round<T>& round) {
    const int64_t down = DivideUp(problem.p.m, Tile::kRows);
    const int64_t tiles = down * DivideUp(problem.p.n, Tile::kCols);
    return Launch(queue, round.parts * BlocksOf(problem),
                  MultiplyTiles{problem, round, down, Divisor(tiles), Divisor(problem.matrices),
                                Divisor(tiles / down * kBand)});
  }

  NDF_INLINE void operator()(int64_t block, Shared& shared) const {
    const Product& p = problem.p;
    const int64_t result = tiles.Quotient(block);
    const int64_t part = matrices.Quotient(result);
    const int64_t tile = block - result * tiles.value();
    const int64_t band = band_tiles.Quotient(tile);
    const auto in_band = static_cast<uint64_t>(tile - band * band_tiles.value());
    const auto height = static_cast<uint64_t>(std::min(down - band * kBand, +kBand));
    const auto row = static_cast<int64_t>(band * kBand + in_band % height) * Tile::kRows;
    const auto col = static_cast<int64_t>(in_band / height) * Tile::kCols;

    const auto at = problem.MatricesAt(result - part * matrices.value());
    const bool is_final = round.sums == nullptr;
    T* const to = is_final ? at.c : round.sums + result * p.m * p.n;
    const MatrixLayout layout = is_final ? p.c : MatrixLayout{false, p.n};
    Tile::Multiply(at.a, at.b, row, col, round.Begin(part), round.End(part, p.k), shared,
                   [&](int64_t i, int64_t j, auto run, int count) {
                     for (int e = 0; e < static_cast<int>(run.elements.size()); ++e) {
                       T& total = run.elements[e];
                       if (is_final && e < count) total = problem.Finish(total, i, j + e);
                     }
                     StoreRun(run, reinterpret_cast<std::byte*>(to + layout.OffsetOf(i, j)),
                              layout.col_stride() * static_cast<int64_t>(sizeof(T)), count);
                   });
  }

  // Tiles are taken down bands of this many, so that those that run together share both factors.
  static constexpr int64_t kBand = 8;

  Problem<T> problem;
  Round<T> round;
  int64_t down;
  Divisor tiles;
  Divisor matrices;
  Divisor band_tiles;
};

// Adds a round's sums, in order, to one element of c.
template <class T>
struct AddBlocks {
  NDF_INLINE void operator()(int64_t index) const {
    const auto [matrix, row, col] = problem.IndexOf(index);
    T& c = problem.MatricesAt(matrix).c[problem.p.c.OffsetOf(row, col)];
    T total = is_first ? 0 : c;
    for (int64_t i = 0; i < round.parts; ++i) total += round.sums[i * problem.size() + index];
    c = is_last ? problem.Finish(total, row, col) : total;
  }

  Problem<T> problem;
  Round<T> round;
  bool is_first;
  bool is_last;
};

// If the result alone cannot keep the GPU busy, the blocks of k run side by side too.
template <class Kernel, class T>
Status Run(Queue queue, const Problem<T>& problem) {
  const int64_t blocks = DivideUp(problem.p.k, kProductBlock);
  if (blocks == 1 || Kernel::BlocksOf(problem) >= kBusyBlocks)
    return Kernel::Start(queue, problem, {});
  constexpr int64_t kMaxSums = int64_t{1} << 23;
  const int64_t per_round = std::min(blocks, DivideUp(kMaxSums, problem.size()));
  Temporary sums;
  NDF_CUDA_TRY(sums.Allocate(queue, per_round * problem.size() * sizeof(T)));
  for (int64_t first = 0; first < blocks; first += per_round) {
    const Round<T> round{reinterpret_cast<T*>(sums.data()), first,
                         std::min(per_round, blocks - first)};
    NDF_CUDA_TRY(Kernel::Start(queue, problem, round));
    NDF_CUDA_TRY(LaunchEach(queue, problem.size(),
                            AddBlocks<T>{problem, round, first == 0, first + per_round >= blocks}));
  }
  return {};
}

template <class T>
Status MultiplyInOrder(Queue queue, const Problem<T>& problem) {
  // A thread holds each of its elements twice, as a block's sum and as a total.
  constexpr int kWide = 32 / sizeof(T);
  using Large = MultiplyTiles<T, GemmTile<T, 128, 16 * kWide, 8, kWide>>;
  using Medium = MultiplyTiles<T, GemmTile<T, 64, 64, 4, 4>>;
  using Low = MultiplyTiles<T, GemmTile<T, 16, 128, 2, 4>>;
  const auto [shorter, longer] = std::minmax(problem.p.m, problem.p.n);
  if (shorter * longer <= 128) return Run<MultiplyElements<T>>(queue, problem);
  if (shorter <= 32 && longer > 64) {
    return Run<Low>(queue, problem.p.m == shorter ? problem : problem.Transposed());
  }
  if (shorter > 64 && Large::BlocksOf(problem) >= kBusyBlocks) return Run<Large>(queue, problem);
  return Run<Medium>(queue, problem);
}

template <class T>
Status MultiplyReals(Queue queue, const MatmulTask& task) {
  enum class Choice : uint8_t { kOrdered, kCublas, kUnknown };
  static const Choice choice = [] {
    const char* text = std::getenv("NDFORGE_CUDA_PRODUCTS");
    const std::string_view name = text == nullptr ? "" : text;
    if (name.empty() || name == "ordered") return Choice::kOrdered;
    return name == "cublas" ? Choice::kCublas : Choice::kUnknown;
  }();
  if (choice == Choice::kUnknown) {
    return {.kind = NDF_INVALID_ARGUMENT,
            .message = "NDFORGE_CUDA_PRODUCTS must be ordered or cublas"};
  }
  const Problem<T> problem(task);
  if (choice == Choice::kOrdered) return MultiplyInOrder(queue, problem);
  NDF_CUDA_TRY(MultiplyWithCublas(queue, task));
  if (task.bias == nullptr) return {};
  // With no sums to add, this only applies the epilogue.
  return LaunchEach(queue, problem.size(), AddBlocks<T>{problem, {.parts = 0}, false, true});
}

}  // namespace

Status Matmul(Queue queue, const MatmulTask& task) noexcept {
  if (kHalfTypes.Has(task.dtype())) return MultiplyWithCublas(queue, task);
  return VisitProductType(task.dtype(), [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      return MultiplyReals<T>(queue, task);
    } else if constexpr (kIsComplex<T>) {
      return MultiplyWithCublas(queue, task);
    } else {
      return MultiplyElements<T>::Start(queue, Problem<T>(task), {});
    }
  });
}

}  // namespace ndforge::cuda
