#include "runtime/device/script.h"

#include <algorithm>
#include <limits>

#include "runtime/os/interrupt.h"

namespace tarry::runtime {
namespace {

void Repeat(const Repetition& loop, Stream& stream) {
  int64_t count = loop.count;
  if (loop.count_at != nullptr)
    stream.CopyToHost(&count, loop.count_at, sizeof count);
  constexpr int64_t kPollingPeriod = 16;
  int64_t done = 0;
  for (bool goes_on = true; goes_on && done < count; ++done) {
    const size_t turn = done % loop.steps.size();
    const int64_t position = loop.reverse ? count - 1 - done : done;
    if (loop.reads_position)
      stream.CopyFromHost(loop.state->positions + turn, &position,
                          sizeof position);
    RunScript(loop.steps[turn], stream);
    if (loop.goes_on != nullptr)
      stream.CopyToHost(&goes_on, loop.goes_on, sizeof goes_on);
    if (done % kPollingPeriod == 0) PollForInterrupt();
  }
  if (done % 2 != 0) RunScript(loop.restore, stream);
}

}  // namespace

void RunScript(const Script& script, Stream& stream) {
  for (const Action& action : script) {
    if (const auto* bound = std::get_if<BoundStep>(&action.is)) {
      bound->step.Run(stream, bound->words.data());
    } else if (const auto* copy = std::get_if<MemoryCopy>(&action.is)) {
      stream.Copy(copy->to, copy->from, copy->bytes);
    } else {
      Repeat(std::get<Repetition>(action.is), stream);
    }
  }
}

double QueuedSteps(const Script& script) {
  double steps = 0;
  for (const Action& action : script) {
    const auto* loop = std::get_if<Repetition>(&action.is);
    if (loop != nullptr &&
        (loop->count_at != nullptr || loop->goes_on != nullptr))
      return std::numeric_limits<double>::infinity();
    if (loop != nullptr && loop->count > 0)
      steps += static_cast<double>(loop->count) * QueuedSteps(loop->steps[0]);
    ++steps;
  }
  return steps;
}

}  // namespace tarry::runtime
