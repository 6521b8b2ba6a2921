#include "codegen/loop/builder.h"

#include "absl/strings/str_cat.h"
#include "ir/check.h"

namespace tarry::codegen::loop {

using absl::StrCat;

void Builder::Registers(std::string_view type, std::string name,
                        std::vector<int64_t> extents) {
  std::erase(extents, 0);
  Add({Allocate{Allocate::kRegisters, std::string(type), std::move(name),
                std::move(extents)}});
}

void Builder::AddIf(std::string condition, Statement statement) {
  Add(condition.empty()
          ? std::move(statement)
          : Statement{loop::If{std::move(condition), {std::move(statement)}}});
}

void Builder::Open(loop::For loop) {
  Add({std::move(loop)});
  open_.push_back(&std::get<loop::For>(open_.back()->back().is).body);
  OnOpen();
}

void Builder::If(std::string condition) {
  Add({loop::If{std::move(condition), {}}});
  open_.push_back(&std::get<loop::If>(open_.back()->back().is).body);
  OnOpen();
}

void Builder::Else() {
  Scope();
  std::get<loop::If>(open_.end()[-2]->back().is).is_else = true;
}

void Builder::For(std::string_view counter, std::string_view first,
                  std::string_view end, std::string_view step,
                  loop::For::Hint hint) {
  Open({hint, "idx", std::string(counter), std::string(first),
        StrCat(counter, " < ", end),
        step == "1" ? StrCat("++", counter) : StrCat(counter, " += ", step)});
}

void Builder::Unrolled(std::string_view counter, int64_t count) {
  Open({loop::For::kUnrolled, "int", std::string(counter), "0",
        StrCat(counter, " < ", count), StrCat("++", counter)});
}

void Builder::Close() {
  TARRY_CHECK(open_.size() > 1);
  open_.pop_back();
  OnClose();
}

Block Builder::Finish() {
  TARRY_CHECK(open_.size() == 1);
  return std::move(root_);
}

}  // namespace tarry::codegen::loop
