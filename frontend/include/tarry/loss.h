// Loss functions. A target has the shape of the input unless its entry says
// otherwise: broadcasting them is nearly always a mistake, and throws.

#ifndef TARRY_LOSS_H_
#define TARRY_LOSS_H_

#include <cstdint>
#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry::nn {

// What becomes of the losses of the elements. `batch_mean` divides their sum by
// the size of the first axis.
enum class Reduction : std::uint8_t { none, mean, sum, batch_mean };

struct CrossEntropyOptions {
  // The axis of the classes. By default it is 1, or 0 for a vector.
  std::optional<Int> axis = none;
  std::optional<Array> weight = none;  // One for each class.
  Int ignore_index = -100;             // A label that counts for nothing.
  double label_smoothing = 0;
  // With labels, `mean` divides by the total weight of those that count.
  Reduction reduction = Reduction::mean;
};

// -sum(target * log_softmax(logits)). `target` holds probabilities, or integer
// labels and no axis of classes. A label out of range makes reading the result
// throw IndexError.
TARRY_API Array cross_entropy(const Array& logits, const Array& target,
                              const CrossEntropyOptions& options = {});
// The same, of logarithms of probabilities.
TARRY_API Array nll_loss(const Array& log_probabilities, const Array& target,
                         const CrossEntropyOptions& options = {});

// -target * log(p) - (1 - target) * log(1 - p), with no logarithm below -100.
TARRY_API Array binary_cross_entropy(const Array& p, const Array& target,
                                     Reduction reduction = Reduction::mean);
// The same of sigmoid(logits), which is stable and needs no such limit.
TARRY_API Array
binary_cross_entropy_with_logits(const Array& logits, const Array& target,
                                 Reduction reduction = Reduction::mean);

// The square of d = x - target, and its magnitude.
TARRY_API Array mse_loss(const Array& x, const Array& target,
                         Reduction reduction = Reduction::mean);
TARRY_API Array l1_loss(const Array& x, const Array& target,
                        Reduction reduction = Reduction::mean);
// d^2 / (2 * beta) where abs(d) < beta, else abs(d) - beta / 2.
TARRY_API Array smooth_l1_loss(const Array& x, const Array& target,
                               Reduction reduction = Reduction::mean,
                               double beta = 1);

// maximum(margin - x * target, 0), for targets of -1 and 1.
TARRY_API Array hinge_loss(const Array& x, const Array& target,
                           Reduction reduction = Reduction::mean,
                           double margin = 1);

// target * (log(target) - log_probabilities), or 0 where the target is 0. The
// Kullback-Leibler divergence of each row, on average, is the `batch_mean`.
TARRY_API Array kl_div(const Array& log_probabilities, const Array& target,
                       Reduction reduction = Reduction::mean);

// The divergence of each normal distribution from a prior one, by default the
// standard. The prior's arrays broadcast.
TARRY_API Array gaussian_kl_div(const Array& mean, const Array& log_variance,
                                Reduction reduction = Reduction::mean,
                                const Operand& prior_mean = 0,
                                const Operand& prior_log_variance = 0);

struct MultiMarginOptions {
  Int p = 1;  // Or 2.
  double margin = 1;
  std::optional<Array> weight = none;  // Of each class.
  Reduction reduction = Reduction::mean;
};

// The multi-class hinge: for scores [..., classes], the sum over the wrong
// classes of maximum(margin - x[target] + x, 0)^p, divided by all the classes.
TARRY_API Array multi_margin_loss(const Array& x, const Array& target,
                                  const MultiMarginOptions& options = {});

struct CtcOptions {
  Int blank = 0;
  // The mean first divides each loss by its target's length.
  Reduction reduction = Reduction::mean;
  // Gives 0, and not infinity, where no alignment exists. Either has no
  // gradient.
  bool zero_infinity = false;
};

// Connectionist temporal classification: minus the logarithm of the probability
// of all alignments of `targets` [N, S] with `log_probabilities` [T, N,
// classes]. What lies past the lengths [N] is not read. A label that is out of
// range or the blank is an index error.
TARRY_API Array ctc_loss(const Array& log_probabilities, const Array& targets,
                         const Array& input_lengths,
                         const Array& target_lengths,
                         const CtcOptions& options = {});

struct WassersteinOptions {
  double epsilon =
      0.1;  // The weight of the plan's entropy, in the cost's units.
  Int iterations = 50;
  Reduction reduction = Reduction::mean;
};

// The cost of moving the masses `x` [..., n] to `target` [..., m], which have
// equal sums, by the plan that Sinkhorn's iteration finds. `cost` broadcasts to
// [..., n, m].
TARRY_API Array wasserstein_loss(const Array& x, const Array& target,
                                 const Array& cost,
                                 const WassersteinOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_LOSS_H_
