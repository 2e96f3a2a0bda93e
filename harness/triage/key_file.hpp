#pragma once

// A key as known-failure lists and results store it.

#include <nlohmann/json_fwd.hpp>

#include "triage/key.hpp"

namespace tensorvet {

class Node;

/// An object with `did`, which says what happened, and `cause`.
nlohmann::ordered_json to_json(const Key& key);
/// Reads those two keys of `node`. Throws SetupError.
Key read_key(const Node& node, const Operation& op);
/// The features that `key` of `node` names. Throws SetupError.
FeatureSet read_features(const Node& node, std::string_view key, const Operation& op);

/// The entries of a key that holds one value or a list of them.
std::vector<Node> one_or_many(const Node& node, std::string_view key);
/// Throws for a string that is not `what` it should be.
[[noreturn]] void fail_unknown(const Node& node, std::string_view what, std::string_view hint);

}  // namespace tensorvet
