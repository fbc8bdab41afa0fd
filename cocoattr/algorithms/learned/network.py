"""A small multilayer perceptron and its optimiser, in float32."""

from itertools import pairwise

import numpy as np

from cocoattr.algorithms.votes import Array

Weights = list[Array]  # A matrix and a bias for each layer, in turn.


def initial(sizes: list[int], rng: np.random.Generator) -> Weights:
    """Random weights, with a last layer of zeros: training starts from "no correction"."""
    weights = []
    for inputs, outputs in pairwise(sizes):
        scale = np.float32(np.sqrt(2 / inputs))
        weights += [rng.standard_normal((inputs, outputs), np.float32) * scale]
        weights += [np.zeros(outputs, np.float32)]
    weights[-2][:] = 0
    return weights


def forward(
    weights: Weights, inputs: Array, dropout: float = 0.0, rng: np.random.Generator | None = None
) -> list[Array]:
    """The activations of every layer, from the inputs to the outputs."""
    layers = [inputs]
    for index in range(0, len(weights), 2):
        layer = layers[-1] @ weights[index]
        layer += weights[index + 1]
        if index < len(weights) - 2:
            np.maximum(layer, 0, out=layer)
            if rng is not None and dropout:
                layer *= (rng.random(layer.shape, np.float32) >= dropout) / np.float32(1 - dropout)
        layers.append(layer)
    return layers


def backward(weights: Weights, layers: list[Array], error: Array, dropout: float) -> Weights:
    """Gradients, from the loss's gradient with respect to the outputs."""
    gradients: Weights = []
    for index in reversed(range(len(layers) - 1)):
        gradients = [layers[index].T @ error, error.sum(axis=0), *gradients]
        if index:
            error = error @ weights[2 * index].T
            error *= (layers[index] > 0) / np.float32(1 - dropout)
    return gradients


class Adam:
    """Adam with decoupled weight decay on the matrices (Loshchilov and Hutter, ICLR 2019)."""

    def __init__(self, weights: Weights, decay: float) -> None:
        self.weights, self.decay, self.steps = weights, decay, 0
        self.means = [np.zeros_like(weight) for weight in weights]
        self.squares = [np.zeros_like(weight) for weight in weights]

    def step(self, gradients: Weights, rate: float) -> None:
        self.steps += 1
        corrected = rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for weight, gradient, mean, square in zip(
            self.weights, gradients, self.means, self.squares, strict=True
        ):
            gradient += 1e-12  # Keeps the moments of dead units out of the slow denormal range.
            mean *= 0.9
            mean += 0.1 * gradient
            gradient *= gradient
            square *= 0.99
            square += 0.01 * gradient
            if weight.ndim == 2:
                weight *= 1 - rate * self.decay
            weight -= corrected * mean / (np.sqrt(square) + 1e-5)
