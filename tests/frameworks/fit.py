"""Keras training with its progress bar, ending in a real error."""

import numpy
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
model.compile("sgd", "mse", jit_compile=True)
model.fit(numpy.ones((640, 4)), numpy.ones(640), epochs=2)
tf.matmul(tf.zeros((2, 3)), tf.zeros((2, 3)))
