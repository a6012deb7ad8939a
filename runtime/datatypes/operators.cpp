#include "runtime/datatypes/operators.hpp"

#include <array>
#include <complex>
#include <cstdint>
#include <functional>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

template <class Value, class Index = int>
struct [[gnu::packed]] Located {
  Value value;
  Index index;
};

template <class T, class Operation>
[[gnu::always_inline]] inline void combine(const void* left, const void* right, void* result,
                                           size_t count) {
  for (size_t i = 0; i < count; ++i) {
    static_cast<T*>(result)[i] = static_cast<T>(
        Operation()(static_cast<const T*>(left)[i], static_cast<const T*>(right)[i]));
  }
}

// The compiler vectorises the loop for SSE2 or NEON, which every such machine has, and on x86 also
// for AVX2. That fuses no operations, so the bits are the same.
#if defined(__x86_64__)
template <class T, class Operation>
[[gnu::target("avx2")]] void combine_with_avx2(const void* left, const void* right, void* result,
                                               size_t count) {
  combine<T, Operation>(left, right, result, count);
}
#endif

template <class T, class Operation>
Combine fastest() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return combine_with_avx2<T, Operation>;
#endif
  return combine<T, Operation>;
}

template <class Better>
struct Best {
  auto operator()(auto a, auto b) const { return Better()(b, a) ? b : a; }
};

template <class Better>
struct BestLocated {
  auto operator()(auto a, auto b) const {
    const auto [first, second] = std::array{a.value, b.value};
    return Better()(second, first) || (second == first && b.index < a.index) ? b : a;
  }
};

struct LogicalXor {
  bool operator()(bool a, bool b) const { return a != b; }
};

// The standard's groups of types, each with the operations that it allows.

template <class T>
Combine for_complex(MPI_Op op) {
  if (op == MPI_SUM) return fastest<T, std::plus<>>();
  if (op == MPI_PROD) return fastest<T, std::multiplies<>>();
  return nullptr;
}

template <class T>
Combine for_logical(MPI_Op op) {
  if (op == MPI_LAND) return fastest<T, std::logical_and<>>();
  if (op == MPI_LOR) return fastest<T, std::logical_or<>>();
  if (op == MPI_LXOR) return fastest<T, LogicalXor>();
  return nullptr;
}

// The logical operations on floating point are an addition of MPICH 4's.
template <class T>
Combine for_real(MPI_Op op) {
  if (op == MPI_MAX) return fastest<T, Best<std::greater<>>>();
  if (op == MPI_MIN) return fastest<T, Best<std::less<>>>();
  if (const Combine found = for_logical<T>(op)) return found;
  return for_complex<T>(op);
}

template <class T>
Combine for_bits(MPI_Op op) {
  if (op == MPI_BAND) return fastest<T, std::bit_and<>>();
  if (op == MPI_BOR) return fastest<T, std::bit_or<>>();
  if (op == MPI_BXOR) return fastest<T, std::bit_xor<>>();
  return nullptr;
}

template <class T>
Combine for_integer(MPI_Op op) {
  if (const Combine found = for_real<T>(op)) return found;
  return for_bits<T>(op);
}

template <class... Members>
Combine for_pair(MPI_Op op) {
  if (op == MPI_MAXLOC) return combine<Located<Members...>, BestLocated<std::greater<>>>;
  if (op == MPI_MINLOC) return combine<Located<Members...>, BestLocated<std::less<>>>;
  return nullptr;
}

Combine find(MPI_Op op, Element element) {
  switch (element) {
    case Element::opaque: return nullptr;
    case Element::byte: return for_bits<uint8_t>(op);
    case Element::boolean: return for_logical<uint8_t>(op);
    case Element::logical: return for_logical<int32_t>(op);
    case Element::int8: return for_integer<int8_t>(op);
    case Element::int16: return for_integer<int16_t>(op);
    case Element::int32: return for_integer<int32_t>(op);
    case Element::int64: return for_integer<int64_t>(op);
    case Element::uint8: return for_integer<uint8_t>(op);
    case Element::uint16: return for_integer<uint16_t>(op);
    case Element::uint32: return for_integer<uint32_t>(op);
    case Element::uint64: return for_integer<uint64_t>(op);
    case Element::float32: return for_real<float>(op);
    case Element::float64: return for_real<double>(op);
    case Element::long_double: return for_real<long double>(op);
    case Element::complex32: return for_complex<std::complex<float>>(op);
    case Element::complex64: return for_complex<std::complex<double>>(op);
    case Element::long_complex: return for_complex<std::complex<long double>>(op);
    case Element::short_int: return for_pair<short>(op);
    case Element::int_int: return for_pair<int>(op);
    case Element::long_int: return for_pair<long>(op);
    case Element::float_int: return for_pair<float>(op);
    case Element::double_int: return for_pair<double>(op);
    case Element::long_double_int: return for_pair<long double>(op);
    case Element::float_float: return for_pair<float, float>(op);
    case Element::double_double: return for_pair<double, double>(op);
  }
  return nullptr;
}

}  // namespace

Combine combiner_of(MPI_Op op, const Datatype& datatype) {
  if (const Combine found = find(op, datatype.element)) return found;
  if (op == MPI_OP_NULL) reject(MPI_ERR_OP, "op is MPI_OP_NULL");
  if (op < MPI_MAX || op > MPI_MAXLOC) {
    reject(MPI_ERR_OP, "op is {:#x}, which is not an operation", static_cast<unsigned>(op));
  }
  constexpr std::array kNames{"MAX", "MIN", "SUM",  "PROD", "LAND",   "BAND",
                              "LOR", "BOR", "LXOR", "BXOR", "MINLOC", "MAXLOC"};
  reject(MPI_ERR_OP, "op is MPI_{}, which does not apply to {}", kNames[op - MPI_MAX],
         datatype.name.empty() ? "a derived datatype" : datatype.name);
}

}  // namespace minimpi
