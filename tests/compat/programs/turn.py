"""What a case is given: made-up data, and the files of the run before."""

import numpy as np
import tensorflow as tf

STEPS = 3


class Turn:
    def __init__(self, out, previous):
        self._out, self._previous = out, previous
        self.is_first = previous is None
        self._random = np.random.RandomState(0)

    def floats(self, *shape):
        return self._random.normal(size=shape).astype("float32")

    def integers(self, limit, *shape):
        return self._random.randint(limit, size=shape).astype("int32")

    def own(self, name):
        return str(self._out / name)

    def handed(self, name):
        """The file of the run before. The first run reads its own."""
        return str((self._previous or self._out) / name)

    def session(self):
        """Has the weights that the run before started with, and saves them anew for the next."""
        session = tf.Session()
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        session.run(tf.tables_initializer())
        if tf.global_variables():
            saver = tf.train.Saver()
            if not self.is_first:
                saver.restore(session, self.handed("start"))
            saver.save(session, self.own("start"))
        return session

    def values(self, **tensors):
        with self.session() as session:
            return session.run(tensors)

    def trains(self, output, loss=None, step=None, feed=None):
        """The output, the gradients, the losses of a few steps, and the variables after them."""
        if loss is None:
            loss = tf.reduce_mean(tf.square(output - 0.5))
        gradients = [each for each in tf.gradients(loss, tf.trainable_variables()) if each is not None]
        if step is None:
            with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
                step = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)
        with self.session() as session:
            results = session.run(
                {"output": output, "gradients": [*map(tf.convert_to_tensor, gradients)]}, feed
            )
            results["losses"] = []
            for _ in range(STEPS):
                session.run(step, feed)
                results["losses"].append(session.run(loss, feed))
            results.update(session.run({each.name: each for each in tf.global_variables()}))
        assert len(set(results["losses"])) == STEPS, "it did not train"
        return results

    def keras_model(self, keras, model):
        """`model` as the run before saved it, which is saved anew for the next."""
        if not self.is_first:
            model = keras.models.load_model(self.handed("model.h5"))
        model.save(self.own("model.h5"))
        return model
