// The style sheet of the report's page.
#pragma once

#include <string_view>

namespace thaw::cli {

inline constexpr std::string_view kReportStyle = R"css(
:root {
  color-scheme: light dark;
  --page: #f4f6f8; --card: #fff; --line: #dde2e8; --text: #1b232c; --dim: #5a6675;
  --edge: #8995a4; --before: #9aa7b7; --accent: #1a6fd1; --accent-wash: #e7f0fc;
  --good: #17733b; --good-wash: #e2f4e8; --bad: #bd2130; --bad-wash: #fdeaec;
  --warn: #8a5a00; --warn-wash: #fdf3d9;
  --mono: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f141a; --card: #181f28; --line: #2d3744; --text: #e3e9f0; --dim: #9aa7b7;
    --edge: #6b7a8c; --before: #6b7a8c; --accent: #5ca4f7; --accent-wash: #15293f;
    --good: #62d48b; --good-wash: #14301f; --bad: #ff8590; --bad-wash: #3a1a1f;
    --warn: #edbd55; --warn-wash: #352a10;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1240px; margin: 0 auto; padding: 24px clamp(10px, 3vw, 28px);
  background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 15px/1.45 system-ui, "Segoe UI", Roboto, "Liberation Sans", sans-serif;
}
h1 { margin: 0; font-size: clamp(17px, 3vw, 24px); line-height: 1.25; }
h2 { margin: 0 0 8px; font-size: 17px; }
h3 { margin: 8px 0 6px; font-size: 14px; color: var(--dim); }
p { margin: 4px 0; }
code { font: 12.5px var(--mono); unicode-bidi: isolate; }
header { display: flex; flex-wrap: wrap; gap: 6px 14px; align-items: center; }
header p { flex-basis: 100%; color: var(--dim); }
footer, .hint, summary { color: var(--dim); font-size: 13px; }
summary { cursor: pointer; margin-left: 1.1em; padding: 3px 0; list-style-position: outside; }
details > code { display: block; padding: 1px 0 1px 14px; }
details details { margin-left: 14px; }

.good { --tone: var(--good); --wash: var(--good-wash); }
.error { --tone: var(--bad); --wash: var(--bad-wash); }
.warning { --tone: var(--warn); --wash: var(--warn-wash); }
.note { --tone: var(--accent); --wash: var(--accent-wash); }
#verdict {
  padding: 3px 14px; border: 1px solid var(--tone); border-radius: 99px;
  background: var(--wash); color: var(--tone); font-weight: 700;
}

section, .tiles div { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
section { margin-bottom: 14px; padding: 14px 16px; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); gap: 14px; margin: 14px 0; }
.tiles div { padding: 10px 16px; }
.tiles dt { color: var(--dim); font-size: 13px; }
.tiles dd { margin: 0; font-size: clamp(15px, 2vw, 20px); font-weight: 600; }
main, .pair { display: grid; grid-template-columns: minmax(0, 1fr); column-gap: 14px; align-items: start; }
@media (min-width: 560px) { .pair { grid-template-columns: repeat(2, minmax(0, 1fr)); column-gap: 24px; } }
@media (min-width: 1000px) { main:has(figure:not(.wide)) { grid-template-columns: repeat(2, minmax(0, 1fr)); } }

.finding { margin-top: 10px; padding: 6px 12px; border-left: 4px solid var(--tone); border-radius: 4px; background: var(--wash); }
.finding b { color: var(--tone); }

.row { display: grid; grid-template-columns: 4em minmax(0, 1fr); padding: 4px 0; font-size: 13.5px; align-items: baseline; }
.row + .row { border-top: 1px solid var(--line); }
.row > span { color: var(--dim); }
.row > div { display: flex; flex-wrap: wrap; gap: 0 16px; justify-content: space-between; }

.bar { display: grid; grid-template-columns: minmax(0, 1fr) auto; gap: 1px 10px; margin-bottom: 6px; align-items: baseline; }
.bar span { font-size: 13px; font-variant-numeric: tabular-nums; }
.bar small { color: var(--dim); font: 11.5px var(--mono); }
.bar i { grid-column: 1 / -1; height: 5px; min-width: 2px; border-radius: 3px; background: var(--accent); }
.bar.before i { background: var(--before); }
.bar.error { color: var(--tone); }
.bar.error i { background: var(--tone); }

figure { margin: 12px 0 0; overflow-x: auto; }
svg { display: block; width: 100%; margin: auto; }
svg text { fill: var(--text); font: 12px var(--mono); text-anchor: middle; }
svg .ops { fill: var(--dim); font-size: 10.5px; }
svg rect { fill: var(--page); stroke: var(--edge); }
svg .end rect { fill: var(--accent-wash); stroke: var(--accent); }
svg .refused rect { fill: var(--bad-wash); stroke: var(--bad); stroke-width: 2; }
svg .refused .ops { fill: var(--bad); font-weight: 700; }
svg .edge { fill: none; stroke: var(--edge); stroke-width: 1.25; }
svg .back { stroke-dasharray: 4 3; }
svg .tip { fill: var(--edge); }
)css";

}  // namespace thaw::cli
