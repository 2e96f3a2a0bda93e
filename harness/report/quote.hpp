#pragma once

// Text from a plug-in or a case file, made safe for each language that reports are written in.

#include <string>
#include <string_view>

namespace tensorvet {

/// For XML and HTML, in content or in a quoted attribute. Only `xml_lines` keeps line breaks.
std::string xml_text(std::string_view text);
std::string xml_lines(std::string_view text);
/// A Markdown code span, in which nothing becomes a link, a mention or HTML.
std::string markdown_code(std::string_view text, bool in_table = false);
std::string markdown_block(std::string_view lines);

/// A string literal of exactly these bytes, in ASCII. Valid in C++, and in Python after a `b`.
std::string bytes_literal(std::string_view bytes);
/// A Python expression for this text. Invalid UTF-8 is kept the way that file names need it.
std::string python_text(std::string_view text);
/// `text` as comment lines that start with `prefix`, such as "# " or "// ".
std::string comment(std::string_view prefix, std::string_view text);

}  // namespace tensorvet
