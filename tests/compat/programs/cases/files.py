"""Graphs, models and summaries that one run writes and the next one reads."""

import pickle
from pathlib import Path

import tensorflow as tf


def _model(turn):
    images = tf.placeholder(tf.float32, [2, 6, 6, 2], "images")
    net = tf.layers.batch_normalization(tf.layers.conv2d(images, 3, 3, activation=tf.nn.relu))
    net = tf.layers.flatten(tf.layers.max_pooling2d(tf.layers.separable_conv2d(net, 2, 1), 2, 2))
    return (
        images,
        tf.nn.softmax(tf.layers.dense(net, 3), name="scores"),
        {"images:0": turn.floats(2, 6, 6, 2)},
    )


def meta_graph(turn):
    _, scores, feed = _model(turn)
    tf.train.AdamOptimizer(0.1).minimize(scores[0, 0], name="step")
    turn.session().close()
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(turn.handed("start.meta")).restore(session, turn.handed("start"))
        session.run("step", feed)
        return {"scores": session.run("scores:0", feed)}


def frozen_graph(turn):
    from tensorflow.python.tools import optimize_for_inference_lib
    from tensorflow.tools.graph_transforms import TransformGraph

    *_, feed = _model(turn)
    with turn.session() as session:
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["scores"])
    tf.train.write_graph(frozen, ".", "frozen.pb", as_text=False)
    graphs = [
        tf.GraphDef.FromString(Path(turn.handed("frozen.pb")).read_bytes()),
        TransformGraph(frozen, ["images"], ["scores"], ["remove_nodes(op=Identity)", "fold_constants"]),
        optimize_for_inference_lib.optimize_for_inference(frozen, ["images"], ["scores"], 1),
    ]
    results = []
    for graph in graphs:
        with tf.Graph().as_default(), tf.Session() as session:
            tf.import_graph_def(graph, name="")
            results.append(session.run("scores:0", feed))
    return {"scores": results}


def saved_model(turn):
    images, scores, feed = _model(turn)
    with turn.session() as session:
        tf.saved_model.simple_save(session, "model", {"images": images}, {"scores": scores})
    with tf.Graph().as_default(), tf.Session() as session:
        signatures = tf.saved_model.loader.load(session, ["serve"], turn.handed("model")).signature_def
        return {"scores": session.run(signatures["serving_default"].outputs["scores"].name, feed)}


def lite(turn):
    images, scores, feed = _model(turn)
    with turn.session() as session:
        interpreter = tf.lite.Interpreter(
            model_content=tf.lite.TFLiteConverter.from_session(session, [images], [scores]).convert()
        )
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], feed["images:0"])
    interpreter.invoke()
    return {"scores": interpreter.get_tensor(interpreter.get_output_details()[0]["index"])}


def checkpoint_readers(turn):
    from tensorflow.python import pywrap_tensorflow

    tf.get_variable("split", [6, 2], partitioner=tf.fixed_size_partitioner(2))
    tf.get_variable("whole", [3], use_resource=True)
    turn.session().close()
    reader = pywrap_tensorflow.NewCheckpointReader(turn.handed("start"))
    return {
        "listed": str(tf.contrib.framework.list_variables(turn.handed("start"))),
        "values": [reader.get_tensor(name) for name in sorted(reader.get_variable_to_shape_map())],
    }


def _events(folder):
    (path,) = Path(folder).glob("events.*")
    events = list(tf.train.summary_iterator(str(path)))
    values = [(event.step, value) for event in events for value in event.summary.value]
    found = [[step, each.tag, each.simple_value, each.histo.sum, each.image.width] for step, each in values]
    return {"values": sorted(found), "graphs": sum(bool(event.graph_def) for event in events)}


def summaries(turn):
    from tensorflow.contrib.tensorboard.plugins import projector

    weights = tf.get_variable("weights", [1, 4, 4, 1])
    tf.summary.scalar("mean", tf.reduce_mean(weights))
    tf.summary.histogram("weights", weights)
    tf.summary.image("picture", weights)
    tf.summary.text("note", tf.constant("text"))
    with turn.session() as session, tf.summary.FileWriter("logs", session.graph) as writer:
        writer.add_summary(session.run(tf.summary.merge_all()), 7)
        config = projector.ProjectorConfig()
        config.embeddings.add().tensor_name = weights.name
        projector.visualize_embeddings(writer, config)
    return {**_events(turn.handed("logs")), "projector": Path("logs/projector_config.pbtxt").read_text()}


def contrib_summaries(turn):
    summary = tf.contrib.summary
    tf.train.get_or_create_global_step()
    with summary.create_file_writer("logs").as_default(), summary.always_record_summaries():
        summary.scalar("loss", 0.25)
        summary.histogram("values", turn.floats(9))
        with turn.session() as session:
            summary.initialize(graph=session.graph, session=session)
            session.run(summary.all_summary_ops())
            session.run(summary.graph(tf.constant(session.graph_def.SerializeToString()), step=0))
            session.run(summary.flush())
    return _events(turn.handed("logs"))


def pickles(turn):
    things = [tf.float16, tf.TensorShape([2, None]), tf.nn.relu, tf.train.AdamOptimizer, tf.ConfigProto]
    things += [tf.contrib.layers.batch_norm, tf.contrib.rnn.LSTMStateTuple(1, 2), tf.keras.layers.Dense]
    Path("things").write_bytes(pickle.dumps([*things, tf.contrib.training.HParams(rate=0.5)]))
    *read, settings = pickle.loads(Path(turn.handed("things")).read_bytes())
    return {"same": [repr(one) == repr(other) for one, other in zip(read, things)], "rate": settings.rate}
