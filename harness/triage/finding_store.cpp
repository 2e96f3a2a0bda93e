#include "triage/finding_store.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

bool is_listed(const Finding& finding) { return finding.known && finding.known->list; }
bool is_shared(const Finding& finding) { return finding.known && !finding.known->list; }

/// Whether `narrow` is the fault of `wide`. A case that is not shrunk may need any feature.
bool is_instance(const Witness& narrow, const Witness& wide) {
  Key key = narrow.key;
  key.needs.features |= narrow.trial.features() & narrow.op().triggers();
  if (!narrow.shrunk) key.needs.features.set();
  return is_same_fault(wide.key, key);
}

bool is_among(const std::vector<Key>& duplicates, const Witness& witness) {
  return std::ranges::count(duplicates, witness.key) != 0;
}

}  // namespace

FindingStore::Match FindingStore::match(const Trial& failure, const Key& key, bool shares,
                                        const Policy& policy) const {
  const auto bucket = buckets_.find(bucket_of(key));
  if (bucket == buckets_.end()) return {};
  const Traits traits = Traits::of(failure);
  const auto rank = [&](const Witness& w) {
    return std::tuple(!w.is_known_by_needs(key), w.key.needs.are_met_by(traits),
                      w.key.needs.features.count());
  };
  Match best;
  for (const Match& next : bucket->second.witnesses) {
    if (is_shared(*next.finding) != shares) continue;
    if (best.witness && rank(*next.witness) <= rank(*best.witness)) continue;
    if (next.witness->fits(failure, key, traits, policy)) best = next;
  }
  return best;
}

bool FindingStore::meets_needs_of_two(const Trial& failure, const Key& key) const {
  const auto bucket = buckets_.find(bucket_of(key));
  if (bucket == buckets_.end()) return false;
  const Traits traits = Traits::of(failure.c);
  const Finding* first = nullptr;
  return std::ranges::any_of(bucket->second.witnesses, [&](const Match& match) {
    if (!match.witness->key.needs.are_met_by(traits)) return false;
    if (!first) first = match.finding;
    return match.finding != first;
  });
}

const Finding* FindingStore::listed_match(const Key& key) const {
  Key place = key;
  place.mistake = nullptr;
  const auto is_home = [&](const Witness& w) {
    if (key.is_placed() || w.key.has_address_of(key)) return is_same_fault(w.key, place);
    return w.key.symptom == key.symptom && !key.mistake && is_same_fault(w.key, key) &&
           w.key.needs.differ_only_in_which_extents(key.needs);
  };
  for (const Finding& finding : findings) {
    if (is_listed(finding) && std::ranges::any_of(finding.witnesses, is_home)) return &finding;
  }
  return nullptr;
}

Finding* FindingStore::stateful_like(const Key& key) const {
  const auto bucket = buckets_.find(bucket_of(key));
  if (bucket == buckets_.end()) return nullptr;
  Finding* found = nullptr;
  for (const auto& [finding, witness] : bucket->second.witnesses) {
    if (witness->key.depends_on_history() && (!found || found->known)) found = finding;
  }
  return found;
}

bool FindingStore::expects_hang(const Case& c) const {
  return std::ranges::any_of(fatal_, [&](const Match& match) {
    const Key& key = match.witness->key;
    return key.op == c.op && key.symptom.is(Fault::Type::kHang) &&
           key.needs.are_met_by(Traits::of(c));
  });
}

void FindingStore::index(Finding& finding, Witness& witness) {
  std::vector<Match>& bucket = buckets_[bucket_of(witness.key)].witnesses;
  const auto is_copy = [&](const Match& other) {
    return other.witness->key == witness.key && is_listed(*other.finding) && is_listed(finding);
  };
  if (witness.contradicts_list || std::ranges::any_of(bucket, is_copy)) return;
  bucket.push_back({&finding, &witness});
  if (witness.key.recurrence == Recurrence::kAlone &&
      witness.key.symptom.mismatch == Mismatch::kFault) {
    fatal_.push_back(bucket.back());
  }
}

void FindingStore::unindex(const Finding& finding) {
  const auto is_own = [&](const Match& match) { return match.finding == &finding; };
  for (const Witness& w : finding.witnesses) {
    std::erase_if(buckets_[bucket_of(w.key)].witnesses, is_own);
  }
  std::erase_if(fatal_, is_own);
}

void FindingStore::accept(const KnownEntry& entry, Witness witness) {
  Finding*& home = by_entry_[&entry];
  if (home) {
    home->witnesses.push_back(std::move(witness));
  } else {
    home = &findings.emplace_back(std::move(witness));
    home->known = &entry;
  }
  index(*home, home->witnesses.back());
}

void FindingStore::merge(Finding& home, Finding other) {
  on_dropped(other, home.known ? nullptr : &home);
  unindex(home);
  home.absorb(std::move(other));
  for (Witness& witness : home.witnesses) index(home, witness);
}

Finding* FindingStore::duplicate_of(const Finding& finding, const Policy& policy) {
  const Witness& witness = finding.example;
  if (is_listed(finding)) return by_entry_.at(finding.known);
  if (witness.key.recurrence == Recurrence::kOnlyThisCase) {
    Finding* const home = match(witness.trial, witness.key, is_shared(finding), policy).finding;
    return home && !witness.contradicts_list ? home : nullptr;
  }
  const auto is_same = [&](const Witness& other) {
    return is_instance(witness, other) || is_instance(other, witness) ||
           is_among(finding.duplicates, other);
  };
  for (const auto& other : open_) {
    if (other->known == finding.known && std::ranges::any_of(other->witnesses, is_same)) {
      return &*other;
    }
  }
  return nullptr;
}

void FindingStore::add(Finding finding, const Policy& policy) {
  const Witness added = finding.example;
  const std::vector<Key> duplicates = finding.duplicates;
  Finding* home = duplicate_of(finding, policy);
  if (!home || added.shrunk) ++discoveries;
  if (home) {
    merge(*home, std::move(finding));
  } else {
    home = &findings.emplace_back(std::move(finding));
    index(*home, home->witnesses.front());
    if (added.key.recurrence != Recurrence::kOnlyThisCase)
      open_.push_back(std::prev(findings.end()));
  }
  // A shrunk finding may need less than earlier ones with its symptom, which then merge into it.
  std::erase_if(open_, [&](const auto& other) {
    if (!added.shrunk || &*other == home || other->known != home->known) return false;
    const auto is_own = [&](const Witness& w) { return is_among(duplicates, w); };
    if (!is_instance(other->example, added) && std::ranges::none_of(other->witnesses, is_own)) {
      return false;
    }
    unindex(*other);
    merge(*home, std::move(*other));
    findings.erase(other);
    return true;
  });
  if (!home->known) return on_changed(*home, policy);
  on_dropped(*home, nullptr);
  home->file = {};
}

}  // namespace tensorvet
