"""contrib's compiled ops that the bridge serves."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib.image.python.ops.distort_image_ops import adjust_hsv_in_yiq
from tensorflow.contrib.layers.python.ops.sparse_feature_cross_op import sparse_feature_cross


def gather_tree(turn):
    ids, parents = turn.integers(9, 7, 5, 4), turn.integers(4, 7, 5, 4)
    unshaped = [tf.placeholder_with_default(each, None) for each in (ids, parents)]
    return turn.values(
        shaped=tf.contrib.seq2seq.gather_tree(ids, parents, [7, 3, 0, 9, 1], 8),
        unshaped=tf.contrib.seq2seq.gather_tree(*unshaped, [7, 7, 2, 5, 6], 0),
        empty=tf.contrib.seq2seq.gather_tree(ids[:0], parents[:0], [0] * 5, 8),
    )


def image_transforms(turn):
    image, images = tf.contrib.image, tf.get_variable("images", [2, 7, 6, 3])
    warp = [1.1, 0.2, -1.0, -0.1, 0.9, 0.5, 0.01, 0.02]
    each = [
        image.rotate(images, [0.4, -2.0], "BILINEAR"),
        image.rotate(images, 0.4),
        image.translate(images, [1.5, -2.0], "BILINEAR"),
        image.transform(images, warp, "BILINEAR"),
        image.dense_image_warp(images, turn.floats(2, 7, 6, 2)),
    ]
    octets = tf.cast(turn.integers(256, 7, 6, 3), tf.uint8)
    others = [image.rotate(octets, 1.0, "BILINEAR"), image.transform(images, warp, output_shape=[4, 9])]
    return turn.trains([each, others], tf.reduce_sum(tf.square(each)))


def other_image_ops(turn):
    image, distances = tf.contrib.image, np.abs(turn.floats(5, 4))
    return turn.values(
        hues=adjust_hsv_in_yiq(turn.floats(4, 4, 3), 0.7, 1.2, 0.8),
        matches=[image.bipartite_match(distances, rows, most) for rows, most in ((-1, -1), (3, -1), (5, 2))],
        components=[image.connected_components(turn.integers(kinds, 2, 12, 11)) for kinds in (2, 3)],
    )


def resampler(turn):
    data = tf.get_variable("data", [2, 5, 6, 3])
    warp = tf.get_variable("warp", initializer=turn.floats(2, 4, 7, 2) * 3 + 2)
    corners = np.float32([[[0, 0], [5, 4], [-1, 2], [6, 2], [2, -0.5], [5.5, 4.5]]] * 2)
    samples = [tf.contrib.resampler.resampler(data, each) for each in (warp, corners)]
    return turn.trains(samples, tf.add_n([tf.reduce_sum(tf.square(each - 1)) for each in samples]))


def crossed_features(turn):
    layers, words = tf.contrib.layers, [tf.constant([["a", "b"], ["c", "d"]]), tf.constant([["x"], ["y"]])]
    key = layers.SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY
    return turn.values(
        joined=sparse_feature_cross(words),
        hashed=sparse_feature_cross(words, hashed_output=True, num_buckets=1000, hash_key=key),
    )


def zero_initializer(turn):
    variables = [tf.Variable(tf.ones([2, 3]), use_resource=each) for each in (False, True)]
    with tf.Session() as session:
        session.run([tf.contrib.framework.zero_initializer(each).op for each in variables])
        return {"values": session.run(variables)}


def in_a_saved_graph(turn):
    data, warp = tf.Variable(turn.floats(2, 5, 6, 3)), tf.Variable(turn.floats(2, 4, 2) + 2)
    samples = tf.contrib.resampler.resampler(data, warp)
    outputs = [
        samples,
        *tf.gradients(tf.square(samples), [data, warp]),
        tf.cond(data[0, 0, 0, 0] > 99, lambda: tf.contrib.resampler.resampler(data, warp), lambda: samples),
        tf.map_fn(lambda each: adjust_hsv_in_yiq(each, 0.3), data),
        *tf.contrib.image.bipartite_match(tf.abs(data[0, 0]), -1, 2),
    ]
    tf.get_collection_ref("outputs").extend(outputs)
    turn.session().close()
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(turn.handed("start.meta")).restore(session, turn.handed("start"))
        return {"outputs": session.run(tf.get_collection("outputs"))}
