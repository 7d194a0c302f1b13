"""Rebuild Silero VAD as graphs that score many frames of many streams in one run.

    pip download --no-deps silero-vad==6.3
    python recipes/vad/build.py silero_vad-6.3-py3-none-any.whl

The published graph takes one 32 ms frame a run, through convolutions only four steps long. Here
each convolution is one matrix product over all frames, and the recurrent cell is one sequence
operator. The weights are unchanged, and the result is checked against the published graph.
"""

import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

OUTPUT = Path(__file__).parents[2] / "services" / "sylbus" / "audio"
HIDDEN = 128


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def op(self, kind, *inputs, outputs=None, **attributes):
        names = [i if isinstance(i, str) else self.constant(i) for i in inputs]
        outputs = outputs or [f"{kind}{len(self.nodes)}"]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs[0]

    def constant(self, value):
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name


def as_matrix(kernel, steps, stride):
    """A padded convolution over `steps` positions, as a matrix on (position, channel) rows."""
    outputs, inputs, width = kernel.shape
    centres = range(0, steps, stride)
    matrix = np.zeros((steps, inputs, len(centres), outputs), np.float32)
    for position, centre in enumerate(centres):
        for tap in range(width):
            if 0 <= centre + tap - 1 < steps:
                matrix[centre + tap - 1, :, position] = kernel[:, :, tap].T
    return matrix.reshape(steps * inputs, -1), len(centres)


def gates(weights):
    """From PyTorch's order of gates to ONNX's."""
    entry, forget, cell, out = np.split(weights, 4)
    return np.concatenate([entry, out, forget, cell])[None]


def build(weights):
    basis = weights["stft.forward_basis_buffer"][:, 0].T / 32768  # the input is 16-bit
    window, bins = basis.shape[0], basis.shape[1] // 2
    hop, width = window // 2, window * 9 // 4
    g = Graph()
    x = g.op("Cast", g.op("Reshape", "frames", [-1, width]), to=TensorProto.FLOAT)
    x = g.op("Pad", x, [0, 0, 0, hop // 2], mode="reflect")
    x = g.op(
        "Concat", *(g.op("Slice", x, [i * hop], [i * hop + window], [1]) for i in range(4)), axis=1
    )
    x = g.op("Reshape", x, [-1, window])
    real, imaginary = g.op("MatMul", x, basis[:, :bins]), g.op("MatMul", x, basis[:, bins:])
    x = g.op("Sqrt", g.op("Add", g.op("Mul", real, real), g.op("Mul", imaginary, imaginary)))
    x, steps = g.op("Reshape", x, [-1, 4 * bins]), 4
    for layer, stride in enumerate((1, 2, 2, 1)):
        matrix, steps = as_matrix(weights[f"encoder.{layer}.reparam_conv.weight"], steps, stride)
        bias = np.tile(weights[f"encoder.{layer}.reparam_conv.bias"], steps)
        x = g.op("Relu", g.op("Gemm", x, matrix, bias))
    shape = g.op("Shape", "frames", end=2)
    x = g.op("Reshape", x, g.op("Concat", shape, [HIDDEN], axis=0))
    cell = {
        name: gates(weights[f"decoder.rnn.{name}"])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    }
    bias = np.concatenate([cell["bias_ih"], cell["bias_hh"]], axis=1)
    g.op("Split", "state", outputs=["h0", "c0"], axis=0)
    x = g.op(
        "LSTM",
        x,
        cell["weight_ih"],
        cell["weight_hh"],
        bias,
        "",
        "h0",
        "c0",
        outputs=["y", "h", "c"],
        hidden_size=HIDDEN,
    )
    g.op("Concat", "h", "c", outputs=["next_state"], axis=0)
    x = g.op("Reshape", g.op("Relu", x), [-1, HIDDEN])
    x = g.op("Gemm", x, weights["decoder.decoder.2.weight"][0], weights["decoder.decoder.2.bias"])
    g.op("Reshape", g.op("Sigmoid", x), shape, outputs=["speech"])
    tensor, state = helper.make_tensor_value_info, [2, "streams", HIDDEN]
    graph = helper.make_graph(
        g.nodes,
        "silero_vad",
        [
            tensor("frames", TensorProto.INT16, ["steps", "streams", width]),
            tensor("state", TensorProto.FLOAT, state),
        ],
        [
            tensor("speech", TensorProto.FLOAT, ["steps", "streams"]),
            tensor("next_state", TensorProto.FLOAT, state),
        ],
        g.constants,
    )
    return helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
        doc_string="Silero VAD. Copyright (c) 2020-present Silero Team. MIT License.",
    )


def check(published, rebuilt, rate):
    width = rate * 36 // 1000
    pitch = np.sin(np.arange(40 * 3 * width) * 900 / rate) ** 9
    noise = np.random.default_rng(0).normal(0, 0.02, pitch.shape)
    frames = ((pitch + noise) * 9000).astype(np.int16).reshape(40, 3, width)
    state = np.zeros((2, 3, HIDDEN), np.float32)
    ours, _ = onnxruntime.InferenceSession(rebuilt).run(None, {"frames": frames, "state": state})
    session = onnxruntime.InferenceSession(published)
    for step, frame in enumerate(frames.astype(np.float32) / 32768):
        theirs, state = session.run(None, {"input": frame, "state": state, "sr": np.array(rate)})
        np.testing.assert_allclose(ours[step], theirs[:, 0], rtol=1e-3, atol=1e-5)


def main(wheel):
    published = zipfile.ZipFile(wheel).read("silero_vad/data/silero_vad.onnx")
    (choice,) = (n for n in onnx.load_from_string(published).graph.node if n.op_type == "If")
    for branch in choice.attribute:
        prefix = branch.g.initializer[0].name.split("/")[0]  # "8k" or "16k"
        weights = {
            t.name.removeprefix(f"{prefix}/"): numpy_helper.to_array(t)
            for t in branch.g.initializer
        }
        rebuilt = build(weights).SerializeToString()
        check(published, rebuilt, int(prefix[:-1]) * 1000)
        (OUTPUT / f"silero-{prefix}.onnx").write_bytes(rebuilt)


if __name__ == "__main__":
    main(sys.argv[1])
