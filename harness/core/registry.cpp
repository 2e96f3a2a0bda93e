#include "core/registry.hpp"

#include <fmt/format.h>

#include "core/files/files.hpp"
#include "core/files/json.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxDeclarations = 1000;

}  // namespace

Registry::Registry(Operations built_in, Reader reader)
    : built_in_(built_in), reader_(reader), all_(built_in.begin(), built_in.end()) {}

std::vector<const Operation*> Registry::read(const Node& declarations) {
  if (!reader_) declarations.fail("cannot be read here");
  if (declarations.size() > kMaxDeclarations) {
    declarations.fail(fmt::format("has more than the limit of {} entries", kMaxDeclarations));
  }
  std::vector<const Operation*> own;
  for (size_t i = 0; i < declarations.size(); ++i) {
    const Node item = declarations.item(i);
    const Node place = item.at("name");
    const std::string name = place.text();
    const auto refuse = [&](std::string_view why) {
      place.fail(fmt::format("is {}, {}", in_quotes(name), why));
    };
    if (operation_named(built_in_, name)) refuse("which is built in; choose another name");
    if (operation_named(own, name)) refuse("and so is an earlier operation's");
    const auto same = std::ranges::find_if(owned_, [&, text = item.json().dump()](const auto& op) {
      return op->spec().declaration == text;
    });
    if (const Operation* const defined = operation_named(defined_, name)) {
      own.push_back(defined);
    } else if (same != owned_.end()) {
      own.push_back(same->get());
    } else {
      const Node named(item.json(),
                       fmt::format("{}: operation {}", item.context(), in_quotes(name)));
      own.push_back(all_.emplace_back(owned_.emplace_back(reader_(named)).get()));
    }
  }
  return own;
}

void Registry::define(const std::filesystem::path& path) {
  const Json json = parse_json(read_file(path), path);
  const Node root(json, path);
  root.check_format();
  root.allow_keys({"format", "note", "$schema", "finding", "operations", "cases"});
  const Node declarations = root.at("operations");
  if (declarations.size() == 0) declarations.fail("is empty");
  const std::vector<const Operation*> own = read(declarations);
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i]->spec().declaration != declarations.item(i).json().dump()) {
      declarations.item(i).fail(
          fmt::format("declares {}, which an earlier file declares otherwise", own[i]->name()));
    }
    if (!operation_named(defined_, own[i]->name())) defined_.push_back(own[i]);
  }
}

std::vector<const Operation*> Registry::scope_of(const Node& document) {
  std::vector<const Operation*> scope(built_in_.begin(), built_in_.end());
  scope.insert(scope.end(), defined_.begin(), defined_.end());
  if (const std::optional<Node> declarations = document.find("operations")) {
    for (const Operation* op : read(*declarations)) {
      if (!operation_named(defined_, op->name())) scope.push_back(op);
    }
  }
  return scope;
}

void declare_in(Json& document, const Operation& op) {
  if (!op.is_generic()) return;
  Json& declarations = document["operations"];
  const auto is_own = [&](const Json& item) { return item.at("name") == op.name(); };
  if (std::none_of(declarations.begin(), declarations.end(), is_own)) {
    declarations.push_back(Json::parse(op.spec().declaration));
  }
}

void declare_in(Json& document, const Case& c) {
  declare_in(document, *c.op);
  for (const Case& earlier : c.after) declare_in(document, *earlier.op);
}

}  // namespace tensorvet
