"""The releases of Hub, Probability and Sonnet that went with 1.15."""

import tensorflow as tf


def hub(turn):
    import tensorflow_hub as hub

    def define():
        inputs = tf.placeholder(tf.float32, [None, 3])
        hub.add_signature(inputs=inputs, outputs=tf.layers.dense(inputs, 2, tf.tanh))

    with tf.Graph().as_default():
        module = hub.Module(hub.create_module_spec(define) if turn.is_first else turn.handed("module"))
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            module.export(turn.own("module"), session)
    return turn.trains(hub.Module(turn.handed("module"), trainable=True)(turn.floats(4, 3)))


def probability(turn):
    import tensorflow_probability as tfp

    known, points = tfp.distributions, turn.floats(5, 2)
    mean = tf.layers.dense(tf.constant(turn.floats(5, 3)), 2)
    normal = known.MultivariateNormalTriL(mean, [[1.0, 0.0], [0.5, 2.0]])
    bijector = tfp.bijectors.RealNVP(1, shift_and_log_scale_fn=tfp.bijectors.real_nvp_default_template([3]))
    kernel = tfp.positive_semidefinite_kernels.ExponentiatedQuadratic()
    each = [
        normal.log_prob(points),
        known.kl_divergence(normal, known.MultivariateNormalDiag([0.0, 0.0])),
        known.TransformedDistribution(known.MultivariateNormalDiag([0.0, 0.0]), bijector).log_prob(points),
        known.MixtureSameFamily(known.Categorical(mean), known.Normal(mean, 1.0)).log_prob(points[:, 0]),
        known.GaussianProcess(kernel, mean, observation_noise_variance=0.5).log_prob(points[:, 0])
        + tf.zeros(5),
        tfp.layers.IndependentNormal(1)(mean).log_prob(points[:, :1]),
    ]
    return turn.trains(each, -tf.reduce_mean(each))


def probability_sampling(turn):
    import tensorflow_probability as tfp

    tf.set_random_seed(1)
    kernel = tfp.mcmc.HamiltonianMonteCarlo(lambda each: -tf.square(each - 2), 0.3, 3, seed=2)
    chain = tfp.mcmc.sample_chain(8, 0.0, kernel=kernel, trace_fn=None, parallel_iterations=1)
    layer = tfp.layers.DenseReparameterization(2, kernel_posterior_tensor_fn=lambda each: each.mean())
    return turn.values(chain=chain, layer=[layer(tf.constant(turn.floats(3, 4))), layer.losses])


def sonnet(turn):
    import sonnet as snt

    net = snt.nets.ConvNet2D([3, 2], [3], [1], [snt.SAME])(tf.constant(turn.floats(3, 5, 5, 2)))
    net = snt.BatchNorm(update_ops_collection=tf.GraphKeys.UPDATE_OPS)(net, is_training=True)
    core = snt.DeepRNN([snt.LSTM(4), snt.GRU(3)], skip_connections=False)
    states, _ = tf.nn.dynamic_rnn(core, snt.MergeDims(2, 2)(net), initial_state=core.initial_state(3))
    return turn.trains(snt.BatchApply(snt.nets.MLP([4, 2]))(states))
