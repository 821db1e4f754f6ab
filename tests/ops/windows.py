"""Sizes and attributes for the ops that slide a window over an image."""

import tensorflow as tf


class Geometry:
    """A drawn window, and an image that it fits. Lists have one entry for each spatial axis."""

    def __init__(
        self, d, rank, *, explicit=False, dilated=True, square_strides=False, channels_first=None
    ):
        self.rank = rank
        self.channels_first = d.bool(0.25) if channels_first is None else channels_first
        self.channel_axis = 1 if self.channels_first else rank + 1
        self.kernel = d.ints(rank, 1, 6 - rank)
        self.strides = [d.int(1, 3)] * rank if square_strides else d.ints(rank, 1, 3)
        self.dilations = d.ints(rank, 1, 3) if dilated and d.bool(0.3) else [1] * rank
        self.extents = [(k - 1) * r + 1 for k, r in zip(self.kernel, self.dilations, strict=True)]
        self.padding = d.choice("SAME", "SAME", "VALID", *["EXPLICIT"] * explicit)
        self.sizes = [d.int(1 if self.padding == "SAME" else e, e + 5) for e in self.extents]
        # A pool's padding must be smaller than its window.
        self._explicit = [d.ints(2, 0, k + 1 if dilated else k - 1) for k in self.kernel]

    def arrange(self, batch, spatial, channels):
        return [batch, channels, *spatial] if self.channels_first else [batch, *spatial, channels]

    def shape(self, batch, channels):
        return self.arrange(batch, self.sizes, channels)

    def per_axis(self, spatial):
        return self.arrange(1, spatial, 1)

    def paddings(self):
        """For tf.pad of a channels-last image."""
        pairs = self._explicit if self.padding == "EXPLICIT" else [[0, 0]] * self.rank
        if self.padding == "SAME":
            axes = zip(self.sizes, self.strides, self.extents, strict=True)
            totals = [max(extent - (n - 1) % stride - 1, 0) for n, stride, extent in axes]
            pairs = [[total // 2, total - total // 2] for total in totals]
        return [[0, 0], *pairs, [0, 0]]

    def splits_kernels(self):
        """Whether TensorFlow's 3-D kernels disagree.

        Eigen's let SAME padding fall below zero. thaw follows oneDNN and XLA, which do not.
        """
        axes = zip(self.sizes, self.strides, self.extents, strict=True)
        left_over = max((n - 1) % stride + 1 - extent for n, stride, extent in axes)
        return self.rank == 3 and self.padding == "SAME" and left_over > 1

    def outputs(self):
        axes = zip(self.sizes, self.paddings()[1:-1], self.extents, self.strides, strict=True)
        return [(n + sum(pair) - extent) // stride + 1 for n, pair, extent, stride in axes]

    def attrs(self):
        space = "DHW"[-self.rank :]
        attrs = {
            "strides": self.per_axis(self.strides),
            "padding": self.padding,
            "data_format": f"NC{space}" if self.channels_first else f"N{space}C",
        }
        if max(self.dilations) > 1:
            attrs["dilations"] = self.per_axis(self.dilations)
        if self.padding == "EXPLICIT":
            pairs = self.arrange([0, 0], self._explicit, [0, 0])
            attrs["explicit_paddings"] = [size for pair in pairs for size in pair]
        return attrs

    def to_last(self, x):
        return tf.transpose(x, [0, *range(2, self.rank + 2), 1]) if self.channels_first else x

    def from_last(self, x):
        order = [0, self.rank + 1, *range(1, self.rank + 1)]
        return tf.transpose(x, order) if self.channels_first else x
