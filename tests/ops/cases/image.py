"""Resizing, warping, colours and boxes."""

import numpy as np
import tensorflow as tf

from tests.ops.case import case


def images(d, dtype=None, **values):
    shape = [d.int(1, 2), *d.ints(2, 1, d.choice(4, 12, 30)), d.int(1, 3)]
    return d.tensor(dtype or d.dtype(), shape, **({"finite": True} | values)), shape


def new_size(d, x, shape):
    kind = d.choice("any", "any", "any", "multiple", "fraction")
    if kind == "multiple":
        return tf.shape(x)[1:3] * d.ints(2, 1, 4)
    if kind == "fraction":
        return d.arg([d.choice(*(n // k for k in (1, 2, 3) if n % k == 0)) for n in shape[1:3]])
    return d.arg(d.ints(2, 1, d.choice(4, 12, 50)))


def grid(d):
    return d.choice({}, {"align_corners": True}, {"half_pixel_centers": True})


@case("ResizeNearestNeighbor", tolerance=0, weight=3)
def nearest(d):
    x, shape = images(d, finite=False)
    return d.op(images=x, size=new_size(d, x, shape), **grid(d))


# ONNX Runtime rounds a position in float32 otherwise than TensorFlow: 30 pixels in, by up to 4e-6
# of the difference between two neighbours.
@case("ResizeBilinear", accumulates=True, tolerance=4, weight=2)
@case("ResizeBicubic", accumulates=True, weight=2)
def interpolated(d):
    x, shape = images(d)
    return d.op(images=x, size=new_size(d, x, shape), **grid(d))


@case("ResizeArea", accumulates=True)
def area(d):
    x, shape = images(d)
    aligned = d.bool(0.3) and min(shape[1:3]) > 1
    return d.op(images=x, size=new_size(d, x, shape), align_corners=aligned)


@case("ScaleAndTranslate", accumulates=True, weight=2)
def scale_and_translate(d):
    x, shape = images(d)
    size = d.ints(2, 1, 20)
    plain = d.bool()
    scale = np.divide(size, shape[1:3]) if plain else d.values(tf.float32, [2], 0.2, 3)
    kernels = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"
    return d.op(
        images=x,
        size=d.arg(size),
        scale=d.arg(scale, tf.float32),
        translation=d.arg([0, 0] if plain else d.values(tf.float32, [2], -3, 3), tf.float32),
        kernel_type=d.choice(*kernels.split()),
        antialias=d.bool(),
    )


@case("CropAndResize", accumulates=True, weight=2)
def crop_and_resize(d):
    x, shape = images(d)
    count = d.int(0, 4)
    return d.op(
        image=x,
        boxes=d.tensor(tf.float32, [count, 4], *d.choice((0, 1), (-0.3, 1.3))),
        box_ind=d.data(d.indices([count], shape[0], tf.int32)),
        crop_size=d.arg(d.ints(2, 1, 6)),
        method=d.choice("bilinear", "nearest"),
        extrapolation_value=d.choice(0.0, -1.5),
    )


@case("ImageProjectiveTransformV2 ImageProjectiveTransformV3", accumulates=True, weight=2)
def projective(d):
    x, shape = images(d, d.dtype(attr="dtype"))
    transforms = d.values(tf.float32, [d.choice(1, shape[0]), 8], -2, 2)
    transforms[:, 6:] *= d.choice(0, 0.125, 1)
    fill = {"fill_value": d.arg(d.choice(0.0, 2.5))} if d.name.endswith("3") else {}
    return d.op(
        images=x,
        transforms=d.data(transforms),
        output_shape=d.arg(d.ints(2, 1, 9)),
        interpolation=d.choice("NEAREST", "BILINEAR"),
        fill_mode=d.choice("CONSTANT", "REFLECT", "WRAP", "NEAREST"),
        **fill,
    )


@case("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2", refused="random crops")
def distorted_box(d):
    covered = {"min_object_covered": 0.1}
    boxes = d.input(d.values(tf.float32, [1, 2, 4], 0, 1))
    return d.op(image_size=d.arg([8, 8, 3]), bounding_boxes=boxes, **covered)


def colors(d, dtype, least_rank):
    shape = [*d.shape((least_rank - 1, 3)), 3]
    return d.tensor(dtype, shape, *d.choice((0, 1), (0, 1), (0, 255), (-1, 1)))


@case("RGBToHSV HSVToRGB", accumulates=True)
def color_space(d):
    dtype = d.dtype()
    if d.name == "RGBToHSV":
        return d.op(images=colors(d, dtype, 1))
    return d.op(images=d.tensor(dtype, [*d.shape((0, 3)), 3], 0, 1))


@case("AdjustHue AdjustSaturation AdjustContrastv2", accumulates=True)
def adjust(d):
    name, low, high = {
        "AdjustHue": ("delta", -1, 1),
        "AdjustSaturation": ("scale", 0, 3),
        "AdjustContrastv2": ("contrast_factor", -1, 3),
    }[d.name]
    amount = d.arg(d.values(tf.float32, [], low, high))
    return d.op(images=colors(d, tf.float32, 3), **{name: amount})


def boxes(d, dtype, shape):
    """Crowded boxes, some of them flipped, empty or the same."""
    corners = d.values(tf.float32, [*shape, 2], -0.5, 1)
    sides = d.values(tf.float32, [*shape, 2], -0.5, 2)
    return np.concatenate([corners, corners + sides], -1).astype(dtype.as_numpy_dtype)


@case(
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
    "NonMaxSuppressionV5",
    weight=2,
)
def suppression(d):
    version = int(d.name[-1]) if d.name[-1].isdigit() else 1
    dtype = tf.float32 if version == 1 else d.dtype(tf.float32, tf.float32, tf.float16)
    count, threshold = d.int(0, 14), d.choice(0.0, 0.25, 0.5, 1.0, d.float(0, 1))
    arguments = {"iou_threshold": threshold if version == 1 else d.arg(threshold, dtype)}
    if version >= 3:
        arguments["score_threshold"] = d.arg(d.choice(-np.inf, -0.5, 0.0, 0.5), dtype)
    if version >= 4:
        arguments["pad_to_max_output_size"] = d.bool()
    if version == 5:
        # In float16 the order in which decays are multiplied would decide close scores.
        sigma = d.choice(0.0, 0.1, 0.5) if dtype == tf.float32 else 0.0
        arguments["soft_nms_sigma"] = d.arg(sigma, dtype)
    return d.op(
        boxes=d.data(boxes(d, dtype, [count])),
        scores=d.tensor(dtype, [count], -1, 2),
        max_output_size=d.arg(d.int(0, 12)),
        **arguments,
    )


@case("NonMaxSuppressionWithOverlaps")
def suppression_with_overlaps(d):
    count = d.int(0, 9)
    return d.op(
        overlaps=d.tensor(tf.float32, [count, count], 0, 1),
        scores=d.tensor(tf.float32, [count], -1, 2),
        max_output_size=d.arg(d.int(0, 9)),
        overlap_threshold=d.arg(d.choice(0.5, 0.8)),
        score_threshold=d.arg(d.choice(-np.inf, 0.0)),
    )


@case("CombinedNonMaxSuppression", tolerance=0, weight=2)
def combined_suppression(d):
    batch, count, classes = d.int(1, 3), d.int(1, 9), d.int(1, 3)
    # TensorFlow ranks its empty places among the boxes, with a score of -1, which no box has here.
    scores = d.distinct(tf.float32, [batch, count, classes]) / 16 - d.choice(0, 1.01, 1.01, 5)
    return d.op(
        boxes=d.data(boxes(d, tf.float32, [batch, count, d.choice(1, classes)])),
        scores=d.data(scores),
        max_output_size_per_class=d.arg(d.int(1, 6)),
        max_total_size=d.arg(d.int(1, 12)),
        iou_threshold=d.arg(d.choice(0.0, 0.25, 0.5, 1.0)),
        score_threshold=d.arg(d.choice(-np.inf, -np.inf, -1.5, -0.5, 0.0, 100.0)),
        pad_per_class=d.bool(),
        clip_boxes=d.bool(),
    )


@case("Tile", tolerance=0)
def repeated_pixels(d):
    """Keras 3 upsamples so."""
    x, _ = images(d, tf.float32, finite=False, ranked=True)
    return tf.repeat(tf.repeat(x, d.int(2, 4), axis=1), d.int(2, 4), axis=2)
