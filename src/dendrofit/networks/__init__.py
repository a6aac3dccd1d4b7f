"""Multilayer perceptrons with one linear output, and their trainers. Inputs and response arrive scaled."""

from dendrofit.networks.activations import ACTIVATIONS
from dendrofit.networks.architecture import Architecture
from dendrofit.networks.settings import TRAINERS, Settings
from dendrofit.networks.training import Trained, train

__all__ = ["ACTIVATIONS", "TRAINERS", "Architecture", "Settings", "Trained", "train"]
