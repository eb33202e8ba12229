"""The usual PyTorch script: a loop over subjects and items, with autograd and an optimizer."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from problem import Problem

torch.set_num_threads(1)


def _srn(p: Problem) -> np.ndarray:
    w = {name: torch.tensor(array[0], requires_grad=True) for name, array in p.weights.items()}
    optimizer, codes = torch.optim.SGD(w.values(), p.learner.learning_rate), torch.tensor(p.codes)
    for item in p.items[0, 0, np.tile(p.orders[0, 0], p.epochs)].tolist():
        h, loss = torch.zeros(p.learner.units), torch.zeros(())
        for t in range(1, len(item)):
            h = torch.sigmoid(codes[item[t - 1]] @ w["input"] + h @ w["recurrent"] + w["b"])
            z = h @ w["output"] + w["c"]
            loss = loss + (-z.log_softmax(0)[item[t]] if p.softmax else ((z.tanh() - codes[item[t]]) ** 2).sum() / 2)
            if p.learner.backprop_steps == 1 or t == len(item) - 1:
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                h, loss = h.detach(), torch.zeros(())
    return w["output"].detach().numpy()[None]


def _lstm(p: Problem) -> np.ndarray:
    lstm, out = torch.nn.LSTM(len(p.codes), p.learner.units), torch.nn.Linear(p.learner.units, len(p.codes))
    ours = (
        "input.gates.weight_ih",
        "recurrent.gates.weight_hh",
        "recurrent.gates.bias",
        "output.weight",
        "output.bias",
    )
    trained = [lstm.weight_ih_l0, lstm.weight_hh_l0, lstm.bias_ih_l0, out.weight, out.bias]
    for parameter, name in zip(trained, ours):
        parameter.data = torch.tensor(p.weights[name][0][tuple(map(slice, parameter.shape))])
    lstm.bias_hh_l0.requires_grad_(False).zero_()
    optimizer, codes = torch.optim.Adam(trained, p.learner.learning_rate, fused=True), torch.tensor(p.codes)
    for item in torch.tensor(p.items[0, 0, np.tile(p.orders[0, 0], p.epochs)]).long():
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(out(lstm(codes[item[:-1]])[0]), item[1:], reduction="sum").backward()
        optimizer.step()
    return out.weight.detach().numpy().T[None]


def variants(p: Problem) -> Iterator[tuple[int, Callable[[], np.ndarray]]]:
    yield 1, lambda: _srn(p) if "b" in p.weights else _lstm(p)
