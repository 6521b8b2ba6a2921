#include "tarry/random.h"

#include "frontend/registry/entry.h"
#include "frontend/registry/keys.h"
#include "frontend/registry/topics.h"

namespace tarry::frontend {
namespace {

// Outside C++ a key is its bits, and comes last, since it may be left out.
using MaybeKey = std::optional<Scalar>;

Value Key(Scalar seed) { return Scalar(Bits(seed)); }

Value Seed(Scalar seed) {
  random::seed(Bits(seed));
  return Key(seed);
}

Value FoldIn(Scalar key, Scalar data) {
  return Scalar(fold_in(KeyOf(key), Bits(data)).bits());
}

Value Split(Scalar key, Int count) {
  std::vector<Value> keys;
  for (const random::Key part : split(KeyOf(key), count)) {
    keys.emplace_back(Scalar(part.bits()));
  }
  return Sequence(Sequence::kTuple, std::move(keys));
}

Array Permutation(const Value& x, Int axis, MaybeKey key) {
  return NumberIn(x) ? permutation(KeyOf(key), ToInteger(x))
                     : permutation(KeyOf(key), AsArray(x), axis);
}

// The function that takes the arguments of `kDraw`, with the key last.
template <auto kDraw>
struct KeyLast;

template <typename... Parameters, Array (*kDraw)(random::Key, Parameters...)>
struct KeyLast<kDraw> {
  static Array Call(Parameters... arguments, MaybeKey key) {
    return kDraw(KeyOf(key), arguments...);
  }
};

// The same for a draw of floats, whose dtype may be left out.
template <auto kDraw>
struct OfFloats;

template <typename... Parameters,
          Array (*kDraw)(random::Key, const Shape&, DType, Parameters...)>
struct OfFloats<kDraw> {
  static Array Call(const Shape& shape, std::optional<DType> dtype,
                    Parameters... arguments, MaybeKey key) {
    return kDraw(KeyOf(key), shape, dtype.value_or(default_float()),
                 arguments...);
  }
};

// Picks the overload that takes a key.
template <typename... Parameters>
constexpr auto Keyed(Array (*draw)(random::Key, Parameters...)) {
  return draw;
}

}  // namespace

std::vector<Function> RandomFunctions() {
  return {
      Plain("random.key", Key, "seed")
          .Doc("The key with these bits. Use a key for one draw, and derive "
               "others from it.",
               "seed: int; return: Key"),
      Plain("random.seed", Seed, "seed")
          .Doc("Restarts this thread's generator, and gives `key(seed)`.",
               "seed: int; return: Key"),
      Plain("random.fold_in", FoldIn, "key, data")
          .Doc("An independent key for each value of `data`, such as a step's "
               "number.",
               "key: Key; data: int; return: Key"),
      Plain("random.split", Split, "key, count=2")
          .Doc("`count` independent keys.",
               "key: Key; return: tuple[Key, ...]"),
      Plain("random.bits", KeyLast<Keyed(random::bits)>::Call,
            "shape, key=None")
          .Doc("uint64 with every bit random."),
      Plain("random.uniform", OfFloats<Keyed(random::uniform)>::Call,
            "shape, dtype=None, low=0, high=1, key=None")
          .Doc("Floats from `low` up to, and never, `high`."),
      Plain("random.normal", OfFloats<Keyed(random::normal)>::Call,
            "shape, dtype=None, loc=0, scale=1, key=None")
          .Doc("Gaussian, with mean `loc` and standard deviation `scale`."),
      Plain("random.exponential", OfFloats<Keyed(random::exponential)>::Call,
            "shape, dtype=None, scale=1, key=None")
          .Doc("Exponential, with mean `scale`."),
      Plain("random.integers", KeyLast<Keyed(random::integers)>::Call,
            "shape, low, high, dtype=i64, key=None")
          .Doc("Integers from `low` up to, and never, `high`.",
               "low: int; high: int"),
      Plain("random.bernoulli", KeyLast<Keyed(random::bernoulli)>::Call,
            "shape, p=0.5, key=None")
          .Doc("True with probability `p`."),
      Plain("random.poisson", KeyLast<Keyed(random::poisson)>::Call,
            "shape, rate, dtype=i64, key=None")
          .Doc("Poisson counts with mean `rate`."),
      Plain("random.categorical", KeyLast<Keyed(random::categorical)>::Call,
            "logits, axis=-1, shape=None, key=None")
          .Doc("Positions along `axis`, with probabilities in proportion to "
               "exp(logits)."),
      Plain("random.permutation", Permutation, "x, axis=0, key=None")
          .Doc("0 to x - 1 in random order, for an int; or an array shuffled "
               "along `axis`."),
  };
}

}  // namespace tarry::frontend
