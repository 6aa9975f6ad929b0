"""Recurrent models and decoders."""

import tensorflow as tf

LENGTHS = [5, 3, 4]
WORDS, END = 7, 1


def cells(turn):
    rnn, inputs = tf.contrib.rnn, tf.constant(turn.floats(3, 5, 4))
    kinds = [
        rnn.MultiRNNCell([rnn.BasicLSTMCell(4), rnn.ResidualWrapper(rnn.GRUCell(4))]),
        rnn.DropoutWrapper(rnn.LSTMCell(6, use_peepholes=True, num_proj=4), output_keep_prob=1.0),
        rnn.LayerNormBasicLSTMCell(4),
        rnn.AttentionCellWrapper(rnn.NASCell(4), 2),
        rnn.OutputProjectionWrapper(rnn.IndyLSTMCell(3), 4),
        rnn.SRUCell(4),
    ]
    outputs = [
        tf.nn.dynamic_rnn(cell, inputs, LENGTHS, dtype=tf.float32, scope=f"cell{number}")[0]
        for number, cell in enumerate(kinds)
    ]
    return turn.trains(tf.stack(outputs))


def fused_cells(turn):
    rnn, cudnn, inputs = tf.contrib.rnn, tf.contrib.cudnn_rnn, tf.constant(turn.floats(3, 5, 4))
    forward = [rnn.LSTMBlockCell(4), cudnn.CudnnCompatibleLSTMCell(4)]
    backward = [rnn.GRUBlockCellV2(4), cudnn.CudnnCompatibleGRUCell(4)]
    outputs, *_ = rnn.stack_bidirectional_dynamic_rnn(
        forward, backward, inputs, dtype=tf.float32, sequence_length=LENGTHS
    )
    outputs, _ = rnn.LSTMBlockFusedCell(3)(tf.transpose(outputs, [1, 0, 2]), dtype=tf.float32)
    return turn.trains(outputs)


def crf(turn):
    scores, lengths = tf.layers.dense(tf.constant(turn.floats(3, 5, 4)), 4), tf.constant(LENGTHS)
    tags = tf.constant(turn.integers(4, 3, 5))
    likelihood, transitions = tf.contrib.crf.crf_log_likelihood(scores, tags, lengths)
    return turn.trains(tf.contrib.crf.crf_decode(scores, transitions, lengths), -tf.reduce_mean(likelihood))


def _attending(memory, lengths, kind):
    attention = kind(4, memory, lengths)
    return tf.contrib.seq2seq.AttentionWrapper(tf.contrib.rnn.LSTMCell(4), attention, 4)


def attention(turn):
    seq2seq, words = tf.contrib.seq2seq, tf.constant(turn.integers(WORDS, 3, 5))
    cell = _attending(tf.constant(turn.floats(3, 5, 4)), LENGTHS, seq2seq.BahdanauAttention)
    helper = seq2seq.TrainingHelper(tf.gather(tf.get_variable("embedding", [WORDS, 4]), words), LENGTHS)
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(3, tf.float32), tf.layers.Dense(WORDS))
    logits = seq2seq.dynamic_decode(decoder, impute_finished=True)[0].rnn_output
    return turn.trains(
        logits, seq2seq.sequence_loss(logits, words, tf.sequence_mask(LENGTHS, dtype=tf.float32))
    )


def _beams(turn):
    seq2seq = tf.contrib.seq2seq
    memory, lengths = seq2seq.tile_batch((tf.constant(turn.floats(3, 5, 4)), tf.constant(LENGTHS)), 3)
    cell = _attending(memory, lengths, seq2seq.LuongAttention)
    embedding = tf.get_variable("embedding", [WORDS, 4], initializer=tf.random_normal_initializer(0, 3))
    decoder = seq2seq.BeamSearchDecoder(
        cell, embedding, [0, 2, 3], END, cell.zero_state(9, tf.float32), 3, tf.layers.Dense(WORDS), 0.6
    )
    found, _, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=6)
    return {"ids": found.predicted_ids, "scores": found.beam_search_decoder_output.scores, "lengths": lengths}


def beam_search(turn):
    return turn.values(**_beams(turn))


def beam_search_from_a_saved_graph(turn):
    tf.add_to_collection("ids", _beams(turn)["ids"])
    turn.session().close()
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(turn.handed("start.meta")).restore(session, turn.handed("start"))
        return {"ids": session.run(tf.get_collection("ids"))}


def legacy_seq2seq(turn):
    legacy = tf.contrib.legacy_seq2seq
    source, target = (tf.unstack(turn.integers(WORDS, 3, 2)) for _ in range(2))
    logits, _ = legacy.embedding_attention_seq2seq(source, target, tf.contrib.rnn.GRUCell(4), WORDS, WORDS, 4)
    return turn.trains(logits, legacy.sequence_loss(logits, target, [tf.ones([2])] * 3))
