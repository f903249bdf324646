"""Modules that live inside other people's packages. The hook loads each file under the name that was asked for."""
