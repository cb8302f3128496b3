"""The river estimators. Front ends drive them through `interface.Model`, and see no counts.

Nothing is imported here, so that the command line can list the settings without loading numba.
"""
