"""What `make demo` trains: a TensorFlow 1 program, whose LSTM learns to add up a sequence."""

import numpy as np
import tensorflow as tf

tf.logging.set_verbosity(tf.logging.ERROR)
data = np.random.RandomState(0).uniform(size=(512, 6, 1)).astype("float32")

sequences = tf.placeholder(tf.float32, [None, 6, 1])
states, _ = tf.nn.dynamic_rnn(tf.contrib.rnn.LSTMCell(16), sequences, dtype=tf.float32)
sums = tf.contrib.layers.fully_connected(states[:, -1], 1, activation_fn=None)
loss = tf.losses.mean_squared_error(tf.reduce_sum(sequences, axis=1), sums)
step = tf.train.AdamOptimizer(0.02).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for number in range(101):
        value, _ = session.run([loss, step], {sequences: data})
        if number % 20 == 0:
            print(f"step {number}: loss {value:.4f}")
print("Trained with TensorFlow", tf.__version__, "on the", "GPU" if tf.test.is_gpu_available() else "CPU")
