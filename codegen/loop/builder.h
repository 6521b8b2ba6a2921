// Builds a block of statements, in order.

#ifndef TARRY_CODEGEN_LOOP_BUILDER_H_
#define TARRY_CODEGEN_LOOP_BUILDER_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/loop/statement.h"

namespace tarry::codegen::loop {

class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  void Add(Statement statement) {
    open_.back()->push_back(std::move(statement));
  }
  void Add(const Block& block) {
    open_.back()->insert(open_.back()->end(), block.begin(), block.end());
  }

  void Let(std::string_view type, std::string name, std::string value) {
    Add({loop::Let{std::string(type), std::move(name), std::move(value)}});
  }
  void Variable(std::string_view type, std::string name,
                std::string value = "") {
    Add({loop::Let{std::string(type), std::move(name), std::move(value),
                   true}});
  }
  // Extents of 0 are left out.
  void Registers(std::string_view type, std::string name,
                 std::vector<int64_t> extents);
  void Stack(std::string_view type, std::string name,
             std::vector<int64_t> extents) {
    Add({Allocate{Allocate::kStack, std::string(type), std::move(name),
                  std::move(extents)}});
  }
  void Shared(std::string_view type, int64_t element_bytes, std::string name,
              int64_t count) {
    Add({Allocate{Allocate::kShared,
                  std::string(type),
                  std::move(name),
                  {count},
                  element_bytes}});
  }
  void Assign(std::string target, std::string value) {
    Add({loop::Assign{std::move(target), std::move(value)}});
  }
  void Call(std::string call) { Add({loop::Call{std::move(call)}}); }
  void Collective(std::string call) {
    Add({loop::Collective{std::move(call)}});
  }
  // An empty condition always holds.
  void AddIf(std::string condition, Statement statement);

  // These open a body, which lasts until the matching Close.
  void Open(loop::For loop);
  void If(std::string condition);
  void Scope() { If(""); }
  void Else();
  // `counter` is an index in [first, end).
  void For(std::string_view counter, std::string_view first,
           std::string_view end, std::string_view step = "1",
           loop::For::Hint hint = loop::For::kAny);
  // `counter` is an int in [0, count).
  void Unrolled(std::string_view counter, int64_t count);
  void Close();

  Block Finish();

 protected:
  virtual void OnOpen() {}
  virtual void OnClose() {}

 private:
  Block root_;
  std::vector<Block*> open_ = {&root_};
};

}  // namespace tarry::codegen::loop

#endif  // TARRY_CODEGEN_LOOP_BUILDER_H_
