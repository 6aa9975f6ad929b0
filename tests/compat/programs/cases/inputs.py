"""Input pipelines."""

import gzip
import struct
from pathlib import Path

import numpy as np
import tensorflow as tf


def _write_records(turn):
    with tf.Session() as session, tf.python_io.TFRecordWriter(turn.own("records")) as writer:
        for label in range(6):
            png = session.run(tf.image.encode_png(turn.integers(256, 4, 4, 3).astype("uint8")))
            example = tf.train.Example()
            example.features.feature["image/encoded"].bytes_list.value.append(png)
            example.features.feature["image/format"].bytes_list.value.append(b"png")
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())
    text = tf.FixedLenFeature([], tf.string)
    return {"image/encoded": text, "image/format": text, "label": tf.FixedLenFeature([], tf.int64)}


def datasets(turn):
    features, data = _write_records(turn), tf.contrib.data
    records = tf.data.Dataset.from_tensors(turn.handed("records"))
    records = records.apply(data.parallel_interleave(tf.data.TFRecordDataset, 2)).repeat()
    labels = records.apply(
        data.map_and_batch(lambda each: tf.parse_single_example(each, features)["label"], 4)
    )
    ragged = tf.data.Dataset.from_generator(lambda: ([1] * n for n in range(1, 9)), tf.int32, [None])
    sets = [
        labels,
        ragged.apply(data.bucket_by_sequence_length(tf.size, [4], [2, 2])),
        tf.data.Dataset.range(9).apply(data.sliding_window_batch(3)),
        tf.data.Dataset.range(9).apply(data.batch_and_drop_remainder(2)),
        tf.data.Dataset.range(9).shuffle(9, seed=1).batch(3),
    ]
    batches = [each.make_one_shot_iterator().get_next() for each in sets]
    with turn.session() as session:
        return {"batches": [session.run(batches) for _ in range(3)], "shape": str(labels.output_shapes)}


def queues(turn):
    slim, features = tf.contrib.slim, _write_records(turn)
    items = {
        "image": slim.tfexample_decoder.Image(shape=[4, 4, 3]),
        "label": slim.tfexample_decoder.Tensor("label"),
    }
    decoder = slim.tfexample_decoder.TFExampleDecoder(features, items)
    dataset = slim.dataset.Dataset(turn.handed("records"), tf.TFRecordReader, decoder, 6, {})
    image, label = slim.dataset_data_provider.DatasetDataProvider(dataset, shuffle=False).get(
        ["image", "label"]
    )
    batch = tf.train.batch([tf.image.per_image_standardization(tf.to_float(image)), label], 4)
    with tf.train.MonitoredSession() as session:
        return {"batches": [session.run(batch) for _ in range(2)]}


def tables_and_settings(turn):
    Path("words").write_text("a\nb\nc\n")
    ids = tf.contrib.lookup.index_table_from_file("words", num_oov_buckets=2).lookup(tf.constant(["c", "z"]))
    words = tf.contrib.lookup.index_to_string_table_from_tensor(["x", "y"]).lookup(ids - 1)
    settings = tf.contrib.training.HParams(rate=0.1, sizes=[1]).parse("rate=0.5,sizes=[2,3]")
    vocabulary = tf.contrib.learn.preprocessing.VocabularyProcessor(4)
    return {
        **turn.values(ids=ids, words=words),
        "settings": settings.to_json(sort_keys=True),
        "encoded": list(vocabulary.fit_transform(["the cat sat", "the dog"])),
    }


def mnist_tutorial(turn):
    from tensorflow.examples.tutorials.mnist import input_data

    for part in ("train", "t10k"):
        images, labels = turn.integers(256, 8, 28, 28).astype("uint8"), turn.integers(10, 8).astype("uint8")
        for kind, magic, array in (("images-idx3", 2051, images), ("labels-idx1", 2049, labels)):
            head = struct.pack(f">{array.ndim + 1}I", magic, *array.shape)
            Path(f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(head + array.tobytes()))
    images, labels = input_data.read_data_sets(".", one_hot=True, validation_size=2).train.next_batch(
        3, shuffle=False
    )
    return {"images": np.mean(images, 1), "labels": labels}
