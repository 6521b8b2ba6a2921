// Both back ends sort unsigned keys whose order is the one wanted. The emitter
// defines Bits, an unsigned type as wide as an element; Key, the same but at
// least 32 bits; and kInfinityBits, which is zero for an integer dtype.

constexpr Key kSignBit = (Key)1 << (8 * sizeof(Bits) - 1);
constexpr Key kZeroKey = kInfinityBits;  // So minus infinity has the key 0.
constexpr Key kNanKey = (Bits)-1;
constexpr int kDigits = 256;
constexpr int kPasses = sizeof(Bits);

// `flip` has the sign bit of a signed integer, and is inverted to descend. Both
// zeros have one key, and so have all NaNs.
TA_FN Key key_of(Key bits, Key flip) {
  if constexpr (kInfinityBits != 0) {
    const Key size = bits & (kSignBit - 1);
    const Key number = bits == size ? kZeroKey + size : kZeroKey - size;
    bits = size > kInfinityBits ? kNanKey : number;
  }
  return bits ^ flip;
}

TA_FN u32 digit_of(Key key, u32 pass) { return (u32)(key >> 8 * pass) & 255; }
