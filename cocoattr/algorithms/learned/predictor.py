"""Predicts each question's outcome from the category and the object's votes so far.

The network's outputs are log-odds before the question's own votes, whose exact likelihood is then
added. It is trained to predict a seed object's hidden votes from those shown, so split votes teach
it too, and a cell with few or no votes simply teaches less.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from cocoattr.algorithms.learned import network
from cocoattr.algorithms.learned.answers import TABLE, AnswerModel, logit, softmax
from cocoattr.algorithms.learned.network import Weights
from cocoattr.algorithms.learned.rates import Rates
from cocoattr.algorithms.votes import Array

HIDDEN = 256
BATCH = 256
RATE = 6e-3
DECAY = 0.2
DROPOUT = 0.2
FOLDS = 8


@dataclass(frozen=True)
class Examples:
    """Objects to learn from. Arrays are (objects, attributes) unless marked."""

    category: Array  # (objects,)
    supercategory: Array  # (objects,)
    yes: Array
    no: Array
    outcome: Array  # For a cell known without votes, the outcome to draw votes from; else -1.
    evidence: Array  # (objects, outcomes, attributes): log-likelihood of all that is known.
    shares: Array  # What the cell adds to its category's rate.

    def __len__(self) -> int:
        return len(self.category)

    def __getitem__(self, rows: Array | slice) -> Examples:
        return Examples(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def known(self) -> Array:
        return (self.yes + self.no > 0) | (self.outcome >= 0)

    def rates(self) -> Rates:
        return Rates.of(self.category, self.supercategory, self.shares, self.known.astype("f4"))

    def unseen_rates(self, folds: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each object's category rates, from a random set of others.

        Leaving out only the object itself would let the network read its labels off the gap.
        """
        rates, support = np.empty(self.yes.shape, np.float32), np.empty(len(self), np.float32)
        fold, known = rng.permutation(len(self)) % folds, self.known.astype(np.float32)
        for rows in (fold == index for index in range(folds)):
            others = Rates.of(
                self.category, self.supercategory, self.shares, known * ~rows[:, None]
            )
            rates[rows], support[rows] = others.lookup(
                self.category[rows], self.supercategory[rows]
            )
        return rates, support

    def reveal(
        self, cells: Array, yes: Array, no: Array, model: AnswerModel, rng: np.random.Generator
    ) -> None:
        """Add one more of its votes to each of these flat cells' counts, where one is left."""
        shown_yes, shown_no = yes.ravel()[cells], no.ravel()[cells]
        yes_left, no_left = self.yes.ravel()[cells] - shown_yes, self.no.ravel()[cells] - shown_no
        outcome = self.outcome.ravel()[cells]
        chance = np.where(
            outcome >= 0,
            model.next_yes[outcome, shown_yes, shown_no],
            yes_left / np.maximum(yes_left + no_left, 1),
        )
        left = np.where(
            outcome >= 0, shown_yes + shown_no < (model.panel or 5), yes_left + no_left > 0
        )
        says_yes = rng.random(len(cells)) < chance
        yes.ravel()[cells[left & says_yes]] += 1
        no.ravel()[cells[left & ~says_yes]] += 1


def features(rates: Array, support: Array, yes: Array, no: Array) -> Array:
    yes, no = np.minimum(yes, 3).astype(np.float32), np.minimum(no, 3).astype(np.float32)
    return np.concatenate(
        [2 * np.sqrt(rates) - 0.5, yes, no, 1 / np.sqrt(support[:, None] + 1)], axis=1
    )


def log_odds(slopes: Array, outputs: Array, rates: Array) -> Array:
    """(outcomes, objects, attributes), against outcome 0. `slopes` scale the rates' own."""
    result = np.zeros((len(slopes) + 1, *rates.shape), np.float32)
    result[1:] = outputs.reshape(len(rates), len(slopes), rates.shape[1]).transpose(1, 0, 2)
    result[1:] += slopes[:, None, None] * logit(rates)
    return result


def predict(members: list[Weights], rates: Array, support: Array, yes: Array, no: Array) -> Array:
    """The mean log-odds of an ensemble."""
    inputs = features(rates, support, yes, no)
    outputs = np.mean([network.forward(member[:-1], inputs)[-1] for member in members], axis=0)
    return log_odds(np.mean([member[-1] for member in members], axis=0), outputs, rates)


def show_some(
    examples: Examples, rates: Array, model: AnswerModel, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Votes such as a campaign would have bought by some point: mostly on likely attributes.

    What is shown depends only on the rates and on votes already shown, never on hidden ones.
    """
    yes, no = np.zeros(rates.shape, np.int16), np.zeros(rates.shape, np.int16)
    eagerness = (rng.random((len(rates), 1), np.float32) ** 2) * np.float32(12)
    chance = np.minimum(eagerness * (rates + 0.004), 0.9)
    cells = np.flatnonzero(rng.random(rates.shape, np.float32) < chance)
    for _ in range(3):
        examples.reveal(cells, yes, no, model, rng)
        shown_yes = yes.ravel()[cells]
        again = np.where(shown_yes > 0, np.where(shown_yes > 1, 0.1, 0.6), rates.ravel()[cells] / 2)
        cells = cells[rng.random(len(cells)) < again]
    return yes, no


def loss(weights: Weights, held: Examples, rates: tuple[Array, Array], model: AnswerModel) -> float:
    """Log loss, up to a constant, on hidden votes of held-out objects. Always the same votes."""
    yes, no = show_some(held, rates[0], model, np.random.default_rng(0))
    prior = predict([weights], *rates, yes, no)
    shown = prior + model.log_likelihood.take(yes * TABLE + no, axis=1)
    final = prior + held.evidence.transpose(1, 0, 2)
    return float((np.logaddexp.reduce(shown) - np.logaddexp.reduce(final)).sum())


def train(examples: Examples, model: AnswerModel, epochs: int, rng: np.random.Generator) -> Weights:
    attributes, outputs = examples.yes.shape[1], len(model.share) - 1
    weights = network.initial([3 * attributes + 1, HIDDEN, outputs * attributes], rng)
    weights.append(np.ones(outputs, np.float32))
    optimiser = network.Adam(weights, DECAY)
    batches = -(-len(examples) // BATCH)
    for epoch in range(epochs):
        rates, support = examples.unseen_rates(FOLDS, rng)
        yes, no = show_some(examples, rates, model, rng)
        for batch, rows in enumerate(np.array_split(rng.permutation(len(examples)), batches)):
            rate, y, n = rates[rows], yes[rows], no[rows]
            inputs = features(rate, support[rows], y, n)
            layers = network.forward(weights[:-1], inputs, DROPOUT, rng)
            prior = log_odds(weights[-1], layers[-1], rate)
            shown = softmax(prior + model.log_likelihood.take(y * TABLE + n, axis=1))
            error = (shown - softmax(prior + examples.evidence[rows].transpose(1, 0, 2)))[1:]
            error /= len(rows)
            gradients = network.backward(
                weights[:-1], layers, error.transpose(1, 0, 2).reshape(len(rows), -1), DROPOUT
            )
            gradients.append((error * logit(rate)).sum(axis=(1, 2)))
            progress = (epoch + batch / batches) / epochs
            optimiser.step(gradients, RATE * min(progress * 20 + 0.1, 1 - progress))
    return weights
