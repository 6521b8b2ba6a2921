#include "codegen/kernel/reducer.h"

namespace tarry::codegen {

namespace {

using enum ir::Combiner;

// In the order of ir::Combiner.
// clang-format off
constexpr Reducer kReducers[] = {
    // Identity, centred, rounds
    {kSum,  false, true,  {"Sum"},                          {"Sum", "Plus"}},
    {kProd, false, false, {"Prod"},                         {"Combined", "Times"}},
    {kMax,  false, false, {"Max"},                          {"Combined", "Greatest"}},
    {kMin,  false, false, {"Min"},                          {"Combined", "Least"}},
    {kMax,  false, false, {"Best", 4},                      {"Position", "Greatest", 5}},
    {kMin,  false, false, {"Best", 4},                      {"Position", "Least", 5}},
    {kSum,  true,  true,  {"SquaredDeviation", 4, 4, true}, {"Deviation", "", 6}},
    {kMax,  true,  true,  {"ShiftedExp", 14, 2},            {"ShiftedExp", "", 16}},
    {kMax,  false, false, {"", 4},                          {"", "", 2}},
};
// clang-format on

}  // namespace

const Reducer& ReducerOf(ir::Combiner combiner) {
  return kReducers[static_cast<int>(combiner)];
}

}  // namespace tarry::codegen
