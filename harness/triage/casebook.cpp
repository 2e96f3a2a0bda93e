#include "triage/casebook.hpp"

#include <algorithm>
#include <utility>

namespace tensorvet {
namespace {

template <class Fits>
Casebook::Match narrowest(std::list<Finding>& findings, bool known_first, Fits fits) {
  const auto rank = [&](const Finding& finding, const Witness& witness) {
    return std::pair(known_first && finding.known, witness.cause.needs.count());
  };
  Casebook::Match best;
  for (Finding& finding : findings) {
    for (Witness& witness : finding.witnesses) {
      if (best.finding && rank(finding, witness) <= rank(*best.finding, *best.witness)) continue;
      if (fits(witness)) best = {&finding, &witness};
    }
  }
  return best;
}

bool has_witnesses(const KnownEntry* entry) { return entry && !entry->witnesses.empty(); }

}  // namespace

Casebook::Match Casebook::match(const Trial& failure, const Traits& traits, const Policy& policy) {
  return narrowest(findings, false,
                   [&](const Witness& w) { return w.resembles(failure, traits, policy); });
}

Casebook::Match Casebook::home_of(const Witness& witness, const Policy& policy) {
  return narrowest(findings, true, [&](const Witness& w) { return w.subsumes(witness, policy); });
}

bool Casebook::expects_hang(const Case& c) const {
  std::optional<Traits> traits;
  for (const Finding& finding : findings) {
    for (const Witness& witness : finding.witnesses) {
      if (!witness.cause.symptom.is(Fault::Type::kHang) || witness.depends_on_history()) continue;
      if (!traits) traits = Traits::of(c);
      if (witness.cause.covers(*traits)) return true;
    }
  }
  return false;
}

void Casebook::accept(const KnownEntry& entry, Witness witness) {
  const auto home = std::ranges::find(findings, &entry, &Finding::known);
  if (home != findings.end()) {
    home->witnesses.push_back(std::move(witness));
  } else {
    findings.emplace_back(std::move(witness)).known = &entry;
  }
}

void Casebook::merge(Finding& home, Finding other, const Policy& policy) {
  on_dropped(other, &home);
  // What an entry accepts is what its list says, and does not grow with the run.
  if (has_witnesses(home.known)) {
    home.count += other.count;
    home.ids.insert(home.ids.end(), other.ids.begin(), other.ids.end());
  } else {
    home.absorb(std::move(other), policy);
  }
}

Finding* Casebook::known_home(const Finding& finding, const Policy& policy) {
  const Witness& witness = finding.example;
  Finding* const home = home_of(witness, policy).finding;
  if (home && has_witnesses(home->known)) return home;
  // A pattern names a finding, and so also takes the narrower ways to that one.
  for (Finding& other : findings) {
    if (!other.known || has_witnesses(other.known) || !other.known->takes(finding.kind())) continue;
    if (&other.op() == &finding.op() &&
        contains(witness.trial.features(), other.example.signature) && !other.prefers(witness) &&
        kinship_of(other, finding, evidence, policy) != Kinship::kApart) {
      return &other;
    }
  }
  return nullptr;
}

void Casebook::add(Finding finding, const Policy& policy) {
  if (Finding* const home = known_home(finding, policy)) {
    return merge(*home, std::move(finding), policy);
  }
  if (!finding.known) finding.known = known.by_pattern(finding);
  add_new(std::move(finding), policy);
}

void Casebook::add_new(Finding finding, const Policy& policy) {
  Finding* home = home_of(finding.example, policy).finding;
  discoveries += home == nullptr;
  // A failure that depends on chance belongs to any witness that can account for it.
  if (home && (home->known != finding.known || !finding.example.depends_on_history())) {
    home = nullptr;
  }
  for (auto other = findings.begin(); other != findings.end() && !home; ++other) {
    if (are_kin(*other, finding, Kinship::kSame, policy)) home = &*other;
  }
  if (home) {
    merge(*home, std::move(finding), policy);
    gather(*home, Kinship::kSame, policy);
  } else {
    home = &findings.emplace_back(std::move(finding));
  }
  const auto may_take_it = [&](const Finding& other) {
    return other.file.found && are_kin(other, *home, Kinship::kLikely, policy);
  };
  if (home->known) {
    on_dropped(*home, nullptr);
    home->file = {};
  } else if (!home->file.found && std::ranges::any_of(findings, may_take_it)) {
    on_sighted(*home, policy);
  } else {
    on_changed(*home, policy);
  }
}

bool Casebook::are_kin(const Finding& a, const Finding& b, Kinship least,
                       const Policy& policy) const {
  return &a != &b && a.known == b.known && kinship_of(a, b, evidence, policy) >= least;
}

void Casebook::gather(Finding& home, Kinship least, const Policy& policy) {
  findings.remove_if([&](Finding& other) {
    if (!are_kin(other, home, least, policy)) return false;
    merge(home, other, policy);
    return true;
  });
}

Finding* Casebook::partner_in_interplay(const Finding& finding) {
  for (const Finding& a : findings) {
    for (Finding& b : findings) {
      const bool three = &a != &b && &a != &finding && &b != &finding;
      if (three && !a.known && !b.known && is_interplay(finding, a, b)) return &b;
    }
  }
  return nullptr;
}

void Casebook::close(const Policy& policy) {
  for (Finding& finding : findings) {
    if (finding.known) continue;
    for (size_t before = 0; std::exchange(before, findings.size()) != findings.size();) {
      gather(finding, Kinship::kLikely, policy);
    }
  }
  findings.remove_if([&](Finding& finding) {
    Finding* const home = finding.known ? nullptr : partner_in_interplay(finding);
    if (!home) return false;
    // Its cases are no better an example of that fault, but a list must accept them.
    on_dropped(finding, home);
    home->count += finding.count;
    home->ids.insert(home->ids.end(), finding.ids.begin(), finding.ids.end());
    home->mixed.insert(home->mixed.end(), finding.witnesses.begin(), finding.witnesses.end());
    home->mixed.insert(home->mixed.end(), finding.mixed.begin(), finding.mixed.end());
    return true;
  });
  for (Finding& finding : findings) {
    if (!finding.known) on_changed(finding, policy);
  }
}

}  // namespace tensorvet
