"""Complex numbers, Fourier transforms and audio features."""

import numpy as np
import tensorflow as tf

from tests.ops.case import COMPLEX, INDEX_TYPES, case, raw


@case("Complex", tolerance=0)
def from_parts(d):
    dtype = d.dtype(*COMPLEX)
    real, imag = (d.tensor(dtype.real_dtype, shape) for shape in d.broadcastable())
    return d.op(real=real, imag=imag, Tout=dtype)


@case("Real Imag Angle")
def part(d):
    dtype = d.dtype(*COMPLEX)
    return d.op(input=d.tensor(dtype, d.shape()), Tout=dtype.real_dtype)


@case("ComplexAbs")
def magnitude(d):
    dtype = d.dtype(*COMPLEX)
    d.check(lambda got, want: np.testing.assert_allclose(got[0], want[0], rtol=1e-6))
    values = d.values(dtype, d.shape()) * d.choice(1, 1e-30, 1e30)
    return d.op(x=d.data(values, dtype), Tout=dtype.real_dtype)


@case("Conj", tolerance=0)
def conjugate(d):
    return d.op(input=d.tensor(d.dtype(*COMPLEX), d.shape()))


@case("ConjugateTranspose", tolerance=0)
def conjugate_transpose(d):
    shape = d.shape()
    perm = d.arg(d.permutation(len(shape)), d.dtype(*INDEX_TYPES))
    return d.op(x=d.tensor(d.dtype(*COMPLEX, tf.float32), shape), perm=perm)


@case("Complex", accumulates=True, weight=2)
def through_control_flow(d):
    shape = d.shape((1, 2))
    step = d.op(real=d.input(d.values(tf.float32, shape, -1, 1)), imag=d.const(0.5))
    start = d.tensor(tf.complex64, shape, -1, 1)

    def body(i, z, kept):
        z = tf.cond(i % 2 > 0, lambda: z * step, lambda: tf.math.conj(z) + (1 - 2j))
        return i + 1, z, kept.write(i, z)

    trips = d.arg(d.int(1, 4))
    _, last, kept = tf.while_loop(
        lambda i, *_: i < trips,
        body,
        (0, start, tf.TensorArray(tf.complex64, trips)),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape(None), tf.TensorShape(None)),
    )
    return last, kept.stack()


def transform_lengths(d):
    count = int(d.name[-2]) if d.name.endswith("D") else 1
    if count == 1 and d.bool(0.4):
        # A power of two, a length with factors, and primes on both sides of the longest matrix.
        return [d.choice(512, 400, 131, 1031)]
    return d.shape(count, high=9, empty=False)


@case("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D", accumulates=True)
def transform(d):
    shape = d.shape((0, 2), high=3) + transform_lengths(d)
    return d.op(input=d.tensor(d.dtype(*COMPLEX), shape))


@case("RFFT RFFT2D RFFT3D", accumulates=True)
def real_transform(d):
    dtype, lengths = d.dtype(*COMPLEX), transform_lengths(d)
    shape = d.shape((0, 2), high=3) + [n + d.choice(0, 0, 2) for n in lengths]
    x = d.tensor(dtype.real_dtype, shape, finite=True)
    return d.op(input=x, fft_length=d.arg(lengths), Tcomplex=dtype)


@case("IRFFT IRFFT2D IRFFT3D", accumulates=True)
def inverse_real_transform(d):
    dtype, lengths = d.dtype(*COMPLEX), transform_lengths(d)
    needed = [*lengths[:-1], lengths[-1] // 2 + 1]
    shape = d.shape((0, 2), high=3) + [n + d.choice(0, 0, 2) for n in needed]
    return d.op(input=d.tensor(dtype, shape), fft_length=d.arg(lengths), Treal=dtype.real_dtype)


@case("AudioSpectrogram")
def spectrogram(d):
    window = d.choice(2, 7, 16, 100, 480)
    audio = d.tensor(tf.float32, [d.int(window - 1, 4 * window), d.int(1, 2)], -1, 1)
    stride = d.int(1, window + 3)
    return d.op(input=audio, window_size=window, stride=stride, magnitude_squared=d.bool())


@case("Mfcc", accumulates=True)
def cepstrum(d):
    power = d.tensor(tf.float32, [*d.shape(2, high=3), d.choice(65, 257, 513)], 0, 9)
    channels = d.choice(40, 10, 23)
    return d.op(
        spectrogram=power,
        sample_rate=d.arg(d.choice(16000, 22050, 44100)),
        upper_frequency_limit=d.choice(4000, 7600),
        lower_frequency_limit=d.choice(20, 0, 300),
        filterbank_channel_count=channels,
        dct_coefficient_count=d.choice(13, 1, channels),
    )


@case("Mfcc", also="AudioSpectrogram", accumulates=True)
def cepstrum_of_a_pure_tone(d):
    audio = d.input(np.sin(np.arange(1600) * d.float(0.1, 1))[:, None], tf.float32)
    power = raw.AudioSpectrogram(input=audio, window_size=640, stride=320, magnitude_squared=True)
    return d.op(spectrogram=power, sample_rate=d.const(16000))
