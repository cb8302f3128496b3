"""Marks of the classifiers that explain their answers."""


class CredalExplainer: ...


class CalibratedExplainer: ...
