// The registry: a file for each topic, and a line in it for each operation.

#ifndef TARRY_FRONTEND_REGISTRY_TOPICS_H_
#define TARRY_FRONTEND_REGISTRY_TOPICS_H_

#include <vector>

#include "frontend/registry/registry.h"

namespace tarry::frontend {

std::vector<Function> CreationFunctions();
std::vector<Function> DistributedFunctions();
std::vector<Function> DTypeFunctions();
std::vector<Function> ElementwiseFunctions();
std::vector<Function> FourierFunctions();
std::vector<Function> LinalgFunctions();
std::vector<Function> ManipulationFunctions();
std::vector<Function> NetworkFunctions();
std::vector<Function> NumericFunctions();
std::vector<Function> RandomFunctions();
std::vector<Function> ReductionFunctions();
std::vector<Function> SortingFunctions();
std::vector<Function> SparseFunctions();
std::vector<Function> SpecialFunctions();
std::vector<Function> TrainingFunctions();

// clang-format off
inline constexpr std::vector<Function> (*kTopics[])() = {
    CreationFunctions,
    DistributedFunctions,
    DTypeFunctions,
    ElementwiseFunctions,
    FourierFunctions,
    LinalgFunctions,
    ManipulationFunctions,
    NetworkFunctions,
    TrainingFunctions,
    NumericFunctions,
    RandomFunctions,
    ReductionFunctions,
    SortingFunctions,
    SparseFunctions,
    SpecialFunctions,
};
// clang-format on

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_REGISTRY_TOPICS_H_
