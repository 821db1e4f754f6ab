// Colour spaces and adjustments. Channels are the last axis.
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// Each keeps a last axis of 1.
Values Channels(Value image) { return Split(image, {1, 1, 1}, -1); }

struct Hsv {
  Value hue;  // In turns, from red.
  Value saturation;
  Value value;
  Value chroma;  // The largest channel less the smallest.
};

Hsv ToHsv(Value image) {
  const Values rgb = Channels(image);
  const Value red = rgb[0];
  const Value green = rgb[1];
  const Value blue = rgb[2];
  const Value value = Max(Max(red, green), blue);
  const Value chroma = value - Min(Min(red, green), blue);
  const Value sixths =
      Select(Equal(red, value), (green - blue) / chroma,
             Select(Equal(green, value), (blue - red) / chroma + 2, (red - green) / chroma + 4));
  const Value hue = Select(Greater(chroma, 0), sixths / 6, 0);
  return {.hue = Select(Less(hue, 0), hue + 1, hue),
          .saturation = Select(Greater(value, 0), chroma / value, 0),
          .value = value,
          .chroma = chroma};
}

// The brightest and purest colour of a hue from 0 to 1.
Value PureColor(Value hue) {
  const Value sixths = hue * 6;
  return Clip(Concat({Abs(sixths - 3) - 1, 2 - Abs(sixths - 2), 2 - Abs(sixths - 4)}, -1), 0, 1);
}

Value ToRgb(Value hue, Value saturation, Value value) {
  return (1 - saturation + saturation * PureColor(hue)) * value;
}

Values RgbToHsv(OpContext& op) {
  const Hsv hsv = ToHsv(op.Input(0));
  return {Concat({hsv.hue, hsv.saturation, hsv.value}, -1)};
}

Values HsvToRgb(OpContext& op) {
  const Values hsv = Channels(op.Input(0));
  return {ToRgb(hsv[0], hsv[1], hsv[2])};
}

// A float32 scalar, in the type of the image.
Value Amount(const OpContext& op) { return Cast(op.Input(1, 0), op.Input(0).dtype()); }

// The largest and smallest channel keep their values, even negative ones.
Values AdjustHue(OpContext& op) {
  const Hsv hsv = ToHsv(op.Input(0));
  const Value turned = hsv.hue + Amount(op);
  return {hsv.value - hsv.chroma + hsv.chroma * PureColor(turned - Floor(turned))};
}

Values AdjustSaturation(OpContext& op) {
  const Hsv hsv = ToHsv(op.Input(0));
  return {ToRgb(hsv.hue, Clip(hsv.saturation * Amount(op), 0, 1), hsv.value)};
}

Values AdjustContrast(OpContext& op) {
  const Value x = op.Input(0);
  const Value mean = ReduceMean(x, {-3, -2}, true);
  return {(x - mean) * Amount(op) + mean};
}

constexpr Translator kTranslators[] = {
    {.ops = "RGBToHSV", .translate = RgbToHsv},
    {.ops = "HSVToRGB", .translate = HsvToRgb},
    {.ops = "AdjustHue", .translate = AdjustHue},
    {.ops = "AdjustSaturation", .translate = AdjustSaturation},
    {.ops = "AdjustContrastv2", .translate = AdjustContrast},
};

}  // namespace

Translators ColorTranslators() { return kTranslators; }

}  // namespace thaw::tf
