#ifndef TARRY_TESTS_CODEGEN_CPU_LIBRARY_H_
#define TARRY_TESTS_CODEGEN_CPU_LIBRARY_H_

#include <memory>
#include <string>
#include <string_view>

namespace tarry::codegen::cpu {

// Kernel text, compiled by the system's compiler with the back end's options
// and loaded. Throws with the compiler's messages if that fails.
class Library {
 public:
  explicit Library(std::string_view text, std::string_view more_options = "");

  template <typename Function>
  Function* Find(const std::string& name) const {
    return reinterpret_cast<Function*>(Symbol(name));
  }

  // What the compiler printed.
  const std::string& messages() const { return messages_; }

  static bool CompilerIsClang();

 private:
  void* Symbol(const std::string& name) const;

  std::string messages_;
  std::shared_ptr<void> handle_;
};

}  // namespace tarry::codegen::cpu

#endif  // TARRY_TESTS_CODEGEN_CPU_LIBRARY_H_
