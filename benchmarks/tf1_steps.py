"""`tf1_steps.py MODEL...` prints the median seconds of a training step of each. It runs on TensorFlow 1."""

import statistics
import sys
import time

import numpy as np
import tensorflow as tf

SECONDS_EACH = 1


def dense(inputs):
    return tf.contrib.slim.stack(inputs, tf.contrib.slim.fully_connected, [512, 512])


def convolutional(inputs):
    slim = tf.contrib.slim
    images = tf.reshape(inputs, [-1, 28, 28, 1])
    for channels in (32, 64):
        images = slim.max_pool2d(slim.conv2d(images, channels, 3, normalizer_fn=slim.batch_norm), 2)
    return slim.flatten(images)


def recurrent(inputs):
    rows = tf.reshape(inputs, [-1, 28, 28])
    return tf.nn.dynamic_rnn(tf.contrib.rnn.LSTMCell(128), rows, dtype=tf.float32)[1].h


random = np.random.RandomState(0)
for model in sys.argv[1:]:
    with tf.Graph().as_default(), tf.Session() as session:
        inputs, labels = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.int32, [None])
        logits = tf.layers.dense(globals()[model](inputs), 10)
        step = tf.train.AdamOptimizer(1e-5).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))
        feed = {inputs: random.rand(64, 784).astype("float32"), labels: random.randint(10, size=64)}
        session.run(tf.global_variables_initializer())
        session.run(step, feed)
        times = [time.perf_counter()]
        while times[-1] - times[0] < SECONDS_EACH:
            session.run(step, feed)
            times.append(time.perf_counter())
        print(statistics.median(np.diff(times)))
