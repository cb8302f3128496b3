"""Answers over HTTP, from a model file or from the service's state. Nothing is learnt or stored."""
