#include "triage/casebook.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

bool is_listed(const Finding& finding) { return finding.known && finding.known->list; }
bool is_shared(const Finding& finding) { return finding.known && !finding.known->list; }

/// Of a case that is not shrunk, nothing says which of its features matter.
bool is_instance(const Witness& narrow, const Witness& wide) {
  Key key = narrow.key;
  key.needs.features |= narrow.trial.features() & narrow.op().triggers();
  if (!narrow.shrunk) key.needs.features.set();
  return is_same_fault(wide.key, key);
}

/// Whether `known` needs only that some extents are above 1, and `other` needs as many other ones.
bool trades_extents(const Needs& known, const Needs& other) {
  const auto is_plain = [](const SizeNeed& need) { return need.least <= 2 && need.spared == 0; };
  const auto is_above_one = [](const SizeNeed& need) { return need.least > 1; };
  const auto wanted = std::ranges::count_if(known.sizes, is_above_one);
  return wanted > 0 && std::ranges::all_of(known.sizes, is_plain) &&
         contains(other.features, known.features) &&
         std::ranges::count_if(other.sizes, is_above_one) >= wanted;
}

bool is_among(const std::vector<Key>& twins, const Witness& witness) {
  return std::ranges::count(twins, witness.key) != 0;
}

}  // namespace

Casebook::Match Casebook::match(const Trial& failure, const Key& key, bool shares,
                                const Policy& policy) const {
  const auto shelf = shelves_.find(shelf_of(key));
  if (shelf == shelves_.end()) return {};
  const Traits traits = Traits::of(failure);
  const auto rank = [&](const Witness& w) {
    return std::tuple(!w.is_known_by_needs(key), w.key.needs.are_met_by(traits),
                      w.key.needs.features.count());
  };
  Match best;
  for (const Match& next : shelf->second.witnesses) {
    if (is_shared(*next.finding) != shares) continue;
    if (best.witness && rank(*next.witness) <= rank(*best.witness)) continue;
    if (next.witness->fits(failure, key, traits, policy)) best = next;
  }
  return best;
}

bool Casebook::meets_two(const Trial& failure, const Key& key) const {
  const auto shelf = shelves_.find(shelf_of(key));
  if (shelf == shelves_.end()) return false;
  const Traits traits = Traits::of(failure.c);
  const Finding* first = nullptr;
  return std::ranges::any_of(shelf->second.witnesses, [&](const Match& match) {
    if (!match.witness->key.needs.are_met_by(traits)) return false;
    if (!first) first = match.finding;
    return match.finding != first;
  });
}

const Finding* Casebook::known_home(const Key& key) const {
  Key place = key;
  place.mistake = nullptr;
  const auto is_home = [&](const Witness& w) {
    if (key.is_placed()) return is_same_fault(w.key, place);
    return w.key.symptom == key.symptom && !key.mistake && is_same_fault(w.key, key) &&
           trades_extents(w.key.needs, key.needs);
  };
  for (const Finding& finding : findings) {
    if (is_listed(finding) && std::ranges::any_of(finding.witnesses, is_home)) return &finding;
  }
  return nullptr;
}

Finding* Casebook::stateful_like(const Key& key) const {
  const auto shelf = shelves_.find(shelf_of(key));
  if (shelf == shelves_.end()) return nullptr;
  Finding* found = nullptr;
  for (const auto& [finding, witness] : shelf->second.witnesses) {
    if (witness->key.depends_on_history() && (!found || found->known)) found = finding;
  }
  return found;
}

bool Casebook::expects_hang(const Case& c) const {
  return std::ranges::any_of(fatal_, [&](const Match& match) {
    const Key& key = match.witness->key;
    return key.op == c.op && key.symptom.is(Fault::Type::kHang) &&
           key.needs.are_met_by(Traits::of(c));
  });
}

void Casebook::shelve(Finding& finding, Witness& witness) {
  std::vector<Match>& shelf = shelves_[shelf_of(witness.key)].witnesses;
  const auto is_copy = [&](const Match& other) {
    return other.witness->key == witness.key && is_listed(*other.finding) && is_listed(finding);
  };
  if (witness.contradicts_list || std::ranges::any_of(shelf, is_copy)) return;
  shelf.push_back({&finding, &witness});
  if (witness.key.recurrence == Recurrence::kAlone &&
      witness.key.symptom.mismatch == Mismatch::kFault) {
    fatal_.push_back(shelf.back());
  }
}

void Casebook::unshelve(const Finding& finding) {
  const auto is_own = [&](const Match& match) { return match.finding == &finding; };
  for (const Witness& w : finding.witnesses) {
    std::erase_if(shelves_[shelf_of(w.key)].witnesses, is_own);
  }
  std::erase_if(fatal_, is_own);
}

void Casebook::accept(const KnownEntry& entry, Witness witness) {
  Finding*& home = by_entry_[&entry];
  if (home) {
    home->witnesses.push_back(std::move(witness));
  } else {
    home = &findings.emplace_back(std::move(witness));
    home->known = &entry;
  }
  shelve(*home, home->witnesses.back());
}

void Casebook::merge(Finding& home, Finding other) {
  on_dropped(other, home.known ? nullptr : &home);
  unshelve(home);
  home.absorb(std::move(other));
  for (Witness& witness : home.witnesses) shelve(home, witness);
}

Finding* Casebook::home_of(const Finding& finding, const Policy& policy) {
  const Witness& witness = finding.example;
  if (is_listed(finding)) return by_entry_.at(finding.known);
  if (witness.key.recurrence == Recurrence::kSingular) {
    Finding* const home = match(witness.trial, witness.key, is_shared(finding), policy).finding;
    return home && !witness.contradicts_list ? home : nullptr;
  }
  const auto is_kin = [&](const Witness& other) {
    return is_instance(witness, other) || is_instance(other, witness) ||
           is_among(finding.twins, other);
  };
  for (const auto& other : open_) {
    if (other->known == finding.known && std::ranges::any_of(other->witnesses, is_kin)) {
      return &*other;
    }
  }
  return nullptr;
}

void Casebook::add(Finding finding, const Policy& policy) {
  const Witness added = finding.example;
  const std::vector<Key> twins = finding.twins;
  Finding* home = home_of(finding, policy);
  if (!home || added.shrunk) ++discoveries;
  if (home) {
    merge(*home, std::move(finding));
  } else {
    home = &findings.emplace_back(std::move(finding));
    shelve(*home, home->witnesses.front());
    if (added.key.recurrence != Recurrence::kSingular) open_.push_back(std::prev(findings.end()));
  }
  // It may be the general form of several findings.
  std::erase_if(open_, [&](const auto& other) {
    if (!added.shrunk || &*other == home || other->known != home->known) return false;
    const auto is_own = [&](const Witness& w) { return is_among(twins, w); };
    if (!is_instance(other->example, added) && std::ranges::none_of(other->witnesses, is_own)) {
      return false;
    }
    unshelve(*other);
    merge(*home, std::move(*other));
    findings.erase(other);
    return true;
  });
  if (!home->known) return on_changed(*home, policy);
  on_dropped(*home, nullptr);
  home->file = {};
}

}  // namespace tensorvet
