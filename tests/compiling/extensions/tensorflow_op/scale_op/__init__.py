from importlib.util import find_spec

import tensorflow as tf


def doubled():
    library = tf.load_op_library(find_spec("scale_op._op").origin)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        return session.run(library.doubled([1.0, 2.0])).tolist()
