"""The shares of a number's size below which a difference is taken for rounding."""

#: Of float32, after a few operations.
SINGLE = 1e-6
#: Of values that went through a file or another machine, or through many operations in float32.
COARSE = 1e-5
#: Of float64, after many operations.
DOUBLE = 1e-12
