"""Standalone Keras and tf.keras. Each model passes from run to run as an .h5 file."""

import numpy as np
import tensorflow as tf


def _standalone():
    import keras

    # Keras keeps the session of the case before, whose graph is another.
    keras.backend.set_session(tf.Session())
    # It changes weights while the loss and other gradients still read them, so 1.15 differs from itself.
    keras.optimizers.SGD.get_gradients = lambda self, loss, weights: tf.tuple(
        keras.optimizers.Optimizer.get_gradients(self, loss, weights), control_inputs=[loss]
    )
    return keras


def _fitted(turn, keras, model, inputs, wanted):
    model = turn.keras_model(keras, model)
    callbacks = [keras.callbacks.TensorBoard("logs"), keras.callbacks.ModelCheckpoint("best.h5")]
    before = model.predict(inputs)
    history = model.fit(inputs, wanted, 4, 2, 0, callbacks, validation_split=0.25, shuffle=False).history
    model.fit_generator(((inputs, wanted) for _ in range(99)), 2, verbose=0)
    names = [each.name.split("/")[-1] for each in model.weights]
    return {"before": before, **history, "weights": model.get_weights(), "names": names}


def _convolutional(turn, keras):
    layers = keras.layers
    image = layers.Input((8, 8, 3))
    net = layers.Conv2D(4, 3, padding="same", use_bias=False, kernel_regularizer=keras.regularizers.l2(0.01))(
        image
    )
    net = layers.MaxPooling2D()(layers.LeakyReLU()(layers.BatchNormalization()(net)))
    net = layers.concatenate([layers.UpSampling2D()(layers.SeparableConv2D(2, 1)(net)), image])
    model = keras.models.Model(
        image, layers.Dense(3, activation="softmax")(layers.GlobalAveragePooling2D()(net))
    )
    # Keras 2.2's other optimizers read their state while they change it, so 1.15 differs from itself.
    model.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return _fitted(turn, keras, model, turn.floats(16, 8, 8, 3), turn.integers(3, 16, 1))


def _recurrent(turn, keras):
    layers = keras.layers
    model = keras.models.Sequential(
        [
            layers.Embedding(9, 4, mask_zero=True, input_length=5),
            layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
            layers.TimeDistributed(layers.Dense(3)),
            layers.GRU(3),
            layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile(keras.optimizers.RMSprop(lr=0.01, clipnorm=1.0), "binary_crossentropy", metrics=["acc"])
    return _fitted(turn, keras, model, turn.integers(9, 16, 5), turn.integers(2, 16, 1))


def standalone_convolutional(turn):
    return _convolutional(turn, _standalone())


def standalone_recurrent(turn):
    return _recurrent(turn, _standalone())


def standalone_backend(turn):
    keras = _standalone()
    backend, inputs = keras.backend, keras.layers.Input((4,))
    squared = keras.layers.Lambda(lambda each: each**2)(inputs)
    model = keras.models.Model(inputs, keras.layers.Dense(2, activation="tanh")(squared))
    model.set_weights([turn.floats(4, 2), turn.floats(2)])
    gradients = backend.function([inputs], backend.gradients(backend.sum(model.output), [inputs]))
    return {"gradients": gradients([turn.floats(3, 4)]), "shape": backend.int_shape(model.output)[1:]}


def built_in_convolutional(turn):
    return _convolutional(turn, tf.keras)


def built_in_recurrent(turn):
    return _recurrent(turn, tf.keras)


def built_in_settings(turn):
    layers, metrics = tf.keras.layers, tf.keras.metrics
    things = [layers.Conv1D(2, 1), layers.Conv2DTranspose(2, 1), layers.DepthwiseConv2D(1), layers.GRU(2)]
    things += [layers.LSTM(2), layers.Embedding(2, 2), layers.Bidirectional(layers.SimpleRNN(2))]
    things += [metrics.AUC(), metrics.SensitivityAtSpecificity(0.5), tf.keras.optimizers.Ftrl()]
    return {type(each).__name__: " ".join(sorted(each.get_config())) for each in things}


def built_in_subclass(turn):
    class Net(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.second = tf.keras.layers.Dense(4, "relu"), tf.keras.layers.Dense(1)

        def call(self, inputs):
            return self.second(self.first(inputs))

    model, inputs, wanted = Net(), turn.floats(8, 3), turn.floats(8, 1)
    model.compile(tf.train.AdamOptimizer(0.01), "mse")
    model.predict(inputs)
    if not turn.is_first:
        model.load_weights(turn.handed("weights"))
    model.save_weights(turn.own("weights"))
    data = tf.data.Dataset.from_tensor_slices((inputs, wanted)).batch(4).repeat()
    return model.fit(data, epochs=3, steps_per_epoch=2, verbose=0).history


def built_in_losses_and_activations(turn):
    wanted, guessed = (tf.nn.softmax(turn.floats(4, 3)) for _ in range(2))
    keras, results = tf.keras, {}
    for name in [
        "cosine",
        "cosine_proximity",
        "kld",
        "logcosh",
        "poisson",
        "mape",
        "msle",
        "hinge",
        "categorical_hinge",
    ]:
        results[f"loss {name}"] = getattr(keras.losses, name)(wanted, guessed)
    for name in ["cosine", "categorical_crossentropy", "binary_crossentropy", "binary_accuracy"]:
        results[f"metric {name}"] = getattr(keras.metrics, name)(wanted, guessed)
    for name in ["hard_sigmoid", "selu", "softsign", "exponential"]:
        results[name] = keras.activations.get(name)(guessed)
    return turn.values(**results)


def built_in_from_inner_modules(turn):
    from tensorflow.python import keras
    from tensorflow.python.keras.applications import MobileNet
    from tensorflow.python.keras.engine import InputSpec, Layer
    from tensorflow.python.keras.engine.network import Network
    from tensorflow.python.keras.optimizers import SGD
    from tensorflow.python.keras.utils import to_categorical

    model = keras.Sequential([keras.layers.Dense(3, activation="softmax", input_shape=(2,))])
    model.set_weights([turn.floats(2, 3), turn.floats(3)])
    model.compile(SGD(lr=0.1, momentum=0.9), "categorical_crossentropy")
    history = model.fit(
        turn.floats(6, 2), to_categorical(np.arange(6) % 3), epochs=3, shuffle=False, verbose=0
    )
    kinds = [
        isinstance(model, Network),
        isinstance(model, Layer),
        InputSpec(ndim=2).ndim,
        callable(MobileNet),
    ]
    return {**history.history, "kinds": kinds, "version": tf.keras.__version__}
