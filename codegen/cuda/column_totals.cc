#include "codegen/cuda/column_totals.h"

#include <utility>

#include "codegen/kernel_copier.h"
#include "codegen/transform.h"

namespace tarry::codegen::cuda {

void FinishColumnTotals(const Kernel& kernel, int64_t teams,
                        const std::vector<PartialTotals>& partials,
                        const Target& target, Emitted& emitted) {
  // The first kernel's columns are this one's rows.
  Kernel finisher;
  ir::IndexPool& pool = finisher.indices;
  std::vector<Index> vars(kernel.indices.var_count());
  Index position{};
  if (teams > 1) {
    finisher.columns = {pool.NewVar(teams)};
    position = pool.Var(finisher.columns[0]);
  }
  for (VarId var : kernel.columns) {
    finisher.rows.push_back(pool.NewVar(kernel.indices.extent(var)));
    vars[var] = pool.Var(finisher.rows.back());
    position = pool.Add(vars[var], position, kernel.indices.extent(var));
  }
  KernelCopier copier(kernel, finisher, vars);
  // Until the arguments are rewritten below, buffer ~i is partials[i].
  for (int i = 0; i < std::ssize(partials); ++i) {
    const Store& store = kernel.stores[partials[i].store];
    const Value& total = kernel[store.value];
    ValueId value = finisher.Add(
        {.kind = Value::kLoad,
         .dtype = total.dtype,
         .index = position,
         .memory = {.buffer = ~i, .size = teams * kernel.column_count()}});
    if (teams > 1) {
      value = finisher.Add({.kind = Value::kReduce,
                            .dtype = total.dtype,
                            .combiner = total.combiner,
                            .operands = {value}});
    }
    copier.Replace(store.value, value);
    copier.CopyStore(store);
  }

  Emitted second =
      std::get<Proposal>(ScheduleForCuda(Normalize(finisher), target)).emit();
  EmittedLaunch& launch = second.launches[0];
  for (Argument& argument : launch.launch.arguments) {
    if (argument.kind == Argument::kScratch) {
      argument.value += emitted.scratch_bytes;
    } else if (argument.kind == Argument::kBuffer && argument.index < 0) {
      argument = {Argument::kScratch, 0, partials[~argument.index].offset};
    }
  }
  emitted.launches[0].report.bytes_written +=
      launch.report.bytes_read - launch.report.bytes_written;
  emitted.scratch_bytes += second.scratch_bytes;
  emitted.launches.push_back(std::move(launch));
}

}  // namespace tarry::codegen::cuda
