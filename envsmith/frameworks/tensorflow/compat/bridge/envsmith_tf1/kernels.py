"""contrib's compiled ops, made of the base's ordinary ops, so they run on a GPU and survive in a saved graph.

Each function has the name and the arguments of the generated wrapper that it replaces.
"""

from typing import Any, Optional, Tuple

import tensorflow as tf

from .refusing import WAY_OUT

Tensor = Any
Name = Optional[str]


def gather_tree(
    step_ids: Tensor, parent_ids: Tensor, max_sequence_lengths: Tensor, end_token: Tensor, name: Name = None
) -> Tensor:
    """Follows each beam back from its last step. The ids have the shape [time, batch, beam]."""
    with tf.name_scope(name, "GatherTree", [step_ids, parent_ids, max_sequence_lengths]) as scope:
        step_ids, parent_ids = tf.convert_to_tensor(step_ids), tf.convert_to_tensor(parent_ids)
        lengths = tf.reshape(tf.convert_to_tensor(max_sequence_lengths, tf.int32), [-1, 1])
        shape = tf.shape(step_ids)
        lengths = tf.minimum(lengths, shape[0])
        own = tf.broadcast_to(tf.range(shape[2]), shape[1:])

        def back(later: Tuple[Tensor, Tensor], step: Tuple[Tensor, Tensor, Tensor]) -> Tuple[Tensor, Tensor]:
            (beams, _), (time, ids, parents) = later, step
            ids, parents = (tf.gather(each, beams, batch_dims=1) for each in (ids, parents))
            found = tf.where_v2(time < lengths, parents, own), tf.where_v2(time < lengths, ids, end_token)
            return _shaped(found[0], own.shape), _shaped(found[1], own.shape)

        # One more step, which no beam reaches, since a scan cannot be empty.
        padded = [tf.pad(each, [[0, 1], [0, 0], [0, 0]]) for each in (step_ids, parent_ids)]
        steps = (tf.range(shape[0] + 1), *padded)
        ids = tf.scan(back, steps, (own, own), back_prop=False, reverse=True)[1][:-1]
        ended = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32)) > 0
        return _shaped(tf.where_v2(ended, end_token, ids), step_ids.shape, name=scope)


def resampler(data: Tensor, warp: Tensor, name: Name = None) -> Tensor:
    """Bilinear samples of `data` at the (x, y) points of `warp`, with zeros around the image."""
    with tf.name_scope(name, "Resampler", [data, warp]) as scope:
        data = tf.convert_to_tensor(data)
        warp = tf.convert_to_tensor(warp, data.dtype)
        size = tf.cast(tf.shape(data)[2:0:-1], warp.dtype)
        points = tf.reshape(warp, [tf.shape(data)[0], tf.reduce_prod(tf.shape(warp)[1:-1]), 2])
        with tf.control_dependencies([tf.assert_equal(tf.shape(warp)[0], tf.shape(data)[0])]):
            near = tf.reduce_all((points > -1) & (points < size), axis=-1, keepdims=True)
        # A point that is far away, or NaN, reads the corner of the border and has no gradient.
        points = tf.where_v2(near, points, -tf.ones_like(points))
        low = tf.stop_gradient(tf.floor(points))
        x, y = tf.unstack(tf.cast(low, tf.int32) + 1, axis=-1)
        right, down = tf.split(points - low, 2, axis=-1)
        batch = tf.broadcast_to(tf.range(tf.shape(data)[0])[:, None], tf.shape(x))
        bordered = tf.pad(data, [[0, 0], [1, 1], [1, 1], [0, 0]])

        def row(y: Tensor) -> Tensor:
            first, second = (tf.gather_nd(bordered, tf.stack([batch, y, x + i], axis=-1)) for i in (0, 1))
            return (1 - right) * first + right * second

        samples = tf.where_v2(near, (1 - down) * row(y) + down * row(y + 1), tf.zeros([], data.dtype))
        samples = tf.reshape(samples, tf.concat([tf.shape(warp)[:-1], tf.shape(data)[3:]], 0))
        return _shaped(samples, warp.shape[:-1].concatenate(data.shape.with_rank(4)[3:]), name=scope)


def resampler_grad(data: Tensor, warp: Tensor, grad_output: Tensor, name: Name = None) -> Tuple[Tensor, ...]:
    with tf.name_scope(name, "ResamplerGrad", [data, warp, grad_output]), tf.GradientTape() as tape:
        inputs = [tf.convert_to_tensor(data), tf.convert_to_tensor(warp)]
        tape.watch(inputs)
        samples = resampler(*inputs)
    return tuple(tape.gradient(samples, inputs, tf.convert_to_tensor(grad_output)))


def image_projective_transform(
    images: Tensor, transforms: Tensor, interpolation: str, name: Name = None
) -> Tensor:
    return image_projective_transform_v2(images, transforms, tf.shape(images)[1:3], interpolation, name)


def image_projective_transform_v2(
    images: Tensor, transforms: Tensor, output_shape: Tensor, interpolation: str, name: Name = None
) -> Tensor:
    return tf.raw_ops.ImageProjectiveTransformV2(
        images=images,
        transforms=transforms,
        output_shape=output_shape,
        interpolation=interpolation,
        name=name,
    )


def adjust_hsv_in_yiq(
    images: Tensor, delta_h: Tensor, scale_s: Tensor, scale_v: Tensor, name: Name = None
) -> Tensor:
    """Turns and scales the colors in the I-Q plane, and scales all three channels by `scale_v`."""
    with tf.name_scope(name, "AdjustHsvInYiq", [images]) as scope:
        images = tf.convert_to_tensor(images)
        hue, saturation, value = (tf.cast(each, tf.float32) for each in (delta_h, scale_s, scale_v))
        cos, sin = value * saturation * tf.cos(hue), value * saturation * tf.sin(hue)
        to_yiq = tf.constant([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
        turn = tf.stack([[value, 0.0, 0.0], [0.0, cos, -sin], [0.0, sin, cos]])
        matrix = tf.linalg.solve(to_yiq, tf.matmul(turn, to_yiq))
        adjusted = tf.tensordot(images, tf.cast(matrix, images.dtype), [[-1], [1]])
        return _shaped(adjusted, images.shape, name=scope)


def bipartite_match(
    distance_mat: Tensor, num_valid_rows: Tensor, top_k: int = -1, name: Name = None
) -> Tuple[Tensor, Tensor]:
    """Pairs the nearest free row and column, again and again. One without a partner gets -1."""
    with tf.name_scope(name, "BipartiteMatch", [distance_mat, num_valid_rows]):
        distances = tf.convert_to_tensor(distance_mat, tf.float32)
        height, width = tf.unstack(tf.shape(distances), 2)
        valid = tf.reshape(tf.cast(num_valid_rows, tf.int32), [])
        valid = tf.where_v2(valid < 0, height, valid)
        pairs = tf.minimum(valid, width)
        rows, columns = tf.range(height), tf.range(width)

        def pair(of_rows: Tensor, of_columns: Tensor) -> Tuple[Tensor, Tensor]:
            free = tf.where_v2(((of_rows < 0) & (rows < valid))[:, None] & (of_columns < 0))
            row, column = tf.unstack(tf.cast(free[tf.argmin(tf.gather_nd(distances, free))], tf.int32), 2)
            return (
                _shaped(tf.where_v2(tf.equal(rows, row), column, of_rows), rows.shape),
                _shaped(tf.where_v2(tf.equal(columns, column), row, of_columns), columns.shape),
            )

        of_rows, of_columns = tf.while_loop(
            lambda *_: True,
            pair,
            (-tf.ones_like(rows), -tf.ones_like(columns)),
            maximum_iterations=tf.minimum(pairs, top_k) if top_k > 0 else pairs,
            back_prop=False,
        )
        return of_rows, of_columns


def image_connected_components(image: Tensor, name: Name = None) -> Tensor:
    """Gives each pixel the lowest index, from 1, of the equal pixels that it is joined to. Zeros get 0."""
    with tf.name_scope(name, "ImageConnectedComponents", [image]) as scope:
        image = tf.convert_to_tensor(image)
        own = tf.range(tf.size(image, out_type=tf.int64))
        grid, pixels = tf.reshape(own, tf.shape(image)), tf.reshape(image, [-1])
        neighbors = [(grid[:, 1:], grid[:, :-1]), (grid[:, :, 1:], grid[:, :, :-1])]
        edges = tf.concat([tf.reshape(tf.stack(each, axis=-1), [-1, 2]) for each in neighbors], 0)
        edges = tf.boolean_mask(edges, tf.equal(*tf.unstack(tf.gather(pixels, edges), 2, axis=1)))

        def merge(labels: Tensor, _: Tensor) -> Tuple[Tensor, Tensor]:
            ends = tf.gather(labels, edges)
            lowest = tf.unsorted_segment_min(tf.reduce_min(ends, 1), tf.reduce_max(ends, 1), tf.size(own))
            merged = tf.minimum(labels, lowest)
            merged = _shaped(tf.gather(merged, merged), own.shape)
            return merged, tf.reduce_any(tf.not_equal(merged, labels))

        labels, _ = tf.while_loop(lambda _, changed: changed, merge, (own, True), back_prop=False)
        labels = tf.where_v2(tf.equal(pixels, tf.zeros_like(pixels)), tf.zeros_like(labels), labels + 1)
        return _shaped(tf.reshape(labels, tf.shape(image)), image.shape, name=scope)


def zero_initializer(ref: Tensor, name: Name = None) -> Tensor:
    with _not_initialized(tf.raw_ops.IsVariableInitialized(ref=ref)):
        return tf.assign(ref, tf.zeros(ref.shape, ref.dtype.base_dtype), name=name)


def zero_var_initializer(var: Tensor, dtype: Any, shape: Any, name: Name = None) -> Tensor:
    with _not_initialized(tf.raw_ops.VarIsInitializedOp(resource=var)):
        assigned = tf.raw_ops.AssignVariableOp(resource=var, value=tf.zeros(shape, dtype))
    with tf.control_dependencies([assigned]):
        return tf.identity(var, name=name)


def _not_initialized(initialized: Tensor) -> Any:
    return tf.control_dependencies([tf.Assert(~initialized, ["input is already initialized"])])


def sparse_feature_cross_v2(
    indices: Tensor,
    values: Tensor,
    shapes: Tensor,
    dense: Tensor,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
    out_type: Any,
    internal_type: Any,
    name: Name = None,
) -> Any:
    return tf.raw_ops.SparseCross(
        indices=indices,
        values=values,
        shapes=shapes,
        dense_inputs=dense,
        hashed_output=hashed_output,
        num_buckets=num_buckets,
        hash_key=hash_key,
        out_type=out_type,
        internal_type=internal_type,
        name=name,
    )


def sparse_feature_cross(
    indices: Tensor,
    values: Tensor,
    shapes: Tensor,
    dense: Tensor,
    hashed_output: bool,
    num_buckets: int,
    out_type: Any,
    internal_type: Any,
    name: Name = None,
) -> Any:
    if hashed_output:
        raise NotImplementedError(
            "The op SparseFeatureCross hashes in a way that TensorFlow 2 does not. Pass "
            "hash_key=tf.contrib.layers.SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY, which changes the buckets, "
            f"or {WAY_OUT}"
        )
    return sparse_feature_cross_v2(indices, values, shapes, dense, False, 0, 0, out_type, internal_type, name)


def _shaped(tensor: Tensor, shape: Any, name: Name = None) -> Tensor:
    """A graph in which EnsureShape has an unknown rank cannot be imported once the rank is known."""
    return tf.identity(tensor, name) if shape.rank is None else tf.ensure_shape(tensor, shape, name)
