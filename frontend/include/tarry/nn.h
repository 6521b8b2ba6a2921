// All of `tarry::nn`: the parts of neural networks, as plain functions with
// PyTorch's definitions and defaults.
//
// Products and losses promote their operands; the rest keep the dtype of `x`.
// Between reading f16 or bf16 and rounding the result, work is in f32.

#ifndef TARRY_NN_H_
#define TARRY_NN_H_

#include "tarry/activation.h"
#include "tarry/convolution.h"
#include "tarry/initializer.h"
#include "tarry/layers.h"
#include "tarry/loss.h"
#include "tarry/normalization.h"
#include "tarry/optimizer.h"
#include "tarry/pooling.h"
#include "tarry/recurrent.h"
#include "tarry/sampling.h"
#include "tarry/training.h"

#endif  // TARRY_NN_H_
