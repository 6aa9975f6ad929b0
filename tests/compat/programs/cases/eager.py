"""Eager execution, which a program must switch on first, so these cases have a process to themselves."""

import tensorflow as tf

tf.enable_eager_execution()


def tape(turn):
    tfe, inputs = tf.contrib.eager, tf.constant(turn.floats(3, 5, 4))
    cell, dense, optimizer = tf.contrib.rnn.GRUCell(3), tf.layers.Dense(1), tf.train.AdamOptimizer(0.1)

    def loss():
        return tf.reduce_mean(tf.square(dense(tf.nn.dynamic_rnn(cell, inputs, dtype=tf.float32)[0]) - 1))

    loss()
    checkpoint = tfe.Checkpoint(cell=cell, dense=dense)
    if not turn.is_first:
        checkpoint.restore(tf.train.latest_checkpoint(turn.handed(""))).assert_existing_objects_matched()
    checkpoint.save(turn.own("start"))
    mean = tfe.metrics.Mean()
    for _ in tfe.Iterator(tf.data.Dataset.range(3)):
        optimizer.apply_gradients(tfe.implicit_gradients(loss)())
        mean(tfe.defun(loss)())
    return {"mean": mean.result(), "weights": [each.numpy() for each in dense.variables]}


def keras_fit(turn):
    model = tf.keras.Sequential([tf.keras.layers.Dense(3, "softmax", input_shape=(4,))])
    model.set_weights([turn.floats(4, 3), turn.floats(3)])
    model.compile(tf.train.AdamOptimizer(0.1), "sparse_categorical_crossentropy", ["accuracy"])
    history = model.fit(turn.floats(8, 4), turn.integers(3, 8), 4, 3, verbose=0, shuffle=False).history
    return {name: [float(value) for value in values] for name, values in history.items()}


def compiled_ops(turn):
    images, warp = tf.constant(turn.floats(1, 5, 5, 2)), tf.constant(turn.floats(1, 4, 2) + 2)
    with tf.GradientTape() as tape:
        tape.watch([images, warp])
        samples = tf.contrib.resampler.resampler(tf.contrib.image.rotate(images, 0.3, "BILINEAR"), warp)
    beams = tf.contrib.seq2seq.gather_tree(turn.integers(9, 4, 2, 3), turn.integers(3, 4, 2, 3), [4, 2], 8)
    return {"samples": samples, "gradients": tape.gradient(samples, [images, warp]), "beams": beams}


def function(turn):
    @tf.function
    def halvings(value):
        count = 0
        while value > 1:
            value, count = value / 2, count + 1
        return count

    return {"count": halvings(tf.constant(40.0))}
