"""A PyTorch module as an aglab learner. Use it as kind = "torch_learner:TorchRNN"."""

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import aglab


class TorchRNN(aglab.Learner):
    units: int = 16
    learning_rate: float = 0.05

    def check(self, task, selective):
        if not (task.localist and task.reset):
            raise aglab.InputError("TorchRNN needs the localist encoding and reset = true.")

    def network(self, task, flat=None):
        net = torch.nn.ModuleList([torch.nn.RNN(task.inputs, self.units), torch.nn.Linear(self.units, task.outputs)])
        if flat is not None:
            vector_to_parameters(torch.tensor(flat), net.parameters())  # a copy, as rounding depends on alignment
        return net

    def logits(self, net, task, subject, tokens, marked):
        hidden, _ = net[0](torch.tensor(task.codes[subject, tokens[:-1]]))
        return net[1](hidden)[torch.tensor(marked[1:])]

    def start(self, task, random):
        size = len(parameters_to_vector(self.network(task).parameters()))
        return {"all": np.array([stream.uniform(-0.3, 0.3, size) for stream in random("all")], np.float32)}

    def train(self, weights, task, lesson):
        nets = [self.network(task, flat) for flat in weights["all"]]
        optimizers = [torch.optim.SGD(net.parameters(), self.learning_rate) for net in nets]
        for part in lesson:
            for subject, tokens, marked in part:
                logits = self.logits(nets[subject], task, subject, tokens, marked)
                optimizers[subject].zero_grad()
                torch.nn.functional.cross_entropy(
                    logits, torch.tensor(tokens[marked]).long(), reduction="sum"
                ).backward()
                optimizers[subject].step()
            yield {"all": np.array([parameters_to_vector(net.parameters()).detach().numpy() for net in nets])}

    def predict(self, weights, task, items, carry):
        nets = [self.network(task, flat) for flat in weights["all"]]
        for subject, tokens, marked in items:
            yield self.logits(nets[subject], task, subject, tokens, marked).softmax(1).detach().numpy()
