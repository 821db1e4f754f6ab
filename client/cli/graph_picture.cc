#include "client/cli/graph_picture.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/cli/figures.h"
#include "client/cli/layered_layout.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

// More than the core ever gives; a server's answer is not trusted to be small.
constexpr int kMaxBoxes = 100;
constexpr size_t kMaxColumns = 40;
constexpr size_t kUsualNoteColumns = 26;
constexpr size_t kLongestDim = 8;
// Of the monospaced font, in pixels.
constexpr double kColumnWidth = 7.3;
constexpr double kNoteColumnWidth = 6.4;
constexpr double kPadding = 12;
constexpr double kMinBoxWidth = 84;
constexpr int kBoxHeight = 40;
constexpr int kLayerHeight = 64;
constexpr int kMargin = 4;
// Below this scale text is hard to read, so a wider picture scrolls.
constexpr double kMinScale = 0.6;

// A wider picture gets the whole width of the page.
constexpr int kMaxWidthBeside = 720;

struct Box {
  const char* style = "scope";
  std::string title;
  std::string note;
  std::string tooltip;
};

bool StartsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

// From U+3000 on, most characters are twice as wide.
size_t ColumnsOf(char byte) {
  if (!StartsCharacter(byte)) return 0;
  return static_cast<unsigned char>(byte) >= 0xE3 ? 2 : 1;
}

size_t ColumnsOf(std::string_view text) {
  size_t columns = 0;
  for (const char byte : text) columns += ColumnsOf(byte);
  return columns;
}

// The end of a name says more than its start.
std::string EndOf(const std::string& text, size_t columns) {
  if (ColumnsOf(text) <= columns) return text;
  size_t start = text.size();
  for (size_t used = 0; used + 2 < columns;) used += ColumnsOf(text[--start]);
  return "…" + text.substr(start);
}

// A run of scopes keeps something of both its first and its last.
std::string Shortened(const std::string& name) {
  const size_t dots = name.find(" … ");
  if (dots == std::string::npos) return EndOf(name, kMaxColumns);
  const std::string first = name.substr(0, dots);
  const size_t half = kMaxColumns / 2;
  const std::string last =
      EndOf(name.substr(dots + std::strlen(" … ")), kMaxColumns - std::min(half, ColumnsOf(first)));
  return Cat(EndOf(first, kMaxColumns - ColumnsOf(last)), " … ", last);
}

bool IsOnly(const v1::Scope& scope, std::string_view op) {
  return scope.ops_size() == 1 && scope.ops(0).count() == 1 && scope.ops(0).name() == op;
}

bool IsInput(const v1::Scope& scope) { return IsOnly(scope, "Placeholder"); }
bool IsOutput(const v1::Scope& scope) { return IsOnly(scope, "_Retval"); }

// The outer scopes that most of the boxes lie in, which need saying only once.
std::string CommonScope(std::span<const v1::Scope* const> scopes) {
  const auto inner = std::ranges::count_if(
      scopes, [](const v1::Scope* scope) { return !IsInput(*scope) && !IsOutput(*scope); });
  std::string_view common;
  for (const v1::Scope* scope : scopes) {
    const std::string_view name = scope->name();
    for (size_t end = 0; (end = name.find('/', std::max(end, common.size())) + 1) != 0;) {
      const auto inside = std::ranges::count_if(scopes, [&](const v1::Scope* other) {
        return other->name().starts_with(name.substr(0, end));
      });
      if (inside < 3 || 5 * inside < 4 * inner) break;
      common = name.substr(0, end);
    }
  }
  return std::string(common);
}

// As many of the ops as fit: those that were refused, then those that hold weights, then the rest.
std::string OpsNote(const v1::Scope& scope, const std::set<std::string>& refused_ops) {
  std::vector<const v1::Count*> ops(scope.ops().pointer_begin(), scope.ops().pointer_end());
  const auto is_refused = [&](const v1::Count* op) {
    return scope.refused_nodes() > 0 && refused_ops.contains(op->name());
  };
  std::ranges::stable_partition(ops, [](const v1::Count* op) {
    return std::ranges::any_of(
        std::initializer_list<const char*>{"Conv2D", "Conv3D", "MatMul", "Einsum", "LSTM", "GRU"},
        [&](const char* word) { return op->name().find(word) != std::string::npos; });
  });
  const auto others = std::ranges::stable_partition(ops, is_refused);
  std::string note;
  if (scope.refused_nodes() > 0) {
    note = Cat(scope.refused_nodes(), " refused: ");
    ops.erase(others.begin(), others.end());
  }
  for (size_t i = 0; i < ops.size(); ++i) {
    const bool has_count = ops[i]->count() > 1 && scope.refused_nodes() == 0;
    const std::string item =
        Cat(i > 0 ? ", " : "", has_count ? Cat(ops[i]->count(), " ") : "", ops[i]->name());
    if (i > 0 && note.size() + item.size() > kUsualNoteColumns) return note + ", …";
    note += item;
  }
  return note;
}

std::string EndNote(const std::string& name, const TensorInfos& tensors, const char* otherwise) {
  const auto tensor = std::find_if(tensors.begin(), tensors.end(),
                                   [&](const v1::TensorInfo& each) { return each.name() == name; });
  if (tensor == tensors.end()) return otherwise;
  v1::TensorInfo brief = *tensor;
  for (std::string& dim : *brief.mutable_dims()) {
    if (dim.size() > kLongestDim) dim = "?";
  }
  return TypeOf(brief);
}

Box BoxOf(const v1::Scope& scope, const v1::Report& report, const std::string& common_scope,
          const std::set<std::string>& refused_ops) {
  Box box = {.title = scope.name(), .note = OpsNote(scope, refused_ops)};
  if (IsInput(scope) || IsOutput(scope)) {
    box.style = "end";
    box.note = IsInput(scope) ? EndNote(scope.name(), report.inputs(), "input")
                              : EndNote(scope.name(), report.outputs(), "output");
    box.tooltip = Cat(scope.name(), ": ", box.note);
  } else {
    std::vector<std::string> ops;
    for (const v1::Count& op : scope.ops()) ops.push_back(Cat(op.count(), " ", op.name()));
    box.tooltip = Cat(scope.name(), ": ", Join(ops));
    // A node that is all of its scope goes by the scope's name.
    const std::string outer = box.title.substr(0, box.title.rfind('/') + 1);
    const auto is_inside = [&](const v1::Scope& other) { return other.name().starts_with(outer); };
    if (Total(scope.ops()) == 1 && !outer.empty() &&
        std::count_if(report.scopes().begin(), report.scopes().end(), is_inside) == 1) {
      box.title.resize(outer.size() - 1);
    }
    if (box.title.starts_with(common_scope)) box.title.erase(0, common_scope.size());
    box.title = WithoutCalls(box.title);
  }
  if (scope.refused_nodes() > 0) box.style = "refused";
  box.title = Shortened(box.title);
  box.note = EndOf(box.note, kMaxColumns);
  return box;
}

double WidthOf(const Box& box) {
  const double text = std::max(kColumnWidth * static_cast<double>(ColumnsOf(box.title)),
                               kNoteColumnWidth * static_cast<double>(ColumnsOf(box.note)));
  return std::max(kMinBoxWidth, text + (2 * kPadding));
}

int64_t X(double x) { return std::lround(x) + kMargin; }
int Top(int layer) { return (layer * kLayerHeight) + kMargin; }

Html Draw(const Layout::Route& route) {
  constexpr int kArrow = 6;
  std::vector<Layout::Point> points = route.points;
  // Beside the edge that leads down between the same boxes.
  if (route.leads_up) {
    points.front().x += 2 * kPadding;
    points.back().x += 2 * kPadding;
  }
  const int start = Top(points.front().layer) + kBoxHeight;
  const int end = Top(points.back().layer);
  std::string path = Cat("M", X(points.front().x), " ", start);
  for (size_t i = 1; i < points.size(); ++i) {
    const bool is_last = i + 1 == points.size();
    const int upper = Top(points[i - 1].layer) + kBoxHeight;
    const int lower = Top(points[i].layer) - (is_last ? kArrow : 0);
    const int middle = (upper + lower) / 2;
    path += Cat("C", X(points[i - 1].x), " ", middle, " ", X(points[i].x), " ", middle, " ",
                X(points[i].x), " ", lower, "V", is_last ? end - 1 : lower + kBoxHeight);
  }
  const std::string tip = route.leads_up ? Cat(X(points.front().x), " ", start, "l4 ", kArrow)
                                         : Cat(X(points.back().x), " ", end, "l4 ", -kArrow);
  return Tag(Cat("path class='edge", route.leads_up ? " back" : "", "' d='", path, "'")) +
         Tag(Cat("path class=tip d='M", tip, "h-8z'"));
}

Html Draw(const Box& box, Layout::Point centre) {
  const double width = WidthOf(box);
  const int top = Top(centre.layer);
  const int radius = std::string_view(box.style) == "end" ? kBoxHeight / 2 : 6;
  return Tag(Cat("g class=", box.style),
             Tag("title", box.tooltip) +
                 Tag(Cat("rect x=", X(centre.x - (width / 2)), " y=", top,
                         " width=", std::lround(width), " height=", kBoxHeight, " rx=", radius)) +
                 Tag(Cat("text x=", X(centre.x), " y=", top + 17), box.title) +
                 Tag(Cat("text class=ops x=", X(centre.x), " y=", top + 31), box.note));
}

}  // namespace

Html GraphPicture(const v1::Report& report) {
  const int count = std::min(report.scopes_size(), kMaxBoxes);
  if (count == 0) return {};
  const std::vector<const v1::Scope*> scopes(report.scopes().pointer_begin(),
                                             report.scopes().pointer_begin() + count);
  const std::string common_scope = CommonScope(scopes);
  const std::set<std::string> refused_ops = RefusedOps(report);

  std::vector<Box> boxes;
  std::vector<LayoutBox> shapes;
  for (int i = 0; i < count; ++i) {
    boxes.push_back(BoxOf(*scopes[i], report, common_scope, refused_ops));
    std::set<int> sources(scopes[i]->sources().begin(), scopes[i]->sources().end());
    std::erase_if(sources,
                  [&](int source) { return source < 0 || source >= count || source == i; });
    shapes.push_back({.width = WidthOf(boxes.back()), .sources = {sources.begin(), sources.end()}});
  }
  const Layout layout = LayOut(shapes);
  Html drawing;
  for (const Layout::Route& route : layout.routes) drawing += Draw(route);
  for (int i = 0; i < count; ++i) drawing += Draw(boxes[i], layout.boxes[i]);

  const int64_t width = X(layout.width) + kMargin;
  const int height = Top(layout.layers - 1) + kBoxHeight + kMargin;
  const Html svg = Tag(Cat("svg role=img aria-label='The graph by name scope' viewBox='0 0 ", width,
                           " ", height, "' style='max-width:", width,
                           "px;min-width:", std::lround(layout.width * kMinScale), "px'"),
                       drawing);
  Html caption = "TensorFlow's nodes, by name scope";
  if (!common_scope.empty()) caption += " inside " + Tag("code", common_scope);
  return Tag("p class=hint", caption) +
         Tag(width > kMaxWidthBeside ? "figure class=wide" : "figure", svg);
}

}  // namespace thaw::cli
