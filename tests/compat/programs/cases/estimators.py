"""Estimators and training loops. Each starts from a copy of the untrained model folder of the run before."""

import shutil
from pathlib import Path

import tensorflow as tf


def _input(turn):
    features = {"x": turn.floats(8, 3), "word": [[word] for word in "abcabcab"]}
    labels = turn.integers(2, 8, 1)
    return lambda params=None: tf.data.Dataset.from_tensors((features, labels))


def _trained(turn, make, data=None):
    data = data or _input(turn)
    if turn.is_first:
        make("first").train(data, steps=1)
    start = tf.train.latest_checkpoint("first" if turn.is_first else turn.handed("start"))
    _save_anew(start, turn.own("start/model.ckpt"))
    estimator = make(shutil.copytree("start", "model"))
    for _ in range(2):
        estimator.train(data, steps=1)
    weights = {name: estimator.get_variable_value(name) for name in estimator.get_variable_names()}
    return estimator, {**estimator.evaluate(data, steps=1), **weights}


def _save_anew(checkpoint, path):
    reader = tf.train.NewCheckpointReader(checkpoint)
    with tf.Graph().as_default(), tf.Session() as session:
        variables = {
            name: tf.Variable(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()
        }
        session.run(tf.global_variables_initializer())
        Path(path).parent.mkdir(parents=True)
        tf.train.Saver(variables, save_relative_paths=True).save(session, path)


def _spec(spec, features, labels, mode):
    logits = tf.contrib.layers.fully_connected(features["x"], 2, None)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return spec(mode, {"logits": logits})
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    return spec(
        mode, loss=loss, train_op=tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    )


def _model(features, labels, mode):
    return _spec(tf.estimator.EstimatorSpec, features, labels, mode)


def custom(turn):
    estimator, results = _trained(turn, lambda folder: tf.estimator.Estimator(_model, folder))
    serving = tf.estimator.export.build_raw_serving_input_receiver_fn(
        {"x": tf.placeholder(tf.float32, [None, 3])}
    )
    Path(estimator.export_savedmodel("exports", serving).decode()).rename("exported")
    predictor = tf.contrib.predictor.from_saved_model(turn.handed("exported"))
    return {**results, **predictor({"x": turn.floats(2, 3)})}


def _columns():
    columns = tf.feature_column
    words = columns.categorical_column_with_vocabulary_list("word", ["a", "b", "c"])
    return words, [columns.numeric_column("x", 3), columns.embedding_column(words, 2)]


def canned(turn):
    words, dense = _columns()
    crossed = tf.feature_column.crossed_column([words, "word"], 5)

    def make(folder):
        return tf.estimator.DNNLinearCombinedClassifier(
            folder, [words, crossed], dnn_feature_columns=dense, dnn_hidden_units=[4]
        )

    return _trained(turn, make)[1]


def from_contrib(turn):
    def make(folder):
        head = tf.contrib.estimator.binary_classification_head()
        optimizer = tf.contrib.estimator.clip_gradients_by_norm(tf.train.AdagradOptimizer(0.1), 1.0)
        estimator = tf.estimator.DNNEstimator(head, [4], _columns()[1], folder, optimizer)
        return tf.contrib.estimator.add_metrics(estimator, lambda labels: {"ones": tf.metrics.mean(labels)})

    return _trained(turn, make)[1]


def tpu_estimator_without_a_tpu(turn):
    tpu = tf.contrib.tpu

    def model(features, labels, mode, params):
        return _spec(tpu.TPUEstimatorSpec, features, labels, mode)

    def make(folder):
        config = tpu.RunConfig(model_dir=folder, tpu_config=tpu.TPUConfig(2))
        return tpu.TPUEstimator(model, config=config, use_tpu=False, train_batch_size=8, eval_batch_size=8)

    return _trained(turn, make)[1]


def mirrored(turn):
    def make(folder):
        config = tf.estimator.RunConfig(train_distribute=tf.contrib.distribute.MirroredStrategy(["/cpu:0"]))
        return tf.estimator.Estimator(_model, folder, config)

    return _trained(turn, make)[1]


def other_strategies(turn):
    results = {}
    for kind in ("CollectiveAllReduceStrategy", "ParameterServerStrategy"):
        with tf.Graph().as_default(), tf.Session() as session:
            strategy = getattr(tf.contrib.distribute, kind)(num_gpus_per_worker=0)
            with strategy.scope():
                weight = tf.get_variable("weight", initializer=3.0)
                total = strategy.reduce("SUM", strategy.experimental_run_v2(tf.square, [weight]), None)
            session.run(weight.initializer)
            results[kind] = session.run(total)
    return results


def from_keras(turn):
    model = tf.keras.Sequential(
        [tf.keras.layers.InputLayer((3,), name="x"), tf.keras.layers.Dense(1, name="out")]
    )
    model.set_weights([turn.floats(3, 1), turn.floats(1)])
    model.compile(tf.keras.optimizers.SGD(0.1), "mse", ["mae"])
    features, wanted = {"x": turn.floats(8, 3)}, turn.floats(8, 1)
    data = tf.estimator.inputs.numpy_input_fn(features, wanted, shuffle=False)
    return tf.keras.estimator.model_to_estimator(model, model_dir="model").train(data).evaluate(data)


def learn(turn):
    inputs, labels = turn.floats(8, 3), turn.integers(3, 8)

    def data():
        return {"x": tf.constant(inputs)}, tf.constant(labels)

    def make(folder):
        return tf.contrib.learn.DNNClassifier([4], [tf.contrib.layers.real_valued_column("x", 3)], folder, 3)

    if turn.is_first:
        make("first").fit(input_fn=data, steps=1)
    start = tf.train.latest_checkpoint("first" if turn.is_first else turn.handed("start"))
    _save_anew(start, turn.own("start/model.ckpt"))
    return (
        make(shutil.copytree("start", "model")).fit(input_fn=data, steps=3).evaluate(input_fn=data, steps=1)
    )


def slim_loops(turn):
    slim, labels = tf.contrib.slim, turn.integers(2, 8)
    logits = slim.fully_connected(tf.constant(turn.floats(8, 3)), 2, None)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = slim.learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.1))
    mean, update = tf.metrics.mean(logits)
    turn.session().close()
    restore = slim.assign_from_checkpoint_fn(turn.own("start"), slim.get_model_variables())
    last = slim.learning.train(step, "model", init_fn=restore, number_of_steps=3)
    tf.get_default_graph()._unsafe_unfinalize()
    checkpoint = tf.train.latest_checkpoint("model")
    return {
        "loss": last,
        "mean": slim.evaluation.evaluate_once("", checkpoint, "logs", eval_op=update, final_op=mean),
    }
