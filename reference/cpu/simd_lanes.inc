// Moves the four float types between memory and the lanes that do the arithmetic. simd.cpp includes
// this once for each target.

HWY_BEFORE_NAMESPACE();
namespace tensorvet::reference::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr int kLanes = hn::MaxLanes(Floats());

// Where the processor cannot convert float16, Highway's stand-in loses infinity and NaN.
inline constexpr bool kConvertsFloat16 =
    HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2);

// The type that T is computed in, and the lane that holds a T as it lies in memory.
template <typename T>
using RealOf = std::conditional_t<sizeof(T) == 8, double, float>;
template <typename T>
using StoredOf = std::conditional_t<sizeof(T) == 2, uint16_t, T>;

template <typename T>
HWY_INLINE const StoredOf<T>* stored(const T* values) {
  return reinterpret_cast<const StoredOf<T>*>(values);
}

template <typename T, typename D, typename V>
HWY_INLINE hn::Vec<D> widen_lanes(D d, V lanes) {
  if constexpr (std::is_same_v<T, Float16>) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), lanes));
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), lanes)));
  } else if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return lanes;
  } else {
    return hn::PromoteTo(d, lanes);
  }
}

// Rounds to nearest even.
template <typename T, typename D>
HWY_INLINE hn::Vec<hn::Rebind<StoredOf<T>, D>> narrow_lanes(D /*d*/, hn::Vec<D> values) {
  [[maybe_unused]] const hn::Rebind<StoredOf<T>, D> ds;
  if constexpr (std::is_same_v<T, Float16>) {
    return hn::BitCast(ds, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), values));
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    const hn::RebindToUnsigned<D> du;
    const auto bits = hn::BitCast(du, values);
    const auto half = hn::Set(du, 0x7fff) + (hn::ShiftRight<16>(bits) & hn::Set(du, 1));
    // A carry could turn NaN into zero.
    const auto rounded = bits + hn::IfThenZeroElse(hn::RebindMask(du, hn::IsNaN(values)), half);
    return hn::DemoteTo(ds, hn::BitCast(hn::RebindToSigned<D>(), hn::ShiftRight<16>(rounded)));
  } else {
    return values;
  }
}

template <typename D, typename T>
HWY_INLINE hn::Vec<D> load_lanes(D d, const T* from) {
  return widen_lanes<T>(d, hn::LoadU(hn::Rebind<StoredOf<T>, D>(), stored(from)));
}

template <typename D, typename T>
HWY_INLINE void store_lanes(hn::Vec<D> values, D d, T* to) {
  hn::StoreU(narrow_lanes<T>(d, values), hn::Rebind<StoredOf<T>, D>(),
             reinterpret_cast<StoredOf<T>*>(to));
}

// Stores the first `count` lanes, `stride` elements apart.
template <typename D, typename T>
HWY_INLINE void store_apart(hn::Vec<D> values, D d, T* to, int64_t stride, int count) {
  T lanes[hn::MaxLanes(D())];
  store_lanes(values, d, lanes);
  for (int i = 0; i < count; ++i) to[i * stride] = lanes[i];
}

// Stores kDepth vectors as lane 0 of each, then lane 1 of each, and so on.
template <int kDepth, typename V, typename Lane>
HWY_INLINE void store_interleaved(const V* v, Lane* to) {
  const hn::DFromV<V> d;
  if constexpr (kDepth == 1) hn::StoreU(v[0], d, to);
  if constexpr (kDepth == 2) hn::StoreInterleaved2(v[0], v[1], d, to);
  if constexpr (kDepth == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to);
  if constexpr (kDepth == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to);
}

// Asks for the line that lies `count` elements past `at`. It need not exist: a prefetch cannot
// fault. The hardware's own prefetcher stops at each page, and loses track of streams that come in
// bursts.
template <typename T>
HWY_INLINE void prefetch_ahead(const T* at, int64_t count) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + count * sizeof(T)));
}

}  // namespace tensorvet::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
