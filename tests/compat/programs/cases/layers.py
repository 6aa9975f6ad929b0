"""Convolutional models, optimizers, losses and metrics."""

import tensorflow as tf


def slim_with_batch_norm(turn):
    slim = tf.contrib.slim
    options = {"normalizer_fn": slim.batch_norm, "weights_regularizer": slim.l2_regularizer(0.01)}
    with slim.arg_scope([slim.conv2d, slim.separable_conv2d, slim.conv2d_transpose], **options):
        net = slim.repeat(tf.constant(turn.floats(4, 8, 8, 3)), 2, slim.conv2d, 4, 3, scope="conv")
        net = slim.separable_conv2d(slim.max_pool2d(net, 2), 6, 3, 1)
        net = slim.avg_pool2d(slim.conv2d_transpose(net, 3, 3, 2), 2)
    logits = slim.fully_connected(slim.flatten(net), 5, None)
    tf.losses.sparse_softmax_cross_entropy(turn.integers(5, 4), logits)
    loss = tf.losses.get_total_loss()
    return turn.trains(logits, loss, slim.learning.create_train_op(loss, tf.train.RMSPropOptimizer(0.01)))


def slim_resnet(turn):
    from tensorflow.contrib.slim.nets import resnet_v2

    with tf.contrib.slim.arg_scope(resnet_v2.resnet_arg_scope()):
        blocks = [resnet_v2.resnet_v2_block(f"block{number}", 2, 2, 2) for number in (1, 2)]
        logits, _ = resnet_v2.resnet_v2(tf.constant(turn.floats(4, 33, 33, 3)), blocks, 3)
    return turn.trains(logits)


def core_layers(turn):
    training = tf.placeholder_with_default(True, [])
    net = tf.layers.conv2d(
        turn.floats(4, 9, 9, 2) + tf.zeros([]), 4, 3, dilation_rate=2, activation=tf.nn.elu
    )
    net = tf.layers.batch_normalization(net, training=training)
    net = tf.layers.conv2d_transpose(tf.nn.lrn(net), 2, 3, 2, "same")
    net = tf.image.resize_images(tf.layers.max_pooling2d(net, 2, 2), [7, 7])
    net = tf.layers.conv1d(tf.reshape(net, [4, 14, 7]), 3, 2)
    net = tf.layers.batch_normalization(net, training=training, renorm=True)
    return turn.trains(tf.layers.dense(tf.layers.flatten(net), 2))


def contrib_layers(turn):
    layers = tf.contrib.layers
    net = layers.embed_sequence(turn.integers(9, 4, 6, 6), 9, 4)
    net = layers.group_norm(layers.instance_norm(layers.conv2d(net, 4, 3)), groups=2)
    net = layers.layer_norm(layers.maxout(layers.gdn(net), 2))
    net = layers.fully_connected(
        layers.flatten(net), 3, weights_initializer=layers.variance_scaling_initializer()
    )
    loss = tf.reduce_mean(tf.square(tf.contrib.sparsemax.sparsemax(net) - 0.2) + net)
    step = layers.optimize_loss(
        loss, tf.train.get_or_create_global_step(), 0.01, "Adagrad", clip_gradients=1.0
    )
    return turn.trains(net, loss, step)


def optimizers(turn):
    train, opt = tf.train, tf.contrib.opt
    rate = train.exponential_decay(0.1, train.get_or_create_global_step(), 2, 0.5)
    kinds = [
        *(train.GradientDescentOptimizer, train.AdamOptimizer, train.AdagradOptimizer, train.FtrlOptimizer),
        *(train.AdadeltaOptimizer, train.RMSPropOptimizer, train.ProximalAdagradOptimizer),
        *(opt.NadamOptimizer, opt.LazyAdamOptimizer, opt.AdaMaxOptimizer, opt.LARSOptimizer),
        *(opt.PowerSignOptimizer, tf.contrib.optimizer_v2.AdamOptimizer),
        lambda rate: opt.AdamWOptimizer(0.01, rate),
        lambda rate: opt.MovingAverageOptimizer(train.GradientDescentOptimizer(rate)),
    ]
    losses, steps = [], []
    for number, kind in enumerate(kinds):
        table, scale = tf.get_variable(f"table{number}", [5, 3]), tf.get_variable(f"scale{number}", [3])
        losses.append(tf.reduce_sum(tf.square(tf.gather(table, [0, 2, 3]) * scale - 1)))
        sparse = [] if kind in (opt.LARSOptimizer, opt.NadamOptimizer) else [table]
        optimizer = kind(rate)
        gradients = optimizer.compute_gradients(losses[-1], var_list=[scale, *sparse])
        with tf.control_dependencies([each.op for each, _ in gradients]):  # Weight decay would not wait.
            steps.append(optimizer.apply_gradients(gradients))
    with tf.control_dependencies(steps):
        averaged = train.ExponentialMovingAverage(0.9).apply(tf.trainable_variables()[:2])
        step = tf.group(averaged, train.get_global_step().assign_add(1))
    return turn.trains(losses, tf.add_n(losses), step)


def losses(turn):
    logits, labels = tf.layers.dense(tf.constant(turn.floats(6, 4)), 4), tf.constant([0, 1, 0, 1, 2, 2])
    hot, metric_learning = tf.one_hot(labels, 4), tf.contrib.losses.metric_learning
    spelled = tf.contrib.layers.dense_to_sparse(tf.constant([[1, 2], [2, 1]]))
    each = [
        tf.losses.softmax_cross_entropy(hot, logits, label_smoothing=0.1),
        tf.losses.huber_loss(hot, logits),
        tf.losses.hinge_loss(hot, logits),
        tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=hot, logits=logits)),
        tf.reduce_mean(tf.nn.weighted_cross_entropy_with_logits(targets=hot, logits=logits, pos_weight=2)),
        tf.reduce_mean(tf.nn.ctc_loss(spelled, tf.reshape(logits, [3, 2, 4]), [3, 3])),
        tf.contrib.losses.mean_squared_error(logits, hot),
        metric_learning.triplet_semihard_loss(labels, logits),
        metric_learning.npairs_loss(labels, logits, logits * 2),
    ]
    return turn.trains(each, tf.add_n(each))


def metrics(turn):
    labels, scores = tf.constant(turn.integers(2, 40)), tf.sigmoid(turn.floats(40))
    guesses, contrib = tf.cast(scores > 0.5, tf.int32), tf.contrib.metrics
    pairs = [
        tf.metrics.accuracy(labels, guesses),
        tf.metrics.auc(labels, scores),
        tf.metrics.mean_iou(labels, guesses, 2),
        contrib.streaming_recall(guesses, labels),
        contrib.f1_score(labels, scores),
        contrib.streaming_pearson_correlation(scores, tf.to_float(labels)),
    ]
    with turn.session() as session:
        session.run([update for _, update in pairs])
        return {"values": session.run([value for value, _ in pairs])}


def distributions(turn):
    known = tf.contrib.distributions
    mean, points = tf.layers.dense(tf.constant(turn.floats(5, 3)), 2), turn.floats(5, 2)
    normal = known.MultivariateNormalDiag(mean, tf.nn.softplus(mean))
    flow = known.bijectors.MaskedAutoregressiveFlow(
        known.bijectors.masked_autoregressive_default_template([4])
    )
    each = [
        normal.log_prob(points),
        known.kl_divergence(normal, known.MultivariateNormalDiag([0.0, 0.0])),
        known.MultivariateNormalTriL(mean, [[1.0, 0.0], [0.5, 2.0]]).log_prob(points),
        known.TransformedDistribution(known.MultivariateNormalDiag([0.0, 0.0]), flow).log_prob(points),
        known.RelaxedOneHotCategorical(0.5, mean).log_prob(tf.nn.softmax(points)),
        tf.distributions.Categorical(mean).entropy(),
    ]
    return turn.trains(each, -tf.reduce_mean(each))


def quantized_training(turn):
    slim = tf.contrib.slim
    net = slim.conv2d(tf.constant(turn.floats(2, 5, 5, 2)), 3, 3, normalizer_fn=slim.batch_norm)
    output = tf.identity(slim.conv2d(net, 2, 1))
    tf.contrib.quantize.create_training_graph(quant_delay=100)
    results = turn.trains(output)
    # A step reads the weights' range while it changes them, in no fixed order.
    return {name: value for name, value in results.items() if "quant" not in name}


def edited_graph(turn):
    inputs = tf.constant(turn.floats(3, 4))
    output = tf.layers.dense(tf.nn.relu(inputs), 2)
    return turn.trains(tf.contrib.graph_editor.graph_replace(output, {inputs: inputs * 2}))


def seeded_random_numbers(turn):
    tf.set_random_seed(1)
    return turn.values(
        uniform=tf.random_uniform([4], seed=2),
        normal=tf.truncated_normal([4], seed=3),
        dropout=tf.nn.dropout(tf.ones([20]), keep_prob=0.5, seed=4),
        shuffled=tf.random_shuffle(tf.range(9), seed=5),
        drawn=tf.multinomial([[1.0, 2.0, 1.5]], 9, seed=6),
        xavier=tf.contrib.layers.xavier_initializer(seed=7)([2, 3]),
        stateless=tf.contrib.stateless.stateless_random_normal([4], [1, 2]),
    )


def shapes_known_beforehand(turn):
    images = tf.placeholder_with_default(turn.floats(2, 4, 4, 3), [None, 4, 4, 3])
    larger = tf.nn.conv2d_transpose(images, tf.get_variable("w", [3, 3, 5, 3]), [2, 8, 8, 5], [1, 2, 2, 1])
    return {"shape": str(larger.shape), **turn.trains(tf.reshape(larger, larger.shape))}
