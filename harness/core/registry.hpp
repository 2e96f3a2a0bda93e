#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "core/operation.hpp"

namespace tensorvet {

class Node;

/// The operations that flags and files can name: those built in, and those that files declare under
/// the key `operations`.
class Registry {
 public:
  /// Makes the operation of one declaration. Throws SetupError.
  using Reader = std::unique_ptr<Operation> (*)(const Node& declaration);

  /// Without a reader, files can declare nothing.
  explicit Registry(Operations built_in, Reader reader = nullptr);

  /// It is valid until another file is read. Two files may give one name to different operations.
  Operations all() const { return all_; }
  /// Those that define() has read.
  Operations defined() const { return defined_; }

  /// Reads the declarations of a file. From then on they stand for their names in every file.
  void define(const std::filesystem::path& path);
  /// The operations that the cases of a document can name. Reads its declarations, if it has any.
  std::vector<const Operation*> scope_of(const Node& document);

 private:
  std::vector<const Operation*> read(const Node& declarations);

  Operations built_in_;
  Reader reader_;
  std::vector<std::unique_ptr<Operation>> owned_;
  std::vector<const Operation*> all_;
  std::vector<const Operation*> defined_;
};

/// Gives a document the declaration that a reader of cases of `op` needs, unless it has it.
void declare_in(nlohmann::ordered_json& document, const Operation& op);
/// The same for each of the calls of a case.
void declare_in(nlohmann::ordered_json& document, const Case& c);

}  // namespace tensorvet
