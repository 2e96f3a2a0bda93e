#pragma once

#include <string_view>

namespace tensorvet {

/// Colour only repeats what a sign, a word or a pattern says already.
inline constexpr std::string_view kHtmlStyle = R"css(
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f4f5f7; --ink: #1b1f24; --soft: #555d68; --line: #c9ced6;
  --link: #0b57c2; --good: #116329; --bad: #b3141f; --bad-panel: #fdeceb; --known: #7a4f00;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #14171c; --panel: #1f242b; --ink: #e8ebef; --soft: #a9b1bc; --line: #48505c;
    --link: #86b9ff; --good: #6fd58a; --bad: #ff9a94; --bad-panel: #3a1d1f; --known: #ecc465;
  }
}
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 84rem; padding: 1rem 1.25rem 4rem; background: var(--page);
  color: var(--ink); font: 15px/1.45 system-ui, sans-serif; }
h1 { font-size: 1.5rem; margin: .25rem 0; }
h2 { font-size: 1.2rem; margin: 1.75rem 0 .5rem; overflow-wrap: anywhere; }
h3 { font-size: 1rem; margin: 0 0 .5rem; overflow-wrap: anywhere; }
a { color: var(--link); }
nav a { margin-right: 1rem; }
:focus-visible { outline: 3px solid var(--link); outline-offset: 2px; }
code, pre, svg text { font-family: ui-monospace, "DejaVu Sans Mono", Menlo, monospace; }
code, pre { font-size: 13px; }
pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; }
th, td { border: 1px solid var(--line); padding: .25rem .6rem; text-align: left;
  vertical-align: top; }
thead th, th[scope=rowgroup] { background: var(--panel); }
th[scope=row] { font-weight: normal; }
td.number { text-align: right; font-variant-numeric: tabular-nums; }
td.broken { background: var(--bad-panel); }
td span { display: block; white-space: nowrap; }
td .reading { white-space: normal; font-style: italic; }
summary { cursor: pointer; white-space: nowrap; }
details p { margin: .25rem 0; max-width: 24rem; }
small, figcaption, dt, .unsupported { color: var(--soft); }
.passed { color: var(--good); }
.failed, .failed a { color: var(--bad); font-weight: bold; }
.known, .known a { color: var(--known); }
article { border: 1px solid var(--line); border-radius: 6px; margin: .75rem 0; padding: .75rem 1rem;
  display: grid; gap: 0 1.5rem; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); }
article:target { outline: 3px solid var(--link); }
article h3 { grid-column: 1 / -1; }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .25rem .9rem;
  margin: 0 0 .5rem; align-content: start; }
dd { margin: 0; overflow-wrap: anywhere; }
figure { margin: 0 0 .75rem; }
figcaption { font-size: 13px; }
svg text { text-anchor: middle; font-size: 12px; fill: var(--ink); paint-order: stroke;
  stroke: var(--page); stroke-width: 3px; }
svg .small { font-size: 11px; fill: var(--soft); }
svg rect { stroke: var(--line); fill: var(--page); }
svg .outside { fill: url(#hatch); }
svg .omitted { stroke-dasharray: 3 3; }
svg .marked { fill: none; stroke: var(--ink); stroke-width: 2.5px; }
svg .point { fill: var(--page); stroke: var(--bad); stroke-width: 3px; }
#hatch path { stroke: var(--line); }
#patterns { position: absolute; }
)css";

}  // namespace tensorvet
