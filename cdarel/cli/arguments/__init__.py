"""The command's arguments. Nothing heavy is imported here, so --help stays quick.

An option that is left out is None and is not passed on, so that the library's default applies.
"""
