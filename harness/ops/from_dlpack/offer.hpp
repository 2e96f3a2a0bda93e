#pragma once

// The attributes of an import, which shape the managed tensor and the call that passes it.

#include "core/operation.hpp"

namespace tensorvet::from_dlpack {

const std::vector<AttributeSpec>& attribute_specs();

/// It leaves out what the tensor cannot back, so that no case makes a consumer read stray memory.
Offer offer_of(const Case& c);
/// Why the attributes make no managed tensor of this tensor. Empty if they do.
std::string problem_with_offer(const Case& c);
/// Whether only a consumer that takes on the rules of ownership and version can be asked.
bool needs_ownership(const Case& c);

/// A dtype that is unusual or unknown.
DLDataType draw_odd_type(Choices& choices);
/// Sets the attributes of another version, a flag or an odd descriptor, apart from its dtype.
void draw_offer(Choices& choices, Case& c);
/// Sets those that the case has room for, of a keyword, a kind of producer, a table and a GPU.
void draw_call(Choices& choices, bool takes_ownership, Case& c);

}  // namespace tensorvet::from_dlpack
